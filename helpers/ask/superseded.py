"""Finds out whether an answer gives a value that a later document has replaced."""

import re

from ..core.evidence.quantities import Quantity, agrees, quantities
from ..core.evidence.quotes import YEAR
from ..core.lines import Retirement, names_in
from ..core.terms import term_in
from ..core.text import normalise, words
from ..core.types import Fact, Grade, Hit
from ..memory.store import Store


class Amendments:
    """The superseded facts and what stands in their place, read once for all of a run's answers."""

    def __init__(self, store: Store) -> None:
        history = {old.fact.id: old for old in store.history() if old.is_superseded and old.fact.grade == Grade.STATED}
        self.current = {fact.id: fact for fact in store.facts(everyone=True)} if history else {}
        self.pairs: list[tuple[Fact, Fact]] = []
        for old in history.values():
            new = self.current.get(_last_successor(old, history))
            if new and names_in(new)[-1] != names_in(old.fact)[-1]:  # or its own document only put it more fully
                self.pairs.append((old.fact, new))

    def later_values(self, question: str, answer: str, citations: list[Hit]) -> list[str]:
        """Return each current fact that replaced something which the answer says from its cited documents."""
        cited = {hit.source if hit.kind == "source" else hit.place.partition(", ")[0] for hit in citations}
        said = set(words(" ".join([question, answer, *(hit.text for hit in citations)])))
        own = [fact for fact in self.current.values() if cited & {*names_in(fact)}]
        standing = [fact for fact in own if _holds(answer, _amounts(fact))]
        subjects = {term_in(fact.text).deal for fact in own} - {""}  # a press release may repeat a contract's old price
        found = []
        for old, new in self.pairs:
            if cited.isdisjoint(names_in(old)) and term_in(old.text).deal not in subjects:
                continue
            # The same amount may also be that of a term which still stands.
            fit = _fit(old, said)
            if fit[0] >= 0.5 and all(_fit(fact, said) <= fit for fact in standing) and _is_old(answer, old, new):
                found.append(f"{new.text.partition(' “')[0]} ({', '.join(filter(None, [new.source, new.time[:10]]))})")
        return list(dict.fromkeys(found))


def _last_successor(old: Retirement, history: dict[str, Retirement]) -> str:
    chain = [old.successor]
    while chain[-1] in history and history[chain[-1]].successor not in chain:
        chain.append(history[chain[-1]].successor)
    return chain[-1]


def _fit(fact: Fact, said: set[str]) -> tuple[float, int]:
    """Return the share and the number of its label's words that were said. The label may have a second name."""
    names = [set(words(name)) for name in re.split(r"[()]", term_in(fact.text).label)]
    return max(((len(name & said) / len(name), len(name & said)) for name in names if name), default=(0, 0))


def _is_old(answer: str, old: Fact, new: Fact) -> bool:
    """Return True if the answer has what changed in its old form only: an amount, or else some words."""
    was, now = _amounts(old), _amounts(new)
    gained = [one for one in now if not any(agrees(one, other) for other in was)]
    lost = [one for one in was if not any(agrees(one, other) for other in now)]
    if gained:
        return _holds(answer, lost or was) and not _holds(answer, gained)
    said, before, after = (set(words(text)) for text in (answer, _value(old), _value(new)))
    return 2 * len(said & before - after) >= len(before - after) > 0 and said.isdisjoint(after - before)


def _value(fact: Fact) -> str:
    return term_in(fact.text).value or fact.text


def _amounts(fact: Fact) -> list[Quantity]:
    return [one for one in quantities(normalise(_value(fact))) if not YEAR.fullmatch(one.written)]


def _holds(answer: str, amounts: list[Quantity]) -> bool:
    return any(agrees(claim, one) for claim in quantities(normalise(answer)) for one in amounts)
