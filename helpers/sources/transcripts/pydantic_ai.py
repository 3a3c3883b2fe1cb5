"""pydantic-ai's messages, as `all_messages_json()` writes them: requests and responses, each a list of parts."""

from ...core.types import Json
from .log import Log, data_as_text, text_of

_OUTCOMES = {"success": True, "failed": False, "retried": False}  # a denied or interrupted call never finished
_NOT_SAID = ("system-prompt", "instruction", "thinking", "compaction", "file", "capability")


def matches(record: Json) -> bool:
    return record.get("kind") in ("request", "response") and isinstance(record.get("parts"), list)


def read(log: Log, message: Json) -> None:
    parts, after_tool = [], False
    for part in message["parts"]:
        # What a tool hands back beside its value is stored as a prompt. A prompt after a run's output starts a new run.
        if part.get("part_kind") == "tool-return":
            after_tool = not part["tool_name"].startswith("final_result")
        parts.append(part | {"after_tool": after_tool})
    log.feed(_part, parts)


def _part(log: Log, part: Json) -> None:
    kind, content = part["part_kind"], part.get("content")
    log.at(part.get("timestamp"))
    if kind == "user-prompt" and part["after_tool"]:
        log.say("relay", text_of(content))
    elif kind == "user-prompt":
        log.message("user", content)
    elif kind == "text":
        log.message("assistant", content)
    elif kind.endswith("tool-call"):
        log.call(part["tool_call_id"], part["tool_name"], part["args"])
    elif kind.endswith("tool-return"):
        ok = _OUTCOMES.get(part.get("outcome", "success"))
        log.result(part["tool_call_id"], data_as_text(content), ok, tool=part["tool_name"])
    elif kind == "retry-prompt" and part.get("tool_name"):
        log.result(part["tool_call_id"], data_as_text(content), False, tool=part["tool_name"])
    elif kind.startswith("retry-"):
        log.say("relay", data_as_text(content), "validator")
    elif not kind.startswith(_NOT_SAID) and not kind.endswith("-delta"):
        log.report_unread(kind, part)
