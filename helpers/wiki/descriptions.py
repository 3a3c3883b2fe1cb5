"""A document's title, date and parties, as its extractor reads them. They are one checked fact on its page."""

from contextlib import suppress
from dataclasses import replace
from datetime import date

from ..core.evidence import Rejected
from ..core.evidence.literals import states_date
from ..core.lines import as_text
from ..core.schema import Citation, Shape
from ..core.text import normalise, shorten
from ..core.types import Fact, Flag
from ..jobs import Job
from ..memory.store import Store
from .forms import Description, description_in, document_of

MOST_PARTIES, LONGEST_NAME = 8, 120


class Opening(Shape):
    title: str
    date: str
    parties: list[str]
    evidence: list[Citation]


def as_fact(job: Job, opening: Opening) -> Fact:
    """The parts that the cited passages hold, as a fact for the verifier, or Rejected. The date must be in a quote."""
    fact = job.check("description", opening.evidence, literals=False)
    passages = [job.passages[one.passage] for one in opening.evidence]
    if len({passage.source for passage in passages}) > 1:
        raise Rejected("it cites more than one document")
    held = normalise(" ".join(f"{p.name} {p.place} {p.text}" for p in passages)).casefold()
    quotes = [replace(passages[0], text=one.quote, time="", name="", place="") for one in opening.evidence]

    def if_held(name: str) -> str:
        return shorten(name.strip(), LONGEST_NAME) if normalise(name).casefold() in held else ""

    day = date.fromisoformat(opening.date).isoformat() if states_date(opening.date, quotes) else ""
    description = Description(
        if_held(opening.title), day, list(filter(None, map(if_held, opening.parties[:MOST_PARTIES])))
    )
    if not any(description):
        raise Rejected("its title, date and parties are not in the quoted passages")
    fact.text = as_text(str(description))
    fact.flags.append(Flag.UNVERIFIED)
    return fact


def dated(facts: list[Fact]) -> list[Fact]:
    """The facts under their documents' dates, as the descriptions among them give those."""
    days = {}
    for fact in facts:
        if (description := description_in(fact.text)) and description.date:
            days[fact.evidence[0].source] = description.date
    return [_redated(fact, days) for fact in facts]


def _redated(fact: Fact, days: dict[str, str]) -> Fact:
    evidence = []
    for one in fact.evidence:
        day = days.get(one.source, "")
        evidence.append(one if one.time.startswith(day) else replace(one, time=day))
    return replace(fact, evidence=evidence, time=max(one.time for one in evidence))


def to_archive(store: Store) -> None:
    """Give search, and the next workers, the descriptions that the notes hold now."""
    documents = store.documents
    names = set(documents.names())
    for fact in store.facts():
        description = description_in(fact.text)
        if description and (name := document_of(fact, names)) and store.still_sourced(fact):
            with suppress(ValueError):  # someone has mistyped the date
                day = description.date and date.fromisoformat(description.date).isoformat()
                documents.describe(name, description.title, day, description.parties)
