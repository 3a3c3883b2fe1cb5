"""Every write is a journalled changeset: recorded whole, then carried out, so it survives a kill and can be undone."""

import difflib

from ..core.merge import merge
from ..core.redact import redact
from .db.copy import NoteCopy
from .db.runs import Edit, Runs, Stage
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


class Journal:
    def __init__(self, copy: NoteCopy) -> None:
        self.copy, self.folder, self.runs = copy, copy.folder, Runs(copy.db)

    def write(self, label: str, before: Texts, after: Texts) -> None:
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
        return self.runs.add(label, edits)

    def carry_out(self) -> None:
        """Write the files of every recorded changeset. Safe to repeat."""
        for run, label in self.runs.unfinished():
            self.runs.flush()  # before any note changes
            edits = self.runs.edits(run)
            for edit in edits:
                self.folder.put(edit.path, self._result(edit))
            self.copy.refresh()
            # A night that changed no note is no step to take back, but a person's decision is.
            is_step = label in ("move", "review") or any(_is_note(edit.path) for edit in edits)
            self.runs.set_stage(run, Stage.APPLIED if is_step and label not in _FINAL else Stage.FINAL)
            self.runs.prune(UNDO_DEPTH)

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
