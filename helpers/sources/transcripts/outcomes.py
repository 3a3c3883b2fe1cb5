"""How a conversation ended: a score on any scale, and feedback. It is in the log, or in a file that comes later."""

import csv
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.redact import redact
from ...core.text import decode, printable, shorten
from ...core.types import FEEDBACK, Json, Passage

LONGEST_FEEDBACK = 3000
_IDS = ("conversationid", "threadid", "chatid", "sessionid", "conversation", "session", "id")
_SCORES = ("score", "reward", "success", "outcome")
_FEEDBACKS = ("feedback", "comment", "explanation")
_FAILED = ("false", "no", "fail", "failed", "failure", "wrong", "incorrect")


def outcome(score: Any, feedback: str, name: str = FEEDBACK) -> Passage:
    """Return an outcome as a passage. A scale is unknown, so only a plain no, or zero or less, counts as a failure."""
    written = " ".join(str(score).lower().split())
    has_failed = written in _FAILED
    with suppress(ValueError):
        has_failed = float(written.replace(",", ".")) <= 0
    text = redact(printable(f"score: {written or 'none'}\n{feedback}".strip()))
    return Passage("outcome", shorten(text, LONGEST_FEEDBACK), name=name, ok=False if has_failed else None)


def outcome_in(record: Json) -> Passage | None:
    """Return the outcome that a record's fields give, or those of its `outcome`."""
    fields = _by_spelling(record)
    if isinstance(fields.get("outcome"), dict):
        fields |= _by_spelling(fields.pop("outcome"))
    score, feedback = _first(fields, _SCORES), _first(fields, _FEEDBACKS)
    return outcome(score, feedback) if score or feedback else None


def read_outcomes(path: Path) -> dict[str, Passage]:
    """Return each conversation's last outcome in a CSV or JSON Lines file. ValueError says what is wrong."""
    text, outcomes = decode(path.read_bytes()).strip(), dict[str, Passage]()
    for number, row in enumerate(_json_rows(text) if text.startswith(("{", "[")) else _csv_rows(text), 1):
        fields = _by_spelling(row)
        id, found = _first(fields, _IDS), outcome_in(row)
        if found and not id:
            raise ValueError(f"record {number} has no conversation_id")
        if not {*_SCORES, *_FEEDBACKS} & fields.keys():
            raise ValueError(f"record {number} has neither a score nor feedback")
        if found and not (id in outcomes and not found.has_feedback and found.ok == outcomes[id].ok):
            outcomes[id] = found  # but a bare score that agrees leaves the earlier feedback
    return outcomes


def _json_rows(text: str) -> list[Json]:
    rows = json.loads(text) if text[0] == "[" else [json.loads(line) for line in text.split("\n") if line.strip()]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("each record must be a JSON object")
    return rows


def _csv_rows(text: str) -> list[Json]:
    """Return the rows below the header, which is the first line to name an id and another column."""
    lines = text.splitlines(keepends=True)
    for at, line in enumerate(lines[:20]):
        for separator in ",;\t|":
            header = next(csv.reader([line], delimiter=separator), [])
            if header[1:] and any(_spelling(name) in _IDS for name in header):
                table = csv.DictReader(lines[at:], delimiter=separator, skipinitialspace=True, strict=True)
                try:
                    rows = [row for row in table if any(row.values())]
                except csv.Error as error:
                    raise ValueError(f"a field's quotation marks do not enclose all of it ({error})") from error
                if any(any(row.pop(None, ())) for row in rows):
                    raise ValueError(f"a row has more columns than the header; quote any text that holds {separator!r}")
                return rows
    if lines:
        raise ValueError("no header names a conversation_id column, and a score or feedback")
    return []


def _by_spelling(record: Json) -> Json:
    return {_spelling(name): value for name, value in record.items()}


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _first(fields: Json, names: tuple[str, ...]) -> str:
    values = (str(fields[name]).strip() for name in names if fields.get(name) is not None)
    return next(filter(None, values), "")
