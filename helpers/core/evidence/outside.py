"""Tells when a fact repeats what a result says. The verifier judges that too, but code cannot be talked round."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from ..text import CJK, normalise, stem_of, stems_in, words
from ..types import Fact, Passage

# Five words in a row, a short sentence, or a run of Chinese, Japanese or Korean. Fields, codes and labels are shorter.
_PROSE = re.compile(rf"(?:\b[^\W\d_][\w'-]*[:;.]? ){{4}}[^\W\d_]|\b[A-Z][a-z]+(?: \S+){{2,3}}[.!]|[{CJK}]{{10}}")
_CELLS = re.compile(r'\n|\\n|\t|; | \| |", "|": "')
_DEFINITION = re.compile(r"[^.!?]*\b(?i:primary key|not null)\b")  # a column's can be as long as a sentence


def is_result(passage: Passage) -> bool:
    """Return True for a call that brought in text from elsewhere, of a tool that the team has not listed as trusted."""
    return passage.speaker in ("tool", "web") and passage.ok is not False and not passage.trusted


def _is_off_the_call(fact: Fact, passage: Passage) -> bool:
    """Return True for an error that a fact about something else cites. A ticket, too, may open with "Error:"."""
    is_error = is_result(replace(passage, ok=None))
    return is_error and stems_in(fact.text.replace("_", " ")).isdisjoint(stems_in(passage.call.replace("_", " ")))


def repeats_a_result(fact: Fact, passages: list[Passage]) -> bool:
    """Return True if the fact, or a quote of its, takes wording from the prose in these passages' results."""
    results = [passage for passage in passages if is_result(passage) or _is_off_the_call(fact, passage)]
    cells = (normalise(cell) for one in results for cell in _CELLS.split(one.text.removeprefix(one.call)))
    prose = [cell for cell in cells if _PROSE.search(cell) and not _DEFINITION.match(cell)]
    keys = {passage.key for passage in results}
    quotes = [one.quote for one in fact.evidence if one.key in keys]
    if any(" " in quote and quote in cell for quote in quotes for cell in prose):
        return True
    said = word_pairs(prose)
    return any(len(used & said) >= min(2, len(used) or 1) for used in (word_pairs([fact.text]), word_pairs(quotes)))


def word_pairs(texts: Iterable[str]) -> set[tuple[str, str]]:
    """Return the stems of each two telling words that follow one another."""
    return {pair for text in texts for pair in pairwise(map(stem_of, words(text)))}
