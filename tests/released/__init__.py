"""Stores that the released code made. make.py says what they hold."""

import tarfile
from pathlib import Path

from helpers import Store


def unpack(name):
    """Put `in/`, `notes/` and `applied/` in the current folder."""
    with tarfile.open(Path(__file__).parent / f"{name}.tar.gz") as archive:
        archive.extractall(filter="data")


def opened(name):
    """The release's store, with its transcripts where it last saw them."""
    unpack(name)
    store = Store("notes")
    with store.db:
        for table in ("files", "holds"):
            store.db.execute(f"UPDATE {table} SET path = replace(path, '/elsewhere', ?)", [str(Path.cwd())])
    return store
