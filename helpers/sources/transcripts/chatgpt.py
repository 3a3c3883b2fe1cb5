"""ChatGPT exports. A conversation is a tree; the branch that ends at `current_node` is the one that counts."""

import re

from ...core.types import Json
from .log import Log, text_of
from .rewinds import branch_to

# The app draws citations and cards from markers in private-use characters. An entity's marker holds a word of the text.
_ENTITY = re.compile(r'\ue200\w*entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARKER = re.compile(r" ?\ue200[^\ue200\ue201]*\ue201| ?【\d[\d:]*†[^【】]*】|[\ue200-\ue206]")
_NOT_SAID = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")


def matches(record: Json) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(log: Log, conversation: Json) -> None:
    nodes = conversation["mapping"]
    log.session.title = str(conversation.get("title") or "")
    log.session.name = f"chatgpt-{str(conversation.get('id') or conversation.get('conversation_id') or '')[:8]}"
    log.at(conversation.get("create_time"))
    branch = branch_to(log, conversation.get("current_node") or list(nodes)[-1], nodes, "parent")
    log.feed(_message, [node["message"] for node in branch if node.get("message")])


def _message(log: Log, message: Json) -> None:
    role, content, metadata = message["author"]["role"], message["content"], message.get("metadata") or {}
    kind = content.get("content_type")
    if role == "system" or kind in _NOT_SAID or metadata.get("is_visually_hidden_from_conversation"):
        return
    log.at(message.get("create_time"))
    if not content.keys() & {"parts", "text", "result"}:
        log.report_unread(kind, content)
    text = text_of(content.get("parts") or content.get("text") or content.get("result"))
    text = _MARKER.sub("", _ENTITY.sub(r"\1", text))
    if role == "tool":
        tool = str(message["author"].get("name"))
        log.result(tool, text, False if kind == "system_error" else _outcome(metadata), tool=tool)
    elif message.get("recipient", "all") != "all":
        log.call(message["recipient"], message["recipient"], text)
    else:
        log.message(role, text)


def _outcome(metadata: Json) -> bool | None:
    """Only a run of code records how it ended."""
    status = (metadata.get("aggregate_result") or {}).get("status", "")
    if status.startswith("failed"):
        return False
    return True if status == "success" else None
