"""pydantic-ai's messages, as `all_messages_json()` writes them: requests and responses, each a list of parts."""

from ...core.types import Json
from .log import Log, data_as_text

_OUTCOMES = {"success": True, "failed": False, "retried": False}  # a denied or interrupted call never finished
_NOT_SAID = ("system-prompt", "instruction", "thinking", "compaction", "file", "capability")


def matches(record: Json) -> bool:
    return record.get("kind") in ("request", "response") and isinstance(record.get("parts"), list)


def read(log: Log, message: Json) -> None:
    log.feed(_part, message["parts"])


def _part(log: Log, part: Json) -> None:
    kind, content = part["part_kind"], part.get("content")
    log.at(part.get("timestamp"))
    if kind == "user-prompt":
        log.message("user", content)
    elif kind == "text":
        log.message("assistant", content)
    elif kind.endswith("tool-call"):
        log.call(part["tool_call_id"], part["tool_name"], part["args"])
    elif kind.endswith("tool-return"):
        ok = _OUTCOMES.get(part.get("outcome", "success"))
        log.returned(part["tool_call_id"], data_as_text(content), ok, tool=part["tool_name"])
    elif kind == "retry-prompt" and part.get("tool_name"):
        log.result(part["tool_call_id"], data_as_text(content), False, tool=part["tool_name"])
    elif kind.startswith("retry-"):
        log.say("relay", data_as_text(content), "validator")
    elif not kind.startswith(_NOT_SAID) and not kind.endswith("-delta"):
        log.report_unread(kind, part)
