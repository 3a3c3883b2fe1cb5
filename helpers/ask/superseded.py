"""Finds out whether an answer gives a value that a later document has replaced."""

from ..core.evidence.literals import figures
from ..core.lines import Retirement, names_in
from ..core.terms import term_in
from ..core.text import words
from ..core.types import Fact, Grade, Hit
from ..memory.store import Store


def later_values(store: Store, question: str, answer: str, citations: list[Hit]) -> list[str]:
    """Return each current fact that replaced something which the answer says from one of its cited documents."""
    cited = {hit.source for hit in citations} | {hit.place.rpartition(", ")[0] or hit.place for hit in citations}
    history = {old.fact.id: old for old in store.history() if old.is_superseded and old.fact.grade == Grade.STATED}
    own = [old for old in history.values() if not cited.isdisjoint(names_in(old.fact))]
    current = {fact.id: fact for fact in store.facts(everyone=True)} if own else {}
    found = []
    for old in own:
        new = current.get(_last_successor(old, history))
        if not new or names_in(new)[-1] == names_in(old.fact)[-1]:  # its own document only put it more fully
            continue
        is_same_place = any(one.key == hit.key for one in store.evidence(old.fact.id) for hit in citations)
        is_asked_about = not set(words(term_in(old.fact.text).label)).isdisjoint(words(question))
        if (is_same_place or is_asked_about) and _gives_only_the_old(answer, old.fact, new):
            found.append(f"{new.text.partition(' “')[0]} ({', '.join(filter(None, [new.source, new.time[:10]]))})")
    return list(dict.fromkeys(found))


def _last_successor(old: Retirement, history: dict[str, Retirement]) -> str:
    chain = [old.successor]
    while chain[-1] in history and history[chain[-1]].successor not in chain:
        chain.append(history[chain[-1]].successor)
    return chain[-1]


def _gives_only_the_old(answer: str, old: Fact, new: Fact) -> bool:
    """Compare the figures that changed, or the words if no figure did."""
    was, now = (term_in(fact.text).value or fact.text for fact in (old, new))
    parts = figures if figures(was) - figures(now) else lambda text: set(words(text))
    said, lost, gained = parts(answer), parts(was) - parts(now), parts(now) - parts(was)
    return 2 * len(said & lost) >= len(lost) > 0 and not (gained and gained <= said)
