"""What a store remembers between runs beside its notes: work in progress, and a few settings of its own."""

import json
from collections.abc import Iterable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Generic, NotRequired, TypedDict, TypeVar

from ...core.types import Json
from .database import Database

if TYPE_CHECKING:
    from ..notes.forgotten import Forgotten

Value = TypeVar("Value")


class Shelf(MutableMapping[str, Value]):
    """JSON values of one kind, by name. Each is on disk when its assignment, or the transaction round it, ends."""

    def __init__(self, db: Database, prefix: str) -> None:
        self.db, self.prefix = db, prefix

    def __getitem__(self, name: str) -> Value:
        row = self.db.execute("SELECT value FROM saved WHERE key = ?", [self.prefix + name]).fetchone()
        if not row:
            raise KeyError(name)
        return json.loads(row[0])

    def __setitem__(self, name: str, value: Value) -> None:
        with self.db:
            self.db.execute("REPLACE INTO saved VALUES(?, ?)", [self.prefix + name, json.dumps(value)])

    def __delitem__(self, name: str) -> None:
        with self.db:
            self.db.execute("DELETE FROM saved WHERE key = ?", [self.prefix + name])

    def __iter__(self) -> Iterator[str]:
        keys = self.db.execute("SELECT key FROM saved WHERE instr(key, ?) = 1 ORDER BY rowid", [self.prefix])
        return iter([key.removeprefix(self.prefix) for (key,) in keys])

    def __len__(self) -> int:
        return len(list(iter(self)))


class Slot(Generic[Value]):
    """One JSON value, and what stands for it until it is set."""

    def __init__(self, db: Database, name: str, default: Value) -> None:
        self.shelf, self.name, self.default = Shelf[Value](db, ""), name, default

    def get(self) -> Value:
        return self.shelf.get(self.name, self.default)

    def set(self, value: Value) -> None:
        self.shelf[self.name] = value


class Plan(TypedDict):
    """A job exactly as it was sent, so that its reply still fits after a kill."""

    prompt: str
    passages: list[str]
    facts: dict[str, Json]
    new: list[str]
    pinned: NotRequired[bool]  # it was paid for under an earlier release's prompt, and its reply stands


class State:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.plans = Shelf[Plan](db, "plan:")  # by task id
        self.replies = Shelf[Json](db, "reply:")  # by task id
        self.remote = Shelf[Json](db, "remote:")  # what an engine has started on the platform
        self.attempts = Shelf[int](db, "attempts:")  # runs that have tried in vain, by fact id or passage key
        self.applied = Shelf[Json](db, "applied:")  # the latest changesets, by run, in case git discards them
        self.heeded = Slot[dict[str, list[str]]](db, "heeded", {})  # the ledger's forgets that were carried out here
        self.ledger_heeded = Slot[str](db, "ledger heeded", "")  # the ledger and notes, when last looked through
        self.ledger_left = Slot[str](db, "ledger left", "")  # a hash of the ledger, as this clone last wrote it
        self.read_marks = Slot[list[str]](db, "read marks", [])  # the ledger's lines by which passages count as read
        self.undone_marks = Slot[list[str]](db, "undone marks", [])  # those that `undo` took out
        self.review = Slot[Json](db, "review", {})
        self.forgotten = Slot[Json](db, "forgotten", {})
        self.vouched = Slot[list[str]](db, "vouched", [])  # ids of untagged lines that a transcript has confirmed
        self.instructions = Slot[str](db, "instructions", "")
        self.synced = Slot[list[str]](db, "synced", [])  # the platform stores that hold a copy

    def sync_bases(self, store_id: str) -> Shelf[Json]:
        """Each note as it last stood both here and in that platform store."""
        return Shelf(self.db, f"sync:{store_id}:")

    def what_was_forgotten(self) -> "Forgotten":
        from ..notes.forgotten import Forgotten  # here, since hooks never need it

        return Forgotten(**self.forgotten.get())

    def change(self, drop: Iterable[str], save: Json) -> None:
        """Delete and set values by their full keys, such as `reply:` and a task's id."""
        everything = Shelf[object](self.db, "")
        with self.db:
            for key in drop:
                del everything[key]
            everything.update(save)

    def drop_work_in_progress(self) -> None:
        """Delete the plans, the replies and any waiting review."""
        with self.db:
            self.db.execute("DELETE FROM saved WHERE key GLOB 'plan:*' OR key GLOB 'reply:*' OR key = 'review'")

    def drop_entries_from(self, sources: set[str]) -> list[str]:
        """Delete each entry of a saved mapping that lists one of these under `sources`. Returns the entries' names."""
        everything, dropped = Shelf[object](self.db, ""), []
        for key, value in everything.items():
            if isinstance(value, dict):
                gone = [name for name, entry in value.items() if _lists_any(entry, sources)]
                if gone:
                    everything[key] = {name: entry for name, entry in value.items() if name not in gone}
                    dropped += gone
        return dropped


def _lists_any(entry: object, sources: set[str]) -> bool:
    listed = entry.get("sources") if isinstance(entry, dict) else None
    return isinstance(listed, list) and any(source in listed for source in sources)
