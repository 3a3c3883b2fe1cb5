"""Follows documents as they are added, edited, renamed and removed, also in a clone that has only the notes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from ..core.citations import DEFINITION
from ..core.errors import DreamError, UsageError
from ..core.lines import names_in, parse_line, retag
from ..core.text import digest
from ..core.types import MODEL, Fact, Grade, Json, Passage, Source
from ..memory.store import Document, Note, Store, version_of
from ..sources.documents import read_document
from ..sources.files import name_of
from ..workflow import Workflow
from . import coverage, questions
from .forms import address, description_in, document_of


def take_in(work: Workflow, adding: bool) -> list[list[Passage]]:
    """Archive what is new. Returns each document's unread passages. Unless `adding`, a new set is refused."""
    store, names = work.store, _paths_under_sources(work)

    def read(path: Path, problems: list[str]) -> Iterator[Source]:
        for source in read_document(path, problems):
            source.under = names.get(path, path.name).rpartition("/")[0]
            yield source

    if faults := work.intake.emptied(store, list(names)):  # or it would look as if every document had been deleted
        raise DreamError(f"{faults[0]}. If they are gone for good, use `dream forget` and leave the folder out")
    if not adding and (other := _other_folder(work, names)):
        raise UsageError(
            f"the wiki in {store.path} was built from other documents, such as {other}. To keep these apart, "
            "name another store. To put both in one wiki, name both folders, or use --add"
        )
    if (before := store.state.versions.get()) is None:  # it is kept until the run is applied
        store.state.versions.set(before := {one.name: one.version for one in store.documents.all()})
    unread = {passage.key for passages in work.take_in(read) for passage in passages}
    opened = work.intake.opened
    store.archive.drop_missing(work.intake.roots, set(map(name_of, names)))
    _keep_problems(work, {name_of(path): name for path, name in names.items()}, opened)
    archived, records = store.documents, coverage.records(store)
    renamed = _renamed(store, records)
    records |= {digest(new): records[digest(old)] for old, new in renamed.items() if digest(old) in records}
    if (renamed or opened) and not work.dry_run:
        _rename(store, renamed)
    given, unproven, found = set(map(name_of, names)), _unproven(store), []
    documents = archived.all()
    news = work.report.documents = _news(before, documents, records)
    news |= {new: f"renamed from {old}" for old, new in renamed.items() if old not in before}
    if cited := [name for fact in unproven.get("", []) for name in names_in(fact)]:  # a clone never had these
        removed = _removed(work, documents, records)
        news |= {name: "removed" for name in cited if digest(name) in removed}
    for document in documents:
        record = records.get(digest(document.name))
        if str(document.path) not in given:
            continue
        # After an undo the record still says that it was read, but the file is not new and no fact cites it.
        is_from_elsewhere = not document.is_cited and (str(document.path) in opened or document.name in unproven)
        if record and record.version == document.version and not work.again and is_from_elsewhere:
            archived.set_level(document.name, MODEL)  # the ledger may know it by another name
            continue
        keys = archived.keys(document.name)
        is_reverted = not document.is_cited and unread.isdisjoint(keys)  # the ledger knows every version ever read
        if _has_changed(document, record) and (document.name in unproven or is_reverted):
            archived.set_level(document.name, 0)  # nothing here says which passages gave which facts
            unread.update(keys)
        found.append([key for key in keys if key in unread])
        if found[-1]:
            news.setdefault(document.name, "unchanged, but due to be read")
    archive_descriptions(store)
    work.report.sources_read = sum(map(bool, found))
    return [store.archive.passages(keys) for keys in found if keys]


def _news(before: dict[str, str], documents: list[Document], records: dict[str, coverage.Record]) -> dict[str, str]:
    """Say what has become of each document that differs from its version `before`, or else from its record."""
    names, news = {document.name for document in documents}, {}
    gone = {version: name for name, version in before.items() if name not in names}
    for document in documents:
        if document.name in before:
            if before[document.name] not in ("", document.version):
                news[document.name] = "changed"
        elif document.version in gone:
            news[document.name] = f"renamed from {gone[document.version]}"
            names.add(gone[document.version])
        elif digest(document.name) not in records:
            news[document.name] = "added"
        elif _has_changed(document, records[digest(document.name)]):
            news[document.name] = "changed"
    return news | {name: "removed" for name in before if name not in names}


def _other_folder(work: Workflow, names: dict[Path, str]) -> str:
    """Name one of the wiki's documents, if this run's sources are neither where those were nor those moved."""
    store, roots = work.store, work.intake.roots
    documents, records = store.documents.all(), coverage.records(store)
    folders = {coverage.root_hash(store, folder) for root in roots for folder in (root, *root.parents)}
    is_near = any(one.path.is_relative_to(root) or root.is_relative_to(one.root) for one in documents for root in roots)
    if not (documents or records) or is_near or not folders.isdisjoint(record.root for record in records.values()):
        return ""
    versions = {one.version for one in documents} | {record.version for record in records.values()}
    given = list(map(version_of, _sources_in(names)))
    if 2 * len(versions.intersection(given)) > min(len(versions), len(given)):
        return ""
    if in_place := [one for one in documents if one.path.exists()]:
        return str(in_place[0].path)
    if {*records, *(digest(one.name) for one in documents)} <= set(map(digest, names.values())):  # moved and edited
        return ""
    return documents[0].name if documents else f"those in {coverage.PAGE}"


def _sources_in(files: Iterable[Path]) -> Iterator[Source]:
    for file in files:
        with suppress(ValueError, OSError):  # the run itself reports it
            yield from read_document(file, [])


def without_the_undone(work: Workflow, orphans: list[Fact]) -> list[Fact]:
    """Leave out the facts that an undo put back, for as long as their document holds the update that was undone."""
    undone = work.store.undone_updates()
    kept = [fact for fact in orphans if fact.id in undone.get(document_of(fact, undone), ())]
    if kept:
        stale = ", ".join(sorted({document_of(fact, undone) for fact in kept}))
        work.report.notices.append(f"an update from {stale} was undone, so the old facts stand; --again reads it anew")
    return [fact for fact in orphans if fact not in kept]


def archive_descriptions(store: Store) -> None:
    """Give search, and the next workers, the descriptions that the notes hold now."""
    documents = store.documents
    names = set(documents.names())
    for fact in store.facts():
        description = description_in(fact.text)
        if description and (name := document_of(fact, names)) and store.still_sourced(fact):
            with suppress(ValueError):  # someone has mistyped the date
                day = description.date and date.fromisoformat(description.date).isoformat()
                documents.describe(name, description.title, day, description.parties)


def outdated(work: Workflow, read: set[str]) -> list[Fact]:
    """Facts that came with a clone, and whose document has been removed, or has changed and been `read` anew."""
    store, archived = work.store, work.store.documents
    records, documents, unproven = coverage.records(store), archived.all(), _unproven(store)
    facts = []
    for document in documents:
        record = records.get(digest(document.name))
        may_differ = not record or record.version != document.version
        if document.name in unproven and may_differ and read.issuperset(archived.keys(document.name)):
            facts += unproven[document.name]
    removed = _removed(work, documents, records)
    return facts + [fact for fact in unproven.get("", []) if removed.intersection(map(digest, names_in(fact)))]


def with_rejections(store: Store, rejected: list[str], read: set[str]) -> Json:
    """What to save so that the coverage page counts these rejections, each given as its document's name."""
    archived, records, counts = store.documents, coverage.records(store), Counter(rejected)
    totals = {}
    for name in {passage.source for passage in store.archive.passages(read)}:
        record = records.get(digest(name))
        earlier = record.rejected if record and not read.issuperset(archived.keys(name)) else 0
        totals[digest(name)] = earlier + counts[name]
    return {store.state.rejections.name: totals}


def _paths_under_sources(work: Workflow) -> dict[Path, str]:
    """Where two sources have a file at the same path, both paths start with the source folder's own name."""
    folders = sorted(root for root in work.intake.roots if root.is_dir())
    homes = {file: next(filter(file.is_relative_to, folders), file.parent) for file in work.intake.files()}
    counts = Counter(file.relative_to(home) for file, home in homes.items())
    paths = {}
    for file, home in homes.items():
        path = file.relative_to(home if counts[file.relative_to(home)] == 1 else home.parent)
        paths[file] = name_of(Path(path.as_posix()))
    return paths


def _keep_problems(work: Workflow, names: dict[str, str], opened: set[str]) -> None:
    """A partly read file is reported only when it is opened, so its problems are kept until it changes or goes."""
    slot, scrub = work.store.state.problems, work.store.forgotten.scrub
    fresh: dict[str, list[str]] = {}
    for skipped in work.report.sources_skipped:
        name = names.get(skipped.path, Path(skipped.path).name)
        fresh.setdefault(scrub(skipped.path), [scrub(name)]).append(scrub(skipped.reason))
    slot.set({path: kept for path, kept in slot.get().items() if path not in opened and Path(path).exists()} | fresh)


def _has_changed(document: Document, record: coverage.Record | None) -> bool:
    return record is not None and record.version not in (coverage.UNKNOWN, document.version)


def _unproven(store: Store) -> dict[str, list[Fact]]:
    """The facts whose quotes are on another machine, by document. Those of no archived document are under ""."""
    names, found = set(store.documents.names()), dict[str, list[Fact]]()
    for fact in store.facts():
        if fact.grade == Grade.STATED and not store.evidence(fact.id):
            found.setdefault(document_of(fact, names), []).append(fact)
    return found


def _removed(work: Workflow, documents: list[Document], records: dict[str, coverage.Record]) -> set[str]:
    """The hashed names of documents that were in a folder which this run was given, and are not there now."""
    folders = [root for root in work.intake.roots if root.is_dir()]
    given = {coverage.root_hash(work.store, folder) for folder in folders}
    for document in documents:  # the folder may lie elsewhere on this machine
        record = records.get(digest(document.name))
        if record and document.root in folders and record.version == document.version:
            given.add(record.root)
    files = _paths_under_sources(work)
    unreadable = {name for file, name in files.items() if file.is_file() and file.stat().st_size}
    present = set(map(digest, [*unreadable, *(document.name for document in documents)]))
    return {record.name for record in records.values() if record.root in given} - present


def _renamed(store: Store, records: dict[str, coverage.Record]) -> dict[str, str]:
    """The new name of each document that facts still cite by an old one."""
    archived = store.documents
    documents = archived.all()
    names = {document.name for document in documents}
    newcomers = {one.version: one.name for one in documents if digest(one.name) not in records}
    first_names = {one.first_name: one.name for one in documents if digest(one.first_name) not in records}
    renamed = {}
    for fact in store.facts(history=True):
        if not document_of(fact, names):
            for old in names_in(fact):
                record = records.get(digest(old))
                if new := newcomers.get(record.version) if record else first_names.get(old):
                    renamed[old] = new
    return renamed | archived.renamed()


def _rename(store: Store, renamed: dict[str, str]) -> None:
    """Put the new names in the facts' tags, their evidence and the open questions."""
    _update_citations(store, renamed)
    if renamed:
        log = questions.Questions.of(store).log
        for search in log.values():
            search["sources"] = [renamed.get(name, name) for name in search["sources"]]
        store.state.questions.set(log)
        store.documents.rename_in_evidence(renamed)


def _update_citations(store: Store, renamed: dict[str, str]) -> None:
    """Give the notes' citations these new names, and mend the links that no longer lead anywhere."""
    documents = store.documents.by_name()

    def recited(note: Note, line: str) -> str:
        if found := DEFINITION.match(line):
            label, old, name = found.groups()
            path, mark, page = old.partition("#")
            new = renamed.get(name, name)
            if new in documents and (new != name or not os.path.exists(store.path / unquote(path))):
                path = quote(address(documents[new], store.path)) or path
            return line if (new, path + mark + page) == (name, old) else f'[{label}]: {path}{mark}{page} "{new}"'
        fact = parse_line(line)
        if fact.grade and fact.source not in note.citations.known and (name := document_of(fact, renamed)):
            fact.source = renamed[name] + fact.source.removeprefix(name)
            return retag(line, fact)
        return line

    texts: dict[str, str | None] = {}
    for path, note in store.notes().items():
        before = note.text
        note.rewrite(partial(recited, note))
        if note.text != before:
            texts[path] = note.text
    if texts:
        store.write("rename", texts)
