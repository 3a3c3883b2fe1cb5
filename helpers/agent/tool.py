"""A backend for Anthropic's memory tool. It serves checked lines from the store's database, and opens no path."""

import posixpath
from typing import Any

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool

from ..core.off import is_off
from ..core.users import user_key
from ..memory.store import Store

ROOT = "/memories"
READ_ONLY = "This memory is read-only, and learns from finished conversations by itself. Go on without recording."


class MemoryTool(BetaAbstractMemoryTool):
    def __init__(self, store: Store, user: str | None = None) -> None:
        super().__init__()
        if user is not None:
            user_key(user)  # an empty id is refused now, and not in the middle of a conversation
        self.store, self.user = store, user

    def view(self, command: Any) -> str:
        """List the notes in a folder, or show a note's numbered lines."""
        trusted = {} if is_off() else self.store.trusted_notes(user=self.user)
        notes = {f"{ROOT}/{name}": text for name, text in trusted.items()}
        path = posixpath.normpath(command.path)
        if path in notes:
            lines = [f"{number:6}\t{line}" for number, line in enumerate(notes[path].split("\n"), 1)]
            first, last = command.view_range if len(command.view_range or ()) == 2 else (1, -1)
            return "\n".join(lines[max(first, 1) - 1 : None if last < 0 else last]) or "There are no such lines."
        inside = [f"{len(text)}\t{name}" for name, text in sorted(notes.items()) if name.startswith(f"{path}/")]
        if not inside and path != ROOT:
            raise ToolError(f"There is no such note. View {ROOT} for the list.")
        return "\n".join([f"These notes are read-only. Their sizes and paths in {path}:", *inside])

    def _refuse(self, command: Any) -> str:
        raise ToolError(READ_ONLY)

    create = str_replace = insert = delete = rename = _refuse
