"""A three-way merge by line that never drops a line which either side added."""

from difflib import SequenceMatcher


def merge(base: str, ours: str, theirs: str) -> str:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    lines = base.split("\n")
    (our_kept, our_added), (their_kept, their_added) = _changes(lines, ours), _changes(lines, theirs)
    also_theirs = {line for added in their_added.values() for line in added if line.strip()}
    merged = []
    for at in range(len(lines) + 1):
        merged += their_added.get(at, []) + [line for line in our_added.get(at, []) if line not in also_theirs]
        if at in our_kept and at in their_kept:
            merged.append(lines[at])
    return "\n".join(merged)


def _changes(base: list[str], text: str) -> tuple[set[int], dict[int, list[str]]]:
    """Which of the base's lines are still there, and what was put before each position."""
    lines = text.split("\n")
    kept: set[int] = set()
    added = {}
    for action, start, end, first, last in SequenceMatcher(None, base, lines, autojunk=False).get_opcodes():
        if action == "equal":
            kept.update(range(start, end))
        else:
            added[start] = lines[first:last]
    return kept, added
