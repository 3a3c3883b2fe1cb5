"""Which facts and sources a reader may see, as conditions for queries. docs/users.md has the same as a table."""

from typing import NamedTuple

from ...core.types import Flag
from ...core.users import is_user_key

# Conditions on a row of `sources`. Team notes are documents, and a chat is a transcript with no working folder.
IS_DOCUMENT = "EXISTS (SELECT 1 FROM passages WHERE speaker = 'document' AND source = sources.id)"
IS_CHAT = f"(folder = '' AND coalesce(repository, '') = '' AND NOT {IS_DOCUMENT})"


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
        return f"(project IS :own OR (project IN (:project, '') AND NOT {IS_CHAT}))"

    @property
    def facts(self) -> str:
        """`strays` are the chats' facts in a store of the first format, until a run has filed them."""
        shared = f"NOT instr(line, '; {Flag.CHAT};') AND facts.id NOT IN (SELECT fact FROM strays)"
        # A line of history may quote the chat that replaced it.
        shared += " AND current" if self.is_users else " AND (current OR NOT EXISTS (SELECT 1 FROM strays))"
        return f"""(project IN (:own, :project, '') AND (project IS :own OR ({shared}))
            AND facts.id NOT IN (SELECT fact FROM strays WHERE is_named))"""
