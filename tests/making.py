"""Small transcripts, and a scripted stand-in for the model. It proves plumbing, not prompts."""

import json
import re
from pathlib import Path

from helpers import Dream

from .fake import Platform

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "data/sessions"


def session(path, *turns, day="2026-03-02", cwd="/home/ann/shop", branch="main", **extra):
    """A Claude Code session. A turn is "user: …", "agent: …", or (tool, input, result[, failed])."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            role, _, text = turn.partition(": ")
            messages.append(("user" if role == "user" else "assistant", text))
        else:
            tool, arguments, result, *failed = turn
            arguments = {"command": arguments} if isinstance(arguments, str) else arguments
            answer = {"type": "tool_result", "tool_use_id": f"t{number}", "content": result, "is_error": bool(failed)}
            messages.append(("assistant", [{"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}]))
            messages.append(("user", [answer]))
    shared = {"sessionId": Path(path).stem, "cwd": cwd, "gitBranch": branch, **extra}
    records = [
        {"type": role, "timestamp": f"{day}T12:{n // 60:02}:{n % 60:02}Z", "message": {"content": content}, **shared}
        for n, (role, content) in enumerate(messages)
    ]
    return write(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(path)


def numbered(prompt):
    """(number, label, text) for each passage, or each of an organizer's facts."""
    found = re.findall(r"(?m)^\[(\d+)\] ([^\n]*?):(?: |$)(.*(?:\n .*)*)", prompt)
    return [(int(number), label, " ".join(text.split())) for number, label, text in found]


SETTING = re.compile(r"(?:The|My) ([\w -]+?) is (?:now )?[^.]*\w\.")


def verdicts(prompt, **overrides):
    """A verifier that believes everything, so that only the log's structure and `overrides` limit trust."""
    trusting = {"problem": "", "supported": True, "rests_on": "person", "holds_for": "project"}
    return [{"fact": int(number), **trusting, **overrides} for number in re.findall(r"(?m)^\[fact (\d+)\]", prompt)]


def model(system, prompt, schema):
    """Files each "The X is Y." as a fact ("My …" as a rule), and has a later value supersede an earlier one."""
    fields = (schema or {}).get("properties", {})
    reply = {name: [] for name in fields}
    if "verdicts" in fields:
        reply["verdicts"] = verdicts(prompt)
    elif "decisions" in fields:
        first, latest = numbered(prompt.partition("== Proposals")[2])[0][0], {}
        for number, _, text in numbered(prompt):
            if found := SETTING.search(text):
                if number >= first and latest.get(found[1]):
                    reply["decisions"].append({"proposal": number, "action": "supersede", "targets": latest[found[1]]})
                latest[found[1]] = [*latest.get(found[1], []), number]
    elif "checks" in fields or "questions" in fields:
        for number, label, text in numbered(prompt):
            for found in SETTING.finditer(text) if "(" not in label else ():
                fact = {"text": found[0], "evidence": [{"passage": number, "quote": found[0]}]}
                if "checks" in fields:
                    fact |= {"kind": "rule" if found[0].startswith("My") else "fact", "topic": found[1].split()[0]}
                else:
                    fact |= {"kind": "metric", "subject": "Acme", "as_of": ""}
                reply["facts"].append(fact)
    elif "found" in fields:
        citations = [{"passage": number, "quote": text.split(" (")[0]} for number, _, text in numbered(prompt)[:1]]
        reply |= {
            "answer": " ".join(one["quote"] for one in citations),
            "found": bool(citations),
            "citations": citations,
        }
    elif "correct" in fields:
        key, answer = re.findall(r"(?m)^(?:Key|Answer): (.*)", prompt)
        reply = {"correct": key in answer}
    return reply if fields else "Noted."


def dream(sources="in", store="notes", answer=model, platform=None, review=False, **options):
    """One run on the fake platform."""
    platform = platform or Platform(answer)
    return Dream(sources, store=store, client=platform.client(), **options).run(review)


def current(store, project=None):
    store.refresh()
    return sorted(fact.text for fact in store.facts(project, everyone=True))


def snapshot(folder):
    """Everything that travels, byte for byte."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".dream" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def everything(folder):
    """Every byte under the store, `.dream/` included."""
    return b"\n".join(str(p).encode() + (p.read_bytes() if p.is_file() else b"") for p in Path(folder).rglob("*"))
