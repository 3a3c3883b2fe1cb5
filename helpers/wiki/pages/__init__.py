"""The pages for people. Code builds them from the notes' checked facts, and the store asks again after every change."""

import re
from collections import Counter
from pathlib import Path

from ...core.evidence import literals
from ...core.lines import as_text
from ...core.text import count, digest, first_that_fit, shorten, slug, words
from ...core.types import MODEL, Fact, Flag, Listing
from ...jobs.prompts import prompt
from ...memory.store import Document, Store
from .. import coverage, questions, tracking
from ..forms import DOT, figure_in, term_in
from . import deals, metrics
from .library import Library, caveat
from .markdown import link, pages, row, section

OVERVIEW, TIMELINE, ESCALATIONS, SCHEMA = "_overview.md", "_timeline.md", "escalations.md", "_schema.md"
DOCUMENTS, TOPIC = "_documents.md", "about this wiki"
NAMED = (ESCALATIONS, questions.PAGE)  # the pages whose names an entity could have
KEY_TERMS = 8  # of each deal, in the overview
KEY_WORDS = {"price", "consideration", "fee", "rent", "outside", "term"}  # in a label; they only set the order
NOT_LOOKED = "No model has read the documents, so nothing has looked for {}."
OUTLINE_BYTES = 2000
_SHEET = re.compile(r"(?:p\.|slide) (\d+)")


def build(store: Store) -> list[Listing]:
    tracking.archive_descriptions(store)
    library = Library(store)
    every_deal, figures = deals.find(library), metrics.by_entity(library)
    return [
        *_overview(library, every_deal, figures),
        *_timeline(library, every_deal),
        *(page for deal in every_deal for page in deals.page(library, deal)),
        *(page for entity, facts in figures.items() for page in metrics.page(library, entity, facts)),
        *_documents(library),
        *_coverage(library),
        *_doubts(library),
        *pages(SCHEMA, "How to read this wiki", "How to read this wiki", TOPIC, [prompt("wiki_schema").splitlines()]),
    ]


def _overview(library: Library, every_deal: list[deals.Deal], figures: dict[str, list[Fact]]) -> list[Listing]:
    blocks = [_state(library)]
    for deal in sorted(every_deal, key=lambda deal: len(deal.terms), reverse=True):
        key = sorted(_without_restatements(library, deal), key=lambda term: (not deal.before(term), _rank(term)))
        blocks += deals.table(library, deal, key[:KEY_TERMS], deal.name)
        blocks[-1] += ["", f"See {link('all current terms', deal.path)} ({len(deal.terms)})."]
    rows = []
    counts = Counter(library.page_of(fact) for fact in library.facts if not library.is_on_document(fact))
    for path, facts in counts.most_common():
        page = library.pages[path]
        about = "" if page.description == f"About {page.name}" else as_text(page.description)
        tables = link(count(len(figures[path]), "figure"), metrics.path_for(path)) if path in figures else ""
        rows.append(row([link(page.name, path), about, str(facts), tables]))
    blocks += section("Entities", rows, ["Name", "What it is", "Facts", "By period"])
    if not library.facts:
        rows = [row([library.open(one.name), as_text(one.title), one.date]) for one in library.documents.values()]
        blocks += section("Documents", rows, ["Document", "Title", "Date"])
    return pages(OVERVIEW, "Overview", "Start here: the deals, their key terms and the entities", TOPIC, blocks)


def _without_restatements(library: Library, deal: deals.Deal) -> list[Fact]:
    """The terms, but for those that only repeat a label and figures which another document has given."""
    firsts: dict[tuple[str, frozenset[str]], str] = {}
    kept = []
    for fact in deal.terms:
        term, document = term_in(fact.text), library.document_of(fact)
        numbers = frozenset(literals.figures(term.value))
        if not numbers or caveat(fact) or firsts.setdefault((slug(term.label), numbers), document) == document:
            kept.append(fact)
    return kept


def _rank(fact: Fact) -> tuple[bool, bool]:
    """Prices, fees and deadlines come first, and a term with a figure before one without."""
    term = term_in(fact.text)
    has_figure = bool(fact.as_of) or any(sign in term.value for sign in "$€£¥₹")
    return not (has_figure and KEY_WORDS.intersection(words(term.label))), not has_figure


def _state(library: Library) -> list[str]:
    """How much there is, and what a reader should not rely on."""
    documents = link(count(len(library.documents) + len(library.elsewhere), "document"), DOCUMENTS)
    opening = f"This wiki holds {count(len(library.facts), 'fact')} from {documents}."
    if not library.was_read:
        opening = f"This is a catalogue of {documents}. No model has read them, so it holds no facts. "
        opening += "`dream search` and `dream ask` find passages in their full text."
    skipped, partly = _problems(library)
    unread = sum(document.levels != [MODEL] for document in library.documents.values())
    gaps = f"{count(len(skipped), 'file')} skipped, {len(partly)} partly read, {unread} waiting for a model."
    lines = [opening, "", f"- {link('Timeline', TIMELINE)}: what is dated, in order."]
    lines.append(f"- {link('Coverage', coverage.PAGE)}: {gaps}")
    if disputed := sum(Flag.DISPUTED in fact.flags for fact in library.facts):
        lines.append(f"- {link('Disagreements', ESCALATIONS)}: {count(disputed, 'fact')} in dispute.")
    if library.questions.log:
        lines.append(f"- {link('Open questions', questions.PAGE)}: {len(library.questions.log)} unanswered.")
    return lines


def _timeline(library: Library, every_deal: list[deals.Deal]) -> list[Listing]:
    """Documents by their dates, amendments by theirs, and the facts that name a day. Figures have their own tables."""
    events = []
    for document in library.documents.values():
        if document.date:
            events.append((document.date, f"**{as_text(document.title)}**", library.open(document.name)))
    for deal in every_deal:
        for fact in deal.terms:
            term = term_in(fact.text)
            if fact.time and deal.before(fact):
                what = f"{deal.name}{DOT}{term.label} amended to: {term.value}"
                events.append((fact.time, what + caveat(fact), library.cite(fact)))
            if fact.as_of and fact.as_of != fact.time:
                what = f"{deal.name}{DOT}{term.label}: {term.value}"
                events.append((fact.as_of, what + caveat(fact), library.cite(fact)))
    for fact in library.facts:
        if fact.as_of and not library.is_on_document(fact) and not figure_in(fact.text):
            events.append((fact.as_of, fact.text + caveat(fact), library.cite(fact)))
    events.sort(key=lambda event: event[0])
    rows = [row([day.replace("-", "\u2011"), *rest]) for day, *rest in events]  # a hyphen at which no line breaks
    blocks = section("", rows, ["Date", "What", "Source"]) or [["Nothing here has a date."]]
    return pages(TIMELINE, "Timeline", "Documents, amendments and events by date", TOPIC, blocks)


def _doubts(library: Library) -> list[Listing]:
    """Only a model can find a disagreement or raise a question, so without one these pages do not say "none"."""
    agreed, asked = "No disagreement was found among the facts that were filed.", "None."
    if not library.was_read:
        agreed, asked = NOT_LOOKED.format("disagreements"), NOT_LOOKED.format("open questions")
    about = "Where the documents disagree, for a person to settle"
    lines = ["# Open questions", "", *(library.questions.lines() or [asked])]
    return [
        Listing(ESCALATIONS, about, TOPIC, ["# Disagreements", "", agreed], of_disputes=True),
        Listing(questions.PAGE, "What the documents raise and may not answer", TOPIC, lines),
    ]


def _documents(library: Library) -> list[Listing]:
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
    return pages(DOCUMENTS, "Documents", "Each document's title, date, parties and outline", TOPIC, blocks)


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


def _problems(library: Library) -> tuple[list[str], list[str]]:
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


def _coverage(library: Library) -> list[Listing]:
    """Say how far each document was read. A clone keeps the rows of cited documents that it was not given."""
    facts = Counter(map(library.document_of, library.facts))
    rejections = library.store.state.rejections.get()
    rows = [_coverage_row(library, one, facts[one.name], rejections) for one in library.documents.values()]
    elsewhere = set(map(digest, library.cited - library.documents.keys()))
    rows += [line for record, line in coverage.rows(library.store).items() if record.name in elsewhere]
    skipped, partly = _problems(library)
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
