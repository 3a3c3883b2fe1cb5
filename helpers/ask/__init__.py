"""Answers a question from the notes and their sources together. Read-only; code checks the quotes and figures."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.errors import DreamError, UsageError
from ..core.lines import names_in
from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import words
from ..core.types import MODEL, Hit
from ..engines.prices import expected
from ..engines.runner import Runner
from ..memory.store import Store
from ..workflow.client import direct_runner, find_client
from .each import Row, Status, Table, row_of
from .inquiry import NOT_FOUND, Answer, Inquiry, answer_all
from .questions import load_questions

if TYPE_CHECKING:
    from anthropic import Anthropic

__all__ = ["Answer", "answers", "ask", "ask_each", "load_questions", "look"]

TOKENS = {"both": {"notes": 1200, "sources": 4000}, "wiki": {"notes": 2000}, "search": {"sources": 4000}, "none": {}}
LONGEST_QUESTION = 4000
NO_MODEL = "No model answered this. These are the best passages:"
EXPECTED_LOOKS = 1.5  # for the estimate


def ask(
    store: Store,
    question: str,
    client: "Anthropic | None" = None,
    using: str = "both",
    settings: Settings | None = None,
    path: str = "",
    user: str | None = None,
    everyone: bool = False,
    **options: Any,
) -> Answer:
    """Without credentials, returns the best passages and says so.

    `path` confines it to a document or folder, and `user` to what one end user sees. `everyone` is the owner's view.
    """
    settings = Settings.of(settings, **options)
    question = _checked(question, using)
    runner = _runner_for(client, settings)
    scope: dict[str, Any] = {"path": path, "user": user, "everyone": everyone}
    if not runner:
        return _best_passages(store, question, using, settings.project, **scope)
    (found,) = answers(store, [question], runner, settings.analyzer_model, using, settings.project, **scope)
    return replace(found, threads=runner.threads)


def answers(
    store: Store, questions: list[str], runner: Runner, model: str, using: str = "both", project: str = "", **scope: Any
) -> list[Answer]:
    """A model's checked answers, asked side by side within the runner's budget. `scope` is as for `look`."""

    def looker(query: str, share: float) -> list[Hit]:
        return look(store, query, using, project, share, **scope)

    questions, inquiries = [_checked(one, using) for one in questions], []
    for question, is_first in zip(questions, notes_come_first(store, questions, using, project, **scope), strict=True):
        notes = look(store, question, "wiki", project, **scope) if is_first else []
        inquiries.append(Inquiry(question, model, None if using == "none" else looker, notes=notes))
    answer_all(store, inquiries, runner)
    for inquiry in inquiries:
        if inquiry.failure:
            raise DreamError(f"the question could not be answered: {inquiry.failure}")
    return [inquiry.answer for inquiry in inquiries if inquiry.answer]


def ask_each(
    store: Store,
    question: str,
    client: "Anthropic | None" = None,
    settings: Settings | None = None,
    path: str = "",
    dry_run: bool = False,
    user: str | None = None,
    **options: Any,
) -> Table:
    """Each document under `path` is read on its own. With `dry_run`, the table has only the estimate."""
    settings = Settings.of(settings, **options)
    question, project = _checked(question, "search"), settings.project
    names = store.document_names(project, path, user)
    if not names:
        raise UsageError("there are no documents to ask; `dream wiki` reads them into a store")
    runner = _runner_for(client, settings)
    scope: dict[str, Any] = {"user": user, "everyone": True}  # each search is of one document, which is no user's chat
    table = Table(question, len(names), "messages" if runner else "offline")
    if not runner:
        for name in [] if dry_run else names:
            table.rows.append(row_of(name, _best_passages(store, question, "search", project, 1, path=name, **scope)))
        return table

    def look_in(name: str, query: str, share: float) -> list[Hit]:
        """With no match, the document's name finds its opening, so the model sees what to search for."""
        find = partial(look, store, using="search", project=project, share=share, path=name, **scope)
        return find(query=query) or find(query=name)

    model = settings.analyzer_model
    inquiries = [Inquiry(question, model, partial(look_in, name), name) for name in names]
    table.estimate_usd = EXPECTED_LOOKS * sum(expected(model, inquiry.task().size) for inquiry in inquiries)
    if dry_run:
        return table
    runner.afford(table.estimate_usd)
    answer_all(store, inquiries, runner)
    for one in inquiries:
        table.rows.append(row_of(one.about, one.answer) if one.answer else Row(one.about, Status.FAILED, one.failure))
    return replace(table, threads=runner.threads)


def notes_come_first(store: Store, questions: list[str], using: str, project: str = "", **scope: Any) -> list[bool]:
    """Say of each question whether the wiki is up to date, and has facts from the documents that match it best."""
    is_current = using == "both" and store.is_wiki and not store.undone_updates()
    if not is_current or any(one.levels != [MODEL] for one in store.documents.all()):
        return [False] * len(questions)
    cited = {name for fact in store.facts(everyone=True) for name in names_in(fact)}
    search = partial(store.search, tokens=1000, project=project, within="sources", count_use=False, **scope)
    return [all(hit.source in cited for hit in search(query=question)) for question in questions]


def look(store: Store, query: str, using: str, project: str = "", share: float = 1.0, **scope: Any) -> list[Hit]:
    """Return what a model is shown: both, wiki (the notes), search (the sources) or none. `scope` is for search."""
    return [
        hit
        for part, tokens in TOKENS[using].items()
        for hit in store.search(query, int(tokens * share), project, within=part, count_use=False, **scope)
    ]


def _best_passages(
    store: Store, question: str, using: str, project: str, most: int | None = None, **scope: Any
) -> Answer:
    """What `search` shows, with each passage whole."""
    parts = list(TOKENS[using])
    within = parts[0] if len(parts) == 1 else "both"
    hits = store.search(question, project=project, within=within, count_use=False, **scope)[:most]
    if not hits or not parts:
        missing = ", ".join(dict.fromkeys(words(question))) or question
        return Answer(f"{NOT_FOUND} No passage matches: {missing}.", False, [], "offline")
    whole = {p.key: p.text for p in store.archive.passages(hit.key for hit in hits if hit.kind == "source")}
    return Answer(NO_MODEL, True, [replace(hit, text=whole.get(hit.key, hit.text)) for hit in hits], "offline")


def _checked(question: str, using: str) -> str:
    """The question as it may be sent, or a UsageError."""
    if not question.strip() or len(question) > LONGEST_QUESTION:
        raise UsageError(f"ask a question of up to {LONGEST_QUESTION:,} characters")
    if using not in TOKENS:
        raise UsageError(f"there is no way to answer using {using!r}; choose from {', '.join(TOKENS)}")
    return redact(question)


def _runner_for(client: "Anthropic | None", settings: Settings) -> Runner | None:
    """None if there is no model to ask."""
    client = None if settings.engine == "offline" else client or find_client(settings)
    return direct_runner(client, settings) if client or settings.engine == "claude-code" else None
