"""Cursor's agent transcripts, which hold messages and tool calls, but no results and no working folder."""

import os
import re
from pathlib import Path

from ...core.types import Json
from .log import Log, text_of

_TIME = re.compile(r"<timestamp>([^<(]*)(?:\(UTC([+-][\d:]+)?\))?</timestamp>")


def matches(record: Json) -> bool:
    message = record.get("message")
    return "role" in record and "type" not in record and isinstance(message, dict) and "content" in message


def start(log: Log, path: Path) -> None:
    """The path is `projects/WORKSPACE/agent-transcripts/...`, with dashes for the workspace's punctuation."""
    log.delegated = path.parent.name == "subagents"
    for folder in path.absolute().parents:
        if folder.name == "agent-transcripts":
            workspace = folder.parent.name
            dashed = _dashed(workspace).removeprefix(_dashed(folder.anchor))  # without a drive's letter
            log.session.folder = _find(Path(folder.anchor), dashed) or f"/{workspace}"


def _dashed(name: str) -> str:
    """A name in lower case, with one dash after each word."""
    return "".join(f"{word}-" for word in re.findall(r"[a-z0-9]+", name.lower()))


def _find(folder: Path, dashed: str) -> str:
    """The folder under `folder` whose path is spelled `dashed`, if it is on this machine."""
    if not dashed:
        return str(folder)
    _, children, _ = next(os.walk(folder), ("", [], []))
    for child in sorted(children):
        start = _dashed(child)
        found = start and dashed.startswith(start) and _find(folder / child, dashed.removeprefix(start))
        if found:
            return found
    return ""


def read(log: Log, record: Json) -> None:
    if record.get("role") == "user":
        # What the person typed is in the last `<user_query>`. Attached files and rules come before it.
        added, _, rest = text_of(record["message"]["content"]).rpartition("<user_query>")
        typed, _, after = rest.partition("</user_query>")
        if time := _TIME.search(added):
            log.at(f"{time[1]} {time[2] or ''}")
        log.say("relay", _TIME.sub("", added) + after)
        log.say("person", typed)
    elif record.get("role") == "assistant":
        log.message("assistant", record["message"]["content"])
    elif record.get("type") != "turn_ended":
        log.report_unread(record.get("type") or record.get("role"), record)
