"""Each entity's figures, as tables by period."""

import re
from collections import defaultdict

from ...core.dates import MONTHS
from ...core.lines import as_text
from ...core.terms import figure_in
from ...core.text import grouped, slug
from ...core.types import Fact, Listing
from .library import Library, caveat
from .markdown import link, pages, row, section

MOST_COLUMNS = 6
Cells = dict[str, list[tuple[str, str]]]  # one measure's values, each with its citation, by period


def by_entity(library: Library) -> dict[str, list[Fact]]:
    """The figures on each entity's page, by its path."""
    figures = [fact for fact in library.facts if not library.is_on_document(fact) and figure_in(fact.text)]
    return grouped(figures, library.page_of)


def path_for(entity: str) -> str:
    return f"_metrics-{slug(entity.removesuffix('.md'))}.md"


def page(library: Library, entity: str, facts: list[Fact]) -> list[Listing]:
    """Periods of one kind, such as years or days, share a table."""
    tables: dict[str, dict[str, Cells]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    spellings: dict[str, str] = {}  # "Revenue" and "revenue" are one row
    for fact in facts:
        if figure := figure_in(fact.text):
            measure = spellings.setdefault(figure.measure.casefold(), figure.measure)
            period = spellings.setdefault(figure.period.casefold(), figure.period)
            tables[_kind(period)][measure][period].append((figure.value + caveat(fact), library.cite(fact)))
    name = library.pages[entity].name
    blocks = [
        [f"Figures are as the documents print them. {link(name, entity)} has each one's date and the other facts."]
    ]
    for measures in sorted(tables.values(), key=len, reverse=True):
        periods = sorted({period for cells in measures.values() for period in cells}, key=period_order)
        for start in range(0, len(periods), MOST_COLUMNS):
            shown = periods[start : start + MOST_COLUMNS]
            rows = [_row(*item, shown) for item in measures.items() if item[1].keys() & set(shown)]
            blocks += section("", rows, ["Measure", *shown, "Source"])
    title = f"{as_text(name)}: figures by period"
    return pages(path_for(entity), title, title, "metrics", blocks)


def _row(measure: str, cells: Cells, periods: list[str]) -> str:
    values = ["; ".join(dict.fromkeys(value for value, _ in cells.get(period, []))) for period in periods]
    sources = dict.fromkeys(source for period in periods for _, source in cells.get(period, []))
    return row([measure, *values, "; ".join(sources)])


def _kind(period: str) -> str:
    """The period without its numbers and months."""
    return " ".join(word for word in re.findall(r"[^\W\d]+", period.casefold()) if word not in MONTHS)


def period_order(period: str) -> tuple[list[str], list[int], list[int]]:
    """By year, then month, then any other number."""
    months = [number for number, month in enumerate(MONTHS) if month in period.casefold()]
    return re.findall(r"\d{4}", period), months, [int(number) for number in re.findall(r"\d{1,9}", period)]
