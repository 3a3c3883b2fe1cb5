"""What a person has turned down, by deleting a line, declining it in review or undoing its run.

The ledger names each such line, and the stretch of text that it quoted. Other words on the same quote are turned down
with it, and the same words from another source are not.
"""

from functools import cached_property

from ...core.lines import last_day
from ...core.text import grouped
from ...core.types import Change, Evidence, Fact
from ..db.archive import Archive
from ..db.catalog import Catalog
from ..db.ledger import KINDS
from ..notes.quotes import QUOTES, line_mark, read_quotes, span_of, wording


class Rejections:
    """It reads the notes and the ledger once, so make a new one after a write."""

    def __init__(self, catalog: Catalog, archive: Archive) -> None:
        self.catalog, self.archive, self.ledger = catalog, archive, archive.ledger.read()

    @cached_property
    def facts(self) -> list[Fact]:
        return self.catalog.facts(history=True)

    def includes(self, fact: Fact) -> bool:
        """Return True if this proposal was turned down before, in any clone."""
        mark = line_mark(fact)
        if not fact.evidence:
            return mark in self.ledger["declined"]
        first = fact.evidence[0]
        own = self._spans([first]) if first.key in self._deleted else ()
        return mark in self._deleted or any(_is_nested(one, other) for one in own for other in self._deleted[first.key])

    @cached_property
    def _deleted(self) -> dict[str, list[str]]:
        """The lines' marks, and the quoted stretches by their passage's key."""
        entries = (self.ledger["deleted"] | self._newly_deleted) - self.ledger["restored"]
        return grouped(entries, lambda entry: entry.partition(":")[0])

    @cached_property
    def _newly_deleted(self) -> set[str]:
        """A quote whose fact is in no note shows that the line was deleted since the last changeset."""
        entries = {entry for entry in self.archive.ledger.seen("deleted") if ":" in entry}  # or git discarded them
        quotes = read_quotes(self.catalog.folder.read(QUOTES))
        present = set(map(wording, self.facts)) if quotes else set()
        for quote in quotes:
            if quote.wording not in present:
                entries |= {quote.mark, *self._spans([quote.evidence, *self.catalog.evidence_beside(quote.evidence)])}
        return entries

    def _spans(self, quoted: list[Evidence]) -> list[str]:
        return [span_of(one.key, one.quote, found.text) for one in quoted for found in self.archive.passages([one.key])]

    def new_entries(self, declined: list[Change]) -> dict[str, set[str]]:
        """Return what the ledger gains: these declined changes, and the lines that a person has deleted or put back."""
        facts = [change.fact for change in declined if change.action not in ("confirm", "doubt")]
        return {
            "declined": {line_mark(fact) for fact in facts if not fact.evidence},
            "deleted": self._newly_deleted.union(*(self._spans(fact.evidence) for fact in facts)),
            "restored": set() if self.news else set(map(line_mark, self._deleted_lines + self._undone_lines)),
        }

    def merged_back(self) -> tuple[list[Fact], list[Fact]]:
        """Return the deleted lines and the undone ones that git kept, since another clone wrote next to them."""
        return (self._deleted_lines, self._undone_lines) if self.news else ([], [])

    @cached_property
    def news(self) -> dict[str, set[str]]:
        """The ledger's entries that this clone has not acted on. Only a merge brings any."""
        return {kind: new for kind in KINDS if (new := self.ledger[kind] - self.archive.ledger.seen(kind))}

    @cached_property
    def _deleted_lines(self) -> list[Fact]:
        marks = self.ledger["deleted"] - self.ledger["restored"]
        return [fact for fact in self.facts if fact.grade and line_mark(fact) in marks] if marks else []

    @cached_property
    def _undone_lines(self) -> list[Fact]:
        marks = {mark for undo in self.archive.state.undone.values() for mark in undo["lines"]}
        found = [fact for fact in self.facts if fact.current and undone_mark(fact) in marks] if marks else []
        return [fact for fact in found if line_mark(fact) not in self.ledger["restored"]]


def undone_mark(fact: Fact) -> str:
    """Name a line that an undo took out. If a teammate's session confirms it, it is another line, and stays."""
    return f"{line_mark(fact)}@{last_day(fact)}"


def _is_nested(*spans: str) -> bool:
    (start, end), (other_start, other_end) = (map(int, span.partition(":")[2].split("-")) for span in spans)
    return (start <= other_start and other_end <= end) or (other_start <= start and end <= other_end)
