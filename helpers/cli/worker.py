"""The process that a hook leaves behind. It waits for its turn at the store, and then dreams or makes the free pass."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import BusyError, DreamError
from ..core.redact import redact_error
from ..core.settings import Settings
from ..dream import Dream
from ..dream.free_pass import free_pass
from . import parse
from .commands import dispatch, out
from .route import Route


def work(folder: Path, job: str) -> None:
    route = Route.load(folder)
    turn = FileLock(Path(route.store, ".dream/turn"), mode=0o600)  # the nightly job holds it through all its phases
    while True:
        try:
            with FileLock(folder / f"{job}.waiting", timeout=0):
                turn.acquire()  # until this process ends
                with FileLock(Path(route.store, ".dream/lock"), mode=0o600):
                    pass
        except Timeout:
            return  # the one that is waiting will read this session too
        with suppress(BusyError):  # another run was quicker
            if job == "dream":
                dispatch(parse(["run", "--route", str(folder)]))
            else:
                route.check(needs_keys=False)
                settings = Settings.load()
                free = Dream(route.sources, settings=replace(settings, engine="offline", store_id=""))
                out(free_pass(free, route.review, is_model_due=settings.engine != "offline"))
                out("; ".join(free.report.failures) or "done")
            return


if __name__ == "__main__":
    try:
        work(Path(sys.argv[1]), sys.argv[2])
    except (DreamError, OSError) as error:
        sys.exit(f"dream: {redact_error(str(error))}")
