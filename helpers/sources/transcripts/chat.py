"""Chat messages: `{role, content}` in OpenAI's or Anthropic's style, SillyTavern's, and the agent libraries'."""

from ...core.types import Json
from . import langchain, openai_agents, pydantic_ai
from .conversations import messages_in
from .log import Log, data_as_text, text_of

# One file may mix a library's messages with plain ones, so each message is recognised by itself.
_LIBRARIES = (langchain, pydantic_ai, openai_agents)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}


def matches(record: Json) -> bool:
    return any(_is_message(message) for message in messages_in(record) or [record] if isinstance(message, dict))


def _is_message(record: Json) -> bool:
    keys = {key.lower() for key in record}
    is_plain = {"role", "content"} <= keys or {"role", "parts"} <= keys or {"is_user", "mes"} <= keys
    return is_plain or any(library.matches(record) for library in _LIBRARIES)


def read(log: Log, record: Json) -> None:
    message = {key.lower(): value for key, value in record.items()}
    library = next((library for library in _LIBRARIES if library.matches(record)), None)
    if library:
        library.read(log, record)
    elif message.keys() & {"mes", "chat_metadata", "character_name"}:  # SillyTavern
        if "mes" in message and not message.get("is_system"):
            log.message("user" if message["is_user"] else "assistant", message["mes"], message.get("name") or "")
    elif "role" not in message and "type" in message:
        openai_agents.read(log, record)  # its list of items is open-ended, and it reports a kind that it does not know
    else:
        _plain(log, message)


def _plain(log: Log, message: Json) -> None:
    role, name = message["role"].strip().lower(), str(message.get("name") or "")
    if role in ("tool", "function"):
        ok = None if message.get("is_error") is None else not message["is_error"]
        log.result(message.get("tool_call_id", ""), data_as_text(message["content"]), ok, tool=name or "result")
    elif role in _ROLES:
        log.message(_ROLES[role], message.get("content") or message.get("parts") or message.get("refusal"), name)
        for call in message.get("tool_calls") or []:
            log.call(call.get("id", ""), call["function"]["name"], call["function"].get("arguments"))
    elif role in ("system", "developer"):
        log.system = log.system or text_of(message.get("content"))
    else:
        raise ValueError(f"the role {role!r} is not user, assistant, tool or system")
