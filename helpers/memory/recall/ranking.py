"""Scores passages for one query: by their words, their neighbours, and who said them when or under what heading."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nlargest
from math import log

from ...core.text import stem_of, words
from ...core.types import TOOLS
from ..db.query import Term, glossed_terms, other_forms, period_of, terms_of, with_periods
from ..db.search_index import Found, SearchIndex, source_at, start_of
from ..db.tokens import tokens_of
from .meaning import similarities
from .naming import Naming

Scores = dict[int, float]  # by a passage's position; its neighbours are one more and one less

# What a word's weight is multiplied by.
ASIDE = 0.1  # it says only where to look, or how to answer
STAND_IN = 2  # it is the loose form of a word that is nowhere

# The share of a neighbour's score that a passage takes, by the neighbour's distance.
SECTION_REACH = {-1: 0.2, 1: 0.5}
TURN_REACH = {-3: 0.1, -2: 0.45, -1: 0.35, 1: 0.35, 2: 0.2}  # a speaker goes on two turns later
ANSWER_REACH = TURN_REACH | {-1: 0.8}  # the turn before asks a question
STRETCH_SHARE = 0.25  # of the best matches in its section, or its day of the session

# What a passage's score is multiplied by.
HEADING_ASKED = 2  # if the query has all of its heading
SAME_PAGE = 0.5  # for each better passage on its page
TOOL_CALL = 0.7
NAMED_SPEAKER = 2
OWN_TURN = 1.5  # a person's, when the query says "I" or "my"
IN_PERIOD = 1.5
FIRST_OF_DAY = 1.25  # it brings the news, or the task
LONG_TURN, LENGTH_PENALTY = 600, 0.2  # past this many characters, the score falls by this power of the length

# The score of a passage that may answer without holding a word of the query.
NAMED_OPENING, BY_NAMED_SPEAKER, SAID_IN_PERIOD, HOLDS_SIGNS = 0.1, 0.3, 1, 1

# Joining the scores by words, the best of which is 1, with the scores by meaning.
MEANING_WEIGHT = 0.4  # the best score by meaning
RELATED, RELATED_ALONE = 0.25, 0.35  # the least cosine, when some passage has a word of the query and when none has
NEAREST = 200  # passages that get one
UNFIT_PENALTY = 0.2  # of similarity, for each factor of e by which a document fits the query less

# Bounds on the work.
MOST_TERMS = 80
RARE = 20  # a term with fewer passages is always looked up in full
NEEDS_NO_LOOSE_FORM = 200  # passages that hold the word itself
SHORT_QUERY = 4  # words


class Ranking:
    def __init__(self, index: SearchIndex, query: str, tokens: int) -> None:
        self.index = index
        self.most_postings = max(800, tokens * 9 // 20)
        self.most_rescored = 50 + tokens // 40
        self.most_leaders = 70 + tokens // 40
        self.most_with_neighbours = 20 + tokens // 100
        self.most_facts = 20 + tokens // 25

        self.whole = query.strip('"“”`').lower() or query
        self.asked = set(words(" ".join(tokens_of(with_periods(query)))))
        self.is_personal = bool(re.search(r"(?i)\b(i|my|me)\b", query))
        self.period = period_of(query, index.latest_turn())
        self.speakers = {name for name in index.speakers() if self.asked.intersection(tokens_of(name)[:1])}
        self.naming = Naming(index, query)
        index.leave_out(self.naming.unfit())
        frame, self.question = self.naming.split(query)
        # A name in lower case is a login, and may be an ordinary word.
        names = [token for name in self.speakers if not name.islower() for token in tokens_of(name)]
        self.aside = {*words(frame)} - {*words(self.question)} | {*names}
        self.topic = set(map(stem_of, self.asked - self.aside - self.naming.title))

        self.common = 1000 + index.size // 25  # passages
        self.counts = self._count(terms_of(query))
        self.glossed = [term for term in glossed_terms(query) if term not in self.counts] if self.naming.fit else []
        self.counts |= {term: index.count(term) for term in self.glossed}
        rarest_first = sorted(self.counts, key=lambda term: (term.loose, self.counts[term], -term.weight))
        self.weights = {term: self._weight(term) for term in rarest_first}
        self.found: dict[Term, Scores] = {}
        self.stretch: dict[int, tuple[int, str]] = {}  # a passage's section, or its day of a session

    def _count(self, terms: list[Term]) -> dict[Term, int]:
        """How many passages hold each term that is worth its time."""
        counts: dict[Term, int] = {}
        for term in terms:
            rarest = min(counts.get(Term((word,)), 0) for word in term.words)
            if term.loose:
                is_useful = rarest < NEEDS_NO_LOOSE_FORM
            else:  # in a long query, a pair of very common words is not
                is_useful = term.weight >= 1 or rarest < self.common or len(self.asked) < SHORT_QUERY
            if is_useful:
                counts[term] = self.index.count(term)
        if not any(count for term, count in counts.items() if not term.loose):
            forms = filter(None, map(other_forms, sorted(self.asked)[:MOST_TERMS]))
            counts |= {term: self.index.count(term) for term in forms}
        return counts

    def _weight(self, term: Term) -> float:
        weight = term.weight * log((self.index.size + 1) / (self.counts[term] + 0.5))
        return weight * ASIDE if self.aside.intersection(term.words) and term not in self.glossed else weight

    def is_exact(self, text: str) -> bool:
        """Whether a text holds the whole query as it was typed."""
        text = text.lower()
        if self.whole not in text:
            return False
        return bool(re.search(rf"(?<![a-z\d_]){re.escape(self.whole)}(?![a-z\d_])", text))

    def passages(self) -> list[Found]:
        """The best passages in order, those that hold the whole query first. Of two equals, the newer leads."""
        total = self._match()
        implied = self._implied(bool(total))
        leaders = self.naming.in_turns(sorted(total, key=total.__getitem__, reverse=True))[: self.most_leaders]
        near = {at - step for at in leaders[: self.most_with_neighbours] for step in TURN_REACH}
        meant = self._by_meaning(RELATED if total else RELATED_ALONE)
        rows = self.index.passages(near.union(leaders, implied, meant))
        scores = {at: (score + implied.get(at, 0)) * self._prior(rows, at) for at, score in self._spread(rows)}
        if meant:
            scores = _fused(rows, scores, meant)
        scores = _varied(rows, scores)
        order = [(self.is_exact(row.text), scores[at], row.time, -at) for at, row in rows.items() if scores[at]]
        return [rows[at] for at in self.naming.in_turns(-at for *_, at in sorted(order, reverse=True))]

    def _by_meaning(self, least: float) -> Scores:
        """From 1 for the passage nearest in meaning, down to 0 for the last that counts."""
        near = similarities(self.index, self.question, least) if self.asked else {}
        near = {at: near[at] + UNFIT_PENALTY * log(self.naming.fit[source_at(at)]) for at in near}
        best = nlargest(NEAREST, near, key=near.__getitem__)
        floor = near[best[-1]] if len(best) == NEAREST else 0
        return {at: (near[at] - floor) / (near[best[0]] - floor) for at in best if near[at] > floor}

    def _match(self) -> Scores:
        """BM25, a term at a time, rarest first. The common terms only rescore the leaders, which bounds the time."""
        total: Scores = defaultdict(float)
        ids: dict[int, int] = {}
        room = self.most_postings
        leaders: list[int] = []
        for term in [term for term in self.weights if self.counts[term]][:MOST_TERMS]:
            count, weight, rows = self.counts[term], self.weights[term], []
            if term.loose and not self.counts.get(Term(term.words), 1):
                weight *= STAND_IN
            elif room <= 0 and not term.exact and (term.loose or count > self.common):
                continue
            is_weighed = len(term.words) == 1 or bool(self.naming.fit)  # phrases are slow to weigh
            if room > 0 or count < RARE or term.exact:
                rows = self.index.postings(term, is_weighed, newest=max(room, RARE) if count > room else 0)
                room -= len(rows)
            if room <= 0 and total and len(rows) < count:
                leaders = leaders or [ids[at] for at in nlargest(self.most_rescored, total, key=total.__getitem__)]
                rows += self.index.postings(term, is_weighed, among=leaders)
            fit = self._fit(term)
            self.found[term] = {at: weight * frequency * fit.get(source_at(at), 1) for at, frequency, _, _ in rows}
            for at, _, id, stretch in rows:
                ids[at], self.stretch[at] = id, (source_at(at), stretch)
            for at, score in self.found[term].items():
                total[at] += score
        return total if any(scores for term, scores in self.found.items() if not term.loose) else {}

    def _fit(self, term: Term) -> dict[int, float]:
        """What a term counts for in each document. The words that name one tell none of its passages apart."""
        inside = [id for id, named in self.naming.words.items() if {*term.words} <= named < self.asked]
        return self.naming.fit | {id: self.naming.fit[id] * ASIDE for id in inside}

    def _implied(self, matched: bool) -> Scores:
        """Passages that may answer without holding a word of the query."""
        long_words = {word for word in self.asked if len(word) > 1}
        named = [id for id, naming in self.naming.words.items() if naming and naming >= long_words]
        scores: Scores = dict.fromkeys(map(start_of, named), NAMED_OPENING)
        if self.speakers and (matched or self.asked <= self.aside):
            scores |= dict.fromkeys(self.index.said_by(self.speakers), BY_NAMED_SPEAKER)
        if self.period:
            scores |= dict.fromkeys(self.index.said_between(*self.period), SAID_IN_PERIOD)
        if not self.weights:  # only punctuation or emoji, which the index leaves out
            scores |= dict.fromkeys(self.index.holding(self.whole), HOLDS_SIGNS)
        return scores

    def _spread(self, rows: dict[int, Found]) -> Iterator[tuple[int, float]]:
        """A passage gets each term's best score from itself or its neighbours, and a share of its stretch's."""
        held, stretches = defaultdict(list), defaultdict[object, float](float)
        for number, scores in enumerate(self.found.values()):
            for at in scores.keys() & rows.keys():
                held[at].append((number, scores[at]))
            highest = {self.stretch[at]: scores[at] for at in sorted(scores, key=scores.__getitem__)}
            for stretch, score in highest.items():
                stretches[stretch] += score
        for at, row in rows.items():
            stretch = source_at(at), row.place if row.speaker == "document" else row.time[:10]
            if row.speaker == "document":
                reach = {step: share for step, share in SECTION_REACH.items() if self.stretch.get(at + step) == stretch}
            else:
                reach = ANSWER_REACH if at - 1 in rows and "?" in rows[at - 1].text[-100:] else TURN_REACH
            best = dict(held.get(at, ()))
            for step, share in reach.items():
                for number, score in held.get(at + step, ()):
                    if share * score > best.get(number, 0):
                        best[number] = share * score
            yield at, sum(best.values()) + STRETCH_SHARE * stretches[stretch]

    def _prior(self, rows: dict[int, Found], at: int) -> float:
        row = rows[at]
        day = row.time[:10]
        if row.speaker == "document":
            heading = {stem_of(w) for w in words(row.place.rpartition("›")[2]) if w.isalpha() and w != "section"}
            return 1 + (HEADING_ASKED - 1) * len(heading & self.topic) / (len(heading) or 1)
        prior = min(1, LONG_TURN / (len(row.text) or 1)) ** LENGTH_PENALTY
        if row.speaker in TOOLS:
            prior *= TOOL_CALL
        if row.name in self.speakers:
            prior *= NAMED_SPEAKER
        elif row.speaker == "person" and self.is_personal:
            prior *= OWN_TURN
        if self.period and self.period[0] <= day <= self.period[1]:
            prior *= IN_PERIOD
        opens = at == start_of(source_at(at)) or (at - 1 in rows and rows[at - 1].time[:10] != day)
        return prior * FIRST_OF_DAY if opens else prior


def _varied(rows: dict[int, Found], scores: Scores) -> Scores:
    """The scores, less for each better passage on the same page, so that one page leaves room for others."""
    seen: Counter[tuple[str, str]] = Counter()
    varied = {}
    for at in sorted(scores, key=scores.__getitem__, reverse=True):
        page = rows[at].source, rows[at].place.partition(" › ")[0]
        varied[at] = scores[at] * SAME_PAGE ** seen[page]
        seen[page] += page[1].startswith("p. ")
    return varied


def _fused(rows: dict[int, Found], by_words: Scores, by_meaning: Scores) -> Scores:
    """Both kinds of score as one. A transcript has no vectors, so its words stand for its meaning too."""
    top = max(by_words.values()) or 1
    meant = {at: by_meaning.get(at, 0) if rows[at].speaker == "document" else by_words[at] / top for at in rows}
    return {at: by_words[at] / top + MEANING_WEIGHT * meant[at] for at in rows}
