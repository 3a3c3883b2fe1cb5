"""What differs between the two notebooks, and how a notebook's parameters become its sources and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.settings import Settings

SAMPLE = "the sample"  # as the sources, it chooses the sample even where others are configured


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
    settings = replace(settings, store_id="", project="", exclude="", user_from="", embedding_model="off")
    return [], replace(settings, store=recipe.scratch, checks=str(options.get("checks") or ""))
