"""Codex's code mode, where the model calls its tools from JavaScript and "Script completed" says nothing of them.

Events report most commands and patches. The rest, such as one that the sandbox refused, are read from the script.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.types import Json
from .log import Log, text_of
from .shell import outcome_of

_TOOL = re.compile(r"\btools\.(\w+)\(")
_COMMAND = re.compile(
    r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)|session_id"?\s*:\s*(\d+)""",
    re.DOTALL,
)
_RUNS_COMMANDS = ("exec", "shell", "write_stdin")  # how the names of such tools start
_HEADER = re.compile(r"Script [^\n]*\nWall time[^\n]*\nOutput:\n*")


@dataclass
class _Scripts:
    open: dict[str, str] = field(default_factory=dict)  # each script's source, until its output comes
    reported: list[str] = field(default_factory=list)  # commands that events gave since the last output
    patched: bool = False
    running: dict[str, str] = field(default_factory=dict)  # slow commands, by the number that polls them
    in_use: bool = False


def json_object(value: Any) -> Json:
    """The object that this is or spells, or an empty one."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value, strict=False)
    return value if isinstance(value, dict) else {}


def start(log: Log, id: str, source: str) -> None:
    scripts = log.state(_Scripts)
    scripts.open[id], scripts.in_use = str(source), True


def ran(log: Log, command: str) -> bool:
    """Note a command that an event reported. False if no script can have run it."""
    scripts = log.state(_Scripts)
    scripts.reported.append(command)
    return scripts.in_use


def patched(log: Log, event: Json) -> None:
    scripts = log.state(_Scripts)
    if scripts.open:
        scripts.patched = True
        files = (f"*** {change['type'].title()} File: {path}" for path, change in event["changes"].items())
        log.call("patch", "apply_patch", "\n".join(files))
        log.settle("patch", text_of(event.get("stderr")), {"completed": True, "failed": False}.get(event["status"]))


def end(log: Log, id: str, output: Any) -> bool:
    """Read what no event reported of a script. False if this output is not a script's."""
    scripts = log.state(_Scripts)
    if id not in scripts.open:
        return False
    source, reported, patched = scripts.open.pop(id), scripts.reported, scripts.patched
    scripts.reported, scripts.patched = [], False
    failed = text_of(output).startswith("Script failed")
    parts = [_HEADER.sub("", text_of([part])) for part in (output if isinstance(output, list) else [output])]
    tools = _TOOL.findall(source)
    runs_commands = any(tool.startswith(_RUNS_COMMANDS) for tool in tools)
    commands = [_spelled(text) or scripts.running.get(number, "") for text, number in _COMMAND.findall(source)]
    missing = [command for command in commands if runs_commands and command and command not in reported]
    others = [tool for tool in tools if not tool.startswith(_RUNS_COMMANDS)]
    others = [tool for tool in others if not (tool == "apply_patch" and patched)]
    if others or failed or not (missing or reported or patched):
        patch = source[source.find("*** Begin Patch") :].replace("\\n", "\n")
        tool = others[0] if others else "script"
        log.call(id, tool, patch if tool == "apply_patch" and "*** Begin Patch" in source else source)
        log.settle(id, "\n".join(parts), False if failed else None)
    _unreported(log, missing, parts, len(commands) == len(missing))
    return True


def _spelled(literal: str) -> str:
    """The value of a JavaScript string, or nothing if it is worked out as the script runs."""
    if literal.startswith("`") and "${" in literal:
        return ""
    return re.sub(r"(?s)\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])


def _unreported(log: Log, commands: list[str], parts: list[str], is_all: bool) -> None:
    """These commands have outcomes only if the script printed one whole result for each."""
    lines = (line for part in parts for line in part.splitlines() if line.startswith("{"))
    results = [result for result in map(json_object, lines) if "wall_time_seconds" in result]
    if not is_all or len(results) != len(commands):
        results = [{"output": "\n".join(parts) if at == len(commands) else ""} for at in range(1, len(commands) + 1)]
    for command, result in zip(commands, results, strict=True):
        if "session_id" in result:
            log.state(_Scripts).running[str(result["session_id"])] = command
        log.call("script", "exec_command", {"cmd": command})
        log.settle("script", text_of(result.get("output")), outcome_of(result.get("exit_code")))
