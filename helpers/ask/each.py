"""One question put to every document, as a table with one cited row for each."""

import csv
import io
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.errors import UsageError
from ..core.settings import Settings
from ..core.text import normalise, printable
from ..core.types import Hit, Json, Usage
from ..engines.prices import cost_of, expected
from ..memory.store import Store
from .inquiry import NOT_FOUND, Answer, Inquiry, answer_all
from .looking import best_passages, checked, look, runner_for

if TYPE_CHECKING:
    from anthropic import Anthropic

COLUMNS = ("document", "status", "answer", "place", "quote")
EXPECTED_LOOKS = 1.5  # for the estimate


class Status(StrEnum):
    FOUND = "found"
    NOT_FOUND = "not found"
    PASSAGE = "best passage"  # no model read it
    FAILED = "failed"  # the request did, so the document may still hold an answer


@dataclass
class Row:
    document: str
    status: Status
    answer: str = ""
    citations: list[Hit] = field(default_factory=list)

    def cells(self) -> dict[str, str]:
        places = dict.fromkeys(hit.place for hit in self.citations)
        quotes = " … ".join(normalise(hit.text) for hit in self.citations)
        values = self.document, str(self.status), self.answer, "; ".join(places), quotes
        return dict(zip(COLUMNS, map(printable, values), strict=True))


@dataclass
class Table:
    question: str
    documents: int
    engine: str
    estimate_usd: float = 0.0
    rows: list[Row] = field(default_factory=list)
    threads: list[Usage] = field(default_factory=list)

    @property
    def cost_usd(self) -> float:
        return cost_of(self.threads)

    @property
    def failed(self) -> bool:
        return any(row.status is Status.FAILED for row in self.rows)

    def records(self) -> list[dict[str, str]]:
        """The rows as text, ready for `pandas.DataFrame`."""
        return [row.cells() for row in self.rows]

    def json(self) -> Json:
        return asdict(self) | {"cost_usd": self.cost_usd}

    def csv(self) -> str:
        """A cell that a spreadsheet would run as a formula starts with an apostrophe."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(map(_inert, cells.values()) for cells in self.records())
        return text.getvalue()

    def summary(self) -> str:
        if self.engine == "offline" and not self.rows:
            return f"{self.documents} documents. Without a model, finding each one's best passage costs nothing."
        if self.engine == "offline":
            return f"{self.documents} documents. No model answered this, so each row is only the best passage."
        return f"{self.documents} documents; estimated ${self.estimate_usd:.4f}, spent ${self.cost_usd:.4f}"

    def __str__(self) -> str:
        return "\n\n".join(map(_paragraph, self.records()))


def _inert(cell: str) -> str:
    return f"'{cell}" if normalise(cell).startswith(("=", "+", "-", "@")) else cell


def _paragraph(cells: dict[str, str]) -> str:
    said = [cells["answer"]] if cells["status"] == Status.FOUND else [cells["status"], cells["answer"]]
    line = normalise(": ".join(filter(None, [cells["document"], *said])))
    return f"{line}\n  [{cells['place']}] {cells['quote']}" if cells["quote"] else line


def ask_each(
    store: Store,
    question: str,
    client: "Anthropic | None" = None,
    settings: Settings | None = None,
    path: str = "",
    dry_run: bool = False,
    user: str | None = None,
    **options: Any,
) -> Table:
    """Each document under `path` is read on its own. With `dry_run`, the table has only the estimate."""
    settings = Settings.of(settings, **options)
    question, project = checked(question, "search"), settings.project
    names = store.document_names(project, path, user)
    if not names:
        raise UsageError("there are no documents to ask; `dream wiki` reads them into a store")
    runner = runner_for(client, settings)
    if not runner:
        asked = [] if dry_run else names
        rows = [
            _row(name, best_passages(store, question, "search", project, name, most=1, user=user)) for name in asked
        ]
        return Table(question, len(names), "offline", rows=rows)

    def look_in(name: str, query: str, share: float) -> list[Hit]:
        """With no match, the document's name finds its opening, so the model sees what to search for."""
        find = partial(look, store, using="search", project=project, share=share, path=name, user=user)
        return find(query) or find(name)

    model = settings.analyzer_model
    inquiries = [Inquiry(question, model, partial(look_in, name), name) for name in names]
    estimate = EXPECTED_LOOKS * sum(expected(model, inquiry.task().size) for inquiry in inquiries)
    if dry_run:
        return Table(question, len(names), "messages", estimate)
    runner.afford(estimate)
    answer_all(inquiries, runner)
    rows = [
        _row(one.about, one.answer) if one.answer else Row(one.about, Status.FAILED, one.failure) for one in inquiries
    ]
    return Table(question, len(names), "messages", estimate, rows, runner.threads)


def _row(document: str, answer: Answer) -> Row:
    if not answer.found:
        return Row(document, Status.NOT_FOUND, answer.answer.removeprefix(NOT_FOUND).strip())
    if answer.engine == "offline":
        return Row(document, Status.PASSAGE, "", answer.citations)
    return Row(document, Status.FOUND, answer.answer, answer.citations)
