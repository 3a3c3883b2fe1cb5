"""What one look at the store finds, and the answer that can be given from it with no model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.errors import UsageError
from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import words
from ..core.types import Hit
from ..engines.runner import Runner
from ..memory.store import Store
from ..workflow.client import direct_runner, find_client
from .inquiry import NOT_FOUND, Answer

if TYPE_CHECKING:
    from anthropic import Anthropic

TOKENS = {"both": {"notes": 1200, "sources": 4000}, "wiki": {"notes": 2000}, "search": {"sources": 4000}, "none": {}}
LONGEST_QUESTION = 4000
NO_MODEL = "No model answered this. These are the best passages:"


def checked(question: str, using: str) -> str:
    """The question as it may be sent, or a UsageError."""
    if not question.strip() or len(question) > LONGEST_QUESTION:
        raise UsageError(f"ask a question of up to {LONGEST_QUESTION:,} characters")
    if using not in TOKENS:
        raise UsageError(f"there is no way to answer using {using!r}; choose from {', '.join(TOKENS)}")
    return redact(question)


def runner_for(client: "Anthropic | None", settings: Settings) -> Runner | None:
    """None if there is no model to ask."""
    client = None if settings.engine == "offline" else client or find_client(settings)
    return direct_runner(client, settings) if client or settings.engine == "claude-code" else None


def look(
    store: Store, query: str, using: str, project: str = "", share: float = 1.0, path: str = "", user: str | None = None
) -> list[Hit]:
    """What a model is shown. `using` is both, wiki (the notes), search (the sources) or none."""
    return [
        hit
        for part, tokens in TOKENS[using].items()
        for hit in store.search(query, int(tokens * share), project, within=part, count_use=False, path=path, user=user)
    ]


def best_passages(
    store: Store, question: str, using: str, project: str, path: str, most: int | None = None, user: str | None = None
) -> Answer:
    """What `search` shows, with each passage whole."""
    parts = list(TOKENS[using])
    within = parts[0] if len(parts) == 1 else "both"
    hits = store.search(question, project=project, within=within, count_use=False, path=path, user=user)[:most]
    if not hits or not parts:
        missing = ", ".join(dict.fromkeys(words(question))) or question
        return Answer(f"{NOT_FOUND} No passage matches: {missing}.", False, [], "offline")
    whole = {p.key: p.text for p in store.archive.passages(hit.key for hit in hits if hit.kind == "source")}
    return Answer(NO_MODEL, True, [replace(hit, text=whole.get(hit.key, hit.text)) for hit in hits], "offline")
