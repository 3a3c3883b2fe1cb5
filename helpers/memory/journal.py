"""Every write is a journalled changeset: recorded whole, then carried out, so it survives a kill and can be undone."""

import difflib
from datetime import datetime
from typing import NamedTuple

from ..core.merge import merge
from ..core.redact import redact
from .db.copy import NoteCopy
from .db.projects import Projects
from .notes.folder import bytes_of, text_of
from .notes.note import Note
from .notes.quotes import HEADING, QUOTES

Texts = dict[str, str | None]  # by path; None for no file
UNDO_DEPTH = 30
_FINAL = {"undo", "forget", "clean", "views", "rename"}  # the labels of changesets that cannot be undone


def diff(before: Texts, after: Texts) -> str:
    """A unified diff of the notes."""
    lines: list[str] = []
    for path in sorted(filter(_is_note, after)):
        old, new = (before.get(path) or "").splitlines(), (after[path] or "").splitlines()
        lines += difflib.unified_diff(old, new, path, path, n=1, lineterm="")
    return redact("\n".join(lines))


class Edit(NamedTuple):
    """A file's bytes before and after a changeset. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None


class Step(NamedTuple):
    """A changeset, as the journal lists it."""

    number: int
    label: str
    time: str
    state: str


class Journal:
    """A changeset is `writing` until all its files are written. Then it is `applied`, or `final`, or later `undone`."""

    def __init__(self, copy: NoteCopy) -> None:
        self.copy, self.folder, self.db = copy, copy.folder, copy.db

    def write(self, label: str, before: Texts, after: Texts) -> None:
        if after:
            self.record(label, before, after)
            self.carry_out()

    def record(self, label: str, before: Texts, after: Texts) -> int:
        """Record a changeset and return its number. `before` is what the new texts were made from."""
        edits = []
        for path, text in after.items():
            old = self.folder.read_bytes(path)
            if path in before and before[path] != _text(old):  # someone wrote while the draft was made
                text = merge(before[path] or "", text or "", _text(old) or "")
            edit = Edit(path, old, None if text is None else bytes_of(text, old))
            edits.append(_only_changed_lines(edit) if path == QUOTES else edit)
        if label in ("move", "rename"):  # replaying an earlier night would take it back
            self.copy.state.applied.clear()
        return self._add(label, edits)

    def _add(self, label: str, edits: list[Edit]) -> int:
        now = datetime.now().isoformat(timespec="seconds")
        with self.db:
            (run,) = self.db.column("INSERT INTO runs VALUES(NULL, ?, ?, 'writing') RETURNING id", label, now)
            self.db.executemany("INSERT INTO edits VALUES(?, ?, ?, ?)", [(run, *edit) for edit in edits])
        return run

    def edits(self, run: int) -> list[Edit]:
        return [Edit(*row) for row in self.db.execute("SELECT path, before, after FROM edits WHERE run = ?", [run])]

    def unfinished(self) -> list[tuple[int, str]]:
        return self.db.execute("SELECT id, label FROM runs WHERE state = 'writing' ORDER BY id").fetchall()

    def carry_out(self) -> None:
        """Write the files of every recorded changeset. Safe to repeat."""
        for run, label in self.unfinished():
            self.db.execute("PRAGMA wal_checkpoint")  # the record must reach the disk before any note changes
            edits = self.edits(run)
            for edit in edits:
                self.folder.put(edit.path, self._result(edit))
            self.copy.refresh()
            # A night that changed no note is no step to take back, but a person's decision is.
            is_step = label in ("move", "review") or any(_is_note(edit.path) for edit in edits)
            state = "applied" if is_step and label not in _FINAL else "final"
            with self.db:
                self.db.execute("UPDATE runs SET state = ? WHERE id = ?", [state, run])
                self.prune(UNDO_DEPTH)

    def prune(self, keep: int) -> None:
        """Keep the files' old versions only for this many changesets."""
        applied = "SELECT id FROM runs WHERE state = 'applied' ORDER BY id DESC"
        self.db.execute(f"UPDATE runs SET state = 'final' WHERE id IN ({applied} LIMIT -1 OFFSET ?)", [keep])
        self.db.execute("DELETE FROM edits WHERE run IN (SELECT id FROM runs WHERE state IN ('final', 'undone'))")

    def latest_step(self, undone_too: bool = False) -> Step:
        """Return the latest changeset that can be undone, or a forget that came after it. Step 0 means none."""
        query = "SELECT * FROM runs WHERE state IN ('applied', ?) OR label = 'forget' ORDER BY id DESC"
        row = self.db.select(query, "undone" if undone_too else None).fetchone()
        return Step(*row) if row else Step(0, "", "", "")

    def steps_after(self, number: int) -> list[Step]:
        return [Step(*row) for row in self.db.execute("SELECT * FROM runs WHERE id > ? ORDER BY id", [number])]

    def last_number(self) -> int:
        return self.db.column("SELECT coalesce(max(id), 0) FROM runs")[0]

    def diff_of(self, run: int) -> str:
        """Return what a changeset that can still be undone did to the notes."""
        edits = self.edits(run)
        return diff({one.path: _text(one.before) for one in edits}, {one.path: _text(one.after) for one in edits})

    def reverse(self, run: int) -> int:
        """Drop a changeset's evidence, and record the one that takes it back. Returns that one's number."""
        self.db.execute("UPDATE runs SET state = 'undone' WHERE id = ?", [run])
        self.db.execute("DELETE FROM evidence WHERE run = ?", [run])
        Projects(self.db).take_back(run)
        return self._add("undo", [Edit(edit.path, edit.after, edit.before) for edit in self.edits(run)])

    def _result(self, edit: Edit) -> bytes | None:
        """What the file should hold: the edit, merged with anything written since it was recorded."""
        now = self.folder.read_bytes(edit.path)
        if edit.path == QUOTES:
            return _with_changed_lines(edit, now)
        if now in (edit.before, edit.after):
            return edit.after
        theirs = Note(edit.path, _text(now) or "")
        merged = merge(_text(edit.before) or "", _text(edit.after) or "", theirs.text)
        if not merged.strip():
            return None
        if edit.after is None and not Note(edit.path, merged).body:  # the lines that are left keep their project
            merged = "\n".join([*theirs.lines[: theirs.body], merged])
        return bytes_of(merged, now)


def _is_note(path: str) -> bool:
    return path.endswith(".md")


def _only_changed_lines(edit: Edit) -> Edit:
    """The quotes are one large, sorted set of lines, so the journal keeps only those that go and those that come."""
    before, after = _lines(edit.before), _lines(edit.after)
    return Edit(edit.path, edit.before and _joined(before - after), edit.after and _joined(after - before))


def _with_changed_lines(edit: Edit, now: bytes | None) -> bytes | None:
    lines = (_lines(now) - _lines(edit.before)) | _lines(edit.after)
    return _joined(lines | _lines(HEADING.encode())) if lines else None


def _lines(data: bytes | None) -> set[bytes]:
    return set(filter(None, (data or b"").splitlines()))


def _joined(lines: set[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in sorted(lines))


def _text(data: bytes | None) -> str | None:
    return None if data is None else text_of(data)
