"""What a reader gets from a store: its pages, context and answers, and the measures of them."""

import fnmatch
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from IPython.display import Markdown

from ..ask import Answer
from ..ask.each import Table
from ..core.lines import as_text
from ..core.markup import escape
from ..core.text import count
from ..core.types import Fact, Json
from ..dream.backtest import Backtest
from ..evaluate import Scores, break_even, search_cost
from ..memory.store import Store, list_hits
from ..workflow.regression import Check, tally
from .view import View, box, folded, labelled, line, plain, table

_LINK = re.compile(r"\[(?P<text>(?:\\.|[^\[\]\\])*)\]\((?![a-z]+:|#)(?P<path>[^)#]+)(?P<place>[^)]*)\)")


def page(store: Store, pattern: str, most_lines: int = 60) -> Markdown:
    """Render the first page with such a name. JupyterLab opens nothing outside its folder, so that gets its path."""
    names = sorted(fnmatch.filter(store.files(), pattern))
    if not names:
        return Markdown("Skipped, because the wiki has no such page.")
    note, here = store.note(names[0]), Path.cwd()

    def relink(found: re.Match[str]) -> str:
        path = Path(os.path.normpath(store.path / unquote(found["path"])))
        if path.is_relative_to(here):
            return f"[{found['text']}]({quote(path.relative_to(here).as_posix())}{found['place']})"
        return f"{found['text']} ({_as_markdown(path)})"

    lines = [one for one in plain("\n".join(note.lines[note.body :])).splitlines() if not one.startswith("<!--")]
    text = re.sub(r"(?m)^#", "####", "\n".join(lines[:most_lines]))  # below the notebook's own headings
    more = f", which has {len(lines) - most_lines} more lines" if lines[most_lines:] else ""
    text = _LINK.sub(relink, f"{text}\n\n[Open this page]({quote(names[0])}){more}.")
    for folder in sorted({one.root for one in store.documents.all() if not one.path.is_relative_to(here)}):
        text += f" JupyterLab cannot open the documents in {_as_markdown(folder)}."
    return Markdown(f"{text} {labelled(View()).text}")


def _as_markdown(path: Path) -> str:
    return escape(as_text(str(path)), follows_dollar=True)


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


def score_table(results: Scores) -> View:
    """Say how many questions were scored, each way's score, and which questions were missed or left out."""
    results.check()
    if not results.questions:
        return line("Skipped, because QUESTIONS is empty.")
    rows, missed, total = [], [], len(results.questions)
    view = line(f"Scored {total - len(results.unscored)} of {count(total, 'question')}.")
    if results.spent_usd:
        view += line(f"Answering and judging cost ${results.spent_usd:.4f}.")
    for one in results:
        interval = f"{one.low:.0%} to {one.high:.0%}"
        rows.append((one.using, f"{one.score:.0%}", interval, f"{one.tokens:,.0f}", f"${one.cost_usd:.5f}"))
    measure = "".join(one.measure for one in results[:1])
    view += table(["Using", f"Score ({measure})", "95% interval", "Tokens a question", "List price a question"], rows)
    for question in results.questions:
        if ways := [one.using for one in results if question in one.misses]:
            missed.append((question["question"], question["answer"], ", ".join(ways)))
    view += table(["Missed", "Your answer", "Using"], missed, "None was missed." if results else "")
    return labelled(
        view + table(["Not scored", "Why"], [(one["question"], results.why_unscored) for one in results.unscored])
    )


def reflection(lesson: Json) -> View:
    """What `reflect` tried, and whether it kept it."""
    if lesson["before"] is None:
        return line("The wiki missed none of the questions that the model may see, so there is nothing to learn.")
    outcome = f"With these instructions the other half went from {lesson['before']:.0%} to {lesson['after']:.0%}"
    return line(f"{outcome}, so they were {'kept' if lesson['kept'] else 'not kept'}.") + box(lesson["instructions"])


def payback(results: Scores, build_usd: float, store: Store, larger_model: str) -> View:
    """After how many questions each way of using the wiki has cost less than search, which needs no build."""
    results.check()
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
