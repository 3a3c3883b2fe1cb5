"""Code checks what workers proposed. A proposal that fails gets one turn to be repaired, with the reason."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ..core.lines import as_text
from ..core.schema import Citation, Shape
from ..core.text import block, grouped, words
from ..core.types import Fact, Flag
from ..engines.task import Task
from ..jobs import Job, show_passages
from . import Workflow
from .findings import Attempt, Findings

MOST_REPAIRS, NEAREST = 20, 2  # for one job: proposals sent back, and uncited passages shown with each
Proposal = TypeVar("Proposal", bound=Shape)  # it has `text` and `evidence`


class Repair(Shape):
    proposal: int
    text: str
    evidence: list[Citation]


class Repairs(Shape):
    repairs: list[Repair]


def checked(work: Workflow, job: Job, text: str, citations: list[Citation], **options: Any) -> Fact:
    """The proposal as a fact that waits for the verifier, or Rejected. The offline rules only quote, so need none."""
    fact = job.check(text, citations, **options)
    fact.text = as_text(text)
    fact.flags.append(Flag.RULE_PICKED if work.offline else Flag.UNVERIFIED)
    return fact


def check_all(
    work: Workflow,
    proposed: Sequence[tuple[Job, list[Proposal]]],
    as_fact: Callable[[Job, Proposal], Fact | None],
    found: Findings,
) -> list[Fact]:
    """Add the proposals that pass to `found`, and return them. `as_fact` checks one, and may raise Rejected."""
    attempts = [Attempt(job, proposal, as_fact) for job, proposals in proposed for proposal in proposals]
    mended, facts = repair(work, [attempt for attempt in attempts if attempt.fault]), []
    for attempt in attempts:
        if attempt.fact:
            facts.append(attempt.fact)
            found.unrepaired[attempt.fact.id] = attempt
        elif attempt in mended:
            facts.append(mended[attempt])
        elif attempt.fault:
            found.rejected.append((attempt.proposal.text, attempt.fault))
            found.faulted.add(attempt.job.task.id)
    facts = work.wanted(facts)
    found.facts += facts
    return facts


def repair(work: Workflow, failed: list[Attempt]) -> dict[Attempt, Fact]:
    """Send proposals back with their faults. Returns the repairs that pass code's check."""
    by_job = grouped([] if work.offline else failed, lambda attempt: attempt.job.task.id)
    groups = [attempts[:MOST_REPAIRS] for attempts in by_job.values()]
    mended = {}
    answered, _ = work.run_each(groups, partial(_repair_task, work), optional=True)
    for group, reply in answered:
        for answer in reply.repairs:
            if 1 <= answer.proposal <= len(group):
                first = group[answer.proposal - 1]
                proposal = first.proposal.model_copy(update={"text": answer.text, "evidence": answer.evidence})
                if proposal != first.proposal and (fact := Attempt(first.job, proposal, first.as_fact).fact):
                    mended[first] = fact
    return mended


def _repair_task(work: Workflow, failed: list[Attempt]) -> Task[Repairs]:
    """A job's rejected proposals, with the passages that they cite and those that they most likely meant."""
    job, lines, numbers = failed[0].job, [], set()
    vocabulary = {number: set(words(f"{p.place} {p.text}")) for number, p in job.passages.items()}
    for number, attempt in enumerate(failed, 1):
        citations = attempt.proposal.evidence
        lines.append(block(f"[proposal {number}]", attempt.proposal.text))
        lines += [block(f"It quoted passage {citation.passage}:", citation.quote) for citation in citations]
        lines.append(block("Rejected because:", attempt.fault))
        wording = " ".join([attempt.proposal.text, *(citation.quote for citation in citations)])
        cited = {citation.passage for citation in citations}
        numbers |= cited | set(_nearest(wording, vocabulary, cited))
    shown = {number: passage for number, passage in job.passages.items() if number in numbers}
    material = "\n".join([show_passages(shown), "\n== Rejected proposals", *lines])
    role = job.task.role  # the same worker, which matters on Managed Agents
    return Task(role, job.task.model, work.prompts.system("repair"), material, Repairs, f"repairs for {job.task.about}")


def _nearest(wording: str, vocabulary: dict[int, set[str]], cited: set[int]) -> list[int]:
    """The uncited passages that hold most of the rare words that the cited ones lack."""
    lacking = set(words(wording)).difference(*(vocabulary.get(number, ()) for number in cited))
    scores: Counter[int] = Counter()
    for word in sorted(lacking):
        holders = [number for number, held in vocabulary.items() if word in held]
        scores.update(dict.fromkeys(holders, 1000 // max(len(holders), 1)))
    return [number for number, _ in scores.most_common(NEAREST)]
