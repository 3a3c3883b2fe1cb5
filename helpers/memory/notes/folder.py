"""The store's folder on disk. Nothing outside it is read or written, and no link is followed."""

import codecs
import errno
import os
import re
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import DreamError
from ...core.types import MORNING_REPORTS

if TYPE_CHECKING:
    from .note import Note

LEDGER, ATTRIBUTES, POLICY = ".dream-ledger", ".gitattributes", "policy.json"
REPORT_NAME = "????-??-??-??????-??????"
CLOCK_TICK = 0.05  # seconds within which two changes may get the same time
_MERGED_FILES = ("*.md", ".dream-*", POLICY)
_NOT_UTF8 = re.compile("[\ud800-\udfff]")  # how Python shows such a byte in a file's name


def is_ledger(path: str) -> bool:
    return bool(re.fullmatch(rf"{LEDGER}(-\d+)?", path))


def text_of(data: bytes) -> str:
    """A store is UTF-8. A stray byte reads as the replacement character, and `bytes_of` puts it back."""
    return data.decode("utf-8-sig", "replace")


def bytes_of(text: str, old: bytes | None) -> bytes:
    """A file's new text, in which the lines that were there before keep their bytes, as does a byte order mark."""
    bom = codecs.BOM_UTF8 if old and old.startswith(codecs.BOM_UTF8) else b""
    text = text.removeprefix("\ufeff")
    if not old or "\ufffd" not in text:
        return bom + text.encode()
    originals = defaultdict(list)  # two lines may differ only in their stray bytes
    for raw in reversed(old.removeprefix(bom).split(b"\n")):
        originals[text_of(raw)].append(raw)
    lines = []
    for line in text.split("\n"):
        lines.append(originals[line].pop() if originals[line] else line.encode())
    return bom + b"\n".join(lines)


def make_private(folder: Path) -> None:
    """Make a folder that git ignores and other accounts cannot read."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with (folder / ".gitignore").open("a") as ignore:
        if not ignore.tell():
            ignore.write("*\n")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = self.inside(".dream")
        self.reports = self.private / "reports"

    def prepare(self) -> bool:
        """Make `.dream/`. False if it cannot be written, by permissions or by an agent's sandbox."""
        try:
            make_private(self.private)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and self.path.is_dir():
                return False
            raise
        return True

    def disposable_files(self) -> list[Path]:
        """Return the runs' reports and logs, and the copies that JupyterLab makes of a report or note that it opens."""
        reports = (self.path / MORNING_REPORTS).rglob(f"{REPORT_NAME}*")
        return [*self.reports.glob("*"), *reports, *self.path.rglob(".ipynb_checkpoints/*-checkpoint.md")]

    @property
    def index_name(self) -> str:
        # Claude Code makes its folder empty, and without a MEMORY.md would load every note's description.
        is_claude_codes = self.path.match(".claude*/projects/*/memory") or self.path.match("projects/-*/memory")
        return "MEMORY.md" if is_claude_codes or (self.path / "MEMORY.md").exists() else "_index.md"

    @property
    def is_in_git(self) -> bool:
        return self.is_taken(ATTRIBUTES) or any((one / ".git").exists() for one in (self.path, *self.path.parents))

    def is_tracked(self) -> bool:
        """Return True if git tracks a file here, or if it may and cannot be asked."""
        import subprocess

        command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "."]
        if self.is_in_git and shutil.which("git"):
            return subprocess.run(command, cwd=self.path, capture_output=True).returncode != 1
        return self.is_in_git

    def merge_rules(self) -> str:
        """`.gitattributes`, telling git to keep both sides' lines. A rule that the team has set is left alone."""
        text = self.read(ATTRIBUTES) or ""
        ruled = {line.split()[0] for line in text.splitlines() if "merge" in line}
        missing = [f"{pattern} merge=union\n" for pattern in _MERGED_FILES if pattern not in ruled]
        if missing and text and not text.endswith("\n"):
            text += "\n"
        return text + "".join(missing)

    def inside(self, path: str) -> Path:
        file = self.path / path
        if file.resolve() != file or not file.is_relative_to(self.path):
            raise DreamError(f"{path} is a link, or leads out of the store, so it is neither read nor written")
        return file

    def is_taken(self, path: str) -> bool:
        return os.path.lexists(self.path / path)

    def read_bytes(self, path: str) -> bytes | None:
        file = self.inside(path)
        return file.read_bytes() if file.is_file() else None

    def read(self, path: str) -> str | None:
        data = self.read_bytes(path)
        return None if data is None else text_of(data)

    def ledger_paths(self) -> list[str]:
        names = os.listdir(self.path) if self.path.is_dir() else []
        return sorted(name for name in names if name.startswith(LEDGER) and is_ledger(name))

    def files(self) -> dict[str, str]:
        """Return the notes, the index and the ledger, by path."""
        texts = {path: self.read(path) for path in (*sorted(self.stamps()), *self.ledger_paths())}
        return {path: text for path, text in texts.items() if text is not None}

    def note(self, path: str) -> "Note":
        from .note import Note  # a hook does without the Markdown parser

        return Note(path, self.read(path) or "")

    def notes(self) -> dict[str, "Note"]:
        return {path: self.note(path) for path in sorted(self.stamps())}

    def stamp(self, path: str) -> str:
        """Return a string that changes whenever this file does, or whenever this folder gains or loses a file."""
        try:
            return _stamp(os.stat(f"{self.path}/{path}"))
        except OSError:
            return ""

    def stamps(self, folders: dict[str, str] | None = None, below: str = "") -> dict[str, str]:
        """Return each note's stamp, and put each folder's in `folders`. One that may be changing still gets none."""
        stamps: dict[str, str] = {}
        with suppress(FileNotFoundError), os.scandir(self.path / below) as entries:
            if folders is not None:
                stat = os.stat(self.path / below)
                folders[below] = _stamp(stat) if time.time() - stat.st_mtime > CLOCK_TICK else "changing"
            for entry in entries:
                if entry.name.startswith(".") or entry.is_symlink() or _NOT_UTF8.search(entry.name):
                    continue
                if entry.is_dir():
                    stamps |= self.stamps(folders, f"{below}{entry.name}/")
                elif entry.name.endswith(".md"):
                    with suppress(FileNotFoundError):  # the agent may be writing here too
                        stamps[below + entry.name] = _stamp(entry.stat())
        return stamps

    def attachments(self) -> list[str]:
        """The files that are not notes, such as pictures."""
        paths: list[str] = []
        for folder, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths += [Path(folder, name).relative_to(self.path).as_posix() for name in names]
        return [path for path in paths if not path.endswith(".md")]

    def put(self, path: str, data: bytes | None) -> None:
        """Replace a file in one step, or with None delete it."""
        file = self.inside(path)
        if data is None:
            file.unlink(missing_ok=True)
        elif data != self.read_bytes(path):
            file.parent.mkdir(parents=True, exist_ok=True)
            _replace(file, data, self.private / "next.tmp")


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def _replace(file: Path, data: bytes, temporary: Path) -> None:
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("wb") as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)
    except OSError as error:
        raise DreamError(
            f"could not write {file}: {error.strerror}. The change is kept; the next run finishes it"
        ) from error
