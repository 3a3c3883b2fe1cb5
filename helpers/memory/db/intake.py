"""Puts one file's sources into the archive: what is new is added, and what an older reader gave is replaced."""

import json
import os
import re
from collections import Counter
from dataclasses import replace
from itertools import chain

from ...core.dates import instant
from ...core.lines import as_field
from ...core.redact import MARK
from ...core.text import digest
from ...core.types import Parcel, Passage, Source
from ...core.users import is_user_key, user_key
from ..notes.folder import Folder
from ..notes.forgotten import Forgotten
from .database import EACH, Database
from .names import Known, identity_of, is_document, key_of, recognise, register
from .recut import follow_quotes, may_hold_forgotten
from .rekey import rename_in_saved_work
from .reread import Old, Succession, succeed
from .view import IS_DOCUMENT

FORGOTTEN = 0  # in `withheld`, in place of a source: the key is kept out of all of them
ROWS_AT_ONCE = 500  # the search index is flushed after each statement, so one holds many rows
_NOTE_PATH = re.compile(r"""[^\s"'=]+\.md\b""")
_POSITION = ("seq", "chain", "place")  # the columns that may change while a passage stays the same
_CONTENT = ("speaker", "time", "name", "branch", "ok", "call", "text")


class Intake:
    """One run's additions to the archive.

    `reader` names today's readers and redaction. `barred` holds the keys and identities that were forgotten.
    """

    def __init__(self, db: Database, folder: Folder, forgotten: Forgotten, barred: set[str], reader: str) -> None:
        self.db, self.folder, self.scrub, self.reader = db, folder, forgotten.scrub, reader
        self.barred = barred | self._withheld(FORGOTTEN)

    def take(self, parcel: Parcel, sources: list[Source], project: str) -> list[int]:
        """Archive a file's sources. Returns the ids of those that it holds now."""
        last = self.db.execute("SELECT stamp, reader FROM files WHERE path = ?", [parcel.path]).fetchone()
        stamp, reader = last or ("", None)
        has_grown = not stamp or not parcel.stamp.startswith(stamp)  # a newer release may add to the stamp
        held = self.db.column("SELECT source FROM holds WHERE path = ?", parcel.path)
        is_reread = reader != self.reader or self._has_gained_users(sources, held)
        earlier = _Earlier(self.db, held if is_reread else [], is_first_format=reader is None)
        taken: list[int] = []
        replaced: set[str] = set()
        kept: set[str] = set()
        for source in sources:
            self._hide_own_notes(source)
            name = self.scrub(as_field(source.name))[-100:] or "source"
            source.under = self.scrub(as_field(source.under))
            if identity_of(source, parcel.path) in self.barred:
                continue
            known = recognise(self.db, source, name, parcel.path)
            succession = None
            if is_reread and not is_document(source):
                forerunner = known or earlier.forerunner(source)
                if forerunner:
                    succession = succeed(source.passages, earlier.passages(forerunner.id), self.barred, has_grown)
                    replaced.update(succession.replaced)
                    # A reader may split one source in two.
                    is_free = forerunner.id not in taken and earlier.hand_over(forerunner, source, succession)
                    known = forerunner if is_free else None
                elif stamp and self._was_forgotten(source, is_emptied=not held and not has_grown):
                    self._withhold(FORGOTTEN, {identity_of(source, parcel.path), *(p.key for p in source.passages)})
                    continue
            source.title, source.parties = self.scrub(source.title), list(map(self.scrub, source.parties))
            known = register(self.db, source, name, parcel.path, project, known)
            if succession:
                self._replace(source, known, succession, earlier)
            elif is_document(source):
                self._revise(source, known, is_recut=is_reread and not has_grown)
            else:
                self._add(source, known)
            kept.update(passage.key for passage in source.passages)
            taken.append(known.id)
        self.db.execute(f"DELETE FROM passages WHERE key IN {EACH}", [json.dumps(list(replaced - kept))])
        # A file that could not be read has not been through today's reader.
        self.db.execute(
            "REPLACE INTO files VALUES(?, ?, ?)", [parcel.path, parcel.stamp, self.reader if parcel.stamp else reader]
        )
        return taken

    def _has_gained_users(self, sources: list[Source], held: list[int]) -> bool:
        """Whether chats that were nobody's now all have users, as when COOKBOOK_USER_FROM is first set."""
        if not sources or not held or not all(source.user for source in sources):
            return False
        projects = self.db.column(f"SELECT project FROM sources WHERE id IN {EACH}", json.dumps(held))
        return not any(map(is_user_key, projects))

    def _was_forgotten(self, source: Source, is_emptied: bool) -> bool:
        """A source that is missing from a file which was read before was either forgotten or overlooked."""
        return bool(self.barred) and (is_emptied or any(passage.key in self.barred for passage in source.passages))

    def _add(self, source: Source, known: Known) -> None:
        self._upsert(self._rows(source.passages, known, {}, set()), _POSITION)

    def _revise(self, source: Source, known: Known, is_recut: bool) -> None:
        """A transcript only grows, but a document is edited, or `is_recut` by a newer reader."""
        fresh = {key_of(passage, known.name): passage.text for passage in source.passages}
        old = dict(self.db.execute("SELECT key, text FROM passages WHERE source = ?", [known.id]).fetchall())
        gone = old.keys() - fresh.keys()
        if is_recut:
            suspects = may_hold_forgotten(fresh, old, self.barred)
            self._withhold(FORGOTTEN, suspects)
            allowed = {key: text for key, text in fresh.items() if key not in self.barred}
            still_cited = follow_quotes(self.db, gone, allowed)
            if suspects:  # the old, scrubbed passages stand in for them
                gone -= still_cited | self.barred
        self.db.execute(f"DELETE FROM passages WHERE key IN {EACH}", [json.dumps([*gone])])
        self._add(source, known)
        # Other clones do not know the forgotten words, so the ledger must name each passage that has them.
        self._withhold(FORGOTTEN, {key for key in fresh.keys() - old.keys() if self.scrub(fresh[key]) != fresh[key]})

    def _replace(self, source: Source, known: Known, succession: Succession, earlier: "_Earlier") -> None:
        """A passage from which something was forgotten keeps its old, scrubbed text under its new key."""
        scrubbed = {new: earlier.by_key[old] for old, new in succession.heirs.items() if old in self.barred}
        passages = [
            replace(p, call=scrubbed[p.key].call, text=scrubbed[p.key].text) if p.key in scrubbed else p
            for p in source.passages
        ]
        self._withhold(FORGOTTEN, succession.forgotten - self.barred)
        self._withhold(known.id, succession.left_out)
        self._upsert(self._rows(passages, known, succession.levels, set(scrubbed)), _POSITION + _CONTENT)
        renamed = {old: new for old, new in succession.heirs.items() if old != new}
        cited = [(new, known.name, old) for old, new in renamed.items()]
        self.db.executemany("UPDATE OR IGNORE evidence SET key = ?, source = ? WHERE key = ?", cited)
        # A saved reply cites passages by number, so its plan needs a stand-in even for one that was dropped.
        rename_in_saved_work(self.db, {old: new for old, new in succession.replaced.items() if old != new})
        self.db.execute("UPDATE sources SET reread = 1 WHERE id = ?", [known.id])

    def _rows(self, passages: list[Passage], known: Known, levels: dict[str, int], scrubbed: set[str]) -> list[tuple]:
        scrub, withheld = self.scrub, self._withheld(known.id)
        so_far, rows = "", []
        for seq, p in enumerate(passages):
            key = key_of(p, known.name)
            if p.ok is not None or p.text != p.call:  # a call still waiting for its result will change
                so_far = digest(so_far, key)
            if key in scrubbed or (key not in self.barred and key not in withheld):
                where = key, known.id, levels.get(key, 0), seq, so_far, scrub(p.place)
                about = p.speaker, p.time, scrub(p.name), scrub(p.branch), p.ok
                rows.append((*where, *about, scrub(p.call, MARK), scrub(p.text, MARK)))
        return rows

    def _upsert(self, rows: list[tuple], updated: tuple[str, ...]) -> None:
        """A passage that its source already has gets only the `updated` columns. Another source's is left alone."""
        columns = ("key", "source", "level", *_POSITION, *_CONTENT)
        marks = f"({', '.join('?' for _ in columns)})"
        changes = ", ".join(f"{name} = excluded.{name}" for name in updated)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            statement = f"""INSERT INTO passages({", ".join(columns)}) VALUES {", ".join(marks for _ in some)}
                ON CONFLICT(key) DO UPDATE SET {changes} WHERE source = excluded.source"""
            self.db.execute(statement, list(chain(*some)))

    def _withheld(self, source: int) -> set[str]:
        return set(self.db.column("SELECT key FROM withheld WHERE source = ?", source))

    def _withhold(self, source: int, keys: set[str]) -> None:
        self.db.executemany("INSERT OR IGNORE INTO withheld VALUES(?, ?)", [(source, key) for key in keys])
        if source == FORGOTTEN:
            self.barred |= keys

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


class _Earlier:
    """A file's sessions as they were before it was read again."""

    def __init__(self, db: Database, held: list[int], is_first_format: bool) -> None:
        self.db, self.is_first_format = db, is_first_format
        self.by_key: dict[str, Old] = {}
        self._passages: dict[int, list[Old]] = {}
        self._owners: dict[object, Known] = {}
        query = f"SELECT id, name FROM sources WHERE id IN {EACH} AND NOT {IS_DOCUMENT}"
        self._known = [Known(*row) for row in db.execute(query, [json.dumps(held)])]
        for known in self._known:
            for old in self.passages(known.id):
                self._owners |= dict.fromkeys([old.key, old.text, instant(old.time)], known)

    def passages(self, source: int) -> list[Old]:
        if source not in self._passages:
            query = "SELECT key, seq, level, time, call, text FROM passages WHERE source = ? ORDER BY seq"
            self._passages[source] = [Old(*row) for row in self.db.execute(query, [source])]
            self.by_key |= {old.key: old for old in self._passages[source]}
        return self._passages[source]

    def forerunner(self, source: Source) -> Known | None:
        """The session with which this one has most messages in common, or a namesake that had none of its own."""
        votes: Counter[Known | None] = Counter()
        for passage in source.passages:
            mark = instant(passage.time) or passage.text
            votes[self._owners.get(passage.key) or self._owners.get(mark)] += 1
        likely = [known for known, _ in votes.most_common() if known]
        empty = (known for known in self._known if not self.passages(known.id) and known.name.endswith(source.name))
        # One end user's chat is never another's, though they open alike. The first format only guessed at users.
        users = ("", _user_of(source))
        return next((one for one in chain(likely, empty) if self.is_first_format or self._user(one) in users), None)

    def hand_over(self, known: Known, source: Source, succession: Succession) -> bool:
        """A session changes hands only whole, since what the new reading leaves over may be someone else's."""
        if self._user(known) == _user_of(source):
            return True
        is_whole = all(old.key in succession.heirs for old in self.passages(known.id))
        if is_whole:
            self.db.execute("UPDATE sources SET project = NULL, pinned = 0 WHERE id = ?", [known.id])
        return is_whole

    def _user(self, known: Known) -> str:
        (project,) = self.db.column("SELECT project FROM sources WHERE id = ?", known.id)
        return project if is_user_key(project) else ""


def _user_of(source: Source) -> str:
    return user_key(source.user) if source.user else ""
