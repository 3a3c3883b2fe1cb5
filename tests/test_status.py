"""A bad night is recorded, shown by `dream status`, and mentioned in the context."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import Store
from helpers.cli import main
from helpers.memory import nights

from .fake import Platform
from .fake.wire import Refused
from .making import ROOT, everything, model, session, write

NO_CREDIT = Refused(400, "Your credit balance is too low.")


@pytest.fixture(autouse=True)
def platform(monkeypatch):
    session("in/monday.jsonl", "user: The port is 80.")
    platform = Platform(model)
    with platform.serve() as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("COOKBOOK_STORE", os.path.abspath("notes"))
        yield platform


@pytest.fixture
def status(capsys):
    def look():
        capsys.readouterr()
        main(["status", "--json"])
        return json.loads(capsys.readouterr().out)

    return look


def night(*options):
    return main(["run", "in", *options])


def test_a_good_night_and_its_spend(status, capsys):
    night("--json")
    cost = json.loads(capsys.readouterr().out)["cost_usd"]
    night()
    assert status()["last_night"]["state"] == "done"
    assert status()["spend"] == {"days": 30, "runs": 2, "cost_usd": cost}


def test_an_estimate_or_a_night_that_is_not_due_is_no_night(status):
    night()
    night("--estimate")
    night("--if-due")
    assert status()["spend"]["runs"] == 1


def test_a_night_that_dies_keeps_its_cause_and_spend(platform, status):
    platform.faults = [None, NO_CREDIT]
    night()
    assert "credit balance" in status()["failures"][0]
    assert status()["spend"]["cost_usd"] > 0


def test_the_backlog(platform, status):
    platform.faults = [NO_CREDIT]
    night()
    session("in/tuesday.jsonl", "user: The host is alpha.")
    assert status()["backlog"] == {"sources": 1, "passages": 1, "new_files": 1}


def test_what_waits_for_review_is_not_backlog(status):
    night("--review")
    assert (status()["waiting_review"], status()["backlog"]["sources"]) == (1, 0)


def test_a_bad_setting_is_recorded(status, monkeypatch):
    night()
    with monkeypatch.context() as patch:
        patch.setenv("COOKBOOK_BUDGET_USD", "plenty")
        night()
    assert "plenty" in status()["failures"][0]


def test_a_first_night_without_credentials_is_recorded(status, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    night("--engine", "messages")
    assert "needs Claude credentials" in status()["failures"][0]


def test_a_run_that_finds_the_store_busy_is_no_failure(status):
    night()
    with Store("notes").lock():
        night()
    assert status()["failed_nights"] == 0


def test_a_killed_night_is_a_failure(platform, status):
    platform.before["POST messages"] = lambda: child.send_signal(signal.SIGKILL)
    child = subprocess.Popen([sys.executable, "-m", "helpers", "run", "in"])
    child.wait()
    assert status()["failures"] == ["it was killed, or left unfinished"]


def test_the_nightly_job_records_one_night_with_its_cause(platform, status):
    platform.faults = [NO_CREDIT]
    command = [sys.executable, ROOT / "dreaming_nightly.py", os.path.abspath("in")]
    subprocess.run(command, env=os.environ | {"COOKBOOK_ENV_FILE": os.devnull}, capture_output=True)
    assert (status()["failed_nights"], "credit balance" in status()["failures"][0]) == (1, True)


def test_the_warning_lasts_until_a_good_night(platform):
    platform.faults = [NO_CREDIT]
    night()
    assert "`dream status`" in nights.warning("notes")
    night()
    assert nights.warning("notes") == ""


def test_a_failure_that_a_person_watched_gives_no_warning(platform, monkeypatch):
    platform.faults = [NO_CREDIT]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    night()
    assert nights.warning("notes") == ""


@pytest.mark.parametrize("text", ["", "[{", "[1]", '{"a": 1}'])
def test_a_damaged_record_stops_nothing(text):
    write(Path("notes", nights.FILE), text)
    assert (nights.warning("notes"), night()) == ("", 0)


def test_a_refused_session_is_named_and_sent_once(platform, status, capsys):
    platform.faults = ["refusal"] * 2
    night()
    assert "monday was set aside" in capsys.readouterr().err
    assert (night(), len(platform.requests), status()["refused"]) == (0, 2, ["monday"])


def test_again_reads_a_refused_session(platform, status):
    platform.faults = ["refusal"] * 2
    night()
    night("--again")
    assert status()["refused"] == []


def test_forget_reaches_the_record_of_nights_and_refusals(platform):
    platform.faults = ["refusal"] * 2
    night()
    main(["forget", "monday"])
    assert b'"monday' not in everything("notes")


def test_a_night_fails_once_when_all_new_input_is_unreadable():
    night()
    write("in/tuesday.jsonl", '{"kind": "a format of the future"}\n')
    assert [night(), night()] == [1, 0]


def test_one_unreadable_file_beside_a_good_one_fails_no_night():
    night()
    write("in/tuesday.jsonl", '{"kind": "a format of the future"}\n')
    session("in/wednesday.jsonl", "user: The host is alpha.")
    assert night() == 0


def test_the_text_gives_the_cause(platform, capsys):
    platform.faults = [NO_CREDIT]
    night()
    main(["status"])
    assert "Failed runs since the last good one: 1\n  the API refused" in capsys.readouterr().out


@pytest.mark.parametrize("has_facts", [False, True])
def test_the_next_session_is_told(platform, has_facts):
    if has_facts:
        night()
    session("in/tuesday.jsonl", "user: The host is alpha.")
    platform.faults = [NO_CREDIT]
    night()
    hook = [sys.executable, "-m", "helpers", "context", "--hook"]
    told = subprocess.run(hook, input='{"cwd": "/home/ann/shop"}', capture_output=True, text=True).stdout
    assert told.count("Background dreams have been failing") == 1
