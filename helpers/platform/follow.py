"""Follows a session to the true end of its work, which is not its first idle."""

import time
from contextlib import suppress
from typing import Any

import anthropic

from ..core.errors import DreamError
from .api import history

FILE_TOOLS = ("read", "write", "edit", "glob", "grep")
PATIENCE = 25 * 3600  # the platform ends a run after 24 hours


class Follower:
    """One state machine takes both listed and streamed events, so an ending that fell in a gap is still seen."""

    def __init__(self, client: anthropic.Anthropic, session_id: str) -> None:
        self.client, self.session_id = client, session_id
        self.events: dict[str, Any] = {}
        self.busy = False
        self.stop = "end_turn"  # why the work ended
        self.error: Any = None  # the last one that the platform reported
        self.open_runs: set[str] = set()
        self.phases: list[str] = []
        self._asking: dict[str, str] = {}

    def send(self, text: str) -> None:
        message: Any = {"type": "user.message", "content": [{"type": "text", "text": text}]}
        self.busy, self.error = True, None
        for tries_left in (2, 1, 0):
            try:
                # The SDK's own retry could deliver the message twice, and the work would be paid for twice.
                self.client.with_options(max_retries=0).beta.sessions.events.send(self.session_id, events=[message])
                return
            except (anthropic.APIConnectionError, anthropic.InternalServerError, anthropic.RateLimitError):
                time.sleep(5)
                new = [event for event in history(self.client, self.session_id) if event.id not in self.events]
                if any(event.type == "user.message" for event in new):
                    return
                if not tries_left:
                    raise
            except anthropic.APIStatusError:
                self.busy = False  # refused for certain, so there is nothing to wait for
                raise

    def wait(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            seen = len(self.events)
            # A stream never replays, so open it first and then list what came before.
            with self.client.beta.sessions.events.stream(self.session_id) as stream:
                self._take(history(self.client, self.session_id))
                with suppress(anthropic.APIError):  # dropped or silent for too long: connect again
                    while self.busy and (event := next(stream, None)):
                        self._take([event])
            if not self.busy:
                return
            if len(self.events) == seen:
                time.sleep(2)
        raise DreamError(f"session {self.session_id} did not finish within a day")

    def _take(self, events: list[Any]) -> None:
        for event in events:
            id = getattr(event, "id", None)
            if id and id not in self.events:
                self.events[id] = event
                self._step(event)
        for id, tool in list(self._asking.items()):
            result = "allow" if tool in FILE_TOOLS else "deny"
            answer: Any = {"type": "user.tool_confirmation", "tool_use_id": id, "result": result}
            with suppress(anthropic.BadRequestError, anthropic.ConflictError):  # answered already, or too late
                self.client.beta.sessions.events.send(self.session_id, events=[answer])
            del self._asking[id]

    def _step(self, event: Any) -> None:
        match event.type:
            case "user.message" | "session.status_running" | "session.status_rescheduled":
                self.busy = True
            case "session.status_idle":
                self.stop = event.stop_reason.type
                self.busy = self.stop == "requires_action" or (bool(self.open_runs) and self.stop != "budget_reached")
            case "session.status_terminated" | "session.deleted":
                self.busy, self.stop = False, "terminated"
            case "workflow_run.created":
                self.open_runs.add(event.workflow_run_id)
                self.phases += [phase.name for phase in event.phases]
            case "workflow_run.status_ended":
                self.open_runs.discard(event.workflow_run_id)
                self.error = getattr(event.result, "error", self.error)
            case "workflow_run.error":
                self.error = event.error
            case "session.error" if event.error.retry_status.type != "retrying":
                self.error = event.error
            case "agent.tool_use" | "agent.mcp_tool_use" if event.evaluated_permission == "ask":
                self._asking[event.id] = event.name
            case "user.tool_confirmation":
                self._asking.pop(event.tool_use_id, None)
