"""Reads passages back from their rows."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from sqlite3 import Row

from ...core.types import Passage

# First the fields of a Passage, in order.
PASSAGES = """SELECT p.speaker, p.text, p.time, s.name, p.place, coalesce(s.project, ''), p.name, p.branch, p.call,
    p.ok, p.key, p.source, p.level, p.chain, s.folder FROM passages p JOIN sources s ON s.id = p.source"""


def passage_of(row: Row) -> Passage:
    passage = Passage(*row[:11])
    if passage.ok is not None:
        passage.ok = bool(passage.ok)
    return passage


def by_source(rows: Iterable[Row]) -> list[list[Row]]:
    """A list for each source, from rows that are ordered by it."""
    return [list(own) for _, own in groupby(rows, itemgetter("source"))]
