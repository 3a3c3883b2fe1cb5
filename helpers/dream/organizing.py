"""Turns a night's findings into one changeset, with the organizer's help."""

from typing import Literal

from ..core.changeset import Changeset
from ..core.schema import Shape
from ..engines.task import Task
from ..workflow import Workflow
from ..workflow.findings import Findings
from ..workflow.merged import weigh_arrivals
from ..workflow.organize import NoteSummary, Organizer
from . import offline, tidying

SHARE = 0.12  # for the estimate: what organizers read, as a share of what analyzers do


class Filing(NoteSummary):
    facts: list[int]


class Decision(Shape):
    proposal: int
    action: Literal["duplicate", "supersede", "conflict", "drop"]
    targets: list[int]


class Organization(Shape):
    notes: list[Filing]
    decisions: list[Decision]


def organize(work: Workflow, found: Findings, tidy: bool) -> Changeset:
    """The organizer files the new facts among the known ones. A job whose facts it failed on stays unread."""
    blank = Task("memory-organizer", work.settings.organizer_model, work.prompts.system("organizer"), "", Organization)
    organizer = Organizer(work, blank, offline.organize)
    confirmations = [check for check in found.checks if check.action == "confirm"]
    withdrawals = [check for check in found.checks if check.action == "withdraw"]
    doubts = [check for check in found.checks if check.action == "doubt"]
    known = {fact.id: fact for job in found.jobs for fact in job.facts.values()}
    organized = organizer.run(found.facts, [known[id] for doubt in doubts for id in doubt.targets if id in known])
    work.report.rejected_in["organize"] = [(fact.text, "dropped by the organizer") for fact in organized.dropped]
    merged, weighed = weigh_arrivals(organizer)
    # Confirmations come first, since they decide which of two facts is newer. A superseded fact needs no doubt.
    changes, pages = [*confirmations, *withdrawals, *organized.changes, *doubts, *merged], organized.pages
    if tidy:
        tidied = tidying.merge(organizer)
        changes, pages = changes + tidied.changes, tidied.pages | pages
    done = found.without(found.jobs_behind(organized.unanswered))
    return work.changeset(done, weighed, changes=changes, pages=list(pages.values()), tidy=tidy)
