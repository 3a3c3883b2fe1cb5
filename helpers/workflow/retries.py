"""What later runs try again. The store counts the tries of a job that kept no proposal, of a fact that has no
verdict, and of a passage that a model refused to read.
"""

from dataclasses import replace

from ..core.evidence import grade_of
from ..core.trust import is_unverified, trusted
from ..core.types import MODEL, Fact, Flag, Grade, Passage
from ..jobs import Job
from ..memory.store import Store
from .findings import Found
from .report import Report

ATTEMPTS = 3  # runs that try a job or a fact; one model is asked about a refused passage only once


def set_aside(store: Store, job: Job, cause: str) -> str:
    """Keep a refused job of one source from the same model. Returns the line for the report."""
    store.state.attempts.update({f"{job.task.model} {key}": 1 for key in job.new})
    retry = "it is not sent again, unless you run with --again or another model"
    return f"{job.new_passages()[0].source} was not read, because {cause}; {retry}"


def without_refused(store: Store, unread: list[list[Passage]], model: str) -> list[list[Passage]]:
    """Return each source's unread passages, less those that this model has refused."""
    tried = set(store.state.attempts)
    rest = ([passage for passage in source if f"{model} {passage.key}" not in tried] for source in unread)
    return [source for source in rest if source]


def refused_sources(store: Store) -> list[str]:
    """Name the sources with refused passages that no model has read since."""
    keys = [name.rpartition(" ")[2] for name in store.state.attempts if " " in name]
    return sorted({passage.source for passage in store.archive.passages(store.archive.still_unread(keys, MODEL))})


def without_fruitless(store: Store, found: Found, malformed: set[str], report: Report) -> Found:
    """Leave a job unread if all its proposals were malformed or rejected, until a few runs have tried it."""
    fruitful = {job.task.id for job in found.jobs_behind([*found, *(check.fact for check in found.checks)])}
    retried, report.notices, report.malformed_jobs = [], [], []
    for job in found.jobs:
        if job.new and job.task.id not in fruitful and job.task.id in malformed | found.faulted:
            tried = found.attempts[job.new[0]] = store.state.attempts.get(job.new[0], 0) + 1
            outcome = "it stays unread for the next run" if tried < ATTEMPTS else "given up on; --again reads it again"
            if job.task.id in malformed:
                report.malformed_jobs.append(f"every proposal from {job.task.about} was malformed: {outcome}")
            else:
                report.notices.append(f"every proposal from {job.task.about} was rejected: {outcome}")
            if tried < ATTEMPTS:
                retried.append(job)
    return replace(found.without(retried), retried=retried)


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
