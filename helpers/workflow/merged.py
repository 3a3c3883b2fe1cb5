"""Has the organizer weigh the facts that a git merge brought in against the ones that were here."""

from dataclasses import replace

from ..core.lines import last_day
from ..core.types import Change, Fact, Json
from ..memory.store import Store
from .organize import Organizer

NEAR = 12


def weigh_arrivals(organizer: Organizer) -> tuple[list[Change], Json]:
    """The changes, and what to save with them so that no fact is weighed twice."""
    store = organizer.work.store
    shelf, level = store.state.weighed, str(organizer.work.level)
    arrived, saved = {f"{fact.id} {last_day(fact)}": fact for fact in store.from_other_clones()}, shelf.get(level)
    if saved is None:  # a fresh clone does not pay to weigh the whole store
        fresh = store.plainly_new() if arrived else set()
        saved = [key for key, fact in arrived.items() if fact.id not in fresh]
    weighed = set(saved)
    new = [fact for key, fact in arrived.items() if key not in weighed]
    organized = organizer.run(new, [other for fact in new for other in _beside(store, fact)])
    known = {fact.id: fact for fact in store.facts() if fact.grade} if organized.changes else {}
    changes = [
        _the_same_in_every_clone(replace(change, fact=known[change.fact.id]), known[id])
        for change in organized.changes
        for id in change.targets
        if id in known and id != change.fact.id
    ]
    changes.sort(key=lambda change: last_day(change.fact))
    unanswered = {fact.id for fact in organized.unanswered}
    return changes, {shelf.prefix + level: [key for key, fact in arrived.items() if fact.id not in unanswered]}


def _beside(store: Store, fact: Fact) -> list[Fact]:
    """The nearest facts in its own note. After a merge, doubles would crowd them out of the organizer's own search."""
    return [other for other in store.related(fact.text, fact.project, NEAR, matching=True) if other.note == fact.note]


def _the_same_in_every_clone(change: Change, other: Fact) -> Change:
    """Two clones may each weigh the other's fact. If each preferred its own, their merge would keep neither."""
    earlier, later = sorted([change.fact, other], key=lambda fact: (last_day(fact), fact.id))
    if change.action == "duplicate":
        return Change("fold", later, [earlier.id])
    is_ordered = last_day(earlier) < last_day(later)  # a tag gives only the day
    return replace(change, action=change.action if is_ordered else "conflict", fact=later, targets=[earlier.id])
