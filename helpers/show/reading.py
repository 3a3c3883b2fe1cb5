"""What a reader gets from a store, and what that is worth."""

import fnmatch
import os
import re
from dataclasses import replace
from urllib.parse import quote

from IPython.display import Markdown

from ..ask import Answer
from ..ask.each import Table
from ..core.types import Fact, Json
from ..dream.backtest import Backtest
from ..evaluate import Score, break_even, reading_everything
from ..memory.store import Store, list_hits
from .view import View, box, folded, labelled, line, plain, table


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
    rows = [
        (row["document"], row["answer"] if row["status"] == "found" else row["status"], row["place"], row["quote"])
        for row in answers.records()
    ]
    view = line(answers.summary()) + table(["Document", "Answer", "Place", "Quote"], rows)
    return view if answers.engine == "offline" else labelled(view)


def backtest(result: Backtest) -> View:
    """The mistakes that were repeated, and how many of the repeats a memory would have warned of."""
    if not result.repeats:
        return line(f"No mistake was made in more than one of these {result.sessions} sessions.")
    from .charts import repeats

    rows = [(one.lesson, one.project, one.sessions, one.repeats, one.covered) for one in result.mistakes]
    total = line(
        f"In {result.sessions} sessions, a memory would have warned of {result.covered} of {result.repeats} repeats."
    )
    return total + repeats(result) + table(["Mistake", "Project", "Sessions", "Repeats", "Warned"], rows, most=8)


def scores(results: list[Score]) -> View:
    if not results:
        return line("Skipped, because no question has a key: an answer with a model, or evidence without one.")
    rows = [
        (
            one.using,
            f"{one.score:.0%}",
            f"{one.low:.0%} to {one.high:.0%}",
            f"{one.tokens:,.0f}",
            f"${one.cost_usd:.5f}",
        )
        for one in results
    ]
    header = ["Using", f"Score ({results[0].measure})", "95% interval", "Tokens a question", "List price a question"]
    return labelled(table(header, rows))


def reflection(lesson: Json) -> View:
    """What `reflect` tried, and whether it kept it."""
    if lesson["before"] is None:
        return line("The wiki missed none of the questions that the model may see, so there is nothing to learn.")
    outcome = f"With these instructions the other half went from {lesson['before']:.0%} to {lesson['after']:.0%}"
    return line(f"{outcome}, so they were {'kept' if lesson['kept'] else 'not kept'}.") + box(lesson["instructions"])


def payback(results: list[Score], build_usd: float, store: Store, larger_model: str) -> View:
    """After how many questions the wiki has cost less than reading every document each time."""
    wiki = next((one for one in results if one.using in ("wiki", "both")), None)
    if not wiki or not wiki.score:
        return line("Skipped, because the wiki answered no test question above.")
    if not build_usd:
        return line("Skipped, because no run that was paid for is recorded for this wiki.")
    from .charts import totals

    lines, rows = {f"the wiki, {wiki.model}": (build_usd, wiki.cost_usd)}, []
    lines |= {f"search alone, {one.model}": (0, one.cost_usd) for one in results if one.using == "search"}
    for model in dict.fromkeys([wiki.model, larger_model]):
        lines[f"all documents, {model}"] = 0, reading_everything(store, model)
        after = break_even(store, model, build_usd, wiki.cost_usd)
        rows.append((model, f"from question {after:,}" if after else "never"))
    view = line(f"The build cost ${build_usd:.4f}.") + table(["Against all documents read by", "The wiki pays"], rows)
    return labelled(view + totals(lines))
