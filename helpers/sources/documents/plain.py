"""Text, Markdown, reStructuredText and CSV."""

import csv
import io
import re
from collections import Counter

from ...core.text import decode
from .code import fenced, without_code
from .extract import Extract, Kind, page
from .tables import Cell, render

_MARK = r"[-=~^\"'`#*+]"
_TITLE = r"(?=.*\w)\S.*"
_UNDERLINED = re.compile(rf"(?m)^(?P<over>{_MARK}{{3,}}\n *)?(?P<title>{_TITLE})\n(?P<mark>{_MARK})(?P=mark){{2,}} *$")
_AMOUNT_OR_CODE = re.compile(
    r"(?m)^(?: {4}|\t).*|`[^`\n]*`|<span>\\(?P<spanned>\$[\d,.]+)</span>|(?<!\\)\\(?P<amount>\$\d)"
)
_LITERAL = re.compile(
    r"(?m)^(?P<words>(?P<indent> *+)(?P<item>[-*] |[\d#]+\. )?"
    r"(?:\.\. (?:code|code-block|sourcecode):: *(?P<language>[\w+-]*)(?:\n +:[\w-]+:.*)*|(?!\.\. ).*::)) *"
    r"\n(?P<code>(?:\s*\n(?P=indent)(?(item) {3})[ \t]+\S.*)+)"
)


def as_text(data: bytes, charset: str | None = None) -> str:
    """A file's text with plain line ends. `charset` is the one that it declares, if its format has a way to."""
    text = data.decode(charset, "replace") if charset else decode(data)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")
    if len(re.findall(r"[\0-\x08\x0e-\x1a]", text[:4000])) > len(text[:4000]) / 50:
        raise ValueError("corrupt: binary data, not text")
    return text


def read_text(data: bytes) -> Extract:
    text = as_text(data)
    if "<PAGE>" in text or "<CAPTION>" in text:  # EDGAR's typewritten filings, whose columns line up by spaces
        return Extract(re.sub(r"</?(?:PAGE|TABLE|CAPTION|S|C|FN)>", lambda tag: " " * len(tag[0]), text), Kind.LINES)
    return Extract(text, Kind.VERBATIM)


def read_markdown(data: bytes) -> Extract:
    """Markdown as typed, but for the escapes that keep viewers from taking dollar amounts for maths."""
    text = as_text(data)
    prose = without_code(text) if "\\$" in text else ""

    def plain(found: re.Match[str]) -> str:
        amount = found["spanned"] or found["amount"]
        return amount if amount and prose[found.start()] != "`" else found[0]

    return Extract(_AMOUNT_OR_CODE.sub(plain, text) if prose else text)


def read_rst(data: bytes) -> Extract:
    """reStructuredText as typed, with its headings and code marked. A renderer would drop unknown directives."""
    levels: dict[tuple[str, bool], int] = {}  # each style of underline, in order of first use

    def heading(found: re.Match[str]) -> str:
        level = levels.setdefault((found["mark"], bool(found["over"])), min(len(levels) + 1, 6))
        return f"{'#' * level} {found['title']}"

    def literal(found: re.Match[str]) -> str:
        return f"{found['words']}\n\n{fenced(found['code'], found['language'] or '')}"

    return Extract(_LITERAL.sub(literal, _UNDERLINED.sub(heading, as_text(data))))


def read_csv(data: bytes) -> Extract:
    text = re.sub(r'\A"?sep=."?\n', "", as_text(data))

    def agreement(delimiter: str) -> int:
        """Rows of the commonest width. Unlike csv.Sniffer, this is not misled by title rows."""
        rows = csv.reader(io.StringIO(text[:50_000]), delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    rows = csv.reader(io.StringIO(text), delimiter=max("\t;|,", key=agreement), skipinitialspace=True)
    grid = ([Cell(at, at + 1, value) for at, value in enumerate(row)] for row in rows)
    return Extract(page("table", render(grid, headed=True)), Kind.SLIDES)
