"""Clones of a store merge with plain git, and the next run leaves each fact once."""

import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.memory.notes.items import BEGIN, DIVIDER

from .fake import Platform
from .making import current, dream, model, session, snapshot, write
from .released import unpack

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "init.defaultBranch=main"]
    return subprocess.run(["git", *who, "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", folder)


def clones(*names, origin="origin"):
    Path(origin).mkdir(exist_ok=True)
    git(origin, "init")
    commit(origin)
    for name in names:
        git(".", "clone", origin, name)
        Path(f"in-{name}").mkdir()


def night(name, day, *said):
    session(f"in-{name}/{name}{day}.jsonl", *(f"user: {one}" for one in said), day=f"2026-03-{day:02}")
    dream(f"in-{name}", name)
    commit(name)


def pull(name, other):
    """Raises if git reports a conflict."""
    git(name, "pull", "--no-rebase", "--no-edit", f"../{other}", "main")


def keyless(name):
    Dream(f"in-{name}", store=name, engine="offline").run()
    return Store(name)


def shared(*said):
    clones("a", "b")
    night("a", 1, *said)
    pull("b", "a")


@pytest.mark.parametrize("seed", [3, 5])
def test_three_clones_merge_cleanly_over_six_nights_and_lose_no_line(seed):
    chance, names = random.Random(seed), ["a", "b", "c"]
    subjects = ["port", "port name", "host", "host size", "zone", "queue depth"]
    clones(*names)
    said, by_hand, latest = set(), set(), {}
    for number in range(6):
        for at, name in enumerate(names):
            day = 1 + 3 * number + at
            values = {subject: f"The {subject} is v{chance.randrange(4)}." for subject in chance.sample(subjects, 3)}
            if notes := sorted(Path(name).glob("shop-*.md")):
                by_hand.add(line := f"Mine, from day {day}.")
                write(path := chance.choice(notes), f"{path.read_text()}- {line}\n")
            night(name, day, *values.values())
            said |= set(values.values())
            latest |= values
        for name, other in [("a", "b"), ("a", "c"), ("b", "a"), ("c", "a")]:
            pull(name, other)
    dream("in-a", "a")
    store = Store("a")
    assert {fact.text for fact in store.facts(history=True)} == said | by_hand
    assert current(store) == sorted([*latest.values(), *by_hand])
    assert store.lint() == []
    assert [path for path, text in store.files().items() if max(map(text.count, (DIVIDER, BEGIN, "## Hist"))) > 1] == []


def test_a_fact_that_both_learned_is_kept_once_with_both_dates():
    clones("a", "b")
    night("a", 2, "The port is 80."), night("b", 5, "The port is 80.")
    pull("a", "b")
    assert [(fact.time, fact.confirmed) for fact in keyless("a").facts()] == [("2026-03-02", "2026-03-05")]


def test_a_line_that_a_merge_brought_back_from_history_goes_again():
    shared("The port is 80.")
    night("a", 5, "The port is 90."), night("b", 3, "The port name is web.")
    pull("a", "b")
    assert current(keyless("a")) == ["The port is 90.", "The port name is web."]


def test_a_fact_confirmed_after_the_other_clone_replaced_it_wins():
    shared("The port is 80.")
    night("a", 3, "The port is 90."), night("b", 5, "The port is 80.")
    pull("b", "a")
    dream("in-b", "b")
    assert current(Store("b")) == ["The port is 80."]


def test_a_value_that_came_back_on_the_same_day_stays():
    clones("a")
    for number, value in enumerate([80, 90, 80]):
        session("in-a/a.jsonl", *(f"user: Right. The port is {port}." for port in [80, 90, 80][: number + 1]))
        dream("in-a", "a")
        assert current(keyless("a")) == [f"The port is {value}."]


def test_the_other_sides_new_facts_are_current_even_below_our_history():
    clones("a", "b")
    night("a", 1, "The port is 80."), night("a", 2, "The port is 90."), night("b", 3, "The port name is web.")
    pull("a", "b")
    assert current(Store("a")) == ["The port is 90.", "The port name is web."]


def test_clones_that_each_weigh_a_same_day_contradiction_keep_both_sides():
    shared("The host is alpha.")
    night("a", 3, "The port is 80."), night("b", 3, "The port is 90.")
    pull("a", "b"), pull("b", "a")
    for name in "ab":
        dream(f"in-{name}", name)
        commit(name)
    pull("a", "b")
    store = keyless("a")
    assert current(store) == ["The host is alpha.", "The port is 80.", "The port is 90."]
    assert store.read("shop-port.md").count("Unsettled since") == 1


def test_a_fresh_clone_weighs_two_facts_that_replaced_the_same_one():
    shared("The port is 80.")
    night("a", 3, "The port is 90."), night("b", 5, "The port is 70.")
    pull("a", "b")
    git(".", "clone", "a", "fresh")
    dream("in-a", "fresh")
    assert current(Store("fresh")) == ["The port is 70."]


def test_what_arrived_is_weighed_once_and_a_second_run_changes_nothing():
    shared("The port is 80.")
    dream("in-b", "b")
    before, platform = snapshot("b"), Platform(model)
    dream("in-b", "b", platform=platform)
    assert (platform.requests, snapshot("b")) == ([], before)


def test_a_copied_store_does_not_pay_to_weigh_its_facts_when_it_enters_git():
    session("old/one.jsonl", "user: The port is 80.", "user: The host is alpha.")
    dream("old", "first")
    shutil.copytree("first", "copy", ignore=shutil.ignore_patterns(".dream"))
    session("new/two.jsonl", "user: The zone is east.", day="2026-03-09")
    dream("new", "copy")
    git("copy", "init")
    dream("new", "copy", platform=(platform := Platform(model)))
    assert platform.requests == []


def test_a_teammates_index_lines_are_not_taken_for_a_persons():
    shared("The port is 80.")
    night("a", 2, "The host is alpha."), night("b", 3, "The zone is east.")
    write("b/_index.md", Path("b/_index.md").read_text().replace("## shop\n", "## shop\nRead ports first.\n"))
    commit("b")
    pull("a", "b")
    assert [line for line, _ in keyless("a").notes()["_index.md"].prose() if line] == ["Read ports first."]


def test_doubled_front_matter_is_mended():
    clones("a")
    front = 'description: "{}"\n---\n\n# Ports\n\n- The {} is 1. (2026-03-01; said; source s)\n\n' + DIVIDER + "\n"
    write("a/ports.md", "---\nname: ports\n" + front.format("Ours", "port") + front.format("Theirs", "door"))
    text = keyless("a").read("ports.md")
    assert current(Store("a")) == ["The door is 1.", "The port is 1."]
    assert max(Counter(line for line in text.split("\n") if line not in ("", "---")).values()) == 1
    assert "Theirs" not in text


def test_clones_of_a_released_store_merge():
    unpack("dream")
    shutil.rmtree("notes/.dream")
    before = current(Store("notes", scratch=True))
    clones("a", "b", origin="notes")
    night("a", 20, "The indent is four.", "The port is 70."), night("b", 21, "The port name is web.", "The zip is 1.")
    pull("a", "b")
    new = ["The indent is four.", "The port is 70.", "The port name is web.", "The zip is 1."]
    assert current(keyless("a")) == sorted({*before, *new} - {"The port is 90.", "My indent is tabs."})


def test_a_teams_own_merge_rule_is_left_alone():
    clones("a")
    write("a/.gitattributes", "*.md merge=ours")
    night("a", 1, "The port is 80.")
    assert Path("a/.gitattributes").read_text() == "*.md merge=ours\n.dream-* merge=union\npolicy.json merge=union\n"
