"""Runs a notebook through papermill, without its lessons, and writes the morning report.

    0 1 * * *  /path/to/.venv/bin/python /path/to/dreaming_nightly.py

An argument wins over the notebook's parameters cell, which wins over the environment and the `.env` beside this file.
"""

import argparse
import json
import logging
import os
import sqlite3
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

try:
    import nbformat
    import papermill
    from filelock import FileLock

    from helpers.core.environment import environment
    from helpers.core.errors import BusyError, DreamError, UsageError
    from helpers.core.redact import redact, redact_all
    from helpers.core.settings import Settings
    from helpers.core.text import printable
    from helpers.core.types import Json
    from helpers.memory.nights import watch
    from helpers.memory.store import Store
    from helpers.notebook.recipes import DREAMING, SAMPLE, WIKI, Recipe, choose
    from helpers.show.view import View, dated, line, page
except ModuleNotFoundError as error:
    sys.exit(f'dreaming FAILED: {error}; in the cookbook\'s folder, run pip install ".[notebooks]"')

HERE = Path(__file__).resolve().parent
RECORDED = "There is no key, so this replayed a model's saved replies. On your own data, it would learn far less.\n"


def read_arguments(argv: list[str] | None) -> tuple[Recipe, Json]:
    """The notebook to run, and the parameters that the arguments set."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="files, folders or an agent_... id")
    parser.add_argument("--store", dest="STORE", metavar="DIR", type=_absolute)
    parser.add_argument("--notes", dest="NOTES", metavar="PATH", type=_absolute, help="your team's own notes")
    parser.add_argument("--engine", dest="ENGINE")
    parser.add_argument("--budget", dest="BUDGET_USD", metavar="USD")
    parser.add_argument("--review", dest="REVIEW", action="store_const", const=True, help="hold the changes")
    parser.add_argument("--check", dest="CHECKS", metavar="FILE", type=_absolute, help="regression checks to run")
    parser.add_argument("--wiki", action="store_true", help="run knowledge_wiki.ipynb in place of dreaming.ipynb")
    parser.add_argument("--sample", action="store_true", help="run the sample afresh, in a scratch store")
    arguments = parser.parse_args(argv)
    recipe = WIKI if arguments.wiki else DREAMING
    given = {name: value for name, value in vars(arguments).items() if name.isupper() and value is not None}
    if arguments.wiki and arguments.NOTES:
        raise UsageError("--notes is for dreaming; name a wiki's documents as sources")
    if arguments.sample:
        if arguments.sources or arguments.STORE:
            raise UsageError("--sample has its own sources and store")
        given = {recipe.parameter: SAMPLE, "STORE": "", "CHECKS": "", "PROJECT": "", "REVIEW": False} | given
    elif arguments.sources:
        given[recipe.parameter] = [_absolute(one) if os.path.exists(one) else one for one in arguments.sources]
    return recipe, given | {"NIGHTLY": True}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def read_notebook(recipe: Recipe) -> tuple[Any, Json]:
    """The notebook without its lessons, and what its parameters cell sets."""
    values: Json = {}
    try:
        notebook = nbformat.read(recipe.notebook, as_version=4)
        (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
        exec(cell.source, values)  # the store must be known, and locked, before a kernel starts
    except Exception as error:
        raise UsageError(f"the parameters cell of {recipe.notebook} could not be run: {error}") from error
    notebook.cells = [cell for cell in notebook.cells if "lesson" not in cell.metadata.get("tags", [])]
    return notebook, values


def execute(notebook: Any, parameters: Json) -> tuple[Json, str]:
    """The executed notebook, and why it stopped if it did."""
    failure = ""
    with tempfile.TemporaryDirectory() as folder:
        # This very interpreter, whatever kernels are installed and whatever is on PATH.
        kernel, executed = Path(folder, "kernels/dreaming/kernel.json"), Path(folder, "report.ipynb")
        kernel.parent.mkdir(parents=True)
        python = [sys.executable, "-Xfrozen_modules=off"]  # or older kernels warn, and cron mails the warning
        argv = [*python, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=CRITICAL"]
        kernel.write_text(json.dumps({"argv": argv, "display_name": "dreaming", "language": "python"}))
        os.environ.update(JUPYTER_PATH=folder, IPYTHONDIR=folder)
        try:
            papermill.execute_notebook(notebook, str(executed), parameters, kernel_name="dreaming", progress_bar=False)
        except papermill.PapermillExecutionError as error:
            failure = error.evalue or error.ename
        except RuntimeError as error:  # the kernel died, or never started
            failure = str(error)
        result = redact_all(json.loads(executed.read_text(encoding="utf-8")))
    result["metadata"]["kernelspec"] = notebook.metadata.kernelspec | {"name": "python3"}
    return result, failure


def morning_report(executed: Json, failure: str) -> View:
    """What the cell tagged `summary` displayed, or else why the run did not get that far."""
    for cell in executed["cells"]:
        shown = [output["data"] for output in cell.get("outputs", []) if "text/html" in output.get("data", {})]
        if shown and "summary" in cell["metadata"].get("tags", []):
            return View("".join(shown[0]["text/html"]), "".join(shown[0]["text/plain"]))
    if failure:
        return line("The run FAILED", "h1") + dated(datetime.now()) + line(failure)
    return line("The notebook ran, but no cell tagged summary showed a report")


def run(notebook: Any, parameters: Json, folder: str) -> str:
    """Keep the report and the executed notebook, whether or not the run succeeds. Returns the line to print."""
    executed, failure = execute(notebook, parameters)
    store, report = Store(folder, create=True), morning_report(executed, failure)
    summary = report.text
    copy = store.keep_report(".ipynb", json.dumps(executed), is_visible=True)
    report += line(f"The executed notebook is {copy.name}, beside this page.")
    report += line("JupyterLab blocks the links on a page like this one, but opens those in that notebook.")
    path = store.keep_report(".html", page(report), is_visible=True)
    if failure:
        raise DreamError(f"{failure} (report: {path})")
    return f"{summary}; notes: {store.path}; report: {path}"


def night(recipe: Recipe, given: Json) -> str:
    notebook, values = read_notebook(recipe)
    values |= given
    named = Settings().changed(store=values.get("STORE")).store
    options = {"engine": values.get("ENGINE"), "budget_usd": values.get("BUDGET_USD")}
    if given.get(recipe.parameter) == SAMPLE:
        choose(recipe, SAMPLE, named, True, **options)  # a wrong setting is refused before a kernel starts
        summary = run(notebook, given, recipe.scratch)
        label = RECORDED if summary.startswith("recorded") else ""
        return f"{what_was_learned(Store(recipe.scratch))}\n\n{label}{summary}"
    with watch(named or recipe.store or environment().get("COOKBOOK_STORE", "memory"), unattended=True):
        _, settings = choose(recipe, values.get(recipe.parameter), named, True, **options)
        store = Store(settings.store, create=True)
        try:
            # The notebook frees the store between its phases, so the hooks' runs take turns with the whole job.
            with FileLock(store.private / "nightly.lock", timeout=0), FileLock(store.private / "turn", mode=0o600):
                return run(notebook, given, settings.store)
        except TimeoutError:
            raise BusyError(f"another nightly run is dreaming into {store.path}") from None


def what_was_learned(store: Store) -> str:
    facts = store.facts(history=True)
    current = [f"- {fact.text}" for fact in facts if fact.current]
    stale = [f"- {fact.text}" for fact in facts if not fact.current]
    return "\n".join(["Learned from the sample:", *current, "", "Moved to history when it went stale:", *stale])


def main(argv: list[str] | None = None) -> int:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        recipe, given = read_arguments(argv)
        os.chdir(HERE)  # cron starts anywhere
        if os.path.exists(".env"):  # it is the user's own, wherever the package is installed
            os.environ.setdefault("COOKBOOK_ENV_FILE", str(HERE / ".env"))
        print(night(recipe, given))
    except (DreamError, OSError, sqlite3.Error) as error:
        print("dreaming FAILED:", *redact(printable(str(error))).split(), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
