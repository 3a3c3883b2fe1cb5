"""An end user's facts and chats are kept apart as a project's are, under a key made from their exact id."""

from fnmatch import fnmatchcase

from .errors import UsageError
from .text import digest

KEY_GLOB = "user-" + "[0-9a-f]" * 16
BACKERS = 3  # end users whose chats must back a line before it is shared


def user_key(id: str) -> str:
    """A hash, so that ids which differ only in case or punctuation still differ as file names."""
    if not str(id).strip():  # an application that has lost its user's id must not get the owner's view
        raise UsageError("the user's id is empty")
    return f"user-{digest(str(id), size=16)}"


def is_user_key(project: str | None) -> bool:
    return fnmatchcase(project or "", KEY_GLOB)
