"""A unified diff in colour, with the changed words of a line marked."""

import re
from difflib import SequenceMatcher

from ..core.markup import unescape
from .view import BOX, View, and_more, escape, labelled, line, plain

COLOURS = {"+": "46,160,67", "-": "248,81,73"}
TAGS = {"+": "ins", "-": "del"}
ALIKE = 0.5  # the share of words that makes one line a rewording of another
MOST_COMPARED = 30


def diff(text: str, most_lines: int = 120) -> View:
    notes = _by_note(plain(text))
    if not notes:
        return line("No fact changed.")
    rows, shown = list[str](), list[str]()
    for name in sorted(notes, key=lambda name: name.startswith("_")):  # code's own pages repeat the rest
        lines = notes[name][: max(0, most_lines - len(shown))]
        if lines:
            rows.append(f'<div style="font-weight:bold;margin-top:8px">{escape(name)}</div>')
            rows += [_row(one, lines) for one in lines]
            shown += [name, *lines]
    left_out = sum(map(len, notes.values())) + len(notes) - len(shown)
    view = View(f'<div style="{BOX}">{"".join(rows)}</div>', "\n".join(shown))
    return labelled(view + and_more(left_out, "lines"))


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


def _row(one: str, lines: list[str]) -> str:
    sign, text = one[0], one[1:]
    if sign not in COLOURS:
        return f'<div style="opacity:.7">  {escape(text)}</div>'
    others = [other[1:] for other in lines if other[0] in COLOURS and other[0] != sign]
    if sign == "-":  # a stale line is compared with its successor, not with its own copy in the history
        others = [other for other in others if not other.startswith(f"{text} — ")]
    marked = _marked(text, others[:MOST_COMPARED], sign)
    return f'<div style="background:rgba({COLOURS[sign]},.15)">{sign} {marked}</div>'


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
