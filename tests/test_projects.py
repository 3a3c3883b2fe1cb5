"""Which sessions are one project, which project a folder gets, and moving projects."""

import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.core.errors import DreamError, UsageError
from helpers.core.types import Parcel, Passage, Source
from helpers.memory.places.grouping import group
from helpers.memory.places.place import Place, remote_of
from helpers.sources import files
from helpers.sources.version import READERS

from .making import current, dream, session, snapshot, write

OWN = {"src/routes/tides.ts", "test/tides.test.ts", "lib/harbour/gauge.ts"}
TEMPLATE = {"README.md", "package.json", "src/index.ts", "src/server.ts", "src/components/ui/button.tsx"}


def at(folder, touched=(), remote=""):
    return Place(folder, remote, on_branch=True, files=set(touched))


def git(*arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def repository(name, remote=""):
    folder = Path(name).resolve()
    git("init", "-b", "main", folder)
    git("-C", folder, "commit", "--allow-empty", "-m", "start")
    if remote:
        git("-C", folder, "remote", "add", "origin", remote)
    return folder


def said(name, text, folder, day=2, touched=()):
    reads = [("Read", {"file_path": f"{folder}/{file}"}, "x") for file in sorted(touched)]
    session(f"in/{name}.jsonl", f"user: {text}", *reads, cwd=str(folder), day=f"2026-03-{day:02}")


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:Acme/shop.git",
        "https://github.com/acme/shop/",
        "https://ann:[REDACTED]@github.com/acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop",
        "github.com/acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one(url):
    assert remote_of(url) == "github.com/acme/shop"


ONE = {
    "a remote": (at("/a/one", remote="h/acme/shop"), at("/b/two", remote="h/acme/shop")),
    "case on Windows": (at("C:\\Dev\\shop"), at("c:/dev/shop/")),
    "a worktree inside": (at("/w/api"), at("/w/api/.claude/worktrees/fix")),
    "worktrees beside": (at("/w/api"), at("/w/api.worktrees/fix")),
    "a tool's worktree": (at("/home/ann/code/shop"), at("/home/ann/conductor/workspaces/shop/kabul")),
    "a subfolder": (at("/w/shop"), at("/w/shop/packages/billing")),
    "a subfolder that was touched": (at("/w/shop", {"billing/a.py"}), at("/w/shop/billing")),
    "teammates": (at("/home/ann/code/shop"), at("/Users/bob/code/shop")),
    "a move": (at("/a/tidepool", OWN), at("/b/c/tidepool", OWN | TEMPLATE)),
    "a sibling with the same files": (at("/a/tidepool", OWN), at("/a/tidepool-hotfix", OWN)),
    "a folder of its own name": (at("/a/cli", {"cmd/acme/cli/a.go"}), at("/b/fix", {"cmd/acme/cli/x/b.go"})),
    "a hosted session": (at("/home/ann/shop"), at("/workspace/repo", remote="h/acme/shop")),
}
TWO = {
    "remotes": (at("/a/shop", OWN, "h/alder/shop"), at("/b/shop", OWN, "h/birch/shop")),
    "one mount": (at("/workspace/repo", remote="h/a/shop"), at("/workspace/repo", remote="h/a/blog")),
    "a name alone": (at("/home/ann/acme/billing"), at("/home/bob/globex/billing")),
    "a common name": (at("/home/ann/backend"), at("/home/bob/backend")),
    "a template": (at("/acme/billing", TEMPLATE), at("/globex/billing", TEMPLATE)),
    "files alone": (at("/jobs/bakery", OWN), at("/jobs/clinic", OWN)),
    "a folder of projects": (at("/home/ann/clients", {"globex/a.py"}), at("/home/ann/clients/globex")),
    "an unknown subfolder": (at("/home/ann/acme"), at("/home/ann/acme/globex")),
    "a repository below a plain folder": (Place("/home/ann/acme"), at("/home/ann/acme/backend")),
    "case on Linux": (at("/srv/Shop"), at("/srv/shop")),
}


@pytest.mark.parametrize("case", ONE)
def test_places_that_are_one_repository(case):
    assert len(group(list(ONE[case]))) == 1


@pytest.mark.parametrize("case", TWO)
def test_places_that_stay_apart(case):
    assert len(group(list(TWO[case]))) == 2


def test_a_folder_like_two_repositories_does_not_join_them():
    places = [at("/a/shop", OWN, "h/alder/shop"), at("/b/shop", OWN), at("/c/shop", OWN, "h/birch/shop")]
    assert len(group(places)) == 2


def test_a_tools_worktree_with_two_namesakes_joins_neither():
    folders = ["alder/shop", "birch/shop", ".codex/worktrees/a1/shop"]
    assert len(group([at(f"/home/ann/{folder}") for folder in folders])) == 3


def test_a_new_worktree_gets_its_repositorys_memory():
    main = repository("work/api")
    said("a", "My indent is tabs.", main)
    dream()
    git("-C", main, "worktree", "add", "-b", "topic", Path("elsewhere/kabul").resolve())
    assert "tabs" in Store("notes").context(folder="elsewhere/kabul")


def test_a_new_clone_gets_it_by_its_remote():
    said("a", "My indent is tabs.", repository("one", "git@example.com:acme/shop.git"))
    dream()
    shutil.rmtree("one")
    assert "tabs" in Store("notes").context(folder=repository("two", "https://example.com/acme/shop"))


def test_a_new_copy_gets_it_by_the_files_on_its_disk():
    said("a", "My indent is tabs.", "/home/ann/tidepool", touched=OWN)
    dream()
    for file in OWN:
        write(f"tidepool/{file}", "")
    assert "tabs" in Store("notes").context(folder="tidepool")


def test_another_repository_in_the_same_folder_gets_none():
    said("a", "My indent is tabs.", repository("shop", "git@example.com:alder/shop.git"))
    dream()
    git("-C", "shop", "remote", "set-url", "origin", "git@example.com:birch/shop.git")
    assert "tabs" not in Store("notes").context(folder="shop")


def test_a_repository_inside_another_gets_none():
    said("a", "My indent is tabs.", repository("shop"))
    dream()
    assert "tabs" not in Store("notes").context(folder=repository("shop/frontend"))


@pytest.mark.parametrize(
    ("folder", "gets"),
    [(None, True), ("/home/ann/shop/src", True), ("/home/ann/rival", False), ("/srv/globex/shop", False)],
)
def test_the_only_project_is_not_served_to_an_unrelated_folder(folder, gets):
    said("a", "My indent is tabs.", "/home/ann/shop")
    dream()
    assert ("tabs" in Store("notes").context(folder=folder)) == gets


def test_a_fresh_clone_of_the_store_goes_by_name():
    said("a", "My indent is tabs.", "/home/ann/shop")
    dream()
    shutil.rmtree("notes/.dream")
    assert "tabs" in Store("notes").context(folder="/home/bob/code/shop")


def test_an_exported_session_joins_the_local_ones():
    said("a", "My indent is tabs.", repository("work", "git@github.com:acme/api.git"))
    dream()
    passages = [Passage("person", "hello", "2026-03-03T10:00:00", key="k")]
    source = Source("s", passages, folder="/workspace/repo", repository="https://github.com/acme/api")
    store = Store("notes")
    store.archive.take([Parcel("agent_1/s", "1", [source])])
    assert store.projects() == ["api"]


@pytest.fixture
def store():
    """Two projects that share one fact, each with a note named `port`."""
    session("in/a.jsonl", "user: The port is 80.", "user: The host is alpha.", cwd="/a/tidepool")
    session("in/b.jsonl", "user: The port is 80.", "user: The port name is web.", cwd="/b/tidepool", day="2026-03-03")
    dream()
    return Store("notes")


def test_a_move_renames_notes_and_the_links_to_them(store):
    write("notes/mine.md", "See [[tidepool-host|the host]].\n")
    store.move("tidepool", "Harbour")
    assert store.projects() == ["b-tidepool", "harbour"]
    assert store.read("mine.md") == "See [[harbour-host|the host]].\n"
    assert [fault.path for fault in store.lint()] == []


def test_a_merge_writes_a_shared_fact_once_with_all_its_evidence(store):
    store.move("b-tidepool", "tidepool")
    assert current(store, "tidepool") == ["The host is alpha.", "The port is 80.", "The port name is web."]
    assert [evidence.source for evidence in store.why("port is 80")[0].evidence] == ["a", "b"]
    assert sorted(store.pages()) == ["_index.md", "tidepool-host.md", "tidepool-port.md"]


def test_use_follows_a_moved_fact(store):
    store.search("alpha")
    store.move("tidepool", "harbour")
    assert store.recalls(store.why("alpha")[0].id) == 1


def test_a_note_with_a_persons_lines_changes_only_its_project(store):
    text = store.read("b-tidepool-port.md") + "```\nmine\n```\n"
    write("notes/b-tidepool-port.md", text)
    store.move("b-tidepool", "tidepool")
    assert store.read("b-tidepool-port.md") == text.replace("project: b-tidepool", 'project: "tidepool"')


def test_later_sessions_follow_a_move(store):
    store.move("tidepool", "harbour")
    said("c", "The zone is east.", "/a/tidepool", day=9)
    dream()
    assert store.why("east")[0].project == "harbour"


def test_undo_takes_back_a_move(store):
    before = snapshot("notes")
    store.move("b-tidepool", "tidepool")
    store.undo()
    assert snapshot("notes") == before
    assert [[evidence.source for evidence in fact.evidence] for fact in store.why("port is 80")] == [["b"], ["a"]]
    assert "web" in store.context(folder="/b/tidepool")


def test_projects_found_later_to_be_one_are_joined(store):
    said("c", "ok", "/a/tidepool", day=8, touched=OWN)
    said("d", "ok", "/b/tidepool", day=9, touched=OWN)
    assert dream().extra["joined"] == {"b-tidepool": "tidepool"}
    assert "web" in store.context(folder="/a/tidepool")


def test_a_join_that_was_undone_is_not_made_again(store):
    said("c", "ok", "/a/tidepool", day=8, touched=OWN)
    said("d", "ok", "/b/tidepool", day=9, touched=OWN)
    dream()
    store.undo()
    said("e", "ok", "/b/tidepool", day=10)
    dream()
    assert store.projects() == ["b-tidepool", "tidepool"]


def test_projects_that_a_person_named_are_not_joined():
    said("a", "The port is 80.", "/w/shop")
    said("b", "The port is 90.", "/w/shop/frontend", day=3)
    dream("in/a.jsonl")
    dream("in/b.jsonl", project="frontend")
    said("c", "ok", "/w/shop", day=4)
    dream()
    assert Store("notes").projects() == ["frontend", "shop"]


@pytest.mark.parametrize(("old", "new"), [("nowhere", "x"), ("tidepool", "tidepool"), ("tidepool", "?"), ("", "x")])
def test_a_move_that_makes_no_sense_is_refused(store, old, new):
    with pytest.raises(UsageError):
        store.move(old, new)


def test_a_move_waits_for_a_review(store):
    said("c", "The zone is east.", "/a/tidepool", day=9)
    dream(review=True)
    with pytest.raises(DreamError, match="waiting for review"):
        store.move("tidepool", "harbour")


def test_an_unchanged_file_is_not_opened_again_under_a_named_project():
    said("a", "The port is 80.", "/w/shop")
    Dream("in", store="notes", project="mine").run()
    archive = Store("notes").archive
    assert list(archive.settled_stamps(READERS)) == [files.name_of(Path("in/a.jsonl").resolve())]
    Dream("in", store="notes", project="other").run()
    assert [source.project for source in archive.held()] == ["other"]
