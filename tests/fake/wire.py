"""What every endpoint shares: routes, errors, paging, and checking a request against the SDK's own types."""

import collections.abc
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

import httpx2
import typing_extensions

Json = dict[str, Any]
ROUTES: list[tuple[str, str, Callable, Any, str]] = []
KINDS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    409: "invalid_request_error",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class Refused(Exception):
    def __init__(self, status: int, message: str, kind: str = "", **more: Any) -> None:
        self.status = status
        self.body = {"type": "error", "error": {"type": kind or KINDS[status], "message": message, **more}}


@dataclass
class Call:
    body: Any
    query: httpx2.QueryParams
    request: httpx2.Request


def route(method: str, path: str, params: Any = None, beta: str = "") -> Callable:
    """`*` in the path is an id. `params` is the SDK's type for the body, `beta` the header the call needs."""

    def register(handler: Callable) -> Callable:
        ROUTES.append((method, path, handler, params, beta))
        return handler

    return register


def now() -> str:
    return datetime.now(UTC).isoformat()


def require(condition: Any, message: str, status: int = 400, **more: Any) -> None:
    if not condition:
        raise Refused(status, message, **more)


def find(table: dict[str, Any], id: str) -> Any:
    require(id in table, f"{id} was not found", 404)
    return table[id]


def page(items: list, call: Call, size: int) -> Json:
    start, size = int(call.query.get("page", 0)), min(size, int(call.query.get("limit", size)))
    return {"data": items[start : start + size], "next_page": str(start + size) if start + size < len(items) else None}


@cache
def _fields(kind: Any) -> Json:
    return typing_extensions.get_type_hints(kind, include_extras=True)


def check(value: Any, kind: Any, where: str = "body") -> None:
    """Refuse `value` unless it is of the SDK's parameter type `kind`, with no unknown field."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        check(value, arguments[0], where)
    elif origin in (typing.Union, types.UnionType):
        faults = []
        for option in arguments:
            try:
                return check(value, option, where)
            except Refused as fault:
                faults.append(fault)
        raise max(faults, key=lambda fault: len(fault.body["error"]["message"].split(":")[0]))
    elif origin is typing.Literal:
        require(value in arguments, f"{where}: {value!r} is not one of {arguments}")
    elif typing_extensions.is_typeddict(kind):
        require(isinstance(value, dict), f"{where}: expected an object")
        fields = _fields(kind)
        for name, field in fields.items():
            needed = typing.get_origin(field) is typing.Required and not name.endswith("store_id")  # those are in URLs
            require(name in value or not needed, f"{where}: {name} is required")
        for name, item in value.items():
            require(name in fields, f"{where}.{name}: Extra inputs are not permitted")
            check(item, fields[name], f"{where}.{name}")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{where}: expected an object")
        for name, item in value.items():
            check(item, arguments[1], f"{where}.{name}")
    elif origin is not None:
        require(isinstance(value, list), f"{where}: expected a list")
        for number, item in enumerate(value):
            check(item, arguments[0], f"{where}.{number}")
    elif kind not in (object, Any):
        wanted = {float: (int, float), datetime: str}.get(kind, kind)
        require(isinstance(value, wanted), f"{where}: expected {kind.__name__}")
