"""A web server's threads share one Store, and answer users while a dream writes."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.core.users import user_key
from helpers.memory.notes.folder import Folder

from .making import write

USERS = 12


def night(day=2):
    for user in range(USERS):
        said = {"content": f"Always leave my parcels of day{day} at shed{user}x.", "timestamp": f"2026-03-0{day}"}
        write(f"in/{day}-{user}.jsonl", json.dumps({"role": "user", "user_id": f"u{user}", **said}))
    Dream("in", store="notes", engine="offline").run()


def whose(store, user):
    """The users whose words this user is shown, in the context, by a search and by `why`."""
    name = f"u{user}"
    shown = store.context(user=name), repr(store.search("parcels", user=name)), store.explain("parcels", user=name)
    return [set(map(int, re.findall(r"shed(\d+)x", text))) for text in shown]


@pytest.mark.parametrize("scratch", [False, True])
def test_each_user_gets_their_own_words(scratch):
    night()
    store, users = Store("notes", scratch=scratch), list(range(USERS)) * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda user: whose(store, user), users)) == [[{user}] * 3 for user in users]


def test_each_user_gets_their_own_words_while_dreams_rewrite_the_notes():
    night()
    store = Store("notes")

    def serve(user):
        return all(whose(store, user) == [{user}] * 3 for _ in iter(dreams.done, True))

    with ThreadPoolExecutor(4) as pool:
        dreams = pool.submit(lambda: [night(day) for day in (3, 4)])
        assert list(pool.map(serve, range(3))) == [True] * 3
    assert dreams.exception() is None
    assert "day4" in store.context(user="u0")


def test_a_reader_answers_while_a_run_holds_the_database_and_leaves_out_a_deleted_line():
    night(2), night(3)
    store, note = Store("notes"), Path(f"notes/{user_key('u0')}-preferences.md")
    with closing(sqlite3.connect("notes/.dream/memory.db")) as run:
        run.execute("BEGIN IMMEDIATE")
        write(note, re.sub(r"- .*day2.*\n", "", note.read_text()))
        shown = store.context(user="u0") + repr(store.search("parcels", user="u0", within="notes"))
    assert set(re.findall(r"day\d", shown)) == {"day3"}


def test_a_reader_looks_at_no_other_users_note_and_still_sees_each_edit(monkeypatch):
    monkeypatch.setattr("helpers.memory.notes.folder.CLOCK_TICK", 0)
    night()
    store, looked, stamp = Store("notes"), [], Folder.stamp
    store.refresh()
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "stamp", lambda folder, path: looked.append(path) or stamp(folder, path))
        patch.delattr(Folder, "stamps")
        whose(store, 0)
    assert {path for path in looked if path.startswith("user-")} == {f"{user_key('u0')}-preferences.md"}
    with open(f"notes/{user_key('u0')}-preferences.md", "a") as note:
        note.write("- The bell is broken. (2026-03-03; said)\n")
    assert "bell is broken" in store.context(user="u0")
    write("notes/team/hours.md", "- We close at six. (2026-03-03; said)\n")
    assert "close at six" in store.context(user="u0")
