"""The managed engine, an agent that answers from a store, and hosted Dreams, through the real SDK."""

import json
import time
from unittest.mock import patch

import anthropic
import pytest

from helpers.core.errors import DreamError, UsageError
from helpers.core.settings import Settings
from helpers.engines.batch import Batch
from helpers.engines.runner import Runner
from helpers.platform import managed
from helpers.platform.hosted import answer_from_store, hosted_dream
from helpers.platform.managed import Managed
from tests.fake import Platform
from tests.fake.session import tools_of
from tests.fake.work import echo, echoes, run, tasks

SEND = "POST sessions/*/events"
SONNET = "claude-sonnet-5-5"


@pytest.fixture
def platform(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    platform = Platform(lambda *task: platform.answered.append(task[1]) or echo(*task))
    platform.answered = []
    return platform


def engine(platform):
    return Managed(platform.client(), Settings())


def test_managed_runs_each_phase_in_a_session_and_leaves_nothing(platform):
    phases = tasks(23), tasks(2, "memory-organizer")
    replies, runner = run(lead := engine(platform), *phases)
    assert replies == echoes(phases[0] + phases[1])
    assert lead.phases == ["transcript-analyzer", "memory-organizer"]
    assert platform.calls.count("POST sessions") == 2
    assert runner.spent == pytest.approx(platform.spent, abs=0.005) == pytest.approx(lead.platform_total, abs=0.01)
    assert {thread.role for thread in runner.threads} == {*lead.phases, "memory-distiller", "session time"}
    assert sum(0 < thread.cost_usd < 0.005 for thread in runner.threads if thread.role in lead.phases) == 25
    assert not platform.leftovers() and not runner.remote


def test_managed_names_each_workers_thread_by_what_it_read(platform):
    work = tasks(2)
    work[0].about, work[1].about = "monday", "tuesday"
    threads = run(engine(platform), work)[1].threads
    assert sorted(thread.about for thread in threads if thread.about) == ["monday", "tuesday"]


def test_managed_agents_are_confined_and_see_tasks_only_as_redacted_files(platform):
    (task,) = tasks(1)
    task.prompt = "The key is sk-ant-" + "a1B2" * 8
    made = []
    platform.before[SEND] = lambda: made.extend([*platform.sessions.values(), *platform.environments.values()])
    run(engine(platform), [task], budget=1.0)
    session, place = made
    assert platform.answered == ["The key is [REDACTED]"] and "The key" not in json.dumps(session.events)
    assert [resource["type"] for resource in session.resources] == ["file"]
    assert 50 < int(session.budget["max_list_cost"]["amount"]) < 95
    assert not any(value for name, value in place["config"]["networking"].items() if name != "type")
    assert all(tools_of(agent) <= {"read", "write", "edit", "glob", "grep"} for agent in platform.agents.values())
    team = session.agent["given"]["multiagent"]
    assert team["subagents"] == team["workflows"]["inline_agents"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("mishap", "messages"),
    [
        *((name, 1) for name in ("dropped stream", "error frame", "pause", "late outputs", "second run")),
        *((name, 2) for name in ("no run", "skipped file", "failed worker", "terminated", "permission request")),
    ],
)
def test_managed_gets_every_reply_once_despite(platform, mishap, messages):
    platform.mishaps.append(mishap)
    replies, runner = run(engine(platform), tasks(3))
    assert replies == echoes(tasks(3)) and len(platform.answered) == 3
    assert platform.calls.count(SEND) == messages and not platform.mishaps
    assert runner.spent == pytest.approx(platform.spent, abs=0.005 * messages)  # each session rounds to a cent
    assert not platform.leftovers()


@pytest.mark.parametrize(("mishap", "cause"), [("no run", "no worker wrote a reply"), ("failed worker", "overloaded")])
def test_managed_says_why_a_task_has_no_reply(platform, mishap, cause):
    platform.mishaps += [mishap] * 3
    replies, runner = run(engine(platform), tasks(1))
    assert not replies and cause in runner.failures[tasks(1)[0].id].why


@pytest.mark.parametrize("call", ["POST agents", "POST sessions", SEND])
def test_managed_call_that_succeeded_but_timed_out_is_not_paid_twice_or_left_behind(platform, call):
    platform.lost.append(call)
    replies, _ = run(engine(platform), tasks(2), tasks(1, "memory-organizer"))
    assert len(replies) == len(platform.answered) == 3
    assert not platform.lost and not platform.leftovers()


def test_managed_environment_that_was_created_twice_stops_the_run_before_anything_is_paid(platform):
    platform.lost.append("POST environments")
    with pytest.raises(DreamError, match="running on Managed Agents failed"):
        run(engine(platform), tasks(2), saved=(saved := {}))
    assert not platform.spent and not platform.leftovers() and not saved


def test_managed_starts_another_session_past_the_file_limit_or_for_another_model(platform, monkeypatch):
    monkeypatch.setattr(managed, "MAX_FILES", 4)
    phases = tasks(6, "wiki-extractor"), tasks(2, "wiki-organizer") + tasks(1, "wiki-organizer", model=SONNET)
    replies, _ = run(engine(platform), *phases)
    assert len(replies) == 9 and platform.calls.count("POST sessions") == 4
    assert not platform.leftovers()


def test_managed_stops_within_the_budget_and_keeps_what_was_finished(platform):
    platform.answer = lambda system, prompt, schema: {"echo": "x" * 45_000}
    results = list(engine(platform).run(tasks(30), 0.45, saved := {}))
    stops = [result.stop for result in results if hasattr(result, "stop")]
    assert 0 < stops.count("end_turn") < 30 == len(stops) and "budget_reached" in results[-1].text
    assert platform.spent <= 0.45 and saved  # the paused run keeps its session alive

    (session,) = platform.sessions.values()
    session.open_runs.clear()  # a day later
    assert list(engine(platform).resume(saved)) == []  # nothing is billed again
    assert not platform.leftovers() and not saved


def test_managed_ctrl_c_cuts_the_budget_and_the_next_run_collects(platform):
    platform.mishaps.append("ctrl-c")
    with pytest.raises(KeyboardInterrupt):
        run(engine(platform), tasks(25), saved=(saved := {}))
    at_interrupt = platform.spent
    platform.settle()
    assert platform.spent < at_interrupt + 0.02 and 0 < len(platform.answered) < 25

    replies, runner = run(engine(platform), tasks(25), saved=saved)
    assert replies == echoes(tasks(25)) and len(platform.answered) <= 26  # one worker may be caught half way
    assert runner.spent == pytest.approx(platform.spent, abs=0.01)


def test_managed_collects_after_ctrl_c_when_a_notebook_cell_is_run_again(platform):
    platform.mishaps.append("ctrl-c")
    runner = Runner(engine(platform), 5)
    with pytest.raises(KeyboardInterrupt):
        runner.run(tasks(25))
    platform.settle()
    assert runner.run(tasks(25)) == echoes(tasks(25)) and len(platform.answered) <= 26


def test_managed_workflows_of_one_phase_share_the_budget(platform, monkeypatch):
    monkeypatch.setattr(managed, "MAX_FILES", 1)
    results = list(engine(platform).run(tasks(9), 0.30, {}))
    assert platform.spent <= 0.30 and "too little of the budget" in results[-1].text


def crashed(platform, work):
    """No `close`, as after a power cut."""
    platform.mishaps.append("ctrl-c")
    with pytest.raises(KeyboardInterrupt), patch.object(managed.Sandbox, "close"):
        Runner(engine(platform), 5, remote=(saved := {})).run(work)
    return json.loads(json.dumps(saved))


def test_managed_follows_a_crashed_runs_session_and_keeps_its_replies_for_a_later_phase(platform):
    saved = crashed(platform, tasks(3, "memory-organizer"))
    replies, runner = run(engine(platform), tasks(1), tasks(3, "memory-organizer"), saved=saved)
    assert len(replies) == len(platform.answered) == 4
    assert runner.spent == pytest.approx(platform.spent, abs=0.01)
    assert not platform.leftovers() and not saved


def test_managed_recovers_when_a_crashed_runs_session_was_deleted(platform):
    saved = crashed(platform, tasks(2))
    platform.settle()
    platform.client().beta.sessions.delete(*platform.sessions)
    assert run(engine(platform), tasks(2), saved=saved)[0] == echoes(tasks(2))
    assert not platform.leftovers() and not saved


def test_managed_keeps_a_session_whose_outputs_could_not_be_downloaded(platform):
    platform.refused += [("GET files/*/content", 500)] * 3
    with pytest.raises(DreamError):
        run(engine(platform), tasks(1), saved=(saved := {}))
    assert run(engine(platform), tasks(1), saved=saved)[0] == echoes(tasks(1))
    assert len(platform.answered) == 1 and not platform.leftovers()


def test_managed_waits_for_a_lagging_status_before_it_deletes(platform):
    platform.mishaps += ["lagging status"] * 4
    run(engine(platform), tasks(1))
    assert not platform.leftovers()


def test_managed_without_beta_access_says_so_and_leaves_nothing(platform):
    platform.beta = False
    with pytest.raises(DreamError, match="access to the beta"):
        run(engine(platform), tasks(2), saved=(saved := {}))
    assert not platform.leftovers() and not saved


def test_managed_does_not_retry_a_billing_error(platform):
    platform.mishaps.append("billing")
    with pytest.raises(DreamError, match="credit balance"):
        run(engine(platform), tasks(2))
    assert platform.calls.count(SEND) == 1 and not platform.leftovers()


def test_managed_agent_answers_from_a_read_only_store(platform):
    store_id = platform.add_store({"deploy.md": "- Tests need Docker.\n- Staging listens on port 8443.\n"})
    mounts = []
    platform.before[SEND] = lambda: mounts.extend(next(iter(platform.sessions.values())).resources)
    assert "8443" in answer_from_store(platform.client(), store_id, "Which port is staging on?", SONNET, "Be brief.")
    assert [(mount["access"], mount["instructions"]) for mount in mounts] == [("read_only", "Be brief.")]
    with pytest.raises(DreamError, match="Check the id"):
        answer_from_store(platform.client(), "memstore_typo", "Which port?", SONNET)
    assert not platform.leftovers()


def test_managed_hosted_dream_writes_a_new_store(platform):
    store_id, session = platform.add_store({"a.md": "old\n"}), platform.add_session(platform.add_agent(), "Use uv.")
    platform.mishaps.append("slow dream")
    before, after, new_id = hosted_dream(platform.client(), store_id, [session.id] * 2, SONNET)
    assert before == platform.stores[store_id].files() == {"a.md": "old\n"}
    assert after == platform.stores[new_id].files() == before | {"dreamt.md": "- Use uv.\n"}
    with pytest.raises(UsageError, match="1 to 100"):
        hosted_dream(platform.client(), store_id, [], SONNET)


@pytest.mark.parametrize(
    ("mishap", "error", "status"), [("failed dream", DreamError, "failed"), ("ctrl-c", KeyboardInterrupt, "canceled")]
)
def test_managed_hosted_dream_that_does_not_complete(platform, mishap, error, status):
    session = platform.add_session(platform.add_agent(), "Use uv.")
    platform.mishaps.append(mishap)
    with pytest.raises(error):
        hosted_dream(platform.client(), platform.add_store(), [session.id], SONNET)
    assert [dream["status"] for dream in platform.dreams.values()] == [status]


def test_managed_over_loopback_survives_a_dropped_stream(platform):
    platform.mishaps.append("dropped stream")
    with platform.serve() as url:
        client = anthropic.Anthropic(api_key="dummy", base_url=url)
        assert run(Managed(client, Settings()), tasks(2))[0] == echoes(tasks(2))
        assert run(Batch(client), tasks(2))[0] == echoes(tasks(2))
    assert not platform.leftovers()
