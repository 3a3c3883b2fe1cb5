"""A folder of Markdown notes. The Markdown is the truth; `.dream/` holds what a reader should not pay for."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import VIEWS
from ..core.changeset import Changeset, Decided, Outcome, Pending
from ..core.dates import moment
from ..core.errors import BusyError, DreamError, UsageError
from ..core.redact import fingerprint
from ..core.types import MORNING_REPORTS, Change, Fact, Flag, Hit, Listing
from ..core.users import is_user_key, user_key
from . import lint
from .db import database
from .db.archive import Archive
from .db.catalog import Catalog
from .db.copy import NoteCopy
from .db.database import is_damage
from .db.documents import Document, Documents
from .db.intake import version_of
from .db.ledger import FORGETS
from .db.projects import project_here
from .db.records import Records
from .db.search_index import SearchIndex
from .db.view import View
from .journal import Texts
from .notes.folder import POLICY, REPORT_NAME, Folder, is_ledger, make_private
from .notes.forgotten import Forgotten
from .notes.note import SCHEMA, Note
from .policy import read_policy
from .recall import context, explain, lessons, meaning, prompt, search
from .recall.audience import Audience
from .recall.context import Context
from .recall.hits import cite, list_hits
from .write import move, review
from .write.admission import Admission
from .write.forget import forget
from .write.redact_again import redact_again
from .write.rejections import undone_mark as undone_mark
from .write.target import DISPOSABLE, Target, find_target, from_ledger
from .write.unfounded import withdrawals
from .write.writer import Writer

__all__ = [
    "DISPOSABLE",
    "SCHEMA",
    "Document",
    "Forgotten",
    "Note",
    "Store",
    "cite",
    "is_damage",
    "is_ledger",
    "list_hits",
    "version_of",
]
REPORTS_KEPT = 30
GUEST = "\0"  # the id of an end user who is not known, and who has no chats


class Store(Catalog):
    """The way in to a store, which threads may share. Its lookups of facts are the Catalog's.

    A pipeline also uses its `archive` of passages, its `documents`, and the `state` that it saves between runs.
    """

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
        self.damage = "" if self.scratch else database.take_notice(self.private)
        if self.damage:
            logging.getLogger(__name__).warning("dream: %s", self.damage)
        super().__init__(db, folder)
        self.read, self.files, self.is_taken = folder.read, folder.files, folder.is_taken
        self.note, self.notes = folder.note, folder.notes
        self._copy = NoteCopy(db, folder)
        self.archive, self.documents, self.state = Archive(self._copy), Documents(db), self._copy.state
        self._catalog = Catalog(db, folder)  # the owner's, which has every user's facts
        self._writer = Writer(self._catalog, self.archive, self._views)
        self.journal = self._writer.journal
        if self.journal.unfinished():
            self._try_lock()

    def close(self) -> None:
        """Close this thread's connection, as Windows needs before the folder can be deleted."""
        self.db.connection.close()

    # Writing

    @cached_property
    def _lock(self) -> Any:
        from filelock import FileLock

        return FileLock(self.private / "lock", timeout=0, mode=0o600)

    @cached_property
    def turnstile(self) -> Any:
        """A lock that writers pass on their way in, so that they wait for a free pass, which holds it."""
        return type(self._lock)(self.private / "turnstile", mode=0o600)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the one writer, and first finish any changeset or forget that is due. A crash releases the lock."""
        if self.scratch:
            raise DreamError(f"the store at {self.path} is read-only")
        try:
            with self.turnstile:
                self._lock.acquire(timeout=1)  # whoever only looks whether it is free has it for a moment
        except TimeoutError:
            raise BusyError(f"another run is writing to {self.path}; try again when it has ended") from None
        try:
            self.journal.carry_out()
            self._copy.refresh()
            if self.state.forget_is_due.get():
                forget(self._writer, from_ledger(self._writer))
            yield
        finally:
            self._lock.release()

    def _try_lock(self) -> None:
        if self.scratch:
            return
        with suppress(DreamError, TimeoutError), self.turnstile.acquire(0), self._lock, self.lock():
            pass  # if a run holds it, that run does what is due

    def refresh(self, user: str | None = None) -> set[str]:
        """Catch up with the Markdown and with any forget that a pull brought, as `NoteCopy.catch_up` describes."""
        outdated = self._copy.catch_up(user)
        if self.state.forget_is_due.get():
            ledger = self._copy.ledger.read()
            if all(ledger[kind] >= self._copy.ledger.seen(kind) for kind in FORGETS):  # an older branch stays clean
                self._try_lock()
        return outdated

    def restore_nights(self, undone_too: bool = False) -> Counter[str]:
        """Apply again the changesets that git has discarded, or else count their sources as unread."""
        if self.scratch:
            return Counter()
        with self.lock():
            if undone_too and self.state.undone:
                self._writer.redream(list(self.state.undone))
            return self._writer.restore_nights()

    def write(self, label: str, texts: Texts) -> None:
        """Replace or delete whole files, as one changeset that can be undone."""
        with self.lock():
            if any(not (path.endswith(".md") or is_ledger(path)) or path.startswith(".dream/") for path in texts):
                raise DreamError("only notes can be written to a store")
            self.journal.write(label, {}, texts)
            self.journal.write("clean", {}, self._copy.ledger.texts())  # a merge may have made a part too large

    def commit(self, changes: Changeset, label: str = "dream") -> Outcome:
        """Write a run's changes, with their evidence and the record of what was read. An undo names it by `label`."""
        with self.lock():
            return self._writer.commit(changes, label=label)

    def hold(self, changes: Changeset, is_shown: bool = True) -> Outcome:
        """Keep a run's changes for review, and show what they would do. `is_shown` says that a person is looking."""
        with self.lock():
            return review.hold(self._writer, changes, is_shown)

    def waiting(self) -> Changeset | None:
        """Return the changeset that waits for review."""
        return review.Review.of(self._writer).changeset or None

    def pending(self, is_shown: bool = True) -> list[Pending]:
        """List the waiting changes with their numbers. If a person sees them, `apply` covers no later ones."""
        self.refresh()
        return review.pending(self._writer, is_shown)

    def apply(self, numbers: list[int] | None = None) -> Outcome:
        """Apply the changes that were shown: all, or those with these numbers, declining the rest."""
        with self.lock():
            return review.apply(self._writer, numbers)

    def approve(self, *numbers: int) -> Outcome:
        """Apply these waiting changes, and leave the others waiting."""
        with self.lock():
            return review.decide(self._writer, numbers, [])

    def decline(self, *numbers: int) -> Outcome:
        """Turn down these waiting changes, and leave the others waiting."""
        with self.lock():
            return review.decide(self._writer, [], numbers)

    def decisions_after(self, step: int) -> list[Decided]:
        """Return what reviews have kept and declined since this step of the journal."""
        return [one for one in (Decided(*saved) for saved in self.state.decisions.get()) if one.step > step]

    def why_no_undo(self) -> str:
        """Return the reason that nothing can be undone now, or "" if something can."""
        step = self.journal.latest_step()
        if self.waiting():
            return "changes are waiting for review; apply or decline them first"
        if step.label == "forget":
            return "a forget is final, and the runs before it can no longer be undone"
        return "" if step.number else "there is nothing to undo"

    def undo(self) -> str:
        """Take back the latest changeset. Its sources still count as read, until `redream`. Returns the diff."""
        with self.lock():
            if reason := self.why_no_undo():
                logging.getLogger(__name__).warning("dream: nothing was undone: %s", reason)
                return ""
            return self._writer.undo(self.journal.latest_step().number)

    def undone_updates(self) -> dict[str, set[str]]:
        """Return the documents that still hold a passage whose run was undone, each with the facts put back then."""
        found: dict[str, set[str]] = {}
        for undo in self.state.undone.values():
            for name in {passage.source for passage in self.archive.passages(undo.get("keys", []))}:
                found.setdefault(name, set()).update(undo["restored"])
        return found

    def redream(self) -> bool:
        """Have the next run read again what was just undone. Returns False if the latest step was not an undo."""
        with self.lock():
            latest = self.journal.latest_step(undone_too=True).number
            undos = [run for run in self.state.undone if int(run) > latest]
            if undos:
                self._writer.redream(undos)
            return bool(undos)

    def forget(self, what: str = "", project: str = "", user: str | None = None) -> dict[str, int]:
        """Remove a source, a fact, any text, a project or an end user from everywhere in the store, for good."""
        with self.lock():
            return forget(self._writer, self.preview_forget(what, project, user))

    def preview_forget(self, what: str = "", project: str = "", user: str | None = None) -> Target:
        """Return what `forget` would remove. Nothing is changed."""
        self.refresh()
        if user is not None and (what or project):
            raise UsageError("forget an end user alone, with no text or project")
        return find_target(self._writer, what, project if user is None else user_key(user))

    def move(self, old: str, new: str) -> str:
        """Rename a project, or merge it into another. Returns the diff."""
        with self.lock():
            return move.by_hand(self._writer, old, new)

    def join_projects(self) -> dict[str, str]:
        """Join the projects that have turned out to be one, or that another clone moved. Returns the new names."""
        if self.scratch:
            return {}
        with self.lock():
            return move.join_found(self._writer)

    def admission(self, named: str = "") -> Admission:
        """Return the gate through which a run's sources pass. `named` is the project that it files under."""
        return Admission(self._writer, named)

    def withdrawals(self) -> list[Change]:
        """Return the changes that move to history what has turned out not to be the team's word."""
        return withdrawals(self._writer)

    def update_policy(self, exclude: Iterable[str] = (), recipes: Iterable[str] = ()) -> None:
        """Add these entries to the policy, and write it in the layout that git can merge."""
        with self.lock():
            policy = read_policy(self.path)
            policy.exclude.update(exclude)
            policy.recipes.update(recipes)
            self.folder.put(POLICY, policy.text().encode())

    def redact_again(self) -> None:
        """Bring all that the store holds up to today's redaction, if that has changed."""
        if not self.scratch and self.state.redaction.get() != fingerprint():
            with self.lock():
                redact_again(self._writer)

    def _views(self) -> list[Listing] | None:
        for page, module in VIEWS.items():
            if self.is_taken(page) or self.state.has(page):
                return import_module(module).build(self)
        return None

    def keep_report(self, suffix: str, text: str, is_visible: bool = False) -> Path:
        """Keep a run's report out of git and from other accounts, with the latest 30 of its kind."""
        folder = self.folder.inside(MORNING_REPORTS) if is_visible else self.reports
        make_private(folder)
        path = folder / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}{suffix}"
        path.touch(0o600)
        path.write_text(text, encoding="utf-8")
        for old in sorted(folder.glob(REPORT_NAME + suffix))[:-REPORTS_KEPT]:
            for file in folder.rglob(f"{old.stem}*{suffix}"):  # with JupyterLab's checkpoint of it
                file.unlink()
        return path

    # Reading

    @property
    def is_wiki(self) -> bool:
        return any(map(self.is_taken, VIEWS))

    @property
    def index_name(self) -> str:
        return self.folder.index_name

    @contextmanager
    def _reading(self, project: str, user: str | None) -> Iterator[set[str]]:
        """Refresh, and then hold the database still. Yields the ids of lines to leave out."""
        with self.db.turn:
            outdated = self.refresh(user_key(user) if user is not None else "" if project else None)
            with self.db.snapshot():
                yield outdated

    def _user(self, project: str | View | None, user: str | None, everyone: bool) -> str | None:
        """Return the end user to read as. In a store that has some, whoever names nobody is a guest."""
        return GUEST if user is None and not project and not everyone and self.has_users() else user

    def facts(self, project: str | View | None = None, history: bool = False, everyone: bool = False) -> list[Fact]:
        """Return one project's facts with the general ones, or else all. A guest gets only the general ones."""
        guest = self._user(project, None, everyone)
        return super().facts(self.view("", guest) if guest else project, history)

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
        everyone: bool = False,
    ) -> list[Hit]:
        """Notes and verbatim sources, best first. The texts together hold at most 4 x `tokens` characters."""
        try:
            days = moment(since)[:10], moment(until, latest=True)[:10]
        except ValueError as error:
            raise UsageError(str(error)) from error
        with self._reading(project, user) as outdated:
            view = self.view(project, self._user(project, user, everyone))
            hits = search.search(SearchIndex(self.db, view, *days, path), query, tokens, within)
            if within != "sources" and not any(days) and not path:
                hits = lessons.put_first(self, query, hits, view, tokens)
        if count_use and not self.scratch:
            Records(self.db).count(search.uses_of(query, hits))
        return [hit for hit in hits if hit.key not in outdated]

    def document_names(self, project: str = "", path: str = "", user: str | None = None) -> list[str]:
        """The documents that a search with this project and path would read."""
        return sorted(row["name"] for row in SearchIndex(self.db, self.view(project, user), path=path).documents())

    def embed(self, model: str = "", progress: Callable[[str, int, int], None] | None = None) -> None:
        """Prepare the new documents for search by meaning, if its extra is installed."""
        meaning.embed_documents(self.documents, model, progress)

    def context(
        self,
        project: str = "",
        limit: str = "mount",
        query: str = "",
        folder: str | Path | None = None,
        user: str | None = None,
        everyone: bool = False,
        task: str = "",
        is_chat: bool = False,
    ) -> str:
        """What to load into every session of one project, or of one end user. `task` adds what bears on it.

        With `is_chat`, the session is a chat, so neither the current folder nor the store's only project is taken.
        Nor is the store's path given, which only a coding agent can open.
        """
        with self._reading(project, user) as outdated:
            named = project or (folder and user is None and project_here(self.db, self.projects(), folder)) or ""
            audience = Audience.at(self, named, folder, self._user(named, user, everyone), outdated, is_chat)
            if query:
                return "\n".join(context.as_lines(audience, prompt.for_prompt(audience, query)))
            return context.at_start(audience, limit, task, with_path=not is_chat).text

    def trusted_notes(self, project: str = "", user: str | None = None) -> dict[str, str]:
        """Return, by the name of their note, all the lines that such a chat's context could hold."""
        with self._reading(project, user) as outdated:
            user = self._user(project, user, False)
            return context.by_note(Audience.at(self, project, None, user, outdated, is_chat=True))

    def candidates_to_share(self) -> list[Fact]:
        """Return the end users' candidates that back no shared line yet, with their evidence, the newest first."""
        lines = [fact for fact in self.tagged(Flag.SHARED) if Flag.MISTAKE not in fact.flags]  # code counted those
        backing = {one.key for fact in lines for one in self.evidence(fact.id)}
        found = explain.with_evidence(self._copy, self._catalog, self.tagged(Flag.CANDIDATE))
        return [fact for fact in found if not backing.issuperset(one.key for one in fact.evidence)]

    def context_of(self, scope: str, user: str = "") -> Context:
        """Return the context and its facts in a project, or with "" a chat. `user` is an end user's key."""
        outdated = self.refresh(user or (scope if is_user_key(scope) else None))
        return context.at_start(Audience(self, View(scope, user) if user else View.of(scope), outdated=outdated))

    def why(self, text: str, project: str = "", user: str | None = None, everyone: bool = False) -> list[Fact]:
        """The facts that hold this text, or else all of its words, current ones first, each with its evidence."""
        with self._reading(project, user) as outdated:
            view = self.view(project, self._user(project, user, everyone))
            facts = explain.find(self._copy, self._catalog, text, view)
        return [fact for fact in facts if fact.id not in outdated]

    def explain(self, text: str, project: str = "", user: str | None = None, everyone: bool = False) -> str:
        """Describe the evidence, history and use of the facts that match, and whether each is in the context."""
        facts = self.why(text, project, user, everyone)
        with self._reading(project, user):
            return explain.describe(self, facts, project, self._user(project, user, everyone))

    def read_note(self, name: str, project: str = "", user: str | None = None, everyone: bool = False) -> str | None:
        """Return a note, or with no name the index. A project or an end user gets only the lines that it may see."""
        with self._reading(project, user):
            view = self.view(project, self._user(project, user, everyone))
            return explain.read_note(self, name, view, self.forgotten)

    def lesson_effects(self) -> list[lessons.Effect]:
        """Return what each lesson did: to how many sessions it was served, and its repeats before and since."""
        self.refresh()
        return lessons.effects(self)

    def lint(self) -> list[lint.Fault]:
        return lint.lint(self.notes(), self.folder.attachments())

    @property
    def forgotten(self) -> Forgotten:
        return self._copy.forgotten()

    def unwanted(self, facts: list[Fact]) -> list[bool]:
        """Say of each fact whether a person has forgotten it or turned it down."""
        rejections, forgotten = self._writer.rejections(), self.forgotten
        return [
            fact.id in forgotten.hashes or forgotten.scrub(fact.text) != fact.text or rejections.includes(fact)
            for fact in facts
        ]
