"""Does an agent get better? It answers 40 questions with one SQL tool, each in a fresh session, in three arms.

    python -m tests.benchmarks.sql_agent DATABASE FOLDER             everything, with the SDK's credentials
    python -m tests.benchmarks.sql_agent DATABASE FOLDER ARM NUMBER  one episode, as when each has a relay of its own
    python -m tests.benchmarks.sql_agent DATABASE FOLDER night       the dream of the episodes so far

DATABASE is `sample` or `held-out`. The arms are `none`, `notes` (a file that the agent rewrites after each question)
and `dream` (a dream after every five). Finished episodes are kept in FOLDER and are not repeated.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from statistics import mean

import anthropic

from helpers import Dream
from helpers.agent import Memory
from helpers.core.settings import WORKER

from .data import ROOT

DATABASES = {"sample": ROOT / "data/sql-agent", "held-out": ROOT / "tests/benchmarks/sql-held-out"}
ARMS = "none", "notes", "dream"
MOST_QUERIES, MOST_ROWS, CHANGE_AFTER, DREAM_EVERY = 15, 30, 20, 5
SYSTEM = f"""You answer a colleague's question from the company's SQLite database. In each turn, either give one \
read-only statement as `sql`, or give the final value alone as `answer`, and leave the other field empty. A result \
shows at most {MOST_ROWS} rows. A wrong answer scores 0. A right one scores 1 less 1/{MOST_QUERIES} for each query, so \
be right first, and then use as few queries as you can."""
REWRITE = """Rewrite your notes file. It is all that you will remember when you get the next question about this \
database, so keep whatever will help you to be right in fewer queries."""


def database(source, number):
    """The database as it is at this question, which counts from 1."""
    db = sqlite3.connect(":memory:")
    for script in ["database.sql", "change.sql"][: 1 + (number > CHANGE_AFTER)]:
        db.executescript((source / script).read_text())
    db.execute("PRAGMA query_only = ON")
    db.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK)
    return db


def run_sql(db, sql):
    """A statement's result as text, and whether it failed."""
    db.set_progress_handler(lambda: True, 200_000_000)  # stops a query that would never end
    try:
        cursor = db.execute(sql)
        rows = cursor.fetchmany(MOST_ROWS + 1)
    except sqlite3.Error as error:
        return f"Error: {error}", True
    lines = [" | ".join(map(str, row)) for row in ([column[0] for column in cursor.description or ()], *rows)]
    return "\n".join(lines[: MOST_ROWS + 1] + ["(more rows)"] * (len(rows) > MOST_ROWS)), False


def is_right(answer, key):
    if isinstance(key, str):
        return answer.strip().casefold() == key.strip().casefold()
    try:
        return abs(float(answer.replace(",", "")) - key) < 0.0101
    except ValueError:
        return False


def turn(client, system, messages, *fields):
    """The agent's next reply, which is added to the messages. It is JSON, since a relay carries no tool calls."""
    properties = {field: {"type": "string"} for field in fields}
    schema = {"type": "object", "properties": properties, "required": list(fields), "additionalProperties": False}
    reply = client.messages.create(
        model=WORKER,
        max_tokens=8000,
        system=system,
        messages=messages,
        output_config={"format": {"type": "json_schema", "schema": schema}},
        timeout=3600,
    )
    text = "".join(block.text for block in reply.content if block.type == "text")
    messages.append({"role": "assistant", "content": text})
    return json.loads(text)


def episode(client, db, question, memory, keeps_notes):
    """Play one question, and return the queries, the answer, the score and any new notes."""
    system, messages = f"{SYSTEM}\n\n{memory}".strip(), [{"role": "user", "content": question["question"]}]
    queries = []
    while (reply := turn(client, system, messages, "sql", "answer"))["sql"] and len(queries) < MOST_QUERIES:
        queries.append([reply["sql"], *run_sql(db, reply["sql"])])
        messages.append({"role": "user", "content": f"Result:\n{queries[-1][1]}"})
    right = is_right(reply["answer"], question["answer"])
    feedback = f"That is {'right' if right else 'wrong'}. The right answer is {question['answer']}."
    played = {"question": question["question"], "memory": memory, "queries": queries, "answer": reply["answer"]}
    played |= {"feedback": feedback, "score": right * (1 - len(queries) / MOST_QUERIES)}
    if keeps_notes:
        messages.append({"role": "user", "content": f"{feedback} {REWRITE}"})
        played["notes"] = turn(client, system, messages, "notes")["notes"]
    return played


def as_messages(played):
    """An episode as a tool loop would have it."""
    messages = [{"role": "user", "content": played["question"]}]
    for number, (sql, result, failed) in enumerate(played["queries"]):
        call = {"type": "tool_use", "id": f"q{number}", "name": "run_sql", "input": {"sql": sql}}
        answer = {"type": "tool_result", "tool_use_id": f"q{number}", "content": result, "is_error": failed}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]
    return [*messages, {"role": "assistant", "content": played["answer"]}]


def play(client, source, folder, arm, number):
    kept = folder / f"{arm}-{number}.json"
    if not kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        question, memory = json.loads((source / "questions.json").read_text())[number - 1], ""
        if arm == "notes":
            notes = json.loads((folder / f"notes-{number - 1}.json").read_text())["notes"] if number > 1 else ""
            memory = f"# Your notes file\n{notes or '(empty)'}"
        elif arm == "dream":
            memory = memory_in(folder).context(task=question["question"])
        with closing(database(source, number)) as db:
            kept.write_text(json.dumps(episode(client, db, question, memory, arm == "notes"), indent=1))
    return json.loads(kept.read_text())


def memory_in(folder):
    return Memory(folder / "store", logs=folder / "logs")


def night(client, folder):
    """Log the dream arm's episodes in order, and dream with default settings."""
    for number in sorted(int(file.stem.removeprefix("dream-")) for file in folder.glob("dream-*.json")):
        played = json.loads((folder / f"dream-{number}.json").read_text())
        outcome = {"score": round(played["score"], 2), "feedback": played["feedback"]}
        memory_in(folder).log(as_messages(played), outcome=outcome, system=SYSTEM, id=f"question-{number}")
    return Dream(folder / "logs", store=folder / "store", client=client, engine="messages").run()


def compare(client, source, folder):
    """Each arm's scores, its mean for every five questions, and how much of the gap to a perfect score it closes."""
    scores = {arm: [] for arm in ARMS}
    total = len(json.loads((source / "questions.json").read_text()))
    for number in range(1, total + 1):
        is_new = not (folder / f"dream-{number}.json").exists()
        if is_new and number > 1 and number % DREAM_EVERY == 1:
            assert not night(client, folder).failures
        for arm in ARMS:
            scores[arm].append(play(client, source, folder, arm, number)["score"])
    base = mean(scores["none"])
    return {
        arm: {
            "curve": [round(mean(own[at : at + DREAM_EVERY]), 2) for at in range(0, total, DREAM_EVERY)],
            "mean": round(mean(own), 3),
            "gap closed": round((mean(own) - base) / (1 - base), 2),
        }
        for arm, own in scores.items()
    }


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4, 5) or sys.argv[1] not in DATABASES:
        raise SystemExit(__doc__)
    sdk, chosen, home = anthropic.Anthropic(), DATABASES[sys.argv[1]], Path(sys.argv[2])
    if sys.argv[4:]:
        print(play(sdk, chosen, home, sys.argv[3], int(sys.argv[4]))["feedback"])
    elif sys.argv[3:]:
        print(night(sdk, home).text([]))
    else:
        print(json.dumps(compare(sdk, chosen, home), indent=1))
