"""Finds what has changed among a run's sources, and puts it in the store's archive."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.changeset import Changeset
from ..core.lines import names_in
from ..core.settings import Settings
from ..core.text import slug
from ..core.types import Change, Grade, Skipped
from ..memory import nights
from ..memory.policy import read_policy
from ..memory.store import Store
from ..sources.files import Reader, excluded_folders, find_files, is_inside, name_of, parcels
from ..sources.transcripts import TranscriptReader
from ..sources.transcripts.team_notes import TEXT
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
        self.settings, self.home = settings, Path(settings.store).expanduser().resolve()
        self.notes: list[str] = []
        self.other_projects: set[str] = set()  # the folders of those that a shared store does not take
        self.archived: list[str] = []  # paths that the caller has put in the archive itself, as a backtest does
        self.files()  # a wrong path is refused before a store is made for it

    @property
    def roots(self) -> list[Path]:
        return [Path(path).expanduser().resolve() for path in (*self.paths, *self.notes)]

    def files(self) -> list[Path]:
        """Return the sources' files, but for those that the settings or the store's policy now exclude."""
        self.exclude = sorted(read_policy(self.home)["exclude"].union(excluded_folders(self.settings.exclude)))
        return find_files([*self.paths, *self.notes], self.home, self.exclude)

    def is_excluded(self, folder: str) -> bool:
        return folder in self.other_projects or is_inside(folder, self.exclude)

    def transcript_reader(self, store: Store) -> TranscriptReader:
        """Add the team's notes to the sources, and return a reader that takes no other text for notes."""
        self.notes = list(filter(None, map(str.strip, self.settings.notes.split(os.pathsep))))
        named = [*find_files(self.notes, self.home), *set(self.roots).intersection(self.files())]
        notes = {name_of(file) for file in named if file.suffix.lower() in TEXT}.union(store.state.named_notes.get())
        store.state.named_notes.set(sorted(notes))
        return replace(TranscriptReader.from_settings(self.settings, self.exclude), notes=notes)

    def emptied(self, store: Store) -> list[str]:
        """Name the folders that should hold sources and are empty, as a share is when it is not mounted."""
        files, held = self.files(), store.archive.held()
        if not held and not store.facts(history=True, everyone=True):
            return []
        is_certain = not held or not (files or self.agents)  # a fresh clone cannot tell which folders were read
        wanted = [root for root in self.roots if is_certain or any(one.path.is_relative_to(root) for one in held)]
        empty = [root for root in wanted if not find_files([str(root)], self.home)]
        return [f"{name_of(root)} is empty, but this store has had sources; nothing was removed" for root in empty]

    def archive(self, store: Store, reader: Reader, client: Any, report: Report, again: bool) -> list[str]:
        """Take in the sources, and return the paths under which the archive knows them. Faults go in the report."""
        store.refresh()
        store.redact_again()
        report.problems += self.emptied(store)
        archive, skipped, named = store.archive, report.sources_skipped, slug(self.settings.project)
        files, before, own = self.files(), archive.stamps(), store.own_projects(named)
        if isinstance(reader, TranscriptReader):
            _drop_outside_text(store, files, report)
        archive.drop_files(path for path, project in store.state.skipped.get() if not own or project in own)  # admitted
        settled = archive.settled_stamps(READERS if again else None)
        archive.take(parcels(files, reader, settled, skipped), readers=READERS)
        for agent in self.agents:
            from ..platform.export import export

            client = need_client(self.settings, client, "exporting an agent's sessions")
            archive.take(
                export(client, agent, self.settings.since, settled, skipped, user_from=self.settings.user_from),
                readers=READERS,
            )
        if joined := store.join_projects():
            report.extra["joined"] = joined
        stamps, exported = archive.stamps(), tuple(f"{agent}/" for agent in self.agents)
        paths = [name_of(file) for file in files] + [path for path in stamps if path.startswith(exported)]
        if skipped and not self.agents and not any(stamps.get(path) for path in paths):
            report.problems.append("none of the sources could be read")
        elif _none_of_the_new_was_read(store, files, before, stamps):
            report.problems.append("none of the new or changed sources could be read")
        report.problems += [f"{one.path}: {one.reason}" for one in skipped if one.path.startswith(exported)]
        self._keep_to_own_projects(store, own | {joined.get(name, name) for name in own}, paths, report)
        if named:  # only now, or the name would let any project in
            archive.projects.pin(named, paths)
        return paths + self.archived

    def _keep_to_own_projects(self, store: Store, own: set[str], paths: list[str], report: Report) -> None:
        """Skip and name the projects that a shared store does not take, and have it remember the exclusions."""
        self.other_projects, names = store.archive.keep_to(own, set(paths))
        for name in sorted(names):
            reason = f"it is not one of this store's projects; to admit it, list it in {self.home / 'policy.json'}"
            report.sources_skipped.append(Skipped(name, reason))
        if (names or self.exclude or store.is_taken("policy.json")) and not store.scratch:
            store.update_policy(self.exclude)


def _drop_outside_text(store: Store, files: list[Path], report: Report) -> None:
    """Move to history what an earlier release learned from text files that nobody has named as notes."""
    unnamed = set(map(name_of, files)).difference(store.state.named_notes.get())
    untitled = (str(one.path) for one in store.documents.all() if not one.title)  # a wiki's documents have titles
    store.archive.drop_files(unnamed.intersection(untitled))
    names, changes = set(store.documents.names()), []
    for fact in store.orphans():
        if fact.grade == Grade.SAID and not store.still_sourced(fact) and names.isdisjoint(names_in(fact)):
            changes.append(Change("withdraw", fact, [fact.id], "its source is not among the team's notes"))
            report.sources_skipped.append(Skipped(fact.source, f"withdrawn, since no notes say it: {fact.text}"))
    if changes and not store.scratch:
        store.commit(Changeset(changes))


def _none_of_the_new_was_read(store: Store, files: list[Path], before: dict[str, str], after: dict[str, str]) -> bool:
    """Whether files have arrived or changed, and each one failed. `before` and `after` are the archive's stamps.

    A file that fails has an empty stamp and is tried every night, but it is new only once. An empty file is a
    session that has not begun, and outside text is not meant to be read.
    """
    if any(stamp and stamp != before.get(path) for path, stamp in after.items()):
        return False
    last_looked = max((night.started for night in nights.history(store.path) if night.summary), default=math.inf)
    if any(after.get(name_of(file)) and file.stat().st_mtime > last_looked for file in filter(Path.is_file, files)):
        return False  # a free pass took it in
    for file in filter(Path.is_file, files):
        path, stat = name_of(file), file.stat()
        is_new = before.get(path) != "" or stat.st_mtime > last_looked
        if after.get(path) == "" and is_new and stat.st_size and file.suffix.lower() not in TEXT:
            return True
    return False
