"""The nightly job as cron runs it: from another folder, with an empty environment and without `data/`."""

import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest
from filelock import FileLock

from helpers import Dream, Store
from helpers.dream.free_pass import free_pass
from helpers.memory import nights
from helpers.sources.files import find_files

from .fake import Platform
from .making import ROOT, current, dream, everything, model, session, write
from .test_hooks import wait_for_dream
from .test_route import Machine


@pytest.fixture(autouse=True)
def checkout():
    Path("helpers").symlink_to(ROOT / "helpers")
    for name in ("dreaming.ipynb", "knowledge_wiki.ipynb", "dreaming_nightly.py"):
        shutil.copy(ROOT / name, name)


@pytest.fixture
def source():
    return session("in/a.jsonl", "user: Never use port 80.", "user: The port is 81.").resolve()


def nightly(*arguments):
    command = [sys.executable, Path("dreaming_nightly.py").resolve(), *arguments]
    return subprocess.run(command, cwd="/", env={"HOME": str(Path.home())}, capture_output=True, text=True)


def report_of(done):
    return Path(re.search(r"report: (\S+\.html)", done.stdout + done.stderr)[1])


def test_the_job_obeys_the_parameters_cell_and_prints_one_line_with_a_private_report(source):
    notebook = nbformat.read("dreaming.ipynb", as_version=4)
    notebook.cells[1].source += '\nSOURCES, STORE, ENGINE, BUDGET_USD = "in", "notes", "offline", 0'
    nbformat.write(notebook, "dreaming.ipynb")
    with (platform := Platform(model)).serve() as url:
        write(".env", f"ANTHROPIC_BASE_URL={url}\nANTHROPIC_API_KEY=dummy-key-for-tests\nCOOKBOOK_ENGINE=messages\n")
        done = nightly()
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert (platform.requests, current(Store("notes"))) == ([], ["Never use port 80."])
    assert report_of(done).stat().st_mode & 0o077 == 0
    assert b"dummy-key" not in everything("notes")


def test_review_holds_the_changes_and_a_failed_check_fails_the_job(source):
    done = nightly(source, "--review", "--check", write("checks.yaml", "current: [port 80]").resolve())
    assert (done.returncode, current(Store("memory"))) == (1, [])
    assert "A regression check FAILED" in report_of(done).read_text()
    assert "Waiting for review" in report_of(done).read_text()


def test_the_job_runs_the_wiki():
    write(".env", "COOKBOOK_STORE=memory\nCOOKBOOK_EMBEDDING_MODEL=off\n")
    done = nightly("--wiki", write("in/lease.txt", "The rent is $900 a month.").resolve())
    assert (done.returncode, Store("wiki").document_names()) == (0, ["lease.txt"])
    assert "lease.txt" in report_of(done).read_text()


def test_the_sample_runs_on_the_recordings():
    Path("data").symlink_to(ROOT / "data")
    write(".env", "COOKBOOK_SOURCES=in\nCOOKBOOK_STORE=notes\n")
    done = nightly("--sample")
    assert "a model's saved replies" in done.stdout
    headings = re.findall(r"<h[12][^>]*>(.*?)<", report_of(done).read_text())
    assert headings[:5] == ["The notes were updated", "Cost", "Changes", "Rejections", "What the lessons did"]
    assert not Path("notes").exists()


def test_the_report_is_in_no_hidden_folder_and_its_links_lead_to_files(source):
    report = report_of(nightly(source))
    assert not any(part.startswith(".") for part in report.relative_to(Path.cwd()).parts)
    links = re.findall(r'href="(.*?)"', report.read_text())
    assert ["../_index.md" in links, all((report.parent / link).is_file() for link in links)] == [True, True]


def test_git_ignores_the_reports_and_a_forget_deletes_only_them(source):
    report = report_of(nightly(source))
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.run(["git", "check-ignore", "-q", report]).returncode == 0
    mine = write(report.parent / "mine.html", "My own page.")
    for opened in (report, Path("memory/_index.md")):  # as JupyterLab does
        write(opened.parent / f".ipynb_checkpoints/{opened.stem}-checkpoint{opened.suffix}", "Never use port 80.")
    assert not any(file.is_relative_to(report.parent) for file in find_files(["."], Path("other").resolve()))
    Store("memory").forget("Never use port 80")
    assert (b"Never use port 80" in everything("memory"), report.exists(), mine.exists()) == (False, False, True)


def test_without_the_notebook_packages_the_job_names_the_extra():
    write("papermill.py", "raise ModuleNotFoundError('No module named papermill')")
    done = nightly("--sample")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[notebooks]"' in done.stderr


def test_the_job_refuses_without_sources():
    assert (nightly().returncode, Path("memory").exists()) == (2, False)


def test_the_job_refuses_while_another_runs(source):
    with FileLock(Store("memory", create=True).private / "nightly.lock"):
        assert "another nightly run" in nightly(source).stderr


def test_the_job_fails_rather_than_fall_back_to_rules_and_keeps_a_report(source):
    dream(store="memory")
    done = nightly(source)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "built with Claude" in report_of(done).read_text()


def test_a_background_dream_waits_for_all_the_phases_of_the_job():
    def answer(*request):
        is_asked.set()
        return model(*request)

    pause = "import time; time.sleep(4); verified = dream.verify()"
    write("dreaming.ipynb", Path("dreaming.ipynb").read_text().replace("verified = dream.verify()", pause))
    is_asked = threading.Event()
    with Platform(answer).serve() as url, ThreadPoolExecutor() as pool:
        machine = Machine(url, None)
        machine.said("a", "user: The port is 80.")
        machine.env_file()
        shutil.copy(machine.folder / ".env", ".env")
        machine.install()
        job = pool.submit(nightly, machine.logs, "--store", machine.store)
        assert is_asked.wait(60)
        machine.fire("Stop")
        done = job.result()
        assert "sources 0 new" in wait_for_dream(machine.store)
    assert (done.returncode, "facts 1 added" in done.stdout) == (0, True)
    assert [night.ending for night in nights.history(machine.store)] == ["done", "done"]


def test_the_morning_report_shows_what_the_free_passes_wrote(source):
    free_pass(Dream("in", store="memory", engine="offline"), review=False, is_model_due=False)
    page = report_of(nightly(source)).read_text()
    assert ["The notes were updated" in page, "Never use port 80." in page.partition("Free passes")[2]] == [True, True]
