"""A call as the steps that it is made of, and which of them are known to have worked."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ...core.types import Json, Passage
from ...sources.transcripts.condense import DECLINED

Words = tuple[str, ...]

_HEREDOC = re.compile(r"(?s)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)")
_PLUMBING = re.compile(r"\s*(?:\d?>&\d|[\d&]?>\s*/dev/null)|\\\n|(?m:^\s*#.*$)")
_TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;|&])+|&&|\|\||[;|&\n]""", re.DOTALL)
_LOOKS = re.compile(
    r"(?i)(ls|dir|pwd|cat|nl|head|tail|less|rg|grep|find|wc|echo|printf|which|type|tree|stat|file|sort|uniq|cut|tr|tee"
    r"|ping|awk|jq|diff|sed|sleep|date|true|test|ps|whoami|lsof|env$|printenv|read\w*|view|glob|list\w*|get-\w+|select-\w+"
    r"|git (status|log|diff|show|blame|grep|ls-files|rev-parse|check-ignore|remote)"
    r"|git branch( -[avr]+| --show-current)?$"
    r"|\S+ (help|list|ls|show|describe|logs|ping|ps|status|info|metadata|run$)"
    r"|kubectl get|.* --(help|version|list))( |$)"
)
_REPORTS_FAILURE = re.compile(r'\s*(\w*Error\b|\{\s*("(success|ok)": ?false|"error": ?["{]|"status": ?"error"))')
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
    """One session's calls, and who else stepped in. What is found is cached, since a backtest meets it again."""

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
    try:
        return (Step((name, *_arguments(json.loads(rest)))),)
    except (ValueError, AttributeError):  # it was given plain text, or was cut short
        return (Step((name, *rest.split())),) if name else ()


def _arguments(values: Json, within: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _arguments(value, f"{within}{key}.")
        else:
            yield f"{within}{key}={json.dumps(value, ensure_ascii=False)}"


def is_command(passage: Passage) -> bool:
    return passage.call.startswith("$ ")


def words_of(passage: Passage) -> Words:
    """Return the words of a whole command line, with the operators between its steps."""
    return tuple(_tokens(passage.call[2:]))


def added(before: Words, after: Words) -> list[str]:
    return [word for word in after if word not in before]


def output_of(passage: Passage) -> str:
    return passage.text.removeprefix(passage.call)


def failed(passage: Passage) -> bool:
    """Whether the log, or a tool's own reply, says that the call failed."""
    is_tool = bool(passage.call) and not is_command(passage)
    return passage.ok is False or (is_tool and bool(_REPORTS_FAILURE.match(output_of(passage))))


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
        words = words[:-1] if words[-1:] in (["do"], ["then"]) else words
        if words:
            steps.append(Step(tuple(words[::-1]), decides and token != "||"))
        words, decides = [], decides and token == "&&"
    return tuple(steps[::-1])
