"""The shapes of workers' replies, as pydantic models and as the JSON Schema that structured output accepts."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, field_validator

from .errors import UsageError
from .types import Json


class Shape(BaseModel):
    """A reply or a part of one. Validate it with a list as `context`, to collect the faults of items left out."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _forgive(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if isinstance(value, list) and value:
            return _good_items(value, validate, [] if info.context is None else info.context)
        try:
            return validate(value)
        except ValidationError:
            if isinstance(value, str):
                return validate(value.lower())  # the API does not hold a choice to its case
            raise


class Citation(Shape):
    passage: int
    quote: str


def _good_items(items: list[Any], validate: ValidatorFunctionWrapHandler, faults: list[str]) -> list[Any]:
    """One bad item does not sink its neighbours."""
    kept = []
    for item in items:
        try:
            kept += validate([item])
        except ValidationError as error:
            if error.errors()[0]["loc"] == ():  # the field is not a list at all
                raise
            faults.append(explain(error))
    return kept


def explain(error: ValidationError) -> str:
    """What was wrong, without repeating the value."""
    first = error.errors()[0]
    return f"{'.'.join(part for part in first['loc'] if isinstance(part, str))}: {first['msg']}".removeprefix(": ")


@cache
def json_schema(shape: type[Shape]) -> Json:
    """Closed objects with every field required, written out without references or titles, which cost tokens."""
    whole = shape.model_json_schema()

    def plain(part: Json) -> Json:
        if "$ref" in part:
            return plain(whole["$defs"][part["$ref"].rpartition("/")[2]])
        if "type" not in part:
            raise UsageError(f"a reply's field must have one type, without None: {part.get('title')}")
        if part["type"] == "object":
            fields = {name: plain(field) for name, field in part["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if part["type"] == "array":
            return {"type": "array", "items": plain(part["items"])}
        return {key: part[key] for key in ("type", "enum", "description") if key in part}

    return plain(whole)
