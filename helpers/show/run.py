"""What each phase of a run displays, and what waits for a person afterwards."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from ..core.changeset import Decided, Pending, first_quote
from ..core.text import count, grouped, shorten
from ..core.types import Change, Fact, Flag, Grade, Usage
from ..engines.prices import cost_of
from ..engines.runner import Progress
from ..jobs import Job
from ..memory.journal import Step
from ..memory.store import Store
from ..workflow.findings import Findings
from ..workflow.report import Report
from .view import View, aside, box, diff, folded, labelled, line, table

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
    batches = table(["A worker will read", "Passages", "Bytes"], rows, NOTHING_NEW, 12)
    return line(report.summary()) + documents(report) + batches + skipped(report)


def documents(report: Report) -> View:
    """Name a wiki's documents that were added, changed, renamed or removed."""
    return table(["Document", "Since the last run"], report.documents.items(), most=12)


def failed(failures: list[str]) -> View:
    return table(["What FAILED"], [[failure] for failure in dict.fromkeys(failures)], most=6)


def skipped(report: Report) -> View:
    return table(["Skipped", "Why"], [(one.path, one.reason) for one in report.sources_skipped])


def material(jobs: list[Job], most_lines: int = 30) -> View:
    """The start of what the first worker is sent, or in a wiki the start of its documents."""
    if not jobs:
        return line(NOTHING_NEW)
    sent = jobs[0].task.prompt
    return box(shorten(sent[sent.find("\n== document") + 1 :], 150 * most_lines), most_lines)


def proposals(found: Findings, most: int = 12) -> View:
    """What passed code's check, each with a quote, and what did not."""
    if not found.facts and not found.rejected:
        return failed(found.failures) if found.failures else labelled(line(NO_FACTS))
    rows = [(fact.text, first_quote(fact)) for fact in _spread(found.facts, most)]
    counts = failed(found.failures) + line(f"{len(found)} passed code's check, and {len(found.rejected)} did not.")
    return labelled(counts + table(["Proposal", "Its first quote"], rows, most=most) + rejections(found.rejected))


def _spread(items: list[Item], most: int) -> list[Item]:
    """The same items, starting with `most` from all through the list, since only those are shown unfolded."""
    step = max(1, len(items) // most)
    return [item for start in reversed(range(step)) for item in items[start::step]]


def planted(found: Findings) -> View:
    """What code's check made of proposals that no model wrote."""
    rows = [(text, f"rejected: {why}") for text, why in found.rejected] + [(fact.text, "passed") for fact in found]
    return table(["Our false proposal", "Code's check"], rows)


def rejections(rejected: list[tuple[str, str]], empty: str = "", most: int = 25) -> View:
    return table(["Rejected", "Why"], rejected, empty, most)


def resolved(before: Any, after: Any) -> View:
    """What the wiki's resolver found, and the questions that stay open."""
    added, still_open = after.facts[len(before.facts) :], after.questions.log
    if not added and not still_open:
        return failed(after.failures) if after.failures else line("No model has raised a question.")
    found = table(["The resolver found", "Its first quote"], [(fact.text, first_quote(fact)) for fact in added], most=6)
    return labelled(
        failed(after.failures) + found + table(["Still open"], [[question] for question in still_open], most=6)
    )


def verdicts(found: Findings, most: int = 12) -> View:
    """The verifier's rejections, and the grade of each fact that stands, the doubtful first."""
    if not found.facts and not found.rejected:
        return failed(found.failures) if found.failures else labelled(line("There is no fact to verify."))
    if any(Flag.RULE_PICKED in fact.flags for fact in found):
        return line("The offline engine has no verifier, since it only quotes.")
    facts = sorted(_spread(found.facts, most), key=lambda fact: fact.grade != Grade.CLAIMED)
    graded = table(["Fact", "Grade"], [(fact.text, _grade(fact)) for fact in facts], most=most)
    counts = failed(found.failures) + line(f"The verifier let {len(found)} stand, and rejected {len(found.rejected)}.")
    return labelled(counts + rejections(found.rejected) + graded)


def _grade(fact: Fact) -> str:
    return ", ".join([f"{fact.grade} by {fact.who}" if fact.who else fact.grade, *fact.flags])


def decisions(changes: Iterable[Change], store: Store, most: int = 12) -> View:
    """What the organizer does with each fact. What replaces or disputes another comes first, and what is added last."""
    changes = sorted(_spread(list(changes), most), key=lambda one: (one.action == "add", one.action in REPEATS))
    texts = {fact.id: fact.text for fact in (*store.facts(everyone=True), *(change.fact for change in changes))}
    rows = []
    for change in changes:
        others = ["the same words" if id == change.fact.id else texts[id] for id in change.targets if id in texts]
        rows.append((change.action, change.fact.text, change.fact.note, " ".join(others)))
    return labelled(table(["Action", "Fact", "Note", "Bears on"], rows, "There is no change to make.", most))


def waiting(pending: list[Pending]) -> View:
    """Every change that waits for review, with the number that approves it."""
    if not pending:
        return line("Nothing is waiting for review.")
    rows = []
    for one in pending:
        about = f"{_grade(one.fact)}; in {one.fact.project or 'every project'}"
        about += "".join(f"; bears on: {text}" for text in one.bears_on)
        rows.append((one.number, one.action, one.fact.text, first_quote(one.fact), about))
    return labelled(table(["Number", "Action", "Fact", "Quote", "About"], rows, most=len(rows)))


def reviewed(decided: list[Decided]) -> View:
    """Say which changes a person kept, and which they declined."""
    view = View()
    for verb, is_kept in (("Kept", True), ("Declined", False)):
        if rows := [(one.number, one.action, one.text) for one in decided if one.is_kept == is_kept]:
            view += line(f"{verb} {count(len(rows), 'change')}.") + table(["Number", "Action", verb], rows, most=10)
    return view


def step_name(step: Step) -> str:
    return f"the {step.label} of {step.time.replace('T', ' at ')}"


def next_undo(store: Store) -> View:
    if store.why_no_undo():
        return View()
    step = store.journal.latest_step()
    return folded(f'"undo" would take back {step_name(step)}.', diff(store.journal.diff_of(step.number)))


def outcome(report: Report, most_lines: int = 60) -> View:
    """A run in one line, its documents and failures, what it rejected, and its diff."""
    report.check()
    rejected = folded("What was rejected", rejections(report.rejected)) if report.rejected else View()
    view = line(report.summary()) + since(report) + documents(report) + failed(report.failures)
    return view + rejected + diff(report.diff, most_lines)


def since(report: Report) -> View:
    return (
        View() if report.is_latest else line("Another run or an undo has come since this run, and is not shown here.")
    )


def costs(report: Report, chart: bool = True) -> View:
    """Each phase's cost, and a bar for each of the dearest threads."""
    report.check()
    threads = report.threads
    if report.engine == "offline":
        return line("No model ran, so nothing was spent.")
    if not threads:
        return line("No request was needed, so nothing was spent.")
    roles = grouped(threads, lambda thread: thread.role) | {"all": threads}
    rows = [_cost_row(role, own) for role, own in roles.items()]
    view = table(["Role", "Threads", "Tokens in", "Tokens out", "List price", "Spent"], rows)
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
