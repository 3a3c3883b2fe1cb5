"""A call as the steps that it is made of, and which of them are known to have worked."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os.path import commonprefix

from ...core.signature import GAP
from ...core.types import Passage

Words = tuple[str, ...]

_HEREDOC = re.compile(r"(?s)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)")
_PLUMBING = re.compile(r"\s*(?:\d?>&\d|[\d&]?>\s*/dev/null)|\\\n|(?m:^\s*#.*$)")
_TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;|&])+|&&|\|\||[;|&\n]""", re.DOTALL)
_LOOKS = re.compile(
    r"(?i)(ls|dir|pwd|cat|nl|head|tail|less|rg|grep|find|wc|echo|printf|which|type|tree|stat|file|sort|uniq|cut|tr|tee"
    r"|awk|jq|diff|sed|sleep|date|true|test|ps|whoami|lsof|env$|printenv|read\w*|view|glob|list\w*|get-\w+|select-\w+"
    r"|git (status|log|diff|show|blame|grep|ls-files|rev-parse|check-ignore|remote|branch( -[avr]+)?$)"
    r"|\S+ (help|list|ls|show|ps|status|info|metadata|run$)|.* --(help|version|list))( |$)"
)
_ARGUMENT = re.compile(r'"(\w+)": ("[^"\s\\]{1,30}"|[\w.-]+)')
_REPORTS_FAILURE = re.compile(r'\s*\{\s*("(success|ok)": ?false|"error": ?["{])')
_WRITES = re.compile(r"(sed|perl) -\w*i|apply_patch|(cat|echo|printf)\b.* >")


@dataclass(frozen=True)
class Step:
    """One simple command, or one call of another tool."""

    words: Words
    decides: bool = True  # the call cannot succeed unless this step does; a pipe or a `;` after it hides its outcome

    @cached_property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def head(self) -> Words:
        """The program and its subcommand, without the variables set for it."""
        return tuple(word for word in self.words if "=" not in word and word != "env")[:2] or self.words[:1]

    @cached_property
    def names(self) -> Words:
        """The words without their values: for a tool, its name and those of its arguments."""
        return tuple(word.partition("=")[0] for word in self.words)

    @cached_property
    def writes(self) -> bool:
        return bool(_WRITES.match(self.text))

    @cached_property
    def looks(self) -> bool:
        """Whether it only reads, and so cannot have repaired anything."""
        return bool(_LOOKS.match(self.text)) and not self.writes


class Session(tuple[Passage, ...]):
    """One session's calls. What is found in them is cached, since a backtest meets a session night after night."""

    def __hash__(self) -> int:
        return hash(self[-1].key)


def as_sessions(calls: list[list[Passage]]) -> list[Session]:
    return [_first_seen(Session(session)) for session in calls]


@lru_cache(maxsize=1000)
def _first_seen(session: Session) -> Session:
    """One object for equal sessions, so that the caches need not compare their calls."""
    return session


def steps_of(passage: Passage) -> tuple[Step, ...]:
    return steps_in(passage.call)


@lru_cache(maxsize=50_000)
def steps_in(call: str) -> tuple[Step, ...]:
    """A tool's call is one step, made of its name and its short arguments."""
    if call.startswith("$ "):
        return _shell_steps(call[2:])
    name, _, arguments = call.partition(" ")
    settings = _ARGUMENT.findall(arguments) if arguments.startswith("{") else []
    return (Step((name, *dict.fromkeys(f"{key}={value}" for key, value in settings))),) if name else ()


def output_of(passage: Passage) -> str:
    return passage.text.removeprefix(passage.call)


def failed(passage: Passage) -> bool:
    """Whether the log, or a tool's own reply, says that the call failed."""
    return passage.ok is False or (passage.speaker == "tool" and bool(_REPORTS_FAILURE.match(output_of(passage))))


def may_have_failed(passage: Passage) -> bool:
    """Whether it failed, or is a command whose outcome is hidden."""
    if passage.speaker == "command":
        return not all(worked(passage, step) for step in steps_of(passage))
    return failed(passage)


def worked(passage: Passage, step: Step) -> bool:
    return passage.ok is True and step.decides and not failed(passage)


def _shell_steps(command: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    words: list[str] = []
    decides = True
    # From the end, because what follows a step settles whether its outcome shows.
    for token in ["", *_TOKEN.findall(_PLUMBING.sub(" ", _HEREDOC.sub(r"\2", command)).strip(" \n;"))][::-1]:
        if token not in ("", "&&", "||", ";", "|", "&", "\n"):
            words.append(token)
            continue
        if words:
            steps.append(Step(tuple(words[::-1]), decides and token != "||"))
        words, decides = [], decides and token == "&&"
    return tuple(steps[::-1])


def template(examples: list[Words], may_lack: Callable[[str], bool] = bool) -> Words:
    """What the examples share, with a gap for each stretch that differs.

    A word that `may_lack` allows is kept if most of them have it, and at least three: two of three is chance.
    """
    counts = Counter(word for example in examples for word in set(example))
    usual = {word for word, count in counts.items() if count > max(2, 0.6 * len(examples)) and may_lack(word)}
    shared = usual.union(word for word, count in counts.items() if count == len(examples))
    typical = max(examples, key=lambda example: (len(shared.intersection(example)), -len(example)))
    words: list[str] = []
    for word in typical:
        kept = word if word in shared else _shared_start(word, examples) + GAP
        if kept != GAP or not (words and words[-1].endswith(GAP)):
            words.append(kept)
    return tuple(words)


def _shared_start(word: str, examples: list[Words]) -> str:
    """The folder, or the argument's name, that a word has in common with some word of every example."""
    starts = (max((commonprefix([word, other]) for other in example), key=len, default="") for example in examples)
    start = min(starts, key=len)
    return start[: max(start.rfind("/"), start.find("=")) + 1] if start[:1].isalnum() else ""


def fits(form: str, step: Step) -> bool:
    """Whether a step is an instance of a form such as `gh pr diff … --stat`."""
    first, *rest = form.split(GAP)
    if not rest or not step.text.startswith(first):
        return step.text == form
    return bool(re.fullmatch(".+".join(map(re.escape, [first, *rest])), step.text))
