"""LangChain's and LangGraph's messages, as `messages_to_dict`, `dumpd` or `model_dump` writes them."""

from ...core.types import Json
from .log import Log, blocks_of, data_as_text, text_of

_KINDS = ("human", "ai", "AIMessageChunk", "tool", "function", "system")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")  # `tool_calls` repeats these, in one shape for every model


def matches(record: Json) -> bool:
    message = _unwrap(record)
    return "role" not in record and message.get("type") in _KINDS and "content" in message


def _unwrap(record: Json) -> Json:
    inner = record.get("kwargs") or record.get("data")
    if not isinstance(inner, dict):
        return record
    if record.get("lc") and record.get("id"):  # LangChain.js gives the kind only as a class name
        return {"type": record["id"][-1].partition("Message")[0].lower()} | inner
    return {"type": record.get("type")} | inner


def read(log: Log, record: Json) -> None:
    message = _unwrap(record)
    kind, content, name = message["type"], message["content"], message.get("name") or ""
    if kind in ("tool", "function"):
        ok = {"success": True, "error": False}.get(message.get("status", ""))
        log.result(message.get("tool_call_id", ""), data_as_text(content), ok, tool=name or "result")
    elif kind == "human" and (message.get("additional_kwargs") or {}).get("lc_source"):
        log.say("relay", text_of(content), "middleware")  # such as a summary, put in as the person's turn
    elif kind == "human":
        log.message("user", content, name)
    elif kind == "system":
        log.system = log.system or text_of(content)
    else:
        calls = [*(message.get("tool_calls") or []), *(message.get("invalid_tool_calls") or [])]
        repeated = _CALL_BLOCKS if calls else ()
        log.message("assistant", [block for block in blocks_of(content) if block.get("type") not in repeated], name)
        for call in calls:
            log.call(call.get("id") or "", call["name"], call["args"])
