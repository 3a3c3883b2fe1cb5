"""Search over the notes' lines and the sources' own words, within a budget."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from heapq import nlargest
from itertools import chain
from sqlite3 import Row

from ...core.dates import today
from ...core.lines import parse_line
from ...core.redact import redact
from ...core.text import digest, stem_of, words
from ...core.types import Hit
from ..db.query import Term
from ..db.records import Use
from ..db.search_index import Found, SearchIndex
from .ranking import ASIDE, Ranking

CHARACTERS_PER_TOKEN = 4
LONGEST_QUERY = 4000  # characters; of a longer one, the two ends are read
RIVALS = 5  # the best passages, against which a note's line is measured
STRONG_NOTE = 0.75  # the share of a rival's cover of the query with which a line goes first
MOST_LINES_WEIGHED = 1000  # when the query names a document, whose lines may not repeat the name
SHORTEST_SLICE, SHORTEST_HIT = 200, 20  # characters


def search(index: SearchIndex, query: str, tokens: int, within: str = "both") -> list[Hit]:
    """Hits, best first, whose texts together hold at most 4 x `tokens` characters.

    `within` is "notes", "sources" or "both".
    """
    if len(query) >= LONGEST_QUERY:
        query = f"{query[: LONGEST_QUERY // 2]} {query[-LONGEST_QUERY // 2 :]}"
    query = " ".join(query.replace("\0", " ").encode(errors="replace").decode().split())
    if not query or tokens <= 0:
        return []
    ranking = Ranking(index, query, min(tokens, 10**6))
    passages = ranking.passages() if within != "notes" else []
    strong, weak = _notes(ranking, passages[:RIVALS]) if within != "sources" else ([], [])
    # Notes lead with a quarter of the budget, or the best one's length. The others get what the sources leave.
    room = CHARACTERS_PER_TOKEN * tokens
    first = _fill(strong, max(room // 4, len(strong[0].text))) if strong else []
    sources = (_source_hit(index, passage) for passage in passages)
    return _fill(chain(first, sources, strong, weak), room, ranking)


def _source_hit(index: SearchIndex, p: Found) -> Hit:
    holders = index.documents_with(p.text) if p.speaker == "document" else []
    also = tuple(name for name in holders if name != p.source)
    return Hit(p.text, p.source, "source", p.time[:10], p.place, p.name or p.speaker, p.project or "", p.key, also)


def uses_of(query: str, hits: list[Hit]) -> list[Use]:
    """A search counts as a use of its three best facts."""
    recalled = [hit for hit in hits if hit.kind == "note"][:3]
    asked = digest(*sorted(words(redact(query)))) if recalled else ""
    return [Use(hit.key, "searched", asked, today(), 1 - 0.2 * rank) for rank, hit in enumerate(recalled)]


def _notes(ranking: Ranking, rivals: list[Found]) -> tuple[list[Hit], list[Hit]]:
    """Matching lines, current ones first: those that cover the query nearly as well as a source does, and the rest."""
    weights = {
        term: weight * ASIDE if ranking.naming.only_names(term.words) else weight
        for term, weight in ranking.weights.items()
        if not term.loose and term not in ranking.glossed
    }
    scores: dict[int, float] = defaultdict(float)
    for term, weight in (weights or {Term((), exact=ranking.whole): 1}).items():
        for number in ranking.index.facts_with(term):
            scores[number] += weight
    covered = [sum(weights[term] for term in weights if p.position in ranking.found.get(term, ())) for p in rivals]
    bar = STRONG_NOTE * min(max(covered, default=0), sum(weights[term] for term in weights if len(term.words) == 1))
    exact = len(weights) > 1 and any(ranking.is_exact(rival.text) for rival in rivals)
    rows, fitted = _best_lines(ranking, scores)
    good = {row["row"] for row in rows if scores[row["row"]] >= bar and (not exact or ranking.is_exact(row["text"]))}
    retired = "\n".join(row["line"] for row in rows if row["row"] in good and not row["current"])
    strong, weak = [], []
    for row in rows:
        fact = parse_line(row["line"])
        about = row["time"][:10], fact.source, fact.who, row["project"], row["id"]
        hit = Hit(row["line"].strip(), row["note"], "note" if row["current"] else "history", *about)
        leads = row["row"] in good and fitted[row["row"]] >= bar
        if leads or f" by: {row['text']}" in retired:  # a fact goes ahead of the one it replaced
            strong.append(hit)
        else:
            weak.append(hit)
    return strong, weak


def _best_lines(ranking: Ranking, scores: dict[int, float]) -> tuple[list[Row], dict[int, float]]:
    """The lines in order, and their scores once each is weighed by how well the query names its document."""
    best = sorted(scores, key=lambda number: (scores[number], number), reverse=True)
    rows = ranking.index.facts(best, max(ranking.most_facts, MOST_LINES_WEIGHED if ranking.naming.title else 0))
    fitted = {row["row"]: scores[row["row"]] * ranking.naming.fit_of(row["line"]) for row in rows}
    rows = nlargest(ranking.most_facts, rows, key=lambda row: fitted[row["row"]])
    rows.sort(key=lambda r: (r["current"], ranking.is_exact(r["text"]), fitted[r["row"]], r["time"]), reverse=True)
    return rows, fitted


def _fill(hits: Iterable[Hit], room: int, ranking: Ranking | None = None) -> list[Hit]:
    """As many as fit, each text once. Given the ranking, one that is too long is sliced round its match."""
    kept: dict[str, Hit] = {}
    for hit in hits:
        text = hit.text
        if text in kept:
            continue
        if ranking and len(text) > room and (not kept or (room >= SHORTEST_SLICE and hit.kind == "source")):
            hit = replace(hit, text=_slice(text, room, ranking))
        if len(hit.text) <= room:
            kept[text] = hit
            room -= len(hit.text)
        if room < SHORTEST_HIT and kept:
            break
    return list(kept.values())


def _slice(text: str, size: int, ranking: Ranking) -> str:
    """The part of this size that holds most of the query."""
    marks = {_fold(ranking.whole): 1000.0}
    for term, weight in ranking.weights.items():
        if term.exact or len(term.words) == 1:
            marks[_fold(term.exact or (stem_of(term.words[0]) if term.loose else term.words[0]))] = weight
    folded = _fold(text)
    middles = [sum(found.span()) // 2 for mark in marks for found in re.finditer(re.escape(mark), folded)]
    starts = [max(0, min(middle - size // 2, len(text) - size)) for middle in middles[:200]]
    start = max(starts, key=lambda at: sum(marks[m] for m in marks if m in folded[at : at + size]), default=0)
    return text[start : start + size]


def _fold(text: str) -> str:
    """Without case or accents, and of the same length."""
    return re.sub(r"[^\0-\x7f]", lambda found: unicodedata.normalize("NFKD", found[0])[0], text).lower()
