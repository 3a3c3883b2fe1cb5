"""Checks a fact's literals exactly: numbers against the quoted sentence or row, identifiers against the passages.

What a fact means is not decided here. That is left to the verifier.
"""

import re
from datetime import date

from ..text import normalise, shorten
from ..types import Passage
from .days import Day, days_in
from .identifiers import holds_code, split_identifiers
from .quantities import Quantity, agrees, declared, quantities
from .quotes import YEAR, find_quote, plain, quoted
from .units import MONTHS

_FIGURE = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)*")
_ISO_DATE = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?![\w-])")
_PERIOD = re.compile(r"\b(?:[QH][1-4]|[1-4][QH]|FY ?'?\d\d)(?:\d\d){0,2}\b")  # documents seldom spell these so
_LABEL = re.compile(r"(?:[A-Za-z]+-?|[A-Z][A-Za-z]* #?|#)$")  # what makes a number a name: utf-8, Section 7, #12


def figures(text: str) -> set[str]:
    """The numbers written in digits, each in one spelling."""
    return {re.sub(r"^0+(?=\d)|^(\d+)\.0+$", r"\1", number.replace(",", "")) for number in _FIGURE.findall(text)}


def literal_faults(text: str, cited: list[tuple[Passage, str]]) -> list[str]:
    """Why a fact's literals are not those of its passages and quotes, in words that a model can repair it from."""
    passages = [passage for passage, _ in cited]
    code, names, prose = split_identifiers(normalise(text))
    held = _held(passages)
    missing = [span for span in code if not holds_code(span, held)]
    missing += [name for name in names if not holds_code(name.lower(), held.lower())]  # any case, outside backticks
    faults = [f"`{name}` is not in the cited passages" for name in missing]
    faults += _date_faults(prose, passages)
    faults += number_faults(prose_of(text, passages), cited).values()
    return list(dict.fromkeys(faults))


def states_date(day: str, passages: list[Passage]) -> bool:
    """Whether the passages give this ISO date, in any spelling or as their own date."""
    stated = _iso_day(day)
    return stated is not None and any(_states(stated, passage) for passage in passages)


def _states(day: Day, passage: Passage) -> bool:
    held = _held([passage])
    stated = {found for _, found in days_in(f"{held} ; {passage.time[:10]}")}
    if day.year is None:
        return day in {found._replace(year=None) for found in stated}
    # A table's heading gives the day once, above its years. A person leaves out the current year.
    year_is_known = str(day.year) in figures(f"{held} {passage.time[:4]}")
    return day in stated or (year_is_known and day._replace(year=None) in stated)


def _held(passages: list[Passage]) -> str:
    """The passages' text, and what the worker was told about them."""
    about = [f"{p.name} ; {p.branch} ; {p.project}" for p in passages]
    about += [f"{p.place} ; {p.source} ; {p.time[:4]}" for p in passages if p.speaker == "document"]
    return " ; ".join([*(plain(passage.text) for passage in passages), *map(normalise, about)])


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


def number_faults(prose: str, cited: list[tuple[Passage, str]]) -> dict[Quantity, str]:
    """Each number in a text's `prose_of` that the quoted sentences and rows do not give, with the reason."""
    if not quantities(prose):
        return {}
    passages = [passage for passage, _ in cited]
    held = _held(passages)
    found = [quoted(quote, passage.text) for passage, quote in cited]
    statements = [statement for one in found for statement in one.statements]
    distinct = {(q.written, q.readings, q.sign): q for statement in statements for q in quantities(statement)}
    sources = list(distinct.values())
    # A heading gives its rows a period, such as "13 weeks", but no amounts.
    periods = [q for one in found for line in one.headings for q in quantities(line) if not _is_amount(q)]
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
    prose = _PERIOD.sub(" ; ", _ISO_DATE.sub(" ; ", split_identifiers(normalise(text))[2]))
    for written, day in days_in(prose):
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
