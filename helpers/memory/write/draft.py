"""Turns checked changes into new note texts. The rules about what may replace what live here."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from ...core.citations import brief
from ...core.dates import instant, today
from ...core.evidence.literals import figures
from ...core.lines import (
    DISPUTE,
    MOVED_BY_HAND,
    RETIRED,
    UNNAMED,
    Retirement,
    as_field,
    as_text,
    format_line,
    last_day,
    parse_line,
    retag,
)
from ...core.text import grouped
from ...core.trust import UNVERIFIED, is_hearsay, is_unverified
from ...core.types import TOOLS, Change, Evidence, Fact, Flag, Grade, Page
from ...core.users import is_user_key
from ..db.catalog import Catalog
from ..notes.folder import ATTRIBUTES
from ..notes.items import Kind
from ..notes.note import CONFLICTS, CURRENT, HISTORY, Note, is_index
from ..notes.quotes import line_mark
from .layout import Layout
from .reconcile import reconcile


class Draft(Layout):
    def __init__(self, catalog: Catalog, pages: list[Page]) -> None:
        super().__init__(catalog, pages)
        self.vouched: set[str] = set()  # lines written by others that trusted evidence has confirmed
        self.evidence: list[tuple[str, Evidence]] = []
        self.counts: Counter[str] = Counter()
        self._lines: dict[str, tuple[str, str] | None] = {}  # fact id to note and line, as this draft has them
        self._merged: dict[str, str] = {}  # a duplicate's id, and that of the fact that stands for it
        self._times: dict[str, float] = {}  # when this draft's evidence was said, by fact id
        self._days: dict[str, str] = {}  # and on which day, where it was said
        if self.folder.is_in_git:
            self._lines = reconcile(self)

    def texts(self) -> dict[str, str | None]:
        texts = super().texts()
        if self.folder.is_in_git and (rules := self.folder.merge_rules()) != self.folder.read(ATTRIBUTES):
            texts[ATTRIBUTES] = rules
        return texts

    def apply(self, change: Change) -> None:
        if change.action == "fold":
            self._fold(change.fact, change.targets[0])
            return
        fact = self._placed(change.fact)
        found = {old.id: old for old in map(self._current, change.targets) if old}  # two may have been merged
        targets = [old for old in found.values() if self._may_touch(fact, old) or _is_tested(change, old)]
        if change.action not in ("confirm", "doubt", "withdraw"):
            self._propose(change, fact, targets)
            return
        for old in targets:
            if change.action == "confirm":
                self._confirm(old, fact)
            elif change.action == "doubt":
                self._doubt(old, fact)
            else:
                self._withdraw(old, change.reason)

    def remove(self, fact: Fact) -> None:
        """Take out a line and leave no history of it."""
        note = self.open(fact.note)
        for line, other in list(note.facts()):
            if other.id == fact.id and line_mark(other) == line_mark(fact):
                note.replace(line, None)

    def _placed(self, fact: Fact) -> Fact:
        """Return a copy of the fact: an end user's under their key, and any other chat's marked as such."""
        chats = set() if is_user_key(fact.project) or Flag.SHARED in fact.flags else self.catalog.chats_behind(fact)
        fact = replace(fact, flags=list(fact.flags))
        if len(chats) == 1 and "" not in chats:
            fact.project = chats.pop()
        elif chats and Flag.CHAT not in fact.flags:
            fact.flags.append(Flag.CHAT)
        return fact

    def _may_touch(self, new: Fact, old: Fact) -> bool:
        """Whether the new fact may confirm, dispute or retire the old one."""
        if is_user_key(new.project):
            return old.project == new.project
        if Flag.SHARED in new.flags:
            return Flag.SHARED in old.flags
        if Flag.CHAT in new.flags and Flag.CHAT not in old.flags and self._has_users:
            return False  # where there are end users, an unnamed chat may be any visitor's
        # One project's exception does not retire what applies to all; but an adopted note names no project.
        return old.project == new.project or not (old.project or old.grade)

    @cached_property
    def _has_users(self) -> bool:
        return self.catalog.has_users()

    def _propose(self, change: Change, fact: Fact, targets: list[Fact]) -> None:
        """Add a fact, or confirm its twin, and then weigh it against the facts that it contradicts."""
        twin = self._current(fact.id)
        if not twin and not fact.evidence and fact.note in self.existing:
            return  # it came from the notes to be weighed, and has left them since
        if not twin and change.action == "duplicate":
            twin = next((old for old in targets if _can_stand_for(old, fact)), None)
        targets = [old for old in targets if change.action in ("supersede", "conflict") and old != twin]
        if twin:
            self._merged[fact.id] = twin.id
            self._confirm(twin, fact)
            fact = self._current(twin.id) or twin
        elif self._already_retired(fact) and not targets:
            self._cite(fact.id, fact)
            return
        else:
            self._add(fact)
        for old in targets:
            if (new := self._current(fact.id)) and (target := self._current(old.id)):
                self._weigh(target, new, change.action == "conflict")

    def _fold(self, fact: Fact, into: str) -> None:
        """Merge a fact that is already in the notes with one that says the same."""
        old, kept = self._current(fact.id), self._current(into)
        if old and kept and old.id != kept.id and old.grade and _can_stand_for(kept, old):
            self._confirm(kept, replace(old, evidence=self.catalog.evidence(old.id)))
            self._retire(old, f"superseded {today()} by: {kept.text}")

    def _weigh(self, old: Fact, new: Fact, unsettled: bool) -> None:
        if not unsettled and Flag.RULE in old.flags and new.grade == Grade.SAID and not _may_replace(old, new):
            return  # two people's preferences stand side by side
        loser, winner = (new, old) if self._is_older(new, old) else (old, new)
        if _has_no_say(winner, loser) or (unsettled and _has_no_say(loser, winner)):
            return
        if unsettled or not _may_replace(loser, winner) or not winner.grade or not self._movable(loser):
            self._dispute(
                f"- Unsettled since {new.time[:10] or today()}: “{as_text(old.text)}” versus “{new.text}”", old, new
            )
        else:
            self._retire(loser, f"superseded {last_day(winner) or today()} by: {winner.text}")
            self.counts["superseded"] += 1

    def _is_older(self, new: Fact, old: Fact) -> bool:
        """An undated chat may be of any age. An undated document is left to the organizer, which has read it."""
        if not (new.time or new.as_of):
            return bool(old.time) and new.grade != Grade.STATED
        return self._time(new) < self._time(old) and not _rereading(old, new)

    def _add(self, fact: Fact) -> None:
        note = self.note_of(fact)
        line = format_line(replace(fact, source=_cited(fact, note)))
        note.add(line, self.heading_for(fact, note))
        for old in self.catalog.history(fact.id):
            if old.by == UNNAMED:
                self.open(old.fact.note).replace(old.line, None)
        self._lines[fact.id] = note.path, line
        self._cite(fact.id, fact)
        self.counts["added"] += 1

    def _confirm(self, old: Fact, new: Fact) -> None:
        if Flag.CHAT in old.flags and Flag.CHAT not in new.flags and new.text == old.text and not is_hearsay(new):
            old.flags.remove(Flag.CHAT)  # the team says so too
            old.source, old.who = new.source, new.who
        if old.grade and new.text == old.text and _is_better_founded(new, old):
            old.grade, old.who = new.grade, new.who
            stale = (*UNVERIFIED, Flag.OUTSIDE, Flag.RULE)  # these say whose word it is, which has changed
            old.flags = list(dict.fromkeys([*(flag for flag in old.flags if flag not in stale), *new.flags]))
        elif is_hearsay(new) and not is_unverified(old):
            return  # an agent may only be repeating what it read in this very note
        is_later = instant(new.time) >= self._time(old)
        if old.grade == new.grade == Grade.STATED and not self.catalog.still_cited(old):  # renamed, redated or edited
            source = _cited(new, self.open(old.note))
            old.source, old.time, old.as_of, old.confirmed = source, new.time, new.as_of, ""
        self._cite(old.id, new)
        if Flag.RULE in old.flags and old.who and new.who and new.who not in old.who.split(" and "):
            old.who += f" and {new.who}"
        old.sessions = max(old.sessions, new.sessions)
        if new.time[:10] > last_day(old):
            old.confirmed = new.time[:10]
        if new.text == old.text and not old.grade:
            self.vouched.add(old.id)
        self._retag(old)
        self.counts["confirmed"] += 1
        if is_later:
            self._settle(old, doubts_only=True)

    def _doubt(self, old: Fact, new: Fact) -> None:
        """Retire what earlier work showed and later work contradicts. Any other doubt is for a person to settle."""
        if instant(new.time) < self._time(old) or _has_no_say(new, old):
            return
        day = new.time[:10] or today()
        if old.grade == new.grade == Grade.SHOWN and _weight(old) == _weight(new) == 1:
            self._retire(old, f"withdrawn {day}: a newer result contradicts it")
            self.counts["withdrawn"] += 1
        elif not self._disputes(old):
            self._dispute(
                f"- Doubted on {day}: “{as_text(old.text)}”", old, by_claim=is_hearsay(new) or _outranks(old, new)
            )

    def _withdraw(self, old: Fact, reason: str) -> None:
        heading = self.open(old.note).heading_over((self._lines[old.id] or ("", ""))[1])
        self._retire(old, f"withdrawn {today()}: {reason}")
        self.counts["withdrawn"] += 1
        self._restore_what(old.text, heading, set())

    def _restore_what(self, text: str, heading: str, tried: set[str]) -> None:
        """Put back under this heading what the text replaced, or else what that had replaced."""
        for old in self._replaced_by[text] if text not in tried else ():
            note = self.open(old.fact.note)
            if not self.catalog.still_sourced(old.fact):
                self._restore_what(old.fact.text, heading, {*tried, text})
            elif note.find(old.line) and not self._current(old.fact.id):
                restored = RETIRED.sub("", old.line)
                note.move(old.line, note, heading if note.page.topic else CURRENT, restored)
                self._lines[old.fact.id] = note.path, restored

    @cached_property
    def _replaced_by(self) -> dict[str, list[Retirement]]:
        return grouped(self.catalog.history(), lambda old: old.by)

    def _retire(self, old: Fact, why: str) -> None:
        self._settle(old)
        path, line = self._lines[old.id] or ("", "")
        self.open(path).move(line, self._beside(old), HISTORY, f"{line} — {why}")
        self._lines[old.id] = None

    def _dispute(self, line: str, *facts: Fact, by_claim: bool = False) -> None:
        for note in {self._beside(fact) for fact in facts}:
            if not note.find(line):
                note.add(line, CONFLICTS)
        # An agent's bare claim is listed, but does not cost the other fact its place in the context.
        if not by_claim:
            weaker = [fact for fact in facts if is_hearsay(fact) or any(_outranks(other, fact) for other in facts)]
            for fact in weaker or facts:
                self._retag(replace(fact, flags=list(dict.fromkeys([*fact.flags, Flag.DISPUTED]))))
        self.counts["disputed"] += 1

    def _disputes(self, fact: Fact) -> list[str]:
        note = self.open(fact.note)
        return note.disputes_about(as_text(fact.text)) if note.has_disputes else []

    def _settle(self, fact: Fact, doubts_only: bool = False) -> None:
        for line in self._disputes(fact):
            if not doubts_only or line.startswith("- Doubted"):
                texts = filter(None, DISPUTE.findall(line)[0])
                parties = [party for text in texts if (party := self._current(Fact(text, fact.project).id))]
                for note in {self._beside(party) for party in (fact, *parties)}:
                    while note.find(line):
                        note.replace(line, None)
                    note.drop_if_empty(CONFLICTS)
                for party in parties:
                    if not self._disputes(party):
                        self._retag(party.without(Flag.DISPUTED))

    def _beside(self, fact: Fact) -> Note:
        """Where a fact's history and disputes go: its own note, unless every session loads that."""
        return self.note_for(fact.project, "earlier-memory") if is_index(fact.note) else self.open(fact.note)

    def _retag(self, fact: Fact) -> None:
        if place := self._lines[fact.id]:
            line = retag(place[1], fact)
            self.open(place[0]).replace(place[1], line)
            self._lines[fact.id] = place[0], line

    def _cite(self, id: str, fact: Fact) -> None:
        self.evidence += [(id, evidence) for evidence in fact.evidence]
        self._times[id] = max(self._times.get(id, 0), instant(fact.time or fact.as_of))
        self._days[id] = max(self._days.get(id, ""), fact.time[:10])

    def _time(self, fact: Fact) -> float:
        """When it was last known to hold. Of what another clone heard, there is only the day in the tag."""
        known, day = max(self._times.get(fact.id, 0), self.catalog.last_known(fact)), last_day(fact)
        if instant(day) <= known or self._days.get(fact.id, "") >= day:
            return known
        return known if any(one.time >= day for one in self.catalog.evidence(fact.id)) else instant(day)

    def _current(self, id: str) -> Fact | None:
        id = self._merged.get(id, id)
        if id not in self._lines:
            self._lines[id] = self.catalog.locate(id)
        if not (place := self._lines[id]):
            return None
        note, line = self.open(place[0]), place[1]
        return parse_line(line, note.page.project, note.path) if note.find(line) else None

    def _movable(self, fact: Fact) -> bool:
        """A line inside someone's code fence stays where it is."""
        place = self._lines[fact.id]
        item = self.open(place[0]).find(place[1]) if place else None
        return bool(fact.grade) or (item is not None and item.kind == Kind.TEXT)

    def _already_retired(self, fact: Fact) -> bool:
        """Whether it was superseded after it was said, or a person moved it to History and it is not said anew."""
        day, history = fact.time[:10], self.catalog.history(fact.id)
        was_moved = any(old.line.endswith(MOVED_BY_HAND) and day <= last_day(old.fact) for old in history)
        return was_moved or any(old.is_superseded and day < old.day for old in history)


def _cited(fact: Fact, note: Note) -> str:
    """The source for a fact's tag. One with a link is cut short, and the note learns the address."""
    if not (fact.link and fact.evidence and fact.grade == Grade.STATED):
        return fact.source
    document = next((one.source for one in fact.evidence if fact.source.startswith(one.source)), fact.source)
    source = as_field(brief(fact.source, document))
    note.citations.learn(source, as_field(document), fact.link)
    return source


def _weight(fact: Fact) -> int:
    """0 for hearsay, 1 for what work or a document shows, and 2 for a person's word."""
    if is_hearsay(fact):
        return 0
    return 2 if fact.grade in (Grade.SAID, Grade.NONE) or Flag.APPROVED in fact.flags else 1


def _outranks(fact: Fact, other: Fact) -> bool:
    """Return True if the fact is a person's rule and the other is no person's word, so the rule stays in force."""
    return Flag.RULE in fact.flags and _weight(fact) == 2 > _weight(other)


def _is_tested(change: Change, old: Fact) -> bool:
    """Return True if a call in an end user's chat has borne out, or contradicted, a line that users' chats gave."""
    is_check = change.action in ("confirm", "doubt") and Flag.SHARED in old.flags and _weight(old) == 1
    by_a_call = all(one.speaker in TOOLS for one in change.fact.evidence)
    return is_check and by_a_call and change.fact.grade == Grade.SHOWN and not is_hearsay(change.fact)


def _has_no_say(fact: Fact, over: Fact) -> bool:
    """Outside text, what may be, and an inference neither retire nor dispute a person's word."""
    may_be_outside = is_hearsay(fact) and (Flag.OUTSIDE in fact.flags or is_unverified(fact))
    return (may_be_outside or Flag.INFERENCE in fact.flags) and _weight(over) == 2


def _is_better_founded(new: Fact, old: Fact) -> bool:
    return _weight(new) > _weight(old) or (is_unverified(old) and not is_unverified(new))


def _may_replace(old: Fact, new: Fact) -> bool:
    if is_hearsay(new):
        return is_hearsay(old)
    if Flag.RULE in old.flags and not is_hearsay(old):  # a standing rule is its owner's to change
        return _weight(new) == 2 and (old.who == new.who or not old.who or not new.who)
    return True


def _can_stand_for(old: Fact, new: Fact) -> bool:
    """Merging must not lose a figure, a person's rule, or the better evidence."""
    if Flag.CHAT in old.flags and Flag.CHAT not in new.flags:  # it would reach fewer readers
        return False
    if Flag.PROCEDURE in new.flags and Flag.PROCEDURE not in old.flags:  # its request would no longer bring it up
        return False
    if any(flag.startswith("kind: ") and flag not in old.flags for flag in new.flags):  # it would lose its share
        return False
    keeps_trust = is_hearsay(new) or not is_hearsay(old)
    keeps_rule = Flag.RULE in old.flags or Flag.RULE not in new.flags or not old.grade
    return keeps_trust and keeps_rule and figures(new.text) <= figures(old.text) and new.as_of in ("", old.as_of)


def _rereading(old: Fact, new: Fact) -> bool:
    """A model's reading of a session may replace the rules' reading of it, however often that was confirmed."""
    return Flag.RULE_PICKED in old.flags and Flag.RULE_PICKED not in new.flags and old.source == new.source
