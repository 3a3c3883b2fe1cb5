"""Looks up facts, their evidence and their history in the database's copy of the notes."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import accumulate
from sqlite3 import OperationalError, Row
from typing import NamedTuple

from ...core.dates import instant, today
from ...core.errors import DreamError, UsageError
from ...core.lines import RETIRED, names_in, parse_line
from ...core.redact import MARK, redact
from ...core.text import digest, slug, words
from ...core.types import Evidence, Fact, Flag, Json, Page
from ...core.users import is_user_key, user_key
from ..notes.folder import Folder
from .chats import hold_back_strays
from .database import Database
from .tokens import tokens_of
from .view import View

RANKED_FOR_EACH = 100  # `related` ranks about this many lines for each that it returns, however large the store
CANDIDATES_FOR_EACH = 5


class Occasion(NamedTuple):
    """A time that a fact was used, or said or shown again."""

    context: str
    day: str
    relevance: float


class Catalog:
    def __init__(self, db: Database, folder: Folder) -> None:
        self.db, self.folder = db, folder

    def refresh(self, ours: Collection[str] = ()) -> None:
        """Catch up with the Markdown. Lines that came or went in files other than `ours` were someone's own doing."""
        known, found = self._stamps(), self.folder.stamps()
        if known == found:
            return
        was, now = set[str](), set[str]()
        with self.db:
            for path in _changed(known, found):
                old = self.db.column("DELETE FROM facts WHERE note = ? RETURNING id", path)
                self.db.execute("DELETE FROM notes WHERE path = ?", [path])
                facts = self._copy_note(path, found[path]) if path in found else []
                if path not in ours and known:
                    was.update(old)
                    now.update(fact.id for fact in facts)
            hold_back_strays(self.db, _changed(known, found))
            time = datetime.now().astimezone().isoformat()
            rows = [(id, "written" if id in now else "deleted", time) for id in was ^ now]
            self.db.executemany("REPLACE INTO by_hand VALUES(?, ?, ?)", rows)

    def try_refresh(self) -> list[str]:
        """Refresh unless another process is writing. Returns the notes whose copy is still out of date."""
        try:
            self.refresh()
        except OperationalError:
            return _changed(self._stamps(), self.folder.stamps())
        return []

    def _stamps(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, stamp FROM notes").fetchall())

    def _copy_note(self, path: str, stamp: str) -> list[Fact]:
        from ..notes.note import Note  # here, since a hook seldom finds a note changed

        note = Note(path, self.folder.read(path) or "")
        facts = list(note.facts())
        page = asdict(note.page) | {"description": redact(note.page.description)}
        self.db.execute("INSERT INTO notes VALUES(?, ?, ?)", [path, stamp, json.dumps(page)])
        rows = [(f.id, path, f.project, f.current, f.time, redact(line), redact(f.text)) for line, f in facts]
        self.db.executemany("INSERT INTO facts VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
        return [fact for _, fact in facts]

    def pages(self) -> dict[str, Page]:
        return {path: Page(**json.loads(page)) for path, page in self.db.execute("SELECT path, page FROM notes")}

    def scopes(self) -> list[str]:
        """The projects, and the end users' keys."""
        query = "SELECT DISTINCT project FROM facts UNION SELECT project FROM sources"
        return [project for (project,) in self.db.execute(query) if project]

    def projects(self) -> list[str]:
        return [scope for scope in self.scopes() if not is_user_key(scope)]

    def has_users(self) -> bool:
        return any(map(is_user_key, self.scopes()))

    def user_named(self, id: str) -> str:
        """The key of an end user whom the store knows."""
        if self.db.column("SELECT 1 FROM strays LIMIT 1"):
            raise DreamError("this store's chats are not filed by user yet; run `dream run` on them once")
        if user_key(id) not in self.scopes():
            raise DreamError("this store holds nothing of that user; ids are exact")
        return user_key(id)

    def view(self, project: str = "", user: str | None = None) -> View | None:
        """The view of this project, end user or both. With neither it is None: the owner, who sees everything."""
        if user is None:
            return View.of(self.project_named(project)) if project else None
        if is_user_key(project):
            raise UsageError(f"{project!r} is not a project")
        return View(self.project_named(project), user_key(user))

    def project_named(self, name: str) -> str:
        if not name or is_user_key(name):
            return name
        projects = self.projects()
        for spelling in (name, slug(name)):
            if spelling in projects:
                return spelling
        raise UsageError(f"there is no project {name!r} in this store; it has {', '.join(projects) or 'none'}")

    def facts(self, project: str | View | None = None, history: bool = False) -> list[Fact]:
        """All facts, or a project's own together with the general ones."""
        seen, values = _seen(project)
        query = f"SELECT * FROM facts WHERE {seen} AND (current OR :history) ORDER BY note, row"
        return [_fact(row) for row in self.db.execute(query, values | {"history": history})]

    def related(self, text: str, project: str | View, limit: int, matching: bool = False) -> list[Fact]:
        """The current facts that bear most on a text. A project with few facts gives all, unless `matching`."""
        seen, values = _seen(project)
        values["limit"] = limit
        if not matching:
            rows = self.db.execute(f"SELECT * FROM facts WHERE {seen} AND current LIMIT :limit + 1", values).fetchall()
            if len(rows) <= limit:
                return [_fact(row) for row in rows]
        common = " ".join(word for word, _ in Counter(words(text)).most_common(120))
        budget = RANKED_FOR_EACH * limit
        counts = {token: self.holders(token, budget + 1) for token in dict.fromkeys(tokens_of(common))}
        held = sorted(filter(counts.get, counts), key=counts.__getitem__)
        totals = accumulate(counts[token] for token in held)
        rarest = [f'"{token}"' for token, total in zip(held, totals, strict=True) if total <= budget]
        query = f"""SELECT facts.* FROM fact_index CROSS JOIN facts ON facts.row = fact_index.rowid
            WHERE fact_index MATCH :match AND current AND {seen} ORDER BY {{}} LIMIT :limit"""
        any_rare = " OR ".join(rarest) or '""'
        if len(rarest) == len(held):
            return [_fact(row) for row in self.db.execute(query.format("rank"), values | {"match": any_rare})]
        # Some words are too common to rank by. They still choose among the best lines and the newest that hold them.
        values["limit"] = CANDIDATES_FOR_EACH * limit
        rest = " ".join(f'"{token}"' for token in held[len(rarest) :])
        rows = self.db.execute(query.format("rank"), values | {"match": any_rare}).fetchall()
        rows += self.db.execute(query.format("fact_index.rowid DESC"), values | {"match": rest}).fetchall()
        candidates = {row["row"]: row for row in rows}.values()
        best = sorted(candidates, key=lambda row: -len(counts.keys() & words(row["text"])))
        return [_fact(row) for row in best[:limit]]

    def holders(self, word: str, most: int) -> int:
        """How many lines hold a word, counting no further than `most`."""
        query = "SELECT count(*) FROM (SELECT 1 FROM fact_index WHERE fact_index MATCH ? LIMIT ?)"
        return self.db.column(query, f'"{word}"', most)[0]

    def size(self) -> int:
        return self.db.column("SELECT count(*) FROM facts")[0]

    def lessons(self, wanted: Callable[[str], bool], view: View | None) -> list[Fact]:
        """The current lessons whose text passes a test, the most repeated first."""
        seen, values = _seen(view)
        query = f"SELECT * FROM facts INDEXED BY lessons WHERE instr(line, '; {Flag.MISTAKE}') AND current AND {seen}"
        rows = self.db.execute(query, values)
        facts = [_fact(row) for row in rows if wanted(row["text"])]
        return sorted((fact for fact in facts if Flag.MISTAKE in fact.flags), key=lambda fact: -fact.sessions)

    def candidates(self, view: View, now: str) -> list[Iterable[Fact]]:
        """A view's current facts in five groups: rules, lessons, lines with code, the rest, and an end user's own.

        Lessons are ordered by recurrence. The others have the lately used first and then the newest, and are parsed
        only as far as they are read.
        """
        query = f"""SELECT row, CASE
                WHEN {view.is_users} AND project = :own THEN 4
                WHEN line GLOB '*; {Flag.RULE}[;)]*' THEN 0
                WHEN line GLOB '*; {Flag.MISTAKE}*' THEN 1
                WHEN line GLOB '*`*' THEN 2
                ELSE 3 END
            FROM facts WHERE {view.facts} AND current
            ORDER BY line GLOB '*; confirmed *' OR id IN (SELECT fact FROM uses WHERE day >= date(:now, '-90 days'))
                DESC, time DESC, row"""
        groups: list[list[int]] = [[], [], [], [], []]
        for row, group in self.db.execute(query, view._asdict() | {"now": now}):
            groups[group].append(row)
        rules, lessons, code, rest, own = map(self._facts_at, groups)
        return [rules, sorted(lessons, key=lambda lesson: -lesson.sessions), code, rest, own]

    def _facts_at(self, rows: list[int]) -> Iterator[Fact]:
        for row in rows:
            yield from map(_fact, self.db.execute("SELECT * FROM facts WHERE row = ?", [row]).fetchall())

    def learned_from(self, source: str) -> list[Fact]:
        query = "SELECT * FROM facts WHERE current AND id IN (SELECT fact FROM evidence WHERE source = ?)"
        return [_fact(row) for row in self.db.execute(query, [source])]

    def evidence(self, id: str) -> list[Evidence]:
        query = "SELECT quote, key, source, place, speaker, time, branch FROM evidence WHERE fact = ? ORDER BY time"
        return [Evidence(*row) for row in self.db.execute(query, [id])]

    def lines_of(self, fact: Fact) -> list[str]:
        """The fact's lines. One that holds a secret is copied here redacted, and then reads as another id."""
        query = "SELECT * FROM facts WHERE (id = ? OR (note = ? AND instr(line, ?))) AND current = ? ORDER BY row"
        rows = self.db.execute(query, [fact.id, fact.note, MARK, fact.current])
        return [row["line"].strip() for row in rows if row["id"] == fact.id or _fact(row).id == fact.id]

    def orphans(self) -> list[Fact]:
        """Current facts whose tag names a document that no longer says it."""
        query = """SELECT * FROM facts WHERE current AND id IN (SELECT fact FROM evidence
            WHERE speaker = 'document' AND key NOT IN (SELECT key FROM passages))"""
        facts = [_fact(row) for row in self.db.execute(query)]
        return [fact for fact in facts if not self.still_cited(fact)]

    def still_cited(self, fact: Fact) -> bool:
        """False if the source in the fact's tag has lost every passage that the fact cites."""
        query = "SELECT evidence.source, passages.id FROM evidence LEFT JOIN passages USING(key) WHERE fact = ?"
        cited = self.db.execute(query, [fact.id]).fetchall()
        return not cited or any(held and source in names_in(fact) for source, held in cited)

    def recalls(self, id: str) -> int:
        return self.db.execute("SELECT count(*) FROM uses WHERE fact = ?", [id]).fetchone()[0]

    def occasions(self, id: str) -> list[Occasion]:
        query = """SELECT context, day, max(relevance) FROM (SELECT context, day, relevance FROM uses WHERE fact = ?1
            UNION SELECT source, substr(time, 1, 10), 1.0 FROM evidence WHERE fact = ?1) GROUP BY context, day"""
        return [Occasion(*row) for row in self.db.execute(query, [id])]

    def latest_day(self, project: str) -> str:
        """The project's latest day of work, or today if it has none."""
        query = """SELECT max(time) FROM (
            SELECT (SELECT time FROM passages WHERE source = s.id ORDER BY seq DESC LIMIT 1) AS time
            FROM sources s WHERE project = ?1 UNION SELECT max(time) FROM facts WHERE project = ?1)"""
        return (self.db.column(query, project)[0] or today())[:10]

    def was_refused(self, fact: Fact) -> bool:
        """Whether a person declined it, or deleted it after it was said, in these words or others on the same quote."""
        if not fact.evidence:
            return False
        first = fact.evidence[0]
        query = """SELECT time, what, NULL FROM by_hand WHERE fact = ?1 UNION ALL
            SELECT by_hand.time, what, quote FROM evidence JOIN by_hand USING(fact) WHERE key = ?2"""
        for time, what, quote in self.db.execute(query, [fact.id, first.key]).fetchall():
            is_same = quote is None or quote in first.quote or first.quote in quote
            if is_same and (what == "declined" or (what == "deleted" and instant(fact.time) <= instant(time))):
                return True
        return False

    def locate(self, id: str) -> tuple[str, str] | None:
        """A current fact's note and line."""
        row = self.db.execute("SELECT note, line FROM facts WHERE id = ? AND current", [id]).fetchone()
        return (row["note"], row["line"]) if row else None

    def last_known(self, fact: Fact) -> float:
        """When the fact was last said or confirmed. A line that someone added counts from when it appeared."""
        query = """SELECT time FROM evidence WHERE fact = ?1
            UNION SELECT time FROM by_hand WHERE fact = ?1 AND what = 'written' AND ?2"""
        exact = [time for (time,) in self.db.execute(query, [fact.id, not fact.grade])]
        return max(map(instant, list(filter(None, exact)) or [fact.time or fact.as_of, fact.confirmed]))

    def retired_by(self, text: str) -> list[tuple[str, str]]:
        """The history lines that name this text as what replaced them."""
        rows = self.db.execute("SELECT note, line FROM facts WHERE NOT current AND instr(line, ?)", [f" by: {text}"])
        return [(note, line) for note, line in rows]

    def replaced_by(self, texts: Collection[str]) -> list[Fact]:
        """The facts in the history that any of these texts replaced."""
        rows = self.db.execute("SELECT * FROM facts WHERE NOT current")
        return [_fact(row) for row in rows if any(by.strip() in texts for *_, by in RETIRED.findall(row["line"]))]

    def superseded_on(self, id: str) -> list[str]:
        lines = self.db.execute("SELECT line FROM facts WHERE id = ? AND NOT current", [id])
        return [day for (line,) in lines for how, day, _ in RETIRED.findall(line) if how == "superseded"]

    def still_sourced(self, fact: Fact) -> bool:
        """False if every passage that the fact cites has left the archive."""
        query = "SELECT count(*), count(passages.id) FROM evidence LEFT JOIN passages USING(key) WHERE fact = ?"
        cited, present = self.db.execute(query, [fact.id]).fetchone()
        return not cited or bool(present)

    def is_generated(self, line: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM generated WHERE line = ?", [digest(line)]).fetchone())


def _seen(scope: str | View | None) -> tuple[str, Json]:
    """The condition on facts for this scope, and its parameters. None stands for all facts."""
    if scope is None:
        return "true", {}
    view = View.of(scope)
    return view.facts, view._asdict()


def _changed(known: dict[str, str], found: dict[str, str]) -> list[str]:
    return sorted({path for path, _ in known.items() ^ found.items()})


def _fact(row: Row) -> Fact:
    return parse_line(row["line"], row["project"], row["note"])
