"""Finds the mistakes that an agent repeats across sessions, in code, and keeps a line for each that has a remedy.

Read the files in this order. `calls` splits a call into steps, and `errors` finds what went wrong in its output.
`groups` joins the failures that have one error, `remedies` finds what each retry changed, and `guards` says what is
never advised. `lessons` takes the change that sessions agree on, and `changes` keeps the notes in step. `shared`
words the lessons that end users have in common.
"""

from collections.abc import Set
from dataclasses import replace

from ...core.changeset import Changeset
from ...core.text import grouped
from ...core.types import RULES, Flag, Page
from ...core.users import KEY_GLOB, is_user_key
from ...workflow import Workflow
from .calls import Session, as_sessions, failed, may_have_failed
from .changes import NOTE, ProjectLessons
from .lessons import Mistakes
from .shared import SharedMistakes

RECENT = 150  # sessions; fixed, so that a night takes the same time in an archive of any size


def learn(work: Workflow, changeset: Changeset) -> list[str]:
    """Add what updates the lessons of each project with new calls, or after a tidy of all. Return those made again."""
    store, recurred = work.store, []
    # A free pass has drawn the lessons from what it read, and a person may have undone them since.
    unread = changeset.read if work.again else store.archive.still_unread(changeset.read, RULES)
    calls = [passage for passage in store.archive.passages(unread) if passage.call]
    by_project, fixed = grouped(calls, lambda call: call.project), store.archive.ledger.read()["fixed"]
    if of_users := [call for call in calls if is_user_key(call.project) and failed(call)]:
        by_project[KEY_GLOB] = of_users
    for project in sorted(set(by_project).union(store.projects() if changeset.tidy else ())):
        new = by_project[project]
        names = {call.source for call in new}
        sessions = as_sessions(store.archive.calls(project, names, work.intake.is_excluded, RECENT))
        grown = [session for session in sessions if session[0].source in names]
        may_teach = changeset.tidy or any(may_have_failed(call) for session in grown for call in session)
        found = mistakes_in(project, sessions if may_teach else [], fixed)
        lessons = ProjectLessons(store, project, sessions, set() if changeset.tidy else {call.key for call in new})
        lessons.update(found.lessons)
        changeset.changes += lessons.changes
        recurred += lessons.recurred
        if lessons.changes:
            changeset.pages.append(Page(NOTE, "Calls that failed in several sessions, and what works", lessons.name))
        if store.folder.is_in_git and not is_user_key(project) and not lessons.is_shared:
            changeset.fixed += sorted(found.marks)  # a teammate may make the same fix
    return recurred


def mistakes_in(project: str, sessions: list[Session], fixed: Set[str] = frozenset()) -> Mistakes:
    return (SharedMistakes if project == KEY_GLOB else Mistakes)(sessions, fixed)


def still_due(work: Workflow, changeset: Changeset) -> Changeset:
    """Leave out the lessons that code would no longer write, as when a free pass has written its own since."""
    lessons = [one for one in changeset if one.fact.evidence and {Flag.MISTAKE, Flag.RULE_PICKED} <= {*one.fact.flags}]
    now = Changeset(read=changeset.read, tidy=changeset.tidy)
    if lessons:
        learn(work, now)
    due = {change.fact.id for change in now}
    return replace(changeset, changes=[one for one in changeset if one not in lessons or one.fact.id in due])
