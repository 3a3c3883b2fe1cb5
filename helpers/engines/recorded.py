"""Recorded replies to the samples' requests, served to the real SDK without a network, so that no key is needed."""

import json
import logging
from collections.abc import Iterator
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
    """Return a request's key: the reply's fields and the material, so that it outlives a rewording of the prompt."""
    schema = request.get("output_config", {}).get("format", {}).get("schema", {})
    memory = [prompt_of(request)] if "tools" in request else []  # an agent's prompt is what its memory changes
    return digest(*_fields(schema), *memory, *(str(turn["content"]) for turn in request["messages"]))


def _fields(schema: Json) -> Iterator[str]:
    for name, inner in schema.get("items", schema).get("properties", {}).items():
        yield name
        yield from _fields(inner)


def prompt_of(request: Json) -> str:
    return digest(str(request.get("system", "")))


class Recordings:
    """One sample's replies. They may be used only for the stores in `scratch`."""

    def __init__(self, file: Path, scratch: Path) -> None:
        self.replies: dict[str, Json] = json.loads(file.read_bytes())
        self.scratch = scratch.resolve()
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

    def tool_result(self, **arguments: str) -> Json:
        """Return what the sample agent's tool returned when its call was recorded."""
        return self.replies[digest(*arguments.values())]["reply"]

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        reply = self.replies[key_of(body)]["reply"]
        text = json.dumps(reply, ensure_ascii=False)
        content = reply if "tools" in body else [{"type": "text", "text": text}]
        message = {
            "id": "msg_recorded",
            "type": "message",
            "role": "assistant",
            "model": "recorded",
            "content": content,
            "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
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
            if middleware.scratch not in Path(store).resolve().parents:
                raise UsageError("recorded replies are only for the sample's scratch store")
            return Recorded(client)
    return Messages(client, effort)
