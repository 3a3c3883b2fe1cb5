"""Which documents a query names, by their path, title, parties or year."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain, pairwise
from math import exp, log

from ...core.lines import names_in, parse_line
from ...core.text import STOP_WORDS, words
from ..db.query import with_periods
from ..db.search_index import SearchIndex
from ..db.tokens import tokens_of

SHARPNESS = 0.3  # how fast a document's fit falls with each naming word that it lacks
UNNAMED_POWER = 3  # for the lines of a document that no word of the query tells from most others
ALSO_MEANT = 0.75  # a fit that is as good as the best
UNFIT = 0.02  # below this, a document is not searched


class Naming:
    """How well a query names each document. `fit` is 1 for the best, and less for the others."""

    def __init__(self, index: SearchIndex, query: str) -> None:
        labels = index.documents()
        self.ids = {name: id for id, name, _ in labels}
        asked = _naming_words(query)
        shared = {id: asked & _naming_words(label) for id, _, label in labels}
        holders = Counter(chain(*shared.values()))
        scores = {id: sum(1 + log(len(labels) / holders[word]) for word in found) for id, found in shared.items()}
        best = max(scores, key=scores.__getitem__, default=0)
        self.fit = {id: exp(SHARPNESS * (score - scores[best])) for id, score in scores.items()}
        self.named = {id for id, found in shared.items() if any(2 * holders[word] <= len(labels) for word in found)}
        self.words = {id: {word for word in found if " " not in word} for id, found in shared.items()}
        self.title = self.words.get(best, set())  # the query's words that name the best document

    def unfit(self) -> list[int]:
        return [id for id, fit in self.fit.items() if fit < UNFIT]

    def fit_of(self, line: str) -> float:
        """The fit of the document that a line's tag cites. Deals' terms read alike, so an unnamed one's falls fast."""
        for name in names_in(parse_line(line)) if self.title else ():
            id = self.ids.get(name)
            if id and self.fit[id] < ALSO_MEANT:
                return self.fit[id] if id in self.named else self.fit[id] ** UNNAMED_POWER
        return 1

    def only_names(self, asked: Collection[str]) -> bool:
        """Whether these words name the best document, or one nearly as good, as when two are compared."""
        meant = (self.words[id] for id, fit in self.fit.items() if fit >= ALSO_MEANT)
        return self.title.issuperset(asked) or any(named.issuperset(asked) for named in meant)

    def split(self, query: str) -> tuple[str, str]:
        """The clauses that only say where to look, as in "In the contract of A and B; what is ...", and the rest."""
        *opening, last = re.split(r"[;?] |(?<=[a-z]{4})[.:] ", query)
        frame = [part for part in opening if 3 * sum(word in self.title for word in words(part)) >= len(words(part))]
        return " ".join(frame), ". ".join([*(part for part in opening if part not in frame), last])


def _naming_words(text: str) -> set[str]:
    """A text's words and years. A lone letter counts with the word before it, so "Target A" is not "Target B"."""
    tokens = tokens_of(with_periods(text))
    lettered = {f"{word} {letter}" for word, letter in pairwise(tokens) if len(letter) == 1 and letter.isalpha()}
    found = {token for token in tokens if len(token) > 1 or not token.isascii() or token.isdigit()} - STOP_WORDS
    return found | {pair for pair in lettered if not pair.endswith(" s")} | set(re.findall(r"\d{4}", text))
