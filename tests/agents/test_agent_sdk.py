"""The example for the Claude Agent SDK, run through the real SDK. `make agents` runs these."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from . import harness

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("agent", ["claude-code"], indirect=True)]

EXAMPLES = Path(__file__).parents[2] / "examples"
BOOK = "mcp__restaurant__book_table"
ERROR = "tables start on the hour or half hour"
# Each user's id, name, the time that fails, and the time that works.
GUESTS = [
    ("guest-4711", "Okonkwo", "18:10", "18:30"),
    ("guest-5822", "Lindqvist", "19:45", "20:00"),
    ("guest-6933", "Tanaka", "21:20", "21:30"),
]
CALLER = """
import asyncio, contextlib, json, sys
import claude_agent_sdk_agent as example

user, prompt, outcome, options = json.loads(sys.argv[1])
vars(example.OPTIONS).update(options)
with contextlib.suppress(*[example.sdk.ResultError] if "max_turns" in options else []):
    assert asyncio.run(example.answer(user, prompt, outcome and (lambda reply: outcome))) == "Done."
"""


def ask(agent, user, prompt, *steps, outcome=None, **options):
    """Calls the example's `answer` on our own copy of Claude Code, and returns the requests that the model was sent."""
    agent.environment["PYTHONPATH"] = f"{harness.install_sdk()}:{EXAMPLES}:{EXAMPLES.parent}"
    arguments = json.dumps([user, prompt, outcome, options | {"cli_path": str(agent.program)}])
    return agent.run([sys.executable, "-c", CALLER, arguments], *steps)


def book(name, time):
    return BOOK, {"name": name, "time": time}


def logged(agent):
    (file,) = (agent.project / "logs").iterdir()
    return json.loads(file.read_text())


def blocks(record):
    return [(message["role"], block) for message in record["messages"][1:] for block in message["content"]]


def test_the_first_run_needs_no_dream_and_is_logged(agent):
    outcome = {"score": 0, "feedback": "Ask before changing the time."}
    steps = book("Okonkwo", "18:10"), book("Okonkwo", "18:30")
    first, *_ = ask(agent, "guest-4711", "A table at 18:10, please.", *steps, outcome=outcome)
    assert {tool["name"] for tool in first["tools"]} - {"DeferredToolPlaceholder"} == {BOOK}
    record = logged(agent)
    assert (record["user_id"], record["outcome"]) == ("guest-4711", outcome)
    assert record["messages"][0] == {"role": "user", "content": "A table at 18:10, please."}
    assert [(role, block["type"], block.get("is_error")) for role, block in blocks(record)] == [
        ("assistant", "tool_use", None),
        ("user", "tool_result", True),
        ("assistant", "tool_use", None),
        ("user", "tool_result", False),
        ("assistant", "text", None),
    ]


def test_an_error_that_three_users_met_warns_a_fourth(agent):
    for user, name, fails, works in GUESTS:
        prompt = f"I am {name}. Book a table at {fails}. Always seat me in the {name} family corner."
        first, second, _ = ask(agent, user, prompt, book(name, fails), book(name, works))
        assert ERROR not in json.dumps(first) and ERROR in json.dumps(second)
    dream = [sys.executable, "-m", "helpers", "run", "logs", "--store", "memory"]
    subprocess.run(dream, cwd=agent.project, check=True)

    (request,) = ask(agent, "guest-7044", "Book a table for tonight.")
    (warning,) = [line for block in request["system"] for line in block["text"].splitlines() if ERROR in line]
    assert "book_table" in warning and "Check `time`" in warning
    theirs = ["family corner", *(value for guest in GUESTS for value in guest)]
    assert [value for value in theirs if value.lower() in json.dumps(request).lower()] == []

    (request,) = ask(agent, "guest-4711", "Book a table for tonight.")
    assert [name for _, name, *_ in GUESTS if name in json.dumps(request)] == ["Okonkwo"]


def test_a_subagents_messages_are_left_out(agent):
    task = {"description": "Book", "prompt": "Book for Tanaka.", "run_in_background": False}
    requests = ask(agent, "guest-6933", "A table, please.", ("Agent", task), book("Tanaka", "21:20"), tools=["Agent"])
    assert ERROR in json.dumps(requests)
    assert [block.get("name", block["type"]) for _, block in blocks(logged(agent))] == ["Agent", "tool_result", "text"]


def test_a_run_that_raises_is_logged(agent):
    ask(agent, "guest-6933", "A table, please.", *[book("Tanaka", "21:20")] * 3, max_turns=1)
    assert [block["type"] for _, block in blocks(logged(agent))] == ["tool_use", "tool_result"]


@pytest.mark.parametrize("verbatim", [{}, {"verbatim_prompts": False}], ids=["as it is", "without the option"])
def test_a_prompt_attaches_no_file(agent, verbatim):
    (agent.project / "menu.txt").write_text("Pickled samphire\n")
    requests = ask(agent, "guest-7044", "What is in @menu.txt today?", **verbatim)
    assert ("samphire" in json.dumps(requests)) == bool(verbatim)
