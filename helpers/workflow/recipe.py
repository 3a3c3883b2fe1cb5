"""A recipe is a team's own subclass of Dream or Wiki. A store names it in its policy, but never holds its code."""

import runpy
from pathlib import Path

from ..core.errors import UsageError
from ..memory.policy import read_policy
from ..memory.store import Store

PACKAGE = __name__.rsplit(".", 2)[0]


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith(f"{PACKAGE}.")


def load_recipe(path: str, pipeline: type) -> type:
    """Run a Python file, and return its last subclass of this pipeline, or the pipeline if it has only the other's."""
    try:
        names = runpy.run_path(str(Path(path).expanduser()), run_name="recipe")
    except Exception as error:
        raise UsageError(f"COOKBOOK_RECIPE: {path} could not be run ({type(error).__name__}: {error})") from error
    own = [one for one in names.values() if isinstance(one, type) and not is_ours(one)]
    if not any(issubclass(one, pipeline.__bases__) for one in own):
        raise UsageError(f"COOKBOOK_RECIPE: {path} must define a subclass of {PACKAGE}.Dream or {PACKAGE}.Wiki")
    return next((one for one in reversed(own) if issubclass(one, pipeline)), pipeline)


def hold_to_recipe(store: Store, kind: type) -> None:
    """Refuse a run without the recipe that the store was made with, and record the recipe of one that has its first."""
    pipeline = next(filter(is_ours, kind.__mro__)).__name__
    needed = {entry for entry in read_policy(store.path).recipes if entry.startswith(f"{pipeline}: ")}
    if missing := needed - {f"{pipeline}: {one.__name__}" for one in kind.__mro__}:
        raise UsageError(
            f"this store was made with the recipe {min(missing)!r}; set COOKBOOK_RECIPE to its file, "
            f"or take it out of {store.path / 'policy.json'}"
        )
    if not (needed or is_ours(kind) or store.scratch):
        store.update_policy(recipes=[f"{pipeline}: {kind.__name__}"])
