"""Finds the facts that were taken for the team's word, and whose evidence has turned out to be someone else's."""

from dataclasses import replace

from ...core.evidence.quotes import find_quote
from ...core.lines import UNNAMED
from ...core.text import digest, grouped
from ...core.types import Change, Evidence, Fact, Flag, Grade
from ...core.users import BACKERS, is_user_key
from ..db.catalog import Catalog
from ..db.database import EACH
from ..db.view import IS_PROJECT
from ..notes.quotes import QUOTES, line_mark, read_quotes
from .writer import Writer


def withdrawals(writer: Writer) -> list[Change]:
    """Return a withdrawal for each fact that rests only on an end user's words, a relay or unnamed text.

    A fact whose text has been named since it was withdrawn is added again.
    """
    catalog, notes = writer.catalog, writer.ledger.read()["named"] | writer.archive.named_notes()
    quotes = read_quotes(writer.folder.read(QUOTES))  # in a fresh clone, they are all the evidence
    times = {quote.evidence.time for quote in quotes}
    times.update(writer.db.column(f"SELECT time FROM evidence WHERE fact IN (SELECT id FROM facts WHERE {IS_PROJECT})"))
    # By time, since a passage gets another key with another speaker or user.
    query = f"SELECT time, text, user FROM passages WHERE time IN {EACH} AND (user != '' OR speaker = 'relay')"
    others = grouped(writer.db.select(query, times), lambda row: row["time"])
    quoted = grouped(quotes, lambda quote: quote.mark)
    named_texts = writer.archive.named_texts()

    def evidence_for(fact: Fact) -> list[Evidence]:
        return catalog.evidence(fact.id) or [quote.evidence for quote in quoted[line_mark(fact)]]

    def fault_in(one: Evidence, fact: Fact) -> str:
        if one.speaker == "document":
            is_named = fact.grade != Grade.SAID or digest(one.source) in notes
            quote = one.quote.removesuffix("…")  # its file may have had another name
            return "" if is_named or any(find_quote(quote, text) for text in named_texts) else UNNAMED
        if writer.db.column("SELECT 1 FROM passages WHERE key = ? AND speaker = ? AND user = ''", one.key, one.speaker):
            return ""
        for row in others[one.time]:
            if (row["user"] or one.speaker == "person") and find_quote(one.quote.removesuffix("…"), row["text"]):
                return "it is from an end user's chat" if row["user"] else "no person typed it"
        return ""

    def fault(fact: Fact) -> str:
        evidence = evidence_for(fact)
        faults = [fault_in(one, fact) for one in evidence if one.speaker != "agent" or fact.grade != Grade.SAID]
        return faults[0] if faults and all(faults) and not {Flag.APPROVED, Flag.SHARED} & {*fact.flags} else ""

    facts = [fact for fact in catalog.facts() if fact.grade and not is_user_key(fact.project) and fault(fact)]
    replaced = grouped(catalog.history(), lambda old: old.successor)
    for fact in facts:  # a withdrawal brings back what the fact had replaced
        facts += [old.fact for old in replaced.pop(fact.id, []) if fault(old.fact)]
    waiting = [old.fact for old in replaced[""] if old.by == UNNAMED and not catalog.locate(old.fact.id)]
    changes = [Change("withdraw", fact, [fact.id], fault(fact)) for fact in facts]
    for old in waiting:
        fact = replace(old, current=True, note=old.note.removesuffix(".md"), evidence=evidence_for(old))
        if fact.evidence and not fault(fact) and not writer.rejections().includes(fact):
            changes.append(Change("add", fact))
    return changes


def unbacked(catalog: Catalog) -> list[Change]:
    """Return a withdrawal for each shared line that too few end users' chats still back."""
    changes = []
    for fact in catalog.tagged(Flag.SHARED):
        users = catalog.chats_behind(replace(fact, evidence=catalog.evidence(fact.id)))
        if 0 < len(users) < BACKERS and Flag.APPROVED not in fact.flags:
            changes.append(Change("withdraw", fact, [fact.id], "too few users' chats still back it"))
    return changes
