"""A printed page's lines as text. A table with blank cells becomes Markdown, so that no figure changes column."""

from bisect import bisect, insort
from collections.abc import Iterator
from itertools import pairwise

from .extract import limit
from .tables import UNIT, Cell, Row, Span, as_line, has_figure, join_figures, overlapping, pipe_table

_PROSE = 70  # characters; a longer stretch with no wide gap in it is a sentence
_MOST_LABELS = 3  # consecutive lines of one cell, such as "Current assets:", inside a table


def write_lines(lines: list[Row]) -> str:
    """Each line is the stretches of text between its wide gaps, with their left and right edges as columns."""
    written, done = [], 0
    for start, end in _runs(lines):
        rows = [join_figures(line) for line in lines[start:end]]
        above = _headings_above(lines[done:start], rows)
        table = _table([*above, *rows])
        if table:
            written += [*map(as_line, lines[done : start - len(above)]), table]
            done = end
    return "\n".join([*written, *map(as_line, lines[done:])])


def _runs(lines: list[Row]) -> Iterator[tuple[int, int]]:
    """Where each run of lines with several cells starts and ends."""
    start = end = 0
    for at, line in enumerate(lines):
        if not _is_row(line):
            continue
        between = lines[end:at]
        names_periods = not has_figure(line) and all(any(map(str.isdigit, cell.text)) for cell in line[1:])
        starts_table = names_periods and has_figure(lines[end - 1])
        if not end or starts_table or len(between) > _MOST_LABELS or any(map(_is_prose, between)):
            if end:
                yield start, end
            start = at
        end = at + 1
    if end:
        yield start, end


def _is_row(line: Row) -> bool:
    """Whether a line has several cells, other than a bullet or a clause's number and its words."""
    if len(line) < 2 or has_figure(line[1:]):
        return len(line) > 1
    is_item = len(line) == 2 and (len(line[0].text) == 1 or line[0].text.endswith((".", ")")))
    return not (is_item or _is_prose(line))


def _is_prose(line: Row) -> bool:
    return any(len(cell.text) > _PROSE for cell in line)


def _headings_above(lines: list[Row], rows: list[Row]) -> list[Row]:
    """The first lines of headings that wrap. They are looked for only if the first row does not name the columns."""
    if not has_figure(rows[0]) and len(rows[0]) >= max(map(len, rows)) - 1:
        return []
    labels_end = min(row[0] for row in rows).end
    found: list[Row] = []
    for line in reversed(lines):
        if has_figure(line) or _is_prose(line) or line[0].start < labels_end or UNIT.search(line[0].text):
            break
        found.insert(0, line)
    return found


def _table(rows: list[Row]) -> str:
    """The rows as Markdown, or nothing if they are not a grid or have no blank cell."""
    top = _header_size(rows)
    header, body = rows[:top], rows[top:]
    full = [row for row in body if len(row) > 1]
    if not full:
        return ""
    # Two cells of one column are much nearer than any two that stand side by side.
    near = min(right.start - left.end for row in rows for left, right in pairwise(row)) / 2
    columns = _with_empty_columns(_columns(full, near), header)
    placed = [[_place(cell, columns) for cell in row] for row in body]
    places = [{cell.start for cell in row} for row in placed if len(row) > 1]
    if any(len(place) < len(row) for place, row in zip(places, full, strict=True)):
        return ""
    names = [[_heading(cell, columns) for cell in row] for row in header]
    watched = set(range(1, len(columns)))
    if not watched <= {at for row in names for cell in row for at in range(cell.start, cell.end)}:
        # Without a full header, only columns of figures are surely columns.
        watched = {cell.start for row in placed for cell in row[1:] if has_figure([cell])}
    if len(watched) < 2 or all(watched <= place for place in places):
        return ""
    return pipe_table(names, placed, [(at, at + 1) for at in range(len(columns))])


def _header_size(rows: list[Row]) -> int:
    """How many rows are headings: those above the first figure, label or row of words."""
    labels_end = min(row[0] for row in rows).end
    widest = 0  # the most headings in one row so far
    for at, row in enumerate(rows):
        values = sum(cell.start >= labels_end for cell in row)
        is_labelled = values < len(row) and not UNIT.search(row[0].text)
        if has_figure(row[1:]) or (is_labelled and at and widest > 1 and values <= widest):
            return at
        widest = max(widest, values)
    return 1


def _columns(body: list[Row], near: float) -> list[Span]:
    """The fullest row sets the columns. Another row's cell joins the one it is near, or makes a new one."""
    fullest, *others = sorted(body, key=len, reverse=True)
    columns = [(cell.start, cell.end) for cell in fullest]
    for row in others:
        for number, cell in enumerate(row):
            at = number if len(row) == len(columns) else _place(cell, columns).start
            start, end = columns[at]
            is_label = number == at == 0 and cell.start < end
            if not is_label and _gap(cell, columns[at]) > near:
                insort(columns, (cell.start, cell.end))
                limit(len(columns), 2_000, "columns")
            elif len(overlapping(columns, cell.start, cell.end)) < 2:
                columns[at] = min(start, cell.start), max(end, cell.end)
    return columns


def _with_empty_columns(columns: list[Span], header: list[Row]) -> list[Span]:
    """The columns, and one more for each heading that has nothing under it."""
    empty = set()
    for row in header[-1:]:
        for pair in pairwise(row):
            left, right = (_heading(cell, columns) for cell in pair)
            if left.start == right.start:
                empty.add(max(pair, key=lambda cell: _gap(cell, columns[left.start]))[:2])
    return sorted([*columns, *(span for span in empty if not overlapping(columns, *span))])


def _gap(cell: Cell, column: Span) -> int:
    return max(column[0] - cell.end, cell.start - column[1])


def _place(cell: Cell, columns: list[Span]) -> Cell:
    """The cell in the first column that it touches, or else in the nearest."""
    at = min(range(len(columns)), key=lambda at: max(_gap(cell, columns[at]), -1))
    return Cell(at, at + 1, cell.text)


def _heading(cell: Cell, columns: list[Span]) -> Cell:
    """A heading over the columns that it touches, or else over the next, since figures are set to the right."""
    touched = overlapping(columns, cell.start, cell.end)
    if not touched:
        touched = [min(bisect(columns, (cell.start, cell.end)), len(columns) - 1)]
    last = touched[-1] if touched[0] else 0  # a long title over the labels names no other column
    return Cell(touched[0], last + 1, cell.text)
