"""Recorded replies to the samples' requests, served to the real SDK without a network, so that no key is needed."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from ..core.errors import DreamError, UsageError
from ..core.text import digest
from ..core.types import Json, Reply, Usage
from .messages import Messages
from .prices import tokens
from .task import Task


def key_of(request: Json) -> str:
    """A recording is found by the reply's fields and the material, so it outlives a rewording of the prompt."""
    schema = request.get("output_config", {}).get("format", {}).get("schema", {})
    return digest(*schema.get("properties", ()), *(str(turn["content"]) for turn in request["messages"]))


def prompt_of(request: Json) -> str:
    return digest(str(request.get("system", "")))


class Recordings:
    """One sample's replies. `store` is the scratch folder that they may be used with."""

    def __init__(self, file: Path, store: Path) -> None:
        self.replies: dict[str, Json] = json.loads(file.read_bytes())
        self.store = store.resolve()
        self._reported: set[str] = set()

    def client(self) -> anthropic.Anthropic:
        http = httpx2.Client(transport=httpx2.MockTransport(self._respond), trust_env=False)
        return anthropic.Anthropic(api_key="none", base_url="http://127.0.0.1:9", http_client=http, middleware=[self])

    def __call__(self, sent: Any, send: Any) -> Any:
        """SDK middleware. An error from the transport itself would be taken for a lost connection."""
        recording = self.replies.get(key_of(sent.json or {"messages": []}))
        if not recording:
            raise DreamError(
                "this request has no recorded reply, since only the sample's own run was recorded; "
                "run all cells from the top as they came, or set ANTHROPIC_API_KEY to ask a model"
            )
        prompt = prompt_of(sent.json)
        if prompt != recording["prompt"] and prompt not in self._reported:
            self._reported.add(prompt)
            logging.getLogger(__name__).warning(
                "A prompt has changed, but these replies were recorded with the old one. "
                "Set ANTHROPIC_API_KEY to see what the change does."
            )
        return send(sent)

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        text = json.dumps(self.replies[key_of(body)]["reply"], ensure_ascii=False)
        message = {
            "id": "msg_recorded",
            "type": "message",
            "role": "assistant",
            "model": "recorded",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": tokens(len(request.content)), "output_tokens": tokens(len(text.encode()))},
        }
        return httpx2.Response(200, json=message)


class Recorded(Messages):
    """The messages engine under its own name, so that no report passes a recording off as a model's work."""

    name = "recorded"

    def send(self, task: Task) -> tuple[Usage, Reply]:
        usage, reply = super().send(task)
        return replace(usage, cost_usd=0.0), reply


def engine_for(client: anthropic.Anthropic, store: str, effort: str) -> Messages:
    """The messages engine, or for a client that replays recordings, the recorded one."""
    for middleware in client.middleware:
        if isinstance(middleware, Recordings):
            if Path(store).resolve() != middleware.store:
                raise UsageError("recorded replies are only for the sample's scratch store")
            return Recorded(client)
    return Messages(client, effort)
