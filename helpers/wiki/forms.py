"""How the wiki describes a document, names its page and links to it."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..core.lines import as_field, names_in
from ..core.terms import DOT
from ..core.text import digest, normalise
from ..core.types import Fact
from ..memory.store import Document

_QUOTED = re.compile(r"“(.*?)”")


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
    home = Path.home()
    crosses_home = shared in home.parents and (file.is_relative_to(home) or wiki.is_relative_to(home))
    if shared == shared.parent or shared.name in ("home", "Users") or crosses_home:
        return ""
    return Path(os.path.relpath(file, wiki)).as_posix()


def page_in(fact: Fact, name: str, path: str) -> str:
    """Return the fragment that makes a PDF open at the page that the fact cites."""
    page = re.match(r", p\. (\d+)", fact.source.removeprefix(name))
    return f"#page={page[1]}" if page and path.lower().endswith(".pdf") else ""
