"""What each phase of a run did."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from ..core.changeset import Pending
from ..core.text import shorten
from ..core.types import Change, Fact, Flag, Grade, Usage
from ..engines.prices import cost_of
from ..engines.runner import Progress
from ..jobs import Job
from ..memory.store import Store
from ..workflow.findings import Findings
from ..workflow.report import Report
from .diffs import diff
from .view import View, aside, box, folded, labelled, line, table

NOTHING_NEW, NO_FACTS = "There is nothing new to read.", "No new fact was proposed."
REPEATS = ("duplicate", "confirm")
Item = TypeVar("Item")


def progress() -> Progress:
    """A bar for each phase."""
    bars: dict[str, tqdm] = {}

    def update(role: str, done: int, total: int) -> None:
        if role not in bars:
            bars[role] = tqdm(desc=role, total=total, file=sys.stdout, bar_format="{desc:20} {bar:30} {n}/{total}")
        bars[role].update(done - bars[role].n)
        if done == total:
            bars.pop(role).close()

    return update


def plan(jobs: list[Job], report: Report) -> View:
    """The estimate, each worker's batch, and what could not be read."""
    rows = [(job.task.about, len(job.passages), f"{job.task.size:,}") for job in jobs]
    return (
        line(report.summary())
        + table(["A worker will read", "Passages", "Bytes"], rows, NOTHING_NEW, 12)
        + skipped(report)
    )


def skipped(report: Report) -> View:
    return table(["Skipped", "Why"], [(one.path, one.reason) for one in report.sources_skipped])


def material(jobs: list[Job], most_lines: int = 30) -> View:
    """The start of what the first worker is sent."""
    return box(shorten(jobs[0].task.prompt, 150 * most_lines), most_lines) if jobs else line(NOTHING_NEW)


def proposals(found: Findings, most: int = 12) -> View:
    """What passed code's check, each with a quote, and what did not."""
    if not found.facts and not found.rejected:
        return labelled(line(NO_FACTS))
    rows = [(fact.text, _quote(fact)) for fact in _spread(found.facts, most)]
    passed = table(["Proposal", "Its first quote"], rows, most=most)
    return labelled(
        line(f"{len(found)} passed code's check, and {len(found.rejected)} did not.")
        + passed
        + rejections(found.rejected)
    )


def _spread(items: list[Item], most: int) -> list[Item]:
    """The same items, starting with `most` from all through the list, since only those are shown unfolded."""
    step = max(1, len(items) // most)
    return [item for start in reversed(range(step)) for item in items[start::step]]


def planted(found: Findings) -> View:
    """What code's check made of proposals that no model wrote."""
    rows = [(text, f"rejected: {why}") for text, why in found.rejected] + [(fact.text, "passed") for fact in found]
    return table(["Our false proposal", "Code's check"], rows)


def _quote(fact: Fact) -> str:
    return "".join(f"“{shorten(one.quote, 160)}” ({one.source})" for one in fact.evidence[:1])


def rejections(rejected: list[tuple[str, str]], empty: str = "", most: int = 25) -> View:
    return table(["Rejected", "Why"], rejected, empty, most)


def resolved(before: Any, after: Any) -> View:
    """What the wiki's resolver found, and the questions that stay open."""
    added, still_open = after.facts[len(before.facts) :], after.questions.log
    if not added and not still_open:
        return line("No model has raised a question.")
    found = table(["The resolver found", "Its first quote"], [(fact.text, _quote(fact)) for fact in added], most=6)
    return labelled(found + table(["Still open"], [[question] for question in still_open], most=6))


def verdicts(found: Findings, most: int = 12) -> View:
    """The verifier's rejections, and the grade of each fact that stands, the doubtful first."""
    if not found.facts and not found.rejected:
        return labelled(line(NO_FACTS))
    if any(Flag.RULE_PICKED in fact.flags for fact in found):
        return line("The offline engine has no verifier, since it only quotes.")
    facts = sorted(_spread(found.facts, most), key=lambda fact: fact.grade != Grade.CLAIMED)
    graded = table(["Fact", "Grade"], [(fact.text, _grade(fact)) for fact in facts], most=most)
    counts = line(f"The verifier let {len(found)} stand, and rejected {len(found.rejected)}.")
    return labelled(counts + rejections(found.rejected) + graded)


def _grade(fact: Fact) -> str:
    return ", ".join([f"{fact.grade} by {fact.who}" if fact.who else fact.grade, *fact.flags])


def decisions(changes: Iterable[Change], store: Store, most: int = 12) -> View:
    """What the organizer does with each fact. What replaces or disputes another comes first, and what is added last."""
    changes = sorted(_spread(list(changes), most), key=lambda one: (one.action == "add", one.action in REPEATS))
    texts = {fact.id: fact.text for fact in (*store.facts(), *(change.fact for change in changes))}
    rows = []
    for change in changes:
        others = ["the same words" if id == change.fact.id else texts[id] for id in change.targets if id in texts]
        rows.append((change.action, change.fact.text, change.fact.note, " ".join(others)))
    return labelled(table(["Action", "Fact", "Note", "Bears on"], rows, NO_FACTS, most))


def waiting(pending: list[Pending]) -> View:
    """Every change that waits for review, with the number that approves it."""
    if not pending:
        return line("Nothing is waiting for review.")
    rows = [
        (one.number, one.action, one.fact.text, _grade(one.fact), one.fact.project or "all", " ".join(one.bears_on))
        for one in pending
    ]
    return labelled(table(["Number", "Action", "Fact", "Grade", "Project", "Bears on"], rows, most=len(rows)))


def outcome(report: Report, most_lines: int = 60) -> View:
    """A run in one line, what it rejected, and its diff."""
    rejected = folded("What was rejected", rejections(report.rejected)) if report.rejected else View()
    return line(report.summary()) + rejected + diff(report.diff, most_lines)


def costs(report: Report, chart: bool = True) -> View:
    """Each phase's cost, and a bar for each of the dearest threads."""
    threads = report.threads
    if report.engine == "offline":
        return line("No model ran, so nothing was spent.")
    if not threads:
        return line("No request was needed, so nothing was spent.")
    roles = dict.fromkeys(thread.role for thread in threads)
    rows = [_cost_row(role, [thread for thread in threads if thread.role == role]) for role in roles]
    view = table(
        ["Role", "Threads", "Tokens in", "Tokens out", "List price", "Spent"], [*rows, _cost_row("all", threads)]
    )
    if chart:
        from .charts import cost_of_threads

        view += cost_of_threads(threads, f"The cost of each thread ({report.engine} engine)")
    if report.engine == "recorded":
        view += aside(f"From recorded replies. Tokens are reckoned from bytes, and priced as {threads[0].model}.")
    return view


def _cost_row(name: str, threads: list[Usage]) -> Sequence[object]:
    read, written = sum(one.input_tokens for one in threads), sum(one.output_tokens for one in threads)
    listed, spent = sum(one.list_usd for one in threads), cost_of(threads)
    return name, len(threads), f"{read:,}", f"{written:,}", f"${listed:.4f}", f"${spent:.4f}"
