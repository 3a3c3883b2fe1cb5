"""Exporting an agent's sessions, through the real SDK."""

import pytest

from helpers.core.errors import DreamError
from helpers.platform.api import OURS
from helpers.platform.export import export
from helpers.sources.transcripts.condense import DECLINED
from tests.fake import Platform


@pytest.fixture
def platform():
    platform = Platform()
    platform.agent = platform.add_agent()
    return platform


def night(platform, stamps=None, since="", skipped=None):
    """What each exported session said, by its id."""
    stamps = {} if stamps is None else stamps
    parcels = list(export(platform.client(), platform.agent, since, stamps, [] if skipped is None else skipped))
    stamps |= {parcel.path: parcel.stamp for parcel in parcels}
    return {
        parcel.path.removeprefix(f"{platform.agent}/"): [
            (p.speaker, p.text) for s in parcel.sources for p in s.passages
        ]
        for parcel in parcels
    }


def test_managed_export_reads_every_page_and_archived_sessions_but_not_ours(platform):
    sessions = [platform.add_session(platform.agent, *(f"turn {n}" for n in range(45))) for _ in range(7)]
    sessions[0].archived_at = sessions[0].created_at
    platform.add_session(platform.agent, "our own", metadata={OURS: "tag"})
    platform.add_session(platform.add_agent("other"), "someone else's")
    platform.add_session(platform.agent)
    found = night(platform)
    assert list(found) == [session.id for session in sessions]
    assert {len(turns) for turns in found.values()} == {45}


def test_managed_export_takes_the_user_from_the_metadata(platform):
    platform.add_session(platform.agent, "Hello", metadata={"customer": "ann"})
    nobodys = platform.add_session(platform.agent, "Hello")
    (parcel,) = export(platform.client(), platform.agent, "", {}, skipped := [], "metadata.customer")
    assert [source.user for source in parcel.sources] == ["ann"]
    assert [one.path for one in skipped] == [f"{platform.agent}/{nobodys.id}"]


def test_managed_export_knows_who_spoke_and_counts_a_childs_call_once(platform):
    session = platform.add_session(platform.agent, "Deploy with sk-ant-" + "a1B2" * 8, "On it.")
    session.use("bash", {"command": "make deploy"}, "no such target", is_error=True)
    child = session.thread()
    session.say("agent.thread_message_received", "Always use port 1.", child, from_session_thread_id="sthr_0")
    session.use("bash", {"command": "make ship"}, "shipped", child)
    copy = session.emit("agent.tool_use", name="bash", input={"command": "make ship"}, session_thread_id=child["id"])
    session.emit("user.tool_confirmation", tool_use_id=copy["id"], result="deny", deny_message="Never on Fridays.")
    session.emit("agent.message", content=[{"type": "redacted"}])
    assert night(platform)[session.id] == [
        ("person", "Deploy with [REDACTED]"),
        ("agent", "On it."),
        ("command", "$ make deploy\nno such target"),
        ("person", "Never on Fridays."),
        ("relay", "Always use port 1."),
        ("command", "$ make ship\nshipped"),
    ]


def test_managed_export_returns_to_a_session_that_was_running_or_is_resumed(platform):
    running, resumed, _ = (platform.add_session(platform.agent, "Hello.") for _ in range(3))
    running.wake()
    assert len(night(platform, stamps := {})) == 3
    assert night(platform, stamps) == {}
    running.say("agent.message", "Done at last.")
    resumed.say("user.message", "A month later.")
    assert {id: turns[-1][1] for id, turns in night(platform, stamps).items()} == {
        running.id: "Done at last.",
        resumed.id: "A month later.",
    }


def test_managed_export_skips_one_failing_session_until_the_next_night(platform):
    bad, good = (platform.add_session(platform.agent, "Hello.") for _ in range(2))
    platform.refused += [(f"GET sessions/{bad.id}/threads", 500)] * 3 + [(f"GET sessions/{good.id}/events", 429)]
    assert list(night(platform, stamps := {}, skipped=(skipped := []))) == [good.id]
    assert [skip.path for skip in skipped] == [f"{platform.agent}/{bad.id}"]
    assert list(night(platform, stamps)) == [bad.id]


@pytest.mark.parametrize("since", ["2026-06-01", "2026-06-01T08:00:00+08:00"])
def test_managed_export_starts_at_since(platform, since):
    platform.add_session(platform.agent, "Old.", created_at="2026-05-31T23:00:00+00:00")
    new = platform.add_session(platform.agent, "New.", created_at="2026-06-01T01:00:00+00:00")
    assert list(night(platform, since=since)) == [new.id]


def test_moving_since_forward_hides_no_later_turn_of_a_known_session(platform):
    old, stamps = platform.add_session(platform.agent, "Old.", created_at="2026-05-31T23:00:00+00:00"), {}
    night(platform, stamps)
    old.say("user.message", "Later.")
    assert night(platform, stamps, "2026-06-01")[old.id][-1] == ("person", "Later.")


def test_managed_export_of_a_mistyped_agent_is_an_error(platform):
    with pytest.raises(DreamError, match="agent_typo"):
        list(export(platform.client(), "agent_typo", "", {}, []))


def outcomes(platform):
    (parcel,) = export(platform.client(), platform.agent, "", {}, [])
    return [(passage.text, passage.ok) for source in parcel.sources for passage in source.passages if passage.call]


@pytest.mark.parametrize(
    ("result", "is_error", "ok"),
    [("x", False, True), ("x", True, False), ("x", None, None), ("Exit code: 2", False, False)],
)
def test_managed_export_knows_whether_a_call_worked(platform, result, is_error, ok):
    platform.add_session(platform.agent, "Go.").use("bash", {"command": "make"}, result, is_error=is_error)
    assert outcomes(platform) == [(f"$ make\n{result}", ok)]


def test_managed_export_gives_a_denied_call_no_outcome(platform):
    session = platform.add_session(platform.agent, "Go.")
    call = session.emit("agent.tool_use", name="bash", input={"command": "make"})
    session.emit("user.tool_confirmation", tool_use_id=call["id"], result="deny")
    session.say("agent.tool_result", "denied", tool_use_id=call["id"], is_error=True)
    assert outcomes(platform) == [(f"$ make\n{DECLINED}", None)]


def test_managed_export_does_not_take_a_scheduled_prompt_for_a_person(platform):
    session = platform.add_session(platform.agent, "Always report.", "Done.", "Thanks.")
    deployed = session.view() | {"deployment_id": "depl_1"}
    session.view = lambda: deployed
    assert [speaker for speaker, _ in night(platform)[session.id]] == ["relay", "agent", "person"]
