"""What a team's own agent calls: the context before a conversation, and the log after it."""

import json
import uuid
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from ..core.errors import UsageError
from ..core.off import is_off
from ..core.redact import redact
from ..core.text import digest
from ..core.types import Json
from ..core.users import user_key
from ..memory.store import Store

if TYPE_CHECKING:
    from .tool import MemoryTool

_IDS = ("id", "tool_use_id", "tool_call_id", "call_id")


class Memory:
    """A store, and the folder of logs that is dreamed into it. Neither need exist yet, and threads may share it."""

    def __init__(self, store: str | Path, logs: str | Path) -> None:
        self.store, self.logs = Store(store, create=True), Path(logs).expanduser().resolve()
        if self.logs.is_relative_to(self.store.path):
            raise UsageError("keep the logs outside the store, since a dream reads nothing inside it")
        self.logs.mkdir(0o700, parents=True, exist_ok=True)

    def context(self, user: str | None = None, task: str = "") -> str:
        """Return the text for the system prompt: what every session gets, this user's own facts, and the task's.

        It has up to 9,900 bytes, and then up to five lines for the task.
        """
        return "" if is_off() else self.store.context(limit="hook", user=user, task=task, is_chat=True)

    def log(
        self,
        messages: Iterable[Any],
        user: str | None = None,
        outcome: Json | None = None,
        system: Any = "",
        id: str | None = None,
        when: datetime | None = None,
    ) -> str:
        """Log a conversation, in Anthropic's, OpenAI's or LangChain's messages, and return its id.

        Logged again under the same id, only what is new is read. `outcome` has a `score`, `feedback` or both.
        `when` is the time of a conversation that did not end just now.
        """
        if outcome is not None and not (isinstance(outcome, dict) and outcome.keys() <= {"score", "feedback"}):
            raise UsageError('an outcome is given as in {"score": 0, "feedback": "The total is in cents."}')
        if not isinstance(when, datetime | None):
            raise UsageError(f"`when` is a datetime, not {when!r}")
        id, user = uuid.uuid4().hex if id in (None, "") else str(id), None if user is None else str(user)
        if is_off():
            return id
        record = _redacted(to_jsonable_python({"system": system, "messages": list(messages), "outcome": outcome}))
        if not all(isinstance(one, dict) and one.keys() & {"role", "type", "parts"} for one in record["messages"]):
            raise UsageError('each message needs a role and content, as in {"role": "user", "content": "Hello"}')
        when = when or datetime.now()
        time = when.astimezone(when.tzinfo).isoformat()
        record |= {"conversation_id": id, "user_id": user, "created_at": time}
        file = self.logs / f"{digest(id, '' if user is None else user_key(user))}.jsonl"
        file.touch(0o600)
        with file.open("ab", buffering=0) as log:  # one write, so that two processes' lines do not mix
            log.write(f"{json.dumps(record)}\n".encode())
        return id

    def tool(self, user: str | None = None) -> "MemoryTool":
        """Return Anthropic's memory tool over what this user's sessions may be shown. It refuses every write."""
        from .tool import MemoryTool

        return MemoryTool(self.store, user)


def _redacted(value: Any, name: str = "") -> Any:
    """Return JSON data without its secrets. A field's name may be what marks one, and ids pair calls with results."""
    if isinstance(value, dict):
        ids = _IDS if name != "input" and value.keys() & {"type", "role", "function", "args"} else ()
        return {key: inner if key in ids else _redacted(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, name) for inner in value]
    if not isinstance(value, str):
        return value
    label = "" if name in ("", "content", "text") else f"{name}: "
    return redact(label + value).removeprefix(label)
