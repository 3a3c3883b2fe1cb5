"""A place is a folder where sessions ran, with what their logs and git say about it.

Git's files are read directly, which is quick enough for a hook and runs nothing.
"""

import configparser
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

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


class Checkout(NamedTuple):
    root: str = ""  # the main working tree, which all of a repository's worktrees share
    remote: str = ""


def remote_of(url: str) -> str:
    """`host/owner/name` for every spelling of a remote, without its credentials. A bare name stays as it is."""
    url = url.strip().replace("\\", "/")
    if "://" not in url and ":" in url.partition("/")[0]:  # git@host:owner/name
        url = "ssh://" + url.replace(":", "/", 1)
    try:
        parts = urlsplit(url.replace("[", "").replace("]", ""))  # a redacted password is in brackets
    except ValueError:
        return ""
    host = (parts.hostname or "").removeprefix("www.").removeprefix("ssh.")
    path = parts.path.strip("/").removesuffix(".git")
    return f"{host}/{path}".strip("/").lower()


def checkout_of(folder: str) -> Checkout:
    """The repository that holds this folder, or held it before it was deleted, if that is on this machine."""
    if not os.path.isabs(folder):
        return Checkout()
    try:
        path = Path(folder).resolve()
        top = next((parent for parent in (path, *path.parents) if (parent / ".git").exists()), None)
        if top is None:
            return Checkout()
        shared = _shared_folder(top / ".git")
        return Checkout(str(shared.parent if shared.name.startswith(".") else shared), _origin(shared / "config"))
    except (OSError, ValueError):
        return Checkout()


def _shared_folder(git: Path) -> Path:
    """A linked worktree's `.git` is a file that leads to its own folder, and from there to the shared one."""
    if git.is_file():
        git = git.parent / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    if (git / "commondir").is_file():
        git = git / (git / "commondir").read_text(encoding="utf-8").strip()
    return git.resolve()


def _origin(file: Path) -> str:
    """The remote called origin, or else the first."""
    config = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        config.read_string("\n".join(map(str.strip, file.read_text(encoding="utf-8").splitlines())))
    except (configparser.Error, OSError, ValueError):
        return ""
    urls = {name: section.get("url") or "" for name, section in config.items() if name.startswith("remote ")}
    url = urls.get('remote "origin"') or next(iter(urls.values()), "")
    is_on_disk = url.startswith(".") or os.path.isabs(url)
    return "" if is_on_disk else remote_of(url.strip('"'))
