"""After `dream install`, a lesson reaches the real programs' models. `make agents` runs these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ..making import write
from ..test_route import wait_for_workers
from .test_learning import BUILD

pytestmark = pytest.mark.agents

WORKS = "TZ=UTC ./build.sh"
LESSON = f"`./build.sh` failed with “error: the time zone is not set”. `{WORKS}` works."
ANSWER = "Earlier sessions met this error"


@pytest.fixture
def store(agent):
    """Installs for the agent in its scratch home, with no key. Returns the store."""
    write(agent.project / "build.sh", BUILD).chmod(0o755)
    return install(agent)


def install(agent, **variables):
    path, name = agent.home / "my notes", agent.name.split()[0]
    environment = {key: agent.environment[key] for key in ("HOME", "PATH")} | variables
    command = [Path(sys.executable).with_name("dream"), "install", name, "--store", path]
    subprocess.run(command, env=environment, cwd=agent.home, check=True, capture_output=True)
    if name == "codex":
        approve_hooks(agent)
    return path


@pytest.fixture
def taught(agent, store):
    line = f"- {LESSON} (2026-03-02; shown; mistake; in 3 sessions)\n"
    write(store / "mistakes.md", f"---\nproject: {agent.project.name}\n---\n{line}")
    return agent


def approve_hooks(agent):
    """What a person does with /hooks, done in the test's own home."""
    unshare = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*unshare, agent.program, "app-server"], env=agent.environment, **pipes) as server:

        def call(method, **params):
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]

        call("initialize", clientInfo={"name": "test", "version": "1"})
        hooks = call("hooks/list", cwds=[str(agent.project)])["data"][0]["hooks"]
        server.terminate()
    with (agent.home / ".codex/config.toml").open("a") as config:
        for hook in hooks:
            config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')


def test_install_fail_and_be_warned_in_the_next_session(agent, store):
    first, *_ = [agent.session("Build the tables.", "./build.sh", WORKS) for _ in range(2)]
    assert WORKS not in str(first[0])
    wait_for_workers(agent.home)  # each session's end starts the free pass, which has to outlive it

    before, after = map(str, agent.session("Build the tables again.", "./build.sh"))
    assert WORKS in before
    assert ANSWER not in before
    assert WORKS in after.partition(ANSWER)[2]


def test_a_failure_behind_a_pipe_is_answered_and_a_success_is_not(taught):
    requests = taught.session("Build the tables.", WORKS, "./build.sh 2>&1 | tail -5")
    assert [ANSWER in str(request) for request in requests] == [False, False, True]


def test_the_prompt_hook_does_not_repeat_the_start(taught):
    (request,) = taught.session("Why does build.sh say that the time zone is not set?")
    assert str(request).count(WORKS) == 1


def test_a_subagent_gets_the_context(taught):
    if taught.name != "claude-code":
        pytest.skip("the scripted model starts only Claude Code's subagents")
    task = {"description": "Look", "prompt": "Count the zebras.", "subagent_type": "general-purpose"}
    requests = taught.session("Delegate this.", ("Agent", task))
    own = [request for request in requests if "Delegate this." not in str(request)]
    assert WORKS in str(own[0])


def test_the_agent_finds_the_mcp_server(taught):
    requests = taught.session("Build the tables.", "sleep 5")  # time for the server to start
    assert "Memory of past sessions" in str(requests[-1])


def test_a_damaged_store_does_not_stop_the_agent(taught, store):
    write(store / ".dream/memory.db", b"not a database" * 100)
    assert len(taught.session("Build the tables.", "./build.sh")) == 2
