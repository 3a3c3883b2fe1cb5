"""A team's own field and policy. Name this file in COOKBOOK_RECIPE, and copy policy.json into the store."""

from typing import Literal

from pydantic import Field

from helpers import Dream
from helpers.core.types import Change


class SupportDream(Dream):
    class Proposal(Dream.Proposal):
        severity: Literal["low", "high"] = Field(description="high if not knowing this would lose a customer")

    def allows(self, change: Change) -> bool:
        return "salary" not in change.fact.text.lower()
