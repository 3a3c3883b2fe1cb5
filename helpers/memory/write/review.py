"""Changes that wait for a person. They are drafted when they are applied, and a number always means one change."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

from ...core.changeset import Changeset, Decided, Outcome, Pending
from ...core.errors import DreamError, UsageError
from ...core.text import grouped
from ...core.types import Change
from ..db.view import IS_PROJECT
from ..journal import diff
from ..notes.quotes import line_mark
from .writer import Writer

DECISIONS_KEPT = 1000  # from earlier reviews, for the reports


@dataclass
class Review:
    """Its passages stay unread until all is decided, so a later run proposes the same again from the saved replies."""

    changeset: Changeset = field(default_factory=Changeset)
    numbers: list[int] = field(default_factory=list)  # one for each change
    shown: list[int] = field(default_factory=list)
    last: int = 0  # the highest number given so far
    decided: list[str] = field(default_factory=list)  # marks of the lines that no longer wait

    @classmethod
    def of(cls, writer: Writer) -> "Review":
        saved = writer.state.review.get()
        if not saved:
            return cls()
        review = replace(cls(**saved), changeset=Changeset.from_json(saved["changeset"]))
        if own := writer.catalog.own_projects(*writer.archive.projects.pinned()):
            review._keep_to({"", *own, *writer.catalog.scopes(f"NOT {IS_PROJECT}")}, writer)
        return review

    def _keep_to(self, own: set[str], writer: Writer) -> None:
        """Leave out what came from projects that the store has ceased to take. Their passages stay unread."""
        theirs = {one.key for one in writer.archive.passages(self.changeset.read) if one.project not in own}
        kept = {
            number: change
            for number, change in self.changes.items()
            if change.fact.project in own and theirs.isdisjoint(one.key for one in change.fact.evidence)
        }
        self.numbers, self.shown = list(kept), [one for one in self.shown if one in kept or one not in self.numbers]
        read = [key for key in self.changeset.read if key not in theirs]
        self.changeset = replace(self.changeset, changes=list(kept.values()), read=read)

    @property
    def changes(self) -> dict[int, Change]:
        return dict(zip(self.numbers, self.changeset.changes, strict=True))


def hold(writer: Writer, changeset: Changeset, is_shown: bool) -> Outcome:
    """Add a run's changes to the review, and show what they would do. A change that was waiting keeps its number."""
    review = Review.of(writer)
    waiting = review.changes
    numbers = grouped(waiting, lambda number: _identity(waiting[number]))
    changes = _from_other_sources(review, set(changeset.read))
    if changes:
        changeset = _joined(review.changeset, changeset)
    for change in changeset:
        if numbers[_identity(change)]:
            changes[numbers[_identity(change)].pop(0)] = change
        elif line_mark(change.fact) not in review.decided:
            review.last += 1
            changes[review.last] = change
    if is_shown or not review.numbers:
        review.shown = list(changes)
    review.changeset, review.numbers = replace(changeset, changes=list(changes.values())), list(changes)
    writer.state.review.set(asdict(review))
    if not changes:
        return decide(writer, [], [])
    draft = writer.draft(review.changeset.approved())
    return Outcome(diff(draft.before, draft.texts()), draft.counts)


def pending(writer: Writer, is_shown: bool) -> list[Pending]:
    """List the waiting changes. If a person `is_shown` them, `apply` covers these and no later ones."""
    changes = Review.of(writer).changes
    if changes and is_shown:
        writer.state.mark_shown(list(changes))
    texts = {fact.id: fact.text for fact in (*writer.catalog.facts(), *(one.fact for one in changes.values()))}
    found = []
    for number, change in sorted(changes.items()):
        others = [texts[id] for id in change.targets if id in texts and texts[id] != change.fact.text]
        found.append(Pending(number, change.action, change.fact, others))
    return found


def apply(writer: Writer, numbers: Collection[int] | None) -> Outcome:
    """Approve these changes, or all that were shown, and decline the others that were shown."""
    review = Review.of(writer)
    if numbers is None and set(review.shown) - set(review.numbers):
        raise DreamError("a later run has replaced some of the changes that were shown; list them again")
    shown = set(review.shown) & set(review.numbers)
    approved = shown if numbers is None else set(numbers)
    return decide(writer, approved, shown - approved)


def decide(writer: Writer, approved: Collection[int], declined: Collection[int]) -> Outcome:
    """Apply some changes and decline others. The rest go on waiting."""
    review = Review.of(writer)
    changes, decided = review.changes, {*approved, *declined}
    if not review.last:
        return Outcome("", Counter())
    for number in sorted(decided - changes.keys()):
        if 0 < number <= review.last:
            raise UsageError(f"change {number} was decided, or a later run replaced it; list the changes again")
        raise UsageError(f"the waiting changes are numbered 1 to {review.last}")
    rest = {number: change for number, change in changes.items() if number not in decided}
    chosen = replace(review.changeset, changes=[change for number, change in changes.items() if number in approved])
    step, record = writer.journal.last_number() + 1, writer.state.decisions.get()[-DECISIONS_KEPT:]
    for number in sorted(decided):
        record.append(Decided(step, number, changes[number].action, changes[number].fact.text, number in approved))
    chosen.save = chosen.save | {writer.state.decisions.name: record}
    if rest:
        review.changeset, review.numbers = replace(review.changeset, changes=list(rest.values())), list(rest)
        review.shown = [number for number in review.shown if number in rest]
        review.decided += [line_mark(changes[number].fact) for number in decided]
        chosen = replace(chosen, read=[], spent=[], save=chosen.save | {"review": asdict(review)})
    else:
        chosen = replace(chosen, spent=[*chosen.spent, "review"], is_partial=bool(review.decided))
    return writer.commit(chosen.approved(), [changes[number] for number in sorted(declined)], "review")


def _identity(change: Change) -> tuple[object, ...]:
    """Return all that a person's approval rests on."""
    fact = change.fact
    return change.action, fact.project, fact.text, fact.grade, fact.who, *sorted(fact.flags), *sorted(change.targets)


def _from_other_sources(review: Review, read: set[str]) -> dict[int, Change]:
    """Return the waiting changes that a run could not propose again, since it did not read their passages."""
    is_superseded = read >= set(review.changeset.read)

    def stands(change: Change) -> bool:
        cited = {evidence.key for evidence in change.fact.evidence}
        return cited.isdisjoint(read) if cited else not is_superseded

    return {number: change for number, change in review.changes.items() if stands(change)}


def _joined(old: Changeset, new: Changeset) -> Changeset:
    read, also_read = set(new.read), set(old.read) - set(new.read)
    # A mark ends with its passage's key, and the later reading decides.
    return replace(
        new,
        pages=[page for page in old.pages if page not in new.pages] + new.pages,
        read=[*new.read, *sorted(also_read)],
        level=min(old.level, new.level) if also_read else new.level,
        spent=sorted({*old.spent, *new.spent}),
        fixed=sorted({*old.fixed, *new.fixed}),
        save={name: value for name, value in old.save.items() if name.rpartition(" ")[2] not in read} | new.save,
    )
