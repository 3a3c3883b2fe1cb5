"""Brings an earlier release's database up to date. To change the format, add a function to `MIGRATIONS`."""

import json
from collections.abc import Callable
from dataclasses import fields
from sqlite3 import Connection, complete_statement
from typing import Any

from ...core.changeset import Changeset
from ...core.lines import parse_line
from ...core.markup import unescape
from ...core.text import digest, slug
from ...core.users import KEY_GLOB, user_key
from ..notes.quotes import span_of
from .schema import ADDED_IN_FORMAT_10, ADDED_IN_FORMAT_11, FORMAT_1, INDEXED, indexed_row
from .tokens import UNSPACED
from .view import IS_CHAT, IS_DOCUMENT, IS_PROJECT


def upgrade_format_1(db: Connection) -> None:
    _run_script(db, ADDED_IN_FORMAT_10)
    _pin_named_projects(db)
    _unescape_facts(db)
    if review := _take(db, "review"):
        for page in review["changeset"]["pages"]:
            page["is_hub"] = page["topic"] == "entities"
        kept = {field.name for field in fields(Changeset)}  # it also held a wiki's generated pages
        review["changeset"] = {name: value for name, value in review["changeset"].items() if name in kept}
        numbers = list(range(1, len(review["changeset"]["changes"]) + 1))
        _save(db, "review", review | {"numbers": numbers, "shown": numbers, "last": len(numbers)})
    # The prompts have changed, and a reply that was paid for under the old ones must still be used.
    db.execute("UPDATE saved SET value = json_set(value, '$.pinned', json('true')) WHERE key GLOB 'plan:*'")


def upgrade_format_10(db: Connection) -> None:
    _run_script(db, ADDED_IN_FORMAT_11)
    _list_seen_entries(db)
    _catch_up_on_first_release(db)
    reindex(db)
    for refusal in (_take(db, "refused") or {}).values():
        for key in refusal["keys"]:
            _save(db, f"attempts:{refusal['model']} {key}", 1)
    db.execute("DELETE FROM saved WHERE key IN ('ledger heeded', 'ledger left', 'moves', 'undone lines')")
    db.execute("UPDATE saved SET value = json_remove(value, '$.seen') WHERE key = 'review'")
    db.execute("UPDATE notes SET stamp = ''")  # so that they are copied afresh


# Each format, and what makes it from the one before. Formats 2 to 9 were never released.
MIGRATIONS: dict[int, Callable[[Connection], None]] = {
    1: lambda db: _run_script(db, FORMAT_1),
    10: upgrade_format_1,
    11: upgrade_format_10,
}


def upgrade(db: Connection) -> None:
    """Run the migrations that are due. Each commits with its number, so a kill leaves one format or the next."""
    db.execute("PRAGMA journal_mode = WAL")
    for number, migration in MIGRATIONS.items():
        with db:
            db.execute("BEGIN IMMEDIATE")
            if db.execute("PRAGMA user_version").fetchone()[0] < number:  # another process may have got here first
                migration(db)
                db.execute(f"PRAGMA user_version = {number}")


def _run_script(db: Connection, script: str) -> None:
    """Run several statements inside the open transaction, which `executescript` would commit."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if complete_statement(statement):
            db.execute(statement)
            statement = ""


def _take(db: Connection, key: str) -> Any:
    rows = db.execute("DELETE FROM saved WHERE key = ? RETURNING value", [key]).fetchall()
    return json.loads(rows[0][0]) if rows else None


def _save(db: Connection, key: str, value: object) -> None:
    db.execute("REPLACE INTO saved VALUES(?, ?)", [key, json.dumps(value)])


def reindex(db: Connection) -> None:
    """Rebuild a search index that holds end users' words, or Thai and its neighbours. Both were indexed otherwise."""
    db.execute(f"UPDATE passages SET user = project FROM sources s WHERE s.id = source AND NOT {IS_PROJECT}")
    for table, index, row, head, user in INDEXED:
        query = f"SELECT 1 FROM {table} WHERE text || {head.format(table)} GLOB ? OR {user} GLOB ?"
        if db.execute(query, [f"*[{UNSPACED}]*", KEY_GLOB]).fetchone():
            db.execute(f"INSERT INTO {index}({index}) VALUES('delete-all')")
            rows = f"SELECT {indexed_row(table, row, head, user)} FROM {table}"
            db.execute(f"INSERT INTO {index}(rowid, body, head) {rows}")


def _pin_named_projects(db: Connection) -> None:
    """Pin the projects that were given with --project. A guessed name is made from a folder or a repository."""
    guessed = set()
    for folder, repository, project in db.execute("SELECT DISTINCT folder, repository, project FROM sources"):
        if project and (project == slug(repository) or f"-{project}-" in f"-{slug(folder[-80:])}-"):
            guessed.add(project)
    query = "UPDATE sources SET pinned = 1 WHERE project != '' AND project NOT IN (SELECT value FROM json_each(?))"
    db.execute(query, [json.dumps(sorted(guessed))])


def _unescape_facts(db: Connection) -> None:
    """Move a fact's evidence and uses to the id that it has when it is read without its escapes."""
    for id, project, line in db.execute("SELECT id, project, line FROM facts WHERE instr(line, '\\')").fetchall():
        fact = parse_line(unescape(line), project)
        if fact.grade:
            for table, column in (("evidence", "fact"), ("uses", "fact"), ("facts", "id")):
                db.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?", [fact.id, id])


def _list_seen_entries(db: Connection) -> None:
    """Gather the ledger's entries that this clone has acted on, which were kept in several places."""
    undone = _take(db, "undone marks") or []
    rows = [mark.split(" ") for mark in (_take(db, "read marks") or []) + undone]
    forgets = _take(db, "heeded") or {}
    _save(db, "knows its ledger", bool(forgets))
    rows += [[kind, value] for kind, values in forgets.items() for value in values]
    rows += db.execute("DELETE FROM withheld WHERE source = 0 RETURNING 'forgot', key").fetchall()
    rejected = "SELECT key, quote, text FROM by_hand JOIN evidence USING(fact) JOIN passages USING(key)"
    rows += [["deleted", span_of(*row)] for row in db.execute(f"{rejected} WHERE what != 'written'")]
    db.execute("DELETE FROM by_hand WHERE what != 'written'")
    db.executemany("INSERT OR IGNORE INTO ledger VALUES(?, ?)", rows)
    if undone:
        (run,) = db.execute("SELECT max(id) FROM runs WHERE label = 'undo'").fetchone()
        _save(db, f"undone:{run}", {"read": [mark.split(" ")[1] for mark in undone], "lines": []})


def _catch_up_on_first_release(db: Connection) -> None:
    """Fill in what the first release did not record: whose a chat is, and a document's version."""
    old = "id NOT IN (SELECT source FROM holds JOIN files USING(path) WHERE reader IS NOT NULL)"
    people = "SELECT DISTINCT name FROM passages WHERE source = ? AND speaker = 'person' AND trim(name) != ''"
    for (id,) in db.execute(f"SELECT id FROM sources WHERE {IS_CHAT} AND {old}").fetchall():
        names = db.execute(people, [id]).fetchall()
        if len(names) == 1:
            db.execute("UPDATE sources SET project = ?, pinned = 1 WHERE id = ?", [user_key(names[0][0]), id])
        # The next run opens its file again, which may give its user's id.
        reopen = "UPDATE files SET stamp = substr(stamp, 1, length(stamp) - 1)"
        db.execute(f"{reopen} WHERE path IN (SELECT path FROM holds WHERE source = ?)", [id])
    for (id,) in db.execute(f"SELECT id FROM sources WHERE {IS_DOCUMENT} AND version IS NULL").fetchall():
        texts = db.execute("SELECT text FROM passages WHERE source = ? ORDER BY seq", [id])
        db.execute("UPDATE sources SET version = ? WHERE id = ?", [digest(*(text for (text,) in texts)), id])
