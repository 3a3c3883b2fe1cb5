"""pi and OpenClaw sessions. A compaction's history stays in the file, so its summary is not read."""

import io
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from ...core.types import Json
from .log import Log, text_of
from .records import read_cell, read_records, zstd
from .rewinds import Tree
from .shell import outcome_of

# OpenClaw's own prompts, which older versions mark in no other way.
_HARNESS_PROMPT = re.compile(
    r"\[OpenClaw [a-z ]+\]|\[cron:|Read HEARTBEAT\.md|Follow the heartbeat monitor|Run the following periodic tasks"
    r"|A scheduled reminder has been|An async command you ran|Pre-compaction memory flush|A new session was started via"
    r"|(?s:.*)\nCurrent time: .*\).*(\nReference UTC: .*)?\Z"  # how it ends a heartbeat that the owner has reworded
)
# What OpenClaw puts around a message from a chat channel.
_QUEUED = re.compile(r"\A\[Queued messages[^\]\n]*\]|^---\nQueued #\d+.*$", re.MULTILINE)
_EVENT = re.compile(r"(?m)^System(?: \(untrusted\))?: \[.*$|(?s:<<<BEGIN_OPENCLAW_.*<<<END_OPENCLAW_\w+>>>)")
_ENDED = re.compile(r"\] Exec \w+ \(([\w-]+), code (\d+)\)(?: :: )?(.*)")
_BLOCK = re.compile(r"(?ms)^([^\n]* (?:\(untrusted[^)\n]*\):|⟦openclaw:ctx⟧))\n```json\n(.*?)\n```$")
_SENDER = ("senderName", "senderLabel", "senderUsername", "senderId")
_CURRENT = "[Current message - respond to this]"
_STAMP = re.compile(r"\A\s*(?:\[[^\]\n]*\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\] ?)+")
_FOOTER = re.compile(r"(?m)^\[(?:message_id: .*|from: (.*?)(?: \(.*\))?)\]$")


def matches(record: Json) -> bool:
    return (record.get("type") == "session" and "id" in record) or (
        record.get("type") == "message" and isinstance(record.get("message"), dict)
    )


def read(log: Log, record: Json) -> None:
    if record["type"] == "session":
        log.session.folder = str(record.get("cwd") or "")
        return
    tree, id, start = log.state(Tree), record.get("id"), len(log.session.passages)
    if id in tree:
        return
    if record["type"] == "message":
        log.at(record.get("timestamp"))
        _message(log, record["message"])
    else:
        log.report_unread(record["type"], record.get("message"))
    if id:
        new = log.session.passages[start:]
        tree.add(id, record.get("parentId", "unknown") or "", new, any(passage.speaker == "person" for passage in new))


def _message(log: Log, message: Json) -> None:
    if message["role"] == "toolResult":
        _result(log, message)
    elif message["role"] == "bashExecution":
        log.call("!", "bash", message["command"])
        log.settle("!", text_of(message["output"]), outcome_of(message.get("exitCode")))
    elif message["role"] == "assistant":
        log.message("assistant", message["content"])
    elif message["role"] == "user":
        text = text_of(message["content"])
        if (message.get("provenance") or {}).get("kind", "external_user") != "external_user":
            log.say("relay", text)
            return
        sender = message | (message.get("__openclaw") or {})
        if sender.get("senderIsOwner"):  # without a name, the owner is known as in any other session
            sender.pop("senderId", None)
        name = next(filter(None, map(sender.get, _SENDER)), "guest" if sender.get("senderIsOwner") is False else "")
        for part in _QUEUED.split(text) if text.startswith("[Queued messages") else [text]:
            _user(log, part, str(name))
    elif message["role"] not in ("system", "custom"):
        log.report_unread(message["role"], message.get("content"))


def _result(log: Log, result: Json) -> None:
    """Answer a call. OpenClaw reports a command's exit code in `details`, and may not call a failure an error."""
    id, text, details = result["toolCallId"], text_of(result["content"]), result.get("details")
    details = details if isinstance(details, dict) else {}
    status, code = details.get("status"), details.get("exitCode")
    if id in log.polls and (code or status == "failed" or not result.get("isError")):
        log.answer_poll(id, text, outcome_of(code))
    elif status == "running" and "sessionId" in details:
        log.detach(id, str(details["sessionId"]))
    elif result.get("isError") or code or status in ("error", "failed"):
        log.settle(id, text, False)
    else:
        log.settle(id, text, True if status in (None, "ok", "completed") else None)


def _user(log: Log, text: str, name: str) -> None:
    """One message without its envelope, under its sender's name. Events and quoted messages are relays."""
    relayed, about = _EVENT.findall(text), dict[str, object]()
    for ended in filter(None, map(_ENDED.search, relayed)):
        job = next((job for job in log.jobs if job.startswith(ended[1])), "")  # the event shortens the id
        log.update_job(job, ended[3], ended[2] == "0")
    for block in _BLOCK.finditer(text):
        if block[1].startswith(("Conversation info", "Sender")):
            with suppress(ValueError, TypeError):
                about = json.loads(block[2]) | about  # the first block is OpenClaw's; a later one may be typed
        else:
            relayed.append(block[0])
    history, _, text = _BLOCK.sub("", _EVENT.sub("", text)).rpartition(_CURRENT)
    names = [name, about.get("sender"), about.get("name"), *reversed(_FOOTER.findall(text))]
    name = str(next(filter(None, names), "group member" if about.get("is_group_chat") else ""))
    text = _STAMP.sub("", _FOOTER.sub("", text)).strip()
    log.say("relay" if _HARNESS_PROMPT.match(text) else "person", text, name)
    log.say("relay", "\n".join([*relayed, history]))


def rows(database: sqlite3.Connection, tables: list[str], problems: list[str]) -> Iterator[tuple[str, Iterable[Json]]]:
    """Yield each session in OpenClaw's SQLite database, where a row is one record."""
    events = database.execute("SELECT * FROM transcript_events ORDER BY session_id, seq")
    for session, session_rows in groupby(map(dict, events), key=lambda row: row["session_id"]):
        records = []
        for row in session_rows:
            cell = row.get("event_json") or row.get("event_zstd") or ""
            records += read_cell(cell, f"row {row['seq']} of session {session}", problems)
        if records:
            yield str(session), records
    cold = "session_transcript_cold_archives"
    if cold in tables and database.execute(f"SELECT 1 FROM {cold}").fetchone():
        problems.append("the sessions that OpenClaw has moved to cold storage were not read")
    if "session_transcript_archives" in tables:
        query = "SELECT session_id, encoding, archive_blob FROM session_transcript_archives WHERE reason = 'reset'"
        for session, encoding, blob in database.execute(query):
            data = zstd.decompress(blob) if encoding == "zstd" else blob
            yield str(session), read_records(io.BytesIO(data), problems)
