"""Finds the mistakes that an agent repeats across sessions, in code, and keeps one line in the notes for each.

Read the files in this order. `calls` splits a call into steps, and `errors` finds what went wrong in its output.
`groups` joins the failures that have one error, `remedies` finds what worked next, and `lessons` words the line.
`explain` has a model add the cause. `changes` keeps the notes in step.
"""

from typing import NamedTuple

from ...core.types import Change, Page
from ...jobs import Job
from ...workflow import Workflow
from . import explain, routines
from .calls import as_sessions
from .changes import NOTE, Review
from .lessons import Lesson, find_lessons

RECENT = 150  # sessions; fixed, so that a night takes the same time in an archive of any size
_DESCRIPTIONS = {
    NOTE: "Calls that failed in several sessions, and what works",
    routines.NOTE: "Commands that work here",
}


class _Found(NamedTuple):
    """What code found in one project's recent calls."""

    review: Review
    lessons: list[Lesson]
    unexplained: list[Lesson]  # what a model is asked about


def _find(work: Workflow, jobs: list[Job], tidy: bool) -> list[_Found]:
    """Look through each project that has new calls in these jobs, or with `tidy` through all. This costs nothing."""
    found = []
    calls = [passage for job in jobs for passage in job.new_passages() if passage.call]
    for project in sorted({call.project for call in calls}.union(work.store.projects() if tidy else ())):
        new = [call for call in calls if call.project == project]
        recent = work.store.archive.calls(project, {call.source for call in new}, work.intake.is_excluded, RECENT)
        review = Review(work.store, project, as_sessions(recent), {call.key for call in new})
        lessons, doubtful = find_lessons(review.sessions)
        found.append(_Found(review, lessons, [] if work.offline else explain.worth_asking(review, lessons + doubtful)))
    return found


def model_jobs(work: Workflow, jobs: list[Job]) -> list[Job]:
    """What `learn` will ask a model."""
    found = [] if work.offline else _find(work, jobs, tidy=False)
    return [explain.make_job(work, one.unexplained) for one in found if one.unexplained]


def learn(work: Workflow, jobs: list[Job], tidy: bool) -> tuple[list[Change], list[Page]]:
    """The changes that bring the notes' lessons up to date. Those that did not prevent a repeat go in the report."""
    found = _find(work, jobs, tidy)
    explained = [] if work.offline else explain.ask(work, [one.unexplained for one in found])
    changes = []
    for review, lessons, _ in found:
        better = [lesson for lesson in explained if lesson.group.failures[0].passage.project == review.project]
        review.run(better + [lesson for lesson in lessons if all(lesson.group != other.group for other in better)])
        changes += review.changes + (routines.changes(review) if work.offline else [])
    work.report.recurred = [text for one in found for text in one.review.recurred]
    used = sorted({(change.fact.note, change.fact.project) for change in changes if change.fact.note in _DESCRIPTIONS})
    return changes, [Page(name, _DESCRIPTIONS[name], project) for name, project in used]
