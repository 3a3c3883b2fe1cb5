"""Tables, links and page breaks for the pages that code builds."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from ...core.lines import as_text
from ...core.text import pack
from ...core.types import Listing

PAGE_BYTES = 12_000


def link(label: str, path: str, fragment: str = "") -> str:
    return "[{}]({}{})".format(as_text(label).replace("]", "\\]"), quote(path), fragment)


def row(cells: Iterable[str]) -> str:
    """The cells are Markdown already."""
    return "| " + " | ".join(cell.replace("\\|", "|").replace("|", "\\|") for cell in cells) + " |"


def section(title: str, lines: list[str], columns: Sequence[str] = ()) -> list[list[str]]:
    """A heading over lines, or over a table's rows, in blocks that each fit a page. With no lines there is no block."""
    head = [f"## {title}", ""] if title else []
    if columns:
        head += [row(columns), "|" + " --- |" * len(columns)]
    return [[*head, *part] for part in pack(lines, lambda line: len(line.encode()) + 6, PAGE_BYTES)]


def pages(path: str, title: str, about: str, topic: str, blocks: list[list[str]]) -> list[Listing]:
    """The blocks under a title, on as many pages as they need."""
    parts = list(pack(blocks, lambda block: sum(len(line.encode()) + 6 for line in block), PAGE_BYTES + 2000))
    paths = [path, *(path.replace(".md", f"-part-{number}.md") for number in range(2, len(parts) + 1))]
    listings = []
    for at, part in enumerate(parts):
        suffix = f", part {at + 1}" if at else ""
        lines = [f"# {title}{suffix}", *(line for block in part for line in ["", *block])]
        if at + 1 < len(parts):
            lines += ["", f"This goes on in {link(f'part {at + 2}', paths[at + 1])}."]
        listings.append(Listing(paths[at], about + suffix, topic, lines))
    return listings
