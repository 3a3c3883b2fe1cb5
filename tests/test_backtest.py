import json
import re
from pathlib import Path

import pytest

from helpers.cli import main
from helpers.core.errors import DreamError
from helpers.dream import backtest as module
from helpers.dream.backtest import backtest

from .fake import Platform
from .making import model, session, write
from .test_mistakes import STAT, stat


def history(*days):
    for number, day in enumerate(days):
        session(f"in/{number}.jsonl", *stat(number), *["agent: done"] * number, day=f"2026-03-{day:02}")


def test_only_earlier_nights_warn_of_a_repeat():
    history(1, 2, 2, 3, 4)
    nights = [(night.day[-2:], night.sessions, night.repeats, night.covered) for night in backtest("in").nights]
    assert nights == [("01", 1, 0, 0), ("02", 2, 2, 0), ("03", 1, 1, 1), ("04", 1, 1, 1)]


def test_a_session_that_spans_days_lends_nothing_from_its_later_days():
    history(1, 3)
    first = session("in/long.jsonl", "agent: hello", day="2026-03-02").read_text()
    write("in/long.jsonl", first + session("in/long.jsonl", *stat(9), day="2026-03-05").read_text())
    result = backtest("in")
    assert (result.sessions, result.repeats, result.covered) == (3, 2, 0)


def test_a_project_has_the_name_that_one_dream_gives_it():
    files = ("src/routes/tides.ts", "test/tides.test.ts", "lib/harbour/gauge.ts")
    for day, folder in enumerate(["/home/ann/shop-old", "/home/ann/shop", "/home/bob/work/shop"], 1):
        reads = [("Read", {"file_path": f"{folder}/{file}"}, "x") for file in files]
        session(f"in/{day}.jsonl", *reads, *stat(day), day=f"2026-03-0{day}", cwd=folder)
    assert [mistake.project for mistake in backtest("in").mistakes] == ["shop"]


def test_a_model_reads_the_agents_prose():
    session("in/a.jsonl", "user: Which port?", "agent: The port is 80.", day="2026-03-01")
    session("in/b.jsonl", "user: Go on.", day="2026-03-02")
    platform = Platform(model)
    backtest("in", engine="messages", client=platform.client())
    assert "The port is 80." in str(platform.requests[0])


def test_the_command_prints_json(capsys):
    history(1, 2, 3)
    assert main(["backtest", "in", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["sessions"], result["repeats"], result["covered"]) == (3, 2, 1)
    assert [(one["lesson"], one["calls"]) for one in result["mistakes"]] == [(STAT, 3)]


def test_the_command_prints_the_outcome_in_words(capsys):
    history(1, 2, 3)
    main(["backtest", "in"])
    assert "For 1 of the 2 repeats, the session would have started with a remedy" in capsys.readouterr().out


def test_the_users_store_and_engine_are_left_alone(monkeypatch):
    history(1, 2)
    monkeypatch.setenv("COOKBOOK_STORE", "notes")
    monkeypatch.setenv("COOKBOOK_ENGINE", "messages")
    assert main(["backtest", "in"]) == 0
    assert not Path("notes").exists()


def test_each_file_is_read_once(monkeypatch):
    history(1, 2, 3)
    opened, read = [], module.TranscriptReader.__call__

    def reading(reader, path, problems):
        opened.append(path.name)
        return read(reader, path, problems)

    monkeypatch.setattr(module.TranscriptReader, "__call__", reading)
    backtest("in")
    assert opened == ["0.jsonl", "1.jsonl", "2.jsonl"]


def test_the_budget_is_for_all_the_nights():
    history(*range(1, 25))
    whole = backtest("in", engine="messages", client=Platform(model).client()).cost_usd
    limited = backtest("in", engine="messages", client=Platform(model).client(), budget_usd=whole / 2)
    assert limited.cost_usd <= whole / 2
    assert "budget" in limited.failures[0]


def test_the_night_on_which_a_replay_stops_is_in_its_cost():
    session("in/a.jsonl", "user: The port is 80.", day="2026-03-01")
    session("in/b.jsonl", "user: Go on.", day="2026-03-02")
    platform = Platform(model)
    platform.faults = [None, 401]
    result = backtest("in", engine="messages", client=platform.client())
    assert [thread.role for thread in result.threads] == ["transcript-analyzer"]


def test_a_keyless_replay_lists_no_requests():
    history(1, 2)
    assert backtest("in").threads == []


def test_a_folder_without_sessions_says_why():
    write("in/a.jsonl", "")
    with pytest.raises(DreamError, match="no sessions to replay.*empty"):
        backtest("in")


def chat(number, **fields):
    call = {"id": "1", "type": "function", "function": {"name": "export", "arguments": '{"as": "xls"}'}}
    messages = [
        {"role": "user", "content": f"Export report {number}"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"error": "unsupported format"}'},
    ]
    write(f"in/{number}.json", json.dumps([message | fields for message in messages]))


def test_a_mistake_without_a_remedy_is_unsolved_and_never_covered():
    for day in (1, 2, 3, 4):
        chat(day, timestamp=f"2026-03-0{day}T12:00:00Z")
    result = backtest("in")
    assert (result.repeats, result.covered, result.unsolved) == (3, 0, 3)
    assert 'unsolved  `export as="xls"` failed' in result.text()


def test_a_history_without_dates_says_so():
    chat(1)
    assert "have no dates" in backtest("in").text()


def test_a_session_in_which_only_the_agent_speaks_is_counted():
    history(1, 2)
    session("in/quiet.jsonl", "agent: I am ready.", day="2026-03-03")
    assert backtest("in").sessions == 3


def test_a_lesson_covers_a_repeat_later_on_the_day_that_it_was_learned():
    for number, hour in enumerate(("08", "09", "11")):
        path = session(f"in/{number}.jsonl", *stat(number), day="2026-03-01")
        path.write_text(re.sub(r"(2026-03-01T)\d\d", rf"\g<1>{hour}", path.read_text()))
    result = backtest("in")
    assert (result.repeats, result.covered) == (2, 1)
