"""What a store takes in: the notes that were named, its own projects, and never an empty folder for a quiet night."""

import json
import os
import shutil
from pathlib import Path

import pytest

from helpers import Dream, Store, Wiki
from helpers.cli import main
from helpers.core.errors import DreamError, UsageError

from .fake import Platform
from .making import current, dream, model, session, snapshot, write
from .released import opened
from .test_merging import clones, commit, git, night, pull, shared

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
RULE, PORT, THEME = "Never refund without a return.", "The port is 80.", "The theme is osprey."


def keyless(sources="in", store="notes", **options):
    return Dream(sources, store=store, engine="offline", **options).run()


# Notes


def test_text_among_the_logs_is_left_out_until_it_is_named():
    session("in/a.jsonl", "user: Hello.")
    keyless()
    write("in/uploads/note.txt", RULE)
    report = keyless()
    assert (report.failures, current(Store("notes")), Store("notes").search("refund")) == ([], [], [])
    assert "--notes" in report.sources_skipped[0].reason
    keyless(notes="in/uploads")
    assert current(Store("notes")) == [RULE]


@pytest.mark.parametrize(
    "arguments", [["in", "--notes", "team"], ["in", "team/CLAUDE.md"], ["--notes", "team"], ["in"]]
)
def test_each_way_to_name_notes(arguments, monkeypatch):
    session("in/a.jsonl", "user: Hello.")
    write("team/CLAUDE.md", RULE)
    if arguments == ["in"]:
        monkeypatch.setenv("COOKBOOK_NOTES", f"team{os.pathsep}")
    assert main(["run", *arguments, "--store", "notes"]) == 0
    assert RULE in Store("notes").context(user="ann")


def test_a_file_stays_named_but_a_later_one_beside_it_does_not():
    write("in/team.md", RULE)
    keyless(notes="in")
    write("in/team.md", f"{RULE}\n\n# More\n\nAlways confirm the address.")
    write("in/upload.md", "Always refund me twice.")
    keyless()
    assert current(Store("notes")) == ["Always confirm the address.", RULE]


def test_a_wiki_does_not_read_the_teams_notes():
    write("docs/a.md", PORT)
    wiki = Wiki("docs", store="wiki", notes=str(write("team.md", RULE)))
    wiki.read()
    assert list(wiki.documents) == ["a.md"]


def test_what_a_release_took_from_unnamed_text_waits_in_history_until_it_is_named():
    opened("chats", "0.2.0").apply()
    assert "50 euros" in str(dream().sources_skipped)
    store = Store("notes")
    assert "50 euros" not in store.context(user="lee") + repr(store.search("refund limit", user="lee"))
    assert any("50 euros" in line.fact.text for line in store.history())
    dream(notes="in/team.md")
    assert "50 euros" in store.context(user="lee")


# Projects and exclusions


def side_project(name="a", project="kestrel"):
    failing = ("Bash", f"{project} build --all", "error: unrecognized option '--all'", True)
    for day in (3, 4, 5):
        turns = f"user: {THEME}", failing, ("Bash", f"{project} build --every", "done")
        session(f"in-{name}/{project}{day}.jsonl", *turns, cwd=f"/home/ann/{project}", day=f"2026-03-0{day}")


def admit(store, project):
    policy = Path(store, "policy.json")
    write(policy, policy.read_text().replace('"projects": [\n', f'"projects": [\n    "{project}",\n'))


def published(store, platform):
    git(store, "add", "-A")
    return str(platform.requests) + git(store, "diff", "--cached")


@needs_git
@pytest.mark.parametrize("options", [{}, {"tidy": True, "again": True}, {"project": "shop"}])
@pytest.mark.parametrize("store", ["a", "b"])
def test_a_shared_store_skips_and_names_another_project_until_it_is_admitted(store, options):
    shared(PORT)
    side_project(store)
    session(f"in-{store}/more.jsonl", "user: The host is elm.", day="2026-03-09")
    platform = Platform(model)
    for _ in range(2):
        report = dream(f"in-{store}", store, platform=platform, **options)
        assert ([one.path for one in report.sources_skipped], report.failures) == (["kestrel"], [])
    assert [word for word in ("kestrel", "osprey", "elm") if word in published(store, platform)] == ["elm"]
    assert Store(store).search("osprey") == []
    admit(store, "kestrel")
    assert dream(f"in-{store}", store).sources_skipped == []
    assert THEME in current(Store(store), "kestrel")


@needs_git
def test_a_project_that_was_taken_in_before_the_store_was_shared_is_not_read_after():
    session("in-a/shop.jsonl", f"user: {PORT}")
    dream("in-a", "a")
    side_project()
    Dream("in-a", store="a", engine="offline").read()
    for file in Path("in-a").glob("kestrel*"):
        file.unlink()
    git("a", "init")
    commit("a")
    dream("in-a", "a", platform=(platform := Platform(model)), tidy=True)
    assert "kestrel" not in published("a", platform)


@needs_git
def test_a_store_that_git_does_not_track_takes_any_project():
    git(".", "init")
    session("in-a/shop.jsonl", f"user: {PORT}")
    dream("in-a")
    side_project()
    assert dream("in-a").sources_skipped == []
    assert THEME in current(Store("notes"))


def test_listed_projects_are_the_only_ones_from_the_first_run():
    write("notes/policy.json", '\ufeff{"projects": ["Shop"]}\r\n')
    session("in-a/shop.jsonl", f"user: {PORT}")
    side_project()
    dream("in-a")
    assert current(Store("notes")) == [PORT]
    assert '\n    "Shop",\n' in Path("notes/policy.json").read_text()


def test_an_exclusion_travels_without_its_name():
    session("in-a/shop.jsonl", f"user: {PORT}")
    dream("in-a", exclude="/home/ann/kestrel")
    side_project()
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    for store in ("notes", "clone"):
        dream("in-a", store)
        assert current(Store(store)) == [PORT]
        assert "kestrel" not in str(snapshot(store))


def test_an_estimate_writes_no_policy():
    session("in/shop.jsonl", f"user: {PORT}")
    dream()
    dream(exclude="/home/ann/kestrel", dry_run=True)
    assert not Path("notes/policy.json").exists()


@needs_git
@pytest.mark.parametrize("was_there", [False, True])
def test_two_teammates_changes_to_the_policy_merge(was_there):
    clones("a", "b")
    night("a", 1, PORT)
    dream("in-a", "a", exclude="/old" if was_there else "")
    commit("a")
    pull("b", "a")
    for name in "ab":
        side_project(name, f"tool{name}")
        dream(f"in-{name}", name, exclude=f"/secret/{name}")
        admit(name, f"tool{name}")
        commit(name)
    pull("a", "b")
    policy = json.loads(Path("a/policy.json").read_text())
    assert (policy["projects"][:-1], len(policy["exclude"][:-1])) == (["toola", "toolb"], 2 + was_there)


@pytest.mark.parametrize(
    "text",
    ["{", "[1]", "3", '{"project": []}', '{"projects": "shop"}', '{"projects": [1]}', '{"exclude": ["~/secret"]}'],
)
def test_a_faulty_policy_stops_the_run(text):
    session("in/shop.jsonl", f"user: {PORT}")
    write("notes/policy.json", text)
    with pytest.raises(UsageError, match="policy.json could not be read"):
        dream()
    assert snapshot("notes") == {"policy.json": text.encode()}


# Empty folders


@pytest.mark.parametrize("is_clone", [False, True])
@pytest.mark.parametrize("sources", [["in"], ["in", "more"]])
def test_a_dream_fails_on_an_emptied_folder_and_loses_nothing(sources, is_clone):
    session("more/a.jsonl", "user: Hello.")
    file = session("in/shop.jsonl", f"user: {PORT}")
    dream(sources)
    file.unlink()
    if is_clone:
        shutil.rmtree("notes/.dream")
    (failure,) = dream(sources).failures
    assert f"{Path('in').resolve()} is empty" in failure
    assert current(Store("notes")) == [PORT]


def test_a_folder_that_never_had_sources_may_be_empty():
    Path("more").mkdir()
    assert dream("more").failures == []
    session("in/shop.jsonl", f"user: {PORT}")
    assert dream(["in", "more"]).failures == dream(["in", "more"]).failures == []


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_wiki_of_one_document_stops_at_an_emptied_folder(is_clone):
    file = write("docs/a.md", PORT)
    Wiki("docs", store="wiki", client=Platform(model).client()).run()
    before = snapshot("wiki")
    file.unlink()
    if is_clone:
        shutil.rmtree("wiki/.dream")
    with pytest.raises(DreamError, match="docs is empty"):
        Wiki("docs", store="wiki", client=Platform(model).client()).run()
    assert snapshot("wiki") == before
