"""The store's formats, and the way from each to the next. To change the format, add to `MIGRATIONS`."""

import json
import re
from collections.abc import Callable
from dataclasses import fields
from sqlite3 import Connection, complete_statement
from typing import Any

from ...core.changeset import Changeset
from ...core.lines import parse_line
from ...core.markup import unescape
from ...core.text import digest, slug
from ...core.types import Fact, Flag, Grade
from ...core.users import KEY_GLOB, is_user_key, user_key
from ..notes.quotes import span_of
from .tokens import UNSPACED
from .view import IS_CHAT, IS_DOCUMENT, IS_PROJECT, Reach

_TOKENIZER = "tokenize='porter unicode61 remove_diacritics 2'"
FORMAT_1 = f"""
CREATE TABLE saved(key TEXT PRIMARY KEY, value TEXT);

-- What was read. level: 0 unread, 1 read by rules, 2 read by a model. chain: a hash of the source up to here.
CREATE TABLE files(path TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE holds(path TEXT, source INTEGER, PRIMARY KEY(path, source));
CREATE TABLE sources(id INTEGER PRIMARY KEY, name TEXT UNIQUE, identity TEXT UNIQUE, title TEXT, date TEXT,
    parties TEXT, folder TEXT, repository TEXT, touched TEXT, project TEXT);
CREATE TABLE passages(id INTEGER PRIMARY KEY, key TEXT UNIQUE, source INTEGER, seq INTEGER, level INTEGER DEFAULT 0,
    chain TEXT, speaker TEXT, time TEXT, place TEXT, name TEXT, branch TEXT, ok INTEGER, call TEXT, text TEXT);
CREATE INDEX passages_in_order ON passages(source, seq);
CREATE INDEX passages_unread ON passages(level, source);
CREATE INDEX passages_in_brief ON passages(id, source, seq, speaker, time, place);  -- ranks without reading texts
CREATE INDEX passages_by_time ON passages(time) WHERE speaker IN ('person', 'agent');
CREATE INDEX passages_by_name ON passages(name) WHERE speaker IN ('person', 'agent');
CREATE INDEX passages_of_documents ON passages(source) WHERE speaker = 'document';
CREATE VIRTUAL TABLE passage_index USING fts5(body, head, content='', {_TOKENIZER});

-- A copy of what the Markdown says, refreshed whenever a file changes.
CREATE TABLE notes(path TEXT PRIMARY KEY, stamp TEXT, page TEXT);
CREATE TABLE facts(row INTEGER PRIMARY KEY, id TEXT, note TEXT, project TEXT, current INTEGER, time TEXT, line TEXT,
    text TEXT);
CREATE INDEX facts_by_id ON facts(id);
CREATE INDEX facts_by_note ON facts(note);
CREATE INDEX facts_by_project ON facts(project, current);
CREATE VIRTUAL TABLE fact_index USING fts5(body, head, content='', {_TOKENIZER});

-- What the Markdown does not say.
CREATE TABLE evidence(fact TEXT, quote TEXT, key TEXT, source TEXT, place TEXT, speaker TEXT, time TEXT, branch TEXT,
    run INTEGER, PRIMARY KEY(fact, key, quote));
CREATE INDEX evidence_by_source ON evidence(source);
CREATE INDEX evidence_by_passage ON evidence(key);
CREATE TABLE by_hand(fact TEXT PRIMARY KEY, what TEXT, time TEXT);  -- written, deleted or declined by a person
CREATE TABLE generated(line TEXT PRIMARY KEY);  -- hashes of the index and description lines that code wrote
CREATE TABLE uses(fact TEXT, kind TEXT, context TEXT, day TEXT, relevance REAL, PRIMARY KEY(fact, kind, context, day));
CREATE TABLE runs(id INTEGER PRIMARY KEY, label TEXT, time TEXT, state TEXT);
CREATE TABLE edits(run INTEGER, path TEXT, before BLOB, after BLOB, PRIMARY KEY(run, path));
"""
# Table, its index, its row id, the heading that is searched along with the text, and the column with any user's key.
INDEXED = [
    ("passages", "passage_index", "id", "iif({0}.speaker = 'document', {0}.place, '')", "user"),
    ("facts", "fact_index", "row", "replace({0}.note, '.md', '')", "project"),
]


def indexed_row(name: str, row: str, head: str, user: str) -> str:
    return f"{name}.{row}, searchable({name}.text, {name}.{user}), searchable({head.format(name)}, {name}.{user})"


def _triggers(table: str, index: str, row: str, head: str, user: str) -> str:
    add = f"INSERT INTO {index}(rowid, body, head) VALUES({indexed_row('new', row, head, user)});"
    remove = f"INSERT INTO {index}({index}, rowid, body, head) VALUES('delete', {indexed_row('old', row, head, user)});"
    return f"""DROP TRIGGER IF EXISTS {table}_added;
        DROP TRIGGER IF EXISTS {table}_removed;
        DROP TRIGGER IF EXISTS {table}_changed;
        CREATE TRIGGER {table}_added AFTER INSERT ON {table} BEGIN {add} END;
        CREATE TRIGGER {table}_removed AFTER DELETE ON {table} BEGIN {remove} END;
        CREATE TRIGGER {table}_changed AFTER UPDATE ON {table}
        WHEN old.text != new.text OR {head.format("old")} != {head.format("new")} BEGIN {remove} {add} END;"""


ADDED_IN_FORMAT_10 = """
ALTER TABLE files ADD reader TEXT;  -- the version of the readers and of redaction
ALTER TABLE sources ADD checkout TEXT;  -- the main working tree, by git, or NULL until it is looked for
ALTER TABLE sources ADD pinned INTEGER DEFAULT 0;  -- a person named its project
ALTER TABLE sources ADD reread INTEGER DEFAULT 0;  -- the ledger may not know its passages by their new keys
ALTER TABLE sources ADD first_name TEXT;  -- if its name has changed: its passages' keys are made from this
ALTER TABLE sources ADD version TEXT;  -- a hash of a document's text
CREATE TABLE withheld(source INTEGER, key TEXT, PRIMARY KEY(source, key));  -- passages not to take in
CREATE TABLE moved(run INTEGER, source INTEGER, project TEXT);  -- where a source was before a move
CREATE TABLE strays(fact TEXT PRIMARY KEY, is_named INTEGER);  -- chats' facts that format 1 wrote as general ones
CREATE INDEX holds_by_source ON holds(source);
CREATE INDEX passages_by_length ON passages(length(text)) WHERE speaker = 'document';
CREATE INDEX lessons ON facts(current) WHERE instr(line, '; mistake');

-- A passage's vectors go with its text, so whatever forgets or redacts the one removes the other.
CREATE TABLE vectors(passage INTEGER PRIMARY KEY, vectors BLOB);
CREATE TRIGGER vectors_removed AFTER DELETE ON passages BEGIN DELETE FROM vectors WHERE passage = old.id; END;
CREATE TRIGGER vectors_outdated AFTER UPDATE ON passages WHEN old.text != new.text
    OR substr(old.place, instr(old.place, '›')) != substr(new.place, instr(new.place, '›'))
    BEGIN DELETE FROM vectors WHERE passage = old.id; END;
"""

ADDED_IN_FORMAT_12 = """
ALTER TABLE sources ADD conversation TEXT;  -- a hash of the id by which a later outcome finds it
CREATE INDEX sources_by_conversation ON sources(conversation);
"""

ADDED_IN_FORMAT_11 = f"""
DROP TABLE strays;
ALTER TABLE sources DROP reread;
ALTER TABLE notes ADD user TEXT DEFAULT '';  -- the key of the end user whose note it is
ALTER TABLE passages ADD user TEXT DEFAULT '';
ALTER TABLE facts ADD reach INTEGER DEFAULT 0;  -- see view.py
CREATE TABLE ledger(kind TEXT, value TEXT, PRIMARY KEY(kind, value)) WITHOUT ROWID;  -- the entries acted on here
CREATE INDEX notes_by_user ON notes(user);
CREATE INDEX sources_by_project ON sources(project);
CREATE INDEX sources_by_first_name ON sources(first_name);
CREATE INDEX sources_of_projects ON sources(project) WHERE {IS_PROJECT};
CREATE INDEX facts_of_projects ON facts(project) WHERE {IS_PROJECT};
""" + "\n".join(_triggers(*table) for table in INDEXED)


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
    12: lambda db: _run_script(db, ADDED_IN_FORMAT_12),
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
            db.execute("UPDATE passages SET level = 0 WHERE source = ?", [id])  # its facts are to be learned as theirs
        # The next run opens its file again, which may give its user's id.
        reopen = "UPDATE files SET stamp = substr(stamp, 1, length(stamp) - 1)"
        db.execute(f"{reopen} WHERE path IN (SELECT path FROM holds WHERE source = ?)", [id])
    for (id,) in db.execute(f"SELECT id FROM sources WHERE {IS_DOCUMENT} AND version IS NULL").fetchall():
        texts = db.execute("SELECT text FROM passages WHERE source = ? ORDER BY seq", [id])
        db.execute("UPDATE sources SET version = ? WHERE id = ?", [digest(*(text for (text,) in texts)), id])


def first_release_reach(db: Connection, fact: Fact) -> Reach:
    """Say who may see a line of a note with no title, where the first release also filed chats' facts."""
    if fact.grade and not (fact.current or fact.project):  # it may quote the chat that replaced it
        return Reach.OWNER
    if not fact.source or fact.grade == Grade.STATED or re.search(r"(?i)\.(md|markdown|txt|rst)(, |$)", fact.source):
        return Reach.EVERYONE
    source = db.execute(f"SELECT {IS_CHAT}, project FROM sources WHERE name = ?", [fact.source]).fetchone()
    is_chat, scope = source or (None, "")
    if is_user_key(scope):
        return Reach.OWNER
    if fact.project:
        return Reach.EVERYONE if source and not is_chat else Reach.TEAM
    if Flag.RULE in fact.flags and not is_chat:  # a developer's, for every project
        return Reach.TEAM
    return Reach.OWNER if fact.who else Reach.CHATS


def first_release_lines(block: list[str], is_known: Callable[[str], bool], is_index: bool) -> set[str]:
    """Return the generated lines of a block that has no hashes. A fresh clone knows none, and goes by shape."""
    shaped = {line for line in block if not is_index or re.match(r"#+ |Map: |- \[.*(\]\]|\.md\))", line)}
    return set(filter(is_known, block)) or shaped
