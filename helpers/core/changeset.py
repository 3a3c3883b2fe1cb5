"""A run's changes as one unit, and what came of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace

from .trust import UNVERIFIED, is_hearsay
from .types import Change, Evidence, Fact, Flag, Grade, Json, Page


@dataclass
class Changeset:
    changes: list[Change] = field(default_factory=list)
    pages: list[Page] = field(default_factory=list)
    read: list[str] = field(default_factory=list)  # keys of the passages that this accounts for
    level: int = 0  # who read them
    spent: list[str] = field(default_factory=list)  # saved plans and replies that it uses up
    save: Json = field(default_factory=dict)
    tidy: bool = False

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def approved(self) -> "Changeset":
        """The changeset as it is applied from a review, where a person vouches for what nothing else does."""
        return replace(self, changes=[_approved(change) for change in self.changes])

    @classmethod
    def from_json(cls, saved: Json) -> "Changeset":
        """The reverse of `asdict`. The first release also saved a wiki's generated pages, which are now views."""
        changeset = cls(**{one.name: saved[one.name] for one in fields(cls) if one.name in saved})
        changeset.changes = [Change(**change | {"fact": _fact(change["fact"])}) for change in saved["changes"]]
        changeset.pages = [Page(**page) for page in saved["pages"]]
        return changeset


@dataclass
class Outcome:
    diff: str
    counts: Counter[str]


def _approved(change: Change) -> Change:
    if not is_hearsay(change.fact):
        return change
    flags = [flag for flag in change.fact.flags if flag not in UNVERIFIED]
    return replace(change, fact=replace(change.fact, flags=[*flags, Flag.APPROVED]))


def _fact(saved: Json) -> Fact:
    fact = Fact(**saved)
    fact.grade = Grade(saved["grade"])
    fact.evidence = [Evidence(**one) for one in saved["evidence"]]
    return fact
