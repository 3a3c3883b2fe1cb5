"""What a running session is told. A hook runs after every command, so each event imports only what it needs."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UsageError
from ..core.text import digest
from ..core.types import Fact
from ..core.users import user_key
from .db import database
from .db.catalog import Catalog
from .db.copy import NoteCopy
from .notes.folder import Folder

if TYPE_CHECKING:
    from .recall.audience import Audience

MOST_LESSONS = 2


def project_at(catalog: Catalog, folder: str) -> str:
    """Return the project of a session in this folder, or "" if the store has none for it."""
    from .db.projects import project_here

    return project_here(catalog.db, catalog.projects(), folder)


class Hook:
    """One event of a session. The ids of the facts that the session has are in a small file, which needs no lock."""

    def __init__(self, store: str, project: str, user: str | None, cwd: str, session: str) -> None:
        path = Path(store).expanduser().resolve()
        if not store or not path.is_dir():
            raise UsageError(f"there is no store at {store!r}")
        folder = Folder(path)
        db = database.connect(folder.private / "memory.db", scratch=not folder.prepare())
        self.catalog, self.close = Catalog(db, folder), db.connection.close
        self.outdated = NoteCopy(db, folder).catch_up("" if user is None else user_key(user))
        self.project, self.user, self.cwd, self.session = project, user, cwd, session
        self.given = folder.private / "given" / digest(session)
        db.execute("BEGIN")  # so that it reads one state, whatever is written meanwhile

    def start(self, limit: str, is_resumed: bool) -> str:
        """Return the context. The session starts afresh, and the files of sessions that are long over are deleted."""
        from .recall.context import at_start
        from .recall.lessons import DAYS_KEPT

        context = at_start(self._audience(), limit)
        with suppress(OSError):
            for file in () if is_resumed else self.given.parent.iterdir():
                if file == self.given or time.time() - file.stat().st_mtime > DAYS_KEPT * 86400:
                    file.unlink(missing_ok=True)
        self._give(context.facts)
        return context.text if context.facts else context.warning

    def prompt(self, text: str) -> str:
        """Return the facts that bear on a prompt, and that the session does not have yet."""
        from .recall.context import as_lines
        from .recall.prompt import for_prompt

        audience = self._audience()
        given = self.given.read_text("ascii", "replace").split() if self.given.is_file() else []
        facts = for_prompt(audience, text, given)
        self._give(facts)
        return "\n".join(as_lines(audience, facts))

    def after_call(self, call: str, output: str) -> str:
        """Return the lessons for any error in a call's output."""
        from .recall.lessons import answering

        is_for_call = answering(call, output)
        if not self.catalog.lessons(is_for_call, None):  # finding the project is slower than this, and seldom needed
            return ""
        audience = self._audience()
        lessons = list(filter(audience.admits, self.catalog.lessons(is_for_call, audience.view)))[:MOST_LESSONS]
        self._give(lessons)
        return "\n".join(["Earlier sessions met this error:", *map(audience.line, lessons)]) if lessons else ""

    def _audience(self) -> "Audience":
        from .recall.audience import Audience

        return Audience.at(self.catalog, self.project, self.cwd, self.user, self.outdated)

    def _give(self, facts: list[Fact]) -> None:
        if self.session and facts:
            with suppress(OSError):
                self.given.parent.mkdir(0o700, exist_ok=True)
                with self.given.open("a", encoding="ascii") as file:
                    file.writelines(f"{fact.id}\n" for fact in facts)
