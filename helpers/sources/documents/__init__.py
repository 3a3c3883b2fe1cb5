"""Documents of any format as sources. Each reader writes an extract; one path redacts, describes and cuts them all."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from pkgutil import resolve_name

from ...core.redact import redact
from ...core.text import printable
from ...core.types import Passage, Source
from . import about, submission
from .extract import MAX_BYTES, MAX_DEPTH, MAX_TEXT, MAX_UNPACKED, Extract, Kind, Part, limit
from .passages import cut

# Each reader is imported on first use, since their libraries are slow to load.
_BY_SUFFIX = {
    **dict.fromkeys([".txt", ".text", ".sgml", ".nc"], "plain:read_text"),
    **dict.fromkeys([".md", ".markdown", ".mdx"], "plain:read_markdown"),
    **dict.fromkeys([".csv", ".tsv"], "plain:read_csv"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "web:read_html"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "sheets:read_workbook"),
    **dict.fromkeys([".doc", ".rtf"], "word:read_doc_or_rtf"),
    ".rst": "plain:read_rst",
    ".docx": "word:read_docx",
    ".odt": "word:read_odt",
    ".epub": "office:convert",
    ".pptx": "slides:read_pptx",
    ".pdf": "pdf:read_pdf",
    ".eml": "mail:read_eml",
    ".msg": "mail:read_msg",
    ".zip": "archive:read_zip",
}


def read_document(path: Path, problems: list[str]) -> Iterator[Source]:
    """The documents in a file. Raises ValueError if it cannot be read; `problems` gets the parts that could not."""
    _reader(path.name)  # an unknown format is refused before the file is loaded
    limit(path.stat().st_size, MAX_BYTES, "bytes")
    unpacked = 0  # all the files inside it share one limit

    def sources(name: str, file: Part, depth: int) -> Iterator[Source]:
        nonlocal unpacked
        limit(depth, MAX_DEPTH, "levels of attachments")
        extract = _extract(name, file.data)
        unpacked += sum(len(part.data) for part in extract.parts)
        problems.extend(f"{name}: {problem}" if depth else problem for problem in extract.problems)
        source = _source(name, extract, file.filing)
        found = source is not None
        if source:
            yield source
        for part_name, part in _named(extract.parts).items():
            try:
                limit(unpacked, MAX_UNPACKED, "bytes unpacked")
                yield from sources(f"{name}/{part_name}", part, depth + 1)
                found = True
            except ValueError as error:
                problems.append(f"{name}/{part_name}: {error}")
        if not found:
            raise ValueError("none of its documents can be read" if extract.parts else "empty: it holds no text")

    yield from sources(path.name, Part(path.name, path.read_bytes()), depth=0)


def _reader(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    if suffix not in _BY_SUFFIX:
        raise ValueError(f"unknown format ({suffix or 'no extension'})")
    return f"{__name__}.{_BY_SUFFIX[suffix]}"


def _extract(name: str, data: bytes) -> Extract:
    reader = _reader(name)
    if not data:
        raise ValueError("empty: it holds no text")
    try:
        extract = submission.read_submission(data) if submission.is_submission(data) else resolve_name(reader)(data)
    except ValueError:
        raise
    except ImportError as error:
        raise ValueError(f'needs the package {error.name}: pip install ".[all]"') from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(redact(f"corrupt: {error!s:.200}")) from error
    limit(len(extract.text), MAX_TEXT, "characters")
    if "\ufffd" in extract.text:
        extract.problems.append("some characters could not be decoded, and stand as \ufffd")
    return extract


def _named(parts: list[Part]) -> dict[str, Part]:
    """The parts by names that differ from each other and cannot lead out of the file that holds them."""
    named: dict[str, Part] = {}
    for number, part in enumerate(parts, 1):
        steps = [" ".join(step.split()) for step in re.split(r"[/\\]", printable(part.name))]
        name = redact("/".join(step for step in steps if step.strip(".")))
        while name in named:
            name = f"{number}-{name}"
        named[name] = part
    return named


def _source(name: str, extract: Extract, filing: Extract | None) -> Source | None:
    text = printable(extract.text) if extract.kind in (Kind.MARKDOWN, Kind.LINES) else extract.text
    text = redact(text if extract.kind is Kind.VERBATIM else text.replace("\xad", ""))  # a soft hyphen splits a word
    title, date, parties = about.describe(text, extract, filing)
    title = title or PurePath(name).stem
    passages = [
        Passage("document", body, date, place=place, name=title) for place, body in cut(text, extract.kind, title)
    ]
    if not any(character.isalnum() for passage in passages for character in passage.text):
        return None
    return Source(name, passages, title, date, parties)
