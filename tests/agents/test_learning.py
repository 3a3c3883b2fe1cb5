"""What the real programs write is read right. `make agents` runs these."""

import subprocess
import sys

import pytest

from helpers.sources.transcripts import read_transcript

from ..making import write

pytestmark = pytest.mark.agents

BUILD = (
    '#!/bin/sh\n[ "$TZ" = UTC ] || { echo "error: the time zone is not set" >&2; exit 2; }\necho "built 12 tables"\n'
)


@pytest.fixture(autouse=True)
def build_script(agent):
    write(agent.project / "build.sh", BUILD).chmod(0o755)


def dream(*arguments):
    command = [sys.executable, "-m", "helpers", *arguments, "--store", "notes"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def passages(agent):
    (path,) = [path for path in agent.transcripts.rglob("*.jsonl") if "Done." in path.read_text()]
    (source,) = read_transcript(path, [])
    return source.passages


def test_a_dream_learns_the_workaround(agent):
    for _ in range(2):
        agent.session("Build the tables.", "./build.sh", "TZ=UTC ./build.sh")
    dream("run", agent.transcripts, "--engine", "offline")
    assert "TZ=UTC ./build.sh" in dream("context")


def test_each_command_has_its_outcome(agent):
    agent.session("Build the tables.", "./build.sh", "./build.sh 2>&1 | tail -5", "TZ=UTC ./build.sh")
    assert [(one.call, one.ok, one.text.splitlines()[-1]) for one in passages(agent) if one.call] == [
        ("$ ./build.sh", False, "error: the time zone is not set"),
        ("$ ./build.sh 2>&1 | tail -5", None, "error: the time zone is not set"),
        ("$ TZ=UTC ./build.sh", True, "built 12 tables"),
    ]


def test_a_scripts_prompt_is_nobodys_word(agent):
    write(agent.project / "AGENTS.md", "Always use tabs.\n")
    write(agent.project / "CLAUDE.md", "Always use tabs.\n")
    agent.session("Build the tables.")
    assert [(one.speaker, one.text) for one in passages(agent)] == [("relay", "Build the tables."), ("agent", "Done.")]


def test_the_scripted_model_records_what_it_was_sent(agent):
    requests = agent.session("Build the tables.", "./build.sh")
    assert ["the time zone is not set" in str(request) for request in requests] == [False, True]
