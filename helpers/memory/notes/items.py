"""Cuts a note's body into items: a fact is one item, however an editor has wrapped it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ...core.examples import fold
from ...core.lines import BULLET
from ...core.text import TAG
from .front import OUR_FIELD, is_rule

BEGIN, END = "<!-- dream: generated; write above or below -->", "<!-- /dream -->"
# Git keeps both sides of a merge, one after the other. This line shows where each side's current facts end.
DIVIDER = "<!-- dream: new facts go above -->"
SEE_ALSO, CONTINUED = "See also:", "- Continued in "
CONFLICT_MARKER = re.compile(r"(<{7}|>{7}|\|{7})( |$)")
_FENCE = re.compile(r"\s*(```|~~~)")
_EXAMPLE = re.compile(r"(  `{3,})[^`]*$")
END_OF_EXAMPLE = re.compile(r"  <!-- end \w+ -->")  # each differs, or a merge would keep two blocks' last lines once
_COMMENT = re.compile(r"\s*(?:[-*+] +)?(<!--|%%)")
_DEFINITION = re.compile(r"\[\w+\]:")
_ALONE = re.compile(r"\s*($|#{1,6} |\||```|~~~|<!--|%%|[-=]{3,}\s*$|<{7}|>{7})")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")


class Kind(Enum):
    TEXT = auto()
    CODE = auto()  # inside a fence
    HIDDEN = auto()  # a comment, or a fence's own line
    GENERATED = auto()
    STRAY = auto()  # front matter that is not at the top


@dataclass(eq=False, slots=True)
class Item:
    raw: str  # as the file has it, with line ends; empty once it is removed
    line: str  # on one line
    kind: Kind = Kind.TEXT


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, it cuts only where Markdown does."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def scan(lines: list[str]) -> Iterator[Item]:
    at, fenced = 0, False
    while at < len(lines):
        line, end = lines[at], at + 1
        if line.rstrip() in (BEGIN, END):
            end, kind = _end_of_block(lines, at), Kind.GENERATED
        elif _FENCE.match(line):
            fenced, kind = not fenced, Kind.HIDDEN
        elif fenced:
            kind = Kind.CODE
        elif comment := _COMMENT.match(line):
            end, kind = _end_of_comment(lines, at, comment), Kind.HIDDEN
        elif OUR_FIELD.match(line) and (stray := _end_of_stray(lines, at)):
            end, kind = stray, Kind.STRAY
        else:
            end, kind = _end_of_paragraph(lines, at), Kind.TEXT
        if kind == Kind.TEXT:
            items = unwrap(lines[at:end])
            end = _take_example(items[-1], lines, end)
            yield from items
        else:
            yield from (Item(raw, raw.rstrip("\r\n"), kind) for raw in lines[at:end])
        at = end


def _take_example(item: Item, lines: list[str], start: int) -> int:
    """Fold into a fact that ends in a colon the block that is indented beneath it. Returns where the rest starts."""
    opening = _EXAMPLE.match(lines[start]) if start < len(lines) else None
    tag = TAG.search(item.line) if opening and _ends_with_tag(item.line) else None
    if not (opening and tag and item.line[: tag.start()].endswith(":")):
        return start
    end = next((at for at in range(start + 1, len(lines)) if lines[at].rstrip() == opening[1]), start) + 1
    block = lines[start:end]
    if len(block) < 2 or any(line[:2].strip() for line in block):  # it is not closed within the list's item
        return start
    end += bool(end < len(lines) and END_OF_EXAMPLE.match(lines[end]))
    item.raw += "".join(lines[start:end])
    code = fold("\n".join(line[2:].rstrip() for line in block))
    item.line = f"{item.line[: tag.start()]} {code}{tag[0]}"
    return end


def paragraphs(lines: list[str]) -> Iterator[list[str]]:
    at = 0
    while at < len(lines):
        end = _end_of_paragraph(lines, at)
        yield lines[at:end]
        at = end


def unwrap(paragraph: list[str]) -> list[Item]:
    """A list item takes its indented lines. Other lines stand alone, unless a tag at the end shows them to be one."""
    items = [Item(paragraph[0], paragraph[0].rstrip("\r\n"))]
    is_one_fact = len(paragraph) > 1 and _ends_with_tag(" ".join(line.strip() for line in paragraph))
    for raw in paragraph[1:]:
        last = items[-1]
        if _continues(last.line.rstrip(), raw, is_one_fact):
            before, after = last.line.rstrip(), raw.strip()
            space = "" if _UNSPACED.match(before[-1] + after[0]) else " "
            last.raw, last.line = last.raw + raw, before + space + after
        else:
            items.append(Item(raw, raw.rstrip("\r\n")))
    return items


def _continues(line: str, following: str, is_one_fact: bool) -> bool:
    if _ends_with_tag(line):
        return following.lstrip().startswith("—")  # what superseded it
    if line.startswith(SEE_ALSO):
        return line.endswith((",", ":"))
    if following[0] in " \t" and (BULLET.match(line) or _DEFINITION.match(line)):
        return True
    return is_one_fact and not TAG.search(line)


def _ends_with_tag(line: str) -> bool:
    return line.endswith(")") and bool(TAG.fullmatch(line, max(0, line.rfind(" ("))))


def _end_of_paragraph(lines: list[str], start: int) -> int:
    if _ALONE.match(lines[start]):
        return start + 1
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if BULLET.match(line) or _ALONE.match(line) or _DEFINITION.match(line) or OUR_FIELD.match(line):
            return at
        if line.startswith(SEE_ALSO):
            return at
    return len(lines)


def _end_of_block(lines: list[str], start: int) -> int:
    """A marker that has lost its partner stands alone."""
    return next((at for at in range(start, len(lines)) if lines[at].rstrip() == END), start) + 1


def _end_of_comment(lines: list[str], start: int, opening: re.Match[str]) -> int:
    closing = "-->" if opening[1] == "<!--" else "%%"
    if closing in lines[start][opening.end() :]:
        return start + 1
    return next((at for at in range(start + 1, len(lines)) if closing in lines[at]), start) + 1


def _end_of_stray(lines: list[str], start: int) -> int:
    """Past the rule that closes a run of our own fields, or 0 if no rule does."""
    for at in range(start, min(start + 40, len(lines))):
        if is_rule(lines[at]):
            return at + 1
        if not (OUR_FIELD.match(lines[at]) or lines[at].startswith("  ")):
            break
    return 0
