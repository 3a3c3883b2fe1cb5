"""What a changeset tells other clones beside its notes: a quote for each fact, and which lines a person deleted."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ...core.lines import names_in
from ...core.text import normalise
from ...core.types import Evidence, Fact
from ..db.archive import Archive
from ..db.catalog import Catalog
from ..notes.ledger import ledger_hash
from ..notes.quotes import QUOTES, Quote, line_mark, quotes_text, read_quotes, wording
from .draft import Draft

_SPAN = re.compile(r"(\w+):(\d+)-(\d+)")  # a passage's key, and where in it a quote lies


@dataclass
class Shared:
    """It reads the notes and the quotes once, so make a new one after a write."""

    catalog: Catalog
    archive: Archive

    @cached_property
    def _facts(self) -> list[Fact]:
        return self.catalog.facts(history=True)

    @cached_property
    def quotes(self) -> list[Quote]:
        return read_quotes(self.catalog.folder.read(QUOTES))

    def add_quotes(self, facts: list[Fact]) -> None:
        """Give the facts that were learned in another clone the quote that came with them."""
        bare = {(line_mark(fact), wording(fact)): fact for fact in facts if not fact.evidence}
        barred = self.archive.ledger()["forgot"] if bare else set()
        for quote in self.quotes if bare else ():
            if (quote.mark, quote.wording) in bare and quote.evidence.key not in barred:
                bare[quote.mark, quote.wording].evidence = [quote.evidence]

    def quotes_after(self, draft: Draft) -> str | None:
        """The quotes file for the notes as the draft leaves them. Nothing is quoted from a forgotten passage."""
        facts = [fact for fact in self._facts if fact.note not in draft.notes]
        facts += [fact for note in draft.notes.values() for _, fact in note.facts()]
        barred, cited = self.archive.ledger()["forgot"], defaultdict(list)
        for id, evidence in draft.evidence:
            cited[id].append(evidence)
        known = {(quote.mark, quote.wording): quote for quote in self.quotes if quote.evidence.key not in barred}
        quotes = []
        for fact in (fact for fact in facts if fact.grade):
            if quote := known.get((line_mark(fact), wording(fact))):
                quotes.append(quote)
                continue
            every = *cited[fact.id], *self.catalog.evidence(fact.id)
            usable = [one for one in every if one.key not in barred and _is_from_its_source(one, fact)]
            if usable:
                quotes.append(Quote.of(fact, usable[0]))
        return quotes_text(quotes) if quotes or self.catalog.folder.is_taken(QUOTES) else None

    def deletions(self) -> set[str]:
        """Ledger entries for the lines deleted since the last changeset: their marks, and what they quoted."""
        quotes = self.quotes
        present = {wording(fact) for fact in self._facts} if quotes else set()
        gone = [quote for quote in quotes if quote.wording not in present]
        return {quote.mark for quote in gone} | self.spans(quote.evidence for quote in gone)

    def spans(self, quoted: Iterable[Evidence]) -> set[str]:
        return {f"{one.key}:{span.start}-{span.stop}" for one in quoted if (span := self.span(one))}

    def span(self, evidence: Evidence) -> range | None:
        """Where the quote lies in its passage, if the passage is here and still holds it."""
        quote = normalise(evidence.quote.removesuffix("…"))
        for passage in self.archive.passages([evidence.key]):
            start = normalise(passage.text).find(quote)
            if start >= 0:
                return range(start, start + len(quote))
        return None

    def were_deleted(self, facts: list[Fact]) -> list[bool]:
        """For each proposal: did someone, in any clone, delete this line or another that rested on the same words?"""
        ledger = self.archive.ledger()
        deleted = ledger["deleted"] - ledger["restored"] | (self.deletions() if facts else set())
        spans = defaultdict(list)
        for span in filter(None, map(_SPAN.fullmatch, deleted)):
            spans[span[1]].append(range(int(span[2]), int(span[3])))

        def was_deleted(fact: Fact) -> bool:
            first = fact.evidence[0]
            own = self.span(first) if first.key in spans else None
            return line_mark(fact) in deleted or any(own and _is_nested(own, other) for other in spans[first.key])

        return [bool(fact.evidence) and was_deleted(fact) for fact in facts]

    def returned(self) -> list[Fact]:
        """The lines that were deleted, and are in the notes again."""
        ledger = self.archive.ledger()
        marks = ledger["deleted"] - ledger["restored"]
        facts = self._facts if marks else []
        return [fact for fact in facts if fact.grade and line_mark(fact) in marks]

    def drop_returned(self, draft: Draft) -> None:
        """A merge keeps a deleted line if the other clone wrote next to it. Then it has changed the ledger too.

        With the ledger as this clone left it, a person put the line back, and it stays.
        """
        if not self._is_as_left():
            for fact in self.returned():
                note = draft.open(fact.note)
                for line, other in list(note.facts()):
                    if other.id == fact.id and line_mark(other) == line_mark(fact):
                        note.replace(line, None)

    def restored(self) -> list[str]:
        """The marks of the deleted lines that a person has put back."""
        return list(map(line_mark, self.returned())) if self._is_as_left() else []

    def _is_as_left(self) -> bool:
        return self.archive.state.ledger_left.get() == ledger_hash(self.catalog.folder)

    def note_ledger(self) -> None:
        """Remember the ledger as this clone leaves it."""
        self.archive.state.ledger_left.set(ledger_hash(self.catalog.folder))


def _is_from_its_source(evidence: Evidence, fact: Fact) -> bool:
    """Another source that confirmed a fact may be private to someone who does not share the fact's readers."""
    return evidence.speaker == "document" or evidence.source in names_in(fact)


def _is_nested(one: range, other: range) -> bool:
    inner, outer = sorted([one, other], key=len)
    return outer.start <= inner.start and inner.stop <= outer.stop
