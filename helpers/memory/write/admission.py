"""Decides which sessions a shared store takes, before any of them is archived. docs/store.md gives the rules."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from ...core.text import digest
from ...core.types import Parcel, Source
from ..db.projects import main_project, names_for, place_at, ties_of
from ..places.grouping import group
from ..places.place import Place, is_holder, plain_path
from .move import homes_of
from .writer import Writer

_SCRATCH = re.compile(r"^(?:/private)?/tmp/|/\.")  # a temporary folder, or a tool's hidden one


@dataclass(eq=False)
class Repository:
    places: list[Place]
    claims: list[str]  # those of our projects whose name it could have
    tied: str  # the one that it was filed under before

    @property
    def is_known(self) -> bool:
        """Whether more than its path is known. In CI, a teammate's folder is only a path."""
        return any(place.remote or os.path.isdir(place.folder) for place in self.places)

    def is_rival(self, other: "Repository", name: str) -> bool:
        """Whether both want this name. A mere path in someone else's home may be their clone of the other."""
        if other is self or name not in (*other.claims, other.tied):
            return False
        homes = {place.home for place in self.places}.intersection(place.home for place in other.places)
        return bool(homes) or (self.is_known and other.is_known)


class Admission:
    """One run's gate. `named` is the project that the run files under."""

    def __init__(self, writer: Writer, named: str) -> None:
        self.archive, self.ledger, self.state = writer.archive, writer.ledger, writer.state
        self.named = named
        self.own = writer.catalog.own_projects(named)  # empty if the store takes any
        self.home = place_at(str(writer.folder.path.parent))
        self.projects: dict[str, str] = {}  # of the folders that were let in
        self._earlier = {(path, name) for path, name in self.state.skipped.get()}
        self._skipped: set[tuple[str, str]] = set()
        self._by_hash = {digest(name): name for name in self.own}
        for old, (new, _) in homes_of(self.ledger.read()["moved"]).items():
            self._by_hash.setdefault(old, self._by_hash.get(new, ""))

    def reopened(self, again: bool) -> set[str]:
        """Return the skipped files that may now be let in."""
        return {path for path, name in self._earlier if again or not self.own or name in self.own}

    def sift(self, parcels: Iterable[Parcel]) -> Iterable[Parcel]:
        """Return the parcels without the sessions that ran in any other project, and record those as skipped."""
        if not self.own:
            return parcels
        archived = self.archive.projects.places()
        gone = [place for place in archived if place.checkout and not os.path.isdir(place.folder)]
        places = {(place.folder, ""): place for place in gone}  # git can no longer say whose worktrees they were
        visits = [(parcel, [(one, _visited(one, places)) for one in parcel.sources]) for parcel in parcels]
        refused = self._refused([*dict.fromkeys([*archived, *places.values()])]) if places else {}
        kept = []
        for parcel, sources in visits:
            names = (name for _, visited in sources for place in visited for name in refused.get(place, ()))
            self._skipped.update((parcel.path, name) for name in names)
            kept.append(replace(parcel, sources=[one for one, visited in sources if not refused.keys() & visited]))
        self.state.skipped.set(sorted(map(list, self._earlier | self._skipped)))  # before the files count as opened
        return kept

    def finish(self, reread: set[str], joined: dict[str, str]) -> set[str]:
        """Record what is skipped now. Returns the folders of other projects that were archived before sharing."""
        own = {"", *self.own, *(joined.get(name, "") for name in self.own)}
        others = [one for one in self.archive.held() if one.folder and one.project not in own] if self.own else []
        self._skipped.update((str(one.path), one.project) for one in others)
        self._skipped.update(pair for pair in self._earlier if pair[0] not in reread)
        self.state.skipped.set(sorted(map(list, self._skipped)))
        return {one.folder for one in others}

    def _refused(self, places: list[Place]) -> dict[Place, list[str]]:
        """Return the places that are not let in, each with a name for it and any of ours that it is a rival for."""
        ties = self.ledger.seen("admitted") | self.ledger.read()["tied"]
        held = {self._project_in(tie) for tie in ties if "@" in tie}
        for name in self._claims([self.home]) if self.home.checkout else []:
            ties |= ties_of(name, [self.home]) | _home_ties(name, [self.home])
            held.add(name)
        found = [Repository(members, self._claims(members), self._tied(members, ties)) for members in group(places)]
        refused: dict[Place, list[str]] = {}
        for one in found:
            if one.is_known:
                free = [name for name in one.claims if name not in held]
            else:
                free = [name for name in one.claims if ties.isdisjoint(_home_ties(name, one.places))]
            if project := one.tied or self._first_project(one, free, found):
                self.ledger.remember({"admitted": ties_of(project, one.places) | _home_ties(project, one.places)})
                self.projects.update((place.folder, project) for place in one.places)
            else:
                name = main_project(one.places) or next(name for name in names_for(one.places) if name not in self.own)
                contested = set(free).difference(other.tied for other in found)
                refused.update(dict.fromkeys(one.places, [name, *contested]))
        return refused

    def _first_project(self, one: Repository, free: list[str], found: list[Repository]) -> str:
        """Return the project for a repository that has none yet: a free name that no other wants, or the run's."""
        for name in free:
            if not any(one.is_rival(other, name) for other in found):
                return name
        is_wanted = any(self.named in (*other.claims, other.tied) for other in found)
        return self.named if self._holds_the_store(one.places) and not is_wanted else ""

    def _claims(self, members: list[Place]) -> list[str]:
        """Return those of our projects whose name a repository could have. A remote's name outranks its folder's."""
        remote = max(place.remote for place in members)
        names = Place("", remote).names() if remote else names_for(members)
        return list(filter(None, map(self._by_hash.get, map(digest, names))))

    def _tied(self, members: list[Place], ties: set[str]) -> str:
        """Return the project of ours that this repository was filed under, here or in another clone."""
        filed = {self._by_hash.get(digest(name), "") for place in members for name in place.projects}
        # Where git has spoken, a path cannot outrank a remote. But the store's own repository may be renamed.
        if any(place.remote or place.checkout for place in members) and not self._holds_the_store(members):
            by_remote = {self._project_in(tie) for tie in ties if "@" in tie}
            ties = {tie for tie in ties if "@" in tie or self._project_in(tie) not in by_remote}
        marks = {tie.partition(":")[2] for tie in ties_of("", members)}
        filed.update(self._project_in(tie) for tie in ties if tie.partition(":")[2] in marks)
        return max(filed, default="")

    def _holds_the_store(self, members: list[Place]) -> bool:
        return any(place.checkout and place.checkout == self.home.checkout for place in members)

    def _project_in(self, tie: str) -> str:
        return self._by_hash.get(tie.partition(":")[0], "")


def _home_ties(project: str, places: list[Place]) -> set[str]:
    """Return hashes which say that the owners of these places have their clone of the project."""
    return {f"{digest(project)}:~{digest(place.home)}" for place in places if place.home}


def _visited(source: Source, places: dict[tuple[str, str], Place]) -> list[Place]:
    """Return the places where a session ran, and add them to `places`. A look into `/tmp` or the like is not one."""
    start, keys = plain_path(source.folder), []
    for folder in source.folders:
        if not PureWindowsPath(folder).anchor:
            folder = os.path.normpath(os.path.join(source.folder, folder))
        is_below = start and f"{plain_path(folder)}/".startswith(f"{start}/")
        if not is_below and _may_be_a_project(places.get((folder, "")) or place_at(folder)):
            keys.append((folder, ""))
    if source.folder or source.repository:
        keys.append((source.folder, source.repository))
    for key in keys:
        place = places[key] = places.get(key) or place_at(*key)
        place.on_branch |= any(passage.branch not in ("", "HEAD") for passage in source.passages[:1])
        place.files.update(source.files if place.folder == source.folder else ())
    return [places[key] for key in keys]


def _may_be_a_project(place: Place) -> bool:
    """Whether a folder that a session went into is a repository, or is gone and may have been one."""
    path = plain_path(place.folder)
    return not is_holder(path) and bool(place.checkout or not (os.path.isdir(place.folder) or _SCRATCH.search(path)))
