"""How each run went, for `dream status` and the context's warning.

It is a file among the reports, so a hook reads it cheaply, a broken database can be recorded, and `forget` clears it.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from ..core.errors import BusyError, DreamError, UsageError

FILE = ".dream/reports/nights.json"
KEPT = 200
MOST_FAILURES = 5  # for one night; its report has the rest
LONGEST_RUN = 4 * 86400  # seconds: each phase of a batch run may take a day
# Set while a command or the nightly job watches a run, which may be in another process: a notebook's kernel.
_STARTED, _UNATTENDED = "DREAM_NIGHT_STARTED", "DREAM_NIGHT_UNATTENDED"


class Ending(StrEnum):
    UNFINISHED = "unfinished"  # it is running, or was killed
    DONE = "done"
    FAILED = "failed"


@dataclass
class Night:
    started: float  # also its id
    unattended: bool = False
    ending: str = Ending.UNFINISHED
    summary: str = ""
    cost_usd: float = 0.0
    failures: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the files and folders that it was given

    @property
    def day(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(self.started))


def this_night() -> Night:
    """The night that is being watched, or else a new one."""
    return Night(float(os.environ.get(_STARTED) or time.time()), bool(os.environ.get(_UNATTENDED)))


def is_watched() -> bool:
    return _STARTED in os.environ


def history(store: str | Path) -> list[Night]:
    """Oldest first. A damaged record is as none, since no context or run should fail for it."""
    try:
        return [Night(**night) for night in json.loads(Path(store, FILE).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def record(store: str | Path, night: Night) -> None:
    """Add the night, or replace what was recorded of it before."""
    night.failures = list(dict.fromkeys(night.failures))[:MOST_FAILURES]
    _save(store, [*(other for other in history(store) if other.started != night.started), night])


def drop(store: str | Path, cause: str) -> bool:
    """Take out the nights whose failure holds this text, now that it is mended. Return True if there were any."""
    nights = history(store)
    others = [night for night in nights if cause not in " ".join(night.failures)]
    if others != nights:
        _save(store, others)
    return others != nights


def _save(store: str | Path, nights: list[Night]) -> None:
    path = Path(store, FILE)
    draft = path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):  # as on a full disk, where the run's own error matters more
        path.parent.mkdir(0o700, exist_ok=True)
        draft.touch(0o600)
        draft.write_text(json.dumps([vars(one) for one in nights[-KEPT:]]))
        draft.replace(path)


@contextmanager
def watch(store: str | Path, unattended: bool) -> Iterator[None]:
    """Record a run that dies with an error, however early."""
    os.environ.update({_STARTED: repr(time.time()), _UNATTENDED: "1" if unattended else ""})
    try:
        yield
    except BusyError:
        raise  # the run that holds the lock is this night's
    except BaseException as error:
        if store:
            _record_error(Path(store).expanduser().resolve(), error)
        raise
    finally:
        del os.environ[_STARTED], os.environ[_UNATTENDED]


def _record_error(store: Path, error: BaseException) -> None:
    from ..core.redact import redact_error
    from .notes.folder import Folder

    if store.is_file() or (isinstance(error, UsageError) and not store.exists()):
        return  # a wrong call makes no store
    with suppress(OSError, DreamError):
        Folder(store).prepare()
    night = this_night()
    night = next((one for one in history(store) if one.started == night.started), night)
    cause = str(error) if isinstance(error, DreamError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    night.ending, night.failures = Ending.FAILED, [*night.failures, " ".join(redact_error(cause).split())[:1000]]
    record(store, night)


def failing(nights: list[Night]) -> list[Night]:
    """The nights that failed or were killed since the last good one."""
    if nights and nights[-1].ending == Ending.UNFINISHED and time.time() - nights[-1].started < LONGEST_RUN:
        nights = nights[:-1]  # it may still be running
    last_good = max((at for at, night in enumerate(nights) if night.ending == Ending.DONE), default=-1)
    return nights[last_good + 1 :]


def warning(store: str | Path) -> str:
    """One line for the context while background dreams fail. It shows no error, since one may quote outside text."""
    failed = [night for night in failing(history(store)) if night.unattended]
    if not failed:
        return ""
    since = f"Background dreams have been failing since {failed[0].day}, so this memory may be out of date"
    return f"{since}. Tell the user; `dream status` shows why."
