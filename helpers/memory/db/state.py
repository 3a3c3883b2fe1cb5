"""What a store remembers between runs beside its notes: work in progress, and a few settings of its own."""

import json
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from typing import Generic, NotRequired, TypedDict, TypeVar

from ...core.types import Json
from .database import Database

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
        self.db.write("REPLACE INTO saved VALUES(?, ?)", self.prefix + name, json.dumps(value))

    def __delitem__(self, name: str) -> None:
        self.db.write("DELETE FROM saved WHERE key = ?", self.prefix + name)

    def __iter__(self) -> Iterator[str]:
        keys = self.db.execute("SELECT key FROM saved WHERE key GLOB ? ORDER BY rowid", [f"{self.prefix}*"])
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
        self.undone = Shelf[dict[str, list[str]]](db, "undone:")  # what each undo took out, and what it put back
        self.passes = Shelf[tuple[str, list[str]]](db, "pass:")  # unreported ones' diffs and lessons made again, by run
        self.review = Slot[Json](db, "review", {})
        self.decisions = Slot[list[Sequence]](db, "decisions", [])  # the latest reviews', each as a `Decided`
        self.reported = Slot[int](db, "reported", 0)  # the journal's last step when the latest run ended
        self.forgotten = Slot[Json](db, "forgotten", {})  # fingerprints of phrases, which must not travel
        self.forget_is_due = Slot[bool](db, "forget is due", False)  # something forgotten may still be here
        self.knows_its_ledger = Slot[bool](db, "knows its ledger", False)  # until then, no forget in it is news
        self.watched = Slot[dict[str, str]](db, "watched", {})  # stamps of the folders and the ledger, when last copied
        self.copied_without = Slot[str](db, "copied without", "")  # a hash of what was forgotten then
        self.redaction = Slot[str](db, "redaction", "")  # the version that all that is stored has been through
        self.vouched = Slot[list[str]](db, "vouched", [])  # ids of untagged lines that a transcript has confirmed
        self.weighed = Shelf[list[str]](db, "weighed:")  # other clones' facts that an organizer has seen, by its level
        self.instructions = Slot[str](db, "instructions", "")
        self.named_notes = Slot[list[str]](db, "named notes", [])  # the files that were named as the team's notes
        self.skipped = Slot[list[list[str]]](db, "skipped", [])  # a file, and a project that is not admitted from it
        self.synced = Slot[list[str]](db, "synced", [])  # the platform stores that hold a copy
        self.questions = Slot[Json | None](db, "questions", None)  # a wiki's open ones
        self.versions = Slot[dict[str, str] | None](db, "versions", None)  # of its documents, before the run under way
        self.problems = Slot[dict[str, list[str]]](db, "problems", {})  # a skipped file's name, and then the reasons
        # Counts of rejected proposals, by the hash of the document's name. Saving it tells a store that it is a wiki.
        self.rejections = Slot[dict[str, int]](db, "_coverage.md", {})

    def has(self, name: str) -> bool:
        return name in Shelf[object](self.db, "")

    def sync_bases(self, store_id: str) -> Shelf[Json]:
        """Each note as it last stood both here and in that platform store."""
        return Shelf(self.db, f"sync:{store_id}:")

    def mark_shown(self, numbers: list[int]) -> None:
        """Record which of the review's changes a person has seen, in one step, since a run may be adding to it."""
        self.db.write("UPDATE saved SET value = json_set(value, '$.shown', json(?)) WHERE key = 'review'", numbers)

    def change(self, drop: Iterable[str], save: Json) -> None:
        """Delete and set values by their full keys, such as `reply:` and a task's id."""
        everything = Shelf[object](self.db, "")
        with self.db:
            for key in drop:
                del everything[key]
            everything.update(save)

    def drop_work_in_progress(self) -> None:
        """Delete the plans, the replies, any waiting review and the changesets that are kept to replay or report."""
        for pattern in ("plan:*", "reply:*", "review", "decisions", "versions", "applied:*", "pass:*"):
            self.db.execute("DELETE FROM saved WHERE key GLOB ?", [pattern])
