"""Works out what a request to forget means, and what would go. Nothing is changed here."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import DreamError, UsageError
from ...core.lines import names_in
from ...core.text import digest, words
from ...core.types import LOST_PROJECT, Fact, Flag, Grade
from ...core.users import is_user_key, user_key
from ..db.archive import Held
from ..db.catalog import Catalog
from ..db.database import SET_ASIDE
from ..db.ledger import FORGETS
from ..db.rewrite import holds
from ..notes.forgotten import MARK, TOKEN, Forgotten, fingerprint, spellings
from ..notes.items import BEGIN, DIVIDER
from ..notes.quotes import QUOTES, read_quotes
from .writer import Writer

DISPOSABLE = "all reports, saved replies, waiting changes and undo history"
HEAD = 1 << 20  # bytes of a subagent's file in which its session is looked for
# Without these, a note's facts would lose their project, their grade or their place in history.
_FRAME = (*Grade, *Flag, BEGIN, DIVIDER, "metadata", "project", "source", "superseded", "withdrawn", "undated")


@dataclass
class Target:
    """What is to be forgotten. Printing it gives the preview."""

    sources: list[Held] = field(default_factory=list)  # these go whole
    facts: list[Fact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # these go whole
    project: str = ""
    phrase: str = ""
    is_one_fact: bool = False
    phrases: list[list] = field(default_factory=list)  # fingerprints of text that goes wherever it stands
    scrubbed: dict[str, Forgotten] = field(default_factory=dict)  # what each passage loses, by key
    edited: list[str] = field(default_factory=list)  # the notes that lose only some lines or words
    keys: list[str] = field(default_factory=list)  # single passages that go whole
    is_new: bool = True  # False if it was all forgotten here before, and has only come back

    def __str__(self) -> str:
        names = sorted({source.name for source in self.sources})
        lines = [f"fact in {fact.note}: {fact.text}" for fact in self.facts]
        lines += [f"whole source: {name}" for name in names]
        lines += [f"whole note: {path}" for path in self.notes]
        lines += [f"part of note: {path}" for path in self.edited]
        if self.scrubbed:
            lines.append(f"part of {len(self.scrubbed)} passages")
        return "\n".join([*lines, f"copies in .dream/, and {DISPOSABLE}"])


def find_target(writer: Writer, what: str, project: str) -> Target:
    """`what` is a source's name or path, a fact's id, or any text. `project` is erased whole."""
    if bool(what) == bool(project):
        raise UsageError("name one thing to forget: a source, a fact's id or some text, or else a project")
    target = _whole_project(writer, project) if project else _named(writer, what) or _phrase(writer, what)
    target.phrases += [fingerprint(text) for text in _telling_descriptions(writer.catalog, target)]
    target.scrubbed = _passages(writer, target)
    forgotten = Forgotten(target.phrases, {fact.id for fact in target.facts})
    for path, note in writer.folder.notes().items():
        if path not in target.notes and (forgotten.found_in(note.text) or forgotten.scrub(path) != path):
            target.edited.append(path)
    if target.phrase and not (target.edited or target.scrubbed or _may_be_elsewhere(writer, forgotten)):
        raise DreamError("nothing in this store matches, so nothing was changed")
    return target


def from_ledger(writer: Writer) -> Target:
    """Return what the store still holds of all that has been forgotten, here or in another clone."""
    ledger, forgotten = writer.ledger.read(), writer.copy.forgotten()
    hashes, erasures = (ledger[kind] - writer.ledger.seen(kind) for kind in FORGETS)
    newly_erased = {entry.partition("@")[0] for entry in erasures}
    target = Target(is_new=bool(hashes or erasures))
    for source in writer.archive.held():
        is_new = digest(source.project) in newly_erased
        # Another repository may come to have an erased project's name, but no one else has an erased user's key.
        is_erased = forgotten.covers_session(source.project, source.began) and (is_new or is_user_key(source.project))
        if source.identity in hashes or is_erased or (is_new and not source.began):
            target.sources.append(source)
    emptied = {source.project for source in target.sources}
    for path, note in writer.folder.notes().items():
        facts = [fact for _, fact in note.facts()]
        gone = list(filter(forgotten.covers, facts))
        target.facts += gone
        is_erased_note = digest(note.page.project) in forgotten.erased and bool(gone or note.page.project in emptied)
        if is_erased_note and not any(fact.grade and fact not in gone for fact in facts):
            target.notes.append(path)
    target.keys = sorted(hashes.union(evidence.key for id in hashes for evidence in writer.catalog.evidence(id)))
    return target


def _whole_project(writer: Writer, name: str) -> Target:
    catalog, pages = writer.catalog, writer.catalog.pages()
    sources = [source for source in writer.archive.held() if source.project == name]
    unfiled = {fact.id for fact in catalog.unfiled() if fact.who and user_key(fact.who) == name}
    notes = [path for path, page in pages.items() if page.project == name]
    lost = [path for path, page in pages.items() if page.project == LOST_PROJECT]
    notes += [path for path in lost if f"({name})" in writer.folder.note(path).text]
    if not (sources or unfiled or notes or digest(name) in writer.copy.forgotten().erased):
        if is_user_key(name):
            raise DreamError("this store holds nothing of that user; ids are exact")
        return _whole_project(writer, catalog.project_named(name))
    names = {source.name for source in sources}
    facts = []
    for fact in catalog.facts(history=True):
        may_be_namesakes = fact.project and not catalog.evidence(fact.id)  # another clone's source has the same name
        if fact.project == name or fact.id in unfiled or (not may_be_namesakes and _rests_on(catalog, fact, names)):
            facts.append(fact)
    return Target(sources, facts, notes, project=name)


def _named(writer: Writer, what: str) -> Target | None:
    catalog, sources = writer.catalog, _sources(what, writer.archive.held())
    names = {source.name for source in sources}
    is_word = len(what) > 3 and what.isalpha()
    if what in names and is_word and writer.archive.mentions(what, outside=[source.id for source in sources]):
        raise UsageError(f"{what!r} is both a source and a word in others; forget the source by its path first")
    everything = catalog.facts(history=True)
    names = names or {what, *_documents_cited(what, everything)}
    facts = [fact for fact in everything if fact.id == what or _rests_on(catalog, fact, names)]
    if sources:  # another clone may have a namesake, in another project or of another user
        scopes = {"", *(source.project for source in sources)}
        facts = [fact for fact in facts if fact.project in scopes or catalog.evidence(fact.id)]
    if not sources and not facts:
        return None
    is_one_fact = any(fact.id == what for fact in facts)
    return Target(sources, facts, [] if is_one_fact else _emptied_pages(catalog, facts), is_one_fact=is_one_fact)


def _phrase(writer: Writer, what: str) -> Target:
    shortest = 4 if what.isascii() else 2
    if len("".join(TOKEN.findall(what))) < shortest or not words(what) or what in MARK:
        raise UsageError("give at least four letters or digits to forget, and more than common words")
    if os.sep in what and os.path.exists(what):
        raise UsageError(f"nothing in this store was read from {what}")
    distinct = {tuple(TOKEN.findall(one.lower())): one for one in spellings(what)}
    phrase = Forgotten([fingerprint(one) for tokens, one in distinct.items() if tokens])
    for project in writer.catalog.scopes():
        if phrase.scrub(project) != project:
            raise UsageError(
                f"this is in the name of {project}; first erase that with `dream forget --project` or `--user`, "
                "or rename a project with `dream move`"
            )
    tagged = [fact for fact in writer.catalog.facts(history=True) if fact.grade]
    facts = [fact for fact in tagged if phrase.covers(fact)]
    gone = {fact.id for fact in facts}
    frame = {*_FRAME, *(fact.time for fact in tagged if fact.id not in gone)}
    if any(phrase.scrub(text) != text for text in frame):
        raise UsageError("the notes need this in their own dates or layout; give more of the text, or a fact's id")
    return Target(facts=facts, phrase=what, phrases=phrase.phrases)


def _may_be_elsewhere(writer: Writer, forgotten: Forgotten) -> bool:
    """Whether a report, a quote or the database holds it, or a copy that cannot be searched from here may."""
    if writer.state.synced.get() or (writer.folder.private / SET_ASIDE).exists():
        return True
    texts = [file.read_text("utf-8", "replace") for file in writer.folder.disposable_files()]
    texts += [quote.text for quote in read_quotes(writer.folder.read(QUOTES))]
    return any(forgotten.scrub(text) != text for text in texts) or holds(writer.db, forgotten.scrub)


def _sources(what: str, held: list[Held]) -> list[Held]:
    """The sources with this name, file name, path or folder, and their subagents."""
    is_path = os.sep in what and what.strip("./\\~") and len(what) < 250  # a bare word is never taken for a folder
    place = Path(what).expanduser().resolve() if is_path else None

    def is_meant(source: Held) -> bool:
        if what in (source.name, source.path.name) or (what == source.path.stem and len(what) > 30):
            return True
        return place is not None and source.path.is_relative_to(place)

    sessions = {source.path for source in held if is_meant(source)}
    return [source for source in held if is_meant(source) or _is_subagent(source.path, sessions)]


def _is_subagent(file: Path, sessions: set[Path]) -> bool:
    """Claude Code keeps a subagent below its session's folder. Older versions put it beside, and name the session."""
    for folder in file.parents:
        if folder.name == "subagents" and Path(f"{folder.parent}.jsonl") in sessions:
            return True
    beside = [session.stem for session in sessions if session.parent == file.parent]
    if beside and file.name.startswith("agent-"):
        with suppress(OSError), file.open("rb") as log:
            head = log.read(HEAD).replace(b'": "', b'":"')
            return any(f'"sessionId":"{name}"'.encode() in head for name in beside)
    return False


def _rests_on(catalog: Catalog, fact: Fact, names: set[str]) -> bool:
    """A fact from another clone has only its tag to go by."""
    cited = {evidence.source for evidence in catalog.evidence(fact.id)}
    return bool(fact.grade) and (cited <= names if cited else not names.isdisjoint(names_in(fact)))


def _documents_cited(what: str, facts: list[Fact]) -> set[str]:
    """The documents with this file name that facts cite. A clone may not hold them."""
    names = (name for fact in facts if fact.grade == Grade.STATED for name in names_in(fact))
    return {name for name in names if name.endswith(f"/{what}")}


def _emptied_pages(catalog: Catalog, facts: list[Fact]) -> list[str]:
    """A document's own page gives its name, title and parties, so it goes with its last line."""
    ids, pages = {fact.id for fact in facts}, catalog.pages()
    left = {fact.note for fact in catalog.facts(history=True) if fact.id not in ids}
    return sorted(path for path in {fact.note for fact in facts} - left if pages[path].topic == "documents")


def _telling_descriptions(catalog: Catalog, target: Target) -> list[str]:
    """Descriptions that we wrote, and that repeat words which only the forgotten facts had."""
    ids, pages = {fact.id for fact in target.facts}, catalog.pages()
    gone = [fact for fact in target.facts if fact.note not in target.notes]
    others = [fact.text for fact in catalog.facts(history=True) if fact.id not in ids]
    private = {word for fact in gone if Flag.RULE_PICKED not in fact.flags for word in words(fact.text)}
    private -= set(words(" ".join([*others, *pages])))
    described = {pages[fact.note].description for fact in gone}
    return [
        text for text in described if len(words(text)) > 2 and private & set(words(text)) and catalog.is_generated(text)
    ]


def _passages(writer: Writer, target: Target) -> dict[str, Forgotten]:
    """The passages that stay but lose a phrase or a fact's quote."""
    quotes = defaultdict(list)
    for fact in target.facts:
        # A phrase that is most of a fact stands for the fact, so the words that it rested on go too.
        if not target.phrase or 2 * len(words(target.phrase)) >= len(words(fact.text)):
            for evidence in writer.catalog.evidence(fact.id):
                if TOKEN.search(evidence.quote):
                    quotes[evidence.key].append(fingerprint(evidence.quote))
    echoes = {fact.project: [fingerprint(fact.text)] for fact in target.facts if target.is_one_fact}
    found = {}
    for key, project, text in writer.archive.texts(but=[source.id for source in target.sources]):
        forgotten = Forgotten(quotes.get(key, []) + echoes.get(project, []) + target.phrases)
        if forgotten.scrub(text) != text:
            found[key] = forgotten
    return found
