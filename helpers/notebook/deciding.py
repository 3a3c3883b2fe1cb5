"""The cell that approves, declines or undoes. A decision counts only if it came after the cell showed its subject."""

import shlex

from IPython.display import display

from .. import show
from ..core.errors import UsageError
from ..memory.store import Store
from ..show.view import plain

Decision = str | list[int]


class DecisionCell:
    def __init__(self) -> None:
        self.shown: object = None  # the state of the store when the cell last ran
        self.held: Decision = ""  # and the decision that was in the cell then

    def run(self, store: Store, decision: Decision) -> str:
        """Carry out a new decision, say what it did, and show what can be decided next. Returns the diff."""
        diff = ""
        if decision != "" and (decision == self.held or _state_of(store) != self.shown):
            print("Nothing was done, because this decision was in the cell before what is below was shown.")
            print('Run the cell with decision = "", and then decide.')
        elif decision == "undo" and (reason := store.why_no_undo()):
            print(f"Nothing was undone, because {reason}.")
        elif decision != "":
            diff = _undo(store) if decision == "undo" else _review(store, decision)
        self.shown, self.held = _state_of(store), decision
        display(show.waiting(store.pending()) + show.next_undo(store))
        return diff


def _state_of(store: Store) -> object:
    waiting = list(map(str, store.pending(is_shown=False)))
    return waiting, store.journal.latest_step()


def _undo(store: Store) -> str:
    undone, diff = show.step_name(store.journal.latest_step()), store.undo()
    print(f"Undid {undone}. What it read still counts as read.")
    print(f"To have it read again, run: dream undo --redream --store {shlex.quote(plain(store.path))}")
    return diff


def _review(store: Store, decision: Decision) -> str:
    is_numbers = isinstance(decision, list) and all(isinstance(number, int) for number in decision)
    if not is_numbers and decision not in ("approve", "decline"):
        raise UsageError('a decision is "approve", "decline", "undo", or a list of numbers such as [1, 3]')
    if not store.waiting():
        raise UsageError("nothing is waiting for review")
    before = store.journal.last_number()
    outcome = store.apply(decision if isinstance(decision, list) else None if decision == "approve" else [])
    display(show.reviewed(store.decisions_after(before)))
    return outcome.diff
