"""Which source is this? Facts cite a source by a short name, which must be unique and survive a move."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.lines import as_field
from ...core.text import digest
from ...core.types import Passage, Source
from ...core.users import user_key
from ..places.git import remote_of
from .database import EACH, Database

_FIRST_NAME = "coalesce(first_name, name)"
_IS_TAKEN = "SELECT 1 FROM sources WHERE name = ?1 OR first_name = ?1"
_PATH_HASH = re.compile(r"~[0-9a-f]{6}(?=(\.\w+)?$)")  # what tells redacted paths apart
_NAMESAKE = "? IN (s.name, substr(s.name, instr(s.name, '/') + 1))"


class Known(NamedTuple):
    id: int
    name: str  # its first, from which its passages' keys are made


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
    touched = json.dumps(sorted(set(source.files))[:200])
    db.execute(
        """UPDATE sources SET identity = ?, title = ?, date = ?, parties = ?, folder = ?, touched = ?,
        repository = coalesce(?, repository, ''), checkout = NULL WHERE id = ?""",
        [*about, touched, remote_of(source.repository) or None, known.id],
    )
    if project:
        db.execute("UPDATE sources SET project = ?, pinned = 1 WHERE id = ?", [project, known.id])
    db.execute("INSERT OR IGNORE INTO holds VALUES(?, ?)", [path, known.id])
    return known


def _name_by_path(db: Database, source: Source, name: str, id: int, identity: str) -> None:
    """A document that has not moved keeps a longer name, which it has from a run that was given a folder above."""
    db.execute("UPDATE sources SET version = ? WHERE id = ?", [_version(source), id])
    db.execute(
        f"""UPDATE OR IGNORE sources SET first_name = {_FIRST_NAME}, name = ?1
        WHERE id = ?2 AND (identity IS NOT ?3 OR length(name) < length(?1))""",
        [_path_name(source, name), id, identity],
    )


def _path_name(source: Source, name: str) -> str:
    return f"{source.under}/{name}" if source.under else name


def _version(source: Source) -> str:
    return digest(*(passage.text for passage in source.passages))


def _is_timed(passage: Passage) -> bool:
    return passage.time[11:19] not in ("", "00:00:00")


def _same_session(db: Database, source: Source, name: str, path: str) -> Known | None:
    """A session of this name that shares a timed message with this one, or that ended on one of its messages."""
    keys = [passage.key for passage in source.passages]
    query = f"""SELECT DISTINCT s.id, s.name FROM passages p JOIN sources s ON s.id = p.source
        WHERE key IN {EACH} AND {_NAMESAKE}"""
    for id, known in db.execute(query, [json.dumps(keys), name]).fetchall():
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
    wanted = {"version": _version(source), "path": _path_name(source, name), "end": f"/{name}"}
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
