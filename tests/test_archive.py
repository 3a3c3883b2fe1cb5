"""Telling sources apart, reading them again with a newer reader, and redacting again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.core.text import digest
from helpers.core.types import MODEL, Parcel, Passage, Source
from helpers.memory.write import redact_again
from helpers.sources.transcripts import read_transcript

from .fake import Platform
from .making import current, dream, everything, model, session, snapshot, write
from .released import opened


def chat(store, path, *texts):
    """An undated chat. Each key depends on all that came before, as the readers make them."""
    passages = [Passage("person", text, key=digest(*texts[: at + 1])) for at, text in enumerate(texts)]
    file = write(path, json.dumps(texts)).resolve()
    store.archive.take([Parcel(str(file), str(len(texts)), [Source(file.stem, passages)])])


def texts_in(store):
    return store.db.column("SELECT text FROM passages ORDER BY source, seq")


def test_two_chats_with_one_name_and_one_greeting_are_two_sources():
    store = Store("notes", create=True)
    chat(store, "in/a/chat.json", "hi", "Use pnpm.")
    chat(store, "in/b/chat.json", "hi", "Use yarn.")
    store.forget("in/a/chat.json")
    chat(store, "in/c/chat.json", "hi", "Use bun.")
    assert texts_in(store) == ["Use yarn.", "Use bun."]


def test_an_undated_chat_that_moved_and_grew_is_the_same_source():
    store = Store("notes", create=True)
    chat(store, "in/a/chat.json", "hi", "Use pnpm.")
    shutil.rmtree("in/a")
    chat(store, "in/b/chat.json", "hi", "Use pnpm.", "Thanks.")
    assert list(store.archive.documents()) == ["chat"]


@pytest.mark.parametrize(("command", "is_kept"), [("lint docs/intro.md", True), ("lint docs/mine.md", False)])
def test_only_output_about_the_stores_own_notes_is_left_out(command, is_kept):
    write("docs/mine.md", "Mine.\n")
    session("in/a.jsonl", "user: go", ("Bash", command, "walrus line too long", True))
    Dream("in", store="docs").run()
    assert bool(Store("docs").search("walrus")) == is_kept


def test_a_deleted_transcript_is_still_read_by_a_model():
    file = session("in/a.jsonl", "user: The port is 80.")
    Dream("in", store="notes").run()
    file.unlink()
    dream()
    assert current(Store("notes")) == ["The port is 80."]


def test_a_deleted_transcript_is_still_read_beside_team_notes():
    file = session("in/a.jsonl", "user: The port is 80.")
    write("in/team.md", "# Team\n\nWe meet on Mondays.\n")
    Dream("in", store="notes").run()
    file.unlink()
    dream()
    assert "The port is 80." in current(Store("notes"))


def test_a_waiting_change_outlives_its_transcript():
    file = session("in/a.jsonl", "user: The port is 80.")
    dream(review=True)
    file.unlink()
    session("in/b.jsonl", "user: The host is alpha.", day="2026-03-05")
    dream()
    Store("notes").apply([1, 2])
    assert current(Store("notes")) == ["The host is alpha.", "The port is 80."]


# A newer reader


def reworded(passages):
    return [replace(p, text=f"{p.text} (new)") for p in passages]


def relabelled(passages):
    return [replace(p, speaker="relay", ok=None, text=f"<x>{p.text}") for p in passages]


def split(passages):
    return [part for p in passages for part in (p, replace(p, text=f"Also: {p.text}"))]


def thinned(passages):
    return [p for at, p in enumerate(passages) if at in (0, len(passages) - 1) or p.speaker == "person"]


NEWER_READERS = [reworded, relabelled, split, thinned]


def read_again(store, change, folder="in"):
    """Take in the folder as a reader would that gives every passage a new key. Returns the texts left unread."""
    parcels = []
    stamps = store.archive.stamps()
    for file in sorted(Path(folder).resolve().rglob("*.jsonl")):
        sources = list(read_transcript(file, []))
        for source in sources:
            source.passages = [replace(p, key=digest(p.key, p.text, size=16)) for p in change(source.passages)]
        stamp = stamps.get(str(file), "") if file.stem != "grown" else "longer"
        parcels.append(Parcel(str(file), stamp or "new", sources))
    store.archive.take(parcels, readers=99)
    unread = store.archive.unread([parcel.path for parcel in parcels], MODEL, lambda folder: False)
    return [passage.text for source in unread for passage in source]


@pytest.fixture
def released():
    return opened("dream")


@pytest.mark.parametrize("change", NEWER_READERS)
@pytest.mark.parametrize("what", ["phrase", "fact", "source"])
def test_what_was_forgotten_stays_out_of_a_newer_readers_passages(released, change, what):
    released.forget({"phrase": "My indent is tabs", "fact": released.why("indent")[0].id, "source": "a"}[what])
    read_again(released, change)
    read_again(released, change)
    assert b"indent is tabs" not in everything("notes")
    assert b"zanzibar" not in everything("notes")


def test_an_unchanged_transcript_keeps_its_parse_unless_it_is_read_again(monkeypatch):
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    with (store := Store("notes")).db:
        store.db.execute("UPDATE passages SET key = 'old', text = 'As an older reader had it.'")
    monkeypatch.setattr("helpers.workflow.intake.READERS", 99)
    assert (dream().threads, texts_in(store)) == ([], ["As an older reader had it."])
    dream(again=True)
    assert texts_in(store) == ["The port is 80."]


def test_only_what_a_transcript_gained_is_unread():
    session("in/grown.jsonl", "user: The port is 80.", "agent: Noted.")
    dream()
    session("in/grown.jsonl", "user: The port is 80.", "agent: Noted.", "user: The host is alpha.")
    assert read_again(Store("notes"), reworded) == ["The host is alpha. (new)"]


@pytest.mark.parametrize("fork", ["in/a.jsonl", "in/z.jsonl"])
def test_a_fork_does_not_bring_back_its_forgotten_parent(fork):
    session("in/parent.jsonl", "user: The host is kestrel.")
    dream()
    session(fork, "user: The host is kestrel.", "user: The port is 80.")
    dream()
    store = Store("notes")
    store.forget("in/parent.jsonl")
    read_again(store, reworded)
    assert texts_in(store) == ["The port is 80. (new)"]


def test_passages_that_a_file_has_lost_stay():
    session("in/a.jsonl", "user: The port is 80.", "user: The host is alpha.")
    dream()
    session("in/a.jsonl", "user: The port is 80.")
    read_again(store := Store("notes"), reworded)
    assert texts_in(store) == ["The port is 80. (new)", "The host is alpha."]


# Better redaction


@pytest.fixture
def stricter(monkeypatch):
    """Redaction that has learned what a door code is. It knows one only by its label."""

    def redact(text):
        return text.replace("door code is plum4417x", "door code is [REDACTED]")

    def learn():
        monkeypatch.setattr(redact_again, "redact", redact)
        for module in ("store", "write.redact_again"):
            monkeypatch.setattr(f"helpers.memory.{module}.fingerprint", lambda: "next")

    return learn


def test_a_released_store_is_redacted_again_without_a_request(released, stricter):
    released.apply()
    assert b"plum4417x" in everything("notes")
    stricter()
    dream(platform=(platform := Platform(model)), sources="in/c.jsonl")
    assert b"plum4417x" not in everything("notes")
    assert platform.requests == []


def test_a_redacted_fact_keeps_its_evidence(released, stricter):
    stricter()
    released.redact_again()
    (fact,) = released.why("door code")
    assert [evidence.quote for evidence in fact.evidence] == [fact.text] == ["The door code is [REDACTED]."]


def test_review_and_undo_still_work_and_bring_no_secret_back(released, stricter):
    stricter()
    released.redact_again()
    assert released.apply().counts["added"] == 1
    while released.undo():
        assert b"plum4417x" not in everything("notes")
    assert "The port is 80." in current(released)


def test_a_secret_goes_from_where_it_stands_without_its_label(stricter):
    session("in/a.jsonl", "user: The door code is plum4417x.", "agent: I will type plum4417x.")
    dream()
    stricter()
    Store("notes").redact_again()
    assert b"plum4417x" not in everything("notes")


def test_a_saved_reply_is_still_used_after_its_prompt_is_redacted(stricter):
    session("in/a.jsonl", "user: The port is 80.", "agent: So the door code is plum4417x, I see.")
    dream(review=True)
    stricter()
    assert "transcript-analyzer" not in [thread.role for thread in dream(review=True).threads]


def test_a_persons_own_line_keeps_its_bytes(stricter):
    write("notes/mine.md", "The door code is plum4417x.\n")
    before = snapshot("notes")
    stricter()
    Store("notes").redact_again()
    assert snapshot("notes") == before


def test_redacting_again_keeps_what_is_forgotten_forgotten(released):
    released.redact_again()
    assert released.forgotten.scrub("zanzibar77") == "forgotten"
