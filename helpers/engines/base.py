"""What the runner asks of an engine."""

from collections.abc import Generator, MutableMapping

from ..core.types import Json, Reply, Usage
from . import prices
from .task import Task

Remote = MutableMapping[str, Json]  # what an engine has started on the platform; it survives a kill
Results = Generator[Reply | Usage, None, None]


class Engine:
    name = ""
    discount = 1.0  # share of list price that this engine pays

    def worst_case(self, task: Task) -> float:
        """The dollars to reserve before this task is sent."""
        return self.discount * prices.worst_case(task)

    def overhead(self, phases: int) -> float:
        """Expected dollars beyond the tasks themselves, for this many calls of `run`."""
        return 0.0

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        """Yield replies in any order, perhaps not all, and usage apart from them.

        The runner has made sure that the tasks' worst cases fit in `allowance` dollars, and saves each reply
        before it asks for the next. Raise DreamError when no retry can help.
        """
        raise NotImplementedError

    def resume(self, remote: Remote) -> Results:
        """Yield the replies and usage of whatever a stopped run left on the platform, and clean it up."""
        yield from ()
