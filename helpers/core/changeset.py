"""A run's changes as one unit, and what came of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .lines import tag
from .text import normalise, shorten
from .trust import UNVERIFIED, is_hearsay
from .types import Change, Evidence, Fact, Flag, Grade, Json, Page

KNOW_HOW = "know-how"  # the note for shared lines; a name that a model chose could hold a user's value


@dataclass
class Changeset:
    changes: list[Change] = field(default_factory=list)
    pages: list[Page] = field(default_factory=list)
    read: list[str] = field(default_factory=list)  # keys of the passages that this accounts for
    level: int = 0  # who read them
    spent: list[str] = field(default_factory=list)  # saved plans and replies that it uses up
    save: Json = field(default_factory=dict)
    fixed: list[str] = field(default_factory=list)  # the ledger's marks of failed calls that were put right
    tidy: bool = False
    is_partial: bool = False  # others of its changes were applied before, in review

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def approved(self) -> "Changeset":
        """The changeset as it is applied from a review, where a person vouches for what nothing else does."""
        return replace(self, changes=[_approved(change) for change in self.changes])

    @classmethod
    def from_json(cls, saved: Json) -> "Changeset":
        """Rebuild a changeset from what `asdict` gave."""
        changeset = cls(**saved)
        changeset.changes = [Change(**change | {"fact": _fact(change["fact"])}) for change in saved["changes"]]
        changeset.pages = [Page(**page) for page in saved["pages"]]
        return changeset


@dataclass
class Outcome:
    diff: str
    counts: Counter[str]
    declined: list[Fact] = field(default_factory=list)  # in a review


@dataclass
class Pending:
    """A waiting change, as a person is shown it."""

    number: int
    action: str
    fact: Fact
    bears_on: list[str]  # the texts of the facts that it would replace, dispute or confirm

    def __str__(self) -> str:
        scope = f"in {self.fact.project}" if self.fact.project else "in every project"
        if self.action == "share" or Flag.SHARED in self.fact.flags:
            scope = "for every end user"
        first = f"{self.number}. {self.action}: {self.fact.text}{tag(self.fact) if self.fact.grade else ''} {scope}"
        quote = [f"     quote: {first_quote(self.fact)}"] if self.fact.evidence else []
        return "\n".join([first, *quote, *(f"     bears on: {text}" for text in self.bears_on)])


class Decided(NamedTuple):
    """A change that a person kept or declined, in this step of the journal."""

    step: int
    number: int
    action: str
    text: str
    is_kept: bool


def first_quote(fact: Fact) -> str:
    """Return the first quote that a fact rests on, with its source, on one line."""
    return "".join(f"“{shorten(normalise(one.quote), 300)}” ({one.source})" for one in fact.evidence[:1])


def _approved(change: Change) -> Change:
    if change.action == "share":
        flags = [*change.fact.without(Flag.CANDIDATE).flags, Flag.SHARED, Flag.APPROVED]
        return Change("add", replace(change.fact, project="", source="", note=KNOW_HOW, flags=flags))
    if not is_hearsay(change.fact):
        return change
    flags = [flag for flag in change.fact.flags if flag not in UNVERIFIED]
    return replace(change, fact=replace(change.fact, flags=[*flags, Flag.APPROVED]))


def _fact(saved: Json) -> Fact:
    fact = Fact(**saved)
    fact.grade = Grade(saved["grade"])
    fact.evidence = [Evidence(**one) for one in saved["evidence"]]
    return fact
