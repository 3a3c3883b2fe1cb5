"""A PDF page's text as lines of cells, from the positions that PDFium gives its characters."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .tables import Cell, Row

# A word, or a stretch of prose, whose gaps are not measured.
_STRETCH = re.compile(r"\S+(?:(?:[ \xa0]+[a-z]\S*){5,}(?=[ \xa0]+[a-z]))?")
_WIDE_GAP = 0.6  # of a line's height; more than that lies between two cells


class _Box(NamedTuple):
    """A character's edges, as the page is turned for reading."""

    left: float
    right: float
    low: float
    high: float


def lines_of_cells(text: Any) -> list[Row]:
    lines: list[Row] = []
    before = _Box(0, 0, 0, 0)
    for words, first, last, follows_break in _stretches(text):
        height = first.high - first.low
        cell = Cell(round(first.left), max(round(last.right), round(first.left) + 1), words)
        gap = first.left - before.right
        is_level = min(first.high, before.high) - max(first.low, before.low) > height / 4
        # PDFium's line breaks are a guide: it adds one after a footnote mark, and misses some in narrow tables.
        runs_on = is_level and gap > -1
        goes_back = not is_level and gap < -2 * max(height, first.right - first.left)
        if not lines or goes_back or (follows_break and not runs_on):
            lines.append([cell])
        elif gap < _WIDE_GAP * height:
            start, end, earlier = lines[-1][-1]
            lines[-1][-1] = Cell(start, max(end, cell.end), f"{earlier} {words}")
        else:
            lines[-1].append(cell)
        before = last
    return lines


def _stretches(text: Any) -> Iterator[tuple[str, _Box, _Box, bool]]:
    """Each stretch of words, the boxes of its first and last character, and whether a line break is before it."""
    from pypdfium2 import raw

    characters = text.get_text_range()
    if len(characters) != text.count_chars():  # positions are looked up by index, so the two must agree
        characters = "".join(chr(raw.FPDFText_GetUnicode(text, at)) for at in range(text.count_chars()))
    characters = re.sub("[\x02\ufffe]", "-", characters)
    found = raw.FS_RECTF()
    middle = _STRETCH.search(characters, len(characters) // 2)  # a header or stamp may run another way
    turns = round(raw.FPDFText_GetCharAngle(text, middle.start()) / (math.pi / 2)) % 4 if middle else 0  # clockwise

    def box(at: int) -> _Box:
        raw.FPDFText_GetLooseCharBox(text.raw, at, found)
        across, up = (found.left, found.right), (found.bottom, found.top)
        if turns in (1, 3):
            across, up = up, across
        return _Box(*across, *up) if turns in (0, 3) else _Box(-across[1], -across[0], *up)

    done = 0
    for stretch in _STRETCH.finditer(characters):
        start, end = stretch.span()
        words = stretch[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
        yield " ".join(words.split()), box(start), box(end - 1), "\n" in characters[done:start]
        done = end
