"""What a tool does, judged by its name, and how a call to it reads as a line of text."""

import json
import re
from enum import Enum
from functools import lru_cache
from typing import Any

from ...core.types import Speaker


class Use(Enum):
    """What a tool does. Each value matches the names of such tools, and the first match counts."""

    RUN = r"bash|powershell|pwsh|(local_|run_)?shell(_command)?|exec(_command)?|terminal|run_command|python"
    EDIT = r"(multi|notebook)?edit(_file)?|write(_file)?|apply_patch|replace|str_replace\w*"
    FETCH = r".*(web|fetch|brows|http|url).*"
    VIEW = r"read(_file)?|view|grep|glob|ls|list_dir\w*"
    DELEGATE = r"task|agent|taskoutput|wait_agent"  # its result is another agent's report
    # It teaches nothing unless it fails.
    BOOKKEEPING = r"todo\w+|task(create|update|list|get)|toolsearch|update_plan|close_agent|killshell|skill"
    OTHER = r"(?s).*"


_SPEAKERS: dict[Use, Speaker] = {Use.RUN: "command", Use.EDIT: "edit", Use.FETCH: "web"}
_PATCHED = re.compile(r'\*\*\* (?:Add|Update|Delete) File: (.+?)(?=\\n[+@*]|[\n"]|$)')
# The tools that ask about a background job, each with the argument that names the job.
POLLS = {"BashOutput": "bash_id", "TaskOutput": "task_id", "write_stdin": "session_id", "wait": "cell_id"}
POLLS |= {"process": "sessionId"} | dict.fromkeys(("read_bash", "write_bash", "read_powershell"), "shellId")


@lru_cache(maxsize=1024)
def use_of(tool: str) -> Use:
    return next(use for use in Use if re.fullmatch(use.value, tool, re.IGNORECASE))


def speaker_of(tool: str) -> Speaker:
    return _SPEAKERS.get(use_of(tool), "tool")


def only_reports(tool: str) -> bool:
    """Return True if an exit code in this tool's result would be that of something else."""
    return use_of(tool) in (Use.VIEW, Use.FETCH, Use.DELEGATE) or tool.startswith(("get", "list", "search"))


def describe_call(tool: str, arguments: Any) -> tuple[str, list[str]]:
    """A call as a line of text, and the files that it touches."""
    use = use_of(tool)
    if not isinstance(arguments, dict):
        call = f"{'$' if use is Use.RUN else tool} {arguments or ''}".strip()
        return call, _PATCHED.findall(call) if use is Use.EDIT else []
    path = str(arguments.get("file_path") or arguments.get("path") or "")
    command = arguments.get("command") or arguments.get("cmd")
    if use is Use.RUN and command:
        return f"$ {command_line(command)}", []
    if use is Use.EDIT:
        new = next(filter(None, map(arguments.get, ("new_string", "newText", "content", "input"))), "")
        return f"{tool} {path} {new}".strip(), [path] if path else _PATCHED.findall(str(new))
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}", [path]


def command_line(command: str | list[str]) -> str:
    """A command as it was written, without the shell that was started to run it."""
    if not isinstance(command, list):
        return command
    in_shell = command[1:2] in (["-lc"], ["-c"]) or command[-2:-1] == ["-Command"]
    return command[-1] if in_shell else " ".join(command)
