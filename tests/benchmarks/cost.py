"""What a model would read and what that costs at list price, through the real SDK and the fake platform."""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

from helpers import Dream, Wiki
from helpers.ask import ask
from helpers.engines.prices import BYTES_PER_TOKEN, price
from helpers.sources.transcripts.records import _salvage

from ..fake import Platform
from ..making import model, numbered
from .data import SESSIONS, SHARED, multiplied

BYTES_A_FACT = 2500  # of a prompt; denser than the model-written replies that were measured
THINKING = 8000  # tokens a request, for the top of the range
MAUD = SHARED / "documents/maud"


def quoting(system, prompt, schema):
    """Stands in for a model's volume, not its judgment: it files quotations, so later phases have work to do."""
    fields, reply = schema["properties"], model(system, prompt, schema)
    if "checks" not in fields and "questions" not in fields:
        return reply
    passages = [(n, text[:260].rsplit(" ", 1)[0]) for n, label, text in numbered(prompt) if len(text) > 260]
    count = max(1, len(prompt) // BYTES_A_FACT)
    reply["facts"] = []
    for number, quote in passages[:: max(1, len(passages) // count)][:count]:
        fact = {"text": quote, "evidence": [{"passage": number, "quote": quote}]}
        about = {"kind": "fact", "topic": f"topic {number % 12}"}
        reply["facts"].append(
            fact
            | (about if "checks" in fields else {"kind": "statement", "subject": f"Party {number % 12}", "as_of": ""})
        )
    return reply | ({"questions": [quote[:90] for _, quote in passages[:3]]} if "questions" in fields else {})


def plain_bytes(folder):
    """Messages, tool inputs and tool results of Claude Code sessions, without thinking, images or second copies."""

    def size(value):
        if isinstance(value, list):
            return sum(map(size, value))
        if isinstance(value, dict):
            return size(
                json.dumps(value["input"], ensure_ascii=False)
                if "input" in value
                else value.get("text") or value.get("content")
            )
        return len(value.encode()) if isinstance(value, str) else 0

    records = (record for path in folder.glob("*.jsonl") for record in _salvage(path.read_text(), "", []))
    return sum(size(record["message"]) for record in records if record["type"] in ("user", "assistant"))


def costs(report, size, per):
    read = sum(thread.input_tokens for thread in report.threads) * BYTES_PER_TOKEN
    thinking = len(report.threads) * price("claude-haiku-5-5", 0, THINKING)
    scale = per * 1e6 / size
    return (
        f"reads {read / size:.2f} × its {size / 1e6:.1f} MB of text; for {per} MB, ${report.cost_usd * scale:.2f} "
        f"with no thinking and ${(report.cost_usd + thinking) * scale:.2f} with {THINKING:,} thinking tokens a request"
    )


def with_latency(folder):
    """Each reply takes 2 s, plus its own and 2,000 thinking tokens at 100 tokens a second."""
    arrivals = []

    def slow(system, prompt, schema):
        reply = quoting(system, prompt, schema)
        written = len(json.dumps(reply)) / BYTES_PER_TOKEN + 2000
        arrivals.append((time.monotonic(), len((system + prompt).encode()) / BYTES_PER_TOKEN, written))
        time.sleep(2 + written / 100)
        return reply

    sessions, start = multiplied(folder / "twice", 3), time.monotonic()
    while plain_bytes(sessions) > 12.6e6:
        for path in sorted(sessions.iterdir())[-4:]:
            path.unlink()
    start = time.monotonic()
    Dream(sessions, store=folder / "slow", client=Platform(slow).client()).run()
    seconds = time.monotonic() - start
    read, written = (
        max(sum(a[n] for a in arrivals if 0 <= a[0] - first[0] < 60) for first in arrivals) for n in (1, 2)
    )
    return (
        f"{seconds:.0f} s for {plain_bytes(sessions) / 1e6:.1f} MB; the busiest minute uses "
        f"{read / 2e6:.0%} of the start tier's input limit and {written / 4e5:.0%} of its output limit"
    )


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        folder, client, figures = Path(scratch), Platform(quoting).client(), {}
        figures["Dream, 56 sessions"] = costs(
            Dream(SESSIONS, store=folder / "a", client=client).run(), plain_bytes(SESSIONS), 12
        )
        corpora = {
            "MAUD": MAUD / "corpus",
            "FinanceBench": SHARED / "documents/financebench/pdfs",
            "EDGAR HTML": SHARED / "documents/edgar-html",
        }
        for name, documents in corpora.items():
            wiki = Wiki(documents, store=folder / name, client=client, embedding_model="off")
            report = wiki.run()
            figures[f"Wiki, {name}"] = (
                f"{costs(report, wiki.store.archive.size(), 2.8)}; {len(wiki.store.lint())} lint faults"
            )
            if name == "MAUD":
                questions = [test["query"] for test in json.loads((MAUD / "questions.json").read_text())["tests"]]
                for using in ("both", "search"):
                    read = [ask(wiki.store, question, client, using).threads[0].input_tokens for question in questions]
                    figures[f"A MAUD question's first look with {using}"] = f"{median(read):,.0f} tokens at the median"
        catalogue = Wiki(MAUD / "corpus", store=folder / "catalogue", engine="offline", embedding_model="off").run()
        figures["Keyless MAUD catalogue"] = f"{catalogue.extra['size_ratio']:.1%} of the source text"
        offline = Dream(SESSIONS, store=folder / "offline", engine="offline").run()
        figures["Offline dream, 56 sessions"] = f"{offline.counts['added']} facts"
        figures["Dream with simulated latency"] = with_latency(folder)
        return figures
