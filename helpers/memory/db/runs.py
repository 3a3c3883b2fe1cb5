"""The journal's tables: each changeset, and the bytes of each file before and after it."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from .database import Database
from .projects import Projects


class Stage(StrEnum):
    WRITING = "writing"  # recorded, but its files may not all be written
    APPLIED = "applied"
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

    def latest_applied(self) -> int | None:
        return self.db.column("SELECT max(id) FROM runs WHERE state = ?", Stage.APPLIED)[0]

    def label(self, run: int) -> str:
        return self.db.column("SELECT label FROM runs WHERE id = ?", run)[0]

    def edits(self, run: int) -> list[Edit]:
        return [Edit(*row) for row in self.db.execute("SELECT path, before, after FROM edits WHERE run = ?", [run])]

    def set_stage(self, run: int, stage: Stage) -> None:
        with self.db:
            self.db.execute("UPDATE runs SET state = ? WHERE id = ?", [stage, run])

    def reverse(self, run: int) -> None:
        """Record the changeset that takes this one back, and drop the evidence that came with it."""
        with self.db:
            self.add("undo", [Edit(edit.path, edit.after, edit.before) for edit in self.edits(run)])
            self.set_stage(run, Stage.FINAL)
            self.db.execute("DELETE FROM evidence WHERE run = ?", [run])
            Projects(self.db).take_back(run)

    def prune(self, keep: int) -> None:
        """Keep the files' old versions only for the latest changesets that can be undone."""
        latest = "SELECT id FROM runs WHERE state = :applied ORDER BY id DESC LIMIT :keep"
        values = {"applied": Stage.APPLIED, "final": Stage.FINAL, "keep": keep}
        with self.db:
            self.db.execute(f"UPDATE runs SET state = :final WHERE state = :applied AND id NOT IN ({latest})", values)
            self.db.execute("DELETE FROM edits WHERE run IN (SELECT id FROM runs WHERE state = :final)", values)
