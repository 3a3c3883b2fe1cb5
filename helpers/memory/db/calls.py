"""The calls that agents made, for finding repeated mistakes and routine commands."""

import json
from collections.abc import Callable, Iterable
from sqlite3 import Connection

from ...core.types import Passage
from .passages import PASSAGES, by_source, passage_of

RECENT_SESSIONS = 150  # fixed, so that a night takes the same time in an archive of any size


def recent_calls(
    db: Connection, project: str, also: Iterable[str], is_excluded: Callable[[str], bool]
) -> list[list[Passage]]:
    """The calls of a project's latest sessions, and of the sessions named in `also`, a list for each."""
    query = f"""{PASSAGES} WHERE call != '' AND p.source IN (
        SELECT id FROM (SELECT id FROM sources WHERE project = ?1
            ORDER BY (SELECT time FROM passages WHERE source = sources.id ORDER BY seq DESC LIMIT 1) DESC LIMIT ?2)
        UNION SELECT id FROM sources WHERE name IN (SELECT value FROM json_each(?3))) ORDER BY p.source, seq"""
    sessions = by_source(db.execute(query, [project, RECENT_SESSIONS, json.dumps(list(also))]))
    return [list(map(passage_of, rows)) for rows in sessions if not is_excluded(rows[0]["folder"])]


def calls_of(db: Connection, project: str) -> list[list[Passage]]:
    """The calls of all a project's sessions."""
    query = f"{PASSAGES} WHERE call != '' AND s.project = ? ORDER BY p.source, seq"
    return [list(map(passage_of, rows)) for rows in by_source(db.execute(query, [project]))]


def after(db: Connection, passage: Passage, count: int) -> list[Passage]:
    """What came just after a passage in its session."""
    query = f"{PASSAGES} JOIN passages q ON q.key = ? AND p.source = q.source AND p.seq > q.seq ORDER BY p.seq LIMIT ?"
    return [passage_of(row) for row in db.execute(query, [passage.key, count])]
