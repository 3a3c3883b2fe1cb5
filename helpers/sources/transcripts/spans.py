"""OpenTelemetry traces, from OTLP JSON or from what the console exporter prints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...core.dates import instant, moment
from ...core.types import Json
from .log import Log


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    time: str
    failed: bool
    attributes: Json


def matches(record: Json) -> bool:
    return "resourceSpans" in record or {"context", "attributes", "start_time"} <= record.keys()


def read_traces(log: Log, records: Iterable[Json]) -> list[list[Span]]:
    """The spans of each trace. Traces and spans are in the order in which they began."""
    spans: list[Span] = []
    log.feed(lambda _, record: spans.extend(_otlp(record) if "resourceSpans" in record else _console(record)), records)
    traces: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda span: instant(span.time)):
        traces.setdefault(span.trace, []).append(span)
    return list(traces.values())


def _console(span: Json) -> Iterator[Span]:
    yield Span(
        trace=str(span["context"]["trace_id"]),
        id=str(span["context"]["span_id"]),
        parent=str(span.get("parent_id")),
        time=moment(span["start_time"]),
        failed=span["status"]["status_code"] == "ERROR",
        attributes={**span["attributes"]},
    )


def _otlp(batch: Json) -> Iterator[Span]:
    for resource in batch["resourceSpans"]:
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
