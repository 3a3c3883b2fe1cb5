"""The value that a pipeline's middle phases hand on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from ..core.evidence import Rejected
from ..core.types import Change, Fact
from ..jobs import Job


class Attempt:
    """Checks a worker's proposal with `as_fact`, and holds the fact or the fault that came of that."""

    def __init__(self, job: Job, proposal: Any, as_fact: Callable[[Job, Any], Fact | None]) -> None:
        self.job, self.proposal, self.as_fact = job, proposal, as_fact
        try:
            self.fact, self.fault = as_fact(job, proposal), ""
        except Rejected as reason:
            self.fact, self.fault = None, str(reason)


@dataclass
class Findings:
    """What workers found, as far as it has passed the checks. Iterating gives the facts."""

    jobs: list[Job] = field(default_factory=list)  # those that count as read once this is applied
    facts: list[Fact] = field(default_factory=list)
    checks: list[Change] = field(default_factory=list)  # confirmations of known facts, and doubts about them
    rejected: list[tuple[str, str]] = field(default_factory=list)  # by the latest phase: a proposal, and why
    unrepaired: dict[str, Attempt] = field(default_factory=dict, repr=False)  # still due a repair, by fact id
    faulted: set[str] = field(default_factory=set)  # ids of the tasks that had a proposal rejected
    retried: list[Job] = field(default_factory=list)  # every proposal of theirs was, so they are read again
    attempts: dict[str, int] = field(default_factory=dict)  # to be saved: see State.attempts
    verified: bool = False
    failures: list[str] = field(default_factory=list)  # the run's, so far

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)

    def __len__(self) -> int:
        return len(self.facts)

    def jobs_behind(self, facts: list[Fact]) -> list[Job]:
        cited = {evidence.key for fact in facts for evidence in fact.evidence}
        return [job for job in self.jobs if not cited.isdisjoint(job.new)]

    def without(self, jobs: list[Job]) -> Self:
        """These findings without some jobs, which then stay unread, and without what came of them."""
        ids, keys = {job.task.id for job in jobs}, {key for job in jobs for key in job.new}
        rest = [job for job in self.jobs if job.task.id not in ids]
        others = {key for job in rest for key in job.new}

        def stays(fact: Fact) -> bool:
            cited = {evidence.key for evidence in fact.evidence}
            return cited.isdisjoint(keys) or not cited.isdisjoint(others)

        checks = [check for check in self.checks if stays(check.fact)]
        return replace(self, jobs=rest, facts=list(filter(stays, self.facts)), checks=checks)


Found = TypeVar("Found", bound=Findings)
