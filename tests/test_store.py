"""Nothing is lost: hand edits, review, undo and forget."""

import os
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import Dream, Store
from helpers.core.changeset import Changeset
from helpers.core.errors import DreamError, UsageError
from helpers.core.lines import as_text, format_line, parse_line
from helpers.core.merge import merge
from helpers.core.types import Change, Fact, Grade
from helpers.memory.notes.note import Note

from .benchmarks.data import SHARED
from .fake import Platform
from .making import SAMPLE, current, dream, everything, model, session, snapshot, write


def append(path, text):
    with open(path, "ab") as file:
        file.write(text.encode())


@given(st.text(st.sampled_from("a1 `[]()<>!\\#-;—\n中"), min_size=1) | st.just("x (2020-01-01; said by root; rule)"))
def test_any_text_is_one_line_that_reads_back_and_links_nowhere(text):
    fact = Fact(as_text(f"{text} end"), time="2026-01-01", grade="said", who="a;b)", source="s", flags=["volatile"])
    back = parse_line(line := format_line(fact))
    assert (back.id, back.flags, back.grade, back.current) == (fact.id, ["volatile"], "said", True)
    assert "\n" not in line and not Note("a.md", line).links()


LINES = st.lists(st.sampled_from("abcdef"), unique=True)


@given(LINES, LINES, LINES)
def test_a_merge_keeps_what_either_side_added_or_both_kept(base, ours, theirs):
    merged = merge(*("\n".join(lines) for lines in (base, ours, theirs))).split("\n")
    assert set(ours + theirs) - set(base) <= set(merged)


def test_a_persons_bytes_survive_and_undo_restores_them():
    mine = "\ufeff---\r\nname: port\r\nversion: 3.10 # odd\r\nmetadata: {project: shop}\r\n---\r\n"
    mine += "*  My   line  \r\n\r\nThe port is 70.\r\nlast"
    write("notes/port.md", mine)
    before = snapshot("notes")
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    text = Path("notes/port.md").read_bytes().decode()
    assert text.startswith(mine.partition("The port")[0]) and "The port is 70. — superseded" in text
    assert "\n" not in text.replace("\r\n", "") and Store("notes").notes()["port.md"].header.values["version"] == "3.10"
    Store("notes").undo()
    assert snapshot("notes") == before and Store("notes").undo() == ""


@pytest.mark.parametrize("action", ["supersede", "withdraw", "doubt"])
def test_a_line_that_a_change_names_twice_is_retired_once(action):
    write("notes/port.md", "- The port is 70. (2026-03-01; shown)\n")
    store = Store("notes")
    store.refresh()
    (old,) = store.facts()
    new = Fact("The port is 80.", time="2026-03-02", grade=Grade.SHOWN, note="ports")
    store.commit(Changeset([Change(action, new, [old.id, old.id])]))
    assert old.text not in [fact.text for fact in store.facts()]
    assert Path("notes/port.md").read_text().count(old.text) == 1


def test_undo_keeps_what_was_written_since():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    append("notes/shop-port.md", "- mine\n")
    Store("notes").undo()
    assert current(Store("notes")) == ["mine"] and dream().sources_read == 0
    assert dream(again=True).counts["added"] == 1


def test_a_line_written_during_the_run_and_one_inside_the_index_are_kept():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    session("in/b.jsonl", "user: The port is 90.", "user: The host is alpha.", day="2026-03-05")
    run = Dream("in", store="notes", client=Platform(model).client())
    run.read(), run.analyze(), run.organize()
    append("notes/shop-port.md", "- the agent's line\n")
    write("notes/_index.md", Path("notes/_index.md").read_text().replace("## shop", "## shop\nRead ports first."))
    run.apply()
    assert current(run.store) == ["Read ports first.", "The host is alpha.", "The port is 90.", "the agent's line"]


def test_a_deleted_line_is_not_relearned_from_a_session_that_confirmed_it():
    for day in (2, 3):
        session(f"in/{day}.jsonl", "user: The port is 80.", "user: The port name is web.", day=f"2026-03-0{day}")
        dream()
    lines = Path("notes/shop-port.md").read_text().splitlines(keepends=True)
    write("notes/shop-port.md", "".join(line for line in lines if "is 80" not in line))
    dream(again=True), dream(again=True)
    assert current(Store("notes")) == ["The port name is web."]


def test_a_deleted_line_is_not_relearned_and_an_edited_one_loses_its_evidence():
    session("in/a.jsonl", "user: The port is 80.", "user: The port name is web.")
    dream()
    lines = Path("notes/shop-port.md").read_text().splitlines(keepends=True)
    write("notes/shop-port.md", "".join(line.replace("web", "www") for line in lines if "80" not in line))
    dream(again=True)
    (fact,) = Store("notes").why("port")
    assert (fact.text, fact.evidence) == ("The port name is www.", [])


def test_evidence_outlives_the_transcript_and_a_move():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    shutil.rmtree("in")
    os.rename("notes/shop-port.md", "notes/moved.md")
    (fact,) = Store("notes").why("port is 80")
    assert (fact.note, fact.evidence[0].quote, fact.evidence[0].source) == ("moved.md", "The port is 80.", "a")


def test_review_waits_applies_the_chosen_and_does_not_propose_the_rest_again():
    session("in/a.jsonl", "user: The port is 80.", "user: The host is alpha.")
    assert "+- The port is 80." in dream(review=True).diff and snapshot("notes") == {}
    with pytest.raises(UsageError, match="1 to 2"):
        Store("notes").apply([3])
    Store("notes").apply([2])
    dream(again=True)
    assert current(Store("notes")) == ["The host is alpha."]


def test_apply_keeps_what_was_written_while_the_review_waited():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    session("in/b.jsonl", "user: The port is 90.", day="2026-03-05")
    dream(review=True)
    append("notes/shop-port.md", "- mine\n")
    Store("notes").apply()
    assert current(Store("notes")) == ["The port is 90.", "mine"]
    assert Store("notes").waiting() is None


def test_a_grown_note_is_split_and_loses_nothing():
    for night in (1, 2):
        facts = [f"user: The port for service{night}x{n} is {n}." for n in range(400)]
        session(f"in/{night}.jsonl", *facts, day=f"2026-03-0{night}")
        dream()
    store = Store("notes")
    assert (
        len(current(store)) == 800
        and not store.lint()
        and "Continued in [shop-port-part-2](shop-port-part-2.md)" in store.read("shop-port.md")
    )
    assert "service2x0 " in store.read("shop-port.md")


def test_lint_finds_each_fault():
    write("notes/_index.md", "- [[a]]\n- [b](sub/b.md)\n")
    write("notes/a.md", "---\naliases: [Same]\n---\n[[gone]] `[[code]]` [[b]]\npassword: hunter22\n")
    write("notes/sub/b.md", "---\naliases: same\n---\n" + "x " * 11_000)
    write("notes/c.md", "---\na: b: c\n---\n")
    kinds = {
        "dead link",
        "holds a secret",
        "shared alias",
        "over 20 KB",
        "not in the index",
        "front matter is not YAML",
    }
    assert sorted(fault.kind for fault in Store("notes").lint()) == sorted(kinds)


@pytest.mark.parametrize("what", ["zanzibar77", "The host is zanzibar77", "leak", "in/leak.jsonl"])
def test_forget_reaches_every_byte_and_nothing_brings_it_back(what):
    session("in/leak.jsonl", "user: The host is zanzibar77.")
    session("in/b.jsonl", "user: The host is beta.", "user: The port is 80.", day="2026-03-05")
    dream("in/leak.jsonl"), dream()
    store = Store("notes")
    assert store.forget(what)["facts"] == 1
    assert b"zanzibar" not in everything("notes") and current(store) == ["The host is beta.", "The port is 80."]
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    os.utime("in/leak.jsonl")
    dream(again=True), dream(store="clone", again=True)
    while store.undo():
        assert b"zanzibar" not in everything("notes")
    assert b"zanzibar" not in everything("notes") + everything("clone")


def test_a_forgotten_string_stays_out_of_new_sessions_file_names_and_other_peoples_lines():
    write("notes/zanzibar77.md", "Ask about Zanzibar77 first.\nKeep this.\n")
    session("in/a.jsonl", "user: The zanzibar77 flag is on.")
    dream()
    Store("notes").forget("zanzibar77")
    session("in/b.jsonl", "user: The host is zanzibar77.", ("Bash", "ping zanzibar77", "ok"), day="2026-03-05")
    dream(platform=(platform := Platform(model)))
    assert b"zanzibar" not in (everything("notes") + str(platform.requests).encode()).lower()
    assert {"Keep this.", "Ask about forgotten first."} <= set(current(Store("notes"))) and not Store("notes").lint()
    assert "host" not in " ".join(current(Store("notes")))


@pytest.mark.parametrize("what", ["", "a", "the", "this is the"])
def test_forget_refuses_text_that_would_match_everything(what):
    with pytest.raises(UsageError):
        Store("notes", create=True).forget(what)


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_loses_a_line_that_was_not_forgotten(seed):
    chance, store = random.Random(seed), Store("notes", create=True)
    by_hand, forgotten = set(), set()
    for step in range(14):
        action = chance.choice(["dream", "dream", "review", "edit", "edit", "undo", "forget"])
        before, notes = {fact.text for fact in store.facts(history=True)}, sorted(Path("notes").glob("*.md"))
        if action in ("dream", "review"):
            turns = [
                f"{chance.choice(['user', 'agent'])}: The {chance.choice(['port', 'host'])} is v{chance.randrange(4)}x."
                for _ in "ab"
            ]
            session(f"in/{step}.jsonl", *turns, day=f"2026-03-{chance.randrange(1, 28):02}")
            if dream(review=action == "review").state != "applied":
                store.apply(chance.choice([None, [1]]))
        elif action == "edit" and notes:
            lines = (path := chance.choice(notes)).read_text().split("\n")
            by_hand.add(line := f"- The {chance.choice(['port', 'door'])} is mine{step}z.")
            lines.insert(chance.randint(Note("", "\n".join(lines)).body, len(lines) - 1), line)
            write(path, "\n".join(lines))
        elif action == "undo":
            store.undo()
        elif action == "forget" and before:
            store.forget(text := chance.choice(sorted(before)))
            forgotten.add(text)
        store.refresh()
        held = "".join(store.files().values())
        kept = {line[2:] for line in by_hand} | (set() if action == "undo" else before)
        assert [text for text in kept - forgotten if text not in held] == []
        assert [text for text in forgotten if text in held] == []


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
@pytest.mark.parametrize("name", ["recommendarr", "actorforth"])
def test_a_real_claude_code_memory_is_adopted_and_restored(name):
    shutil.copytree(SHARED / "memories/claude-code" / name, "notes", copy_function=shutil.copyfile)
    os.chmod("notes", 0o755)
    before, faults = snapshot("notes"), Store("notes").lint()
    Dream(SAMPLE, store="notes").run()
    after, store = snapshot("notes"), Store("notes")
    assert all(after[path].startswith(text) for path, text in before.items()) and "_index.md" not in after
    assert "](tidewatch-mistakes.md)" in store.read("MEMORY.md") and set(store.lint()) <= set(faults)
    store.undo()
    assert snapshot("notes") == before


def test_memory_md_is_checked_against_transcripts_and_stays_within_what_is_loaded():
    write("notes/MEMORY.md", "# Memory\n- The port is 70.\n" + "".join(f"- line {n}\n" for n in range(180)))
    session("in/a.jsonl", "user: The port is 80.", *(f"user: The topic{n} size is {n}." for n in range(40)))
    dream()
    store = Store("notes")
    assert "The port is 70." not in current(store) and "The port is 70. — superseded" in "".join(store.files().values())
    assert (
        len(store.read("MEMORY.md").splitlines()) <= 200
        and not store.lint()
        and "type: project" in store.read("shop-port.md")
    )


def test_a_newer_format_is_refused():
    Store("notes", create=True).db.execute("PRAGMA user_version = 99")
    with pytest.raises(DreamError, match="newer release"):
        Store("notes")


@pytest.mark.parametrize("by_id", [False, True])
def test_forgetting_a_fact_or_source_spares_lookalikes(by_id):
    session("in/a.jsonl", "user: Never deploy.")
    session(
        "in/b.jsonl",
        "user: Never deploy on Friday.",
        "user: ok",
        "user: Never deploy.",
        cwd="/w/blog",
        day="2026-03-03",
    )
    write("notes/mine.md", "We never deploy from laptops.\n")
    Dream("in", store="notes").run()
    store, before = Store("notes"), snapshot("notes")
    store.forget(next(fact.id for fact in store.facts() if fact.project == "shop") if by_id else "a")
    assert [path for path, text in snapshot("notes").items() if text != before[path] and path[0] != "."] == [
        "shop-preferences.md"
    ]
    assert Dream("in", store="notes", again=True).run().engine == "offline"
    assert current(store, "shop") == ["We never deploy from laptops."]


@pytest.mark.parametrize("what", ["4ec443d0", "4ec443d0-063b-4de3-8ede-e35160c2c1de", "in/old"])
def test_forgetting_a_session_takes_its_subagents(what):
    name = "in/old/4ec443d0-063b-4de3-8ede-e35160c2c1de"
    session(f"{name}.jsonl", "user: look into zanzibar")
    session(f"{name}/subagents/agent-1.jsonl", "agent: zanzibar is down", isSidechain=True)
    Dream("in", store="notes").run()
    Store("notes").forget(what)
    assert b"zanzibar" not in everything("notes")


def test_a_line_added_to_a_new_note_keeps_its_project_through_undo():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    append("notes/shop-port.md", "- Mine. (2026-03-02; said; rule)\n")
    Store("notes").undo()
    assert [(fact.text, fact.project) for fact in Store("notes").facts()] == [("Mine.", "shop")]


def test_a_later_run_adds_to_a_waiting_review_instead_of_applying_it():
    session("in/a.jsonl", "user: The port is 80.")
    dream(review=True)
    session("in/b.jsonl", "user: The host is alpha.", day="2026-03-05")
    assert dream().state == "waiting for review" and snapshot("notes") == {}
    assert Store("notes").apply([1, 2]).counts["added"] == 2 and dream().state == "applied"


def test_a_word_that_is_also_a_folder_forgets_only_the_word():
    session("staging/a.jsonl", "user: Never use yarn.", "user: ok", "user: Never deploy to staging.")
    Dream("staging", store="notes").run()
    Store("notes").forget("staging")
    assert current(Store("notes")) == ["Never use yarn."]


def test_a_forgotten_sources_fact_can_be_said_again_but_a_forgotten_fact_loses_its_echo():
    session("in/a.jsonl", "user: Always deploy with kestrel.")
    Dream("in", store="notes").run()
    Store("notes").forget("in/a.jsonl")
    session(
        "in/b.jsonl",
        "user: Always deploy with kestrel.",
        "agent: Always deploy with kestrel. Got it.",
        day="2026-05-01",
    )
    Dream("in", store="notes").run()
    (fact,) = Store("notes").facts()
    Store("notes").forget(fact.id)
    assert b"kestrel" not in everything("notes")


def test_a_name_that_is_both_a_source_and_a_word_is_not_guessed():
    session("in/Initech.jsonl", "user: hello")
    session("in/b.jsonl", "user: We buy from Initech.", day="2026-03-05")
    Dream("in", store="notes").run()
    with pytest.raises(UsageError, match="both a source and a word"):
        Store("notes").forget("Initech")
