"""Finds the facts that were taken for the team's word, and whose evidence has turned out to be someone else's."""

import json

from ...core.evidence.quotes import find_quote
from ...core.text import digest, grouped
from ...core.types import Change, Evidence, Fact, Flag, Grade
from ...core.users import is_user_key
from ..db.database import EACH
from ..db.view import IS_PROJECT
from ..notes.quotes import QUOTES, line_mark, read_quotes
from .writer import Writer


def withdrawals(writer: Writer) -> list[Change]:
    """Return a withdrawal for each fact that rests only on an end user's words, a relay or unnamed text."""
    catalog, notes = writer.catalog, writer.ledger.read()["named"] | writer.archive.named_notes()
    quotes = read_quotes(writer.folder.read(QUOTES))  # in a fresh clone, they are all the evidence
    times = {quote.evidence.time for quote in quotes}
    times.update(writer.db.column(f"SELECT time FROM evidence WHERE fact IN (SELECT id FROM facts WHERE {IS_PROJECT})"))
    # By time, since a passage gets another key with another speaker or user.
    query = f"SELECT time, text, user FROM passages WHERE time IN {EACH} AND (user != '' OR speaker = 'relay')"
    others = grouped(writer.db.execute(query, [json.dumps([*times])]), lambda row: row["time"])
    quoted = grouped(quotes, lambda quote: quote.mark)

    def fault_in(one: Evidence, fact: Fact) -> str:
        if one.speaker == "document":
            is_named = fact.grade != Grade.SAID or digest(one.source) in notes
            return "" if is_named else "its source is not among the team's notes"
        if writer.db.column("SELECT 1 FROM passages WHERE key = ? AND speaker = ? AND user = ''", one.key, one.speaker):
            return ""
        for row in others[one.time]:
            if (row["user"] or one.speaker == "person") and find_quote(one.quote.removesuffix("…"), row["text"]):
                return "it is from an end user's chat" if row["user"] else "no person typed it"
        return ""

    def fault(fact: Fact) -> str:
        evidence = catalog.evidence(fact.id) or [quote.evidence for quote in quoted[line_mark(fact)]]
        faults = [fault_in(one, fact) for one in evidence if one.speaker != "agent" or fact.grade != Grade.SAID]
        return faults[0] if faults and all(faults) and Flag.APPROVED not in fact.flags else ""

    facts = [fact for fact in catalog.facts() if fact.grade and not is_user_key(fact.project) and fault(fact)]
    replaced = grouped(catalog.history() if facts else (), lambda old: old.successor)
    for fact in facts:  # a withdrawal brings back what the fact had replaced
        facts += [old.fact for old in replaced.pop(fact.id, []) if fault(old.fact)]
    return [Change("withdraw", fact, [fact.id], fault(fact)) for fact in facts]
