"""Puts a note right after git has kept both sides of a merge, or a note that it links to has gone."""

import re
from itertools import dropwhile, groupby

from ...core.citations import DEFINITION
from ...core.lines import DISPUTE, RETIRED
from ...core.markup import targets
from ...core.text import TAG, slug
from .front import fields_by_line
from .items import CONTINUED, DIVIDER, SEE_ALSO, Kind
from .note import CONFLICTS, CURRENT, HISTORY, Note


def mend_merge(note: Note) -> None:
    """Leave one of each field, title, heading and line of ours. A person's line may move, and one copy stays."""
    _mend_front_matter(note)
    _mend_sections(note)
    if DIVIDER in note.text:
        for heading in [*(section.heading for section in note.sections if section.is_titled), CONFLICTS, HISTORY]:
            _join_sections(note, heading)
    items, seen = note.items(Kind.TEXT), set()
    # Under a person's own headings, the same item twice may be meant.
    is_one_list = DIVIDER in note.text and not any(_is_own_heading(item.line) for item in items)
    for item in items:
        if item.line in seen and (_is_ours(item.line) or (is_one_list and item.line.startswith("- "))):
            item.raw = ""
        seen.add(item.line)
    _join_links(note)


def _mend_front_matter(note: Note) -> None:
    if not note.body:
        return
    strays = note.items(Kind.STRAY) if note.merged_sections() else []
    lines = [*note.header.lines, *(item.line for item in strays)]
    others = fields_by_line(lines).get("project", note.page.project) != note.page.project
    for item in [] if others else strays:  # two projects' notes of one name are for a person to part; lint says so
        item.raw = ""
    listed = [fields_by_line([line]).get("aliases") for line in lines]
    aliases = [alias for found in listed if isinstance(found, list) for alias in found]
    page = note.page
    page.aliases = list(dict.fromkeys([*page.aliases, *aliases]))
    values = {"name": page.name, "description": page.description, "  topic": page.topic, "  aliases": page.aliases}
    for key in note.header.doubled():
        note.header.set(key, values[key])


def _mend_sections(note: Note) -> None:
    """Deal the items of the sections that a merge doubled out to the sections where they belong."""
    merged = note.merged_sections()
    if not merged:
        return
    titles = {slug(item.line) for item in note.sections[0].items if item.line.startswith("# ")}
    note.sections = [section for section in note.sections if section not in merged]
    for section in merged:
        items = section.items if section.heading == CURRENT else section.items[1:]
        own = section.heading if section.is_titled else CURRENT
        for is_text, run in groupby((item for item in items if item.raw), lambda item: item.kind == Kind.TEXT):
            if not is_text:  # the lines of a fence, a comment or a generated block stay together
                note.place(list(run), own)
                continue
            for item in run:
                if item.line.strip() and not (item.line.startswith("# ") and slug(item.line) in titles):
                    note.place([item], _home_of(item.line) or own)


def _join_sections(note: Note, heading: str) -> None:
    for section in [section for section in note.sections if section.heading == heading][1:]:
        note.sections.remove(section)
        items = list(dropwhile(lambda item: not item.raw.strip(), section.items[1:]))
        if items:
            note.place(items, heading)


def _home_of(line: str) -> str:
    if DISPUTE.match(line):
        return CONFLICTS
    if DEFINITION.match(line):
        return DIVIDER
    return HISTORY if RETIRED.search(line) else CURRENT


def _is_own_heading(line: str) -> bool:
    return line.startswith("##") and line not in (CONFLICTS, HISTORY)


def _is_ours(line: str) -> bool:
    return bool(TAG.search(line) or _home_of(line) != CURRENT or line.startswith((CONTINUED, SEE_ALSO)))


def _join_links(note: Note) -> None:
    lists = [item for item in note.items(Kind.TEXT) if item.line.startswith(f"{SEE_ALSO} [")]
    if len(lists) > 1 and DIVIDER in note.text:
        links = [one for item in lists for one in _links_in(item.line)]
        for item in lists:
            item.raw = ""
        note.add(f"{SEE_ALSO} {', '.join(dict.fromkeys(links))}")


def _links_in(see_also: str) -> list[str]:
    return re.split(r", (?=\[)", see_also.removeprefix(SEE_ALSO).strip())


def drop_links(note: Note, gone: set[str]) -> None:
    """Take out the links that we wrote to these notes, which are named without `.md`."""
    for line, _ in list(note.prose()):
        if line.startswith((SEE_ALSO, CONTINUED)) and gone.intersection(targets(line)):
            links = _links_in(line) if line.startswith(SEE_ALSO) else []
            kept = [link for link in links if gone.isdisjoint(targets(link))]
            note.replace(line, f"{SEE_ALSO} {', '.join(kept)}" if kept else None)
