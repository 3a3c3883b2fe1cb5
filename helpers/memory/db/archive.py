"""Every passage taken in, and how far each has been read.

Progress is kept by content. A passage's `chain` is a hash of its source up to there, and a mark is a line of the
ledger, such as `model <chain>`, which says that a reader has read that far.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...core.redact import fingerprint
from ...core.types import Parcel, Passage, Source
from ...core.users import KEY_GLOB
from ..notes.folder import Folder
from ..notes.forgotten import Forgotten
from ..notes.ledger import Entries, read_ledger
from .database import EACH, Database
from .intake import FORGOTTEN, Intake
from .passages import PASSAGES, by_source, passage_of
from .projects import Projects
from .state import State
from .view import IS_DOCUMENT

RULES, MODEL = 1, 2  # who has read a passage
_READERS = {RULES: "rules", MODEL: "model"}
_HOLDS = "holds JOIN sources ON id = source"


class Held(NamedTuple):
    """A source, and a file that holds it."""

    id: int
    name: str
    identity: str
    project: str
    path: Path


class Archive:
    def __init__(self, db: Database, folder: Folder, state: State) -> None:
        self.db, self.folder, self.state = db, folder, state
        self.projects = Projects(db)

    def ledger(self) -> Entries:
        return read_ledger(self.folder)

    def stamps(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, stamp FROM files").fetchall())

    def settled_stamps(self, project: str, readers: int) -> dict[str, str]:
        """The stamps of the files that need not be opened while they stay the same.

        That leaves out files that older readers read and, given a project, files that are not yet under it.
        """
        query = """SELECT path, stamp FROM files WHERE reader GLOB ?1 || ':*'
            AND NOT EXISTS (SELECT 1 FROM holds JOIN sources s ON s.id = source
                WHERE path = files.path AND ?2 != '' AND project IS NOT ?2 AND coalesce(project, '') NOT GLOB ?3)"""
        return dict(self.db.execute(query, [readers, project, KEY_GLOB]).fetchall())

    def take(self, parcels: Iterable[Parcel], project: str = "", readers: int = 0) -> None:
        """Add what is new in these parcels to the archive and the search index. `readers` is the readers' version."""
        forgotten, barred = self.state.what_was_forgotten(), self.ledger()["forgot"]
        intake = Intake(self.db, self.folder, forgotten, barred, f"{readers}:{fingerprint()}")
        for parcel in parcels:
            # Before the transaction: reading is slow, and searches need the database.
            sources = [source for source in parcel.sources if source.passages]
            with self.db:
                taken = intake.take(parcel, sources, project)
                if parcel.stamp or (Path(parcel.path).is_file() and not Path(parcel.path).stat().st_size):
                    self._drop(parcel.path, but=taken)  # such as an attachment that an email no longer has
        self.projects.assign()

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

    def remove_passages(self, keys: list[str]) -> None:
        """Delete these passages, with the quotes that were taken from them."""
        for table in ("passages", "evidence"):
            self.db.execute(f"DELETE FROM {table} WHERE key IN {EACH}", [json.dumps(keys)])

    def project_names(self) -> set[str]:
        return set(self.db.column("SELECT DISTINCT project FROM sources WHERE project != ''"))

    def first_day(self, source: int) -> str:
        return self.db.column("SELECT coalesce(min(time), '') FROM passages WHERE source = ?", source)[0][:10]

    def held(self, project: str | None = None) -> list[Held]:
        """Every source, or one project's."""
        query = """SELECT id, name, identity, coalesce(project, ''), coalesce(path, '')
            FROM sources LEFT JOIN holds ON source = id WHERE ?1 IS NULL OR project = ?1"""
        rows = self.db.execute(query, [project])
        return [Held(id, name, identity, scope, Path(path)) for id, name, identity, scope, path in rows]

    def mentions(self, text: str, outside: list[int]) -> bool:
        """Whether any source but these holds the text."""
        query = f"SELECT 1 FROM passages WHERE instr(text, ?) AND source NOT IN {EACH} LIMIT 1"
        return bool(self.db.column(query, text, json.dumps(outside)))

    def texts(self, but: list[int]) -> Iterator[tuple[str, str, str]]:
        """Each passage outside these sources: its key, its project, and all the text that it has."""
        query = f"""SELECT key, project, text, call, place, p.name, branch FROM passages p
            JOIN sources s ON s.id = source WHERE source NOT IN {EACH}"""
        for key, project, *texts in self.db.execute(query, [json.dumps(but)]):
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

    def drop_missing(self, roots: list[Path], present: set[str]) -> None:
        """Let go of the documents that are no longer in these folders. `present` may have redacted names."""
        with self.db:
            for path in self.stamps().keys() - present:
                if any(Path(path).is_relative_to(root) for root in roots) and not Path(path).exists():
                    self._drop(path, but=[])
                    self.db.execute("DELETE FROM files WHERE path = ?", [path])

    def unread(self, paths: Iterable[str], level: int, is_excluded: Callable[[str], bool]) -> list[list[Passage]]:
        """For each source in these parcels, the passages that no reader of this level has read.

        Transcripts whose files are gone are included if no model has read them.
        """
        paths = list(paths)
        paths += self._deleted_transcripts(paths, min(level, MODEL))
        query = f"{PASSAGES} WHERE level < ? AND p.source IN (SELECT source FROM holds WHERE path IN {EACH})"
        sources = by_source(self.db.execute(f"{query} ORDER BY p.source, seq", [level, json.dumps(paths)]))
        ledger = self.ledger()
        read_up_to = set().union(*(ledger[reader] for rank, reader in _READERS.items() if rank >= level))
        found, relied_on = [], set[str]()
        for rows in sources:
            if is_excluded(rows[0]["folder"]):  # since it was archived
                continue
            # In a fresh clone only the ledger knows how far this source was read.
            done = max((at + 1 for at, row in enumerate(rows) if row["chain"] in read_up_to), default=0)
            if done:
                relied_on.add(rows[done - 1]["chain"])
            # But a passage that was cited here and is unread again had been removed, and its facts with it.
            read = {row["key"] for row in rows[:done] if row["level"] or not self._is_cited(row["key"])}
            with self.db:
                self.mark_read(list(read), level)
            found.append([passage_of(row) for row in rows if row["key"] not in read])
        self._rely_on({f"{reader} {chain}" for reader in _READERS.values() for chain in relied_on & ledger[reader]})
        return list(filter(None, found))

    def _is_cited(self, key: str) -> bool:
        return bool(self.db.column("SELECT 1 FROM evidence WHERE key = ?", key))

    def _ledger_marks(self) -> set[str]:
        ledger = self.ledger()
        return {f"{reader} {chain}" for reader in _READERS.values() for chain in ledger[reader]}

    def _rely_on(self, marks: set[str]) -> None:
        """Remember that passages count as read by these marks, to notice when git takes one away."""
        if marks:
            self.state.read_marks.set(sorted(marks.union(self.state.read_marks.get())))

    def _lost_marks(self) -> set[str]:
        """Take out and return the marks that this clone relied on, and that the ledger no longer has."""
        known = set(self.state.read_marks.get())
        lost = known - self._ledger_marks()
        if lost:
            self.state.read_marks.set(sorted(known - lost))
        return lost

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """What `undo` takes out of the ledger still counts as read here, or the next night would bring it all back."""
        before = self._ledger_marks()
        yield
        undone = before - self._ledger_marks()
        with self.db:
            self.state.read_marks.set(sorted(set(self.state.read_marks.get()) - undone))
            self.state.undone_marks.set(sorted(undone.union(self.state.undone_marks.get())))

    def reopen_undone(self) -> None:
        """Have the next run read what the undone changesets had read."""
        with self.db:
            self._rely_on(set(self.state.undone_marks.get()))
            self.state.undone_marks.set([])

    def rewind_to_ledger(self) -> set[str]:
        """Count as read only what the ledger says, in each source of which it has lost a mark. Returns those keys."""
        with self.db:
            chains = [mark.partition(" ")[2] for mark in self._lost_marks()]
            if not chains:
                return set()
            ledger, lowered = self.ledger(), {}
            query = f"""SELECT source, key, level, chain FROM passages
                WHERE source IN (SELECT source FROM passages WHERE chain IN {EACH}) ORDER BY source, seq DESC"""
            vouched: dict[int, int] = defaultdict(int)  # by source: a mark covers all that comes before it
            for source, key, level, chain in self.db.execute(query, [json.dumps(chains)]).fetchall():
                ranks = [rank for rank, reader in _READERS.items() if chain in ledger[reader]]
                vouched[source] = max([vouched[source], *ranks])
                if level > vouched[source]:
                    lowered[key] = vouched[source]
            self.db.executemany("UPDATE passages SET level = ?2 WHERE key = ?1", lowered.items())
            cited = f"SELECT fact FROM evidence WHERE key IN {EACH}"  # nobody deleted these; they went with the night
            self.db.execute(
                f"DELETE FROM by_hand WHERE what = 'deleted' AND fact IN ({cited})", [json.dumps([*lowered])]
            )
        return set(lowered)

    def _deleted_transcripts(self, paths: list[str], level: int) -> list[str]:
        query = f"""SELECT DISTINCT path FROM {_HOLDS} WHERE path NOT IN {EACH} AND NOT {IS_DOCUMENT}
            AND source IN (SELECT source FROM passages WHERE level < ?)"""
        others = map(Path, self.db.column(query, json.dumps(paths), level))
        return [str(path) for path in others if path.is_absolute() and not path.exists()]

    def still_unread(self, keys: list[str], level: int) -> set[str]:
        """Those of these passages that are here, and that no reader of this level has read."""
        query = f"SELECT key FROM passages WHERE +level < ? AND key IN {EACH}"
        return {key for (key,) in self.db.execute(query, [level, json.dumps(keys)])}

    def mark_read(self, keys: list[str], level: int) -> None:
        if keys:
            self.db.execute(f"UPDATE passages SET level = max(level, ?) WHERE key IN {EACH}", [level, json.dumps(keys)])

    def _sources_of(self, keys: list[str]) -> list[int]:
        return self.db.column(f"SELECT DISTINCT source FROM passages WHERE key IN {EACH}", json.dumps(keys))

    def finish_reading(self, keys: list[str], level: int) -> None:
        """Mark the passages as read, for as long as the ledger agrees."""
        sources = self._sources_of(keys)
        self._rely_on({f"{_READERS[level]} {chain}" for chain in self._read_up_to(sources, level, set(keys))})
        self.mark_read(keys, level)

    def marks(self, keys: list[str], level: int) -> dict[str, list[str]]:
        """The ledger entries that say these passages are read, and those that a newer reader's keys call for."""
        sources = self._sources_of(keys)
        marks = self._marks_after_rereading()
        if sources:
            marks[_READERS[level]] += self._read_up_to(sources, level, set(keys))
        return {kind: hashes for kind, hashes in marks.items() if hashes}

    def _marks_after_rereading(self) -> dict[str, list[str]]:
        marks: dict[str, list[str]] = defaultdict(list)
        sources = self.db.column("SELECT id FROM sources WHERE reread")
        forgotten = self.db.column("SELECT key FROM withheld WHERE source = ?", FORGOTTEN)
        if not sources and not forgotten:
            return marks
        ledger, by_model = self.ledger(), set(self._read_up_to(sources, MODEL, set()))
        by_rules = set(self._read_up_to(sources, RULES, set())) - by_model
        for kind, hashes in (("model", by_model), ("rules", by_rules), ("forgot", set(forgotten))):
            marks[kind] += hashes - ledger[kind]
        if sources and not any(marks.values()):  # the ledger has caught up
            with self.db:
                self.db.execute("UPDATE sources SET reread = 0")
        return marks

    def _read_up_to(self, sources: list[int], level: int, also: set[str]) -> list[str]:
        """For each source, the chain at the end of its unbroken start of passages that are read, or in `also`."""
        chains, broken = {}, set()
        query = f"SELECT source, key, level, chain FROM passages WHERE source IN {EACH} ORDER BY source, seq"
        for source, key, read, chain in self.db.execute(query, [json.dumps(sources)]):
            if key not in also and read < level:
                broken.add(source)
            elif source not in broken:
                chains[source] = chain
        return list(chains.values())

    def built_with_model(self) -> bool:
        read = self.db.execute("SELECT 1 FROM passages WHERE level = ?", [MODEL]).fetchone()
        return bool(read or self.ledger()["model"])

    def passages(self, keys: Iterable[str]) -> list[Passage]:
        keys = list(keys)
        rows = {row["key"]: row for row in self.db.execute(f"{PASSAGES} WHERE key IN {EACH}", [json.dumps(keys)])}
        return [passage_of(rows[key]) for key in keys if key in rows]

    def before(self, passage: Passage, count: int) -> list[Passage]:
        """What came just before it in its source."""
        query = f"{PASSAGES} JOIN passages q ON q.key = ? AND p.source = q.source AND p.seq < q.seq"
        rows = self.db.execute(f"{query} ORDER BY p.seq DESC LIMIT ?", [passage.key, count]).fetchall()
        return [passage_of(row) for row in reversed(rows)]

    def documents(self) -> dict[str, Source]:
        """What each source says about itself, by name."""
        rows = self.db.execute("SELECT name, title, date, parties FROM sources")
        return {name: Source(name, [], title, date, json.loads(parties)) for name, title, date, parties in rows}

    def size(self) -> int:
        """Bytes of source text."""
        return self.db.execute("SELECT total(length(CAST(text AS BLOB))) FROM passages").fetchone()[0]
