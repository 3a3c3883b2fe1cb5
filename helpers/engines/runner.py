"""Runs a phase's tasks on any engine, within the budget, and never pays twice for a reply."""

import json
from collections.abc import Callable, Generator, MutableMapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto

from pydantic import ValidationError

from ..core.errors import DreamError
from ..core.redact import redact, redact_all
from ..core.schema import explain
from ..core.types import Json, Reply, Usage
from .prices import cost_of, price
from .task import Answer, Task

ATTEMPTS = 3
REFUSALS = ("refusal", "model_context_window_exceeded")  # the same request would end the same way
_FAILED = "failed "  # among the saved replies, so that a failure too is paid for once
Progress = Callable[[str, int, int], None]  # role, tasks done, tasks in all
Remote = MutableMapping[str, Json]  # what an engine has started on the platform; it survives a kill
Results = Generator[Reply | Usage, None, None]


class Reason(Enum):
    ERROR = auto()  # the task is not at fault, as when the budget ran out
    FAILED = auto()  # it may be at fault, by its length or its content
    REFUSED_ONCE = auto()  # and the larger model gave no answer, which it may on another night
    REFUSED = auto()  # by the last model that there is to ask, or given up on


@dataclass
class Failure:
    why: str
    reason: Reason = Reason.ERROR
    is_saved: bool = False  # an earlier run found it to be the task's own


def one_line(message: object) -> str:
    """Return an error's text redacted, on one line and cut short."""
    return " ".join(redact(str(message)).split())[:400]


class Engine:
    """What the runner asks of an engine."""

    name = ""
    discount = 1.0  # share of list price that this engine pays

    def worst_case(self, task: Task) -> float:
        """The dollars to reserve. No token is shorter than a byte, and no reply longer than `max_tokens`."""
        return self.discount * price(task.model, task.size, task.max_tokens)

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


@dataclass
class Runner:
    engine: Engine
    budget: float
    saved_replies: MutableMapping[str, Json] = field(default_factory=dict)  # by task id; they survive a kill
    remote: Remote = field(default_factory=dict)
    progress: Progress | None = None
    larger_model: str = ""  # it is asked what another model refuses
    threads: list[Usage] = field(default_factory=list)
    replies: dict[str, Json] = field(default_factory=dict)  # all that this runner has seen, by task id
    failures: dict[str, Failure] = field(default_factory=dict)  # of the tasks that have no reply, by task id
    malformed: dict[str, list[str]] = field(default_factory=dict)  # items left out of a good reply, by task id
    answered: set[str] = field(default_factory=set)  # the roles that a model has answered in this run
    early: dict[str, Reply] = field(default_factory=dict)  # resumed replies that a later phase may ask for

    @property
    def spent(self) -> float:
        return cost_of(self.threads)

    def afford(self, estimate: float) -> None:
        if estimate > self.budget - self.spent:
            raise DreamError(f"the estimate, ${estimate:.4f}, is over the budget of ${self.budget:g}")

    def has_reply(self, task: Task) -> bool:
        return task.id in self.replies or task.id in self.saved_replies

    def remember(self, task: Task, failure: Failure) -> None:
        """Save a failure, so that the task is not sent to the same model again."""
        self.saved_replies[self._key(task)] = {"why": failure.why, "reason": failure.reason.name}

    def _key(self, task: Task) -> str:
        return f"{_FAILED}{task.id} {self.larger_model}"

    def forget_failures(self) -> None:
        for key in [key for key in self.saved_replies if key.startswith(_FAILED)]:
            del self.saved_replies[key]

    def discard(self, task: Task) -> None:
        """Let go of a reply, so that the task is sent again when it next comes up."""
        self.replies.pop(task.id, None)
        self.saved_replies.pop(task.id, None)

    def run(self, tasks: Sequence[Task[Answer]]) -> dict[str, Answer]:
        """Return the valid replies by task id. Why any other task has none is in `failures`."""
        self.replies.update({task.id: self.saved_replies[task.id] for task in tasks if task.id in self.saved_replies})
        fresh, refused = {}, {}
        for task in map(copy, tasks):  # a retry may change a task's model, but keeps its id
            saved = None if task.id in self.replies else self.saved_replies.get(self._key(task))
            if not saved:
                fresh[task.id] = task
            elif Reason[saved["reason"]] == Reason.REFUSED_ONCE:
                refused[task.id] = task
            else:
                self.failures[task.id] = Failure(saved["why"], Reason[saved["reason"]], is_saved=True)
        self._send(fresh)
        failed = (id for id in fresh if id in self.failures)
        refused |= {id: fresh[id] for id in failed if self.failures[id].reason == Reason.REFUSED}
        if larger := {id: task for id, task in refused.items() if self.larger_model not in ("", task.model)}:
            self._ask_larger(larger)
        for id in refused.keys() & self.failures.keys():
            self.remember(refused[id], self.failures[id])
        return {task.id: self._parse(task, self.replies[task.id]) for task in tasks if task.id in self.replies}

    def _ask_larger(self, by_id: dict[str, Task]) -> None:
        """Send refused tasks to the larger model. Its troubles stop no run, since the other tasks do not need it."""
        for task in by_id.values():
            task.model = self.larger_model
        try:
            self._send(by_id)
        except DreamError as error:
            self.failures.update({id: Failure(str(error)) for id in by_id if id not in self.replies})
        for id in by_id.keys() & self.failures.keys():
            if (failure := self.failures[id]).reason != Reason.REFUSED:
                why = f"it was refused, and {self.larger_model} gave no answer: {failure.why}"
                self.failures[id] = Failure(why, Reason.REFUSED_ONCE)

    def _send(self, by_id: dict[str, Task]) -> None:
        """Send the tasks that have no reply, until each is settled or out of attempts."""
        tries = {id: ATTEMPTS for id in by_id if id not in self.replies}

        def receive(results: Results) -> None:
            with closing(results):
                for result in results:
                    if isinstance(result, Usage):
                        self.threads.append(result)
                    elif result.task not in tries:
                        self.early[result.task] = result
                    elif self._settles(by_id[result.task], result):
                        del tries[result.task]
                        if self.progress:  # a phase is named after its first task
                            self.progress(next(iter(by_id.values())).role, len(by_id) - len(tries), len(by_id))
                    elif result.stop == "lost":  # it counts double, so it is sent once more at most
                        tries[result.task] -= 1

        # What a stopped run paid for comes first, and uses up no attempt.
        receive(self.early.pop(id) for id in by_id if id in self.early)
        receive(self.engine.resume(self.remote))
        while wave := self._wave([by_id[id] for id, left in tries.items() if left > 0]):
            for task in wave:
                tries[task.id] -= 1
                self.failures[task.id] = Failure("no reply came")
            receive(self.engine.run(wave, self.budget - self.spent, self.remote))

    def require(self, tasks: Sequence[Task[Answer]], doing: str) -> dict[str, Answer]:
        """Return every task's reply, or raise an error that says what was being done."""
        replies = self.run(tasks)
        if self.failures:
            raise DreamError(f"{doing} failed: {next(iter(self.failures.values())).why}")
        return replies

    def _wave(self, tasks: list[Task]) -> list[Task]:
        """The tasks whose worst cases fit, all together, in what is left."""
        left, wave = self.budget - self.spent - self.engine.overhead(1), []
        for task in tasks:
            reserve = self.engine.worst_case(task)
            if reserve <= left:
                left -= reserve
                wave.append(task)
            else:
                self.failures[task.id] = Failure(f"its worst case, ${reserve:.4f}, is more than is left of the budget")
        return wave

    def _settles(self, task: Task, reply: Reply) -> bool:
        """Keep the reply if it is valid, or note why not. False if the task is worth another try."""
        if reply.stop in REFUSALS:
            self.failures[task.id] = Failure(f"{task.model} stopped with {reply.stop}", Reason.REFUSED)
            return True
        if reply.stop in ("lost", "timeout"):  # it may have been billed, and no usage came
            cost = self.engine.worst_case(task)
            self.threads.append(Usage(task.role, task.model, 0, 0, cost, cost, f"{task.about}, reply lost"))
            self.failures[task.id] = Failure(redact(reply.text), Reason.FAILED)
            return reply.stop == "timeout"
        if reply.stop in ("error", "failed"):
            self.failures[task.id] = Failure(redact(reply.text), Reason[reply.stop.upper()])
            return False
        if reply.stop != "end_turn":
            if reply.stop == "max_tokens":
                task.max_tokens *= 2
            self.failures[task.id] = Failure(f"the model stopped with {reply.stop}", Reason.FAILED)
            return False
        try:
            # Without structured output, as on Managed Agents, JSON may come inside a code fence.
            value = redact_all(json.loads(reply.text[max(reply.text.find("{"), 0) : reply.text.rfind("}") + 1]))
            self._parse(task, value)
        except (ValueError, RecursionError) as error:
            fault = explain(error) if isinstance(error, ValidationError) else error
            self.failures[task.id] = Failure(redact(f"malformed reply: {fault}"), Reason.FAILED)
            return False
        self.replies[task.id] = self.saved_replies[task.id] = value
        self.failures.pop(task.id, None)
        self.answered.add(task.role)
        return True

    def _parse(self, task: Task[Answer], value: Json) -> Answer:
        self.malformed[task.id] = []
        return task.shape.model_validate(value, context=self.malformed[task.id])
