"""Conversations in OpenTelemetry spans that follow the GenAI conventions, as OTLP JSON or console output."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...core.dates import instant, moment
from ...core.text import grouped
from ...core.types import Json
from .log import Log, data_as_text

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_OPERATION, _CALL = "gen_ai.operation.name", "gen_ai.tool.call.id"
_NOT_PROSE = ("reasoning", "thinking", "blob", "file", "uri")


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    time: str
    failed: bool
    attributes: Json


@dataclass
class _Thread:
    """One conversation, rebuilt from requests that each repeat the history before them."""

    attributes: Json
    messages: list[Json] = field(default_factory=list)
    unanswered: list[Json] = field(default_factory=list)  # the last request, if it failed and may be sent again
    outcomes: dict[str, bool] = field(default_factory=dict)  # by the call's id
    in_tools: set[str] = field(default_factory=set)  # spans inside a tool, where the "user" is another agent

    def add(self, log: Log, span: Any) -> None:
        about = {"timestamp": span.time, "delegated": span.parent in self.in_tools, "outcomes": self.outcomes}
        if span.attributes.get(_OPERATION) == "execute_tool":
            self.in_tools.add(span.id)
            self.outcomes[span.attributes.get(_CALL, "")] = not span.failed
            return
        if about["delegated"]:
            self.in_tools.add(span.id)
        asked, answers = _messages(span, _INPUT), _messages(span, _OUTPUT)[:1]
        if asked or answers:
            self.messages += [message | about for message in asked[self._known(asked) :] + answers]
            self.unanswered = [] if answers else asked

    def _known(self, asked: list[Json]) -> int:
        """How many messages at the start of a request came in earlier ones."""
        if self.unanswered and asked[: len(self.unanswered)] == self.unanswered:
            return len(self.unanswered)
        replies = [number for number, message in enumerate(asked, 1) if message["role"] == "assistant"]
        return replies[-1] if replies and self.messages else 0


def matches(record: Json) -> bool:
    return "resourceSpans" in record or {"context", "attributes", "start_time"} <= record.keys()


def conversations(log: Log, records: Iterable[Json]) -> Iterator[Json]:
    """Each conversation, as its spans' attributes and its `messages`."""
    threads: list[_Thread] = []
    latest: dict[str, _Thread] = {}

    def add_trace(log: Log, spans: Any) -> None:
        attributes = {name: value for span in reversed(spans) for name, value in span.attributes.items()}
        _drop_second_copies(spans)
        opening = next((_messages(span, _INPUT) for span in spans if _INPUT in span.attributes), [])
        id = attributes.get("gen_ai.conversation.id") or attributes.get("session.id")
        # With no id, a trace that opens with a history continues the thread that began with the same message.
        key = str([attributes.get("user.id"), attributes.get("enduser.id"), id or opening[:1]])
        if key not in latest or not (id or len(opening) > 1):
            latest[key] = _Thread(attributes)
            threads.append(latest[key])
        log.feed(latest[key].add, spans)

    found: list[Span] = []
    log.feed(lambda _, record: found.extend(_spans(record)), records)
    found.sort(key=lambda span: instant(span.time))
    log.feed(add_trace, grouped(found, lambda span: span.trace).values())
    if not any(thread.messages for thread in threads):
        raise ValueError(f"its spans have no {_INPUT}; turn on the capture of message content where they are made")
    return (thread.attributes | {"messages": thread.messages} for thread in threads)


def _drop_second_copies(spans: list[Span]) -> None:
    """An agent's span may repeat the messages of the model's spans inside it."""
    with_messages = [span for span in spans if span.attributes.keys() & {_INPUT, _OUTPUT}]
    agents = [span for span in with_messages if str(span.attributes.get(_OPERATION)).startswith("invoke_")]
    if len(agents) < len(with_messages):
        for span in agents:
            span.attributes = {}


def _messages(span: Span, attribute: str) -> list[Json]:
    value = span.attributes.get(attribute) or []
    messages = json.loads(value) if isinstance(value, str) else value
    return [message for message in messages if message["role"] not in ("system", "developer")]


def read(log: Log, message: Json) -> None:
    log.delegated = message["delegated"]
    for part in message["parts"]:
        kind, id = part["type"], part.get("id") or ""
        if kind == "text" and message["role"] == "tool":
            log.result(id, part["content"])
        elif kind == "text" and message["parts"][0]["type"] == "tool_call_response":
            log.say("relay", part["content"])  # what the tool handed back beside its value
        elif kind == "text":
            log.message(message["role"], part["content"], message.get("name") or "")
        elif kind == "tool_call":
            log.call(id, part["name"], part.get("arguments"))
        elif kind == "tool_call_response":
            log.result(id, data_as_text(part.get("response", part.get("result"))), message["outcomes"].get(id))
        elif kind not in _NOT_PROSE:
            log.report_unread(kind, part)


def _spans(record: Json) -> Iterator[Span]:
    """Yield the one span that the console exporter printed, or those of an OTLP batch."""
    if "resourceSpans" not in record:
        yield Span(
            trace=str(record["context"]["trace_id"]),
            id=str(record["context"]["span_id"]),
            parent=str(record.get("parent_id")),
            time=moment(record["start_time"]),
            failed=record["status"]["status_code"] == "ERROR",
            attributes={**record["attributes"]},
        )
    for resource in record.get("resourceSpans", []):
        for scope in resource.get("scopeSpans", []):
            for span in scope.get("spans", []):
                yield Span(
                    trace=str(span["traceId"]),
                    id=str(span["spanId"]),
                    parent=str(span.get("parentSpanId")),
                    time=moment(int(span["startTimeUnixNano"]) / 1e9),
                    failed=span.get("status", {}).get("code") in (2, "STATUS_CODE_ERROR"),
                    attributes=_pairs(span.get("attributes", [])),
                )


def _pairs(pairs: list[Json]) -> Json:
    return {str(pair["key"]): _value(pair.get("value", {})) for pair in pairs}


def _value(typed: Json) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", [])]
    if "kvlistValue" in typed:
        return _pairs(typed["kvlistValue"].get("values", []))
    return next(iter(typed.values()), None)
