"""Rate limits, and the faults that stop a run at once."""

import threading
import time

import anthropic
import httpx2
import pytest

from helpers.core.errors import DreamError
from helpers.engines import pool
from helpers.engines.batch import Batch
from helpers.engines.messages import Messages, refuse_web_pages
from helpers.engines.runner import Runner

from .fake import Platform
from .fake.wire import Refused
from .fake.work import echo, echoes, run, tasks


@pytest.fixture
def platform(monkeypatch):
    monkeypatch.setattr(pool, "PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(pool, "ACCEPTED_SECONDS", 60)  # a busy machine must not pass for a slow model
    return Platform(echo)


def limited_to(at_once):
    slots = threading.Semaphore(at_once)

    def answer(system, prompt, schema):
        if not slots.acquire(blocking=False):
            raise Refused(429, "too many at once")
        time.sleep(0.01)
        slots.release()
        return echo(system, prompt, schema)

    return answer


@pytest.mark.parametrize("accepted_after", [0.001, 60])
def test_a_low_limit_loses_no_task_and_is_said_once(platform, caplog, monkeypatch, accepted_after):
    monkeypatch.setattr(pool, "ACCEPTED_SECONDS", accepted_after)
    platform.answer = limited_to(2)
    assert run(Messages(platform.client()), tasks(38))[0] == echoes(tasks(38))
    assert caplog.text.count("Slowing down") == 1


def test_with_no_limit_the_pool_opens_fully(platform):
    engine = Messages(platform.client())
    run(engine, tasks(50))
    assert engine.pace.width == 48


def test_the_pool_opens_before_the_first_slow_reply(platform, monkeypatch):
    monkeypatch.setattr(pool, "ACCEPTED_SECONDS", 0.01)
    all_sent = threading.Barrier(20, timeout=30)

    def answer(system, prompt, schema):
        all_sent.wait()
        return echo(system, prompt, schema)

    platform.answer = answer
    assert run(Messages(platform.client()), tasks(20))[0] == echoes(tasks(20))


def test_the_servers_wait_is_obeyed(platform):
    platform.answers = [httpx2.Response(429, json={}, headers={"retry-after-ms": "200"})]
    started = time.monotonic()
    run(Messages(platform.client()), tasks(1))
    assert time.monotonic() - started >= 0.2


def test_a_limit_that_never_lifts_stops_the_run_after_a_few_requests(platform):
    platform.faults = [429] * 1000
    with pytest.raises(DreamError, match="did not lift"):
        run(Messages(platform.client()), tasks(100))
    assert len(platform.requests) < 20


def test_one_request_that_always_fails_does_not_sink_the_others(platform):
    def answer(system, prompt, schema):
        if prompt.endswith("第0"):
            raise Refused(500, "internal")
        return echo(system, prompt, schema)

    platform.answer = answer
    assert run(Messages(platform.client()), tasks(9))[0] == echoes(tasks(9)[1:])


def error(status, message, **more):
    return httpx2.Response(status, json=Refused(status, message, **more).body)


def page(status):
    return httpx2.Response(status, html="<html>\n<h1>Sign in</h1>\n</html>")


STOPS = {
    "no credit": (lambda: error(400, "Your credit balance is too low to access the API."), "Add credit"),
    "own limit": (lambda: error(400, "You have reached your specified API usage limits."), "spend limit"),
    "enforced limit": (lambda: error(429, "No.", error_code="enforced_spend_limit_reached"), "spend limit"),
    "expired login": (lambda: error(401, "The token has expired."), "log in again"),
    "login page": (lambda: page(200), "web page"),
    "block page": (lambda: page(403), "web page"),
}


@pytest.mark.parametrize("cause", STOPS)
@pytest.mark.parametrize("engine", [Messages, Batch])
def test_a_hopeless_fault_stops_the_run_with_one_line(platform, engine, cause):
    response, advice = STOPS[cause]
    platform.answers = [response() for _ in range(40)]
    with pytest.raises(DreamError, match=rf"\A[^\n<]*{advice}[^\n<]*\Z"):
        run(engine(platform.client().with_middleware(refuse_web_pages)), tasks(40))
    assert len(platform.received) <= pool.FIRST_WIDTH


def test_a_login_that_cannot_be_renewed_stops_the_run(platform):
    def renew(sent, send):
        raise RuntimeError("Reauthentication is needed.")

    with pytest.raises(DreamError, match="missing or expired: Reauthentication"):
        run(Messages(platform.client().with_middleware(renew)), tasks(9))


@pytest.mark.parametrize("body", ['{"id": "m", "ty', "", "[]", '{"choices": []}'])
def test_a_broken_answer_is_asked_for_again(platform, body):
    platform.answers = [httpx2.Response(200, text=body, headers={"content-type": "application/json"})]
    assert run(Messages(platform.client()), tasks(1))[0] == echoes(tasks(1))


def test_a_server_that_has_gone_stops_the_run(platform):
    with platform.serve() as url:
        client = anthropic.Anthropic(api_key="dummy", base_url=url)
    with pytest.raises(DreamError, match="could not be reached: 127.0.0.1"):
        run(Messages(client), tasks(9))


def test_replies_on_their_way_are_kept_when_a_run_stops(platform):
    platform.faults = [None, None, None, 401]
    runner = Runner(Messages(platform.client()), 5.0)
    with pytest.raises(DreamError):
        runner.run(tasks(4))
    assert len(runner.saved_replies) == 3
