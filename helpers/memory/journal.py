"""Every write is a journalled changeset: recorded whole, then carried out, so it survives a kill and can be undone."""

import difflib

from ..core.redact import redact
from ..core.types import Json
from .db.catalog import Catalog
from .db.runs import Edit, Runs, Stage
from .db.state import State
from .notes.folder import ATTRIBUTES, LEDGER, Folder, bytes_of, text_of
from .notes.merge import merge
from .notes.note import Note
from .notes.quotes import HEADING, QUOTES

Texts = dict[str, str | None]  # by path; None for no file
UNDO_DEPTH = 30
DECLINE = "decline"  # the label of a review in which nothing was approved
_RECORDS = {LEDGER, QUOTES}  # these travel, but are not notes
_FINAL = {"undo", "forget", "views", "rename"}  # the labels of changesets that cannot be undone
_ENDS_REPLAY = {"move", "rename", "forget"}  # replaying an earlier changeset would take these back


def diff(before: Texts, after: Texts) -> str:
    """A unified diff of the notes."""
    lines: list[str] = []
    for path in sorted(after.keys() - _RECORDS - {ATTRIBUTES}):
        old, new = (before.get(path) or "").splitlines(), (after[path] or "").splitlines()
        lines += difflib.unified_diff(old, new, path, path, n=1, lineterm="")
    return redact("\n".join(lines))


class Journal:
    def __init__(self, folder: Folder, runs: Runs, catalog: Catalog, state: State) -> None:
        self.folder, self.runs, self.catalog, self.state = folder, runs, catalog, state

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
        return self.runs.add(label, edits)

    def carry_out(self) -> None:
        """Write the files of every recorded changeset. Safe to repeat."""
        for run, label in self.runs.unfinished():
            self.runs.flush()  # before any note changes
            edits, forgotten = self.runs.edits(run), self.state.what_was_forgotten()
            for edit in edits:
                result = self._result(edit)
                self.folder.put(edit.path, result if edit.path in _RECORDS else forgotten.without_in(result))
            paths = {edit.path for edit in edits}
            self.catalog.refresh(ours=paths)
            can_be_undone = label in ("move", DECLINE) or (label not in _FINAL and paths - _RECORDS)
            self.runs.set_stage(run, Stage.APPLIED if can_be_undone else Stage.FINAL)
            self.runs.prune(UNDO_DEPTH)
            if label in _ENDS_REPLAY:
                self.state.applied.clear()

    def keep_for_replay(self, run: int, changeset: Json) -> None:
        """Keep the latest changesets, to apply again if git discards them."""
        self.state.applied[str(run)] = changeset
        for old in list(self.state.applied)[:-UNDO_DEPTH]:
            del self.state.applied[old]

    def undo(self) -> str:
        """Take back the latest changeset, keeping whatever was written since. Returns the diff."""
        latest = self.runs.latest_applied()
        if not latest:
            return ""
        if self.runs.label(latest) == DECLINE:  # it is for good, and whoever regrets it does not mean the run before
            self.runs.set_stage(latest, Stage.FINAL)
            return ""
        before = {edit.path: self.folder.read(edit.path) for edit in self.runs.edits(latest)}
        del self.state.applied[str(latest)]
        self.runs.reverse(latest)
        self.carry_out()
        return diff(before, {path: self.folder.read(path) for path in before})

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
