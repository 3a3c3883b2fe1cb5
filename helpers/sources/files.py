"""Finds the files under the paths given and hands each to a reader, so that a bad one costs only itself."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..core.errors import DreamError, UsageError
from ..core.redact import redact
from ..core.text import digest
from ..core.types import Parcel, Skipped, Source
from .parallel import map_files

Reader = Callable[[Path, list[str]], Iterator[Source]]
_NOT_SOURCES = {"tool-results", "node_modules", "__pycache__"}  # the first holds second copies of long outputs
_SIDE_FILES = (".meta.json", ".jsonl.record", ".db-wal", ".db-shm", ".sqlite-wal", ".sqlite-shm")
_MOST_PROBLEMS = 20


@dataclass
class _Reading:
    sources: list[Source] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    failed: bool = False


class Excluded(Exception):
    """A reader raises this for a file that holds only what the user asked it to leave out."""


def excluded_folders(setting: str) -> list[Path]:
    """The folders in COOKBOOK_EXCLUDE, which are separated as in PATH."""
    names = filter(None, map(str.strip, setting.split(os.pathsep)))
    return [Path(os.path.realpath(os.path.expanduser(name))) for name in names]


def is_inside(path: str | Path, folders: Sequence[Path]) -> bool:
    """Whether `path` is in one of the folders, by any link and in any case, since some file systems ignore case."""
    if not path or not folders:
        return False
    real = Path(os.path.realpath(path).casefold())
    return any(real.is_relative_to(str(folder).casefold()) for folder in folders)


def find_files(paths: list[str], store: Path, exclude: Sequence[Path] = ()) -> list[Path]:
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
            found.update(Path(folder, name) for name in names if _may_be_source(name))
    return sorted(path for path in found if not is_inside(path, exclude))


def _may_be_source(name: str) -> bool:
    return not name.startswith((".", "~$")) and not name.endswith(_SIDE_FILES)


def parcels(files: list[Path], read: Reader, stamps: Mapping[str, str], skipped: list[Skipped]) -> Iterator[Parcel]:
    """The files that changed since `stamps` were taken. One that fails keeps no stamp, so it is tried again.

    A reader with settings has a `version`, and when that changes every file is opened again.
    """
    version = getattr(read, "version", "")
    fresh = {path: _stamp(path) + version for path in files}
    changed = [path for path, stamp in fresh.items() if stamps.get(name_of(path)) != stamp]
    for path, reading in zip(changed, map_files(partial(_read, read), changed), strict=True):
        skipped.extend(Skipped(name_of(path), redact(problem)) for problem in _few(reading.problems))
        yield Parcel(name_of(path), "" if reading.failed else fresh[path], reading.sources)


def _stamp(path: Path) -> str:
    stat = path.stat() if path.exists() else path.lstat()
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
    journal = f"{path}-wal"  # where a SQLite database in use keeps its newest rows
    return stamp + ":" + _stamp(Path(journal)) if os.path.exists(journal) else stamp


def _read(read: Reader, path: Path) -> _Reading:
    """What a file gave before any fault is kept."""
    reading = _Reading()
    try:
        if path.is_dir() and path.is_symlink():
            raise ValueError(f"it is a link to a folder; to read it, add {path.resolve()} to the sources")
        if path.is_dir():
            raise ValueError("it is a folder that cannot be opened; check its permissions")
        if not path.is_file():
            raise ValueError("it is not a regular file")
        reading.sources.extend(source for source in read(path, reading.problems) if source.passages)
        if not reading.sources:
            raise ValueError("it holds no messages")
    except Excluded:
        return _Reading()
    except DreamError:  # a fault in the settings, which every file would meet
        raise
    except Exception as error:
        reading.failed = True
        reading.problems.insert(0, _reason(error))
    return reading


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it does not fit in memory"
    if isinstance(error, ValueError | OSError):
        return str(error)
    return f"its reader failed ({type(error).__name__}: {error})"


def _few(problems: list[str]) -> list[str]:
    problems = list(dict.fromkeys(problems))
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"{len(problems) - _MOST_PROBLEMS} more problems"]
    return problems


def name_of(path: Path) -> str:
    """The path as the store records it: valid Unicode, with no secret in it, and unlike any other file's."""
    name = redact(str(path).encode(errors="replace").decode())
    if name == str(path):
        return name
    stem, suffix = os.path.splitext(name)
    return f"{stem}~{digest(ascii(str(path)), size=6)}{suffix}"
