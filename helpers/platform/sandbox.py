"""Runs one session, from making its agents, uploads and closed environment to removing them again."""

import logging
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import anthropic

from ..core.errors import DreamError
from ..core.types import Json
from ..engines.runner import Remote
from .api import OURS, history

KEY = "managed:"
FILE_TOOLS = ("read", "write", "edit", "glob", "grep")
PATIENCE = 25 * 3600  # the platform ends a run after 24 hours
UPLOAD_SECONDS = 3 * 86400  # an upload whose id never reached us removes itself
NO_NETWORK: Any = {"type": "limited", "allowed_hosts": [], "allow_package_managers": False, "allow_mcp_servers": False}


def cents(amount: Any) -> int:
    return int(amount.amount) if amount else 0


def limit(amount: int) -> Any:
    return {"type": "limit", "max_list_cost": {"amount": str(amount), "currency": "USD"}}


class Sandbox:
    """A tag is saved before anything is created, so `close` also finds what a crash or a timed-out create left."""

    def __init__(self, client: anthropic.Anthropic, remote: Remote, key: str = "") -> None:
        self.client, self.beta, self.remote = client, client.beta, remote
        self.key = key or KEY + secrets.token_hex(8)
        self.tag = {OURS: self.key.removeprefix(KEY)}
        self.record: Json = remote.get(self.key) or {"since": time.time(), "session": "", "files": []}
        self.events: dict[str, Any] = {}
        self.open_runs: set[str] = set()
        self.phases: list[str] = []
        self.busy = False
        self.stop = "end_turn"  # why the work ended
        self.error: Any = None  # the last one that the platform reported
        self.remember()

    @property
    def session_id(self) -> str:
        return self.record["session"]

    def remember(self, **changes: Any) -> None:
        self.remote[self.key] = self.record = self.record | changes

    def agent(self, name: str, model: Any, system: str, tools: tuple[str, ...], **more: Any) -> str:
        configs = [{"name": tool, "enabled": True} for tool in tools]
        toolset: Any = {"type": "agent_toolset_20260401", "default_config": {"enabled": False}, "configs": configs}
        return self.beta.agents.create(
            name=name, model=model, system=system, tools=[toolset], metadata=self.tag, **more
        ).id

    def upload(self, files: dict[str, str]) -> list[Any]:
        """Texts by file name, as resources to mount."""

        def send(name: str) -> str:
            file = name, files[name].encode(errors="replace"), "text/plain"
            return self.beta.files.upload(file=file, expires_in_seconds=UPLOAD_SECONDS).id

        resources = []
        with ThreadPoolExecutor(4) as pool:
            for name, id in zip(files, pool.map(send, files), strict=True):
                self.remember(files=[*self.record["files"], id])
                resources.append({"type": "file", "file_id": id, "mount_path": f"/{name}"})
        return resources

    def start(self, agent: str, resources: list[Any], budget_cents: int) -> None:
        config: Any = {"type": "cloud", "networking": NO_NETWORK}
        place = self.beta.environments.create(name=f"{OURS}-{self.tag[OURS]}", config=config, metadata=self.tag)
        session = self.beta.sessions.create(
            agent=agent, environment_id=place.id, resources=resources, budget=limit(budget_cents), metadata=self.tag
        )
        self.remember(session=session.id)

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
        """Follow the session to the true end of its work, which is not its first idle."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            seen = len(self.events)
            # A stream never replays, so open it first and then list what came before.
            with self.beta.sessions.events.stream(self.session_id) as stream:
                for event in history(self.client, self.session_id):
                    self._take(event)
                with suppress(anthropic.APIError):  # dropped or silent for too long: connect again
                    while self.busy and (event := next(stream, None)):
                        self._take(event)
            if not self.busy:
                return
            if len(self.events) == seen:
                time.sleep(2)
        raise DreamError(f"session {self.session_id} did not finish within a day")

    def _take(self, event: Any) -> None:
        """Take a listed or a streamed event, once, so that an ending that fell in a gap is still seen."""
        if not getattr(event, "id", None) or event.id in self.events:
            return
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
                result = "allow" if event.name in FILE_TOOLS else "deny"
                answer: Any = {"type": "user.tool_confirmation", "tool_use_id": event.id, "result": result}
                too_late = anthropic.BadRequestError, anthropic.ConflictError, anthropic.NotFoundError
                with suppress(*too_late):  # a resumed session also lists the requests that were answered
                    self.beta.sessions.events.send(self.session_id, events=[answer])
        self.events[event.id] = event

    def close(self) -> None:
        """Never raises: whatever is left stays in `remote` for the next run."""
        try:
            if self.busy:
                self._brake()
                left = "it is still working, so its budget was cut to what it has spent"
            elif self.record.get("tasks"):
                left = "its replies have not been collected"
            else:
                self._remove()
                del self.remote[self.key]
                return
        except anthropic.APIError as error:
            if not self.session_id and isinstance(error, anthropic.PermissionDeniedError | anthropic.NotFoundError):
                del self.remote[self.key]  # without access, nothing was created
                return
            left = str(error)
        logging.getLogger(__name__).warning("Session %s is not cleaned up yet: %s", self.session_id, left)

    def delete_session(self, id: str) -> None:
        for _ in range(30):  # the status can lag behind the idle event
            if self.beta.sessions.retrieve(id).status not in ("running", "rescheduling"):
                break
            time.sleep(1)
        self.beta.sessions.delete(id)

    def _brake(self) -> None:
        """A running session can be neither stopped nor deleted, but it pauses at its budget."""
        for margin in (1, 3, 10):  # a limit is refused if the spend has passed it meanwhile
            session = self.beta.sessions.retrieve(self.session_id)
            lower = cents(session.usage.list_cost) + margin
            try:
                if session.budget and lower < cents(session.budget.max_list_cost):
                    self.beta.sessions.update(self.session_id, budget=limit(lower))
                return
            except anthropic.BadRequestError:
                if margin == 10:
                    raise

    def _remove(self) -> None:
        for id in self.record["files"]:
            with suppress(anthropic.NotFoundError):
                self.beta.files.delete(id)
        self.remember(files=[])
        since = datetime.fromtimestamp(self.record["since"] - 86400, UTC)  # our clock may be wrong
        agents = self._ours(self.beta.agents.list(created_at_gte=since))
        for agent in agents:
            for session in self._ours(self.beta.sessions.list(agent_id=agent.id, include_archived=True)):
                self.delete_session(session.id)
        for agent in agents:
            self.beta.agents.archive(agent.id)
        for place in self._ours(self.beta.environments.list()):
            self.beta.environments.delete(place.id)

    def _ours(self, items: Any) -> list[Any]:
        return [item for item in items if item.metadata.get(OURS) == self.tag[OURS]]
