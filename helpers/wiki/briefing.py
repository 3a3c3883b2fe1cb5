"""What a worker is told before its passages, so that its facts fit the wiki and the other workers' facts."""

from collections.abc import Iterable, Set

from ..core.terms import value_in
from ..core.text import block, first_that_fit, grouped, shorten, words
from ..core.types import Fact, Page, Passage
from ..jobs import PASSAGE_BYTES, show_passages
from ..memory.store import Store
from .schema import DOCUMENTS, Schema

FACT_BYTES = 9000  # of facts in one reply, which with their quotes must fit its limit of tokens
NAME_BYTES, LABEL_BYTES = 2000, 4000


def subject_pages(facts: list[Fact], pages: dict[str, Page]) -> list[str]:
    """Return the name of the page of each fact that is filed under a subject, and not under its document."""
    return [pages[fact.note].name for fact in facts if pages[fact.note].topic not in ("", DOCUMENTS)]


class Briefing:
    """`planned` are the names of pages that have no facts yet."""

    def __init__(self, store: Store, schema: Schema, planned: Iterable[str] = ()) -> None:
        self.schema, self.documents = schema, store.archive.documents()
        self.batch_bytes = min(PASSAGE_BYTES, int(FACT_BYTES / schema.share))
        facts = store.facts()
        filed = set(subject_pages(facts, store.pages()))
        self.names = {name: set(words(name)) for name in [*planned, *sorted(filed)] if "-part-" not in name}
        # Of two labels with the same words only one is shown, or an amendment would be filed under both.
        values = filter(None, (value_in(fact.text) for fact in facts))
        self.labels = {(frozenset(words(one.deal)), frozenset(words(one.label))): one for one in values}

    def show(self, passages: dict[int, Passage]) -> str:
        """Return the schema, the pages and labels that these passages may bear on, their parties, and the passages."""
        said = set(words(" ".join(f"{one.source} {one.name} {one.text}" for one in passages.values())))

        def share_said(wording: Set[str]) -> float:
            return len(wording & said) / max(len(wording), 1)

        lines = [block("== Schema\n", self.schema.text)]
        if names := sorted(self.names, key=lambda name: -share_said(self.names[name])):
            lines.append(block("== Pages:", "; ".join(first_that_fit(names, str, NAME_BYTES))))
        nearest = sorted(self.labels, key=lambda wordings: [-share_said(wording) for wording in wordings])
        terms = first_that_fit((self.labels[key] for key in nearest), lambda term: term.label, LABEL_BYTES)
        for subject, own in grouped(terms, lambda term: term.deal).items():
            lines.append(block(f"== Labels in use for {subject}:", "; ".join(term.label for term in own)))
        # A batch from the middle of a contract says only "the Company".
        shown = (self.documents[name] for name in dict.fromkeys(passage.source for passage in passages.values()))
        parties = [block(f"Parties to {d.name}:", shorten("; ".join(d.parties), 300)) for d in shown if d.parties]
        return "\n".join([*lines, *parties[:10], show_passages(passages)])
