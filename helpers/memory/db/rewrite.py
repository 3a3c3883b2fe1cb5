"""Changes text wherever the database holds it. Tables and columns are found by looking, so a new one is covered."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ..notes.folder import bytes_of, text_of
from .database import Database

Rewrite = Callable[[str], str]

# Columns with these names hold hashes, times and our own fixed words. They never hold a user's text.
CODES = {"id", "key", "fact", "identity", "chain", "stamp", "version", "time", "date", "day"}
CODES |= {"speaker", "state", "label", "kind", "what", "reader"}
# Copies of the Markdown, which follow it by themselves, hashes of its lines, and vectors, which follow passages.
DERIVED = {"notes", "facts", "generated", "vectors"}
# These may hold whole notes.
NOTE_COPIES = {("saved", "value"), ("edits", "before"), ("edits", "after")}


def rewrite_all(db: Database, change: Rewrite, change_note: Rewrite | None = None) -> None:
    """Apply `change` to every text, or `change_note` where the text may be a whole note."""
    with db:
        for table, column in _text_columns(db):
            rewrite = change_note if change_note and (table, column) in NOTE_COPIES else change
            changed = dict(_changes(db, table, column, rewrite))
            if changed:
                db.create_function("rewritten", 1, changed.get)
                update = f'UPDATE OR REPLACE "{table}" SET "{column}" = rewritten("{column}")'
                db.execute(f'{update} WHERE rewritten("{column}") IS NOT NULL')


def holds(db: Database, change: Rewrite) -> bool:
    """Whether `rewrite_all` would change anything."""
    return any(next(_changes(db, table, column, change), None) for table, column in _text_columns(db))


def _changes(db: Database, table: str, column: str, change: Rewrite) -> Iterator[tuple[str | bytes, str | bytes]]:
    query = f"""SELECT "{column}" FROM "{table}" WHERE typeof("{column}") IN ('text', 'blob')"""
    for old in set(db.column(query)):  # DISTINCT would copy them to a temporary file
        new = rewritten(old, change)
        if new != old:
            yield old, new


def rewrite_passages(db: Database, change: Callable[[str, str], str]) -> None:
    """Give each passage the text that `change` makes from its call and its text."""
    changed = {}
    for id, call, text in db.execute("SELECT id, call, text FROM passages"):
        new = change(call, text)
        if new != text:
            changed[id] = new
    with db:
        db.executemany("UPDATE passages SET text = ?2 WHERE id = ?1", changed.items())


def mark_copies_stale(db: Database) -> None:
    """Have every note copied afresh at the next refresh."""
    with db:
        db.execute("UPDATE notes SET stamp = ''")


def compact(db: Database) -> None:
    """Leave no trace of deleted text in the search indexes, the free pages or the log."""
    with db:
        for index in db.column("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%'"):
            db.execute(f"INSERT INTO {index}({index}) VALUES('optimize')")
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _text_columns(db: Database) -> Iterator[tuple[str, str]]:
    """Search indexes are left out: triggers keep them in step with their tables."""
    indexes = db.column("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'")
    internal = ("sqlite_", *(f"{index}_" for index in indexes))
    for table in db.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
        if table not in DERIVED and table not in indexes and not table.startswith(internal):
            columns = db.column("SELECT name FROM pragma_table_info(?)", table)
            yield from ((table, column) for column in columns if column not in CODES)


def rewritten(value: str | bytes, change: Rewrite) -> str | bytes:
    if isinstance(value, bytes):
        text = text_of(value)
        new = change(text)
        return value if new == text else bytes_of(new, value)
    if value.startswith(("[", "{", '"')):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if json.dumps(parsed) == value:  # JSON as we write it, where escapes would hide the text
                return json.dumps(_rewritten_json(parsed, change))
    return change(value)


def _rewritten_json(value: Any, change: Rewrite) -> Any:
    if isinstance(value, dict):
        return {change(key): _rewritten_json(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten_json(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
