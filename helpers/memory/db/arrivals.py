"""Finds the facts that came from other clones, which no organizer here has seen beside this clone's own."""

from collections import defaultdict

from ...core.lines import RETIRED, last_day, parse_line
from ...core.types import Fact
from .database import Database


def from_elsewhere(db: Database) -> list[Fact]:
    """The current tagged facts that were last said or confirmed on a day of which there is no evidence here."""
    query = "SELECT *, (SELECT max(time) FROM evidence WHERE fact = facts.id) AS heard FROM facts WHERE current"
    facts = []
    for row in db.execute(query):
        fact = parse_line(row["line"], row["project"], row["note"])
        if fact.grade and (row["heard"] is None or row["heard"] < last_day(fact)):
            facts.append(fact)
    return facts


def plainly_new(db: Database) -> set[str]:
    """The ids of facts that appeared since the store was first opened, or that replaced one fact in two clones."""
    ids = set(db.column("SELECT fact FROM by_hand WHERE what = 'written'"))
    return ids.union(*rivals(db))


def rivals(db: Database) -> list[set[str]]:
    """For each fact that was replaced by several which are all still current, their ids."""
    query = """SELECT id, project, line FROM facts WHERE NOT current
        AND id IN (SELECT id FROM facts WHERE NOT current GROUP BY id HAVING count(*) > 1)"""
    successors = defaultdict(set)
    for id, project, line in db.execute(query):
        if retired := RETIRED.search(line):
            successor = Fact(retired[3].strip(), project).id
            if db.column("SELECT 1 FROM facts WHERE id = ? AND current", successor):
                successors[id].add(successor)
    return [ids for ids in successors.values() if len(ids) > 1]
