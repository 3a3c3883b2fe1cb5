"""What `forget` reaches, what it spares, and what it says first."""

import base64
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.core.errors import DreamError, UsageError

from .making import current, dream, everything, session, snapshot, write


@pytest.fixture
def store():
    session("in/a.jsonl", "user: The vault is kestrel.", cwd="/home/ann/acmebank")
    dream()
    session("in/b.jsonl", "user: The vault is osprey.", cwd="/home/ann/acmebank", day="2026-03-04")
    session("in/c.jsonl", "user: The port is 80.", day="2026-03-05")
    dream()
    write("notes/mine.md", "---\nproject: acmebank\n---\nAsk the falconer.\n")
    return Store("notes")


@pytest.mark.parametrize("word", [b"kestrel", b"osprey", b"falconer", b"acmebank", b"vault"])
def test_an_erased_project_leaves_no_byte(store, word):
    store.forget(project="acmebank")
    assert word not in everything("notes")


def test_an_erased_project_is_not_read_again_and_the_others_stay(store):
    store.forget(project="acmebank")
    dream(again=True)
    assert (store.projects(), current(store), store.lint()) == (["shop"], ["The port is 80."], [])


def test_an_erased_project_learns_from_a_new_session(store):
    store.forget(project="acmebank")
    session("in/d.jsonl", "user: The vault is kestrel.", cwd="/home/ann/acmebank", day="2099-01-01")
    dream()
    assert "The vault is kestrel." in current(store, "acmebank")


@pytest.mark.parametrize("step", ["journal.Journal.carry_out", "write.writer.Writer.commit", "write.forget.compact"])
def test_a_forget_that_is_cut_short_is_finished_by_the_next_run(store, step, monkeypatch):
    def stop(*arguments, **options):
        if store.state.forget_is_due.get():
            raise KeyboardInterrupt

    assert b"kestrel" in everything("notes/.dream/reports")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"helpers.memory.{step}", stop)
        store.forget("kestrel")
    assert b"kestrel" not in everything("notes/.dream/reports")
    dream()
    assert b"kestrel" not in everything("notes")


def test_a_project_can_be_moved_to_an_erased_name(store):
    store.forget(project="acmebank")
    store.move("shop", "acmebank")
    dream()
    assert current(store, "acmebank") == ["The port is 80."]


def test_an_erased_name_takes_no_later_note_or_namesake(store):
    store.forget(project="acmebank")
    write("notes/rules.md", "---\nproject: acmebank\n---\n- Always use pnpm. (2026-03-01; said; rule)\n")
    session("in/other.jsonl", "user: The host is alpha.", cwd="/srv/elsewhere/acmebank")
    dream()
    assert current(store, "acmebank") == ["Always use pnpm.", "The host is alpha."]


def test_an_erasure_can_be_repeated(store):
    store.forget(project="acmebank")
    assert store.forget(project="acmebank")["facts"] == 0


def test_a_projects_name_is_not_taken_for_a_word(store):
    with pytest.raises(UsageError, match="--project"):
        store.forget("AcmeBank")


@pytest.mark.parametrize("what", ["2026", "2026-03-05", "said", "project", "dream"])
def test_text_that_the_notes_own_layout_needs_is_refused(store, what):
    with pytest.raises(UsageError, match="dates or layout"):
        store.forget(what)


def test_a_preview_lists_what_would_go_and_changes_nothing(store):
    before = snapshot("notes")
    lines = str(store.preview_forget(project="acmebank")).splitlines()
    assert {"fact in mine.md: Ask the falconer.", "whole source: a", "whole note: acmebank-vault.md"} <= set(lines)
    assert snapshot("notes") == before


def test_text_that_matches_nothing_fails_and_keeps_the_review(store):
    session("in/d.jsonl", "user: The host is alpha.", day="2026-03-06")
    dream(review=True)
    with pytest.raises(DreamError, match="nothing in this store matches"):
        store.forget("kestrell")
    assert store.waiting()


@pytest.mark.parametrize(
    ("what", "written", "telling"),
    [
        ("5550123499", "555 0123-499", "555 0123"),
        ("+44 20 7946 0958", "+442079460958", "79460958"),
        ("+44 20 7946 0958", "?tel=%2B442079460958", "79460958"),
        ("jo.quill@example.org", "?next=%2Fu%3Djo.quill%40example.org", "quill"),
        ("Zoë Quill", "Zo%C3%AB%20Quill", "Quill"),
        ("Zoë Quill", "Zo\\u00eb Quill", "Quill"),
        ("Joan Quill", '"Regards,\\nJoan Quill"', "Quill"),
        ("Joan Quill", '"\\u201cJoan Quill\\u201d"', "Quill"),
        ("Joan Quill", "JoanQuillCV.pdf", "Quill"),
        ("JoanQuill", "joan_quill", "quill"),
        ("Joan Quill", base64.b64encode(b"Joan Quill").decode(), "Sm9hbiBRdWlsb"),
    ],
)
def test_other_spellings_go_too(what, written, telling):
    session("in/a.jsonl", f"user: Look at {written} today.")
    Dream("in", store="notes").run()
    assert telling.encode() in everything("notes")
    Store("notes").forget(what)
    assert telling.encode() not in everything("notes")


@pytest.mark.parametrize(
    ("what", "other"), [("8080", "80.80"), ("Ann Lewis", "Joann Lewis"), ("port 8080", "port 80801")]
)
def test_lookalikes_stay(what, other):
    write("notes/mine.md", f"See {what}.\n\nKeep {other}.\n")
    Store("notes").forget(what)
    assert f"Keep {other}." in Path("notes/mine.md").read_text()


def test_two_notes_that_lose_their_names_both_keep_their_lines():
    write("notes/kestrel.md", "Order paper on Mondays.\n")
    write("notes/osprey.md", "Water the plants.\n")
    Store("notes").forget("kestrel")
    Store("notes").forget("osprey")
    assert current(Store("notes")) == ["Order paper on Mondays.", "Water the plants."]


def test_a_subagent_beside_its_session_goes_with_it_and_anothers_stays():
    session("in/one.jsonl", "user: look into it")
    session("in/agent-1.jsonl", "agent: kestrel is down", isSidechain=True, sessionId="one")
    session("in/agent-2.jsonl", "agent: osprey is up", isSidechain=True, sessionId="two")
    Dream("in", store="notes").run()
    Store("notes").forget("in/one.jsonl")
    assert [word for word in (b"kestrel", b"osprey") if word in everything("notes")] == [b"osprey"]
