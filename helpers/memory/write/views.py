"""Views are pages that code builds from the notes. They are rebuilt after every change, and are never undone."""

from ...core.lines import DISPUTE
from ...core.markup import link, stem
from ...core.text import first_that_fit
from ...core.types import Flag, Listing, Page
from ..db.catalog import Catalog
from ..notes.block import HASHES
from ..notes.items import BEGIN, END
from ..notes.note import Note, is_index
from .index import write_block, write_index
from .layout import LARGEST_NOTE, Layout


def draft_views(catalog: Catalog, listings: list[Listing]) -> Layout:
    """Return the store's views and its index as they should be now."""
    views = {view.path: view for view in listings}
    layout = Layout(catalog.folder, catalog, [])
    for path in layout.existing:
        if path.startswith("_") and path not in views and not is_index(path) and layout.open(path).block():
            write_block(layout, path, [])
            if not any(line.strip() for line, _ in layout.open(path).prose()):  # what a person wrote on it stays
                layout.notes[path] = Note(path, "")
    disputes = _disputes(layout)
    for view in views.values():
        if not layout.open(view.path).text:
            layout.notes[view.path] = Note.new(view.path, Page(stem(view.path), view.description, topic=view.topic))
        title = view.lines[:2]
        write_block(layout, view.path, [*title, *disputes] if view.of_disputes and disputes else view.lines)
    index = layout.open(layout.index_name)
    if BEGIN not in index.text and HASHES.search(index.text):  # undoing the first run leaves the views' entries behind
        layout.notes[index.path] = Note(index.path, f"{BEGIN}\n{index.text.strip()}\n{END}\n")
    write_index(layout)
    return layout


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
