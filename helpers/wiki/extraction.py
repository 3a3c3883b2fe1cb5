"""The extractors' phase: packs documents into jobs, and files the facts, questions and descriptions in the replies."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from textwrap import dedent
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from ..core.evidence import Rejected
from ..core.evidence.literals import find_quote, states_date
from ..core.examples import fold
from ..core.lines import as_field, as_text
from ..core.schema import Citation, Shape
from ..core.terms import DOT
from ..core.text import normalise, pack, shorten, slug, words
from ..core.types import Fact, Flag, Passage
from ..engines.task import Task
from ..jobs import HEADING_BYTES, Job, name_sources, weight
from ..sources.documents.code import code_blocks, fenced
from ..workflow import Workflow
from ..workflow.check import check_all, checked
from ..workflow.findings import Findings
from .briefing import Briefing
from .forms import DocumentInfo, description_in, page_of, quoted
from .questions import Questions
from .schema import heading_for

Kind = Literal["statement", "value", "example", "metric", "term"]
LONGEST_EXAMPLE = 2500  # characters
LONGEST_TERM = 400  # characters, before its quote
MOST_PARTIES, LONGEST_NAME = 8, 120
_ABSENCE = re.compile(r"(?i)\b(not|never) (been )?(disclose|state|mention)|\bundisclosed|\bno (information|mention)")


class WikiProposal(Shape):
    subject: str
    section: str = ""
    kind: Annotated[Kind, BeforeValidator(lambda kind: kind if kind in get_args(Kind) else "statement")]
    text: str
    as_of: str
    evidence: list[Citation]


class Opening(Shape):
    """A document's title, date and parties, which become one checked fact on its page."""

    title: str
    date: str
    parties: list[str]
    evidence: list[Citation]


class Extraction(Shape):
    documents: list[Opening] = []
    facts: list[WikiProposal]
    questions: list[str]


@dataclass
class Filed(Findings):
    """The wiki's findings."""

    questions: Questions = field(default_factory=Questions)
    kinds: dict[str, Kind] = field(default_factory=dict)  # by fact id
    homes: dict[str, str] = field(default_factory=dict)  # the page that each fact's words first went to, by fact id
    origins: dict[str, str] = field(default_factory=dict)  # the document behind each proposal, by its text
    parties: dict[str, list[str]] = field(default_factory=dict)  # by document

    def continued(self) -> "Filed":
        """A copy for the next phase to add to."""
        copy = replace(self, facts=list(self.facts), rejected=[], faulted=set(self.faulted))
        copy.questions = deepcopy(self.questions)  # the tables by fact are shared, since a later repair adds to them
        return copy

    def add(self, work: Workflow, proposed: Sequence[tuple[Job, list[WikiProposal]]]) -> list[Fact]:
        """File the proposals that pass code's check, and return them."""
        return check_all(work, proposed, partial(self._fact, work), self)

    def describe(self, work: Workflow, openings: Sequence[tuple[Job, Opening]]) -> None:
        """File the first description of each document that has none."""
        known = (fact for fact in work.store.facts() if description_in(fact.text) and work.store.still_sourced(fact))
        described = {evidence.source for fact in known for evidence in work.store.evidence(fact.id)}
        firsts = []
        for job, opening in openings:
            try:
                fact = _description(job, opening)
            except Rejected as reason:
                self.rejected.append((opening.title, str(reason)))
                continue
            document = fact.evidence[0].source
            if document not in described:
                described.add(document)
                self._place(fact, "term", "")
                firsts.append(fact)
        self.facts += work.wanted(firsts)

    def _fact(self, work: Workflow, job: Job, proposal: WikiProposal) -> Fact | None:
        """A contract's term is filed with its own words, and "not disclosed" as a question."""
        text, kind, subject = proposal.text, proposal.kind, as_field(proposal.subject.replace("·", " "))
        passages = [job.passages[one.passage] for one in proposal.evidence if one.passage in job.passages]
        self.origins[text] = passages[0].source if passages else ""
        quotes = " … ".join(quoted(citation.quote) for citation in proposal.evidence)
        cells = [cell.strip() for cell in text.replace("·", " ").split("|")]
        is_figure = kind == "metric" and len(cells) == 3 and all(cells)
        citations, code = _with_example(job, proposal.evidence) if kind == "example" else (proposal.evidence, "")
        if kind == "term":
            plain = shorten(normalise(text.replace("·", " ")).strip(" .:"), LONGEST_TERM)
            text = f"{plain} {quotes}" if ": " in plain else f"{plain}: {quotes}"
        elif kind == "value":
            text = normalise(text.replace("·", ","))  # these signs part a line's subject, label and quote
        elif is_figure:
            text = f"{cells[0]}{DOT}{cells[1].replace(': ', ' ')}: {cells[2]}"
        elif _ABSENCE.search(text) and not re.search(r"(?i)\b(not?|never|un\w+ed)\b", quotes):
            self.questions.add(f"Does any document settle this? {text}", job)
            return None
        fact = checked(work, job, text, citations, known=self._names(job, subject, self.origins[proposal.text]))
        fact.section = heading_for(proposal.section.partition(":")[0])
        if code:
            fact.text = f"{fact.text.rstrip(' .:')}: {code}"
        if subject and (kind == "term" or is_figure or (kind == "value" and ": " in text)):  # the verifier checks it
            fact.text = as_text(f"{subject}{DOT}{text}")
        if states_date(proposal.as_of, passages):
            fact.as_of = date.fromisoformat(proposal.as_of).isoformat()
        self._place(fact, kind, subject)
        return fact

    def _names(self, job: Job, subject: str, document: str) -> str:
        """Return the names that may stand for "the Company": the document's parties, and a subject that was shown."""
        return " ".join([*self.parties.get(document, []), *(one for one in subject.split() if one in job.task.prompt)])

    def _place(self, fact: Fact, kind: Kind, subject: str) -> None:
        """Name the fact's page. The same words about another contract or entity are another fact."""
        document = fact.evidence[0].source
        on_document = kind == "term" or not slug(subject)
        fact.note = page_of(document) if on_document else subject
        elsewhere = not self.homes.setdefault(fact.id, slug(fact.note)).startswith(slug(fact.note))
        if elsewhere and (on_document or not set(words(subject)) & set(words(fact.text))):
            fact.text = as_text(f"{as_field(fact.note)}: {fact.text}")
        self.kinds[fact.id] = "term" if on_document else kind
        self.origins[fact.text] = document


def _with_example(job: Job, citations: list[Citation]) -> tuple[list[Citation], str]:
    """Return the citations with the first quote from a block of code widened to all of it, and that block folded."""
    for one in citations:
        text = job.passages[one.passage].text if one.passage in job.passages else ""
        for opening, closing in code_blocks(text):
            code = dedent(text[opening.end() : closing.start()])
            if find_quote(one.quote, code):
                folded = fold(fenced(code, opening["info"].strip()))
                if len(code) > LONGEST_EXAMPLE or as_text(folded) != folded:
                    raise Rejected("its block of code cannot be copied; say the point in words, and quote the prose")
                whole = Citation(passage=one.passage, quote=code)
                return [whole if other is one else other for other in citations], folded
    return citations, ""


def _description(job: Job, opening: Opening) -> Fact:
    """Make a fact of the parts that the cited passages hold, or raise Rejected. The date must be in a quote."""
    fact = job.check("description", opening.evidence, literals=False)
    passages = [job.passages[one.passage] for one in opening.evidence]
    if len({passage.source for passage in passages}) > 1:
        raise Rejected("it cites more than one document")
    held = normalise(" ".join(f"{p.name} {p.place} {p.text}" for p in passages)).casefold()
    quotes = [replace(passages[0], text=one.quote, time="", name="", place="") for one in opening.evidence]

    def if_held(name: str) -> str:
        return shorten(name.strip(), LONGEST_NAME) if normalise(name).casefold() in held else ""

    day = date.fromisoformat(opening.date).isoformat() if states_date(opening.date, quotes) else ""
    parties = list(filter(None, map(if_held, opening.parties[:MOST_PARTIES])))
    description = DocumentInfo(if_held(opening.title), day, parties)
    if not any(description):
        raise Rejected("its title, date and parties are not in the quoted passages")
    fact.text = as_text(str(description))
    fact.flags.append(Flag.UNVERIFIED)
    return fact


def task(work: Workflow, material: str, about: str = "") -> Task[Extraction]:
    system = work.prompts.system("extractor", "filing")
    return Task("wiki-extractor", work.settings.analyzer_model, system, material, Extraction, about)


def batches(work: Workflow, briefing: Briefing, unread: list[list[Passage]]) -> list[Job]:
    jobs, most = [], briefing.batch_bytes
    parts = (part for document in unread for part in pack(document, weight, most))
    for batch in pack(parts, lambda part: HEADING_BYTES + sum(map(weight, part)), work.batch_bytes or most):
        passages = dict(enumerate((passage for part in batch for passage in part), 1))
        extracting = task(work, briefing.show(passages), name_sources(passages.values()))
        jobs.append(Job(extracting, passages, new=[passage.key for passage in passages.values()]))
    return jobs


def file_replies(work: Workflow, answered: list[tuple[Job, Extraction]]) -> Filed:
    store, pages = work.store, work.store.pages()
    homes = {fact.id: slug(pages[fact.note].name) for fact in store.facts() if store.still_sourced(fact)}
    filed = Filed([job for job, _ in answered], questions=Questions.of(store), homes=homes)
    filed.parties = {name: document.parties for name, document in store.archive.documents().items()}
    filed.describe(work, [(job, opening) for job, reply in answered for opening in reply.documents])
    filed.add(work, [(job, reply.facts) for job, reply in answered])
    for job, reply in answered:
        for question in reply.questions:
            filed.questions.add(question, job)
    work.report.rejected_in["extract"] = filed.rejected
    return filed
