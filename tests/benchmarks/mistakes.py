"""What a keyless backtest finds in five real histories, and the lessons that it ends with."""

import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers.dream.backtest import backtest

from .data import SESSIONS, SHARED

TUNED, HELD_OUT = ("chkit", "code-insights"), ("cc-backend", "entire-cli", "git-sync")


def unpacked(name, folder):
    if name in ("entire-cli", "git-sync"):
        return SESSIONS if name == "entire-cli" else SHARED / "transcripts/codex/git-sync"
    with tarfile.open(SHARED / f"histories/{name}.tar.xz") as archive:
        archive.extractall(folder / "logs", filter="data")
    return folder / "logs"


def measure():
    figures = {}
    for name in (*TUNED, *HELD_OUT):
        with TemporaryDirectory() as scratch:
            logs, start = unpacked(name, Path(scratch)), time.process_time()
            result = backtest(logs, project=name)
            seconds = time.process_time() - start
        counts = f"{result.repeats} repeats, {result.covered} covered, {result.unsolved} unsolved, in {seconds:.0f} s"
        figures[f"{name} ({'tuned on' if name in TUNED else 'held out'}), {result.sessions} sessions"] = counts
    return figures
