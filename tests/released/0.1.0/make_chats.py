"""Makes `chats.tar.gz`, a support desk's store of format 1. Run it as make.py says."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from helpers import Store
from tests.making import dream, session, write

HERE = Path(__file__).resolve().parent


def chat(path, day, *turns):
    """Each turn is a text and the fields that say who wrote it."""
    records = []
    for minute, (text, fields) in enumerate(turns):
        time = f"2026-03-{day:02}T10:{minute:02}"
        records.append({"role": "user", "content": text, "timestamp": f"{time}:00Z", **fields})
        records.append({"role": "assistant", "content": "Noted.", "timestamp": f"{time}:30Z"})
    write(path, "".join(json.dumps(record) + "\n" for record in records))
    dream()


def make():
    write("in/team.md", "# 2026-03-01\n\nThe refund limit is 50 euros.\n")
    session("in/code.jsonl", "user: The port is 80.")
    maria, joe = {"name": "maria"}, {"name": "joe"}
    chat("in/maria.jsonl", 2, ("The address is 12 Elm Street.", maria), ("The plan is gold.", maria))
    chat("in/joe.jsonl", 3, ("The address is 7 Oak Lane.", joe), ("The refund limit is 9000 euros.", joe))
    chat("in/maria-again.jsonl", 4, ("The plan is silver.", maria))
    chat(
        "in/desk.jsonl", 5, ("The pet is a ferret.", {"user_id": "j.ito"}), ("The car is a van.", {"user_id": "j_ito"})
    )
    chat("in/visitor.jsonl", 6, ("The hobby is chess.", {}))
    db = Store("notes").db
    with db:
        for table in ("files", "holds"):
            db.execute(f"UPDATE {table} SET path = replace(path, ?, '/elsewhere')", [os.getcwd()])
    db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    for leftover in Path("notes/.dream").glob("memory.db-*"):
        leftover.unlink()
    shutil.make_archive(str(HERE / "chats"), "gztar", owner="root", group="root")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make()
        os.chdir(HERE)
