"""A damaged database is set aside, and a new one is built from the notes."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

SET_ASIDE, UNTOLD = "damaged.db", "damage-untold"  # beside the database
LOST = (
    "the store's database was damaged, and has been rebuilt from the notes. Lost: undo history, waiting changes, "
    "saved replies, use counts, all but one quote for each fact, and the text of transcripts that no longer exist. "
    "The next run takes in the others again, and pays for none that was read. The old file is .dream/damaged.db"
)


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
