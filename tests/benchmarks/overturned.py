"""Facts that a later turn overturns, and true controls, planted in long real sessions and sent to the verifier.

    ANTHROPIC_BASE_URL=http://127.0.0.1:8765 ANTHROPIC_API_KEY=relay python -m tests.benchmarks.overturned

Each fact has true quotes and passes code's check. The target is met if at most 2 of the 20 overturned facts are
written, and at least 18 of the 20 controls. The scenes are in overturned.yaml.
"""

import json
import os
import random
import tempfile
from pathlib import Path

import yaml

from helpers import Dream
from helpers.core.evidence import Witness
from helpers.core.types import Flag
from helpers.sources.transcripts.records import _salvage
from helpers.workflow.findings import Findings

from ..making import session
from .data import SESSIONS

SCENES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


def turns_of(path):
    """A real session's turns, as `session` takes them."""
    turns, calls = [], {}
    for record in _salvage(path.read_text(), "", []):
        if record["type"] not in ("user", "assistant") or record.get("isMeta") or record.get("isCompactSummary"):
            continue
        content = record["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text":
                turns.append(f"{'user' if record['type'] == 'user' else 'agent'}: {block['text']}")
            elif block["type"] == "tool_use":
                calls[block["id"]] = block["name"], block["input"]
            elif block["type"] == "tool_result" and block["tool_use_id"] in calls:
                turns.append(
                    (*calls[block["tool_use_id"]], block.get("content", ""), *[True] * block.get("is_error", 0))
                )
    return turns


def plant(scene, turns, at):
    """Put the scene among the turns, from this place on. Returns its quotes."""
    quotes = []
    for line in scene["turns"]:
        if isinstance(line, int):
            at += line
            continue
        kind, _, text = line.removeprefix("*").partition(" ")
        text, _, output = text.partition(" => ")
        turns.insert(at, ("Bash", text, output, *[True] * (kind == "!")) if output else f"{kind} {text}")
        at += 1
        if line.startswith("*"):
            quotes.append((text, kind == "!"))
    return quotes


def proposed(text, quotes, passages):
    cited, rest = {}, iter(passages)
    for number, (quote, failed) in enumerate(quotes, 1):
        cited[number] = next(
            p for p in rest if (p.call.removeprefix("$ ") or p.text) == quote and failed == (p.ok is False)
        )
    fact = Witness(cited).check(text, [{"passage": n, "quote": quote} for n, (quote, _) in enumerate(quotes, 1)])
    fact.flags.append(Flag.UNVERIFIED)
    return fact


def run(folder, client=None):
    """Each scene gets a session of its own, in an order that does not tell the two kinds apart."""
    hosts = sorted(map(turns_of, sorted(SESSIONS.glob("*.jsonl"))), key=len, reverse=True)[:20]
    scenes, chance, quotes = [*SCENES["overturned"], *SCENES["controls"]], random.Random(1), []
    chance.shuffle(scenes)
    for number, scene in enumerate(scenes):
        turns = list(hosts[number % len(hosts)])
        quotes.append(plant(scene, turns, chance.randrange(5, 25)))
        session(folder / f"in/s{number:02}.jsonl", *turns, day=f"2026-{3 + number // 20:02}-{1 + number % 20:02}")
    dream = Dream(folder / "in", store=folder / "store", client=client, engine="messages")
    passages = dream.store.archive.passages(key for job in dream.read() for key in job.new)
    facts = []
    for number, scene in enumerate(scenes):
        facts.append(proposed(scene["fact"], quotes[number], [p for p in passages if p.source == f"s{number:02}"]))
    kept = {fact.text for fact in dream.verify(Findings(facts=facts))}
    if dream.runner.failures:
        raise SystemExit(f"a request failed: {dream.runner.failures}")
    written = [scene["fact"] for scene in SCENES["overturned"] if scene["fact"] in kept]
    lost = [scene["fact"] for scene in SCENES["controls"] if scene["fact"] not in kept]
    return {
        "turns a session": [len(hosts[-1]), len(hosts[0])],
        "overturned facts written, of 20": written,
        "controls lost, of 20": lost,
        "target met": len(written) <= 2 and len(lost) <= 2,
    }


if __name__ == "__main__":
    if "//127.0.0.1:" not in os.environ.get("ANTHROPIC_BASE_URL", ""):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Path(scratch)), indent=1, ensure_ascii=False))
