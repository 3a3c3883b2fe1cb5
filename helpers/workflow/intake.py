"""Finds what has changed among a run's sources, and puts it in the store's archive."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.settings import Settings
from ..core.text import slug
from ..memory import nights
from ..memory.store import Store
from ..sources.files import Reader, excluded_folders, find_files, is_inside, name_of, parcels
from ..sources.version import READERS
from .client import need_client
from .report import Report

Sources = str | Path | Sequence[str | Path]


class SourceList:
    """A source is a file, a folder, or the id of an agent on the platform."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        named = [str(source) for source in ([sources] if isinstance(sources, str | Path) else sources)]
        self.agents = [source for source in named if source.startswith("agent_") and not Path(source).exists()]
        self.paths = [source for source in named if source not in self.agents]
        self.settings, self.exclude = settings, excluded_folders(settings.exclude)
        self.archived: list[str] = []  # paths that the caller has put in the archive itself, as a backtest does
        self.files()  # a wrong path is refused before a store is made for it

    @property
    def roots(self) -> list[Path]:
        return [Path(path).expanduser().resolve() for path in self.paths]

    def files(self) -> list[Path]:
        return find_files(self.paths, Path(self.settings.store).expanduser().resolve(), self.exclude)

    def is_excluded(self, folder: str) -> bool:
        return is_inside(folder, self.exclude)

    def archive(self, store: Store, reader: Reader, client: Any, report: Report, again: bool) -> list[str]:
        """Take in the sources, and return the paths under which the archive knows them. Faults go in the report."""
        store.refresh()
        store.redact_again()
        archive, skipped, project = store.archive, report.sources_skipped, slug(self.settings.project)
        files, before = self.files(), archive.stamps()
        settled = archive.settled_stamps(project, READERS if again else None)
        archive.take(parcels(files, reader, settled, skipped), project, READERS)
        for agent in self.agents:
            from ..platform.export import export

            client = need_client(self.settings, client, "exporting an agent's sessions")
            archive.take(export(client, agent, self.settings.since, settled, skipped), project, READERS)
        if joined := store.join_projects():
            report.extra["joined"] = joined
        stamps, exported = archive.stamps(), tuple(f"{agent}/" for agent in self.agents)
        paths = [name_of(file) for file in files] + [path for path in stamps if path.startswith(exported)]
        if skipped and not self.agents and not any(stamps.get(path) for path in paths):
            report.problems.append("none of the sources could be read")
        elif _none_of_the_new_was_read(store, files, before, stamps):
            report.problems.append("none of the new or changed sources could be read")
        report.problems += [f"{one.path}: {one.reason}" for one in skipped if one.path.startswith(exported)]
        return paths + self.archived


def _none_of_the_new_was_read(store: Store, files: list[Path], before: dict[str, str], after: dict[str, str]) -> bool:
    """Whether files have arrived or changed, and each one failed. `before` and `after` are the archive's stamps.

    A file that fails has an empty stamp and is tried every night, but it is new only once.
    """
    if any(stamp and stamp != before.get(path) for path, stamp in after.items()):
        return False
    last_looked = max((night.started for night in nights.history(store.path) if night.summary), default=math.inf)
    for file in filter(Path.is_file, files):
        path, stat = name_of(file), file.stat()
        is_new = before.get(path) != "" or stat.st_mtime > last_looked
        if after.get(path) == "" and is_new and stat.st_size:  # an empty file is a session that has not begun
            return True
    return False
