"""What every format's reader returns, and the limits they share."""

import io
import zipfile
from dataclasses import dataclass, field
from enum import Enum, auto

from ...core.text import printable

MAX_BYTES = 100_000_000
MAX_UNPACKED = 200_000_000
MAX_MARKUP = 50_000_000
MAX_TEXT = 20_000_000
MAX_CELLS = 2_000_000
MAX_DEPTH = 5
MAX_MEMBERS = 10_000


class Kind(Enum):
    """How a text is laid out, which decides how it is cut into passages."""

    VERBATIM = auto()  # typed text, cut into exact slices
    LINES = auto()  # typed text, whose tables' headers may be repeated
    MARKDOWN = auto()  # has # headings and pipe tables
    PAGED = auto()  # `page`s of typed text
    SLIDES = auto()  # unrelated `page`s of Markdown


@dataclass
class Extract:
    """A document as one text, with what its format says about it and the files it holds."""

    text: str = ""
    kind: Kind = Kind.MARKDOWN
    title: str = ""
    date: str = ""
    parties: list[str] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass
class Part:
    """A file inside another: an attachment, an exhibit or an archive's member."""

    name: str
    data: bytes
    filing: Extract | None = None  # the submission's header, for whatever the part does not say itself


def page(label: str, text: str) -> str:
    """A page, slide or sheet. `printable` drops form feeds, so the text cannot forge one."""
    return f"\f{' '.join(label.split())}\n{printable(text)}\n"


def limit(size: int, most: int, unit: str) -> None:
    if size > most:
        raise ValueError(f"oversized: more than {most:,} {unit}")


def open_zip(data: bytes) -> zipfile.ZipFile:
    """An archive within the limits. zipfile never reads past a member's declared size, so those bound the work."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limit(len(archive.infolist()), MAX_MEMBERS, "files in an archive")
    limit(sum(member.file_size for member in archive.infolist()), MAX_UNPACKED, "bytes unpacked")
    return archive
