"""Reads a PDF page by page: its printed text, what people typed onto it, and its scans."""

import ctypes
import math
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from .extract import MAX_MARKUP, MAX_TEXT, MAX_UNPACKED, Extract, Kind, Part, limit, page
from .hyphens import BREAK, mend
from .layout import write_lines
from .tables import Cell, Row

MAX_PAGES, MAX_OCR_PAGES = 5_000, 500
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe
_FEW_CHARACTERS = 100  # a scan may carry a stamp or a page number
# A word, or a stretch of prose, whose gaps are not measured.
_STRETCH = re.compile(r"\S+(?:(?:[ \xa0]+[a-z]\S*){5,}(?=[ \xa0]+[a-z]))?")
_WIDE_GAP = 0.6  # of a line's height; more than that lies between two cells
_REACH = 250  # points beside a field in which its printed label is looked for
_INSTALL_OCR = 'for OCR, run pip install ".[ocr]"'
_PINNED = {getattr(raw, f"FPDF_ANNOT_{kind}") for kind in ("FILEATTACHMENT", "SOUND", "MOVIE", "SCREEN", "RICHMEDIA")}
_PIXELS = 2000  # along a scanned page's longer side


def read_pdf(data: bytes) -> Extract:
    _check_streams(data)
    with _ONE_AT_A_TIME:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            raise ValueError("needs a password" if "password" in str(error) else "corrupt: not a valid PDF") from error
        with closing(document):
            limit(len(document), MAX_PAGES, "pages")
            if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
                raise ValueError("an XFA form, whose pages only Adobe's programs draw; print it to a new PDF")
            if document.get_formtype() != raw.FORMTYPE_NONE:
                document.init_forms()
            extract = _read_pages(document)
            for file in map(document.get_attachment, range(document.count_attachments())):
                extract.parts.append(Part(file.get_name(), b""))
                with suppress(pdfium.PdfiumError):  # it is reported as empty, and the pages are still read
                    extract.parts[-1].data = bytes(file.get_data())
            return extract


def _read_pages(document: Any) -> Extract:
    pages: list[str] = []
    recognised: list[int] = []
    unread: list[int] = []
    problems: list[str] = []
    has_ocr = find_spec("rapidocr") and find_spec("onnxruntime")
    has_body = False  # whether any page has text of its own between its header and footer
    for number, sheet in enumerate(document, 1):
        with closing(sheet):
            with closing(sheet.get_textpage()) as text:
                typed = _typed_lines(sheet, text, number, problems)
                words = "\n".join([write_lines(_lines_of_cells(text)), *typed])
                is_scan = _is_scan(sheet, text)
                has_body = has_body or bool(typed or _text_inside(text, sheet.get_bbox()))
            if words.strip():
                pages.append(page(f"p. {number}", words))
            if is_scan:
                can_read = has_ocr and len(recognised) + len(unread) < MAX_OCR_PAGES
                lines = _ocr_lines(sheet) if can_read else []
                if lines:
                    pages.append(page(f"p. {number} (OCR)", write_lines(lines)))
                    recognised.append(number)
                else:
                    unread.append(number)
        limit(sum(map(len, pages)), MAX_TEXT, "characters")
    extract = Extract(mend("".join(pages)), Kind.PAGED, problems=problems)
    if recognised:
        extract.problems.append(f"pages were read by OCR, which can misread figures: {_listed(recognised)}")
    if unread:
        cause = f"OCR found no text, or had read its {MAX_OCR_PAGES} pages" if has_ocr else _INSTALL_OCR
        if not recognised and not has_body and (len(unread) == len(document) or not extract.text):
            raise ValueError(f"scanned: its pages are pictures; {cause}")
        extract.problems.append(f"scanned pages or large pictures were not read: {_listed(unread)}; {cause}")
    return extract


def _listed(names: list[int]) -> str:
    """Write page numbers for a message: the first dozen, and how many more there are."""
    shown = ", ".join(map(str, names[:12]))
    return f"{shown} and {len(names) - 12:,} more" if len(names) > 12 else shown


def _check_streams(data: bytes) -> None:
    """PDFium inflates without a limit, so measure first. Pictures are never inflated."""
    total = 0
    for stream in re.finditer(rb"stream\r?\n(?=x)", data):
        if b"/Image" not in data[max(0, stream.start() - 400) : stream.start()].rpartition(b" obj")[2]:
            with suppress(zlib.error):
                end = data.find(b"endstream", stream.end())
                size = len(zlib.decompressobj().decompress(data[stream.end() : end], MAX_MARKUP + 1))
                limit(size, MAX_MARKUP, "bytes in one stream")
                total += size
                limit(total, MAX_UNPACKED, "bytes unpacked")


# Printed text


class _Box(NamedTuple):
    """A character's edges, as the page is turned for reading."""

    left: float
    right: float
    low: float
    high: float


def _lines_of_cells(text: Any) -> list[Row]:
    """Return a page's text as lines of cells, from the positions that PDFium gives its characters."""
    lines: list[Row] = []
    before = _Box(0, 0, 0, 0)
    for words, first, last, follows_break in _stretches(text):
        height = first.high - first.low
        cell = Cell(round(first.left), max(round(last.right), round(first.left) + 1), words)
        gap = first.left - before.right
        is_level = min(first.high, before.high) - max(first.low, before.low) > height / 4
        # PDFium's line breaks are a guide: it adds one after a footnote mark, and misses some in narrow tables.
        runs_on = is_level and gap > -1
        goes_back = not is_level and gap < -2 * max(height, first.right - first.left)
        if not lines or goes_back or (follows_break and not runs_on):
            lines.append([cell])
        elif gap < _WIDE_GAP * height:
            start, end, earlier = lines[-1][-1]
            lines[-1][-1] = Cell(start, max(end, cell.end), f"{earlier} {words}")
        else:
            lines[-1].append(cell)
        before = last
    return lines


def _stretches(text: Any) -> Iterator[tuple[str, _Box, _Box, bool]]:
    """Each stretch of words, the boxes of its first and last character, and whether a line break is before it."""
    characters = text.get_text_range()
    if len(characters) != text.count_chars():  # positions are looked up by index, so the two must agree
        characters = "".join(chr(raw.FPDFText_GetUnicode(text, at)) for at in range(text.count_chars()))
    characters = characters.replace("\x02", BREAK)
    found = raw.FS_RECTF()
    middle = _STRETCH.search(characters, len(characters) // 2)  # a header or stamp may run another way
    turns = round(raw.FPDFText_GetCharAngle(text, middle.start()) / (math.pi / 2)) % 4 if middle else 0  # clockwise

    def box(at: int) -> _Box:
        raw.FPDFText_GetLooseCharBox(text.raw, at, found)
        across, up = (found.left, found.right), (found.bottom, found.top)
        if turns in (1, 3):
            across, up = up, across
        return _Box(*across, *up) if turns in (0, 3) else _Box(-across[1], -across[0], *up)

    done = 0
    for stretch in _STRETCH.finditer(characters):
        start, end = stretch.span()
        words = stretch[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
        yield " ".join(words.split()), box(start), box(end - 1), "\n" in characters[done:start]
        done = end


# Form fields and comments, which are not in the page's text


def _typed_lines(sheet: Any, text: Any, number: int, problems: list[str]) -> list[str]:
    annotations = [raw.FPDFPage_GetAnnot(sheet, at) for at in range(raw.FPDFPage_GetAnnotCount(sheet))]
    try:
        shown = [one for one in annotations if not raw.FPDFAnnot_GetFlags(one) & raw.FPDF_ANNOT_FLAG_HIDDEN]
        widgets = [one for one in shown if raw.FPDFAnnot_GetSubtype(one) == raw.FPDF_ANNOT_WIDGET]
        wordless = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)
        notes = [one for one in shown if raw.FPDFAnnot_GetSubtype(one) not in wordless]
        comments = [_string(raw.FPDFAnnot_GetStringValue, note, b"Contents") for note in notes]
        if any(raw.FPDFAnnot_GetSubtype(note) in _PINNED for note in notes):
            problems.append(f"a file, sound or video on page {number} was not read")
        return [*_fields(sheet.pdf.formenv, widgets, text), *(f"[comment: {words}]" for words in comments if words)]
    finally:
        for annotation in annotations:
            raw.FPDFPage_CloseAnnot(annotation)


def _fields(form: Any, widgets: list[Any], text: Any) -> Iterator[str]:
    """Each filled field as `name: value`. Names are often like "Text1", so the words printed beside it are added."""
    boxes = [raw.FS_RECTF() for _ in widgets]
    for widget, box in zip(widgets, boxes, strict=True):
        raw.FPDFAnnot_GetRect(widget, box)
    ticked_kinds = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
    for widget, box in zip(widgets, boxes, strict=True):
        if not form:  # the file does not list its fields, so only the widget's own entries can be read
            name, value = (_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"T", b"V"))
        else:
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
            name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        is_tick = bool(form) and raw.FPDFAnnot_GetFormFieldType(form, widget) in ticked_kinds
        if is_tick:
            value = f"ticked ({value})" if raw.FPDFAnnot_IsChecked(form, widget) else "not ticked"
        if value:
            label = _label(text, box, boxes, on_the_right=is_tick)
            yield f"Form field {name}, beside “{label}”: {value}" if label else f"Form field {name}: {value}"


def _label(text: Any, box: Any, boxes: list[Any], on_the_right: bool) -> str:
    """The words printed on one side of a field, as far as the next field."""
    level = [other for other in boxes if other.bottom < (box.bottom + box.top) / 2 < other.top]
    if on_the_right:
        left, right = box.right, min([box.right + _REACH, *(other.left for other in level if other.left > box.left)])
    else:
        left, right = max([box.left - _REACH, *(other.right for other in level if other.left < box.left)]), box.left
    return " ".join(text.get_text_bounded(left, box.bottom, right, box.top).split()).strip(" :_")


def _string(function: Callable[..., int], *arguments: Any) -> str:
    """The result of a PDFium function that is called once for the size and again for the UTF-16 text."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())


# Scans


def _is_scan(sheet: Any, text: Any) -> bool:
    """Whether much of a page is a picture with no text over it, whatever is printed in its margins."""
    objects = raw.FPDFPage_CountObjects(sheet)
    if not text.count_chars() and objects > 20:  # letters drawn as shapes
        return True
    if text.count_chars() > 1500 and objects > 200:  # a full page of text, and slow to search
        return False
    kinds = {raw.FPDFPageObj_GetType(raw.FPDFPage_GetObject(sheet.raw, at)) for at in range(objects)}
    if not kinds & {raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM}:  # `get_objects` is slow to find that out
        return False
    boxes = [image.get_bounds() for image in sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    least = 0.1 if text.count_chars() < _FEW_CHARACTERS else 0.25
    if area < least * sheet.get_width() * sheet.get_height():
        return False
    return sum(len(_text_inside(text, box)) for box in boxes) < _FEW_CHARACTERS


def _text_inside(text: Any, box: tuple[float, float, float, float]) -> str:
    """The text in a box, without its top and bottom margins."""
    left, bottom, right, top = box
    margin = (top - bottom) * 0.15
    return text.get_text_bounded(left, bottom + margin, right, top - margin).strip()


@cache
def _ocr_engine() -> Any:
    """Load RapidOCR, an extra whose models come inside its package."""
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def _ocr_lines(sheet: Any) -> list[Row]:
    """The lines in a page's pictures. The page's own text is hidden first, as that is read exactly."""
    for text in sheet.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFPageObj_SetIsActive(text, False)
    picture = sheet.render(scale=_PIXELS / max(sheet.get_size()), draw_annots=False, may_draw_forms=False)
    found = _ocr_engine()(picture.to_numpy())
    if not found.txts:
        return []
    lines: list[Row] = []
    bottom = 0.0
    for corners, words in sorted(zip(found.boxes, found.txts, strict=True), key=lambda pair: pair[0][:, 1].mean()):
        across, down = corners.T
        if not lines or down.mean() > bottom:
            lines.append([])
            bottom = down.max()
        lines[-1].append(Cell(int(across.min()), int(across.max()) + 1, words))
    return [sorted(line) for line in lines]
