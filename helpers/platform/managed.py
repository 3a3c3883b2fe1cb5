"""The managed engine: a lead agent writes a dynamic workflow that gives each task file to a predefined worker."""

import json
from contextlib import closing

import anthropic

from ..core.errors import DreamError
from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import pack
from ..core.types import Reply
from ..engines.base import Engine, Remote, Results
from ..engines.prices import price, worst_case
from ..engines.task import Task
from ..jobs.prompts import prompt
from .api import explained
from .follow import FILE_TOOLS
from .harvest import HOURLY, LEAD, harvest
from .sandbox import KEY, Sandbox

MAX_FILES = 500  # a session mounts no more
GROUP = 20  # workers at once; each can overshoot the session's budget by one request
ORDER = (
    "Run one workflow, with one phase named {role}. Give each of the files task-1.txt to task-{last}.txt "
    "to a {role} agent of its own, in groups of {group}."
)


def task_file(task: Task) -> str:
    """The material comes last, so nothing in it can pass for another section."""
    schema = json.dumps(task.schema, ensure_ascii=False)
    return f"{redact(task.system)}\n\n=== REPLY SCHEMA ===\n{schema}\n\n=== MATERIAL ===\n{redact(task.prompt)}"


class Managed(Engine):
    """Runs each workflow in a session of its own, which is removed once its replies have been collected."""

    name = "managed"
    discount = 2.0  # a worker is sent its task again after it has written the reply

    def __init__(self, client: anthropic.Anthropic, settings: Settings) -> None:
        self.client, self.settings = client, settings
        self.phases: list[str] = []  # as the leads named them
        self.platform_total = 0.0  # dollars, by the platform's own count

    def overhead(self, phases: int) -> float:
        """For each workflow, a lead as in Anthropic's published run ($0.17 on Sonnet) and five minutes."""
        return phases * (price(self.settings.model, 35_000, 10_000) + HOURLY / 12)

    def resume(self, remote: Remote) -> Results:
        for key in [key for key in remote if key.startswith(KEY)]:
            with explained("resuming on Managed Agents"), closing(Sandbox(self.client, remote, key)) as box:
                try:
                    if box.record.get("tasks"):
                        yield from self._finish(box)
                except anthropic.NotFoundError:  # someone deleted the session
                    box.follower.busy = False
                    box.remember(tasks={})

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        kinds: dict[tuple[str, str], list[Task]] = {}
        for task in tasks:
            kinds.setdefault((task.role, task.model), []).append(task)
        ceiling = self.platform_total + allowance
        for alike in kinds.values():
            for group in pack(alike, lambda task: 1, MAX_FILES):
                yield from self._workflow(group, ceiling - self.platform_total, remote)

    def _workflow(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        """Run tasks that share a role and a model, for at most `allowance` dollars."""
        overshoot = sum(sorted(map(worst_case, tasks))[-GROUP:]) + price(self.settings.model, 20_000, 4_000)
        budget = int((allowance - overshoot) * 100)  # cents
        if budget < 1:
            yield from (Reply(task.id, "too little of the budget is left for a workflow", "error") for task in tasks)
            return
        role, model = tasks[0].role, tasks[0].model
        numbered = {str(number): task for number, task in enumerate(tasks, 1)}
        with explained("running on Managed Agents"), closing(Sandbox(self.client, remote)) as box:
            resources = box.upload({f"task-{number}.txt": task_file(task) for number, task in numbered.items()})
            box.start(self._create_lead(box, role, model), resources, budget)
            box.remember(
                tasks={number: task.id for number, task in numbered.items()},
                about={number: task.about for number, task in numbered.items()},
            )
            box.follower.send(ORDER.format(role=role, last=len(tasks), group=GROUP))
            yield from self._finish(box)
        if getattr(box.follower.error, "type", "") == "billing_error":
            raise DreamError(f"the platform refused the run: {box.follower.error.message}")

    def _create_lead(self, box: Sandbox, role: str, model: str) -> str:
        """Create a worker, and a lead that can start no other agent. Return the lead's id."""
        choice = {"id": model, "effort": self.settings.effort} if self.settings.effort else model
        worker = box.agent(role, choice, prompt("worker"), FILE_TOOLS)
        off = {"type": "disabled"}
        workflows = {"type": "enabled", "predefined_agents": [worker], "inline_agents": off}
        multiagent = {"type": "multiagent_20261001", "workflows": workflows, "subagents": off, "advisor": off}
        # A session with files needs `read` on its own agent.
        return box.agent(LEAD, self.settings.model, prompt("lead"), ("read",), multiagent=multiagent)

    def _finish(self, box: Sandbox) -> Results:
        """Wait for the session, yield its usage and replies, and mark it as collected."""
        box.follower.wait()
        results, total = harvest(box)
        self.phases += box.follower.phases
        self.platform_total += total
        yield from results
        box.remember(tasks={}, about={})
