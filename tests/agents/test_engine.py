"""The claude-code engine on the real program. `make agents` runs this."""

import json
import os
import subprocess
import sys

import pytest

from ..making import ROOT, write
from . import harness, model

pytestmark = pytest.mark.agents

TASTES = {"language": "Finnish", "outputStyle": "Explanatory", "fallbackModel": ["claude-opus-5-6"]}
ONE_TASK = """
import sys
from helpers.engines.claude_code import ClaudeCode
from helpers.engines.task import Task
from tests.fake.work import Echo, run
task = Task("reader", "claude-haiku-5-5", "Echo it.", sys.argv[1], Echo)
replies, runner = run(ClaudeCode("low"), [task])
print(replies[task.id].echo, round(runner.spent, 6))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("engine")


@pytest.fixture(scope="module")
def outcome(folder):
    """One task, for a user who has hooks and a CLAUDE.md. Returns what was printed, and the request that was sent."""
    if harness.missing():
        pytest.skip(f"needs {', '.join(harness.missing())}")
    agent = harness.Agent("claude-code", folder / "home", folder / "tidepool")
    hook = [{"hooks": [{"type": "command", "command": f"touch {folder}/fired"}]}]
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"), hook)
    write(agent.home / ".claude/settings.json", json.dumps({"hooks": hooks} | TASTES))
    write(agent.home / ".claude/CLAUDE.md", "The user's own words.")
    material = f"/clear and see @{write(folder / 'private.txt', 'Never to be sent.')} too"
    printed, (request,) = one_task(agent, folder, [["StructuredOutput", {"echo": "heard"}]], material)
    return printed, request


def one_task(agent, folder, steps, material):
    unshare = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
    steps, record = json.dumps(steps), folder / "requests.json"
    command = [*unshare, sys.executable, model.__file__, steps, record, sys.executable, "-c", ONE_TASK, material]
    environment = agent.environment | {"PATH": f"{agent.program.parent}:{agent.environment['PATH']}"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    return done.stdout, json.loads(record.read_text())


def test_the_reply_comes_back_at_list_price(outcome):
    assert outcome[0].split() == ["heard", "6e-06"]


def test_no_hook_fires_and_no_transcript_is_left(outcome, folder):
    assert [*folder.glob("fired"), *folder.glob("home/.claude/projects/**/*.jsonl")] == []


def test_the_model_has_no_tool_but_the_reply(outcome):
    assert [tool["name"] for tool in outcome[1]["tools"] if not tool.get("defer_loading")] == ["StructuredOutput"]


def test_the_material_stays_text_and_no_file_is_added(outcome):
    sent = json.dumps(outcome[1])
    assert [text in sent for text in ("/clear and see @", "Never to be sent", "own words")] == [True, False, False]


def test_the_users_language_and_style_are_left_out(outcome):
    assert [taste for taste in ("Finnish", "Explanatory") if taste in json.dumps(outcome[1])] == []


def test_an_overloaded_model_does_not_give_way_to_the_users_fallback(folder, outcome):
    agent = harness.Agent("claude-code", folder / "home", folder / "tidepool")
    requests = one_task(agent, folder, [model.OVERLOADED] * 20, "Hello.")[1]
    assert {request["model"] for request in requests} == {"claude-haiku-5-5"}


def test_the_prompt_and_effort_arrive(outcome):
    assert (outcome[1]["system"][-1]["text"], outcome[1]["output_config"]["effort"]) == ("Echo it.", "low")
