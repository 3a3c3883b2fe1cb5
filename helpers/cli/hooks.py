"""`dream context --hook`: answers one event from Claude Code or Codex. Whatever goes wrong, the agent carries on.

This runs after every command that an agent makes, so each event imports only what it needs.
"""

import gc
import json
import os
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING

from ..core.errors import UsageError
from ..core.text import printable
from ..core.types import Json
from ..memory.db import database
from ..memory.db.catalog import Catalog
from ..memory.notes.folder import Folder
from ..memory.recall.given import Given

if TYPE_CHECKING:
    from ..memory.recall.audience import Audience

GIVE_UP_SECONDS, LOCK_SECONDS = 5, 0.2
MOST_LESSONS, LONGEST_ANSWER = 2, 9_900
_PLAIN_TEXT = ("SessionStart", "UserPromptSubmit")  # the other events take JSON


def answer(arguments: Namespace) -> int:
    """Answer the event on stdin. The exit code is 0: an agent shows any other as an error, and at 2 drops a prompt."""
    watchdog = Timer(GIVE_UP_SECONDS, os._exit, [0])
    watchdog.start()
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        name = event.get("hook_event_name") or ("UserPromptSubmit" if event.get("prompt") else "SessionStart")
        if name in _HANDLERS:
            hook = Hook(event, arguments)
            with closing(hook.catalog.db):
                _send(name, _HANDLERS[name](hook))
    except Exception as error:
        print(f"dream: no memory this time: {error!a}", file=sys.stderr)
    finally:
        watchdog.cancel()
        gc.freeze()  # the process is about to end, and a last collection would only keep the agent waiting
    return 0


class Hook:
    """One event, and the store that answers it."""

    def __init__(self, event: Json, arguments: Namespace) -> None:
        self.event, self.limit = event, "mount" if arguments.limit == "mount" else "hook"
        store, self.project = _store_and_project(arguments)
        self.user = arguments.user
        self.catalog = _open(store)
        self.stale = self.catalog.try_refresh()
        # A subagent shares its parent's session id, but not what its parent has read.
        session = "" if event.get("agent_id") else str(event.get("session_id") or "")
        self.given = Given(self.catalog.folder.private, session)

    def audience(self) -> "Audience":
        from ..memory.recall.audience import Audience

        return Audience.at(self.catalog, self.project, self.event.get("cwd") or os.getcwd(), self.user, self.stale)

    def start(self) -> str:
        from ..memory.recall.context import at_start

        context = at_start(self.audience(), self.limit)
        if self.event.get("source") != "resume":
            self.given.clear()
        self.given.add(context.facts)
        return context.text if context.facts else context.warning

    def prompt(self) -> str:
        from ..memory.recall.context import as_lines
        from ..memory.recall.prompt import for_prompt

        prompt = self.event.get("prompt") or ""
        if prompt.lstrip().startswith("<task-notification>"):
            return ""
        audience = self.audience()
        facts = for_prompt(audience, prompt, self.given.ids())
        self.given.add(facts)
        return "\n".join(as_lines(audience, facts))

    def failure(self) -> str:
        """Calls that seem to have passed come here too: Codex gives no exit code, and a pipe hides one."""
        from ..memory.recall.lessons import answering

        output = _text_in([self.event.get("error"), self.event.get("tool_response")])
        is_for_call = answering(_call(self.event), output)
        if not self.catalog.lessons(is_for_call, None):  # finding the project is slower than this, and seldom needed
            return ""
        audience = self.audience()
        found = self.catalog.lessons(is_for_call, audience.view)
        lessons = list(filter(audience.admits, found))[:MOST_LESSONS]
        self.given.add(lessons)
        return "\n".join(["Earlier sessions met this error:", *map(audience.line, lessons)]) if lessons else ""


_HANDLERS = {
    "SessionStart": Hook.start,
    "SubagentStart": Hook.start,
    "UserPromptSubmit": Hook.prompt,
    "PostToolUse": Hook.failure,
    "PostToolUseFailure": Hook.failure,
}


def _store_and_project(arguments: Namespace) -> tuple[str, str]:
    """A hook that names its store does without `.env`, which is slow to read."""
    if arguments.store:
        return arguments.store, arguments.project or os.environ.get("COOKBOOK_PROJECT", "")
    from ..core.settings import Settings

    settings = Settings.load(project=arguments.project)
    return settings.store, settings.project


def _open(store: str) -> Catalog:
    path = Path(store).expanduser().resolve()
    if not store or not path.is_dir():
        raise UsageError(f"there is no store at {store!r}")
    folder = Folder(path)
    return Catalog(database.connect(folder.private / "memory.db", not folder.prepare(), LOCK_SECONDS), folder)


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
