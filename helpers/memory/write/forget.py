"""Removes a fact, a source, a project or a leaked string from everywhere the store holds it.

One way serves the command, a ledger that a pull brought, and a forget that was cut short.
"""

import os
from datetime import datetime

from ...core.changeset import Changeset
from ...core.markup import stem
from ...core.redact import MARK as REDACTED
from ...core.text import digest
from ..db.database import SET_ASIDE
from ..db.ledger import FORGETS
from ..db.rewrite import compact, rewrite_all
from ..journal import Texts
from ..notes.forgotten import Forgotten
from ..notes.quotes import QUOTES, line_mark, mention_mark, read_quotes
from ..notes.repair import drop_links
from .move import homes_of
from .target import Target
from .unfounded import unbacked
from .writer import Writer


def forget(writer: Writer, target: Target) -> dict[str, int]:
    """Remove the target, and return how much went."""
    state, archive, ledger = writer.state, writer.archive, writer.ledger.read()
    names = [source.name for source in target.sources]
    if target.is_new:  # these cannot be searched, and they go first so that a kill leaves no copy behind
        for file in (*writer.folder.disposable_files(), writer.folder.private / SET_ASIDE):
            file.unlink(missing_ok=True)
    with writer.db:
        state.forget_is_due.set(True)
        state.watched.set({})
        if target.is_new:
            state.drop_work_in_progress()
            writer.journal.prune(keep=0)
        keys = [*target.scrubbed, *archive.remove_passages(target.keys)]
        keys += [key for source in target.sources for key in archive.remove(source.id)]
        paths = {str(source.path) for source in target.sources if source.path.is_absolute()}  # one may name its user
        gone = [[path] for path in paths if not os.path.exists(path)]
        writer.db.executemany("DELETE FROM files WHERE path = ? AND path NOT IN (SELECT path FROM holds)", gone)
        state.named_notes.set(sorted(set(state.named_notes.get()) - paths))
        archive.scrub(target.scrubbed, REDACTED)
        writer.records.drop_evidence([fact.id for fact in target.facts], names)
        if questions := state.questions.get():
            state.questions.set({text: one for text, one in questions.items() if set(one["sources"]).isdisjoint(names)})
        phrases = state.forgotten.get().get("phrases", []) + target.phrases
        if target.phrases:
            rewrite_all(writer.db, Forgotten(target.phrases).scrub)
        state.forgotten.set({"phrases": phrases})
        now = datetime.now().astimezone().isoformat()
        writer.ledger.remember({kind: ledger[kind] for kind in FORGETS})
        writer.ledger.remember({"forgot": [*keys, *_hashes(writer, target)]})
        if target.project:  # other clones may still know it by an earlier name
            name = digest(target.project)
            earlier = [old for old, (new, _) in homes_of(ledger["moved"]).items() if new == name]
            writer.ledger.remember({"erased": [f"{one}@{now}" for one in (name, *earlier)]})
        texts = _cleaned_notes(writer, target)
        writer.journal.record("forget" if target.is_new else "clean", {}, texts | writer.ledger.texts())
    writer.journal.carry_out()
    writer.commit(Changeset(unbacked(writer.catalog)), label="clean")  # also writes the index and the quotes afresh
    _clean_synced_copies(writer)
    compact(writer.db)
    state.forget_is_due.set(False)
    return {"facts": len(target.facts), "passages": len(keys), "notes": len(texts)}


def _hashes(writer: Writer, target: Target) -> list[str]:
    """Return what the ledger tells other clones to leave out, beside this clone's passages."""
    tagged, phrases = [fact for fact in target.facts if fact.grade], Forgotten(target.phrases)
    marks = set(map(line_mark, tagged))
    hashes = [*marks, *map(mention_mark, tagged), *(source.identity for source in target.sources)]
    for quote in read_quotes(writer.folder.read(QUOTES)):  # another clone may hold the passage
        if quote.mark in marks or phrases.is_in(quote):
            hashes.append(quote.evidence.key)
    if target.is_one_fact or " " in target.phrase:  # a single word may be a secret, which an id could confirm
        hashes += [fact.id for fact in target.facts]
    return hashes


def _cleaned_notes(writer: Writer, target: Target) -> Texts:
    """Return the notes that change. One whose name held a forgotten word gets another."""
    forgotten, notes = writer.copy.forgotten(), writer.folder.notes()
    texts: Texts = dict.fromkeys(target.notes)
    taken, removed = {path.casefold() for path in notes}, set(map(stem, target.notes))
    for path in sorted(notes.keys() - target.notes):
        note, before, name = notes[path], notes[path].text, forgotten.scrub(path)
        drop_links(note, removed)
        if name != path:
            numbered = (f"{stem(name)}-{number}.md" for number in range(2, len(taken) + 2))
            name = next(one for one in (name, *numbered) if one.casefold() not in taken)
            taken.add(name.casefold())
            texts[path] = None
        if (text := forgotten.without(note.text)) != before or name != path:
            texts[name] = text
    return texts


def _clean_synced_copies(writer: Writer) -> None:
    """Leave in each note's last synced text only the lines that the note still has."""
    for store_id in writer.state.synced.get():
        bases = writer.state.sync_bases(store_id)
        for key, base in bases.items():
            now = set((writer.folder.read(base["path"]) or "").split("\n"))
            kept = [line for line in (base["text"] or "").split("\n") if line in now]
            bases[key] = base | {"text": "\n".join(kept) or None}
