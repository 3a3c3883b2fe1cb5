"""Word, OpenDocument and RTF. What `convert` would drop or misread is first written out in the file's own markup."""

import io
import re
from collections.abc import Iterable
from typing import Any

from lxml import etree
from olefile import OleFileIO

from ...core.text import pieces
from .extract import Extract
from .forms import odt_controls, word_controls, write_rtf_controls
from .office import WORD, convert, edited, open_package, xml_parts

W = f"{{{WORD}}}"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_ODF = {name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("text", "office", "style")}
_TEXT, _OFFICE, _STYLE = (f"{{{uri}}}" for uri in _ODF.values())
_AUTHOR = "{http://purl.org/dc/elements/1.1/}creator"

# Changed text goes through `convert` between two of these noncharacters, which Unicode keeps for such use.
_INSERTED, _DELETED, _MOVED = "\ufdd0", "\ufdd1", "\ufdd2"
_PENDING = {_INSERTED: "pending insertion", _DELETED: "pending deletion", _MOVED: "pending move to here"}
_TRACKED = {f"{W}ins": _INSERTED, f"{W}del": _DELETED, f"{W}moveTo": _MOVED}

_COMMENTS_UNREAD = "its comments were not read; save it as .docx"
_TRACKED_REFUSAL = "has tracked changes, which would read as agreed in this format; save it as .docx"
_RTF_TRACKED = re.compile(rb"(?<!\\)\\(?:deleted|revised)(?![a-z0])")
# A .doc run's "deleted" or "inserted" property, closely followed by the number of the change's author.
_DOC_TRACKED = re.compile(rb"(?s)\x08(?<=[\0\1]\x08)[\x01\x81].{,40}?[\x04\x63]\x48.\0")
_DOC_CONTROLS = re.compile(rb"\x13 *(?:FORMCHECKBOX|FORMDROPDOWN|CONTROL|EMBED|SYMBOL)")
_DOC_HIDDEN_OR_RAISED = re.compile(rb"\x3c\x08[\x01\x81]|\x48\x2a\x01")


def read_docx(data: bytes) -> Extract:
    package = open_package(data)
    comments = {
        comment.get(f"{W}id"): _comment(comment.get(f"{W}author"), _words(comment))
        for part in xml_parts(package, r"word/comments\.xml").values()
        for comment in part.iter(f"{W}comment")
    }

    def prepare(root: Any) -> None:
        for element, words in list(word_controls(root)):
            _become_text(element, words)
        _mark_word_changes(root)
        _settle_word_runs(root)
        for reference in list(root.iter(f"{W}commentReference")):
            _become_text(reference, comments.get(reference.get(f"{W}id"), ""))

    extract = _convert_marked(edited(package, r"word/(document\d*|footnotes|endnotes|styles)\.xml", prepare))
    extract.text += _margins(map(_words, xml_parts(package, r"word/(header|footer)\d*\.xml").values()))
    return extract


def read_odt(data: bytes) -> Extract:
    package = open_package(data)
    if b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise ValueError("needs a password")
    problems = []

    def prepare(root: Any) -> None:
        for element, words in list(odt_controls(root)):
            _become_span(element, words)
        _mark_odt_changes(root)
        _settle_odt_styles(root)
        for note in list(root.iter(f"{_OFFICE}annotation")):
            words = " ".join("".join(paragraph.itertext()) for paragraph in note.iter(f"{_TEXT}p"))
            _become_span(note, _comment(note.findtext(_AUTHOR), words))
        resumed = "//text:list[@text:continue-numbering or @text:continue-list]/*[1]/*[1][self::text:list]"
        if root.xpath(resumed, namespaces=_ODF):  # anydoc counts the empty outer item
            problems.append("clause numbers after an interrupted list may be too high; save it as .docx")

    extract = _convert_marked(edited(package, r"content\.xml", prepare))
    for styles in xml_parts(package, r"styles\.xml").values():
        extract.text += _margins("".join(line.itertext()) for line in styles.iter(f"{_TEXT}p"))
    extract.problems += problems
    return extract


def read_doc_or_rtf(data: bytes) -> Extract:
    """Word 97 or RTF. The bytes decide, since programs save RTF and .docx under the name .doc too."""
    if data.startswith(b"PK"):
        return read_docx(data)
    return _read_rtf(data) if data.startswith(b"{\\rtf") else _read_doc(data)


def _read_rtf(data: bytes) -> Extract:
    if _RTF_TRACKED.search(data):
        raise ValueError(_TRACKED_REFUSAL)
    data = write_rtf_controls(data)
    data = re.sub(rb"(?<!\\)\\v(?![a-z])", rb"\\strike", data)  # hidden text is left out as if struck
    extract = convert(re.sub(rb"(\\super(?:\\[a-z]+-?\d*)*\s+)(?=\d)", rb"\1^", data))  # a raised mark
    if b"\\annotation" in data:
        extract.problems.append(_COMMENTS_UNREAD)
    if b"\\objdata" in data:
        extract.problems.append("embedded files were not read")
    return extract


def _read_doc(data: bytes) -> Extract:
    extract = convert(data)
    stream = OleFileIO(io.BytesIO(data)).openstream("WordDocument").read()
    if _DOC_TRACKED.search(stream):
        raise ValueError(_TRACKED_REFUSAL)
    if any(stream[92:96]):  # the length of the comments' text
        extract.problems.append(_COMMENTS_UNREAD)
    if _DOC_CONTROLS.search(stream.replace(b"\0", b"")):
        extract.problems.append("form controls or embedded files were not read; save it as .docx")
    if _DOC_HIDDEN_OR_RAISED.search(stream):
        extract.problems.append("hidden or raised text was read as ordinary text; save it as .docx")
    return extract


def _convert_marked(data: bytes) -> Extract:
    """Convert a file, and label the text between its marks as pending."""
    extract = convert(data)
    if any(mark in extract.text for mark in _PENDING):
        extract.problems.append("it has tracked changes that are not accepted; they are marked as pending")
    for mark, label in _PENDING.items():
        stretches = extract.text.replace(mark * 2, "").split(mark)  # neighbouring runs become one change
        stretches[1::2] = [_labelled(label, words) for words in stretches[1::2]]
        extract.text = "".join(stretches)
    return extract


def _labelled(label: str, words: str) -> str:
    """Words in brackets. Long ones are labelled piece by piece, so that the label is in every passage."""
    return "".join(f"[{label}: {piece}]" if piece.strip() else piece for piece in pieces(words, 280))


def _margins(lines: Iterable[str]) -> str:
    """Each header and footer once, unless it is only a page number."""
    return "".join(f"\n\n[page header or footer: {line}]" for line in dict.fromkeys(lines) if line.strip("0123456789 "))


def _comment(author: str | None, words: str) -> str:
    return " " + _labelled(f"comment by {author}" if author else "comment", words)


def _words(element: Any) -> str:
    return " ".join("".join(paragraph.itertext(f"{W}t")) for paragraph in element.iter(f"{W}p")).strip()


def _mark_word_changes(root: Any) -> None:
    for change in list(root.iter(f"{W}moveFrom")):  # moved words are shown once, at their new place
        for number, node in enumerate(change.iter(f"{W}t", f"{W}delText")):
            node.tag, node.text = f"{W}t", "" if number else "[pending move from here]"
    for node in root.iter(f"{W}t", f"{W}delText", f"{_MATH}t"):
        change = next(node.iterancestors(*_TRACKED), None)
        if change is not None and node.text:
            node.text = _TRACKED[change.tag] + node.text + _TRACKED[change.tag]
    # What is left of a change must be kept by `convert`, as an insertion is.
    kept = {f"{W}del": f"{W}ins", f"{W}moveFrom": f"{W}ins", f"{W}delText": f"{W}t"}
    for node in list(root.iter(*kept)):
        node.tag = kept[node.tag]


def _settle_word_runs(root: Any) -> None:
    for ruby in list(root.iter(f"{W}ruby")):  # the words, without the reading printed above them
        _become_text(ruby, "".join(ruby.find(f"{W}rubyBase").itertext(f"{W}t")))
    for hyphen in list(root.iter(f"{W}noBreakHyphen")):
        _become_text(hyphen, "-")
    etree.strip_elements(root, f"{W}sdtPr", f"{W}sdtEndPr")
    etree.strip_tags(root, f"{W}sdt", f"{W}sdtContent")  # anydoc drops a table's row that is in a content control
    for hidden in list(root.iter(f"{W}vanish")):  # left out and reported, as struck text is
        if hidden.get(f"{W}val") in ("0", "false") and hidden.getparent().find(f"{W}strike") is not None:
            continue
        hidden.tag = f"{W}strike"
    for position in root.iter(f"{W}vertAlign"):  # a raised mark must not become a figure's last digit
        node = position.getparent().getparent().find(f"{W}t")
        if position.get(f"{W}val") == "superscript" and node is not None and (node.text or "")[:1].isdigit():
            node.text = f"^{node.text}"


def _mark_odt_changes(root: Any) -> None:
    """OpenDocument lists its changes apart, and leaves markers for them in the text."""
    regions = {region.get(f"{_TEXT}id"): region for region in root.iter(f"{_TEXT}changed-region")}
    marks = {f"{_TEXT}insertion": _INSERTED, f"{_TEXT}deletion": _DELETED}
    for marker in list(root.iter(f"{_TEXT}change", f"{_TEXT}change-start", f"{_TEXT}change-end")):
        change = regions[marker.get(f"{_TEXT}change-id")][0]
        mark = marks.get(change.tag, "")
        if marker.tag == f"{_TEXT}change":
            mark += " ".join("".join(block.itertext()) for block in change[1:]) + mark
        _become_span(marker, mark)


def _settle_odt_styles(root: Any) -> None:
    """Treats hidden text and raised marks as in Word."""
    raised = set()
    for look in root.iter(f"{_STYLE}text-properties"):
        if look.get(f"{_TEXT}display") == "none":
            look.set(f"{_STYLE}text-line-through-style", "solid")
        if not look.get(f"{_STYLE}text-position", "0").startswith(("0", "-", "sub")):
            raised.add(look.getparent().get(f"{_STYLE}name"))
    for span in root.iter(f"{_TEXT}span"):
        if span.get(f"{_TEXT}style-name") in raised and (span.text or "")[:1].isdigit():
            span.text = f"^{span.text}"


def _become_text(element: Any, words: str) -> None:
    element.clear()
    element.tag, element.text = f"{W}t", words
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _become_span(element: Any, words: str) -> None:
    is_inline = any(True for _ in element.iterancestors(f"{_TEXT}p", f"{_TEXT}h"))
    element.clear(keep_tail=True)
    element.tag, element.text = f"{_TEXT}span" if is_inline else f"{_TEXT}p", words
