"""Finds the files under the paths given and hands each to a reader, so that a bad one costs only itself."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from ..core.errors import DreamError, UsageError
from ..core.off import without_off
from ..core.redact import redact
from ..core.text import digest
from ..core.types import MORNING_REPORTS, Parcel, Skipped, Source

Reader = Callable[[Path, list[str]], Iterator[Source]]
_Reading = tuple[Parcel, list[str]]  # what a file gave, and its problems
_NOT_SOURCES = {"tool-results", "node_modules", "__pycache__", MORNING_REPORTS}  # the first repeats long outputs
_SIDE_FILES = (".meta.json", ".jsonl.record", ".db-wal", ".db-shm", ".sqlite-wal", ".sqlite-shm")
_MOST_PROBLEMS = 20
WORTH_IT = 3_000_000  # bytes in all, which take seconds to read if they are PDF
MOST_WORKERS = 4  # more would only wait for the database
_read_file: Callable[[Path], _Reading]  # in a worker, what it runs


class Excluded(Exception):
    """A reader raises this for a file that holds only what the user asked it to leave out."""


def excluded_folders(setting: str) -> list[str]:
    """Return a hash of each folder in COOKBOOK_EXCLUDE, which are separated as in PATH."""
    names = filter(None, map(str.strip, setting.split(os.pathsep)))
    return [digest(os.path.realpath(os.path.expanduser(name)).casefold(), size=16) for name in names]


def is_inside(path: str | Path, folders: Sequence[Path | str]) -> bool:
    """Return True if `path` is in one of these folders or hashes of folders, by any link and in any case."""
    if not path or not folders:
        return False
    real, names = Path(os.path.realpath(path).casefold()), {str(folder).casefold() for folder in folders}
    return any(str(one) in names or digest(str(one), size=16) in names for one in (real, *real.parents))


def find_files(paths: list[str], store: Path, exclude: Sequence[Path | str] = ()) -> list[Path]:
    """Every file under `paths`, leaving out hidden ones, the store itself and the folders in `exclude`.

    A link to a folder could lead anywhere, so it is not followed. It is listed, for `parcels` to name as skipped,
    and so is a folder that cannot be opened.
    """
    roots = [Path(path).expanduser().resolve() for path in paths]
    found: set[Path] = set()
    for root in roots:
        if not root.exists():
            raise UsageError(f"{root} does not exist")
        if root.is_relative_to(store):
            raise UsageError(f"{root} is in the store; keep sources and notes in separate folders")
        if root.is_file():
            found.add(root)
        for folder, folders, names in os.walk(root, onerror=lambda error: found.add(Path(error.filename))):
            inner = [Path(folder, name) for name in folders if name[0] != "." and name not in _NOT_SOURCES]
            inner = [path for path in inner if path != store and not is_inside(path, exclude)]
            folders[:] = [path.name for path in inner]
            found.update(path for path in inner if path.is_symlink() and not is_inside(path, [*roots, store]))
            shown = [name for name in names if not name.startswith((".", "~$"))]
            found.update(Path(folder, name) for name in shown if not name.endswith(_SIDE_FILES))
    return without_off(sorted(path for path in found if not is_inside(path, exclude)))


def parcels(files: list[Path], read: Reader, stamps: Mapping[str, str], skipped: list[Skipped]) -> Iterator[Parcel]:
    """The files that changed since `stamps` were taken. One that fails keeps no stamp, so it is tried again.

    A reader with settings has a `version`, and when that changes every file is opened again.
    """
    version = getattr(read, "version", "")
    fresh = {path: _stamp(path) + version for path in files}
    changed = [path for path, stamp in fresh.items() if stamps.get(name_of(path)) != stamp]
    for parcel, problems in _map_files(partial(_read, read, fresh), changed):
        problems = list(dict.fromkeys(problems))
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"{len(problems) - _MOST_PROBLEMS} more problems"]
        skipped.extend(Skipped(parcel.path, redact(problem)) for problem in problems)
        yield parcel


def _stamp(path: Path) -> str:
    stat = path.stat() if path.exists() else path.lstat()
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
    journal = f"{path}-wal"  # where a SQLite database in use keeps its newest rows
    return stamp + ":" + _stamp(Path(journal)) if os.path.exists(journal) else stamp


def _read(read: Reader, stamps: Mapping[Path, str], path: Path) -> _Reading:
    """Read one file. What it gave before any fault is kept."""
    sources: list[Source] = []
    problems: list[str] = []
    try:
        if path.is_dir() and path.is_symlink():
            raise ValueError(f"it is a link to a folder; to read it, add {path.resolve()} to the sources")
        if path.is_dir():
            raise ValueError("it is a folder that cannot be opened; check its permissions")
        if not path.is_file():
            raise ValueError("it is not a regular file")
        sources.extend(source for source in read(path, problems) if source.passages)
        if not sources:
            raise ValueError("it holds no messages")
        return Parcel(name_of(path), stamps[path], sources), problems
    except Excluded:
        return Parcel(name_of(path), stamps[path], []), []
    except DreamError:  # a fault in the settings, which every file would meet
        raise
    except MemoryError:
        reason = "it does not fit in memory"
    except (ValueError, OSError) as error:
        reason = str(error)
    except Exception as error:
        reason = f"its reader failed ({type(error).__name__}: {error})"
    return Parcel(name_of(path), "", sources), [reason, *problems]


def name_of(path: Path) -> str:
    """The path as the store records it: valid Unicode, with no secret in it, and unlike any other file's."""
    name = redact(str(path).encode(errors="replace").decode())
    if name == str(path):
        return name
    stem, suffix = os.path.splitext(name)
    return f"{stem}~{digest(ascii(str(path)), size=6)}{suffix}"


def _map_files(function: Callable[[Path], _Reading], files: list[Path]) -> Iterator[_Reading]:
    """Yield `function` of each file in order, from other processes where that is safe and worth the start-up."""
    workers = min(len(files), MOST_WORKERS, len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1)
    # Only a fork inherits a reader that was defined in a script, and it is safe only on Linux with one thread.
    # A notebook's kernel has several, but is built to be forked.
    is_kernel = type(sys.stdout).__module__.startswith("ipykernel")
    may_fork = threading.active_count() == 1 or (is_kernel and threading.current_thread() is threading.main_thread())
    if workers < 2 or not may_fork or sum(f.stat().st_size for f in files if f.is_file()) < WORTH_IT:
        yield from map(function, files)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (function,))
    try:
        yield from pool.map(_run_in_worker, files)
    except BrokenProcessPool as error:
        raise DreamError("a process that was reading the sources died, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Path], _Reading]) -> None:
    global _read_file
    _read_file = function
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker inherits the store's lock, so it must not outlive a run that is killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(path: Path) -> _Reading:
    return _read_file(path)
