"""Writes what the Markdown does not say about a fact: its evidence and its use."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple
from sqlite3 import OperationalError
from typing import NamedTuple

from ...core.types import Evidence
from .database import EACH, Database
from .state import State


class Use(NamedTuple):
    fact: str  # its id
    kind: str  # searched, opened or reused
    context: str  # the session's name, or a hash of the query
    day: str
    relevance: float


class Records:
    def __init__(self, db: Database) -> None:
        self.db = db

    def cite(self, cited: list[tuple[str, Evidence]], run: int) -> None:
        """Keep evidence under its fact's id. It goes again if `run` is undone."""
        rows = [(id, *astuple(evidence), run) for id, evidence in cited]
        self.db.write_each("INSERT OR IGNORE INTO evidence VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def drop_stale_evidence(self, ids: Iterable[str]) -> None:
        """A fact that a document states afresh no longer rests on the passages that have left it."""
        stale = "DELETE FROM evidence WHERE fact = ? AND speaker = 'document' AND key NOT IN (SELECT key FROM passages)"
        self.db.write_each(stale, [[id] for id in ids])

    def drop_evidence(self, ids: list[str], sources: list[str]) -> None:
        """Delete the evidence and the uses that these facts have, or that these sources gave."""
        self.db.write(f"DELETE FROM evidence WHERE fact IN {EACH} OR source IN {EACH}", ids, sources)
        self.db.write(f"DELETE FROM uses WHERE fact IN {EACH} OR context IN {EACH}", ids, sources)

    def mark_generated(self, hashes: Iterable[str]) -> None:
        self.db.write_each("INSERT OR IGNORE INTO generated VALUES(?)", [[hashed] for hashed in hashes])

    def count(self, uses: list[Use]) -> None:
        """Tally these uses, unless another process is writing: a search is worth more than its tally."""
        with suppress(OperationalError), self.db.waiting(0):
            self.db.write_each("INSERT OR IGNORE INTO uses VALUES(?, ?, ?, ?, ?)", uses)

    def copy(self, ids: dict[str, str], run: int | None = None) -> None:
        """Copy what is known of facts to the new ids that a move or a redaction gives them. Undo needs the old rows."""
        pairs = [(old, new) for old, new in ids.items() if old != new]
        evidence = "SELECT ?2, quote, key, source, place, speaker, time, branch, coalesce(?3, run) FROM evidence"
        self.db.write_each(f"INSERT OR IGNORE INTO evidence {evidence} WHERE fact = ?1", [(*p, run) for p in pairs])
        for table, columns in (("uses", "kind, context, day, relevance"), ("by_hand", "what, time")):
            self.db.write_each(
                f"INSERT OR IGNORE INTO {table} SELECT ?2, {columns} FROM {table} WHERE fact = ?1", pairs
            )
        vouched = State(self.db).vouched
        vouched.set(sorted({one for id in vouched.get() for one in (id, ids.get(id, id))}))
