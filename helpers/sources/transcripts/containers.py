"""Opens what transcripts come packed in: a compressed file, an export's zip, or an agent's SQLite database."""

import gzip
import io
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from . import openai_agents, opencode, pi
from .records import read_records, zstd

LARGEST_UNPACKED = 1_000_000_000  # bytes
_ZSTD, _GZIP, _ZIP, _SQLITE = b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"PK\x03\x04", b"SQLite format 3\0"
FIRST_BYTES = (_ZSTD, _GZIP, _ZIP, _SQLITE)
_CONVERSATIONS = re.compile(r"(?i)conversations(-\d+)?\.json")
_DATABASES = {"transcript_events": pi, "part": opencode, "session_v2": opencode, "agent_messages": openai_agents}
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zstd.ZstdError, zlib.error, EOFError, RuntimeError, sqlite3.Error)

Part = tuple[str, Iterable[Any]]  # a name, and records as a JSON file of that name would hold them


def unpack(path: Path, start: bytes, problems: list[str]) -> Iterator[Part]:
    """The parts of a container, given the bytes that it starts with. Nothing is written to disk."""
    try:
        if start.startswith(_SQLITE):
            yield from _sqlite(path, problems)
        elif start.startswith(_ZIP):
            yield from _zip(path, problems)
        else:
            with gzip.open(path) if start.startswith(_GZIP) else zstd.open(path) as file:
                yield Path(path.stem).stem, _in_memory(file, problems)
    except _DAMAGED as error:
        raise ValueError(f"it could not be opened ({error})") from error


def _zip(path: Path, problems: list[str]) -> Iterator[Part]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _CONVERSATIONS.fullmatch(Path(member.filename).name)]
        if not members:
            raise ValueError("unknown format: a zip with no conversations.json in it; unpack it first")
        _check_size(sum(member.file_size for member in members))
        for member in members:
            with archive.open(member) as file:
                yield Path(member.filename).stem, _in_memory(file, problems)


def _in_memory(file: Any, problems: list[str]) -> Iterator[Any]:
    """Unpacking before parsing refuses a file that is damaged or too large before any of it is used."""
    unpacked = io.BytesIO()
    while chunk := file.read(2**20):
        _check_size(unpacked.tell() + len(chunk))
        unpacked.write(chunk)
    unpacked.seek(0)
    return read_records(unpacked, problems)


def _check_size(size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise ValueError(f"it unpacks to more than the limit of {LARGEST_UNPACKED // 10**6:,} MB; unpack it first")


def _sqlite(path: Path, problems: list[str]) -> Iterator[Part]:
    # Even a read-only connection leaves journal files beside a database that has none, unless it is "immutable".
    in_use = any(Path(f"{path}-{journal}").exists() for journal in ("wal", "journal"))
    address = f"{path.resolve().as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.row_factory = sqlite3.Row
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        reader = next((reader for table, reader in _DATABASES.items() if table in tables), None)
        if not reader:
            raise ValueError(f"unknown format: a SQLite database with the tables {', '.join(tables[:6])}")
        yield from reader.rows(database, tables, problems)
