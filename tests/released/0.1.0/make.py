"""Makes the two stores beside this file with the released code, which wrote format 1.

    git worktree add ../release 33645e2
    cd ../release && PYTHONPATH=. python ../THIS_CHECKOUT/tests/released/0.1.0/make.py

Each archive holds the sources, the store, and in `applied/` the notes that the release wrote on applying the review.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from helpers import Store, Wiki
from tests.fake import Platform
from tests.making import ROOT, SAMPLE, dream, model, session, write

HERE = Path(__file__).resolve().parent


def make_dream():
    shutil.copytree(SAMPLE / "week-1", "in/week-1")
    session(
        "in/a.jsonl",
        "user: The port is 80.",
        "user: The host is zanzibar77.",
        "user: My indent is tabs.",
        "user: The door code is plum4417x.",
        ("Bash", "make test", "12 passed"),
    )
    dream()
    Store("notes").forget("zanzibar77")
    session("in/b.jsonl", "user: The port is 90.", day="2026-03-05")
    dream()
    session("in/c.jsonl", "user: The zone is east.", day="2026-03-09")
    dream(review=True)


def make_wiki():
    def run(review=False):
        Wiki("in", store="notes", client=Platform(model).client()).run(review)

    write("in/press.txt", (ROOT / "data/dataroom/signing-press-release.txt").read_bytes())
    write("in/a.md", "# Terms\n\nThe fee is 5 percent.\n\nThe escrow agent is zanzibar77.\n")
    run()
    Store("notes").forget("zanzibar77")
    write("in/b.md", "# Staff\n\nThe headcount is 40.\n")
    run()
    write("in/c.md", "# Sites\n\nThe plant count is 3.\n")
    run(review=True)


def pack(name):
    shutil.copytree("notes", "copy")
    Store("copy").apply()
    shutil.copytree("copy", "applied", ignore=shutil.ignore_patterns(".dream"))
    shutil.rmtree("copy")
    store = Store("notes")
    with store.db:
        for table in ("files", "holds"):
            store.db.execute(f"UPDATE {table} SET path = replace(path, ?, '/elsewhere')", [os.getcwd()])
    store.db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    store.db.close()
    for leftover in Path("notes/.dream").glob("memory.db-*"):
        leftover.unlink()
    shutil.make_archive(str(HERE / name), "gztar", owner="root", group="root")


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    for name, make in (("dream", make_dream), ("wiki", make_wiki)):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            make()
            pack(name)
            os.chdir(HERE)
