"""HTML and inline XBRL, as a reader sees them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree
from w3lib.encoding import html_body_declared_encoding, read_bom

from ...core.text import printable
from .code import fenced
from .extract import MAX_MARKUP, Extract, limit
from .forms import box, drawn
from .plain import as_text
from .tables import Cell, Row, render
from .unread import unread_elements

_UNSEEN = {"title", "script", "style", "template", "noscript", "datalist", "ix:header", "ix:hidden", "rt", "rp"}
_HIDDEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:opacity|font-size)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:[;!]|$)"
)
_STRUCK = "//del | //s | //strike | //*[contains(@style, 'line-through')]"
# An <s> that is never closed strikes nothing out: in EDGAR's older tables it marks the first column.
_UNCLOSED_S = re.compile(r"(?is)<s>(?=(?:(?!</?s[\s>]).)*+(?!</s))")
_BLOCKS = "p div hr ul ol dl dt dd tr table caption blockquote pre listing section article header footer center figure"
_OPEN = {**dict.fromkeys(_BLOCKS.split(), "\n\n"), "br": "\n", "li": "\n- ", "td": " ", "th": " "}
_OPEN |= {f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)}
_CLOSE = {tag: "\n\n" for tag, mark in _OPEN.items() if mark.startswith("\n\n")}
# Noncharacters stand for the white space in a <pre> while the rest of the page is tidied.
_SPACES, _STAND_INS = " \t\n", "\ufdd0\ufdd1\ufdd2"
_GAP = "\ufdd3"  # one space beside a control, whether or not the page has any
_SHOWS_CODE = "//pre[@class or code] | //h1 | //h2 | //h3 | //p[contains(text(), ':')]"
_SYMBOL_FONT = "//*[contains(@face, 'ingdings') or contains(@style, 'ingdings')]"
_NOT_TYPED = {"hidden", "password", "submit", "reset", "button", "image"}


def read_html(data: bytes, charset: str | None = None) -> Extract:
    """A page's visible text. `charset` is one declared outside the page, as by an email."""
    limit(len(data), MAX_MARKUP, "bytes of markup")
    charset = read_bom(data)[0] or charset or html_body_declared_encoding(data)  # the HTML standard's order
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_UNCLOSED_S.sub("   ", as_text(data, charset)).encode(), parser)
    if root is None:
        return Extract()
    if fatal := parser.error_log.filter_from_fatals():  # the parser stopped there, and the rest would be lost
        raise ValueError(f"corrupt: {fatal[0].message.strip()}")
    title = root.findtext("head/title") or ""
    _clear_hidden(root)
    struck = [element for element in root.xpath(_STRUCK) if "".join(element.itertext()).strip()]
    for element in struck:  # emptied and not cleared, since a cell must keep its span
        element.text, element[:] = "", []
    _write_forms(root)
    problems = unread_elements([root]) + (["struck-out text was not read"] if struck else [])
    etree.strip_elements(root, "svg", with_tail=False)
    _write_preformatted(root)
    text = re.sub(r"(?m)^(#+|-) \s+", r"\1 ", re.sub(f" ?{_GAP}[ {_GAP}]*", " ", _text(root)))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n")))
    text = text.replace("\n\ufdd2", "\n").translate(str.maketrans(_STAND_INS, _SPACES)).strip("\n")
    return Extract(text, title=title if " " in title.strip() else "", problems=problems)  # one word is a file's name


def _write_forms(root: Any) -> None:
    """Replace each control, and each box drawn in a symbol font, with what it shows."""
    for control in list(root.iter("input", "select", "textarea")):
        kind = control.get("type", "").lower()
        if kind in ("checkbox", "radio"):
            shown = box("checked" in control.attrib)
        elif control.tag == "select":
            default = [] if "multiple" in control.attrib else control.findall(".//option")[:1]
            shown = ", ".join(_text(option).strip() for option in control.findall(".//option[@selected]") or default)
        else:
            shown = "" if kind in _NOT_TYPED else control.get("value") or control.text or ""
        _replace(control, "span", f"{_GAP}{shown}{_GAP}" if shown else "")
    for element in root.xpath(_SYMBOL_FONT):
        font = re.search(r"(?i)wingdings(?: \d)?", element.get("face", "") + element.get("style", ""))
        letters = "".join(element.itertext())
        if font and len(letters.strip()) == 1:
            element.text, element[:] = drawn(printable(letters), font[0]), []


def _write_preformatted(root: Any) -> None:
    """Fence each <pre> as code, unless they hold a whole typewritten document."""
    blocks = root.xpath("//pre[not(ancestor::pre)][normalize-space()]")
    size = sum(len(block.xpath("normalize-space()")) for block in blocks)
    is_typewritten = size and size > 0.8 * len(root.xpath("normalize-space()")) and not root.xpath(_SHOWS_CODE)
    for block in blocks:
        for line in block.findall(".//div"):  # as some highlighters write each line
            line.tag, line.tail = "span", line.tail or ("" if line.find("br") is not None else "\n")
        text = _text(block).strip("\n").rstrip()
        if "\n" in text or not block.xpath("ancestor::table"):  # a cell can hold one line
            text = text if is_typewritten else "\n" + fenced(text.replace("\xa0", " "))
            _replace(block, "listing", text.translate(str.maketrans(_SPACES, _STAND_INS)))


def _replace(element: Any, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, printable(text)


def _clear_hidden(root: Any) -> None:
    # Only a plain top-level `.name {display: none}` is known to hide; one under @media may not apply.
    css = re.sub(r"@media[^{]*\{(?:[^{}]*\{[^{}]*\})*\s*\}", "", " ".join(tag.text or "" for tag in root.iter("style")))
    rules = [rule.partition("{") for rule in css.split("}")]
    hidden = {name.strip() for names, _, style in rules if _hides(style) for name in names.split(",")}
    for element in list(root.iter()):
        if (
            element.tag in _UNSEEN
            or element.get("hidden") is not None
            or _hides(element.get("style", ""))
            or (hidden and hidden & {f"#{element.get('id')}", *(f".{c}" for c in element.get("class", "").split())})
        ):
            _replace(element, element.tag if element.tag in _OPEN else "span", "")


@lru_cache(maxsize=4096)  # a filing repeats a few styles thousands of times
def _hides(style: str) -> bool:
    return bool(_HIDDEN.search(style.lower()))


def _text(root: Any) -> str:
    if not len(root):
        return root.text or ""
    out: list[str] = []
    walk = etree.iterwalk(root, events=("start", "end"))
    preformatted = 0  # how many <pre> elements are open
    for event, element in walk:
        if element.tag == "pre":
            preformatted += 1 if event == "start" else -1
        if event == "end":
            out.append(_CLOSE.get(element.tag, ""))
            text = element.tail if element is not root else ""
        elif element.tag == "table" and element.xpath(".//tr and not(.//table)") and not _holds_code(element):
            walk.skip_subtree()
            out += ["\n\n", *(_text(caption) + "\n" for caption in element.iter("caption")), render(_rows(element))]
            text = ""
        else:
            text = element.text or ""
            # A raised mark must not become a figure's last digit.
            is_mark = element.tag == "sup" and "".join(element.itertext())[:1].isdigit()
            out.append("^" if is_mark else _OPEN.get(element.tag, ""))
        if text:
            out.append(text if preformatted else re.sub(r"\s+", " ", text))
    return "".join(out)


def _holds_code(table: Any) -> bool:
    """Return True for a table of code that can be read as paragraphs. A wider one would lose its columns."""
    return table.xpath(".//listing and not(.//tr[count(td | th) > 2])")


def _rows(table: Any) -> Iterator[Row]:
    taken: dict[int, tuple[int, int]] = {}  # a tall cell's first column: its end and its last row
    for number, line in enumerate(table.iter("tr")):
        row, at = [], 0
        for cell in line.iter("td", "th"):
            while at in taken and taken[at][1] >= number:
                at = taken[at][0]
            end = at + _span(cell.get("colspan"))
            if tall := cell.get("rowspan"):
                taken[at] = end, number + _span(tall) - 1
            row.append(Cell(at, end, _text(cell)))
            at = end
        yield row


def _span(value: str | None) -> int:
    return min(int(value[:4]), 1000) or 1 if value and value.isdecimal() else 1
