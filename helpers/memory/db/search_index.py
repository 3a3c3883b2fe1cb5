"""The queries behind one search. recall/ranking.py decides what to ask and how to score it."""

import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from math import log
from sqlite3 import Row
from typing import NamedTuple

from ...core.errors import UsageError
from ...core.lines import as_field
from ...core.text import normalise
from .database import Database
from .query import Term
from .view import IS_DOCUMENT, View, prefixes

# A passage is known by its position, so that its neighbours are one more and one less.
_POSITION = "(source << 32) + seq"
_DAYS = "substr(time, 1, 10) BETWEEN :since AND :until"
_SPOKEN = "speaker IN ('person', 'agent')"


def start_of(source: int) -> int:
    """The position of a source's first passage."""
    return source << 32


def source_at(position: int) -> int:
    return position >> 32


def _is_under(name: str, path: str) -> bool:
    return f"/{as_field(path)}/" in f"/{name}/" or fnmatchcase(name, path) or fnmatchcase(name, f"{path}/*")


class Found(NamedTuple):
    """A passage as a search needs it."""

    position: int
    text: str
    source: str
    time: str
    place: str
    name: str
    speaker: str
    project: str | None
    key: str


class SearchIndex:
    """Passages and facts in a view, under a path, between two days. Naming either day leaves out the undated."""

    def __init__(self, db: Database, view: View | None, since: str = "", until: str = "", path: str = "") -> None:
        self.db = db
        self.filters = {"since": since or ("0" if until else ""), "until": until or "9"}
        self.scope = f"{_DAYS} AND speaker != 'system'"
        self.seen_sources = self.seen_facts = "true"
        self.is_users, self.prefixes = bool(view and view.is_users), prefixes(view)
        self.size = self._column("SELECT count(*) FROM passage_index_docsize")[0]
        self._counts: dict[Term, list[int]] = {}  # under each prefix
        if view:
            self.filters |= view._asdict()
            self.seen_sources, self.seen_facts = view.sources, view.facts
            self.scope += f" AND +source IN ({','.join(map(str, self._names()))})"
        self.chosen = self._under(path) if path else None  # the sources' names, by id
        if self.chosen:
            self.scope += f" AND +source IN ({','.join(map(str, self.chosen))})"
        self.asked_scope = self.scope

    def _names(self) -> dict[int, str]:
        return dict(self._rows(f"SELECT id, name FROM sources WHERE {self.seen_sources}"))

    def _under(self, path: str) -> dict[int, str]:
        """The source with this name, or else those in this folder or matching this pattern, in any case."""
        names = self._names()
        wanted = normalise(path).replace("\\", "/").removeprefix("./").strip("/").casefold()
        chosen = {id: name for id, name in names.items() if name == path} or {
            id: name for id, name in names.items() if _is_under(normalise(name).casefold(), wanted)
        }
        if not chosen:
            examples = ", ".join(sorted(names.values())[:3]) or "none"
            raise UsageError(f"no source's path matches {path!r}; the first in this store are: {examples}")
        return chosen

    def leave_out(self, sources: Iterable[int]) -> None:
        self.scope += f" AND +source NOT IN ({','.join(map(str, sources))})"

    def count(self, term: Term) -> int:
        query = "SELECT count(*) FROM passage_index(:match)"
        self._counts[term] = [self._column(query, match=term.match([prefix]))[0] for prefix in self.prefixes]
        return sum(self._counts[term])

    def latest_turn(self) -> str:
        return self._column(f"SELECT max(time) FROM passages WHERE {_SPOKEN}")[0] or ""

    def speakers(self) -> list[str]:
        if self.is_users:  # the other users' names are many, and beside the point
            return self._column(f"""SELECT DISTINCT name FROM passages INDEXED BY passages_in_order WHERE {_SPOKEN}
                AND name != '' AND source IN (SELECT id FROM sources WHERE {self.seen_sources})""")
        # DISTINCT, without a scan
        return self._column(f"""WITH RECURSIVE names(last) AS (VALUES('') UNION SELECT (SELECT min(name) FROM passages
            WHERE {_SPOKEN} AND name > last) FROM names) SELECT * FROM names WHERE last > ''""")

    def documents(self) -> list[Row]:
        """Each document's id, name, title, parties and date."""
        columns = "id, name, title, parties, date"
        rows = self._rows(f"SELECT {columns} FROM sources WHERE {IS_DOCUMENT} AND {self.seen_sources}")
        return [row for row in rows if not self.chosen or row["id"] in self.chosen]

    def shares(self, term: Term) -> dict[int, float]:
        """For each document that has a term, the share of its passages that do."""
        query = f"""SELECT source, count(*) / (SELECT max(seq) + 1.0 FROM passages WHERE source = p.source)
            FROM passage_index(:match) CROSS JOIN passages p INDEXED BY passages_in_brief ON id = passage_index.rowid
            WHERE {self.scope} AND speaker = 'document' GROUP BY source"""
        return dict(self._rows(query, match=term.match(self.prefixes)))

    def documents_with(self, text: str) -> list[str]:
        """The names of the documents that have exactly this passage, whichever one the query names."""
        # Without the plus, SQLite puts the value in place of the column and then scans the index.
        holders = f"""SELECT source FROM passages INDEXED BY passages_by_length
            WHERE speaker = 'document' AND length(text) = length(:text) AND +text = :text AND {self.asked_scope}"""
        return self._column(f"SELECT name FROM sources WHERE id IN ({holders}) ORDER BY name", text=text)

    def vectors(self) -> list[Row]:
        """Position and vectors of each passage that has them."""
        return self._rows(f"""SELECT {_POSITION}, vectors FROM vectors
            CROSS JOIN passages INDEXED BY passages_in_brief ON id = passage WHERE {self.scope}""")

    def postings(self, term: Term, is_weighed: bool, newest: int = 0, among: Iterable[int] = ()) -> list[Row]:
        """Position, frequency, id and stretch of the passages that hold a term: all, the newest, or those `among` ids.

        If it `is_weighed`, the frequency is BM25 less FTS5's own rarity, which is nil for a word in half the passages.
        """
        rarities = [max(log((self.size - count + 0.5) / (count + 0.5)), 1e-6) for count in self._counts[term]]
        rarity = f"iif(user = '', {rarities[0]}, {rarities[-1]})" if self._counts[term][1:] > [0] else rarities[0]
        frequency = f"-bm25(passage_index, 1, 3) / {rarity}" if is_weighed else "1"
        query = f"""SELECT {_POSITION}, {frequency}, id, iif(speaker = 'document', place, substr(time, 1, 10))
            FROM passage_index(:match) CROSS JOIN passages INDEXED BY passages_in_brief ON id = passage_index.rowid
            WHERE {self.scope}"""
        if term.exact:
            query += " AND instr(lower(text), lower(:exact))"
        if among:
            query += f" AND +passage_index.rowid IN ({','.join(map(str, among))})"
        if newest:
            query += f" ORDER BY passage_index.rowid DESC LIMIT {newest}"
        return self._rows(query, match=term.match(self.prefixes), exact=term.exact)

    def said_by(self, names: Iterable[str]) -> list[int]:
        condition = f"{_SPOKEN} AND name IN (SELECT value FROM json_each(:names)) ORDER BY id DESC LIMIT 300"
        return self._positions(condition, names=json.dumps(list(names)))

    def said_between(self, start: str, end: str) -> list[int]:
        return self._positions(f"{_SPOKEN} AND time BETWEEN :start AND :end || '~' LIMIT 150", start=start, end=end)

    def holding(self, text: str) -> list[int]:
        return self._positions("instr(text, :text) LIMIT 200", text=text)

    def passages(self, positions: Iterable[int]) -> dict[int, Found]:
        query = f"""SELECT value, text, s.name, time, place, p.name, speaker, project, p.key FROM json_each(:each)
            CROSS JOIN passages p ON source = value >> 32 AND seq = value & 0xffffffff
            CROSS JOIN sources s ON s.id = source WHERE {_DAYS} AND speaker != 'system'"""
        return {row[0]: Found(*row) for row in self._rows(query, each=json.dumps(list(positions)))}

    def facts_with(self, term: Term) -> list[int]:
        """The row numbers of the facts that hold a term."""
        query = "SELECT rowid FROM fact_index(:match)"
        if term.exact:
            indexed = f" AND row IN ({query})" if term.words else ""
            query = f"SELECT row FROM facts WHERE instr(lower(text), lower(:exact)){indexed}"
        return self._column(query, match=term.match(self.prefixes), exact=term.exact)

    def facts(self, rows: list[int], most: int) -> list[Row]:
        """The first of these facts that pass the filters."""
        query = f"""SELECT facts.* FROM json_each(:each) CROSS JOIN facts ON row = value
            WHERE {self.seen_facts} AND {_DAYS}"""
        if self.chosen:
            # A fact from another clone has no evidence here, but its tag names the source.
            query += """ AND EXISTS (SELECT 1 FROM json_each(:names) named
                WHERE instr(line, '; source ' || named.value || ', ') OR instr(line, '; source ' || named.value || ')')
                OR EXISTS (SELECT 1 FROM evidence WHERE fact = facts.id AND source = named.value))"""
        names = json.dumps(list((self.chosen or {}).values()))
        return self._rows(f"{query} LIMIT :most", each=json.dumps(rows), names=names, most=most)

    def _positions(self, condition: str, **values: object) -> list[int]:
        return self._column(f"SELECT {_POSITION} FROM passages WHERE {self.scope} AND {condition}", **values)

    def _column(self, query: str, **values: object) -> list:
        return [row[0] for row in self._rows(query, **values)]

    def _rows(self, query: str, **values: object) -> list:
        return self.db.execute(query, self.filters | values).fetchall()
