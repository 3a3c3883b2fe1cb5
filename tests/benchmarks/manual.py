"""A wiki of engineering documents, built and questioned through a loopback relay.

    ANTHROPIC_BASE_URL=http://127.0.0.1:8765 ANTHROPIC_API_KEY=relay python -m tests.benchmarks.manual NPM FOLDER

NPM is the folder of an installed npm 11, whose guides are the documents. A model that had seen only those wrote the
questions and their answers before any page was built. Half of them need more than one document.
"""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import anthropic

from helpers import Store, Wiki
from helpers.evaluate import evaluate
from helpers.memory import nights

QUESTIONS = Path(__file__).with_name("manual-questions.json")


def run(npm, folder, *arms):
    guides = [npm / "docs/content" / name for name in ("using-npm", "configuring-npm")]
    wiki = Wiki(guides, store=folder, engine="messages")
    report = wiki.run()
    if report.failures:
        raise SystemExit(f"the build is not finished; run this again: {report.failures[0]}")
    build_usd = sum(night.cost_usd for night in nights.history(folder))
    models = dict.fromkeys(arms or ("wiki", "search", "both"), wiki.settings.analyzer_model)
    scores = evaluate(Store(folder), QUESTIONS, anthropic.Anthropic(), models, build_usd=build_usd)
    return {"build": report.summary(), "build_usd": build_usd, "scores": list(map(asdict, scores))}


if __name__ == "__main__":
    if len(sys.argv) < 3 or "//127.0.0.1:" not in os.environ.get("ANTHROPIC_BASE_URL", ""):
        raise SystemExit(__doc__)
    print(json.dumps(run(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]), indent=1))
