"""What the notebooks display: each phase of a run, what a reader gets from the store, and the morning report."""

import fnmatch
import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote

from IPython.display import Markdown
from tqdm import tqdm

from ..ask import Answer
from ..ask.each import Table
from ..core.changeset import Pending
from ..core.text import grouped, shorten
from ..core.types import Change, Fact, Flag, Grade, Json, Usage
from ..dream.backtest import Backtest
from ..engines.prices import cost_of
from ..engines.runner import Progress
from ..evaluate import Score, break_even, search_cost
from ..jobs import Job
from ..memory.store import Store, list_hits
from ..workflow.findings import Findings
from ..workflow.regression import Check, tally
from ..workflow.report import Report, RunState
from .view import View, aside, box, diff, folded, labelled, line, plain, table

text = box  # the notebooks' name for it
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
    return line(report.summary()) + batches + skipped(report)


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
        return labelled(line(NO_FACTS))
    rows = [(fact.text, _quote(fact)) for fact in _spread(found.facts, most)]
    counts = line(f"{len(found)} passed code's check, and {len(found.rejected)} did not.")
    return labelled(counts + table(["Proposal", "Its first quote"], rows, most=most) + rejections(found.rejected))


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
    texts = {fact.id: fact.text for fact in (*store.facts(everyone=True), *(change.fact for change in changes))}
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


def page(store: Store, pattern: str, most_lines: int = 60) -> Markdown:
    """The first page with such a name, rendered. Its writer made it inert; its links are moved to lead from here."""
    names = sorted(fnmatch.filter(store.files(), pattern))
    if not names:
        return Markdown("Skipped, because the wiki has no such page.")
    note, folder = store.note(names[0]), quote(os.path.relpath(store.path).replace(os.sep, "/"))
    lines = [one for one in plain("\n".join(note.lines[note.body :])).splitlines() if not one.startswith("<!--")]
    text = re.sub(r"(?m)^#", "####", "\n".join(lines[:most_lines]))  # below the notebook's own headings
    text = re.sub(r"(?<!\\)\]\((?![a-z]+:|#)", f"]({folder}/", text)
    more = f", which has {len(lines) - most_lines} more lines" if lines[most_lines:] else ""
    return Markdown(f"{text}\n\n[Open this page]({folder}/{quote(names[0])}){more}. {labelled(View()).text}")


def size(store: Store) -> View:
    """How much there is to read in a wiki, and in its documents."""
    pages = sum(len(text.encode()) for text in store.files().values())
    return line(f"All the pages come to {pages / 1000:,.0f} KB, from {store.archive.size() / 1000:,.0f} KB of text.")


def evidence(facts: list[Fact], most: int = 4) -> View:
    """What `Store.why` found."""
    rows = dict.fromkeys((fact.text, "current" if fact.current else "history", _quotes(fact)) for fact in facts)
    return labelled(table(["Fact", "State", "Evidence"], rows, "No fact matches.", most))


def _quotes(fact: Fact) -> str:
    return " ".join(f"“{one.quote}” ({one.source}, {one.place})" for one in fact.evidence[:3])


def context(text: str) -> View:
    return labelled(box(text or "The context is empty, because no trusted fact has been written yet.", 200))


def answer(answer: Answer) -> View:
    """An answer with its citations, whole."""
    if answer.engine != "offline":
        return labelled(box(answer, most_lines=1000))
    view, rest = box(replace(answer, citations=answer.citations[:3]), most_lines=1000), answer.citations[3:]
    return view + folded(f"… and {len(rest)} more", box(list_hits(rest), most_lines=1000)) if rest else view


def each(answers: Table) -> View:
    """One cited row for each document."""
    rows = []
    for row in answers.records():
        has_answer = row["status"] in ("found", "superseded")
        rows.append((row["document"], row["answer"] if has_answer else row["status"], row["place"], row["quote"]))
    view = line(answers.summary()) + table(["Document", "Answer", "Place", "Quote"], rows)
    return view if answers.engine == "offline" else labelled(view)


def backtest(result: Backtest) -> View:
    """The mistakes that were repeated, and how many of the repeats a memory would have had a remedy for."""
    if not result.repeats:
        return line(f"No mistake was made in more than one of these {result.sessions} sessions.")
    from .charts import repeats

    rows = [(m.lesson, m.project, m.repeats, m.covered if m.is_solved else "unsolved") for m in result.mistakes]
    total = line(f"Replayed {result.sessions} sessions. {result.summary()}")
    return total + repeats(result) + table(["Mistake", "Project", "Repeats", "Covered"], rows, most=8)


def scores(results: list[Score]) -> View:
    if not results:
        return line("Skipped, because no question has a key: an answer with a model, or evidence without one.")
    rows = []
    for one in results:
        interval = f"{one.low:.0%} to {one.high:.0%}"
        rows.append((one.using, f"{one.score:.0%}", interval, f"{one.tokens:,.0f}", f"${one.cost_usd:.5f}"))
    header = ["Using", f"Score ({results[0].measure})", "95% interval", "Tokens a question", "List price a question"]
    return labelled(table(header, rows))


def reflection(lesson: Json) -> View:
    """What `reflect` tried, and whether it kept it."""
    if lesson["before"] is None:
        return line("The wiki missed none of the questions that the model may see, so there is nothing to learn.")
    outcome = f"With these instructions the other half went from {lesson['before']:.0%} to {lesson['after']:.0%}"
    return line(f"{outcome}, so they were {'kept' if lesson['kept'] else 'not kept'}.") + box(lesson["instructions"])


def payback(results: list[Score], build_usd: float, store: Store, larger_model: str) -> View:
    """After how many questions each way of using the wiki has cost less than search, which needs no build."""
    search = next((one for one in results if one.using == "search"), None)
    others = [one for one in results if one.using in ("wiki", "both")]
    if not (search and others and all(one.score for one in others)):
        return line("Skipped, because this needs scores for search, and for a wiki that answered a question.")
    if not build_usd:
        return line("Skipped, because no run that was paid for is recorded for this wiki.")
    from .charts import totals

    lines, rows = {"search": (0.0, search.cost_usd)}, []
    for one in others:
        lines[one.using] = build_usd, one.cost_usd
        for model in dict.fromkeys([search.model, larger_model]):
            after = break_even(build_usd, search_cost(search, model, search.tokens) - one.cost_usd)
            rows.append((one.using, model, f"from question {after:,}" if after else "never"))
    view = line(f"The build cost ${build_usd:.4f}, for {store.archive.size() / 1000:,.0f} KB of text.")
    view += table(["Using", "Against search by", "The wiki pays"], rows)
    return labelled(view + totals(lines))


def checks(results: list[Check]) -> View:
    if not results:
        return line("No regression checks are configured. Set CHECKS to a file of them.")
    rows = [(check.must, check.text, f"FAILED: {check.fault}" if check.fault else "ok") for check in results]
    rows.sort(key=lambda row: row[2] == "ok")
    return line(f"{tally(results)}.") + table(["Must be", "Text", "Result"], rows)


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
        "Free passes since the last run": diff(report.free_passes, most_lines=2000) if report.free_passes else View(),
        "Waiting for review: approve with dream apply": waiting(store.pending(is_shown=False)) if held else View(),
        "Rejections": rejections(report.rejected, "Nothing was rejected.", most=200),
        "What the lessons did": _lessons(report, store),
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
    if store.is_wiki and report.sources_read and not any(report.counts.values()):
        return "The wiki's catalogue was updated"
    return "The notes were updated" if report.diff or report.free_passes else "No fact changed"


def _lessons(report: Report, store: Store) -> View:
    effects = sorted(store.lesson_effects(), key=lambda one: one.lesson not in report.recurred)
    rows = [(*one, "yes" if one.lesson in report.recurred else "") for one in effects]
    headers = ["Lesson", "Project", "Served this week", "Made before", "Made since", "Made again tonight"]
    return table(headers, rows)
