"""Codex rollouts. `response_item` holds the conversation, and `event_msg` adds outcomes and rewinds to it.

In code mode the model calls its tools from JavaScript, and "Script completed" says nothing of them. Events report most
commands and patches. The rest, such as one that the sandbox refused, are read from the script.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.types import Json, Passage
from .log import Log, blocks_of, text_of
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
_RUNNING = re.compile(r"(?:Process|Script) running with (?:session|cell) ID (\w+)")
_REFUSED = re.compile(r"[\w ]{0,40}\bfailed\b")  # the harness's own message, in place of a tool's output
_TOOL = re.compile(r"\btools\.(\w+)\(")
_COMMAND = re.compile(
    r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)|session_id"?\s*:\s*(\d+)""",
    re.DOTALL,
)
_RUNS_COMMANDS = ("exec", "shell", "write_stdin")  # how the names of such tools start
_SCRIPT_HEADER = re.compile(r"Script [^\n]*\nWall time[^\n]*\nOutput:\n*")


@dataclass
class _Session:
    seen: set[tuple[str, str, str]] = field(default_factory=set)
    turns: list[int] = field(default_factory=list)  # where each of the person's turns starts
    codes: dict[str, int | None] = field(default_factory=dict)  # exit codes that events gave, by call
    folders: dict[str, str] = field(default_factory=dict)  # where each call runs
    is_scripted: bool = False  # by `codex exec`, the SDK or an MCP client
    has_scripts: bool = False
    scripts: dict[str, str] = field(default_factory=dict)  # each script's source, until its output comes
    reported: list[str] = field(default_factory=list)  # commands that events gave since the last script's output
    patched: bool = False  # whether they gave a patch
    running_in_scripts: dict[str, str] = field(default_factory=dict)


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
    elif item["type"].endswith("_call_output") and id in session.scripts:
        _script_output(log, id, item["output"])
    elif item["type"].endswith("_call_output"):
        _output(log, id, text_of(item["output"]))
    elif item["type"] != "reasoning" and item.get("role") not in ("system", "developer"):
        log.report_unread(item.get("role") or item["type"], item.get("content"))


def _header(log: Log, item: Json) -> None:
    git = item.get("git") or {}
    log.branch = str(git.get("branch") or "")
    log.session.folder = str(item.get("cwd") or "")
    log.session.repository = str(git.get("repository_url") or "")
    # A fork's second header is its parent's, and what follows it is the parent's history.
    log.session.lineage = str(item.get("forked_from_id") or item["id"])
    log.state(_Session).is_scripted |= item.get("source") in ("exec", "mcp")
    started_by_program = isinstance(item.get("source"), dict) or item.get("thread_source") not in (None, "user")
    log.delegated = started_by_program and not item.get("forked_from_id")


def _user(log: Log, item: Json) -> None:
    about = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_metadata") or []
    authors = {at: ((one or {}).get("provenance") or {}).get("type", "user") for at, one in enumerate(about)}
    start = len(log.session.passages)
    said: list[Passage] = []
    for at, part in enumerate(blocks_of(item["content"])):
        *attached, request = _REQUEST.split(_BOILERPLATE.sub("", text_of([part])))
        typed = authors.get(at, "user") == "user" and not log.state(_Session).is_scripted
        said += log.say("person" if typed else "relay", request)
        log.say("relay", "".join(attached))
    if any(passage.speaker == "person" for passage in said):
        log.state(_Session).turns.append(start)


def _call(log: Log, item: Json) -> None:
    session, id, tool = log.state(_Session), item["call_id"], item.get("name", "local_shell")
    arguments = item.get("arguments", item.get("input", item.get("action")))
    if tool == "exec" and item["type"] == "custom_tool_call":
        session.scripts[id], session.has_scripts = str(item["input"]), True
        return
    fields = _json_object(arguments)
    session.folders[id] = str(fields.get("workdir") or "")
    log.call(id, tool, arguments)


def _json_object(value: Any) -> Json:
    """The object that this is or spells, or an empty one."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value, strict=False)
    return value if isinstance(value, dict) else {}


def _output(log: Log, id: str, output: str) -> None:
    session = log.state(_Session)
    if "You are the newly spawned agent" in output[:200]:
        log.delegated = True  # the replay is over; from here the "user" is the parent agent
        return
    code, running = session.codes.pop(id, None), None
    log.folder = session.folders.pop(id, "")
    if header := _HEADER.match(output):
        output, running = output[header.end() :], _RUNNING.search(header[1])
        if exited := _EXIT_CODE.search(header[1]):
            code = int(exited[1])
    elif id in log.polls and (header := _SCRIPT_HEADER.match(output)):
        output, code = output[header.end() :], 1 if output.startswith("Script failed") else None
    elif output.startswith('{"output"'):
        wrapped = json.loads(output)
        output, code = wrapped["output"], wrapped.get("metadata", {}).get("exit_code", code)
    elif "rejected by user" in output[:200]:
        log.decline(id)
        return
    elif code is None and _REFUSED.match(output):
        code = 1
    if header and id in log.polls:
        log.answer_poll(id, output, outcome_of(code))
    elif running and code is None:
        log.detach(id, running[1], output)
    else:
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
    elif event["type"] == "item_completed" and event["item"]["type"] == "FileChange" and session.scripts:
        session.patched, patch = True, event["item"]
        files = (f"*** {change['type'].title()} File: {path}" for path, change in patch["changes"].items())
        log.call("patch", "apply_patch", "\n".join(files))
        log.settle("patch", text_of(patch.get("stderr")), {"completed": True, "failed": False}.get(patch["status"]))


def _command_ended(log: Log, id: str, event: Json) -> None:
    """A direct call's output is still to come. For a script's command or a slow one, the event is all there is."""
    session, code, command = log.state(_Session), event.get("exit_code"), command_line(event["command"])
    if log.waiting(id):
        session.codes[id] = code
        return
    process = str(event.get("process_id"))
    log.update_job(process, text_of(event.get("aggregated_output")), outcome_of(code))
    if process in log.jobs or not session.has_scripts:
        return
    session.reported.append(command)
    log.folder = str(event.get("cwd") or "").removeprefix("file://")
    log.call(id, "exec_command", {"cmd": command})
    if event.get("status") == "declined":
        log.decline(id)
    else:
        log.settle(id, text_of(event.get("aggregated_output")), outcome_of(code))


def _script_output(log: Log, id: str, output: Any) -> None:
    """Read what no event reported of a script."""
    session = log.state(_Session)
    source, reported, patched = session.scripts.pop(id), session.reported, session.patched
    session.reported, session.patched = [], False
    failed = text_of(output).startswith("Script failed")
    printed = "\n".join(_SCRIPT_HEADER.sub("", text_of([part])) for part in blocks_of(output))
    tools = _TOOL.findall(source)
    runs_commands = any(tool.startswith(_RUNS_COMMANDS) for tool in tools)
    commands = [_spelled(text) or session.running_in_scripts.get(poll, "") for text, poll in _COMMAND.findall(source)]
    missing = [command for command in commands if runs_commands and command and command not in reported]
    others = [tool for tool in tools if not tool.startswith(_RUNS_COMMANDS)]
    others = [tool for tool in others if not (tool == "apply_patch" and patched)]
    if others or failed or not (missing or reported or patched):
        patch = source[source.find("*** Begin Patch") :].replace("\\n", "\n")
        tool = others[0] if others else "script"
        log.call(id, tool, patch if tool == "apply_patch" and "*** Begin Patch" in source else source)
        if running := _RUNNING.match(text_of(output)):
            log.detach(id, running[1], printed)
        else:
            log.settle(id, printed, False if failed else None)
    _unreported(log, missing, printed, len(commands) == len(missing))


def _spelled(literal: str) -> str:
    """The value of a JavaScript string, or nothing if it is worked out as the script runs."""
    if literal.startswith("`") and "${" in literal:
        return ""
    return re.sub(r"(?s)\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])


def _unreported(log: Log, commands: list[str], printed: str, is_all: bool) -> None:
    """Add a script's commands. They have outcomes only if it printed one whole result for each."""
    objects = [_json_object(line) for line in printed.splitlines() if line.startswith("{")]
    results = [result for result in objects if "wall_time_seconds" in result]
    if not is_all or len(results) != len(commands):
        results = [{"output": printed if at == len(commands) else ""} for at in range(1, len(commands) + 1)]
    for command, result in zip(commands, results, strict=True):
        if "session_id" in result:
            log.state(_Session).running_in_scripts[str(result["session_id"])] = command
        log.call("script", "exec_command", {"cmd": command})
        log.settle("script", text_of(result.get("output")), outcome_of(result.get("exit_code")))
