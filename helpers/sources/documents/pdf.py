"""PDF, page by page."""

import re
import threading
import zlib
from contextlib import closing, suppress
from typing import Any

from . import ocr
from .cells import lines_of_cells
from .extract import MAX_MARKUP, MAX_TEXT, MAX_UNPACKED, Extract, Kind, Part, limit, listed, page
from .forms import typed_lines
from .layout import write_lines

MAX_PAGES, MAX_OCR_PAGES = 5_000, 500
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe
_FEW_CHARACTERS = 100  # a scan may carry a stamp or a page number


def read_pdf(data: bytes) -> Extract:
    import pypdfium2 as pdfium

    _check_streams(data)
    with _ONE_AT_A_TIME:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            raise ValueError("needs a password" if "password" in str(error) else "corrupt: not a valid PDF") from error
        with closing(document):
            limit(len(document), MAX_PAGES, "pages")
            if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
                raise ValueError("an XFA form, whose pages only Adobe's programs draw; print it to a new PDF")
            if document.get_formtype() != pdfium.raw.FORMTYPE_NONE:
                document.init_forms()
            extract = _read_pages(document)
            for file in map(document.get_attachment, range(document.count_attachments())):
                extract.parts.append(Part(file.get_name(), _attached(file)))
            return extract


def _read_pages(document: Any) -> Extract:
    pages: list[str] = []
    recognised: list[int] = []
    unread: list[int] = []
    has_body = False  # whether any page has text of its own between its header and footer
    for number, sheet in enumerate(document, 1):
        with closing(sheet):
            with closing(sheet.get_textpage()) as text:
                typed = typed_lines(sheet, text)
                words = "\n".join([write_lines(lines_of_cells(text)), *typed])
                is_scan = _is_scan(sheet, text)
                has_body = has_body or bool(typed or _text_inside(text, sheet.get_bbox()))
            if words.strip():
                pages.append(page(f"p. {number}", words))
            if is_scan:
                can_read = ocr.is_installed() and len(recognised) + len(unread) < MAX_OCR_PAGES
                lines = ocr.read_lines(sheet) if can_read else []
                if lines:
                    pages.append(page(f"p. {number} (OCR)", write_lines(lines)))
                    recognised.append(number)
                else:
                    unread.append(number)
        limit(sum(map(len, pages)), MAX_TEXT, "characters")
    extract = Extract("".join(pages), Kind.PAGED)
    if recognised:
        extract.problems.append(f"pages were read by OCR, which can misread figures: {listed(recognised)}")
    if unread:
        cause = f"for OCR, run {ocr.INSTALL}"
        if ocr.is_installed():
            cause = f"OCR found no text, or had read its {MAX_OCR_PAGES} pages"
        if not recognised and not has_body and (len(unread) == len(document) or not extract.text):
            raise ValueError(f"scanned: its pages are pictures; {cause}")
        extract.problems.append(f"scanned pages or large pictures were not read: {listed(unread)}; {cause}")
    return extract


def _is_scan(sheet: Any, text: Any) -> bool:
    """Whether much of a page is a picture with no text over it, whatever is printed in its margins."""
    from pypdfium2 import raw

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


def _attached(file: Any) -> bytes:
    from pypdfium2 import PdfiumError

    try:
        return bytes(file.get_data())
    except PdfiumError:  # it is reported as empty, and the pages are still read
        return b""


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
