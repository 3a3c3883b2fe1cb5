"""Puts one file's sources into the archive. A transcript only grows, but a document is edited."""

import json
import os
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...core.lines import as_field
from ...core.redact import MARK
from ...core.text import digest
from ...core.types import Parcel, Passage, Source
from ...core.users import user_key
from ..notes.forgotten import Forgotten
from ..places.place import remote_of
from .copy import NoteCopy
from .database import EACH, Database
from .reread import EarlierParse, Known, follow_quotes, user_of

ROWS_AT_ONCE = 500  # the search index is flushed after each statement, so one holds many rows
_COLUMNS = "passages(key, source, seq, level, chain, place, user, speaker, time, name, branch, ok, call, text)"
_ROW = f"({', '.join('?' * 14)})"
_LATE = 1 << 30  # where later outcomes go in a session, which may still grow
_NOTE_PATH = re.compile(r"""[^\s"'=]+\.md\b""")


_FIRST_NAME = "coalesce(first_name, name)"
_IS_TAKEN = "SELECT 1 FROM sources WHERE name = ?1 OR first_name = ?1"
_PATH_HASH = re.compile(r"~[0-9a-f]{6}(?=(\.\w+)?$)")  # what tells redacted paths apart
_NAMESAKE = "? IN (s.name, substr(s.name, instr(s.name, '/') + 1))"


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
            levels: dict[str, int] = {}
            if is_reread and not is_document(source):
                levels = earlier.levels(source)
                if not levels:
                    reader = ""  # all of it had been forgotten, and this is the only way to tell the next time
                    continue
                known = known or earlier.source_of(source)
            known = register(self.db, source, name, parcel.path, project, known)
            if levels:
                withheld = {passage.key for passage in source.passages} - levels.keys()
                self.db.write_each("INSERT OR IGNORE INTO withheld VALUES(?, ?)", [(known.id, key) for key in withheld])
            if is_document(source):
                self._revise(source, known, is_recut=not has_grown)
            else:
                self._add(source, known, levels)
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
        self.db.write(f"DELETE FROM passages WHERE key IN {EACH}", gone)
        self._add(source, known, {})
        if is_recut:
            follow_quotes(self.db, gone, {key: text for key, text in fresh.items() if key not in self.forgotten})
        # Other clones do not know the forgotten words, so the ledger must name each passage that has them.
        self.ledger.remember({"forgot": [k for k in fresh.keys() - old if self.scrub(fresh[k]) != fresh[k]]})

    def _add(self, source: Source, known: Known, levels: dict[str, int]) -> None:
        """Insert the new passages, and update the positions of the others. Another source's are left alone."""
        scrub, withheld = self.scrub, set(self.db.column("SELECT key FROM withheld WHERE source = ?", known.id))
        so_far, rows, user = "", [], user_of(source)
        for seq, p in enumerate(source.passages):
            key = key_of(p, known.name)
            # A call that waits for its result will change, and a system prompt may be added later.
            if (p.ok is not None or p.text != p.call) and p.speaker != "system":
                so_far = digest(so_far, key)
            if key not in self.forgotten and key not in withheld:
                where = key, known.id, seq, levels.get(key, 0), so_far, scrub(p.place), user
                about = p.speaker, p.time, scrub(p.name), scrub(p.branch), p.ok
                rows.append((*where, *about, scrub(p.call, MARK), scrub(p.text, MARK)))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            statement = f"""INSERT INTO {_COLUMNS} VALUES {", ".join([_ROW] * len(some))}
                ON CONFLICT(key) DO UPDATE SET seq = excluded.seq, chain = excluded.chain, place = excluded.place
                WHERE source = excluded.source"""
            self.db.execute(statement, list(chain(*some)))

    def add_outcome(self, conversation: str, outcome: Passage) -> list[str]:
        """Add an outcome to the end of the one session with this id. Returns a path of each session that has it."""
        query = """SELECT path, s.id, identity, max(seq), chain, user, time FROM sources s
            JOIN holds ON holds.source = s.id JOIN passages p ON p.source = s.id WHERE conversation = ? GROUP BY s.id"""
        found = self.db.execute(query, [digest(conversation)]).fetchall()
        for _, id, identity, seq, so_far, user, time in found if len(found) == 1 else ():
            text = self.scrub(outcome.text, MARK)
            earlier = self.db.column("SELECT text FROM passages WHERE source = ? AND seq >= ? ORDER BY seq", id, _LATE)
            key = digest(identity, outcome.text, str(earlier.count(text)), size=16)  # a grade may be given again
            where = key, id, max(seq + 1, _LATE), 0, digest(so_far, key), "outcome", user
            if earlier[-1:] != [text] and key not in self.forgotten:
                row = *where, "outcome", time, outcome.name, "", outcome.ok, "", text
                self.db.execute(f"INSERT OR IGNORE INTO {_COLUMNS} VALUES {_ROW}", row)
        return [row["path"] for row in found]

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


def is_document(source: Source) -> bool:
    return source.passages[0].speaker == "document"


def identity_of(source: Source, path: str) -> str:
    """A session is known by how and when it starts, wherever it is copied.

    A document is edited, and many chats open with the same greeting, so those with no time of day are known by place.
    """
    if is_document(source):
        return digest(source.name, path)
    first = source.passages[0]
    return digest(source.name, first.key) if _is_timed(first) else digest(source.name, first.key, path)


def key_of(passage: Passage, name: str) -> str:
    """A section changes with its text, heading or date, but not by sliding to another page."""
    return passage.key or digest(
        name, passage.time, re.sub(r"^(p\.|slide) \d+", "", passage.place), passage.text, size=16
    )


def recognise(db: Database, source: Source, name: str, path: str) -> Known | None:
    """The archive's source that this one is, perhaps grown or moved. `name` is the one that it would like."""
    query = f"SELECT id, {_FIRST_NAME} FROM sources WHERE identity = ?"
    row = db.execute(query, [identity_of(source, path)]).fetchone()
    if row:
        return Known(*row)
    if not is_document(source):
        return _same_session(db, source, name, path)
    return _moved_document(db, source, name, path)


def register(db: Database, source: Source, name: str, path: str, project: str, known: Known | None) -> Known:
    """Record what the source says about itself, under a new name unless it is `known`."""
    identity = identity_of(source, path)
    if not known:
        wishes = [name, f"{as_field(Path(path).parent.name)}/{name}"] if is_document(source) else [name]
        wishes += [f"{identity[:4]}/{name}", f"{identity}/{name}"]
        free = next(wish for wish in wishes if not db.column(_IS_TAKEN, wish))
        known = Known(db.column("INSERT INTO sources(name) VALUES(?) RETURNING id", free)[0], free)
    if is_document(source):
        _name_by_path(db, source, name, known.id, identity)
    if source.user:  # whatever project the run names, and with no place by which to join one
        project, source = user_key(source.user), replace(source, folder="", repository="")
    about = [identity, source.title, source.date, json.dumps(source.parties), source.folder]
    about.append(digest(source.conversation))
    touched = json.dumps(sorted(set(source.files))[:200])
    db.execute(
        """UPDATE sources SET identity = ?, title = ?, date = ?, parties = ?, folder = ?, conversation = ?,
        touched = ?, repository = coalesce(?, repository, ''), checkout = NULL WHERE id = ?""",
        [*about, touched, remote_of(source.repository) or None, known.id],
    )
    if project:
        db.execute("UPDATE sources SET project = ?, pinned = 1 WHERE id = ?", [project, known.id])
    db.execute("INSERT OR IGNORE INTO holds VALUES(?, ?)", [path, known.id])
    return known


def _name_by_path(db: Database, source: Source, name: str, id: int, identity: str) -> None:
    """A document that has not moved keeps a longer name, which it has from a run that was given a folder above."""
    db.execute("UPDATE sources SET version = ? WHERE id = ?", [version_of(source), id])
    db.execute(
        f"""UPDATE OR IGNORE sources SET first_name = {_FIRST_NAME}, name = ?1
        WHERE id = ?2 AND (identity IS NOT ?3 OR length(name) < length(?1))""",
        [_path_name(source, name), id, identity],
    )


def _path_name(source: Source, name: str) -> str:
    return f"{source.under}/{name}" if source.under else name


def version_of(source: Source) -> str:
    return digest(*(passage.text for passage in source.passages))


def _is_timed(passage: Passage) -> bool:
    return passage.time[11:19] not in ("", "00:00:00")


def _same_session(db: Database, source: Source, name: str, path: str) -> Known | None:
    """A session of this name that shares a timed message with this one, or that ended on one of its messages."""
    keys = [passage.key for passage in source.passages]
    query = f"""SELECT DISTINCT s.id, s.name FROM passages p JOIN sources s ON s.id = p.source
        WHERE key IN {EACH} AND {_NAMESAKE}"""
    for id, known in db.select(query, keys, name).fetchall():
        last = db.column("SELECT key FROM passages WHERE source = ? ORDER BY seq DESC LIMIT 1", id)[0]
        others = set(db.column("SELECT path FROM holds WHERE source = ?", id)) - {path}
        is_still_elsewhere = any(Path(other).exists() for other in others)
        if _is_timed(source.passages[0]) or (last in keys and not is_still_elsewhere):
            return Known(id, known)
    return None


def _moved_document(db: Database, source: Source, name: str, here: str) -> Known | None:
    """A document that has left its place, and has this text, or this name and much else in common with this one."""
    query = f"""SELECT id, {_FIRST_NAME}, path,
            version IS :version OR (name = :path AND title = :title AND parties = :parties)
        FROM sources JOIN holds ON source = id
        WHERE version = :version OR substr('/' || name, -length(:end)) = :end ORDER BY name = :path DESC"""
    wanted = {"version": version_of(source), "path": _path_name(source, name), "end": f"/{name}"}
    wanted |= {"title": source.title, "parties": json.dumps(source.parties)}
    for id, known, path, is_same in db.execute(query, wanted).fetchall():
        # A redacted path leads nowhere, so it takes over only from itself as it was redacted in place.
        if Path(path).exists() or not (Path(here).exists() or path == _PATH_HASH.sub("", here)):
            continue
        held = set(db.column("SELECT key FROM passages WHERE source = ?", id))
        if is_same or 2 * len(held & {key_of(p, known) for p in source.passages}) > len(held):
            db.execute("DELETE FROM holds WHERE source = ?", [id])
            return Known(id, known)
    return None
