"""Brings a note that the first release wrote up to today's layout."""

import re

from ...core.lines import DISPUTE
from ...core.markup import escape, escape_dollars, in_prose, link
from ...core.text import TAG
from .items import CONTINUED, SEE_ALSO, Item, Kind
from .note import Note, title_of

_WIKI_LINK = re.compile(r"(?<![\\!])\[\[([^\]|#]+)\]\]")
_WORD_LIST = re.compile(r"(facts, (?:undated|[\d-]+(?: to [\d-]+)?)), on [^\W\d]+(?:, [^\W\d]+)*$")


def modernise(note: Note) -> None:
    """Give a note that we made its title, standard links and escaped dollars. No fact's id changes."""
    for item in note.items(Kind.TEXT):
        if item.line.startswith((f"{SEE_ALSO} [[", f"{CONTINUED}[[")):
            note.replace(item.line, without_word_list(with_standard_links(item.line, note.path)))
        elif "$" in item.line and item.raw.rstrip("\r\n") == item.line and _is_written_by_code(item.line):
            item.raw = escape_dollars(item.line) + note.newline
    if note.body and not any(item.line.startswith("# ") for item in note.items(Kind.TEXT, Kind.GENERATED)):
        title, items = title_of(note.page), note.sections[0].items
        gap = [] if items and not items[0].raw.strip() else [Item(note.newline, "")]
        items[:0] = [Item(note.newline, ""), Item(escape(title) + note.newline, title), *gap]


def with_standard_links(line: str, start: str) -> str:
    """A line of ours from format 1, whose `[[name]]` links only Obsidian follows."""
    return in_prose(line, lambda prose: _WIKI_LINK.sub(lambda found: link(f"{found[1]}.md", start=start), prose))


def without_word_list(summary: str) -> str:
    """Format 1 summed up a continuation with its most telling words, which told a reader nothing."""
    return _WORD_LIST.sub(r"\1", summary)


def _is_written_by_code(line: str) -> bool:
    tag = TAG.search(line)
    return bool(DISPUTE.match(line) or (tag and "; source " in tag[2]))
