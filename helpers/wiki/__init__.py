"""The knowledge wiki: documents in, a small map of checked facts out. The phases of `Wiki` are the whole pipeline."""

from functools import partial
from typing import Any

from ..core.changeset import Changeset
from ..core.errors import DreamError
from ..core.types import Source
from ..jobs import Job
from ..workflow import Workflow, verify
from ..workflow.intake import Sources
from ..workflow.report import Report
from . import extraction, fitting, organizing, resolver, tracking
from .briefing import Briefing
from .extraction import Filed
from .questions import Questions

BRIEF, COST_OF_LENGTH = 0.1, 8  # for the estimate: past this share of the text, the cost grows this fast with it


class Wiki(Workflow):
    """`Wiki(documents, store=folder).run()`. `rounds` is how many passes the resolver may make.

    With `add`, the documents may be from another folder than those that the wiki was built from.
    """

    briefing: Briefing  # from `read` on

    def __init__(self, sources: Sources = (), rounds: int = 1, add: bool = False, **options: Any) -> None:
        super().__init__(sources, **options)
        self.rounds, self.add = rounds, add
        self._planned: list[str] = []  # the pages that a model named when it fitted the schema
        self.phases = [self.read, self.fit, self.extract, self.resolve, self.verify, self.organize]

    def read(self) -> list[Job]:
        """Take in what is new, pack it into jobs and estimate the whole run. This costs nothing."""
        self._to_read = tracking.take_in(self, self.add)
        schema, self._may_fit = fitting.choose(self)
        if not self.dry_run:
            self._embed()
        return self._keep(self.read, self._pack(Briefing(self.store, schema, self._planned)))

    def _pack(self, briefing: Briefing) -> list[Job]:
        """Return the jobs under this briefing, and estimate their cost."""
        self.briefing = briefing
        jobs = self.plan(self._to_read, extraction.task(self, ""), partial(extraction.batches, self, briefing))
        worker, organizer = self.settings.analyzer_model, self.settings.organizer_model
        later = [(worker, resolver.SHARE * self.rounds), (worker, verify.SHARE), (organizer, organizing.SHARE)]
        self.estimate(jobs, later, fuller=1 + (briefing.schema.share - BRIEF) * COST_OF_LENGTH)
        return jobs

    def fit(self, jobs: list[Job] | None = None) -> list[Job]:
        """Give a new wiki its `_schema.md`, which a model fits to the documents. Returns the jobs under it."""
        jobs = self._input_from(self.read, jobs)
        if jobs and not self.offline and self._may_fit:
            self.runner.afford(self.report.estimate_usd)
            schema, self._planned = fitting.fit(self, self.briefing.schema, self._to_read)
            self._may_fit = False
            jobs[:] = self._pack(Briefing(self.store, schema, self._planned))  # in place, as `read` keeps this list
        fitting.save(self.store, self.briefing.schema, self._may_fit)
        return self._keep(self.fit, jobs)

    def _embed(self) -> None:
        try:
            self.store.embed(self.settings.embedding_model, self.runner.progress)
        except DreamError as error:
            if self.settings.embedding_model:
                raise
            self.report.extra["search_by_meaning"] = str(error)  # nobody asked for it by name, so the run goes on

    def extract(self, jobs: list[Job] | None = None) -> Filed:
        """One extractor a batch files facts and raises open questions."""
        jobs = self.fit(jobs)
        answered = self.run_jobs(jobs, partial(extraction.batches, self, self.briefing))
        return self._keep(self.extract, extraction.file_replies(self, answered))

    def resolve(self, filed: Filed | None = None) -> Filed:
        """Search the whole corpus for each open question."""
        filed = self.still_open(self._input_from(self.extract, filed))
        return self._keep(self.resolve, resolver.resolve(self, self.briefing, filed, self.rounds))

    def verify(self, filed: Filed | None = None) -> Filed:
        """A reader who sees only each fact and its passages says whether they support it."""
        filed = self.still_open(self._input_from(self.resolve, filed))
        # A wiki's reader trusts every page, so there is no place for a fact without a verdict.
        return self._keep(self.verify, verify.verify(self, filed, strict=True))

    def analyze(self, filed: Filed | None = None) -> Filed:
        """Another name for `verify`."""
        return self.verify(filed)

    def organize(self, filed: Filed | None = None) -> Changeset:
        """The organizer merges pages and aliases and settles amendments."""
        filed = self.verify(self._input_from(self.verify, filed))  # nothing unchecked gets past, and nothing twice
        changes = organizing.organize(self, self.briefing.schema, filed)
        if not self.runner.failures:  # or the next run, which reads what failed, could not name it
            changes.spent.append(self.store.state.versions.name)
        return self._keep(self.organize, changes)

    def apply(self, changes: Changeset | None = None, review: bool = False) -> Report:
        """Write the changes as one unit and rebuild the pages for people, or with `review` hold them for later."""
        report = super().apply(changes, review)
        size = sum(len(text.encode()) for text in self.store.files().values())
        report.extra["size_ratio"] = round(size / max(self.store.archive.size(), 1), 3)
        return report

    @property
    def documents(self) -> dict[str, Source]:
        return self.store.archive.documents()

    @property
    def resolver(self) -> Questions:
        """The questions that the extractors have left for the resolver."""
        return self.result_of(self.extract).questions
