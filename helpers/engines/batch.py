"""Message Batches: half price, in minutes to hours. A stopped process resumes its batch and does not pay again."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

import anthropic

from ..core.errors import DreamError
from ..core.text import digest, pack
from ..core.types import Json, Reply
from .messages import diagnose, reply_in, request
from .prices import metered
from .runner import Engine, Remote, Results, one_line
from .task import Task

KEY = "batch:"
BYTES = 80_000_000  # a batch takes 256 MB and 100,000 requests, and JSON escapes can triple a text
POLL_SECONDS = 20


class Batch(Engine):
    name = "batch"
    discount = 0.5

    def __init__(self, client: anthropic.Anthropic, effort: str = "") -> None:
        self.client, self.effort = client, effort

    def resume(self, remote: Remote) -> Results:
        return self.run([], 0, remote)

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        try:
            for group in pack(tasks, lambda task: task.size + 1000, BYTES):
                self._submit(group, remote)
            yield from self._collect(remote)
        except (anthropic.AnthropicError, json.JSONDecodeError) as error:  # an answer may be cut short
            cause = one_line(diagnose(error))
            raise DreamError(f"the batch failed: {cause}. The next run resumes whatever was submitted") from error

    def _submit(self, tasks: list[Task], remote: Remote) -> None:
        key = KEY + digest(*(task.id for task in tasks))
        newest = self.client.messages.batches.list(limit=1).data
        labels = {task.id: [task.role, task.model, task.about] for task in tasks}
        record = {"after": newest[0].id if newest else "", "tasks": labels}
        remote[key] = record
        requests: Any = [{"custom_id": task.id, "params": request(task, self.effort)} for task in tasks]
        try:
            # The SDK's own retry could submit, and pay for, the batch twice.
            batch = self.client.with_options(max_retries=0).messages.batches.create(requests=requests)
            remote[key] = record | {"id": batch.id}
        except anthropic.APIError as error:
            status = getattr(error, "status_code", 500)
            if status < 500 and status != 408:
                del remote[key]  # refused for certain; after anything else, `_candidates` looks for it
                if status != 429 or isinstance(diagnose(error), DreamError):
                    raise
            time.sleep(POLL_SECONDS)

    def _candidates(self, record: Json) -> list[str]:
        """A batch has no label. If its id never arrived, it is one of the right size that appeared afterwards."""
        if "id" in record:
            return [record["id"]]
        newer = takewhile(lambda batch: batch.id != record["after"], self.client.messages.batches.list(limit=100))
        return [batch.id for batch in newer if sum(dict(batch.request_counts).values()) == len(record["tasks"])]

    def _collect(self, remote: Remote) -> Results:
        """Wait for each submitted batch, yield its results, and delete it."""
        for key in [key for key in remote if key.startswith(KEY)]:
            record = remote[key]
            for id in self._candidates(record):
                ours = False
                for item in self._results(id):
                    if item.custom_id not in record["tasks"]:
                        break  # someone else's batch, of the same size
                    ours = True
                    yield from self._read(item, *record["tasks"][item.custom_id])
                if ours:
                    with suppress(anthropic.APIError):  # at worst it expires after 29 days
                        self.client.messages.batches.delete(id)
                    break
            del remote[key]

    def _results(self, id: str) -> Iterator[Any]:
        with suppress(anthropic.NotFoundError):  # deleted meanwhile: its tasks are sent again
            while (batch := self.client.messages.batches.retrieve(id)).processing_status != "ended":
                time.sleep(POLL_SECONDS)
            if batch.results_url and not batch.archived_at:
                yield from self.client.messages.batches.results(id)

    def _read(self, item: Any, role: str, model: str, about: str = "") -> Results:
        if item.result.type == "succeeded":
            yield metered(role, model, item.result.message.usage, about, self.discount)
            yield reply_in(item.result.message, item.custom_id)
        else:
            is_run = item.result.type == "errored"
            cause = item.result.error.error.message if is_run else "not run"
            yield Reply(item.custom_id, f"batch item {item.result.type}: {cause}", "failed" if is_run else "error")
