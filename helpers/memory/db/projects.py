"""Gives each source its project, finds the project of a folder, and moves sources between projects."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from ...core.redact import redact
from ...core.text import digest, slug
from ..places.grouping import group, same_in_each_home
from ..places.place import Checkout, Place, checkout_of, is_common, is_holder, plain_path, remote_of
from .database import EACH, Database
from .state import Slot
from .view import IS_PROJECT

MOST_NAMESAKES = 20  # folders whose files a hook looks for on disk
_ON_BRANCH = "(SELECT branch FROM passages WHERE source = sources.id ORDER BY seq LIMIT 1) NOT IN ('', 'HEAD')"


class Projects:
    """The sources' projects. One that a person named is pinned, and is never joined to another unasked."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.may_join = Slot[bool](db, "may join projects", False)

    def assign(self, admitted: Mapping[str, str]) -> None:
        """Name the project of each source that has none. `admitted` has the projects that some folders came in as."""
        changed = self.db.column("SELECT DISTINCT folder FROM sources WHERE checkout IS NULL")  # new, or grown
        if not changed:
            return
        found = {folder: Checkout(*map(redact, _checkout(folder))) for folder in changed}
        with self.db:
            self._remember(found)
            places = self.places()
            groups = group(list(places))
            taken = set(self.db.column("SELECT project FROM sources"))
            # The busiest folder's repository gets the plainest name.
            for members in sorted(groups, key=lambda members: min((-len(places[one]), one.folder) for one in members)):
                name = main_project(members) or max(admitted.get(place.folder, "") for place in members)
                names = names_for(members)
                name = name or next((one for one in names if one not in taken), names[-1])
                taken.add(name)
                for place in members:
                    usual = max(place.projects, key=place.projects.__getitem__, default=name)
                    update = f"UPDATE sources SET project = ? WHERE id IN {EACH} AND project IS NULL"
                    self.db.write(update, usual, places[place])
            self.db.execute("UPDATE sources SET project = '' WHERE project IS NULL")
            self.may_join.set(bool(self._joins(groups)))

    def _remember(self, found: dict[str, Checkout]) -> None:
        """What git said is kept, since a worktree is soon deleted. A remote that the log gave comes first."""
        update = "UPDATE sources SET checkout = ?, repository = ? WHERE id = ?"
        known = dict(self.db.select("SELECT folder, checkout FROM sources WHERE checkout != ''"))
        rows = self.db.execute("SELECT id, folder, repository FROM sources WHERE checkout IS NULL").fetchall()
        for id, folder, logged in rows:
            root, remote = found.get(folder, Checkout())
            logged = remote_of(logged or "")
            self.db.execute(update, [root or known.get(folder, ""), logged if "/" in logged else remote or logged, id])

    def places(self, ids: list[int] | None = None) -> dict[Place, list[int]]:
        """Each place, with its sources."""
        query = f"""SELECT id, folder, repository, coalesce(checkout, ''), touched, project, {_ON_BRANCH} FROM sources
            WHERE (folder != '' OR repository != '')"""
        rows = self.db.select(query) if ids is None else self.db.select(f"{query} AND id IN {EACH}", ids)
        places: dict[tuple[str, str, str], Place] = {}
        sources = defaultdict(list)
        for id, folder, repository, checkout, touched, project, on_branch in rows:
            place = places.setdefault((folder, repository, checkout), Place(folder, repository, checkout))
            place.on_branch |= bool(on_branch or checkout)
            place.files.update(json.loads(touched))
            if project:
                place.projects[project] += 1
            sources[place].append(id)
        return sources

    def joins(self) -> dict[str, str]:
        """The projects that have turned out to be part of another, each with the name to take."""
        return self._joins(group(list(self.places())))

    def _joins(self, groups: list[list[Place]]) -> dict[str, str]:
        pinned = self.pinned()
        joins: dict[str, str] = {}
        for members in groups:
            guessed = {project for place in members for project in place.projects} - pinned
            if len(guessed) > 1:
                main = main_project(members, pinned)
                main = joins.get(main, main)
                joins = {old: main if new in guessed else new for old, new in joins.items()}
                joins |= dict.fromkeys(sorted(guessed - {main}), main)
        return joins

    def of_folder(self, folder: Path, projects: list[str]) -> str:
        """The project of a session in this folder, which may be new. With none, only general facts apply."""
        here = place_at(str(folder))
        query = """SELECT project FROM sources WHERE folder = ? AND repository = ? AND checkout = ? AND project != ''
            GROUP BY project ORDER BY count(*) DESC"""
        usual = self.db.column(query, here.folder, here.repository, here.checkout)
        return usual[0] if usual else self._of_new_place(here, projects)

    def _of_new_place(self, here: Place, projects: list[str]) -> str:
        """Group it with the few places that it could belong to. Its files are those of theirs that it has on disk."""
        known = self._bare_places()
        near = {place: ids for place, ids in known.items() if _is_near(place, here)}
        same = [place for place in near if place.path == here.path and place.remote == here.remote]
        if not same:
            namesakes = [place for place in known if place.name == here.name and place not in near]
            near |= {place: known[place] for place in namesakes[-MOST_NAMESAKES:]}
            places = list(self.places([id for ids in near.values() for id in ids]))
            top = here.checkout or here.folder
            files = {file for place in places if place.name == here.name for file in place.files}
            here.files = {file for file in files if os.path.exists(os.path.join(top, file))}
            same = next(members for members in group([here, *places]) if here in members)
        # A fresh clone of the store knows its projects only by name.
        unplaced = set(projects).difference(*(place.projects for place in known))
        by_name = (name for name in here.names() if name in unplaced and not is_common(name))
        return main_project(same) or next(by_name, "")

    def _bare_places(self) -> dict[Place, list[int]]:
        """The places without their files, which are slow to load."""
        query = """SELECT folder, repository, coalesce(checkout, ''), project, json_group_array(id) FROM sources
            WHERE (folder != '' OR repository != '') AND project != '' GROUP BY 1, 2, 3, 4 ORDER BY max(id)"""
        places = {}
        for folder, repository, checkout, project, ids in self.db.execute(query):
            sources = json.loads(ids)
            places[Place(folder, repository, checkout, projects=Counter({project: len(sources)}))] = sources
        return places

    def ties(self, projects: set[str]) -> set[str]:
        """Return the ledger's entries that say which repositories these projects are."""
        places = self._bare_places()
        return {tie for place in places for name in projects & set(place.projects) for tie in ties_of(name, [place])}

    def move(self, moves: dict[str, str], run: int, pin: bool) -> None:
        """File these projects' sources under their new names, until `run` is undone."""
        with self.db:
            for old, new in moves.items():
                self.db.execute("INSERT INTO moved SELECT ?, id, project FROM sources WHERE project = ?", [run, old])
                self.db.execute("UPDATE sources SET project = ?, pinned = ? WHERE project = ?", [new, pin, old])

    def pin(self, project: str, paths: list[str]) -> None:
        """File the sources in these files under a project that a person named, unless they are an end user's."""
        update = f"""UPDATE sources SET project = ?, pinned = 1
            WHERE {IS_PROJECT} AND id IN (SELECT source FROM holds WHERE path IN {EACH})"""
        self.db.write(update, project, paths)

    def pinned(self) -> set[str]:
        return set(self.db.column("SELECT DISTINCT project FROM sources WHERE pinned"))

    def take_back(self, run: int) -> None:
        """Undo that run's moves. The projects are pinned, or the next night would join them again."""
        self.db.execute(
            """UPDATE sources SET project = moved.project, pinned = 1 FROM moved
            WHERE moved.source = sources.id AND run = ?""",
            [run],
        )
        self.db.execute("DELETE FROM moved WHERE run = ?", [run])


def project_here(db: Database, projects: list[str], folder: str | Path | None) -> str:
    """The project of a session in this folder. A person who names no folder gets the only one, or the current one's."""
    if folder is None and len(projects) == 1:
        return projects[0]
    is_windows = folder and PureWindowsPath(folder).drive  # as an agent on Windows names it to a hook under WSL
    return Projects(db).of_folder(Path(str(folder) if is_windows else os.path.abspath(folder or ".")), projects)


def place_at(folder: str, logged: str = "") -> Place:
    """Return a folder with what git says about it. A remote that a log gave comes first."""
    (root, remote), logged = _checkout(folder), remote_of(logged)
    return Place(folder, logged if "/" in logged else remote or logged, root, on_branch=bool(root))


def ties_of(project: str, places: list[Place]) -> set[str]:
    """Return hashes that tie a project to these places' remotes, marked with @, and to their paths below the home."""
    marks = {f"@{digest(place.remote)}" for place in places if place.remote}
    marks.update(digest(same_in_each_home(place) or place.path) for place in places if place.folder)
    return {f"{digest(project)}:{mark}" for mark in marks}


def _checkout(folder: str) -> Checkout:
    """A home that is kept in git does not make one project of everything in it."""
    root, remote = checkout_of(folder)
    if not root or (is_holder(plain_path(root)) and root != os.path.realpath(folder)):
        return Checkout()
    return Checkout(root, remote)


def _is_near(place: Place, here: Place) -> bool:
    """Whether it has the same remote, or is this folder or one above it."""
    if here.remote and place.remote == here.remote:
        return True
    return any(f"{path}/".startswith(f"{place.path}/") for path in (here.path, plain_path(here.folder)))


def main_project(places: list[Place], but: set[str] | None = None) -> str:
    """Of the projects that these places have, the one named after the repository, or else the largest."""
    sources: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for place in places:
        sources.update(place.projects)
        named.update(dict.fromkeys(place.names()[:1], place.projects.total()))
    return max(sorted(sources.keys() - (but or set())), key=lambda name: (named[name], sources[name]), default="")


def names_for(places: list[Place]) -> list[str]:
    """A remote names a project best, and after it the folder that holds the others or that the others are like."""
    alike = Counter(place.name for place in places)
    best = min(places, key=lambda p: (not p.repository, bool(p.kept_for), -alike[p.name], len(p.path), p.path))
    return [*best.names(), slug(f"{best.name} {digest(best.folder, best.repository, size=6)}")]
