"""One Markdown file, patched item by item so that what someone else wrote keeps its bytes.

Callers see and give plain lines: unwrapped, without escapes, and with their tags in full.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from ...core.citations import DEFINITION, Citations
from ...core.examples import is_folded, unfold
from ...core.lines import BULLET, DISPUTE, MOVED_BY_HAND, RETIRED, as_text, parse_line
from ...core.markup import escape, escape_dollars, targets, unescape
from ...core.text import TAG, digest, slug
from ...core.types import LOST_PROJECT, Fact, Page
from . import block, front
from .items import CONFLICT_MARKER, DIVIDER, SEE_ALSO, Item, Kind, scan, split_lines, unwrap

CURRENT, CONFLICTS, HISTORY = "", "## Conflicts", "## History"
SCHEMA = "_schema.md"  # a wiki's; it holds instructions, and no facts
_ORDER = [CURRENT, DIVIDER, CONFLICTS, HISTORY]
_HEADING = re.compile(r"(?i)#{1,6} +(conflicts|history):?\s*$")
_NOT_A_FACT = re.compile(r"\W*$|#{1,6} |See also:|(- )?Continued in |\s*[-*] \[.*?(\]\]|\.md\))")


def is_index(path: str) -> bool:
    return path == "MEMORY.md" or path.startswith("_index")


def title_of(page: Page) -> str:
    """A heading that depends only on the page's name, so two clones that make one note agree on it."""
    name = page.name
    if name == name.lower() and " " not in name:  # it is a file's name
        name = name.removeprefix(f"{page.project}-").replace("-", " ").strip("_").capitalize()
    return f"# {as_text(f'{name} ({page.project})' if page.project else name)}"


@dataclass(eq=False)
class Section:
    heading: str  # one of _ORDER, or a wiki page's own; CURRENT also for a person's own section further down
    items: list[Item]

    @property
    def is_titled(self) -> bool:
        """Return True if it holds a wiki page's current facts under a heading."""
        return self.heading not in _ORDER


class Note:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.is_binary = text.count("\0") > len(text) / 10 or text.startswith("\ufffd\ufffd")  # UTF-16 is left alone
        lines = split_lines(text)
        self.newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        body = front.length(lines)
        self.header = front.FrontMatter(lines[:body], self.newline)
        items = list(scan(lines[body:]))
        self.page = self.header.page(path, [item.line for item in items if item.kind == Kind.STRAY])
        if not self.page.project and self._has_lost_project(items):
            self.page.project = LOST_PROJECT
        self.citations = Citations([item.line for item in items if item.line.startswith("[")])
        self.sections = _sections(items, is_wiki=bool(self.page.topic))
        self._by_line: dict[str, list[Item]] = defaultdict(list)
        self._by_party: dict[str, list[Item]] = defaultdict(list)  # disputes, by the text of each fact in them
        self._read()

    @classmethod
    def new(cls, path: str, page: Page, kind: str = "") -> "Note":
        """`kind` is the `type` that Claude Code's notes carry."""
        return cls(path, "\n".join([*front.written(page, kind), "", escape(title_of(page)), ""]))

    def _has_lost_project(self, items: list[Item]) -> bool:
        """Return True if a note that names no project was written for one, as its title or its `metadata:` shows."""
        titled = (re.fullmatch(r"# .*\((.+)\)\s*", item.line) for item in items)
        is_named = any(title and self.page.name.startswith(f"{slug(title[1])}-") for title in titled)
        metadata = self.header.values.get("metadata", "type")
        is_emptied = not self.header.fault and not any(field in metadata for field in ("topic", "type", "aliases"))
        return (is_named or is_emptied) and any(TAG.search(item.line) for item in items)

    def _read(self) -> None:
        merged = self.merged_sections()
        for section in self.sections:
            is_history = section.heading == HISTORY and section not in merged
            for item in section.items:
                if item.kind == Kind.TEXT:
                    start = _start_of_ours(item.line)
                    item.line = item.line[:start] + self.citations.expand(unescape(item.line[start:]))
                    if is_history and TAG.search(item.line) and not RETIRED.search(item.line):
                        item.line += MOVED_BY_HAND
                self._register(item)

    def _register(self, item: Item) -> None:
        if item.kind in (Kind.TEXT, Kind.CODE) and item.line:
            self._by_line[item.line].append(item)
            if dispute := DISPUTE.match(item.line):
                for text in filter(None, dispute.groups()):
                    self._by_party[text].append(item)

    # Reading

    @property
    def text(self) -> str:
        return "".join([*self.header.lines, *(item.raw for item in self.items())])

    @property
    def lines(self) -> tuple[str, ...]:
        """The file's own lines. The first `body` of them are front matter."""
        return tuple(self.text.split("\n"))

    @property
    def body(self) -> int:
        return len(self.header.lines)

    def items(self, *kinds: Kind) -> list[Item]:
        every = (item for section in self.sections for item in section.items if item.raw)
        return [item for item in every if not kinds or item.kind in kinds]

    def prose(self) -> Iterator[tuple[str, bool]]:
        """Each line that a reader sees outside the generated block, and whether it is in a code fence."""
        return ((item.line, item.kind == Kind.CODE) for item in self.items(Kind.TEXT, Kind.CODE))

    def facts(self) -> Iterator[tuple[str, Fact]]:
        for line, _ in () if self.is_binary or self.path == SCHEMA else self.prose():
            if not any(pattern.match(line) for pattern in (_NOT_A_FACT, DISPUTE, DEFINITION, CONFLICT_MARKER)):
                yield line, parse_line(line, self.page.project, self.path)

    def links(self, generated: bool = True) -> list[str]:
        """The targets of its links, without `.md`."""
        lines = [item.line for item in self.items(Kind.TEXT)] + (self.block() if generated else [])
        return [target for line in lines for target in targets(line)]

    def find(self, line: str) -> Item | None:
        return next((item for item in self._by_line.get(line, ()) if item.raw and item.line == line), None)

    def heading_over(self, line: str) -> str:
        """Return the heading under which a wiki page has this current line, or CURRENT."""
        item = self.find(line)
        return next((one.heading for one in self.sections if one.is_titled and item in one.items), CURRENT)

    @property
    def has_disputes(self) -> bool:
        return bool(self._by_party)

    def disputes_about(self, text: str) -> list[str]:
        return list(dict.fromkeys(item.line for item in self._by_party.get(text, ()) if item.raw))

    def merged_sections(self) -> list[Section]:
        """What lies between two dividers. A merge put it there, so its headings say nothing about its facts."""
        dividers = [at for at, section in enumerate(self.sections) if section.heading == DIVIDER]
        return self.sections[dividers[0] : dividers[-1]] if dividers else []

    # Writing. Each step takes the same time in a note of any length.

    def add(self, line: str, section: str = CURRENT, like: Item | None = None) -> None:
        """Current facts stay above conflicts, and conflicts above history. `like` is the item that it was before."""
        self.section(DIVIDER)
        item = Item(self._spelled(line, like), line)
        self.place([item], section)
        self._register(item)

    def replace(self, line: str, new: str | None) -> None:
        item = self.find(line)
        if item is None:
            raise ValueError(f"{self.path} has no such line")
        if new is None:
            item.raw = ""
        elif new != line:
            item.raw, item.line = self._spelled(new, item), new
            self._register(item)

    def move(self, line: str, to: "Note", section: str, new: str | None = None) -> None:
        """Take a line out, and add it or its `new` form to a section of this note or another."""
        source = parse_line(line).source
        if source in self.citations.known:
            to.citations.known[source] = self.citations.known[source]
        heading = self.heading_over(line)
        to.add(new or line, section, self.find(line))
        self.replace(line, None)
        if heading:
            self.drop_if_empty(heading)

    def _spelled(self, line: str, like: Item | None) -> str:
        """The line as the file will have it. The words that it shares with `like` keep their bytes."""
        line, definition = self.citations.shorten(line.removesuffix(MOVED_BY_HAND))
        if definition:
            self.place([Item(definition + self.newline, definition)], DIVIDER)
        if is_folded(line) and not (RETIRED.search(line) or DISPUTE.match(line)):
            return f"{unfold(escape(line))}\n  <!-- end {digest(line, size=4)} -->\n".replace("\n", self.newline)
        kept, raw = _words_of(like) if like and not is_folded(like.line) else ("", "")
        if not kept or not line.startswith(kept):
            kept, raw = "", ""
        return raw + escape(line[len(kept) :], follows_dollar="$" in raw) + self.newline

    def place(self, new: list[Item], heading: str) -> None:
        """Put items at the end of a section, with blank lines where Markdown needs them."""
        section, below = self.section(heading), []
        items, is_bullet = section.items, bool(BULLET.match(new[0].line))
        while items and (not items[-1].raw.strip() or (is_bullet and items[-1].line.startswith(SEE_ALSO))):
            below.append(items.pop())
        if items:
            self._end_line(items[-1])
        if (items and not _sit_together(items[-1], new[0])) or (not items and self.body):
            items.append(self._blank())
        items += [*new, *(one for one in reversed(below) if one.raw)]
        if items[-1] is new[-1] and section is not self.sections[-1]:
            items.append(self._blank())

    def section(self, heading: str, above: Collection[str] = ()) -> Section:
        """Return the first section with this heading. A new one goes above those with the headings in `above`."""
        for section in self.sections:
            if section.heading == heading:
                return section
        later = [*above, *_ORDER[_ORDER.index(heading if heading in _ORDER else CURRENT) + 1 :]]
        at = next((at for at, section in enumerate(self.sections) if section.heading in later), len(self.sections))
        self._leave_gap(self.sections[at - 1].items)
        title = Item(heading + self.newline, heading, Kind.HIDDEN if heading == DIVIDER else Kind.TEXT)
        self.sections.insert(at, Section(heading, [title, self._blank()] if at < len(self.sections) else [title]))
        return self.sections[at]

    def drop_if_empty(self, heading: str) -> None:
        for section in self.sections:
            if section.heading == heading:
                if next(item for item in reversed(section.items) if item.raw.strip()) is section.items[0]:
                    self.sections.remove(section)
                return

    def drop_unused_definitions(self) -> None:
        used = set(re.findall(r"\]\[(\w+)\]", self.text))
        for item in self.items(Kind.TEXT):
            if (definition := DEFINITION.match(item.line)) and definition[1] not in used:
                item.raw = ""
                self.citations.defined.pop(definition[1], None)

    def rewrite(self, change: Callable[[str], str | None]) -> None:
        """Pass each plain line of the body through `change`, which gives None to remove it."""
        is_changed = False
        for item in self.items():
            plain = unescape(item.line) if item.kind == Kind.GENERATED else item.line
            new = change(plain)
            if new != plain:
                item.raw, item.line = "" if new is None else self._respelled(item, new), new or ""
                is_changed = True
        if is_changed:
            self.drop_unused_definitions()

    def _respelled(self, item: Item, new: str) -> str:
        if item.kind == Kind.GENERATED:
            return escape_dollars(new) + self.newline
        if item.kind == Kind.TEXT and (TAG.search(item.line) or DISPUTE.match(item.line)):
            return self._spelled(new, item)
        return new + self.newline

    def _blank(self) -> Item:
        return Item(self.newline, "")

    def _end_line(self, item: Item) -> None:
        if not item.raw.endswith("\n"):
            item.raw += self.newline

    def _leave_gap(self, items: list[Item]) -> None:
        """End these items with a blank line."""
        last = next((item for item in reversed(items) if item.raw), None)
        if last:
            self._end_line(last)
        elif self.body and not self.header.lines[-1].endswith("\n"):
            self.header.lines[-1] += self.newline
        if last and last.raw.strip():
            items.append(self._blank())

    # The generated block

    def _raw_block(self) -> str:
        return "".join(item.raw for item in self.items(Kind.GENERATED))

    def block(self) -> list[str]:
        return block.content(self._raw_block())

    def set_block(self, lines: list[str], is_ours: Callable[[str], bool]) -> None:
        """Replace what code generated, and move above it any line that a person added. A new block goes last."""
        spelled, old = block.spelled(lines) if lines else [], self.items(Kind.GENERATED)
        if block.is_same(self._raw_block(), spelled):
            return
        new = [Item(line + self.newline, line) for line in block.by_hand(self._raw_block(), is_ours)]
        new += [Item(line + self.newline, line, Kind.GENERATED) for line in spelled]
        if lines and lines[0].startswith("# "):  # the block brings its own title
            for item in self.sections[0].items[:2]:
                if item.line == title_of(self.page):
                    item.raw = ""
        if old:
            items = next(section.items for section in self.sections if old[0] in section.items)
            at = items.index(old[0])
        else:
            items = self.sections[-1].items
            self._leave_gap(items)
            at = len(items)
        items[at:at] = new
        for item in old:
            item.raw = ""


def _sections(items: list[Item], is_wiki: bool) -> list[Section]:
    sections = [Section(CURRENT, [])]
    for item in items:
        if item.kind == Kind.HIDDEN and item.line.strip() == DIVIDER:
            sections.append(Section(DIVIDER, []))
        elif item.kind == Kind.TEXT and item.line.startswith("#"):
            if named := _HEADING.match(item.line):
                sections.append(Section(f"## {named[1].capitalize()}", []))
            elif is_wiki and item.line.startswith("## "):
                sections.append(Section(item.line.rstrip(), []))
            elif item.line.startswith(("# ", "## ")) and sections[-1].heading != CURRENT:
                sections.append(Section(CURRENT, []))
        sections[-1].items.append(item)
    return sections


def _start_of_ours(line: str) -> int:
    """Where our own escapes may start: a line without a tag is a person's, up to what we added on retiring it."""
    if "\\" not in line and "][" not in line:
        return len(line)
    if TAG.search(line) or DISPUTE.match(line):
        return 0
    retired = RETIRED.search(line)
    return retired.start() if retired else len(line)


def _words_of(item: Item) -> tuple[str, str]:
    """An item up to its tag or its retirement: plain, and as the file has it."""
    raw = item.raw.rstrip("\r\n")
    if not (TAG.search(item.line) or RETIRED.search(item.line)):
        return item.line, raw
    plain, raw = (TAG.split(RETIRED.split(line)[0])[0] for line in (item.line, unwrap(split_lines(raw))[0].line))
    return plain, raw


def _sit_together(above: Item, below: Item) -> bool:
    return any(pattern.match(above.line) and pattern.match(below.line) for pattern in (BULLET, DEFINITION))
