"""Bedrock, Vertex and Foundry take the Messages API's requests at addresses of their own."""

import json
import re

import httpx2

ADDRESSES = (
    r"/model/(?:us|us-gov|eu|jp|au|global)\.anthropic\.(?P<model>[^/]+)/invoke",
    r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(?P<model>[^/]+):(?:streamRawPredict|rawPredict)",
    r"/anthropic/v1/messages",
)


def as_messages_call(request: httpx2.Request) -> httpx2.Request:
    for address in ADDRESSES:
        if found := re.fullmatch(address, request.url.path):
            body = json.loads(request.read()) | found.groupdict()
            body.pop("anthropic_version", None)
            return httpx2.Request("POST", request.url.join("/v1/messages"), headers=request.headers, json=body)
    return request
