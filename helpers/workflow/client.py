"""Builds the one SDK client, and what the settings ask for with it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.environment import check_nothing_ignored, login_folders
from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.types import Json
from ..engines.base import Engine
from ..engines.offline import Offline
from ..engines.prices import use_prices
from ..engines.runner import Runner
from ..memory.store import Store

if TYPE_CHECKING:
    from anthropic import Anthropic


def find_client(settings: Settings) -> "Anthropic | None":
    """The chosen provider's client, or else one if the SDK finds any credentials, `ant auth login` included."""
    is_configured = any(name.startswith("ANTHROPIC_") for name in settings.environ)
    if settings.provider == "anthropic" and not is_configured and not any(map(Path.exists, login_folders())):
        return None  # the SDK has nowhere to look, and importing it takes seconds
    from .providers import connect

    return connect(settings.provider, settings.environ)


def model_client(settings: Settings) -> "Anthropic | None":
    """The client for asking a model. The offline engine has none."""
    return None if settings.engine == "offline" else find_client(settings)


def need_client(settings: Settings, client: "Anthropic | None", purpose: str) -> "Anthropic":
    """A client for what only Anthropic's own API has: batches, Managed Agents and memory stores."""
    if settings.provider != "anthropic":
        raise UsageError(f"{purpose} needs Anthropic's own API, but COOKBOOK_PROVIDER is {settings.provider}")
    return _require(client or find_client(settings), purpose)


def _require(client: "Anthropic | None", purpose: str) -> "Anthropic":
    if not client:
        raise DreamError(f"{purpose} needs Claude credentials: set ANTHROPIC_API_KEY or run `ant auth login`")
    return client


def choose_engine(settings: Settings, client: "Anthropic | None") -> Engine:
    check_nothing_ignored(settings.environ)
    use_prices(settings.prices)
    if settings.engine == "offline" or not (settings.engine or client):
        return Offline()
    if settings.engine == "batch":
        from ..engines.batch import Batch

        return Batch(need_client(settings, client, "the batch engine"), settings.effort)
    if settings.engine == "managed":
        from ..platform.managed import Managed

        return Managed(need_client(settings, client, "the managed engine"), settings)
    if settings.engine == "claude-code":
        from ..engines.claude_code import ClaudeCode

        return ClaudeCode(settings.effort)
    client = _require(client, "the messages engine")
    from ..engines.recorded import engine_for

    return engine_for(client, settings.store, settings.effort)


def direct_runner(client: "Anthropic | None", settings: Settings) -> Runner:
    """Return a runner for replies that someone is waiting for, even where a slower engine builds the notes."""
    engine = "claude-code" if settings.engine == "claude-code" else "messages"
    return Runner(choose_engine(replace(settings, engine=engine), client), settings.budget_usd)


def sync(store: Store, settings: Settings, client: "Anthropic | None", direction: str) -> tuple[Json, list[str]]:
    """Push to or pull from the platform's store. Returns what moved, and what could not."""
    from ..platform.sync import pull, push

    client = need_client(settings, client, "a platform memory store")
    with store.lock():
        # Remembered, so that `forget` reaches it whatever the settings are that day.
        store.state.synced.set(sorted({*store.state.synced.get(), settings.store_id}))
        result = (pull if direction == "pull" else push)(store, client, settings.store_id)
    return result, [f"{direction}: {one['path']}: {one['reason']}" for one in result["conflicts"] + result["skipped"]]
