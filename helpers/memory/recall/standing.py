"""Scores how much a fact is used, from six signals. Use says nothing about whether it is true."""

import math
from datetime import date
from typing import NamedTuple

from ...core.text import words
from ...core.types import Fact
from ..db.catalog import Catalog

WEIGHTS = {
    "relevance": 0.30,
    "frequency": 0.24,
    "diversity": 0.15,
    "recency": 0.15,
    "consolidation": 0.10,
    "richness": 0.06,
}
HALF_LIFE = 14  # days
TRIAL_DAYS, PROMOTED_DAYS = 30, 90  # how long a fact stays unused before it leaves the context


class Standing(NamedTuple):
    signals: dict[str, float]
    recalls: int
    contexts: int
    idle_days: int

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.signals.items())

    @property
    def promoted(self) -> bool:
        return self.score >= 0.75 and self.recalls >= 3 and self.contexts >= 3

    @property
    def is_idle(self) -> bool:
        return self.idle_days > (PROMOTED_DAYS if self.recalls >= 3 else TRIAL_DAYS)


def standing(catalog: Catalog, fact: Fact, now: str) -> Standing:
    """The fact's signals as of `now`, the project's latest day of work, so that nothing ages over a holiday."""
    # Each session that said or showed it again counts as a recall, as when a person repeats a correction.
    uses = catalog.occasions(fact.id)
    contexts, days = {use.context for use in uses}, {use.day for use in uses}
    last = max([*days, fact.time[:10], fact.confirmed]) or now
    idle = max(0, (date.fromisoformat(now) - date.fromisoformat(last)).days)
    signals = {
        "relevance": sum(use.relevance for use in uses) / len(uses) if uses else 1.0,
        "frequency": min(1, math.log1p(len(uses)) / math.log1p(10)),
        "diversity": min(1, len(contexts) / 5),
        "recency": 0.5 ** (idle / HALF_LIFE),
        "consolidation": min(1, max(0, len(days) - 1) / 4),
        "richness": min(1, len(set(words(fact.text))) / 12),
    }
    return Standing(signals, len(uses), len(contexts), idle)
