"""Checks a fact's literals exactly: numbers against the quoted sentence or row, identifiers against the passages.

What a fact means is not decided here. That is left to the verifier.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from ..text import normalise, shorten
from ..types import Passage
from .quantities import Quantity, agrees, declared, quantities
from .quotes import YEAR, find_quote, occurrences, plain, quoted
from .units import MONTHS

_FIGURE = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)*")
_ISO_DATE = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?![\w-])")
_PERIOD = re.compile(r"\b(?:[QH][1-4]|[1-4][QH]|FY ?'?\d\d)(?:\d\d){0,2}\b")  # documents seldom spell these so
_LABEL = re.compile(r"(?:[A-Za-z]+-?|[A-Z][A-Za-z]* #?|#)$")  # what makes a number a name: utf-8, Section 7, #12
_CODE = re.compile(r"`+([^`]+)`+")
_NAME = re.compile(r"\b[^\W\d]\w+")
_COLUMN = re.compile(r"(\w+)\.(\w+)")
_STRUCTURE = re.compile(r"""\n\[(?P<section>[\w.-]+)]|\n[ \t-]*|(?P<brace>[{}])|(?P<key>\w[\w.-]{,80}+)["']? ?[:=]""")
_TOKEN = re.compile(r"[\w.~/:@<>*-]+", re.ASCII)
_IDENTIFIER_SHAPES = re.compile(
    r"""^--?[A-Za-z]                    # a flag
    | [A-Za-z0-9]_[A-Za-z]              # snake_case
    | [A-Za-z]{2}\.[A-Za-z]{2}          # a file or host
    | ^[a-z]{2,}[A-Z][a-z]              # camelCase
    | :// | ^[.~]*/\w.*/                # a URL or path
    | ^(?=.*\d[a-f])[0-9a-f]{7,}$       # a hash
    """,
    re.VERBOSE,
)
_PLACEHOLDERS = re.compile(r"(?: ?(?:<[^<>]+>|\{[\w -]+\}|\.\.\.|\*+) ?)+")
_LAYOUT = re.compile(r"""[`"']|\\ |(?<=[{[]) | (?=[]}])""")  # quote marks, and what is left of a line break
LONGEST_VALUE = 200  # of what a placeholder stands for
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


def figures(text: str) -> set[str]:
    """The numbers written in digits, each in one spelling."""
    return {re.sub(r"^0+(?=\d)|^(\d+)\.0+$", r"\1", number.replace(",", "")) for number in _FIGURE.findall(text)}


def literal_faults(
    text: str, cited: list[tuple[Passage, str]], is_inference: bool = False, known: str = ""
) -> list[str]:
    """Why a fact's literals are not those of its passages and quotes, in words that a model can repair it from.

    An inference may work out a number, and put names together in new ways. A name in prose, such as Parcelo.com in
    place of "the Company", may also come from the text that is `known`.
    """
    passages = [passage for passage, _ in cited]
    code, names, prose = _split_identifiers(normalise(text))
    held = _held(passages)
    if any("." in one for one in (*code, *names)):
        held = " ; ".join([held, *(key for passage in passages for key in _nested_keys(passage.text))])
    if is_inference:
        code, names = [], [*names, *_NAME.findall(_PLACEHOLDERS.sub(" ", " ".join(code)))]
    missing = [span for span in code if not _holds_code(span, held)]
    named = f"{held} ; {known}".lower()  # any case will do, outside backticks
    missing += [name for name in names if not _holds_code(name.lower(), named)]
    faults = [f"`{name}` is not in the cited passages" for name in missing]
    faults += _date_faults(prose, passages)
    if not is_inference:
        faults += number_faults(prose_of(text, passages), cited).values()
    return list(dict.fromkeys(faults))


def _held(passages: list[Passage]) -> str:
    """The passages' text, and what the worker was told about them."""
    about = [f"{p.name} ; {p.branch} ; {p.project}" for p in passages]
    about += [f"{p.place} ; {p.source} ; {p.time[:4]}" for p in passages if p.speaker == "document"]
    return " ; ".join([*(plain(passage.text) for passage in passages), *map(normalise, about)])


# Numbers


def number_faults(prose: str, cited: list[tuple[Passage, str]], in_digits: str | None = None) -> dict[Quantity, str]:
    """Return each number in a text's `prose_of` that the quoted sentences and rows do not give, with the reason.

    `in_digits` is a model's copy of those sentences. If it is given, even empty, code trusts no number in words.
    """
    if not quantities(prose):
        return {}
    passages = [passage for passage, _ in cited]
    held = _held(passages)
    found = [quoted(quote, passage.text) for passage, quote in cited]
    statements = [statement for touched, _ in found for statement in touched]
    distinct = {(q.written, q.readings, q.sign): q for statement in statements for q in quantities(statement)}
    sources = list(distinct.values())
    if in_digits is not None:
        sources = [one for one in (*sources, *quantities(normalise(in_digits))) if not one.is_spelled]
    # A heading gives its rows a period, such as "13 weeks", but no amounts.
    periods = [q for _, headings in found for line in headings for q in quantities(line) if not _is_amount(q)]
    scaled, money = declared(held)
    faults = {}
    for claim in quantities(prose):
        if any(agrees(claim, source, scaled, money) for source in sources) or any(agrees(claim, q) for q in periods):
            continue
        # A number in words may be the writer's own count, which only the verifier can judge.
        if not claim.is_spelled and not _is_name(claim, prose, held, passages):
            faults[claim] = _number_fault(claim, sources, held)
    return faults


def prose_of(text: str, passages: list[Passage]) -> str:
    """The text without identifiers, ISO dates, periods such as Q2, and the other dates that the passages state."""
    prose = _PERIOD.sub(" ; ", _ISO_DATE.sub(" ; ", _split_identifiers(normalise(text))[2]))
    for written, day in _days_in(prose):
        if re.search(r"[^\W\d]", written) and any(_states(day, passage) for passage in passages):
            prose = prose.replace(written, " ; ")
    return prose


def _is_amount(quantity: Quantity) -> bool:
    return any(r.scale != 1 or (r.unit and r.unit.kind not in ("seconds", "months")) for r in quantity.readings)


def _is_name(claim: Quantity, prose: str, held: str, passages: list[Passage]) -> bool:
    """Whether the number names something that the passages name too, in any sentence: a year, version or section."""
    if YEAR.fullmatch(claim.written):
        word_before = "".join(prose[: claim.start].lower().split()[-1:])
        own_years = [passage.time[:4] for passage in passages if word_before in MONTHS]
        short_year = re.search(rf"(?:FY ?|'){claim.number[2:]}\b", held)
        return claim.number in [*figures(held), *own_years] or bool(short_year)
    if not claim.readings:  # such as 1.2.3
        return claim.number in figures(held)
    if suffix := re.match(r"-?[A-Z]\b", prose[claim.end :]):  # such as 10-K
        return find_quote(claim.number + suffix[0], held)
    label = _LABEL.search(prose, 0, claim.start)
    if not label or not (claim.is_bare or label[0][-1] != " "):
        return False
    name = re.escape(label[0].strip(" #-")) or "#"
    return bool(re.search(rf"(?i){name}[ #v@-]*{re.escape(claim.number)}(?!\d)", held))


def _number_fault(claim: Quantity, sources: list[Quantity], held: str) -> str:
    digits = {reading.digits for reading in claim.readings}
    for source in sources:
        if digits & {reading.digits for reading in source.readings}:
            return f"{claim.written} has another sign, scale or unit than the source's {source.written}"
    if figures(claim.number) <= figures(held):
        return f"{claim.written} is not in the quoted sentence or row; quote the one that gives it"
    return f"{shorten(claim.written, 40)} is not in the cited passages"


# Dates


class Day(NamedTuple):
    year: int | None
    month: int
    day: int


@lru_cache(maxsize=1024)
def _days_in(text: str) -> list[tuple[str, Day]]:
    """Return each date in a normalised text, as it is written and as a day."""
    days = []
    for spelling in _SPELLINGS:
        for found in spelling.finditer(text):
            month = int(found["month"]) if found["month"].isdigit() else MONTHS.get(found["month"].lower(), 0)
            year = int(f"20{found['year']}"[-4:]) if found["year"] else None  # "16" is 2016
            if 1 <= month <= 12 and 1 <= int(found["day"]) <= 31:
                days.append((found[1], Day(year, month, int(found["day"]))))
    return days


def states_date(day: str, passages: list[Passage]) -> bool:
    """Whether the passages give this ISO date, in any spelling or as their own date."""
    stated = _iso_day(day)
    return stated is not None and any(_states(stated, passage) for passage in passages)


def _states(day: Day, passage: Passage) -> bool:
    held = _held([passage])
    stated = {found for _, found in _days_in(f"{held} ; {passage.time[:10]}")}
    if day.year is None:
        return day in {found._replace(year=None) for found in stated}
    # A table's heading gives the day once, above its years. A person leaves out the current year.
    year_is_known = str(day.year) in figures(f"{held} {passage.time[:4]}")
    return day in stated or (year_is_known and day._replace(year=None) in stated)


def _date_faults(prose: str, passages: list[Passage]) -> list[str]:
    """Find impossible dates, and ones with day and month swapped. Any other may be a "yesterday" worked out."""
    faults = []
    for day in _ISO_DATE.findall(prose):
        swapped = f"{day[:4]}-{day[8:]}-{day[5:7]}"
        if any(swapped in passage.text for passage in passages) and not states_date(day, passages):
            faults.append(f"the date is {swapped} in the cited passages, not {day}")
        elif not _iso_day(day):
            faults.append(f"{day} is not a date")
    return faults


def _iso_day(text: str) -> Day | None:
    try:
        when = date.fromisoformat(text)
    except ValueError:
        return None
    return Day(when.year, when.month, when.day)


# Commands and identifiers


def _split_identifiers(text: str) -> tuple[list[str], list[str], str]:
    """A fact's code spans, the identifiers that it left outside backticks, and the prose without either."""
    text = re.sub(r"`(-?[\d.,]+\w{0,2})`", r"\1", text)  # a number is still a number in backticks
    code, prose = [span.strip() for span in _CODE.findall(text)], _CODE.sub(" ; ", text)
    tokens = (token.strip("*").rstrip(".:-/") for token in _TOKEN.findall(prose))
    names = [token for token in tokens if _IDENTIFIER_SHAPES.search(token)]
    for name in sorted(names, key=len, reverse=True):
        prose = prose.replace(name, " ; ")
    return code, names, prose


def _holds_code(code: str, source: str) -> bool:
    """Whether the source has this command or identifier, with any value where it has a `<placeholder>`."""
    code = code.removesuffix("()")
    column = _COLUMN.fullmatch(code)  # SQL seldom spells out `table.column`
    if column and re.search(rf"(?i)\b(from|join|table|table_info)\W+{column[1]}\b", source):
        return _holds(column[2], source)
    return _holds(code, source) or _holds(_LAYOUT.sub("", code), _LAYOUT.sub("", source))


def _nested_keys(text: str) -> Iterator[str]:
    """Yield each key in YAML, JSON or TOML with those that it is nested under, as in `server.tls.port`."""
    section, above, braces, indent = [], list[tuple[tuple[int, int], str]](), 0, 0
    for found in _STRUCTURE.finditer(f"\n{text}"):
        if found["section"]:
            section, above = [found["section"]], []
        elif found["key"]:
            depth = braces, 0 if braces else indent
            above = [*(one for one in above if one[0] < depth), (depth, found["key"])]
            yield ".".join([*section, *(key for _, key in above)])
        elif found["brace"]:
            braces += 1 if found["brace"] == "{" else -1
        else:
            indent = len(found[0])


def _holds(code: str, source: str) -> bool:
    ends: list[int] | None = None
    for piece in filter(None, _PLACEHOLDERS.split(code)):
        if piece == code or " " in code:
            is_flag = piece.rpartition(" ")[2].startswith("--")  # `--force` is not in `--force-with-lease`
            found = occurrences(piece, source)
            starts = [at for at in found if not (is_flag and source.startswith("-", at + len(piece)))]
        else:  # within one word, as in `test_<name>.py`, a placeholder may cut anywhere
            starts = [match.start() for match in re.finditer(re.escape(piece), source)]
        if ends is not None:
            starts = [at for at in starts if bisect_left(ends, at - LONGEST_VALUE) < bisect_right(ends, at)]
        ends = [at + len(piece) for at in starts]
    return ends != []
