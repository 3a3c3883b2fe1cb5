"""Removes a fact, a source, a project or a leaked string from everywhere the store holds it."""

import shutil
from dataclasses import asdict

from ...core.changeset import Changeset
from ...core.dates import today
from ...core.markup import stem
from ...core.redact import MARK as REDACTED
from ...core.text import digest
from ..db.damage import SET_ASIDE
from ..db.rewrite import Rewrite, compact, rewrite_all
from ..journal import Texts
from ..notes.folder import LEDGER
from ..notes.forgotten import TOKEN, Forgotten, fingerprint
from ..notes.ledger import LASTING, ledger_with
from ..notes.note import Note
from ..notes.quotes import QUOTES, line_mark, mention_mark, without_quotes
from ..notes.repair import drop_links
from .review import Review
from .target import Target
from .writer import Writer


def forget(writer: Writer, target: Target) -> dict[str, int]:
    """Returns how much was removed."""
    forgotten = _with_target(writer.state.what_was_forgotten(), target)
    names, ids = [source.name for source in target.sources], [fact.id for fact in target.facts]
    waiting = writer.state.review.get()
    with writer.db:
        keys = _remove_passages(writer, target)
        hashes = {*keys, *_shared_hashes(writer, target, forgotten)}
        writer.records.drop_evidence(ids, names)
        if not target.is_repeat:
            writer.state.drop_work_in_progress()
        writer.state.applied.clear()  # before the search, which would take long over their passages' keys
        dropped = writer.state.drop_entries_from(set(names))
        clean = _note_cleaner(forgotten, [*(fact.text for fact in target.facts), *dropped], target)
        # Old versions of the index name a project's notes, and what another clone forgot cannot be looked for.
        if target.project or target.is_news:
            writer.journal.runs.prune(keep=0)
        heeded = _heeded(writer, target, hashes)
        barred = set(heeded["forgot"])
        rewrite_all(writer.db, forgotten.scrub, lambda text: clean(without_quotes(text, barred)))
        writer.state.forgotten.set(asdict(forgotten))
        writer.state.heeded.set(heeded)
        texts = _cleaned_notes(writer.folder.files(), forgotten.scrub, clean) | dict.fromkeys(target.notes)
        counts = {"facts": len(target.facts), "passages": len(keys), "notes": len(texts)}
        texts[LEDGER] = ledger_with(writer.folder, **heeded)
        texts[QUOTES] = without_quotes(writer.folder.read(QUOTES) or "", barred) or None
        writer.journal.record("forget", {}, texts)
    writer.journal.carry_out()
    writer.commit(Changeset(), label="forget")  # writes the index afresh
    writer.state.ledger_heeded.set("")  # or a checkout of the earlier ledger would go unnoticed
    if not target.is_repeat:
        Review(writer).keep_irreplaceable(waiting, forgotten, barred)
        shutil.rmtree(writer.folder.reports, ignore_errors=True)  # pictures and shortened text cannot be searched
        (writer.folder.private / SET_ASIDE).unlink(missing_ok=True)
    compact(writer.db)
    return counts


def _remove_passages(writer: Writer, target: Target) -> list[str]:
    """Returns the keys of those that went, whole or in part."""
    keys = [*target.scrubbed, *(passage.key for passage in writer.archive.passages(target.keys))]
    for source in target.sources:
        keys += writer.archive.remove(source.id)
    writer.archive.remove_passages(target.keys)
    writer.archive.scrub(target.scrubbed, REDACTED)
    return keys


def _heeded(writer: Writer, target: Target, hashes: set[str]) -> dict[str, list[str]]:
    """All that has been forgotten, here or elsewhere, as the ledger will have it."""
    known, ledger = writer.state.heeded.get(), writer.archive.ledger()
    erased = {f"{digest(target.project)}@{today()}"} if target.project and not target.is_pulled else set()
    new = {"forgot": hashes, "erased": erased}
    return {kind: sorted({*known.get(kind, ()), *ledger[kind], *new[kind]}) for kind in LASTING}


def _with_target(known: Forgotten, target: Target) -> Forgotten:
    """What this clone keeps out from now on. A phrase needs no ids, since it finds its facts itself."""
    facts = [] if target.phrase else [fact.id for fact in target.facts if fact.grade or not target.project]
    return Forgotten(known.phrases + target.phrases, known.facts + facts)


def _note_cleaner(forgotten: Forgotten, gone: list[str], target: Target) -> Rewrite:
    """Cleans a note of what is forgotten, and of the generated lines that repeat the start of a text that is gone."""
    starts = [" ".join(text[:100].split()[:12]) for text in gone]
    echoes = Forgotten([fingerprint(start) for start in starts if TOKEN.search(start)])
    removed = set(map(stem, target.notes))

    def clean(text: str) -> str:
        note = Note("", text)
        if target.project and note.page.project == target.project:
            return ""
        drop_links(note, removed)
        repeated = {line for line in note.block() if echoes.scrub(line) != line}
        note.rewrite(lambda line: None if line in repeated else line)
        return forgotten.without(note.text)

    return clean


def _cleaned_notes(files: dict[str, str], rename: Rewrite, clean: Rewrite) -> Texts:
    texts: Texts = {}
    taken = {path.casefold() for path in files}
    for path, text in files.items():
        if path == LEDGER:
            continue
        cleaned = clean(text)
        if rename(path) != path:
            texts[path] = None
            path = _free_path(rename(path), taken)
            taken.add(path.casefold())
        if files.get(path) != cleaned:
            texts[path] = cleaned
    return texts


def _free_path(path: str, taken: set[str]) -> str:
    """Every forgotten word becomes the same word, so two notes may come to have one name."""
    numbered = (f"{stem(path)}-{number}.md" for number in range(2, len(taken) + 2))
    return next(one for one in (path, *numbered) if one.casefold() not in taken)


def _shared_hashes(writer: Writer, target: Target, forgotten: Forgotten) -> list[str]:
    """What the ledger tells other clones to leave out, beside this clone's passages."""
    marks = {line_mark(fact) for fact in target.facts if fact.grade}
    hashes = [*marks, *(source.identity for source in target.sources)]
    hashes += [mention_mark(fact) for fact in target.facts if fact.grade]
    for quote in writer.shared.quotes:  # another clone may hold the passage
        if forgotten.scrub(quote.text) != quote.text or quote.mark in marks:
            hashes.append(quote.evidence.key)
    if target.is_one_fact or " " in target.phrase:  # a single word may be a secret, which an id could confirm
        hashes += [fact.id for fact in target.facts]
    return hashes
