"""Joins places into repositories, on the best evidence first. Places with different remotes are never joined."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator

from ...core.text import grouped, slug
from .place import Place, is_common, is_holder, weight

# The weight of shared files that joins two folders: of one uncommon name, or with names that are only related.
SAME_NAME, RELATED_NAME = 2, 4
SHARE = 0.25  # of the smaller one's weight; with related names, this much must be shared
MOST_COMPARED = 8  # folders for each name and file, which keeps the time linear


class Groups:
    """Places, in groups that grow by joining. Each starts in a group of its own."""

    def __init__(self, places: list[Place]) -> None:
        self.of = {place: [place] for place in places}
        self._remotes = {place: place.remote for place in places}  # right for the first place of each group

    def all(self) -> list[list[Place]]:
        return [group for place, group in self.of.items() if group[0] is place]

    def remote(self, place: Place) -> str:
        return self._remotes[self.of[place][0]]

    def join(self, one: Place, other: Place) -> None:
        small, large = sorted([self.of[one], self.of[other]], key=len)
        remotes = {self.remote(one), self.remote(other)} - {""}
        if small is not large and len(remotes) < 2:
            self._remotes[large[0]] = max(remotes, default="")
            large += small
            self.of.update(dict.fromkeys(small, large))

    def join_alike(self, key: Callable[[Place], Hashable]) -> None:
        """Join the places with the same key. If they have several remotes, those with none cannot be placed."""
        alike = grouped(self.of, key)
        alike.pop("", None)
        for places in alike.values():
            if len({self.remote(place) for place in places} - {""}) > 1:
                places = [place for place in places if not self.remote(place)]
            for place in places[1:]:
                self.join(places[0], place)


def group(places: list[Place]) -> list[list[Place]]:
    groups = Groups(places)
    groups.join_alike(lambda place: place.remote)
    groups.join_alike(lambda place: place.path)
    _join_subfolders(groups)
    groups.join_alike(same_in_each_home)
    _join_by_files(groups)
    _join_kept_folders(groups)
    return groups.all()


def same_in_each_home(place: Place) -> str:
    """Teammates' clones, and one person's two machines, often have the same path below the home."""
    if not place.home or is_common(place.name):
        return ""
    return place.path[len(place.home) :].lower()


def _join_subfolders(groups: Groups) -> None:
    by_path = {place.path: place for place in groups.of}
    for place in groups.of:
        path = "" if place.checkout else place.path  # git has already said where that one belongs
        while "/" in path:
            path, _, child = path.rpartition("/")
            outer = by_path.get(path)
            if outer and not is_holder(path) and _holds(outer, child, place):
                groups.join(outer, place)
                break


def _holds(outer: Place, child: str, inner: Place) -> bool:
    """Whether `inner`, which is in the folder `child` of `outer`, is a part of it and not a repository of its own."""
    if inner.on_branch and not outer.on_branch:
        return False
    return is_common(child) or any(file.lower().startswith(f"{child.lower()}/") for file in outer.files)


def _join_by_files(groups: Groups) -> None:
    """Join folders whose names are related, and where agents touched the same telling files."""
    found = sorted(groups.all(), key=lambda places: -sum(len(place.files) for place in places))
    members = {places[0]: list(places) for places in found}
    weights = {first: _weighed_paths(places) for first, places in members.items()}
    totals = {first: sum(paths.values()) for first, paths in weights.items()}
    names = {first: {place.name for place in places} for first, places in members.items()}
    holders: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for first, paths in weights.items():
        for key in ((name, path) for name in names[first] for path in paths):
            if len(holders[key]) < MOST_COMPARED:
                holders[key].append(first)
    for first, paths in weights.items():
        related = {name for place in members[first] for name in _related_names(place)}
        shared: Counter[Place] = Counter()
        for path, worth in paths.items():
            others = {other for name in related for other in holders.get((name, path), ())}
            shared.update(dict.fromkeys(others - {first}, worth))
            if _is_signed(path):
                for other in holders.get((slug(path.rpartition("/")[2]), path), ()):
                    groups.join(first, other)
        for other in sorted(shared, key=lambda place: (-shared[place], place.path)):
            is_namesake = not all(map(is_common, names[first] & names[other]))
            enough = SAME_NAME if is_namesake else max(RELATED_NAME, SHARE * min(totals[first], totals[other]))
            if shared[other] >= enough:
                groups.join(first, other)


def _weighed_paths(places: list[Place]) -> dict[str, int]:
    """The files touched in these places, and folders that hold them, leaving out those that say nothing."""
    files = {file for place in places for file in place.files}
    paths = files | {file.rpartition("/")[0] for file in files}
    paths |= {"/".join(file.split("/")[:3]) for file in files}
    return {path: weight(path) for path in paths if weight(path)}


def _related_names(place: Place) -> Iterator[str]:
    """`shop` is related to `shop-hotfix`, `old-shop` and `shop/kabul`."""
    words = place.name.split("-")
    for cut in range(1, len(words) + 1):
        yield "-".join(words[:cut])
        yield "-".join(words[-cut:])
    parent = place.path.rpartition("/")[0]
    if not is_holder(parent):
        yield slug(parent.rpartition("/")[2])


def _is_signed(path: str) -> bool:
    """Whether it could be an owner's name and a repository's, as in `cmd/acme/cli`, which no template has."""
    parts = path.split("/")
    return len(parts) == 3 and parts[0] not in ("src", "app") and not is_common(parts[1])


def _join_kept_folders(groups: Groups) -> None:
    """A folder that a tool chose tells only its repository's name. That is enough if one repository has the name."""
    kept: dict[tuple[str, str], list[Place]] = defaultdict(list)
    own: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for place in groups.of:
        if place.kept_for:
            kept[place.home, place.name].append(place)
        else:
            own[place.home, place.name].append(place)
            own["", place.name].append(place)  # a hosted session is in nobody's home
    for (home, name), places in kept.items():
        namesakes = own[home, name]
        is_one = len({groups.of[place][0] for place in namesakes}) < 2
        has_one_remote = len({groups.remote(place) for place in places + namesakes} - {""}) < 2
        if is_one and has_one_remote and (home or not is_common(name)):
            for place in places + namesakes[:1]:
                groups.join(places[0], place)
