"""Runs a phase's tasks on any engine, within the budget, and never pays twice for a reply."""

import json
from collections.abc import Callable, Generator, MutableMapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field

from pydantic import ValidationError

from ..core.errors import DreamError
from ..core.redact import redact, redact_all
from ..core.schema import explain
from ..core.types import Json, Reply, Usage
from .prices import cost_of, price
from .task import Answer, Task

ATTEMPTS = 3
REFUSALS = ("refusal", "model_context_window_exceeded")  # the same request would end the same way
_STOPPED = "the model stopped with "
Progress = Callable[[str, int, int], None]  # role, tasks done, tasks in all
Remote = MutableMapping[str, Json]  # what an engine has started on the platform; it survives a kill
Results = Generator[Reply | Usage, None, None]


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
    failures: dict[str, str] = field(default_factory=dict)  # why a task has no reply, by task id
    refused: set[str] = field(default_factory=set)  # ids of the tasks that this call's first model refused
    malformed: dict[str, list[str]] = field(default_factory=dict)  # items left out of a good reply, by task id
    early: dict[str, Reply] = field(default_factory=dict)  # resumed replies that a later phase may ask for

    @property
    def spent(self) -> float:
        return cost_of(self.threads)

    def afford(self, estimate: float) -> None:
        if estimate > self.budget - self.spent:
            raise DreamError(f"the estimate, ${estimate:.4f}, is over the budget of ${self.budget:g}")

    def has_reply(self, task: Task) -> bool:
        return task.id in self.replies or task.id in self.saved_replies

    def was_stopped(self, task: Task) -> bool:
        """Whether the model refused this task or ran out of room, which a smaller task might get round."""
        return self.failures.get(task.id, "").startswith(_STOPPED) or bool(self.refusal(task))

    def refusal(self, task: Task) -> str:
        """Return why no model would read this task, if that is so. It is saved like a reply, and so paid for once."""
        return self.saved_replies.get(f"{task.id} {self.larger_model}", {}).get("why", "")

    def excuse(self, tasks: Sequence[Task]) -> None:
        """These tasks are optional, so their failures do not count."""
        for task in tasks:
            self.failures.pop(task.id, None)

    def discard(self, task: Task) -> None:
        """Let go of a reply, so that the task is sent again when it next comes up."""
        self.replies.pop(task.id, None)
        self.saved_replies.pop(task.id, None)

    def run(self, tasks: Sequence[Task[Answer]]) -> dict[str, Answer]:
        """Return the valid replies by task id. Why any other task has none is in `failures`."""
        by_id = {task.id: copy(task) for task in tasks}  # a retry may change its model, but keeps its id
        self.refused = set()
        self.replies.update({id: self.saved_replies[id] for id in by_id if id in self.saved_replies})
        self.failures.update({task.id: self.refusal(task) for task in tasks if self.refusal(task)})
        tries = {id: ATTEMPTS for id, task in by_id.items() if id not in self.replies and not self.refusal(task)}

        def receive(results: Results) -> None:
            with closing(results):
                for result in results:
                    if isinstance(result, Usage):
                        self.threads.append(result)
                    elif result.task not in tries:
                        self.early[result.task] = result
                    elif self._settles(by_id[result.task], result):
                        del tries[result.task]
                        if self.progress:
                            self.progress(tasks[0].role, len(by_id) - len(tries), len(by_id))

        # What a stopped run paid for comes first, and uses up no attempt.
        receive(self.early.pop(id) for id in by_id if id in self.early)
        receive(self.engine.resume(self.remote))
        while waiting := [by_id[id] for id, left in tries.items() if left > 0]:
            retried = self.refused & {task.id for task in waiting}
            try:
                if not (wave := self._wave(waiting)):
                    break
                for task in wave:
                    tries[task.id] -= 1
                    self.failures[task.id] = "no reply came"
                receive(self.engine.run(wave, self.budget - self.spent, self.remote))
            except DreamError as error:
                if not retried:  # or the larger model alone may be missing, which must not stop every night
                    raise
                for id in retried & tries.keys():
                    tries[id], self.failures[id] = 0, str(error)
        for id in self.refused & self.failures.keys():
            self.saved_replies[f"{id} {self.larger_model}"] = {"why": f"it was refused ({self.failures[id]})"}
        return {id: self._parse(task, self.replies[id]) for id, task in by_id.items() if id in self.replies}

    def require(self, tasks: Sequence[Task[Answer]], doing: str) -> dict[str, Answer]:
        """Return every task's reply, or raise an error that says what was being done."""
        replies = self.run(tasks)
        if self.failures:
            raise DreamError(f"{doing} failed: {next(iter(self.failures.values()))}")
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
                self.failures[task.id] = f"its worst case, ${reserve:.4f}, is more than is left of the budget"
        return wave

    def _settles(self, task: Task, reply: Reply) -> bool:
        """Keep the reply if it is valid, or note why not. False if the task is worth another try."""
        if reply.stop in REFUSALS:
            self.refused.add(task.id)
            self.failures[task.id] = f"{task.model} stopped with {reply.stop}"
            last, task.model = task.model, self.larger_model or task.model
            return task.model == last
        if reply.stop != "end_turn":
            if reply.stop == "max_tokens":
                task.max_tokens *= 2
            elif reply.stop == "timeout":  # it may have been billed, and no usage came
                cost = self.engine.worst_case(task)
                self.threads.append(Usage(task.role, task.model, 0, 0, cost, cost, f"{task.about}, timed out"))
            self.failures[task.id] = redact(reply.text if reply.stop in ("error", "timeout") else _STOPPED + reply.stop)
            return reply.stop == "timeout"
        try:
            # Without structured output, as on Managed Agents, JSON may come inside a code fence.
            value = redact_all(json.loads(reply.text[max(reply.text.find("{"), 0) : reply.text.rfind("}") + 1]))
            self._parse(task, value)
        except (ValueError, RecursionError) as error:
            fault = explain(error) if isinstance(error, ValidationError) else error
            self.failures[task.id] = redact(f"malformed reply: {fault}")
            return False
        self.replies[task.id] = self.saved_replies[task.id] = value
        self.failures.pop(task.id, None)
        return True

    def _parse(self, task: Task[Answer], value: Json) -> Answer:
        self.malformed[task.id] = []
        return task.shape.model_validate(value, context=self.malformed[task.id])
