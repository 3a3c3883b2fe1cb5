"""Every passage taken in, and how far each has been read.

Progress is kept by content. A passage's `chain` is a hash of its source up to there, and a mark is a line of the
ledger, such as `model <chain>`, which says that a reader has read that far.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from ...core.redact import fingerprint
from ...core.text import digest
from ...core.types import EVALUATION, MODEL, RULES, TOOLS, Parcel, Passage, Source
from ...core.users import KEY_GLOB, is_user_key
from ..notes.forgotten import Forgotten
from ..policy import read_policy
from .copy import NoteCopy
from .database import EACH
from .intake import Intake
from .projects import Projects
from .view import IS_CHAT, IS_DOCUMENT, Reach

READERS = {RULES: "rules", MODEL: "model"}  # the ledger's kinds of mark
_HOLDS = "holds JOIN sources ON id = source"
# First the fields of a Passage, in order.
_PASSAGES = """SELECT p.speaker, p.text, p.time, s.name, p.place, coalesce(s.project, ''), p.name, p.branch, p.call,
    p.ok, p.key, p.source, p.level, p.chain, s.folder FROM passages p JOIN sources s ON s.id = p.source"""


class Held(NamedTuple):
    """A source, and a file that holds it."""

    id: int
    name: str
    identity: str
    project: str
    path: Path
    began: str  # its first message's time; empty for a document
    folder: str


class Archive:
    def __init__(self, copy: NoteCopy) -> None:
        self.db, self.copy, self.ledger, self.state = copy.db, copy, copy.ledger, copy.state
        self.projects = Projects(self.db)

    @cached_property
    def _trusted(self) -> set[str]:
        return read_policy(self.copy.folder.path, or_default=True).trusted_tools

    def _passage(self, row: Row) -> Passage:
        passage = Passage(*row[:11])
        if passage.ok is not None:
            passage.ok = bool(passage.ok)
        is_listed = passage.name in self._trusted and passage.speaker in (*TOOLS, "outcome")
        passage.trusted = is_listed or (passage.speaker, passage.name) == ("outcome", EVALUATION)
        return passage

    def stamps(self) -> dict[str, str]:
        return dict(self.db.select("SELECT path, stamp FROM files"))

    def settled_stamps(self, readers: int | None) -> dict[str, str]:
        """Return the stamps of the files that need not be opened, leaving out any that other `readers` read."""
        query = "SELECT path, stamp FROM files WHERE ?1 IS NULL OR reader GLOB ?1 || ':*'"
        return dict(self.db.select(query, readers))

    def take(
        self, parcels: Iterable[Parcel], project: str = "", readers: int = 0, admitted: Mapping[str, str] = {}
    ) -> None:
        """Add what is new in these parcels to the archive and the search index. `readers` is the readers' version."""
        forgotten = self.copy.forgotten()
        intake = Intake(self.copy, forgotten, f"{readers}:{fingerprint()}")
        for parcel in parcels:
            # Before the transaction: reading is slow, and searches need the database.
            sources = [source for source in parcel.sources if source.passages]
            with self.db:
                taken = intake.take(parcel, sources, project)
                if parcel.stamp or (Path(parcel.path).is_file() and not Path(parcel.path).stat().st_size):
                    self._drop(parcel.path, but=taken)  # such as an attachment that an email no longer has
        self.projects.assign(admitted)
        doubtful = f"SELECT note FROM facts WHERE reach = {Reach.TEAM}"  # a new source may be such a line's chat
        self.db.write(f"UPDATE notes SET stamp = '' WHERE path IN ({doubtful})")
        users = [one for one in self.held() if is_user_key(one.project)] if forgotten.erased else []
        if any(forgotten.covers_session(one.project, one.began) for one in users):
            self.state.forget_is_due.set(True)

    def add_outcomes(self, outcomes: Mapping[str, Passage]) -> list[list[str]]:
        """Add outcomes to the sessions with these ids. Returns for each a path of every session that has its id."""
        intake = Intake(self.copy, self.copy.forgotten(), "")
        with self.db:
            return [intake.add_outcome(id, outcome) for id, outcome in outcomes.items()]

    def _drop(self, path: str, but: list[int]) -> None:
        """Let go of the documents that this file held."""
        query = f"SELECT source FROM {_HOLDS} WHERE path = ? AND {IS_DOCUMENT}"
        for id in set(self.db.column(query, path)) - set(but):
            self.db.execute("DELETE FROM holds WHERE source = ? AND path = ?", [id, path])
            if not self.db.column("SELECT 1 FROM holds WHERE source = ?", id):  # `forget` may have changed its path
                self.remove(id)

    def remove(self, source: int) -> list[str]:
        """Delete a source. Returns the keys of its passages."""
        for table in ("holds", "withheld", "moved"):
            self.db.execute(f"DELETE FROM {table} WHERE source = ?", [source])
        self.db.execute("DELETE FROM sources WHERE id = ?", [source])
        return self.db.column("DELETE FROM passages WHERE source = ? RETURNING key", source)

    def remove_passages(self, keys: list[str]) -> list[str]:
        """Delete these passages, with the quotes that were taken from them. Returns the keys that were here."""
        self.db.write(f"DELETE FROM evidence WHERE key IN {EACH}", keys)
        return self.db.column(f"DELETE FROM passages WHERE key IN {EACH} RETURNING key", keys)

    def held(self) -> list[Held]:
        """Return every source, once for each file that holds it."""
        query = """SELECT id, name, identity, coalesce(project, ''), coalesce(path, ''),
            (SELECT iif(speaker = 'document', '', time) FROM passages WHERE source = sources.id ORDER BY seq LIMIT 1),
            coalesce(folder, '') FROM sources LEFT JOIN holds ON source = id"""
        return [
            Held(id, name, identity, project, Path(path), began or "", folder)
            for id, name, identity, project, path, began, folder in self.db.execute(query)
        ]

    def mentions(self, text: str, outside: list[int]) -> bool:
        """Whether any source but these holds the text."""
        query = f"SELECT 1 FROM passages WHERE instr(text, ?) AND source NOT IN {EACH} LIMIT 1"
        return bool(self.db.column(query, text, outside))

    def texts(self, but: list[int]) -> Iterator[tuple[str, str, str]]:
        """Each passage outside these sources: its key, its project, and all the text that it has."""
        query = f"""SELECT key, project, text, call, place, p.name, branch FROM passages p
            JOIN sources s ON s.id = source WHERE source NOT IN {EACH}"""
        for key, project, *texts in self.db.select(query, but):
            yield key, project, "\0".join(texts)

    def scrub(self, forgotten_in: dict[str, Forgotten], mark: str) -> None:
        """Take out of the passage with each key, and of its quotes, what is forgotten there."""
        query = "SELECT text, call, place, name, branch FROM passages WHERE key = ?"
        update = "UPDATE passages SET text = ?, call = ?, place = ?, name = ?, branch = ? WHERE key = ?"
        for key, forgotten in forgotten_in.items():
            texts = self.db.execute(query, [key]).fetchone()
            self.db.execute(update, [*(forgotten.scrub(text, mark) for text in texts), key])
            for row, quote in self.db.execute("SELECT rowid, quote FROM evidence WHERE key = ?", [key]).fetchall():
                left = forgotten.scrub(quote)
                self.db.execute("UPDATE OR REPLACE evidence SET quote = ? WHERE rowid = ?", [left, row])

    def rewrite(self, change: Callable[[str, str], str]) -> None:
        """Give each passage the text that `change` makes from its call and its text."""
        rows = self.db.execute("SELECT id, call, text FROM passages")
        changed = [(new, id) for id, call, text in rows if (new := change(call, text)) != text]
        self.db.executemany("UPDATE passages SET text = ? WHERE id = ?", changed)

    def drop_missing(self, roots: list[Path], present: set[str]) -> None:
        """Let go of the documents that are no longer in these folders. `present` may have redacted names."""
        gone = (path for path in self.stamps().keys() - present if not Path(path).exists())
        self.drop_files(path for path in gone if any(map(Path(path).is_relative_to, roots)))

    def drop_files(self, paths: Iterable[str]) -> None:
        """Let go of these files' documents, and count the files as never opened."""
        with self.db:
            for path in paths:
                self._drop(path, but=[])
                self.db.execute("DELETE FROM files WHERE path = ?", [path])

    def named_notes(self) -> set[str]:
        """Return a hash of the name of each source that was named here as the team's notes."""
        query = f"SELECT name FROM {_HOLDS} WHERE path IN {EACH}"
        return set(map(digest, self.db.column(query, self.state.named_notes.get())))

    def named_texts(self) -> list[str]:
        """Return the passages of the files that were named here as the team's notes."""
        query = f"SELECT text FROM passages WHERE source IN (SELECT source FROM holds WHERE path IN {EACH})"
        return self.db.column(query, self.state.named_notes.get())

    def unread(self, paths: Iterable[str], level: int, is_excluded: Callable[[str], bool]) -> list[list[Passage]]:
        """For each source in these parcels, the passages that no reader of this level has read.

        Transcripts whose files are gone are included if no model has read them.
        """
        paths = list(paths)
        paths += self._deleted_transcripts(paths, min(level, MODEL))
        query = f"{_PASSAGES} WHERE level < ? AND p.source IN (SELECT source FROM holds WHERE path IN {EACH})"
        sources = _by_source(self.db.select(f"{query} ORDER BY p.source, seq", level, paths))
        ledger = self.ledger.read()
        read_up_to = set().union(*(ledger[reader] for rank, reader in READERS.items() if rank >= level))
        found, known_read, relied_on = [], list[str](), set[str]()
        for rows in sources:
            if is_excluded(rows[0]["folder"]):  # since it was archived
                continue
            # In a fresh clone only the ledger knows how far this source was read.
            done = max((at + 1 for at, row in enumerate(rows) if row["chain"] in read_up_to), default=0)
            if done:
                relied_on.add(rows[done - 1]["chain"])
            # But a passage that was cited here and is unread again had been removed, and its facts with it.
            read = {row["key"] for row in rows[:done] if row["level"] or not self._is_cited(row["key"])}
            known_read += read
            found.append([self._passage(row) for row in rows if row["key"] not in read])
        if known_read:  # otherwise `status` would wait for a run, with nothing to write
            self.mark_read(known_read, level)
        self.ledger.remember({reader: relied_on & ledger[reader] for reader in READERS.values()})
        return list(filter(None, found))

    def _is_cited(self, key: str) -> bool:
        return bool(self.db.column("SELECT 1 FROM evidence WHERE key = ?", key))

    def rewind_to_ledger(self) -> set[str]:
        """Count as read only what the ledger says, in each source of which it has lost a mark. Returns those keys."""
        ledger, lowered, chains = self.ledger.read(), {}, list[str]()
        undone = {chain for undo in self.state.undone.values() for chain in undo["read"]}  # these still count as read
        with self.db:
            for reader in READERS.values():
                lost = self.ledger.seen(reader) - ledger[reader] - undone
                self.ledger.drop(reader, lost)
                chains += lost
            if not chains:
                return set()
            query = f"""SELECT source, key, level, chain FROM passages
                WHERE source IN (SELECT source FROM passages WHERE chain IN {EACH}) ORDER BY source, seq DESC"""
            vouched: dict[int, int] = defaultdict(int)  # by source: a mark covers all that comes before it
            for source, key, level, chain in self.db.select(query, chains):
                ranks = [rank for rank, reader in READERS.items() if chain in ledger[reader]]
                vouched[source] = max([vouched[source], *ranks])
                if level > vouched[source]:
                    lowered[key] = vouched[source]
            self.db.executemany("UPDATE passages SET level = ?2 WHERE key = ?1", lowered.items())
        return set(lowered)

    def _deleted_transcripts(self, paths: list[str], level: int) -> list[str]:
        query = f"""SELECT DISTINCT path FROM {_HOLDS} WHERE path NOT IN {EACH} AND NOT {IS_DOCUMENT}
            AND source IN (SELECT source FROM passages WHERE level < ?)"""
        others = map(Path, self.db.column(query, paths, level))
        return [str(path) for path in others if path.is_absolute() and not path.exists()]

    def still_unread(self, keys: list[str], level: int) -> set[str]:
        """Those of these passages that are here, and that no reader of this level has read."""
        query = f"SELECT key FROM passages WHERE +level < ? AND key IN {EACH}"
        return set(self.db.column(query, level, keys))

    def mark_read(self, keys: list[str], level: int) -> None:
        self.db.write(f"UPDATE passages SET level = max(level, ?) WHERE key IN {EACH}", level, keys)

    def marks(self, keys: list[str], level: int) -> dict[str, set[str]]:
        """Return the ledger's entries that say these passages are read: one for each source's unbroken start."""
        chains, broken, now_read = {}, set(), set(keys)
        query = f"""SELECT source, key, level, chain FROM passages
            WHERE source IN (SELECT source FROM passages WHERE key IN {EACH}) ORDER BY source, seq"""
        for source, key, read, chain in self.db.select(query, keys):
            if key not in now_read and read < level:
                broken.add(source)
            elif source not in broken:
                chains[source] = chain
        return {READERS[level]: set(chains.values())} if chains else {}

    def marks_from(self, marks: list[str]) -> set[str]:
        """Return these marks, and all that could come after them in their sources."""
        query = f"""SELECT later.chain FROM passages p JOIN passages later ON later.source = p.source
            AND later.seq >= p.seq WHERE p.chain IN {EACH}"""
        return {*marks, *self.db.column(query, marks)}

    def built_with_model(self) -> bool:
        read = self.db.column("SELECT 1 FROM passages WHERE level = ? LIMIT 1", MODEL)
        return bool(read or self.ledger.read()["model"])

    def passages(self, keys: Iterable[str]) -> list[Passage]:
        keys = list(keys)
        rows = {row["key"]: row for row in self.db.select(f"{_PASSAGES} WHERE key IN {EACH}", keys)}
        return [self._passage(rows[key]) for key in keys if key in rows]

    def before(self, passage: Passage, count: int) -> list[Passage]:
        """What came just before it in its source."""
        query = f"{_PASSAGES} JOIN passages q ON q.key = ? AND p.source = q.source AND p.seq < q.seq"
        rows = self.db.execute(f"{query} ORDER BY p.seq DESC LIMIT ?", [passage.key, count]).fetchall()
        return [self._passage(row) for row in reversed(rows)]

    def session(self, passage: Passage, speaker: str | None = None) -> list[Passage]:
        """Return all of a passage's source, or one speaker's part of it."""
        query = f"{_PASSAGES} JOIN passages q ON q.key = ? AND p.source = q.source WHERE coalesce(p.speaker = ?, 1)"
        return [self._passage(row) for row in self.db.execute(f"{query} ORDER BY p.seq", [passage.key, speaker])]

    def latest_of_users(self, most: int) -> list[list[Passage]]:
        """Return the last session to be archived of each of the `most` latest end users."""
        latest = "SELECT max(id) FROM sources WHERE project GLOB ? GROUP BY project ORDER BY 1 DESC LIMIT ?"
        rows = self.db.execute(f"{_PASSAGES} WHERE p.source IN ({latest}) ORDER BY p.source, seq", [KEY_GLOB, most])
        return [list(map(self._passage, session)) for session in _by_source(rows)]

    def calls(
        self, project: str, also: Iterable[str] = (), is_excluded: Callable[[str], bool] | None = None, most: int = -1
    ) -> list[list[Passage]]:
        """Return the calls, people's turns and subagents' reports in the `most` latest sessions, and in `also`.

        `project` may be KEY_GLOB, for all end users.
        """
        scope = "GLOB ?" if project == KEY_GLOB else "= ?"
        query = f"""{_PASSAGES} WHERE (call != '' OR speaker = 'person' OR p.name = 'subagent') AND p.source IN (
            SELECT id FROM (SELECT id FROM sources WHERE project {scope}
                ORDER BY (SELECT time FROM passages WHERE source = sources.id ORDER BY seq DESC LIMIT 1) DESC LIMIT ?)
            UNION SELECT id FROM sources WHERE name IN {EACH}) ORDER BY p.source, seq"""
        sessions = _by_source(self.db.select(query, project, most, list(also)))
        return [
            list(map(self._passage, rows)) for rows in sessions if not (is_excluded and is_excluded(rows[0]["folder"]))
        ]

    def typed(self, project: str, keys: list[str], is_excluded: Callable[[str], bool], chats: bool) -> list[Passage]:
        """Return what people typed in a project, in order: the messages with these keys, and those a model has read."""
        query = f"""{_PASSAGES} WHERE speaker = 'person' AND (level = ? OR key IN {EACH})
            AND p.source IN (SELECT id FROM sources WHERE coalesce(project, '') = ? AND (? OR NOT {IS_CHAT}))
            ORDER BY min(time) OVER (PARTITION BY p.source), p.source, seq"""
        rows = self.db.select(query, MODEL, keys, project, chats)
        return [self._passage(row) for row in rows if not is_excluded(row["folder"])]

    def folders(self) -> dict[str, str]:
        """Return each session's working folder, by its name."""
        return dict(self.db.select("SELECT name, coalesce(folder, '') FROM sources"))

    def documents(self) -> dict[str, Source]:
        """What each source says about itself, by name."""
        rows = self.db.execute("SELECT name, title, date, parties FROM sources")
        return {name: Source(name, [], title, date, json.loads(parties)) for name, title, date, parties in rows}

    def size(self) -> int:
        """Bytes of source text."""
        return self.db.column("SELECT total(length(CAST(text AS BLOB))) FROM passages")[0]


def _by_source(rows: Iterable[Row]) -> list[list[Row]]:
    return [list(own) for _, own in groupby(rows, itemgetter("source"))]
