"""Looks up facts, their evidence and their history in the database's copy of the notes."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache
from itertools import accumulate
from sqlite3 import Row
from typing import NamedTuple

from ...core.dates import instant, today
from ...core.errors import UsageError
from ...core.lines import Retirement, last_day, names_in, parse_line
from ...core.redact import MARK
from ...core.text import digest, grouped, normalise, slug, words
from ...core.types import LOST_PROJECT, Evidence, Fact, Flag, Page
from ...core.users import KEY_GLOB, is_user_key, user_key
from ..notes.folder import Folder
from ..policy import Policy, read_policy
from .database import EACH, Database
from .tokens import tokens_of
from .view import IS_CHAT, IS_PROJECT, Reach, View, prefixes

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

    def pages(self) -> dict[str, Page]:
        return {path: Page(**json.loads(page)) for path, page in self.db.execute("SELECT path, page FROM notes")}

    def scopes(self, condition: str = "true") -> list[str]:
        """Return the projects and the end users' keys."""
        query = f"""SELECT DISTINCT project FROM facts WHERE {condition}
            UNION SELECT project FROM sources WHERE {condition}"""
        return [project for project in self.db.column(query) if project and project != LOST_PROJECT]

    def projects(self) -> list[str]:
        return self.scopes(IS_PROJECT)

    def own_projects(self, *named: str) -> set[str]:
        """Return the only projects that the store takes, these `named` ones included, or none if it takes any."""
        own = set(map(slug, read_policy(self.folder.path).projects))
        if own or self.folder.is_tracked():
            own.update(self.db.column(f"SELECT DISTINCT project FROM facts WHERE {IS_PROJECT}"))
        return {*own, *named} - {""} if any(own) else set()

    def has_users(self) -> bool:
        query = f"SELECT 1 FROM {{}} WHERE project GLOB '{KEY_GLOB}' LIMIT 1"
        return any(self.db.column(query.format(table)) for table in ("facts", "sources"))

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
        view = None if project is None else View.of(project)
        return list(map(_fact, self._seen(view, "facts", f"(current OR {history}) ORDER BY note, row")))

    def _seen(self, view: View | None, table: str, condition: str) -> Iterable[Row]:
        """Return the rows that meet a condition, of those that a view or else the owner may see."""
        query = f"SELECT * FROM {table} WHERE {view.facts if view else 'true'} AND {condition}"
        return self.db.execute(query, view._asdict() if view else {})

    def related(self, text: str, project: str | View, limit: int, matching: bool = False) -> list[Fact]:
        """The current facts that bear most on a text. A project with few facts gives all, unless `matching`."""
        view = View.of(project)
        seen, values = view.facts, view._asdict() | {"limit": limit}
        if not matching:
            rows = self.db.execute(f"SELECT * FROM facts WHERE {seen} AND current LIMIT :limit + 1", values).fetchall()
            if len(rows) <= limit:
                return [_fact(row) for row in rows]
        common = " ".join(word for word, _ in Counter(words(text)).most_common(120))
        budget = RANKED_FOR_EACH * limit
        counts = {token: self.holders(token, view, budget + 1) for token in dict.fromkeys(tokens_of(common))}
        held = sorted(filter(counts.get, counts), key=counts.__getitem__)
        totals = accumulate(counts[token] for token in held)
        rarest = [_match(token, view) for token, total in zip(held, totals, strict=True) if total <= budget]
        query = f"""SELECT facts.* FROM fact_index CROSS JOIN facts ON facts.row = fact_index.rowid
            WHERE fact_index MATCH :match AND current AND {seen} ORDER BY {{}} LIMIT :limit"""
        any_rare = " OR ".join(rarest) or '""'
        if len(rarest) == len(held):
            return [_fact(row) for row in self.db.execute(query.format("rank"), values | {"match": any_rare})]
        # Some words are too common to rank by. They still choose among the best lines and the newest that hold them.
        values["limit"] = CANDIDATES_FOR_EACH * limit
        rest = " AND ".join(_match(token, view) for token in held[len(rarest) :])
        rows = self.db.execute(query.format("rank"), values | {"match": any_rare}).fetchall()
        rows += self.db.execute(query.format("fact_index.rowid DESC"), values | {"match": rest}).fetchall()
        candidates = {row["row"]: row for row in rows}.values()
        best = sorted(candidates, key=lambda row: -len(counts.keys() & words(row["text"])))
        return [_fact(row) for row in best[:limit]]

    def holders(self, word: str, view: View, most: int) -> int:
        """How many lines hold a word, counting no further than `most`."""
        query = "SELECT count(*) FROM (SELECT 1 FROM fact_index WHERE fact_index MATCH ? LIMIT ?)"
        return self.db.column(query, _match(word, view), most)[0]

    def size(self) -> int:
        return self.db.column("SELECT count(*) FROM facts")[0]

    def lessons(self, wanted: Callable[[str], bool], view: View | None) -> list[Fact]:
        """The current lessons whose text passes a test, the most repeated first."""
        rows = self._seen(view, "facts INDEXED BY lessons", f"instr(line, '; {Flag.MISTAKE}') AND current")
        facts = [_fact(row) for row in rows if wanted(row["text"])]
        return sorted((fact for fact in facts if Flag.MISTAKE in fact.flags), key=lambda fact: -fact.sessions)

    def tagged(self, flag: Flag) -> list[Fact]:
        """Return the current facts with this flag, whoever's they are, the newest first."""
        rows = self._seen(None, "facts", f"current AND instr(line, '; {flag}') ORDER BY time DESC")
        return [fact for fact in map(_fact, rows) if flag in fact.flags]

    def by_kind(self, view: View, now: str, policy: Policy) -> list[Iterable[Fact]]:
        """Return a view's current facts in a group for each kind, as far as their lines' text tells it.

        Lessons are ordered by recurrence. The others have the lately used first and then the newest, and are parsed
        only as far as they are read.
        """
        tags = (f"WHEN line GLOB '*; {kind.tag}[;)]*' THEN '{kind.name}'" for kind in policy.kinds.values() if kind.tag)
        query = f"""SELECT row, CASE WHEN {view.is_users} AND project = :own THEN 'user' {" ".join(tags)}
                WHEN line GLOB '*`*' THEN 'command' ELSE 'fact' END AS kind
            FROM facts WHERE {view.facts} AND current
            ORDER BY line GLOB '*; confirmed *' OR id IN (SELECT fact FROM uses WHERE day >= date(:now, '-90 days'))
                DESC, time DESC, row"""
        rows = grouped(self.db.execute(query, view._asdict() | {"now": now}), lambda row: row["kind"])
        groups: dict[str, Iterable[Fact]] = {name: self._facts_at(rows[name]) for name in policy.kinds}
        groups["lesson"] = sorted(groups["lesson"], key=lambda lesson: -lesson.sessions)
        return list(groups.values())

    def _facts_at(self, rows: list[Row]) -> Iterator[Fact]:
        for row, _ in rows:
            yield from map(_fact, self.db.execute("SELECT * FROM facts WHERE row = ?", [row]).fetchall())

    def unfiled(self) -> list[Fact]:
        """Return the lines of the first release that may be from an end user's chat."""
        return list(map(_fact, self.db.execute(f"SELECT * FROM facts WHERE reach IN ({Reach.TEAM}, {Reach.OWNER})")))

    def learned_from(self, source: str) -> list[Fact]:
        query = "SELECT * FROM facts WHERE current AND id IN (SELECT fact FROM evidence WHERE source = ?)"
        return [_fact(row) for row in self.db.execute(query, [source])]

    def evidence(self, id: str) -> list[Evidence]:
        query = "SELECT quote, key, source, place, speaker, time, branch FROM evidence WHERE fact = ? ORDER BY time"
        return [Evidence(*row) for row in self.db.execute(query, [id])]

    def evidence_beside(self, one: Evidence) -> list[Evidence]:
        """Return all the evidence of the facts that rest on this quote, which may be cut short."""
        cited = self.db.execute("SELECT fact, quote FROM evidence WHERE key = ?", [one.key]).fetchall()
        start = normalise(one.quote.removesuffix("…"))
        return [other for id, quote in cited if normalise(quote).startswith(start) for other in self.evidence(id)]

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
        return self.db.column("SELECT count(*) FROM uses WHERE fact = ?", id)[0]

    def failures_after(self, id: str) -> int:
        """Return how many sessions used the fact and were then graded as failures."""
        query = """SELECT count(DISTINCT context) FROM uses JOIN sources s ON s.name = context
            JOIN passages ON source = s.id WHERE fact = ? AND speaker = 'outcome' AND NOT ok"""
        return self.db.column(query, id)[0]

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

    def locate(self, id: str) -> tuple[str, str] | None:
        """A current fact's note and line."""
        row = self.db.execute("SELECT note, line FROM facts WHERE id = ? AND current", [id]).fetchone()
        return (row["note"], row["line"]) if row else None

    def last_known(self, fact: Fact) -> float:
        """When the fact was last said or confirmed. A line that someone added counts from when it appeared."""
        query = """SELECT time FROM evidence WHERE fact = ?1
            UNION SELECT time FROM by_hand WHERE fact = ?1 AND ?2"""
        exact = self.db.column(query, fact.id, not fact.grade)
        return max(map(instant, list(filter(None, exact)) or [fact.time or fact.as_of, fact.confirmed]))

    def history(self, id: str | None = None) -> list[Retirement]:
        """Return the lines of history: all of them, or one fact's."""
        query = "SELECT * FROM facts WHERE NOT current" + (" AND ?1 IS NULL" if id is None else " AND id = ?1")
        return [Retirement.of(row["line"], _fact(row)) for row in self.db.execute(query, [id])]

    def still_sourced(self, fact: Fact) -> bool:
        """False if every passage that the fact cites has left the archive."""
        query = "SELECT count(*), count(passages.id) FROM evidence LEFT JOIN passages USING(key) WHERE fact = ?"
        cited, present = self.db.execute(query, [fact.id]).fetchone()
        return not cited or bool(present)

    def from_other_clones(self) -> list[Fact]:
        """Return the current tagged facts that were last said or confirmed on a day of which there is no evidence."""
        query = "SELECT *, (SELECT max(time) FROM evidence WHERE fact = facts.id) AS heard FROM facts WHERE current"
        facts = [(_fact(row), row["heard"]) for row in self.db.execute(query)]
        return [fact for fact, heard in facts if fact.grade and (heard is None or heard < last_day(fact))]

    def plainly_new(self) -> set[str]:
        """Return the ids of facts that appeared since the store was first opened, or that have a rival."""
        return set(self.db.column("SELECT fact FROM by_hand")).union(*self.rivals())

    def rivals(self) -> list[set[str]]:
        """Return the ids of the facts that replaced one fact in several clones and are all still current."""
        retired = grouped(self.history(), lambda one: one.fact.id).values()
        successors = [{one.successor for one in lines if self.locate(one.successor)} for lines in retired if lines[1:]]
        return [ids for ids in successors if len(ids) > 1]

    def chats_behind(self, fact: Fact) -> set[str]:
        """Return the end user's key, or "", of each chat that a fact cites, if it cites nothing but chats."""
        query = f"SELECT project, {IS_CHAT} FROM sources WHERE id IN (SELECT source FROM passages WHERE key IN {EACH})"
        cited = self.db.select(query, [one.key for one in fact.evidence]).fetchall()
        users = {project if is_user_key(project) else "" for project, _ in cited}
        return users if all(is_chat for _, is_chat in cited) else set()

    def is_generated(self, line: str) -> bool:
        """Return True if code wrote this description."""
        return bool(self.db.column("SELECT 1 FROM generated WHERE line = ?", digest(line)))


def _match(word: str, view: View) -> str:
    return "({})".format(" OR ".join(f'"{prefix}{word}"' for prefix in prefixes(view)))


def _fact(row: Row) -> Fact:
    fact = copy(_parsed(row["line"], row["project"], row["note"]))  # the caller may change it
    fact.flags, fact.evidence = list(fact.flags), []
    return fact


_parsed = lru_cache(maxsize=50_000)(parse_line)
