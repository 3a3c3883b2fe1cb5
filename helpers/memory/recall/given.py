"""Remembers which facts a running session has been given, as ids in a small file, so that no lock is needed."""

import time
from contextlib import suppress
from pathlib import Path

from ...core.text import digest
from ...core.types import Fact

DAYS_KEPT = 7


class Given:
    """One session's facts. Nothing is remembered for a session with no id, or in a store that cannot be written."""

    def __init__(self, private: Path, session: str) -> None:
        self.session = session
        self.file = private / "given" / digest(session)

    def ids(self) -> set[str]:
        try:
            return set(self.file.read_text("ascii", "replace").split())
        except OSError:
            return set()

    def add(self, facts: list[Fact]) -> None:
        if self.session and facts:
            with suppress(OSError):
                self.file.parent.mkdir(0o700, exist_ok=True)
                with self.file.open("a", encoding="ascii") as file:
                    file.writelines(f"{fact.id}\n" for fact in facts)

    def clear(self) -> None:
        """Start this session afresh, and drop the sessions that are long over."""
        with suppress(OSError):
            self.file.unlink(missing_ok=True)
            for file in self.file.parent.iterdir():
                if time.time() - file.stat().st_mtime > DAYS_KEPT * 86400:
                    file.unlink()
