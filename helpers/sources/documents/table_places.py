"""Where a text's tables stand, whether they are Markdown or only typed, and where their captions begin."""

import re
from typing import NamedTuple

from .tables import UNIT, YEAR

_NUMBER = re.compile(r"[-−($€£]*(?:\d[\d,.]*|[—–-])[)%]*|[$€£%)]|N/?[AM]")
_RULE = re.compile(r"\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)?\s*")


class Table(NamedTuple):
    start: int  # of its caption
    body: int
    ends: list[int]  # where it may be cut: after each row


class _Line(NamedTuple):
    start: int
    text: str


def find_tables(text: str, markdown: bool) -> list[Table]:
    """Pipe tables are found in any text, and typed ones in text that is not `markdown`."""
    tables: list[Table] = []
    above: list[_Line] = []  # the lines since the last row
    end, piped = 0, False
    for line in text.splitlines(keepends=True):
        start, end = end, end + len(line)
        if not line.strip():
            continue
        if above and _RULE.fullmatch(line):
            tables.append(Table(_caption(above[-6:] if markdown else above[-30:]), end, []))
            piped = True
        elif piped and "|" in line and tables[-1].ends[-1] == start:
            pass
        elif not markdown and _is_typed_row(line):
            if not tables or piped or len(above) > 5 or any(_parts_tables(gap.text) for gap in above):
                tables.append(Table(_caption(above[-30:]) if above else start, start, []))
            piped = False
        else:
            above.append(_Line(start, line))
            continue
        tables[-1].ends.append(end)
        above = []
    return tables


def _is_typed_row(line: str) -> bool:
    """Whether a line ends in figures. Years alone are a header."""
    words = line.rsplit(None, 4)[-4:]
    if not words or not _NUMBER.fullmatch(words[-1]) or len(line) > 400 or words[-1].endswith((".", ",")):
        return False
    figures = [word for word in words if _NUMBER.fullmatch(word) and not YEAR.fullmatch(word) and word[-1] != ","]
    return bool(figures) and figures[-1] == words[-1] and (len(figures) > 1 or (len(line) < 90 and "," in words[-1]))


def _parts_tables(line: str) -> bool:
    """Whether a line between two rows is a sentence or a new header."""
    return len(line.strip()) > 110 or line.rstrip().endswith(".") or (len(line) < 70 and bool(YEAR.search(line)))


def _caption(above: list[_Line]) -> int:
    """Where a caption starts: back over the headings, unit and title, as far as the sentence that introduces them."""
    start = above[-1].start
    for at, text in reversed(above):
        if text.startswith("|") and at == start:  # a pipe table's own header
            continue
        line = " ".join(text.split())
        is_prose = (line.endswith(".") and len(line) > 40) or len(re.findall(r" [a-z]", line)) > 12
        introduces = len(line) < 700 and (line.endswith(":") or UNIT.search(line))
        if is_prose and not introduces:
            break
        start = at
        if line.startswith("#") or (is_prose and not line.startswith("(")):
            break
    return start
