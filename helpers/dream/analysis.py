"""The analyzers' phase: packs unread sessions into jobs with the known facts that bear on them, and checks replies."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from ..core.dates import instant
from ..core.evidence import Rejected
from ..core.text import first_that_fit, grouped, pack
from ..core.types import Change, Evidence, Fact, Flag, Grade, Passage
from ..core.users import is_user_key
from ..jobs import HEADING_BYTES, PASSAGE_BYTES, Job, name_sources, show_fact, show_passages, skimmed, weight, within
from ..memory.store import Store
from ..workflow import Workflow
from ..workflow.check import check_all, checked
from ..workflow.findings import Findings
from . import offline, procedures
from .private import Privacy
from .proposals import Analysis, Proposal, Recheck, flags_of

KNOWN_FACTS, KNOWN_BYTES = 30, 8_000  # fixed, so that a task costs the same in a store of any size
EARLIER_BYTES, LATER_BYTES = 2_000, 7_000
NEW, EARLIER, LATER = "", " (read before)", " (later)"
_FLAGS = {"volatile": [Flag.VOLATILE], "inference": [Flag.INFERENCE]}
Shown = list[tuple[Passage, str]]  # each passage with one of those remarks


def batches(work: Workflow, unread: list[list[Passage]]) -> list[Job]:
    """Long sessions are split and short ones packed together, in time order, one project to a job."""
    jobs = []
    in_order = sorted(unread, key=lambda session: (session[0].project, instant(session[0].time)))
    for sessions in grouped(in_order, lambda session: session[0].project).values():
        parts = (part for session in sessions for part in _parts(work.store, skimmed(session)))
        for group in pack(parts, _weight, work.batch_bytes or PASSAGE_BYTES + EARLIER_BYTES + LATER_BYTES):
            shown = [item for part in group for item in part]
            jobs.append(make_job(work, shown, _known(work.store, [passage for passage, _ in shown])))
    return jobs


def _weight(part: Shown) -> int:
    return HEADING_BYTES + sum(weight(passage) for passage, _ in part)


def _parts(store: Store, session: list[Passage]) -> Iterator[Shown]:
    """Each part comes with what led up to it and how the session went on, so that hindsight survives the cut."""
    prompts = [] if session[0].speaker == "document" else store.archive.session(session[0], "system")
    end, system = 0, [(passage, NEW if passage in session else EARLIER) for passage in prompts]
    session = [passage for passage in session if passage.speaker != "system"] or session
    room = PASSAGE_BYTES - sum(map(weight, prompts))
    for part in pack(session, weight, room):
        end += len(part)
        if any(passage.speaker == "outcome" for passage in part):  # it may have come days later, and judges it all
            before = skimmed([one for one in store.archive.before(part[0], -1) if one.speaker != "system"])
            earlier = within(reversed(before), EARLIER_BYTES + room - sum(map(weight, part)))[::-1]
        else:
            earlier = within(reversed(store.archive.before(part[0], 4)), EARLIER_BYTES)[::-1]
        yield [
            *system,
            *((passage, EARLIER) for passage in earlier),
            *((passage, NEW) for passage in part),
            *((passage, LATER) for passage in _hindsight(session[end:])),
        ]


def _hindsight(rest: list[Passage]) -> list[Passage]:
    """From the rest of a session: its outcome, people's corrections, then the agent's conclusions from the last."""
    people = within((passage for passage in rest if passage.speaker == "person"), LATER_BYTES // 3)
    conclusions = [
        passage
        for passage, following in zip(rest, [*rest[1:], None], strict=False)
        if passage.speaker == "agent" and (not following or following.speaker == "person")
    ]
    outcomes = [passage for passage in rest if passage.speaker == "outcome"]
    chosen = {passage.key for passage in within([*outcomes, *people, *reversed(conclusions)], LATER_BYTES)}
    return [passage for passage in rest if passage.key in chosen]


def make_job(work: Workflow, shown: Shown, known: list[Fact]) -> Job:
    """Number the passages and the known facts, and write them out as an analyzer's task."""
    new = {passage.key for passage, remark in shown if remark == NEW}
    once_each = {passage.key: passage for passage, remark in shown if remark == NEW or passage.key not in new}
    passages = dict(enumerate(_each_prompt_once(once_each.values()), 1))
    facts = dict(enumerate(first_that_fit(known, partial(show_fact, KNOWN_FACTS), KNOWN_BYTES), 1))
    listing = "\n".join(show_fact(number, fact, label="fact ") for number, fact in facts.items())
    remarks = {passage.key: remark for passage, remark in shown if passage.key not in new}
    task = work.task(f"== Known facts\n{listing or 'None.'}\n{show_passages(passages, remarks)}")
    task.about = name_sources(passages.values())
    job = Job(task, passages, facts, [key for key in once_each if key in new])
    task.rules = partial(offline.analyze, work.store, job)
    return job


def _each_prompt_once(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Yield the passages, with no text in a system prompt that an earlier session had too."""
    seen = set()
    for passage in passages:
        yield replace(passage, text="") if passage.text in seen else passage
        if passage.speaker == "system":
            seen.add(passage.text)


def smaller(work: Workflow, job: Job) -> list[Job]:
    """Return a comparison's two halves, or another job without known facts and earlier or later passages."""
    sessions = list(grouped(job.passages.values(), lambda passage: passage.source).values())
    if job.compared and (middle := len(sessions) // 2):
        return [_with_only(work, job, chain(*half)) for half in (sessions[:middle], sessions[middle:])]
    has_background = len(job.new) < len(job.passages) or job.facts
    return [_with_only(work, job, skimmed(job.new_passages()))] if job.new and has_background else []


def _with_only(work: Workflow, job: Job, passages: Iterable[Passage]) -> Job:
    keys = job.compared or set(job.new)
    made = make_job(work, [(passage, NEW if passage.key in keys else EARLIER) for passage in passages], [])
    task = replace(job.task, prompt=made.task.prompt, about=made.task.about)
    return replace(job, task=task, passages=made.passages, facts={})


def _known(store: Store, passages: list[Passage]) -> list[Fact]:
    """What these sessions taught before, then the facts that bear on those that failed, then on all of them."""
    sources = dict.fromkeys(passage.source for passage in passages)
    earlier = [fact for source in sources for fact in store.learned_from(source)]
    failed = {passage.source for passage in passages if passage.speaker == "outcome" and passage.ok is False}

    def related(wanted: Container[str], most: int) -> list[Fact]:
        text = " ".join(one.call or one.text for one in passages if one.source in wanted and one.speaker != "system")
        return store.related(text, passages[0].project, most) if text else []

    found = *earlier[-10:], *related(failed, KNOWN_FACTS // 2), *related(sources, KNOWN_FACTS)
    return list({fact.id: fact for fact in found}.values())[:KNOWN_FACTS]


def rechecks(work: Workflow) -> list[Job]:
    """For `--tidy`: make a job for each project, which holds its most urgent facts against what was recorded since."""
    store, jobs = work.store, []
    for project in ["", *store.scopes()]:
        facts = [fact for fact in store.facts(project, everyone=True) if fact.project == project]
        facts = sorted(facts, key=partial(_urgency, store))[:KNOWN_FACTS]
        if passages := _recorded_since(store, project, facts):
            jobs.append(make_job(work, [(passage, EARLIER) for passage in passages], facts))
    return jobs


def _urgency(store: Store, fact: Fact) -> tuple[int, bool, int, str]:
    """A sort key: what failures followed first, then the volatile and disputed, the much used and the oldest."""
    is_steady = Flag.VOLATILE not in fact.flags and Flag.DISPUTED not in fact.flags
    return -store.failures_after(fact.id), is_steady, -min(store.recalls(fact.id), 5), fact.confirmed or fact.time


def _recorded_since(store: Store, project: str, facts: list[Fact]) -> list[Passage]:
    """The passages that bear on these facts, from the time when each was last confirmed."""
    cited = {evidence.key for fact in facts for evidence in store.evidence(fact.id)}
    search = partial(store.search, tokens=400, project=project, within="sources", count_use=False, everyone=True)
    hits = [hit for fact in facts for hit in search(fact.text, since=fact.confirmed or fact.time)]
    found = store.archive.passages(dict.fromkeys(hit.key for hit in hits if hit.key not in cited))
    passages = within((passage for passage in found if passage.project == project), PASSAGE_BYTES // 2)
    return sorted(passages, key=lambda passage: instant(passage.time))


def check_replies(work: Workflow, answered: list[tuple[Job, Analysis]]) -> Findings:
    found = Findings([job for job, _ in answered])
    check_all(
        work, [(job, reply.facts) for job, reply in answered], partial(_as_fact, work, Privacy(work.store)), found
    )
    for job, reply in answered:
        for check in reply.checks:
            if check.fact in job.facts:
                _add_check(work.store, job, check, found)
    work.report.rejected_in["analyze"] = found.rejected
    return found


def _as_fact(work: Workflow, privacy: Privacy, job: Job, proposal: Proposal) -> Fact | None:
    flags = [*_FLAGS.get(proposal.kind, ()), *flags_of(proposal)]
    if proposal.kind == "general" and is_user_key(next(iter(job.passages.values())).project):
        flags.append(Flag.CANDIDATE)
    fact = checked(work, job, proposal.text, proposal.evidence, rule=proposal.kind == "rule", flags=flags)
    if proposal.kind == "procedure":
        fact = procedures.reduced(work.store, fact)
    if Flag.CANDIDATE in flags:
        privacy.check("\n".join([fact.text, *map(str, proposal.tags().values())]), [fact])
    fact.note, fact.sessions = proposal.topic, _sessions(fact, fact.evidence)
    cited = (job.passages[citation.passage] for citation in proposal.evidence)
    if any(one.has_feedback and one.ok is False for one in cited):
        fact.flags.append(Flag.CORRECTION)
    if work.offline and offline.holds_everywhere(fact):  # with a model, the verifier decides this
        fact.project = ""
    if job.compared:
        fact.evidence.sort(key=lambda one: one.key not in job.compared)  # what was turned down can be said again
        return fact if fact.sessions and fact.evidence[0].key in job.compared else None
    # What rests only on passages shown for background is another job's to find.
    return fact if not job.new or any(evidence.key in job.new for evidence in fact.evidence) else None


def _sessions(fact: Fact, evidence: list[Evidence]) -> int:
    """Return how many sessions gave this rule or used this procedure, if more than one did."""
    is_rule = Flag.RULE in fact.flags
    sources = {one.source for one in evidence if one.speaker == "person" or not is_rule}
    return len(sources) if len(sources) > 1 and (is_rule or Flag.PROCEDURE in fact.flags) else 0


def _add_check(store: Store, job: Job, check: Recheck, found: Findings) -> None:
    known, confirms = job.facts[check.fact], check.verdict == "confirm"
    try:
        # The known fact's literals were checked when it was written; the verifier says whether these quotes agree.
        fact = job.check(known.text, check.evidence, literals=False)
    except Rejected as reason:
        found.rejected.append((f"{check.verdict}: {known.text}", str(reason)))
    else:
        if job.compared and job.compared.isdisjoint(one.key for one in fact.evidence):
            return
        if confirms and Flag.PROCEDURE in known.flags:  # asking for it again does not make it a person's word
            fact.flags.append(Flag.PROCEDURE)
        fact.sessions = _sessions(known, [*store.evidence(known.id), *fact.evidence])
        found.checks.append(Change("confirm" if confirms else "doubt", replace(fact, note=known.note), [known.id]))


def credit_team_notes(found: Findings) -> Findings:
    """The only documents among transcripts are the team's own notes, which count as its people's word."""

    def credited(fact: Fact) -> Fact:
        return replace(fact, grade=Grade.SAID) if fact.grade == Grade.STATED else fact

    checks = [replace(check, fact=credited(check.fact)) for check in found.checks]
    return replace(found, facts=[credited(fact) for fact in found], checks=checks)
