"""Runs on real data, for any model that answers a loopback relay.

    ANTHROPIC_BASE_URL=http://127.0.0.1:8765 ANTHROPIC_API_KEY=relay python -m tests.benchmarks.relay RUN FOLDER

Each leaves its stores and answers in FOLDER, to be labelled. `measure` can only repeat the recorded labels.
"""

import json
import os
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import Dream, Store, Wiki
from helpers.ask import ask

from .data import ROOT, SESSIONS, SHARED
from .year import VARIED, nights, presented

NIGHTS = [
    "4ec443d0 97007e37 cab865ac 8b418ea5",
    "20b81bf8 ee6078de 5dd7775c 3de3ff10",
    "5e231473 0c97beba 531e0007 37a27d31",
]
HELD_OUT = """4555072a cacf6cfb f6833005 b25a8b6e cef3602b b50aaf5c 189d8afc 130d7b7e c26d2153 7744721d fff6617b
    70c88cff 8c816805 768de5d6 da15b15f"""


def dreamed(names, store):
    sessions = [next(SESSIONS.glob(f"{name}*")) for name in names.split()]
    return Dream(sessions, store=store, engine="messages").run().json()


def answered(store, question, key, using="both"):
    answer = ask(Store(store), question, using=using, engine="messages")
    tokens = sum(thread.input_tokens for thread in answer.threads)
    return {"question": question, "key": key, "using": using, "answer": answer.answer, "tokens": tokens}


def each(function, items):
    with ThreadPoolExecutor(20) as pool:
        return list(pool.map(function, items))


def three_nights(folder):
    return [dreamed(night, folder / "store") for night in NIGHTS]


def held_out(folder):
    return dreamed(HELD_OUT, folder / "store")


def six_nights(folder):
    for path, history, _ in nights(folder / "in", 6, changes=10, phrases=VARIED, seed=1):  # noqa: B007
        Dream(path, store=folder / "store", engine="messages").run()
    return {name: [values, presented(Store(folder / "store"), name)] for name, values in history.items()}


def longmemeval(folder):
    def one(path):
        case, home = json.loads(path.read_text()), folder / path.stem
        (home / "in").mkdir(parents=True, exist_ok=True)
        for number, (when, turns) in enumerate(zip(case["haystack_dates"], case["haystack_sessions"], strict=True)):
            time = f"{when[:10].replace('/', '-')}T{when[-5:]}"
            chat = [{"role": turn["role"], "content": turn["content"], "timestamp": time} for turn in turns]
            (home / f"in/chat-{number}.json").write_text(json.dumps(chat))
        Dream(home / "in", store=home / "store", engine="messages").run()
        return answered(home / "store", case["question"], case["answer"])

    cases = sorted((SHARED / "benchmarks/longmemeval/oracle/knowledge-update").iterdir())
    return each(one, random.Random(1).sample([path for path in cases if "_abs" not in path.name], 20))


def amcor(folder):
    names = ["AMCOR_2022_8K_dated-2022-07-01", "AMCOR_2023Q2_10Q", "AMCOR_2023Q4_EARNINGS"]
    filings = SHARED / "documents/financebench"
    report = Wiki([filings / f"pdfs/{name}.pdf" for name in names], store=folder / "store", engine="messages").run()
    questions = map(json.loads, (filings / "questions.jsonl").read_text().splitlines())
    own = [one for one in questions if one["doc_name"] in names]
    return report.json(), each(lambda one: answered(folder / "store", one["question"], one["answer"]), own)


def maud(folder, *arms):
    name, contracts = "maud/Inovalon_Holdings_Management_Led_Buyout.txt", SHARED / "documents/maud"
    report = Wiki(contracts / "corpus" / name, store=folder / "store", engine="messages").run()
    tests = json.loads((contracts / "questions.json").read_text())["tests"]
    own = [(t["query"], [s["answer"] for s in t["snippets"]]) for t in tests if t["snippets"][0]["file_path"] == name]
    cases = [(*case, arm) for arm in arms or ("wiki", "search", "both") for case in own]
    return report.json(), each(lambda case: answered(folder / "store", *case), cases)


def airline(folder):
    log = SHARED / "benchmarks/airline/conversations.jsonl"
    report = Dream(log, store=folder / "store", engine="messages").run()
    return report.json(), report.rejected, Store(folder / "store").context(limit="memory").splitlines()


def measure():
    table = (ROOT / "docs/benchmarks.md").read_text().partition("## Are the facts true?")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.+?) \| (.+?) \|", table)[1:]
    return {f"{label} (recorded, not rerun)": figure for label, figure in rows}


if __name__ == "__main__":
    runs = {run.__name__: run for run in (three_nights, held_out, six_nights, longmemeval, amcor, maud, airline)}
    if len(sys.argv) < 3 or sys.argv[1] not in runs or "//127.0.0.1:" not in os.environ.get("ANTHROPIC_BASE_URL", ""):
        raise SystemExit(f"{__doc__}\nRUN is one of {', '.join(runs)}.")
    print(json.dumps(runs[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:]), indent=1))
