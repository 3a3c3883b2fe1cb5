"""The managed engine: a lead agent writes a dynamic workflow that gives each task file to a predefined worker."""

import json

import anthropic

from ..core.errors import DreamError
from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import pack
from ..core.types import Reply
from ..engines.base import Engine, Inbox, Remote, Results
from ..engines.prices import cost_of, price, worst_case
from ..engines.task import Task
from ..jobs.prompts import prompt
from .api import explained
from .follow import FILE_TOOLS
from .harvest import HOURLY, LEAD, harvest
from .sandbox import KEY, Sandbox

TEAMS = (
    ("transcript-analyzer", "mistake-explainer", "fact-verifier", "memory-organizer"),
    ("wiki-extractor", "wiki-resolver", "fact-verifier", "wiki-organizer"),
)
MAX_FILES = 500  # a session mounts no more
GROUP = 20  # workers at once; each can overshoot the session's budget by one request
ORDER = (
    "Run one workflow, with one phase named {role}. Give each of the files task-{first}.txt to task-{last}.txt "
    "to a {role} agent of its own, in groups of {group}."
)


def task_file(task: Task) -> str:
    """The material comes last, so nothing in it can pass for another section."""
    schema = json.dumps(task.schema, ensure_ascii=False)
    return f"{redact(task.system)}\n\n=== REPLY SCHEMA ===\n{schema}\n\n=== MATERIAL ===\n{redact(task.prompt)}"


class Managed(Engine):
    name = "managed"
    discount = 2.0  # a worker is sent its task again after it has written the reply

    def __init__(self, client: anthropic.Anthropic, settings: Settings) -> None:
        self.client, self.settings = client, settings
        self.phases: list[str] = []
        self.platform_total = 0.0
        self._box: Sandbox | None = None
        self._team: dict[str, str] = {}  # the session's workers: model by role
        self._inbox = Inbox()
        self._met: set[str] = set()  # the sandboxes that this process has made or resumed
        self._left = 0.0  # dollars

    def overhead(self, phases: int) -> float:
        """For each workflow, a lead as in Anthropic's published run ($0.17 on Sonnet) and five minutes."""
        return phases * (price(self.settings.model, 35_000, 10_000) + HOURLY / 12)

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        self._left, waiting = allowance, {task.id: task for task in tasks}
        with explained("running on Managed Agents"):
            for key in [key for key in remote if key.startswith(KEY) and key not in self._met]:
                self._box = box = Sandbox(self.client, remote, [], key)
                try:
                    if box.session_id:
                        yield from self._finish(box, waiting, resumed=True)
                except anthropic.NotFoundError:  # someone deleted the session
                    box.follower.busy = False
                    box.remember(tasks={})
                self.close()
            yield from self._inbox.deliver(waiting)
            kinds: dict[tuple[str, str], list[Task]] = {}
            for task in waiting.values():
                kinds.setdefault((task.role, task.model), []).append(task)
            for alike in kinds.values():
                for group in pack(alike, lambda task: 1, MAX_FILES):
                    yield from self._workflow(group, remote)

    def close(self) -> None:
        box, self._box = self._box, None
        if box:
            self._met.add(box.key)
            box.close()

    def _workflow(self, tasks: list[Task], remote: Remote) -> Results:
        overshoot = sum(sorted(map(worst_case, tasks))[-GROUP:]) + price(self.settings.model, 20_000, 4_000)
        budget = int((self._left - overshoot) * 100)  # cents
        if budget < 1:
            yield from (Reply(task.id, "too little of the budget is left for a workflow", "error") for task in tasks)
            return
        role, model = tasks[0].role, tasks[0].model
        if self._box and (self._team.get(role) != model or len(self._box.record["files"]) + len(tasks) > MAX_FILES):
            self.close()
        box = self._box = self._box or Sandbox(self.client, remote, self.phases)
        self._met.add(box.key)
        first = len(box.record["files"]) + 1
        numbered = dict(enumerate(tasks, first))
        resources = box.upload({f"task-{number}.txt": task_file(task) for number, task in numbered.items()})
        if box.session_id:
            box.extend(resources, budget)
        else:
            box.start(self._hire(box, role, model), resources, budget)
        box.remember(
            tasks={str(number): task.id for number, task in numbered.items()},
            about={str(number): task.about for number, task in numbered.items()},
        )
        box.follower.send(ORDER.format(role=role, first=first, last=max(numbered), group=GROUP))
        yield from self._finish(box, {task.id: task for task in tasks})
        if getattr(box.follower.error, "type", "") == "billing_error":
            raise DreamError(f"the platform refused the run: {box.follower.error.message}")
        if box.follower.stop != "end_turn":
            self.close()  # it may take no more messages, and more budget would wake its paused run

    def _hire(self, box: Sandbox, role: str, model: str) -> str:
        """The lead's id. Its workers are fixed from here on, so those of the recipe's later phases are hired too."""
        roles, settings = next((team for team in TEAMS if role in team), ()), self.settings
        self._team = {r: settings.organizer_model if "organizer" in r else settings.analyzer_model for r in roles}
        self._team[role] = model
        worker, lead = prompt("worker"), prompt("lead")
        workers = []
        for name, its_model in self._team.items():
            choice = {"id": its_model, "effort": settings.effort} if settings.effort else its_model
            workers.append(box.agent(name, choice, worker, FILE_TOOLS))
        off = {"type": "disabled"}
        workflows = {"type": "enabled", "predefined_agents": workers, "inline_agents": off}
        multiagent = {"type": "multiagent_20261001", "workflows": workflows, "subagents": off, "advisor": off}
        # A session with files needs `read` on its own agent.
        return box.agent(LEAD, settings.model, lead, ("read",), multiagent=multiagent)

    def _finish(self, box: Sandbox, waiting: dict[str, Task], resumed: bool = False) -> Results:
        box.follower.wait()
        usage, replies, done = harvest(box)
        self._left -= cost_of(usage)
        self.platform_total += done["total"] - box.record.get("total", 0)
        yield from usage
        for reply in replies:
            if not resumed or reply.stop != "error":  # an earlier run's failure is not an attempt of this one's
                self._inbox.add(reply)
        yield from self._inbox.deliver(waiting)
        box.remember(**done)
