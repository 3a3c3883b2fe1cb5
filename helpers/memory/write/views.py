"""Views are pages that code builds from the notes. They are rebuilt after every change, and are never undone."""

from collections.abc import Callable
from importlib import import_module

from ... import VIEWS
from ...core.lines import DISPUTE
from ...core.markup import link, stem
from ...core.text import first_that_fit
from ...core.types import Flag, Listing, Page
from ..db.catalog import Catalog
from ..db.state import Shelf
from ..notes.forgotten import MARK
from ..notes.items import BEGIN
from ..notes.note import Note, is_index
from .index import write_block, write_index
from .layout import LARGEST_NOTE, Layout

Builder = Callable[[Catalog], list[Listing]]


def draft_views(catalog: Catalog) -> Layout | None:
    """The store's views and index as they should be now, if it has any views."""
    build = _builder(catalog)
    if not build:
        return None
    catalog.refresh()
    views = {view.path: view for view in build(catalog)}
    layout = Layout(catalog.folder, catalog, [])
    for path in layout.existing:
        if path.startswith("_") and path not in views and not is_index(path) and layout.open(path).block():
            _remove(layout, path)
    disputes = _disputes(layout)
    for view in views.values():
        if not layout.open(view.path).text:
            layout.notes[view.path] = Note.new(view.path, Page(stem(view.path), view.description, topic=view.topic))
        title = view.lines[:2]
        _write(layout, view.path, [*title, *disputes] if view.of_disputes and disputes else view.lines)
    index = layout.open(layout.index_name)
    if BEGIN not in index.text:  # undoing the first run leaves the views' entries behind
        index.rewrite(lambda line: None if line and catalog.is_generated(line) else line)
    write_index(layout)
    return layout


def _builder(catalog: Catalog) -> Builder | None:
    for page, module in VIEWS.items():
        if catalog.folder.is_taken(page) or page in Shelf[object](catalog.db, ""):
            return import_module(module).build
    return None


def _disputes(layout: Layout) -> list[str]:
    """Every conflict and doubt in the store, with a link to its note."""
    for fact in layout.catalog.facts():
        if Flag.DISPUTED in fact.flags:
            layout.open(fact.note)
    notes = sorted(layout.notes.items())
    found = {line.rstrip(): path for path, note in notes for line, _ in note.prose() if DISPUTE.match(line)}
    lines = [f"{line} in {link(path, layout.index_name)}" for line, path in found.items()]
    shown = first_that_fit(lines, str, LARGEST_NOTE)
    if len(shown) < len(lines):
        shown.append(f"{len(lines) - len(shown)} more are under their pages' Conflicts headings.")
    return shown


def _write(layout: Layout, path: str, lines: list[str]) -> None:
    """The old lines that `forget` has changed were ours, and so were those of a clone's pages from format 1."""
    note = layout.open(path)
    old = [line for line in note.block() if line.strip()]
    is_unknown = not note.is_sealed and not any(map(layout.catalog.is_generated, old))
    write_block(layout, path, lines, also_ours=[line for line in old if is_unknown or MARK in line])


def _remove(layout: Layout, path: str) -> None:
    """What a person wrote on the page stays."""
    _write(layout, path, [])
    if not any(line.strip() for line, _ in layout.open(path).prose()):
        layout.notes[path] = Note(path, "")
