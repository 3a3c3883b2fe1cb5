"""What a session produced and what it cost, from its output files and thread records. The lead's word is not used."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..core.types import Reply, Usage
from ..engines.prices import cost_of, metered
from .api import children, history, words_of
from .sandbox import Sandbox, cents

LEAD = "memory-distiller"
HOURLY = 0.08  # dollars for a running session
_NUMBER = re.compile(r"(?:task|reply)-(\d+)\.(?:txt|json)")


def harvest(box: Sandbox) -> tuple[list[Usage | Reply], float]:
    """Return a finished session's usage and replies, and the dollars that the platform says it cost."""
    threads = children(box.client, box.session_id)
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(lambda thread: history(box.client, box.session_id, thread.id), threads))
    session = box.beta.sessions.retrieve(box.session_id)

    usage = [_usage(LEAD, session.agent.model.id, list(box.follower.events.values()))]
    abouts = box.record.get("about", {})
    for thread, events in zip(threads, records, strict=True):
        about = next((abouts[number] for number in _task_numbers(events) if number in abouts), "")
        usage.append(_usage(thread.agent.name, thread.agent.model.id, events, about))
    total = cents(session.usage.list_cost) / 100
    for_time = max(total - cost_of(usage), (session.usage.active_seconds or 0) * HOURLY / 3600)
    usage.append(Usage("session time", "", 0, 0, for_time, for_time))
    return [*(one for one in usage if one.cost_usd), *_replies(box, records)], total


def _usage(role: str, model: str, events: list[Any], about: str = "") -> Usage:
    """Add up a thread's requests. Its own total is rounded to a cent, which is more than most workers cost."""
    calls = [metered(role, model, event.model_usage) for event in events if event.type == "span.model_request_end"]
    read, written = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
    return Usage(role, model, read, written, cost_of(calls), cost_of(calls), about)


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
    tasks, follower = box.record["tasks"], box.follower  # task ids by file number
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
