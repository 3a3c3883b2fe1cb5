"""Keeps the database's copy of the notes in step with the Markdown. What was forgotten never enters it."""

import json
import threading
from dataclasses import asdict
from datetime import datetime
from sqlite3 import OperationalError
from typing import TYPE_CHECKING

from ...core.redact import redact
from ...core.text import digest
from ...core.types import Flag
from ...core.users import is_user_key
from ..notes.folder import LEDGER, Folder
from ..notes.quotes import QUOTES, read_quotes
from .database import EACH, WAIT_SECONDS, Database
from .ledger import FORGETS, Ledger
from .state import State
from .view import Reach

if TYPE_CHECKING:
    from ..notes.forgotten import Forgotten
    from ..notes.note import Note

PATIENCE = 0.002  # seconds that a reader waits for each changed note, which another reader may be copying


class NoteCopy:
    def __init__(self, db: Database, folder: Folder) -> None:
        self.db, self.folder, self.ledger, self.state = db, folder, Ledger(db, folder), State(db)
        self._one_thread = threading.Lock()

    def forgotten(self) -> "Forgotten":
        """Return all that has been forgotten, here or in another clone."""
        from ..notes.forgotten import Forgotten  # here, since a hook seldom needs the Markdown parser

        entries = self.ledger.with_forgets()
        erased = dict(entry.partition("@")[::2] for entry in sorted(entries["erased"]))
        spared = entries["restored"] if erased else set()
        return Forgotten(self.state.forgotten.get().get("phrases", []), entries["forgot"], erased, spared)

    def catch_up(self, user: str | None) -> set[str]:
        """Refresh for a reader, who never waits for a run. Returns the ids of any lines that are wrongly still here.

        Given an end user's key, or "" for none, it takes no look at other users' notes while the folder is unchanged.
        """
        watched = self.state.watched.get()
        notes = "SELECT path, stamp FROM notes" + (" WHERE ?1 IS NULL" if user is None else " WHERE user IN ('', ?1)")
        stamps = watched | dict(self.db.select(notes, user))
        if watched and all(self.folder.stamp(path) == stamp for path, stamp in stamps.items()):
            return set()
        with self._one_thread:
            return self.refresh(is_reader=True)

    def refresh(self, is_reader: bool = False) -> set[str]:
        """Copy the notes that have changed. A reader leaves out those that a run is writing, and may give up."""
        watched = {path: self.folder.stamp(path) for path in (*self.folder.ledger_paths(), QUOTES)}
        found = self.folder.stamps(watched)
        known = dict(self.db.select("SELECT path, stamp FROM notes"))
        if found == known and watched == self.state.watched.get():
            return set()
        from ..notes.note import Note

        forgotten = self.forgotten()
        ours = set(self.db.column("SELECT path FROM edits JOIN runs ON id = run WHERE state = 'writing'"))
        changed = {path for path, _ in known.items() ^ found.items()} - (ours if is_reader else set())
        forgets = digest(str(forgotten.phrases), *sorted([*forgotten.hashes, *forgotten.erased.values()]))
        if forgets != self.state.copied_without.get():
            changed = known.keys() | found.keys()
        texts = {path: self.folder.read(path) or "" for path in sorted(changed & found.keys())}
        clean = {path: forgotten.without(text) for path, text in texts.items()}
        notes = [Note(path, text) for path, text in clean.items()]
        quotes = read_quotes(self.folder.read(QUOTES)) if forgotten.hashes else []
        is_back = clean != texts or any(map(forgotten.is_in, quotes))
        old = self.db.column(f"SELECT id FROM facts WHERE note IN {EACH}", changed)
        try:
            with self.db.waiting(PATIENCE * len(changed) if is_reader else WAIT_SECONDS):
                self.state.watched.set(watched)
                self.state.copied_without.set(forgets)
                self.db.write(f"DELETE FROM facts WHERE note IN {EACH}", changed)
                self.db.write(f"DELETE FROM notes WHERE path IN {EACH}", changed)
                written: set[str] = set()  # the ids in notes that no run here wrote
                for note in notes:
                    ids = self._insert(note, found[note.path], LEDGER in watched)
                    if known and note.path not in ours:
                        written |= ids
                now, appeared = datetime.now().astimezone().isoformat(), written.difference(old)
                self.db.executemany("REPLACE INTO by_hand VALUES(?, 'written', ?)", [(id, now) for id in appeared])
                entries = self.ledger.read()
                if not self.state.knows_its_ledger.get():
                    self.ledger.remember({kind: entries[kind] for kind in FORGETS})
                    self.state.knows_its_ledger.set(True)
                if is_back or any(entries[kind] != self.ledger.seen(kind) for kind in FORGETS):
                    self.state.forget_is_due.set(True)
        except OperationalError:
            if not is_reader:
                raise
            return set(old) - {fact.id for note in notes for _, fact in note.facts()}
        return set()

    def _insert(self, note: "Note", stamp: str, has_ledger: bool) -> set[str]:
        """Copy one note, and return its facts' ids."""
        page = asdict(note.page) | {"description": redact(note.page.description)}
        user = note.page.project if is_user_key(note.page.project) else ""
        self.db.execute("INSERT INTO notes VALUES(?, ?, ?, ?)", [note.path, stamp, json.dumps(page), user])
        is_old = has_ledger and note.page.description and not user and "\n# " not in note.text
        if is_old:
            from .upgrade import first_release_reach
        rows = []
        for line, f in note.facts():
            reach = first_release_reach(self.db.connection, f) if is_old else Reach.EVERYONE
            reach = Reach.CHATS if Flag.CHAT in f.flags else reach
            rows.append((f.id, f.note, f.project, f.current, f.time, redact(line), redact(f.text), reach))
        self.db.executemany("INSERT INTO facts VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        return {id for id, *_ in rows}
