"""ZIP archives. Members are read in memory, so nothing is ever written to disk."""

import zipfile
import zlib
from pathlib import PurePosixPath

from .extract import Extract, Part, open_zip


def read_zip(data: bytes) -> Extract:
    archive, extract = open_zip(data), Extract()
    for member in archive.infolist():
        # What is hidden, or was left by macOS or Word, is passed over, as it is in a folder.
        steps = PurePosixPath(member.filename).parts
        if member.is_dir() or any(step.startswith((".", "~$", "__MACOSX")) for step in steps if step != ".."):
            continue
        if member.flag_bits & 1:
            extract.problems.append(f"{member.filename} needs a password")
            continue
        try:
            with archive.open(member) as file:
                extract.parts.append(Part(member.filename, file.read(member.file_size)))
        except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError) as error:
            extract.problems.append(f"{member.filename} could not be unpacked ({error})")
    if extract.problems and not extract.parts:
        raise ValueError(extract.problems[0])
    return extract
