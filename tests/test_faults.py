"""Kills, a full disk, two runs at once, a read-only store, links and huge input."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import helpers
from helpers import Dream, Store
from helpers.core.errors import DreamError

from .fake import Platform
from .making import current, dream, model, session, snapshot, write

PACKAGE = str(Path(helpers.__file__).parent)


def two_nights():
    session("in/a.jsonl", "user: The port is 80.", "user: The host is alpha.")
    dream(store="old")
    session(
        "in/b.jsonl", "user: The port is 90.", "user: The host is beta.", "user: The zone is east.", day="2026-03-05"
    )
    shutil.copytree("old", "new")
    dream(store="new")


def run_until(line, client):
    """In a child process: dream, and be killed outright at the n-th line that the package runs."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if (count := count + 1) == line:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    sys.settrace(trace)
    Dream("in", store="notes", client=client).run()
    sys.settrace(None)
    return count


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", range(4))
def test_50_random_kills_leave_the_old_store_or_the_new_and_pay_nothing_twice(seed, monkeypatch):
    monkeypatch.setattr("helpers.memory.notes.folder.CLOCK_TICK", 3600)  # or the lines that run depend on the clock
    two_nights()
    shutil.copytree("old", "notes")
    lines, outcomes = run_until(0, Platform(model).client()), set()
    for line in random.Random(seed).sample(range(1, lines * 98 // 100), 50):
        shutil.rmtree("notes")
        shutil.copytree("old", "notes")
        if not (child := os.fork()):
            try:
                run_until(line, Platform(model).client())
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        saved = len(Store("notes").state.replies)
        assert snapshot("notes") in (snapshot("old"), snapshot("new"))
        outcomes.add(finished := snapshot("notes") == snapshot("new"))
        dream(platform=(platform := Platform(model)))
        assert snapshot("notes") == snapshot("new") and len(platform.requests) == (0 if finished else 4 - saved)
    assert outcomes == {True, False}


def test_a_full_disk_is_a_clear_error_and_the_next_run_finishes(monkeypatch):
    two_nights()
    writes = iter([None, OSError(errno.ENOSPC, "No space left on device")])

    def fsync(descriptor):
        if error := next(writes):
            raise error

    with monkeypatch.context() as patch, pytest.raises(DreamError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        dream(store="old")
    assert dream(store="old").cost_usd == 0 and snapshot("old") == snapshot("new")


def command(*arguments, limit=None):
    cap = (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))) if limit else None
    return subprocess.run(
        [sys.executable, "-m", "helpers", *arguments, "--store", "notes"],
        capture_output=True,
        text=True,
        preexec_fn=cap,
    )


def test_a_database_that_cannot_grow_is_a_clear_error_and_loses_nothing():
    turns = (turn for n in range(200) for turn in (f"user: Never use tool{n}.", "agent: " + "padding " * 300))
    session("in/a.jsonl", *turns)
    failed = command("run", "in", limit=(resource.RLIMIT_FSIZE, 300_000))
    assert failed.returncode == 1 and "Traceback" not in failed.stderr and "database" in failed.stderr
    assert command("run", "in").returncode == 0 and len(current(Store("notes"))) == 200


def test_a_second_run_is_refused_while_searches_go_on():
    session("in/a.jsonl", "user: Never use yarn.")
    Dream("in", store="notes").run()
    with Store("notes").lock():
        second = command("run", "in")
        assert (second.returncode, "another run" in second.stderr, "yarn" in command("search", "yarn").stdout) == (
            1,
            True,
            True,
        )


def test_a_read_only_store_is_searched_and_not_written(monkeypatch):
    two_nights()
    write("new/extra.md", "A later line about zones.")
    before = {path: path.read_bytes() for path in Path("new").rglob("*.md")}

    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions would not stop root
    assert {hit.kind for hit in Store("new").search("zone")} == {"note", "source"}
    with pytest.raises(DreamError, match="read-only"):
        dream(store="new")
    assert before == {path: path.read_bytes() for path in before}


def test_links_out_of_the_store_are_neither_read_nor_written():
    write("outside/private.md", "The port is private.\n")
    os.makedirs("notes")
    os.symlink("../outside/private.md", "notes/shop-port.md")
    os.symlink("../outside", "notes/linked")
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    assert current(Store("notes")) == ["The port is 80."]
    os.remove("notes/_index.md")
    os.symlink("../outside/private.md", "notes/_index.md")
    with pytest.raises(DreamError, match="is a link"):
        dream()
    with pytest.raises(DreamError, match="leads out"):
        Store("notes").write("pull", {"../outside/new.md": "x"})
    assert snapshot("outside") == {"private.md": b"The port is private.\n"}


def test_no_two_notes_differ_only_in_case():
    write("notes/Shop-Port.md", "Someone else's.\n")
    session("in/a.jsonl", "user: The port is 80.", "user: The PORT name is web.")
    dream()
    names = [name.lower() for name in os.listdir("notes")]
    assert len(names) == len(set(names)) and len(current(Store("notes"))) == 3


def test_a_100_mb_line_and_deep_nesting_under_a_memory_cap():
    good = session("in/a.jsonl", "user: Never use yarn.").read_bytes()
    nested = b'{"type": "user", "message": {"content": ' + b"[" * 900 + b"]" * 900 + b"}}\n"
    write("in/a.jsonl", b'{"x": "' + b"a" * 100_000_000 + b'"}\n' + b'{"a":' * 200_000 + b"\n" + nested + good)
    done = command("run", "in", limit=(resource.RLIMIT_AS, 500_000_000))
    assert (
        done.returncode == 0
        and "line 1 is over the limit" in done.stderr
        and current(Store("notes")) == ["Never use yarn."]
    )
