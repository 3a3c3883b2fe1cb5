"""Claude.ai's data export: a list of conversations, each with its `chat_messages`."""

from ...core.types import Json
from .log import Log
from .rewinds import branch_to


def matches(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), list)


def read(log: Log, conversation: Json) -> None:
    log.session.name = f"claude-{str(conversation.get('uuid') or '')[:8]}"
    log.session.title = str(conversation.get("name") or "")
    log.at(conversation.get("created_at"))
    messages = conversation["chat_messages"]
    nodes = {message["uuid"]: message for message in messages if "uuid" in message}
    links = [message.get("parent_message_uuid") for message in messages]
    if all(links[1:]) and any(link in nodes for link in links):  # older messages have no links
        leaf = conversation.get("current_leaf_message_uuid")
        messages = branch_to(log, str(leaf) if leaf in nodes else messages[-1]["uuid"], nodes, "parent_message_uuid")
    log.feed(_message, messages)


def _message(log: Log, message: Json) -> None:
    log.at(message.get("created_at"))
    for attachment in message.get("attachments") or []:
        log.say("relay", attachment.get("extracted_content") or "", "pasted")
    role = "user" if message["sender"] == "human" else "assistant"
    log.message(role, message.get("content") or message.get("text"))
