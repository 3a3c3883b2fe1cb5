"""JSON records from a file, one at a time, whether it holds JSON Lines, a list or one object."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

import orjson

from ...core.text import decode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LARGEST_RECORD = 32_000_000  # bytes
_SEPARATOR = re.compile(r"[\s,\]\ufeff]*")
# A list, or an object that its first line leaves open. Anything else is taken for JSON Lines.
_DOCUMENT = re.compile(rb"""\s*(?:\[|\{\s*\n|\{.*\[\s*\n|\{.*[{,]\s*\n[ \t"])""")


def read_records(file: IO[bytes], problems: list[str]) -> Iterator[Any]:
    """The records in a file. One that cannot be read goes to `problems`."""
    file = _as_utf8(file)
    start = file.tell()
    is_document = _DOCUMENT.match(file.read(4096))
    file.seek(start)
    data = file.read(LARGEST_RECORD + 1) if is_document else b""
    file.seek(start)
    if not is_document or _has_a_list_on_each_line(data):
        return _lines(file, problems)
    if len(data) > LARGEST_RECORD:  # item by item, since all of them parsed at once would fill the memory
        return _salvage(file.read().decode(errors="replace"), "the file", problems)
    try:
        value = orjson.loads(data)
    except ValueError:
        return _salvage(decode(data), "the file", problems)
    return iter(value if isinstance(value, list) else [value])


def read_cell(cell: str | bytes, where: str, problems: list[str]) -> list[Any]:
    """The record in a database's cell, which may be compressed. The list is empty if it cannot be read."""
    try:
        if isinstance(cell, bytes):
            cell = zstd.ZstdDecompressor().decompress(cell, max_length=LARGEST_RECORD)
        return [json.loads(cell)]
    except (ValueError, TypeError, RecursionError, zstd.ZstdError) as error:
        problems.append(f"{where} is not valid JSON ({error})")
        return []


def _as_utf8(file: IO[bytes]) -> IO[bytes]:
    """The file as UTF-8, positioned after any byte order mark."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(len(codecs.BOM_UTF8) if encoding == "utf-8-sig" else 0)
    return file if encoding.startswith("utf-8") else io.BytesIO(file.read().decode(encoding, "replace").encode())


def _has_a_list_on_each_line(data: bytes) -> bool:
    first, _, rest = data.strip().partition(b"\n")
    return first.rstrip().endswith(b"]") and rest.lstrip().startswith((b"[", b"{"))


def _lines(file: IO[bytes], problems: list[str]) -> Iterator[Any]:
    for number, line in enumerate(iter(lambda: file.readline(LARGEST_RECORD), b""), 1):
        if len(line) == LARGEST_RECORD and not line.endswith(b"\n"):
            problems.append(f"line {number} is over the limit of {LARGEST_RECORD // 10**6} MB")
            while line and not line.endswith(b"\n"):
                line = file.readline(10**6)
            continue
        try:
            yield orjson.loads(line)
        except ValueError:
            if line.strip():
                yield from _salvage(decode(line), f"line {number}", problems)


def _salvage(text: str, where: str, problems: list[str]) -> Iterator[Any]:
    """Every value up to the first fault: the items of a list that was cut off, or two objects on one line."""
    text, at, decoder = text.lstrip().removeprefix("["), 0, json.JSONDecoder(strict=False)
    while (at := _SEPARATOR.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            problems.append(f"{where} is not valid JSON ({error})")
            return
        yield value
