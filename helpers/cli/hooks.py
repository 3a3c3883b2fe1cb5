"""The installed hook, and `dream context --hook`: answers one event from Claude Code or Codex.

Whatever goes wrong, the agent carries on. This runs after every command, so each event imports only what it needs.
"""

import gc
import json
import os
import sys
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from threading import Timer

from ..core.environment import environment
from ..core.off import bare_name, is_off, keep_out
from ..core.text import printable
from ..core.types import Json
from ..memory.hook import Hook
from .route import Route

GIVE_UP_SECONDS, LONGEST_ANSWER = 5, 9_900
_STARTS, _CALLS = ("SessionStart", "SubagentStart"), ("PostToolUse", "PostToolUseFailure")
ENDS = ("Stop", "SessionEnd")
_PLAIN_TEXT = ("SessionStart", "UserPromptSubmit")  # the other events take JSON


def answer(arguments: Namespace, installed: Path | None = None) -> int:
    """Answer the event on stdin. The exit code is 0: an agent shows any other as an error, and at 2 drops a prompt."""
    watchdog = Timer(GIVE_UP_SECONDS, os._exit, [0])
    watchdog.start()
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        name = event.get("hook_event_name") or ("UserPromptSubmit" if event.get("prompt") else "SessionStart")
        if is_off():
            _keep_out(event, installed)
            return 0
        if installed:
            _take_route(installed, name)
        _send(name, _reply(name, event, arguments))
    except Exception as error:
        print(f"dream: no memory this time: {error!a}", file=sys.stderr)
    finally:
        watchdog.cancel()
        gc.freeze()  # the process is about to end, and a last collection would only keep the agent waiting
    return 0


def _keep_out(event: Json, installed: Path | None) -> None:
    """List the session beside its transcript, and in the agent's folder, within which Codex moves transcripts."""
    transcript = Path(event.get("transcript_path") or "")
    names = {bare_name(transcript.name), event.get("session_id") or ""} - {""}
    if installed:
        keep_out(names, installed.parent)
    if transcript.is_absolute():
        keep_out(names, transcript.parent)


def _take_route(installed: Path, name: str) -> None:
    """Leave the session's environment for the saved one, and note that this hook ran."""
    route = Route.load(installed)
    route.enter()
    if name in ENDS:
        from .background import after_turn

        after_turn(str(installed), route, has_ended=name == "SessionEnd")
    with suppress(OSError):
        (installed / f"{name}.ran").touch()


def _reply(name: str, event: Json, arguments: Namespace) -> str:
    if name not in (*_STARTS, *_CALLS, "UserPromptSubmit"):
        return ""
    # A subagent shares its parent's session id, but not what its parent has read.
    session = "" if event.get("agent_id") else str(event.get("session_id") or "")
    environ = os.environ if arguments.store else environment()  # `.env` is slow to read
    store = arguments.store or environ.get("COOKBOOK_STORE", "")
    project = arguments.project or environ.get("COOKBOOK_PROJECT", "")
    with closing(Hook(store, project, arguments.user, event.get("cwd") or os.getcwd(), session)) as hook:
        if name in _STARTS:
            return hook.start("mount" if arguments.limit == "mount" else "hook", event.get("source") == "resume")
        if name in _CALLS:  # those that seem to have passed too: Codex gives no exit code, and a pipe hides one
            return hook.after_call(_call(event), _text_in([event.get("error"), event.get("tool_response")]))
        prompt = event.get("prompt") or ""
        return "" if prompt.lstrip().startswith("<task-notification>") else hook.prompt(prompt)


def _call(event: Json) -> str:
    """The command, or the tool's name and arguments."""
    arguments = event.get("tool_input")
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return f"{event.get('tool_name')} {_text_in(command or arguments)}"


def _text_in(value: object) -> str:
    """The strings in a JSON value, since each tool shapes its result in its own way."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value)))
    return printable(value) if isinstance(value, str) else ""


def _send(name: str, text: str) -> None:
    text = printable(text)[:LONGEST_ANSWER]
    if text:
        if name not in _PLAIN_TEXT:
            text = json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
        sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    answer(Namespace(store="", project="", user=None, limit="mount"), Path(sys.argv[1]))
