"""Gemini CLI's sessions: one JSON object in older versions, and a journal of changes to that object in newer ones."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from ...core.text import decode
from ...core.types import Json
from .log import Log, blocks_of, text_of

_CONTINUE = "System: Please continue."  # the program's own prompt, logged as the person's
_FILES_FOLLOW = "--- Content from referenced files ---"
_CONTEXT = re.compile(r"(?s)\A<session_context>(.*</session_context>|.*)")  # part of the system prompt
_UNTRUSTED = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_EXIT_CODE = re.compile(r"(?m)^Exit Code: (\S+)")
_SHELL_NOISE = re.compile(
    r"(?s:\ACommand: .*?\nDirectory: [^\n]*\n)|^Output: |^(?:Error: \(none\)|Exit Code: 0|Signal: (?:0|\(none\)))$"
    r"|^(?:Background PIDs|Process Group PGID): .*$",
    re.MULTILINE,
)


def matches(record: Json) -> bool:
    return "projectHash" in record and "sessionId" in record


def replay(log: Log, records: Iterable[Json]) -> Iterator[Json]:
    """The session that a journal's records add up to. A message that is written again replaces its earlier state."""
    session: Json = {}
    messages: dict[str, Json] = {}

    def patch(log: Log, update: Json) -> None:
        if update.get("content") and not messages[update["id"]].get("content"):  # a later one may be shortened
            messages[update["id"]]["content"] = update["content"]
        results = {call["id"]: call.get("result") for call in update.get("toolCalls", [])}
        for call in messages[update["id"]].get("toolCalls", []) if results else []:
            call["result"] = call.get("result") or results.get(call["id"])

    def apply(log: Log, record: Json) -> None:
        if "$rewindTo" in record:
            for id in dropwhile(lambda id: id != record["$rewindTo"], messages):
                messages[id]["rewound"] = True
        elif "$set" in record or matches(record):
            session.update(record.get("$set", record))
            for message in session.pop("messages", []):  # after a compaction, the older messages still count
                messages[message.get("id") or str(len(messages))] = message
        elif "$patch" in record:  # as after a compaction, the messages that it removes still count
            log.feed(patch, [record["$patch"], *record["$patch"].get("updates", [])])
        elif "id" in record:
            messages[record["id"]] = record
        else:
            log.report_unread(next(iter(record), ""), record)

    log.feed(apply, records)
    yield session | {"messages": list(messages.values())}


def start(log: Log, path: Path) -> None:
    """Newer versions name the project's folder in a file beside `chats`."""
    for folder in path.parents[:3]:
        if folder.name == "chats" and folder.with_name(".project_root").is_file():
            log.session.folder = decode(folder.with_name(".project_root").read_bytes()).strip()


def read(log: Log, session: Json) -> None:
    log.session.name = f"gemini-{session['sessionId'][:8]}"
    log.session.folder = log.session.folder or _folder(session)
    log.delegated = session.get("kind") == "subagent"
    log.feed(_message, session["messages"])


def _folder(session: Json) -> str:
    """The folder whose SHA-256 the session gives, if a path in it lies there. Otherwise a stand-in for that folder."""
    paths = set(re.findall(r"""(?:/[^\s/\\"']+)+""", json.dumps(session, ensure_ascii=False)))
    folders = {str(folder) for path in paths for folder in PurePosixPath(path[:400], "file").parents}
    for folder in folders:
        if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == session["projectHash"]:
            return folder
    return f"/gemini-{session['projectHash'][:8]}"


def _message(log: Log, message: Json) -> None:
    log.at(message.get("timestamp"))
    if message["type"] == "user":
        typed, _, files = text_of(message.get("displayContent") or message["content"]).partition(_FILES_FOLLOW)
        log.say("relay" if typed == _CONTINUE or message.get("rewound") else "person", _CONTEXT.sub("", typed))
        log.say("relay", files)
    elif message["type"] == "gemini":
        parts = blocks_of(message.get("content"))
        log.message("assistant", [part for part in parts if "functionCall" not in part])  # `toolCalls` repeats them
        log.feed(_call, message.get("toolCalls") or [])
    elif message["type"] not in ("info", "warning", "error"):
        log.report_unread(message["type"], message)


def _call(log: Log, call: Json) -> None:
    log.call(call["id"], call["name"], call["args"])
    if call["status"] not in ("success", "error", "cancelled"):
        return
    text = "\n".join(map(_output, blocks_of(call.get("result"))))
    ok = {"success": True, "error": False}.get(call["status"])
    if ok and call["name"] == "run_shell_command":  # "success" says only that it ran
        ok = None if call["args"].get("is_background") else _exited_well(text)
        text = _SHELL_NOISE.sub("", text)
    log.settle(call["id"], text, ok)


def _output(part: Json) -> str:
    if "functionResponse" not in part:
        return text_of([part])
    response = part["functionResponse"]["response"]
    return _UNTRUSTED.sub("", text_of(response.get("output") or response.get("error") or response))


def _exited_well(output: str) -> bool | None:
    """Newer versions give the exit code only when it is not 0, and then end with the process group as usual."""
    codes = _EXIT_CODE.findall(output)
    if codes:
        return None if codes[-1] == "(none)" else codes[-1] == "0"
    return True if "\nProcess Group PGID: " in output and "\nSignal: " not in output else None
