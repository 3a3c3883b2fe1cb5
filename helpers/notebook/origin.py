"""Stops a cell that would use or show something out of date, and says which cell to run."""

from collections import Counter
from typing import NoReturn

from IPython.core.getipython import get_ipython

from ..core.errors import UsageError
from ..memory.store import Store
from ..workflow.report import Report, RunState

SET_UP_CELL = "the set-up cell, which calls `notebook.start`"
READ_CELL = "the cell that calls `read()`"
set_ups = Counter[str]()  # how often each notebook's set-up has begun


class Origin:
    """The set-up and the notebook's variables that a result was made from, and the cell that makes it anew."""

    def __init__(self, notebook: str, cell: str, *variables: str) -> None:
        self.notebook, self.cell, self.set_up = notebook, cell, set_ups[notebook]
        self.values = {name: _value_of(name) for name in variables}

    def check(self) -> None:
        """Raise if any of them has changed."""
        if set_ups[self.notebook] != self.set_up:
            self.stop("the set-up cell has been run again")
        for name, value in self.values.items():
            if _value_of(name) != value:
                self.stop(f"{name} has changed")

    def stop(self, why: str) -> NoReturn:
        raise UsageError(f"this cell is out of date, because {why}. Run the cells from {self.cell}.")


def why_outdated(report: Report, for_a_phase: bool) -> str:
    """Say why a run may no longer be shown, or `for_a_phase` why it may not go on. Returns "" if it may."""
    since = {step.label for step in Store(report.store).journal.steps_after(report.step)}
    if "forget" in since:
        return "something has been forgotten"
    if for_a_phase and report.state != RunState.ESTIMATED:
        return "its run is over"
    return "a change to the notes has been undone" if for_a_phase and "undo" in since else ""


def _value_of(variable: str) -> str:
    shell = get_ipython()
    return repr(shell.user_ns.get(variable)) if shell else ""
