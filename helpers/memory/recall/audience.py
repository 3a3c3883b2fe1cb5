"""Who a session is for: which facts it may be shown, and how each reads there."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PureWindowsPath

from ...core.signature import teaches_nothing
from ...core.trust import trusted
from ...core.types import Fact, Flag, Grade
from ...core.users import is_user_key
from ..db.catalog import Catalog
from ..db.projects import project_here
from ..db.state import State
from ..db.view import IS_PROJECT, Reach, View
from ..policy import Policy, read_policy


class Audience:
    """One view's sessions, with one person or an unknown one. `outdated` are ids of lines that have left the notes."""

    def __init__(self, catalog: Catalog, view: View, person: str = "", outdated: Collection[str] = ()) -> None:
        self.catalog, self.view, self.person, self.outdated = catalog, view, person.casefold(), outdated
        self._vouched = set(State(catalog.db).vouched.get())

    @classmethod
    def at(
        cls,
        catalog: Catalog,
        project: str,
        folder: str | Path | None,
        user: str | None = None,
        outdated: Collection[str] = (),
        is_chat: bool = False,
    ) -> "Audience":
        """For a session in a folder, or with None for whoever asks here. A named project comes before the folder's."""
        view = catalog.view(project, user) or (_view_of_chats(catalog) if is_chat else _view_here(catalog, folder))
        # In a chat, the machine's account says nothing of who is talking.
        is_chat = is_chat or view.is_users or (not view.project and folder is None)
        return cls(catalog, view, "" if is_chat else person_at(folder or Path.cwd()), outdated)

    @cached_property
    def policy(self) -> Policy:
        return read_policy(self.catalog.folder.path, or_default=True)

    def trusts(self, fact: Fact) -> bool:
        """A line that someone wrote without a tag counts as shown once a transcript has confirmed it."""
        if not fact.grade and fact.id in self._vouched:
            fact = replace(fact, grade=Grade.SHOWN)
        return trusted(fact)

    def is_anothers_preference(self, fact: Fact) -> bool:
        """A rule for every project follows the people who gave it. One for a project holds for all who work there."""
        is_personal = Flag.RULE in fact.flags and not fact.project and bool(fact.who)
        return is_personal and (self.view.is_users or (bool(self.person) and not self._is_own(fact)))

    def admits(self, fact: Fact) -> bool:
        """Whether a fact of the view may be shown."""
        is_stale = fact.id in self.outdated or teaches_nothing(fact)
        return not is_stale and self.trusts(fact) and not self.is_anothers_preference(fact)

    def line(self, fact: Fact) -> str:
        """The fact with the shortest tag that says when, and on whose word. By the tag we know our own lines again."""
        grade = fact.grade or Grade.SHOWN
        is_users = is_user_key(fact.project)
        fields = [
            fact.confirmed or fact.time[:10] or "undated",
            f"{grade} by {fact.who}" if fact.who and not is_users and not self._is_own(fact) else grade,
            f"in {fact.sessions} sessions" if fact.sessions else "",
            *(flag for flag in fact.flags if flag in (Flag.VOLATILE, Flag.INFERENCE) or ": " in flag),  # a team's field
            f"branch {fact.branch}" if fact.branch else "",
        ]
        return f"- {_reported(fact) if is_users else fact.text} ({'; '.join(filter(None, fields))})"

    def _is_own(self, fact: Fact) -> bool:
        return self.person in fact.who.casefold().split(" and ")


def _view_of_chats(catalog: Catalog) -> View:
    """Chats with no user belong to no project, unless the team has filed them all under one."""
    query = f"SELECT DISTINCT project FROM facts WHERE reach = {Reach.CHATS} AND {IS_PROJECT}"
    projects = catalog.db.column(query)
    return View.of(projects[0] if len(projects) == 1 else "")


def _view_here(catalog: Catalog, folder: str | Path | None) -> View:
    """In a store that serves projects, a session in an unknown folder is a new project's, and gets no chats."""
    projects = catalog.projects()
    project = project_here(catalog.db, projects, folder)
    return View("", None) if projects and folder and not project else View.of(project)


def _reported(fact: Fact) -> str:
    """An end user's fact as reported speech, which its own quotation marks cannot end."""
    lead = "The user stated" if fact.grade == Grade.SAID else "Noted in this user's chats"
    text = fact.text.replace("“", '"').replace("”", '"')
    return f"{lead}: “{text}”"


def person_at(folder: str | Path) -> str:
    """Whose home the folder is in, which is how transcripts name people; or else whose home ours is."""
    for path in (folder, Path.home()):
        parts = PureWindowsPath(path).parts  # this kind of path splits at either slash
        if len(parts) > 2 and parts[1] in ("home", "Users"):
            return parts[2]
    return ""
