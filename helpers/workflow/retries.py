"""What later runs try again: a job that kept none of its proposals, and a stored fact that has no verdict."""

from dataclasses import replace

from ..core.evidence import grade_of
from ..core.trust import is_unverified, trusted
from ..core.types import Fact, Flag, Grade
from ..memory.store import Store
from . import Found, Workflow
from .report import Barren

ATTEMPTS = 3  # runs that try either


def without_barren(work: Workflow, found: Found) -> Found:
    """A job whose every proposal was malformed or rejected stays unread, until a few runs have tried it."""
    fruitful = {job.task.id for job in found.jobs_behind([*found, *(check.fact for check in found.checks)])}
    barren, work.report.barren = [], []
    for job in found.jobs:
        malformed = bool(work.runner.malformed.get(job.task.id))
        if job.new and job.task.id not in fruitful and (malformed or job.task.id in found.faulted):
            tried = found.attempts[job.new[0]] = work.store.state.attempts.get(job.new[0], 0) + 1
            work.report.barren.append(Barren(job.task.about, malformed, given_up=tried >= ATTEMPTS))
            if tried < ATTEMPTS:
                barren.append(job)
    return replace(found.without(barren), barren=barren)


def due_a_verdict(store: Store, tidy: bool) -> list[Fact]:
    """The stored facts that never got one, with their evidence. With `tidy`, also those that format 1 barred."""
    facts = []
    for fact in store.facts():
        if not fact.grade or trusted(fact.without(Flag.DISPUTED)):
            continue
        limit = ATTEMPTS if Flag.UNVERIFIED in fact.flags else int(tidy)
        if limit and store.state.attempts.get(fact.id, 0) < limit:
            fact.evidence = store.evidence(fact.id)[-3:]
            passages = store.archive.passages(evidence.key for evidence in fact.evidence)
            if is_unverified(fact) or any(grade_of(passage) != Grade.CLAIMED for passage in passages):
                facts.append(fact)
    return facts
