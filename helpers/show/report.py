"""The morning report: what a run did, what has become of it since, and what needs a person."""

from functools import partial
from pathlib import Path

from ..core.errors import UsageError
from ..core.signature import answers, failing_forms, quoted_error
from ..core.types import MORNING_REPORTS
from ..evaluate import Scores
from ..memory.store import Store
from ..workflow.regression import Check, tally
from ..workflow.report import Report, RunState
from .results import checks, score_table
from .run import costs, documents, failed, rejections, reviewed, since, skipped, waiting
from .view import View, dated, diff, folded, line, link, plain, table

HEADLINES = {
    RunState.REVIEWED: "The changes have been reviewed",
    RunState.UNDONE: "The changes have been undone",
}


def morning(
    report: Report, store: Store, results: list[Check], fold: bool = False, scores: Scores | None = None
) -> View:
    """Return the report, folded for a notebook or else for a page among the store's reports.

    Its plain text is the summary alone, which the nightly job prints.
    """
    report.catch_up(store)
    linked = partial(link, store.path, start=Path.cwd() if fold else store.path / MORNING_REPORTS)
    failures = report.failures + [str(check) for check in results if check.fault]
    summary = "; ".join([report.summary(), tally(results)]) if results else report.summary()
    if scores and scores.spent_usd:
        summary += f"; scoring cost another ${scores.spent_usd:.4f}"
    pending = store.pending(is_shown=False)
    view = line(_headline(report, store, failures, bool(pending)), "h1") + dated(report.time) + line(summary)
    first = "_overview.md" if store.is_wiki else store.index_name
    view += line(f"Notes: {store.path}") + (linked(first) if store.is_taken(first) else View()) + since(report)
    view += failed(failures) + table(["Notice"], [(one,) for one in report.notices]) + skipped(report)
    changes = "Proposed changes" if report.state == RunState.WAITING else "Changes"
    sections = {
        "Documents": documents(report),
        "Scores": _scores(scores) if scores is not None else View(),
        "Cost": costs(report, chart=False),
        "Reviewed before this run": reviewed(report.decided_before),
        "Review": reviewed(report.decided) if report.state != RunState.UNDONE else View(),
        changes: diff(report.diff, 200, linked),
        "Free passes since the last run": diff(report.free_passes, 200, linked) if report.free_passes else View(),
        "Waiting for review: approve with dream apply": waiting(pending) if pending else View(),
        "Rejections": rejections(report.rejected, "Nothing was rejected.", most=200),
        "What the lessons did": _lessons(report, store),
        "Regression checks": checks(results) if results else View(),
    }
    for title, section in sections.items():
        if section.data:
            view += line(title, "h2") + section
    return View(folded(f"The morning report: {plain(summary)}", view).data if fold else view.data, plain(summary))


def _headline(report: Report, store: Store, failures: list[str], is_waiting: bool) -> str:
    if failures:
        return "The run FAILED" if report.failures else "A regression check FAILED"
    if is_waiting:
        return "Changes are waiting for your review"
    if report.state in HEADLINES:
        return HEADLINES[report.state]
    if store.is_wiki and report.documents and not any(report.counts.values()):
        return "The wiki's catalogue was updated"
    return "The notes were updated" if report.diff or report.free_passes else "No fact changed"


def _scores(scores: Scores) -> View:
    try:
        return score_table(scores) if scores.questions else View()
    except UsageError:
        return line("The scores are out of date. Run the cell that calls `score`, and then this one.")


def _lessons(report: Report, store: Store) -> View:
    rows = []
    for effect in store.lesson_effects():
        is_made_again = any(_is_same_mistake(effect.lesson, lesson) for lesson in report.recurred)
        rows.append((*effect, "yes" if is_made_again else ""))
    headers = ["Lesson", "Project", "Served this week", "Made before", "Made since", "Made again tonight"]
    return table(headers, sorted(rows, key=lambda row: not row[-1]))


def _is_same_mistake(one: str, other: str) -> bool:
    """Return True if either lesson answers the other's failed call, however the two are worded."""
    pairs = (one, other), (other, one)
    return one == other or any(answers(a, " ".join(failing_forms(b)), quoted_error(b)) for a, b in pairs)
