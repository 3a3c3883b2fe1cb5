"""The morning report, and the regression checks that it includes."""

from .. import VIEWS
from ..core.types import Flag
from ..memory.store import Store
from ..workflow.regression import Check, tally
from ..workflow.report import Report, RunState
from .diffs import diff
from .phases import costs, rejections, skipped, waiting
from .view import View, folded, line, plain, table


def checks(results: list[Check]) -> View:
    if not results:
        return line("No regression checks are configured. Set CHECKS to a file of them.")
    rows = [(check.must, check.text, f"FAILED: {check.fault}" if check.fault else "ok") for check in results]
    return line(f"{tally(results)}.") + table(
        ["Must be", "Text", "Result"], sorted(rows, key=lambda row: row[2] == "ok")
    )


def morning(report: Report, store: Store, results: list[Check], fold: bool = False) -> View:
    """The morning report. Its plain text is the summary alone, which the nightly job prints."""
    held = store.waiting()
    report.note_review(held is not None)
    failures = report.failures + [str(check) for check in results if check.fault]
    summary = "; ".join([report.summary(), tally(results)]) if results else report.summary()
    view = line(_headline(report, store, failures), "h1") + line(summary) + line(f"Notes: {store.path}")
    view += table(["What failed"], [(one,) for one in failures]) + table(["Notice"], [(one,) for one in report.notices])
    view += skipped(report)
    sections = {
        "Cost": costs(report, chart=False),
        "Changes" if report.state == RunState.APPLIED else "Proposed changes": diff(report.diff, most_lines=2000),
        "Waiting for review: approve with dream apply": waiting(store.pending(is_shown=False)) if held else View(),
        "Rejections": rejections(report.rejected, "Nothing was rejected.", most=200),
        "Repeated mistakes": _mistakes(report, store),
        "Regression checks": checks(results) if results else View(),
    }
    for title, section in sections.items():
        if section.data:
            view += line(title, "h2") + section
    return View(folded(f"The morning report: {plain(summary)}", view).data if fold else view.data, plain(summary))


def _headline(report: Report, store: Store, failures: list[str]) -> str:
    if failures:
        return "The run FAILED" if report.failures else "A regression check FAILED"
    if report.state == RunState.WAITING:
        return "Changes are waiting for your review"
    if report.state == RunState.REVIEWED:
        return "The changes have been reviewed"
    if report.diff:
        return "The notes were updated"
    is_wiki = any(map(store.is_taken, VIEWS))  # its catalogue is rebuilt, and is not in the diff
    return "The wiki's catalogue was updated" if is_wiki and report.sources_read else "No fact changed"


def _mistakes(report: Report, store: Store) -> View:
    lessons = [fact for fact in store.facts() if Flag.MISTAKE in fact.flags and fact.sessions > 1]
    lessons.sort(key=lambda fact: (fact.text not in report.recurred, -fact.sessions))
    rows = [(one.text, one.project, one.sessions, "yes" if one.text in report.recurred else "") for one in lessons]
    return table(["Lesson", "Project", "Sessions", "Made again tonight"], rows)
