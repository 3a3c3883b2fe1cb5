"""A parameter's value as the cells need it, however it was typed: `papermill -p` passes "false" as text."""

from typing import Any

from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError

from ..core.errors import UsageError

_SWITCH = TypeAdapter(bool), "True or False", False
_TEXT = TypeAdapter(str, config=ConfigDict(coerce_numbers_to_str=True)), "one text, in quotation marks", ""
# papermill's -p turns 007 into 7, which may be somebody else.
_ID = TypeAdapter(str), "an id in quotation marks (give it to papermill with -r)", ""
_COUNT = TypeAdapter[int](PositiveInt), "a whole number, 1 or more", 1
# For each parameter: how to read it, what it must be, and its value when it is left empty.
_KINDS: dict[str, tuple[TypeAdapter[Any], str, object]] = {
    **dict.fromkeys(["REVIEW", "REFLECT"], _SWITCH),
    **dict.fromkeys(["PROJECT", "QUESTION"], _TEXT),
    "USER": _ID,
    "ROUNDS": _COUNT,
}


def typed(**parameters: Any) -> list[Any]:
    """The values in order, or a UsageError before anything is spent."""
    values = []
    for name, value in parameters.items():
        reader, kind, empty = _KINDS[name]
        try:
            values.append(empty if value in (None, "") else reader.validate_python(value))
        except ValidationError:
            raise UsageError(f"{name} is {kind}, not {value!r}") from None
    return values
