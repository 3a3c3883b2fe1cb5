"""The OpenAI Agents SDK's items, from `to_input_list()` or a `SQLiteSession`. Its messages are plain chat messages."""

import sqlite3
from collections.abc import Iterator

from ...core.types import Json
from .log import Log, text_of
from .records import read_cell

_TOOL_RAISED = "An error occurred while running the tool."  # the SDK's only sign of a failure
_BOOKKEEPING = ("reasoning", "compaction", "item_reference", "mcp_list_tools")


def matches(record: Json) -> bool:
    return str(record.get("type")).endswith(("_call", "_call_output")) and bool(record.keys() & {"call_id", "id"})


def read(log: Log, item: Json) -> None:
    kind, id = item["type"], item.get("call_id") or item.get("id", "")
    if kind == "shell_call":
        log.call(id, "shell", "\n".join(item["action"]["commands"]))
    elif kind == "shell_call_output" and isinstance(item["output"], list):
        text = text_of([command.get(stream) for command in item["output"] for stream in ("stdout", "stderr")])
        log.result(id, text, all(command["outcome"].get("exit_code") == 0 for command in item["output"]))
    elif kind.endswith("_call_output"):
        text = text_of(item.get("output"))
        log.result(id, text, False if text.startswith(_TOOL_RAISED) or item.get("status") == "failed" else None)
    elif kind.endswith("_call"):
        arguments = next((item[name] for name in ("arguments", "input", "action", "code") if item.get(name)), "")
        log.call(id, item.get("name") or kind.removesuffix("_call"), arguments)
        if item.get("error") or item.get("output"):  # a hosted tool's result is in its call
            log.result(id, text_of(item.get("error") or item["output"]), not item.get("error"))
    elif kind not in _BOOKKEEPING:
        log.report_unread(kind, item)


def rows(database: sqlite3.Connection, tables: list[str], problems: list[str]) -> Iterator[tuple[str, list[Json]]]:
    """The items of every session, each with its session's id and the time at which it was saved."""
    items = []
    query = "SELECT id, session_id, message_data, created_at FROM agent_messages ORDER BY id"
    for id, session, data, time in database.execute(query):
        for item in read_cell(data, f"row {id}", problems):
            items.append({"session_id": session, "timestamp": f"{time}Z"} | item if isinstance(item, dict) else item)
    yield "session", items
