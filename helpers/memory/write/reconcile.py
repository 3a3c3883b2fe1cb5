"""After two clones' notes are merged, leaves each fact once: either current or in history.

It decides from the Markdown alone, so every clone reaches the same result, with or without a model.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from ...core.lines import DISPUTE, MOVED_BY_HAND, UNNAMED, Retirement, last_day, retag
from ...core.trust import is_hearsay, is_unverified, trusted
from ...core.types import Fact, Flag, Grade
from ..notes.note import CONFLICTS, Note, is_index
from ..notes.repair import mend_merge
from .layout import Layout


@dataclass
class Entry:
    note: Note
    line: str
    fact: Fact


def reconcile(layout: Layout) -> dict[str, tuple[str, str] | None]:
    """Returns each tagged fact's note and line, by id. Only the notes that it changes become part of the draft."""
    before = {path: layout.folder.read(path) or "" for path in layout.existing if not is_index(path)}
    notes = {path: Note(path, text) for path, text in sorted(before.items())}
    current, history = defaultdict(list), defaultdict(list)
    for note in notes.values():
        mend_merge(note)
        for line, fact in note.facts():
            if not fact.current:
                history[fact.id].append(Retirement.of(line, fact))
            elif fact.grade:
                current[fact.id].append(Entry(note, line, fact))
    kept = {}
    for id, entries in current.items():
        fact = _combined([entry.fact for entry in entries])
        is_stale = any(_outdates(retirement, entries, fact, history, layout) for retirement in history.get(id, ()))
        for entry in entries if is_stale else entries[1:]:
            entry.note.replace(entry.line, None)
        if not is_stale:
            kept[id] = _retagged(entries[0], fact)
    for retirements in history.values():
        _drop_repeated(retirements, notes)
    _drop_settled([*notes.values()], kept, set(history) - set(kept))
    for note in notes.values():
        if note.text != before[note.path]:
            layout.before[note.path], layout.notes[note.path] = before[note.path], note
    return {id: (kept[id].note.path, kept[id].line) if id in kept else None for id in current}


def _retagged(entry: Entry, fact: Fact) -> Entry:
    if fact == entry.fact:
        return entry
    line = retag(entry.line, fact)
    entry.note.replace(entry.line, line)
    return Entry(entry.note, line, fact)


def _combined(twins: list[Fact]) -> Fact:
    """The best founded of them, or else the first said, confirmed as of the last that is not hearsay."""
    if len(twins) == 1:
        return twins[0]
    twins = sorted(twins, key=_rank)
    best = twins[0]
    peers = [fact for fact in twins if is_hearsay(best) or not is_hearsay(fact)]
    latest = max(map(last_day, peers))
    people = [name for fact in peers if fact.who for name in fact.who.split(" and ")]
    lasting = [flag for fact in peers for flag in fact.flags if flag in (Flag.RULE, Flag.DISPUTED)]
    flags = list(dict.fromkeys([*best.flags, *lasting]))
    return replace(
        best,
        who=" and ".join(dict.fromkeys(people)) if Flag.RULE in flags else best.who,
        confirmed=latest if latest > best.time else "",
        sessions=max(fact.sessions for fact in twins),
        flags=flags,
    )


def _rank(fact: Fact) -> tuple[object, ...]:
    is_trusted = trusted(fact.without(Flag.DISPUTED))
    doubts = is_hearsay(fact), is_unverified(fact), not is_trusted, not fact.who, Flag.RULE_PICKED in fact.flags
    return *doubts, fact.time or "undated", fact.source


def _outdates(
    retirement: Retirement, entries: list[Entry], fact: Fact, history: dict[str, list[Retirement]], layout: Layout
) -> bool:
    """Whether a line in history is the later word on a fact that is also current."""
    old, last_known = retirement.fact, last_day(fact)
    is_same_line = any((entry.fact.time, entry.fact.source) == (old.time, old.source) for entry in entries)
    if retirement.line.endswith(MOVED_BY_HAND):
        return last_known <= last_day(old)
    if retirement.by == UNNAMED:  # it may have been named since, and if not, the next run withdraws it again
        return False
    if last_known > retirement.day or _came_back(retirement, history):
        return False
    if not retirement.successor:  # a document that was removed may have been put back
        return is_same_line and not (old.grade == Grade.STATED and layout.catalog.still_sourced(old))
    return is_same_line or (last_known < retirement.day and Flag.DISPUTED not in fact.flags)


def _came_back(retirement: Retirement, history: dict[str, list[Retirement]]) -> bool:
    """Whether what replaced the fact was in turn replaced by it."""
    seen, waiting = set(), [retirement.successor]
    while waiting:
        id = waiting.pop()
        if id not in seen:
            seen.add(id)
            waiting += [later.successor for later in history.get(id, ()) if later.day >= retirement.day]
    return retirement.fact.id in seen


def _drop_repeated(retirements: list[Retirement], notes: dict[str, Note]) -> None:
    """Where several clones made the same replacement, the latest one's line stays."""
    seen = set()
    for one in sorted(retirements, key=lambda one: (one.day, one.line), reverse=True):
        key = one.fact.time, one.fact.source, one.successor
        if key in seen and one.fact.grade and one.successor:
            notes[one.fact.note].replace(one.line, None)
        seen.add(key)


def _drop_settled(notes: list[Note], kept: dict[str, Entry], retired: set[str]) -> None:
    """A dispute that one clone has settled goes, and with it the mark on the fact that won."""
    freed, still_disputed = set(), set()
    for note in notes:
        for line, _ in list(note.prose()) if note.has_disputes else ():
            if dispute := DISPUTE.match(line):
                texts = filter(None, dispute.groups())
                ids = {Fact(text, project).id for text in texts for project in (note.page.project, "")}
                if ids & retired:
                    note.replace(line, None)
                    note.drop_if_empty(CONFLICTS)
                    freed |= ids
                else:
                    still_disputed |= ids
    for id in (freed - still_disputed) & kept.keys():
        fact = kept[id].fact
        kept[id] = _retagged(kept[id], fact.without(Flag.DISPUTED))
