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
CODES |= {"speaker", "state", "label", "kind", "what", "reader", "user", "conversation"}
# Copies of the Markdown, which follow it by themselves, tables of hashes, and vectors, which follow passages.
DERIVED = {"notes", "facts", "generated", "ledger", "vectors"}


def rewrite_all(db: Database, change: Rewrite) -> None:
    """Apply `change` to every text."""
    with db:
        for table, column in _text_columns(db):
            changed = dict(_changes(db, table, column, change))
            if changed:
                db.connection.create_function("rewritten", 1, changed.get)
                update = f'UPDATE OR REPLACE "{table}" SET "{column}" = rewritten("{column}")'
                db.execute(f'{update} WHERE rewritten("{column}") IS NOT NULL')


def holds(db: Database, change: Rewrite) -> bool:
    """Whether `rewrite_all` would change anything."""
    return any(next(_changes(db, table, column, change), None) for table, column in _text_columns(db))


def _changes(db: Database, table: str, column: str, change: Rewrite) -> Iterator[tuple[str | bytes, str | bytes]]:
    query = f"""SELECT "{column}" FROM "{table}" WHERE typeof("{column}") IN ('text', 'blob')"""
    for old in set(db.column(query)):  # DISTINCT would copy them to a temporary file
        new = _rewritten(old, change)
        if new != old:
            yield old, new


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


def _rewritten(value: str | bytes, change: Rewrite) -> str | bytes:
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
