"""Each deal's current terms, with the amendment that set them."""

from collections import Counter
from dataclasses import dataclass

from ...core.lines import as_text
from ...core.terms import term_in
from ...core.text import digest, grouped, slug
from ...core.types import Fact, Listing
from ..schema import TERMS
from .library import Library, caveat
from .markdown import link, pages, row, section

COLUMNS = ("Term", "Now", "Set by", "Before")


@dataclass
class Deal:
    """A contract and the documents that amend it."""

    documents: list[str]  # the earliest first
    terms: list[Fact]  # the amended ones first
    amended: list[Fact]
    name: str = ""
    path: str = ""


def find(library: Library) -> list[Deal]:
    """Documents are one deal if a term of one replaced a term of the other, or if their terms name the same deal."""
    terms = [fact for fact in library.facts if library.is_on_document(fact) and term_in(fact.text).value]
    by_document = grouped(terms, library.document_of)
    families, namesakes = {name: {name} for name in by_document}, _namesakes(library, by_document)
    for name, own in by_document.items():
        amended = {library.document_of(old) for term in own for old in library.before(term)}
        family = families[name].union(*(families.get(other, {other}) for other in {*amended, namesakes[name]}))
        families |= dict.fromkeys(family, family)
    deals = []
    for names in sorted({tuple(sorted(family)) for family in families.values()}):
        documents = sorted(names, key=lambda name: min((term.time for term in by_document[name]), default=""))
        terms = [term for name in documents for term in by_document[name]]
        terms.sort(key=lambda term: not library.before(term))
        deals.append(Deal(documents, terms, list(filter(library.before, terms)), _name(terms) or as_text(documents[0])))
    return _tell_apart(deals, library)


def _namesakes(library: Library, by_document: dict[str, list[Fact]]) -> dict[str, str]:
    """For each document, the first that has the same deal's name and parties.

    One that names only some of a contract's parties, as a press release does, reports on that contract.
    """
    keys = {}
    for name, terms in by_document.items():
        parties = library.documents[name].parties if name in library.documents else []
        keys[name] = slug(_name(terms)), frozenset(map(slug, parties))
    firsts = {key: name for name, key in reversed(keys.items()) if all(key)}
    namesakes = {}
    for name, (deal, own) in keys.items():
        same_name = {first: theirs for (other, theirs), first in firsts.items() if other == deal and len(theirs) > 1}
        contracts = [first for first, theirs in same_name.items() if len(own) < 2 or own < theirs]
        namesakes[name] = contracts[0] if len(contracts) == 1 else firsts.get((deal, own), name)
    return namesakes


def _name(terms: list[Fact]) -> str:
    return Counter(term_in(term.text).deal for term in terms).most_common(1)[0][0]


def _tell_apart(deals: list[Deal], library: Library) -> list[Deal]:
    """Give each deal its path. Deals of one name are told apart by their first documents."""
    counts = Counter(slug(deal.name) for deal in deals)
    for deal in deals:
        deal.path = f"_terms-{slug(deal.name)}.md"
        if counts[slug(deal.name)] > 1:
            deal.path = f"_terms-{slug(deal.name)}-{digest(deal.documents[0], size=4)}.md"
            deal.name += f" ({as_text(deal.documents[0])})"
        if TERMS not in library.schema.tables:
            deal.path = deal.terms[-1].note
    return deals


def _row(library: Library, fact: Fact) -> str:
    """The label leads to the page with the contract's own words. Only an amended term has earlier values."""
    term, earlier = term_in(fact.text), library.before(fact)
    set_by = library.cite(fact) + (f", {fact.time}" if earlier and fact.time else "")
    before = ["; ".join(fullest([term_in(old.text).value for old in earlier]))] if earlier else []
    return row([link(library.label_of(fact), fact.note), term.value + caveat(fact), set_by, *before])


def fullest(values: list[str]) -> list[str]:
    """Without those that are only a shorter wording of another."""
    wordings = {value: {word.rstrip(",;.") for word in value.split()} for value in values}
    return [value for value, own in wordings.items() if not any(own < other for other in wordings.values())]


def page(library: Library, deal: Deal) -> list[Listing]:
    sources = ", ".join(map(library.open, deal.documents))
    opening = [f"From {sources}. Each term's name leads to the contract's own words."]
    rows, amended = [_row(library, term) for term in deal.terms], len(deal.amended)
    blocks = [opening, *section("Amended", rows[:amended], COLUMNS)]
    blocks += section("Other terms" if amended else "", rows[amended:], COLUMNS[:-1])
    title = f"{deal.name}: current terms"
    return pages(deal.path, title, title, "current terms", blocks)
