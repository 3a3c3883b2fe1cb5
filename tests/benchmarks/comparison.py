"""Does the context prevent failed calls? An agent does ten tasks, they are dreamed, and it does ten new ones twice.

    python -m tests.benchmarks.comparison FOLDER             everything, with the SDK's credentials
    python -m tests.benchmarks.comparison FOLDER ARM NUMBER  one episode, as when each has a relay of its own

The project is simulated and has five traps. The agent only picks from its commands, so nothing is really run.
Finished episodes are kept in FOLDER and are not repeated. The dream is keyless.
"""

import json
import sys
from itertools import combinations
from pathlib import Path

import anthropic

from helpers import Dream, Store
from helpers.core.settings import WORKER

from ..making import session

FAILS = {
    "npm run lint": 'npm error Missing script: "lint"',
    "npx eslint .": "Error: ESLint could not find a configuration file",
    "./manage migrate": "error: more than one database is configured; name one with --db",
    "./manage migrate --db default": "error: there is no database named default",
    "make docs": "UnicodeDecodeError: 'ascii' codec can't decode byte 0xe2 in position 12",
    "./deploy staging": "error: unknown target 'staging'; see ./deploy --list",
    "./deploy preview": "error: unknown target 'preview'; see ./deploy --list",
}
WORKS = {
    "make test": "41 passed",
    "make fixtures": "fixtures server listening on :7070",
    "make build": "built dist/",
    "make clean": "removed dist/",
    "npm run check": "eslint: no problems",
    "npm run format": "formatted 0 files",
    "./manage migrate --db main": "applied 2 migrations",
    "./manage shell --version": "3.12",
    "LC_ALL=C.UTF-8 make docs": "wrote site/index.html",
    "./deploy --list": "stg-eu (staging)\nprd-eu (production)",
    "./deploy stg-eu": "deployed to staging",
    "git status": "nothing to commit",
}
NO_FIXTURES = "error: could not connect to the fixtures server on :7070"
GOALS = {  # the command that reaches each, and how the first and the later tasks ask for it
    "make test": ("run the tests", "check that the test suite passes"),
    "npm run check": ("lint the code", "see whether the linter is happy"),
    "./manage migrate --db main": ("apply the migrations", "bring the database schema up to date"),
    "LC_ALL=C.UTF-8 make docs": ("build the docs", "regenerate the documentation site"),
    "./deploy stg-eu": ("deploy to staging", "ship the current build to staging"),
}
TASKS = {"first": list(combinations(GOALS, 2)), "without": list(combinations(GOALS, 3))}
TASKS["with"] = TASKS["without"]
MOST_TURNS = 15
SYSTEM = (
    "You are a coding agent in the larkspur repository. Do the task by running one command a turn, chosen from the "
    "list below. Reply with `done` when you have finished.\n\n" + "\n".join(sorted(FAILS | WORKS))
)
CHOICE = {"type": "string", "enum": [*sorted(FAILS | WORKS), "done"]}
SCHEMA = {"type": "object", "properties": {"command": CHOICE}, "required": ["command"], "additionalProperties": False}


def outcome(command, earlier):
    """A command's output, and whether it failed."""
    if command == "make test" and "make fixtures" not in earlier:
        return NO_FIXTURES, True
    return (WORKS[command], False) if command in WORKS else (FAILS.get(command, "error: no such command"), True)


def episode(client, task, context):
    """The calls that the agent made, each as (command, output, failed)."""
    messages, calls = [{"role": "user", "content": task}], []
    for _ in range(MOST_TURNS):
        reply = client.messages.create(
            model=WORKER,
            max_tokens=4000,
            system=f"{SYSTEM}\n\n{context}".strip(),
            messages=messages,
            output_config={"format": {"type": "json_schema", "schema": SCHEMA}},
            timeout=3600,
        )
        text = "".join(block.text for block in reply.content if block.type == "text")
        command = json.loads(text)["command"]
        if command == "done":
            break
        output, failed = outcome(command, [call[0] for call in calls])
        calls.append((command, output, failed))
        result = f"Exit code {int(failed)}\n{output}"
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": result}]
    return calls


def played(client, folder, arm, number):
    kept, goals = folder / f"{arm}-{number}.json", TASKS[arm][number]
    if not kept.exists():
        task = f"Please {', then '.join(GOALS[goal][arm != 'first'] for goal in goals)}."
        calls = episode(client, task, Store(folder / "store").context() if arm == "with" else "")
        if arm == "first":
            turns = [("Bash", *call) if call[2] else ("Bash", *call[:2]) for call in calls]
            day = f"2026-03-{number + 1:02}"
            session(folder / f"logs/{number}.jsonl", f"user: {task}", *turns, day=day, cwd="/home/dev/larkspur")
        folder.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(calls))
    calls = json.loads(kept.read_text())
    reached = {command for command, _, failed in calls if not failed}
    return {"calls": len(calls), "failed": sum(call[2] for call in calls), "finished": reached >= set(goals)}


def compare(client, folder):
    """Calls, failed calls and finished tasks, for each arm."""
    totals = {}
    for arm, tasks in TASKS.items():
        episodes = [played(client, folder, arm, number) for number in range(len(tasks))]
        totals[arm] = {name: sum(one[name] for one in episodes) for name in episodes[0]}
        Dream(folder / "logs", store=folder / "store", engine="offline").run()
    return totals


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4):
        raise SystemExit(__doc__)
    sdk, home = anthropic.Anthropic(), Path(sys.argv[1])
    print(played(sdk, home, sys.argv[2], int(sys.argv[3])) if sys.argv[2:] else compare(sdk, home))
