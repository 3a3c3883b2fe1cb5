"""Excel workbooks, as Excel shows them. anydoc leaves out hidden sheets, rows and columns, and we report them."""

import io
import re
import struct
from typing import Any

from olefile import OleFileIO

from .extract import Extract, Kind, limit, page
from .office import Writer, edited, open_package, parse, xml_parts
from .web import read_html

MAX_FILLED_CELLS = 500_000  # anydoc needs over 2 KB of memory for each
_HIDDEN = {
    "sheets": re.compile(rb'sheet [^>]*\bstate="(?:hidden|veryHidden)"'),
    "rows": re.compile(rb'row [^>]*\b(?:hidden="(?:1|true)"|ht="0[.0]*")'),
    "columns": re.compile(rb'col [^>]*\b(?:hidden="(?:1|true)"|width="0[.0]*")'),
}
_NO_SIZE = re.compile(rb' (?:ht|width)="0[.0]*"')
_UNSAVED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# The records of an .xls file that can hide something: what it is, and the byte and bits that say so.
_XLS_HIDDEN = {0x85: ("sheets", 4, 0x03), 0x208: ("rows", 12, 0x20), 0x7D: ("columns", 8, 0x01)}
_XLS_FORMAT, _XLS_TEXT_BOX = 0x41E, 0x1B6


def read_workbook(data: bytes) -> Extract:
    """Read a workbook by its bytes, since programs export newer workbooks and web pages as .xls too."""
    if re.match(rb"(?i)\W*<(?:!doctype|html|meta|table)", data):
        return read_html(data)
    return _read_xlsx(data) if data.startswith(b"PK") else _read_xls(data)


def _read_xlsx(data: bytes) -> Extract:
    package = open_package(data)
    sheets = xml_parts(package, r"xl/workbook\.xml")["xl/workbook.xml"].iter("{*}sheet")
    names = [sheet.get("name") for sheet in sheets if sheet.get("state", "visible") == "visible"]
    markup = b"".join(package.read(name) for name in package.namelist() if name.startswith("xl/work"))
    limit(markup.count(b"</c>"), MAX_FILLED_CELLS, "filled cells; save its sheets as .csv files")
    hidden = [what for what, pattern in _HIDDEN.items() if pattern.search(markup)]
    parts = r"xl/(styles|worksheets/[^/]+)\.xml" if _NO_SIZE.search(markup) else r"xl/styles\.xml"
    extract = _extract(edited(package, rf"{parts}|.*\.vml", _spell_out), names[0], hidden)
    if _UNSAVED.search(markup):
        extract.problems.append("it has formulas with no saved value; open and save it in Excel")
    return extract


def _read_xls(data: bytes) -> Extract:
    file = OleFileIO(io.BytesIO(data))
    if file.exists("EncryptedPackage"):  # a locked .xlsx file is wrapped in the older format
        raise ValueError("needs a password")
    stream = file.openstream("Workbook" if file.exists("Workbook") else "Book")  # the second is Excel 95's
    hidden, kinds, styles = set(), set(), []
    while len(header := stream.read(4)) == 4:
        kind, size = struct.unpack("<HH", header)
        record = stream.read(size)
        kinds.add(kind)
        if kind in _XLS_HIDDEN:
            what, at, bits = _XLS_HIDDEN[kind]
            if record[at] & bits:
                hidden.add(what)
        elif kind == _XLS_FORMAT:
            styles.append(record[5:].replace(b"\0", b"").decode("latin-1"))  # its signs are ASCII, even in UTF-16
    extract = _extract(data, "1", [what for what in _HIDDEN if what in hidden])
    if _XLS_TEXT_BOX in kinds:
        extract.problems.append("comments, text boxes or form controls may not have been read; save it as .xlsx")
    if any(_signed(style) != style for style in styles):
        extract.problems.append("negative numbers that show no minus sign read as positive; save it as .xlsx")
    return extract


def _extract(data: bytes, name: str, hidden: list[str]) -> Extract:
    """Write each sheet as a page. anydoc does not name a workbook's only sheet, so that one gets `name`."""
    document, extract, writer = parse(data), Extract(kind=Kind.SLIDES), Writer([])
    for block in document.blocks:
        if block.kind == "heading":
            name = writer.line(block.content)
        else:
            extract.text += page(f"sheet {name}", "\n\n".join(writer.block(block)))
    extract.problems += [f"hidden {what} were not read" for what in hidden] + writer.left_out(data, document)
    return extract


def _spell_out(part: Any) -> None:
    """Tell anydoc that a coloured negative has a sign, a line of no size is hidden, and a radio button is a box."""
    for control in part.iterfind(".//{*}ClientData[@ObjectType='Radio']"):
        control.set("ObjectType", "Checkbox")
    for style in part.iter("{*}numFmt"):
        style.set("formatCode", _signed(style.get("formatCode")))
    for line in part.iter("{*}row", "{*}col"):
        if float(line.get("ht", line.get("width", 1))) == 0:
            line.set("hidden", "1")


def _signed(style: str) -> str:
    """Return the number format with a minus sign for negatives, if it only colours them."""
    positive, _, rest = style.partition(";")
    negative = re.sub(r"\[.*?]|_.", "", rest.partition(";")[0])
    is_conditional = re.search(r"\[[<>=]", style)
    if is_conditional or not re.search("(?i)[0#]|general", negative) or re.search("[-−(]", negative):
        return style
    return f"{positive};-{rest}"
