"""Reads a set of questions, with or without an answer key, from wherever a person keeps them."""

import csv
import io
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.text import decode, shorten
from ..core.types import Json

Questions = str | Path | Json | Sequence[str | Json]
SUFFIXES = (".json", ".jsonl", ".csv", ".txt")
SHAPE = 'each is a text, or has "question" and may have "answer" and "evidence" (a quote or a list of quotes)'
# A path must not be sent to a model as a question, even if it is in quotation marks or there is no such file.
_PATH_ENDING = re.compile(r"""(?i)\w(?:\.[a-z]{2,5}|[/\\])["'\s]*$""")
_SEVERAL = re.compile(r"(?s)\A\[.*]\Z|[?？]\s*\n")  # a list as `papermill -p` passes it, or one on each line
_HEADER = re.compile(r'(?im)^(?:.*[,;\t])?[ "]*question[ "]*(?:[,;\t].*)?$')


def load_questions(questions: Questions | None) -> list[Json]:
    """Read one question, a list or a file. Each result has `question`, `answer` and a list `evidence`."""
    items = []
    for given in _listed(questions):
        text = given if isinstance(given, str) else ""
        is_on_disk = re.search(r"[/\\]", text) and os.path.exists(os.path.expanduser(text))
        if isinstance(given, Path) or is_on_disk or _PATH_ENDING.search(text):
            items += _listed(_read(Path(given).expanduser()))
        elif given is questions and _SEVERAL.search(text.strip()):
            raise UsageError("the questions came as one text; give a list, or a text file with one on each line")
        else:
            items.append(given)
    return [_question(number, item) for number, item in enumerate(items, 1)]


def _listed(given: Any) -> list[Any]:
    if isinstance(given, dict):
        given = given.get("questions", [given])
    if isinstance(given, list | tuple):
        return list(given)
    return [given] if given else []


def _read(path: Path) -> Any:
    suffix = path.suffix.lower()
    if not os.path.exists(path):
        raise UsageError(f"the questions in {path} could not be read: there is no such file. End a question with ?")
    if suffix not in SUFFIXES:
        raise UsageError(f"{path} is not a JSON, JSONL, CSV or text file")
    try:
        text = io.StringIO(decode(path.read_bytes()), newline=None).read()
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        if suffix == ".csv":
            return _rows(text)
        if suffix == ".txt":
            return lines
        return list(map(json.loads, lines)) if suffix == ".jsonl" else json.loads(text)
    except (OSError, ValueError, RecursionError, csv.Error) as error:
        raise UsageError(f"the questions in {path} could not be read: {error}") from error


def _rows(text: str) -> list[Json]:
    """The header is the first line with a cell "question", so a title above it is passed over."""
    header = _HEADER.search(text)
    if not header:
        raise ValueError('no column is headed "question"')
    table, delimiter = io.StringIO(text[header.start() :]), max(",;\t", key=header[0].count)
    rows = list(csv.DictReader(table, delimiter=delimiter, restval="", skipinitialspace=True, strict=True))
    if any(None in row for row in rows):
        raise ValueError("a row has more cells than the header; put quotation marks round a cell that has a comma")
    return [row for row in rows if "".join(row.values()).strip()]


def _question(number: int, item: Any) -> Json:
    given = item if isinstance(item, dict) else {"question": item}
    fields = {str(name).strip().lower(): value for name, value in given.items()}
    question, answer, evidence = (fields.get(name) for name in ("question", "answer", "evidence"))
    quotes = evidence if isinstance(evidence, list | tuple) else [] if evidence in (None, "") else [evidence]
    is_right = {
        "question": _is_text(question),
        "answer": isinstance(answer, str | int | float | None),
        "evidence": all(map(_is_text, quotes)),
    }
    for name in (name for name, right in is_right.items() if not right):
        found = shorten(repr(fields.get(name, item)), 80)
        raise UsageError(f'question {number} has the wrong shape in "{name}", {found}: {SHAPE}')
    return fields | {"answer": "" if answer is None else answer, "evidence": list(quotes)}


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalnum, value))
