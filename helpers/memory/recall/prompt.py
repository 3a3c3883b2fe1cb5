"""The few facts that bear on a prompt. Most prompts get none, since a line that is beside the point only distracts."""

import re
from collections.abc import Collection

from ...core.text import sentences, stem_of, stems_in, words
from ...core.types import Fact, Flag
from . import lessons
from .audience import Audience

MOST_FACTS, CANDIDATES = 5, 40
FLOOR = 0.35  # of the prompt's words or the fact's, whichever are fewer, this part must be shared and telling
COMMON = 0.1  # a word that a larger part of the facts hold tells nothing
MATCH, ASIDE = 0.6, 3  # a prompt holds this part of a request's words, and up to so many others for each but one
LONGEST = 8000  # characters read at each end of a prompt


def for_prompt(audience: Audience, prompt: str, given: Collection[str] = ()) -> list[Fact]:
    """The lessons and facts for this prompt. `given` are the ids of those that the session already has."""
    catalog = audience.catalog
    if len(prompt) > 2 * LONGEST:
        prompt = f"{prompt[:LONGEST]}\n{prompt[-LONGEST:]}"
    asked, most = set(words(prompt)), max(5, int(COMMON * catalog.size()))
    near = catalog.related(prompt, audience.view, CANDIDATES, matching=True)
    shared = set().union(*(stems_in(fact.text) for fact in near))

    def is_rare(word: str) -> bool:
        return catalog.holders(word, audience.view, most + 1) <= most

    telling = {stem_of(word) for word in asked if stem_of(word) in shared and is_rare(word)}

    def is_relevant(fact: Fact) -> bool:
        if Flag.PROCEDURE in fact.flags:
            return _is_asked_for(audience, fact, prompt)
        return len(telling & stems_in(fact.text)) >= _needed(len(asked), len(stems_in(fact.text)))

    relevant = sorted(filter(is_relevant, near), key=lambda fact: Flag.PROCEDURE not in fact.flags)
    found = {fact.id: fact for fact in (*lessons.for_text(catalog, prompt, audience.view), *relevant)}
    return [fact for fact in found.values() if fact.id not in given and audience.admits(fact)][:MOST_FACTS]


def _is_asked_for(audience: Audience, procedure: Fact, prompt: str) -> bool:
    """Return True if a sentence of the prompt is much like a request that this procedure has answered."""
    requests = re.findall("“(.*?)”", procedure.text)
    requests += [one.quote for one in audience.catalog.evidence(procedure.id) if one.speaker == "person"]
    for asked in map(stems_in, sentences(prompt)):
        for request in filter(None, map(stems_in, requests)):
            shared = len(asked & request)
            if shared >= MATCH * len(request) and len(asked - request) <= ASIDE * (shared - 1):
                return True
    return False


def _needed(in_prompt: int, in_fact: int) -> float:
    """How many telling words they must share. One is enough only for a prompt of one or two."""
    return max(1 if in_prompt <= 2 else 2, FLOOR * min(in_prompt, in_fact))
