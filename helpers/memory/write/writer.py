"""The one writer: it applies a changeset together with its evidence and progress."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from ...core.changeset import Changeset, Outcome
from ...core.types import Change, Fact, Json
from ..db.archive import Archive
from ..db.catalog import Catalog
from ..db.database import Database
from ..db.records import Records
from ..db.state import State
from ..journal import Journal, Texts, diff
from ..notes.folder import LEDGER, Folder
from ..notes.ledger import ledger_with
from ..notes.quotes import QUOTES
from .draft import Draft
from .index import write_index
from .shared import Shared
from .undone import Undone
from .uses import uses_in
from .views import draft_views


@dataclass
class Writer:
    db: Database
    folder: Folder
    catalog: Catalog
    records: Records
    archive: Archive
    state: State
    journal: Journal

    @property
    def shared(self) -> Shared:
        return Shared(self.catalog, self.archive)

    @property
    def undone(self) -> Undone:
        return Undone(self.catalog, self.state)

    def draft(self, changeset: Changeset) -> Draft:
        """The notes as they would be. Nothing is written."""
        self.catalog.refresh()
        draft = Draft(self.folder, self.catalog, changeset.pages)
        self.shared.drop_returned(draft)
        for change in (*self.undone.withdrawals(), *changeset.changes):
            draft.apply(change)
        if changeset.tidy:
            for path in draft.existing:
                draft.open(path)
        draft.finish()
        write_index(draft)
        return draft

    def commit(self, changeset: Changeset, declined: Sequence[Change] = (), label: str = "dream") -> Outcome:
        draft = self.draft(changeset)
        texts = draft.texts()
        refused = [change.fact for change in declined if change.action not in ("confirm", "doubt")]
        texts |= self._for_other_clones(draft, changeset, refused)
        with self.db:  # evidence and progress land with the changeset or not at all
            run = self.journal.record(label, draft.before, texts) if texts else 0
            self.records.cite(draft.evidence + [(fact.id, one) for fact in refused for one in fact.evidence], run)
            self.records.drop_stale_evidence({id for id, _ in draft.evidence})
            self.records.decline(fact.id for fact in refused)
            self.records.mark_generated(draft.generated)
            self.state.change(drop=changeset.spent, save=changeset.save | self._state_after(draft))
            self.archive.finish_reading(changeset.read, changeset.level)
            if run and changeset.read:
                self.journal.keep_for_replay(run, asdict(replace(changeset, spent=[], save={})))
        self.journal.carry_out()
        self.shared.note_ledger()
        self.undone.accept_present()
        self.records.count(uses_in(self.archive.passages(changeset.read), self.catalog))
        self.rebuild_views()
        return Outcome(diff(draft.before, texts), draft.counts)

    def rebuild_views(self) -> None:
        """The journal keeps no copy of a view, where a fact's words would outlive `forget`."""
        if layout := draft_views(self.catalog):
            self.records.mark_generated(layout.generated)
            if texts := layout.texts():
                self.journal.write("views", layout.before, texts)

    def _for_other_clones(self, draft: Draft, changeset: Changeset, refused: list[Fact]) -> Texts:
        """The ledger and the quotes, if they change."""
        shared, texts = self.shared, Texts()
        entries = self.archive.marks(changeset.read, changeset.level) | {
            "declined": [fact.id for fact in refused],
            "deleted": [*shared.deletions(), *shared.spans(one for fact in refused for one in fact.evidence[:1])],
            "restored": shared.restored(),
        }
        if any(entries.values()):
            texts[LEDGER] = ledger_with(self.folder, **entries)
        if (quotes := shared.quotes_after(draft)) != self.folder.read(QUOTES):
            texts[QUOTES] = quotes
        return texts

    def _state_after(self, draft: Draft) -> Json:
        """The saved values that this draft changes, by key."""
        save: Json = {}
        if draft.vouched:
            save[self.state.vouched.name] = sorted({*self.state.vouched.get(), *draft.vouched})
        # A fact that went with its source may be learned from another.
        forgotten, learned = self.state.what_was_forgotten(), {id for id, _ in draft.evidence}
        if learned.intersection(forgotten.facts):
            forgotten.facts = [id for id in forgotten.facts if id not in learned]
            save[self.state.forgotten.name] = asdict(forgotten)
        return save

    def waiting(self) -> Changeset | None:
        review = self.state.review.get()
        return Changeset.from_json(review["changeset"]) if review else None
