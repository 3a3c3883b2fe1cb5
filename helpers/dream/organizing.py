"""Has the organizer file a night's findings, and any merged or tidied facts, as one changeset."""

from dataclasses import replace
from typing import Literal

from ..core.changeset import Changeset
from ..core.lines import last_day
from ..core.types import Change, Fact, Flag, Json
from ..engines.task import Task
from ..workflow import Workflow
from ..workflow.findings import Findings
from ..workflow.organize import NoteSummary, Organization, Organized, Organizer
from . import offline

SHARE = 0.12  # for the estimate: what organizers read, as a share of what analyzers do
NEAR = 12  # facts that are looked through for those in a merged fact's own note


class Filing(NoteSummary):
    facts: list[int]


Organizing = Organization[Filing, Literal["duplicate", "supersede", "conflict", "drop"]]


def organize(work: Workflow, found: Findings, tidy: bool) -> Changeset:
    """The organizer files the new facts among the known ones. A job whose facts it failed on stays unread."""
    blank = Task("memory-organizer", work.settings.organizer_model, work.prompts.system("organizer"), "", Organizing)
    organizer = Organizer(work, blank, offline.organize)
    confirmations = [check for check in found.checks if check.action == "confirm"]
    withdrawals = [check for check in found.checks if check.action == "withdraw"] + work.store.withdrawals()
    doubts = [check for check in found.checks if check.action == "doubt"]
    known = {fact.id: fact for job in found.jobs for fact in job.facts.values()}
    organized = organizer.run(found.facts, [known[id] for doubt in doubts for id in doubt.targets if id in known])
    work.report.rejected_in["organize"] = [(fact.text, "dropped by the organizer") for fact in organized.dropped]
    merged, weighed = _compare_merged(organizer)
    # Confirmations come first, since they decide which of two facts is newer. A superseded fact needs no doubt.
    changes, pages = [*confirmations, *withdrawals, *organized.changes, *doubts, *merged], organized.pages
    if tidy:
        tidied = _tidy(organizer)
        changes, pages = changes + tidied.changes, tidied.pages | pages
    done = found.without(found.jobs_behind(organized.unanswered))
    return work.changeset(done, weighed, changes=changes, pages=list(pages.values()), tidy=tidy)


def _tidy(organizer: Organizer) -> Organized:
    """Have the organizer go over the stored facts. A duplicate among them is folded into its twin."""
    facts = organizer.work.store.facts(everyone=True)
    if organizer.work.offline:
        facts = offline.comparable(facts)
    organized = organizer.run([fact for fact in facts if fact.grade and Flag.CANDIDATE not in fact.flags], [])
    changes = [change for change in organized.changes if change.targets]
    return replace(organized, changes=[replace(c, action="fold") if c.action == "duplicate" else c for c in changes])


def _compare_merged(organizer: Organizer) -> tuple[list[Change], Json]:
    """Have the organizer compare the facts that a git merge brought in with those that were here.

    Returns the changes, and what to save with them so that no fact is compared twice.
    """
    store = organizer.work.store
    if not store.folder.is_in_git:
        return [], {}
    shelf, level = store.state.weighed, str(organizer.work.level)
    arrived, saved = {f"{fact.id} {last_day(fact)}": fact for fact in store.from_other_clones()}, shelf.get(level)
    if saved is None:  # a fresh clone does not pay to weigh the whole store
        fresh = store.plainly_new()
        saved = [key for key, fact in arrived.items() if fact.id not in fresh]
    weighed = set(saved)
    new = [fact for key, fact in arrived.items() if key not in weighed]
    beside = []  # from each one's own note, since a merge's doubles would crowd these out of the organizer's search
    for fact in new:
        beside += [one for one in store.related(fact.text, fact.project, NEAR, matching=True) if one.note == fact.note]
    organized = organizer.run(new, beside)
    known = {fact.id: fact for fact in store.facts(everyone=True) if fact.grade} if organized.changes else {}
    changes = [
        _the_same_in_every_clone(replace(change, fact=known[change.fact.id]), known[id])
        for change in organized.changes
        for id in change.targets
        if id in known and id != change.fact.id
    ]
    changes.sort(key=lambda change: last_day(change.fact))
    unanswered = {fact.id for fact in (*organized.unanswered, *organized.put_off)}
    return changes, {shelf.prefix + level: [key for key, fact in arrived.items() if fact.id not in unanswered]}


def _the_same_in_every_clone(change: Change, other: Fact) -> Change:
    """Two clones may each weigh the other's fact. If each preferred its own, their merge would keep neither."""
    earlier, later = sorted([change.fact, other], key=lambda fact: (last_day(fact), fact.id))
    if change.action == "duplicate":
        return Change("fold", later, [earlier.id])
    is_ordered = last_day(earlier) < last_day(later)  # a tag gives only the day
    return replace(change, action=change.action if is_ordered else "conflict", fact=later, targets=[earlier.id])
