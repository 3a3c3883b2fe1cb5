"""What an analyzer is asked, what it replies, and code's check of the reply."""

from dataclasses import replace
from functools import partial
from typing import Literal

from ..core.evidence import Rejected
from ..core.schema import Citation, Shape
from ..core.types import Change, Fact, Flag, Grade
from ..engines.task import Task
from ..jobs import Job
from ..workflow import Workflow
from ..workflow.check import check_all, checked
from ..workflow.findings import Findings
from . import offline


class Proposal(Shape):
    text: str
    kind: Literal["fact", "rule", "volatile"]
    topic: str
    evidence: list[Citation]


class Check(Shape):
    """What the sessions say about a known fact."""

    fact: int
    verdict: Literal["confirm", "contradict", "doubt"]
    evidence: list[Citation]


class Analysis(Shape):
    facts: list[Proposal]
    checks: list[Check]


def task(work: Workflow, material: str) -> Task[Analysis]:
    system = work.prompts.system("analyzer")
    return Task("transcript-analyzer", work.settings.analyzer_model, system, material, Analysis)


def check_replies(work: Workflow, answered: list[tuple[Job, Analysis]]) -> Findings:
    found = Findings([job for job, _ in answered])
    check_all(work, [(job, reply.facts) for job, reply in answered], partial(_as_fact, work), found)
    for job, reply in answered:
        for check in reply.checks:
            if check.fact in job.facts:
                _add_check(job, check, found)
    work.report.rejected_in["analyze"] = found.rejected
    return found


def _as_fact(work: Workflow, job: Job, proposal: Proposal) -> Fact | None:
    fact = checked(work, job, proposal.text, proposal.evidence, rule=proposal.kind == "rule")
    fact.note = proposal.topic
    if proposal.kind == "volatile":
        fact.flags.append(Flag.VOLATILE)
    if work.offline and offline.holds_everywhere(fact):  # with a model, the verifier decides this
        fact.project = ""
    # What rests only on passages shown for background is another job's to find.
    return fact if not job.new or any(evidence.key in job.new for evidence in fact.evidence) else None


def _add_check(job: Job, check: Check, found: Findings) -> None:
    known, confirms = job.facts[check.fact], check.verdict == "confirm"
    try:
        # The known fact's literals were checked when it was written; the verifier says whether these quotes agree.
        fact = job.check(known.text, check.evidence, literals=False)
    except Rejected as reason:
        found.rejected.append((f"{check.verdict}: {known.text}", str(reason)))
    else:
        found.checks.append(Change("confirm" if confirms else "doubt", replace(fact, note=known.note), [known.id]))


def credit_team_notes(found: Findings) -> Findings:
    """The only documents among transcripts are the team's own notes, which count as its people's word."""

    def credited(fact: Fact) -> Fact:
        return replace(fact, grade=Grade.SAID) if fact.grade == Grade.STATED else fact

    checks = [replace(check, fact=credited(check.fact)) for check in found.checks]
    return replace(found, facts=[credited(fact) for fact in found], checks=checks)
