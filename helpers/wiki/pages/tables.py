"""The tables that the schema asks for, which set the current values of pages or deals side by side."""

import re

from ...core.lines import as_text
from ...core.terms import figure_in, term_in, value_in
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
    """Return the values with this label, or the latest figure of this measure, each with a link to its source."""
    found = {term_in(f.text).value: f for f in facts if value_in(f.text) and _belongs(library.label_of(f), column)}
    shown = {value: found[value] for value in fullest(list(found))}
    figures = {one: fact for fact in facts if (one := figure_in(fact.text)) and _belongs(one.measure, column)}
    latest = max((period_order(one.period) for one in figures), default=None)
    shown |= {
        f"{one.value} ({one.period})": fact for one, fact in figures.items() if period_order(one.period) == latest
    }
    return "<br>".join(f"{value}{caveat(fact)} {library.cite(fact, '↗')}" for value, fact in shown.items())


def _belongs(label: str, column: str) -> bool:
    """Return True if the label, or the usual name in its brackets, is one of the column's names."""
    names = {slug(name) for name in (column, *column.split(" or "))}
    own = re.fullmatch(r"(.*) \((.*)\)", label)
    return not names.isdisjoint(map(slug, [label, *(own.groups() if own else ())]))
