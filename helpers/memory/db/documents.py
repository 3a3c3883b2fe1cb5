"""The archive's documents: where each is, how far it has been read, and what it says about itself."""

import json
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from ...core.lines import as_field
from .database import Database
from .state import Slot
from .view import IS_DOCUMENT

_NAMED = "source = (SELECT id FROM sources WHERE name = ?)"


class Document(NamedTuple):
    name: str
    first_name: str  # which its passages' keys are made from
    path: Path
    title: str
    date: str
    parties: list[str]
    version: str  # a hash of its text; empty until a file that the first release read is opened again
    passages: int
    levels: list[int]  # of the readers that its passages have had
    is_cited: bool  # by evidence in this database

    @property
    def root(self) -> Path:
        """The folder that its name starts from."""
        parts, file = self.name.split("/"), as_field(self.path.name)
        depth = parts.index(file) if file in parts else 0
        return self.path.parents[min(depth, len(self.path.parents) - 1)]


class Documents:
    def __init__(self, db: Database) -> None:
        self.db, self.embedding_model = db, Slot[str](db, "embedding model", "")

    def names(self) -> list[str]:
        return self.db.column(f"SELECT name FROM sources WHERE {IS_DOCUMENT} ORDER BY name")

    def all(self) -> list[Document]:
        query = """SELECT s.name, coalesce(first_name, s.name), (SELECT max(path) FROM holds WHERE source = s.id),
                title, date, parties, coalesce(version, ''), count(*), json_group_array(DISTINCT level),
                EXISTS (SELECT 1 FROM evidence WHERE source = s.name)
            FROM sources s JOIN passages p ON p.source = s.id WHERE speaker = 'document'
            GROUP BY s.id ORDER BY s.name"""
        documents = []
        for name, first, path, title, date, parties, version, count, levels, is_cited in self.db.execute(query):
            about = title, date[:10], json.loads(parties), version
            documents.append(Document(name, first, Path(path), *about, count, json.loads(levels), bool(is_cited)))
        return documents

    def by_name(self) -> dict[str, Document]:
        return {document.name: document for document in self.all()}

    def unreadable(self) -> list[str]:
        """The paths of the files that could not be read when last tried."""
        return self.db.column("SELECT path FROM files WHERE stamp = ''")

    def keys(self, name: str) -> list[str]:
        return self.db.column(f"SELECT key FROM passages WHERE {_NAMED} ORDER BY seq", name)

    def places(self, name: str) -> list[str]:
        return self.db.column(f"SELECT place FROM passages WHERE {_NAMED} ORDER BY seq", name)

    def set_level(self, name: str, level: int) -> None:
        self.db.write(f"UPDATE passages SET level = ? WHERE level != ? AND {_NAMED}", level, level, name)

    def describe(self, name: str, title: str, date: str, parties: list[str]) -> None:
        """What is left empty stays as it was, and so does the time of day of a date that is already right."""
        with self.db:
            if title:
                self.db.execute("UPDATE sources SET title = ? WHERE name = ?", [title, name])
            if parties:
                self.db.execute("UPDATE sources SET parties = ? WHERE name = ?", [json.dumps(parties), name])
            if date:
                self.db.execute("UPDATE sources SET date = ?1 WHERE instr(date, ?1) != 1 AND name = ?2", [date, name])
                redate = f"UPDATE passages SET time = ? WHERE instr(time, ?) != 1 AND {_NAMED}"
                self.db.execute(redate, [date, date, name])

    def renamed(self) -> dict[str, str]:
        """The present name of each document that evidence knows by another."""
        query = """SELECT DISTINCT e.source, s.name FROM evidence e JOIN passages p USING(key)
            JOIN sources s ON s.id = p.source WHERE e.source != s.name AND p.speaker = 'document'"""
        return dict(self.db.select(query))

    def rename_in_evidence(self, names: dict[str, str]) -> None:
        query = """UPDATE evidence SET source = renamed.value FROM json_each(?) renamed
            WHERE evidence.source = renamed.key"""
        self.db.write(query, json.dumps(names))

    def use_model(self, model: str) -> None:
        """Set the embedding model. Two models' vectors cannot be compared, so another starts afresh."""
        if model != self.embedding_model.get():
            with self.db:
                self.db.execute("DELETE FROM vectors")
                self.embedding_model.set(model)

    def without_vectors(self) -> list[Row]:
        """Return the id, place and text of each passage that has none yet."""
        query = "SELECT id, place, text FROM passages WHERE speaker = 'document'"
        return self.db.execute(f"{query} AND id NOT IN (SELECT passage FROM vectors)").fetchall()

    def add_vectors(self, rows: list[tuple[int, bytes]]) -> None:
        self.db.write_each("REPLACE INTO vectors VALUES(?, ?)", rows)
