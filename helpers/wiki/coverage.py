"""What is known of each document's reading. It travels in a comment on the document's row of the coverage page."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..core.text import digest
from ..memory.store import Store

PAGE = "_coverage.md"
UNKNOWN = "none"
_RECORD = re.compile(r"<!-- read (\w+) (\w+) (\w+) (\d{1,9}) -->")


class Record(NamedTuple):
    """Hashes only, so that forgetting leaves nothing here and no path is shown."""

    name: str
    root: str  # the source folder that the document is in
    version: str  # the content that a model last read in full
    rejected: int  # proposals

    def __str__(self) -> str:
        return f"<!-- read {self.name} {self.root} {self.version} {self.rejected} -->"


def rows(store: Store) -> dict[Record, str]:
    """The page's rows of documents as they stand, with their records."""
    found = {}
    for path in store.pages():
        if path.startswith(PAGE.removesuffix(".md")):
            for line in store.note(path).block():
                if record := _RECORD.search(line):
                    found[Record(record[1], record[2], record[3], int(record[4]))] = line
    return found


def records(store: Store) -> dict[str, Record]:
    """By the hash of the document's name."""
    return {record.name: record for record in rows(store)}


def root_hash(store: Store, root: Path) -> str:
    return digest(os.path.relpath(root, store.path), size=6)
