"""What travels through git: quotes, deletions, forgets, and the record of what was read."""

import gc
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
import yaml

from helpers import Dream, Store
from helpers.cli import main
from helpers.core.types import Evidence
from helpers.core.users import user_key
from helpers.memory.notes.quotes import Quote
from helpers.memory.write import writer

from .fake import Platform
from .making import ROOT, current, dream, model, session, snapshot, write
from .test_merging import clones, commit, git, keyless, night, pull, shared

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

PORT, NAME, SECRET = "The port is 80.", "The port name is web.", "The port code is kestrel77."
SCOPES = {"shop": "shop", "blog": "blog", user_key("mia"): "mia", user_key("lee"): "lee"}


def held(name):
    """Every byte of a clone but git's own."""
    gc.collect()  # a connection that closes meanwhile takes its log with it
    files = [file for file in Path(name).rglob("*") if file.is_file() and ".git" not in file.parts]
    return b"\n".join(str(file).encode() + file.read_bytes() for file in files)


def chat(path, user, *said, day="2026-03-02"):
    turns = [{"role": "user", "content": one, "user_id": user, "timestamp": f"{day}T12:00:00Z"} for one in said]
    write(path, "".join(json.dumps(turn) + "\n" for turn in turns))


def delete_line(name, text):
    for note in Path(name).glob("*.md"):
        write(note, "".join(line for line in note.read_text().splitlines(True) if not line.startswith(f"- {text}")))


def pull_keeping_deleted_notes(name, other):
    """The one conflict that git reports: one clone deleted a whole note, to which the other added."""
    try:
        pull(name, other)
    except subprocess.CalledProcessError as error:
        assert set(re.findall(r"CONFLICT \((.*?)\)", error.stdout)) == {"modify/delete"}
        commit(name)


def rewording(system, prompt, schema):
    reply = model(system, prompt, schema)
    for fact in reply.get("facts", ()):
        fact["text"] = fact["text"].replace(" is ", " is now ")
    return reply


# Quotes


def test_a_teammate_sees_the_quote():
    shared(PORT)
    (evidence,) = Store("b").why("port")[0].evidence
    assert (evidence.quote, evidence.source, evidence.speaker) == (PORT, "a1", "person")


def test_a_travelling_quote_is_short():
    shared(f"The port is {'very ' * 50}high.")
    assert len(Store("b").why("port")[0].evidence[0].quote) <= 200


def test_quotes_outlast_a_merge_and_a_move_in_another_clone():
    shared(PORT)
    night("a", 2, NAME)
    night("b", 3, "The host is alpha.")
    pull("b", "a")
    Store("b").move("shop", "market")
    assert [bool(fact.evidence) for fact in keyless("b").why("is")] == [True] * 3
    assert "deleted" not in Path("b/.dream-ledger").read_text()


def test_an_end_user_sees_only_their_own_quotes():
    clones("a", "b")
    chat("in-a/mia.jsonl", "mia", NAME)
    dream("in-a", "a")
    write("a/general.md", "- The port is 80. (2026-03-02; said; source staff)\n")
    known = Quote.of(Store("a").why(PORT)[0], Evidence("a private remark", "k", "staff", "", "person", ""))
    write("a/.dream-quotes", f"{Path('a/.dream-quotes').read_text()}{known}\n")
    commit("a")
    pull("b", "a")
    assert Store("b").why(PORT, everyone=True)[0].evidence == [known.evidence]
    assert {fact.text: bool(fact.evidence) for fact in Store("b").why("port", user="mia")} == {PORT: False, NAME: True}


def test_an_erased_user_goes_from_the_clone_that_holds_their_chats():
    clones("a", "b")
    chat("in-a/1.jsonl", "mia", SECRET, "I keep an osprey.")
    dream("in-a", "a")
    commit("a")
    pull("b", "a")
    Store("b").forget(user="mia")
    commit("b")
    pull("a", "b")
    keyless("a")
    assert [word for word in (b"kestrel", b"osprey") if word in held("a")] == []


# Deleted lines


@pytest.mark.parametrize("answer", [model, rewording])
@pytest.mark.parametrize("has_run", [False, True])
def test_a_fresh_clone_does_not_relearn_a_deleted_line(answer, has_run):
    session("in/a.jsonl", f"user: {PORT} {NAME}")
    dream()
    delete_line("notes", PORT)
    if has_run:
        dream()
    shutil.rmtree("notes/.dream")
    dream(answer=answer, again=True)
    assert {"80" in text for text in current(Store("notes"))} == {False}


def test_a_deleted_line_that_a_merge_kept_is_taken_out_again():
    shared(NAME, PORT)
    delete_line("a", PORT)
    keyless("a")
    commit("a")
    night("b", 2, "The port range is wide.")
    pull("b", "a")
    assert PORT in current(Store("b"))
    assert current(keyless("b")) == [NAME, "The port range is wide."]


def test_a_line_that_a_person_puts_back_stays_in_every_clone():
    shared(NAME, PORT)
    delete_line("a", PORT)
    keyless("a")
    git("a", "checkout", "shop-port.md")
    keyless("a")
    commit("a")
    pull("b", "a")
    assert PORT in current(keyless("b"))


def test_a_deleted_fact_can_be_said_again():
    shared(PORT, NAME)
    delete_line("a", PORT)
    night("a", 2, "The host is alpha.")
    session("in-a/later.jsonl", f"user: {PORT}", day="2099-01-01")
    dream("in-a", "a")
    commit("a")
    pull("b", "a")
    assert PORT in current(keyless("b"))


# Undone nights


def undone_after_a_push(*theirs):
    shared(PORT)
    night("a", 2, "The port is 90.", NAME)
    pull("b", "a")
    night("b", 3, *theirs)
    Store("a").undo()


@pytest.mark.parametrize("theirs", ["The port range is wide.", NAME])
@pytest.mark.parametrize("merger", "ab")
def test_an_undone_night_that_a_merge_kept_goes_from_both_clones(merger, theirs):
    undone_after_a_push(theirs, "The port owner is ops.")
    commit("a")
    if merger == "b":
        pull("b", "a")
        night("b", 4, "The port speed is high.")
    pull("a", "b")
    keyless("a")
    commit("a")
    night("b", 5, "The port zone is east.")
    pull("b", "a")
    found = current(keyless("b"))
    assert {PORT, theirs, "The port owner is ops."} <= set(found)
    assert "The port is 90." not in found


def test_a_checkout_takes_back_an_undo_for_good():
    undone_after_a_push("The port range is wide.")
    git("a", "checkout", ".")
    keyless("a")
    commit("a")
    pull("a", "b")
    assert current(keyless("a")) == ["The port is 90.", NAME, "The port range is wide."]


def test_an_undone_night_that_is_dreamed_again_outlasts_a_merge():
    undone_after_a_push("The port range is wide.")
    Store("a").redream()
    night("a", 4, "The host is alpha.")
    pull("a", "b")
    assert {"The port is 90.", NAME} <= set(current(keyless("a")))


# Forgetting


@pytest.mark.parametrize("what", ["kestrel77", SECRET, "a1", "id"])
@pytest.mark.parametrize(("forgetter", "other"), ["ab", "ba"])
def test_a_forget_reaches_a_clone_that_pulls(what, forgetter, other):
    shared(SECRET)
    night(other, 2, PORT)  # next to the line, so the merge keeps it
    store = Store(forgetter)
    store.forget(store.why(SECRET)[0].id if what == "id" else what)
    commit(forgetter)
    pull(other, forgetter)
    assert Store(other).search("kestrel77") == []
    assert b"kestrel" not in held(other)
    assert current(keyless(other)) == [PORT]


def test_a_forget_reaches_the_forgetters_own_merge_and_a_fresh_clone():
    shared(SECRET)
    night("b", 2, PORT)
    Store("a").forget("kestrel77")
    commit("a")
    pull("a", "b")
    git(".", "clone", "a", "fresh")
    for name in ("a", "fresh"):
        assert current(Store(name)) == [PORT]
        assert b"kestrel" not in held(name)


def test_a_forget_reaches_the_history_that_names_the_fact():
    shared("The port code is old.")
    night("a", 2, SECRET)
    pull("b", "a")
    night("b", 3, PORT)
    delete_line("b", SECRET)
    write("b/kept.md", "---\nproject: shop\n---\n" + Store("b").history()[0].line)
    commit("b")
    Store("a").forget("kestrel77")
    commit("a")
    pull("b", "a")
    keyless("b")
    assert b"kestrel" not in held("b")


def test_a_forgotten_line_that_comes_back_alone_goes_again_and_the_review_stays():
    shared(SECRET, PORT)
    Store("a").forget("kestrel77")
    session("in-a/new.jsonl", "user: The host is alpha.", day="2026-03-05")
    dream("in-a", "a", review=True)
    git("a", "checkout", "shop-port.md")
    assert Store("a").search("kestrel77") == []
    assert len(Store("a").pending()) == 1


def test_an_erased_project_takes_what_only_a_teammate_had():
    shared(PORT)
    night("b", 2, "The vault is osprey.")
    session("in-b/blog.jsonl", "user: The theme is dark.", cwd="/home/ann/blog")
    write("b/policy.json", '{"projects": ["blog"]}')
    dream("in-b", "b")
    commit("b")
    Store("a").forget(project="shop")
    commit("a")
    pull_keeping_deleted_notes("b", "a")
    assert current(keyless("b")) == ["The theme is dark."]
    assert b"osprey" not in held("b")


def hook(store, capsys, monkeypatch, **event):
    sent = json.dumps({"cwd": "/home/ann/shop"} | event).encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sent)))
    main(["context", "--hook", "--store", store])
    return capsys.readouterr().out


@pytest.mark.parametrize("event", [{}, {"prompt": "What is the port code, and the port?"}])
@pytest.mark.parametrize("is_dreaming", [False, True])
def test_no_reader_serves_what_a_teammate_forgot(event, is_dreaming, capsys, monkeypatch):
    shared(SECRET)
    night("b", 2, "The port code owner is ops.")
    Store("a").forget("kestrel77")
    commit("a")
    with Store("b").lock() if is_dreaming else nullcontext():
        pull("b", "a")
        served = hook("b", capsys, monkeypatch, **event)
        assert ("ops" in served, "kestrel" in served + Store("b").context()) == (True, False)


def erased_in_a():
    """Both clones know Mia. Before it hears of her erasure, `b` dreams one more of her chats."""
    clones("a", "b")
    chat("in-a/1.jsonl", "mia", PORT)
    dream("in-a", "a")
    commit("a")
    pull("b", "a")
    chat("in-b/2.jsonl", "mia", "The bird is osprey.", day="2026-03-04")
    dream("in-b", "b")
    commit("b")
    Store("a").forget(user="mia")
    commit("a")


@pytest.mark.parametrize(("merger", "other"), ["ab", "ba"])
def test_an_erased_user_does_not_return_with_a_pull(merger, other):
    erased_in_a()
    pull(merger, other)
    git(".", "clone", merger, "fresh")
    for name in (merger, "fresh"):
        assert "osprey" not in Store(name).context(user="mia")
        assert [word for word in (b"osprey", b"bird") if word in held(name)] == []


def test_an_erased_users_earlier_chat_is_not_read_and_a_later_one_is():
    erased_in_a()
    chat("in-a/3.jsonl", "mia", "The pet is ferret.", day="2026-03-05")
    now = {"role": "user", "content": NAME, "user_id": "mia", "timestamp": time.time() + 1}
    write("in-a/4.jsonl", json.dumps(now))
    dream("in-a", "a", platform=(platform := Platform(model)))
    assert b"ferret" not in held("a") + str(platform.requests).encode()
    commit("a")
    pull("b", "a")
    assert current(Store("a")) == current(Store("b")) == [NAME]


def test_the_ledger_cannot_confirm_a_guess_at_a_forgotten_word():
    shared(SECRET)
    fact = Store("a").why(SECRET)[0]
    Store("a").forget("kestrel77")
    assert fact.id not in str(snapshot("a")[".dream-ledger"])


def test_a_checkout_does_not_take_back_a_forget():
    shared(SECRET, PORT)
    Store("a").forget("kestrel77")
    git("a", "checkout", ".")
    keyless("a")
    assert b"kestrel" not in held("a")


def test_a_forgotten_quote_that_comes_back_alone_goes_again():
    shared(SECRET, PORT)
    Store("a").forget("kestrel77")
    git("a", "checkout", ".dream-quotes")
    Store("a").search("port")
    assert b"kestrel" not in held("a")


def test_an_erasure_reaches_a_clone_that_knows_the_project_by_an_earlier_name():
    shared(PORT)
    night("b", 2, "The vault is osprey.")
    Store("a").move("shop", "market")
    Store("a").forget(project="market")
    commit("a")
    pull_keeping_deleted_notes("b", "a")
    keyless("b")
    assert b"osprey" not in held("b")


def test_a_teammate_with_the_same_transcripts_does_not_bring_an_undone_night_back():
    shared(PORT)
    night("a", 2, NAME)
    Store("a").undo()
    commit("a")
    pull("b", "a")
    assert (dream("in-a", "b").threads, current(Store("b"))) == ([], [PORT])


# Checkouts


def test_a_move_that_a_checkout_discarded_is_made_again():
    shared(PORT)
    Store("a").move("shop", "market")
    git("a", "checkout", ".")
    git("a", "clean", "-f")
    night("a", 2, NAME)
    assert current(Store("a"), "market") == [PORT, NAME]


def discarded_nights():
    shared(PORT)
    for day, said in ((2, "The port is 90."), (3, "The host is alpha.")):
        session(f"in-a/{day}.jsonl", f"user: {said}", day=f"2026-03-0{day}")
        dream("in-a", "a")
    git("a", "checkout", ".")
    Store("a").search("port")


def test_discarded_nights_are_restored_at_no_cost():
    discarded_nights()
    assert dream("in-a", "a").threads == []
    assert current(Store("a")) == ["The host is alpha.", "The port is 90."]
    commit("a")
    pull("b", "a")
    assert dream("in-a", "b").sources_read == 0


def test_a_night_that_the_journal_no_longer_has_is_read_again(monkeypatch):
    monkeypatch.setattr(writer, "UNDO_DEPTH", 1)
    discarded_nights()
    assert dream("in-a", "a").sources_read == 1
    assert current(Store("a")) == ["The host is alpha.", "The port is 90."]


def test_a_visit_to_an_older_branch_changes_nothing():
    shared(PORT, SECRET)
    git("a", "branch", "old")
    Store("a").forget("kestrel77")
    night("a", 2, NAME)
    git("a", "switch", "old")
    Store("a").search("port")
    assert git("a", "status", "--porcelain") == ""
    git("a", "switch", "main")
    assert (dream("in-a", "a").threads, current(Store("a"))) == ([], [PORT, NAME])


def test_a_models_discarded_reading_of_what_rules_had_read_is_restored():
    clones("a")
    session("in-a/a.jsonl", f"user: {PORT}", "user: Always use pnpm.")
    keyless("a")
    commit("a")
    dream("in-a", "a")
    git("a", "checkout", ".")
    git("a", "clean", "-f")
    assert dream("in-a", "a").threads == []
    assert PORT in current(Store("a"))


# CI


def test_the_ci_recipe_reads_each_session_once_while_its_branch_waits():
    recipe = re.search(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/store.md").read_text())[1]
    script = yaml.safe_load(recipe)["jobs"]["dream"]["steps"][-1]["run"]

    def run_after(said):
        if said:
            session(f"origin/transcripts/{len(said)}.jsonl", f"user: {said}")
        commit("origin")
        shutil.rmtree("runner", ignore_errors=True)
        git(".", "clone", "origin", "runner")
        github = {"GITHUB_SHA": git("origin", "rev-parse", "HEAD").strip(), "GITHUB_STEP_SUMMARY": "/dev/stdout"}
        env = os.environ | github | {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}"}
        assert subprocess.run(["bash", "-ec", script], cwd="runner", env=env | {"ANTHROPIC_API_KEY": ""}).returncode
        with Platform(model).serve() as url:
            env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url}
            out = subprocess.check_output(["bash", "-ec", script], cwd="runner", env=env, text=True)
        return int(re.search(r"sources (\d+) new", out)[1]), "Review the changes" in out

    clones()
    assert run_after("The tool is pnpm.") == (1, True)
    assert run_after("The day is Friday.") == (1, True)
    git("origin", "merge", "memory-updates")
    git("origin", "branch", "-d", "memory-updates")
    assert run_after("") == (0, False)
    assert current(Store("origin/notes")) == ["The day is Friday.", "The tool is pnpm."]


# Everything together


class Team:
    """Two clones. Each fact's last word names its scope, and is said only once."""

    def __init__(self, seed):
        self.chance, self.step = random.Random(seed), 0
        self.removed = set()  # by a person's own choice: deleted, undone or forgotten
        self.forgotten = {"a": set(), "b": set()}  # as far as each clone has heard
        write("origin/policy.json", '{"projects": ["shop", "blog"]}')
        clones("a", "b")

    def word(self, scope):
        self.step += 1
        return f"{scope}x{self.step}z"

    def words(self, name):
        """The words that stand in a fact's own line, current or not."""
        store = Store(name)
        store.refresh()
        facts = store.facts(history=True, everyone=True)
        return {word: fact for fact in facts for word in re.findall(r"\w+x\d+z", fact.text)}

    def dream(self, name, review=False):
        scope = self.chance.choice(sorted(SCOPES.values()))
        said = [
            f"The {subject} is {self.word(scope)}." for subject in self.chance.sample(["port", "port name", "host"], 2)
        ]
        day = f"2026-{1 + self.step // 28:02}-{1 + self.step % 28:02}"
        path = f"in-{name}/{self.step}.jsonl"
        if scope in SCOPES:
            session(path, *(f"user: {one}" for one in said), cwd=f"/home/ann/{scope}", day=day)
        else:
            chat(path, scope, *said, day=day)
        Dream(f"in-{name}", store=name, client=Platform(model).client()).run(review)
        if not review:
            assert {one.split()[-1][:-1] for one in said} <= self.words(name).keys()

    def review(self, name):
        self.dream(name, review=True)
        store = Store(name)
        chosen = self.chance.choice(store.pending())
        store.apply([chosen.number])
        assert chosen.fact.text in {fact.text for fact in store.facts(history=True, everyone=True)}

    def edit(self, name):
        for fact in self.some_fact(name):
            with open(f"{name}/{fact.note}", "a") as note:
                note.write(f"\n- A person wrote {self.word(SCOPES[fact.project])}.\n")

    def delete(self, name):
        for fact in self.some_fact(name):
            delete_line(name, fact.text)
            self.removed.add(fact.text.split()[-1][:-1])

    def undo(self, name):
        before = self.words(name)
        Store(name).undo()
        self.removed |= {word for word in before.keys() - self.words(name).keys() if before[word].grade}

    def forget(self, name):
        for fact in self.some_fact(name):
            word = fact.text.split()[-1][:-1]
            if fact.grade:
                Store(name).forget(self.chance.choice([word, fact.id]))
                self.removed.add(word)
                self.forgotten[name].add(word)

    def merge(self, name):
        other = "b" if name == "a" else "a"
        theirs = self.words(other).keys()
        commit(name)
        commit(other)
        pull_keeping_deleted_notes(name, other)
        self.forgotten[name] |= self.forgotten[other]
        dream(f"in-{name}", name)
        assert theirs - self.removed <= self.words(name).keys()

    def some_fact(self, name):
        facts = [fact for _, fact in sorted(self.words(name).items())]
        return self.chance.sample(facts, min(1, len(facts)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_no_sequence_loses_a_line_or_takes_a_fact_out_of_its_scope(seed):
    team = Team(seed)
    actions = [
        team.dream,
        team.dream,
        team.merge,
        team.merge,
        team.review,
        team.edit,
        team.delete,
        team.undo,
        team.forget,
    ]
    for action in [team.dream, team.dream, *team.chance.sample(actions * 2, 2 * len(actions))]:
        name = team.chance.choice("ab")
        before = team.words(name).keys()
        action(name)
        after = team.words(name)
        assert before - team.removed <= after.keys()
        assert [word for word, fact in after.items() if not word.startswith(f"{SCOPES[fact.project]}x")] == []
        assert [word for word in team.forgotten[name] if word.encode() in held(name)] == []
