"""The part of a note that code writes afresh. It lists its lines' hashes, so any clone can tell them from others."""

import re
from collections.abc import Callable

from ...core.lines import BULLET
from ...core.markup import escape_dollars, unescape
from ...core.text import digest
from .items import BEGIN, CONFLICT_MARKER, END, paragraphs, split_lines, unwrap

HASHES = re.compile(r"<!-- lines ([0-9a-f ]*) -->")
_HASH_SIZE = 5


def spelled(lines: list[str]) -> list[str]:
    """The block as a file has it."""
    lines = [escape_dollars(line) for line in lines if not _is_marker(line)]
    units = [*lines, *("".join(paragraph) for paragraph in paragraphs(lines))]
    hashes = dict.fromkeys(_hash(unit) for unit in units if unit.strip())
    return [BEGIN, *lines, f"<!-- lines {' '.join(hashes)} -->", END]


def content(raw: str) -> list[str]:
    """The block's lines, unwrapped and plain."""
    items = (item for paragraph in paragraphs(split_lines(raw)) for item in unwrap(paragraph))
    return [unescape(item.line) for item in items if not _is_marker(item.line)]


def by_hand(raw: str, is_ours: Callable[[str], bool]) -> list[str]:
    """Return the lines that a person wrote inside the block. `is_ours` may know a line that has no hash."""
    hashes = set(" ".join(HASHES.findall(raw)).split())

    def is_generated(text: str) -> bool:
        return not text.strip() or _is_marker(text) or _hash(text) in hashes or is_ours(unescape(text.rstrip("\r\n")))

    theirs = [paragraph for paragraph in paragraphs(split_lines(raw)) if not is_generated("".join(paragraph))]
    items = [item for paragraph in theirs for item in unwrap(paragraph) if not is_generated(item.line)]
    lines = (line for item in items for line in item.raw.rstrip("\r\n").split("\n"))
    return [line.removesuffix("\r") for line in lines if not is_generated(line.rstrip("\r"))]


def is_same(raw: str, lines: list[str]) -> bool:
    """Whether the block says this already, so that a formatter's work is not undone every night."""
    return _bare(raw) == _bare("".join(f"{line}\n" for line in lines))


def _is_marker(line: str) -> bool:
    line = line.strip()
    return line in (BEGIN, END, "=======") or bool(HASHES.fullmatch(line) or CONFLICT_MARKER.match(line))


def _hash(text: str) -> str:
    return digest(_bare(BULLET.sub("", text, count=1) if BULLET.match(text) else text), size=_HASH_SIZE)


def _bare(text: str) -> str:
    """Without what a formatter changes: white space, escapes, emphasis marks and the width of a table's rule."""
    return re.sub(r"[\s\\*_]|(?<=-)-+", "", text)
