"""How a line is spelled in a file, so that Markdown viewers show it as it is. The rest of the code sees it plain."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import quote, unquote

CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_LINK = re.compile(r"(?<!\\)\[\[([^\]|#]+)[^\]]*\]\]|(?<!\\)\[[^\[\]]*\]\(<?(?!\w+:)([^)#>]+\.md)[^)]*\)")
# Code, a link's address and a bare address are shown as they stand, escapes included.
_VERBATIM = re.compile(rf"{CODE.pattern}|(?<=\]\()[^\s()$]+(?=\))|https?://[^\s$]+(?!\S)")
_AMOUNT = re.compile(r"(\\*)\$((?:\d[\d,.]*)?\d|)")
_EMPHASIS = re.compile(r"(\\*)(\*|(?<![^\W_])_|_(?![^\W_]))")
_SPAN = re.compile(r"<span>(\\+\$[\d,.]*)</span>")
_ESCAPED = re.compile(r"(?<!\\)(\\*)\1\\([$*_])")


def stem(path: str) -> str:
    return path.removesuffix(".md")


def link(path: str, index_name: str = "", text: str = "", start: str = "") -> str:
    """A standard link to a note, from the note at `start`. Claude Code's index names files in full."""
    text = text or (path if index_name == "MEMORY.md" else stem(path))
    address = posixpath.relpath(f"/{path}", posixpath.dirname(f"/{start}"))
    return "[{}]({})".format(re.sub(r"[\[\]<>`\\]", "", text), quote(address))


def targets(line: str) -> list[str]:
    """Where a line's links lead, in either style, without `.md`."""
    found = _LINK.finditer(CODE.sub("", line)) if "[" in line else ()
    return [stem((match[1] or unquote(match[2])).strip()) for match in found]


def escape_dollars(line: str, follows_one: bool = False) -> str:
    """Keep dollar signs from pairing up as maths.

    JupyterLab looks for pairs in the Markdown, where a backslash stops it. It and GitHub look again in the HTML,
    where only an element's edge does, so each amount after a line's first gets a span.
    """

    def escaped(found: re.Match[str]) -> str:
        nonlocal follows_one
        amount = f"{found[1] * 2}\\${found[2]}"
        spelled = f"<span>{amount}</span>" if follows_one else amount
        follows_one = True
        return spelled

    return in_prose(line, lambda prose: _AMOUNT.sub(escaped, prose)) if "$" in line else line


def escape(line: str, follows_dollar: bool = False) -> str:
    """Dollars, and the stars and underscores that a viewer would hide and a formatter would respell."""
    if "*" in line or "_" in line:
        line = in_prose(line, lambda prose: _EMPHASIS.sub(r"\1\1\\\2", prose))
    return escape_dollars(line, follows_dollar)


def unescape(line: str) -> str:
    if "\\" not in line:
        return line
    return in_prose(in_prose(line, lambda prose: _SPAN.sub(r"\1", prose)), lambda prose: _ESCAPED.sub(r"\1\2", prose))


def in_prose(line: str, change: Callable[[str], str]) -> str:
    """The line with `change` applied outside its code and its addresses."""
    parts, start = [], 0
    for found in _VERBATIM.finditer(line):
        parts += [change(line[start : found.start()]), found[0]]
        start = found.end()
    return "".join([*parts, change(line[start:])])
