"""A fact may end in a block of code. Its line holds the block folded, and a page shows it whole beneath that line."""

import re

_BREAK, _SPACE, _TAB = " ␤ ", "␣", "␉"
_FOLDED = re.compile(rf"(?P<before>.*:) (?P<fence>`{{3,}})(?P<body>[^`␤]*{_BREAK}.*){_BREAK}(?P=fence)(?P<after>.*)")


def fold(block: str) -> str:
    """Return a fenced block as one span of code, with a visible sign for the white space that a line would lose."""
    lines = (line.rstrip().replace("\t", _TAB) for line in block.split("\n"))
    return _BREAK.join(re.sub(r"^ +| {2,}", lambda run: _SPACE * len(run[0]), line) or _SPACE for line in lines)


def is_folded(line: str) -> bool:
    return _BREAK in line and bool(_FOLDED.fullmatch(line))


def unfold(line: str) -> str:
    """Return the line with its folded block, if it has one, written out beneath it."""
    found = _FOLDED.fullmatch(line) if _BREAK in line else None
    if not found:
        return line
    block = f"{found['fence']}{found['body']}{_BREAK}{found['fence']}".replace(_SPACE, " ").replace(_TAB, "\t")
    return "\n".join([found["before"] + found["after"], *(f"  {one}".rstrip() for one in block.split(_BREAK))])
