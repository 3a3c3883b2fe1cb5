"""A wiki of three MAUD merger agreements and an invented amendment, questioned through a loopback relay.

    ANTHROPIC_BASE_URL=http://127.0.0.1:8765 ANTHROPIC_API_KEY=relay python -m tests.benchmarks.deals FOLDER

The questions and answers are model-labelled, and were written from the agreements before any page was built. An answer
counts if it holds every string of its key. The answers are printed too, since a string cannot catch a wrong addition.
Run it again after a timeout: the store in FOLDER keeps what was done.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from helpers import Store, Wiki
from helpers.ask import ask, ask_each
from helpers.core.text import normalise

from .data import SHARED
from .relay import each

AGREEMENTS = {
    "medallia.txt": "Medallia_Inc_Thoma_Bravo_L_P.txt",
    "inovalon.txt": "Inovalon_Holdings_Management_Led_Buyout.txt",
    "proofpoint.txt": "Proofpoint, Inc._Thoma Bravo, L.P..txt",
}
AMENDMENT = """AMENDMENT NO. 1 TO AGREEMENT AND PLAN OF MERGER

Invented for a benchmark: the parties made no such amendment.

Ocala Bidco, Inc. ("Parent"), Ocala Merger Sub, Inc. ("Merger Sub") and Inovalon Holdings, Inc. (the "Company") signed
an Agreement and Plan of Merger dated as of August 19, 2021 (the "Agreement"). On October 4, 2021 they amend it.

Section 1. Price. In Section 3.01(a) of the Agreement, the Merger Consideration is increased from $41.00 to $43.25 in
cash per share.

Section 2. Fees. The Company Termination Fee is increased to $186,000,000, and the Parent Termination Fee is unchanged.

Section 3. End Date. In Section 8.01(b) of the Agreement, the End Date is extended to March 15, 2022.

Section 4. No Other Changes. Every other term of the Agreement remains in effect.
"""
# A key's strings must all be in the answer. A bar separates spellings of one.
QUESTIONS = {
    "What is the price per share in the Medallia merger?": ["$34"],
    "What termination fee does Medallia ordinarily pay?": ["191,110,000|191.11 million"],
    "What lower fee does Medallia pay to accept an Excluded Party's offer?": ["95,550,000|95.55 million"],
    "What is the Parent Termination Fee in the Medallia merger?": ["382,220,000|382.22 million"],
    "What is the outside date of the Medallia merger?": ["January 21, 2022|2022-01-21"],
    "When does Medallia's go-shop period end?": ["September 4, 2021|2021-09-04"],
    "Who guarantees Parent's obligations in the Medallia merger?": ["Thoma Bravo Fund XIV"],
    "What is the price per share in the Proofpoint merger?": ["$176"],
    "What termination fee does Proofpoint ordinarily pay?": ["368,946,000"],
    "What fee does Proofpoint's buyer pay if it fails to close?": ["676,400,000|676.4 million"],
    "What is the outside date of the Proofpoint merger?": ["January 25, 2022|2022-01-25"],
    "When does Proofpoint's go-shop period end?": ["June 9, 2021|2021-06-09"],
    "Who gave Proofpoint's board its fairness opinion?": ["Morgan Stanley"],
    "What is the price per share in the Inovalon merger now?": ["43.25"],
    "What termination fee does Inovalon pay now?": ["186,000,000|186 million"],
    "What is the Parent Termination Fee in the Inovalon merger now?": ["368,805,000"],
    "What is the outside date of the Inovalon merger now?": ["March 15, 2022|2022-03-15"],
    "What is the cap on Inovalon's reimbursement of Parent's expenses?": ["10,000,000|10 million"],
    "Which state's law governs the Inovalon merger agreement?": ["Delaware"],
    "On what date was the Inovalon merger agreement first signed?": ["August 19, 2021|2021-08-19"],
}
EACH = {
    "What is the price per share?": ["$34", "$41", "$176", "$43.25"],
    "What termination fee does the company pay?": ["191,110,000", "176,385,000", "368,946,000", "186,000,000"],
    "What is the outside date?": ["January 21, 2022", "January 16, 2022", "January 25, 2022", "March 15, 2022"],
}
DOCUMENTS = [*AGREEMENTS, "inovalon-amendment.txt"]


def holds(answer, key):
    return all(any(spelling in normalise(answer) for spelling in part.split("|")) for part in key)


def build(folder):
    """All four documents in one run, so that the amendment meets terms that are not yet in the notes."""
    documents = folder / "documents"
    if not documents.exists():
        documents.mkdir(parents=True)
        for name, original in AGREEMENTS.items():
            shutil.copyfile(SHARED / "documents/maud/corpus/maud" / original, documents / name)
        (documents / DOCUMENTS[-1]).write_text(AMENDMENT)
    return Wiki(documents, store=folder / "wiki", engine="messages").run()


def from_the_pages(folder, question):
    answer = ask(Store(folder / "wiki"), question, using="wiki", engine="messages")
    key = QUESTIONS[question]
    return {
        "question": question,
        "key": key,
        "answer": answer.answer,
        "right": answer.found and holds(answer.answer, key),
    }


def status_of(document):
    """The amendment changes all three of the terms that every document is asked for."""
    return "superseded" if document == "inovalon.txt" else "found"


def of_each(folder, question):
    keys = dict(zip(DOCUMENTS, EACH[question], strict=True))
    rows = ask_each(Store(folder / "wiki"), question, engine="messages").records()
    return [
        {
            "question": question,
            **row,
            "right": row["status"] == status_of(row["document"]) and holds(row["answer"], [keys[row["document"]]]),
        }
        for row in rows
    ]


def run(folder):
    report = build(folder)
    if report.failures:
        raise SystemExit(f"the build is not finished; run this again: {report.failures[0]}")
    answers = each(lambda question: from_the_pages(folder, question), QUESTIONS)
    rows = [row for table in each(lambda question: of_each(folder, question), EACH) for row in table]
    return {
        "answers": answers,
        "each": rows,
        "this run's build": f"{report.summary()}; {len(Store(folder / 'wiki').lint())} lint faults",
        "this run's cost for 2.8 MB": round(report.cost_usd * 2.8e6 / Store(folder / "wiki").archive.size(), 3),
        "right from the pages alone": f"{sum(one['right'] for one in answers)} of {len(answers)}",
        "right with --each": f"{sum(row['right'] for row in rows)} of {len(rows)}",
    }


if __name__ == "__main__":
    if len(sys.argv) != 2 or "//127.0.0.1:" not in os.environ.get("ANTHROPIC_BASE_URL", ""):
        raise SystemExit(__doc__)
    print(json.dumps(run(Path(sys.argv[1])), indent=1))
