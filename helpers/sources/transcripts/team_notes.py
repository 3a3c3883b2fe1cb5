"""The Markdown or text files that a team has named as its notes, which count as its people's word."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...core.dates import WRITTEN_DATE, read_date
from ...core.redact import redact
from ...core.text import TAG, digest, pieces, printable
from ...core.types import Passage, Source

TEXT = (".md", ".markdown", ".txt", ".rst", "")
_DATE = re.compile(WRITTEN_DATE, re.IGNORECASE)
_BULLET = r"(?:[-*+]|\d+[.)])\s"
# A date further into the line is part of what is said, as in "frozen until 1 March 2026".
_DATED_BULLET = re.compile(
    rf"(?i)\s*{_BULLET}(?:(?:\[[ x]\])?[\s*_`(\[]*(?P<first>{WRITTEN_DATE})"
    rf"|.*[(\[](?P<last>{WRITTEN_DATE})[)\]][\s.*_]*$)"
)


def check_is_notes(path: Path, head: str, is_named: bool) -> None:
    """Raise ValueError unless the file is text that was named as the team's notes. `head` is its start."""
    if path.suffix.lower() not in TEXT or "\0" in head:
        raise ValueError(f"unknown format: {path.suffix or 'binary'} is not a transcript, Markdown or text")
    if not is_named:
        raise ValueError("it is outside text; if your team wrote it, name it with --notes or COOKBOOK_NOTES")


def read_notes(text: str, path: Path, problems: list[str]) -> Iterator[Source]:
    """One passage a section, dated by its heading, an earlier heading, the front matter or the file's name.

    A list item that starts or ends with a date is a passage of its own, with that date.
    """
    if TAG.search(text):
        raise ValueError("it is a note that dreaming wrote, which is not evidence")
    text = redact(printable(text))

    def date_in(line: str) -> str:
        try:
            return read_date(found[0]) if (found := _DATE.search(line)) else ""
        except ValueError as error:
            problems.append(f"{error}; the text was kept without it")
            return ""

    date, passages = date_in(" ".join([*re.findall(r"(?im)^date:.*", text[:1000]), path.name])), []
    for section in re.split(r"(?m)^(?=#{1,6} )", text):
        heading = section.partition("\n")[0].lstrip("# ") if section.startswith("#") else ""
        date = date_in(heading) or date
        for written, lines in _by_bullet_date(section):
            time = date_in(written) or date
            for piece in filter(str.strip, pieces("".join(lines), 2000)):
                key = digest(path.name, time, piece.strip(), size=16)
                passages.append(Passage("document", piece.strip(), time, place=heading[:60], key=key))
    yield Source(path.name, passages)


def _by_bullet_date(section: str) -> list[tuple[str, list[str]]]:
    """Runs of lines, each with the date written on its list item. An item takes in the lines indented under it."""
    runs: list[tuple[str, list[str]]] = [("", [])]
    depth = 0
    for line in section.splitlines(keepends=True):
        indent = len(line) - len(line.lstrip())
        if dated := _DATED_BULLET.match(line):
            runs.append((dated["first"] or dated["last"], []))
            depth = indent
        elif runs[-1][0] and line.strip() and indent <= depth:
            runs.append(("", []))
        runs[-1][1].append(line)
    return runs
