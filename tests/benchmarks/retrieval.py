"""How much labelled evidence search returns, beside plain BM25, and how fast. Only search by meaning needs a model."""

import json
import re
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from datetime import datetime
from itertools import product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import helpers
from helpers.core.types import Hit
from helpers.memory.recall import meaning

from .data import ROOT, SHARED, multiplied

MAUD = SHARED / "documents/maud"
FINANCE = [SHARED / "documents/financebench", SHARED / "documents/financebench-more"]
HELD_OUT_FIRMS = ("ADOBE", "AMAZON", "ULTA")
TUNED_CONVERSATIONS, TUNED_AGREEMENTS = 3, 5  # the first ones, in file order; the rest are held out
QUERIES = [
    "how do I run the integration tests",
    "why did the lint check fail",
    "shadow branch naming",
    "GetWorktreePath",
    "manual_commit_hooks.go",
    "--no-verify",
    "checkpoint",
    "What did we decide about session state files when a commit is rewound?",
    "go test error in the strategy package",
    "what changed in the git hooks in January 2026",
]


def build(recipe, folder):
    store = folder.with_name(f"{folder.name}-store")
    recipe([str(folder)], store=store, engine="offline", embedding_model="off").run()
    return helpers.Store(store)


def copied(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    return folder


def write_chats(folder, sessions):
    folder.mkdir(parents=True)
    for number, turns in enumerate(sessions, 1):
        (folder / f"session-{number:02}.jsonl").write_text("".join(json.dumps(turn) + "\n" for turn in turns))
    return folder


def ours(store, everyone=False):
    return lambda query, tokens: store.search(query, tokens, count_use=False, everyone=everyone)


def bm25(store):
    """The baseline: the same passages, every word of the query, FTS5's own ranking with Porter stemming."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(text, source UNINDEXED, place UNINDEXED, tokenize=porter)")
    passages = store.db.execute("SELECT text, s.name, place FROM passages JOIN sources s ON s.id = source")
    db.executemany("INSERT INTO t VALUES(?, ?, ?)", map(tuple, passages))

    def search(query, tokens):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        rows = db.execute("SELECT * FROM t(?) ORDER BY rank LIMIT 500", [match])
        return within_budget((Hit(text, source, "source", place=place) for text, source, place in rows), tokens)

    return search


def within_budget(hits, tokens):
    room, kept = 4 * tokens, []
    for hit in hits:
        if len(hit.text) <= room:
            kept.append(hit)
            room -= len(hit.text)
    return kept


def turn_recall(hits, evidence):
    """The share of the evidence turns that came back whole."""
    texts = [" ".join(hit.text.split()) for hit in hits]
    return mean(any(" ".join(turn.split()) in text for text in texts) for turn in evidence)


def locomo(assistant=False):
    """For each conversation, its sessions as chat messages, and its questions with their evidence turns."""
    for sample in json.loads((SHARED / "benchmarks/locomo/locomo.json").read_text()):
        talk, sessions, said = sample["conversation"], [], {}
        for key in (key for key in talk if re.fullmatch(r"session_\d+", key)):
            when = datetime.strptime(talk[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
            sessions.append([])
            for turn in talk[key]:
                role = "assistant" if assistant and turn["speaker"] == talk["speaker_b"] else "user"
                sessions[-1].append({"role": role, "content": turn["text"], "name": turn["speaker"], "timestamp": when})
                said[turn["dia_id"]] = turn["text"]
        asked = [
            (qa["question"], re.findall(r"D\d+:\d+", str(qa["evidence"]))) for qa in sample["qa"] if qa["category"] < 5
        ]
        questions = [(question, [said[id] for id in ids if id in said]) for question, ids in asked]
        yield sessions, [(question, evidence) for question, evidence in questions if evidence]


def maud():
    """Each question, its agreement's name and text, and the positions of the labelled characters."""
    questions = json.loads((MAUD / "questions.json").read_text())
    for test in questions["tests"] if isinstance(questions, dict) else questions:
        path = MAUD / "corpus" / test["snippets"][0]["file_path"]
        labelled = {at for snippet in test["snippets"] for at in range(*snippet["span"])}
        yield test["query"], path.name, path.read_text(encoding="utf-8"), labelled


def characters_found(hits, name, text, labelled):
    """Only a hit from the right agreement counts, and only where it stands in that agreement."""
    spans = [
        (text.find(hit.text), len(hit.text)) for hit in hits if hit.kind == "source" and hit.source[:8] == name[:8]
    ]
    return len(labelled & {at for start, size in spans if start >= 0 for at in range(start, start + size)})


def page_recall(hits, question):
    pages = {(hit.source, page[1]) for hit in hits if (page := re.match(r"p\. (\d+)", hit.place))}
    return mean((f"{question['doc_name']}.pdf", str(e["evidence_page_num"] + 1)) in pages for e in question["evidence"])


def longmemeval(paths):
    """Each question's sessions, without `has_answer` or the session ids, and its evidence turns."""
    for path in sorted(paths):
        sample = json.loads(path.read_text())
        times = [datetime.strptime(day, "%Y/%m/%d (%a) %H:%M").isoformat() for day in sample["haystack_dates"]]
        sessions = [
            [{"role": turn["role"], "content": turn["content"], "timestamp": when} for turn in turns]
            for when, turns in sorted(zip(times, sample["haystack_sessions"], strict=True), key=lambda pair: pair[0])
        ]
        evidence = [
            turn["content"] for turns in sample["haystack_sessions"] for turn in turns if turn.get("has_answer")
        ]
        if evidence and not sample["question_id"].endswith("_abs"):
            yield sessions, sample["question"], evidence


def measure_locomo(work):
    recalls = defaultdict(list)
    for other in (False, True):
        for number, (sessions, questions) in enumerate(locomo(assistant=other)):
            files = [sum(sessions, [])] if other else sessions
            store = build(helpers.Dream, write_chats(work / f"locomo-{number}-{other}", files))
            part = "tuned on" if number < TUNED_CONVERSATIONS else "held out"
            # A named user's chat with an assistant is private to that user.
            runs = [(ours(store, everyone=other), ["one file, user and assistant"] if other else ["all", part])]
            for search, labels in runs if other else [*runs, (bm25(store), ["BM25"])]:
                for tokens in (2000, 500):
                    found = [turn_recall(search(question, tokens), evidence) for question, evidence in questions]
                    for label in labels:
                        recalls[f"LoCoMo evidence recall in {tokens} tokens, {label}"] += found
    return {label: f"{mean(found):.3f} ({len(found)} questions)" for label, found in sorted(recalls.items())}


def measure_maud(work):
    store = build(helpers.Wiki, copied(MAUD / "corpus/maud", work / "maud"))
    return with_and_without_meaning(maud_figures, store)


def with_and_without_meaning(figures_of, store):
    figures = figures_of(store)
    if meaning.is_installed():
        store.embed(meaning.DEFAULT_MODEL)
        figures |= {f"{label}, by meaning too": v for label, v in figures_of(store).items() if "BM25" not in label}
    return figures


def maud_figures(store):
    questions, counts = list(maud()), defaultdict(list)
    tuned = list(dict.fromkeys(name for _, name, _, _ in questions))[:TUNED_AGREEMENTS]
    search, baseline = ours(store), bm25(store)
    for query, name, text, labelled in questions:
        for label, run in ("all", search), ("tuned on" if name in tuned else "held out", search), ("BM25", baseline):
            counts[label].append((characters_found(run(query, 8000), name, text, labelled), len(labelled)))
    return {
        f"MAUD evidence characters in 8000 tokens, {label}": (
            f"{sum(f for f, _ in pairs) / sum(n for _, n in pairs):.1%}"
            f" (mean of {len(pairs)} questions {mean(f / n for f, n in pairs):.1%})"
        )
        for label, pairs in sorted(counts.items())
    }


def measure_financebench(work):
    for part in FINANCE:
        copied(part / "pdfs", work / "finance")
    store = build(helpers.Wiki, work / "finance")
    return with_and_without_meaning(financebench_figures, store)


def financebench_figures(store):
    questions = [json.loads(line) for part in FINANCE for line in (part / "questions.jsonl").read_text().splitlines()]
    search, baseline, recalls = ours(store), bm25(store), defaultdict(list)
    for question, tokens in product(questions, (8000, 2000)):
        part = "held out" if question["doc_name"].startswith(HELD_OUT_FIRMS) else "tuned on"
        for label, run in ("all", search), (part, search), ("BM25", baseline):
            found = page_recall(run(question["question"], tokens), question)
            recalls[f"FinanceBench evidence-page recall in {tokens} tokens, {label}"].append(found)
    return {label: f"{mean(found):.3f} ({len(found)} questions)" for label, found in sorted(recalls.items())}


def measure_longmemeval(work):
    recalls = defaultdict(list)
    for part, folder in ("evidence sessions", "oracle/knowledge-update"), ("full haystack", "s"):
        samples = longmemeval((SHARED / "benchmarks/longmemeval" / folder).rglob("*.json"))
        for number, (sessions, question, evidence) in enumerate(samples):
            store = build(helpers.Dream, write_chats(work / f"{part}-{number}", sessions))
            for tokens in (2000, 500):
                pair = [turn_recall(search(question, tokens), evidence) for search in (ours(store), bm25(store))]
                recalls[f"LongMemEval knowledge-update recall in {tokens} tokens, {part}"].append(pair)
    return {
        label: f"{mean(a for a, _ in pairs):.2f} (BM25 {mean(b for _, b in pairs):.2f}; {len(pairs)} questions)"
        for label, pairs in recalls.items()
    }


def best_ms(run, *arguments, **options):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        run(*arguments, **options)
        times.append(1000 * (time.perf_counter() - start))
    return min(times)


def measure_speed(work):
    folder = multiplied(work / "large", 11)
    store, size = build(helpers.Dream, folder), sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    command = [sys.executable, "-m", "helpers", "search", "--store", str(store.path), "--"]
    times = {
        "in process": [best_ms(store.search, query) for query in QUERIES],
        "as a command": [
            best_ms(subprocess.run, [*command, q], cwd=ROOT, check=True, capture_output=True) for q in QUERIES
        ],
    }
    return {
        f"Search {how}, {size:.0f} MB of transcripts": f"median {median(ms):.0f} ms, slowest query {max(ms):.0f} ms"
        for how, ms in times.items()
    }


def measure() -> dict[str, str]:
    figures = {}
    for part in (measure_locomo, measure_longmemeval, measure_maud, measure_financebench, measure_speed):
        with TemporaryDirectory() as work:
            figures |= part(Path(work))
    return figures


if __name__ == "__main__":
    for label, figure in measure().items():
        print(f"{label}: {figure}")
