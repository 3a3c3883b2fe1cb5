"""COOKBOOK_OFF: no memory for a session, in or out. A hook lists the session in a file above its transcript."""

import os
from pathlib import Path

LIST = ".dream-off"  # not in a store, since it must hold for every store that reads these transcripts


def is_off() -> bool:
    return os.environ.get("COOKBOOK_OFF", "").strip().lower() not in ("", "0", "false", "no")


def keep_out(names: set[str], folder: Path) -> None:
    """List the files and folders of these names as never to be read, anywhere under this folder."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    new = names - _listed(folder)
    with (folder / LIST).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}\n" for name in new)


def without_off(files: list[Path]) -> list[Path]:
    """Return the files that are not listed, and are in no listed folder."""
    names = set().union(*map(_listed, {folder for file in files for folder in file.parents}))
    return [file for file in files if names.isdisjoint(map(bare_name, file.parts))]


def bare_name(name: str) -> str:
    """Return a name without its suffixes, which change when an agent compresses the file."""
    return name.partition(".")[0]


def _listed(folder: Path) -> set[str]:
    text = (folder / LIST).read_text("utf-8-sig") if os.path.isfile(folder / LIST) else ""
    return set(text.splitlines()) - {""}
