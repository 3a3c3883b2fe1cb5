"""The SDK's client for each route to Claude: Anthropic's API or a gateway, Bedrock, Vertex and Foundry."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import anthropic

from ..core.errors import DreamError, UsageError
from ..engines.messages import refuse_web_pages
from ..engines.runner import one_line

Environ = Mapping[str, str]


def connect(provider: str, environ: Environ) -> Any:
    """The provider's client. For Anthropic's own API, None if the SDK finds no credentials."""
    options: dict[str, Any] = {"max_retries": 5, "middleware": [refuse_web_pages]}
    try:
        with _as_environment(environ):
            return _CLIENTS[provider](environ, **options)
    except DreamError:
        raise
    except Exception as error:  # each provider's login library has errors of its own
        raise DreamError(f"the Claude credentials are broken ({provider}): {one_line(error)}") from error


def _anthropic(environ: Environ, **options: Any) -> anthropic.Anthropic | None:
    client = anthropic.Anthropic(**options)
    return client if client.api_key or client.auth_token or client.credentials else None


def _bedrock(environ: Environ, **options: Any) -> anthropic.AnthropicBedrock:
    if "AWS_BEARER_TOKEN_BEDROCK" not in environ:
        _library("boto3", "bedrock")
        options |= {  # boto3 looks only when it signs a request, and so would miss `.env`
            "aws_access_key": environ.get("AWS_ACCESS_KEY_ID"),
            "aws_secret_key": environ.get("AWS_SECRET_ACCESS_KEY"),
            "aws_session_token": environ.get("AWS_SESSION_TOKEN"),
            "aws_profile": environ.get("AWS_PROFILE"),
        }
    client = anthropic.AnthropicBedrock(**options)
    return client.with_middleware(partial(_name_for_bedrock, client.aws_region))


def _name_for_bedrock(region: str, sent: Any, send: Any) -> Any:
    """SDK middleware. Bedrock knows a model by an inference profile, which in the US or the EU keeps the text there."""
    model = sent.json.get("model", "") if isinstance(sent.json, dict) else ""
    if not model.startswith("claude-"):
        return send(sent)
    area = region[:2] if region.startswith(("us-", "eu-")) else "global"
    return send(sent.copy(body=sent.json | {"model": f"{area}.anthropic.{model}"}))


def _vertex(environ: Environ, **options: Any) -> anthropic.AnthropicVertex:
    project, token = environ.get("ANTHROPIC_VERTEX_PROJECT_ID"), environ.get("COOKBOOK_VERTEX_TOKEN")
    if not project or "CLOUD_ML_REGION" not in environ:
        raise UsageError("the vertex provider needs ANTHROPIC_VERTEX_PROJECT_ID and CLOUD_ML_REGION")
    if token:
        return anthropic.AnthropicVertex(project_id=project, access_token=token, **options)
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    credentials, _ = _library("google.auth", "vertex").default(scopes=scopes)
    return anthropic.AnthropicVertex(project_id=project, credentials=credentials, **options)


def _foundry(environ: Environ, **options: Any) -> anthropic.AnthropicFoundry:
    if not environ.keys() & {"ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"}:
        raise UsageError("the foundry provider needs ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL")
    if "ANTHROPIC_FOUNDRY_API_KEY" in environ:
        return anthropic.AnthropicFoundry(**options)
    azure = _library("azure.identity", "foundry")
    tokens = azure.get_bearer_token_provider(azure.DefaultAzureCredential(), "https://ai.azure.com/.default")
    return anthropic.AnthropicFoundry(azure_ad_token_provider=tokens, **options)


_CLIENTS: dict[str, Any] = {"anthropic": _anthropic, "bedrock": _bedrock, "vertex": _vertex, "foundry": _foundry}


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
