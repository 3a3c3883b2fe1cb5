"""The managed engine: a lead agent writes a dynamic workflow that gives each task file to a predefined worker."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import Any

import anthropic

from ..core.errors import DreamError
from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import grouped, pack
from ..core.types import Reply, Usage
from ..engines.prices import cost_of, metered, price
from ..engines.runner import Engine, Remote, Results
from ..engines.task import Task
from ..jobs.prompts import prompt
from .api import children, explained, history
from .sandbox import FILE_TOOLS, KEY, Sandbox, cents

LEAD = "memory-distiller"
HOURLY = 0.08  # dollars for a running session
MAX_FILES = 500  # a session mounts no more
GROUP = 20  # workers at once; each can overshoot the session's budget by one request
ORDER = (
    "Run one workflow, with one phase named {role}. Give each of the files task-1.txt to task-{last}.txt "
    "to a {role} agent of its own, in groups of {group}."
)
_NUMBER = re.compile(r"(?:task|reply)-(\d+)\.(?:txt|json)")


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
                    box.busy = False
                    box.remember(tasks={})

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        ceiling = self.platform_total + allowance
        for alike in grouped(tasks, lambda task: (task.role, task.model)).values():
            for group in pack(alike, lambda task: 1, MAX_FILES):
                yield from self._workflow(group, ceiling - self.platform_total, remote)

    def _workflow(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        """Run tasks that share a role and a model, for at most `allowance` dollars."""
        largest = sorted(map(self.worst_case, tasks))[-GROUP:]
        overshoot = sum(largest) / self.discount + price(self.settings.model, 20_000, 4_000)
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
            box.send(ORDER.format(role=role, last=len(tasks), group=GROUP))
            yield from self._finish(box)
        if getattr(box.error, "type", "") == "billing_error":
            raise DreamError(f"the platform refused the run: {box.error.message}")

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
        box.wait()
        threads = children(self.client, box.session_id)
        with ThreadPoolExecutor(4) as pool:
            records = list(pool.map(lambda thread: history(self.client, box.session_id, thread.id), threads))
        session = box.beta.sessions.retrieve(box.session_id)
        results: list[Usage | Reply] = [*_costs(box, session, threads, records), *_replies(box, records)]
        self.phases += box.phases
        self.platform_total += cents(session.usage.list_cost) / 100
        yield from results
        box.remember(tasks={}, about={})


def _costs(box: Sandbox, session: Any, threads: list[Any], records: list[list[Any]]) -> list[Usage]:
    """Return what the lead, each worker and the session's time cost. `records` are the threads' events."""
    usage = [_usage(LEAD, session.agent.model.id, list(box.events.values()))]
    abouts = box.record.get("about", {})
    for thread, events in zip(threads, records, strict=True):
        about = next((abouts[number] for number in _task_numbers(events, "read") if number in abouts), "")
        usage.append(_usage(thread.agent.name, thread.agent.model.id, events, about))
    unexplained = cents(session.usage.list_cost) / 100 - cost_of(usage)
    for_time = max(unexplained, (session.usage.active_seconds or 0) * HOURLY / 3600)
    usage.append(Usage("session time", "", 0, 0, for_time, for_time))
    return [one for one in usage if one.cost_usd]


def _usage(role: str, model: str, events: list[Any], about: str = "") -> Usage:
    """Add up a thread's requests. Its own total is rounded to a cent, which is more than most workers cost."""
    calls = [metered(role, model, event.model_usage) for event in events if event.type == "span.model_request_end"]
    read, written = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
    return Usage(role, model, read, written, cost_of(calls), cost_of(calls), about)


def _task_numbers(events: list[Any], tool: str) -> list[str]:
    """Return the numbers of the task and reply files on which a tool was used."""
    uses = [event for event in events if event.type == "agent.tool_use" and event.name == tool]
    return _NUMBER.findall(" ".join(str(use.input.get("file_path")) for use in uses))


def _replies(box: Sandbox, records: list[list[Any]]) -> list[Reply]:
    """Return each task's reply from its output file, or else why there is none. `records` are the workers' events."""
    events, refused = list(chain(*records)), []
    for own in records:
        if any(event.type == "session.thread_status_idle" and event.stop_reason.type == "refusal" for event in own):
            refused += _task_numbers(own, "read")
    tasks = box.record["tasks"]  # task ids by file number
    files = _outputs(box, {f"reply-{number}.json" for number in _task_numbers(events, "write") if number in tasks})
    errors = [event.error for event in events if event.type == "session.error"]
    cause = f"no worker wrote a reply; the session ended with {box.stop}"
    if box.error or errors:
        cause += f", and its last error was: {(box.error or errors[-1]).message}"

    def reply(number: str) -> Reply:
        if id := files.get(f"reply-{number}.json"):
            return Reply(tasks[number], box.beta.files.download(id).read().decode(errors="replace"))
        return Reply(tasks[number], cause, "refusal" if number in refused else "error")

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(reply, tasks))


def _outputs(box: Sandbox, expected: set[str]) -> dict[str, str]:
    """The id of the newest output file of each name. Outputs can appear seconds after the session is idle."""
    for pause in (0, 1, 2, 4, 8):
        time.sleep(pause)
        listed = box.beta.files.list(scope_id=box.session_id, limit=1000, betas=["managed-agents-2026-04-01"])
        files = {file.filename.rpartition("/")[2]: file.id for file in sorted(listed, key=lambda file: file.created_at)}
        if expected <= files.keys():
            break
    return files
