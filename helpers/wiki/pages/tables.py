"""The tables that the schema asks for, which set the current values of pages or deals side by side."""

import re

from ...core.lines import as_text
from ...core.terms import figure_in, value_in
from ...core.text import grouped, slug
from ...core.types import Fact
from .deals import Deal, fullest
from .library import Library, caveat
from .markdown import link, row
from .metrics import period_order


def rows(library: Library, deals: list[Deal], columns: list[str]) -> list[str]:
    """Return a row for each deal or page that has a value in any of the columns."""
    subjects = {link(deal.name, deal.path): deal.terms for deal in deals}
    on_pages = (fact for fact in library.facts if not library.is_on_document(fact))
    for path, facts in grouped(on_pages, library.page_of).items():
        subjects[link(library.pages[path].name, path)] = facts
    cells = {name: [_cell(library, facts, column) for column in columns] for name, facts in sorted(subjects.items())}
    return [row([name, *own]) for name, own in cells.items() if any(own)]


def headings(columns: list[str]) -> list[str]:
    return ["", *(as_text(column.partition(" or ")[0]) for column in columns)]


def _cell(library: Library, facts: list[Fact], column: str) -> str:
    """Return the values with this label, and the latest figure of each such measure, with links to their sources."""
    found, latest = dict[str, Fact](), dict[str, tuple[str, Fact]]()
    figures = [(figure, fact) for fact in facts if (figure := figure_in(fact.text))]
    for figure, fact in sorted(figures, key=lambda pair: period_order(pair[0].period)):
        if (basis := _basis(figure.measure, column)) is not None:
            latest[basis] = f"{figure.value} ({figure.period}){basis}", fact
    for fact in facts:
        if (term := value_in(fact.text)) and (basis := _basis(library.label_of(fact), column)) is not None:
            found.setdefault(term.value + basis, fact)
    shown = [*((value, found[value]) for value in fullest(list(found))), *latest.values()]
    return "<br>".join(f"{value}{caveat(fact)} {library.cite(fact, '↗')}" for value, fact in shown)


def _basis(label: str, column: str) -> str | None:
    """Return None if the label is not the column's. Otherwise return what it adds in brackets, as " (forecast)"."""
    names = {slug(name) for name in (column, *column.split(" or "))}
    own = re.fullmatch(r"(.*) \((.*)\)", label)
    if slug(label) in names or (own and slug(own[2]) in names):
        return ""
    return f" ({own[2]})" if own and slug(own[1]) in names else None
