"""A call as the steps that it is made of, and which of them are known to have worked."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ...core.signature import GAP
from ...core.types import Passage
from ...sources.transcripts.condense import DECLINED

Words = tuple[str, ...]

_HEREDOC = re.compile(r"(?s)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)")
_PLUMBING = re.compile(r"\s*(?:\d?>&\d|[\d&]?>\s*/dev/null)|\\\n|(?m:^\s*#.*$)")
_TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;|&])+|&&|\|\||[;|&\n]""", re.DOTALL)
_LOOKS = re.compile(
    r"(?i)(ls|dir|pwd|cat|nl|head|tail|less|rg|grep|find|wc|echo|printf|which|type|tree|stat|file|sort|uniq|cut|tr|tee"
    r"|awk|jq|diff|sed|sleep|date|true|test|ps|whoami|lsof|env$|printenv|read\w*|view|glob|list\w*|get-\w+|select-\w+"
    r"|git (status|log|diff|show|blame|describe|grep|ls-files|rev-parse|check-ignore|remote)"
    r"|git branch( -[avr]+| --show-current)?$"
    r"|\S+ (help|list|ls|show|ps|status|info|metadata|run$)|.* --(help|version|list))( |$)"
)
_ARGUMENT = re.compile(r'"([\w-]+)": ("(?:\\.|[^"\\])*"|[\w.-]+|\[[^{}\[\]]*\])')
_REPORTS_FAILURE = re.compile(r'\s*(\{\s*("(success|ok)": ?false|"error": ?["{])|\w*(Error|ERROR):)')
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
    """Split a call into steps. A tool's call is one, whose words are its name and each `argument=value`."""
    if call.startswith("$ "):
        return _shell_steps(call[2:])
    name, _, rest = call.partition(" ")
    arguments = [f"{key}={value}" for key, value in _ARGUMENT.findall(rest)] if rest.startswith("{") else rest.split()
    return (Step((name, *dict.fromkeys(arguments))),) if name else ()


def is_command(passage: Passage) -> bool:
    return passage.call.startswith("$ ")


def words_of(passage: Passage) -> Words:
    """Return the words of a whole command line, with the operators between its steps."""
    return tuple(_tokens(passage.call[2:]))


def output_of(passage: Passage) -> str:
    return passage.text.removeprefix(passage.call)


def failed(passage: Passage) -> bool:
    """Whether the log, or a tool's own reply, says that the call failed."""
    return passage.ok is False or (not is_command(passage) and bool(_REPORTS_FAILURE.match(output_of(passage))))


def may_have_failed(passage: Passage) -> bool:
    """Whether it failed, or is a command whose outcome is hidden."""
    if is_command(passage):
        return not all(worked(passage, step) for step in steps_of(passage))
    return failed(passage)


def worked(passage: Passage, step: Step) -> bool:
    """Return True if the step is known to have succeeded. Many logs mark a tool's answer only when it is an error."""
    is_answered = passage.ok or (not is_command(passage) and output_of(passage).strip() not in ("", DECLINED))
    return bool(is_answered) and step.decides and not failed(passage)


def _tokens(command: str) -> list[str]:
    return _TOKEN.findall(_PLUMBING.sub(" ", _HEREDOC.sub(r"\2", command)).strip(" \n;"))


def _shell_steps(command: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    words: list[str] = []
    decides = True
    # From the end, because what follows a step settles whether its outcome shows.
    for token in ["", *_tokens(command)][::-1]:
        if token not in ("", "&&", "||", ";", "|", "&", "\n"):
            words.append(token)
            continue
        if words:
            steps.append(Step(tuple(words[::-1]), decides and token != "||"))
        words, decides = [], decides and token == "&&"
    return tuple(steps[::-1])


def fits(form: str, step: Step) -> bool:
    """Whether a step is an instance of a form such as `gh pr diff … --stat`."""
    first, *rest = form.split(GAP)
    if not rest or not step.text.startswith(first):
        return step.text == form
    return bool(re.fullmatch(".*".join(map(re.escape, [first, *rest])), step.text))
