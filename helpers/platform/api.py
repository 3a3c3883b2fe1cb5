"""The few calls and conventions that the rest of this folder shares."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anthropic

from ..core.errors import DreamError
from ..engines.runner import one_line

OURS = "dreaming-cookbook"  # the metadata key on everything we create


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (anthropic.AnthropicError, json.JSONDecodeError) as error:  # an answer may be cut short
        denied = isinstance(error, anthropic.PermissionDeniedError | anthropic.NotFoundError)
        hint = ". Check the id, and that this workspace has access to the beta" if denied else ""
        raise DreamError(f"{doing} failed: {one_line(error)}{hint}") from error


def history(client: anthropic.Anthropic, session_id: str, thread_id: str = "") -> list[Any]:
    """Every event of one child thread, or else of the primary thread."""
    if thread_id:
        return list(client.beta.sessions.threads.events.list(thread_id, session_id=session_id))
    return list(client.beta.sessions.events.list(session_id))


def children(client: anthropic.Anthropic, session_id: str) -> list[Any]:
    return [thread for thread in client.beta.sessions.threads.list(session_id) if thread.parent_thread_id]


def words_of(blocks: Any) -> str:
    """The text in an event's content, search results included. Images and documents are left out."""
    kept = (block for block in blocks or () if block.type in ("text", "search_result"))
    return "\n".join(block.text if block.type == "text" else words_of(block.content) for block in kept)


def memories(client: anthropic.Anthropic, store_id: str, full: bool = False) -> dict[str, Any]:
    """A store's memories by relative path. Only a `full` listing has their content."""
    items = client.beta.memory_stores.memories.list(
        store_id, view="full" if full else "basic", limit=20 if full else 100
    )
    return {item.path[1:]: item for item in items if item.type == "memory"}
