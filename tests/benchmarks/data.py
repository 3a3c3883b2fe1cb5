"""Where the real data is, and how to make more of it."""

import os
import re
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("COOKBOOK_SHARED", ROOT.parent / "shared")) / "data"
SESSIONS = SHARED / "transcripts/claude-code/entire-cli"


def histories(folder):
    for path in (SHARED / "histories").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


def multiplied(folder, times):
    """The real sessions `times` over, each copy a year earlier, so that none counts as already read."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(SESSIONS.glob("*.jsonl")):
        text = path.read_bytes()
        for copy in range(times):
            shifted = re.sub(rb'("timestamp":\s*")2026', rb"\g<1>%d" % (2026 - copy), text)
            (folder / f"{copy:02x}{path.name[2:]}").write_bytes(shifted)
    return folder
