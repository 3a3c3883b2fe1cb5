"""A text cut along its structure into passages that can be read alone."""

import re
from collections.abc import Iterator
from itertools import pairwise
from zlib import crc32

from ...core.text import shorten
from .code import code_blocks, without_code
from .extract import Kind
from .outline import TOPIC, Heading, Table, find_tables, headings, plain
from .tables import UNIT, YEAR

SHORT, LONG, MOST = 300, 1500, 4000  # characters: too few to stand alone, where a passage is cut, and its limit
# The best first: a lettered clause, a paragraph, a sentence, an item of a list.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"[.:][”\")]?\s+(?=\(\w{1,4}\)\s)",
        r"[.;:!?][”\")]?[^\S\n]*\n\s*\n",
        r"(?:[a-z\d)”]{2}(?<!Inc)(?<!Corp)[.!?][”\")]?\s+(?=[A-Z“\"•])|。)",
        r";\s+(?:(?:and|or)\s+)?|,\s+(?:(?:and|or)\s+)?(?=\(\w{1,4}\)\s)",
        r"\n",
        r"\s+",
    )
]
_UNIT_NOTE = re.compile(rf"(?im)(?:\([^()\n]*|^[^()\n]{{,60}})(?:{UNIT.pattern[4:]})[^()\n]{{,60}}\)?")
_OPEN_GROUP = re.compile(r"(?ms).*^([^\n]{,150}:[ |]*\n)(?!.*^\W*Total)")  # "Cost of sales:" names the rows under it
_MARKED_UP = (Kind.MARKDOWN, Kind.SLIDES)
# Ends where the last sentence or item starts. A lone label, a line number or a directive is not a sentence.
_LAST_SENTENCE = re.compile(r"(?s).*(?:\n\n|[.!?]\s+(?=[A-Z])|\n(?= *(?:[-*+]|\d+\.) ))(?! *\.\. )(?=.*\w [^\W\d])")
_MARGIN = 100  # characters of footer that may follow a page's last row
_FIRST_GROUP = re.compile(r"(\d{4}\s*\n)(?:(?:[A-Z][a-z]+(?: [a-z]+)*|.*:)\s*\n)+\Z")  # not true of later rows


def cut(text: str, kind: Kind, title: str) -> Iterator[tuple[str, str]]:
    """Each passage's place and text."""
    path: list[Heading] = []
    for label, body in _pages(text, kind):
        path = [heading for heading in path if kind is Kind.PAGED and heading.level < TOPIC]
        for passage in _page(body, kind, path):
            names = [shorten(heading.label, 60) for heading in path[-2:] if heading.label != plain(title)]
            place = " › ".join(filter(None, [label, *names])) or "opening"
            if kind is Kind.VERBATIM:
                yield place, passage
            elif passage.strip():
                yield place, passage.strip("\n").rstrip()


def _pages(text: str, kind: Kind) -> Iterator[tuple[str, str]]:
    """Each page's label and text."""
    if kind not in (Kind.PAGED, Kind.SLIDES):
        yield "", text
        return
    before = ""
    for page in text.split("\f")[1:]:
        label, _, body = page.partition("\n")
        before = _continued(before, body) if kind is Kind.PAGED else body
        yield label, before


def _continued(before: str, page: str) -> str:
    """A page that gets the unit and header of a table which runs on to it from the page before."""
    below = find_tables(page[: SHORT * 2], markdown=False)
    above = find_tables(before, markdown=False) if below else []
    if not above or len(before) - above[-1].ends[-1] > _MARGIN:
        return page
    head, own = before[above[-1].start : above[-1].body], page[: below[0].body]
    own_lines = [line for line in own.splitlines() if any(map(str.isalnum, line))]
    unit = _UNIT_NOTE.search(head)
    if own_lines and all(line in head.splitlines() for line in own_lines):  # the header is printed again
        return f"{unit[0].strip()}\n{page}" if unit and not UNIT.search(own) else page
    if own_lines or len(head) > SHORT * 2 or not (unit or YEAR.search(head)):
        return page
    if own.count("|") == head.count("|") > 0:  # both are Markdown, with the same columns
        return head + page[len(own) :]
    lines = [" ".join(line.replace("|", " ").split()) for line in head.splitlines() if any(map(str.isalnum, line))]
    return "\n".join([*lines, page])


def _page(text: str, kind: Kind, path: list[Heading]) -> Iterator[str]:
    """A page's passages. `path` holds the headings above each one at the time that it is yielded."""
    markdown = kind in _MARKED_UP
    outline = without_code(text) if markdown else text
    tables = find_tables(outline, markdown)
    start = done = at = 0
    for heading in [*headings(outline, markdown), Heading(len(text), len(text), 0, "")]:
        inside = []
        while at < len(tables) and tables[at].body < heading.start:
            inside.append(tables[at])
            at += 1
        if inside and heading.start < inside[-1].ends[-1]:  # such as "LIABILITIES" in a balance sheet
            if heading.level >= TOPIC:
                at -= len(inside)
                continue
            last = inside.pop()
            ends = [end for end in last.ends if end <= heading.start]
            if ends:
                inside.append(last._replace(ends=ends))
        closes = bool(path and done) and heading.level <= path[-1].level
        if not heading.level or inside or _is_section(text[done : heading.start].strip(), closes):
            yield from _section(text, start, heading.start, inside, kind)
            start = heading.start
        if heading.level:
            path[:] = [*(above for above in path if above.level < heading.level), heading]
            done = heading.end


def _is_section(between: str, closes: bool) -> bool:
    """Whether the text between two headings stands alone. If not, as a running header, it goes with what follows."""
    if len(between) > 60 or re.search(r"\w[^\n]*[.。”\"]|[.)]$", between):
        return True
    return closes and bool(re.search(r"[^\W\d]", between))


def _section(text: str, start: int, end: int, tables: list[Table], kind: Kind) -> Iterator[str]:
    """A section's passages. Unless it is verbatim, each piece of a table starts with its caption, unit and header."""
    repeat, prose = kind is not Kind.VERBATIM, _prose_and_code if kind in _MARKED_UP else _prose
    unit, after = "", 0
    for table in tables if end - start > LONG else []:
        top = max(start, table.start)
        if top - start >= SHORT:
            yield from prose(text[start:top])
            start = top
        head = text[top : table.body] if repeat and table.body - top < MOST // 2 else ""
        stated = _UNIT_NOTE.search(head)
        if stated:
            unit = stated[0].strip() + "\n"
        elif not head or top - after >= 80:  # only a table straight after another shares its unit
            unit = ""
        lead, after = "" if stated else unit, table.ends[-1]
        stop = end if end - after < SHORT and table is tables[-1] else after
        yield from _table(text, start, stop, table, lead, lead + _FIRST_GROUP.sub(r"\1", head), repeat)
        start = stop
    if start < end:
        yield from prose(text[start:end])


def _table(text: str, start: int, end: int, table: Table, lead: str, head: str, repeat: bool) -> Iterator[str]:
    """A table's passages. The first starts with `lead`, and the others with `head`."""
    most = max(LONG, 2 * len(head)) if repeat else MOST
    for row, stop in pairwise([table.body, *table.ends]):
        # A long table is cut at rows chosen by their content, so that one new row changes one passage.
        is_early = len(table.ends) > 100 and crc32(text[row:stop].encode()) % 12 == 0
        is_full = len(lead) + stop - start > (most / 2 if is_early else most)
        if is_full and row > table.body and (table.ends[-1] - row > SHORT or not repeat):
            yield from _rows(lead, text[start:row], head)
            group = _OPEN_GROUP.match(lead + text[start:row])
            lead = head + group[1] if group and head and group[1] not in head else head
            start = row
    yield from _rows(lead, text[start:end], head)


def _rows(lead: str, rows: str, head: str) -> Iterator[str]:
    for number, piece in enumerate([rows] if len(lead + rows) <= MOST else _prose(rows)):
        yield (head if number else lead) + piece


def _prose_and_code(text: str) -> list[str]:
    """Cut a text so that each block of code stays whole, and with the sentence that introduces it."""
    parts, done = [], 0
    for opening, closing in code_blocks(text):
        near = max(done, opening.start() - SHORT * 2)
        found = _LAST_SENTENCE.match(text, near, opening.start())
        start = found.end() if found else max(done, text.rfind(" ", done, near) + 1, near - SHORT)
        parts += [*_prose(text[done:start]), *_code(text, start, opening, closing)]
        done = closing.end()
    if not parts:
        return list(_prose(text))
    passages = [""]
    parts += _prose(text[done:])
    for number, part in enumerate(parts, 1):
        is_scrap = len(passages[-1].strip()) < SHORT or (number == len(parts) and len(part) < SHORT)
        if len(passages[-1] + part) > (MOST if is_scrap else LONG):
            passages.append("")
        passages[-1] += part
    return passages


def _code(text: str, start: int, opening: re.Match[str], closing: re.Match[str]) -> list[str]:
    """A block, with the words from `start` on. One that is too long is cut at lines, and each piece is fenced."""
    words, block = text[start : opening.start()], text[opening.start() : closing.end()]
    if len(block) <= MOST:
        return [words + block] if len(words + block) <= MOST else [words, block]
    room = MOST - len(words + opening[0] + closing[0]) - 3
    pieces = re.findall(rf"(?s)(.{{1,{room}}})\n|(.{{1,{room}}})", text[opening.end() + 1 : closing.start()])
    first, *others = (f"{opening[0]}\n{lines or part_of_line}\n{closing[0]}\n" for lines, part_of_line in pieces)
    return [words + first, *others]


def _prose(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > LONG:
        low, high = start + SHORT * 2, min(start + LONG, len(text) - SHORT)
        ends = ([match.end() for match in pattern.finditer(text, low, high)] for pattern in _BREAKS)
        end = next((found[-1] for found in ends if found), high)
        yield text[start:end]
        start = end
    yield text[start:]
