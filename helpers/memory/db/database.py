"""The SQLite file in `.dream/`: passages, evidence, the journal, saved replies and the search index."""

import sqlite3
from contextlib import closing
from pathlib import Path
from threading import RLock
from typing import Any, Literal, Self

from ...core.errors import DreamError
from . import damage
from .migrations import MIGRATIONS, format_of, migrate
from .tokens import searchable

EACH = "(SELECT value FROM json_each(?))"  # a list of any length, given as one JSON parameter
CACHE_KB = 32_000  # a run reads its new passages several times


class Database(sqlite3.Connection):
    """`with db:` is a transaction. One inside another joins it, so small writes can be combined into one."""

    def __init__(self, path: str | Path, wait: float = 60) -> None:
        super().__init__(path, timeout=wait, check_same_thread=False)
        self._turn = RLock()
        self._depth = 0

    def __enter__(self) -> Self:
        self._turn.acquire()
        self._depth += 1
        return self

    def __exit__(self, *error: Any) -> Literal[False]:
        try:
            self._depth -= 1
            if not self._depth:
                super().__exit__(*error)
        finally:
            self._turn.release()
        return False

    def column(self, query: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.execute(query, values)]


def connect(path: Path, scratch: bool, wait: float = 60, verify: bool = False) -> Database:
    """Open the database, or with `scratch` a private copy that vanishes on closing.

    A damaged file is replaced by an empty one. Without `verify`, only the damage that opening it shows is found.
    """
    db, found = Database("" if scratch else path, wait), _file_number(path)
    try:
        _prepare(db, path, scratch)
        if not verify or damage.is_sound(db):
            return db
    except sqlite3.DatabaseError as error:
        if not damage.is_damage(error):
            raise
    db.close()
    is_ours_to_replace = not scratch and _file_number(path) == found  # another process may have got here first
    forgotten = damage.set_aside(path) if is_ours_to_replace else None
    db = Database("" if scratch else path, wait)
    _prepare(db, path, scratch=False)
    if forgotten:
        with db:
            db.execute("REPLACE INTO saved VALUES('forgotten', ?)", [forgotten])
    return db


def _file_number(path: Path) -> int:
    return path.stat().st_ino if path.exists() else 0


def _prepare(db: Database, path: Path, scratch: bool) -> None:
    if scratch and path.exists():
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as original:
            original.backup(db)
    db.row_factory = sqlite3.Row
    db.create_function("searchable", 1, searchable, deterministic=True)  # for the triggers that keep the indexes
    db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA trusted_schema = ON")
    db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
    found = format_of(db)
    if found > max(MIGRATIONS):
        raise DreamError(f"{path} has store format {found}, from a newer release; upgrade dreaming-cookbook")
    if not found:
        db.execute("PRAGMA journal_mode = WAL")
    migrate(db)
