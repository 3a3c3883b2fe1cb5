"""`python -m tests.benchmarks [PART ...]` prints every figure that the docs quote."""

import os
import platform
import sys
from importlib import import_module

from .data import SHARED

PARTS = [
    "speed",  # first, since a child's peak memory starts at this process's
    "cost",
    "hooks",
    "scale",
    "secrets",
    "lasting",
    "mistakes",
    "retrieval",
    "relay",
    "rival",
]  # the last installs MemPalace, and takes ten minutes

if unknown := set(sys.argv[1:]) - set(PARTS):
    raise SystemExit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
if not SHARED.exists():
    raise SystemExit(f"the benchmarks need the data in {SHARED}; docs/benchmarks.md lists it")
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "COOKBOOK_"))]:
    del os.environ[name]
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n")
    for label, figure in import_module(f"tests.benchmarks.{part}").measure().items():
        print(f"| {label} | {figure} |", flush=True)
