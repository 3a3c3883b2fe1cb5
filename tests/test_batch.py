"""The batch engine, through the real SDK."""

import pytest

from helpers.core.errors import DreamError
from helpers.engines import batch
from helpers.engines.batch import Batch
from helpers.engines.messages import Messages, request
from tests.fake import Platform
from tests.fake.work import echo, echoes, run, tasks

CREATE = "POST messages/batches"


@pytest.fixture
def platform(monkeypatch):
    monkeypatch.setattr(batch, "POLL_SECONDS", 0)
    return Platform(echo)


def interrupt():
    raise KeyboardInterrupt


def stopped(platform, work, call="GET messages/batches/*"):
    saved, platform.before[call] = {}, interrupt
    with pytest.raises(KeyboardInterrupt):
        run(Batch(platform.client()), work, saved=saved)
    return saved


def test_batch_gives_the_same_replies_at_half_price(platform):
    platform.mishaps += ["slow batch"] * 3
    replies, runner = run(Batch(platform.client()), tasks(5))
    direct, full_price = run(Messages(platform.client()), tasks(5))
    assert replies == direct == echoes(tasks(5))
    assert runner.spent == pytest.approx(full_price.spent / 2)
    assert not platform.leftovers() and not runner.remote


def test_batch_sends_again_only_the_items_that_failed(platform):
    platform.faults += ["expired", 500, "canceled", None]
    replies, runner = run(Batch(platform.client()), tasks(4))
    assert replies == echoes(tasks(4))
    assert len(runner.threads) == 4 and platform.calls.count(CREATE) == 2


def test_batch_is_resumed_after_a_stop(platform):
    saved = stopped(platform, tasks(3))
    assert run(Batch(platform.client()), tasks(3), saved=saved)[0] == echoes(tasks(3))
    assert platform.calls.count(CREATE) == 1


def test_batch_resumed_with_other_tasks_pays_for_each_once(platform):
    saved = stopped(platform, tasks(3))
    replies, runner = run(Batch(platform.client()), tasks(3, start=2), tasks(1), saved=saved)
    assert replies == echoes(tasks(3, start=2) + tasks(1))
    assert len(platform.requests) == len(runner.threads) == 5


def test_batch_left_behind_is_collected_by_a_run_with_no_tasks(platform):
    saved = stopped(platform, tasks(2))
    assert len(run(Batch(platform.client()), [], saved=saved)[1].threads) == 2
    assert not platform.leftovers() and not saved


def test_batch_that_was_paid_for_is_collected_with_no_budget_left(platform):
    saved = stopped(platform, tasks(2))
    assert run(Batch(platform.client()), tasks(2), saved=saved, budget=0)[0] == echoes(tasks(2))


def test_batch_that_is_gone_is_sent_again(platform):
    saved = stopped(platform, tasks(2))
    platform.batches.clear()
    assert run(Batch(platform.client()), tasks(2), saved=saved)[0] == echoes(tasks(2))


def test_batch_whose_create_timed_out_is_found_among_other_peoples(platform):
    def someone_else():
        requests = [{"custom_id": f"theirs{n}", "params": request(task)} for n, task in enumerate(tasks(2, start=7))]
        platform.client().messages.batches.create(requests=requests)

    someone_else()
    platform.lost.append(CREATE)
    platform.before[CREATE] = lambda: platform.before.update({"GET messages/batches": someone_else})
    replies, runner = run(Batch(platform.client()), tasks(2))
    assert replies == echoes(tasks(2)) and len(runner.threads) == 2
    assert platform.calls.count(CREATE) == 3 and len(platform.batches) == 2


@pytest.mark.parametrize("status", [429, 529])
def test_batch_that_was_not_created_is_sent_again(platform, status):
    platform.refused.append((CREATE, status))
    assert run(Batch(platform.client()), tasks(2))[0] == echoes(tasks(2))
    assert len(platform.requests) == 2


def test_batch_refused_for_good_stops_the_run(platform):
    platform.refused.append((CREATE, 401))
    with pytest.raises(DreamError, match="401"):
        run(Batch(platform.client()), tasks(2), saved=(saved := {}))
    assert not saved


def test_batch_too_large_for_one_request_is_split(platform, monkeypatch):
    monkeypatch.setattr(batch, "BYTES", 2500)
    assert run(Batch(platform.client()), tasks(5))[0] == echoes(tasks(5))
    assert platform.calls.count(CREATE) == 3
