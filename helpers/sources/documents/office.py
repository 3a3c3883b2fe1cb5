"""Office files and e-books as Markdown. anydoc parses them all, on this machine, into one model."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import anydoc
from lxml import etree

from .code import fenced
from .extract import MAX_MARKUP, Extract, limit, open_zip
from .forms import box
from .tables import Cell, as_line, render
from .unread import unread_elements, unread_words

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"  # the same markup in a "Strict Open XML" file
_LARGE_PICTURE = 30_000  # bytes; a smaller one is a logo or a bullet
# The parts of a package that hold its content. The others are templates and settings, or their reader sees to them.
_CONTENT = (
    r"(?!docProps|customXml|word/(glossary|header|footer|comments)|xl/(worksheets|sharedStrings)|styles)"
    r"(?!.*(Master|Layout|diagrams/(?!data)|\b(nav|toc)\.)).*\.(xml|vml|x?html?)"
)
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
    text = "\n\n".join(writer.body(document.blocks))
    return Extract(text, problems=writer.left_out(data, document))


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


def xml_parts(package: zipfile.ZipFile, pattern: str, recover: bool = False) -> dict[str, Any]:
    """Parse the parts of a package whose names match. Excel's .vml parts are not always well formed."""
    parts = {}
    for name in filter(re.compile(pattern).fullmatch, package.namelist()):
        parser = etree.XMLParser(resolve_entities=False, recover=recover or name.endswith(".vml"))
        parts[name] = etree.fromstring(package.read(name).replace(_STRICT, WORD.encode()) or b" ", parser)
    return {name: root for name, root in parts.items() if root is not None}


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
        self.seen: list[str] = []  # all the text that anydoc gave, struck out or not

    def left_out(self, data: bytes, document: Any) -> list[str]:
        """Say what a file holds that was not written. Its own markup is compared with the text."""
        parts = xml_parts(open_zip(data), _CONTENT, recover=True) if data.startswith(b"PK") else {}
        problems = self.problems + unread_elements(list(parts.values())) + unread_words(parts, "".join(self.seen))
        if pictures := sum(len(asset.data) > _LARGE_PICTURE for asset in document.assets):
            problems.append(f"pictures or embedded objects were not read: {pictures}")
        return problems

    def body(self, blocks: list[Any]) -> Iterator[str]:
        """Each paragraph followed by its footnotes, so that they share a passage."""
        for paragraph in self.paragraphs(blocks):
            yield paragraph.strip("\n")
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
            case "table" if _holds_code(block.table):
                yield from self.paragraphs(_inside(block.table))  # a row cannot keep the lines of code
            case "table":
                yield render(self.row(slots) for slots in block.table.grid)
            case "block_quote":
                yield from self.paragraphs(block.blocks)
            case "code_block":
                self.seen.append(block.text)
                yield f"\n{fenced(block.text, block.lang or '')}\n"  # on lines of its own, even in a list or a note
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
        self.seen.append(inline.text or "")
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
                return f"{box(inline.checked)} "
            case "note_ref" if inline.note_id in self.notes:
                if inline.note_id not in self.numbers:
                    self.numbers[inline.note_id] = len(self.numbers) + 1
                    self.cited.append(inline.note_id)
                return f"[^{self.numbers[inline.note_id]}]"
        return ""


def _holds_code(table: Any) -> bool:
    """Return True for a table of code that can be read as paragraphs. A wider one would lose its columns."""
    is_narrow = all(len(slots) <= 2 for slots in table.grid)
    return is_narrow and any(block.kind == "code_block" and "\n" in block.text for block in _inside(table))


def _inside(table: Any) -> list[Any]:
    return [block for slots in table.grid for slot in slots if slot.cell for block in slot.cell.blocks]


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
