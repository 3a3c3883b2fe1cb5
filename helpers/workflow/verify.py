"""The verifier: a second reader of a fact, its passages and what followed. It can lower trust, never raise it."""

from dataclasses import replace
from typing import Literal

from ..core.evidence import MOST_PASSAGES, credit, grade_of
from ..core.examples import unfold
from ..core.lines import parse_line
from ..core.schema import Shape
from ..core.text import block, count, grouped, pack
from ..core.trust import UNVERIFIED, is_unverified, trusted
from ..core.types import Change, Fact, Flag, Grade, Passage
from ..core.users import is_user_key
from ..engines.runner import Reason
from ..engines.task import Task
from ..jobs import excerpt, name_sources, show_passages, weight
from ..memory.store import Store
from . import Workflow, divide
from .check import repair
from .findings import Findings, Found
from .hindsight import hindsight

SHARE = 0.5  # for the estimate: what verifiers and repairs read, as a share of what the first readers do
TASK_BYTES, TASK_FACTS = 30_000, 25  # small tasks keep a small model careful
ATTEMPTS = 3  # runs that try a job which keeps no proposal, or a fact which gets no verdict

# The grades that a verdict leaves open. A fact gets the first that the log's structure allows, or else is only claimed.
GRADES = {"person": (Grade.SAID, Grade.STATED, Grade.SHOWN), "document": (Grade.STATED,), "work": (Grade.SHOWN,)}


class Verdict(Shape):
    fact: int
    problem: str
    supported: bool
    rests_on: Literal["person", "work", "document", "agent", "pasted", "outside"]
    holds_for: Literal["task", "project", "everywhere"]


class Verdicts(Shape):
    verdicts: list[Verdict]


class _Claim:
    """One statement to verify: a new fact, a stored one, or a confirmation of or doubt about a known one."""

    def __init__(self, work: Workflow, change: Change, is_stored: bool = False) -> None:
        self.change, self.fact, self.is_stored = change, change.fact, is_stored
        self.text = _lead_in(work.store, change) + self.fact.text
        self.passages = work.store.archive.passages(dict.fromkeys(evidence.key for evidence in self.fact.evidence))
        self.others: list[Passage] = []  # pieces of the turns between and after those
        self.verdict: Verdict | None = None
        self.was_asked = False  # it stays False if its task fails
        self.left_out: Reason | None = None  # why, if it failed alone


def _lead_in(store: Store, change: Change) -> str:
    """Return what a doubt or a confirmation claims. A fact that is not trusted yet must be borne out whole."""
    if change.action == "doubt":
        return "This is wrong, or no longer holds: "
    if Flag.CANDIDATE in change.fact.flags:
        return "For every user: "
    if Flag.INFERENCE in change.fact.flags:
        return "Inferred: "
    place = store.locate(change.targets[0]) if change.action == "confirm" else None
    return "The main point of this was said or shown again: " if place and trusted(parse_line(place[1])) else ""


def verify(work: Workflow, found: Found, tidy: bool = False, strict: bool = False) -> Found:
    """The findings with each fact graded by its verdict, and without those that their passages do not support.

    Stored facts that are due a verdict, of which `tidy` adds more, are judged too.
    With `strict`, a new fact that gets no verdict is rejected, where otherwise it is written without trust.
    """
    if work.offline or found.verified:
        return replace(found, verified=True)
    claims = [_Claim(work, Change("add", fact)) for fact in found] + [_Claim(work, check) for check in found.checks]
    claims += [_Claim(work, Change("add", fact), is_stored=True) for fact in _due_a_verdict(work.store, tidy)]
    claims = [claim for claim in claims if claim.passages]
    _ask(work, claims)
    _ask(work, [claim for claim in claims if claim.was_asked and not (claim.verdict or claim.left_out)], again=True)
    _repair(work, claims, found)
    result = replace(found, facts=[], checks=[], rejected=[], faulted=set(found.faulted), attempts={}, verified=True)
    for claim in claims:
        if claim.left_out == Reason.REFUSED:
            result.attempts[claim.fact.id] = ATTEMPTS
        if claim.left_out or not claim.was_asked:
            continue
        if strict and not claim.verdict and not claim.is_stored:
            _reject(claim, "the verifier gave no verdict", result)
        else:
            _settle(work, claim, result)
    work.report.rejected_in["verify"] = result.rejected
    # Where a verifier's task failed, the jobs behind its facts stay unread.
    waiting = [claim.fact for claim in claims if not (claim.was_asked or claim.is_stored or claim.left_out)]
    return _retry_empty_jobs(work, result.without(found.jobs_behind(waiting)))


def verify_apart(work: Workflow, facts: list[Fact]) -> Findings:
    """Verdicts on facts that no job's progress depends on. Those without a verdict are left out."""
    claims, found = [_Claim(work, Change("add", fact)) for fact in facts], Findings()
    _ask(work, claims, optional=True)
    for claim in claims:
        if claim.verdict:
            _settle(work, claim, found)
    return found


def _repair(work: Workflow, claims: list[_Claim], found: Findings) -> None:
    """Have each unsupported proposal repaired, unless it has been. A repair that gets a verdict takes its place."""
    places = {}
    for at, claim in enumerate(claims):
        attempt = found.unrepaired.get(claim.fact.id)
        if attempt and claim.fact is attempt.fact and claim.verdict and not claim.verdict.supported:
            attempt.fault, places[attempt] = claim.verdict.problem, at
    repaired = repair(work, list(places))
    wanted = work.wanted(list(repaired.values()))
    mended = {places[first]: _Claim(work, Change("add", fact)) for first, fact in repaired.items() if fact in wanted}
    _ask(work, list(mended.values()), optional=True)
    for at, claim in mended.items():
        if claim.verdict:
            claims[at] = claim


def _ask(work: Workflow, claims: list[_Claim], again: bool = False, optional: bool = False) -> None:
    """Give each claim its verdict, in parallel tasks. `again` is for claims that a reply passed over."""
    counted: set[tuple[str, str]] = set()  # a session's facts share most of its later turns

    def size(claim: _Claim) -> int:
        shown = sum(weight(excerpt(passage, [claim.fact])) for passage in claim.passages)
        shown += sum(weight(piece) for piece in claim.others if (piece.key, piece.text) not in counted)
        counted.update((piece.key, piece.text) for piece in claim.others)
        return max(shown + len(claim.text.encode()), TASK_BYTES // TASK_FACTS)

    for claim, others in zip(claims, hindsight(work.store, [claim.fact for claim in claims]), strict=True):
        claim.others = others
    # No request holds two end users' words.
    by_user = grouped(claims, lambda claim: next((p.project for p in claim.passages if is_user_key(p.project)), ""))
    groups = [group for own in by_user.values() for group in pack(own, size, TASK_BYTES)]
    is_extra = optional or again
    optional = is_extra or all(claim.is_stored for claim in claims)
    answered, left = work.run_each(groups, lambda group: _task(work, group, again), optional, _split)
    for (claim,), failure in left:
        if failure.reason != Reason.FAILED or not is_extra:
            claim.left_out = failure.reason
            work.leave_out_fact(claim.fact, failure)
    for group, reply in answered:
        verdicts = {verdict.fact: verdict for verdict in reply.verdicts}
        for number, claim in enumerate(group, 1):
            claim.was_asked, claim.verdict = True, verdicts.get(number)


def _split(claims: list[_Claim], is_suspect: bool) -> list[list[_Claim]]:
    """Return smaller groups, or one suspect claim without the other turns, which may be all that is at fault."""
    if is_suspect and len(claims) == 1 and claims[0].others:
        claims[0].others = []
        return [claims]
    return divide(claims)


def _task(work: Workflow, claims: list[_Claim], again: bool) -> Task[Verdicts]:
    facts = [claim.fact for claim in claims]
    shown = {passage.key: excerpt(passage, facts) for claim in claims for passage in claim.passages}
    for piece in (piece for claim in claims for piece in claim.others):
        whole = shown.setdefault(piece.key, piece)
        if piece.text not in whole.text:
            shown[piece.key] = replace(whole, text=f"{whole.text} […] {piece.text}")
    turns = {key: f" ({passage.place})" for key, passage in shown.items() if passage.speaker != "document"}
    ordered = sorted(shown.values(), key=lambda one: (one.source, turns.get(one.key, "").rjust(20), one.time))
    numbers = {passage.key: number for number, passage in enumerate(ordered, 1)}
    lines = [show_passages(dict(enumerate(ordered, 1)), turns), "\n== Facts"]
    for number, claim in enumerate(claims, 1):
        cited = ", ".join(str(numbers[passage.key]) for passage in claim.passages)
        lines.append(block(f"[fact {number}] from {cited}:", unfold(claim.text)))
    if again:
        lines.append("\nAn earlier reply passed over these facts. Give each a verdict.")
    about = f"{count(len(claims), 'fact')} from {name_sources(ordered)}"
    model, system = work.settings.analyzer_model, work.prompts.system("verifier")
    keys = [passage.key for claim in claims for passage in claim.passages]
    return Task("fact-verifier", model, system, "\n".join(lines), Verdicts, about, keys=keys)


def _settle(work: Workflow, claim: _Claim, found: Found) -> None:
    """Put a claim where its verdict sends it."""
    change, verdict = claim.change, claim.verdict
    fact = replace(change.fact, flags=list(change.fact.flags))
    if not verdict:  # it may be written, but is not trusted, and is asked about again on the next run
        found.attempts[fact.id] = work.store.state.attempts.get(fact.id, 0) + 1
        if change.action == "add" and not claim.is_stored:
            found.facts.append(fact)
    elif not verdict.supported:
        _reject(claim, f"the verifier found: {verdict.problem or 'it is not supported'}", found)
        if claim.is_stored:
            found.checks.append(Change("withdraw", fact, [fact.id], "its evidence does not support it"))
    elif Flag.CANDIDATE in fact.flags and (verdict.rests_on != "work" or verdict.holds_for == "task"):
        found.rejected.append((claim.text, "the verifier found that the agent's work does not show it for every user"))
        found.attempts[fact.id] = ATTEMPTS
    elif verdict.holds_for == "task" and Flag.RULE in fact.flags and not claim.is_stored:
        found.rejected.append((claim.text, "the verifier found that it was meant for that task only"))
    else:
        _grade(fact, verdict, claim.passages)
        if fact.grade == Grade.CLAIMED:
            found.attempts[fact.id] = ATTEMPTS  # settled, so tidying need not ask again
        if verdict.holds_for == "everywhere" and Flag.RULE in fact.flags and not claim.is_stored:
            fact.project = fact.project if is_user_key(fact.project) else ""
        if change.action == "add":
            found.facts.append(fact)
        elif Flag.OUTSIDE not in fact.flags:  # outside text has no say over what we know
            found.checks.append(replace(change, fact=fact))


def _reject(claim: _Claim, reason: str, found: Findings) -> None:
    is_confirmation = claim.change.action == "confirm"  # the known fact itself stands
    found.rejected.append((f"confirm: {claim.fact.text}" if is_confirmation else claim.text, reason))
    if claim.change.action == "add":  # a failed confirmation loses nothing, so it is no reason to read a job again
        found.faulted.update(job.task.id for job in found.jobs_behind([claim.fact]))


def _grade(fact: Fact, verdict: Verdict, passages: list[Passage]) -> None:
    """Say whose word the fact rests on. What is only claimed, and not by the agent, is outside text."""
    is_only_claimed = fact.grade == Grade.CLAIMED and Flag.UNVERIFIED in fact.flags  # by code's own check
    fact.flags = [flag for flag in fact.flags if flag not in (*UNVERIFIED, Flag.OUTSIDE)]
    credit(fact, passages, () if is_only_claimed else GRADES.get(verdict.rests_on, ()))
    is_the_agents = verdict.rests_on not in ("pasted", "outside") and any(p.speaker == "agent" for p in passages)
    if fact.grade == Grade.CLAIMED and not is_the_agents:
        fact.flags.append(Flag.OUTSIDE)


def _retry_empty_jobs(work: Workflow, found: Found) -> Found:
    """Leave a job unread if all its proposals were malformed or rejected, until a few runs have tried it."""
    kept = {job.task.id for job in found.jobs_behind([*found, *(check.fact for check in found.checks)])}
    report = work.report
    retried, report.malformed_jobs = [], []
    report.notices = [one for one in report.notices if not one.startswith("every proposal")]  # a cell may be run again
    for job in found.jobs:
        is_malformed = work.runner.malformed.get(job.task.id)
        if job.new and job.task.id not in kept and (is_malformed or job.task.id in found.faulted):
            tried = found.attempts[job.new[0]] = work.store.state.attempts.get(job.new[0], 0) + 1
            outcome = "it stays unread for the next run" if tried < ATTEMPTS else "given up on; --again reads it again"
            if is_malformed:
                report.malformed_jobs.append(f"every proposal from {job.task.about} was malformed: {outcome}")
            else:
                report.notices.append(f"every proposal from {job.task.about} was rejected: {outcome}")
            if tried < ATTEMPTS:
                retried.append(job)
    return replace(found.without(retried), retried=retried)


def _due_a_verdict(store: Store, tidy: bool) -> list[Fact]:
    """Return the stored facts that never got one, with evidence. `tidy` adds those that format 1 did not trust."""
    facts = []
    for fact in store.facts(everyone=True):
        if not fact.grade or trusted(fact.without(Flag.DISPUTED).without(Flag.CANDIDATE)):
            continue
        limit = ATTEMPTS if Flag.UNVERIFIED in fact.flags else int(tidy)
        if limit and store.state.attempts.get(fact.id, 0) < limit:
            fact.evidence = store.evidence(fact.id)[-MOST_PASSAGES:]
            passages = store.archive.passages(evidence.key for evidence in fact.evidence)
            if is_unverified(fact) or any(grade_of(passage) != Grade.CLAIMED for passage in passages):
                facts.append(fact)
    return facts
