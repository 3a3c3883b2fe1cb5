"""A store that a release made opens whole, and the formats can change again."""

import errno
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpers import Store, Wiki
from helpers.core.errors import DreamError
from helpers.memory.db import upgrade
from helpers.wiki.pages import NAMED

from .fake import Platform
from .making import current, dream, everything, model, session, snapshot, write
from .released import RELEASES, opened, unpack

DATABASE = "notes/.dream/memory.db"
# A fact of each store, and the one that its latest changeset added.
FACTS = {"dream": ("My indent is tabs.", "The port is 90."), "wiki": ("The fee is 5 percent.", "The headcount is 40.")}


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(params=FACTS)
def kind(request, release):
    unpack(request.param, release)
    return request.param


def run(kind):
    """The requests that one more run makes."""
    platform = Platform(model)
    if kind == "dream":
        dream(platform=platform)
    else:
        Wiki("in", store="notes", client=platform.client()).run()
    return platform.requests


def what_it_holds(folder):
    """Each note's page, facts and links, which a newer layout must not change, and the ledger's older kinds."""
    notes = [(path, note) for path, note in Store(folder).notes().items() if path not in NAMED]  # these list nothing
    held = {path: (note.page, list(note.facts()), note.links()) for path, note in notes if path[0] != "_"}
    return held, [line for line in snapshot(folder)[".dream-ledger"].splitlines() if not line.startswith(b"tied ")]


def on_disk(query):
    with closing(sqlite3.connect(DATABASE)) as db:
        return db.execute(query).fetchall()


def test_opening_raises_the_format_and_changes_no_note(kind, release):
    before = snapshot("notes")
    assert on_disk("PRAGMA user_version") == [({"0.1.0": 1, "0.2.0": 10}[release],)]
    Store("notes")
    assert on_disk("PRAGMA user_version") == [(max(upgrade.MIGRATIONS),)]
    assert snapshot("notes") == before


def test_why_still_quotes(kind):
    (fact,) = Store("notes").why(FACTS[kind][0])
    assert [evidence.quote for evidence in fact.evidence] == [FACTS[kind][0]]


def test_search_still_finds_the_note_and_the_source(kind):
    assert {hit.kind for hit in Store("notes").search(FACTS[kind][0])} >= {"note", "source"}


def test_undo_still_takes_back_the_latest_changeset(kind):
    store = Store("notes")
    store.apply([])
    store.undo()
    assert FACTS[kind][1] in current(store)
    store.undo()
    assert FACTS[kind][1] not in current(store)
    assert FACTS[kind][0] in current(store)


def test_the_waiting_review_applies_as_the_release_would_have(kind):
    Store("notes").apply()
    assert what_it_holds("notes") == what_it_holds("applied")


def test_saved_replies_survive(kind):
    saved = on_disk("SELECT key FROM saved WHERE key GLOB 'reply:*'")
    assert saved
    assert {f"reply:{id}" for id in Store("notes").state.replies} == {key for (key,) in saved}


def test_nothing_is_read_again(kind):
    Store("notes").apply()
    assert run(kind) == []


def test_the_forgotten_string_stays_out(kind):
    Store("notes").apply()
    if kind == "dream":
        session("in/d.jsonl", "user: The gateway is zanzibar77.", day="2026-04-01")
    else:
        write("in/d.md", "# Later\n\nThe gateway is zanzibar77.\n")
    sent = str(run(kind))
    assert "gateway" in sent
    assert b"zanzibar" not in everything("notes") + sent.encode()


def test_a_read_only_store_opens_and_keeps_its_format(kind, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    before = Path(DATABASE).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "mkdir", refuse)  # permissions would not stop root
        store = Store("notes")
    assert store.why(FACTS[kind][0])[0].evidence
    assert len(store.waiting()) == 1
    assert Path(DATABASE).read_bytes() == before


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("release", "step"), [("0.1.0", 10), ("0.1.0", 11), ("0.2.0", 11)])
def test_a_kill_at_the_end_of_a_migration_loses_nothing(kind, step):
    migration = upgrade.MIGRATIONS[step]

    def killed(db):
        migration(db)
        db.execute("DELETE FROM evidence")
        os.kill(os.getpid(), signal.SIGKILL)

    child = os.fork()
    if not child:
        try:
            upgrade.MIGRATIONS[step] = killed
            Store("notes")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert on_disk("PRAGMA user_version") == [(max(number for number in upgrade.MIGRATIONS if number < step),)]
    assert Store("notes").why(FACTS[kind][0])[0].evidence
    Store("notes").apply()
    assert what_it_holds("notes") == what_it_holds("applied")


def test_a_released_decline_undo_move_and_forget_still_hold():
    store = opened("dream", "0.2.0")
    store.apply()
    session("in/blog-again.jsonl", "user: The font is serif.", cwd="/home/ann/blog", day="2026-04-01")
    assert dream().sources_read == 1
    assert current(store, "journal") == ["The font is serif.", "The theme is dark."]
    assert "The region is mars." not in current(store)
    dream(again=True)
    assert [word for word in ("editor", "osprey", "zanzibar") if word in str(store.files())] == []


def test_a_released_undo_can_be_dreamed_again():
    store = opened("dream", "0.2.0")
    assert store.redream()
    dream()
    store.pending()
    store.apply()
    assert "The region is mars." in current(store)


def test_a_released_declined_rule_can_be_said_again():
    opened("dream", "0.2.0").apply()
    session("in/again.jsonl", "user: My editor is ed.", day="2026-04-01")
    dream()
    assert "My editor is ed." in current(Store("notes"))


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_released_store_of_end_users_keeps_them_apart_and_the_erased_one_out(is_clone):
    unpack("chats", "0.2.0")  # its sources, the team's notes among them, have moved since
    Store("notes").apply()
    if is_clone:
        shutil.rmtree("notes/.dream")
    assert dream(notes="in/team.md").threads == []
    store = Store("notes")
    words = ("Elm", "gold", "Oak", "van", "ferret", "chess", "50 euros")
    shown = {user: [word for word in words if word in store.context(user=user)] for user in ("maria", "joe", "lee")}
    assert shown == {"maria": ["Elm", "gold", "50 euros"], "joe": ["Oak", "van", "50 euros"], "lee": ["50 euros"]}
    assert b"ferret" not in everything("notes")
    assert (store.projects(), store.lint()) == (["market"], [])
    assert not Path("notes/_index-end-users.md").exists()


def test_a_newer_ledger_is_refused():
    write("notes/.dream-ledger", "format 99\n")
    with pytest.raises(DreamError, match="newer release"):
        Store("notes").context()


@pytest.mark.parametrize("value", ["ask Zürich77 first", b"ask Z\xc3\xbcrich77 first", '["ask Z\\u00fcrich77 first"]'])
def test_forget_finds_a_table_that_it_was_never_told_of(value):
    store = Store("notes", create=True)
    with store.db:
        store.db.execute("CREATE TABLE later(name PRIMARY KEY, remark) WITHOUT ROWID")
        store.db.execute("INSERT INTO later VALUES('one', ?)", [value])
    store.forget("Zürich77")
    assert "ask forgotten first" in str(store.db.column("SELECT remark FROM later"))
    assert b"rich77" not in everything("notes")


@pytest.mark.parametrize("word", ["applied", "person"])
def test_forgetting_a_word_that_the_database_also_uses_breaks_nothing(word):
    session("in/a.jsonl", "user: The port is 80.", f"agent: I saw {word}.")
    dream()
    store = Store("notes")
    store.forget(word)
    assert store.why("port")[0].evidence[0].speaker == "person"
    session("in/b.jsonl", "user: The host is alpha.", day="2026-03-05")
    dream()
    assert "-- The host is alpha." in store.undo()
