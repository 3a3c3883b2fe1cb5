"""Dreaming: finished transcripts in, true notes out. `Dream.run` is the whole pipeline."""

from functools import partial
from typing import Any

from ..core.changeset import Changeset
from ..engines.task import Task
from ..jobs import Job
from ..sources.transcripts import TranscriptReader
from ..workflow import Workflow, verify
from ..workflow.findings import Findings, Results
from ..workflow.intake import Sources
from ..workflow.report import Report
from . import analysis, mistakes, organizing, planning, tidying


class Dream:
    """`Dream(sources, store=folder).run()`. With `tidy`, it also merges and rechecks the notes already there.

    A phase that is called without its argument takes the latest result of the phase before it.
    """

    def __init__(self, sources: Sources = (), tidy: bool = False, **options: Any) -> None:
        self.work = work = Workflow(sources, **options)
        self.settings, self.store, self.client, self.engine = work.settings, work.store, work.client, work.engine
        self.tidy = tidy
        self.results = Results(self.read, self.analyze, self.verify, self.organize)

    def run(self, review: bool = False) -> Report:
        if self.work.dry_run:
            self.read()
            return self.report
        with self.store.lock():
            jobs = self.read()
            found = self.analyze(jobs)
            found = self.verify(found)
            changes = self.organize(found)
            return self.apply(changes, review)

    def read(self) -> list[Job]:
        """Take in what is new, pack it into jobs and estimate the whole run. This costs nothing."""
        unread = self.work.take_in(TranscriptReader.from_settings(self.settings))
        jobs = self.work.plan(unread, self.task(""), partial(planning.batches, self.work))
        if self.tidy and not self.work.offline:
            jobs += tidying.rechecks(self.work)
        later = [(self.settings.analyzer_model, verify.SHARE), (self.settings.organizer_model, organizing.SHARE)]
        self.work.estimate(jobs + mistakes.model_jobs(self.work, jobs), later)
        return self.results.keep(self.read, jobs)

    def analyze(self, jobs: list[Job] | None = None) -> Findings:
        """Analyzers propose facts in parallel, and code checks their quotes. A rejected one gets a repair."""
        jobs = self.results.of(self.read, jobs)
        ahead = [job.task for job in mistakes.model_jobs(self.work, jobs)]  # `organize` then need not wait for these
        answered = self.work.answer(jobs, partial(planning.batches, self.work), ahead)
        return self.results.keep(self.analyze, analysis.check_replies(self.work, answered))

    def verify(self, found: Findings | None = None) -> Findings:
        """A second reader says whether each fact's passages support it, and whose word it rests on."""
        found = verify.verify(self.work, self.work.still_open(self.results.of(self.analyze, found)), self.tidy)
        return self.results.keep(self.verify, analysis.credit_team_notes(found))

    def organize(self, found: Findings | None = None) -> Changeset:
        """The organizer merges, supersedes and files the facts, and code adds the lessons of repeated mistakes."""
        found = self.verify(self.results.of(self.verify, found))  # nothing unchecked gets past, and nothing twice
        lessons, pages = mistakes.learn(self.work, found.jobs, self.tidy)
        changes = organizing.organize(self.work, found, self.tidy)
        changes.changes += lessons
        changes.pages += pages
        return self.results.keep(self.organize, changes)

    def apply(self, changes: Changeset | None = None, review: bool = False) -> Report:
        """Write the changes as one unit, or with `review` hold them for `dream apply`."""
        return self.work.apply(self.results.of(self.organize, changes), review)

    def task(self, material: str) -> Task:
        """The request that an analyzer would get for this material."""
        return analysis.task(self.work, material)

    @property
    def report(self) -> Report:
        return self.work.report
