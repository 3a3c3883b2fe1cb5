"""Office files and e-books as Markdown. anydoc parses them all, on this machine, into one model."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import anydoc
from lxml import etree

from .extract import MAX_MARKUP, Extract, limit, open_zip
from .tables import Cell, as_line, render

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"  # the same markup in a "Strict Open XML" file
_LARGE_PICTURE = 30_000  # bytes; a smaller one is a logo or a bullet
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def parse(data: bytes) -> Any:
    """Return anydoc's model of a file."""
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise ValueError("needs a password") from error
    except anydoc.ResourceLimitError as error:
        raise ValueError(f"oversized: {error}") from error


def convert(data: bytes) -> Extract:
    """Read a word-processor file or an e-book."""
    document = parse(data)
    writer = Writer(document.notes)
    extract = Extract("\n\n".join(writer.body(document.blocks)), problems=writer.problems)
    if pictures := sum(len(asset.data) > _LARGE_PICTURE for asset in document.assets):
        extract.problems.append(f"pictures or embedded objects were not read: {pictures}")
    return extract


def open_package(data: bytes) -> zipfile.ZipFile:
    """An Office or OpenDocument file, which is an archive of XML, within the limits."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("needs a password, or is in an old Office format under a new extension")
    package = open_zip(data)
    if any(member.flag_bits & 1 for member in package.infolist()):
        raise ValueError("needs a password")
    markup = [member for member in package.infolist() if member.filename.endswith((".xml", ".rels"))]
    limit(sum(member.file_size for member in markup), MAX_MARKUP, "bytes of markup")
    return package


def xml_parts(package: zipfile.ZipFile, pattern: str) -> dict[str, Any]:
    """Parse the parts of a package whose names match."""
    parser = etree.XMLParser(resolve_entities=False)
    names = [name for name in package.namelist() if re.fullmatch(pattern, name)]
    return {name: etree.fromstring(package.read(name).replace(_STRICT, WORD.encode()), parser) for name in names}


def edited(package: zipfile.ZipFile, pattern: str, edit: Callable[[Any], None]) -> bytes:
    """Return a copy of a package in which `edit` has changed the XML parts whose names match."""
    parts, file = xml_parts(package, pattern), io.BytesIO()
    for root in parts.values():
        edit(root)
    with zipfile.ZipFile(file, "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            copy.writestr(name, etree.tostring(parts[name], encoding="utf-8") if name in parts else package.read(name))
    return file.getvalue()


class Writer:
    """Writes anydoc's model as text. Its own Markdown escapes `$` and `*`, which would break exact quotes."""

    def __init__(self, notes: list[Any]) -> None:
        self.notes = {note.id: note for note in notes}
        self.numbers: dict[str, int] = {}
        self.cited: list[str] = []  # the notes that are still to be written
        self.problems: list[str] = []

    def body(self, blocks: list[Any]) -> Iterator[str]:
        """Each paragraph followed by its footnotes, so that they share a passage."""
        for paragraph in self.paragraphs(blocks):
            yield paragraph
            while self.cited:
                note = self.notes[self.cited.pop(0)]
                yield f"[^{self.numbers[note.id]}]: {' '.join(self.paragraphs(note.blocks))}"

    def paragraphs(self, blocks: list[Any]) -> Iterator[str]:
        return filter(None, (paragraph for block in blocks for paragraph in self.block(block)))

    def block(self, block: Any) -> Iterator[str]:
        match block.kind:
            case "heading":
                words = " ".join(self.line(block.content).split())
                yield f"{'#' * block.level} {words}" if words else ""
            case "paragraph":
                yield self.line(block.content).strip()
            case "list":
                for number, item in enumerate(block.list.items, block.list.start):
                    yield from self.item(item, item.marker_label or _marker(block.list.marker, number))
            case "table":
                yield render(self.row(slots) for slots in block.table.grid)
            case "block_quote":
                yield from self.paragraphs(block.blocks)
            case "code_block":
                yield f"```\n{block.text}\n```"
            case "math":
                yield _equation(block.text)

    def item(self, item: Any, marker: str) -> Iterator[str]:
        paragraphs = self.paragraphs(item.blocks)
        if item.blocks and item.blocks[0].kind != "list":  # or else it only holds deeper items
            first = next(paragraphs, "")
            yield first.replace(" ", f" {marker} ", 1) if item.blocks[0].kind == "heading" else f"{marker} {first}"
        yield from paragraphs

    def row(self, slots: list[Any]) -> list[Cell]:
        cells = [(at, slot.cell) for at, slot in enumerate(slots) if slot.cell]
        return [Cell(at, at + cell.col_span, " ".join(self.flat(cell.blocks))) for at, cell in cells]

    def flat(self, blocks: list[Any]) -> Iterator[str]:
        """A cell's paragraphs. Markdown has no table within a table."""
        for block in blocks:
            if block.kind == "table":
                yield "; ".join(as_line(self.row(slots)) for slots in block.table.grid)
            else:
                yield from self.block(block)

    def line(self, inlines: list[Any]) -> str:
        return "".join(map(self.inline, inlines))

    def inline(self, inline: Any) -> str:
        match inline.kind:
            case "text" if inline.style and inline.style.strike:
                self.problems[:] = ["hidden or struck-out text was not read"]
            case "text":
                return inline.text
            case "link":
                return self.line(inline.content)
            case "line_break":
                return "\n"
            case "math":
                return _equation(inline.text)
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
            case "note_ref" if inline.note_id in self.notes:
                if inline.note_id not in self.numbers:
                    self.numbers[inline.note_id] = len(self.numbers) + 1
                    self.cited.append(inline.note_id)
                return f"[^{self.numbers[inline.note_id]}]"
        return ""


def _equation(latex: str) -> str:
    return latex.replace("\\%", "%").replace("\\$", "$")


def _marker(style: str, number: int) -> str:
    if style == "bullet":
        return "-"
    label = str(number)
    if style.endswith("alpha"):
        rounds, letter = divmod(number - 1, 26)
        label = chr(ord("a") + letter) * (rounds % 100 + 1)  # after z comes aa, then bb
    elif style.endswith("roman") and number < 4000:
        label = ""
        for numeral, value in _ROMAN.items():
            times, number = divmod(number, value)
            label += numeral * times
    return f"{label.upper() if style.startswith('upper') else label}."
