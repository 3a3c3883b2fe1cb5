"""`dream check`: what must be current, in the context, or absent."""

import json

import pytest

from helpers import Store
from helpers.cli import main
from helpers.core.errors import UsageError
from helpers.workflow.regression import load_checks, run_checks

from .making import dream, session, write


@pytest.fixture(autouse=True)
def notes():
    session("in/a.jsonl", "user: The port is 80.", "agent: The cache is cold.")
    session("in/b.jsonl", "user: The port is now 8080. The price is $24,500.", day="2026-03-05")
    session("in/c.jsonl", "user: The database is Postgres.", cwd="/home/ann/blog")
    dream()


def faults(text):
    return [check.fault for check in run_checks(Store("notes"), load_checks(write("checks.yaml", text)))]


@pytest.mark.parametrize(
    "text",
    [
        "current: [port is now 8080]",
        "current: PORT  is now `8080`",
        "current: 24,500",
        "current: [cache is cold]",
        "context: [Postgres, 8080]",
        "absent: [port is 80]",
        "absent: [80, $24, 500, post]",
        "not_in_context: [cache is cold]",
        "project: shop\nabsent: [Postgres]",
        "- {project: blog, context: [Postgres]}\n- {project: shop, not_in_context: [Postgres]}",
        "project: blog\ncurrent: [Postgres]\n---\nproject: shop\ncurrent: [8080]",
        '\ufeff{\r\n\t"Current": ["8080"]\r\n}',
    ],
)
def test_checks_that_pass(text):
    assert set(faults(text)) == {""}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("current: [port is 80]", "only in the history"),
        ("context: [port is 80]", "only in the history"),
        ("current: [MySQL]", "no fact says it"),
        ("context: [cache is cold]", "not in the context"),
        ("absent: [cache is cold]", "says: The cache is cold."),
        ("not_in_context: [Postgres]", "says: The database is Postgres."),
        ("project: shop\ncontext: [Postgres]", "no fact says it"),
    ],
)
def test_a_failed_check_says_why(text, fault):
    assert fault in faults(text)[0]


def test_nothing_is_absent_from_an_unknown_project():
    assert "no project 'shoe'" in faults("project: shoe\nabsent: [8080]")[0]


def test_nothing_is_absent_from_a_folder_that_is_no_store(capsys):
    folder = write("logs/a.jsonl", "{}").parent
    assert main(["check", str(write("checks.yaml", "absent: [8080]")), "--store", str(folder)]) == 1
    assert "nothing has been read" in capsys.readouterr().out


def test_a_list_that_is_named_twice_loses_no_check():
    assert faults("current: [MySQL]\ncurrent: [8080]") == ["no fact says it", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no checks"),
        ("current:", "has no checks"),
        ("curent: [8080]", "line 1 has 'curent'"),
        ("- 8080", "line 1 must be under"),
        ("current:\n  - error: no such file", "line 2 must be some text"),
        ("absent: ['']", "must be some text"),
        ("current: [", "could not be read"),
        ("project: shop\nproject: blog\ncurrent: [8080]", "a second project"),
    ],
)
def test_a_file_that_would_check_the_wrong_thing_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        faults(text)


@pytest.mark.parametrize(("text", "code"), [("current: [8080]", 0), ("absent: [8080]", 1), ("nonsense", 2)])
def test_the_exit_code(text, code):
    assert main(["check", str(write("checks.yaml", text)), "--store", "notes"]) == code


def test_the_file_may_come_from_the_settings(monkeypatch, capsys):
    monkeypatch.setenv("COOKBOOK_CHECKS", str(write("checks.yaml", "current: [MySQL]")))
    main(["check", "--store", "notes", "--json"])
    assert [check["fault"] for check in json.loads(capsys.readouterr().out)] == ["no fact says it"]
