"""Phases take and return values, and are safe to run again or out of order, as people do in notebooks."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import Dream, Settings, Store, Wiki
from helpers.ask import ask
from helpers.core.errors import UsageError
from helpers.jobs import prompts
from helpers.workflow import organize

from .fake import Platform
from .making import ROOT, SAMPLE, current, dream, model, session, snapshot, write


@pytest.fixture
def platform():
    session("in/a.jsonl", "user: The port is 80.", "user: The host is alpha.")
    return Platform(model)


def dreamer(platform, **options):
    return Dream("in", store="notes", client=platform.client(), **options)


def test_phases_hand_on_values(platform):
    night = dreamer(platform)
    found = night.analyze(night.read())
    changes = night.organize(found)
    assert [fact.text for fact in found] == [change.fact.text for change in changes]
    assert night.apply(changes).counts["added"] == 2


@pytest.mark.parametrize("called", [[], ["read"], ["read", "analyze"], ["organize", "read"], ["analyze", "analyze"]])
def test_a_skipped_phase_is_run_when_it_is_needed(platform, called):
    night = dreamer(platform)
    for phase in called:
        getattr(night, phase)()
    report = night.apply()
    assert current(night.store) == ["The host is alpha.", "The port is 80."]
    assert len(report.threads) == len(platform.requests) == len({str(request) for request in platform.requests})


def test_a_skipped_wiki_phase_is_run_too():
    write("docs/a.txt", "The fee is $5 million.")
    wiki = Wiki("docs", store="wiki", client=Platform(model).client())
    wiki.extract()
    wiki.apply()
    assert current(wiki.store) == ["The fee is $5 million."]


@pytest.mark.parametrize("again", [False, True])
def test_running_the_phases_again_after_apply_changes_and_costs_nothing(platform, again):
    dream(platform=platform)
    session("in/b.jsonl", "user: The port is 90.", "user: The zone is east.", day="2026-03-05")
    night = dreamer(platform, again=again)
    jobs = night.read()
    changes = night.organize(night.analyze(jobs))
    night.apply(changes)
    Path("notes/shop-zone.md").unlink()
    before, paid = snapshot("notes"), len(platform.requests)
    night.apply(changes)
    night.apply(night.organize(night.analyze(jobs)))
    assert snapshot("notes") == before
    assert len(platform.requests) == paid


def test_an_old_changeset_brings_back_nothing_that_was_declined(platform):
    night = dreamer(platform)
    changes = night.organize()
    night.apply(changes, review=True)
    night.store.apply([1])
    night.apply(changes)
    night.read()
    night.apply(changes)
    assert current(night.store) == ["The port is 80."]


def test_a_changeset_that_another_run_overtook_adds_no_second_history_line(platform):
    session("in/b.jsonl", "user: The port is 90.", day="2026-03-05")
    night = dreamer(platform)
    changes = night.organize()
    dream()
    before = snapshot("notes")
    night.apply(changes)
    assert snapshot("notes") == before


def test_analyzing_twice_lists_each_thread_and_rejection_once():
    session("in/a.jsonl", "user: Never use yarn.")
    night = Dream("in", store="notes")
    night.analyze()
    threads = list(night.report.threads)
    night.analyze()
    assert night.report.threads == threads != []


def test_a_reused_dream_sees_new_files_and_reports_each_run_by_itself(platform):
    night = dreamer(platform)
    first = night.run()
    session("in/b.jsonl", "user: The zone is east.", day="2026-03-05")
    second = night.run()
    assert (first.counts["added"], second.counts["added"]) == (2, 1)
    assert len(first.threads) + len(second.threads) == len(platform.requests)


def test_keywords_win_over_settings(platform):
    settings = Settings.load(store="notes", engine="messages")
    assert Dream("in", client=platform.client(), settings=settings, engine="offline").run().engine == "offline"
    assert ask(Store("notes"), "port?", platform.client(), settings=settings, engine="offline").engine == "offline"
    assert Dream("in", client=platform.client(), settings=settings, budget_usd=0).settings.budget_usd == 0
    assert platform.requests == []


@pytest.mark.parametrize("settings", [None, Settings(store="notes")])
def test_a_misspelt_keyword_is_refused(platform, settings):
    with pytest.raises(UsageError, match="no setting 'budget'"):
        Dream("in", store="notes", settings=settings, budget=0)


def test_an_edited_prompt_file_takes_effect_at_once(platform, monkeypatch):
    monkeypatch.setattr(prompts, "FOLDER", Path(shutil.copytree(prompts.FOLDER, "prompts")))
    night = dreamer(platform)
    night.read()
    write("prompts/analyzer.md", "Keep only ports.")
    assert night.read()[0].task.system == "Keep only ports."


def test_a_prompt_can_be_replaced(platform):
    dreamer(platform, prompts={"analyzer": "Keep only ports."}).run()
    assert platform.requests[0]["system"] == "Keep only ports."
    with pytest.raises(UsageError, match="no prompt 'analyser'"):
        dreamer(platform, prompts={"analyser": "Keep only ports."})


def test_an_organizer_sees_a_lookalike_that_went_to_another(monkeypatch):
    monkeypatch.setattr(organize, "PROPOSAL_BYTES", 1)
    session("in/a.jsonl", "user: The staging gateway port is 80.", "user: The zone is east.")
    session("in/b.jsonl", "user: The staging gateway port is now 90.", day="2026-03-05")
    dream()
    assert current(Store("notes")) == ["The staging gateway port is now 90.", "The zone is east."]


def test_a_fact_confirmed_after_a_proposal_outlasts_it():
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    session("in/b.jsonl", "user: The port is 90.", day="2026-03-05")
    session("in/c.jsonl", "user: We are back on port 80.", day="2026-03-09")

    def confirming(system, prompt, schema):
        check = {"fact": 1, "verdict": "confirm", "evidence": [{"passage": 2, "quote": "back on port 80"}]}
        return model(system, prompt, schema) | ({"checks": [check]} if "checks" in schema["properties"] else {})

    dream(answer=confirming)
    assert current(Store("notes")) == ["The port is 80."]


def test_tidying_rechecks_volatile_facts_before_older_steady_ones():
    steady = [f"- Setting {number} is fixed. (2026-01-01; said)" for number in range(40)]
    write("notes/all.md", "\n".join([*steady, "- The mirror is down. (2026-02-01; shown; volatile)"]))
    write("in/a.jsonl", '{"role": "user", "content": "The mirror came back", "timestamp": "2026-03-01"}')
    dream(answer=lambda system, prompt, schema: {name: [] for name in schema["properties"]})
    (job,) = Dream(store="notes", tidy=True, client=Platform(model).client()).read()
    assert job.facts[1].text == "The mirror is down."


def test_a_renamed_copy_dreams_without_the_wiki_the_documents_or_the_platform():
    shutil.copytree(ROOT / "helpers", "ours", ignore=shutil.ignore_patterns("wiki", "documents", "platform"))
    script = (
        "import runpy, sys; sys.modules['helpers'] = None; "
        f"sys.argv[1:] = ['run', {str(SAMPLE)!r}, '--store', 'notes']; runpy.run_module('ours', run_name='__main__')"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert "This project uses British spelling." in current(Store("notes"))
