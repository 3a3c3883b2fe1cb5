"""A notebook's set-up: the reader's own data in their store, or else the sample in a scratch one."""

import glob
import os
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..ask import Answer, ask, ask_each, load_questions
from ..ask.each import Table
from ..core.errors import DreamError, UsageError
from ..core.settings import WORKER, Settings
from ..core.types import Json
from ..core.users import user_key
from ..evaluate import Scores
from ..memory.store import Store
from ..show import progress
from ..show.view import plain, set_label
from ..workflow.client import model_client, sync
from ..workflow.regression import Check, load_checks, run_checks
from ..workflow.report import Report
from .deciding import Decision, DecisionCell
from .origin import READ_CELL, SET_UP_CELL, Origin, set_ups, why_outdated
from .recipes import DREAMING, SAMPLE, WIKI, Recipe, choose, typed

if TYPE_CHECKING:
    from anthropic import Anthropic

    from ..engines.recorded import Recordings

__all__ = ["DREAMING", "SAMPLE", "WIKI", "Setup", "start", "typed"]
LESSON_USD = 0.02  # the most that the small dream can cost
AGENT_USD = 0.3  # and the most that a cell of the SQL agent can
AGENT_FILES = {"memory.log": "logs/*", "Dream": "memory/*.md"}  # what each call leaves
NO_MODEL = "No model ran, so this is only what code can quote and count."


@dataclass(frozen=True)
class Setup:
    """Sources and store are chosen together and never change, so no order of cells mixes the sample with real notes."""

    sources: list[str]
    settings: Settings
    client: "Anthropic | None"
    checks: list[Check]
    origin: Origin
    sample: Recipe | None = None  # None for the reader's own data
    recordings: "Recordings | None" = None  # they answer the sample when there is no key
    decision_cell: DecisionCell = field(default_factory=DecisionCell)
    scores: Scores = field(default_factory=Scores)  # the wiki's latest

    @property
    def is_recorded(self) -> bool:
        return self.recordings is not None

    @property
    def is_offline(self) -> bool:
        return not self.client and self.settings.engine in ("", "offline")

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `Dream` and `Wiki`."""
        self.origin.check()
        origin = Origin(self.origin.notebook, READ_CELL, "PROMPTS", "ROUNDS")

        def guard(report: Report, for_a_phase: bool) -> None:
            origin.check()
            self.origin.check()
            if why := why_outdated(report, for_a_phase):
                (self.origin if self.sample else origin).stop(why)  # only the set-up makes the sample unread again

        options = {"settings": self.settings, "client": self.client, "progress": progress(), "guard": guard}
        return options | {"batch_bytes": self.sample.batch_bytes if self.sample else 0}

    @property
    def store(self) -> Store:
        self.origin.check()
        return Store(self.settings.store, create=True)

    @property
    def all_files(self) -> list[str]:
        """The sources that are on this machine, with the part of the sample that arrives later."""
        self.origin.check()
        if self.sample:
            return [*self.sample.first, *self.sample.later]
        return [source for source in self.sources if os.path.exists(os.path.expanduser(source))]

    def on_sample(self, why: str, needs_model: bool = False, dollars: float = LESSON_USD) -> bool:
        """Whether a cell that is about the sample can run. If it cannot, this says why."""
        self.origin.check()
        if not self.sample:
            print(f"Skipped on your own data, because {why}.")
        elif needs_model and not self.client:
            print(f"Skipped, because this cell calls the SDK and the engine is {self.settings.engine}.")
        else:
            return not needs_model or self.can_afford(dollars)
        return False

    def can_run_agent(self, after: str = "") -> bool:
        """Whether a cell of the sample SQL agent can run, which may be only `after` the cell with this call."""
        if not self.on_sample("this agent belongs to the sample", needs_model=True, dollars=AGENT_USD):
            return False
        if is_early := after and not glob.glob(f"{self.settings.store}-agent/{AGENT_FILES[after]}"):
            print(f"Skipped until the cell above that calls `{after}` has succeeded.")
        return not is_early

    def replayed(self, tool: Callable[..., Json]) -> Callable[..., Json]:
        """Return the tool, or with recordings its recorded results, since each SQLite prints numbers in its own way."""
        return self.recordings.tool_result if self.recordings else tool

    def can_afford(self, dollars: float) -> bool:
        """Whether the budget covers a cell that calls the SDK itself. If it does not, this says so."""
        self.origin.check()
        if dollars <= self.settings.budget_usd:
            return True
        print(f"Skipped, because this cell may spend ${dollars:.2f}, which is more than the budget.")
        return False

    def ready_for_more(self, why: str) -> bool:
        """Whether the sample's later part can be read now."""
        if not self.on_sample(why) or not self.sample:
            print(f"After you add, change or remove a source, run again from {READ_CELL}.")
            return False
        store, later = self.store, Path(self.sample.later[0]).resolve()
        is_undone = any(step.state == "undone" for step in store.journal.steps_after(0))
        if store.waiting():
            print("Skipped until you have approved or declined the changes above.")
        elif not store.journal.last_number():
            print("Skipped until the cell that calls `apply` has been run.")
        elif self.is_recorded and (is_undone or not all(one.is_kept for one in store.decisions_after(0))):
            print("Skipped, because the replies were recorded with all the changes above applied.")
        elif any(later in Path(path).parents for path in store.archive.stamps()):
            print("Skipped, because this has been read already. Run All starts the sample afresh.")
        else:
            return True
        return False

    def decide(self, decision: Decision) -> str:
        """Show what can be approved, declined or undone, and do so if `decision` came after that. Returns the diff."""
        store = self.store
        before = store.journal.last_number()
        diff = self.decision_cell.run(store, decision)
        if self.settings.store_id and store.journal.last_number() != before:
            _, problems = sync(store, self.settings, self.client, "push")
            if problems:
                raise DreamError(f"the notes were changed here, but not on the platform: {problems[0]}")
        return diff

    def audience(self, project: str = "", user: str = "") -> tuple[str, str | None]:
        """The project and the end user to look at. With neither named, it is the project with the most facts."""
        store = self.store
        project, projects = store.project_named(project), store.projects()
        if user:
            is_known = user_key(user) in store.scopes()
            print(f"Showing user {user!r}." if is_known else f"This store has no user {user!r}. Ids are exact.")
            return project, user
        project = project or max(projects, key=lambda one: len(store.facts(one)), default="")
        if len(projects) > 1:
            print(f"Showing {project}. Set PROJECT to any of: {', '.join(projects)}")
        if store.has_users():
            print("Set USER to see an end user's context. Without it, the cells below show the owner's view.")
        return project, None

    def ask(self, question: str, project: str = "", user: str | None = None) -> Answer:
        """`ask`, which gives the best passages if no model could answer, and says why."""
        return self._or_offline(partial(ask, self.store, question, user=user, everyone=True), project)

    def ask_each(self, question: str) -> Table:
        return self._or_offline(partial(ask_each, self.store, question), "")

    def _or_offline(self, asker: Any, project: str) -> Any:
        settings = self.settings.changed(project=project)
        try:
            return asker(self.client, settings=settings)
        except DreamError as error:
            if self.is_offline or isinstance(error, UsageError):
                raise
            print(f"No model answered, because {error}.")
            return asker(settings=settings, engine="offline")

    def check(self) -> list[Check]:
        """The results of the configured regression checks, or of the sample's own."""
        checks = self.checks or (load_checks(self.sample.checks) if self.sample else [])
        return run_checks(self.store, checks)

    def finish(self, report: Report, results: list[Check]) -> None:
        """Fail the notebook, and so the nightly job, if the run failed or one of the reader's checks did."""
        failures = report.failures + [str(check) for check in results if check.fault and self.checks]
        if failures:
            raise DreamError(f"{report.summary()}: {failures[0]}")


def start(
    recipe: Recipe, sources: Any = (), store: str = "", nightly: bool = False, questions: Any = None, **options: Any
) -> Setup:
    """Choose the data, the store and who answers, and say what was chosen. `options` are the fields of Settings."""
    set_ups[recipe.notebook] += 1  # first, so that a set-up which fails does not leave the last one in force
    origin = Origin(recipe.notebook, SET_UP_CELL, recipe.parameter, "STORE", *map(str.upper, options))
    sources, settings = choose(recipe, sources, store, nightly, **options)
    load_questions(questions)  # a wrong file is refused before the build is paid for
    checks = load_checks(settings.checks) if settings.checks else []
    client = model_client(settings)
    setup = Setup(sources, settings, client, checks, origin)
    setup = setup if sources else _sample(recipe, setup)
    set_label("From recorded replies." if setup.is_recorded else NO_MODEL if setup.is_offline else "")
    warnings.filterwarnings("ignore", "IProgress not found")  # a library asks for widgets, which our bars do not use
    print(plain(_describe(setup)))
    return setup


def _sample(recipe: Recipe, setup: Setup) -> Setup:
    if not all(map(os.path.exists, recipe.first)):
        raise UsageError(f"there is no sample in {Path('data').resolve()}; name your own {recipe.reads}")
    for folder in (recipe.scratch, f"{recipe.scratch}-agent"):
        shutil.rmtree(folder, ignore_errors=True)
    setup, settings = replace(setup, sources=[*recipe.first], sample=recipe), setup.settings
    if setup.client or settings.engine:
        return setup
    from ..engines.recorded import Recordings

    recordings = Recordings(Path(recipe.recordings), Path(recipe.scratch).parent)
    # Nothing is spent, so the reader's budget does not stop it.
    settings = replace(settings, analyzer_model=WORKER, organizer_model=WORKER, budget_usd=Settings.budget_usd)
    settings = replace(settings, recipe="", outcomes="")  # they would change the requests
    return replace(setup, settings=settings, client=recordings.client(), recordings=recordings)


def _describe(setup: Setup) -> str:
    settings = setup.settings
    if setup.is_recorded:
        replies = "RECORDED, since there is no key. A model wrote them earlier, and nothing is sent or spent"
    elif not setup.is_offline:
        replies = f"{settings.analyzer_model} on the {settings.engine or 'messages'} engine"
        replies += f", with a budget of ${settings.budget_usd:g}"
    else:
        replies = "none. The offline engine only quotes and counts, and nothing leaves this machine"
    sources = ", ".join(setup.sources) + (" (the sample)" if setup.sample else "")
    return f"Sources: {sources}\nStore:   {Path(settings.store).expanduser().resolve()}\nReplies: {replies}"
