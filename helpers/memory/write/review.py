"""Changes that wait for a person. A number means one change for as long as the review lasts."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

from ...core.changeset import Changeset, Outcome
from ...core.errors import DreamError, UsageError
from ...core.lines import parse_line, tag
from ...core.markup import unescape
from ...core.text import digest
from ...core.types import Change, Fact, Json, Page
from ..journal import DECLINE, diff
from ..notes.forgotten import Forgotten
from ..notes.note import is_index
from .draft import Draft
from .writer import Writer


@dataclass
class Pending:
    """A waiting change, as a person is shown it."""

    number: int
    action: str
    fact: Fact
    bears_on: list[str]  # the texts of the facts that it would replace, dispute or confirm

    def __str__(self) -> str:
        scope = f"in {self.fact.project}" if self.fact.project else "in every project"
        first = f"{self.number}. {self.action}: {self.fact.text}{tag(self.fact) if self.fact.grade else ''} {scope}"
        return "\n".join([first, *(f"     bears on: {text}" for text in self.bears_on)])


@dataclass
class _Held:
    changeset: Changeset = field(default_factory=Changeset)
    numbers: list[int] = field(default_factory=list)  # one for each change
    shown: list[int] = field(default_factory=list)
    last: int = 0  # the highest number given so far
    seen: dict[str, str] = field(default_factory=dict)  # a hash of each note that the changes were drafted on

    @property
    def changes(self) -> dict[int, Change]:
        return dict(zip(self.numbers, self.changeset.changes, strict=True))


class Review:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.slot = writer, writer.state.review

    def _load(self) -> _Held:
        return _held(self.slot.get())

    def _save(self, held: _Held) -> Draft:
        draft = self.writer.draft(held.changeset.approved())
        held.seen = {path: digest(text or "") for path, text in draft.before.items() if not is_index(path)}
        self.slot.set(asdict(held))
        return draft

    def hold(self, changeset: Changeset, is_shown: bool) -> Outcome:
        """Keep a changeset. Its passages stay unread, so a later run folds them in again at no cost."""
        held = self._load()
        free = defaultdict(list)
        for number, change in held.changes.items():
            free[_identity(change)].append(number)
        is_first, changes = not held.numbers, {}
        for change in changeset:
            if free[_identity(change)]:
                changes[free[_identity(change)].pop(0)] = change
            else:
                held.last += 1
                changes[held.last] = change
        kept = _left_out_of(changeset, held)
        changes = {number: change for number, change in kept.items() if number not in changes} | changes
        if kept:
            changeset = _joined(held.changeset, changeset)
        held.changeset, held.numbers = replace(changeset, changes=list(changes.values())), list(changes)
        if is_shown or is_first:
            held.shown = held.numbers
        draft = self._save(held)
        pages = {path: note.page for path, note in draft.notes.items()}
        return Outcome(_numbered(diff(draft.before, draft.texts()), changes, pages), draft.counts)

    def pending(self) -> list[Pending]:
        changes = self._load().changes
        texts = {fact.id: fact.text for fact in (*self.writer.catalog.facts(), *(c.fact for c in changes.values()))}
        found = []
        for number, change in sorted(changes.items()):
            others = [texts[id] for id in change.targets if id in texts and texts[id] != change.fact.text]
            found.append(Pending(number, change.action, change.fact, others))
        return found

    def mark_shown(self, numbers: list[int]) -> None:
        with self.writer.db as db:
            db.execute("BEGIN IMMEDIATE")  # a run may be adding to the review
            if saved := self.slot.get():
                self.slot.set(saved | {"shown": numbers})

    def apply(self, numbers: Collection[int] | None) -> Outcome:
        """Approve these changes, or all that were shown, and decline the others that were shown."""
        held = self._load()
        if numbers is None and set(held.shown) - set(held.numbers):
            raise DreamError("a later run has replaced some of the changes that were shown; list them again")
        shown = set(held.shown) & set(held.numbers)
        approved = shown if numbers is None else set(numbers)
        return self.decide(approved, shown - approved)

    def decide(self, approved: Collection[int], declined: Collection[int]) -> Outcome:
        """Apply some changes and refuse others for good. The rest go on waiting."""
        held = self._load()
        changes, decided = held.changes, {*approved, *declined}
        if not changes:
            return Outcome("", Counter())
        for number in sorted(decided - changes.keys()):
            if 0 < number <= held.last:
                raise UsageError(f"change {number} was decided, or a later run replaced it; list the changes again")
            raise UsageError(f"the waiting changes are numbered 1 to {held.last}")
        rest = {number: change for number, change in changes.items() if number not in decided}
        chosen = replace(held.changeset, changes=[change for number, change in changes.items() if number in approved])
        self._check_notes(held, chosen)
        # The rest are drafted on the same notes, so a note that had changed still stops them.
        stale = {path: seen for path, seen in held.seen.items() if seen != digest(self.writer.folder.read(path) or "")}
        left = _Held(Changeset(list(rest.values()), chosen.pages, level=chosen.level), list(rest), last=held.last)
        left.shown = [number for number in held.shown if number in rest]
        if rest:
            chosen.save = chosen.save | {self.slot.name: asdict(left)}
        else:
            chosen.spent = [*chosen.spent, self.slot.name]
        refused = [changes[number] for number in declined]
        outcome = self.writer.commit(chosen.approved(), refused, "dream" if approved else DECLINE)
        if rest:
            self._save(left)
            self.slot.set(asdict(replace(left, seen=left.seen | stale)))
        applied = {number: changes[number] for number in approved}
        return replace(outcome, diff=_numbered(outcome.diff, applied, self.writer.catalog.pages()))

    def keep_irreplaceable(self, saved: Json, forgotten: Forgotten, barred: set[str]) -> None:
        """After a forget has dropped this review, hold again what it spared and no later run would propose.

        Those are the changes that were left waiting when others from the same passages were applied.
        """
        held = _held(saved)

        def stays(change: Change) -> bool:
            keys, text = {one.key for one in change.fact.evidence}, json.dumps(asdict(change), ensure_ascii=False)
            is_spared = keys.isdisjoint(barred) and change.fact.id not in barred and forgotten.scrub(text) == text
            return bool(keys) and keys.isdisjoint(held.changeset.read) and is_spared

        kept = {number: change for number, change in held.changes.items() if stays(change)}
        if kept:
            changeset = Changeset(list(kept.values()), level=held.changeset.level)
            self._save(_Held(changeset, list(kept), [one for one in held.shown if one in kept], held.last))

    def _check_notes(self, held: _Held, chosen: Changeset) -> None:
        # A note that was deleted, or lost its target line, is not in the new draft, so all count when all are chosen.
        touched = held.seen.keys() if len(chosen) == len(held.numbers) else self.writer.draft(chosen).before.keys()
        for path in sorted(held.seen.keys() & touched):
            if held.seen[path] != digest(self.writer.folder.read(path) or ""):
                raise DreamError(
                    f"{path} has changed since the review; run with --review again, which reuses the saved replies"
                )


def _held(saved: Json) -> _Held:
    if not saved:
        return _Held()
    changeset = Changeset.from_json(saved["changeset"])
    numbers = list(range(1, len(changeset) + 1))  # as format 1 numbered them
    values: Json = {"numbers": numbers, "shown": numbers, "last": len(numbers), **saved, "changeset": changeset}
    return _Held(**values)


def _identity(change: Change) -> tuple[object, ...]:
    """All that a person's approval rests on."""
    fact = change.fact
    return change.action, fact.project, fact.text, fact.grade, fact.who, *sorted(fact.flags), *sorted(change.targets)


def _left_out_of(new: Changeset, held: _Held) -> dict[int, Change]:
    """The waiting changes that rest on passages which the new run did not read, as when it was given other sources."""
    read = set(new.read)
    is_superseded = read >= set(held.changeset.read)

    def stands(change: Change) -> bool:
        cited = {evidence.key for evidence in change.fact.evidence}
        return cited.isdisjoint(read) if cited else not is_superseded

    return {number: change for number, change in held.changes.items() if stands(change)}


def _joined(old: Changeset, new: Changeset) -> Changeset:
    also_read = set(old.read) - set(new.read)
    return replace(
        new,
        pages=[page for page in old.pages if page not in new.pages] + new.pages,
        read=[*new.read, *sorted(also_read)],
        level=min(old.level, new.level) if also_read else new.level,
        spent=sorted({*old.spent, *new.spent}),
    )


def _numbered(unified: str, changes: dict[int, Change], pages: dict[str, Page]) -> str:
    """The diff, in which each line that a change writes ends with the change's number."""
    numbers = defaultdict(list)
    for number, change in sorted(changes.items()):
        for id in dict.fromkeys([change.fact.id, *change.targets]):
            numbers[id].append(str(number))
    lines, project = [], ""
    for line in unified.splitlines():
        if line.startswith("+++ ") and line[4:] in pages:
            project = pages[line[4:]].project
        mine = numbers.get(parse_line(unescape(line[1:]), project).id) if line.startswith("+") else None
        lines.append(f"{line}  ← {', '.join(mine)}" if mine else line)
    return "\n".join(lines)
