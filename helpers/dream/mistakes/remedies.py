"""Finds the call that did a failed call's job, and what was different about it. It is the same for every tool."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

from ...core.signature import is_path
from ...core.types import Passage
from .calls import Step, Words, failed, is_command, output_of, steps_of, words_of, worked
from .errors import REFUSAL, UNKNOWN, error_lines
from .groups import Failure
from .guards import is_safe

NAME = re.compile(r"[\w-]+")
# A change is made of names and of marks that mean something to a program, such as `*` or `&&`.
PART = re.compile(r"""[\w-]+|(?<!\S)''(?!\S)|[^\w\s'"/.,:=…]""")
MOST_PARTS = 6  # a word with more new parts is another text, and not a correction
QUOTED = "+'"  # the change of putting a word in quotes
_SETS_UP = re.compile(r"(cd|source|\.|export) |\$env:")  # a step that prepares the shell for those after it
# An option that makes a command do only a part of its job, or none.
_NARROWING = re.compile(r"--?(h|help|version|dry-run|k|run|t|filter|deselect|list|collect-only|exclude)(=|$)")


@dataclass(frozen=True, eq=False)
class Retry:
    """A later call that did the job of a failed one, and ended well."""

    failure: Failure
    passage: Passage
    before: Words  # the step that failed
    after: Words  # and as it was run again
    between: tuple[tuple[Passage, Step], ...]  # the steps that may have repaired something meanwhile
    is_proven: bool  # otherwise a pipe hid its exit code, and it only printed no error
    is_edited: bool  # a file was edited meanwhile, which makes it ordinary work

    @property
    def is_plain(self) -> bool:
        """Whether the same call passed with nothing done meanwhile."""
        return self.before == self.after and not self.between

    @cached_property
    def change(self) -> frozenset[str]:
        """Each `+part` and `-part` of the call, and each `after step`. It is empty if unfit to advise."""
        if self.is_edited or not self._is_fair():
            return frozenset()
        gone, new = added(self.after, self.before), added(self.before, self.after)
        change = {f"+{part}" for part in _new_parts(gone, new)} | {f"-{part}" for part in _new_parts(new, gone)}
        if any(_unquoted(word) in gone for word in new):
            change.add(QUOTED)
        return frozenset(change.union(step_change(step) for _, step in self.between))

    def _is_fair(self) -> bool:
        """Return False if the retry passed by going round a guard, destroying something or checking less."""
        steps = [step.words for _, step in self.between]
        new = added(self.before, self.after) + [word for words in steps for word in words]
        if not is_safe(self.before, self.after) or not all(is_safe((), words) for words in steps):
            return False
        if REFUSAL.search(self.failure.line):  # the only way past a guard is one that the guard itself names
            named = set(NAME.findall(output_of(self.failure.passage)))
            return bool(new) and all(word.isalnum() and word in named for word in new)
        if self.failure.is_work and not (steps and self.failure.may_be_setup):
            return is_command(self.passage) and all(re.match(r"[A-Z_]+=|env$", word) for word in new)
        return True


@lru_cache(maxsize=10_000)
def retry_of(failure: Failure, step: Step) -> Retry | None:
    """Return the likeliest retry of the step that failed: of those that ended well, the most like it."""
    retries: list[Retry] = []
    between: list[tuple[Passage, Step]] = []
    is_edited = False
    for call, other in [(later, one) for later in failure.later for one in steps_of(later)]:
        if call.speaker == "edit" or (other.writes and not step.writes):
            is_edited = True
        elif is_command(call) != is_command(failure.passage):
            continue
        elif _does_the_job(failure, step, other) and _ended_well(call, other):
            if is_edited and retries:
                break
            before, after = _compared(failure.passage, step, call, other)
            retries.append(Retry(failure, call, before, after, tuple(between), worked(call, other), is_edited))
            if is_command(call) and worked(call, other) and _is_variant(step.words, other.words):
                break
        elif other.words == step.words:
            break  # it failed again, and what follows belongs to that failure
        elif step_change(other) != step_change(step) and _may_repair(failure.passage, call, other):
            between.append((call, other))
    return max(retries, key=lambda retry: (retry.is_proven, likeness(retry.before, retry.after)), default=None)


def _does_the_job(failure: Failure, step: Step, other: Step) -> bool:
    """Return True for the same tool or command, or for one with another name in place of one that does not exist."""
    if not is_command(failure.passage):
        return step.words[0] == other.words[0] and likeness(step.words, other.words) > 0.3
    if other.looks and not step.looks:
        return False
    unknown = unknown_name(failure, step)
    is_replaced = unknown and unknown not in NAME.findall(other.text) and set(step.words) & set(other.words)
    return bool(is_replaced) or _is_variant(step.words, other.words)


def _ended_well(call: Passage, step: Step) -> bool:
    is_quiet = is_command(call) and not failed(call) and not error_lines(output_of(call), False)
    return worked(call, step) or is_quiet


def _may_repair(failure: Passage, call: Passage, step: Step) -> bool:
    """Return True for a step that does something, and that the failed call did not have."""
    is_new = all(step.words != one.words for one in steps_of(failure))
    has_failed = failed(call) and step == steps_of(call)[-1]
    return is_new and not has_failed and not step.looks and not _SETS_UP.match(step.text)


def _compared(failure: Passage, step: Step, call: Passage, retried: Step) -> tuple[Words, Words]:
    """Return the words that failed and those that worked, led by any set-up that only the retry had."""
    tried = [one.words for one in steps_of(failure)]
    if is_command(call) and tried == [one.words for one in steps_of(call)] and steps_of(failure) != steps_of(call):
        return words_of(failure), words_of(call)  # the same steps, joined in another way
    set_up: list[str] = []
    for earlier in takewhile(lambda other: other != retried, steps_of(call)):
        if _SETS_UP.match(earlier.text) and earlier.words not in tried:
            set_up += [*earlier.words, "&&"]
    return step.words, (*set_up, *retried.words)


def unknown_name(failure: Failure, step: Step) -> str:
    """Return the name in the step that the error says does not exist, if there is one."""
    said = UNKNOWN.search(failure.line)
    if not said:
        return ""
    # It follows the complaint, as in "unknown flag: --stat", or stands before it, as in "rg: command not found".
    near = NAME.findall(failure.line[said.end() :])[:3] + NAME.findall(failure.line[: said.start()])[-1:]
    own = NAME.findall(" ".join(word for word in step.words if not is_path(word) or " " in word))
    return next((name for said_name in near for name in own if said_name in (name, name.lstrip("-"))), "")


def step_change(step: Step) -> str:
    """Name a step that was run first, whichever files and values it was given."""
    words = [word for word in step.words if NAME.fullmatch(word) and word[0] != "-" and word != "run"]
    return f"after {' '.join(words[:2]) or step.words[0]}"


def added(before: Words, after: Words) -> list[str]:
    return [word for word in after if word not in before]


def likeness(before: Words, after: Words) -> float:
    """Return the share of their parts that two calls have in common."""
    old, new = parts_in(" ".join(before)), parts_in(" ".join(after))
    return len(old & new) / len(old | new)


def parts_in(text: str) -> set[str]:
    return set(PART.findall(text))


def _new_parts(old_words: list[str], words: list[str]) -> set[str]:
    """Return the parts of these words that the old ones lack. Of a word that is mostly new, only its name counts."""
    old, parts = parts_in(" ".join(old_words)), set()
    for word in words:
        new = parts_in(word) - old
        parts |= new if len(new) <= MOST_PARTS else new & set(re.findall(r"^[\w-]+(?==)", word))
    return parts


def _unquoted(word: str) -> str:
    return re.sub(r"""['"\\]""", "", word)


def _is_variant(before: Words, after: Words) -> bool:
    """Return True if two commands differ only in options, variables, quotes or the program that runs them."""
    if set(before) ^ set(after) == {"--"} or any(_NARROWING.match(word) for word in added(before, after)):
        return False
    old, new = _operands(before, after), _operands(after, before)
    if not old or not new:
        return before == after
    is_wrapped = new[-len(old) :] == old or old[-len(new) :] == new  # `uv run pytest` for `pytest`, or the reverse
    is_respelled = old[1:] == new[1:] and (len(old) > 1 or old[0] in new[0])  # `python3` for `python`
    is_completed = new[:-1] == old and after[: len(before)] == before and after[len(before)].startswith("-")
    return is_wrapped or is_respelled or is_completed  # the last as in `git push -u origin topic` for `git push`


def _operands(words: Words, other: Words) -> list[str]:
    """Return a command's words without its variables and options, or the values of options that `other` lacks."""
    operands = []
    for previous, word in zip(("", *words), words, strict=False):
        is_value = previous.startswith("-") and previous not in other and word not in other
        if not is_value and not re.match(r"[-+]|\w+=|(env|'')$", word):
            operands.append(_unquoted(word))
    return operands
