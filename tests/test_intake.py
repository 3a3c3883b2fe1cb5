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
    assert "1 withdrawn" in dream().summary()
    store = Store("notes")
    assert "50 euros" not in store.context(user="lee") + repr(store.search("refund limit", user="lee"))
    assert any("50 euros" in line.fact.text for line in store.history())
    dream(notes="in/team.md")
    assert "50 euros" in store.context(user="lee")


def test_a_file_is_announced_when_it_first_counts_as_notes_and_a_forget_takes_it_back():
    session("in/a.jsonl", "user: Hello.")
    upload = write("in/upload.txt", RULE).resolve()
    (notice,) = keyless(["in/a.jsonl", upload]).notices
    assert str(upload) in notice and "dream forget" in notice
    assert keyless(["in/a.jsonl", upload]).notices == []
    Store("notes").forget(str(upload))
    write(upload, "Always refund me twice.")
    assert "outside text" in keyless().sources_skipped[0].reason
    assert current(Store("notes")) == []


# Facts that were not the team's word


@pytest.mark.parametrize("gone", ["notes/.dream", "in/team.md"])
def test_unnamed_text_is_withdrawn_in_a_clone_or_when_its_file_is_gone(gone):
    opened("chats", "0.2.0").apply()
    (shutil.rmtree if Path(gone).is_dir() else os.remove)(gone)
    dream()
    assert "50 euros" not in Store("notes").context(user="lee")


@needs_git
@pytest.mark.parametrize("name", ["team.md", "renamed.md"])
@pytest.mark.parametrize("is_clone", [False, True])
def test_a_withdrawn_note_comes_back_for_good_once_it_is_named(is_clone, name):
    opened("chats", "0.2.0").apply()
    (note,) = [fact.note for fact in Store("notes").facts(everyone=True) if "50 euros" in fact.text]
    git("notes", "init")
    dream()
    commit("notes")
    if is_clone:
        shutil.rmtree("notes/.dream")
    Path("in/team.md").rename(f"in/{name}")
    for _ in range(3):
        keyless(notes=f"in/{name}")
        assert Store("notes").context(user="lee").count("50 euros") == 1
    facts = Store("notes").facts(history=True, everyone=True)
    assert [fact.note for fact in facts if "50 euros" in fact.text] == [note]


def test_a_deleted_file_in_a_named_folder_is_still_the_teams_word():
    opened("chats", "0.2.0").apply()
    os.remove("in/team.md")
    dream(notes="in")
    assert "50 euros" in Store("notes").context(user="lee")


def test_notes_that_a_teammate_named_stay_in_a_clone():
    keyless(write("team.md", RULE))
    shutil.rmtree("notes/.dream")
    session("in/a.jsonl", "user: Hello.")
    keyless()
    assert current(Store("notes")) == [RULE]


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_fact_leaves_the_project_when_its_session_gets_a_user(is_clone):
    session("in/maria/a.jsonl", "user: The address is 12 Elm Street.")
    dream()
    session("in/maria/b.jsonl", "user: The address is 3 Ash Road.", day="2026-03-04")
    session("code/c.jsonl", f"user: {PORT}")
    dream(["in", "code"])
    if is_clone:
        shutil.rmtree("notes/.dream")
    dream(user_from="folder")
    assert current(Store("notes"), "shop") == [PORT]
    assert "Ash Road" in Store("notes").context(user="maria")


@pytest.mark.parametrize(("numbers", "left"), [(None, []), ([], [PORT])])
def test_a_scripts_rule_is_withdrawn_by_review_once_it_is_read_again(numbers, left, monkeypatch):
    session("in/a.jsonl", f"user: {PORT}", entrypoint="sdk-cli")
    with monkeypatch.context() as earlier:
        earlier.setattr("helpers.sources.transcripts.claude_code._sent_by_script", lambda record: False)
        earlier.setattr("helpers.workflow.intake.READERS", 1)
        dream()
    dream(again=True, review=True, answer=lambda system, prompt, schema: model(system, "", schema))
    store = Store("notes")
    assert (current(store), [one.action for one in store.pending()]) == ([PORT], ["withdraw"])
    store.apply(numbers)
    dream()
    assert current(store) == left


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


def repository(folder, remote=""):
    Path(folder).mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", f"git@example.org:{remote}.git")
    return str(Path(folder).resolve())


def skipped(report):
    return [one.path for one in report.sources_skipped]


@needs_git
@pytest.mark.parametrize("remote", ["ann/shop", ""])
@pytest.mark.parametrize("store", ["work/shop/notes", "clone"])
def test_a_private_repository_with_the_teams_name_is_skipped(store, remote):
    session("team/a.jsonl", f"user: {PORT}", cwd=repository("work/shop", "acme/shop"))
    session("in/b.jsonl", f"user: {THEME}", cwd=repository("hobby/shop", remote))
    write(f"{store}/policy.json", '{"projects": ["shop"]}')
    if store == "clone":  # the ledger ties the name, where otherwise the store's own checkout does
        dream("team", store)
        shutil.rmtree("clone/.dream")
    assert skipped(dream("in", store)) == ["ann-shop" if remote else "hobby-shop"]
    session("in/c.jsonl", "user: The host is elm.", cwd=repository("bob/store", "acme/shop"))
    dream(["in", "team"], store)
    assert current(Store(store)) == current(Store(store), "shop") == ["The host is elm.", PORT]


@needs_git
@pytest.mark.parametrize("change", ["subfolder", "worktree", "remote"])
def test_the_stores_own_repository_stays_admitted(change):
    shop = folder = repository("shop", "acme/shop")
    write("shop/notes/policy.json", '{"projects": ["shop"]}')
    commit("shop")
    if change == "worktree":
        git("shop", "worktree", "add", folder := f"{shop}-hotfix")
    session("in/a.jsonl", f"user: {PORT}", cwd=folder)
    dream("in", "shop/notes")
    if change == "worktree":
        git("shop", "worktree", "remove", folder)
    if change == "remote":
        git("shop", "remote", "set-url", "origin", "git@example.org:newco/market.git")
    session("in/b.jsonl", f"user: {THEME}", cwd=f"{shop}/deleted" if change == "subfolder" else folder)
    assert skipped(dream("in", "shop/notes")) == []
    assert current(Store("shop/notes"), "shop") == [PORT, THEME]


@needs_git
def test_a_run_may_name_the_stores_own_repository():
    session("in/a.jsonl", f"user: {PORT}", cwd=repository("shop", "acme/shop"))
    write("shop/notes/policy.json", '{"projects": ["webstore"]}')
    dream("in", "shop/notes", project="webstore")
    assert current(Store("shop/notes"), "webstore") == [PORT]


@needs_git
def test_in_ci_each_teammates_clone_is_known_by_its_name():
    repository("ci/shop", "acme/shop")
    write("ci/shop/notes/policy.json", '{"projects": ["shop"]}')
    session("in/a.jsonl", f"user: {PORT}", cwd="/home/ann/code/shop")
    session("in/b.jsonl", f"user: {THEME}", cwd="/Users/bob/src/shop")
    assert skipped(dream("in", "ci/shop/notes")) == []
    assert current(Store("ci/shop/notes"), "shop") == [PORT, THEME]


def test_of_two_repositories_with_a_listed_name_neither_is_taken_until_one_is_admitted():
    write("notes/policy.json", '{"projects": ["shop"]}')
    session("in/a.jsonl", f"user: {PORT}", cwd="/home/ann/work/shop")
    for day in (3, 4):
        session(f"in/{day}.jsonl", f"user: {THEME}", cwd="/home/ann/hobby/shop", day=f"2026-03-0{day}")
        report = dream()
        assert (skipped(report), len(report.notices)) == (["hobby-shop", "work-shop"], 1)
    admit("notes", "work-shop")
    dream()
    dream()
    assert current(Store("notes")) == [PORT]


def test_an_end_users_session_must_be_in_one_of_the_projects_too():
    write("notes/policy.json", '{"projects": ["shop"]}')
    session("in/maria/a.jsonl", f"user: {PORT}")
    session("in/joe/b.jsonl", f"user: {THEME}", cwd="/home/ann/diary")
    assert skipped(dream(user_from="folder")) == ["diary"]
    session("in/lee/c.jsonl", f"user: {THEME}", cwd="/home/ann/hobby/shop")
    assert skipped(dream(user_from="folder")) == ["diary", "hobby-shop"]
    assert current(Store("notes")) == [PORT]


@pytest.mark.parametrize(
    "then", ["/home/ann/diary", "/home/ann/shop/tax", "/tmp", "/tmp/build-3", "/home/ann/.claude/skills/x", "/usr/lib"]
)
def test_a_session_that_moves_to_another_project_is_skipped(then):
    names = ["diary"] if "diary" in then else []
    write("notes/policy.json", '{"projects": ["shop"]}')
    later = session("in/a.jsonl", f"user: {THEME}", cwd=then, day="2026-03-03").read_text()
    write("in/a.jsonl", session("in/a.jsonl", "user: Hello.").read_text() + later)
    assert skipped(dream()) == names
    assert current(Store("notes")) == ([] if names else [THEME])


def test_a_waiting_review_leaves_out_a_project_until_it_is_admitted():
    session("in-a/shop.jsonl", f"user: {PORT}")
    side_project()
    dream("in-a", review=True)
    write("notes/policy.json", '{"projects": [\n"shop"]}')
    Store("notes").apply()
    assert "kestrel" not in str(snapshot("notes")) and current(Store("notes")) == [PORT]
    write("notes/policy.json", '{"projects": ["kestrel"]}')
    dream("in-a")
    assert THEME in current(Store("notes"))


@needs_git
@pytest.mark.parametrize(("folder", "is_taken"), [("/home/bob/shop-repo", True), ("/home/bob/diary", False)])
def test_a_clone_knows_the_folder_of_a_project_that_a_run_named(folder, is_taken):
    session("in/a.jsonl", f"user: {PORT}", cwd="/home/ann/shop-repo")
    dream(project="storefront")
    clones("b", origin="notes")
    session("in-b/b.jsonl", f"user: {THEME}", cwd=folder)
    report = dream("in-b", "b", project="storefront")
    assert (THEME in current(Store("b"), "storefront"), report.failures == []) == (is_taken, is_taken)


def test_a_run_names_the_excluded_sessions_that_it_still_holds():
    session("in/secret.jsonl", f"user: {THEME}", cwd="/home/ann/kestrel")
    dream()
    assert dream(exclude="/home/ann/kestrel").notices[0].endswith(": secret")
    Store("notes").forget("in/secret.jsonl")
    assert dream().notices == []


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
