"""Answers a question from the notes and their sources together. Read-only; code checks the quotes and figures."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..core.errors import DreamError
from ..core.settings import Settings
from ..core.types import Hit
from ..engines.runner import Runner
from ..memory.store import Store
from .each import ask_each
from .inquiry import Answer, Inquiry, answer_all
from .looking import best_passages, checked, look, runner_for
from .questions import load_questions

if TYPE_CHECKING:
    from anthropic import Anthropic

__all__ = ["Answer", "answers", "ask", "ask_each", "load_questions", "look"]


def ask(
    store: Store,
    question: str,
    client: "Anthropic | None" = None,
    using: str = "both",
    settings: Settings | None = None,
    path: str = "",
    user: str | None = None,
    **options: Any,
) -> Answer:
    """Without credentials, returns the best passages and says so.

    `path` confines it to a document or folder, and `user` to what one end user may see.
    """
    settings = Settings.of(settings, **options)
    question = checked(question, using)
    runner = runner_for(client, settings)
    if not runner:
        return best_passages(store, question, using, settings.project, path, user=user)
    (found,) = answers(store, [question], runner, settings.analyzer_model, using, settings.project, path, user)
    return replace(found, threads=runner.threads)


def answers(
    store: Store,
    questions: list[str],
    runner: Runner,
    model: str,
    using: str = "both",
    project: str = "",
    path: str = "",
    user: str | None = None,
) -> list[Answer]:
    """A model's checked answers, asked side by side within the runner's budget."""

    def looker(query: str, share: float) -> list[Hit]:
        return look(store, query, using, project, share, path, user)

    inquiries = [Inquiry(checked(one, using), model, None if using == "none" else looker) for one in questions]
    answer_all(inquiries, runner)
    for inquiry in inquiries:
        if inquiry.failure:
            raise DreamError(f"the question could not be answered: {inquiry.failure}")
    return [inquiry.answer for inquiry in inquiries if inquiry.answer]
