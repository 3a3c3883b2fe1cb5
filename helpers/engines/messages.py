"""The Messages API with structured output, directly or through a cloud provider or a gateway."""

import json
import logging
from contextlib import suppress
from typing import Any

import anthropic
from anthropic.lib.streaming import MessageStream

from ..core.errors import DreamError
from ..core.types import Json, Reply, Usage
from .pool import Pooled, Setback, Trouble, failure
from .prices import metered
from .runner import one_line
from .task import Task

WORKERS = 48  # a round of full tasks from this many threads is within the start tier's 2M input tokens a minute
LONG_BYTES, LONG_TOKENS = 32_000, 16_000  # past either a request is streamed, since proxies drop a silent connection
_LOST = {"ReadTimeout": Trouble.TIMEOUT, "ReadError": Trouble.LOST, "RemoteProtocolError": Trouble.LOST}
SCHEMA_IN_WORDS = "\n\nReply with one JSON object and nothing else. Its schema:\n"


def request(task: Task, effort: str = "", structured: bool = True) -> Json:
    """A task as the arguments of `messages.create`."""
    messages = [{"role": "user", "content": task.prompt}]
    arguments: Json = {"model": task.model, "max_tokens": task.max_tokens, "system": task.system, "messages": messages}
    output: Json = {"effort": effort} if effort else {}
    if structured:
        output["format"] = {"type": "json_schema", "schema": task.schema}
    else:
        arguments["system"] += SCHEMA_IN_WORDS + json.dumps(task.schema, separators=(",", ":"))
    return arguments | {"output_config": output} if output else arguments


def reply_in(message: Any, task_id: str) -> Reply:
    text = "".join(block.text for block in message.content if block.type == "text")
    return Reply(task_id, text, message.stop_reason or "no reason")


def refuse_web_pages(sent: Any, send: Any) -> Any:
    """SDK middleware. A proxy's login or block page would otherwise be handed on as if it were a reply."""
    response = send(sent)
    is_passing = response.status_code >= 500 or response.status_code == 429
    if _is_page(response) and not is_passing:
        where = f"{response.url.host} answered with a web page (HTTP {response.status_code})"
        raise DreamError(f"{where}, not with Claude's API; check the proxy, its login and the base URL")
    return response


def _is_page(response: Any) -> bool:
    return "text/html" in response.headers.get("content-type", "")


def diagnose(error: Exception) -> DreamError | Setback:
    """What one of the SDK's errors means for the run."""
    if isinstance(error, anthropic.APIStatusError):
        message = str(error)
        if _is_page(error.response):
            message = f"HTTP {error.status_code}, with a proxy's web page"
        elif "spend_limit" in str(error.body):  # it is in the error's code, which the SDK's message leaves out
            message = f"a spend limit is reached: {error}"
        return failure(error.status_code, message, _retry_after(error.response.headers))
    if isinstance(error, anthropic.APIConnectionError):
        cause = f"{error.request.url.host}: {error.__cause__ or error}"
        return Setback(_LOST.get(type(error.__cause__).__name__, Trouble.UNREACHABLE), cause)
    return Setback(Trouble.REQUEST, str(error))


def _retry_after(headers: Any) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return float(headers[name]) * seconds
    return None


class Messages(Pooled):
    name = "messages"

    def __init__(self, client: anthropic.Anthropic, effort: str = "") -> None:
        super().__init__(WORKERS)
        # The SDK's own retries would hide the rate limits that set the pace.
        self.client = client.with_options(max_retries=0, middleware=[*client.middleware, refuse_web_pages])
        self.effort = effort
        self.structured = True  # until the provider or gateway turns out to lack structured output
        # Bedrock's streams need boto3 and a permission of their own.
        self.streams = not isinstance(client, anthropic.AnthropicBedrock)

    def send(self, task: Task) -> tuple[Usage, Reply]:
        response = self._create(task)
        try:
            message = _message_in(response)
            return metered(task.role, task.model, message.usage, task.about), reply_in(message, task.id)
        except (anthropic.APIConnectionError, anthropic.APIStatusError) as error:  # a stream broke off
            raise Setback(Trouble.LOST, str(diagnose(error))) from error
        except Exception as error:  # the SDK has no one error for a body that it cannot read
            raise Setback(Trouble.LOST, "the answer was cut short, or is not in the API's format") from error

    def _create(self, task: Task) -> Any:
        structured = self.structured
        arguments = request(task, self.effort, structured)
        if self.streams and (task.size > LONG_BYTES or task.max_tokens > LONG_TOKENS):
            arguments["stream"] = True
        try:
            # The SDK needs a timeout to allow a large max_tokens.
            return self.client.messages.with_raw_response.create(**arguments, timeout=900)
        except anthropic.APIError as error:
            if not (structured and _lacks_structured_output(error)):
                raise diagnose(error) from error
        except DreamError:
            raise
        except Exception as error:  # each provider's login library has errors of its own
            raise DreamError(f"the Claude credentials are missing or expired: {one_line(error)}") from error
        if self.structured:
            self.structured = False
            logging.getLogger(__name__).warning("This route has no structured output; the schema goes in the prompt.")
        return self._create(task)


def _message_in(response: Any) -> Any:
    """Return the whole message. A gateway may send it in one piece though it was asked to stream."""
    if "text/event-stream" not in response.headers.get("content-type", ""):
        return anthropic.types.Message.construct(**json.loads(response.read()))
    with MessageStream(response.parse(), anthropic.NOT_GIVEN) as stream:
        message = stream.get_final_message()
    if not message.stop_reason:
        raise EOFError
    return message


def _lacks_structured_output(error: anthropic.APIError) -> bool:
    names_it = any(word in str(error).lower() for word in ("output_config", "output_format", "structured"))
    return isinstance(error, anthropic.BadRequestError) and names_it and "effort" not in str(error)
