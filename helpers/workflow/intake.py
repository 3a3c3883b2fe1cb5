"""Finds what has changed among a run's sources, and puts it in the store's archive."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..core.redact import redact
from ..core.settings import Settings
from ..core.text import count, slug
from ..core.types import Parcel, Passage, Skipped
from ..memory import nights
from ..memory.policy import read_policy
from ..memory.store import Store
from ..sources.files import Reader, excluded_folders, find_files, is_inside, name_of, parcels
from ..sources.transcripts import TranscriptReader
from ..sources.transcripts.conversations import HINT
from ..sources.transcripts.outcomes import read_outcomes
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
        self.outcomes = find_files(list(filter(None, map(str.strip, settings.outcomes.split(os.pathsep)))), self.home)
        self.named: set[str] = set()  # the files that this run names as the team's notes
        self.other_projects: set[str] = set()  # the folders of those that a shared store does not take
        self.opened: set[str] = set()  # the files that the latest run had to open
        self.archived: list[str] = []  # paths that the caller has put in the archive itself, as a backtest does
        self.files()  # a wrong path is refused before a store is made for it

    @property
    def roots(self) -> list[Path]:
        return [Path(path).expanduser().resolve() for path in (*self.paths, *self.notes)]

    def files(self) -> list[Path]:
        """Return the sources' files, but for those that the settings or the store's policy now exclude."""
        self.exclude = sorted(read_policy(self.home).exclude.union(excluded_folders(self.settings.exclude)))
        files = find_files([*self.paths, *self.notes], self.home, self.exclude)
        return [file for file in files if file not in self.outcomes]

    def is_excluded(self, folder: str) -> bool:
        return folder in self.other_projects or is_inside(folder, self.exclude)

    def transcript_reader(self, store: Store) -> TranscriptReader:
        """Add the team's notes to the sources, and return a reader that takes no other text for notes."""
        self.notes = list(filter(None, map(str.strip, self.settings.notes.split(os.pathsep))))
        named = [*find_files(self.notes, self.home), *set(self.roots).intersection(self.files())]
        folders = [Path(path).expanduser().resolve() for path in self.notes]
        named += [one.path for one in store.documents.all() if is_inside(one.path, folders)]  # deleted ones too
        self.named = {name_of(file) for file in named if file.suffix.lower() in TEXT}
        notes = self.named.union(store.state.named_notes.get())
        return replace(TranscriptReader.from_settings(self.settings, self.exclude), notes=notes)

    def emptied(self, store: Store, files: list[Path]) -> list[str]:
        """Name the folders that should hold sources and are empty, as a share is when it is not mounted."""
        held = store.archive.held()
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
        files = self.files()
        report.problems += self.emptied(store, files)
        archive, skipped, named = store.archive, report.sources_skipped, slug(self.settings.project)
        graded: list[str] = []
        before, gate = archive.stamps(), store.admission(named)
        if isinstance(reader, TranscriptReader):
            _name_notes(store, self.named, report)
            archive.drop_files(filter(os.path.exists, _outside_text(store)))
        settled, reopened = archive.settled_stamps(READERS if again else None), gate.reopened(again)
        settled = {path: stamp for path, stamp in settled.items() if path not in reopened}
        found = self._noting(parcels(files, reader, settled, skipped))
        for agent in self.agents:
            from ..platform.export import export

            client = need_client(self.settings, client, "exporting an agent's sessions")
            found = chain(found, export(client, agent, self.settings.since, settled, skipped, self.settings.user_from))
        archive.take(gate.sift(found), readers=READERS, admitted=gate.projects)
        if isinstance(reader, TranscriptReader):  # only now, since a missing file may be notes that were moved
            archive.drop_files(_outside_text(store))
            graded = self._take_outcomes(store, report)
        report.notices += sorted({one.reason for one in skipped if one.reason.startswith(HINT)})
        skipped[:] = [one for one in skipped if not one.reason.startswith(HINT)]
        if joined := store.join_projects():
            report.extra["joined"] = joined
        stamps, exported = archive.stamps(), tuple(f"{agent}/" for agent in self.agents)
        paths = [name_of(file) for file in files] + [path for path in stamps if path.startswith(exported)]
        if skipped and not self.agents and not any(stamps.get(path) for path in paths):
            report.problems.append("none of the sources could be read")
        elif _none_of_the_new_was_read(store, files, before, stamps):
            report.problems.append("none of the new or changed sources could be read")
        report.problems += [f"{one.path}: {one.reason}" for one in skipped if one.path.startswith(exported)]
        self.other_projects = gate.finish(reopened.intersection(paths), joined)
        self._name_the_left_out(store, gate.own, set(paths), report)
        if named:
            theirs = {str(one.path) for one in archive.held() if one.folder in self.other_projects}
            archive.projects.pin(named, [path for path in paths if path not in theirs])
            if named not in archive.projects.pinned() and store.state.skipped.get():
                report.problems.append(f"nothing was filed under {named}, since no session's project is admitted")
        return paths + self.archived + graded

    def _noting(self, found: Iterator[Parcel]) -> Iterator[Parcel]:
        """Record which files are opened. A reader cannot, since it may run in another process."""
        self.opened = set()
        for parcel in found:
            self.opened.add(parcel.path)
            yield parcel

    def _take_outcomes(self, store: Store, report: Report) -> list[str]:
        """Add the later outcomes to their sessions, and return the paths of those. A faulty file adds none."""
        outcomes: dict[str, Passage] = {}
        for file in self.outcomes:
            try:
                outcomes |= read_outcomes(file)
            except ValueError as error:
                report.problems.append(f"no outcome was taken from {name_of(file)}: {redact(str(error))}")
        found = store.archive.add_outcomes(outcomes) if outcomes else []
        if left := sum(len(held) != 1 for held in found):
            report.notices.append(f"{count(left, 'outcome')} matched no conversation, or several")
        return [held[0] for held in found if len(held) == 1]

    def _name_the_left_out(self, store: Store, own: set[str], paths: set[str], report: Report) -> None:
        """Report the skipped projects and what is held of excluded folders, and have the store remember those."""
        names, policy = {name for path, name in store.state.skipped.get() if path in paths}, self.home / "policy.json"
        for name in sorted(names - own):
            reason = f"it is not one of this store's projects; to admit it, list it in {policy}"
            report.sources_skipped.append(Skipped(name, reason))
        for name in sorted(names & own):
            report.notices.append(f"several repositories could be {name}, so none was taken; admit the right one")
        held = store.archive.held() if self.exclude else []
        if kept := {one.name for one in held if any(is_inside(at, self.exclude) for at in (one.folder, one.path))}:
            report.notices.append(f"excluded, but held until you `dream forget` them: {', '.join(sorted(kept))}")
        if (names or self.exclude or store.is_taken("policy.json")) and not store.scratch:
            store.update_policy(self.exclude)


def _name_notes(store: Store, named: set[str], report: Report) -> None:
    """Record and announce the files that now count as notes."""
    known = set(store.state.named_notes.get())
    for path in sorted(named - known):
        report.notices.append(f"{path} now counts as your team's word; if it is not, `dream forget` that path")
    store.state.named_notes.set(sorted(known | named))


def _outside_text(store: Store) -> set[str]:
    """Return the text files that an earlier release took in, and that nobody has named. A wiki's documents stay."""
    documents = [] if store.state.has("_coverage.md") else store.documents.all()
    return {str(one.path) for one in documents if not one.title}.difference(store.state.named_notes.get())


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
