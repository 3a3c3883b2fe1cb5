"""`--if-due` and `--background`: a dream that a hook starts, in a process of its own that outlives the agent."""

import os
import sys
import zlib
from argparse import Namespace

from ..core.errors import UsageError
from ..memory import due

LOG = os.path.join(".dream", "reports", "background.log")  # among the reports, which `forget` clears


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


def start(arguments: Namespace, argv: list[str]) -> int:
    """Returns at once. The dream's output goes to the store's log, in place of the last one's."""
    if not arguments.store or not arguments.sources:
        raise UsageError("--background needs the sources and --store on the command line")
    store, sources = os.path.expanduser(arguments.store), [os.path.expanduser(path) for path in arguments.sources]
    schedule = f"-{zlib.crc32(os.fsencode(os.pathsep.join(sources))):08x}"
    try:
        if not (arguments.if_due and due.why_not_due(store, sources, schedule)):
            due.stamp(store, f"dreamed{schedule}")  # now, so that one which fails is not tried again after every turn
            _detach([word for word in argv if word not in ("--background", "--if-due")], os.path.join(store, LOG))
    except OSError as error:
        print(f"dream: no dream this time: {error}", file=sys.stderr)  # as a failure, it would show after every turn
    return 0


def _detach(argv: list[str], log: str) -> None:
    import subprocess
    from pathlib import Path

    # -P and the path make this the package that runs, whatever the current folder holds.
    package = Path(__file__).parents[1]
    search = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    os.makedirs(os.path.dirname(log), 0o700, exist_ok=True)
    with open(log, "wb") as output:
        subprocess.Popen(
            [sys.executable, "-P", "-m", package.name, *argv],
            env=os.environ | {"PYTHONPATH": search},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
