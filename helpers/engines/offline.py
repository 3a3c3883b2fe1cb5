"""No model, network or cost: each task's own rules pick and quote passages."""

import json

from ..core.types import Reply, Usage
from .prices import NoPrice, price, tokens
from .runner import Engine, Remote, Results
from .task import Task


class Offline(Engine):
    name = "offline"

    def worst_case(self, task: Task) -> float:
        return 0.0

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        for task in tasks:
            text = json.dumps(task.empty_reply() | task.rules(), ensure_ascii=False)
            read, written = tokens(task.size), tokens(len(text.encode()))
            try:
                with_model = price(task.model, read, written)
            except NoPrice:
                with_model = 0.0
            yield Usage(task.role, task.model, read, written, 0.0, with_model, task.about)
            yield Reply(task.id, text)
