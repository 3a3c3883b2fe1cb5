"""Files the chats' facts that were written as general ones: by the first format, or before their users were known."""

from collections import defaultdict
from dataclasses import replace

from ...core.changeset import Changeset
from ...core.lines import DISPUTE, RETIRED, retag
from ...core.markup import stem
from ...core.text import normalise
from ...core.types import Evidence, Fact, Flag
from ...core.users import is_user_key, user_key
from ..db import chats
from ..db.catalog import Catalog
from ..notes.note import CONFLICTS, CURRENT, HISTORY, Note, is_index
from ..notes.repair import drop_links
from .index import write_index
from .layout import Layout
from .writer import Writer

NOTE = "earlier-chats"  # the old note's name may tell of another user
Homes = dict[str, list[Fact]]  # by a fact's old id: the fact as it should be, once for each user who said it


def separate(writer: Writer) -> None:
    """One changeset, made without a model. Whatever one user's words retired or disputed of another's holds again."""
    with writer.db:
        chats.name_old_chats(writer.db)
    homes = _homes(writer.catalog)
    if homes:
        _write(writer, homes)
    with writer.db:
        chats.release_strays(writer.db)


def _homes(catalog: Catalog) -> Homes:
    names, users = chats.chat_names(catalog.db), set(filter(is_user_key, catalog.scopes()))
    homes = {}
    for fact in catalog.facts(history=True) if names else ():
        is_filed = is_user_key(fact.project) or (Flag.CHAT in fact.flags and not users)
        if fact.grade and fact.source in names and not is_filed:
            copies = _copies(catalog, fact, users)
            if any((copy.project, copy.flags) != (fact.project, fact.flags) for copy in copies):
                homes[fact.id] = copies
    return homes


def _copies(catalog: Catalog, fact: Fact, users: set[str]) -> list[Fact]:
    """It belongs to whoever said it first, and to those who said the very same. A clone has only its tag to go by."""
    evidence = catalog.evidence(fact.id)
    if not evidence or not catalog.still_sourced(fact):
        if Flag.CHAT not in fact.flags and fact.who and user_key(fact.who) in users:
            return [replace(fact, project=user_key(fact.who), evidence=evidence)]
        return [chats.marked(fact)]
    by_user = defaultdict[str, list[Evidence]](list)
    for origin in chats.chats_behind(catalog.db, evidence):
        by_user[origin.user].append(replace(origin.evidence, source=origin.source))
    copies: list[Fact] = []
    for user, own in by_user.items():
        if not copies or any(normalise(fact.text) in one.quote for one in own):
            copy = replace(fact, project=user or fact.project, source=own[0].source, evidence=own)
            if len(by_user) > 1:  # the names and days in its tag are of them all
                copy = replace(copy, who="", time=own[0].time, confirmed="")
            copies.append(copy if user else chats.marked(copy))
    return copies


def _write(writer: Writer, homes: Homes) -> None:
    layout = writer.draft(Changeset())
    writer.records.mark_generated(layout.generated)  # so that no line of the old index is kept as a person's
    notes = [layout.open(path) for path, page in layout.existing.items() if not is_user_key(page.project)]
    filing = _Filing(layout, homes, notes)
    for note in notes:
        filing.file_disputes(note)
    losers = [note for note in notes if filing.file_facts(note)]
    _clear_up(layout, losers, notes)
    layout.finish()
    write_index(layout)
    with writer.db:
        run = writer.journal.record("move", layout.before, layout.texts())
        writer.records.cite([(c.id, one) for copies in homes.values() for c in copies for one in c.evidence], run)
        writer.records.mark_generated(layout.generated)
    writer.journal.carry_out()


class _Filing:
    def __init__(self, layout: Layout, homes: Homes, notes: list[Note]) -> None:
        self.layout, self.homes = layout, homes
        self.users = {copies[0].text: {_user(copy) for copy in copies} for copies in homes.values()}
        retired = ((fact.text, RETIRED.search(line)) for note in notes for line, fact in note.facts())
        self.successors = {text: found[3].strip() for text, found in retired if found and found[1] == "superseded"}
        self.settled: set[str] = set()  # the texts that were disputed by someone with no say over them

    def file_disputes(self, note: Note) -> None:
        for line, _ in list(note.prose()):
            dispute = DISPUTE.match(line)
            texts = list(filter(None, dispute.groups())) if dispute else []
            if any(self._users_of(text) != {""} for text in texts):
                note.replace(line, None)
                shared = set.intersection(*map(self._users_of, texts)) - {""}
                for user in shared:
                    self._add(user, line, CONFLICTS)
                if not shared:
                    self.settled.update(texts)

    def file_facts(self, note: Note) -> bool:
        """Returns whether the note lost a line to a user."""
        has_lost = False
        for line, fact in list(note.facts()):
            copies = self.homes.get(fact.id, [fact])
            staying = None
            for copy in copies:
                new = self._line(line, fact, copy)
                if _user(copy):
                    self._add(copy.project, new, HISTORY if RETIRED.search(new) else CURRENT)
                    has_lost = True
                else:
                    staying = new
            if staying and not fact.current and not RETIRED.search(staying):
                note.move(line, note, CURRENT, staying)
            elif staying != line:
                note.replace(line, staying)
        return has_lost

    def _line(self, line: str, fact: Fact, copy: Fact) -> str:
        """The line for this copy, retired only by what its own user said."""
        if fact.text in self.settled:
            copy = copy.without(Flag.DISPUTED)
        if _user(copy):
            copy = copy.without(Flag.CHAT)
        if copy is not fact:
            line = retag(line, copy)
        retired = RETIRED.search(line)
        if not retired or retired[1] != "superseded":
            return line
        successor, passed = retired[3].strip(), set()
        while successor and _user(copy) not in self._users_of(successor):
            passed.add(successor)
            successor = "" if self.successors.get(successor) in passed else self.successors.get(successor, "")
        if not passed:
            return line
        return line[: retired.start(3)] + successor if successor not in ("", fact.text) else line[: retired.start()]

    def _users_of(self, text: str) -> set[str]:
        return self.users.get(text, {""})

    def _add(self, user: str, line: str, section: str) -> None:
        note = self.layout.note_for(user, NOTE)
        if not note.find(line):
            note.add(line, section)


def _user(fact: Fact) -> str:
    return fact.project if is_user_key(fact.project) else ""


def _clear_up(layout: Layout, losers: list[Note], notes: list[Note]) -> None:
    """A description that we wrote may repeat the lines that left. A note with nothing else left goes, and its links."""
    gone = set()
    for note in losers:
        note.drop_if_empty(CONFLICTS)
        note.drop_if_empty(HISTORY)
        if not any(note.facts()) and not is_index(note.path):
            layout.notes[note.path] = Note(note.path, "")
            del layout.existing[note.path]
            gone.add(stem(note.path))
        elif layout.catalog.is_generated(note.page.description):
            layout.set_description(note, f"About {note.page.name}")
    for note in notes:
        drop_links(note, gone)
