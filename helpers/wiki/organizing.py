"""Settles the filed facts against each other and the notes, and gives each a page: its document's or its subject's."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from ..core.changeset import Changeset
from ..core.evidence import place_of
from ..core.terms import term_in, value_in
from ..core.text import slug, words
from ..core.types import Change, Fact, Flag, Grade, Page
from ..engines.task import Task
from ..memory.store import Store
from ..workflow import Workflow
from ..workflow.organize import NEAREST, NoteSummary, Organization, Organized, Organizer
from . import tracking
from .extraction import Filed
from .forms import address, description_in, page_in, page_of
from .pages import NAMED
from .schema import DOCUMENTS, Schema, kind_named

SHARE = 0.12  # for the estimate: what organizers read, as a share of what extractors do
DESCRIPTIONS = "Dates and parties"  # one page for all the documents, most of which would have nothing else


class Entity(NoteSummary):
    kind: str = ""
    aliases: list[str]


Organizing = Organization[Entity, Literal["duplicate", "supersede", "conflict"]]


class _Organizer(Organizer):
    """A long contract's terms fill several tasks, so a term is also shown the earlier ones that it may amend."""

    def __init__(self, work: Workflow, schema: Schema, facts: list[Fact]) -> None:
        system = f"{work.prompts.system('wiki_organizer')}\nThe kinds of page are: {'; '.join(schema.kinds)}."
        blank = Task("wiki-organizer", work.settings.organizer_model, system, "", Organizing)
        topics = {page.topic for page in work.store.pages().values()} - {DOCUMENTS}
        super().__init__(work, blank, lambda facts, first: {}, longest=240, topics=topics)
        self.parties = {name: set(map(slug, one.parties)) for name, one in work.store.archive.documents().items()}
        self.terms: dict[str, list[Fact]] = defaultdict(list)
        self.deals: set[tuple[str, str]] = set()  # a deal's name, and a document that has terms of it
        for fact in facts:
            if description := description_in(fact.text):
                self.parties[fact.evidence[0].source] |= set(map(slug, description.parties))
            elif term := value_in(fact.text):
                self.deals.add((term.deal, fact.evidence[0].source))
                self.terms[fact.evidence[0].source].append(fact)

    def _nearest(self, proposals: list[Fact]) -> list[Fact]:
        return [*(other for fact in proposals for other in self._amendable(fact)), *super()._nearest(proposals)]

    def _amendable(self, fact: Fact) -> list[Fact]:
        """This run's terms with the most alike label, from earlier documents about the same deal or parties."""
        document, term = fact.evidence[0].source, term_in(fact.text)
        label, earlier = _label_words(fact.text), []
        for name, terms in self.terms.items():
            is_related = len(self.parties[name] & self.parties[document]) > 1 or (term.deal, name) in self.deals
            if name != document and is_related:
                earlier += [other for other in terms if other.time <= fact.time]

        def likeness(other: Fact) -> float:
            theirs = _label_words(other.text)
            return len(label & theirs) / max(len(label | theirs), 1)

        return sorted((other for other in earlier if likeness(other) > 0.3), key=likeness, reverse=True)[:NEAREST]


@lru_cache(maxsize=50_000)  # each term is compared with every other of its deal
def _label_words(text: str) -> frozenset[str]:
    return frozenset(words(term_in(text).label))


def organize(work: Workflow, schema: Schema, filed: Filed) -> Changeset:
    facts = _dated(filed.facts)
    organizer = _Organizer(work, schema, facts)
    organized = organizer.run([fact for fact in facts if not description_in(fact.text)], [])
    done = filed.without(filed.jobs_behind(organized.unanswered))
    described = [Change("add", fact) for fact in _dated(done.facts) if description_in(fact.text)]
    organized.changes[:0] = described
    pages = _lay_out(work.store, schema, filed, organized)
    read = set(work.read_in(done))
    still_open = filed.questions.about(work.store.archive.documents())
    rejected = [filed.origins.get(text, "") for text, _ in work.report.rejected]
    merged = _rival_amendments(work.store)
    return work.changeset(
        done,
        changes=[*merged, *filed.checks, *organized.changes, *_withdrawals(work, organized.changes, read)],
        pages=pages,
        save={work.store.state.questions.name: still_open.log, **tracking.with_rejections(work.store, rejected, read)},
    )


def _dated(facts: list[Fact]) -> list[Fact]:
    """Return the facts under their documents' dates, as the descriptions among them give those."""
    days, dated = {}, []
    for fact in facts:
        if (description := description_in(fact.text)) and description.date:
            days[fact.evidence[0].source] = description.date
    for fact in facts:
        evidence = []
        for one in fact.evidence:
            day = days.get(one.source, "")
            evidence.append(one if one.time.startswith(day) else replace(one, time=day))
        dated.append(replace(fact, evidence=evidence, time=max(one.time for one in evidence)))
    return dated


def _lay_out(store: Store, schema: Schema, filed: Filed, organized: Organized) -> list[Page]:
    """Point each change's fact at its page, and return the pages. Only a page that gets a fact is written."""
    documents, pages = store.documents.by_name(), dict[str, Page]()
    described = {fact.evidence[0].source: found for fact in filed if (found := description_in(fact.text))}
    sections = {slug(section): section for section in schema.sections_of("")}
    for change in organized.changes:
        fact, kind = change.fact, filed.kinds.get(change.fact.id)
        if not kind:  # it is on a page already, and has only now been verified
            continue
        document = documents[fact.evidence[0].source]
        if path := address(document, store.path):
            fact.link = path + page_in(fact, document.name, path)
        fact.section = sections.get(slug(fact.section), "")
        if description_in(fact.text):
            fact.note = DESCRIPTIONS
            pages[fact.note] = Page(fact.note, "What the documents say of themselves", fact.project, DOCUMENTS)
            continue
        if kind == "term":
            fact.note = page_of(document.name)
            given = described.get(document.name, document)
            parties = given.parties or document.parties
            about = "; ".join(filter(None, [given.title or document.title, fact.time[:10], *parties]))
            page = Page(fact.note, about, fact.project, DOCUMENTS, links=list(parties), sections=schema.sections_of(""))
            pages.setdefault(fact.note, page)
            change.action = "add" if change.action == "duplicate" else change.action
            continue
        entity = organized.pages.get((fact.project, fact.note)) or Page(fact.note, project=fact.project)
        if f"{slug(entity.name)}.md" in NAMED:
            fact.note = f"{entity.name} topic"
        topic = kind_named(entity.topic) if kind_named(entity.topic) in schema.kinds else next(iter(schema.kinds))
        entity = replace(entity, name=fact.note, topic=topic, sections=schema.sections_of(topic))
        entity = pages.setdefault(fact.note, entity)
        entity.links.append(page_of(document.name))
    return list(pages.values())


def _rival_amendments(store: Store) -> list[Change]:
    """Two clones may each have replaced one fact. The later document holds; if neither is later, they disagree."""
    changes = []
    for ids in store.rivals():
        *others, latest = sorted((fact for fact in store.facts() if fact.id in ids), key=lambda f: (f.time, f.id))
        for other in others:
            if other.source == latest.source:  # both clones read it, and worded it differently
                changes.append(Change("fold", latest, [other.id]))
            elif other.time and other.time < latest.time:
                changes.append(Change("supersede", latest, [other.id]))
            elif Flag.DISPUTED not in other.flags:
                changes.append(Change("conflict", latest, [other.id]))
    return changes


def _withdrawals(work: Workflow, changes: list[Change], read: set[str]) -> list[Change]:
    """These come last: a fact that an edited document still states has been cited afresh by then."""
    store = work.store
    # The first release filed lines from documents by rule. Sessions' lines that share the folder are not ours.
    picked = {fact.id: fact for fact in store.facts() if Flag.RULE_PICKED in fact.flags and fact.grade == Grade.STATED}
    orphans = [] if work.runner.failures else [fact for fact in store.orphans() if fact.id not in picked]
    orphans = tracking.without_the_undone(work, orphans)
    withdrawals = [
        *(Change("withdraw", fact, [id], "a rule picked it, and no model read it") for id, fact in picked.items()),
        *(Change("withdraw", fact, [fact.id]) for fact in tracking.outdated(work, read)),
        *(_rehome(store, fact) for fact in orphans),
    ]
    restated = {change.fact.id for change in changes}
    restated |= {id for change in changes if change.action == "duplicate" for id in change.targets}
    return [change for change in withdrawals if change.fact.id not in restated]


def _rehome(store: Store, fact: Fact) -> Change:
    """Cite another document that says the fact, if there is one; otherwise it is withdrawn."""
    for evidence in store.evidence(fact.id):
        for passage in store.archive.passages([evidence.key]):
            found = replace(fact, source=place_of(passage), time=passage.time, evidence=[evidence])
            return Change("confirm", found, [fact.id])
    return Change("withdraw", fact, [fact.id])
