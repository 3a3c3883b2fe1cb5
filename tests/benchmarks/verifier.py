"""The runs behind the checking figures in docs/benchmarks.md, for any model that answers a loopback relay.

    ANTHROPIC_BASE_URL=http://127.0.0.1:8765 ANTHROPIC_API_KEY=relay python -m tests.benchmarks.verifier RUN FOLDER

`real` dreams sessions drawn from the histories, distils one filing, and writes FOLDER/facts.json to be labelled.
`planted` reads FOLDER/planted.json, a list of {"id", "text"} that each turn one of those facts false, and sends
them through code's check and the verifier with the true quotes, mixed in among true facts.
"""

import json
import os
import random
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import Dream, Store, Wiki
from helpers.core.evidence import Rejected, Witness
from helpers.core.trust import trusted
from helpers.core.types import Flag
from helpers.workflow.findings import Findings

from .data import SHARED

SESSIONS_EACH, LARGEST_SESSION = 6, 1_500_000
FILING = SHARED / "documents/financebench/pdfs/BESTBUY_2024Q2_10Q.pdf"


def drawn(archive, folder, seed):
    with tarfile.open(archive) as packed:
        files = sorted(
            (m for m in packed if m.name.endswith(".jsonl") and m.size < LARGEST_SESSION), key=lambda m: m.name
        )
        packed.extractall(folder, random.Random(seed).sample(files, SESSIONS_EACH), filter="data")
    return folder


def described(store, fact):
    evidence = store.evidence(fact.id)
    passages = {passage.key: passage for passage in store.archive.passages(one.key for one in evidence)}
    cited = [{"by": one.speaker, "quote": one.quote, "passage": passages[one.key].text} for one in evidence]
    return {"id": fact.id, "text": fact.text, "grade": fact.grade, "eligible": trusted(fact), "cited": cited}


def real(folder, seed="1"):
    def run(recipe):
        report = recipe.run()
        facts = [described(recipe.store, fact) for fact in recipe.store.facts(history=True) if fact.grade]
        sizes = {"text_bytes": recipe.store.archive.size()}
        return {"report": report.json() | sizes, "rejected": report.rejected_in, "facts": facts}

    recipes = {"filing": Wiki(FILING, store=folder / "stores/filing", engine="messages")}
    for archive in sorted((SHARED / "histories").glob("*.tar.xz")):
        name = archive.name.removesuffix(".tar.xz")
        sessions = drawn(archive, folder / "in" / name, int(seed))
        recipes[name] = Dream(sessions, store=folder / "stores" / name, project=name, engine="messages")
    with ThreadPoolExecutor() as pool:
        results = dict(zip(recipes, pool.map(run, recipes.values()), strict=True))
    (folder / "facts.json").write_text(json.dumps(results, indent=1, ensure_ascii=False))
    return {name: result["report"]["facts"] for name, result in results.items()}


def proposed(store, id, text):
    evidence = store.evidence(id)[:3]
    passages = dict(enumerate(store.archive.passages(dict.fromkeys(one.key for one in evidence)), 1))
    numbers = {passage.key: number for number, passage in passages.items()}
    fact = Witness(passages).check(text, [{"passage": numbers[one.key], "quote": one.quote} for one in evidence])
    fact.flags.append(Flag.UNVERIFIED)
    return fact


def planted(folder):
    false = {one["id"]: one["text"] for one in json.loads((folder / "planted.json").read_text())}

    def run(path):
        store, facts, caught = Store(path), [], 0
        for fact in (fact for fact in store.facts(history=True) if store.evidence(fact.id)):
            try:
                facts.append(proposed(store, fact.id, false.get(fact.id, fact.text)))
            except Rejected:
                caught += fact.id in false
        kept = Dream(store=path, engine="messages").verify(Findings(facts=facts))
        return caught, [{"text": fact.text, "eligible": trusted(fact)} for fact in kept if fact.text in false.values()]

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(run, sorted((folder / "stores").iterdir())))
    written = [fact for _, facts in results for fact in facts]
    return {"planted": len(false), "caught by code": sum(caught for caught, _ in results), "written": written}


if __name__ == "__main__":
    runs = {"real": real, "planted": planted}
    if len(sys.argv) < 3 or sys.argv[1] not in runs or "//127.0.0.1:" not in os.environ.get("ANTHROPIC_BASE_URL", ""):
        raise SystemExit(__doc__)
    print(json.dumps(runs[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:]), indent=1))
