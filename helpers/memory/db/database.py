"""The SQLite file in `.dream/`: passages, evidence, the journal, saved replies and the search index."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from ...core.errors import DreamError
from .tokens import searchable

FORMAT = 12
EACH = "(SELECT value FROM json_each(?))"  # a list or a set of any length, given as one parameter
CACHE_KB = 32_000  # a run reads its new passages several times
WAIT_SECONDS = 60


SET_ASIDE, UNTOLD = "damaged.db", "damage-untold"  # beside the database
LOST = (
    "the store's database was damaged, and has been rebuilt from the notes. Lost: undo history, waiting changes, "
    "saved replies, use counts, all but one quote for each fact, and the text of transcripts that no longer exist. "
    "The next run takes in the others again, and pays for none that was read. The old file is .dream/damaged.db"
)


class Database(threading.local):
    """Gives each thread its own connection. `with db:` is a transaction, and one inside another joins it."""

    def __init__(self, connect: Callable[[], sqlite3.Connection], turn: AbstractContextManager | None) -> None:
        """Python runs this once in each thread. Threads that must share a connection take a `turn` with it."""
        self.connection, self.turn = connect(), turn or nullcontext()
        self.execute, self.executemany = self.connection.execute, self.connection.executemany
        self._depth = 0
        if not turn:
            self._until_thread_ends = set[None]()
            weakref.finalize(self._until_thread_ends, self.connection.close).atexit = False

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *error: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.connection.__exit__(*error)

    def select(self, query: str, *values: object) -> sqlite3.Cursor:
        """Run a query, and return its rows as they are read. A list, set or tuple in `values` is given as JSON."""
        bound = [json.dumps(list(one)) if isinstance(one, (list, set, tuple)) else one for one in values]
        return self.execute(query, bound)

    def column(self, query: str, *values: object) -> list[Any]:
        """Return the first value of each row."""
        return [row[0] for row in self.select(query, *values)]

    def write(self, statement: str, *values: object) -> None:
        """Run a statement in a transaction, with values as for `select`."""
        with self:
            self.select(statement, *values)

    def write_each(self, statement: str, rows: list) -> None:
        """Run a statement once for each row, in one transaction."""
        if rows:
            with self:
                self.executemany(statement, rows)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read one state of the database, whatever is written meanwhile."""
        with self:
            self.execute("BEGIN")
            yield

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Make a transaction that raises OperationalError if another writer keeps it waiting this long."""
        self.execute(f"PRAGMA busy_timeout = {1000 * seconds:.0f}")
        try:
            with self:
                yield
        finally:
            self.execute(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS}")


def connect(path: Path, scratch: bool, verify: bool = False) -> Database:
    """Open the database, or with `scratch` a private copy that vanishes on closing.

    A damaged file is replaced by an empty one. Without `verify`, only the damage that opening it shows is found.
    """
    found = _file_number(path)
    try:
        db = _open(path, scratch, copy=scratch)
        if not verify or db.column("PRAGMA quick_check(1)") == ["ok"]:
            return db
        db.connection.close()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    is_ours_to_replace = not scratch and _file_number(path) == found  # another process may have got here first
    forgotten = set_aside(path) if is_ours_to_replace else None
    db = _open(path, scratch, copy=False)
    if forgotten:
        db.write("REPLACE INTO saved VALUES('forgotten', ?)", forgotten)
    return db


def _file_number(path: Path) -> int:
    return path.stat().st_ino if path.exists() else 0


def _open(path: Path, scratch: bool, copy: bool) -> Database:
    only = _connection("") if scratch else None
    db = Database(lambda: only or _connection(path), threading.RLock() if scratch else None)
    if copy and path.exists():
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as original:
            original.backup(db.connection)
    (found,) = db.column("PRAGMA user_version")
    if found > FORMAT:
        raise DreamError(f"{path} has store format {found}, from a newer release; upgrade dreaming-cookbook")
    if found < FORMAT:
        from .upgrade import upgrade

        upgrade(db.connection)
    return db


def _connection(path: str | Path) -> sqlite3.Connection:
    # Threads share a scratch copy's connection, and from Python 3.12 would get each other's rows from its cache.
    cached = 128 if path else 0
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS, check_same_thread=False, cached_statements=cached)
    connection.row_factory = sqlite3.Row
    connection.create_function("searchable", -1, searchable, deterministic=True)  # for the indexes' triggers
    try:
        connection.executescript(f"""PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;
            PRAGMA trusted_schema = ON; PRAGMA cache_size = -{CACHE_KB}""")
    except sqlite3.Error:
        connection.close()  # or a damaged file could not be moved aside
        raise
    return connection


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> str | None:
    """Move the file away. Returns the fingerprints of what was forgotten, if readable; the notes do not hold them."""
    forgotten = None
    with suppress(sqlite3.Error, TypeError), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA writable_schema = ON")  # which lets a file that was cut short be read
        (forgotten,) = db.execute("SELECT value FROM saved WHERE key = 'forgotten'").fetchone() or ["{}"]
    path.replace(path.with_name(SET_ASIDE))
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    unsure = "" if forgotten else ". If you had forgotten any text, forget it again to keep it out of new transcripts"
    path.with_name(UNTOLD).write_text(LOST + unsure, encoding="utf-8")
    return forgotten


def take_notice(private: Path) -> str:
    """The notice of what was lost, given once. It waits in a file, since nobody reads what a hook says."""
    try:
        notice = (private / UNTOLD).read_text(encoding="utf-8")
    except FileNotFoundError:
        return ""
    (private / UNTOLD).unlink(missing_ok=True)
    return notice
