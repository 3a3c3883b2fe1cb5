"""Picks the turns of a session that may overturn a fact, so that the verifier need not read it all."""

import math
import re
from collections import Counter
from dataclasses import replace

from ..core.text import pieces, shorten, stems_in
from ..core.types import Fact, Flag, Passage
from ..jobs import within
from ..memory.store import Store

PIECE = 300  # characters shown of a call, or of a stretch of prose
PEOPLE, ALIKE = 4, 3  # for each fact: people's next turns, and the later pieces that are most like it
SHARED = 4_000  # bytes of a session's prose that all its facts are shown
# A retraction may share no word with what it retracts. These only say what is shown first; the verifier judges it.
_DOUBTS = re.compile(r"(?i)\b(no|not|never|my|wrong|mistake|actually|instead|earlier|revert|undo|back)|n't\b")


def hindsight(store: Store, facts: list[Fact]) -> list[list[Passage]]:
    """Return for each fact the pieces of other turns that bear on it, from each session that it cites."""
    sessions, found = dict[str, _Session](), []  # by the key of any turn in them
    for fact in facts:
        cited = store.archive.passages(one.key for one in fact.evidence if one.speaker != "document")
        for turn in cited:
            if turn.key not in sessions:
                session = _Session(store.archive.session(turn))
                sessions |= dict.fromkeys(session.places, session)
        own = dict.fromkeys(sessions[turn.key] for turn in cited)
        found.append([piece for session in own for piece in (*session.around(fact), *session.outcomes)])
        if own and Flag.CANDIDATE in fact.flags:  # what every user gets must not go against it
            found[-1] += next(iter(own)).system
    return found


class _Session:
    def __init__(self, turns: list[Passage]) -> None:
        self.places = {turn.key: at for at, turn in enumerate(turns)}
        self.outcomes = [turn for turn in turns if turn.speaker == "outcome"]
        self.system = [turn for turn in turns if turn.speaker == "system"]
        self.pieces: list[Passage] = []
        for turn in turns:
            if turn.speaker not in ("relay", "web", "system", "outcome"):  # outside text overturns nothing
                texts = [shorten(turn.text, PIECE)] if turn.call else pieces(turn.text, PIECE)
                self.pieces += [replace(turn, text=text) for text in texts]
        self.stems = [stems_in(piece.text) for piece in self.pieces]
        self.holders = Counter(stem for stems in self.stems for stem in stems)
        doubts = {}  # of the prose; a person's turn, and the answer to it, count for two such words
        for before, piece in zip(self.pieces, self.pieces[1:], strict=False):
            if not piece.call:
                doubts[id(piece)] = len(_DOUBTS.findall(piece.text)) + 2 * ("person" in (before.speaker, piece.speaker))
        prose = [piece for piece in reversed(self.pieces) if doubts.get(id(piece))]
        self.ending = [piece for piece in self.pieces if piece.speaker == "agent"][-1:]
        self.shared = within(sorted(prose, key=lambda piece: -doubts[id(piece)]), SHARED)

    def around(self, fact: Fact) -> list[Passage]:
        """Return, from after the fact's first quote, the turns beside its quotes, like it, or shown to all."""
        cited = sorted(self.places[one.key] for one in fact.evidence if one.key in self.places)
        wanted, likeness, later = stems_in(fact.text), {}, []
        for piece, stems in zip(self.pieces, self.stems, strict=True):
            if self.places[piece.key] > cited[0] and self.places[piece.key] not in cited:
                later.append(piece)
                likeness[id(piece)] = sum(self._rarity(stem) for stem in sorted(stems & wanted))
        people = [piece for piece in later if piece.speaker == "person"][:PEOPLE]
        near = {at + step for at in cited for step in (-1, 1, 2)}
        beside = {piece.key: piece for piece in later if self.places[piece.key] in near}  # a question comes last
        alike = sorted((piece for piece in later if likeness[id(piece)]), key=lambda piece: -likeness[id(piece)])
        chosen = set(map(id, [*beside.values(), *people, *alike[:ALIKE], *self.shared, *self.ending]))
        return [piece for piece in later if id(piece) in chosen]

    def _rarity(self, stem: str) -> float:
        return math.log(len(self.pieces) / self.holders[stem] + 1) ** 2
