"""Starts a dream or the free pass when one is due, in a process of its own that outlives the agent."""

import os
import re
import sys
import zlib
from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..core.errors import UsageError
from ..memory import due

if TYPE_CHECKING:
    from .route import Route

LOG = os.path.join(".dream", "reports", "background.log")  # among the reports, which `forget` clears
PASS_LOG = os.path.join(".dream", "reports", "free-pass{}.log")  # one for each schedule
OUTDATED = f"hooks from 0.2.0 send nothing to a model; {due.INSTALL_AGAIN}"


def is_due(store: str, sources: list[str], as_json: bool) -> bool:
    """Return True if a dream is due, or else say why not."""
    if reason := due.why_not_due(os.path.expanduser(store), [os.path.expanduser(source) for source in sources]):
        say_not_due(reason, as_json)
    return not reason


def say_not_due(reason: str, as_json: bool) -> None:
    print(f"dream: not due: {reason}", file=sys.stderr)
    if as_json:
        import json

        lists = ("sources_skipped", "recurred", "failures", "notices", "threads")
        counts = {"sources_read": 0, "facts": {"added": 0, "superseded": 0, "rejected": 0}}
        report = {"engine": "none", "state": "not due", **{name: [] for name in lists}, **counts}
        print(json.dumps(report | {"estimate_usd": 0, "cost_usd": 0}))


def after_turn(folder: str, route: "Route", has_ended: bool) -> None:
    """Start the installed dream if it is due, or else the free pass."""
    schedule = schedule_of(route.sources)
    # A session without the owner's key only reports that, once a day, and leaves the dream to the next that has it.
    own = schedule if os.environ.keys() >= route.own_keys.keys() else f"{schedule}-keyless"
    if not has_ended and not due.why_not_due(route.store, route.sources, own):
        for name in {own, f"{schedule}-keyless"}:
            due.stamp(route.store, f"dreamed{name}")  # now, so that one which fails is not tried after every turn
        _detach(".cli.worker", [folder, "dream"], os.path.join(route.store, LOG), folder)
    elif has_ended or not due.is_recent(route.store, f"passed{schedule}"):  # some sessions stay open for days
        due.stamp(route.store, f"passed{schedule}")
        _detach(".cli.worker", [folder, "pass"], os.path.join(route.store, PASS_LOG.format(schedule)), folder)


def start(arguments: Namespace, argv: list[str]) -> int:
    """Start `dream run --background`, and return at once. Its output goes to the store's log."""
    from ..core.environment import PLAIN, REFUSAL
    from .route import SYSTEM

    if not arguments.store or not arguments.sources:
        raise UsageError("--background needs the sources and --store on the command line")
    store, sources = os.path.expanduser(arguments.store), [os.path.expanduser(path) for path in arguments.sources]
    environ = dict(os.environ)
    if arguments.if_due:  # a hook from 0.2.0, whose environment is that of any session
        environ = {name: value for name, value in environ.items() if name in PLAIN or re.fullmatch(SYSTEM, name)}
        if arguments.engine != "offline" or "COOKBOOK_ENV_FILE" in os.environ:  # that file may hold exclusions
            environ[REFUSAL] = OUTDATED
    try:
        if not (arguments.if_due and due.why_not_due(store, sources, schedule_of(sources))):
            due.stamp(store, f"dreamed{schedule_of(sources)}")
            words = [word for word in argv if word not in ("--background", "--if-due")]
            _detach("", words, os.path.join(store, LOG), ".", environ)
    except OSError as error:
        print(f"dream: no dream this time: {error}", file=sys.stderr)  # as a failure, it would show after every turn
    return 0


def schedule_of(sources: list[str]) -> str:
    return f"-{zlib.crc32(os.fsencode(os.pathsep.join(sources))):08x}"


def _detach(module: str, argv: list[str], log: str, folder: str, environ: Mapping[str, str] = os.environ) -> None:
    import subprocess
    from pathlib import Path

    package = Path(__file__).parents[1]
    os.makedirs(os.path.dirname(log), 0o700, exist_ok=True)
    with open(log, "ab") as output:  # an earlier process may still write here, and the last line must be the latest
        output.truncate(0)
        subprocess.Popen(
            [sys.executable, "-P", "-m", package.name + module, *argv],
            env={**environ, "PYTHONPATH": str(package.parent)},  # with -P, this is the package that runs
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
