"""Dreaming: finished transcripts in, true notes out. The phases of `Dream` are the whole pipeline."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..core.changeset import Changeset
from ..core.types import Flag
from ..engines.task import Task
from ..jobs import Job
from ..memory.policy import read_policy
from ..workflow import Workflow, verify
from ..workflow.findings import Findings
from ..workflow.intake import Sources
from . import analysis, mistakes, organizing, proposals, repeats, sharing


class Dream(Workflow):
    """`Dream(sources, store=folder).run()`. With `tidy`, it also merges and rechecks the notes already there."""

    Proposal = proposals.Proposal  # a team's subclass may add fields to it

    def __init__(self, sources: Sources = (), tidy: bool = False, **options: Any) -> None:
        super().__init__(sources, **options)
        self.tidy = tidy
        kinds = read_policy(self.store.path).kinds.values()
        self._kinds = {kind.name: kind.about for kind in kinds if kind.about}
        self._reply = proposals.Analysis if self.offline else proposals.analysis_with(self.Proposal, [*self._kinds])
        self.work = self  # copies of the 0.2.0 notebook say `dream.work.intake`
        self.phases = [self.read, self.analyze, self.verify, self.organize]

    def read(self) -> list[Job]:
        """Take in what is new, pack it into jobs and estimate the whole run. This costs nothing."""
        unread = self.take_in(self.intake.transcript_reader(self.store))
        jobs = self.plan(unread, self.task(""), partial(analysis.batches, self))
        if self.tidy and not self.offline:
            jobs += analysis.rechecks(self)
        later = [(self.settings.analyzer_model, verify.SHARE), (self.settings.organizer_model, organizing.SHARE)]
        self.estimate([*jobs, *repeats.comparisons(self, jobs)], later)
        return self._keep(self.read, jobs)

    def analyze(self, jobs: list[Job] | None = None) -> Findings:
        """Analyzers propose facts in parallel, and code checks their quotes. A rejected one gets a repair."""
        jobs = self._input_from(self.read, jobs)
        comparisons = repeats.comparisons(self, jobs)  # these look across sessions, for what people said again
        answered = self.run_jobs(
            [*jobs, *comparisons], partial(analysis.batches, self), partial(analysis.smaller, self)
        )
        found = analysis.check_replies(self, answered)
        # What could not be sent for comparison, as when the budget ran out, stays unread.
        unsent = {key for job in comparisons if job.task.id in self.runner.failures for key in job.compared}
        return self._keep(self.analyze, found.without([job for job in found.jobs if unsent.intersection(job.new)]))

    def verify(self, found: Findings | None = None) -> Findings:
        """A second reader says whether each fact's passages support it, and whose word it rests on."""
        found = verify.verify(self, self.still_open(self._input_from(self.analyze, found)), self.tidy)
        return self._keep(self.verify, analysis.credit_team_notes(found))

    def organize(self, found: Findings | None = None) -> Changeset:
        """The organizer merges, supersedes and files the facts, and code adds the lessons of repeated mistakes."""
        found = self.verify(self._input_from(self.verify, found))  # nothing unchecked gets past, and nothing twice
        candidates = [fact for fact in found if Flag.CANDIDATE in fact.flags]
        others = replace(found, facts=[fact for fact in found if Flag.CANDIDATE not in fact.flags])
        shared = sharing.share(self, candidates)
        changes = organizing.organize(self, others, self.tidy)
        changes.changes += shared
        self.report.recurred = mistakes.learn(self, changes)
        return self._keep(self.organize, changes)

    def what_is_left(self, changeset: Changeset, unread: set[str]) -> Changeset:
        return super().what_is_left(mistakes.still_due(self, changeset), unread)

    def task(self, material: str) -> Task:
        """Return the request that an analyzer would get for this material."""
        system = self.prompts.system("analyzer")
        for name, about in self._kinds.items():
            system += f"\nThe owner also wants facts of the kind `{name}`: {about}\n"
        return Task("transcript-analyzer", self.settings.analyzer_model, system, material, self._reply)
