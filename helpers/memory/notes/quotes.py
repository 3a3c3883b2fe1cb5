"""`.dream-quotes` travels with the notes: one short quote for each fact, sorted, one to a line, so that clones merge.

A quote whose fact is in no note also tells any clone that a person deleted the fact.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...core.redact import redact
from ...core.text import digest, normalise, printable, shorten
from ...core.types import Evidence, Fact
from ...core.users import is_user_key

QUOTES = ".dream-quotes"
HEADING = "# Quotes for `dream why`. Each run rewrites this file.\n"  # git cannot merge with a deleted file
LONGEST = 200  # characters


def wording(fact: Fact) -> str:
    """A hash of the fact's words, which is the same in any project."""
    return Fact(fact.text).id


def line_mark(fact: Fact) -> str:
    """Names a tagged line in the ledger. It takes only 20 bits from the words, too few to confirm a guessed secret."""
    user = [fact.project] if is_user_key(fact.project) else []  # a project may be renamed, but a user never is
    return digest(fact.time[:10], fact.source, wording(fact)[:5], *user)


def session_mark(fact: Fact) -> str:
    """Names all the lines from one source on one day, however they are worded."""
    return line_mark(replace(fact, text=""))


def mention_mark(fact: Fact) -> str:
    """Names a fact where history or a conflict repeats its words without its tag."""
    return digest(fact.project, wording(fact)[:5])


def span_of(key: str, quote: str, text: str) -> str:
    """Name the stretch of a passage that holds a quote, for the ledger. It is empty if the quote is not there."""
    quote = normalise(quote.removesuffix("…"))
    start = normalise(text).find(quote)
    return f"{key}:{start}-{start + len(quote)}" if start >= 0 else f"{key}:0-0"


class Quote(NamedTuple):
    mark: str
    wording: str
    evidence: Evidence

    @classmethod
    def of(cls, fact: Fact, evidence: Evidence) -> "Quote":
        text = shorten(redact(printable(" ".join(evidence.quote.split()))), LONGEST)
        return cls(line_mark(fact), wording(fact), replace(evidence, quote=text, branch=""))

    @property
    def text(self) -> str:
        """All of it that came from a source."""
        return "\0".join([self.evidence.quote, self.evidence.source, self.evidence.place])

    def __str__(self) -> str:
        one = self.evidence
        fields = [self.mark, self.wording, one.quote, one.key, one.source, one.place, one.speaker, one.time]
        return json.dumps(fields, ensure_ascii=False)


def read_quotes(text: str | None) -> list[Quote]:
    """A line that is not a quote, such as a conflict marker, is passed over."""
    quotes = []
    for line in (text or "").split("\n"):
        with suppress(ValueError, TypeError):
            mark, words, *fields = map(str, json.loads(line))
            quotes.append(Quote(mark, words, Evidence(*fields)))
    return quotes


def quotes_text(quotes: Iterable[Quote]) -> str:
    return "".join([HEADING, *sorted({f"{quote}\n" for quote in quotes})])
