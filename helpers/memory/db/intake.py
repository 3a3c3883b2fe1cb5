"""Puts one file's sources into the archive. A transcript only grows, but a document is edited."""

import json
import os
import re
from itertools import chain

from ...core.lines import as_field
from ...core.redact import MARK
from ...core.text import digest
from ...core.types import Parcel, Passage, Source
from ...core.users import user_key
from ..notes.forgotten import Forgotten
from .copy import NoteCopy
from .database import EACH
from .names import Known, identity_of, is_document, key_of, recognise, register
from .reread import EarlierParse, follow_quotes

ROWS_AT_ONCE = 500  # the search index is flushed after each statement, so one holds many rows
_ROW = f"({', '.join('?' * 14)})"
_NOTE_PATH = re.compile(r"""[^\s"'=]+\.md\b""")


class Intake:
    """One run's additions to the archive. `reader` names today's readers and redaction."""

    def __init__(self, copy: NoteCopy, forgotten: Forgotten, reader: str) -> None:
        self.db, self.folder, self.ledger, self.reader = copy.db, copy.folder, copy.ledger, reader
        self.scrub, self.forgotten = forgotten.scrub, forgotten.hashes

    def take(self, parcel: Parcel, sources: list[Source], project: str) -> list[int]:
        """Archive a file's sources. Returns the ids of those that it holds now."""
        last = self.db.execute("SELECT stamp, reader FROM files WHERE path = ?", [parcel.path]).fetchone()
        stamp, reader = last or ("", self.reader)
        has_grown = not stamp or not parcel.stamp.startswith(stamp)  # a reader's settings add to the stamp
        earlier = EarlierParse(self.db, parcel.path, self.forgotten, stamp, has_grown)
        is_reread = bool(stamp) and (reader != self.reader or earlier.has_gained_users(sources))
        taken, reader = [], self.reader if parcel.stamp else reader  # one that failed has not been through today's
        for source in sources:
            self._hide_own_notes(source)
            name = self.scrub(as_field(source.name))[-100:] or "source"
            source.under = self.scrub(as_field(source.under))
            source.title, source.parties = self.scrub(source.title), list(map(self.scrub, source.parties))
            if identity_of(source, parcel.path) in self.forgotten:
                continue
            known = recognise(self.db, source, name, parcel.path)
            levels = earlier.levels(source) if is_reread and not is_document(source) else None
            if levels == {}:
                reader = ""  # all of it had been forgotten, and this is the only way to tell the next time
                continue
            known = register(self.db, source, name, parcel.path, project, known or earlier.source_of(source, levels))
            if is_document(source):
                self._revise(source, known, is_recut=not has_grown)
            elif levels:
                self._withhold(known, {passage.key for passage in source.passages} - levels.keys())
                self._add(source, known, levels)
            else:
                self._add(source, known, {})
            taken.append(known.id)
        if is_reread and taken:
            earlier.replace(sources, taken)
        self.db.execute("REPLACE INTO files VALUES(?, ?, ?)", [parcel.path, parcel.stamp, reader])
        return taken

    def _revise(self, source: Source, known: Known, is_recut: bool) -> None:
        """Replace a document's passages. If only its reader has changed, it `is_recut`, and its facts stay."""
        fresh = {key_of(passage, known.name): passage.text for passage in source.passages}
        old = set(self.db.column("SELECT key FROM passages WHERE source = ?", known.id))
        gone = old - fresh.keys()
        if is_recut and not gone.isdisjoint(self.forgotten):
            return  # there is no telling which new passage holds what was forgotten
        self.db.execute(f"DELETE FROM passages WHERE key IN {EACH}", [json.dumps([*gone])])
        self._add(source, known, {})
        if is_recut:
            follow_quotes(self.db, gone, {key: text for key, text in fresh.items() if key not in self.forgotten})
        # Other clones do not know the forgotten words, so the ledger must name each passage that has them.
        self.ledger.remember({"forgot": [k for k in fresh.keys() - old if self.scrub(fresh[k]) != fresh[k]]})

    def _withhold(self, known: Known, keys: set[str]) -> None:
        self.db.executemany("INSERT OR IGNORE INTO withheld VALUES(?, ?)", [(known.id, key) for key in keys])

    def _add(self, source: Source, known: Known, levels: dict[str, int]) -> None:
        """Insert the new passages, and update the positions of the others. Another source's are left alone."""
        scrub, withheld = self.scrub, set(self.db.column("SELECT key FROM withheld WHERE source = ?", known.id))
        so_far, rows, user = "", [], user_key(source.user) if source.user else ""
        for seq, p in enumerate(source.passages):
            key = key_of(p, known.name)
            if p.ok is not None or p.text != p.call:  # a call still waiting for its result will change
                so_far = digest(so_far, key)
            if key not in self.forgotten and key not in withheld:
                where = key, known.id, seq, levels.get(key, 0), so_far, scrub(p.place), user
                about = p.speaker, p.time, scrub(p.name), scrub(p.branch), p.ok
                rows.append((*where, *about, scrub(p.call, MARK), scrub(p.text, MARK)))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            statement = f"""INSERT INTO passages(key, source, seq, level, chain, place, user, speaker, time, name,
                branch, ok, call, text) VALUES {", ".join([_ROW] * len(some))}
                ON CONFLICT(key) DO UPDATE SET seq = excluded.seq, chain = excluded.chain, place = excluded.place
                WHERE source = excluded.source"""
            self.db.execute(statement, list(chain(*some)))

    def _hide_own_notes(self, source: Source) -> None:
        """What an agent read in this store's notes is not evidence for them."""
        for passage in source.passages:
            if passage.speaker in ("tool", "command") and ".md" in passage.call:
                paths = _NOTE_PATH.findall(passage.call)
                if any(self._is_own_note(path, passage, source.folder) for path in paths):
                    passage.speaker, passage.text = "relay", passage.call

    def _is_own_note(self, path: str, call: Passage, working_folder: str) -> bool:
        """A path that only names a folder like the store's counts if the note is there, or if a tool opened it."""
        store = self.folder.path
        if os.path.normpath(os.path.join(working_folder, path)).startswith(f"{store}{os.sep}"):
            return True
        _, is_below, note = f"/{path}".rpartition(f"/{store.name}/")
        was_opened = call.speaker == "tool" and call.ok is not False
        return bool(is_below) and (was_opened or self.folder.is_taken(note))
