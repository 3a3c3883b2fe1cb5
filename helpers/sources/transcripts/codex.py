"""Codex rollouts. `response_item` holds the conversation, and `event_msg` adds outcomes and rewinds to it."""

import json
import re
from dataclasses import dataclass, field

from ...core.types import Json, Passage
from . import codex_scripts
from .log import Log, text_of
from .rewinds import disown
from .shell import outcome_of
from .tools import command_line

# What the harness sends as the user that is not worth searching. Any other wrapper is kept, as a relay.
_BOILERPLATE = re.compile(
    r"<(environment_context|turn_aborted|user_instructions|user_action|skill|INSTRUCTIONS)>.*?</\1>"
    r"|\A# AGENTS\.md instructions( for .*?)?$",
    re.DOTALL | re.MULTILINE,
)
_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:")  # an editor puts its selection and tabs above this
_HEADER = re.compile(r"(?:Command: [^\n]*\n)?((?:Chunk ID|Exit code|Wall time): (?:[^\n]*\n){1,5}?)Output:\n?")
_EXIT_CODE = re.compile(r"(?:Exit code:|Process exited with code) (-?\d+)")
_RUNNING = re.compile(r"Process running with session ID (\d+)")
_REFUSED = re.compile(r"[\w ]{0,40}\bfailed\b")  # the harness's own message, in place of a tool's output


@dataclass
class _Session:
    seen: set[tuple[str, str, str]] = field(default_factory=set)
    turns: list[int] = field(default_factory=list)  # where each of the person's turns starts
    codes: dict[str, int | None] = field(default_factory=dict)  # exit codes that events gave, by call
    running: dict[str, str] = field(default_factory=dict)  # slow commands, by the number that polls them
    polls: dict[str, str] = field(default_factory=dict)  # the number that each call polls
    folders: dict[str, str] = field(default_factory=dict)  # where each call runs


def matches(record: Json) -> bool:
    return record.get("type") in ("session_meta", "response_item") and "payload" in record


def read(log: Log, record: Json) -> None:
    item, session = record["payload"], log.state(_Session)
    if record["type"] == "session_meta":
        _header(log, item)
    if record["type"] not in ("response_item", "event_msg"):
        return
    id = item.get("call_id") or item.get("id") or item.get("item", {}).get("id")
    identity = str(record.get("timestamp")), item["type"], str(id)
    if id and identity in session.seen:
        return  # written a second time
    session.seen.add(identity)
    log.at(record.get("timestamp"))
    if record["type"] == "event_msg":
        _event(log, item)
    elif item["type"] == "message" and item["role"] == "user":
        _user(log, item)
    elif item["type"] == "message" and item["role"] == "assistant":
        log.message("assistant", item["content"])
    elif item["type"] in ("function_call", "custom_tool_call", "local_shell_call"):
        _call(log, item)
    elif item["type"].endswith("_call_output") and not codex_scripts.end(log, id, item["output"]):
        _output(log, id, text_of(item["output"]))


def _header(log: Log, item: Json) -> None:
    git = item.get("git") or {}
    log.branch = str(git.get("branch") or "")
    log.session.folder = str(item.get("cwd") or "")
    log.session.repository = str(git.get("repository_url") or "")
    # A fork's second header is its parent's, and what follows it is the parent's history.
    log.session.lineage = str(item.get("forked_from_id") or item["id"])
    started_by_program = isinstance(item.get("source"), dict) or item.get("thread_source") not in (None, "user")
    log.delegated = started_by_program and not item.get("forked_from_id")


def _user(log: Log, item: Json) -> None:
    about = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_metadata") or []
    authors = {at: ((one or {}).get("provenance") or {}).get("type", "user") for at, one in enumerate(about)}
    start = len(log.session.passages)
    said: list[Passage] = []
    for at, part in enumerate(item["content"] if isinstance(item["content"], list) else [item["content"]]):
        *attached, request = _REQUEST.split(_BOILERPLATE.sub("", text_of([part])))
        said += log.say("person" if authors.get(at, "user") == "user" else "relay", request)
        log.say("relay", "".join(attached))
    if any(passage.speaker == "person" for passage in said):
        log.state(_Session).turns.append(start)


def _call(log: Log, item: Json) -> None:
    session, id, tool = log.state(_Session), item["call_id"], item.get("name", "local_shell")
    arguments = item.get("arguments", item.get("input", item.get("action")))
    if tool == "exec" and item["type"] == "custom_tool_call":
        codex_scripts.start(log, id, item["input"])
        return
    fields = codex_scripts.json_object(arguments)
    session.folders[id] = str(fields.get("workdir") or "")
    if tool == "write_stdin" and not fields.get("chars") and str(fields.get("session_id")) in session.running:
        session.polls[id] = str(fields["session_id"])
    else:
        log.call(id, tool, arguments)


def _output(log: Log, id: str, output: str) -> None:
    session = log.state(_Session)
    if "You are the newly spawned agent" in output[:200]:
        log.delegated = True  # the replay is over; from here the "user" is the parent agent
        return
    if id in session.polls:
        command = session.running[session.polls.pop(id)]
        if not command:
            return  # an event has already given its end
        log.call(id, "exec_command", command)
    call, code = log.waiting(id), session.codes.pop(id, None)
    if header := _HEADER.match(output):
        output = output[header.end() :]
        if exited := _EXIT_CODE.search(header[1]):
            code = int(exited[1])
        elif call and (running := _RUNNING.search(header[1])):
            session.running.setdefault(running[1], call.call[2:])
    elif output.startswith('{"output"'):
        wrapped = json.loads(output)
        output, code = wrapped["output"], wrapped.get("metadata", {}).get("exit_code", code)
    elif "rejected by user" in output[:200]:
        log.decline(id)
        return
    elif code is None and _REFUSED.match(output):
        code = 1
    log.folder = session.folders.pop(id, "")
    log.settle(id, output, outcome_of(code))


def _event(log: Log, event: Json) -> None:
    session = log.state(_Session)
    if event["type"] == "thread_rolled_back" and event["num_turns"] and session.turns:
        kept = max(0, len(session.turns) - event["num_turns"])
        disown(log.session.passages[session.turns[kept] :])
        del session.turns[kept:]
    elif event["type"] == "exec_command_end":
        _command_ended(log, event["call_id"], event)
    elif event["type"] == "item_completed" and event["item"]["type"] == "CommandExecution":
        _command_ended(log, event["item"].get("id", ""), event["item"])
    elif event["type"] == "item_completed" and event["item"]["type"] == "FileChange":
        codex_scripts.patched(log, event["item"])


def _command_ended(log: Log, id: str, event: Json) -> None:
    """A direct call's output is still to come. For a script's command or a slow one, the event is all there is."""
    session, code, command = log.state(_Session), event.get("exit_code"), command_line(event["command"])
    if log.waiting(id):
        session.codes[id] = code
        return
    process = str(event.get("process_id"))
    if process in session.running:
        session.running[process] = ""
    elif not codex_scripts.ran(log, command):
        return
    log.folder = str(event.get("cwd") or "").removeprefix("file://")
    log.call(id, "exec_command", {"cmd": command})
    if event.get("status") == "declined":
        log.decline(id)
    else:
        log.settle(id, text_of(event.get("aggregated_output")), outcome_of(code))
