"""Code's half of the evidence check: the quotes and literals are there. What they mean is the verifier's half."""

from collections.abc import Sequence

from ..dates import instant
from ..redact import MARK
from ..text import normalise, shorten, words
from ..types import TOOLS, Evidence, Fact, Flag, Grade, Json, Passage
from .literals import find_quote, literal_faults
from .outside import is_result, repeats_a_result

LONGEST_FACT, MOST_PASSAGES = 1500, 6
MAIN_BRANCHES = ("main", "master", "trunk", "HEAD")
BEST_FIRST = (Grade.SAID, Grade.STATED, Grade.SHOWN, Grade.CLAIMED)


class Rejected(ValueError):
    """Why a proposal is not a fact."""


class Witness:
    """The numbered passages that one worker saw."""

    def __init__(self, passages: dict[int, Passage]) -> None:
        self.passages = passages

    def check(
        self,
        text: str,
        citations: list[Json],
        rule: bool = False,
        literals: bool = True,
        flags: Sequence[str] = (),
        known: str = "",
    ) -> Fact:
        """The proposal as a dated fact with the best grade that its passages allow, or Rejected."""
        if not words(text) or len(text) > LONGEST_FACT:
            raise Rejected("it is empty or too long for one line")
        if MARK in text and len(words(text)) < 6:
            raise Rejected("it is only about a secret")
        if not 1 <= len({citation["passage"] for citation in citations}) <= MOST_PASSAGES:
            raise Rejected("it must cite one to six passages")
        cited = []
        for citation in citations:
            passage = self.passages.get(citation["passage"])
            if not passage or not find_quote(citation["quote"], passage.text):
                raise Rejected(f"the quote is not in passage {citation['passage']}: {citation['quote'][:80]}")
            cited.append((passage, normalise(citation["quote"])))
        passages = [passage for passage, _ in cited]
        if all(passage.speaker == "relay" and passage.call for passage in passages):
            raise Rejected("the agent was reading its own memory")
        if all(passage.speaker == "system" or _is_bare_score(passage) for passage in passages):
            raise Rejected("the system prompt and a bare score teach nothing by themselves")
        if literals and (faults := literal_faults(text, cited, Flag.INFERENCE in flags, known)):
            raise Rejected("; ".join(faults[:5]))
        fact = Fact(text, passages[0].project, max((passage.time for passage in passages), key=instant), flags=[*flags])
        fact.evidence = [Evidence(quote, p.key, p.source, p.place, p.speaker, p.time, p.branch) for p, quote in cited]
        if rule:
            fact.flags.append(Flag.RULE)
        credit(fact, passages, BEST_FIRST if not rule or any(map(_may_give_rules, passages)) else ())
        return fact


def grade_of(passage: Passage) -> Grade:
    """The most that a passage can vouch for, by the log's own account of where it came from."""
    if passage.speaker == "person":
        return Grade.SAID
    if passage.speaker == "document":
        return Grade.STATED
    is_work = passage.speaker in ("plan", "outcome", *TOOLS) and not _is_bare_score(passage)
    return Grade.SHOWN if is_work else Grade.CLAIMED


def _is_bare_score(passage: Passage) -> bool:
    return passage.speaker == "outcome" and not passage.has_feedback


def _may_give_rules(passage: Passage) -> bool:
    return passage.speaker not in ("outcome", "system") and not is_result(passage)


def credit(fact: Fact, passages: list[Passage], allowed: tuple[Grade, ...]) -> None:
    """Give the fact the first of these grades that one of its passages can vouch for. With none, it is a claim."""
    if {Flag.PROCEDURE, Flag.INFERENCE, Flag.CANDIDATE} & {*fact.flags}:  # these are never a person's word
        allowed = tuple(grade for grade in allowed if grade == Grade.SHOWN)
    is_outside = Flag.PROCEDURE not in fact.flags and repeats_a_result(fact, passages)  # a procedure holds only calls
    own = [passage for passage in passages if not is_outside or passage.speaker in ("person", "document", "plan")]
    vouching = ((grade, passage) for grade in allowed for passage in own if grade_of(passage) == grade)
    fact.grade, main = next(vouching, (Grade.CLAIMED, passages[0]))
    fact.who = main.name if fact.grade == Grade.SAID else ""
    fact.source = place_of(main) if fact.grade == Grade.STATED else main.source
    if fact.grade not in (Grade.SAID, Grade.STATED):  # a standing rule is for people to give
        fact.flags = [flag for flag in fact.flags if flag != Flag.RULE]
    fact.branch = "" if {Flag.RULE, Flag.PROCEDURE} & {*fact.flags} or main.branch in MAIN_BRANCHES else main.branch


def place_of(passage: Passage) -> str:
    """Document, page and innermost heading: enough to find a passage, and short, since every line carries it."""
    path = passage.place.split(" › ")
    parts = dict.fromkeys([path[0] if path[0].startswith("p. ") else "", path[-1]])
    return ", ".join([passage.source, *(shorten(part, 40) for part in parts if part)])
