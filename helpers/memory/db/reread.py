"""When a file is opened again and its passages have other keys, what was read stays read and what was forgotten out.

That happens when a file grows after its reader or the redaction has changed, or when its chats get their users.
"""

import re
from functools import cached_property
from sqlite3 import Row
from typing import NamedTuple

from ...core.dates import instant
from ...core.evidence.quotes import find_quote
from ...core.types import Passage, Source
from ...core.users import is_user_key, user_key
from .database import EACH, Database
from .view import IS_DOCUMENT


class Known(NamedTuple):
    id: int
    name: str  # its first, from which its passages' keys are made


def user_of(source: Source) -> str:
    """Return the key of a source's end user, or "" if it has none."""
    return user_key(source.user) if source.user else ""


class EarlierParse:
    """A file's sessions as the archive holds them. A passage is recognised by its text, or else by its time."""

    def __init__(self, db: Database, path: str, forgotten: set[str], stamp: str, has_grown: bool) -> None:
        """`stamp` is the file's when it was last read."""
        self.written = int(stamp.split(":")[1]) / 1e9 if re.match(r"\d+:\d+:", stamp) else 0
        self.db, self.forgotten, self.has_grown = db, forgotten, has_grown
        query = f"""SELECT id, coalesce(project, '') FROM holds JOIN sources ON id = source
            WHERE path = ? AND NOT {IS_DOCUMENT}"""
        self.users = {id: project if is_user_key(project) else "" for id, project in db.execute(query, [path])}

    def has_gained_users(self, sources: list[Source]) -> bool:
        return not any(self.users.values()) and any(source.user for source in sources)

    @cached_property
    def _rows(self) -> list[Row]:
        query = f"""SELECT key, source, level, time, text, s.name FROM passages JOIN sources s ON s.id = source
            WHERE source IN {EACH} ORDER BY key IN {EACH}"""  # a forgotten one comes last, and so wins its time
        return self.db.select(query, list(self.users), self.forgotten).fetchall()

    @cached_property
    def _known(self) -> dict[object, Row]:
        known: dict[object, Row] = {}
        for row in self._rows:
            known[row["text"], row["time"]] = row
            if when := instant(row["time"]):
                known[when] = row
        return known

    def _match(self, passage: Passage) -> Row | None:
        return self._known.get((passage.text, passage.time)) or self._known.get(instant(passage.time))

    def levels(self, source: Source) -> dict[str, int]:
        """Return how far each passage counts as read, leaving out those that may hold something forgotten."""
        matches, user = list(map(self._match, source.passages)), user_of(source)
        end = max((at for at, old in enumerate(matches) if old), default=-1)
        latest, levels, level = max((instant(row["time"]) for row in self._rows), default=self.written), {}, 0
        for at, (passage, old) in enumerate(zip(source.passages, matches, strict=True)):
            if old and old["key"] not in self.forgotten:
                level = old["level"] if self.users[old["source"]] == user else 0  # a new user's facts are to be learned
                levels[passage.key] = level
            elif at > end and self.has_grown and not 0 < instant(passage.time) < latest:
                levels[passage.key] = 0
            elif not self.forgotten:
                levels[passage.key] = level
        return levels

    def source_of(self, source: Source) -> Known | None:
        """Return the session that this one was, if it is still the same user's and has the same name."""
        user = user_of(source)
        for old in filter(None, map(self._match, source.passages)):
            if self.users[old["source"]] == user and old["name"].endswith(source.name):
                return Known(old["source"], old["name"])
        return None

    def replace(self, sources: list[Source], taken: list[int]) -> None:
        """Delete the old passages that fresh ones stand for. Those that the file has lost stay."""
        passages = [passage for source in sources for passage in source.passages]
        times = {instant(passage.time) for passage in passages}
        gone = {row["key"] for row in self._rows if instant(row["time"]) in times} - {one.key for one in passages}
        gone -= self.forgotten  # it stands in, scrubbed, for the one that was left out
        self.db.write(f"DELETE FROM passages WHERE key IN {EACH}", gone)
        fresh = self.db.select(f"SELECT key, text FROM passages WHERE source IN {EACH}", taken)
        follow_quotes(self.db, gone, dict(fresh))


def follow_quotes(db: Database, gone: set[str], fresh: dict[str, str]) -> None:
    """Have each quote from a passage that is `gone` cite the fresh passage that holds it."""
    quotes = db.select(f"SELECT rowid, quote FROM evidence WHERE key IN {EACH}", gone)
    source = "SELECT sources.name FROM passages JOIN sources ON sources.id = source WHERE key = ?1"
    for row, quote in quotes.fetchall():
        if key := next((key for key, text in fresh.items() if find_quote(quote, text)), ""):
            db.execute(f"UPDATE OR REPLACE evidence SET key = ?1, source = ({source}) WHERE rowid = ?2", [key, row])
