"""The forms in which the wiki writes a fact and reads it back: a term, a figure, a description, and its citation.

The form is in the fact's own words, so it survives a clone, and a person can correct it in any editor.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..core.lines import as_field, names_in
from ..core.text import digest, normalise
from ..core.types import Fact
from ..memory.store import Document

DOT = " · "
_QUOTED = re.compile(r"“(.*?)”")


class Term(NamedTuple):
    """`Acme lease · Rent: $10 a month “The rent is $10”`. A page's value has the same form, without the quote."""

    deal: str  # or the page
    label: str
    value: str  # in plain words, or else the quote


class Figure(NamedTuple):
    """`Acme · Revenue · fiscal 2024: $138 million`"""

    measure: str
    period: str
    value: str


class DocumentInfo(NamedTuple):
    """`This document: “Lease”; dated 2025-03-03; parties “Acme”, “Birch”`"""

    title: str
    date: str
    parties: list[str]

    def __str__(self) -> str:
        parties = ", ".join(map(quoted, self.parties))
        parts = [
            self.title and quoted(self.title),
            self.date and f"dated {self.date}",
            parties and f"parties {parties}",
        ]
        return "This document: " + "; ".join(filter(None, parts))


def quoted(text: str) -> str:
    return f"“{normalise(text)}”"


def term_in(text: str) -> Term:
    words, mark, quote = text.partition("“")
    deal, _, words = words.rpartition(DOT)
    label, _, value = words.partition(": ")
    return Term(deal.rpartition(": ")[2], label.strip(), value.strip() or mark + quote)


def value_in(text: str) -> Term | None:
    """Return the subject, label and value of a fact that is a term or a value."""
    term = term_in(text)
    return term if term.deal and term.value and not figure_in(text) else None


def figure_in(text: str) -> Figure | None:
    parts = text.split(DOT)
    period, _, value = parts[-1].partition(": ")
    return Figure(parts[1], period, value) if len(parts) == 3 and value else None


def description_in(text: str) -> DocumentInfo | None:
    opening, mark, rest = text.partition("This document: ")
    if not mark or DOT in opening:
        return None
    bare = _QUOTED.sub("", rest)
    names = _QUOTED.findall(rest)
    title = names.pop(0) if names and rest.startswith("“") else ""
    dated = re.search(r"dated (\d{4}-\d\d-\d\d)", bare)
    return DocumentInfo(title, dated[1] if dated else "", names)


def document_of(fact: Fact, documents: Collection[str]) -> str:
    """Return which of these documents a fact's tag cites, if any."""
    return next((name for name in names_in(fact) if name in documents), "")


def page_of(document: str) -> str:
    """Name a document's own page. The suffix stays, so that two formats of one name get two."""
    name = as_field(document.replace("/", " "))
    return name if len(name) <= 70 else f"{name[:62]} {digest(name, size=6)}"


def address(document: Document, wiki: Path) -> str:
    """Return the relative path from the wiki to a document, or "" if it would spell out this machine's folders."""
    file = document.path
    shared = Path(os.path.commonpath([file, wiki])) if file.anchor == wiki.anchor else Path(file.anchor)
    if shared == shared.parent or shared in Path.home().parents:
        return ""
    return Path(os.path.relpath(file, wiki)).as_posix()


def page_in(fact: Fact, name: str, path: str) -> str:
    """Return the fragment that makes a PDF open at the page that the fact cites."""
    page = re.match(r", p\. (\d+)", fact.source.removeprefix(name))
    return f"#page={page[1]}" if page and path.lower().endswith(".pdf") else ""
