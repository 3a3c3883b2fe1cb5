"""A store that the release made opens whole, and the formats can change again."""

import errno
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpers import Store, Wiki
from helpers.core.errors import DreamError
from helpers.memory.db import migrations
from helpers.memory.notes import ledger

from .fake import Platform
from .making import current, dream, everything, model, session, snapshot, write
from .released import unpack

DATABASE = "notes/.dream/memory.db"
# A fact of each store, and the one that its latest changeset added.
FACTS = {"dream": ("My indent is tabs.", "The port is 90."), "wiki": ("The fee is 5 percent.", "The headcount is 40.")}


@pytest.fixture(params=FACTS)
def kind(request):
    unpack(request.param)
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
    """Each note's page, facts and links, which a newer layout must not change, and the ledger."""
    notes = Store(folder).notes().items()
    held = {path: (note.page, list(note.facts()), note.links()) for path, note in notes}
    return held, snapshot(folder)[".dream-ledger"]


def on_disk(query):
    with closing(sqlite3.connect(DATABASE)) as db:
        return db.execute(query).fetchall()


def test_opening_raises_the_format_and_changes_no_note(kind):
    before = snapshot("notes")
    assert on_disk("PRAGMA user_version") == [(1,)]
    Store("notes")
    assert on_disk("PRAGMA user_version") == [(max(migrations.MIGRATIONS),)]
    assert snapshot("notes") == before


def test_why_still_quotes(kind):
    (fact,) = Store("notes").why(FACTS[kind][0])
    assert [evidence.quote for evidence in fact.evidence] == [FACTS[kind][0]]


def test_search_still_finds_the_note_and_the_source(kind):
    assert {hit.kind for hit in Store("notes").search(FACTS[kind][0])} >= {"note", "source"}


def test_undo_still_takes_back_the_latest_changeset(kind):
    store = Store("notes")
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
@pytest.mark.parametrize("step", list(migrations.MIGRATIONS)[1:])
def test_a_kill_at_the_end_of_a_migration_loses_nothing(kind, step):
    migration = migrations.MIGRATIONS[step]

    def killed(db):
        migration(db)
        db.execute("DELETE FROM evidence")
        os.kill(os.getpid(), signal.SIGKILL)

    child = os.fork()
    if not child:
        try:
            migrations.MIGRATIONS[step] = killed
            Store("notes")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert on_disk("PRAGMA user_version") == [(max(number for number in migrations.MIGRATIONS if number < step),)]
    assert Store("notes").why(FACTS[kind][0])[0].evidence
    Store("notes").apply()
    assert what_it_holds("notes") == what_it_holds("applied")


def test_the_ledger_is_versioned_apart_from_the_database(monkeypatch):
    def rename(entries):
        entries["model"] |= entries.pop("claude", set())

    write("notes/.dream-ledger", "format 1\nclaude abc\n")
    monkeypatch.setattr(ledger, "MIGRATIONS", [rename])
    assert ledger.ledger_with(Store("notes").folder) == "format 2\nmodel abc\n"


def test_a_newer_ledger_is_refused():
    write("notes/.dream-ledger", "format 99\n")
    with pytest.raises(DreamError, match="newer release"):
        Store("notes").archive.ledger()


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
    assert "-- The port is 80." in store.undo()
