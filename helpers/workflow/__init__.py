"""The run that `Dream` and `Wiki` both are: it takes in sources, has workers read them, and applies the changes."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..core.changeset import Changeset
from ..core.errors import DreamError, UsageError
from ..core.redact import redact, team
from ..core.settings import Settings
from ..core.text import pack, shorten
from ..core.types import MODEL, RULES, Change, Fact, Json, Passage
from ..engines.prices import NoPrice, expected
from ..engines.runner import ATTEMPTS, Engine, Failure, Progress, Reason, Runner
from ..engines.task import Answer, Task
from ..jobs import Job, name_sources
from ..jobs.prompts import Prompts
from ..memory import due, nights
from ..memory.store import Store
from ..sources.files import Reader, name_of
from .client import choose_engine, larger_model, model_client, sync
from .findings import Findings, Found
from .intake import SourceList, Sources
from .recipe import hold_to_recipe, is_ours, load_recipe
from .report import Report, RunState

if TYPE_CHECKING:
    from anthropic import Anthropic

Item = TypeVar("Item")
Result = TypeVar("Result")
PARTS = 8  # of a failed task: more would repeat the prompt more often, and fewer would take more rounds
REFUSED = "refused "  # among the store's attempts, before the key of a passage behind what was set aside
FAILED = "failed "  # likewise, for the number of runs in which it failed alone
Batches = Callable[[list[list[Passage]]], list[Job]]  # makes the jobs that read these sources


def divide(items: list[Item]) -> list[list[Item]]:
    """Return several items as a few shorter lists. One item has no parts."""
    return list(pack(items, lambda item: 1, math.ceil(len(items) / PARTS))) if len(items) > 1 else []


class Workflow:
    """`options` are the fields of Settings. With `dry_run` nothing is written, so only an estimate can be made.

    A subclass lists its `phases`, from reading to organizing. Each takes the result of the one before it, and
    uses that phase's latest result if it is called with no argument.
    """

    phases: list[Callable[..., Any]]
    is_night = True  # a free pass is not, or a busy day would hide the last night and its failures

    def __new__(cls, *inputs: Any, settings: Settings | None = None, **options: Any) -> Self:
        """Make the team's own subclass, if the settings name a recipe, so that every way in honours it."""
        recipe = Settings.of(settings, recipe=options.get("recipe")).recipe
        return object.__new__(load_recipe(recipe, cls) if recipe and is_ours(cls) else cls)

    def __init__(
        self,
        sources: Sources = (),
        client: "Anthropic | None" = None,
        progress: Progress | None = None,
        settings: Settings | None = None,
        dry_run: bool = False,
        again: bool = False,
        prompts: dict[str, str] | None = None,
        batch_bytes: int = 0,
        guard: Callable[[Report, bool], None] | None = None,
        **options: Any,
    ) -> None:
        self.settings = settings = Settings.of(settings, **options)
        if not settings.store:
            raise UsageError("name a folder for the notes with --store or COOKBOOK_STORE")
        self.intake = SourceList(sources, settings)
        self.client = client or model_client(settings)
        self.engine = choose_engine(settings, self.client)
        self.store = store = Store(settings.store, create=True, scratch=dry_run, verify=True)
        self.offline, self.dry_run, self.again = self.engine.name == "offline", dry_run, again
        if self.offline and not settings.engine and store.archive.built_with_model():
            raise DreamError(
                "this store was built with Claude, but there are no credentials: "
                "set ANTHROPIC_API_KEY, or run without a model, with --engine offline"
            )
        self.batch_bytes = batch_bytes  # sources are packed together up to this size; 0 for as much as a task holds
        self.level = RULES if self.offline else MODEL
        instructions = redact(settings.instructions or store.state.instructions.get())
        if len(instructions.encode()) > 4096:
            raise UsageError("instructions are limited to 4,096 bytes")
        self.prompts = Prompts(prompts or {}, instructions)
        saved_replies = {} if self.offline else store.state.replies  # rules must not pass for a model's reply
        larger = larger_model(settings)
        self.runner = Runner(self.engine, settings.budget_usd, saved_replies, store.state.remote, progress, larger)
        self._results: dict[Callable[[], Any], Any] = {}  # each phase's latest
        self._guard = guard
        self._new_report()

    def _new_report(self) -> None:
        self.report = Report(self.engine.name, str(self.store.path), threads=self.runner.threads, guard=self._guard)
        self.report.step = self.store.journal.last_number()
        self.report.check()
        self.night = nights.this_night()
        self.night.sources = [name_of(root) for root in self.intake.roots]
        self._reread: set[str] = set()  # with `again`, the store cannot tell what this run has applied
        self._set_aside: set[str] = set()  # keys of the passages behind what was refused or given up on
        self._put_off: set[str] = set()  # and behind what else failed alone, which stay unread
        self._failed_runs: dict[str, int] = {}  # to be saved among the attempts, even if the changes wait for review

    def run(self, review: bool = False) -> Report:
        """Run the phases in turn and apply their changes, or with `review` hold them for `dream apply`."""
        read, *later = self.phases
        if self.dry_run:
            read()
            return self.report
        with self.store.lock():
            result = read()
            for phase in later:
                result = phase(result)
            return self.apply(result, review)

    def task(self, material: str) -> Task:
        """Return the request that a first reader would get for this material."""
        raise NotImplementedError

    def _keep(self, phase: Callable[[], Any], result: Result) -> Result:
        """Record and return a phase's result. Those of the later phases are stale now, and are dropped."""
        for later in self.phases[self.phases.index(phase) :]:
            self._results.pop(later, None)
        self._results[phase] = result
        if phase == self.phases[0]:
            self.report.step = self.store.journal.last_number()
        self.report.failed_tasks = [failure.why for failure in self.runner.failures.values()]
        if isinstance(result, Findings):
            result.failures = self.report.failures
        return result

    def _input_from(self, phase: Callable[[], Result], given: Result | None) -> Result:
        """Return `given`, or else the phase's latest result."""
        self.report.check(for_a_phase=True)
        return self.result_of(phase) if given is None else given

    def result_of(self, phase: Callable[[], Result]) -> Result:
        """Return a phase's latest result. A phase that has none is run now."""
        self.report.check()
        return self._results[phase] if phase in self._results else phase()

    def take_in(self, reader: Reader) -> list[list[Passage]]:
        """Start a run: archive what is new in the sources. Returns each source's unread passages."""
        if self.report.state != RunState.ESTIMATED:  # the last run is over, and the next has a budget of its own
            self.runner = replace(self.runner, threads=[], replies={}, failures={}, malformed={}, answered=set())
        if self.again:
            self.runner.forget_failures()
        team.use(self.settings.redact)  # other settings may have been loaded in this process since
        self._new_report()
        if nights.is_watched():  # otherwise reading may be for an estimate alone, which is no night
            self._record_night()
        hold_to_recipe(self.store, type(self))
        self._sync("pull")
        if restored := self.store.restore_nights(undone_too=self.again):  # an undone night's transcripts may be gone
            self.report.extra["restored"] = dict(restored)
        if self.store.damage:
            self.report.extra["rebuilt"], self.store.damage = self.store.damage, ""
        paths = self.intake.archive(self.store, reader, self.client, self.report, self.again)
        unread = self.store.archive.unread(paths, MODEL + 1 if self.again else self.level, self.intake.is_excluded)
        self.report.sources_read = len(unread)
        return unread

    def plan(self, unread: list[list[Passage]], blank: Task, batches: Batches) -> list[Job]:
        """Return the jobs of a run that was cut short, then new ones for the rest. `blank` is a task without material.

        A saved job comes back exactly as it was sent, so that its reply still fits. Its passages must all still be
        there and unread, and its prompt and model unchanged.
        """
        keys, jobs = {passage.key for source in unread for passage in source}, []
        for id, plan in () if self.offline else self.store.state.plans.items():
            passages = self.store.archive.passages(plan["passages"])
            task = replace(blank, prompt=plan["prompt"], about=name_sources(passages))
            if plan.get("pinned") and id in self.store.state.replies:
                task.id = id
            if id == task.id and keys >= set(plan["new"]) and len(passages) == len(plan["passages"]):
                facts = {int(number): Fact(**fact) for number, fact in plan["facts"].items()}
                jobs.append(Job(task, dict(enumerate(passages, 1)), facts, plan["new"]))
                keys -= set(plan["new"])
        rest = ([passage for passage in source if passage.key in keys] for source in unread)
        return jobs + batches([source for source in rest if source])

    def estimate(self, jobs: list[Job], later: list[tuple[str, float]], fuller: float = 1) -> None:
        """Put the run's likely cost in the report. `later` has each later phase's model, and its share of the text.

        `fuller` is how much more it costs because more facts are wanted than usual.
        """
        tasks = [job.task for job in jobs if self.offline or not self.runner.has_reply(job.task)]

        def cost(engine: Engine) -> float:
            first = sum(expected(task.model, task.size) for task in tasks)
            rest = sum(expected(model, task.size * share) for task in tasks for model, share in later)
            return engine.discount * fuller * (first + rest) + engine.overhead(1 + len(later)) if tasks else 0.0

        if not self.offline:
            self.report.estimate_usd = cost(self.engine)
            return
        with suppress(NoPrice):  # rules need no price
            self.report.extra["estimate_with_model_usd"] = round(cost(Engine()), 6)

    def run_jobs(
        self, jobs: list[Job], batches: Batches, smaller: Callable[[Job], list[Job]] = lambda job: []
    ) -> list[tuple[Job, Any]]:
        """Return each job that is done with, and its reply. Refuses if the estimate is over budget.

        `smaller` returns the jobs to try when one is not divided by its new passages, if there are any.
        """
        saved = {job.task.id for job in jobs if self.runner.has_reply(job.task)}
        jobs = [job for job in jobs if job.task.id in saved or self._is_open(job)]
        if any(job.task.id not in saved for job in jobs):
            self.runner.afford(self.report.estimate_usd)
        plans, pieces = self.store.state.plans, dict[str, Job]()  # the pieces of one source, or of a comparison

        def save_plan(job: Job) -> Task:
            if not self.offline and job.new and job.task.id not in plans and self._is_open(job):
                plans[job.task.id] = {
                    "prompt": job.task.prompt,
                    "passages": [passage.key for passage in job.passages.values()],
                    "facts": {str(number): asdict(fact) for number, fact in job.facts.items()},
                    "new": job.new,
                }
            job.task.keys = job.new or [passage.key for passage in job.passages.values() if job.compared]
            return job.task

        def split(job: Job, is_suspect: bool) -> list[Job]:
            del plans[job.task.id]
            if parts := divide(job.new_by_source()):
                return [part for sources in parts for part in batches(sources)]
            cuts = [] if is_suspect or job.task.id in pieces else divide(job.new_passages())  # it may be too long
            made = [part for passages in cuts for part in batches([passages])] or smaller(job)
            pieces.update({part.task.id: part for part in made})
            return made

        answered, left = self.run_each(jobs, save_plan, split=split)
        failures = self.runner.failures  # a comparison is made only once, so what is left of it is skipped
        left += [(job, failures.pop(id)) for id, job in pieces.items() if job.compared and id in failures]
        for job, failure in left:
            if job.new:
                self.leave_out(job.task.about, job.new, failure)
            else:  # it only looks again at what other jobs read
                self.report.notices.append(f"the {job.task.role} skipped {job.task.about}: {failure.why}")
            if failure.reason == Reason.REFUSED or not job.new:
                answered.append((job, job.task.shape.model_validate(job.task.empty_reply())))
        return answered

    def run_each(
        self,
        items: Sequence[Item],
        task_for: Callable[[Item], Task[Answer]],
        optional: bool = False,
        split: Callable[[Any, bool], Sequence[Any]] = lambda items, is_suspect: divide(items),
        are_parts: bool = False,
    ) -> tuple[list[tuple[Item, Answer]], list[tuple[Item, Failure]]]:
        """Run a task for each item, in parallel. Returns the items that got a valid reply, and those that failed alone.

        A failed item gives way to the parts that `split` makes of it, until it has none. It does so only once while
        nothing shows that the fault is its own. Any other failure fails the run, unless the tasks are `optional`.
        `split` is told if the item is suspect: refused, or failed alone in an earlier run.
        """
        tasks = [task_for(item) for item in items]
        if not tasks and self.runner.threads:
            return [], []
        with self.store.lock():
            for key, work in self.store.state.remote.items():
                engine = key.partition(":")[0]
                if work.get("tasks") and engine != self.engine.name and not self.offline:
                    raise DreamError(f"a {engine} run is unfinished, and paid for; collect it with --engine {engine}")
            try:
                replies = self.runner.run(tasks)
            finally:
                self._record_night()
        answered, left, divided, parts = [], [], [], list[Item]()
        failures = dict(self.runner.failures)
        for item, task in zip(items, tasks, strict=True):
            if task.id in replies:
                answered.append((item, replies[task.id]))
                continue
            failure, keys = failures[task.id], [FAILED + key for key in task.keys or [task.id]]
            runs = min(self.store.state.attempts.get(key, 0) for key in keys)
            is_refused = failure.reason in (Reason.REFUSED, Reason.REFUSED_ONCE)
            is_plain = is_refused or task.role in self.runner.answered  # so it is no outage or wrong setting
            is_own = failure.reason != Reason.ERROR and (is_plain or runs > 0 or failure.is_saved)
            may_split = is_own or (failure.reason == Reason.FAILED and not are_parts)
            smaller = split(item, is_refused or runs > 0) if may_split else []
            if smaller:
                parts += smaller
                divided.append((task, failure))
            elif is_own:
                if is_plain or not self._failed_runs:  # with nothing to go by, a run blames one item at most
                    self._failed_runs |= dict.fromkeys(keys, runs + 1)
                    if runs + 1 >= ATTEMPTS:  # it is now as final as a refusal
                        failure.reason = Reason.REFUSED
                        self.runner.remember(task, failure)
                left.append((item, failure))
            if is_own or smaller or optional:
                self.runner.failures.pop(task.id, None)
        later = self.run_each(parts, task_for, optional, split, are_parts=True) if parts else ([], [])
        for task, failure in divided:
            if any(later) and (task.role in self.runner.answered or self._failed_runs):
                self.runner.remember(task, failure)
        return answered + later[0], left + later[1]

    def leave_out(self, name: str, keys: Iterable[str], failure: Failure) -> None:
        """Report an item that failed alone. The passages with these keys stay unread, unless the failure is final."""
        if failure.reason == Reason.REFUSED:
            self.report.set_aside[name] = f"it got no answer ({failure.why})"
            self._set_aside.update(keys)
        else:
            self.runner.failures[name] = Failure(f"{name}: {failure.why}")
            self._put_off.update(keys)

    def leave_out_fact(self, fact: Fact, failure: Failure) -> None:
        name = f"{shorten(fact.text, 120)!r} from {fact.source or fact.note}"
        self.leave_out(name, (evidence.key for evidence in fact.evidence), failure)

    def wanted(self, facts: list[Fact]) -> list[Fact]:
        """Return the facts that no person has forgotten or turned down."""
        unwanted = self.store.unwanted(facts) if facts else []
        return [fact for fact, is_unwanted in zip(facts, unwanted, strict=True) if not is_unwanted]

    def still_open(self, found: Found) -> Found:
        """Return the findings without the jobs that have been applied since, as when a notebook's cell is run again."""
        return found.without([job for job in found.jobs if not self._is_open(job)])

    def _is_open(self, job: Job) -> bool:
        return not job.new or any(self._unread([key]) for key in job.new)

    def _unread(self, keys: list[str]) -> set[str]:
        return set(keys) - self._reread if self.again else self.store.archive.still_unread(keys, self.level)

    def read_in(self, found: Findings) -> list[str]:
        """Return the keys of the passages that count as read once these findings are applied."""
        return [key for job in found.jobs for key in job.new if key not in self._put_off]

    def changeset(self, found: Findings, save: Json | None = None, **parts: Any) -> Changeset:
        """Make a changeset that accounts for these findings' jobs, and uses up the replies that no other job needs."""
        state, done = self.store.state, {job.task.id for job in found.jobs}
        read = self.read_in(found)
        # A plan for the same passages under an earlier prompt is used up too.
        done |= {id for id, plan in state.plans.items() if set(plan["new"]) <= set(read)}
        spent = [f"plan:{id}" for id in sorted(done)] + [f"reply:{job.task.id}" for job in found.retried]
        attempts = {state.attempts.prefix + key: count for key, count in found.attempts.items()}
        attempts |= {state.attempts.prefix + REFUSED + key: 1 for key in self._set_aside}
        if not self.offline:  # what is read again loses its marks, unless it failed again
            marks = (mark + key for key in read for mark in (REFUSED, FAILED))
            spent += [state.attempts.prefix + mark for mark in marks if mark in state.attempts]
        if not (self.runner.failures or self.offline or self.store.waiting()):  # a review needs its replies again
            spent += [f"reply:{id}" for id in state.replies if id in done or id not in state.plans]
        return Changeset(read=read, level=self.level, spent=spent, save=attempts | (save or {}), **parts)

    def apply(self, changes: Changeset | None = None, review: bool = False) -> Report:
        """Write the changes as one unit, or with `review` hold them. What was applied before is left out."""
        if self._guard and self.report.state != RunState.ESTIMATED:  # a notebook's cell is run again
            self.report.catch_up(self.store)
            return self.report
        changeset, report = self._input_from(self.phases[-1], changes), self.report
        with self.store.lock():
            unread = self._unread(changeset.read)
            if report.state != RunState.ESTIMATED and not unread:
                report.catch_up(self.store)
                return report
            changeset = self.what_is_left(changeset, unread)
            malformed = [fault for faults in self.runner.malformed.values() for fault in faults]
            report.rejected_in["replies"] = [("", f"malformed: {fault}") for fault in malformed]
            report.failed_tasks = [failure.why for failure in self.runner.failures.values()]
            # A run that nobody watches must not apply what was waiting for a person.
            hold = (review or self.store.waiting() is not None) and bool(changeset.changes)
            is_shown = review and not nights.this_night().unattended
            self._note_reviews()
            outcome = self.store.hold(changeset, is_shown) if hold else self.store.commit(changeset)
            self.store.state.attempts.update(self._failed_runs)
            report.diff, report.counts = outcome.diff, outcome.counts
            report.own_steps = {step.number for step in self.store.journal.steps_after(report.step)}
            report.held = self.store.pending(is_shown=False) if hold else []
            report.state = RunState.WAITING if report.held else RunState.APPLIED
            self._reread |= unread
            for run in self.store.state.passes:
                diff, recurred = self.store.state.passes.pop(run)
                report.free_passes += f"{diff}\n"
                report.recurred += [lesson for lesson in recurred if lesson not in report.recurred]
            if report.diff or report.free_passes or report.rejected or report.failures:
                faults = [str(fault) for fault in self.store.lint()]
                report.extra["report"] = str(self.store.keep_report(".txt", report.text(faults)))
            self._sync("push")
            self._record_night()
            due.stamp(str(self.store.path), "dreamed")  # failed or not, or a hook would retry, and pay, all day
        return report

    def _note_reviews(self) -> None:
        """Put in the report what was kept and declined since the last run, unless that has been undone."""
        store, reported = self.store, self.store.state.reported.get()
        undone = {step.number for step in store.journal.steps_after(reported) if step.state == "undone"}
        self.report.decided_before = [one for one in store.decisions_after(reported) if one.step not in undone]
        self.report.step = store.journal.last_number()
        store.state.reported.set(self.report.step)

    def allows(self, change: Change) -> bool:
        """Return False to veto a change. A team's subclass puts its own policy here."""
        return True

    def what_is_left(self, changeset: Changeset, unread: set[str]) -> Changeset:
        """Leave out what another run has read since the changeset was made, and what a person or a recipe refuses."""
        taken = set(changeset.read) - unread
        refused = self.store.unwanted([change.fact for change in changeset])
        changes, self.report.rejected_in["recipe"] = [], []
        for change, is_refused in zip(changeset, refused, strict=True):
            cited = {evidence.key for evidence in change.fact.evidence}
            if is_refused or (cited & taken and not cited & unread):
                continue
            if self.allows(change):
                changes.append(change)
            else:
                self.report.rejected_in["recipe"].append((change.fact.text, f"the recipe vetoed the {change.action}"))
        return replace(changeset, changes=changes, read=[key for key in changeset.read if key in unread])

    def _record_night(self) -> None:
        """Keep the record of how the night is going, which even a killed run leaves."""
        report, night = self.report, self.night
        night.cost_usd = report.cost_usd
        if report.state != RunState.ESTIMATED:
            night.ending = nights.Ending.FAILED if report.failures else nights.Ending.DONE
            night.summary, night.failures = report.summary(), report.failures
        if self.is_night:
            nights.record(report.store, night)

    def _sync(self, direction: str) -> None:
        if self.settings.store_id and not self.dry_run:
            self.report.extra[direction], problems = sync(self.store, self.settings, self.client, direction)
            self.report.problems += problems


def refused_sources(store: Store) -> list[str]:
    """Name the sources of which something was set aside, and has not been read since."""
    keys = [name.removeprefix(REFUSED) for name in store.state.attempts if name.startswith(REFUSED)]
    return sorted({passage.source for passage in store.archive.passages(keys)})
