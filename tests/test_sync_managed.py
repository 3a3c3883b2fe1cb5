"""A folder and a platform memory store, kept in step through the real SDK."""

import pytest

from helpers.core.errors import DreamError
from helpers.memory.store import Store
from helpers.platform import sync
from tests.fake import Platform

CREATE, UPDATE, DELETE = (
    "POST memory_stores/*/memories",
    *(f"{v} memory_stores/*/memories/*" for v in ("POST", "DELETE")),
)
NOTES = {
    "_index.md": "- [[a]]\n",
    "a.md": "- one\n- two\n",
    "团队/b.md": "- 周五不发布\n",
    ".dream-ledger": "format 1\n",
}
SECRET = "sk-ant-" + "a1B2" * 8


class Pair:
    def __init__(self, folder):
        self.platform, self.here = Platform(), Store(folder, create=True)
        self.there = self.platform.stores[self.platform.add_store()]
        self.arguments = self.here, self.platform.client(), self.there.id

    def edit(self, files):
        self.here.write("edit", files)

    def push(self):
        return {name: paths for name, paths in sync.push(*self.arguments).items() if paths}

    def pull(self):
        return {name: paths for name, paths in sync.pull(*self.arguments).items() if paths}


@pytest.fixture
def empty(tmp_path):
    return Pair(tmp_path / "notes")


@pytest.fixture
def pair(empty):
    empty.edit(NOTES)
    empty.push()
    return empty


def paths(entries):
    return {entry["path"] for entry in entries}


def test_managed_push_sends_only_what_changed_with_the_index_last(pair):
    assert pair.there.files() == NOTES and pair.push() == pair.pull() == {}
    pair.edit({"_index.md": "- [[z]]\n", "z.md": "", "a.md": None})
    assert pair.push() == {"sent": ["z.md", "_index.md"], "deleted": ["a.md"]}
    assert [version["path"] for version in pair.there.versions.values()][4:] == ["/z.md", "/a.md", "/_index.md"]
    assert pair.there.files() == pair.here.files()


def test_managed_pull_adopts_a_store_whole_and_can_be_undone(empty):
    theirs = {f"topic/n{n}.md": f"---\nname: n{n}\n---\nFree prose, [[n0]].\r\n" for n in range(105)} | NOTES
    for path, text in theirs.items():
        empty.there.put(path, text)
    empty.pull()
    assert empty.here.files() == theirs and empty.push() == {}
    assert len(empty.platform.calls) < 15
    empty.here.undo()
    assert not empty.here.notes()


@pytest.mark.parametrize("first", [Pair.push, Pair.pull])
def test_managed_edits_on_both_sides_are_merged(pair, first):
    pair.edit({"a.md": "- ours\n- one\n- two\n"})
    pair.there.put("a.md", "- one\n- theirs\n")
    assert first(pair)["merged"] == ["a.md"]
    pair.push()
    assert pair.here.read("a.md") == pair.there.files()["a.md"] == "- ours\n- one\n- theirs\n"


def test_managed_push_leaves_their_changes_for_the_pull(pair):
    for path, text in {"a.md": "- theirs\n", "new.md": "- new\n", "团队/b.md": None}.items():
        pair.there.put(path, text)
    theirs = pair.there.files()
    assert pair.push() == {}
    assert pair.pull() == {"received": ["a.md", "new.md"], "deleted": ["团队/b.md"]}
    assert pair.here.files() == pair.there.files() == theirs


@pytest.mark.parametrize(("ours", "theirs"), [(None, "- kept\n"), ("- kept\n", None)])
def test_managed_an_edit_beats_a_deletion(pair, ours, theirs):
    pair.edit({"a.md": ours})
    pair.there.put("a.md", theirs)
    assert paths(pair.push()["conflicts"]) == {"a.md"}
    assert pair.here.read("a.md") == pair.there.files()["a.md"] == "- kept\n"


@pytest.mark.parametrize(
    ("call", "path", "ours"), [(UPDATE, "a.md", "- ours\n"), (DELETE, "a.md", None), (CREATE, "c.md", "- ours\n")]
)
def test_managed_an_edit_made_during_the_push_is_not_overwritten(pair, call, path, ours):
    pair.edit({path: ours})
    pair.platform.before[call] = lambda: pair.there.put(path, "- theirs\n")
    assert paths(pair.push()["conflicts"]) == {path} and pair.there.files()[path] == "- theirs\n"
    pair.push()
    assert pair.here.read(path) == pair.there.files()[path] == "- theirs\n" + (ours or "")


def test_managed_writes_that_succeeded_but_timed_out_are_no_conflict(pair):
    pair.edit({"a.md": "- new\n", "c.md": "- c\n", "团队/b.md": None})
    pair.platform.lost += [CREATE, UPDATE, DELETE]
    assert pair.push() == {"sent": ["a.md", "c.md"], "deleted": ["团队/b.md"]}


def test_managed_interrupted_push_finishes_next_time(pair):
    pair.edit({"0.md": "- new\n", "a.md": "- changed\n", "_index.md": "- [[0]]\n"})
    pair.platform.refused += [(UPDATE, 500)] * 3
    with pytest.raises(DreamError, match="pushing to"):
        pair.push()
    assert pair.there.files()["_index.md"] == NOTES["_index.md"]
    assert pair.push() == {"sent": ["a.md", "_index.md"]}


def test_managed_push_skips_secrets_and_what_the_platform_would_refuse(pair, monkeypatch):
    unfit = {"key.md": f"- {SECRET}\n", "big.md": "字" * 34_134, "cafe\u0301.md": "x", "d/" * 20 + "deep.md": "x"}
    pair.edit(unfit | {"fits.md": "x " * 51_200, "one-too-many.md": "x"})
    monkeypatch.setattr(sync, "MAX_MEMORIES", len(NOTES) + 1)
    report = pair.push()
    assert report["sent"] == ["fits.md"] and paths(report["skipped"]) == {*unfit, "one-too-many.md"}
    assert SECRET not in str(pair.there.versions)


def test_managed_pull_writes_only_safe_notes_and_push_spares_the_rest(pair, tmp_path):
    (pair.here.path / "linked").symlink_to(tmp_path)
    (pair.here.path / "plain").write_text("not a note")
    unfit = {
        ".dream/x.md",
        ".git/config",
        "run.sh",
        "A.md",
        "a\\b.md",
        "linked/out.md",
        "plain/in.md",
        "n" * 300 + ".md",
    }
    for path in unfit:
        pair.there.put(path, "x")
    pair.there.put("key.md", f"- {SECRET}\n")
    assert paths(pair.pull()["skipped"]) == unfit
    assert pair.here.files() == NOTES | {"key.md": "- [REDACTED]\n"} and not (tmp_path / "out.md").exists()
    pair.push()
    assert unfit < pair.there.files().keys()


@pytest.mark.parametrize("theirs", [None, "format 1\nmodel abc\n"])
def test_managed_ledger_keeps_what_was_forgotten(pair, theirs):
    pair.edit({".dream-ledger": "format 1\nforgot 123\n"})
    pair.push()
    pair.there.put(".dream-ledger", theirs)
    pair.pull(), pair.push()
    assert set(pair.there.files()[".dream-ledger"].splitlines()) == {"forgot 123", *(theirs or "format 1").splitlines()}


def test_managed_forget_reaches_every_memory_and_version_and_pull_does_not_undo_it(pair):
    pair.edit({"a.md": "- one\n- Project Bluebird\n", "bluebird.md": "- ours stays\n", "gone.md": "Bluebird\n"})
    pair.push()
    pair.edit({"gone.md": None})
    pair.push()
    for path, text in {"theirs.txt": "Bluebird\nkept\n", "x/bluebird.md": "- theirs stays\n"}.items():
        pair.there.put(path, text)
    pair.here.forget("Bluebird")
    assert sync.scrub(*pair.arguments)["redacted"] >= 4
    assert (
        "bluebird"
        not in str(
            [
                pair.there.memories,
                pair.there.versions,
                [tuple(row) for row in pair.here.db.execute("SELECT * FROM saved")],
            ]
        ).lower()
    )
    assert all(text in str(pair.there.files()) for text in ("one", "kept", "ours stays", "theirs stays"))

    pair.there.put("again.md", "- Bluebird\n- fine\n")
    pair.there.put("bluebird.md", "- again\n")
    pair.pull()
    assert "bluebird" not in str(pair.here.files()).lower() and "fine" in pair.here.read("again.md")


@pytest.mark.parametrize("entries", [3_000, 12_000])
def test_a_long_ledger_travels_in_parts(pair, tmp_path, entries):
    marks = {f"{number:012x}" for number in range(entries)}
    (pair.here.path / ".dream-ledger").write_text("format 1\n" + "".join(f"model {mark}\n" for mark in marks))
    assert pair.push().keys() == {"sent"}
    other = Store(tmp_path / "other", create=True)
    sync.pull(other, *pair.arguments[1:])
    assert other.archive.ledger.read()["model"] == marks
    assert other.read(".dream-ledger").startswith("format 2")
