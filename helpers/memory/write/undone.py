"""Keeps an undone night out of the notes. A git merge brings its lines back if another clone wrote next to them."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...core.lines import last_day
from ...core.types import Change, Fact
from ..db.catalog import Catalog
from ..db.state import Slot, State
from ..notes.ledger import ledger_hash
from ..notes.quotes import line_mark, wording


class Undone:
    def __init__(self, catalog: Catalog, state: State) -> None:
        self.catalog, self.state = catalog, state
        self.marks = Slot[dict[str, list[str]]](catalog.db, "undone lines", {})  # by the ledger's hash before each undo

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """Remember the lines that go meanwhile."""
        ledger, before = ledger_hash(self.catalog.folder), self.catalog.facts()
        yield
        if self.catalog.folder.is_in_git:
            undone, left = self.marks.get(), set(map(wording, self.catalog.facts()))
            gone = [_mark(fact) for fact in before if fact.grade and wording(fact) not in left]
            self.marks.set(undone | {ledger: undone.get(ledger, []) + gone})

    def withdrawals(self) -> list[Change]:
        """For the lines that a merge brought back. With a ledger that this clone has had, a person put them back."""
        undone = self.marks.get()
        if not undone or ledger_hash(self.catalog.folder) in (self.state.ledger_left.get(), *undone):
            return []
        marks = set().union(*undone.values())
        returned = [fact for fact in self.catalog.facts() if _mark(fact) in marks]
        return [Change("withdraw", fact, [fact.id], "its run was undone") for fact in returned]

    def accept_present(self) -> None:
        """A line that stands after a write was put back or learned again, so no later merge takes it out."""
        if undone := self.marks.get():
            present = set(map(_mark, self.catalog.facts()))
            self.marks.set({ledger: sorted(set(marks) - present) for ledger, marks in undone.items()})


def _mark(fact: Fact) -> str:
    """A line that a teammate's session has confirmed since is another line, and stays."""
    return f"{line_mark(fact)}@{last_day(fact)}"
