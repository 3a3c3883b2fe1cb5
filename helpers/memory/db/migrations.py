"""Brings a database of an earlier format up to date. To change the format, add a function to `MIGRATIONS`."""

import json
from collections.abc import Callable
from sqlite3 import Connection, complete_statement

from ...core.lines import parse_line
from ...core.markup import unescape
from ...core.text import slug
from .chats import hold_back_strays
from .schema import ADDED_IN_FORMAT_10, FORMAT_1, INDEXED
from .tokens import UNSPACED


def create_tables(db: Connection) -> None:
    _run_script(db, FORMAT_1)


def upgrade_first_release(db: Connection) -> None:
    _run_script(db, ADDED_IN_FORMAT_10)
    _mark_hubs_in_review(db)
    index_unspaced_scripts(db)
    _pin_named_projects(db)
    _unescape_facts(db)
    hold_back_strays(db, [path for (path,) in db.execute("SELECT path FROM notes")])
    db.execute("UPDATE notes SET stamp = ''")  # a fact is now a whole list item, so the notes are copied afresh
    # The prompts have changed, and a reply that was paid for under the old ones must still be used.
    db.execute("UPDATE saved SET value = json_set(value, '$.pinned', json('true')) WHERE key GLOB 'plan:*'")


# Each format, and what makes it from the one before. Formats 2 to 9 were never released.
MIGRATIONS: dict[int, Callable[[Connection], None]] = {
    1: create_tables,
    10: upgrade_first_release,
}


def format_of(db: Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: Connection) -> None:
    """Each migration commits together with its number, so a kill leaves one format or the next."""
    for number, migration in MIGRATIONS.items():
        if format_of(db) < number:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if format_of(db) < number:  # another process may have got here first
                    migration(db)
                    db.execute(f"PRAGMA user_version = {number}")


def _run_script(db: Connection, script: str) -> None:
    """Several statements inside the open transaction, which `executescript` would commit."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if complete_statement(statement):
            db.execute(statement)
            statement = ""


def _mark_hubs_in_review(db: Connection) -> None:
    """A waiting review left it to the writer to know which pages stand without facts of their own."""
    for (value,) in db.execute("SELECT value FROM saved WHERE key = 'review'").fetchall():
        review = json.loads(value)
        for page in review["changeset"]["pages"]:
            page["is_hub"] = page["topic"] == "entities"
        db.execute("UPDATE saved SET value = ? WHERE key = 'review'", [json.dumps(review)])


def index_unspaced_scripts(db: Connection) -> None:
    """Thai and its neighbours were indexed as whole sentences. An index that holds none of them is already right."""
    for table, index, row, head in INDEXED:
        head = head.format(table)
        if db.execute(f"SELECT 1 FROM {table} WHERE text || {head} GLOB ?", [f"*[{UNSPACED}]*"]).fetchone():
            db.execute(f"INSERT INTO {index}({index}) VALUES('delete-all')")
            rows = f"SELECT {row}, searchable(text), searchable({head}) FROM {table}"
            db.execute(f"INSERT INTO {index}(rowid, body, head) {rows}")


def _pin_named_projects(db: Connection) -> None:
    """A guessed name is made from a folder or repository of the project, so any other was given with --project."""
    guessed = set()
    for folder, repository, project in db.execute("SELECT DISTINCT folder, repository, project FROM sources"):
        if project and (project == slug(repository) or f"-{project}-" in f"-{slug(folder[-80:])}-"):
            guessed.add(project)
    query = "UPDATE sources SET pinned = 1 WHERE project != '' AND project NOT IN (SELECT value FROM json_each(?))"
    db.execute(query, [json.dumps(sorted(guessed))])


def _unescape_facts(db: Connection) -> None:
    """A fact is now read without its escapes, which changes its id. Its evidence and uses follow it."""
    for id, project, line in db.execute("SELECT id, project, line FROM facts WHERE instr(line, '\\')").fetchall():
        fact = parse_line(unescape(line), project)
        if fact.grade:
            for table, column in (("evidence", "fact"), ("uses", "fact"), ("facts", "id")):
                db.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?", [fact.id, id])
