"""OpenCode's sessions, as `opencode export` writes them and as its SQLite database holds them."""

import sqlite3
from collections.abc import Iterator

from ...core.types import Json
from .log import Log, text_of
from .records import read_cell
from .shell import outcome_of

_BOOKKEEPING = ("reasoning", "step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry", "compaction")
_NOT_SAID = ("system", "skill", "compaction", "idle", "agent-switched", "model-switched")  # kinds of message
_USUAL_NAMES = {"filePath": "file_path", "newString": "new_string"}


def matches(record: Json) -> bool:
    return "messages" in record and bool(record["info"].keys() & {"directory", "location"})


def read(log: Log, session: Json) -> None:
    info = session["info"]
    log.session.name = f"opencode-{info['id'][-8:]}"
    log.session.title, log.session.folder = str(info.get("title") or ""), str(info.get("location", info)["directory"])
    log.delegated = bool(info.get("parentID"))
    log.feed(_message, session["messages"])


def _message(log: Log, message: Json) -> None:
    """Read a message of OpenCode 1, which has `info` and `parts`, or of OpenCode 2, which has a `type`."""
    info = message.get("info", message)
    kind, about = info.get("role") or info["type"], info.get("metadata") or {}
    if info.get("summary") is True or kind in _NOT_SAID:  # a compaction repeats the messages above it
        return
    log.at(info["time"]["created"])
    if kind in ("user", "assistant"):
        for part in message.get("parts") or message.get("content") or [{"type": "text", "text": info.get("text")}]:
            _part(log, kind, part)
    elif kind == "synthetic":
        log.say("relay", message["text"])
        output = "\n".join(message["text"].splitlines()[1:-1])  # without the tag around it
        log.update_job(str(about.get("shellID")), output, outcome_of(about.get("exit")))
    elif kind == "shell":
        log.call("!", "bash", message["command"])
        log.settle("!", message.get("output", {}).get("output", ""), outcome_of(message.get("exit")))
    elif kind == "location-switched":
        log.folder = message["location"]["directory"]
    else:
        log.report_unread(kind, message)


def _part(log: Log, role: str, part: Json) -> None:
    if part["type"] == "tool":
        _tool(log, part.get("callID") or part["id"], part.get("tool") or part["name"], part["state"])
    elif part["type"] == "subtask" or (part["type"] == "text" and (part.get("synthetic") or part.get("ignored"))):
        log.say("relay", part.get("prompt") or part["text"])
    elif part["type"] == "text":
        log.message(role, part["text"])
    elif part["type"] not in _BOOKKEEPING:
        log.report_unread(part["type"], part)


def _tool(log: Log, id: str, tool: str, state: Json) -> None:
    arguments, about = state.get("input"), state.get("metadata") or {}
    if isinstance(arguments, dict):
        arguments = {_USUAL_NAMES.get(name, name): value for name, value in arguments.items()}
    log.call(id, tool, arguments)
    if state["status"] == "error":
        log.settle(id, state["error"]["message"] if isinstance(state["error"], dict) else state["error"], False)
    elif state["status"] == "completed" and "shellID" in about and "exit" not in about:
        log.detach(id, about["shellID"])
    elif state["status"] == "completed":  # which says of a command only that it ran
        ok = outcome_of(about.get("exit")) if tool in ("bash", "shell") else True
        log.settle(id, text_of(state.get("output") or state.get("content")), ok)


def rows(database: sqlite3.Connection, tables: list[str], problems: list[str]) -> Iterator[tuple[str, list[Json]]]:
    """Yield each session in the shape of an export. OpenCode 2 copies the older tables, and leaves them in place."""
    sessions: dict[str, Json] = {}
    for table in ("session", "session_v2"):
        if table in tables:
            query = f"SELECT id, title, directory, parent_id AS parentID FROM {table}"
            sessions |= {row["id"]: dict(row) for row in database.execute(query)}
    for table in ("message", "session_message"):
        for (id,) in database.execute(f"SELECT DISTINCT session_id FROM {table}") if table in tables else []:
            if id not in sessions:
                problems.append(f"session {id} has messages but is not listed in the database, so it was not read")
    for id, session in sessions.items():
        messages = {}
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message, data in database.execute(query, [id]) if "part" in tables else []:
            cells = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message])
            parts = [part for (cell,) in cells for part in read_cell(cell, f"a part of message {message}", problems)]
            for info in read_cell(data, f"message {message}", problems):
                messages[message] = {"info": info, "parts": parts}
        query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
        for message, kind, data in database.execute(query, [id]) if "session_message" in tables else []:
            for info in read_cell(data, f"message {message}", problems):
                messages.setdefault(message, info | {"type": kind})
        yield str(id), [{"info": session, "messages": list(messages.values())}]
