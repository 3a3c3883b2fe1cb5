"""Picks the turns of a session that may overturn a fact, so that the verifier need not read it all."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace

from ..core.text import pieces, shorten, stem_of, words
from ..core.types import Fact, Passage
from ..memory.store import Store

PIECE = 200  # characters shown of a turn, at most
PEOPLE = 10  # of people's next turns
ENOUGH = 0.3  # of a fact's words, weighed by their rarity in the session, make a piece like it
# A subject comes up many times, so a piece that sounds like a correction counts double. The verifier judges it.
_CORRECTS = re.compile(r"(?i)\b(wrong|mistake|actually|correction|instead|earlier|revert|restore|undo|back\b)")


def hindsight(store: Store, facts: list[Fact]) -> list[list[Passage]]:
    """Return for each fact the pieces of other turns that bear on it, from each session that it cites."""
    sessions, found = dict[str, _Session](), []  # by the key of any turn in them
    for fact in facts:
        cited = store.archive.passages(one.key for one in fact.evidence if one.speaker != "document")
        for turn in cited:
            if turn.key not in sessions:
                session = _Session([*store.archive.before(turn, -1), turn, *store.archive.after(turn, -1)])
                sessions |= dict.fromkeys(session.places, session)
        own = dict.fromkeys(sessions[turn.key] for turn in cited)
        found.append([piece for session in own for piece in session.around(fact)])
    return found


class _Session:
    def __init__(self, turns: list[Passage]) -> None:
        self.turns, self.places = turns, {turn.key: at for at, turn in enumerate(turns)}
        self.holders = defaultdict(list)  # by word: each piece that has it, with its turn's place
        for at, turn in enumerate(turns):
            if turn.speaker not in ("relay", "web"):  # outside text overturns nothing
                for text in [shorten(turn.text, PIECE)] if turn.call else pieces(turn.text, PIECE):
                    for word in set(map(stem_of, words(text))):
                        self.holders[word].append((at, text))

    def around(self, fact: Fact) -> list[Passage]:
        """Return what a quoted person was answering, what was said next, and later pieces like the fact."""
        turns, cited = self.turns, sorted(self.places[one.key] for one in fact.evidence if one.key in self.places)
        later = [at for at in range(cited[0], len(turns)) if at not in cited]
        asked = [at - 1 for at in cited[1:] if turns[at].speaker == "person" and at - 1 in later]
        said = [at for at in later if turns[at].speaker == "person"][:PEOPLE]
        said += [at for at in later if 0 < at - cited[-1] <= 2 and turns[at].speaker == "agent"]
        chosen = [(at, turns[at].text[-PIECE:]) for at in asked] + [(at, turns[at].text[:PIECE]) for at in said]
        return [_piece(turns[at], text) for at, text in chosen + self._most_alike(fact, set(later))]

    def _most_alike(self, fact: Fact, later: set[int]) -> list[tuple[int, str]]:
        scores, whole = Counter[tuple[int, str]](), 0.0
        for word in sorted(set(map(stem_of, words(fact.text))) & self.holders.keys()):
            rarity = math.log(1 + len(self.turns) / len(self.holders[word]))
            whole += rarity
            scores.update({piece: rarity for piece in self.holders[word] if piece[0] in later})
        scores.update({piece: score for piece, score in scores.items() if _CORRECTS.search(piece[1])})
        alike = [piece for piece, score in scores.most_common() if score >= ENOUGH * whole]
        return alike[:1] + sorted(alike)[-1:]


def _piece(turn: Passage, text: str) -> Passage:
    opening, ending = "" if turn.text.startswith(text[:40]) else "[…] ", "" if turn.text.endswith(text) else " […]"
    return replace(turn, text=opening + text + ending)
