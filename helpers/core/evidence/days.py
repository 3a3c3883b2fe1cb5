"""The days that a text names, in any common spelling."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .units import MONTHS

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_MONTH = r"(?P<month>[^\W\d_]{3,})\.?"
_YEAR = r"(?P<year>\d{4})"
_SPELLINGS = [
    re.compile(rf"(?<![\d.,])(?=({spelling})(?!\d))")
    for spelling in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"(?:{_YEAR} ?[年년] ?)?(?P<month>\d\d?) ?[月월] ?{_DAY}",
        rf"\b{_MONTH} (?:the )?{_DAY}(?: ?,? {_YEAR})?",
        rf"\b{_MONTH} {_DAY},?(?: \d{{4}},?){{1,4}}(?: and)? {_YEAR}",  # the same day in several years
        rf"\b{_MONTH} {_DAY},? \d{{4}},? {_YEAR}",
        rf"{_DAY}\.?[ -](?:day of |of |de )?{_MONTH}(?:,?[ -](?:de )?{_YEAR})?",
        # Nothing says which of the first two numbers is the month.
        rf"{_DAY}[-/.](?P<month>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>\d\d?)[-/]{_DAY}[-/](?P<year>\d{{4}}|\d\d)",
    )
]


class Day(NamedTuple):
    year: int | None
    month: int
    day: int


@lru_cache(maxsize=1024)
def days_in(text: str) -> list[tuple[str, Day]]:
    """Each date in a normalised text, as it is written and as a day."""
    return [found for spelling in _SPELLINGS for found in _spelled(spelling, text)]


def _spelled(spelling: re.Pattern[str], text: str) -> Iterator[tuple[str, Day]]:
    for found in spelling.finditer(text):
        month = int(found["month"]) if found["month"].isdigit() else MONTHS.get(found["month"].lower(), 0)
        year = int(f"20{found['year']}"[-4:]) if found["year"] else None  # "16" is 2016
        if 1 <= month <= 12 and 1 <= int(found["day"]) <= 31:
            yield found[1], Day(year, month, int(found["day"]))
