"""A fact may end in a block of code. Its line holds the block folded, and a page shows it whole beneath that line."""

import re
from textwrap import dedent

_BREAK, _SPACE, _TAB = " ␤ ", "␣", "␉"
_FENCED = re.compile(r"(?ms)^[ \t]*(?P<fence>`{3,}|~{3,})(?P<language>[^`\n]*)\n(?P<code>.*?)^[ \t]*(?P=fence)")
_FOLDED = re.compile(rf"(?P<before>.*:) (?P<fence>`{{3,}})(?P<body>[^`␤]*{_BREAK}.*){_BREAK}(?P=fence)(?P<after>.*)")


def blocks_in(text: str) -> list[tuple[str, str]]:
    """Return the language and the code of each fenced block."""
    return [(one["language"].strip(), dedent(one["code"]).rstrip()) for one in _FENCED.finditer(text)]


def fold(language: str, code: str) -> str:
    """Return a block as one span of code, with a visible sign for each piece of white space that a line would lose."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    lines = [language or "text", *code.replace("\t", _TAB).split("\n")]
    marked = [re.sub(r"^ +| {2,}", lambda run: _SPACE * len(run[0]), line.rstrip()) or _SPACE for line in lines]
    return _BREAK.join([fence + marked[0], *marked[1:], fence])


def is_folded(line: str) -> bool:
    return _BREAK in line and bool(_FOLDED.fullmatch(line))


def unfold(line: str) -> str:
    """Return the line with its folded block, if it has one, written out beneath it."""
    found = _FOLDED.fullmatch(line) if _BREAK in line else None
    if not found:
        return line
    block = f"{found['fence']}{found['body']}{_BREAK}{found['fence']}".replace(_SPACE, " ").replace(_TAB, "\t")
    return "\n".join([found["before"] + found["after"], *(f"  {one}".rstrip() for one in block.split(_BREAK))])
