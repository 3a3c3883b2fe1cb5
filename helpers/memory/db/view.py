"""Which facts and sources a reader may see, as conditions for queries. docs/users.md has the same as a table."""

from enum import IntEnum
from typing import NamedTuple

from ...core.users import KEY_GLOB, is_user_key
from .tokens import ANY_USER, prefix_of

# Conditions on a row of `sources`. Team notes are documents, and a chat is a transcript with no working folder.
IS_DOCUMENT = "EXISTS (SELECT 1 FROM passages WHERE speaker = 'document' AND source = sources.id)"
IS_CHAT = f"(folder = '' AND coalesce(repository, '') = '' AND NOT {IS_DOCUMENT})"
IS_PROJECT = f"project NOT GLOB '{KEY_GLOB}'"


class Reach(IntEnum):
    """Who may see a line that is filed as general, or under a project."""

    EVERYONE = 0
    TEAM = 1  # no end user
    CHATS = 2  # only the sessions with neither a project nor a user
    OWNER = 3


class View(NamedTuple):
    """All that is filed under `own`, and what is general or `project`'s unless it came from a chat.

    A query that uses the conditions takes `_asdict()` as its parameters.
    """

    project: str
    own: str | None

    @classmethod
    def of(cls, scope: "str | View") -> "View":
        """The view of a project's sessions, of an end user's by their key, or with "" of the unnamed chats."""
        if isinstance(scope, View):
            return scope
        return cls("" if is_user_key(scope) else scope, scope)

    @property
    def is_users(self) -> bool:
        return is_user_key(self.own)

    @property
    def sources(self) -> str:
        return f"(project IN (:own, :project, '') AND (project IS :own OR NOT {IS_CHAT}))"

    @property
    def facts(self) -> str:
        # A line of history may quote the chat that replaced it.
        shared = f"reach = {Reach.EVERYONE} AND current" if self.is_users else f"reach <= {Reach.TEAM}"
        return f"(project IN (:own, :project, '') AND iif(project IS :own, reach < {Reach.OWNER}, {shared}))"


def prefixes(view: View | None) -> list[str]:
    """Return the prefixes under which the search index holds the words that a view, or the owner, may find."""
    if view is None:
        return ["", ANY_USER]
    return ["", prefix_of(view.own or "")] if view.is_users else [""]
