"""The Messages API, with the model played by the test's `answer`."""

import json
from collections import Counter
from itertools import pairwise

import httpx2
from anthropic.types import Model, message_create_params

from .wire import Json, Refused, require, route

MODELS = Model.__args__[0].__args__
KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "allOf"}
KEYWORDS |= {"description", "title", "default", "format", "pattern", "minItems", "$ref", "$defs"}


def tokens(text: str) -> int:
    return round(len(text.encode()) / 2.9)


def text_of(content) -> str:
    if isinstance(content, str):
        return content
    return "".join(
        json.dumps(one) if one.get("type", "").startswith("tool_") else one.get("text", "") for one in content
    )


def check_tool_results(messages: list[Json]) -> None:
    def ids(turn: Json, field: str) -> set[str]:
        return {block[field] for block in turn["content"] if isinstance(block, dict) and field in block}

    for turn, answer in pairwise(messages):
        require(ids(turn, "id") == ids(answer, "tool_use_id"), "each tool_use needs a tool_result in the next message")


def check_schema(schema: Json, counts: Counter) -> None:
    require(not schema.keys() - KEYWORDS, f"schema: {sorted(schema.keys() - KEYWORDS)} is not supported")
    require(schema.get("minItems", 0) <= 1, "schema: minItems above 1 is not supported")
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "schema: additionalProperties must be false")
    properties = schema.get("properties", {})
    counts["optional"] += len(properties.keys() - set(schema.get("required", [])))
    counts["unions"] += "anyOf" in schema or isinstance(schema.get("type"), list)
    require(counts["optional"] <= 24 and counts["unions"] <= 16, "schema: too complex")
    parts = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", []), schema.get("items")]
    for part in filter(None, parts):
        check_schema(part, counts)


def think(platform, system: str, prompt: str, schema: Json) -> str:
    reply = platform.answer(system, prompt, schema)
    return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)


@route("POST", "messages", message_create_params.MessageCreateParams)
def create(platform, call) -> Json | httpx2.Response:
    message = complete(platform, call.body)
    return streamed(message) if call.body.get("stream") else message


def streamed(message: Json) -> httpx2.Response:
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}},
            {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: block[kind]}},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    events += [{"type": "message_delta", **ending}, {"type": "message_stop"}]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return httpx2.Response(200, text=text, headers={"content-type": "text/event-stream"})


def complete(platform, body: Json) -> Json:
    with platform.lock:
        platform.requests.append(body)
        fault = platform.faults.pop(0) if platform.faults else None
    if isinstance(fault, Refused):
        raise fault
    if isinstance(fault, int):
        raise Refused(fault, "injected fault")
    require(body["model"] in MODELS, f"model: {body['model']}", 404)
    require(1 <= body["max_tokens"] <= 128_000, "max_tokens: out of range")
    require(body["messages"] and body["messages"][-1]["role"] == "user", "this model does not support prefill")
    require(all(text_of(turn["content"]).strip() for turn in body["messages"]), "messages: content must be non-empty")
    check_tool_results(body["messages"])
    require("budget_tokens" not in body.get("thinking", {}), "thinking.budget_tokens is not supported")
    schema = (body.get("output_config", {}).get("format") or {}).get("schema", {})
    check_schema(schema, Counter())
    system, prompt = text_of(body.get("system", "")), "\n".join(text_of(turn["content"]) for turn in body["messages"])
    read = tokens(system + prompt + (str(schema) if schema else ""))
    require(read <= 1_000_000, "prompt is too long")

    text, stop = think(platform, system, prompt, schema), "end_turn"
    if platform.refuses(body["model"], prompt, schema):
        fault = "refusal"
    if fault == "malformed":
        text = text[: len(text) // 2]
    elif fault:
        text, stop = "" if fault == "refusal" else text[: len(text) // 2], fault
    elif tokens(text) > body["max_tokens"]:
        text, stop = text[: int(body["max_tokens"] * 2.9)], "max_tokens"
    thinking = {"type": "thinking", "thinking": "", "signature": "fake"}  # so that `content[0].text` fails here too
    content = [thinking, {"type": "text", "text": text}] if text else []
    if "tools" in body and text.startswith("["):  # the answer is a list of blocks
        content = json.loads(text)
        stop = "tool_use" if content[-1]["type"] == "tool_use" else stop
    return {
        "id": platform.new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": read, "output_tokens": min(tokens(text), body["max_tokens"])},
    }
