"""The forms in which a wiki writes a term, a value and a figure, and reads them back.

The form is in the fact's own words, so it survives a clone, and a person can correct it in any editor.
"""

from typing import NamedTuple

DOT = " · "


class Term(NamedTuple):
    """`Acme lease · Rent: $10 a month “The rent is $10”`. A page's value has the same form, without the quote."""

    deal: str  # or the page
    label: str
    value: str  # in plain words, or else the quote


class Figure(NamedTuple):
    """`Acme · Revenue · fiscal 2024: $138 million`"""

    measure: str
    period: str
    value: str


def term_in(text: str) -> Term:
    words, mark, quote = text.partition("“")
    deal, _, words = words.rpartition(DOT)
    label, _, value = words.partition(": ")
    return Term(deal.rpartition(": ")[2], label.strip(), value.strip() or mark + quote)


def value_in(text: str) -> Term | None:
    """Return the subject, label and value of a fact that is a term or a value."""
    term = term_in(text)
    return term if term.deal and term.value and not figure_in(text) else None


def figure_in(text: str) -> Figure | None:
    parts = text.split(DOT)
    period, _, value = parts[-1].partition(": ")
    return Figure(parts[1], period, value) if len(parts) == 3 and value else None
