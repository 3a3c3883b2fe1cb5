"""Scores a wiki on a notebook's questions, as far as their answer key and the engine allow."""

from dataclasses import replace

from ..core.errors import DreamError
from ..core.types import Json
from ..evaluate import Score, evaluate
from ..memory import nights
from ..workflow.report import Report
from . import Setup


def has_key(setup: Setup, question: Json) -> bool:
    """Whether it can be scored: a model judges against its answer, and code looks for its evidence."""
    return question["answer"] != "" if setup.client else bool(question["evidence"])


def score(setup: Setup, questions: list[Json], using: list[str]) -> list[Score]:
    """The scores on the questions that have a key."""
    settings = setup.settings
    models = dict.fromkeys(using, settings.analyzer_model)
    keyed = [one for one in questions if has_key(setup, one)]
    try:
        return evaluate(setup.store, keyed, setup.client, models, settings=settings) if keyed else []
    except DreamError as error:
        if not setup.client:
            raise
        print(f"No model judged, because {error}.")
        return score(replace(setup, client=None, is_recorded=False), questions, using)


def build_cost(setup: Setup, reports: list[Report]) -> float:
    """What all the store's recorded runs have cost. Recordings cost nothing, so these runs' list price stands in."""
    if setup.is_recorded:
        runs = {id(report): report for report in reports}.values()
        return sum(thread.list_usd for report in runs for thread in report.threads)
    return sum(night.cost_usd for night in nights.history(setup.store.path))
