"""Stores that each release made. The make.py beside them says what they hold."""

import tarfile
from pathlib import Path

from helpers import Store

RELEASES = ("0.1.0", "0.2.0")


def unpack(name, release="0.1.0"):
    """Put `in/`, `notes/` and `applied/` in the current folder."""
    with tarfile.open(Path(__file__).parent / release / f"{name}.tar.gz") as archive:
        archive.extractall(filter="data")


def opened(name, release="0.1.0"):
    """The release's store, with its transcripts where it last saw them."""
    unpack(name, release)
    store = Store("notes")
    with store.db:
        for table in ("files", "holds"):
            store.db.execute(f"UPDATE {table} SET path = replace(path, '/elsewhere', ?)", [str(Path.cwd())])
    return store
