"""The way from the wiki to a document, and keeping the notes' citations right when a document moves."""

import os
import re
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from ..core.citations import DEFINITION
from ..core.lines import parse_line, retag
from ..core.types import Fact
from ..memory.store import Document, Note, Store
from .forms import document_of


def address(document: Document, wiki: Path) -> str:
    """A relative path. There is none where it would spell out this machine's folders."""
    file = document.path
    shared = Path(os.path.commonpath([file, wiki])) if file.anchor == wiki.anchor else Path(file.anchor)
    if shared == shared.parent or shared in Path.home().parents:
        return ""
    return Path(os.path.relpath(file, wiki)).as_posix()


def page_in(fact: Fact, name: str, path: str) -> str:
    """What makes a PDF open at the page that the fact cites."""
    page = re.match(r", p\. (\d+)", fact.source.removeprefix(name))
    return f"#page={page[1]}" if page and path.lower().endswith(".pdf") else ""


def follow_moves(store: Store, renamed: dict[str, str]) -> None:
    """Give the notes' citations these new names, and mend the links that no longer lead anywhere."""
    documents = store.documents.by_name()

    def recited(note: Note, line: str) -> str:
        if found := DEFINITION.match(line):
            label, old, name = found.groups()
            path, mark, page = old.partition("#")
            new = renamed.get(name, name)
            if new in documents and (new != name or not os.path.exists(store.path / unquote(path))):
                path = quote(address(documents[new], store.path)) or path
            return line if (new, path + mark + page) == (name, old) else f'[{label}]: {path}{mark}{page} "{new}"'
        fact = parse_line(line)
        if fact.grade and fact.source not in note.citations.known and (name := document_of(fact, renamed)):
            fact.source = renamed[name] + fact.source.removeprefix(name)
            return retag(line, fact)
        return line

    texts: dict[str, str | None] = {}
    for path, note in store.notes().items():
        before = note.text
        note.rewrite(partial(recited, note))
        if note.text != before:
            texts[path] = note.text
    if texts:
        store.write("rename", texts)
