"""PowerPoint. anydoc runs the slides together, so each is first given a mark to cut at."""

from typing import Any

from lxml import etree

from .extract import Extract, Kind, page
from .office import Writer, edited, open_package, parse

_SHOWN, _HIDDEN = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode keeps for such use
_TEXT_BOX = """<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{}</t></r></p></txBody></sp>"""


def read_pptx(data: bytes) -> Extract:
    data = edited(open_package(data), r"ppt/(slides|notesSlides|charts)/[^/]+\.xml", _prepare)
    document, writer = parse(data), Writer([])
    slides: list[list[str]] = []
    for block in document.blocks:
        text = "\n\n".join(writer.paragraphs([block]))
        if text in (_SHOWN, _HIDDEN):
            slides.append([text])
        elif block.kind == "heading":
            slides[-1].insert(1, f"# {text.partition(' ')[2]}")
        else:
            slides[-1].append(f"Notes: {text}" if text and block.kind == "block_quote" else text)
    extract = Extract(kind=Kind.SLIDES, problems=writer.left_out(data, document))
    for number, (mark, *texts) in enumerate(slides, 1):
        if mark == _HIDDEN:
            extract.problems.append(f"the hidden slide {number} was not read")
        else:
            extract.text += page(f"slide {number}", "\n\n".join(texts))
    return extract


def _prepare(root: Any) -> None:
    """Put a slide's shapes in reading order after its mark, and give a scatter chart's points as a table."""
    for holder in root.findall(".//{*}sp/*/*/{*}ph"):
        if holder.get("type") in ("dt", "ftr", "hdr", "sldNum"):  # the same on every slide, and so no loss
            etree.strip_elements(next(holder.iterancestors("{*}sp")), "{*}r")
    for group in list(root.iter("{*}spTree", "{*}grpSp")):
        group[:] = sorted(group, key=_position)
    for shapes in root.findall("{*}cSld/{*}spTree") if root.tag.endswith("}sld") else []:
        mark = _HIDDEN if root.get("show") in ("0", "false") else _SHOWN
        shapes.insert(0, etree.fromstring(_TEXT_BOX.format(mark)))
    for values in root.iter("{*}xVal", "{*}yVal"):
        values.tag = values.tag.replace("xVal", "cat").replace("yVal", "val")


def _position(shape: Any) -> tuple[float, float]:
    corner = shape.find(".//{*}off")
    return (0, 0) if corner is None else (float(corner.get("y")), float(corner.get("x")))
