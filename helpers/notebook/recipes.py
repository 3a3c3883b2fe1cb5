"""What differs between the two notebooks, and how a notebook's parameters become its sources and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError

from ..core.errors import UsageError
from ..core.settings import Settings

SAMPLE = "the sample"  # as the sources, it chooses the sample even where others are configured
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


@dataclass(frozen=True)
class Recipe:
    notebook: str
    parameter: str  # the one that names the sources
    reads: str
    configured: Callable[[Settings], list[str]]  # the sources that the settings name
    store: str  # the default; empty for COOKBOOK_STORE, or else "memory"
    # The sample:
    first: tuple[str, ...]
    later: tuple[str, ...]
    scratch: str
    recordings: str
    checks: str
    batch_bytes: int = 0  # in place of the usual size, so that even a small sample needs several workers


DREAMING = Recipe(
    notebook="dreaming.ipynb",
    parameter="SOURCES",
    reads="transcripts",
    configured=Settings.transcripts,
    store="",
    first=("data/sessions/week-1",),
    later=("data/sessions/week-2",),
    scratch="scratch/dreaming",
    recordings="data/recorded/dreaming.json",
    checks="data/sessions-checks.yaml",
    batch_bytes=4500,
)
WIKI = Recipe(
    notebook="knowledge_wiki.ipynb",
    parameter="DOCS",
    reads="documents",
    configured=Settings.documents,
    store="wiki",
    first=("data/dataroom",),
    later=("data/dataroom-amendment",),
    scratch="scratch/wiki",
    recordings="data/recorded/wiki.json",
    checks="data/dataroom-checks.yaml",
)


def typed(**parameters: Any) -> list[Any]:
    """Return the values in order and of the right types, since `papermill -p` passes "false" as text."""
    values = []
    for name, value in parameters.items():
        reader, kind, empty = _KINDS[name]
        try:
            values.append(empty if value in (None, "") else reader.validate_python(value))
        except ValidationError:
            raise UsageError(f"{name} is {kind}, not {value!r}") from None
    return values


def choose(recipe: Recipe, sources: Any, store: str, nightly: bool, **options: Any) -> tuple[list[str], Settings]:
    """The reader's sources with their settings, or no sources and the settings for the sample."""
    settings = Settings.load(store=store or recipe.store, **options)
    if recipe is WIKI and not options.get("checks"):  # like COOKBOOK_STORE, COOKBOOK_CHECKS is about the memory
        settings = replace(settings, checks="")
    named = [sources] if isinstance(sources, str | Path) else sources or []
    if not isinstance(named, list | tuple):
        raise UsageError(f"{recipe.parameter} is a path or a list of paths, in quotation marks")
    named = [str(source) for source in named if source] or recipe.configured(settings)
    if named and named != [SAMPLE]:
        return named, replace(settings, store=settings.store or "memory")
    if nightly and not named:
        raise UsageError(f"no sources: name some, set {recipe.parameter} in {recipe.notebook}, or try --sample")
    if store:
        raise UsageError(f"the sample does not belong in your store; set {recipe.parameter}, or leave STORE empty")
    # What was configured for the reader's own data has no bearing on the sample.
    settings = replace(settings, store_id="", project="", notes="", exclude="", user_from="", embedding_model="off")
    checks, schema = (str(options.get(name) or "") for name in ("checks", "schema"))
    return [], replace(settings, store=recipe.scratch, checks=checks, schema=schema)
