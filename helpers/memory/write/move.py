"""Renames or merges projects, as one changeset that can be undone."""

import re
from dataclasses import replace

from ...core.changeset import Changeset
from ...core.citations import DEFINITION
from ...core.errors import DreamError, UsageError
from ...core.lines import DISPUTE, parse_line
from ...core.markup import link, stem
from ...core.text import digest, slug
from ...core.users import is_user_key
from ..journal import diff
from ..notes.front import quoted
from ..notes.items import CONTINUED, DIVIDER, SEE_ALSO, Kind
from ..notes.note import CONFLICTS, CURRENT, HISTORY, Note, is_index, title_of
from ..notes.quotes import session_mark
from .index import write_index
from .layout import Layout
from .review import Review
from .writer import Writer

_PROJECT = re.compile(r"""((?:^\s*|[{,]\s*)project:\s*)("[^"]*"|'[^']*'|[^,}#\r]*[^,}#\s])""")


def by_hand(writer: Writer, old: str, new: str) -> str:
    old = writer.catalog.project_named(old)
    new = new if new in writer.catalog.projects() else slug(new)
    if not old or not new or old == new or is_user_key(old) or is_user_key(new):
        raise UsageError("name a project of this store, and then another name for it")
    if Review.of(writer).numbers:
        raise DreamError("changes are waiting for review; apply or decline them before moving a project")
    return _move(writer, {old: new}, pin=True)


def join_found(writer: Writer) -> dict[str, str]:
    """A waiting review names its facts by project, so joining waits for it."""
    if Review.of(writer).numbers:
        return {}
    entries, seen = writer.ledger.read()["moved"], writer.ledger.seen("moved")
    if discarded := _moves_in(writer, seen, seen - entries):  # by a checkout, which takes back no night either
        _move(writer, discarded, pin=True)
    with writer.db:
        writer.ledger.drop("moved", seen - entries)
    if moves := _moves_in(writer, entries, entries - seen):
        _move(writer, moves, pin=False)
    projects = writer.archive.projects
    joins = projects.joins() if moves or projects.may_join.get() else {}
    if joins:
        _move(writer, joins, pin=False)
    projects.may_join.set(False)
    _release_reused_names(writer, entries)
    return discarded | moves | joins


def homes_of(entries: set[str]) -> dict[str, tuple[str, str]]:
    """Return where the ledger says that each moved project is now, and by which entry. Names are hashes here."""
    homes: dict[str, tuple[str, str]] = {}
    for entry in sorted(entries):
        old, _, new = entry.partition(":")[2].partition(">")
        homes = {name: (new, entry) if home[0] == old else home for name, home in homes.items() if name != new}
        if old != new:
            homes[old] = new, entry
    return homes


def _moves_in(writer: Writer, entries: set[str], due: set[str]) -> dict[str, str]:
    """Return the moves that the `due` ones of these entries call for. A project that a person here has named stays."""
    names = {digest(name): name for name in writer.catalog.projects()} if due else {}
    pairs = [(old, new) for old, (new, entry) in homes_of(entries).items() if entry in due]
    moves = {names[old]: names[new] for old, new in pairs if old in names and new in names}
    return {old: new for old, new in moves.items() if old not in writer.archive.projects.pinned()}


def _release_reused_names(writer: Writer, entries: set[str]) -> None:
    """Tell other clones, by a move to itself, to leave a later project that has got a name which this clone freed."""
    seen = writer.ledger.seen("moved")
    freed = {old for old, (_, entry) in homes_of(entries).items() if entry in seen}
    if reused := [name for name in writer.catalog.projects() if digest(name) in freed]:
        to_itself = _entries(writer, {name: name for name in reused})
        writer.journal.write("reuse", {}, writer.ledger.texts({"moved": to_itself}))


def _entries(writer: Writer, moves: dict[str, str]) -> list[str]:
    number = len(writer.ledger.read()["moved"])  # it keeps the moves in order
    return [f"{number:04}:{digest(old)}>{digest(new)}" for old, new in moves.items()]


def _move(writer: Writer, moves: dict[str, str], pin: bool) -> str:
    """`moves` gives each project's new name, which may be in use. Returns the diff."""
    layout = writer.draft(Changeset())
    facts = [fact for fact in writer.catalog.facts(history=True) if fact.project in moves]
    renamed = {}
    for path, page in list(layout.existing.items()):
        if page.project in moves:
            renamed[path] = _move_note(layout, path, page.project, moves[page.project])
    _relink(layout, {old: new for old, new in renamed.items() if old != new})
    layout.finish()
    write_index(layout)
    entries = _entries(writer, moves) if pin else []  # other clones still give these folders the old name
    followed = [
        entry for old, (_, entry) in homes_of(writer.ledger.read()["moved"]).items() if old in map(digest, moves)
    ]
    moved = {fact.id: replace(fact, project=moves[fact.project]) for fact in facts}
    spared = list(map(session_mark, filter(writer.copy.forgotten().predates_erasure, moved.values())))
    texts = layout.texts() | writer.ledger.texts({"moved": entries, "restored": spared})
    with writer.db:
        run = writer.journal.record("move", layout.before, texts)
        writer.records.copy({id: fact.id for id, fact in moved.items()}, run)
        writer.archive.projects.move(moves, run, pin)
        writer.ledger.remember({"moved": entries + followed})
        writer.records.mark_generated(layout.generated)
    writer.journal.carry_out()
    return diff(layout.before, texts)


def _move_note(layout: Layout, path: str, old: str, new: str) -> str:
    """Returns where the note's lines are now. Only a note that holds nothing but our own lines is merged."""
    title, note = title_of(layout.open(path).page), _with_project(layout.open(path), new)
    prefix = f"{slug(old)}-"
    target = f"{slug(new)}-{path.removeprefix(prefix)}" if path.startswith(prefix) else path
    if target == path or is_index(target):
        target = path
    elif target not in layout.existing and not layout.folder.is_taken(target):
        layout.open(target)
        if note.page.name == stem(path):
            note.header.set("name", stem(target))
    elif target in layout.existing and layout.open(target).page.project == new and _is_all_ours(layout, note, title):
        _merge(note, layout.open(target), title)
        note = layout.open(target)
    else:
        target = path
    layout.notes[path] = Note(path, "")
    del layout.existing[path]
    note = layout.notes[target] = Note(target, note.text)
    if target != path and note.find(title):
        note.replace(title, title_of(note.page))
    layout.existing[target] = note.page
    return target


def _with_project(note: Note, project: str) -> Note:
    front = [_PROJECT.sub(lambda found: found[1] + quoted(project), line) for line in note.lines[: note.body]]
    moved = Note(note.path, "\n".join([*front, *note.lines[note.body :]]))
    if moved.page.project != project:
        raise DreamError(f"the project in the front matter of {note.path} could not be changed; put it on one line")
    return moved


def _is_all_ours(layout: Layout, note: Note, title: str) -> bool:
    def is_ours(line: str) -> bool:
        is_frame = line.strip() in ("", title, DIVIDER, CONFLICTS, HISTORY) or line.startswith((SEE_ALSO, CONTINUED))
        return is_frame or bool(DISPUTE.match(line) or DEFINITION.match(line) or parse_line(line).grade)

    page = note.page
    is_described_by_hand = page.description and not layout.catalog.is_generated(page.description)
    has_more = note.header.values.keys() - {"name", "description", "type", "metadata"} or page.aliases
    return not is_described_by_hand and not has_more and all(is_ours(item.line) for item in note.items())


def _merge(note: Note, into: Note, title: str) -> None:
    """A fact that is already there is not written twice. Its evidence joins the other's, since they share an id."""
    there = {(fact.id, fact.current) for _, fact in into.facts()}
    section = CURRENT
    for line in [item.line for item in note.items(Kind.TEXT) if not DEFINITION.match(item.line)]:
        fact = parse_line(line, into.page.project)
        if line in (CONFLICTS, HISTORY):
            section = line
        elif line.strip() not in ("", title) and not into.find(line):
            if not fact.current:
                note.move(line, into, HISTORY)
            elif (fact.id, True) not in there:
                note.move(line, into, section if DISPUTE.match(line) else CURRENT)


def _relink(layout: Layout, renamed: dict[str, str]) -> None:
    """Point the links in every note at the new paths."""
    for path in layout.existing if renamed else ():
        note = layout.open(path)
        for target in note.links(generated=False):
            old = f"{target}.md"
            if old in renamed:
                new = renamed[old]
                spellings = {link(old, index): link(new, index) for index in ("MEMORY.md", "_index.md")}
                spellings[f"]({old}"] = f"]({new}"
                spellings |= {f"[[{target}{end}": f"[[{stem(new)}{end}" for end in "]|#"}
                for before, after in spellings.items():
                    note = layout.notes[path] = Note(path, note.text.replace(before, after))
