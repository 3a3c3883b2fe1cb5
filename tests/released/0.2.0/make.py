"""Makes the three stores beside this file with release 0.2.0, which wrote format 10.

    git worktree add ../release ce80f67
    cd ../release && PYTHONPATH=. python ../THIS_CHECKOUT/tests/released/0.2.0/make.py

Each store has had a forget and a move, and has a waiting review. Its archive holds the sources, the store, and in
`applied/` the notes that the release wrote on applying the review.
"""

import json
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
    said = ["The port is 80.", "The host is zanzibar77.", "My indent is tabs.", "The door code is plum4417x."]
    session("in/a.jsonl", *(f"user: {one}" for one in said), ("Bash", "make test", "12 passed"))
    session("in/blog.jsonl", "user: The theme is dark.", cwd="/home/ann/blog")
    session("in/leak.jsonl", "user: The vault is osprey.", day="2026-03-03")
    dream()
    Store("notes").forget("zanzibar77")
    Store("notes").forget("in/leak.jsonl")
    Store("notes").move("blog", "journal")
    session("in/declined.jsonl", "user: My editor is ed.", day="2026-03-04")
    dream(review=True)
    Store("notes").apply([])
    session("in/b.jsonl", "user: The port is 90.", day="2026-03-05")
    dream()
    session("in/undone.jsonl", "user: The region is mars.", day="2026-03-06")
    dream()
    Store("notes").undo()
    session("in/c.jsonl", "user: The zone is east.", day="2026-03-09")
    dream(review=True)


def make_wiki():
    def run(review=False):
        Wiki("in", store="notes", client=Platform(model).client(), embedding_model="off").run(review)

    write("in/press.txt", (ROOT / "data/dataroom/signing-press-release.txt").read_bytes())
    write("in/a.md", "# Terms\n\nThe fee is 5 percent.\n\nThe escrow agent is zanzibar77.\n")
    run()
    Store("notes").forget("zanzibar77")
    Path("in/signed").mkdir()
    Path("in/a.md").rename("in/signed/a.md")
    write("in/b.md", "# Staff\n\nThe headcount is 40.\n")
    run()
    write("in/c.md", "# Sites\n\nThe plant count is 3.\n")
    run(review=True)


def make_chats():
    def chat(name, day, said, **fields):
        turn = {"role": "user", "content": said, "timestamp": f"2026-03-{day:02}T10:00:00Z", **fields}
        write(f"in/{name}.jsonl", json.dumps(turn) + "\n")

    write("in/team.md", "# 2026-03-01\n\nThe refund limit is 50 euros.\n")
    session("in/code.jsonl", "user: The port is 80.")
    chat("maria", 2, "The address is 12 Elm Street.", user_id="maria")
    chat("joe", 3, "The address is 7 Oak Lane.", user_id="joe")
    chat("lee", 3, "The pet is a ferret.", user_id="lee")
    chat("visitor", 4, "The hobby is chess.")
    dream()
    Store("notes").forget(user="lee")
    Store("notes").move("shop", "market")
    chat("maria-again", 5, "The plan is gold.", user_id="maria")
    dream()
    chat("joe-again", 6, "The car is a van.", user_id="joe")
    dream(review=True)


def pack(name):
    shutil.copytree("notes", "copy")
    Store("copy").apply()
    shutil.copytree("copy", "applied", ignore=shutil.ignore_patterns(".dream"))
    shutil.rmtree("copy")
    shutil.rmtree("notes/.dream/reports")  # they name this folder
    db = Store("notes").db
    with db:
        for table in ("files", "holds"):
            db.execute(f"UPDATE {table} SET path = replace(path, ?, '/elsewhere')", [os.getcwd()])
    db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    db.close()
    for leftover in Path("notes/.dream").glob("memory.db-*"):
        leftover.unlink()
    shutil.make_archive(str(HERE / name), "gztar", owner="root", group="root")


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    for name, make in (("dream", make_dream), ("wiki", make_wiki), ("chats", make_chats)):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            make()
            pack(name)
            os.chdir(HERE)
