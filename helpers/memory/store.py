"""A folder of Markdown notes. The Markdown is the truth; `.dream/` holds what a reader should not pay for."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.changeset import Changeset, Outcome
from ..core.dates import moment
from ..core.errors import BusyError, DreamError, UsageError
from ..core.types import Fact, Hit
from . import lint
from .db import damage, database
from .db.archive import Archive
from .db.catalog import Catalog
from .db.records import Records
from .db.runs import Runs
from .db.search_index import SearchIndex
from .db.state import State
from .db.vectors import Vectors
from .journal import Journal, Texts
from .notes.folder import LEDGER, Folder
from .notes.forgotten import Forgotten
from .notes.note import Note
from .recall import context, lessons, meaning, prompt, search
from .recall.audience import Audience
from .recall.why import why
from .write import catch_up, move, redact_again
from .write.forget import forget
from .write.review import Pending, Review
from .write.separate import separate
from .write.target import Target, find_target
from .write.writer import Writer

REPORTS_KEPT = 30


class Store(Catalog):
    """The way in to a store. It joins the parts and holds the lock; its lookups of facts are the Catalog's."""

    def __init__(self, path: str | Path, create: bool = False, scratch: bool = False, verify: bool = False) -> None:
        """With `scratch`, or in a folder that cannot be written, everything but the notes is a throwaway copy.

        With `verify`, the whole database is checked for damage.
        """
        self.path = Path(path).expanduser().resolve()
        if not self.path.is_dir() and (self.path.exists() or not (create or scratch)):
            raise UsageError(f"there is no store at {self.path}")
        folder = Folder(self.path)
        self.private, self.reports = folder.private, folder.reports
        self.scratch = scratch or not folder.prepare()
        db = database.connect(self.private / "memory.db", self.scratch, verify=verify)
        self.damage = "" if self.scratch else damage.take_notice(self.private)
        if self.damage:
            logging.getLogger(__name__).warning("dream: %s", self.damage)
        super().__init__(db, folder)
        self.catalog = Catalog(db, folder)  # for the parts below, whose `refresh` must not take the lock
        self.state = State(db)
        self.records = Records(db)
        self.archive = Archive(db, folder, self.state)
        self.journal = Journal(folder, Runs(db), self.catalog, self.state)
        self.writer = Writer(db, folder, self.catalog, self.records, self.archive, self.state, self.journal)
        self.review = Review(self.writer)
        with suppress(DreamError):  # a newer release's ledger stops only a write
            catch_up.start_heeding(self.writer)
        if self.journal.runs.unfinished() and not self.scratch:
            with suppress(DreamError), self.lock():  # if a run holds the lock, it is finishing the job itself
                pass

    # Writing

    @cached_property
    def _lock(self) -> Any:
        from filelock import FileLock

        return FileLock(self.private / "lock", timeout=0, mode=0o600)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One writer at a time; the system releases it after a crash. Finishes any changeset that was cut short."""
        if self.scratch:
            raise DreamError(f"the store at {self.path} is read-only")
        try:
            self._lock.acquire()
        except TimeoutError:
            raise BusyError(f"another run is writing to {self.path}") from None
        try:
            self.journal.carry_out()
            self.catalog.refresh()
            catch_up.heed_forgets(self.writer)
            yield
        finally:
            self._lock.release()

    def refresh(self, ours: Collection[str] = ()) -> None:
        """Catch up with the Markdown, and with any forget that a pull has brought."""
        super().refresh(ours)
        with suppress(DreamError):  # if a run holds the lock, it does so itself
            if not self.scratch and catch_up.has_pulled(self.writer):
                with self.lock():  # taking it does the forgetting
                    pass

    def restore_nights(self) -> Counter[str]:
        """Apply again the changesets that git has discarded, or else count their sources as unread."""
        if self.scratch:
            return Counter()
        with self.lock():
            return catch_up.restore_nights(self.writer)

    def write(self, label: str, texts: Texts) -> None:
        """Replace or delete whole files, as one changeset that can be undone."""
        with self.lock():
            if any(not path.endswith(".md") and path != LEDGER or path.startswith(".dream/") for path in texts):
                raise DreamError("only notes can be written to a store")
            self.journal.write(label, {}, texts)

    def commit(self, changes: Changeset) -> Outcome:
        """Write a run's changes, with their evidence and the record of what was read."""
        with self.lock():
            return self.writer.commit(changes)

    def hold(self, changes: Changeset, is_shown: bool = True) -> Outcome:
        """Keep a run's changes for review, and show what they would do. `is_shown` says that a person is looking."""
        with self.lock():
            return self.review.hold(changes, is_shown)

    def waiting(self) -> Changeset | None:
        """The changeset that waits for review."""
        return self.writer.waiting()

    def pending(self) -> list[Pending]:
        """The waiting changes with their numbers, to show to a person. `apply` then covers these and no later ones."""
        self.refresh()
        pending = self.review.pending()
        self.review.mark_shown([change.number for change in pending])
        return pending

    def apply(self, numbers: list[int] | None = None) -> Outcome:
        """Apply the changes that were shown: all, or those with these numbers, declining the rest."""
        with self.lock():
            return self.review.apply(numbers)

    def approve(self, *numbers: int) -> Outcome:
        """Apply these waiting changes, and leave the others waiting."""
        with self.lock():
            return self.review.decide(numbers, [])

    def decline(self, *numbers: int) -> Outcome:
        """Refuse these waiting changes for good, and leave the others waiting."""
        with self.lock():
            return self.review.decide([], numbers)

    def undo(self) -> str:
        """Take back the latest changeset. Its sources still count as read, until `redream`. Returns the diff."""
        with self.lock(), self.archive.undoing(), self.writer.undone.undoing():
            diff = self.journal.undo()
            self.writer.shared.note_ledger()
            self.writer.rebuild_views()
            return diff

    def redream(self) -> None:
        """Have the next run read the sources of the changesets that were undone, and no others again."""
        with self.lock():
            self.archive.reopen_undone()
            self.writer.undone.marks.set({})

    def forget(self, what: str = "", project: str = "", user: str | None = None) -> dict[str, int]:
        """Remove a source, a fact, any text, a project or an end user from everywhere in the store, for good."""
        with self.lock():
            return forget(self.writer, self.preview_forget(what, project, user))

    def preview_forget(self, what: str = "", project: str = "", user: str | None = None) -> Target:
        """What `forget` would remove. Nothing is changed."""
        self.refresh()
        if user is not None and (what or project):
            raise UsageError("forget an end user alone, with no text or project")
        return find_target(self.writer, what, project if user is None else self.user_named(user))

    def move(self, old: str, new: str) -> str:
        """Rename a project, or merge it into another. Returns the diff."""
        with self.lock():
            return move.by_hand(self.writer, old, new)

    def join_projects(self) -> dict[str, str]:
        """Join the projects that have turned out to be one, or that another clone moved. Returns the new names."""
        if self.scratch:
            return {}
        with self.lock():
            return move.join_found(self.writer)

    def separate_users(self) -> None:
        """Give their users the chats' facts that were written as general ones."""
        if not self.scratch:
            with self.lock():
                separate(self.writer)

    def redact_again(self) -> None:
        """Bring all that the store holds up to today's redaction, if that has changed."""
        if not self.scratch and redact_again.is_due(self.writer):
            with self.lock():
                redact_again.redact_again(self.writer)

    def keep_report(self, suffix: str, text: str) -> Path:
        """Keep a run's report privately, with the latest 30 of its kind."""
        self.reports.mkdir(0o700, exist_ok=True)
        path = self.reports / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}{suffix}"
        path.touch(0o600)
        path.write_text(text, encoding="utf-8")
        for old in sorted(self.reports.glob(f"*{suffix}"))[:-REPORTS_KEPT]:
            old.unlink()
        return path

    # Files

    @property
    def index_name(self) -> str:
        return self.folder.index_name

    def is_taken(self, path: str) -> bool:
        return self.folder.is_taken(path)

    def read(self, path: str) -> str | None:
        return self.folder.read(path)

    def files(self) -> dict[str, str]:
        """Everything that travels: the notes, the index and the ledger."""
        return self.folder.files()

    def notes(self) -> dict[str, Note]:
        return self.folder.notes()

    # Reading

    def search(
        self,
        query: str,
        tokens: int = 2000,
        project: str = "",
        since: str = "",
        until: str = "",
        within: str = "both",
        count_use: bool = True,
        path: str = "",
        user: str | None = None,
    ) -> list[Hit]:
        """Notes and verbatim sources, best first. The texts together hold at most 4 x `tokens` characters."""
        self.refresh()
        try:
            days = moment(since)[:10], moment(until, latest=True)[:10]
        except ValueError as error:
            raise UsageError(str(error)) from error
        view = self.view(project, user)
        hits = search.search(SearchIndex(self.db, view, *days, path), query, tokens, within)
        if within != "sources" and not any(days) and not path:
            hits = lessons.put_first(self.catalog, query, hits, view, tokens)
        if count_use:
            self.records.count(search.uses_of(query, hits))
        return hits

    def document_names(self, project: str = "", path: str = "", user: str | None = None) -> list[str]:
        """The documents that a search with this project and path would read."""
        return sorted(row["name"] for row in SearchIndex(self.db, self.view(project, user), path=path).documents())

    def embed(self, model: str = "", progress: Callable[[str, int, int], None] | None = None) -> None:
        """Prepare the new documents for search by meaning, if its extra is installed."""
        meaning.embed_documents(Vectors(self.db), model, progress)

    def context(
        self,
        project: str = "",
        limit: str = "mount",
        query: str = "",
        folder: str | Path | None = None,
        user: str | None = None,
    ) -> str:
        """What to load into every session of one project, or of one end user."""
        self.refresh()
        audience = Audience.at(self.catalog, project, folder, user)
        if query:
            return "\n".join(context.as_lines(audience, prompt.for_prompt(audience, query)))
        return context.at_start(audience, limit).text

    def why(self, text: str, project: str = "", user: str | None = None) -> list[Fact]:
        """The facts that hold this text, or else all of its words, current ones first, each with its evidence."""
        self.refresh()
        view = self.view(project, user)
        facts = why(self.catalog, text, view)
        # An end user sees the general facts, but not the words of the people who gave them.
        self.writer.shared.add_quotes([fact for fact in facts if user is None or (view and fact.project == view.own)])
        return facts

    def lint(self) -> list[lint.Fault]:
        return lint.lint(self.notes(), self.folder.attachments())

    @property
    def forgotten(self) -> Forgotten:
        return self.state.what_was_forgotten()

    def unwanted(self, facts: list[Fact]) -> list[bool]:
        """For each fact: was it forgotten or declined, or deleted by hand after it was said?"""
        ledger, scrub = self.archive.ledger(), self.forgotten.scrub
        barred = ledger["forgot"] | ledger["declined"]
        deleted = self.writer.shared.were_deleted(facts)
        return [
            is_deleted or fact.id in barred or scrub(fact.text) != fact.text or self.was_refused(fact)
            for fact, is_deleted in zip(facts, deleted, strict=True)
        ]
