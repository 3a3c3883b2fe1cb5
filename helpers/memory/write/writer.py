"""The one writer: it applies a changeset together with its evidence and progress."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from ...core.changeset import Changeset, Outcome
from ...core.lines import names_in
from ...core.text import grouped
from ...core.types import Change, Evidence, Fact, Flag, Listing
from ..db.archive import READERS, Archive
from ..db.catalog import Catalog
from ..db.ledger import FOLLOWED, parse_ledger
from ..db.records import Records
from ..journal import UNDO_DEPTH, Journal, Texts, diff
from ..notes.folder import ATTRIBUTES, is_ledger, text_of
from ..notes.forgotten import Forgotten
from ..notes.note import Note
from ..notes.quotes import QUOTES, Quote, line_mark, quotes_text, read_quotes, session_mark, wording
from .draft import Draft
from .index import draft_views, write_index
from .rejections import Rejections, undone_mark
from .uses import uses_in


class Writer:
    def __init__(self, catalog: Catalog, archive: Archive, views: Callable[[], list[Listing] | None]) -> None:
        """`views` builds the pages that are derived from the notes, if the store has any."""
        self.catalog, self.archive, self.views = catalog, archive, views
        self.db, self.folder, self.copy = catalog.db, catalog.folder, archive.copy
        self.state, self.ledger = archive.state, archive.ledger
        self.records, self.journal = Records(self.db), Journal(self.copy)

    def rejections(self) -> Rejections:
        self.copy.refresh()
        return Rejections(self.catalog, self.archive)

    def draft(self, changeset: Changeset, rejections: Rejections | None = None) -> Draft:
        """Return the notes as they would be. Nothing is written."""
        deleted, undone = (rejections or self.rejections()).merged_back()
        draft = Draft(self.catalog, changeset.pages)
        for fact in deleted:
            draft.remove(fact)
        for change in (*(Change("withdraw", fact, [fact.id], "its run was undone") for fact in undone), *changeset):
            draft.apply(change)
        if changeset.tidy:
            for path in draft.existing:
                draft.open(path)
        draft.finish()
        write_index(draft)
        return draft

    def commit(self, changeset: Changeset, declined: Sequence[Change] = (), label: str = "dream") -> Outcome:
        """Write a changeset, with what the ledger and the quotes gain by it."""
        rejections, forgotten = self.rejections(), self.copy.forgotten()
        draft = self.draft(changeset, rejections)
        entries = self.archive.marks(changeset.read, changeset.level) | rejections.new_entries([*declined])
        entries["fixed"] = set(changeset.fixed)
        facts = [fact for note in draft.notes.values() for _, fact in note.facts() if fact.grade]
        learned = {id for id, _ in draft.evidence}
        late = [fact for fact in facts if fact.id in learned and forgotten.predates_erasure(fact)]
        entries["restored"].update(map(session_mark, late))
        facts += [fact for fact in rejections.facts if fact.grade and fact.note not in draft.notes]
        entries["tied"] = self.archive.projects.ties({fact.project for fact in facts})
        entries["named"] = self.archive.named_notes()
        texts = {path: text and forgotten.scrub(text) for path, text in draft.texts().items()}
        texts |= self.ledger.texts(entries) | self._quotes(facts, draft.evidence, forgotten)
        with self.db:  # evidence and progress land with the changeset or not at all
            run = self.journal.record(label, draft.before, texts) if texts else 0
            self.ledger.remember(entries)
            self.ledger.remember({kind: new for kind, new in rejections.news.items() if kind not in FOLLOWED})
            self.records.cite(draft.evidence, run)
            self.records.drop_stale_evidence(learned)
            self.records.mark_generated(draft.generated)
            self.state.change(drop=changeset.spent, save=changeset.save)
            self.state.vouched.set(sorted(draft.vouched.union(self.state.vouched.get())))
            self.archive.mark_read(changeset.read, changeset.level)
            if run and changeset.read and not changeset.is_partial:
                self.state.applied[str(run)] = asdict(replace(changeset, spent=[], save={}))
                for old in list(self.state.applied)[:-UNDO_DEPTH]:
                    del self.state.applied[old]
        self.journal.carry_out()
        self.records.count(uses_in(self.archive.passages(changeset.read), self.catalog))
        self._rebuild_views()
        return Outcome(diff(draft.before, texts), draft.counts, [change.fact for change in declined])

    def _quotes(self, facts: list[Fact], cited: list[tuple[str, Evidence]], forgotten: Forgotten) -> Texts:
        """Return the quotes file for these facts, if it changes. Nothing forgotten is quoted."""
        old, new = self.folder.read(QUOTES), grouped(cited, lambda pair: pair[0])
        known = {(quote.mark, quote.wording): quote for quote in read_quotes(old) if not forgotten.is_in(quote)}

        def quote_for(fact: Fact) -> Quote | None:
            # Another source that confirmed a fact may be private to someone who does not share the fact's readers.
            every = *(one for _, one in new[fact.id]), *self.catalog.evidence(fact.id)
            own = (Quote.of(fact, one) for one in every if one.speaker == "document" or one.source in names_in(fact))
            if Flag.SHARED in fact.flags:  # no user's words, but enough to notice that the line is deleted
                own = (Quote.of(fact, replace(one, quote="", source="", place="")) for one in every)
            return next((quote for quote in own if not forgotten.is_in(quote)), None)

        quotes = [quote for fact in facts if (quote := known.get((line_mark(fact), wording(fact))) or quote_for(fact))]
        text = quotes_text(quotes) if quotes or old is not None else None
        return {} if text == old else {QUOTES: text}

    def _rebuild_views(self) -> None:
        if (views := self.views()) is not None:
            layout = draft_views(self.catalog, views)
            self.journal.write("views", layout.before, layout.texts())

    def undo(self, run: int) -> str:
        """Take back a changeset, keeping whatever was written since. Returns the diff."""
        edits = self.journal.edits(run)
        old = {edit.path: text_of(edit.before or b"") for edit in edits}
        new = {edit.path: text_of(edit.after or b"") for edit in edits}
        was, now = (parse_ledger("\n".join(texts[path] for path in new if is_ledger(path))) for texts in (old, new))
        old_facts, new_facts = _current_in(old), _current_in(new)
        kept = set(map(wording, old_facts))
        lines = [undone_mark(fact) for fact in new_facts if wording(fact) not in kept]
        restored = sorted({fact.id for fact in old_facts} - {fact.id for fact in new_facts})
        read = {kind: now[kind] - was[kind] for kind in READERS.values()}
        marks = sorted(set().union(*read.values()))
        before = {path: self.folder.read(path) for path in new}
        keys = self.state.applied.get(str(run), {}).get("read", [])
        with self.db:
            del self.state.applied[str(run)], self.state.passes[str(run)]
            for kind in ("deleted", "moved"):
                self.ledger.drop(kind, now[kind] - was[kind])
            undone = {"read": marks, "lines": lines, "keys": keys, "restored": restored}
            self.state.undone[str(self.journal.reverse(run))] = undone
        self.journal.carry_out()
        if self.folder.is_in_git:  # or another clone would read the sources again, and bring the night back
            self.journal.write("undo", {}, self.ledger.texts(read) | {ATTRIBUTES: self.folder.merge_rules()})
        self._rebuild_views()
        return diff(before, {path: self.folder.read(path) for path in before})

    def redream(self, undos: list[str]) -> None:
        """Take out of the ledger the marks of these undone runs, and the later marks of the same sources."""
        marks = self.archive.marks_from([mark for run in undos for mark in self.state.undone[run]["read"]])
        with self.db:
            self.ledger.remember({kind: self.ledger.read()[kind] & marks for kind in READERS.values()})
            self.journal.record("undo", {}, self.ledger.texts(without=marks))
            for run in undos:
                del self.state.undone[run]
        self.journal.carry_out()

    def restore_nights(self) -> Counter[str]:
        """Apply again the changesets whose marks git took out of the ledger, or else count their sources as unread."""
        keys, counts = self.archive.rewind_to_ledger(), Counter[str]()
        quotes = read_quotes(self.folder.read(QUOTES)) if keys else []
        kept = [quote for quote in quotes if quote.evidence.key not in keys]
        if kept != quotes:  # their lines went with the night; nobody deleted them
            self.journal.write("restore", {}, {QUOTES: quotes_text(kept)})
        for run, saved in list(self.state.applied.items()) if keys else ():
            night = Changeset.from_json(saved)
            if self.archive.still_unread(night.read, night.level) & keys:
                counts += self.commit(night).counts
                del self.state.applied[run]
        return counts


def _current_in(texts: dict[str, str]) -> list[Fact]:
    notes = [Note(path, text) for path, text in texts.items() if path.endswith(".md")]
    return [fact for note in notes for _, fact in note.facts() if fact.grade and fact.current]
