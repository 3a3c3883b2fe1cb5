"""Shares the know-how that several end users' chats back. A model merges candidates, and each user's is verified."""

from dataclasses import replace

from ..core.changeset import KNOW_HOW
from ..core.dates import instant
from ..core.evidence import MOST_PASSAGES, Rejected
from ..core.lines import as_text
from ..core.schema import Shape
from ..core.text import block, first_that_fit, grouped, stems_in
from ..core.trust import trusted
from ..core.types import Change, Fact, Flag, Grade
from ..core.users import BACKERS
from ..engines.task import Task
from ..workflow import Workflow
from ..workflow.verify import verify_apart
from .private import Privacy

CANDIDATE_BYTES, KNOWN_BYTES = 40_000, 10_000  # fixed, so that a night costs the same with any number of users
MOST_VERIFIED = 5  # users, for one line


class Line(Shape):
    text: str
    candidates: list[int]
    replaces: list[int]


class Lines(Shape):
    lines: list[Line]


def share(work: Workflow, candidates: list[Fact]) -> list[Change]:
    """Return the changes that keep tonight's candidates with their users, and that share what enough users back."""
    new = [fact for fact in candidates if _is_shown(fact)]
    shared = _merge(work, new) if new else []
    backing = {one.key for change in shared for one in change.fact.evidence}
    changes = []
    for fact in candidates:
        is_offered = _is_shown(fact) and not backing.issuperset(one.key for one in fact.evidence)
        changes.append(Change("share" if is_offered else "add", replace(fact, note="candidates")))
    return changes + shared


def _is_shown(candidate: Fact) -> bool:
    return trusted(candidate.without(Flag.CANDIDATE)) and bool(candidate.evidence)


def _merge(work: Workflow, new: list[Fact]) -> list[Change]:
    """Have the new candidates merged with those that wait, and return the lines that pass."""
    wanted = set().union(*(stems_in(fact.text) for fact in new))

    def likeliest(facts: list[Fact], limit: int) -> list[Fact]:
        facts = sorted(facts, key=lambda fact: -len(stems_in(fact.text) & wanted) / (len(stems_in(fact.text)) + 1))
        return first_that_fit(facts, lambda fact: fact.text, limit)

    pool = likeliest(new, CANDIDATE_BYTES // 2)
    pool += likeliest(work.wanted(list(filter(_is_shown, work.store.candidates_to_share()))), CANDIDATE_BYTES // 2)
    known = likeliest([fact for fact in work.store.tagged(Flag.SHARED) if Flag.MISTAKE not in fact.flags], KNOWN_BYTES)
    users = {user: number for number, user in enumerate(dict.fromkeys(fact.project for fact in pool), 1)}
    if len(users) < BACKERS and not known:
        return []
    lines = [
        "== Shared lines",
        *(block(f"[line {at}]", fact.text) for at, fact in enumerate(known, 1)),
        "== Candidates",
    ]
    lines += [block(f"[{at}] user {users[fact.project]}:", fact.text) for at, fact in enumerate(pool, 1)]
    system, about = work.prompts.system("sharer"), f"{len(pool)} candidates"
    task = Task("know-how-sharer", work.settings.organizer_model, system, "\n".join(lines), Lines, about)
    answered, _ = work.run_each([task], lambda task: task, split=lambda task, is_suspect: [])
    proposed = [line for _, reply in answered for line in reply.lines]
    return _verified(work, proposed, dict(enumerate(pool, 1)), dict(enumerate(known, 1)))


def _verified(work: Workflow, lines: list[Line], pool: dict[int, Fact], known: dict[int, Fact]) -> list[Change]:
    """Return a change for each line that holds no user's value, and that enough users' evidence supports."""
    rejected = work.report.rejected_in["share"] = []
    needed = {as_text(line.text): BACKERS for line in lines} | {fact.text: 1 for fact in known.values()}
    claims, privacy = [], Privacy(work.store)
    for line in lines:
        text = as_text(line.text)
        by_user = grouped([pool[number] for number in line.candidates if number in pool], lambda fact: fact.project)
        backing = [_claim(text, facts) for facts in by_user.values()][:MOST_VERIFIED]
        try:
            if len(backing) >= needed[text]:
                if needed[text] > 1:
                    privacy.check(text, backing)
                claims += backing
        except Rejected as reason:
            rejected.append((text, str(reason)))
    supported = grouped(filter(_is_shown, verify_apart(work, claims)), lambda fact: fact.text)
    changes = []
    for line in lines:
        backers = supported.pop(as_text(line.text), [])
        if len({fact.project for fact in backers}) >= needed[as_text(line.text)]:
            targets = [known[number].id for number in line.replaces if number in known]
            changes.append(Change("supersede" if targets else "add", _shared(backers), targets))
        elif backers:
            rejected.append((line.text, f"the verifier found fewer than {BACKERS} users' chats to support it"))
    return changes


def _claim(text: str, candidates: list[Fact]) -> Fact:
    """Return the merged line as one user's candidate, on the evidence of those of theirs that it merges."""
    evidence = [one for fact in candidates for one in fact.evidence][: 2 * MOST_PASSAGES]
    return replace(candidates[0], text=text, evidence=evidence, flags=[*candidates[0].flags])


def _shared(backers: list[Fact]) -> Fact:
    """Return the line for everyone. Its tag names no source, since a session may be named after its user."""
    time = max((fact.time for fact in backers), key=instant)
    tags = [flag for flag in backers[0].flags if ": " in flag and all(flag in fact.flags for fact in backers)]
    evidence = [one for fact in backers for one in fact.evidence]
    return Fact(backers[0].text, "", time, Grade.SHOWN, flags=[Flag.SHARED, *tags], note=KNOW_HOW, evidence=evidence)
