"""Whose chat a fact came from, by the archive's record of its evidence."""

import json
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from ...core.lines import parse_line
from ...core.types import Evidence, Fact, Flag
from ...core.users import KEY_GLOB, is_user_key, user_key
from .view import IS_CHAT


class Origin(NamedTuple):
    """A chat that a fact rests on. `user` is its end user's key, or empty."""

    user: str
    source: str
    evidence: Evidence


def chats_behind(db: Connection, evidence: list[Evidence]) -> list[Origin]:
    """Each quote's chat, or nothing if any quote is from another kind of source."""
    query = f"""SELECT project, name, {IS_CHAT} FROM sources
        WHERE id = (SELECT source FROM passages WHERE key = ?)"""
    origins = []
    for one in evidence:
        for project, name, is_chat in db.execute(query, [one.key]).fetchall():
            if not is_chat:
                return []
            origins.append(Origin(project if is_user_key(project) else "", name, one))
    return origins


def placed(db: Connection, fact: Fact) -> Fact:
    """The fact as it may be written: an end user's under their key, and any other chat's marked as such."""
    origins = [] if is_user_key(fact.project) else chats_behind(db, fact.evidence)
    if not origins:
        return fact
    return replace(fact, project=origins[0].user) if origins[0].user else marked(fact)


def marked(fact: Fact) -> Fact:
    return replace(fact, flags=list(dict.fromkeys([*fact.flags, Flag.CHAT])))


def chat_names(db: Connection) -> set[str]:
    return {name for (name,) in db.execute(f"SELECT name FROM sources WHERE {IS_CHAT}")}


def name_old_chats(db: Connection) -> None:
    """A chat that only the first format read, and in which one named person speaks, is that end user's."""
    query = f"""SELECT id, (SELECT json_group_array(DISTINCT name) FROM passages
            WHERE source = sources.id AND speaker = 'person' AND trim(name) != '')
        FROM sources WHERE {IS_CHAT} AND NOT EXISTS (
            SELECT 1 FROM holds JOIN files USING(path) WHERE source = sources.id AND reader IS NOT NULL)"""
    for id, names in db.execute(query).fetchall():
        people = json.loads(names)
        if len(people) == 1:
            db.execute("UPDATE sources SET project = ?, pinned = 1 WHERE id = ?", [user_key(people[0]), id])


def hold_back_strays(db: Connection, notes: list[str]) -> None:
    """Keep the chats' facts that these notes hold as general ones out of all views, until a run has filed them."""
    query = f"""WITH chats AS (SELECT name FROM sources WHERE {IS_CHAT}) SELECT id, line FROM facts
        WHERE note IN (SELECT value FROM json_each(?)) AND project NOT GLOB ?
        AND (SELECT min(source IN chats) FROM evidence WHERE fact = facts.id)"""
    for id, line in db.execute(query, [json.dumps(notes), KEY_GLOB]).fetchall():
        fact = parse_line(line)
        if fact.grade and Flag.CHAT not in fact.flags:
            db.execute("REPLACE INTO strays VALUES(?, ?)", [id, bool(fact.who)])


def release_strays(db: Connection) -> None:
    db.execute("DELETE FROM strays")
