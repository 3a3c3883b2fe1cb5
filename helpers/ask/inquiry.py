"""One question put to a model: the passages that it is shown, the check of its reply, and its further looks."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, zip_longest

from ..core.evidence.literals import figures, find_quote
from ..core.schema import Citation, Shape
from ..core.text import block, pack
from ..core.types import Hit, Json, Passage, Usage
from ..engines.prices import cost_of
from ..engines.runner import Runner
from ..engines.task import Task
from ..jobs.prompts import prompt
from ..memory.store import cite, list_hits
from .arithmetic import figure_faults

LOOKS = 3
MOST_QUERIES = 3  # in one further look
KEPT_CHARACTERS = 14_000  # of the earlier passages, and of the new ones
NOT_FOUND = "Not found in the notes or their sources."

Look = Callable[[str, float], list[Hit]]  # takes a query and a share of the usual tokens


class Reading(Shape):
    """A reader's reply."""

    answer: str
    found: bool
    citations: list[Citation]
    queries: list[str]


@dataclass
class Answer:
    answer: str
    found: bool
    citations: list[Hit]  # each holds the words that were quoted
    engine: str = "messages"
    threads: list[Usage] = field(default_factory=list)

    def json(self) -> Json:
        return asdict(self) | {"cost_usd": cost_of(self.threads)}

    def __str__(self) -> str:
        return f"{self.answer}\n\n{list_hits(self.citations)}" if self.citations else self.answer


class Inquiry:
    """Send `task()` and give its reply to `take`, until there is an answer. Without `look`, nothing is checked."""

    def __init__(self, question: str, model: str, look: Look | None, about: str = "") -> None:
        self.question, self.model, self.look, self.about = question, model, look, about
        self.hits = look(question, 1) if look else []
        self.turn = 1
        self.faults: list[str] = []
        self.answer: Answer | None = None
        self.failure = ""  # why a request got no reply

    def task(self) -> Task[Reading]:
        passages = [block(f"[{number}] {_heading(hit)}:", hit.text) for number, hit in enumerate(self.hits, 1)]
        lines = [*passages, "", block("== Question", self.question)]
        if self.about:
            lines.append(block("== Answer in a sentence or two, for this document alone:", self.about))
        if self.faults:
            lines.append(block("== Your last answer failed the check:", "\n".join(self.faults)))
        if not self.look:
            lines.append("There are no passages; answer from what you know.")
        else:
            lines.append("This is the last look." if self.turn == LOOKS else "You may look again.")
        return Task("reader", self.model, prompt("ask"), "\n".join(lines), Reading, self.about, max_tokens=8000)

    def take(self, reply: Reading) -> Answer | None:
        """The answer, or None if the model should be asked again."""
        if not self.look:
            return Answer(reply.answer, reply.found, [])
        cited = [(hit, one.quote) for one in reply.citations if (hit := self._holder(one))]
        self.faults = self._faults(reply, cited) if reply.found else []
        if reply.found and not self.faults:
            return Answer(reply.answer, True, [replace(hit, text=quote) for hit, quote in cited])
        more = self._more(self.look, reply.queries) if self.turn < LOOKS else []
        if self.turn == LOOKS or not (more or self.faults):
            return Answer(f"{NOT_FOUND} {self._missing(reply)}", False, [])
        if more:
            self.hits = _first([*(hit for hit, _ in cited), *self.hits]) + _first(more)
        self.turn += 1
        return None

    def _holder(self, citation: Citation) -> Hit | None:
        hit = dict(enumerate(self.hits, 1)).get(citation.passage)
        return hit if hit and find_quote(citation.quote, hit.text) else None

    def _faults(self, reply: Reading, cited: list[tuple[Hit, str]]) -> list[str]:
        lost = [one for one in reply.citations if not self._holder(one)]
        if lost or not cited:
            return [f"this quote is not in the passage that it names: {one.quote}" for one in lost] or ["no citation"]
        passages = [(Passage("document", hit.text, hit.date, cite(hit)), quote) for hit, quote in cited]
        return figure_faults(reply.answer, passages, self.question)

    def _more(self, look: Look, queries: list[str]) -> list[Hit]:
        """What the queries find that was not shown yet, each query's best first."""
        seen = {hit.text for hit in self.hits}
        found = chain(*zip_longest(*(look(query, 0.5) for query in queries[:MOST_QUERIES])))
        return list({hit.text: hit for hit in found if hit and hit.text not in seen}.values())

    def _missing(self, reply: Reading) -> str:
        """What is missing, in the model's words unless they hold a figure that it was not shown."""
        if reply.found:
            return "The model's answer was withheld, because the passages do not bear out its quotes or figures."
        if reply.answer.strip() and figures(reply.answer) <= figures(self.task().prompt):
            return reply.answer.strip()
        return f"No passage answers: {self.question}"


def answer_all(inquiries: list[Inquiry], runner: Runner) -> None:
    """Give each inquiry its answer or its failure. A round sends one request for each that is still open."""
    while tasks := {one: one.task() for one in inquiries if not one.answer and not one.failure}:
        replies = runner.run(list(tasks.values()))
        for inquiry, task in tasks.items():
            if task.id in replies:
                inquiry.answer = inquiry.take(replies[task.id])
            else:
                inquiry.failure = runner.failures[task.id].why
            runner.discard(task)  # the same request in another comparison has its own cost


def _heading(hit: Hit) -> str:
    """A note's line already ends with its date and source."""
    return cite(hit if hit.kind == "source" else replace(hit, place="", date=""))


def _first(hits: Iterable[Hit]) -> list[Hit]:
    return next(pack(dict.fromkeys(hits), lambda hit: len(hit.text), KEPT_CHARACTERS), [])
