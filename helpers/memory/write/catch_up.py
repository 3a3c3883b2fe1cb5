"""Brings `.dream/` into step with a ledger that git has changed: by a pull, a checkout or a change of branch."""

from collections import Counter
from dataclasses import asdict

from ...core.changeset import Changeset
from ...core.lines import DISPUTE, RETIRED, last_day
from ...core.text import digest
from ...core.types import Fact
from ..notes.ledger import LASTING, ledger_hash
from ..notes.quotes import QUOTES, line_mark, mention_mark, without_quotes
from .forget import forget
from .target import Target, whole_project
from .writer import Writer


def start_heeding(writer: Writer) -> None:
    """In a new clone, or a store from an earlier release, what the ledger has forgotten is not news."""
    if not writer.state.heeded.get():
        ledger = writer.archive.ledger()
        writer.state.heeded.set({kind: sorted(ledger[kind]) for kind in LASTING})


def has_pulled(writer: Writer) -> bool:
    """Whether the ledger may bring a forget. An older branch does not, and a search must leave that clean."""
    ledger, heeded = writer.archive.ledger(), writer.state.heeded.get()
    may_bring = any(ledger[kind] for kind in LASTING) and all(ledger[kind] >= set(heeded[kind]) for kind in heeded)
    return may_bring and writer.state.ledger_heeded.get() != _stamp(writer)  # last, since it scans the folder


def heed_forgets(writer: Writer) -> None:
    """Forget what another clone has forgotten, and forget again whatever a merge or a checkout brought back."""
    if writer.state.ledger_heeded.get() == _stamp(writer):
        return
    start_heeding(writer)
    ledger, heeded = writer.archive.ledger(), writer.state.heeded.get()
    if any(ledger[kind] or heeded[kind] for kind in LASTING):
        barred, news = ledger["forgot"].union(heeded["forgot"]), ledger["forgot"].difference(heeded["forgot"])
        _allow_relearned(writer, barred)
        erased = ledger["erased"].difference(heeded["erased"])
        for target in _erased_projects(writer, erased):
            forget(writer, target)
        target = _barred(writer, barred, news)
        is_behind = any(ledger[kind] != set(heeded[kind]) for kind in LASTING)
        if is_behind or target.facts or _holds_forgotten(writer, barred):
            target.is_pulled, target.is_news = True, bool(news or erased)
            forget(writer, target)
    writer.state.ledger_heeded.set(_stamp(writer))


def _stamp(writer: Writer) -> str:
    """It changes with the notes too, since a merge with someone's hand edit leaves the ledger as it was."""
    return digest(ledger_hash(writer.folder), *map(":".join, sorted(writer.folder.stamps().items())))


def _allow_relearned(writer: Writer, barred: set[str]) -> None:
    """A fact that went with its source may since have been learned from another, in another clone."""
    forgotten = writer.state.what_was_forgotten()
    facts = writer.catalog.facts(history=True) if forgotten.facts else []
    relearned = {fact.id for fact in facts if barred.isdisjoint([fact.id, line_mark(fact)])}
    if relearned.intersection(forgotten.facts):
        forgotten.facts = [id for id in forgotten.facts if id not in relearned]
        writer.state.forgotten.set(asdict(forgotten))


def _barred(writer: Writer, barred: set[str], news: set[str]) -> Target:
    """The lines that these hashes name, and the sources and passages that the new ones name."""
    everything = writer.catalog.facts(history=True)
    facts = [
        fact
        for fact in everything
        if fact.id in news or (fact.grade and not barred.isdisjoint([fact.id, line_mark(fact)]))
    ]
    facts += [fact for fact in _only_mentioned(writer, everything) if mention_mark(fact) in barred]
    sources = [source for source in writer.archive.held() if source.identity in news]
    quoted = {evidence.key for id in news for evidence in writer.catalog.evidence(id)}
    return Target(sources, facts, keys=sorted(news | quoted))


def _only_mentioned(writer: Writer, everything: list[Fact]) -> list[Fact]:
    """The facts that history or a conflict names, and that have no line of their own."""
    present, mentioned = {fact.id for fact in everything}, []
    for note in writer.folder.notes().values():
        for line, _ in note.prose():
            retired, dispute = RETIRED.search(line), DISPUTE.match(line)
            texts = [retired[3]] if retired else dispute.groups() if dispute else []
            mentioned += [Fact(text.strip(), note.page.project) for text in texts if text]
    return [fact for fact in mentioned if fact.id not in present]


def _holds_forgotten(writer: Writer, barred: set[str]) -> bool:
    """Whether a forgotten quote or phrase is back in the files that travel."""
    quotes, forgotten = writer.shared.quotes, writer.state.what_was_forgotten()
    if any(quote.mark in barred or quote.evidence.key in barred for quote in quotes):
        return True
    notes = writer.folder.notes().values() if forgotten.phrases else ()
    return any(forgotten.scrub(one.text) != one.text for one in (*quotes, *notes))


def _erased_projects(writer: Writer, entries: set[str]) -> list[Target]:
    """What this clone has of each erased project, up to the day of its erasure."""
    days = dict(entry.partition("@")[::2] for entry in sorted(entries))
    names = {page.project for page in writer.catalog.pages().values()} | writer.archive.project_names()
    targets = []
    for name in sorted(name for name in names if digest(name) in days):
        target, day = whole_project(writer, name), days[digest(name)]
        later = {fact.note for fact in target.facts if last_day(fact) > day}
        target.facts = [fact for fact in target.facts if last_day(fact) <= day]
        target.notes = [path for path in target.notes if path not in later]
        target.sources = [source for source in target.sources if writer.archive.first_day(source.id) <= day]
        target.project = "" if later else name
        target.is_pulled = target.is_news = True
        targets.append(target)
    return targets


def restore_nights(writer: Writer) -> Counter[str]:
    """The ledger says what was read. What it has lost is applied again from the journal, or else is unread again."""
    keys = writer.archive.rewind_to_ledger()
    counts: Counter[str] = Counter()
    if not keys:
        return counts
    quotes = writer.folder.read(QUOTES) or ""
    if (kept := without_quotes(quotes, keys)) != quotes:  # their lines went with the night; nobody deleted them
        writer.journal.write("restore", {}, {QUOTES: kept})
    for run, saved in list(writer.state.applied.items()):
        night = Changeset.from_json(saved)
        if writer.archive.still_unread(night.read, night.level) & keys:
            counts += writer.commit(night).counts
            del writer.state.applied[run]
    return counts
