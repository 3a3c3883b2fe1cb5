"""What makes two errors the same error, and whether a lesson is for a failed call. Hooks import this."""

import re
from functools import lru_cache

from .types import Fact, Flag

GAP = "…"  # stands for whatever differs from one time to the next
LEARNED_AFTER = "learned after "  # in a lesson's tag: how many sessions had made the mistake when it was written
_NUMBER = re.compile(r"\b(?=[a-f-]*\d)[0-9a-f-]{7,}\b|\d+(?:\.\d+)*")
_PATH = re.compile(r"[/\\]|\w\.[a-z]{1,5}\b|REDACTED")
_QUOTE = re.compile(r"“([^“”]+)”")
_SPAN = re.compile(r"`([^`]+)`")
_MARKS = re.compile(r"""[`'"‘’“”\\]""")
_RUNS_ON = re.compile(r"( [a-z]+):\r?\n\s*")
_FILE_TOOL = re.compile(r"(?i)(multi|notebook)?edit(_file)?|(read|write)(_file)?|view|apply_patch|(str_)?replace\w*")
_DISTINCTIVE = 6  # an error of this many words is the same error whichever command printed it


def is_path(word: str) -> bool:
    return bool(_PATH.search(word))


def is_file_tool(name: str) -> bool:
    """Return True for a tool that reads or edits a file, whose rules the agent's own harness tells it."""
    return bool(_FILE_TOOL.fullmatch(name))


def teaches_nothing(fact: Fact) -> bool:
    """Return True for a line that an earlier release wrote, and that would not change what an agent does."""
    if Flag.MISTAKE in fact.flags:
        return fact.text.endswith("”.") or any(
            is_file_tool(form.partition(" ")[0]) for form in failing_forms(fact.text)
        )
    is_filler = fact.text.startswith("Routine") or fact.text.endswith(" now works as it is.")
    return is_filler and Flag.RULE_PICKED in fact.flags and Flag.RULE not in fact.flags


def lines_of(output: str) -> list[str]:
    """An output's lines. A sentence that ends with a colon goes on in the next line."""
    return _RUNS_ON.sub(r"\1: ", output).splitlines()


@lru_cache(maxsize=10_000)
def signature(line: str) -> str:
    """An error line without its paths and numbers."""
    return _plain(" ".join(GAP if is_path(word) else word for word in line.split()))


def quoted_error(lesson_text: str) -> str:
    found = _QUOTE.search(lesson_text)
    return found[1] if found else ""


def failing_forms(lesson_text: str) -> list[str]:
    """The calls that a lesson warns of: the code before its quoted error."""
    return _SPAN.findall(lesson_text.partition("“")[0])


def advised_forms(lesson_text: str) -> list[str]:
    """The calls that a lesson advises: the code after its quoted error."""
    return _SPAN.findall(lesson_text.partition("”")[2])


def answers(lesson_text: str, call: str, output: str) -> bool:
    """Whether this lesson is for this failed call. `call` is the command, or the tool's name and arguments."""
    error = quoted_error(lesson_text)
    if not _holds(output, signature(error)):
        return False
    called = set(re.split(r"[\s;|&()]+", call))
    forms = [[word for word in form.split() if GAP not in word] for form in failing_forms(lesson_text)]
    if any(called.issuperset(form[:2]) for form in forms):
        return True
    # From another command, only the very same error will do, and a short one only from the same program.
    is_alike = not forms or len(error.split()) >= _DISTINCTIVE or any(called.issuperset(form[:1]) for form in forms)
    return is_alike and _holds(output, error)


def restating(texts: list[str], lesson_texts: list[str]) -> set[str]:
    """The texts that only repeat a lesson: they name its mistake and its remedy, and no other code."""
    by_remedy = {_fixed_words(form): lesson for lesson in lesson_texts for form in advised_forms(lesson)}
    repeats = set()
    for text in texts:
        named = set(map(_fixed_words, _SPAN.findall(text)))
        for lesson in (by_remedy[form] for form in named if form in by_remedy):
            failing = set(map(_fixed_words, failing_forms(lesson)))
            forms = failing.union(map(_fixed_words, advised_forms(lesson)))
            subjects = set(quoted_error(lesson).split()) & set().union(*failing)  # such as the missing program
            has_mistake = named & failing or subjects.intersection(re.split("[ `]", text))
            if has_mistake and all(any(one <= form for form in forms) for one in named):
                repeats.add(text)
    return repeats


def _fixed_words(form: str) -> frozenset[str]:
    return frozenset(word for word in form.split() if GAP not in word and "<" not in word)


def _plain(text: str) -> str:
    return " ".join(_NUMBER.sub("0", _MARKS.sub("", text.casefold())).split())


def _holds(output: str, error: str) -> bool:
    """Whether a line of the output has the error's parts, in order."""
    longest, parts = _parts(error)
    if not longest or longest not in output.casefold():
        return False
    return any(_in_order(_plain(line), parts) for line in lines_of(output) if longest in line.casefold())


@lru_cache(maxsize=1000)
def _parts(error: str) -> tuple[str, list[str]]:
    """The error's longest word, which rules out most lines quickly, and the stretches between its gaps."""
    plain = _plain(error)
    return max(re.findall(r"[^\W\d]+", plain), key=len, default=""), [part.strip() for part in plain.split(GAP)]


def _in_order(line: str, parts: list[str]) -> bool:
    at = 0
    for part in filter(None, parts):
        at = line.find(part, at)
        if at < 0:
            return False
        at += len(part)
    # “not found: python” is not about python3.
    return not (parts[-1] and line[at : at + 1].isalnum())
