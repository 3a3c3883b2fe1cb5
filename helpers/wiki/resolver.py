"""The wiki's resolver: works open questions by searching the whole corpus."""

from collections import Counter
from functools import partial

from ..core.lines import as_text
from ..core.schema import Shape
from ..core.text import block, pack, shorten
from ..core.types import Passage
from ..engines.runner import Reason
from ..engines.task import Task
from ..jobs import PASSAGE_BYTES, Job, weight, within
from ..workflow import Workflow
from .briefing import Briefing, subject_pages
from .extraction import Filed, WikiProposal
from .questions import Search

SHARE = 0.1  # of the new text, which one round may read; it may always read one batch
THIN = 3  # a page with fewer facts is worth another search
Queries = dict[str, list[str]]  # by question


class Result(Shape):
    question: int
    answered: bool
    queries: list[str]


class Resolution(Shape):
    facts: list[WikiProposal]
    results: list[Result]


def resolve(work: Workflow, briefing: Briefing, filed: Filed, rounds: int) -> Filed:
    """Round 0 takes the open questions, if anything is new. Later ones add thin pages, until one finds nothing."""
    if work.offline:
        return filed
    resolver, store = _Resolver(work, briefing, filed.continued()), work.store
    filed, log = resolver.filed, resolver.filed.questions.log
    room = max(PASSAGE_BYTES, SHARE * (sum(job.task.size for job in filed.jobs) or store.archive.size()))
    for round in range(0 if filed.jobs else 1, rounds):
        queries = {question: [question] for question in sorted(log, key=lambda question: len(log[question]["seen"]))}
        if round:
            queries |= {f"What else do the documents say about {name}?": [name] for name in resolver.thin_pages()}
        known = {fact.id for fact in (*filed, *store.facts())}
        for share in (0.7, 0.3):  # a reply holds an answer, or queries for a second look
            queries = resolver.look(resolver.search(queries, int(room * share)))
        if round and known >= {fact.id for fact in filed}:
            break
    work.report.rejected_in["resolve"] = filed.rejected
    return filed


class _Resolver:
    def __init__(self, work: Workflow, briefing: Briefing, filed: Filed) -> None:
        self.work, self.store, self.briefing, self.filed = work, work.store, briefing, filed
        self.thin_log: dict[str, Search] = {}  # questions about thin pages are not kept between runs

    def thin_pages(self) -> list[str]:
        counts = Counter(fact.note for fact in self.filed if self.filed.kinds[fact.id] != "term")
        counts.update(subject_pages(self.store.facts(), self.store.pages()))
        return sorted(name for name, count in counts.items() if count < THIN)

    def search(self, queries: Queries, room: int) -> dict[str, list[Passage]]:
        """For as many questions as there is room for, the best passages not yet seen."""
        wanted = {}
        for question, asked in queries.items():
            if room <= 0:
                break
            log = self._log_of(question)
            find = partial(self.store.search, project=self.work.settings.project, within="sources", count_use=False)
            hits = [hit for query in asked for hit in find(query, 1500)]
            log["searched"] = list(dict.fromkeys([*log["searched"], *map(as_text, asked)]))
            unseen = self.store.archive.passages(dict.fromkeys(hit.key for hit in hits if hit.key not in log["seen"]))
            if passages := within(unseen, 2500) or unseen[:1]:
                wanted[question] = passages
                room -= sum(map(weight, passages))
        return wanted

    def look(self, wanted: dict[str, list[Passage]]) -> Queries:
        """File what these passages settle. Returns the queries for another look."""
        groups, again = pack(wanted, lambda question: sum(map(weight, wanted[question])), PASSAGE_BYTES // 2), {}
        answered, left = self.work.run_each(list(groups), lambda group: self._job(group, wanted).task)
        for (question,), failure in left:
            self.work.leave_out(f"the question {shorten(question, 120)!r}", [], failure)
            if failure.reason == Reason.REFUSED:
                self._log_of(question)["seen"] += [passage.key for passage in wanted[question]]
        for group, reply in answered:
            facts = self.filed.add(self.work, [(self._job(group, wanted), reply.facts)])
            results = {result.question: result for result in reply.results}
            for number, question in enumerate(group, 1):
                self._log_of(question)["seen"] += [passage.key for passage in wanted[question]]
                result = results.get(number)
                if result and result.answered and facts:
                    self.filed.questions.log.pop(question, None)
                elif result and result.queries:
                    again[question] = result.queries[:2]
        return again

    def _job(self, questions: list[str], wanted: dict[str, list[Passage]]) -> Job:
        unique = {passage.key: passage for question in questions for passage in wanted[question]}
        numbered = dict(enumerate(sorted(unique.values(), key=lambda passage: passage.source), 1))
        listing = "\n".join(block(f"[question {number}]", question) for number, question in enumerate(questions, 1))
        material = f"{listing}\n{self.briefing.show(numbered)}"
        model, system = self.work.settings.analyzer_model, self.work.prompts.system("resolver", "filing")
        return Job(Task("wiki-resolver", model, system, material, Resolution, f"{len(questions)} questions"), numbered)

    def _log_of(self, question: str) -> Search:
        fresh = Search(sources=[], searched=[], seen=[])
        return self.filed.questions.log.get(question) or self.thin_log.setdefault(question, fresh)
