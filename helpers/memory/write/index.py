"""The pages that code builds from the notes as they really are: the index, and a wiki's views."""

from ...core.lines import DISPUTE, as_text
from ...core.markup import link, stem
from ...core.text import first_that_fit, grouped, pack, shorten, slug
from ...core.trust import is_safe_name, trusted
from ...core.types import Flag, Listing, Page
from ...core.users import is_user_key
from ..db.catalog import Catalog
from ..notes.block import HASHES
from ..notes.forgotten import MARK
from ..notes.items import BEGIN, END
from ..notes.note import SCHEMA, Note, is_index
from .layout import LARGEST_NOTE, Layout

SCREEN = 60  # entries; a longer index is nested
LOADED_LINES, LOADED_BYTES = 200, 25_000  # what Claude Code loads of MEMORY.md


def write_block(layout: Layout, path: str, lines: list[str]) -> None:
    """Regenerate a file's block, keeping any line in it that code did not write. `forget` may have changed some.

    A new block goes at the end, where it pushes nobody's lines out of the part of an index that is loaded.
    """
    note, ours = layout.open(path), set(lines)
    if BEGIN in note.text and not HASHES.search(note.text):
        from ..db.upgrade import first_release_lines

        ours |= first_release_lines(note.block(), layout.catalog.is_generated, is_index(path))
    note.set_block(lines, lambda line: line in ours or (MARK in line and "\n" not in line))


def write_index(layout: Layout) -> None:
    """List the notes. End users' are left out, since nobody should browse them."""
    pages = layout.existing | {path: note.page for path, note in layout.notes.items()}
    gone = {path for path, note in layout.notes.items() if not note.text.strip()}
    listed = {path: page for path, page in pages.items() if not (path in gone or is_user_key(page.project))}
    blocks = _blocks(layout, listed)
    for path in dict.fromkeys([*blocks, *filter(is_index, layout.existing)]):
        write_block(layout, path, blocks.get(path, []))


def _blocks(layout: Layout, pages: dict[str, Page]) -> dict[str, list[str]]:
    """Return the generated lines of the index and of each nested index."""
    name = layout.index_name
    index = layout.open(name)
    by_hand = set(index.links(generated=False))
    listed = {path: page for path, page in sorted(pages.items()) if not is_index(path) and stem(path) not in by_hand}
    entries = {path: f"- {link(path, name)}" + _about(page) for path, page in listed.items()}
    groups = _groups(listed)
    if name == "MEMORY.md":
        return _loaded_index(layout, entries, groups)
    lines = [] if any(line.strip() for line, _ in index.prose()) else ["# Index", ""]
    if len(groups) > 1 and len(entries) <= SCREEN:
        lines += ["Map: " + ", ".join(f"{topic} ({len(paths)})" for topic, paths in groups.items()) + ".", ""]
    if len(entries) > SCREEN or len("".join(entries.values()).encode()) > 15_000:
        nested = _nested(entries, groups)
        return {name: [*lines, *(f"- {link(path, name)} — {block[0][2:]}" for path, block in nested.items())], **nested}
    for topic, paths in groups.items():
        lines += [f"## {topic}", "", *(entries[path] for path in paths), ""]
    return {name: lines[:-1] if entries else []}


def _loaded_index(layout: Layout, entries: dict[str, str], groups: dict[str, list[str]]) -> dict[str, list[str]]:
    """Every session loads MEMORY.md, so it shows only trusted facts and names; the rest sit behind a link."""
    own = [line for line, _ in layout.open("MEMORY.md").prose()]
    room = min(SCREEN, LOADED_LINES - 10 - len(own), (LOADED_BYTES - 1000 - len("\n".join(own).encode())) // 600)
    projects = layout.catalog.projects()
    if len(projects) > 1:
        room = 0  # whichever project loads this file must not get the others' facts
    lines: dict[str, str] = {}
    for path in entries:
        if len(lines) < room:
            facts = [fact for _, fact in layout.open(path).facts() if trusted(fact)]
            if projects:  # a coding project loads this file
                facts = [fact for fact in facts if fact.project or Flag.CHAT not in fact.flags]
            if facts and is_safe_name(path, facts):
                best = max(facts, key=lambda fact: (Flag.RULE in fact.flags, fact.sessions))
                lines[path] = f"- {link(path, 'MEMORY.md')} — {as_text(shorten(best.text, 130))}"
    rest = {topic: [path for path in paths if path not in lines] for topic, paths in groups.items()}
    nested = _nested(entries, rest)
    if nested:
        listing = [f"- {link(path, 'MEMORY.md')} — {block[0][2:]}" for path, block in nested.items()]
        nested = {"_index-more.md": listing, **nested}
        lines[""] = f"- {link('_index-more.md', 'MEMORY.md')} — {len(entries) - len(lines)} more notes"
    return {"MEMORY.md": list(lines.values()), **nested}


def _about(page: Page) -> str:
    aliases = f" (also: {', '.join(page.aliases[:4])})" if page.aliases else ""
    return f" — {as_text(shorten(page.description, 160) + aliases)}" if page.description or aliases else ""


def _groups(pages: dict[str, Page]) -> dict[str, list[str]]:
    def topic(path: str) -> str:
        folder = path.partition("/")[0] if "/" in path else ""
        return as_text(" / ".join(filter(None, [pages[path].project, pages[path].topic])) or folder or "notes")

    return grouped(sorted(pages, key=topic), topic)


def _nested(entries: dict[str, str], groups: dict[str, list[str]]) -> dict[str, list[str]]:
    blocks: dict[str, list[str]] = {}
    for topic, paths in groups.items():
        for part in pack(paths, lambda path: len(entries[path].encode()), 15_000):
            names = (f"_index-{slug(topic)}-{number}.md" for number in range(1, len(blocks) + 2))
            title = f"# {topic}: {len(part)} notes, {as_text(stem(part[0]))} to {as_text(stem(part[-1]))}"
            blocks[next(name for name in names if name not in blocks)] = [title, "", *(entries[path] for path in part)]
    return blocks


def draft_views(catalog: Catalog, listings: list[Listing]) -> Layout:
    """Return the store's views and its index as they should be now."""
    layout = Layout(catalog, [])
    disputes = _disputes(layout)
    views = {view.path: view for view in listings if (disputes if view.of_disputes else view.lines)}
    for path in layout.existing:
        is_view = path.startswith("_") or any(view.path == path for view in listings)
        if path == SCHEMA and "## Pages" not in layout.open(path).text:  # 0.2.0's guide stays until a schema is there
            continue
        if is_view and path not in views and not is_index(path) and layout.open(path).block():
            write_block(layout, path, [])
            if not any(line.strip() for line, _ in layout.open(path).prose()):  # what a person wrote on it stays
                layout.notes[path] = Note(path, "")
    for view in views.values():
        if not layout.open(view.path).text:
            layout.notes[view.path] = Note.new(view.path, Page(stem(view.path), view.description, topic=view.topic))
        write_block(layout, view.path, [*view.lines, *disputes] if view.of_disputes else view.lines)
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
