"""Is a dream due? Cheapest test first, and no heavy import, so that a hook can ask after every turn."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

HOURS_BETWEEN_DREAMS, MINUTES_BETWEEN_SCANS, NEW_SESSIONS = 24, 10, 5
LONGEST_WAIT_DAYS = 3  # fewer sessions are read after this, since agents delete their old transcripts
INSTALL_AGAIN = "run `dream install` again"  # in the failure of a dream that cannot start until then
_NOT_SESSIONS = ("subagents", "tool-results", "memory")


def stamp(store: str, event: str) -> None:
    """Note the time of a `scanned`, `passed` or `dreamed`."""
    folder = os.path.join(store, ".dream")
    os.makedirs(folder, 0o700, exist_ok=True)
    for name, text in ((".gitignore", "*\n"), (event, "")):
        with open(os.path.join(folder, name), "w") as file:
            file.write(text)


def why_not_due(store: str, sources: list[str], schedule: str = "") -> str:
    """The reason to wait, or nothing. The last gate, the lock, is the run's own.

    Each `schedule` has stamps of its own, so that one agent's dreams do not put off another's.
    """
    dreamed = _when(store, f"dreamed{schedule}")
    if time.time() - dreamed < HOURS_BETWEEN_DREAMS * 3600:
        return f"the last dream was under {HOURS_BETWEEN_DREAMS} hours ago"
    if is_recent(store, f"scanned{schedule}"):
        return f"the last scan was under {MINUTES_BETWEEN_SCANS} minutes ago"
    if not all(map(os.path.exists, sources)):
        return ""  # an agent's id or a wrong path: the run itself will tell
    stamp(store, f"scanned{schedule}")
    new = list(islice((changed for changed in _session_times(sources) if changed > dreamed), NEW_SESSIONS))
    is_overdue = new and time.time() - (dreamed or min(new)) > LONGEST_WAIT_DAYS * 86400
    return "" if is_overdue or len(new) == NEW_SESSIONS else f"{len(new)} of {NEW_SESSIONS} sessions are new"


def is_recent(store: str, event: str) -> bool:
    return time.time() - _when(store, event) < MINUTES_BETWEEN_SCANS * 60


def _when(store: str, event: str) -> float:
    try:
        return os.stat(os.path.join(store, ".dream", event)).st_mtime
    except FileNotFoundError:
        return 0.0


def _session_times(sources: list[str]) -> Iterator[float]:
    """When each session's file last changed."""
    for source in sources:
        if os.path.isfile(source):
            yield os.stat(source).st_mtime
        for folder, folders, names in os.walk(source):
            folders[:] = [name for name in folders if name not in _NOT_SESSIONS and not name.startswith(".")]
            for name in names:
                if not name.startswith((".", "agent-")):
                    with suppress(FileNotFoundError):  # the agent may be clearing out old ones
                        yield os.lstat(os.path.join(folder, name)).st_mtime
