"""Only what a person was shown is applied or declined, and undo and damage lose no night."""

import shutil
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.cli import main
from helpers.core.errors import DreamError, UsageError
from helpers.memory import journal, nights

from .making import current, dream, everything, session, write

PORT, HOST, ZONE = "The port is 80.", "The host is alpha.", "The zone is north."


def waiting(store):
    return {change.number: change.fact.text for change in store.pending(is_shown=False)}


@pytest.fixture
def store():
    """One change was shown, and then a background run found an older session."""
    session("in/b.jsonl", f"user: {PORT}", day="2026-03-05")
    dream(review=True)
    session("in/a.jsonl", f"user: {HOST}", day="2026-03-01")
    dream()
    return Store("notes")


def test_undo_after_a_decline_spares_the_night_before():
    session("in/a.jsonl", f"user: {PORT}")
    dream()
    session("in/b.jsonl", f"user: {HOST}", day="2026-03-05")
    dream(review=True)
    (store := Store("notes")).apply([])
    assert (store.undo(), current(store)) == ("", [PORT])
    store.undo()
    assert current(store) == []


def test_a_change_keeps_its_number(store):
    assert waiting(store) == {1: PORT, 2: HOST}


@pytest.mark.parametrize(("numbers", "applied"), [(None, [PORT]), ([1], [PORT]), ([], [])])
def test_an_unseen_change_is_neither_applied_nor_declined(store, numbers, applied):
    store.apply(numbers)
    assert (current(store), waiting(store)) == (applied, {2: HOST})


def test_a_scheduled_review_shows_nobody_anything(store):
    with nights.watch("notes", unattended=True):
        dream(review=True)
    store.apply()
    assert current(store) == [PORT]


def test_listing_shows_the_rest(store):
    store.pending()
    store.apply()
    assert (current(store), store.waiting()) == ([HOST, PORT], None)


def test_changes_can_be_decided_one_at_a_time_without_reading_again(store):
    store.decline(1)
    assert "transcript-analyzer" not in [thread.role for thread in dream().threads]
    store.approve(2)
    assert dream().sources_read == 0
    dream(again=True, review=True)
    assert (current(store), PORT in waiting(store).values()) == ([HOST], False)


def test_a_number_is_not_used_twice(store):
    store.approve(1)
    with pytest.raises(UsageError, match="was decided"):
        store.approve(1)


def test_a_change_that_has_become_another_is_refused():
    session("in/b.jsonl", f"user: {PORT}", day="2026-03-05")
    dream(review=True)
    session("in/a.jsonl", "user: The port is 70.", day="2026-03-01")
    dream()
    with pytest.raises(DreamError, match="replaced"):
        Store("notes").apply()


@pytest.mark.parametrize("are_deleted", [False, True])
def test_a_run_on_other_sources_keeps_what_waits(store, are_deleted):
    if are_deleted:
        shutil.rmtree("in")
    session("other/c.jsonl", f"user: {ZONE}")
    dream("other")
    assert waiting(store) == {1: PORT, 2: HOST, 3: ZONE}


def test_what_waited_when_something_else_was_forgotten_is_proposed_again(store):
    store.approve(1)
    store.forget(PORT)
    assert store.waiting() is None
    dream(review=True)
    assert list(waiting(store).values()) == [HOST]


def test_a_change_that_was_approved_does_not_wait_again(store):
    store.approve(1)
    dream()
    assert waiting(store) == {2: HOST}


def test_applying_some_names_the_declined(store, capsys):
    store.pending()
    assert main(["apply", "1", "--store", "notes"]) == 0
    assert f"declined: {HOST}" in capsys.readouterr().out


def test_a_declined_fact_stays_out_until_a_person_says_it_again():
    session("in/a.jsonl", "user: My editor is ed.")
    dream(review=True)
    Store("notes").apply([])
    dream(again=True)
    assert current(Store("notes")) == []
    session("in/b.jsonl", "user: My editor is ed.", day="2026-03-09")
    dream()
    assert current(Store("notes")) == ["My editor is ed."]


@pytest.mark.parametrize("is_same_session", [False, True])
def test_declining_a_repeat_leaves_the_fact_free_to_be_confirmed(is_same_session):
    session("in/a.jsonl", f"user: {PORT}")
    dream()
    if not is_same_session:
        session("in/b.jsonl", f"user: {PORT}", day="2026-03-05")
    dream(review=True, again=is_same_session)
    Store("notes").apply([])
    session("in/c.jsonl", f"user: {PORT}", day="2026-04-20")
    dream()
    assert [fact.confirmed for fact in Store("notes").facts()] == ["2026-04-20"]


@pytest.mark.parametrize("what", ["alpha", "in/a.jsonl"])
def test_forget_reaches_a_change_that_was_left_waiting(store, what):
    store.approve(1)
    store.forget(what)
    assert b"alpha" not in everything("notes")


def two_nights():
    session("in/a.jsonl", f"user: {PORT}")
    dream()
    session("in/b.jsonl", f"user: {HOST}", day="2026-03-05")
    dream()
    return Store("notes")


def test_an_undone_night_alone_is_dreamed_again_though_its_transcript_is_gone():
    store = two_nights()
    store.undo()
    Path("in/b.jsonl").unlink()
    assert dream().sources_read == 0
    store.redream()
    assert (dream().sources_read, current(store)) == (1, [HOST, PORT])


@pytest.mark.parametrize("has_run_between", [False, True])
def test_redream_after_an_undo_takes_back_nothing_more(has_run_between):
    store = two_nights()
    main(["undo", "--store", "notes"])
    if has_run_between:
        dream()
    main(["undo", "--redream", "--store", "notes"])
    assert current(store) == [PORT]
    assert (dream().sources_read, current(store)) == (1, [HOST, PORT])


def test_redream_reads_a_session_that_has_grown_since():
    session("in/a.jsonl", f"user: {PORT}")
    dream()
    session("in/a.jsonl", f"user: {PORT}", "agent: Noted.")
    dream()
    main(["undo", "--redream", "--store", "notes"])
    assert current(Store("notes")) == []
    dream()
    assert current(Store("notes")) == [PORT]


def test_a_declined_rule_can_be_typed_again_in_the_same_session():
    session("in/a.jsonl", "user: My editor is ed.")
    dream(review=True)
    Store("notes").apply([])
    session("in/a.jsonl", "user: My editor is ed.", "agent: Noted.", "user: My editor is ed.")
    dream()
    assert current(Store("notes")) == ["My editor is ed."]


def test_a_night_on_other_sources_keeps_the_replies_of_what_waits(store):
    session("other/c.jsonl", "user: Hello.")
    dream("other")
    assert [thread.role for thread in dream(review=True).threads] == ["repeat-finder"]  # it has a new message to see


def test_redream_leaves_an_earlier_undone_night_out():
    store = two_nights()
    store.undo()
    session("in/c.jsonl", f"user: {ZONE}", day="2026-03-07")
    dream()
    main(["undo", "--redream", "--store", "notes"])
    dream()
    assert current(store) == [PORT, ZONE]


def test_undo_stops_at_a_forget(capsys):
    store = two_nights()
    store.forget("port is 80")
    assert (store.undo(), main(["undo", "--store", "notes"]), current(store)) == ("", 1, [HOST])
    assert "a forget is final" in capsys.readouterr().err


def test_undo_waits_for_the_review(capsys):
    store = two_nights()
    session("in/c.jsonl", f"user: {ZONE}", day="2026-03-07")
    dream(review=True)
    assert (store.undo(), main(["undo", "--store", "notes"]), current(store)) == ("", 1, [HOST, PORT])
    assert "waiting for review" in capsys.readouterr().err


def test_the_journal_is_pruned(monkeypatch):
    monkeypatch.setattr(journal, "UNDO_DEPTH", 1)
    store = two_nights()
    assert len(store.db.column("SELECT DISTINCT run FROM edits")) == 1
    assert [bool(store.undo()), bool(store.undo())] == [True, False]


def cut_short(data):
    return data[: len(data) // 2]


def overwritten(data):
    return b"not a database" * 500


def holed(data):
    return data[:40_960] + b"\xff" * 40_960 + data[81_920:]


def damage(how):
    """The damaged store is a copy, which no connection from an earlier night has open."""
    Store("notes").db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree("notes", "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    write("copy/.dream/memory.db", how(Path("copy/.dream/memory.db").read_bytes()))


@pytest.mark.parametrize("how", [cut_short, overwritten, holed])
def test_a_damaged_database_is_rebuilt_at_no_cost_and_the_loss_is_told(how):
    two_nights()
    damage(how)
    report = dream(store="copy")
    assert (report.threads, current(Store("copy"))) == ([], [HOST, PORT])
    assert "undo history" in report.extra["rebuilt"]
    assert Store("copy").why("port")[0].evidence[0].quote == PORT


def test_forget_reaches_the_damaged_file():
    two_nights()
    damage(cut_short)
    Dream("in", store="copy", engine="offline").run()
    Store("copy").forget("alpha")
    assert b"alpha" not in everything("copy")
