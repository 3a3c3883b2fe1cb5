"""What a session produced and what it cost, from its output files and thread records. The lead's word is not used."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ..core.types import Reply, Usage
from ..engines.prices import cost_of, metered
from .api import children, history, words_of
from .sandbox import Sandbox, cents

LEAD = "memory-distiller"
HOURLY = 0.08  # dollars for a running session
_NUMBER = re.compile(r"(?:task|reply)-(\d+)\.(?:txt|json)")
TIME = "time"  # the session's running time, among the threads' ids


class Total(NamedTuple):
    """What one thread has used so far."""

    role: str = ""
    model: str = ""
    read: int = 0
    written: int = 0
    cost: float = 0.0


def harvest(box: Sandbox) -> tuple[list[Usage], list[Reply], dict[str, Any]]:
    """The usage and replies that are new since the last harvest, and what to note once the runner has them."""
    billed = {id: Total(*row) for id, row in box.record.get("billed", {}).items()}
    threads = [t for t in children(box.client, box.session_id) if t.id not in billed or t.status != "terminated"]
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(lambda thread: history(box.client, box.session_id, thread.id), threads))
    session = box.beta.sessions.retrieve(box.session_id)

    # Thread totals are rounded to a cent, more than most workers cost, so each request is priced by itself.
    totals = {LEAD: _total(LEAD, session.agent.model.id, list(box.follower.events.values()))}
    about, abouts = {}, box.record.get("about", {})
    for thread, events in zip(threads, records, strict=True):
        totals[thread.id] = _total(thread.agent.name, thread.agent.model.id, events)
        about[thread.id] = next((abouts[number] for number in _task_numbers(events) if number in abouts), "")
    for_tokens = sum(row.cost for id, row in (billed | totals).items() if id != TIME)
    total = cents(session.usage.list_cost) / 100
    for_time = max(total - for_tokens, (session.usage.active_seconds or 0) * HOURLY / 3600)
    totals[TIME] = Total("session time", cost=max(for_time, billed.get(TIME, Total()).cost))

    usage = []
    for id, now in totals.items():
        before = billed.get(id, Total())
        read, written, cost = now.read - before.read, now.written - before.written, now.cost - before.cost
        if cost > 1e-12:
            usage.append(Usage(now.role, now.model, read, written, cost, cost, about.get(id, "")))
    return usage, _replies(box, records), {"billed": billed | totals, "total": total, "tasks": {}, "about": {}}


def _total(role: str, model: str, events: list[Any]) -> Total:
    calls = [metered(role, model, event.model_usage) for event in events if event.type == "span.model_request_end"]
    read, written = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
    return Total(role, model, read, written, cost_of(calls))


def _task_numbers(events: list[Any]) -> list[str]:
    """The numbers of the task and reply files that a thread was given or touched."""
    numbers = []
    for event in events:
        if event.type == "agent.thread_message_received":
            numbers += _NUMBER.findall(words_of(event.content))
        elif event.type == "agent.tool_use":
            numbers += _NUMBER.findall(str(event.input.get("file_path")))
    return numbers


def _replies(box: Sandbox, records: list[list[Any]]) -> list[Reply]:
    tasks, follower = box.record.get("tasks", {}), box.follower  # task ids by file number
    causes: dict[str, str] = {}
    written: set[str] = set()
    for events in records:
        errors = [event.error.message for event in events if event.type == "session.error"]
        for number in _task_numbers(events):
            causes[number] = f"its worker failed: {errors[-1]}" if errors else "its worker wrote no reply"
        writes = [event for event in events if event.type == "agent.tool_use" and event.name == "write"]
        written.update(_task_numbers(writes))
    files = _outputs(box, {f"reply-{number}.json" for number in written & tasks.keys()})

    def reply(number: str) -> Reply:
        if id := files.get(f"reply-{number}.json"):
            return Reply(tasks[number], box.beta.files.download(id).read().decode(errors="replace"))
        cause = causes.get(number, "the lead started no worker on it")
        if follower.error or follower.stop != "end_turn":
            cause += f" ({follower.error.message if follower.error else follower.stop})"
        return Reply(tasks[number], cause, "error")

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
