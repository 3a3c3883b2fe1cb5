"""The text export of the published recipe: sessions as labelled blocks."""

import re
from collections.abc import Iterator

from ...core.types import Passage, Source
from . import shell
from .log import Log
from .tools import Use, use_of

SESSION = re.compile(r"^SESSION (\S+): (.*) \(agent .*; created (.+)\)[ \t]*$", re.MULTILINE)
_LABEL = re.compile(
    r"(?m)^(?:=== (.*?)thread .* ===|(USER|AGENT):|TOOL CALL (.+):"
    r"|TOOL RESULT \((.+?)(, error\)|\) \[error\]|\)):)[ \t]*$"
)
_COMMAND = re.compile(r"(?s)command: (.*?)(?:\n(?:timeout\w*|restart|description): [^\n]*)*")


def read_export(text: str, problems: list[str]) -> Iterator[Source]:
    """The export does not escape its labels, so a tool's output can hold a line that reads as one."""
    parts = SESSION.split(text)
    read_outside_text = False  # from then on, any turn in the file may be a part of that text
    for id, title, created, body in zip(*(parts[start::4] for start in (1, 2, 3, 4)), strict=True):
        log = Log(id, title, problems)
        log.session.lineage = id
        log.at(created)
        blocks, after_result = _LABEL.split(body), False
        for at in range(1, len(blocks), 6):
            thread, role, called, answered, ending, content = blocks[at : at + 6]
            content = content.strip()
            if called:
                command = _COMMAND.fullmatch(content) if use_of(called) is Use.RUN else None
                log.call(called, called, command[1] if command else content)  # results name their tool, not their call
            elif answered:
                read_outside_text = read_outside_text or _is_outside_text(log.waiting(answered))
                log.result(answered, content, "error" not in ending, tool=answered)
            elif role == "USER":
                log.say("relay" if read_outside_text or after_result else "person", content)
            elif role:
                log.say("agent", content)
            else:
                log.delegated = thread.strip() != "primary"
            after_result = bool(answered)
        yield log.source()


def _is_outside_text(call: Passage | None) -> bool:
    if call and call.speaker == "command":
        return shell.fetches(call.call)
    return not call or use_of(call.name) in (Use.FETCH, Use.OTHER)
