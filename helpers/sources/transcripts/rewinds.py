"""Finds the turns that a person took back, in a log whose records each name their parent."""

from collections.abc import Iterable

from ...core.types import Json, Passage
from .log import Log

_START = "start of the conversation"


def disown(passages: Iterable[Passage]) -> None:
    """These are not, or are no longer, a person's word. They stay searchable."""
    for passage in passages:
        if passage.speaker in ("person", "plan"):
            passage.speaker, passage.name = "relay", ""


def branch_to(log: Log, leaf: str, nodes: dict[str, Json], parent_field: str) -> list[Json]:
    """The nodes from the root of a tree down to `leaf`. The other branches were edited or regenerated away."""
    unvisited = dict(nodes)
    branch = [unvisited.pop(leaf)]
    while branch[-1].get(parent_field) in unvisited:
        branch.append(unvisited.pop(branch[-1][parent_field]))
    if branch[-1].get(parent_field) not in (None, "", nodes[next(iter(nodes))].get(parent_field)):
        log.problems.append(f"a message of {log.session.name} is missing, so those before it were not read")
    return branch[::-1]


class Tree:
    """A prompt that follows the same prompt as an earlier one replaces it, and all that came of it."""

    def __init__(self) -> None:
        self._turn_of: dict[str, str] = {}  # for each record, the prompt above it, or else the first record
        self._next: dict[str, str] = {}  # for each prompt, the one that follows it
        self._passages: dict[str, list[Passage]] = {}
        self._has_links = False

    def __contains__(self, id: object) -> bool:
        return id in self._turn_of

    def add(self, id: str, parent: str, passages: list[Passage], is_prompt: bool) -> None:
        """`parent` is empty at the start of a conversation. A parent that is not in the log rewinds nothing."""
        turn = self._turn_of.get(parent)
        self._has_links = self._has_links or turn is not None
        if is_prompt and not parent:
            turn = _START
            if not self._has_links:
                self._next.pop(_START, None)  # in such a log, every record is without a parent
        if turn and is_prompt:
            abandoned = self._next.get(turn)
            while abandoned:
                disown(self._passages.pop(abandoned, []))
                abandoned = self._next.pop(abandoned, None)
            self._next[turn] = id
        self._turn_of[id] = turn if turn and not is_prompt else id
        if passages:
            self._passages.setdefault(self._turn_of[id], []).extend(passages)
