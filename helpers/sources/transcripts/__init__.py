"""Reads a transcript, whose format is recognised by its content. docs/formats.md shows how to add one."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...core.settings import Settings
from ...core.text import decode, digest
from ...core.types import Source
from ..files import Excluded, excluded_folders, is_inside, name_of
from . import containers, conversations, team_notes, text_export
from .formats import FORMATS, Format, load_formats, recognise
from .log import Log, text_of
from .records import LARGEST_RECORD, read_records

__all__ = ["FORMATS", "Format", "Log", "TranscriptReader", "read_transcript", "text_of"]

_JSON = re.compile(r'\s*(?:\[\s*(?:\{|\]\s*\Z)|\{\s*")')
_UUID = re.compile(r"([0-9a-f]{8})-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}")


@dataclass(frozen=True)
class TranscriptReader:
    """Call it with a file and a list for problems, to get the file's sessions, redacted and condensed."""

    formats: Sequence[Format] = ()  # tried before FORMATS
    exclude: Sequence[Path | str] = ()
    user_from: str = ""  # a dotted field, "folder" or "file"
    version: str = ""  # changes with the three above, so that files are read again
    notes: Container[str] | None = None  # the text files that are the team's notes; None for any that it is given

    @classmethod
    def from_settings(cls, settings: Settings, exclude: Sequence[str] = ()) -> "TranscriptReader":
        formats, code = [], ""
        if settings.formats:
            path = Path(settings.formats).expanduser()
            if not path.is_absolute():  # a hook runs in any folder, and must not run that folder's code
                raise UsageError(f"COOKBOOK_FORMATS must be a full path, not {settings.formats}")
            formats, code = load_formats(path), path.read_bytes().hex()
        exclude, user_from = exclude or excluded_folders(settings.exclude), settings.user_from.strip()
        # The word has files read again that were read when only chats got their users.
        version = digest(code, user_from and f"user {user_from}", *exclude) if code or user_from or exclude else ""
        if settings.outcomes:  # an earlier release kept no conversation's id
            version = digest(version, "outcomes")
        return cls(formats, exclude, user_from, version)

    def __call__(self, path: Path, problems: list[str]) -> Iterator[Source]:
        """ValueError says why the file holds no sessions."""
        with path.open("rb", buffering=2**18) as file:
            start = file.read(16384)
            head = start.decode(json.detect_encoding(start), "replace")
            file.seek(0)
            if not head.strip():
                raise ValueError("the file is empty")
            if start.startswith(containers.FIRST_BYTES):
                yield from self._sources(path, containers.unpack(path, start, problems), problems)
            elif _JSON.match(head) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
                yield from self._sources(path, [(path.stem, read_records(file, problems))], problems)
            else:
                is_named = self.notes is None or name_of(path) in self.notes
                yield from self._with_users(path, _text(path, head, problems, is_named))

    def _with_users(self, path: Path, sources: Iterable[Source]) -> Iterator[Source]:
        """Give the sessions of a text export their end user. Notes have no lineage, and no user."""
        for source in sources:
            if source.lineage and self.user_from:
                if self.user_from not in conversations.FROM_PATH:
                    raise ValueError(f"a text export has no {self.user_from} (COOKBOOK_USER_FROM), so it was not read")
                source.user = conversations.FROM_PATH[self.user_from](path)
            yield name_people(source)

    def _sources(self, path: Path, parts: Iterable[containers.Part], problems: list[str]) -> Iterator[Source]:
        kept = left_out = False
        for name, records in parts:
            for log in self._logs(path, name, records, problems):
                if any(is_inside(folder, self.exclude) for folder in {log.session.folder, *log.folders}):
                    left_out = True
                elif log.session.passages:
                    kept = True
                    log.session.folders = sorted(log.folders - {""})
                    yield name_people(log.source())
        if left_out and not kept:
            raise Excluded

    def _logs(self, path: Path, name: str, records: Iterable[Any], problems: list[str]) -> Iterator[Log]:
        """Yield one log for each session in these records."""
        records = ({"messages": record} if isinstance(record, list) else record for record in records)
        first = list(islice(records, 20))
        format = recognise(first, [*self.formats, *FORMATS])
        records = chain(first, records)
        id, name = (uuid[0], uuid[1]) if (uuid := _UUID.search(name)) else (name, name)
        if format.assemble:
            records = format.assemble(Log(name, problems=problems), records)
        sessions: Iterable[Any] = ([record] for record in records) if format.whole_session else [records]
        if format.chat:
            sessions = conversations.split(records, self.user_from, format.whole_session)
        for number, session in enumerate(sessions, 1):
            log = Log(name if number == 1 else f"{name}-{number}", problems=problems)
            log.session.conversation = id if number == 1 else ""
            if format.start:
                format.start(log, path)
            if format.chat:
                conversations.read_chat(log, format.read, session, self.user_from, path)
            elif self.user_from:
                turns = conversations.turns_of(session, self.user_from)
                conversations.read_chat(log, format.read, turns, self.user_from, path)
            else:
                log.feed(format.read, session)
                conversations.suggest(log, (field for one in first if isinstance(one, dict) for field in one))
            yield log


read_transcript = TranscriptReader()


def name_people(source: Source) -> Source:
    """Name the person in each passage: the end user, or the name in the log, or the owner of the home folder."""
    home = re.match(r"(?:[A-Za-z]:)?[/\\](?:Users|home)[/\\]([^/\\]+)", source.folder)
    for passage in source.passages:
        if passage.speaker == "person":
            passage.name = source.user or passage.name or (home[1] if home else "")
        if source.user:  # the same words from two users are two messages
            passage.key = digest(source.user, passage.key, size=16)
    return source


def _text(path: Path, head: str, problems: list[str], is_named: bool) -> Iterator[Source]:
    exported = text_export.SESSION.search(head[:2000].replace("\r", "\n"))
    if not exported:
        team_notes.check_is_notes(path, head, is_named)
    if path.stat().st_size > LARGEST_RECORD:
        raise ValueError(f"a text file is limited to {LARGEST_RECORD // 10**6} MB")
    text = re.sub(r"\r\n?", "\n", decode(path.read_bytes()))
    return text_export.read_export(text, problems) if exported else team_notes.read_notes(text, path, problems)
