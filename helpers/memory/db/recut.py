"""When a newer reader cuts an unchanged document differently, its facts stay and what was forgotten stays out."""

import json
from collections.abc import Iterable

from ...core.evidence.quotes import find_quote
from ...core.text import words
from .database import EACH, Database

Texts = dict[str, str]  # passages, by key


def may_hold_forgotten(fresh: Texts, old: Texts, forgotten: set[str]) -> set[str]:
    """The fresh passages that have words which no old one shows, and may stand where a `forgotten` one stood."""
    gone = [_triples([old[key]]) for key in old.keys() & forgotten - fresh.keys()]
    if not gone:
        return set()
    untouched = _triples(text for key, text in old.items() if key not in forgotten)
    telltales = [triples - untouched for triples in gone]
    shown, suspects = _triples(old.values()), set()
    for key in fresh.keys() - old.keys():
        own = _triples([fresh[key]])
        is_near = any(not telltale or own & telltale for telltale in telltales) or own.isdisjoint(untouched)
        if is_near and not own <= shown:
            suspects.add(key)
    return suspects


def _triples(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """Each run of three words. A shorter text is one run."""
    return {tuple(some[at : at + 3]) for some in map(words, texts) for at in range(max(len(some) - 2, 1))}


def follow_quotes(db: Database, gone: set[str], fresh: Texts) -> set[str]:
    """Cite the fresh passage that has each quote from one that is `gone`. Returns those that are still cited."""
    query, left = f"SELECT rowid, key, quote FROM evidence WHERE key IN {EACH}", set()
    for row, key, quote in db.execute(query, [json.dumps([*gone])]).fetchall():
        if heir := next((heir for heir, text in fresh.items() if find_quote(quote, text)), ""):
            db.execute("UPDATE OR REPLACE evidence SET key = ? WHERE rowid = ?", [heir, row])
        else:
            left.add(key)
    return left
