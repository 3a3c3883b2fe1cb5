"""The wiki's facts and documents as the notes hold them now, and how a page cites them."""

import re
from functools import cached_property
from urllib.parse import unquote

from ...core.lines import as_text, names_in
from ...core.terms import term_in, value_in
from ...core.text import grouped, words
from ...core.types import MODEL, Fact, Flag, Grade
from ...memory.store import Store
from .. import coverage
from ..forms import address, description_in, document_of, page_in
from ..questions import Questions
from ..schema import DOCUMENTS, Schema
from .markdown import link


class Library:
    def __init__(self, store: Store) -> None:
        self.store, self.pages = store, store.pages()
        self.documents = store.documents.by_name()
        self.records = coverage.records(store)
        stated = [fact for fact in store.facts(history=True) if fact.grade == Grade.STATED]
        checked = [fact for fact in stated if Flag.RULE_PICKED not in fact.flags and not description_in(fact.text)]
        self.cited = {name for fact in stated if fact.current for name in names_in(fact)}
        self.facts = [fact for fact in checked if fact.current]
        self.schema = Schema.of(store)
        self._replaced = grouped((old for old in store.history() if old.is_superseded), lambda old: old.by)
        self.questions = Questions.of(store).about(self.documents)
        self.was_read = bool(self.facts) or any(MODEL in one.levels for one in self.documents.values())

    @cached_property
    def elsewhere(self) -> dict[str, str]:
        """The cited documents that this clone was not given, each with the address that the notes have for it."""
        found = {}
        for path in sorted({fact.note for fact in self.facts if not document_of(fact, self.documents)}):
            for name, written in self.store.note(path).citations.defined.values():
                if name in self.cited and name not in self.documents:
                    found[name] = unquote(written.partition("#")[0])
        return found

    def document_of(self, fact: Fact) -> str:
        return document_of(fact, self.documents) or document_of(fact, self.elsewhere) or names_in(fact)[-1]

    def page_of(self, fact: Fact) -> str:
        """The path of the fact's page, or of the page that this one continues."""
        first = re.sub(r"-part-\d+\.md$", ".md", fact.note)
        return first if first in self.pages else fact.note

    def is_on_document(self, fact: Fact) -> bool:
        return self.pages[fact.note].topic == DOCUMENTS

    def _is_value(self, fact: Fact) -> bool:
        return bool(term_in(fact.text).value if self.is_on_document(fact) else value_in(fact.text))

    def before(self, fact: Fact) -> list[Fact]:
        """Return the values that this one replaced. A fuller wording from the same document is no amendment."""
        earlier = (old.fact for old in self._replaced.get(fact.text, []) if self._is_value(old.fact))
        return [old for old in earlier if self.document_of(old) != self.document_of(fact)]

    def label_of(self, fact: Fact) -> str:
        """Return a value's label. An amendment that only shortened it, as to "Fee", keeps the one it replaced."""
        label, chain = term_in(fact.text).label, [fact]
        for one in chain:
            chain += [old for old in self.before(one) if old not in chain]
        labels = (term_in(one.text).label for one in chain)
        return max((other for other in labels if set(words(label)) <= set(words(other))), key=len)

    def cite(self, fact: Fact, label: str = "") -> str:
        """The fact's document and place, as a link to that page of it."""
        name = self.document_of(fact)
        return self.open(name, label or fact.source, page_in(fact, name, self._address(name)))

    def open(self, name: str, label: str = "", fragment: str = "") -> str:
        """A link to a document, or only the label if there is no way to it."""
        path = self._address(name)
        return link(label or name, path, fragment) if path else as_text(label or name)

    def _address(self, name: str) -> str:
        if name in self.documents:
            return address(self.documents[name], self.store.path)
        return self.elsewhere.get(name, "")


def caveat(fact: Fact) -> str:
    """What must stand beside a fact's value wherever it is shown."""
    return " **(disputed)**" if Flag.DISPUTED in fact.flags else ""
