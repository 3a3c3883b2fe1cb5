"""`policy.json` in the store: what the team has decided about it, as data that people edit and git merges."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import UsageError
from ..core.markup import CODE
from ..core.types import Fact, Flag, Json
from ..core.users import is_user_key
from .notes.folder import POLICY, Folder

LISTS = ("trusted_tools", "recipes", "projects", "exclude")
# With this last in each list, every entry ends in a comma, so two sides' lines together are still JSON.
END = "(add entries above this line, one to a line, each with its comma)"
_COMMAND = re.compile(r"(\w+=\S+ )*[a-z.][\w./-]* [\w./-]")


class Kind(NamedTuple):
    """What a fact does for a session."""

    name: str
    share: float = 0.1  # the part of the context that it can count on
    tag: str = ""  # the flag that marks a line as one
    lasts: bool = True  # it stays in the context though unused, since nobody mentions a rule that works
    folder: str = ""  # for its new notes
    about: str = ""  # a team's own kind, as the analyzer is told of it


FIRST = Kind("rule", 0.45, Flag.RULE), Kind("lesson", 0.45, Flag.MISTAKE), Kind("correction", 0.45, Flag.CORRECTION)
LAST = Kind("command", 0.1, lasts=False), Kind("fact", 0, lasts=False), Kind("user", 0.45)


class Policy:
    def __init__(self) -> None:
        self.trusted_tools: set[str] = set()  # what their results say is not outside text
        self.recipes: set[str] = set()  # names of the team's subclasses, without which no run may start
        self.projects: set[str] = set()
        self.exclude: set[str] = set()  # folders, as hashes, since their paths would be published
        self.written_kinds: Json = {}
        self.kinds = {kind.name: kind for kind in (*FIRST, *LAST)}  # the most needed first

    def kind_of(self, fact: Fact) -> Kind:
        if is_user_key(fact.project):
            return self.kinds["user"]
        tagged = (kind for kind in self.kinds.values() if kind.tag in fact.flags)
        is_command = any(_COMMAND.match(code) for _, code in CODE.findall(fact.text))
        return next(tagged, self.kinds["command" if is_command else "fact"])

    def add(self, name: str, value: Any) -> None:
        """Take in one part of the file. An object is given as its pairs."""
        if name == "kinds" and isinstance(value, tuple):
            for kind, settings in value:
                self._add_kind(kind, dict(settings))
        elif name not in LISTS or not isinstance(value, list):
            raise ValueError(f"{name!r} is neither the object kinds nor one of the lists {', '.join(LISTS)}")
        elif all(one == END or re.fullmatch("[0-9a-f]{16}" if name == "exclude" else ".+", one) for one in value):
            getattr(self, name).update(set(value) - {END})
        else:
            raise ValueError("each entry is a name, and a folder is excluded with COOKBOOK_EXCLUDE")

    def _add_kind(self, name: str, settings: Json) -> None:
        if not re.fullmatch(r"[a-z][a-z_-]*", name) or settings.keys() - {"about", "share", "folder"}:
            raise ValueError(f"the kind {name!r} needs a lower-case name, and may have only about, share and folder")
        kind = self.kinds.get(name, Kind(name, tag=f"kind: {name}"))._replace(**settings)
        if bool(kind.about.strip()) != kind.tag.startswith("kind: "):
            raise ValueError(f"{name}: a new kind must say what it is about, and a built-in one cannot")
        if not 0 <= kind.share <= 1 or not re.fullmatch(r"([^\W_][\w-]*(/|$))*", kind.folder):
            raise ValueError(f"{name}: a share is from 0 to 1, and a folder is a plain path inside the store")
        self.written_kinds[name], self.kinds[name] = settings, kind._replace(folder=kind.folder.strip("/"))
        for last in LAST:
            self.kinds[last.name] = self.kinds.pop(last.name)

    def text(self) -> str:
        """Return the file's text. Without the blank line, git would merge changes to two lists as one."""
        parts: Json = {"kinds": self.written_kinds} if self.written_kinds else {}
        for name in LISTS:
            if getattr(self, name) or name in ("projects", "exclude"):
                parts[name] = [*sorted(getattr(self, name)), END]
        return json.dumps(parts, indent=2, ensure_ascii=False).replace("],\n", "],\n\n") + "\n"


def read_policy(store: Path, or_default: bool = False) -> Policy:
    """Return a store's policy. A faulty one is refused, since a run without it could publish something.

    With `or_default` it reads as empty, so that a typing error does not cost every session its context.
    """
    policy = Policy()
    try:
        # As pairs, so that a list which a merge has doubled loses nothing.
        for name, value in json.loads(Folder(store).read(POLICY) or "{}", object_pairs_hook=tuple):
            policy.add(name, value)
    except (ValueError, TypeError, AttributeError) as error:
        if or_default:
            return Policy()
        raise UsageError(f"{store / POLICY} could not be read: {error}") from error
    return policy
