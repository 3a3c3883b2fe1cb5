"""Commands and identifiers: how to find them in a fact, and whether a source holds them."""

import re
from bisect import bisect_left, bisect_right

from .quotes import occurrences

_CODE = re.compile(r"`+([^`]+)`+")
_TOKEN = re.compile(r"[\w.~/:@<>*-]+", re.ASCII)
_IDENTIFIER_SHAPES = re.compile(
    r"""^--?[A-Za-z]                    # a flag
    | [A-Za-z0-9]_[A-Za-z]              # snake_case
    | [A-Za-z]{2}\.[A-Za-z]{2}          # a file or host
    | ^[a-z]{2,}[A-Z][a-z]              # camelCase
    | :// | ^[.~]*/\w.*/                # a URL or path
    | ^(?=.*\d[a-f])[0-9a-f]{7,}$       # a hash
    """,
    re.VERBOSE,
)
_PLACEHOLDERS = re.compile(r"(?: ?(?:<[^<>]+>|\{[\w -]+\}|\.\.\.|\*+) ?)+")
_QUOTE_MARKS = re.compile(r"""[`"']|\\ """)  # a backslash continues a command on the next line
LONGEST_VALUE = 200  # of what a placeholder stands for


def split_identifiers(text: str) -> tuple[list[str], list[str], str]:
    """A fact's code spans, the identifiers that it left outside backticks, and the prose without either."""
    text = re.sub(r"`(-?[\d.,]+\w{0,2})`", r"\1", text)  # a number is still a number in backticks
    code, prose = [span.strip() for span in _CODE.findall(text)], _CODE.sub(" ; ", text)
    tokens = (token.strip("*").rstrip(".:-/") for token in _TOKEN.findall(prose))
    names = [token for token in tokens if _IDENTIFIER_SHAPES.search(token)]
    for name in sorted(names, key=len, reverse=True):
        prose = prose.replace(name, " ; ")
    return code, names, prose


def holds_code(code: str, source: str) -> bool:
    """Whether the source has this command or identifier, with any value where it has a `<placeholder>`."""
    code = code.removesuffix("()")
    return _holds(code, source) or _holds(_QUOTE_MARKS.sub("", code), _QUOTE_MARKS.sub("", source))


def _holds(code: str, source: str) -> bool:
    ends: list[int] | None = None
    for piece in filter(None, _PLACEHOLDERS.split(code)):
        starts = _starts(piece, source, whole=piece == code or " " in code)
        if ends is not None:
            starts = [at for at in starts if bisect_left(ends, at - LONGEST_VALUE) < bisect_right(ends, at)]
        ends = [at + len(piece) for at in starts]
    return ends != []


def _starts(piece: str, source: str, whole: bool) -> list[int]:
    """Where a piece stands. Within one word, as in `test_<name>.py`, a placeholder may cut anywhere."""
    if not whole:
        return [found.start() for found in re.finditer(re.escape(piece), source)]
    # `--force` is not in `--force-with-lease`.
    is_flag = piece.rpartition(" ")[2].startswith("--")
    return [at for at in occurrences(piece, source) if not (is_flag and source.startswith("-", at + len(piece)))]
