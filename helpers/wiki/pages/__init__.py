"""The pages for people. Code builds them from the notes' checked facts, and the store asks again after every change."""

from collections import Counter

from ...core.lines import as_text
from ...core.terms import DOT, figure_in, term_in
from ...core.text import count, grouped, slug
from ...core.types import MODEL, Fact, Flag, Listing
from ...memory.store import Store
from .. import coverage, questions, tracking
from ..schema import FIGURES, TERMS, TIMELINE
from . import deals, metrics, tables
from .catalogue import DOCUMENTS_PAGE, TOPIC, coverage_page, documents_page, problems
from .library import Library, caveat
from .markdown import link, pages, row, section

OVERVIEW, TIMELINE_PAGE, ESCALATIONS = "_overview.md", "_timeline.md", "escalations.md"
NAMED = (ESCALATIONS, questions.PAGE)  # the pages whose names a subject could have
FIRST_ROWS = 10  # of each table, in the overview


def build(store: Store) -> list[Listing]:
    """Return the pages that the schema asks for and that have something to show, and those about the wiki itself."""
    tracking.archive_descriptions(store)
    library = Library(store)
    wanted, every_deal = library.schema.tables, deals.find(library)
    figures = metrics.by_entity(library) if FIGURES in wanted else {}
    built = _timeline(library, every_deal) if TIMELINE in wanted else []
    overview = [_state(library, has_timeline=bool(built))]
    for name, columns in wanted.items():
        if rows := tables.rows(library, every_deal, columns) if columns else []:
            path, title, headings = f"_table-{slug(name)}.md", as_text(name), tables.headings(columns)
            note = ["These are the current values. A cell is empty if no fact has that label."]
            built += pages(path, title, f"{title}, side by side", "tables", [note, *section("", rows, headings)])
            overview += section(link(name, path), rows[:FIRST_ROWS], headings)
    if TERMS in wanted:
        built += [page for deal in every_deal for page in deals.page(library, deal)]
    built += [page for entity, facts in figures.items() for page in metrics.page(library, entity, facts)]
    overview += _contents(library, every_deal, figures)
    asked = library.questions.lines()
    return [
        *pages(OVERVIEW, "Overview", "Start here: the main tables, and every page", TOPIC, overview),
        *built,
        *documents_page(library),
        *coverage_page(library),
        Listing(ESCALATIONS, "Where the documents disagree", TOPIC, ["# Disagreements", ""], of_disputes=True),
        Listing(questions.PAGE, "What the documents leave open", TOPIC, asked and ["# Open questions", "", *asked]),
    ]


def _contents(library: Library, every_deal: list[deals.Deal], figures: dict[str, list[Fact]]) -> list[list[str]]:
    """List the deals, and the pages under their kinds. A wiki without facts lists its documents."""
    if not library.facts:
        rows = [row([library.open(one.name), as_text(one.title), one.date]) for one in library.documents.values()]
        return section("Documents", rows, ["Document", "Title", "Date"])
    rows = []
    for deal in sorted(every_deal, key=lambda deal: len(deal.terms), reverse=True):
        amended = ", ".join(map(library.label_of, deal.amended))
        rows.append(row([link(deal.name, deal.path), str(len(deal.terms)), amended]))
    blocks = section("Contracts", rows, ["Name", "Current terms", "Amended"])
    counts = Counter(library.page_of(fact) for fact in library.facts if not library.is_on_document(fact))
    for kind, paths in grouped(dict(counts.most_common()), lambda path: library.pages[path].topic).items():
        rows = []
        for path in paths:
            page = library.pages[path]
            about = "" if page.description == f"About {page.name}" else as_text(page.description)
            by_period = f", {link('by period', metrics.path_for(path))}" if path in figures else ""
            rows.append(row([link(page.name, path), about, f"{counts[path]}{by_period}"]))
        blocks += section(as_text(kind or "notes").capitalize(), rows, ["Page", "What it is", "Facts"])
    return blocks


def _state(library: Library, has_timeline: bool) -> list[str]:
    """How much there is, and what a reader should not rely on."""
    documents = link(count(len(library.documents) + len(library.elsewhere), "document"), DOCUMENTS_PAGE)
    opening = f"This wiki holds {count(len(library.facts), 'fact')} from {documents}."
    if not library.was_read:
        opening = f"This is a catalogue of {documents}. No model has read them, so it holds no facts, "
        opening += "and nothing has looked for disagreements. `dream search` and `dream ask` find passages in them."
    skipped, partly = problems(library)
    unread = sum(document.levels != [MODEL] for document in library.documents.values())
    gaps = f"{count(len(skipped), 'file')} skipped, {len(partly)} partly read, {unread} waiting for a model."
    lines = [opening, "", f"- {link('Coverage', coverage.PAGE)}: {gaps}"]
    if has_timeline:
        lines.append(f"- {link('Timeline', TIMELINE_PAGE)}: what is dated, in order.")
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
            if fact.time and library.before(fact):
                what = f"{deal.name}{DOT}{library.label_of(fact)} amended to: {term.value}"
                events.append((fact.time, what + caveat(fact), library.cite(fact)))
            if fact.as_of and fact.as_of != fact.time:
                what = f"{deal.name}{DOT}{library.label_of(fact)}: {term.value}"
                events.append((fact.as_of, what + caveat(fact), library.cite(fact)))
    for fact in library.facts:
        if fact.as_of and not library.is_on_document(fact) and not figure_in(fact.text):
            events.append((fact.as_of, fact.text + caveat(fact), library.cite(fact)))
    events.sort(key=lambda event: event[0])
    rows = [row([day.replace("-", "\u2011"), *rest]) for day, *rest in events]  # a hyphen at which no line breaks
    blocks = section("", rows, ["Date", "What", "Source"])
    return pages(TIMELINE_PAGE, "Timeline", "Documents, amendments and events by date", TOPIC, blocks)
