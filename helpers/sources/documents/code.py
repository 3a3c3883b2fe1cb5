"""Blocks of code. Every reader writes them between Markdown's fences."""

import re
from collections.abc import Iterator

Fences = tuple[re.Match[str], re.Match[str]]  # the lines that open and close a block

_FENCE = re.compile(
    r"(?m)^(?P<lead>[ \t>]{,40}+(?:(?:[-*+]|\d{1,3}[.)]) {1,4})?)(?P<fence>`{3,80}|~{3,80})(?P<info>[^`\n]{,200})$"
)


def fenced(code: str, language: str = "") -> str:
    """Put code between fences that are longer than any inside it."""
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return "\n".join([fence + language, code.strip("\n").rstrip(), fence])


def code_blocks(text: str) -> Iterator[Fences]:
    """Find each block. A fence that is never closed opens none, or a stray one would hide every later heading."""
    opening = None
    for line in _FENCE.finditer(text):
        if not opening:
            opening = line
        elif _closes(line, opening):
            yield opening, line
            opening = None


def _closes(line: re.Match[str], opening: re.Match[str]) -> bool:
    is_deeper = len(line["lead"]) >= len(opening["lead"]) + 4  # and so part of the code
    return line[0].lstrip(" \t>").startswith(opening["fence"]) and not line["info"].strip() and not is_deeper


def without_code(text: str) -> str:
    """Blank out each block as one sentence of the same length, so that it holds no heading, table or caption."""
    kept, done = [], 0
    for opening, closing in code_blocks(text):
        kept += [text[done : opening.start()], ".".rjust(closing.end() - opening.start(), "`")]
        done = closing.end()
    return "".join(kept) + text[done:]
