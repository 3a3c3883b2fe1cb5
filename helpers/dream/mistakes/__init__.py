"""Finds the mistakes that an agent repeats across sessions, in code, and keeps one line in the notes for each.

Read the files in this order. `calls` splits a call into steps, and `errors` finds what went wrong in its output.
`groups` joins the failures that have one error, `remedies` finds what worked next, and `lessons` words the line.
`explain` has a model add the cause. `changes` keeps the notes in step.
"""

from ...core.types import Change, Page
from ...jobs import Job
from ...workflow import Workflow
from . import explain, routines
from .calls import as_sessions
from .changes import NOTE, ProjectLessons

RECENT = 150  # sessions; fixed, so that a night takes the same time in an archive of any size
_DESCRIPTIONS = {
    NOTE: "Calls that failed in several sessions, and what works",
    routines.NOTE: "Commands that work here",
}


def _find(work: Workflow, jobs: list[Job], tidy: bool) -> list[ProjectLessons]:
    """Look through each project that has new calls in these jobs, or with `tidy` through all. This costs nothing."""
    found = []
    calls = [passage for job in jobs for passage in job.new_passages() if passage.call]
    for project in sorted({call.project for call in calls}.union(work.store.projects() if tidy else ())):
        new = [call for call in calls if call.project == project]
        recent = work.store.archive.calls(project, {call.source for call in new}, work.intake.is_excluded, RECENT)
        found.append(ProjectLessons(work.store, project, as_sessions(recent), {call.key for call in new}))
    return found


def model_jobs(work: Workflow, jobs: list[Job]) -> list[Job]:
    """Return the jobs that `learn` will give a model."""
    return [] if work.offline else [job for job, _ in explain.make_jobs(work, _find(work, jobs, tidy=False))]


def learn(work: Workflow, jobs: list[Job], tidy: bool) -> tuple[list[Change], list[Page]]:
    """Return the changes that bring the lessons up to date. Those that did not prevent a repeat go in the report."""
    projects, changes = _find(work, jobs, tidy), []
    explained = [] if work.offline else explain.ask(work, projects)
    for project in projects:
        project.update(explained)
        changes += project.changes + (routines.changes(project) if work.offline else [])
    work.report.recurred = [text for project in projects for text in project.recurred]
    used = sorted({(change.fact.note, change.fact.project) for change in changes if change.fact.note in _DESCRIPTIONS})
    return changes, [Page(name, _DESCRIPTIONS[name], project) for name, project in used]
