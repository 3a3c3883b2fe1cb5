"""The notes that a changeset touches: finding, naming, describing, linking and splitting them."""

from itertools import count
from posixpath import basename, dirname, join

from ...core.lines import as_field, as_text
from ...core.markup import link, stem, targets
from ...core.text import digest, first_that_fit, note_key, pack, shorten, slug
from ...core.types import Fact, Flag, Page
from ..db.catalog import Catalog
from ..notes.items import CONTINUED, SEE_ALSO
from ..notes.note import CURRENT, HISTORY, Note, is_index
from ..policy import read_policy

LARGEST_NOTE = 16_000  # bytes; past this, older lines move to continuation notes
MOST_ALIASES, MOST_NEW_LINKS = 12, 8


class Layout:
    def __init__(self, catalog: Catalog, pages: list[Page]) -> None:
        self.folder, self.catalog = catalog.folder, catalog
        self.index_name, self.policy = self.folder.index_name, read_policy(self.folder.path, or_default=True)
        self.pages = {note_key(page.project, page.name): page for page in pages}
        self.before: dict[str, str | None] = {}
        self.notes: dict[str, Note] = {}
        self.generated: set[str] = set()  # hashes of the descriptions that code wrote and may therefore rewrite
        self.existing = catalog.pages()
        self._paths = {path.casefold() for path in self.existing}
        self._named = {
            note_key(page.project, name): path
            for path, page in self.existing.items()
            if not is_index(path) and not path.startswith("_")
            for name in (*page.aliases, page.name, stem(path))
        }

    def open(self, path: str) -> Note:
        if path not in self.notes:
            self.before[path] = self.folder.read(path)
            self.notes[path] = Note(path, self.before[path] or "")
        return self.notes[path]

    def texts(self) -> dict[str, str | None]:
        """The files that really changed; None for one that is now empty."""
        changed = [note for note in self.notes.values() if self._has_changed(note)]
        return {note.path: note.text if note.text.strip() else None for note in changed}

    def _has_changed(self, note: Note) -> bool:
        return note.text.strip() != (self.before[note.path] or "").strip()

    def note_of(self, fact: Fact) -> Note:
        """Return the note for a new fact. Where its kind has a folder, it shares no note with another kind."""
        kind, name = self.policy.kind_of(fact), fact.note
        path = self._named.get(note_key(fact.project, slug(name) or "general"))
        folders = {kind.folder for kind in self.policy.kinds.values()} - {""}
        if path and dirname(path) != kind.folder and (kind.folder or dirname(path) in folders):
            name = f"{name} {kind.name}"
        return self.note_for(fact.project, name, kind.folder)

    def heading_for(self, fact: Fact, note: Note) -> str:
        """Return the heading under which a new fact goes. If the note lacks it, it is added in its place."""
        page = self.pages.get(note_key(fact.project, fact.note))
        if not (page and note.page.topic and fact.section in page.sections):
            return CURRENT
        heading, *later = (f"## {as_text(name)}" for name in page.sections[page.sections.index(fact.section) :])
        return note.section(heading, above=later).heading

    def note_for(self, project: str, name: str, folder: str = "") -> Note:
        """The project's note of that name or alias, made in this folder if need be."""
        key = note_key(project, slug(name) or "general")
        path = self._named.get(key)
        if path and not self.open(path).is_binary:
            return self.open(path)
        page = self.pages.get(key) or Page(name, project=project)
        base = join(folder, "-".join(filter(None, [slug(project), key[1]])))
        path, number = f"{base}.md", 1
        while path in self._paths or self.folder.is_taken(path):
            number += 1
            path = f"{base}-{number}.md"
        title = as_field(page.name) if page.topic else basename(stem(path))
        kind = "project" if self.index_name == "MEMORY.md" else ""
        self.notes[path] = Note.new(path, Page(title, "", project, as_field(page.topic)), kind)
        self.before[path] = None
        self._paths.add(path)
        self._named[key] = self._named[note_key(project, stem(path))] = path
        return self.notes[path]

    def finish(self) -> None:
        """Give the notes their descriptions, aliases and links, and split the ones that have grown."""
        for (project, name), page in self.pages.items():
            if page.is_hub:
                self.note_for(project, name)
        for key, page in self.pages.items():
            path = self._named.get(key)
            if path in self.notes:
                self._describe(self.notes[path], page)
        for note in list(self.notes.values()):
            if self.before[note.path] is None and not note.page.description:
                self._describe(note, Page("", f"About {note.page.name}"))
            if not is_index(note.path) and len(note.text.encode()) > LARGEST_NOTE:
                self._split(note)

    def _describe(self, note: Note, page: Page) -> None:
        old = note.page.description
        if page.description and note.body and (not old or self.catalog.is_generated(old)):
            note.page.description = shorten(as_text(page.description), 200)
            note.header.set("description", note.page.description)
            self.generated.add(digest(note.page.description))
        self._add_aliases(note, page.aliases)
        self._add_links(note, page.links)

    def _add_aliases(self, note: Note, aliases: list[str]) -> None:
        project = note.page.project
        free = [one for one in map(as_field, aliases) if slug(one) and note_key(project, one) not in self._named]
        if free and note.page.topic and _has_our_metadata(note):
            distinct = list({slug(alias): alias for alias in free}.values())
            note.page.aliases += distinct[: max(0, MOST_ALIASES - len(note.page.aliases))]
            note.header.set("  aliases", note.page.aliases)
            self._named |= {note_key(project, alias): note.path for alias in free}

    def _add_links(self, note: Note, names: list[str]) -> None:
        known = {*note.links(), stem(note.path)}
        paths = dict.fromkeys(self._named.get(note_key(note.page.project, name)) for name in names)
        new = [self._link(path, note) for path in paths if path and stem(path) not in known]
        new = [one for one in new if known.isdisjoint(targets(one))]  # a note in a folder links by relative paths
        if not new:
            return
        links = ", ".join(new[:MOST_NEW_LINKS])
        line = next((line for line, fenced in note.prose() if line.startswith(SEE_ALSO) and not fenced), "")
        if line:
            note.replace(line, f"{line.rstrip()}, {links}")
        else:
            note.add(f"{SEE_ALSO} {links}")

    def _link(self, path: str, start: Note) -> str:
        page = self.notes[path].page if path in self.notes else self.existing[path]
        return link(path, self.index_name, page.name if page.topic else "", start.path)

    def _split(self, note: Note) -> None:
        """The newest facts stay. The rest of our own lines move to numbered notes, each summarised by its link."""
        ours = [(line, fact) for line, fact in note.facts() if fact.grade]
        ours.sort(key=lambda item: (item[1].current, Flag.DISPUTED in item[1].flags, item[1].time), reverse=True)
        room = LARGEST_NOTE // 2 - max(0, len(note.text.encode()) - sum(len(line.encode()) for line, _ in ours))
        stay = first_that_fit(ours, lambda item: item[0], max(room, 2000))
        for part in pack(ours[len(stay) :], lambda item: len(item[0].encode()), LARGEST_NOTE * 3 // 4):
            names, project = (f"{basename(stem(note.path))}-part-{n}" for n in count(2)), note.page.project
            name = next(name for name in names if note_key(project, name) not in self._named)
            self.pages[note_key(project, name)] = Page(name, project=project, topic=note.page.topic)
            more = self.note_for(project, name, self.policy.kind_of(part[0][1]).folder)
            headings = [note.heading_over(line) if fact.current else HISTORY for line, fact in part]
            for (line, _), heading in zip(part, headings, strict=True):
                note.move(line, more, heading)
            summary = _summary([fact for _, fact in part], headings)
            self._describe(more, Page("", f"{note.page.name}, continued: {summary}", links=[stem(note.path)]))
            note.add(f"{CONTINUED}{self._link(more.path, note)}: {summary}")
        note.drop_if_empty(HISTORY)
        note.drop_unused_definitions()


def _has_our_metadata(note: Note) -> bool:
    """Whether the front matter ends as we write it, so that a line of aliases can be set without parsing it."""
    front = note.lines[: note.body - 1]
    is_listed_by_hand = any(line.rstrip().endswith("aliases:") for line in front)
    return len(front) > 1 and front[-1].startswith(("  topic: ", "  aliases: ")) and not is_listed_by_hand


def _summary(part: list[Fact], headings: list[str]) -> str:
    """How many facts a continuation holds and from when, and their headings, or their labels if they have any."""
    if titles := [one.removeprefix("## ") for one in dict.fromkeys(headings) if one not in (CURRENT, HISTORY)]:
        return f"{len(part)} more facts, under {'; '.join(titles)}"
    days = sorted({fact.time[:10] for fact in part if fact.time})
    summary = f"{len(part)} {'earlier' if part[0].current else 'superseded'} facts"
    if days:
        summary += f", {' to '.join(dict.fromkeys([days[0], days[-1]]))}"
    labels = list(dict.fromkeys(fact.text.partition(": ")[0] for fact in part if ": " in fact.text[:100]))
    if len(labels) > len(part) / 2:
        summary += f", on {as_text(shorten('; '.join(labels), 600))}"
    return summary
