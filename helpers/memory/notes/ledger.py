"""The ledger travels with the notes. It holds hashes of what was read, declined, deleted, moved and forgotten."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ...core.errors import DreamError
from ...core.text import digest
from .folder import LEDGER, Folder

Entries = defaultdict[str, set[str]]  # hashes, by kind
KINDS = (
    "declined",  # a fact that was refused in review
    "deleted",  # a line that a person deleted, or the stretch of a passage that it quoted
    "restored",  # a deleted line that a person put back
    "moved",  # a project's old name and its new one
    "erased",  # a project or an end user that was forgotten, and on which day
    "forgot",  # a source, a passage or a line that was forgotten
    "rules",  # how far the offline rules have read a source
    "model",  # how far a model has
)
LASTING = ("forgot", "erased")  # a clone that has seen one of these keeps it, whatever git does to the file

# Each turns one format's entries into the next's, starting from format 1. A merge of two clones may mix formats,
# so a migration must leave newer entries as they are. The file itself changes with the next changeset.
MIGRATIONS: list[Callable[[Entries], None]] = []


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def read_ledger(folder: Folder) -> Entries:
    entries: Entries = defaultdict(set)
    for line in (folder.read(LEDGER) or "").splitlines():
        kind, _, value = line.strip().partition(" ")
        entries[kind].add(value)
    formats = entries.pop("format", {"1"})
    if formats - {str(number) for number in range(1, current_format() + 1)}:
        raise DreamError(f"{LEDGER} is from a newer release; upgrade dreaming-cookbook")
    for migrate in MIGRATIONS[min(map(int, formats)) - 1 :]:
        migrate(entries)
    return entries


def ledger_hash(folder: Folder) -> str:
    return digest(folder.read(LEDGER) or "")


def ledger_with(folder: Folder, **more: Iterable[str]) -> str:
    """The ledger's text with these entries added: sorted, one hash a line, so that two clones' additions merge."""
    entries = read_ledger(folder)
    lines = [f"{kind} {value}" for kind in KINDS for value in sorted({*entries[kind], *more.get(kind, ())})]
    return "\n".join([f"format {current_format()}", *lines, ""])
