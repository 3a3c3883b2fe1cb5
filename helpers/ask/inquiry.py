"""One question put to a model: the passages that it is shown, the check of its reply, and its further looks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any

from ..core.evidence.literals import figures, find_quote
from ..core.evidence.quotes import quoted
from ..core.examples import unfold
from ..core.schema import Citation, Shape
from ..core.text import block, pack, words
from ..core.types import Hit, Json, Passage, Usage
from ..engines.prices import cost_of
from ..engines.runner import Runner
from ..engines.task import Task
from ..jobs.prompts import prompt
from ..memory.store import Store, cite, list_hits
from .arithmetic import UNPROVEN, figure_faults
from .superseded import Amendments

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


class Copy(Shape):
    """Quoted sentences with their numbers in digits, since code cannot parse every way to spell one."""

    answer: str


@dataclass
class Answer:
    answer: str
    found: bool
    citations: list[Hit]  # each holds the words that were quoted
    engine: str = "messages"
    threads: list[Usage] = field(default_factory=list)
    superseded_by: list[str] = field(default_factory=list)  # the later facts that replace what it says

    def json(self) -> Json:
        return asdict(self) | {"cost_usd": cost_of(self.threads)}

    def __str__(self) -> str:
        return f"{self.answer}\n\n{list_hits(self.citations)}" if self.citations else self.answer


class Inquiry:
    """Send `task()` and give its reply to `take`, until there is an answer. Without `look`, nothing is checked.

    `notes` are shown first, by themselves, so that the sources are paid for only if the notes fall short.
    """

    def __init__(
        self, question: str, model: str, look: Look | None, about: str = "", notes: Sequence[Hit] = ()
    ) -> None:
        self.question, self.model, self.look, self.about = question, model, look, about
        self.hits = list(notes) or (look(question, 1) if look else [])
        self.turn = 0 if notes else 1
        self.faults: list[str] = []
        self.doubted: Reading | None = None  # a reply that waits until its quotes have been put in digits
        self.in_digits: dict[str, str] = {}  # those copies, by the quoted sentences
        self.answer: Answer | None = None
        self.failure = ""  # why a request got no reply

    def task(self) -> Task:
        if self.doubted:
            return Task("reader", self.model, prompt("digits"), self._sentences(self.doubted), Copy, max_tokens=4000)
        return Task("reader", self.model, prompt("ask"), self._material(), Reading, self.about, max_tokens=8000)

    def _material(self) -> str:
        passages = [block(f"[{number}] {_heading(hit)}:", unfold(hit.text)) for number, hit in enumerate(self.hits, 1)]
        lines = [*passages, "", block("== Question", self.question)]
        if self.about:
            lines.append(block("== Answer in a sentence or two, for this document alone:", self.about))
        if self.faults:
            lines.append(block("== Your last answer failed the check:", "\n".join(self.faults)))
        if not self.look:
            lines.append("There are no passages; answer from what you know.")
        elif not self.turn:
            lines.append("These are the wiki's lines. If they answer only in part, look again to get the sources.")
        else:
            lines.append("This is the last look." if self.turn == LOOKS else "You may look again.")
        return "\n".join(lines)

    def take(self, reply: Any) -> Answer | None:
        """Return the answer, or None if a model should be asked again."""
        if not self.look:
            return Answer(reply.answer, reply.found, [])
        if self.doubted:
            self._keep_copy(self._sentences(self.doubted), reply.answer)
            reply, self.doubted = self.doubted, None
        self.faults = self._faults(reply) if reply.found else []
        if reply.found and not self.faults:
            return Answer(reply.answer, True, [replace(hit, text=quote) for hit, quote in self._cited(reply)])
        if any(fault.endswith(UNPROVEN) for fault in self.faults) and self._sentences(reply) not in self.in_digits:
            self.doubted = reply
            return None
        return self._look_again(self.look, reply)

    def _keep_copy(self, sentences: str, copy: str) -> None:
        """Keep the copy of these sentences if it has lost some of their words, and none of their figures."""
        original, copy = (re.sub(r"\[\d+\]", "", text) for text in (sentences, copy))
        is_copy = figures(original) <= figures(copy) and bool(Counter(words(original)) - Counter(words(copy)))
        self.in_digits[sentences] = copy if is_copy else ""

    def _look_again(self, look: Look, reply: Reading) -> Answer | None:
        """Add what the reply's queries find, or return "not found" if there is nothing more to try."""
        searches = [] if self.turn else [look(self.question, 1)]
        searches += [look(query, 0.5) for query in reply.queries[: MOST_QUERIES if self.turn < LOOKS else 0]]
        seen = {hit.text for hit in self.hits}
        more = {hit.text: hit for hit in chain(*zip_longest(*searches)) if hit and hit.text not in seen}
        if self.turn == LOOKS or not (more or self.faults):
            return Answer(f"{NOT_FOUND} {self._missing(reply)}", False, [])
        if more:
            self.hits = _first([*(hit for hit, _ in self._cited(reply)), *self.hits]) + _first(more.values())
        self.turn += 1
        return None

    def _cited(self, reply: Reading) -> list[tuple[Hit, str]]:
        return [(hit, one.quote) for one in reply.citations if (hit := self._holder(one))]

    def _sentences(self, reply: Reading) -> str:
        """Return the quoted sentences, numbered. Whoever copies them sees no answer that it could agree with."""
        touched = dict.fromkeys(one for hit, quote in self._cited(reply) for one in quoted(quote, unfold(hit.text))[0])
        return "\n".join(block(f"[{number}]", sentence) for number, sentence in enumerate(touched, 1))

    def _holder(self, citation: Citation) -> Hit | None:
        hit = dict(enumerate(self.hits, 1)).get(citation.passage)
        return hit if hit and find_quote(citation.quote, unfold(hit.text)) else None

    def _faults(self, reply: Reading) -> list[str]:
        cited, lost = self._cited(reply), [one for one in reply.citations if not self._holder(one)]
        if lost or not cited:
            return [f"this quote is not in the passage that it names: {one.quote}" for one in lost] or ["no citation"]
        passages = [(Passage("document", unfold(hit.text), hit.date, cite(hit)), quote) for hit, quote in cited]
        return figure_faults(reply.answer, passages, self.question, self.in_digits.get(self._sentences(reply), ""))

    def _missing(self, reply: Reading) -> str:
        """What is missing, in the model's words unless they hold a figure that it was not shown."""
        if reply.found:
            return "The model's answer was withheld, because the passages do not bear out its quotes or figures."
        if reply.answer.strip() and figures(reply.answer) <= figures(self._material()):
            return reply.answer.strip()
        return f"No passage answers: {self.question}"


def answer_all(store: Store, inquiries: list[Inquiry], runner: Runner) -> None:
    """Give each inquiry its answer or its failure. A round sends one request for each that is still open.

    The later value is added to any answer that gives only a superseded one.
    """
    while tasks := {one: one.task() for one in inquiries if not one.answer and not one.failure}:
        replies = runner.run(list(tasks.values()))
        for inquiry, task in tasks.items():
            if task.id in replies:
                inquiry.answer = inquiry.take(replies[task.id])
            else:
                inquiry.failure = runner.failures[task.id].why
            runner.discard(task)  # the same request in another comparison has its own cost
    amendments = Amendments(store)
    for inquiry in inquiries:
        if (answer := inquiry.answer) and answer.found:
            answer.superseded_by = amendments.later_values(inquiry.question, answer.answer, answer.citations)
            answer.answer += "".join(f" This has since changed: {fact}." for fact in answer.superseded_by)


def _heading(hit: Hit) -> str:
    """A note's line already ends with its date and source."""
    return cite(hit if hit.kind == "source" else replace(hit, place="", date=""))


def _first(hits: Iterable[Hit]) -> list[Hit]:
    return next(pack(dict.fromkeys(hits), lambda hit: len(hit.text), KEPT_CHARACTERS), [])
