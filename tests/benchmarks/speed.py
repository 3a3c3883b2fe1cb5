"""Whole processes, offline, best of three, through each way in."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .data import ROOT, SESSIONS, SHARED, histories

PYTHON, DREAM = [sys.executable], [sys.executable, "-m", "helpers"]
KEYLESS = {"COOKBOOK_ENGINE": "offline", "COOKBOOK_EMBEDDING_MODEL": "off"}
BARE = """import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.jsonl'):
    for line in path.open():
        try: json.loads(line)
        except ValueError: pass"""
# Each format's library and nothing else: no places, tables or redaction.
CONVERT = """import pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.*'):
    if path.suffix == '.pdf':
        import pypdfium2; [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    elif path.suffix in ('.htm', '.html'):
        import html_to_markdown; html_to_markdown.convert(path.read_text(errors='replace'))
    elif path.suffix == '.docx':
        import docx; [paragraph.text for paragraph in docx.Document(path).paragraphs]
    elif path.suffix == '.xlsx':
        import openpyxl; [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
    else:
        path.read_text()"""
IN_PYTHON = "import sys, helpers; helpers.{}(sys.argv[1], store=sys.argv[2]).run()"


def timed(command, fresh=None, times=3):
    """Seconds and peak megabytes. `fresh` is a store to remove before each try."""
    results = []
    for _ in range(times):
        shutil.rmtree(fresh, ignore_errors=True) if fresh else None
        start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(list(map(str, command)), cwd=ROOT, env=os.environ | KEYLESS, **quiet)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        results.append((time.perf_counter() - start, usage.ru_maxrss / 1000))
    return min(results)


def notebook(name, store, **parameters):
    return [
        *PYTHON,
        "-m",
        "papermill",
        name,
        f"{store}.ipynb",
        *(word for pair in (parameters | {"STORE": store}).items() for word in ("-p", *pair)),
    ]


def measure():
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        inputs = {
            "sample": ROOT / "data/sessions",
            "24 MB": SESSIONS,
            "the histories": histories(Path(scratch, "logs")),
        }
        for name, folder in inputs.items():
            bare, _ = timed([*PYTHON, "-c", BARE, folder])
            ways = {
                "notebook": notebook("dreaming.ipynb", store, SOURCES=folder),
                "nightly": [*PYTHON, "dreaming_nightly.py", folder, "--store", store],
                "Python": [*PYTHON, "-c", IN_PYTHON.format("Dream"), folder, store],
            }
            others = ", ".join(f"{way} {timed(command, store, times=1)[0]:.1f} s" for way, command in ways.items())
            seconds, memory = timed([*DREAM, "run", folder, "--store", store], store)
            figures[f"Dream, {name}"] = (
                f"command {seconds:.2f} s ({seconds / bare:.1f} × bare `json.loads`, {memory:.0f} MB); {others}"
            )
        commands = {
            "run, nothing new": ["run", folder],
            "run --if-due, not due": ["run", folder, "--if-due"],
            "run --tidy": ["run", "--tidy"],
            "context": ["context", "--project", "chkit"],
            "status": ["status"],
            "search": ["search", "unknown flag"],
            "why": ["why", "lint"],
            "lint": ["lint"],
            "ask": ["ask", "how do I run the tests?"],
            "forget": ["forget", "CLICKHOUSE_HOST"],
        }
        for name, arguments in commands.items():
            figures[f"`{name}`, the histories' store"] = (
                f"{timed([*DREAM, *arguments, '--store', store], times=1 if name == 'forget' else 3)[0] * 1000:,.0f} ms"
            )
        figures["`backtest`, the histories"] = f"{timed([*DREAM, 'backtest', folder], times=1)[0]:.0f} s"
        corpora = {"sample": ROOT / "data/dataroom"} | {
            name: SHARED / "documents" / name for name in ("maud/corpus", "financebench/pdfs", "edgar-html", "office")
        }
        for name, folder in corpora.items():
            convert, _ = timed([*PYTHON, "-c", CONVERT, folder])
            book, _ = timed(notebook("knowledge_wiki.ipynb", store, DOCS=folder), store, times=1)
            python, _ = timed([*PYTHON, "-c", IN_PYTHON.format("Wiki"), folder, store], store, times=1)
            seconds, _ = timed([*DREAM, "wiki", folder, "--store", store], store)
            figures[f"Wiki, {name}"] = (
                f"command {seconds:.2f} s (bare text {convert:.2f} s); notebook {book:.1f} s, Python {python:.1f} s"
            )
    return figures
