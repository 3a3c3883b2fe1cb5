"""Splits a chat log into conversations, by the ids that it gives, and finds the end user of each."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.types import Json, Passage
from .log import Log, blocks_of, text_of
from .outcomes import outcome_in

HINT = "some sessions were read with no end user's id"
FROM_PATH: dict[str, Callable[[Path], str]] = {
    "folder": lambda path: _session_file(path).parent.name,
    "file": lambda path: Path(re.sub(r"(?i)\.(gz|zst)$", "", _session_file(path).name)).stem,
}
_HOLDERS = (
    "",
    "metadata.",
    "config.configurable.",
    *(f"{outer}additional_kwargs." for outer in ("", "data.", "kwargs.")),
)


def _session_file(path: Path) -> Path:
    """Return the file itself, or for a subagent's in `SESSION/subagents/` that of its session."""
    sessions = (Path(f"{folder.parent}.jsonl") for folder in path.absolute().parents if folder.name == "subagents")
    return next(sessions, path.absolute())


def _spelling(name: str) -> str:
    """`user_id`, `userId` and `UserID` are one field."""
    return name.lower().replace("_", "")


def _places(*names: str) -> list[str]:
    """Where a log may keep these fields: on the record itself, or in the objects that libraries add to it."""
    return [_spelling(holder + name) for holder in _HOLDERS for name in names]


_USER = _places("user_id", "user.id", "enduser.id")
_LIKE_A_USER = re.compile(
    r"(?i)(.*\.)?((customer|client|account|member|patient|visitor|contact|sender|(end.?)?user).?(id|email)|customer|user)"
)
_CONVERSATION = _places("conversation_id", "thread_id", "chat_id", "session_id")
_TIME = _places("timestamp", "created_at", "create_time", "created", "sent_at", "send_date", "date", "time", "ts")


@dataclass(slots=True)
class Turn:
    """A message, with what the log says about it or about the conversation that holds it."""

    message: Any
    time: Any
    user: str
    hint: str = ""  # a field that may name the user
    conversation: str = ""
    outcome: Passage | None = None
    system: str = ""


def messages_in(record: Any) -> list[Any] | None:
    """The messages of a record that is a whole conversation, such as a LangGraph thread's state."""
    if not isinstance(record, dict):
        return None
    for holder in (record, record.get("values"), record.get("channel_values")):
        for name in ("messages", "items"):
            if isinstance(holder, dict) and isinstance(holder.get(name), list) and "role" not in record:
                return holder[name]
    return None


def turns_of(records: Iterable[Any], user_from: str) -> list[Turn]:
    """Return the records of an agent's session, each with the user that it or its message names."""
    names = [_spelling(holder + user_from) for holder in ("", "message.", "message.__openclaw.", "payload.", "data.")]
    return [Turn(record, "", str(_first(_fields(record), names))) for record in records]


def split(records: Iterable[Any], user_from: str, whole: bool) -> Iterator[list[Turn]]:
    """Yield the conversations among `records`. Unless each is `whole`, it may be a message or a list of them."""
    user_names = [_spelling(user_from)] if user_from and user_from not in FROM_PATH else _USER
    loose: list[Turn] = []
    by_id: dict[tuple[str, str], list[Turn]] = {}
    latest: dict[str, Turn] = {}
    for record in records:
        fields, messages = _fields(record), messages_in(record)
        outer = _turn(record, fields, user_names)
        id = outer.conversation
        if whole:
            yield [outer]
            continue
        if messages is None:
            is_graded = isinstance(record, dict) and "outcome" in record  # a message's own `score` may be anything
            outer.outcome = outcome_in(record) if is_graded else None
            if is_graded and id in latest and "role" not in record:
                latest[id].outcome = outer.outcome or latest[id].outcome
            else:
                loose.append(outer)
            continue
        inner = [_turn(message, _fields(message), user_names) for message in messages]
        turns = [Turn(turn.message, turn.time, outer.user or turn.user, outer.hint or turn.hint) for turn in inner]
        if turns and not turns[0].time:
            turns[0].time = outer.time
        held = by_id.setdefault((id, outer.user), []) if id else []
        _extend(held, turns)
        if held:
            metadata = record["metadata"] if isinstance(record.get("metadata"), dict) else {}
            last = held[-1]
            last.conversation = id or str(fields.get("id", ""))
            last.outcome = outcome_in(record) or outcome_in(metadata) or last.outcome
            last.system = text_of(record.get("system") or record.get("system_prompt")) or last.system
        if not id:
            yield held
        elif held:
            latest[id] = last
    yield from by_id.values()
    yield from _untangle(loose)


def _turn(record: Any, fields: Json, user_names: list[str]) -> Turn:
    time = _first(fields, _TIME)
    if not isinstance(time, str) and time < 10**8:  # a duration, not a date
        time = ""
    hint = next(filter(_LIKE_A_USER.fullmatch, fields), "")
    return Turn(record, time, str(_first(fields, user_names)), hint, str(_first(fields, _CONVERSATION)))


def _extend(held: list[Turn], turns: list[Turn]) -> None:
    """A log of requests or of saved states repeats the conversation so far, and only what is new is added."""
    repeats = all(_is_same(old.message, new.message) for old, new in zip(held, turns, strict=False))
    added = turns[len(held) :] if repeats else turns
    if added and not added[0].time:
        added[0].time = turns[0].time
    held += added


def _is_same(old: Any, new: Any) -> bool:
    """Compare two messages but for where caching is marked, which moves with each request."""

    def unmarked(message: Any) -> Any:
        if not isinstance(message, dict):
            return message
        blocks = [block | {"type": None, "cache_control": None} for block in blocks_of(message.get("content"))]
        return message | {"content": blocks}

    return old == new or unmarked(old) == unmarked(new)


def _untangle(loose: list[Turn]) -> Iterable[list[Turn]]:
    """Messages go by their conversation's id, or else by their user's, or else with the message before them."""
    people = {turn.user for turn in loose if not _is_reply(turn)}
    replies_name_people = any(turn.user in people for turn in loose if turn.user and _is_reply(turn))
    conversations: dict[tuple[str, str], list[Turn]] = {}
    key = ("", "")
    for turn in loose:
        if _is_reply(turn) and people - {""} and not replies_name_people:
            turn.user = ""  # the id is the assistant's own
        if turn.conversation:
            key = (turn.conversation, "")
        elif turn.user:
            key = ("", turn.user)
        conversations.setdefault(key, []).append(turn)
    return conversations.values()


def _is_reply(turn: Turn) -> bool:
    return isinstance(turn.message, dict) and str(turn.message.get("role", "user")).lower() not in ("user", "human")


def _fields(record: Any, prefix: str = "", depth: int = 4) -> Json:
    """A record's strings and numbers, by their dotted paths."""
    fields: Json = {}
    for name, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, dict) and depth > 1:
            fields |= _fields(value, f"{prefix}{name}.", depth - 1)
        elif isinstance(value, str | int | float) and value != "":
            fields[prefix + name] = value
    return fields


def _first(fields: Json, names: list[str]) -> Any:
    spelled = {_spelling(name): value for name, value in fields.items()}
    return next((spelled[name] for name in names if name in spelled), "")


def read_chat(log: Log, read: Callable[[Log, Json], None], turns: list[Turn], user_from: str, path: Path) -> None:
    """Put a conversation into the log. It has a user when just one person is known to take part."""
    users = {turn.user for turn in turns} - {""}
    if user_from and user_from not in FROM_PATH and not users:
        # Kept without its user, what one customer said would reach all the others.
        log.problems.append(f"a conversation has no {user_from} (COOKBOOK_USER_FROM), so it was not read")
        return
    ids: set[str] = set()
    names: set[str] = set()
    hints: set[str] = set()

    def step(log: Log, turn: Any) -> None:
        before = len(log.session.passages)
        log.at(turn.time)
        log.session.conversation = turn.conversation or log.session.conversation
        log.outcome, log.system = turn.outcome or log.outcome, turn.system or log.system
        if "outcome" not in turn.message or turn.message.keys() & {"role", "type"}:  # it may hold nothing else
            read(log, turn.message)
        for passage in log.session.passages[before:]:
            if passage.speaker == "person":
                ids.add(turn.user)
                hints.add(turn.hint)
                if "is_user" not in turn.message:  # SillyTavern's names are characters that one person plays
                    names.add(passage.name)
                passage.name = turn.user or passage.name

    log.feed(step, turns)
    people = ids - {""} or users or names - {""}  # by id if the log has ids
    if user_from in FROM_PATH:
        log.session.user = FROM_PATH[user_from](path)
    elif len(people) == 1:
        (log.session.user,) = people
    elif user_from:  # a group's words stay out of the folder's project, which its members can be given
        log.folders.add(log.session.folder)
        log.session.folder = log.session.repository = ""
    if not user_from and not users:  # two users may have one name
        suggest(log, hints)


def suggest(log: Log, fields: Iterable[str]) -> None:
    """Point out a field that may name the end user."""
    if field := max(filter(_LIKE_A_USER.fullmatch, fields), default=""):
        log.problems.append(f"{HINT}; if {field} is one, set COOKBOOK_USER_FROM={field}")
