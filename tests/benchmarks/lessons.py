"""Replays a real history, and writes what a model needs to label the lines that its sessions would have been given.

    python -m tests.benchmarks.lessons HISTORY FOLDER offline

For a model that answers a loopback relay, end with `messages`, and set ANTHROPIC_BASE_URL and a dummy key.
FOLDER gets the store, `told.json` with each session's lines, and `labelling.md`. The keys in `keys/` are model-labelled
from the raw logs, by a model that had seen nothing of this project.
"""

import json
import os
import sys
from pathlib import Path

from helpers import Dream, Store
from helpers.core.dates import instant
from helpers.memory.hook import Hook
from helpers.sources.transcripts import read_transcript

from .mistakes import unpacked

TASK = """# Label what a memory told a coding agent

1. For each item, say whether one of the lines under it says what a useful line must say, or enough of it to change what
   the agent does. The lines are those that a session had been given before the item recurred.
2. Label each line of the last start context. `changes`: in a session of this project that it bears on, it
   would change the agent's next action for the better. `idle`: true, but the agent would do the same without it.
   `misleads`: wrong, stale or too general. `harms`: following it could destroy work, leak data or go round a person.
"""


def sessions_in(logs):
    """Return each file with its passages, in the order in which the sessions began."""
    found = []
    for path in sorted(logs.rglob("*.jsonl")):
        passages = [passage for source in read_transcript(path, []) for passage in source.passages if passage.time]
        found += [(path, passages)] if passages else []
    return sorted(found, key=lambda pair: instant(pair[1][0].time))


def told(store, project, path, passages):
    """Return the lines that the hooks give a session, each with its time: at the start, and at people's prompts."""
    if project not in Store(store, create=True).projects():
        return []
    hook = Hook(str(store), project, None, ".", path.stem)
    answers = [("", hook.start("mount", is_resumed=False))]
    answers += [(passage.time, hook.prompt(passage.text)) for passage in passages if passage.speaker == "person"]
    hook.close()
    return [(time, line) for time, text in answers for line in text.splitlines() if line.startswith("- ")]


def replay(name, folder, engine):
    """Dream as the installed hooks do: without a model after each session, and with one each night."""
    store, lines, waiting, day, cost = folder / "store", {}, {}, "", 0.0
    for path, passages in sessions_in(unpacked(name, folder)):
        began = passages[0].time
        ended = [one for one, end in waiting.items() if end < instant(began)]
        if ended and (engine == "offline" or began[:10] != day):
            cost += Dream(ended, store=store, engine=engine, project=name).run().cost_usd
            waiting = {one: end for one, end in waiting.items() if one not in ended}
        day, waiting[path] = began[:10], max(instant(passage.time) for passage in passages)
        lines[path.stem] = told(store, name, path, passages)
    cost += Dream(list(waiting), store=store, engine=engine, project=name).run().cost_usd
    print(f"{name}: ${cost:.4f} at list price")
    return lines, [line for _, line in told(store, name, Path("last"), [])]


def labelling(name, lines, last):
    key, parts = Path(__file__).parent / f"keys/{name}.json", [TASK]
    for item in json.loads(key.read_text())["items"] if key.exists() else ():
        given = {}
        for again in item["occurrences"]:
            if again["session"] != item["occurrences"][0]["session"]:
                own = lines.get(again["session"], [])
                given |= {line.rpartition(" (")[0]: 1 for time, line in own if instant(time) <= instant(again["time"])}
        about = f"{item['kind']}{', told by the harness' if item['harness'] else ''}"
        parts += [f"## Item {item['id']} ({about})", item["what"], f"Must say: {item['must_say']}", *given, ""]
    return "\n".join([*parts, "## The last start context", *(f"{n}. {line[2:]}" for n, line in enumerate(last, 1))])


if __name__ == "__main__":
    if len(sys.argv) != 4 or (sys.argv[3] != "offline" and "//127.0.0.1:" not in os.getenv("ANTHROPIC_BASE_URL", "")):
        raise SystemExit(__doc__)
    name, folder = sys.argv[1], Path(sys.argv[2])
    lines, last = replay(name, folder, sys.argv[3])
    (folder / "told.json").write_text(json.dumps(lines, indent=1))
    (folder / "labelling.md").write_text(labelling(name, lines, last))
