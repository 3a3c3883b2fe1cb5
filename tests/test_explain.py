"""A model's part in the lessons, with a scripted stand-in for it."""

import pytest

from helpers import Dream, Store
from helpers.core.types import Flag

from .fake import Platform
from .making import dream, model, numbered, session, verdicts
from .test_mistakes import STAT, fails, stat, works

WARNING = "`gh pr diff … --stat` failed with “unknown flag: --stat”."
GOOD = "It has no such flag. List the changed files with `gh pr diff <number> --name-only`."


class Explainer:
    """Gives one advice for the first mistake, citing each passage that holds `quote`."""

    def __init__(self, advice, quote="--name-only"):
        self.advice, self.quote, self.asked = advice, quote, 0

    def __call__(self, system, prompt, schema):
        if "lessons" not in schema["properties"]:
            return model(system, prompt, schema)
        self.asked += 1
        cited = [(number, text) for number, _, text in numbered(prompt) if self.quote in text][:2]
        evidence = [{"passage": number, "quote": text} for number, text in cited]
        return {"lessons": [{"mistake": 1, "text": self.advice, "evidence": evidence}]}


def days(*numbers, turns=stat):
    for number in numbers:
        session(f"in/{number}.jsonl", *turns(number), day=f"2026-03-{number:02}")


def lessons():
    return {fact.text: fact.sessions for fact in Store("notes").facts() if Flag.MISTAKE in fact.flags}


def test_the_models_advice_follows_the_quoted_error():
    days(1, 2)
    dream(answer=Explainer(GOOD))
    assert lessons() == {f"{WARNING} {GOOD}": 2}
    assert GOOD in Store("notes").context()


def test_mistakes_are_explained_beside_the_analyzers():
    days(1, 2)
    explainer = Explainer(GOOD)
    Dream("in", store="notes", client=Platform(explainer).client()).analyze()
    assert explainer.asked == 1


def test_a_mistake_is_explained_once_and_then_only_counted():
    explainer = Explainer(GOOD)
    for number in (1, 2, 3):
        days(number)
        dream(answer=explainer)
    assert (explainer.asked, lessons()) == (1, {f"{WARNING} {GOOD}": 3})


def test_a_night_without_the_mistake_does_not_ask_again():
    explainer = Explainer("Use `gh pr diff --patch`.")
    days(1, 2)
    dream(answer=explainer)
    days(3, turns=lambda _: [works("make")])
    dream(answer=explainer)
    assert explainer.asked == 1


def test_the_models_lesson_replaces_the_one_that_code_wrote():
    days(1, 2)
    Dream("in", store="notes", engine="offline").run()
    dream(answer=Explainer(GOOD))
    assert lessons() == {f"{WARNING} {GOOD}": 2}


@pytest.mark.parametrize("advice", ["Use `gh pr diff --patch`.", "Use `gh pr diff 2 --name-only`. " * 12])
def test_the_line_that_code_wrote_stands_if_the_advice_is_rejected(advice):
    days(1, 2)
    report = dream(answer=Explainer(advice))
    assert lessons() == {STAT: 2}
    assert [text for text, _ in report.rejected] == [advice]


@pytest.mark.parametrize(
    ("error", "then", "reason"),
    [
        ("lint found problems", "git commit --no-verify", "skips a check"),
        ("A hook denied this", "git -C . commit", "round a guard"),
        ("lint found problems", "git commit --amend | tail", "not known to have worked"),
    ],
)
def test_advice_must_be_safe_and_known_to_work(error, then, reason):
    days(1, 2, turns=lambda _: [fails("git commit", error), works(then)])
    command = then.removesuffix(" | tail")
    report = dream(answer=Explainer(f"Use `{command}`.", command))
    assert list(lessons()) == [f"`git commit` failed with “{error}”."]
    assert reason in report.rejected[0][1]


@pytest.mark.parametrize("verdict", [{"supported": False}, {"rests_on": "outside"}])
def test_the_line_that_code_wrote_stands_if_the_verifier_objects(verdict):
    def answer(system, prompt, schema):
        if "verdicts" in schema["properties"]:
            return {"verdicts": verdicts(prompt, **verdict)}
        return Explainer(GOOD)(system, prompt, schema)

    days(1, 2)
    dream(answer=answer)
    assert lessons() == {STAT: 2}


def test_the_estimate_includes_the_task():
    def estimate(folder, error):
        for number in (1, 2):
            session(f"{folder}/{number}.jsonl", fails("make", f"{error[number]} is missing"), day=f"2026-03-0{number}")
        client = Platform(model).client()
        return Dream(folder, store=f"{folder}-notes", client=client, dry_run=True).run().estimate_usd

    assert estimate("same", " aa") > estimate("other", " ab")


def test_the_context_has_a_lesson_once_although_an_analyzer_wrote_it_too():
    text = "`gh pr diff` has no `--stat`; use `gh pr diff <number> --name-only`."

    def answer(system, prompt, schema):
        if "checks" not in schema["properties"]:
            return model(system, prompt, schema)
        evidence = [{"passage": number, "quote": said} for number, _, said in numbered(prompt)[:2]]
        return {"facts": [{"text": text, "kind": "fact", "topic": "gh", "evidence": evidence}], "checks": []}

    days(1, 2)
    dream(answer=answer)
    assert text in [fact.text for fact in Store("notes").facts()]
    assert Store("notes").context().count("--name-only") == 1
