"""The journal's tables: each changeset, and the bytes of each file before and after it."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from .database import Database
from .projects import Projects


class Stage(StrEnum):
    WRITING = "writing"  # recorded, but its files may not all be written
    APPLIED = "applied"
    UNDONE = "undone"
    FINAL = "final"  # it cannot be undone


class Edit(NamedTuple):
    """A file's bytes before and after a changeset. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None


class Runs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, label: str, edits: list[Edit]) -> int:
        now = datetime.now().isoformat(timespec="seconds")
        with self.db:
            run = self.db.execute("INSERT INTO runs VALUES(NULL, ?, ?, ?)", [label, now, Stage.WRITING]).lastrowid or 0
            self.db.executemany("INSERT INTO edits VALUES(?, ?, ?, ?)", [(run, *edit) for edit in edits])
        return run

    def flush(self) -> None:
        """Make sure that what is recorded has reached the disk."""
        self.db.execute("PRAGMA wal_checkpoint")

    def unfinished(self) -> list[tuple[int, str]]:
        """The number and label of each changeset whose files may not all be written."""
        return self.db.execute("SELECT id, label FROM runs WHERE state = ? ORDER BY id", [Stage.WRITING]).fetchall()

    def latest_step(self) -> tuple[int, str]:
        """Return the number and label of the latest changeset that can be undone, or of a forget that came after it."""
        query = "SELECT id, label FROM runs WHERE state = ? OR label = 'forget' ORDER BY id DESC"
        return self.db.execute(query, [Stage.APPLIED]).fetchone() or (0, "")

    def latest_made(self) -> int:
        """Return the number of the latest changeset that could be undone, whether or not it has been."""
        return self.db.column("SELECT max(id) FROM runs WHERE state IN (?, ?)", Stage.APPLIED, Stage.UNDONE)[0] or 0

    def edits(self, run: int) -> list[Edit]:
        return [Edit(*row) for row in self.db.execute("SELECT path, before, after FROM edits WHERE run = ?", [run])]

    def set_stage(self, run: int, stage: Stage) -> None:
        with self.db:
            self.db.execute("UPDATE runs SET state = ? WHERE id = ?", [stage, run])

    def reverse(self, run: int) -> int:
        """Drop a changeset's evidence, and record the one that takes it back. Returns that one's number."""
        with self.db:
            self.set_stage(run, Stage.UNDONE)
            self.db.execute("DELETE FROM evidence WHERE run = ?", [run])
            Projects(self.db).take_back(run)
            return self.add("undo", [Edit(edit.path, edit.after, edit.before) for edit in self.edits(run)])

    def prune(self, keep: int) -> None:
        """Keep the files' old versions only for the latest changesets that can be undone."""
        applied = "SELECT id FROM runs WHERE state = 'applied' ORDER BY id DESC"
        with self.db:
            self.db.execute(f"UPDATE runs SET state = 'final' WHERE id IN ({applied} LIMIT -1 OFFSET ?)", [keep])
            self.db.execute("DELETE FROM edits WHERE run IN (SELECT id FROM runs WHERE state IN ('final', 'undone'))")
