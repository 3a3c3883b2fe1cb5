"""The tables: those of format 1, then what was added. upgrade.py runs them."""

from .view import IS_PROJECT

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
