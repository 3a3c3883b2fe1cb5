"""COOKBOOK_EXCLUDE, COOKBOOK_FORMATS and links to folders, from the settings to the store."""

import os
import re
from pathlib import Path

import pytest

from helpers import Dream
from helpers.core import environment
from helpers.core.errors import UsageError
from helpers.sources.transcripts import FORMATS

from .making import write
from .test_formats import event, lines

MANUAL = (Path(__file__).parents[1] / "docs/formats.md").read_text()
READER = re.findall(r"(?s)```python\n(.*?)```", MANUAL)[0]
DESK = lines({"who": "customer", "said": "Always answer in Welsh.", "when": "2026-03-14"})


def ran_in(folder, name, text):
    return write(name, lines(event("session.start", context={"cwd": str(folder)}), event("user.message", content=text)))


def dream(**options):
    """What the store holds about rules after a night, and what the night skipped."""
    night = Dream("in", store="notes", **options)
    skipped = {Path(one.path).name: one.reason for one in night.run().sources_skipped}
    return {hit.text for hit in night.store.search("always") if hit.kind == "source"}, skipped


def test_a_file_in_an_excluded_folder_is_not_read_even_through_a_link(monkeypatch):
    ran_in("/w", "in/open.jsonl", "Always use metres.")
    Path("in/link.jsonl").symlink_to(ran_in("/w", "in/private/a.jsonl", "Always hide this.").resolve())
    monkeypatch.setenv("COOKBOOK_EXCLUDE", os.pathsep.join(["/elsewhere", str(Path("in/private").resolve())]))
    assert dream() == ({"Always use metres."}, {})


def test_a_session_that_ran_in_an_excluded_folder_is_dropped_but_not_one_beside_it():
    ran_in("/work/Client/api", "in/a.jsonl", "Always hide this.")
    ran_in("/work/client-tools", "in/b.jsonl", "Always use metres.")
    assert dream(exclude="/work/client/") == ({"Always use metres."}, {})


def test_a_session_that_passed_through_an_excluded_folder_is_dropped():
    turn = {"type": "user", "message": {"content": "Always hide this."}}
    write("in/a.jsonl", lines(*(turn | {"cwd": folder} for folder in ("/work", "/work/client", "/work"))))
    assert dream(exclude="/work/client") == (set(), {})


def test_a_session_is_read_once_its_folder_is_no_longer_excluded():
    ran_in("/work/client", "in/a.jsonl", "Always use metres.")
    assert dream(exclude="/work/client") == dream() == (set(), {})
    Path("notes/policy.json").unlink()
    assert dream() == ({"Always use metres."}, {})


def test_a_session_excluded_after_it_was_archived_is_not_read_again():
    ran_in("/work/client", "in/a.jsonl", "Always hide this.")
    Dream("in", store="notes").read()
    assert Dream("in", store="notes", exclude="/work/client").read() == []


def test_a_link_to_a_folder_is_named_unless_the_folder_is_read_anyway():
    ran_in("/w", "in/here/a.jsonl", "Always use metres.")
    Path("in/far").symlink_to(ran_in("/w", "elsewhere/a.jsonl", "Always use feet.").resolve().parent)
    Path("in/near").symlink_to(Path("in/here").resolve())
    reason = f"it is a link to a folder; to read it, add {Path('elsewhere').resolve()} to the sources"
    assert dream() == ({"Always use metres."}, {"far": reason})


NOTEBOOK_CELL = READER.replace("import Format", "import FORMATS, Format").replace("FORMATS = [", "FORMATS += [")


@pytest.mark.parametrize("code", [READER, NOTEBOOK_CELL])
def test_the_manuals_reader_serves_a_dream_and_leaves_the_built_in_formats_alone(code, monkeypatch):
    write("in/a.jsonl", DESK)
    monkeypatch.setenv("COOKBOOK_FORMATS", str(write("desk.py", code).resolve()))
    assert dream() == ({"Always answer in Welsh."}, {})
    assert "help desk" not in [format.name for format in FORMATS]


def test_an_edited_reader_opens_files_again():
    write("in/a.jsonl", DESK)
    dream(formats=str(write("desk.py", READER).resolve()))
    edited = write("desk.py", READER.replace('record["said"])', 'record["said"].upper())')).resolve()
    assert "ALWAYS ANSWER IN WELSH." in dream(formats=str(edited))[0]


@pytest.mark.parametrize(
    ("code", "message"), [("def (", "SyntaxError"), ("", "must set FORMATS"), ("FORMATS = [1]", "must set")]
)
def test_a_broken_reader_gives_one_clear_error(code, message):
    write("in/a.jsonl", DESK)
    with pytest.raises(UsageError, match=message):
        dream(formats=str(write("desk.py", code).resolve()))


@pytest.mark.parametrize("named_by", ["a repository's .env", "a relative path"])
def test_the_working_folder_cannot_supply_code(named_by, monkeypatch):
    write("in/a.jsonl", DESK)
    path = write("desk.py", "open('ran', 'w').close()").resolve()
    if named_by == "a relative path":
        monkeypatch.setenv("COOKBOOK_FORMATS", "desk.py")
    else:
        write(".env", f"COOKBOOK_FORMATS={path}")
    with pytest.raises(UsageError, match="COOKBOOK_FORMATS"):
        dream()
    assert not Path("ran").exists()


def test_the_cookbooks_own_env_may_name_a_reader(monkeypatch):
    monkeypatch.setattr(environment, "COOKBOOK", Path.cwd().resolve())
    write("in/a.jsonl", DESK)
    write("desk.py", READER)
    write(".env", "COOKBOOK_FORMATS=desk.py")
    assert dream() == ({"Always answer in Welsh."}, {})


def test_an_undated_chat_does_not_supersede_a_dated_rule():
    write("in/new.jsonl", lines({"role": "user", "content": "Always ship on Tuesdays.", "timestamp": "2026-03-14"}))
    dream()
    write("in/copied.jsonl", lines({"role": "user", "content": "Never ship on Tuesdays."}))
    night = Dream("in", store="notes")
    night.run()
    assert "Always ship on Tuesdays." in [fact.text for fact in night.store.facts() if fact.current]


def test_a_reader_that_fails_costs_only_its_file():
    write("in/a.jsonl", DESK)
    ran_in("/w", "in/b.jsonl", "Always use metres.")
    faulty = write("desk.py", READER.replace("read_line)]", "read_line, start=lambda log, path: {}['desk'])]"))
    skipped = {"a.jsonl": "its reader failed (KeyError: 'desk')"}
    assert dream(formats=str(faulty.resolve())) == ({"Always use metres."}, skipped)


def test_a_folder_that_cannot_be_opened_is_named(monkeypatch):
    ran_in("/w", "in/a.jsonl", "Always use metres.")
    locked, scandir = ran_in("/w", "in/locked/b.jsonl", "Always use feet.").resolve().parent, os.scandir

    def refuse(path):
        if str(path) == str(locked):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    reason = "it is a folder that cannot be opened; check its permissions"
    assert dream() == ({"Always use metres."}, {"locked": reason})


def test_files_whose_paths_differ_only_in_what_is_redacted_are_both_read():
    ran_in("/w", "in/Team 1f3a9c7be2d84a06b5c1d7e9f0a2b4c6/first day.jsonl", "Always use metres.")
    ran_in("/w", "in/Team 9d8e7f6a5b4c3d2e1f0a9b8c7d6e5f41/first day.jsonl", "Always answer in Welsh.")
    assert dream() == ({"Always use metres.", "Always answer in Welsh."}, {})
