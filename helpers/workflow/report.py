"""What a run did, counted by code from what really changed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum

from ..core.changeset import Decided, Pending
from ..core.types import Json, Skipped, Usage
from ..engines.prices import cost_of
from ..memory.store import Store


class RunState(StrEnum):
    ESTIMATED = "estimated"
    WAITING = "waiting for review"
    REVIEWED = "its changes have been reviewed"
    APPLIED = "applied"
    UNDONE = "its changes have been undone"


@dataclass
class Report:
    engine: str
    store: str
    sources_read: int = 0  # sources with something new in them
    sources_skipped: list[Skipped] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # added, superseded, confirmed, disputed, withdrawn
    rejected_in: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # by phase, in its latest run
    problems: list[str] = field(default_factory=list)  # with sources, or with a platform store
    failed_tasks: list[str] = field(default_factory=list)
    set_aside: dict[str, str] = field(default_factory=dict)  # what the models refused, and why
    malformed_jobs: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # what a person should know, though the run did its job
    recurred: list[str] = field(default_factory=list)  # lessons that were there, and whose mistake was made again
    estimate_usd: float = 0.0
    threads: list[Usage] = field(default_factory=list)
    diff: str = ""
    free_passes: str = ""  # their diffs, since the last run
    state: RunState = RunState.ESTIMATED
    extra: Json = field(default_factory=dict)
    time: datetime = field(default_factory=datetime.now)
    documents: dict[str, str] = field(default_factory=dict)  # a wiki's that were added, changed, renamed or removed
    held: list[Pending] = field(default_factory=list, repr=False)  # what waited for review when the run ended
    decided: list[Decided] = field(default_factory=list)  # what has become of those
    decided_before: list[Decided] = field(default_factory=list)  # in the reviews since the last run
    step: int = 0  # the journal's last, when the run read or else before it wrote
    own_steps: set[int] = field(default_factory=set)  # those that wrote its changes
    is_latest: bool = True  # no other run or undo has come since
    guard: Callable[["Report", bool], None] | None = field(default=None, repr=False)  # see `check`

    def check(self, for_a_phase: bool = False) -> None:
        """Let a notebook refuse to show this run, or to go on with it, if it is out of date."""
        if self.guard:
            self.guard(self, for_a_phase)

    def catch_up(self, store: Store) -> None:
        """Take account of what has been decided, undone or written since the run ended."""
        self.check()
        undecided = {(one.number, one.fact.text) for one in self.held}
        undecided -= {(one.number, one.text) for one in self.decided}
        for one in store.decisions_after(self.step):
            if (one.number, one.text) in undecided:  # a later review may propose it again
                undecided.remove((one.number, one.text))
                self.decided.append(one)
                self.own_steps.add(one.step)
        since = store.journal.steps_after(self.step)
        steps = [step for step in since if step.state in ("applied", "undone") or step.label == "undo"]
        own = [step for step in steps if step.number in self.own_steps]
        waiting = {(one.number, one.fact.text) for one in store.pending(is_shown=False)} if self.held else set()
        if own and all(step.state == "undone" for step in own):
            self.state, self.diff = RunState.UNDONE, ""
            steps = [step for step in steps if step.label != "undo"]
        elif self.held and (self.decided or not waiting):
            self.state, self.diff = RunState.REVIEWED, "\n".join(store.journal.diff_of(step.number) for step in own)
        self.is_latest = steps == own and waiting == undecided

    @property
    def rejected(self) -> list[tuple[str, str]]:
        """Each rejected proposal, and why."""
        return [one for rejected in self.rejected_in.values() for one in rejected]

    @property
    def failures(self) -> list[str]:
        tasks = [f"a task failed, and is tried again next run: {why}" for why in self.failed_tasks]
        refused = [f"{name} was set aside, as {why}; --again retries it" for name, why in self.set_aside.items()]
        return [*self.problems, *tasks, *refused, *self.malformed_jobs]

    @property
    def cost_usd(self) -> float:
        return cost_of(self.threads)

    def json(self) -> Json:
        return {
            "engine": self.engine,
            "store": self.store,
            "state": self.state,
            "sources_read": self.sources_read,
            "sources_skipped": [asdict(skipped) for skipped in self.sources_skipped],
            "facts": {"added": 0, "superseded": 0, **self.counts, "rejected": len(self.rejected)},
            "recurred": self.recurred,
            "documents": [{"name": name, "change": change} for name, change in self.documents.items()],
            "failures": self.failures,
            "notices": self.notices,
            "estimate_usd": round(self.estimate_usd, 6),
            "cost_usd": round(self.cost_usd, 6),
            "threads": [asdict(thread) for thread in self.threads],
            **self.extra,
        }

    def summary(self) -> str:
        skipped = {one.path for one in self.sources_skipped}  # a file may have several reasons
        sources = f"{self.engine}: sources {self.sources_read} new or grown, {len(skipped)} skipped"
        if self.state == RunState.ESTIMATED and self.engine == "offline":
            if "estimate_with_model_usd" not in self.extra:
                return f"{sources}; rules cost nothing"
            return f"{sources}; rules cost nothing, a model about ${self.extra['estimate_with_model_usd']:.4f}"
        if self.state == RunState.ESTIMATED:
            return f"{sources}; estimate ${self.estimate_usd:.4f} at list price, thinking left out"
        if self.state == RunState.REVIEWED:
            kept = sum(one.is_kept for one in self.decided)
            tally = f"{kept} kept and {len(self.decided) - kept} declined, of {len(self.held)}"
            return f"{sources}; ${self.cost_usd:.4f}; {self.state}: {tally}"
        if self.state == RunState.UNDONE:
            return f"{sources}; ${self.cost_usd:.4f}; {self.state}"
        facts = ", ".join(f"{count} {name}" for name, count in self.json()["facts"].items())
        failed = f"; {len(self.failures)} FAILED" if self.failures else ""
        return f"{sources}; facts {facts}; ${self.cost_usd:.4f}; {self.state}{failed}"

    def text(self, faults: list[str]) -> str:
        """The change and link report that is kept with each run."""
        sections = {
            "Failed": self.failures,
            "Notices": self.notices,
            "Documents": [f"{name}: {news}" for name, news in self.documents.items()],
            "Reviewed before this run": [
                f"{'kept' if one.is_kept else 'declined'}: {one.text}" for one in self.decided_before
            ],
            "Skipped": [f"{skipped.path}: {skipped.reason}" for skipped in self.sources_skipped],
            "Rejected": [f"{text!r}: {reason}" for text, reason in self.rejected],
            "Made again in spite of the lesson": self.recurred,
            "Lint": faults,
            "Free passes since the last run": self.free_passes.splitlines(),
            "Diff": self.diff.splitlines(),
        }
        parts = ["\n".join([f"{name}:", *rows]) for name, rows in sections.items() if rows]
        return "\n\n".join([self.summary(), *parts]) + "\n"
