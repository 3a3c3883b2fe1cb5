"""Finds the mistakes that an agent repeats across sessions, in code, and keeps a line for each that has a remedy.

Read the files in this order. `calls` splits a call into steps, and `errors` finds what went wrong in its output.
`groups` joins the failures that have one error, `remedies` finds what each retry changed, and `guards` says what is
never advised. `lessons` takes the change that sessions agree on, and `changes` keeps the notes in step.
"""

from ...core.changeset import Changeset
from ...core.types import Page
from ...core.users import is_user_key
from ...jobs import Job
from ...workflow import Workflow
from .calls import as_sessions, may_have_failed
from .changes import NOTE, ProjectLessons
from .lessons import Mistakes

RECENT = 150  # sessions; fixed, so that a night takes the same time in an archive of any size


def learn(work: Workflow, jobs: list[Job], changeset: Changeset) -> None:
    """Add what brings the lessons up to date, in each project that has new calls, or after a tidy in all."""
    store, work.report.recurred = work.store, []
    calls = [passage for job in jobs for passage in job.new_passages() if passage.call]
    for project in sorted({call.project for call in calls}.union(store.projects() if changeset.tidy else ())):
        new = [call for call in calls if call.project == project]
        names = {call.source for call in new}
        sessions = as_sessions(store.archive.calls(project, names, work.intake.is_excluded, RECENT))
        grown = [session for session in sessions if session[0].source in names]
        may_teach = changeset.tidy or any(may_have_failed(call) for session in grown for call in session)
        found = Mistakes(sessions if may_teach else [], store.archive.ledger.read()["fixed"])
        lessons = ProjectLessons(store, project, sessions, set() if changeset.tidy else {call.key for call in new})
        lessons.update(found.lessons)
        changeset.changes += lessons.changes
        work.report.recurred += lessons.recurred
        if lessons.changes:
            changeset.pages.append(Page(NOTE, "Calls that failed in several sessions, and what works", project))
        if store.folder.is_in_git and not is_user_key(project):  # a teammate may make the same fix
            changeset.fixed += sorted(found.marks)
