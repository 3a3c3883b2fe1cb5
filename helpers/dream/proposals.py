"""What an analyzer replies. A team adds fields in a subclass of `Proposal`, and kinds in the store's policy."""

from typing import Any, Literal, get_args

from pydantic import create_model

from ..core.lines import as_field
from ..core.schema import Citation, Shape
from ..core.text import shorten

Kind = Literal["fact", "rule", "procedure", "volatile", "inference", "general"]
LONGEST_VALUE = 40  # characters of a team's field, which no verifier reads


class Proposal(Shape):
    text: str
    kind: Kind
    topic: str
    evidence: list[Citation]

    def tags(self) -> dict[str, object]:
        """Return what the fact's line says beside its text: the fields that a subclass has added."""
        return self.model_dump(mode="json", exclude=set(Proposal.model_fields))


def flags_of(proposal: Proposal) -> list[str]:
    """Return a proposal's tags, and any kind of the team's, as a line holds them. The colon keeps them from ours."""
    tags = proposal.tags() | {"kind": "" if proposal.kind in get_args(Kind) else proposal.kind}
    values = {as_field(name): shorten(as_field(str(value)), LONGEST_VALUE) for name, value in tags.items()}
    return [f"{name}: {value}" for name, value in values.items() if value]


class Recheck(Shape):
    """What the sessions say about a known fact."""

    fact: int
    verdict: Literal["confirm", "contradict", "doubt"]
    evidence: list[Citation]


class Analysis(Shape):
    facts: list[Proposal]
    checks: list[Recheck]


def analysis_with(proposal: Any, kinds: list[str]) -> type[Analysis]:
    """Return the shape of a reply whose proposals are of this class, and may also be of these kinds."""
    any_kind: Any = Literal[(*get_args(Kind), *kinds)]
    proposal = create_model("Proposal", __base__=proposal, kind=(any_kind, ...))
    return create_model("Analysis", __base__=Analysis, facts=(list[proposal], ...))
