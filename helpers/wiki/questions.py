"""The log of open questions, which the resolver's rounds and later runs share."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from ..core.lines import as_text
from ..core.text import digest, first_that_fit, shorten
from ..jobs import Job
from ..memory.store import Store

PAGE = "open-questions.md"
_LINE = re.compile(r"(?m)^- (.*) \(not (?:searched for yet|found by .*?: (.*))\)$")


class Search(TypedDict):
    """How far one question has been followed."""

    sources: list[str]  # the documents that may have raised it
    searched: list[str]
    seen: list[str]  # keys of passages
    hash: NotRequired[str]  # of the question as it was asked, before `forget` took anything out of it


@dataclass
class Questions:
    log: dict[str, Search] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store) -> "Questions":
        log = store.state.questions.get()
        if log is None:  # a fresh clone has only the page
            log = {}
            for question, searched in _LINE.findall("\n".join(store.note(PAGE).block())):
                queries = [question, searched] if searched else []
                log[question] = Search(sources=[], searched=queries, seen=[], hash=digest(question))
        return cls(log)

    def add(self, question: str, job: Job) -> None:
        question, sources = shorten(as_text(question), 300), sorted({p.source for p in job.passages.values()})
        self.log.setdefault(question, Search(sources=sources, searched=[], seen=[], hash=digest(question)))

    def about(self, documents: Collection[str]) -> "Questions":
        """A question goes when part of it is forgotten, or when every document that may have raised it has gone."""
        log = {}
        for question, search in self.log.items():
            is_whole = search.get("hash", digest(question)) == digest(question)
            if is_whole and (not search["sources"] or any(name in documents for name in search["sources"])):
                log[question] = search
        return Questions(log)

    def lines(self) -> list[str]:
        lines = [f"- {question} ({_progress(search)})" for question, search in self.log.items()]
        shown = first_that_fit(lines, str, 16_000)
        return [*shown, f"And {len(lines) - len(shown)} more."] if len(lines) > len(shown) else shown


def _progress(search: Search) -> str:
    if not search["searched"]:
        return "not searched for yet"
    tried = "; ".join(search["searched"][1:]) or "the words of the question"
    return f"not found by searching all documents for: {tried}"
