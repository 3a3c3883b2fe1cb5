"""Which documents a query asks about, by the words of their paths, titles, parties and years."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, pairwise
from math import exp, log
from sqlite3 import Row

from ...core.dates import MONTHS
from ...core.evidence.quotes import YEAR
from ...core.lines import names_in, parse_line
from ...core.text import STOP_WORDS, words
from ..db.query import Term, with_periods
from ..db.search_index import SearchIndex, source_at
from ..db.tokens import tokens_of

SHARPNESS = 0.3  # how fast a document's fit falls with each naming word that it lacks
UNNAMED_POWER = 3  # for the lines of a document that no word of the query tells from most others
ALSO_MEANT = 0.75  # a fit that is as good as the best
UNFIT = 0.02  # below this, a document is not searched
EVERYDAY = 0.05  # a word is not rare if most other documents have it in this share of their passages

# What a naming word's weight is multiplied by.
EVERYDAY_WORD = 0.25
EARLIER_YEAR = 0.5  # a report repeats the figures of the two years before it
WITHOUT_NAME = 0.4  # in a document that lacks the name which the query gives

# What a document's fit is multiplied by.
STRANGER = 0.1  # it has other parties, and never mentions the name
OLDER = 0.8  # the query gives no year, and the name has a document from a later one

_PERIOD_OR_FORM = re.compile(
    r"\d+[kq]?|(?:fy|q)\d+|\w+ \w|fiscal|quarter|first|second|third|fourth|" + "|".join(MONTHS)
)
_PROPER = re.compile(r"(?<=[^.?!] )(?<!\b[Tt]he )(?<!\ba )[\"“(]?(\w*[A-Z]\w*)")  # a capital inside a sentence
_INSTRUCTION = re.compile(r"(?i)\b(?:answer|response|round(?:ed)? to|state that|explain why|you are|your)\b[^?]*$")


class Naming:
    """How well a query names each document. `fit` is 1 for the best of each name, and less for the others."""

    def __init__(self, index: SearchIndex, query: str) -> None:
        self.rows = {row["id"]: row for row in index.documents()}
        self.ids = {row["name"]: id for id, row in self.rows.items()}
        self.asked = _naming_words(query)
        self.shared = {id: self.asked & _naming_words(_label(row)) for id, row in self.rows.items()}
        self.words = {id: {word for word in found if " " not in word} for id, found in self.shared.items()}
        holders, size = Counter(chain(*self.shared.values())), len(self.rows)
        self.named = {id for id, found in self.shared.items() if any(2 * holders[word] <= size for word in found)}
        self.mentions = self._rare(index, [word for word in holders if holders[word] < size])
        self.weights = {word: self._worth(word) * (1 + log(size / holders[word])) for word in holders}
        self.subjects = self._subjects(self._names(query))
        self.fit = {id: max(fits[id] for fits in self.subjects) for id in self.rows}
        self.title = self.words.get(max(self.fit, key=self.subjects[0].__getitem__, default=0), set())

    def _rare(self, index: SearchIndex, naming: list[str]) -> dict[str, set[int]]:
        """The naming words that are rare in most other documents, each with all the documents that have it."""
        rare = {}
        for word in (word for word in naming if not _PERIOD_OR_FORM.fullmatch(word)):
            own = {id for id, found in self.shared.items() if word in found}
            shares, others = index.shares(Term((word,))), self.rows.keys() - own
            if 2 * sum(shares.get(id, 0) > EVERYDAY for id in others) <= len(others):
                rare[word] = own.union(shares)
        return rare

    def _worth(self, word: str) -> float:
        if YEAR.fullmatch(word) and self.asked & {str(int(word) + 1), str(int(word) + 2)}:
            return EARLIER_YEAR
        return 1 if word in self.mentions or _PERIOD_OR_FORM.fullmatch(word) else EVERYDAY_WORD

    def _names(self, query: str) -> set[str]:
        """The rare words that the query writes as names: with a capital, or as the first two words of one."""
        rare = set(self.mentions)
        known = [name for id, row in self.rows.items() if self.shared[id] & rare for name in _known_as(row)]
        openers = rare & {name[0] for name in known}
        proper = rare.intersection(tokens_of(" ".join(_PROPER.findall(query))), chain(*known))
        capitals = {word.casefold() for word in re.findall(r"\w+", query) if not word.islower()}
        names = proper | (openers & capitals) or set(openers)  # some people type no capitals
        starts = {name[:2] for name in known}
        for pair in re.findall(r"\b(?=(\w+) (\w+))", query.casefold()):
            if pair in starts:
                names |= rare & {pair[0]}
            elif pair[0] in names and pair[1] not in openers and not any({*pair} <= own for own in self.words.values()):
                names.discard(pair[1])  # "Acme Group" does not name "Elm Group"
        return names

    def _subjects(self, names: set[str]) -> list[dict[int, float]]:
        """The documents' fits for each firm or thing that the query names. Names on one document are one subject."""
        subjects, left = [], set(names)
        while left:
            leader = max(self.shared.values(), key=lambda found: sum(self.weights[word] for word in found & left))
            subjects.append(self._fits(leader & names, ignored=names - leader))
            left -= leader
        return subjects or [self._fits(set(), set())]

    def _fits(self, names: set[str], ignored: set[str]) -> dict[int, float]:
        """Each document's fit for the subject with these names. The other subjects' names are `ignored`."""
        years = {id: self.rows[id]["date"][:4] for id, found in self.shared.items() if found & names}
        latest = "" if any(map(YEAR.fullmatch, self.asked)) else max(years.values(), default="")
        scores = {}
        for id, found in self.shared.items():
            scores[id] = SHARPNESS * sum(self.weights[word] for word in found - ignored)
            if names and not found & names:
                scores[id] *= WITHOUT_NAME
                if self.rows[id]["parties"] != "[]" and not all(id in self.mentions[name] for name in names):
                    scores[id] += log(STRANGER)
            elif "" < years.get(id, "") < latest:
                scores[id] += log(OLDER)
        best = max(scores.values(), default=0)
        return {id: exp(score - best) for id, score in scores.items()}

    def in_turns(self, positions: Iterable[int]) -> list[int]:
        """The passages in the same order, except that the best documents of the query's subjects take turns."""
        if len(self.subjects) == 1:
            return list(positions)
        taken: Counter[int] = Counter()
        turns = {}
        for rank, at in enumerate(positions, 1):
            fit, subject = max((fits.get(source_at(at), 0), number) for number, fits in enumerate(self.subjects))
            taken[subject] += fit >= ALSO_MEANT
            turns[at] = taken[subject] if fit >= ALSO_MEANT else rank
        return sorted(turns, key=turns.__getitem__)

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
        """The clauses that only say where to look or how to answer, and the rest.

        In the contract of A and B; what is the fee? Answer in millions.
        """
        clauses = re.split(r"; |(?<=\?) |(?<=[a-z]{4}|..\S\))[.:] ", query)
        rest = [part for part in clauses if not (self.fit and _INSTRUCTION.search(part))] or clauses
        rest = [part for part in rest if part == rest[-1] or part.endswith("?") or not self._is_address(part)]
        return " ".join(part for part in clauses if part not in rest), ". ".join(rest)

    def _is_address(self, clause: str) -> bool:
        return 3 * sum(word in self.title for word in words(clause)) >= len(words(clause))


def _label(document: Row) -> str:
    """All that names a document. Its date counts only if nothing else has a year, as 2018's report is dated 2019."""
    title = re.sub(r" \d\d?(?=, \d{4})", "", document["title"])  # a day of the month names nothing
    label = " ".join([document["name"], title, *json.loads(document["parties"])])
    return label if YEAR.search(label) else f"{label} {document['date'][:4]}"


def _known_as(document: Row) -> list[tuple[str, ...]]:
    """The words of each name that a document has. Given its parties, a headline adds only its start and a ticker."""
    parties, title = json.loads(document["parties"]), document["title"]
    titles = re.findall(r"^\S+ ?\S*|(?<=\()\w+(?=\)$)", title) if parties else [title]
    return [tuple(name) for name in map(words, [*document["name"].split("/"), *titles, *parties]) if name]


def _naming_words(text: str) -> set[str]:
    """A text's words and years. A lone letter counts with the word before it, so "Target A" is not "Target B"."""
    tokens = tokens_of(with_periods(text))
    lettered = {f"{word} {letter}" for word, letter in pairwise(tokens) if len(letter) == 1 and letter.isalpha()}
    found = {token for token in tokens if len(token) > 1 or not token.isascii() or token.isdigit()} - STOP_WORDS
    return found | {pair for pair in lettered if not pair.endswith(" s")} | set(re.findall(r"\d{4}", text))
