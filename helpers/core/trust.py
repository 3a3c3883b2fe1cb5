"""Which facts, and which note names, may be shown to every session."""

from .markup import stem
from .text import stem_of, words
from .types import Fact, Flag, Grade

UNVERIFIED = (Flag.UNVERIFIED, Flag.FROM_OUTPUT, Flag.INFERRED)


def trusted(fact: Fact) -> bool:
    """The one rule for the context: a person said or approved the fact, or the agent's own work showed it."""
    if not fact.current or Flag.DISPUTED in fact.flags or Flag.CANDIDATE in fact.flags or is_hearsay(fact):
        return False
    return fact.grade in (Grade.SAID, Grade.SHOWN) or Flag.APPROVED in fact.flags


def is_hearsay(fact: Fact) -> bool:
    """Whether the fact rests on outside text or the agent's bare word, or has no verdict, and nobody approved it."""
    return (fact.grade == Grade.CLAIMED or is_unverified(fact)) and Flag.APPROVED not in fact.flags


def is_unverified(fact: Fact) -> bool:
    return any(flag in UNVERIFIED for flag in fact.flags)


def is_safe_name(path: str, facts: list[Fact]) -> bool:
    """A model chose the note's name, so it is shown only if it is one word or trusted facts hold its words."""
    name = set(words(stem(path).rpartition("/")[2])) - set(words(facts[0].project))
    known = {stem_of(word) for fact in facts for word in words(fact.text)}
    return len(name) == 1 or all(stem_of(word) in known for word in name)
