"""Agent memory as linked Markdown notes. Models propose, code checks, one writer applies."""

from importlib import import_module

# Loaded on first use, so that a hook with nothing to do starts in milliseconds.
_HOMES = {
    "Store": ".memory.store",
    "Settings": ".core.settings",
    "Dream": ".dream",
    "Wiki": ".wiki",
    "Memory": ".agent",
}
__all__ = list(_HOMES)

# A store that has this page, or a saved value of its name, has its views built by this module's `build`.
VIEWS = {"_coverage.md": f"{__name__}.wiki.pages"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
