"""Pairs a transcript's passages, as a newer reader gives them, with those that the archive already holds.

A newer reader may change a passage's text, speaker or outcome, and so its key. It may also split, add or drop passages.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.dates import instant
from ...core.types import Passage

START = 30  # characters by which a passage is recognised


class Old(NamedTuple):
    """A passage in the archive. `seq` skips those that another source owns or that were forgotten."""

    key: str
    seq: int
    level: int
    time: str
    call: str
    text: str


@dataclass
class Succession:
    """What the fresh passages take over from the old. Everything is by key."""

    heirs: dict[str, str] = field(default_factory=dict)  # for an old passage, the fresh one that takes its place
    levels: dict[str, int] = field(default_factory=dict)  # how far each fresh passage counts as read
    replaced: dict[str, str] = field(default_factory=dict)  # for each old passage that goes, the nearest fresh one
    left_out: set[str] = field(default_factory=set)  # fresh passages that stand where the source had none of its own
    forgotten: set[str] = field(default_factory=set)  # fresh passages that may hold what was forgotten


def pair(fresh: list[Passage], old: list[Old]) -> dict[int, Old]:
    """The old passage that each fresh one was, by its position, on the best evidence first."""
    marks: list[Callable[[Passage | Old], Hashable]] = [
        lambda passage: passage.key,
        lambda passage: (instant(passage.time), passage.text[:START]),
        lambda passage: (instant(passage.time), bool(passage.call)) if passage.time else passage.key,
        lambda passage: instant(passage.time) or passage.key,
    ]
    if not any(passage.time for passage in fresh):
        marks[1:] = [lambda passage: passage.text, lambda passage: passage.text[:START]]
    pairs: dict[int, Old] = {}
    for mark in marks:
        taken = {passage.key for passage in pairs.values()}
        waiting: dict[Hashable, deque[Old]] = defaultdict(deque)
        for passage in old:
            if passage.key not in taken:
                waiting[mark(passage)].append(passage)
        for at, one in enumerate(fresh):
            if at not in pairs and waiting.get(mark(one)):
                pairs[at] = waiting[mark(one)].popleft()
    return pairs


def succeed(fresh: list[Passage], old: list[Old], forgotten: set[str], has_grown: bool) -> Succession:
    """Work out what each fresh passage takes over from the `old`, which are in order.

    Unless the file `has_grown`, all that is in it now was there when it was last read.
    """
    pairs, result = pair(fresh, old), Succession()
    if not pairs and has_grown:
        return result
    positions, seqs = sorted(pairs), [passage.seq for passage in old]
    forgotten_times = {passage.time for passage in old if passage.key in forgotten and passage.time}
    for at, passage in enumerate(fresh):
        if at in pairs:
            result.heirs[pairs[at].key] = passage.key
            result.levels[passage.key] = pairs[at].level
            if pairs[at].key in forgotten:
                result.forgotten.add(passage.key)
            continue
        # It stands between two pairs, in place of whatever the old reader had between them.
        next_pair = bisect_left(positions, at)
        before = pairs[positions[next_pair - 1]] if next_pair else None
        after = pairs[positions[next_pair]] if next_pair < len(positions) else None
        start = before.seq if before else -1
        between = old[bisect_right(seqs, start) : bisect_left(seqs, after.seq) if after else None]
        if not after and has_grown and _is_later(passage, old[-1]):
            continue
        if passage.time in forgotten_times or any(one.key in forgotten for one in between):
            result.forgotten.add(passage.key)
        elif not old or (after and len(between) < after.seq - start - 1):
            result.left_out.add(passage.key)
        else:
            result.levels[passage.key] = (after or old[-1]).level
    result.replaced = _covered(old, result.heirs)
    return result


def _is_later(passage: Passage, last: Old) -> bool:
    return not passage.time or instant(passage.time) >= instant(last.time)


def _covered(old: list[Old], heirs: dict[str, str]) -> dict[str, str]:
    """Old passages outside the paired stretch stay: this file may have been cut, or be a shorter copy."""
    paired = [at for at, passage in enumerate(old) if passage.key in heirs]
    covered, nearest = {}, ""
    for passage in old[paired[0] : paired[-1] + 1] if paired else ():
        nearest = covered[passage.key] = heirs.get(passage.key, nearest)
    return covered
