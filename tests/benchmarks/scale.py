"""How the time grows with the number of end users, and a backtest's with the number of days."""

import json
import statistics
import tempfile
import time
from contextlib import chdir
from datetime import date, timedelta

from helpers import Dream, Store
from helpers.dream.backtest import backtest

from ..making import session, write

USERS, DAYS = (500, 5_000, 20_000), (50, 200)


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def chats(users):
    """One chat for each user, and the team's notes. All use the same words, which is the worst case for a search."""
    write("in/team.md", "# 2026-03-01\n\nAlways confirm the address before parcels leave.\n")
    for user in range(users):
        said = {"user": f"Always leave my parcels at shed {user}.", "assistant": "I will leave your parcels there."}
        about = {"user_id": f"customer-{user}", "timestamp": "2026-03-02T10:00:00Z"}
        turns = [json.dumps({"role": role, "content": text} | about) for role, text in said.items()]
        write(f"in/{user}.jsonl", "\n".join(turns))


def with_users(users):
    chats(users)
    dreaming = seconds(Dream(["in", "in/team.md"], store="notes", engine="offline").run)
    store, asking = Store("notes"), range(0, users, users // 100)
    assert "shed 7." in store.context(user="customer-7")
    assert "shed 7." in store.search("where do parcels go?", user="customer-7")[0].text
    context = [seconds(store.context, user=f"customer-{user}") for user in asking]
    search = [seconds(store.search, "where do parcels go?", user=f"customer-{user}") for user in asking]
    medians = (f"{1000 * statistics.median(times):.1f} ms" for times in (context, search))
    return " | ".join([f"{dreaming:.1f} s", *medians])


def with_days(days):
    """Three sessions a day. Each makes a mistake, of which there is a new one every third day, and ten good calls."""
    for number in range(3 * days):
        tool = f"tool{''.join(chr(ord('a') + int(digit)) for digit in str(number // 9))}"
        calls = [("Bash", f"make part{number}x{step}", "done") for step in range(10)]
        calls += [("Bash", f"{tool} --all", f"{tool}: unknown flag: --all", True), ("Bash", f"{tool} -A", "done")]
        day = date(2026, 1, 1) + timedelta(number // 3)
        session(f"in/{number}.jsonl", f"user: Do task {number}.", *calls, day=str(day))
    return f"{min(seconds(backtest, 'in') for _ in range(3)):.1f} s"


def measure():
    figures = {}
    for name, sizes, run in (("users: dream, context, search", USERS, with_users), ("days: backtest", DAYS, with_days)):
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                figures[f"{size:,} {name}"] = run(size)
    return figures
