"""The table that answers one question for every document, with one cited row for each."""

import csv
import io
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from ..core.text import normalise, printable
from ..core.types import Hit, Json, Usage
from ..engines.prices import cost_of
from .inquiry import NOT_FOUND, Answer

COLUMNS = ("document", "status", "answer", "place", "quote")
_FORMULA = ("=", "+", "-", "@")


class Status(StrEnum):
    FOUND = "found"
    SUPERSEDED = "superseded"  # the document says so, but a later one has changed it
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


def row_of(document: str, answer: Answer) -> Row:
    if not answer.found:
        return Row(document, Status.NOT_FOUND, answer.answer.removeprefix(NOT_FOUND).strip())
    if answer.engine == "offline":
        return Row(document, Status.PASSAGE, "", answer.citations)
    return Row(document, Status.SUPERSEDED if answer.superseded_by else Status.FOUND, answer.answer, answer.citations)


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
        for cells in self.records():
            writer.writerow(f"'{cell}" if normalise(cell).startswith(_FORMULA) else cell for cell in cells.values())
        return text.getvalue()

    def summary(self) -> str:
        if self.engine == "offline" and not self.rows:
            return f"{self.documents} documents. Without a model, finding each one's best passage costs nothing."
        if self.engine == "offline":
            return f"{self.documents} documents. No model answered this, so each row is only the best passage."
        return f"{self.documents} documents; estimated ${self.estimate_usd:.4f}, spent ${self.cost_usd:.4f}"

    def __str__(self) -> str:
        return "\n\n".join(map(_paragraph, self.records()))


def _paragraph(cells: dict[str, str]) -> str:
    said = [cells["answer"]] if cells["status"] == Status.FOUND else [cells["status"], cells["answer"]]
    line = normalise(": ".join(filter(None, [cells["document"], *said])))
    return f"{line}\n  [{cells['place']}] {cells['quote']}" if cells["quote"] else line
