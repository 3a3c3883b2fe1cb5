"""The pages about the documents themselves: what each is, and how far it was read."""

import re
from collections import Counter
from pathlib import Path

from ...core.lines import as_text
from ...core.text import count, digest, first_that_fit, shorten
from ...core.types import MODEL, Listing
from ...memory.store import Document
from .. import coverage
from .library import Library
from .markdown import pages, row, section

DOCUMENTS_PAGE, TOPIC = "_documents.md", "about this wiki"
OUTLINE_BYTES = 2000
_SHEET = re.compile(r"(?:p\.|slide) (\d+)")


def documents_page(library: Library) -> list[Listing]:
    blocks = []
    for document in library.documents.values():
        places = library.store.documents.places(document.name)
        sheets = [int(found[1]) for place in places if (found := _SHEET.match(place))]
        about = [library.open(document.name), document.date or "no date found"]
        if sheets:
            about.append(f"text up to page {max(sheets)}")
        lines = ["- " + " · ".join(about)]
        if document.parties:
            lines.append(f"- Parties: {as_text('; '.join(document.parties))}")
        if outline := _outline(places):
            lines.append(f"- Outline: {outline}")
        blocks += section(as_text(document.title), lines)
    blocks += section("Read on another machine", [f"- {library.open(name)}" for name in sorted(library.elsewhere)])
    blocks = blocks or [["No document has been taken in on this machine."]]
    return pages(DOCUMENTS_PAGE, "Documents", "Each document's title, date, parties and outline", TOPIC, blocks)


def _outline(places: list[str]) -> str:
    """List the outermost headings, each with the page on which it starts."""
    headings: dict[str, str] = {}
    for place in places:
        parts = place.split(" › ")
        sheet = parts.pop(0) if _SHEET.match(parts[0]) else ""
        if parts and parts[0] not in ("", "opening"):
            headings.setdefault(parts[0], sheet)
    entries = [shorten(heading, 70) + (f" ({sheet})" if sheet else "") for heading, sheet in headings.items()]
    shown = first_that_fit(entries, str, OUTLINE_BYTES)
    more = [f"and {len(entries) - len(shown)} more"] if len(shown) < len(entries) else []
    return as_text("; ".join(shown + more))


def problems(library: Library) -> tuple[list[str], list[str]]:
    """Return rows for the files that were skipped, and for those that were partly read."""
    held = {str(document.path) for document in library.documents.values()}
    failed = set(library.store.documents.unreadable())
    skipped, partly = [], []
    for path, (name, *reasons) in sorted(library.store.state.problems.get().items()):
        said = "; ".join(reasons).replace(path, name)
        said = re.sub(r"(?<![\w.])/[^\s/]+/\S+", lambda found: Path(found[0]).name, said)  # no path of this machine's
        line = row([as_text(name), as_text(shorten(said, 600))])
        if path in failed:
            skipped.append(line)
        elif path in held:
            partly.append(line)
    return skipped, partly


def coverage_page(library: Library) -> list[Listing]:
    """Say how far each document was read. A clone keeps the rows of cited documents that it was not given."""
    facts = Counter(map(library.document_of, library.facts))
    rejections = library.store.state.rejections.get()
    rows = [_coverage_row(library, one, facts[one.name], rejections) for one in library.documents.values()]
    elsewhere = set(map(digest, library.cited - library.documents.keys()))
    rows += [line for record, line in coverage.rows(library.store).items() if record.name in elsewhere]
    skipped, partly = problems(library)
    summary = (
        f"The wiki holds {count(len(rows), 'document')}. {count(len(skipped), 'file')} could not be read, and "
        f"{len(partly)} could be read only in part. A rejected proposal failed the check of its quote, figures or "
        "meaning, and is not in the wiki; the run's report in `.dream/reports` gives the reason."
    )
    blocks = [
        [summary],
        *section("Skipped", skipped, ["File", "Why"]),
        *section("Partly read", partly, ["File", "What is missing"]),
        *section("Documents", rows, ["Document", "Read by a model", "Current facts", "Rejected proposals"]),
    ]
    return pages(coverage.PAGE, "Coverage", "What was read, skipped, partly read or rejected", TOPIC, blocks)


def _coverage_row(library: Library, document: Document, facts: int, rejections: dict[str, int]) -> str:
    name, is_read = digest(document.name), document.levels == [MODEL]
    same = (record for record in library.records.values() if record.version == document.version)  # it was renamed
    last = library.records.get(name) or next(same, coverage.Record(name, "", coverage.UNKNOWN, 0))
    rejected = rejections.get(name, last.rejected)
    version = document.version if is_read and document.version else last.version
    record = coverage.Record(name, coverage.root_hash(library.store, document.root), version, rejected)
    status = "all of it" if is_read else "part of it" if MODEL in document.levels else "not yet"
    return row([library.open(document.name), status, str(facts), f"{rejected} {record}"])
