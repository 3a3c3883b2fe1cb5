"""Lines, tables and diffs as HTML that stays text: redacted, escaped, kept from MathJax, and legible in any theme."""

import html
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from ..core.markup import unescape
from ..core.redact import redact
from ..core.text import printable, shorten

MOST_ROWS, MOST_FOLDED = 25, 100
LONGEST_CELL = 2000
# Text takes the page's own colour, and every background is translucent.
BOX = (
    "font:13px/1.5 monospace;white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere;"
    "padding:8px;background-color:rgba(128,128,128,0.1)"
)
COLOURS = {"+": "46,160,67", "-": "248,81,73"}
TAGS = {"+": "ins", "-": "del"}
ALIKE = 0.5  # the share of words that makes one line a rewording of another
MOST_COMPARED = 30
MOST_FOLDED_LINES = 5000


@dataclass(repr=False)
class View:
    """Something to display, as HTML and as plain text. Views can be added together."""

    data: str = ""
    text: str = ""

    def __add__(self, other: "View") -> "View":
        return View(self.data + other.data, "\n".join(filter(None, [self.text, other.text])))

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.data}</div>'


_label = View()


def set_label(text: str) -> None:
    """From now on, say this under whatever a model would have made."""
    global _label
    _label = aside(text) if text else View()


def labelled(view: View) -> View:
    return view + _label


def plain(text: object) -> str:
    """Without secrets and control codes, and with paths given from the notebook's folder."""
    here = Path.cwd()
    text = printable(redact(str(text)))
    return text.replace(f"{here}{os.sep}", "") if len(here.parts) > 2 else text


def escape(text: str) -> str:
    """A dollar in an element of its own cannot open a formula."""
    return html.escape(text).replace("$", "<span>$</span>")


def line(text: object, tag: str = "p", style: str = "") -> View:
    shown = plain(text)
    return View(f'<{tag} style="{style}">{escape(shown)}</{tag}>', shown)


def aside(text: object) -> View:
    return line(text, style="opacity:.75;font-style:italic")


def dated(time: datetime) -> View:
    return line(f"{time:%A, %Y-%m-%d, %H:%M}")


def box(text: object, most_lines: int = 60) -> View:
    lines = plain(text).strip("\n").splitlines()
    shown, rest = "\n".join(lines[:most_lines]), lines[most_lines:]
    view = View(f'<pre style="{BOX}">{escape(shown)}</pre>', shown)
    return view + folded(f"… and {len(rest):,} more lines", box("\n".join(rest), len(rest))) if rest else view


def link(folder: Path, name: str, start: Path) -> View:
    """Link to a file from a page in `start`. JupyterLab opens nothing outside its folder, so that gets its path."""
    path = folder / name
    if not path.exists() or not (path.is_relative_to(start) or start.is_relative_to(folder)):
        return line(path if path.exists() else name, "div")
    address = quote(Path(os.path.relpath(path, start)).as_posix())
    return View(f'<div><a href="{address}">{escape(plain(name))}</a></div>', plain(name))


def and_more(count: int, things: str) -> View:
    return aside(f"… and {count:,} more {things}") if count > 0 else View()


def table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "", most: int = MOST_ROWS) -> View:
    """Show the first `most` rows, and fold the others away. With no rows, say `empty` instead."""
    frame = pd.DataFrame(list(rows), columns=header, dtype=object)
    if frame.empty:
        return line(empty) if empty else View()
    view, rest = _table(frame[:most]), frame[most:]
    if len(rest):
        more = _table(rest[:MOST_FOLDED]) + and_more(len(rest) - MOST_FOLDED, "rows")
        view += folded(f"… and {len(rest):,} more", more)
    return view


def _table(frame: pd.DataFrame) -> View:
    texts = frame.map(lambda value: shorten(plain(value), LONGEST_CELL))
    data = texts.map(_cell).rename(columns=_cell).to_html(index=False, escape=False, border=0)
    return View(data, "\n".join(" | ".join(row) for row in [texts.columns, *texts.values]))


def _cell(text: str) -> str:
    """Escape a cell's text and set it to the left. The style is inline, since notebook viewers remove style sheets."""
    text = " ".join(text.split())  # pandas would print a line break as \n
    width = 30 if len(text) > 400 else 12
    wrap = f"overflow-wrap:anywhere;min-width:{width}em" if len(text) > 24 else "white-space:nowrap"
    return f'<div style="text-align:left;{wrap}">{escape(text)}</div>'


def folded(title: str, view: View) -> View:
    return View(f"<details><summary>{escape(title)}</summary>{view.data}</details>", title)


def diff(text: str, most_lines: int = 120, heading: Callable[[str], View] = lambda name: line(name, "div")) -> View:
    """Show a unified diff in colour, with the changed words of a line marked. Later lines are folded away."""
    notes = _by_note(plain(text))
    if not notes:
        return line("No fact changed.")
    rows: list[View] = []
    for name in sorted(notes, key=lambda name: name.startswith("_")):  # code's own pages repeat the rest
        if len(rows) < MOST_FOLDED_LINES:
            rows.append(View(f'<div style="font-weight:bold;margin-top:8px">{heading(name).data}</div>', name))
            rows += _rows(notes[name])
    view, rest = _boxed(rows[: most_lines + 1]), rows[most_lines + 1 : MOST_FOLDED_LINES]
    if left := sum(map(len, notes.values())) + len(notes) - len(rows[: most_lines + 1]):
        view += folded(f"… and {left:,} more lines", _boxed(rest) + and_more(left - len(rest), "lines"))
    return labelled(view)


def _boxed(rows: list[View]) -> View:
    return View(f'<div style="{BOX}">{"".join(row.data for row in rows)}</div>', "\n".join(row.text for row in rows))


def _by_note(text: str) -> dict[str, list[str]]:
    """Each note's lines, without blank ones, comments and a new note's front matter."""
    parts = re.split(r"(?m)^--- .*\n\+\+\+ (.*)\n(?=@@)", text)
    notes = {}
    for name, hunks in zip(parts[1::2], parts[2::2], strict=True):
        lines = [
            unescape(one) for one in hunks.splitlines() if one[1:].strip() and not one[1:].startswith(("@ ", "<!--"))
        ]
        if lines[:1] == ["+---"] and "+---" in lines[1:]:
            lines = lines[lines.index("+---", 1) + 1 :]
        notes[name] = lines
    return notes


def _rows(lines: list[str]) -> list[View]:
    added, removed = ([one[1:] for one in lines if one[0] == sign][:MOST_COMPARED] for sign in "+-")
    rows = []
    for one in lines:
        sign, text = one[0], one[1:]
        if sign not in COLOURS:
            rows.append(View(f'<div style="opacity:.7">  {escape(text)}</div>', one))
            continue
        # A stale line is compared with its successor, not with its own copy in the history.
        others = removed if sign == "+" else [other for other in added if not other.startswith(f"{text} — ")]
        marked = _marked(text, others, sign)
        rows.append(View(f'<div style="background:rgba({COLOURS[sign]},.15)">{sign} {marked}</div>', one))
    return rows


def _marked(text: str, others: list[str], sign: str) -> str:
    """The line, with a mark on the words that differ from the line most like it on the other side."""
    words = text.split(" ")
    matchers = (SequenceMatcher(None, words, other.split(" "), autojunk=False) for other in others)
    matcher = max((one for one in matchers if one.quick_ratio() > ALIKE), key=SequenceMatcher.ratio, default=None)
    if not matcher or matcher.ratio() <= ALIKE:
        return escape(text)
    tag, style = TAGS[sign], f"background:rgba({COLOURS[sign]},.4);text-decoration:none"
    parts = []
    for change, start, end, _, _ in matcher.get_opcodes():
        if part := escape(" ".join(words[start:end])):
            parts.append(part if change == "equal" else f'<{tag} style="{style}">{part}</{tag}>')
    return " ".join(parts)


def page(view: View) -> str:
    """A whole page that follows the system's theme, runs no script and fetches nothing."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>Morning report</title>
<style>
table {{border-collapse:collapse;margin:4px 0}}
th, td {{vertical-align:top;padding:4px 8px;border-bottom:1px solid rgba(128,128,128,.3)}}
</style>
<body style="font:15px/1.5 system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em">
{view.data}
"""
