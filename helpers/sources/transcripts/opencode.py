"""OpenCode's sessions, as `opencode export` writes them and as its SQLite database holds them."""

import sqlite3
from collections.abc import Iterator

from ...core.types import Json
from .log import Log, text_of
from .records import read_cell
from .shell import outcome_of

_BOOKKEEPING = ("reasoning", "step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry", "compaction")
_USUAL_NAMES = {"filePath": "file_path", "newString": "new_string"}


def matches(record: Json) -> bool:
    return isinstance(record.get("info"), dict) and "directory" in record["info"] and "messages" in record


def read(log: Log, session: Json) -> None:
    info = session["info"]
    log.session.name = f"opencode-{info['id'][-8:]}"
    log.session.title, log.session.folder = str(info.get("title") or ""), str(info["directory"])
    log.delegated = bool(info.get("parentID"))
    log.feed(_message, session["messages"])


def _message(log: Log, message: Json) -> None:
    info = message["info"]
    if info.get("summary") is True:  # a compaction, which repeats the messages above it
        return
    log.at(info["time"]["created"])
    for part in message["parts"]:
        if part["type"] == "tool":
            _tool(log, part)
        elif part["type"] == "subtask":
            log.say("relay", part["prompt"])
        elif part["type"] == "text" and (part.get("synthetic") or part.get("ignored")):
            log.say("relay", part["text"])
        elif part["type"] == "text":
            log.message(info["role"], part["text"])
        elif part["type"] not in _BOOKKEEPING:
            log.report_unread(part["type"], part)


def _tool(log: Log, part: Json) -> None:
    state = part["state"]
    arguments = {_USUAL_NAMES.get(name, name): value for name, value in (state.get("input") or {}).items()}
    log.call(part["callID"], part["tool"], arguments)
    if state["status"] == "error":
        log.result(part["callID"], text_of(state["error"]), False)
    elif state["status"] == "completed":  # which says of a command only that it ran
        ok = outcome_of((state.get("metadata") or {}).get("exit")) if part["tool"] == "bash" else True
        log.result(part["callID"], text_of(state["output"]), ok)


def rows(database: sqlite3.Connection, problems: list[str]) -> Iterator[tuple[str, list[Json]]]:
    """Each session in the database, in the shape of an export."""
    for id, title, directory, parent in database.execute("SELECT id, title, directory, parent_id FROM session"):
        messages = []
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message, data in database.execute(query, [id]):
            cells = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message])
            parts = [part for (cell,) in cells for part in read_cell(cell, f"a part of message {message}", problems)]
            for info in read_cell(data, f"message {message}", problems):
                messages.append({"info": info, "parts": parts})
        info = {"id": id, "title": title, "directory": directory, "parentID": parent}
        yield str(id), [{"info": info, "messages": messages}]
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").fetchone():
        query = "SELECT 1 FROM session_message WHERE type = 'user' AND session_id NOT IN (SELECT session_id FROM part)"
        if database.execute(query).fetchone():
            problems.append("the sessions that are only in OpenCode's newer table, session_message, were not read")
