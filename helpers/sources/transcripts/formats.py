"""The formats of transcripts that are JSON, and how a user's own are loaded."""

import runpy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import UsageError
from ...core.types import Json
from . import chat, chatgpt, claude_ai, claude_code, codex, copilot, cursor, gemini, opencode, otel, pi
from .log import Log


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Json], bool]  # is this record of the format?
    read: Callable[[Log, Json], None]  # put one record into the log
    whole_session: bool = False  # each record is a session, not a line of one
    chat: bool = False  # it may hold several conversations, each with its end user
    start: Callable[[Log, Path], None] | None = None  # take from the file's path what the records do not say
    assemble: Callable[[Log, Iterable[Json]], Iterable[Json]] | None = None  # rearrange the records before reading


FORMATS = [
    Format("Gemini CLI", gemini.matches, gemini.read, whole_session=True, start=gemini.start, assemble=gemini.replay),
    Format("Copilot CLI", copilot.matches, copilot.read),
    Format("Claude Code", claude_code.matches, claude_code.read),
    Format("Codex", codex.matches, codex.read),
    Format("pi and OpenClaw", pi.matches, pi.read),
    Format("Cursor", cursor.matches, cursor.read, start=cursor.start),
    Format("OpenCode", opencode.matches, opencode.read, whole_session=True),
    Format("ChatGPT", chatgpt.matches, chatgpt.read, whole_session=True, chat=True),
    Format("Claude.ai", claude_ai.matches, claude_ai.read, whole_session=True, chat=True),
    Format("OpenTelemetry", otel.matches, otel.read, chat=True, assemble=otel.conversations),
    Format("chat messages", chat.matches, chat.read, chat=True),
]


def load_formats(path: Path) -> list[Format]:
    """Run a Python file, and return the formats that it lists as FORMATS or, like a notebook's cell, adds to ours."""
    built_in = list(FORMATS)
    try:
        listed = runpy.run_path(str(path)).get("FORMATS", [])
        formats = [format for format in listed if format not in built_in]
    except Exception as error:
        raise UsageError(f"COOKBOOK_FORMATS: {path} could not be run ({type(error).__name__}: {error})") from error
    finally:
        FORMATS[:] = built_in
    if not formats or not all(isinstance(format, Format) for format in formats):
        raise UsageError(f"COOKBOOK_FORMATS: {path} must set FORMATS to a list of Format objects")
    return formats


def recognise(records: list[Json], formats: list[Format]) -> Format:
    """The first format to match, trying each record in turn."""
    objects = [record for record in records if isinstance(record, dict)]
    for record in objects:
        for format in formats:
            try:
                if format.matches(record):
                    return format
            except (AttributeError, LookupError, TypeError):  # a record that lacks what it looks for is not its own
                continue
    keys = f"JSON with the keys {', '.join(list(objects[0])[:6])}" if objects else "no JSON object in it"
    raise ValueError(f"unknown format: {keys}")
