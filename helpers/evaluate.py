"""Does the memory pay? Compares ways of answering a team's own questions, and learns from the misses."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import mean
from typing import TYPE_CHECKING, Any

from .ask import answers, look, notes_come_first
from .ask.questions import Questions, load_questions
from .core.errors import UsageError
from .core.evidence.quotes import find_quote
from .core.examples import unfold
from .core.schema import Shape
from .core.settings import Settings
from .core.text import block, normalise
from .core.types import Json
from .engines.prices import cost_of, price, tokens
from .engines.runner import Runner
from .engines.task import Task
from .jobs.prompts import prompt
from .memory.store import Store
from .workflow.client import direct_runner
from .workflow.intake import Sources

if TYPE_CHECKING:
    from anthropic import Anthropic

ANSWER_TOKENS = 300
ARMS = ("none", "wiki", "search", "both")


class Mark(Shape):
    correct: bool


class Reflection(Shape):
    instructions: str


@dataclass
class Score:
    """One way of answering. A break-even is the questions after which the build has paid for itself, or None."""

    using: str
    model: str
    measure: str  # "judged" by models, or "evidence recall" without a key
    score: float
    low: float
    high: float
    tokens: float  # read for each question, on average
    cost_usd: float  # for each question, at list price
    gain: float = 0.0  # over no memory
    break_even_same_model: int | None = None  # against search, which needs no build, with this model
    break_even_larger_model: int | None = None
    misses: list[Json] = field(default_factory=list, repr=False)
    spent_usd: float = 0.0  # on answering and judging


@dataclass(eq=False)
class Scores(list[Score]):
    """A notebook's scores, with all its questions and those that could not be scored."""

    questions: list[Json] = field(default_factory=list)
    unscored: list[Json] = field(default_factory=list)
    why_unscored: str = ""
    check: Callable[[], None] = lambda: None  # raises once they are out of date

    @property
    def spent_usd(self) -> float:
        return sum(one.spent_usd for one in self)


def interval(score: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    spread = 1.96 * math.sqrt(score * (1 - score) / count + 1.96**2 / (4 * count**2))
    centre, scale = score + 1.96**2 / (2 * count), 1 + 1.96**2 / count
    return max(0, (centre - spread) / scale), min(1, (centre + spread) / scale)


def evaluate(
    store: Store,
    questions: Questions,
    client: "Anthropic | None" = None,
    models: dict[str, str] | None = None,
    judges: Sequence[str] = (),
    build_usd: float = 0.0,
    settings: Settings | None = None,
    **options: Any,
) -> list[Score]:
    """Score each way of answering. `models` maps each arm to its model; the default is all four on the worker model.

    `questions`, a list or a file, have `question`, `answer` and, for use without a client, `evidence` quotes.
    """
    settings, questions = Settings.of(settings, **options), load_questions(questions)
    runner = direct_runner(client, settings) if client else None
    models = models or dict.fromkeys(ARMS, settings.analyzer_model)
    judges = list(judges) or [settings.model]
    scores = [_score(store, questions, arm, model, settings.project, runner, judges) for arm, model in models.items()]
    without_memory = next((score.score for score in scores if score.using == "none"), 0)
    search = next((score for score in scores if score.using == "search"), None)
    read = search.tokens if search else mean(map(tokens, _recall(store, questions, "search", settings.project)[1]))
    for score in scores:
        score.gain = score.score - without_memory
        if score.using in ("wiki", "both"):
            same, larger = (search_cost(search, model, read) for model in (score.model, settings.model))
            score.break_even_same_model = break_even(build_usd, same - score.cost_usd)
            score.break_even_larger_model = break_even(build_usd, larger - score.cost_usd)
    return scores


def _score(
    store: Store, questions: list[Json], using: str, model: str, project: str, runner: Runner | None, judges: list[str]
) -> Score:
    """Score one way of answering: by models if there is a runner, and otherwise by the evidence that is found."""
    needed = "answer" if runner else "evidence"
    if not questions or any(one[needed] in ("", []) for one in questions):
        raise UsageError(f"give some questions, each with `question` and `{needed}`")
    spent = 0.0
    if runner:
        start = len(runner.threads)
        given = answers(store, [one["question"] for one in questions], runner, model, using, project)
        threads = runner.threads[start:]
        read, usd = sum(one.input_tokens for one in threads), sum(one.list_usd for one in threads)
        marks = _judge(runner, judges, questions, [one.answer for one in given])
        spent = cost_of(runner.threads[start:])
    else:
        marks, sizes = _recall(store, questions, using, project)
        read, usd = sum(map(tokens, sizes)), sum(price(model, tokens(size), ANSWER_TOKENS) for size in sizes)
    measure = "judged" if runner else "evidence recall"
    share, count = mean(marks), len(questions)
    misses = [one for one, mark in zip(questions, marks, strict=True) if mark < 1]
    score = Score(using, model, measure, share, *interval(share, count), read / count, usd / count)
    return replace(score, misses=misses, spent_usd=spent)


def search_cost(search: Score | None, model: str, read: float) -> float:
    """Return what a question costs by search: as it was scored with this model, or else for `read` tokens."""
    return search.cost_usd if search and search.model == model else price(model, round(read), ANSWER_TOKENS)


def break_even(build_usd: float, saving: float) -> int | None:
    """Return after how many questions this saving on each has paid for the build, if ever."""
    return math.ceil(build_usd / saving) if saving > 0 else None


def _recall(store: Store, questions: list[Json], using: str, project: str) -> tuple[list[float], list[int]]:
    """Return the share of each question's evidence that one look shows, and the bytes that a model would read."""
    marks, sizes = [], []
    firsts = notes_come_first(store, [one["question"] for one in questions], using, project)
    for one, are_notes_first in zip(questions, firsts, strict=True):
        shown, size = "", 0
        for arm in ["wiki", using] if are_notes_first else [using]:
            shown += normalise(" ".join(unfold(hit.text) for hit in look(store, one["question"], arm, project))) + " "
            size += len((prompt("ask") + shown).encode())
            found = [find_quote(quote, shown) for quote in one["evidence"]]
            if all(found):
                break
        marks.append(mean(found or [0]))
        sizes.append(size)
    return marks, sizes


def _judge(runner: Runner, judges: Sequence[str], questions: list[Json], given: list[str]) -> list[float]:
    """For each answer, the share of judges that pass it."""
    cases = [
        "\n".join([block("Question:", one["question"]), block("Key:", str(one["answer"])), block("Answer:", answer)])
        for one, answer in zip(questions, given, strict=True)
    ]
    tasks = [[Task("judge", judge, prompt("judge"), case, Mark, max_tokens=4000) for judge in judges] for case in cases]
    replies = runner.require([task for row in tasks for task in row], "judging")
    return [mean(replies[task.id].correct for task in row) for row in tasks]


def reflect(sources: Sources, store: Store, questions: Questions, client: "Anthropic", **options: Any) -> Json:
    """Propose build instructions from half the questions' misses, and try them in a scratch wiki on the other half.

    If that half improves, the store takes what the trial learned and uses the instructions from then on.
    """
    from .wiki import Wiki

    settings = Settings.load(**options)
    questions = load_questions(questions)
    if not client or len(questions) < 4:
        raise UsageError("reflecting needs a client and at least four questions")
    runner, model, judges = direct_runner(client, settings), settings.analyzer_model, [settings.model]
    score = partial(_score, using="wiki", model=model, project=settings.project, runner=runner, judges=judges)
    seen, unseen = questions[::2], questions[1::2]
    present = settings.instructions or store.state.instructions.get()
    if not (misses := score(store, seen).misses):
        return {"instructions": present, "kept": False, "before": None, "after": None}
    cases = [f"{block('Question:', miss['question'])}\n{block('Key:', str(miss['answer']))}" for miss in misses[:30]]
    material = "\n".join([block("Present instructions:", present), *cases])
    task = Task("reflector", settings.model, prompt("reflect"), material, Reflection, max_tokens=4000)
    reply = runner.require([task], "reflecting")[task.id]
    before = score(store, unseen).score

    def build(folder: str) -> Wiki:
        left = max(0, runner.budget - runner.spent)
        changed = replace(settings, instructions=reply.instructions, store=folder, store_id="", budget_usd=left)
        return Wiki(sources, client=client, settings=changed, again=True)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trial = build(folder)
        runner.threads += trial.run().threads
        after = score(trial.store, unseen).score
    if kept := after > before:
        store.state.replies.update(trial.runner.replies)
        build(str(store.path)).run()
        store.state.instructions.set(reply.instructions)
    return {"instructions": reply.instructions, "kept": kept, "before": before, "after": after}
