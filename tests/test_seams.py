"""Where the store's parts meet: clones, forgetting, undo, end users and the wiki's pages."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from helpers import Store, Wiki
from helpers.core.types import LOST_PROJECT
from helpers.core.users import user_key
from helpers.memory.notes.note import Note

from .fake import Platform
from .making import current, dream, everything, session, write
from .test_merging import clones, commit, night, pull, shared
from .test_users_apart import chat, own
from .test_wiki import build, document
from .test_wiki_pages import analyst, clone, table

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def reports():
    document("Acme, Inc/2023/report", "2024-02-01", "Sales in 2023 was $111222.")
    document("Birch/2023/accounts", "2024-02-02", "Debt in 2023 was $333444.")
    build(analyst)


# A note's project

DAMAGE = {
    "deleted": lambda text: re.sub(r"  project: .*\n", "", text),
    "misspelt": lambda text: text.replace("project:", "projcet:"),
    "capitalised": lambda text: text.replace("project:", "Project:"),
}


@pytest.mark.parametrize("damage", [*DAMAGE.values(), lambda text: text.split("---\n", 2)[2]])
def test_a_users_note_without_its_project_line_is_hidden_and_can_be_forgotten(damage):
    chat("a", "The address is 12 Elm Street.", user_id="maria")
    dream()
    note = Path(f"notes/{user_key('maria')}-address.md")
    write(note, damage(note.read_text()))
    store = Store("notes")
    assert ("Elm" in store.context(user="tom"), "Elm" in store.context(user="maria")) == (False, False)
    assert "no `project:` in the front matter, so it is hidden" in [fault.kind for fault in store.lint()]
    store.forget(user="maria")
    assert b"Elm" not in everything("notes")


@pytest.mark.parametrize("damage", DAMAGE.values())
def test_a_note_of_format_1_without_its_project_line_is_not_general(damage):
    text = '---\nname: shop-port\ndescription: "Ports"\nmetadata:\n  project: "shop"\n---\n\n'
    text += "- The port is 80. (2026-03-02; said; source a)\n"
    assert Note("shop-port.md", damage(text)).page.project == LOST_PROJECT


def test_brackets_in_a_persons_title_name_no_project():
    assert Note("python-tips.md", "# Tips (python)\n\n- Use a venv.\n").page.project == ""


# End users


@needs_git
def test_forgetting_a_user_spares_one_whose_chat_has_the_same_name_in_another_clone():
    clones("a", "b")
    for name, user in (("a", "ann"), ("b", "bob")):
        chat("chat", "The plan is gold.", f"The pet is {user}cat.", user_id=user).rename(f"in-{name}/chat.jsonl")
        dream(f"in-{name}", name)
        commit(name)
    pull("a", "b")
    Store("a").forget(user="ann")
    commit("a")
    pull("b", "a")
    store = Store("b")
    store.refresh()
    assert (own(store, "ann"), own(store, "bob")) == ([], ["The pet is bobcat.", "The plan is gold."])
    assert store.search("bobcat", within="sources", user="bob")


@needs_git
def test_forgetting_a_file_spares_its_namesake_in_another_project():
    clones("a", "b")
    for name, project in (("a", "shop"), ("b", "depot")):
        session(f"in-{name}/log.jsonl", f"user: The owner is {project}s.", cwd=f"/home/ann/{project}")
        dream(f"in-{name}", name)
        commit(name)
    pull("a", "b")
    Store("a").forget("in-a/log.jsonl")
    assert current(Store("a")) == ["The owner is depots."]


# Wikis


@pytest.mark.parametrize("name", ["Acme, Inc/2023/report.md", "report.md"])
@pytest.mark.parametrize("has_run", [False, True])
def test_a_clone_forgets_a_documents_facts(name, has_run):
    reports()
    clone()
    if has_run:
        build(analyst, store="clone")
    Store("clone").forget(name)
    assert b"111222" not in everything("clone")
    assert current(Store("clone")) == ["Acme · Debt · 2023: $333444"]


def test_a_forgotten_documents_page_goes_with_it():
    document("kestrel", "2025-03-03", "The rent is $10.", "Sales in 2023 was $5.")
    document("other", "2025-03-04", "Debt in 2023 was $6.")
    build(analyst)
    Store("wiki").forget("kestrel.md")
    assert [path for path, text in Store("wiki").files().items() if "kestrel" in path + text.lower()] == []
    assert Store("wiki").lint() == []


def test_forgetting_a_word_of_a_documents_path_keeps_its_facts():
    reports()
    Store("wiki").forget("Birch")
    build(analyst)
    assert "Acme · Debt · 2023: $333444" in current(Store("wiki"))


def test_a_path_finds_a_clones_facts():
    reports()
    clone()
    build(analyst, store="clone")
    hits = Store("clone").search("2023", path="Birch", within="notes")
    assert ["333444" in hit.text for hit in hits] == [True]


def test_an_undone_wiki_run_can_be_made_again():
    reports()
    before = current(Store("wiki"))
    Store("wiki").undo()
    Store("wiki").redream()
    build(analyst)
    assert current(Store("wiki")) == before


def test_notes_of_the_document_that_a_query_names_come_first():
    for name in ("birch", "cedar"):
        fees = [f"The {name[0] * 2}{number} termination fee is $5." for number in range(120)]
        document(name, "2025-03-03", *fees)
    document("alder", "2024-03-03", "The fee is $7.", "Termination takes notice.")
    build()
    assert "$7" in Store("wiki").search("Alder termination fee", within="notes")[0].text


@needs_git
@pytest.mark.parametrize(("day", "rents"), [("2025-06-05", ["$13"]), ("2025-05-05", ["$12", "$13"])])
def test_two_clones_amendments_of_one_term_are_settled(day, rents):
    clones("a", "b")
    document("lease", "2025-03-03", "The rent is $10.")
    build(analyst, store="a")
    commit("a")
    pull("b", "a")
    document("first", "2025-05-05", "The rent is $12.")
    build(analyst, store="a")
    commit("a")
    first = Path("docs/first.md").rename("first.md")
    document("second", day, "The rent is $13.")
    build(analyst, store="b")
    commit("b")
    pull("b", "a")
    first.rename("docs/first.md")
    assert build(analyst, store="b").cost_usd == 0
    mark = " **(disputed)**" if len(rents) > 1 else ""
    assert sorted(row[1] for row in table("_terms-acme-lease.md", "b")[2:]) == [rent + mark for rent in rents]


# Moves


def projects(name):
    return {fact.project for fact in Store(name).facts(history=True)}


@needs_git
@pytest.mark.parametrize("is_fresh", [False, True])
@pytest.mark.parametrize("names", [["market"], ["market", "mall"], ["market", "shop"], ["market", "shop", "market"]])
def test_a_teammates_sessions_follow_a_move(names, is_fresh):
    shared("The port is 80.")
    night("b", 2, "The host is alpha.")
    for old, new in pairwise(["shop", *names]):
        Store("a").move(old, new)
    commit("a")
    pull("b", "a")
    if is_fresh:
        shutil.rmtree("b/.dream")
    night("b", 3, "The port is 81.")
    assert (projects("b"), current(Store("b"))) == ({names[-1]}, ["The host is alpha.", "The port is 81."])


@needs_git
def test_an_undone_move_is_not_followed():
    shared("The port is 80.")
    Store("a").move("shop", "market")
    Store("a").undo()
    assert "moved" not in Path("a/.dream-ledger").read_text()


def test_a_later_project_may_have_the_name_that_a_move_freed():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    Store("notes").move("shop", "market")
    session("in/b.jsonl", "user: The host is alpha.", cwd="/srv/other/shop", day="2026-03-05")
    dream()
    assert current(Store("notes"), "market") == ["The port is 80."]


@pytest.mark.parametrize("sources", ["in", "in/b.jsonl"])
def test_a_fresh_clone_leaves_the_later_project_with_a_freed_name_alone(sources):
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    Store("notes").move("shop", "market")
    session("in/b.jsonl", "user: The host is alpha.", cwd="/srv/other/shop", day="2026-03-05")
    dream()
    shutil.rmtree("notes/.dream")
    dream(sources)
    assert current(Store("notes"), "market") == ["The port is 80."]


def test_a_clone_without_the_documents_keeps_the_links_to_them():
    reports()
    clone()
    write("mine/new.md", "Debt in 2024 was $6.\n")
    Wiki("mine", store="clone", add=True, client=Platform(analyst).client()).run()
    pages = Store("clone").files()
    assert "[3 documents]" in pages["_overview.md"]
    assert "(../docs/Acme%2C%20Inc/2023/report.md)" in pages["_metrics-acme.md"]
    assert "(../docs/Birch/2023/accounts.md)" in pages["_documents.md"]


def test_a_general_note_with_broken_front_matter_gains_no_project():
    text = "---\nname: feedback-tests\ndescription: Tests: how\nmetadata:\n  type: feedback\n---\n\nRun them.\n"
    assert Note("feedback-tests.md", text).page.project == ""


def test_a_long_history_does_not_hide_a_current_fact_from_the_organizer():
    services = ["billing", "search", "mailer", "gateway", "reports", "uploads"]
    old = "- The {} is now {}. (2026-01-01; said) — superseded 2026-01-02 by: another value"
    for service in services:
        history = [old.format(f"{service} {what}", n) for n in range(60) for what in ("worker count", "port", "zone")]
        lines = [f"- The {service} worker count is now 33. (2026-09-27; said)", "", "## History", "", *history]
        write(f"notes/{service}.md", "\n".join(lines) + "\n")
    store = Store("notes")
    store.refresh()
    for service in services:
        nearest = store.related(f"The {service} worker count is now 38.", "", 4, matching=True)
        assert nearest[0].text == f"The {service} worker count is now 33."


@pytest.mark.parametrize("name", ["Bluebird", "Project Bluebird"])
def test_a_new_pattern_takes_a_documents_folder_out_of_its_citations(name):
    write(f"docs/{name}/deal.md", "The rent is $10.")
    build()
    before = current(Store("wiki"))
    build(redact=write("patterns.txt", name))
    assert current(Store("wiki")) == before
    assert b"Bluebird" not in everything("wiki")
