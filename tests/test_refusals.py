"""A task that fails by its own content costs one item at most, which is named and in the end set aside."""

import json
import shutil

import anthropic
import httpx2
import pytest

from helpers import Store, Wiki
from helpers.engines.messages import Messages
from helpers.jobs.prompts import Prompts
from helpers.workflow import refused_sources

from .fake import Platform
from .fake.messages import streamed
from .fake.wire import Refused
from .fake.work import echo, echoes, run, tasks
from .making import current, dream, model, session, write

GOOD, TOUCHY = "The port is 80.", "The exploit is ready."
SMALL, LARGE = "claude-haiku-5-5", "claude-sonnet-5-5"
PHASES = ["checks", "verdicts", "decisions"]  # a field of each phase's reply


@pytest.fixture(autouse=True)
def sessions(monkeypatch):
    monkeypatch.setattr("helpers.engines.batch.POLL_SECONDS", 0)
    monkeypatch.setattr("helpers.engines.pool.PAUSE_SECONDS", 0.001)
    session("in/good.jsonl", f"user: {GOOD}")
    session("in/touchy.jsonl", f"user: {TOUCHY}", day="2026-03-03")


def refusing(phase, models=(SMALL, LARGE), answer=model):
    platform = Platform(answer)
    platform.refuses = lambda name, text, schema: name in models and "exploit" in text and phase in schema["properties"]
    return platform


@pytest.mark.parametrize("engine", ["messages", "batch", "managed"])
@pytest.mark.parametrize("phase", PHASES)
def test_the_larger_model_takes_what_the_small_one_refuses(phase, engine):
    report = dream(platform=refusing(phase, [SMALL]), engine=engine)
    assert (report.failures, current(Store("notes"))) == ([], [TOUCHY, GOOD])
    retried = [one.role for one in report.threads if one.model == LARGE and one.role != "memory-distiller"]
    assert len(retried) == len(set(retried)) > 0


@pytest.mark.parametrize("engine", ["messages", "batch", "managed"])
@pytest.mark.parametrize("phase", PHASES)
def test_what_both_refuse_is_set_aside_alone_and_named(phase, engine):
    failures = dream(platform=refusing(phase), engine=engine).failures
    assert ["touchy was set aside" in failure for failure in failures].count(True) == 1
    assert (current(Store("notes")), refused_sources(Store("notes"))) == ([GOOD], ["touchy"])
    assert dream(platform=refusing(phase), engine=engine).threads == []


@pytest.mark.parametrize("phase", PHASES)
def test_a_fresh_clone_does_not_pay_for_it_again_and_again_reads_it(phase):
    dream(platform=refusing(phase))
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    assert dream(store="clone", platform=refusing(phase)).threads == []
    dream(again=True)
    assert (current(Store("notes")), refused_sources(Store("notes"))) == ([TOUCHY, GOOD], [])


@pytest.mark.parametrize("phase", PHASES)
def test_it_is_not_paid_for_again_while_a_review_waits(phase):
    dream(platform=refusing(phase), review=True)
    assert dream(platform=refusing(phase), review=True).threads == []
    Store("notes").apply()
    assert (current(Store("notes")), refused_sources(Store("notes"))) == ([GOOD], ["touchy"])


def test_the_rest_of_a_refused_organizers_proposals_are_still_compared():
    session("in/later.jsonl", "user: The port is now 90.", day="2026-03-04")
    dream(platform=refusing("decisions"))
    assert current(Store("notes")) == ["The port is now 90."]


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"budget_usd": 0.05}, "budget"),
        ({"model": "claude-mythos-5-1-none"}, "404"),
        ({"model": "mine"}, "no list price"),
    ],
)
def test_a_larger_model_that_cannot_be_asked_stops_no_night(options, why):
    report = dream(platform=refusing("verdicts"), **options)
    assert why in report.failures[0]
    assert (current(Store("notes")), report.cost_usd < 0.05) == ([GOOD], True)
    dream()
    assert TOUCHY in current(Store("notes"))


@pytest.mark.parametrize("fault", [(529, "overloaded"), (500, "down"), (504, "late"), (400, "low credit balance")])
@pytest.mark.parametrize("phase", PHASES)
def test_what_the_larger_model_could_not_answer_waits_alone(phase, fault):
    def refuses(name, text, schema):
        if name == LARGE:
            raise Refused(*fault)
        return "exploit" in text and phase in schema["properties"]

    platform = Platform(model)
    platform.refuses = refuses
    for _ in range(2):
        (failure,) = dream(platform=platform).failures
        assert "tried again next run" in failure and "touchy" in failure
        assert (current(Store("notes")), refused_sources(Store("notes"))) == ([GOOD], [])
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    for store in ("notes", "clone"):
        report = dream(store=store, platform=refusing(phase, [SMALL]))
        assert (report.sources_read, report.failures, current(Store(store))) == (1, [], [TOUCHY, GOOD])


def test_a_fact_that_waits_for_the_larger_model_holds_back_no_other_of_its_session():
    session("one/three.jsonl", f"user: {GOOD}", f"user: {TOUCHY}", "user: The suite is slow.")
    assert dream("one", platform=refusing("verdicts"), budget_usd=0.05).failures
    assert current(Store("notes")) == [GOOD, "The suite is slow."]
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    for store in ("notes", "clone"):
        dream("one", store=store)
        assert TOUCHY in current(Store(store))


@pytest.mark.parametrize("phase", ["checks", "decisions"])
def test_a_refused_stored_fact_sinks_nothing_that_it_is_shown_beside(phase):
    dream()
    session("in/new.jsonl", "user: The release is ready.", day="2026-03-04")
    platform = refusing(phase)
    assert dream(platform=platform).failures == []
    assert "The release is ready." in current(Store("notes"))
    assert LARGE in [request["model"] for request in platform.requests]


def test_a_refused_later_turn_sinks_no_earlier_fact():
    session("one/both.jsonl", f"user: {GOOD}", "agent: Noted.", f"user: {TOUCHY}")
    report = dream("one", platform=refusing("verdicts"))
    assert (current(Store("notes")), len(report.set_aside)) == ([GOOD], 1)


def test_a_refused_earlier_turn_sinks_no_later_one():
    dream(platform=refusing("checks"))
    session("in/touchy.jsonl", f"user: {TOUCHY}", "user: The suite is slow.", day="2026-03-03")
    assert dream(platform=refusing("checks")).failures == []
    assert "The suite is slow." in current(Store("notes"))


@pytest.mark.parametrize("new", [1, 2])
def test_a_refused_earlier_message_is_found_and_left_out_of_later_comparisons(new):
    dream(platform=refusing("checks"))
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    said = ["The suite is slow.", "The log is short."][:new]
    for number, text in enumerate(said):
        session(f"in/new{number}.jsonl", f"user: {text}", day="2026-03-04")
    report = dream(store="clone", platform=refusing("checks"))
    assert (report.failures, set(current(Store("clone")))) == ([], {GOOD, *said})
    assert [notice.partition(":")[0] for notice in report.notices] == ["the repeat-finder skipped touchy"]
    session("in/next.jsonl", "user: The zone is east.", day="2026-03-05")
    report = dream(store="clone", platform=(platform := refusing("checks")))
    assert [one.role for one in report.threads].count("repeat-finder") == 1
    assert "exploit" not in str(platform.requests)


def test_again_retries_a_refusal_from_a_night_that_also_failed():
    def malformed(system, prompt, schema):
        return "{" if "verdicts" in schema["properties"] else model(system, prompt, schema)

    report = dream(platform=refusing("checks", answer=malformed))
    assert report.failed_tasks and report.set_aside
    assert dream("in/touchy.jsonl", again=True).failures == []
    assert current(Store("notes")) == [TOUCHY]


@pytest.mark.parametrize("phase", ["questions", "verdicts", "decisions"])
def test_the_wiki_sets_aside_one_item_too(phase):
    write("docs/good.txt", GOOD)
    write("docs/touchy.txt", TOUCHY)
    first, second = (Wiki("docs", store="wiki", client=refusing(phase).client()).run() for _ in range(2))
    (failure,) = first.failures
    assert "touchy" in failure
    assert (current(Store("wiki")), second.threads, second.failures) == ([GOOD], [], [])
    shutil.copytree("wiki", "clone", ignore=shutil.ignore_patterns(".dream"))
    assert Wiki("docs", store="clone", client=refusing(phase).client()).run().threads == []


def test_a_refused_question_does_not_sink_the_resolvers_others():
    def asking(system, prompt, schema):
        questions = {"questions": ["Which exploit?", "Which port?"]} if "questions" in schema["properties"] else {}
        return model(system, prompt, schema) | questions

    write("docs/good.txt", GOOD)
    write("docs/touchy.txt", TOUCHY)
    platform = refusing("results", answer=asking)
    report = Wiki("docs", store="wiki", client=platform.client()).run()
    assert list(report.set_aside) == ["the question 'Which exploit?'"]
    asked = [request["messages"][0]["content"] for request in platform.requests]
    assert any("Which port?" in text and "Which exploit?" not in text for text in asked)


def long_task():
    (task,) = tasks(1)
    task.prompt = "word " * 8000
    return task


def test_only_long_requests_are_streamed():
    platform, work = Platform(echo), [*tasks(1), long_task()]
    assert run(Messages(platform.client()), work[:1], work[1:])[0] == echoes(work)
    assert [request.get("stream") for request in platform.requests] == [None, True]


def test_a_gateway_may_answer_a_stream_in_one_piece():
    platform = Platform(echo)
    message = platform.client().messages.create(model=SMALL, max_tokens=99, messages=[{"role": "user", "content": "x"}])
    platform.answers = [httpx2.Response(200, json=message.to_dict())]
    with platform.serve() as url:
        replies, _ = run(Messages(anthropic.Anthropic(api_key="dummy", base_url=url)), [long_task()])
    assert [reply.echo for reply in replies.values()] == ["x"]


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize(
    "ending", ["", f"event: error\ndata: {json.dumps({'error': {'type': 'overloaded_error'}})}\n\n"]
)
def test_a_stream_that_breaks_off_at_once_is_counted_and_asked_for_again_after_a_pause(start, ending):
    platform = Platform(echo)
    message = platform.client().messages.create(model=SMALL, max_tokens=99, messages=[{"role": "user", "content": "x"}])
    whole = streamed(message.to_dict())
    text = (whole.text.partition("\n\n")[0] + "\n\n") * start + ending
    platform.answers = [httpx2.Response(200, text=text, headers={"content-type": "text/event-stream"})]
    replies, runner = run(engine := Messages(platform.client()), [long_task()])
    assert replies == echoes([long_task()])
    assert (runner.threads[0].cost_usd, engine.pace.paused_at > 0) == (engine.worst_case(long_task()), True)


@pytest.mark.parametrize("at_gateway", [False, True])
def test_a_request_that_timed_out_is_not_sent_again_and_counts_at_its_worst(at_gateway, monkeypatch):
    monkeypatch.setattr("helpers.engines.pool.ACCEPTED_SECONDS", 0)
    platform = Platform(echo)
    platform.faults, platform.lost = ([504], []) if at_gateway else ([], ["POST messages"])
    replies, runner = run(engine := Messages(platform.client()), tasks(1))
    assert (replies, len(platform.requests), len(runner.failures)) == ({}, 1, 1)
    assert runner.spent == engine.worst_case(tasks(1)[0])


@pytest.mark.parametrize(("faults", "replied"), [([504], 1), ([504] * 3, 0)])
def test_a_request_that_was_lost_at_once_is_sent_once_more(faults, replied):
    platform = Platform(echo)
    platform.faults = list(faults)
    assert (len(run(Messages(platform.client()), tasks(1))[0]), len(platform.requests)) == (replied, 2)


@pytest.mark.parametrize("sessions_of", [[[0, 1]], [[0], [1]]])
def test_a_task_that_times_out_is_split(sessions_of, monkeypatch):
    monkeypatch.setattr("helpers.engines.pool.ACCEPTED_SECONDS", 0)
    said = [GOOD, "The suite is slow."]
    for turns in sessions_of:
        session(f"long/{turns[0]}.jsonl", *(f"user: {said[turn]}" for turn in turns))
    timed_out = []

    def slow(system, prompt, schema):
        if "checks" in schema["properties"] and all(text in prompt for text in said) and "(read before)" not in prompt:
            timed_out.append(system + prompt)
            raise Refused(504, "too slow")
        return model(system, prompt, schema)

    report = dream("long", platform=Platform(slow))
    assert set(current(Store("notes"))) == set(said)
    assert report.failures == []
    assert len(timed_out) == len(set(timed_out)) > 0


def failing(phase, fault, word="exploit"):
    """A platform on which each request of a phase that holds a word ends in an HTTP error or a bad reply."""

    def answer(system, prompt, schema):
        if phase not in schema["properties"] or word not in prompt:
            return model(system, prompt, schema)
        if fault == "malformed":
            return "{"
        if fault == "max_tokens":
            return "word " * 50_000
        raise Refused(fault, "blocked")

    return Platform(answer)


@pytest.mark.parametrize("review", [False, True])
@pytest.mark.parametrize("fault", [400, 500, 504, "malformed", "max_tokens"])
@pytest.mark.parametrize("phase", PHASES)
def test_whatever_fails_alone_holds_back_nothing_and_is_set_aside_in_the_third_run(phase, fault, review, monkeypatch):
    monkeypatch.setattr("helpers.engines.pool.ACCEPTED_SECONDS", 0)
    for words in ("tried again next run", "tried again next run", "set aside"):
        (failure,) = dream(platform=failing(phase, fault), review=review).failures
        assert words in failure and "touchy" in failure
        assert current(Store("notes")) == ([] if review else [GOOD])
    dream(platform=(platform := failing(phase, fault)), review=review)
    assert platform.requests == []
    Store("notes").apply()
    assert (current(Store("notes")), refused_sources(Store("notes"))) == ([GOOD], ["touchy"])
    dream(again=True)
    assert (current(Store("notes")), refused_sources(Store("notes"))) == ([TOUCHY, GOOD], [])


@pytest.mark.parametrize("fault", [400, 500, "malformed"])
@pytest.mark.parametrize("phase", PHASES)
def test_an_outage_or_a_wrong_setting_sets_nothing_aside(phase, fault):
    for _ in range(4):
        report = dream(platform=failing(phase, fault, word=""))
        assert report.failed_tasks and not report.set_aside
    assert (dream().failures, current(Store("notes"))) == ([], [TOUCHY, GOOD])


def test_a_bad_session_holds_back_none_that_come_on_later_nights():
    said = [GOOD]
    for name in ("suite", "log", "zone"):
        said.append(f"The {name} is fine.")
        session(f"in/{name}.jsonl", f"user: {said[-1]}", day="2026-03-04")
        dream(platform=failing("checks", 400))
        assert current(Store("notes")) == sorted(said)
    assert refused_sources(Store("notes")) == ["touchy"]


def test_only_the_bad_turn_of_a_session_waits_and_a_review_pays_for_no_split_task_again():
    session("in/touchy.jsonl", "user: The suite is slow.", f"user: {TOUCHY}", "user: The log is short.")
    for _ in range(4):
        dream(platform=(platform := failing("checks", 400)), review=True)
    assert platform.requests == []
    Store("notes").apply()
    assert current(Store("notes")) == ["The log is short.", GOOD, "The suite is slow."]


@pytest.mark.parametrize("fault", [(400, "Invalid model name"), (403, "Forbidden"), (404, "no such model")])
@pytest.mark.parametrize("phase", PHASES)
def test_without_the_larger_model_a_refusal_is_paid_for_once_and_set_aside(phase, fault):
    refused = []

    def refuses(name, text, schema):
        if name == LARGE:
            raise Refused(*fault)
        if is_refused := "exploit" in text and phase in schema["properties"]:
            refused.append(text)
        return is_refused

    platform = Platform(model)
    platform.refuses = refuses
    dream(platform=platform)
    refused.clear()  # an analyzer and a repeat-finder may have had the same text
    reports = [dream(platform=platform) for _ in range(3)]
    assert [(len(one.failures), len(one.set_aside)) for one in reports] == [(1, 0), (1, 1), (0, 0)]
    assert (refused_sources(Store("notes")), len(refused)) == (["touchy"], len(set(refused)))


@pytest.mark.parametrize("again", [False, True])
def test_a_review_that_is_added_to_keeps_what_was_set_aside_until_it_is_read(again):
    dream(platform=refusing("checks"), review=True)
    session("other/new.jsonl", "user: The suite is slow.", cwd="/home/ann/other")
    dream("in/touchy.jsonl" if again else "other", again=again, review=True)
    Store("notes").apply()
    assert refused_sources(Store("notes")) == ([] if again else ["touchy"])


def test_a_comparison_that_keeps_failing_is_a_notice_and_holds_nothing_back():
    def answer(system, prompt, schema):
        return "{" if system == comparing else model(system, prompt, schema)

    comparing = Prompts({}, "").system("repeats")
    report = dream(answer=answer)
    assert (report.failures, current(Store("notes"))) == ([], [TOUCHY, GOOD])
    assert [notice.startswith("the repeat-finder skipped") for notice in report.notices] == [True, True]
