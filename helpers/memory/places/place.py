"""A place is a folder where sessions ran, with what their logs and git say about it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from ...core.text import WORD, slug

_HOME = re.compile(r"(?:[a-z]:|/mnt/[a-z])?/(?:users|home)/[^/]+|/root(?=/|$)")
# Worktrees that are kept in or beside their repository, and those that a tool keeps under the repository's name.
_OWN_WORKTREE = re.compile(r"(?i)(?:/\.claude/|/\.?|[._-]+)worktrees/[^/]+")
_TOOL_WORKTREE = re.compile(r"(?i)/(?:\.codex/worktrees/[^/]+|\.[^/]+/worktrees|conductor/workspaces)/([^/]+)")

# Folders that hold projects, and are not one.
HOLDERS = frozenset(
    WORD.findall("""clients code customers desktop dev developer documents downloads git github mnt opt projects repos
    sites src srv tmp work workspace workspaces worktrees""")
)
# Words that unrelated repositories have in their names and paths, so that sharing them says nothing.
COMMON = HOLDERS | frozenset(
    WORD.findall("""admin android api app apps assets auth backend base bin build button card cli client cmd common
    components config controllers core css data db demo deploy doc docs e2e frontend globals go handlers helpers hooks
    index infra init input internal ios java layout lib login main middleware migrations mobile mod models monorepo
    package packages page pages pkg platform prisma project public readme repo route router routes schema scripts server
    service services settings setup shared site spec styles test tests tools types ui urls user users util utils views
    web website www""")
)


@dataclass(eq=False)
class Place:
    folder: str
    repository: str = ""  # the remote; a store of the first format has only its name
    checkout: str = ""  # the main working tree, if git was found there
    on_branch: bool = False  # a log named a branch, so the folder was in a repository
    files: set[str] = field(default_factory=set)  # touched by the agent, relative to the folder
    projects: Counter[str] = field(default_factory=Counter)  # how many of its sources each project has

    @cached_property
    def remote(self) -> str:
        return self.repository if "/" in self.repository else ""

    @cached_property
    def path(self) -> str:
        """Its repository's folder as far as the path and git tell, in one spelling."""
        path = plain_path(self.checkout or self.folder)
        worktree = _OWN_WORKTREE.search(path)
        if worktree and not is_holder(path[: worktree.start()]):
            return path[: worktree.start()]
        return path

    @cached_property
    def home(self) -> str:
        found = _HOME.match(self.path.lower())
        return found[0] if found else ""

    @cached_property
    def kept_for(self) -> str:
        """The repository's name, if a tool chose this folder: a managed worktree, or a hosted session's mount."""
        found = _TOOL_WORKTREE.search(self.path)
        if found:
            return slug(found[1])
        is_mounted = not self.folder or self.path.split("/")[1:2] in (["workspace"], ["workspaces"])
        return slug(self.repository.rpartition("/")[2]) if is_mounted else ""

    @cached_property
    def name(self) -> str:
        return self.kept_for or slug(self.path.rpartition("/")[2])

    def names(self) -> list[str]:
        """What its project could be called, the best first."""
        names = [*_tails(self.repository), self.name, *_tails(self.path)]
        return list(filter(None, names))


@lru_cache(maxsize=5000)
def _tails(path: str) -> tuple[str, ...]:
    parts = path.split("/")
    return tuple(slug("-".join(parts[-depth:])) for depth in range(1, len(parts) + 1))


def plain_path(folder: str) -> str:
    """With forward slashes, and in lower case on Windows and macOS, which ignore case."""
    path = folder.replace("\\", "/").rstrip("/")
    return path.lower() if path[1:2] == ":" or path.lower().startswith("/users/") else path


def is_holder(path: str) -> bool:
    """Whether this is a root, a home, a tool's folder in a home, or a folder such as `code`."""
    parent, _, name = path.lower().rpartition("/")
    is_tools = name.startswith(".") and _HOME.fullmatch(parent)
    return bool(not name or name.endswith(":") or name in HOLDERS or is_tools or _HOME.fullmatch(path.lower()))


@lru_cache(maxsize=5000)
def is_common(name: str) -> bool:
    return not _own_words(name)


@lru_cache(maxsize=50_000)
def weight(file: str) -> int:
    """How much a shared path says, from 0 to 2. Top-level and hidden files are in every repository."""
    if "/" not in file or file.startswith("."):
        return 0
    return min(2, len(_own_words(file.rpartition(".")[0] or file)))


def _own_words(text: str) -> frozenset[str]:
    return frozenset(word for word in WORD.findall(text.lower()) if word not in COMMON and not word.isdigit())
