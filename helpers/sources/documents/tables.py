"""A grid of cells as a Markdown table in which each figure is whole and stands under its own heading."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from .extract import MAX_CELLS, MAX_TEXT, limit


class Cell(NamedTuple):
    start: int  # its first column
    end: int  # the column after its last
    text: str


Row = list[Cell]
Span = tuple[int, int]  # a start and an end, as in a cell

UNIT = re.compile(r"(?i)(?:\bin|[$€£]|\b(?:usd|eur|gbp|chf))\s*(?:[$€£]\s*)?(?:thousand|[mb]illion|'?000s?\b|m\b)")
YEAR = re.compile(r"(?<![\d,.$])(?:19|20)\d\d(?![,.]?\d)")
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-−–+($€£¥ ]*\d[\d,.' ]*[)%x ]*|[$€£ ]*[—–-]")
_OPENERS = {"$", "€", "£", "¥", "US$", "(", "$("}
_CLOSERS = {")", "%", ")%", "%)"}
_NEVER_OPENED = _OPENERS - {"("} | _CLOSERS


def render(grid: Iterable[Row], headed: bool = False) -> str:
    """`headed` grids are data files: their first full row names the columns, and no cell is mere typesetting."""
    rows: list[Row] = []
    cells, size, gaps = 0, 0, set()
    for row in grid:
        cells += len(row)
        size += sum(len(cell.text) for cell in row)
        limit(cells, MAX_CELLS, "cells")
        limit(size, MAX_TEXT, "characters")
        filled = _filled(row) if headed else join_figures(_filled(row))
        if filled:
            rows.append(filled)
        else:
            gaps.add(len(rows))
    if len(rows) < 2 or all(len(row) == 1 for row in rows):  # a layout, not a table
        return "\n\n".join(map(as_line, rows))
    left = min(row[0].start for row in rows)

    def starts_table(at: int) -> bool:
        """Whether a row under figures has column names after an empty row, or periods above more figures."""
        if at in gaps and _names_columns(rows[at : at + 3]):
            return True
        return not headed and _is_header(rows[at], left) and _has_year(rows[at : at + 2], left)

    starts = [at for at in range(1, len(rows)) if has_figure(rows[at - 1]) and starts_table(at)]
    unit = next((row[0].text for row in rows[:6] if UNIT.search(row[0].text) and not has_figure(row)), "")
    tables = [_table(rows[start:end], left, headed) for start, end in pairwise([0, *starts, len(rows)])]
    return "\n\n".join(table if unit in table or UNIT.search(table) else f"{unit}\n{table}" for table in tables)


def as_line(row: Row) -> str:
    return " ".join(cell.text for cell in row)


def has_figure(row: Row) -> bool:
    return any(_FIGURE.fullmatch(cell.text) for cell in row)


def join_figures(row: Row) -> Row:
    """A row with each figure in one cell. Filings set `$`, `(7,081` and `)` in three."""
    cells = row[:1]
    for cell in row[1:]:
        last = cells[-1]
        if last.text in _OPENERS and cell.text not in _NEVER_OPENED:
            cells[-1] = Cell(last.start, cell.end, last.text + cell.text)
        elif cell.text in _CLOSERS and _FIGURE.fullmatch(last.text):
            cells[-1] = Cell(last.start, last.end, last.text + cell.text)
        else:
            cells.append(cell)
    return cells


def overlapping(columns: list[Span], start: int, end: int) -> list[int]:
    """The numbers of the columns that a span touches."""
    return [at for at, (left, right) in enumerate(columns) if start < right and left < end]


def _columns(body: list[Row], header: list[Row]) -> list[Span]:
    """The spans that hold something, narrowest first, so spacer columns vanish and a wide cell joins no two."""
    columns: list[Span] = []
    for rows in body, header:
        spans = {(cell.start, cell.end) for row in rows for cell in row}
        limit(len(spans), 2_000, "columns")
        for start, end in sorted(spans, key=lambda span: (span[1] - span[0], span)):
            met = overlapping(columns, start, end)
            if not met:
                columns.append((start, end))
            elif len(met) == 1 and rows is body:
                left, right = columns[met[0]]
                columns[met[0]] = min(start, left), max(end, right)
    return sorted(columns)


def pipe_table(header: list[Row], body: list[Row], columns: list[Span]) -> str:
    """Markdown with one name for each column, made of all the headings above it."""
    limit(len(columns) * (len(header) + len(body)), MAX_CELLS, "cells")
    names = [
        " ".join(dict.fromkeys(cell.text for row in header for cell in row if cell.start < end and start < cell.end))
        for start, end in columns
    ]
    column_at = {at: number for number, column in enumerate(columns) for at in range(*column)}
    lines = [names, ["---"] * len(columns)]
    for row in body:
        line = [""] * len(columns)
        for cell in row:
            number = next(column_at[at] for at in range(cell.start, cell.end) if at in column_at)
            line[number] = f"{line[number]} {cell.text}".lstrip()
        lines.append(line)
    return "\n".join("| " + " | ".join(text.replace("|", "\\|") for text in line) + " |" for line in lines)


def _filled(row: Row) -> Row:
    cells = (Cell(start, end, " ".join(text.replace("\u200b", "").split())) for start, end, text in row if text)
    return [cell for cell in cells if cell.text]


def _has_year(rows: list[Row], left: int) -> bool:
    return any(YEAR.search(cell.text) for row in rows if not has_figure(row) for cell in row if cell.start > left)


def _names_columns(rows: list[Row]) -> bool:
    """Whether the rows are perhaps a title, then a full row of names, then figures."""
    untitled = rows[1:] if len(rows[0]) == 1 else rows
    if len(untitled) < 2 or has_figure(rows[0]):
        return False
    names, below = untitled[:2]
    return len(names) >= max(2, len(below)) and not has_figure(names) and has_figure(below)


def _is_header(row: Row, left: int) -> bool:
    return not has_figure(row) and (row[0].start > left or bool(UNIT.search(row[0].text)))


def _is_caption(row: Row, left: int, widest: int) -> bool:
    """Whether a row is a title, or a pair such as `Source, Finance`, above a wider table."""
    is_pair = widest > 2 and row[-1].end == left + 2 and not YEAR.fullmatch(row[-1].text)
    return row[0].start == left and (len(row) == 1 or is_pair)


def _divides(row: Row, above: Row, left: int) -> bool:
    """Whether a row of names divides the wider headings above it."""
    if len(row) < 2 or has_figure(row):
        return False
    if above[0].start > left and len(above) < len(row) - 1:
        return True
    return any(sum(wide.start <= cell.start < wide.end for cell in row) > 1 for wide in above)


def _table(rows: list[Row], left: int, headed: bool) -> str:
    widest = max(map(len, rows))
    top = next((at for at, row in enumerate(rows) if not _is_caption(row, left, widest)), 0)
    end = top + 1 if headed or not has_figure(rows[top][1:]) else top
    while top < end < min(len(rows) - 1, top + 6):
        if not ((not headed and _is_header(rows[end], left)) or _divides(rows[end], rows[end - 1], left)):
            break
        end += 1
    header, body = rows[top:end], rows[end:]
    columns = _columns(body, header)
    return "\n".join([*map(as_line, rows[:top]), pipe_table(_spread(header, columns[1:]), body, columns)])


def _spread(header: list[Row], columns: list[Span]) -> list[Row]:
    """A period typed over just one of its columns belongs to them all, if the names below repeat for each period."""
    if len(header) < 2 or not columns:
        return header
    periods = [cell for cell in header[0] if cell.start >= columns[0][0]]
    names = [cell.text for cell in header[-1] if cell.start >= columns[0][0]]
    size = len(columns) // len(periods) if periods else 0
    if not size or names != names[:size] * len(periods) or len(names) != len(columns) or YEAR.search(" ".join(names)):
        return header
    groups = []
    for at, period in enumerate(periods):
        start, end = columns[at * size][0], columns[(at + 1) * size - 1][1]
        if not (YEAR.search(period.text) and start <= period.start < end):
            return header
        groups.append(Cell(start, end, period.text))
    return [header[0][: -len(periods)] + groups, *header[1:]]
