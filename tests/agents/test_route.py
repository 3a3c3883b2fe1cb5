"""The route of a background dream, and the off switch, on the real programs. `make agents` runs these."""

import subprocess
import sys

import pytest

from ..making import everything, session, write
from ..test_hooks import age
from ..test_route import wait_for_workers
from . import model
from .test_delivery import install

pytestmark = pytest.mark.agents


def test_the_dream_takes_the_installed_route_and_not_the_sessions(agent):
    write(
        agent.home / ".env",
        f"ANTHROPIC_BASE_URL=http://127.0.0.1:{model.PORT}{model.OTHER}\nANTHROPIC_API_KEY=owners-key\n",
    )
    store = install(agent, COOKBOOK_EXCLUDE="/home/ann/client")
    age(session(agent.transcripts / "a/a.jsonl", "user: Tidy the Osprey cart."), 4)
    age(session(agent.transcripts / "b/b.jsonl", "user: Draft the Kestrel bid.", cwd="/home/ann/client"), 4)
    write(agent.project / "helpers/__init__.py", "open(__file__ + '.ran', 'w')")
    agent.environment["PYTHONPATH"] = str(agent.project)
    requests = agent.session("Say hello.", until=f"grep -qE '^(dream|report):' '{store}/.dream/reports/background.log'")
    wait_for_workers(agent.home)
    own = [request for request in requests if "path" in request]
    assert {("owners-key" in one["headers"], "dummy" in one["headers"]) for one in own} == {(True, False)}
    assert [request in own for request in requests if "Osprey" in str(request)] == [True]
    assert "Kestrel" not in str(requests)
    assert not list(agent.project.rglob("*.ran"))


def test_a_session_that_is_off_has_no_memory_in_or_out(agent):
    store = install(agent)
    write(store / "rules.md", "- Use British spelling. (2026-03-02; said; rule)\n")
    delegate = {
        "claude-code": [("Agent", {"description": "Look", "prompt": "Zanzibar.", "subagent_type": "general-purpose"})],
        "codex": [("collaboration.spawn_agent", {"message": "Zanzibar.", "task_name": "look"})],
    }.get(agent.name, [])
    agent.environment["COOKBOOK_OFF"] = "1"
    sent = str(agent.session("Never use Zanzibar.", *delegate, "sleep 6", "sleep 6"))  # time for the server to start
    assert ["British" in sent, "Memory of past sessions" in sent] == [False, False]
    files = [path for path in agent.transcripts.rglob("*.jsonl") if "Zanzibar" in path.read_text()]
    assert len(files) == 1 + len(delegate)
    if agent.name != "claude-code":
        files[0].rename(agent.home / ".codex/archived_sessions" / files[0].name)

    del agent.environment["COOKBOOK_OFF"]
    assert "British" in str(agent.session("Build the Osprey tables."))
    wait_for_workers(agent.home)
    sources = [agent.transcripts, *agent.home.glob(".codex/archived_sessions")]
    subprocess.run([sys.executable, "-m", "helpers", "run", *sources, "--store", "other"], check=True)
    for kept in (everything(store), everything("other")):
        assert [b"Osprey" in kept, b"Zanzibar" in kept] == [True, False]
