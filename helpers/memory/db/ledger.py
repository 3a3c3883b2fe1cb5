"""The ledger travels with the notes. It holds hashes of what was read, rejected, moved and forgotten.

The database lists the entries that this clone has acted on, so that what git has added or taken away stands out.
"""

import zlib
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

from ...core.errors import DreamError
from ..notes.folder import LEDGER, Folder
from .database import Database

Entries = dict[str, set[str]]  # hashes, by kind

KINDS = (
    "declined",  # a line about which a change with no quote, such as a merge, was refused in review
    "deleted",  # a line that a person deleted, or the stretch of a passage that a deleted or declined line quoted
    "restored",  # a deleted line that was put back, or a session that was filed under a name after its erasure
    "moved",  # a project's old name and its new one
    "tied",  # a project's name, and a repository or a folder that it stands for
    "named",  # a file that was named as the team's notes
    "erased",  # a project or an end user that was forgotten, and when
    "forgot",  # a source, a passage or a line that was forgotten
    "fixed",  # an error with the change that put it right, and in which call; two sessions' make a lesson
    "rules",  # how far the offline rules have read a source
    "model",  # how far a model has
)
FORGETS = ("forgot", "erased")  # a clone that has seen one of these keeps it, whatever git does to the file
FOLLOWED = (*FORGETS, "moved")  # a write is not enough to have acted on these
PART_BYTES = 40_000  # two clones' parts, merged, still fit in a platform store's file


class Ledger:
    def __init__(self, db: Database, folder: Folder) -> None:
        self.db, self.folder = db, folder

    def read(self) -> Entries:
        """Return the entries in the ledger's files."""
        return parse_ledger("\n".join(self.folder.read(path) or "" for path in self.folder.ledger_paths()))

    def seen(self, kind: str) -> set[str]:
        """Return the entries that this clone has acted on."""
        return set(self.db.column("SELECT value FROM ledger WHERE kind = ?", kind))

    def remember(self, entries: Mapping[str, Iterable[str]]) -> None:
        """Record that this clone has acted on these entries."""
        rows = [(kind, value) for kind, values in entries.items() for value in values]
        self.db.write_each("INSERT OR IGNORE INTO ledger VALUES(?, ?)", rows)

    def drop(self, kind: str, values: Iterable[str]) -> None:
        self.db.executemany("DELETE FROM ledger WHERE kind = ? AND value = ?", [(kind, value) for value in values])

    def with_forgets(self) -> Entries:
        """Return the entries, with any forgets that git has taken out of the files."""
        entries = self.read()
        return entries | {kind: entries[kind] | self.seen(kind) for kind in FORGETS}

    def texts(self, more: Mapping[str, Iterable[str]] = {}, without: Set[str] = frozenset()) -> dict[str, str | None]:
        """Return the files that change with `more` entries, or `without` some. Sorted, two clones' files merge."""
        entries, paths = self.with_forgets(), self.folder.ledger_paths()
        lines = []
        for kind in KINDS:
            lines += [f"{kind} {value}\n" for value in sorted(entries[kind].union(more.get(kind, ())) - without)]
        count = 1
        while count * PART_BYTES < sum(map(len, lines)) or count < len(paths):
            count *= 2
        # Format 2 is format 1 in several files. It stops an older release, which would see only the first.
        parts = [[f"format {min(count, 2)}\n"] for _ in range(count)]
        for line in lines:
            parts[zlib.crc32(line.encode()) % count].append(line)
        texts = {f"{LEDGER}-{at + 1}" if at else LEDGER: "".join(part) for at, part in enumerate(parts)}
        return {path: text for path, text in texts.items() if (lines or paths) and text != self.folder.read(path)}


@lru_cache(maxsize=2)
def parse_ledger(text: str) -> Entries:
    """Return the entries by kind. Callers share the result, and must not change it."""
    entries: Entries = {kind: set() for kind in (*KINDS, "format")}
    for line in text.splitlines():
        kind, _, value = line.strip().partition(" ")
        entries.get(kind, set()).add(value)
    if entries["format"] - {"1", "2"}:
        raise DreamError(f"{LEDGER} is from a newer release; upgrade dreaming-cookbook")
    return entries
