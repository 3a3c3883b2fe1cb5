"""Runs a function over many files in other processes, where that is safe and worth the start-up."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import DreamError

WORTH_IT = 3_000_000  # bytes in all, which take seconds to read if they are PDF
MOST_WORKERS = 4  # more would only wait for the database
Result = TypeVar("Result")
_function: Callable[[Path], Any]  # in a worker, what it runs


def map_files(function: Callable[[Path], Result], files: list[Path]) -> Iterator[Result]:
    """`function` of each file, in order."""
    workers = min(len(files), MOST_WORKERS, len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1)
    # Only a fork inherits a reader that was defined in a script, and it is safe only on Linux with one thread.
    if workers < 2 or threading.active_count() > 1 or sum(f.stat().st_size for f in files if f.is_file()) < WORTH_IT:
        yield from map(function, files)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (function,))
    try:
        yield from pool.map(_run, files)
    except BrokenProcessPool as error:
        raise DreamError("a process that was reading the sources died, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Path], Any]) -> None:
    global _function
    _function = function
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker inherits the store's lock, so it must not outlive a run that is killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(path: Path) -> Any:
    return _function(path)
