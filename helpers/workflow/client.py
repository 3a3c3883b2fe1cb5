"""Builds the one SDK client, for Anthropic's API or a gateway, Bedrock, Vertex or Foundry, and the engine on it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.environment import check_nothing_ignored, has_login
from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.types import Json
from ..engines.offline import Offline
from ..engines.prices import use_prices
from ..engines.runner import Engine, Runner, one_line
from ..memory.store import Store

if TYPE_CHECKING:
    from anthropic import Anthropic

Environ = Mapping[str, str]
# Bedrock's inference profiles, each with the regions that lie inside it. London and Zurich are outside the EU.
PROFILES = {
    "us": r"us-(east|west)-\d",
    "us-gov": r"us-gov-.*",
    "eu": r"eu-(west-[13]|central-1|north-1|south-[12])",
    "jp": r"ap-northeast-[13]",
    "au": r"ap-southeast-[24]",
}


def find_client(settings: Settings) -> "Anthropic | None":
    """Return the chosen provider's client, or None if the SDK finds no credentials, not even a login."""
    is_configured = any(name.startswith("ANTHROPIC_") for name in settings.environ)
    if settings.provider == "anthropic" and not is_configured and not has_login():
        return None  # the SDK has nowhere to look, and importing it takes seconds

    try:
        with _as_environment(settings.environ):
            return _connect(settings.provider, settings.environ)
    except DreamError:
        raise
    except Exception as error:  # each provider's login library has errors of its own
        raise DreamError(f"the Claude credentials are broken ({settings.provider}): {one_line(error)}") from error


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
    chosen = choose_engine(replace(settings, engine=engine), client)
    return Runner(chosen, settings.budget_usd, larger_model=larger_model(settings))


def larger_model(settings: Settings) -> str:
    """Return the model for refused tasks. On Bedrock a full id pins a place, which a plain name might leave."""
    is_plain = settings.analyzer_model.startswith("claude-") and settings.organizer_model.startswith("claude-")
    might_leave = settings.provider == "bedrock" and not is_plain and settings.model.startswith("claude-")
    return "" if might_leave else settings.model


def sync(store: Store, settings: Settings, client: "Anthropic | None", direction: str) -> tuple[Json, list[str]]:
    """Push to or pull from the platform's store. Returns what moved, and what could not."""
    from ..platform.sync import pull, push

    client = need_client(settings, client, "a platform memory store")
    with store.lock():
        # Remembered, so that `forget` reaches it whatever the settings are that day.
        store.state.synced.set(sorted({*store.state.synced.get(), settings.store_id}))
        result = (pull if direction == "pull" else push)(store, client, settings.store_id)
    return result, [f"{direction}: {one['path']}: {one['reason']}" for one in result["conflicts"] + result["skipped"]]


def _connect(provider: str, environ: Environ) -> Any:
    import anthropic

    from ..engines.messages import refuse_web_pages

    options: Json = {"max_retries": 5, "middleware": [refuse_web_pages]}
    if provider == "bedrock":
        bedrock = anthropic.AnthropicBedrock(**_bedrock_login(environ), **options)
        return bedrock.with_middleware(partial(_name_for_bedrock, bedrock.aws_region))
    if provider == "vertex":
        return anthropic.AnthropicVertex(**_vertex_login(environ), **options)
    if provider == "foundry":
        return anthropic.AnthropicFoundry(**_foundry_login(environ), **options)
    client = anthropic.Anthropic(**options)
    return client if client.api_key or client.auth_token or client.credentials else None


def _bedrock_login(environ: Environ) -> Json:
    if "AWS_BEARER_TOKEN_BEDROCK" in environ:
        return {}
    _library("boto3", "bedrock")
    return {  # boto3 looks only when it signs a request, and so would miss `.env`
        "aws_access_key": environ.get("AWS_ACCESS_KEY_ID"),
        "aws_secret_key": environ.get("AWS_SECRET_ACCESS_KEY"),
        "aws_session_token": environ.get("AWS_SESSION_TOKEN"),
        "aws_profile": environ.get("AWS_PROFILE"),
    }


def _name_for_bedrock(region: str, sent: Any, send: Any) -> Any:
    """SDK middleware. Bedrock knows a model by an inference profile, which says where the text may go."""
    model = sent.json.get("model", "") if isinstance(sent.json, dict) else ""
    if not model.startswith("claude-"):
        return send(sent)
    for profile, regions in PROFILES.items():
        if re.fullmatch(regions, region):
            return send(sent.copy(body=sent.json | {"model": f"{profile}.anthropic.{model}"}))
    names = "COOKBOOK_ANALYZER_MODEL, COOKBOOK_ORGANIZER_MODEL and COOKBOOK_MODEL"
    raise UsageError(f"{model} has no profile that is known to stay near {region}; set {names} to full Bedrock ids")


def _vertex_login(environ: Environ) -> Json:
    project, token = environ.get("ANTHROPIC_VERTEX_PROJECT_ID"), environ.get("COOKBOOK_VERTEX_TOKEN")
    if not project or "CLOUD_ML_REGION" not in environ:
        raise UsageError("the vertex provider needs ANTHROPIC_VERTEX_PROJECT_ID and CLOUD_ML_REGION")
    if token:
        return {"project_id": project, "access_token": token}
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    credentials, _ = _library("google.auth", "vertex").default(scopes=scopes)
    return {"project_id": project, "credentials": credentials}


def _foundry_login(environ: Environ) -> Json:
    if not environ.keys() & {"ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"}:
        raise UsageError("the foundry provider needs ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL")
    if "ANTHROPIC_FOUNDRY_API_KEY" in environ:
        return {}
    azure = _library("azure.identity", "foundry")
    tokens = azure.get_bearer_token_provider(azure.DefaultAzureCredential(), "https://ai.azure.com/.default")
    return {"azure_ad_token_provider": tokens}


def _library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        advice = f'in the cookbook\'s folder, run pip install ".[{extra}]"'
        raise UsageError(f"signing in to {extra} without a key needs {module}: {advice}") from error


@contextmanager
def _as_environment(environ: Environ) -> Iterator[None]:
    """The SDK reads the environment, not `.env`. The file's values must not stay there, for other programs to use."""
    before = {name: os.environ.get(name) for name in environ if os.environ.get(name) != environ[name]}
    os.environ.update({name: environ[name] for name in before})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
