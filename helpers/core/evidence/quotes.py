"""Where a quote stands in its passage: the sentences or table rows that it touches, and the table's headings."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ..text import CJK, normalise, sentences

_LETTER = re.compile(f"[^\\W{CJK}]")
_INSIDE_NUMBER = re.compile(r"(?<=\d[.,])\d|(?<=\d)[.,]\d")
_CELL = re.compile(r"[-+($€£¥]*\d[\d,.]*[)%x]*(?<![.,])|-")
YEAR = re.compile(r"(19|20)\d\d")
_LIST_ITEM = re.compile(r"[-*•#]+ |\d+[.)] ")
_TABLE_RULE = re.compile(r"[|: ]*-[-|: ]*")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{0,3}|[a-z]\.[a-z]|vs|etc|approx)\.$")  # "Inc." ends no sentence
SHORT_LINE = 90  # a longer line that ends in one figure is wrapped prose

plain = lru_cache(maxsize=4096)(normalise)


class Statement(NamedTuple):
    """A sentence, or a row of a table."""

    text: str
    is_row: bool = False


def find_quote(quote: str, text: str) -> bool:
    """Whether the quote is in the text exactly, and not as part of a longer word or number."""
    quote = normalise(quote)
    return bool(re.search(r"\w", quote)) and any(True for _ in occurrences(quote, plain(text)))


def occurrences(part: str, text: str) -> Iterator[int]:
    """Each position at which `part` stands in the text without cutting a word or number."""
    at = text.find(part)
    while at >= 0:
        if _is_boundary(text, at) and _is_boundary(text, at + len(part)):
            yield at
        at = text.find(part, at + 1)


def _is_boundary(text: str, at: int) -> bool:
    inside_word = at > 0 and _LETTER.match(text, at - 1) and _LETTER.match(text, at)
    return not inside_word and not _INSIDE_NUMBER.match(text, at)


def quoted(quote: str, text: str) -> tuple[list[str], list[str]]:
    """Return the statements that a quote touches and, if one is a row, the lines above it that are not rows."""
    quote, flat, parts = normalise(quote), plain(text), statements(text)
    starts = list(occurrences(quote, flat))
    touched, end = [], 0
    for number, part in enumerate(parts):
        start = flat.find(part.text, end)
        end = start + len(part.text)
        if any(at < end and start < at + len(quote) for at in starts):
            touched.append(number)
    last_row = max((number for number in touched if parts[number].is_row), default=0)
    return [parts[number].text for number in touched], [p.text for p in parts[:last_row] if not p.is_row]


@lru_cache(maxsize=1024)
def statements(text: str) -> list[Statement]:
    """The text as rows and sentences. A sentence may wrap over several lines, as in a PDF."""
    lines = [normalise(line) for line in text.splitlines()]
    found: list[Statement] = []
    paragraph: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _is_row(line, following):
            # A row's label may wrap too, and then goes on in lower case.
            label = [paragraph.pop()] if paragraph and line[0].islower() else []
            found += [*_sentences(paragraph), Statement(" ".join([*label, line]), is_row=True)]
            paragraph = []
        elif not line or "|" in line or _LIST_ITEM.match(line):
            found += _sentences(paragraph)
            paragraph = [line]
        else:
            paragraph.append(line)
    return found + _sentences(paragraph)


def _sentences(lines: list[str]) -> list[Statement]:
    found: list[str] = []
    for sentence in filter(None, map(str.strip, sentences(" ".join(lines)))):
        if found and _ABBREVIATION.search(found[-1][-8:]):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return list(map(Statement, found))


def _is_row(line: str, following: str) -> bool:
    """Whether the line is in a table's body: it has cells or ends in figures, and is not the header."""
    if line.startswith("|") or line.count(" | ") > 1:
        return not _TABLE_RULE.fullmatch(following)
    last = [word for word in line.split() if word not in ("$", "€", "£", "%", "%)", "|")][-2:]
    are_figures = [bool(_CELL.fullmatch(word)) and not YEAR.fullmatch(word) for word in last]
    if are_figures == [True, True]:
        return True
    return are_figures[-1:] == [True] and len(line) < SHORT_LINE and not following[:1].islower()
