"""Scores a wiki on a notebook's questions, as far as their answer key and the engine allow."""

from dataclasses import replace

from ..core.errors import DreamError
from ..core.types import Json
from ..evaluate import Scores, evaluate
from ..memory import nights
from ..workflow.report import Report
from . import WIKI, Setup
from .origin import Origin


def has_key(setup: Setup, question: Json) -> bool:
    """Whether it can be scored: a model judges against its answer, and code looks for its evidence."""
    return question["answer"] != "" if setup.client else bool(question["evidence"])


def score(setup: Setup, questions: list[Json], using: list[str]) -> Scores:
    """Score the questions that have a key, and keep the result in `setup.scores`."""
    store, settings = setup.store, setup.settings
    models = dict.fromkeys(using, settings.analyzer_model)
    keyed = [one for one in questions if has_key(setup, one)]
    try:
        results = evaluate(store, keyed, setup.client, models, settings=settings) if keyed else []
    except DreamError as error:
        if not setup.client:
            raise
        print(f"No model judged, because {error}.")
        return score(replace(setup, client=None, recordings=None), questions, using)
    origin, pages = Origin(WIKI.notebook, "the cell that calls `score`", "QUESTIONS"), store.files()

    def check() -> None:
        origin.check()
        if setup.store.files() != pages:
            origin.stop("the wiki has changed")

    scores = setup.scores
    scores[:], scores.check = results, check
    scores.questions, scores.unscored = questions, [one for one in questions if one not in keyed]
    scores.why_unscored = "it has no `answer`" if setup.client else "it has no `evidence`, and no model can judge it"
    return scores


def build_cost(setup: Setup, reports: list[Report]) -> float:
    """What all the store's recorded runs have cost. Recordings cost nothing, so these runs' list price stands in."""
    for report in reports:
        report.check()
    if setup.is_recorded:
        runs = {id(report): report for report in reports}.values()
        return sum(thread.list_usd for report in runs for thread in report.threads)
    return sum(night.cost_usd for night in nights.history(setup.store.path))
