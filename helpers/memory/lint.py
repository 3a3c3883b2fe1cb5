"""The link report: what would trip a reader of the notes."""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ..core.markup import stem
from ..core.redact import redact
from ..core.text import slug
from ..core.types import LOST_PROJECT
from ..core.users import is_user_key
from .notes.items import CONFLICT_MARKER, END_OF_EXAMPLE, Kind
from .notes.note import Note, is_index

LARGEST_PAGE = 20_000  # bytes


@dataclass(frozen=True)
class Fault:
    path: str
    kind: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.kind}" + (f" ({self.detail})" if self.detail else "")


def link_graph(notes: dict[str, Note]) -> dict[str, dict[str, str | None]]:
    """For each note, the path that each of its links leads to, or None."""
    by_name = {name.casefold(): path for path, note in notes.items() for name in (*note.page.aliases, note.page.name)}
    # A file's own name wins over another note's alias.
    by_name |= {name.casefold(): path for path in notes for name in (posixpath.basename(stem(path)), stem(path))}

    def follow(path: str, target: str) -> str | None:
        nearby = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return by_name.get(nearby.casefold()) or by_name.get(target.lstrip("/").casefold())

    return {
        path: {
            target: follow(path, target)
            for target in note.links()
            if not target.startswith("../" * (path.count("/") + 1))
        }
        for path, note in notes.items()
    }


def lint(notes: dict[str, Note], attachments: Collection[str] = ()) -> list[Fault]:
    """`attachments` are the paths of the store's other files, to which a link may also lead."""
    files = {name.casefold() for path in attachments for name in (path, posixpath.basename(path))}
    graph = link_graph(notes)
    indexed = {target for path in graph if is_index(path) for target in graph[path].values()}
    owners = defaultdict(set)
    faults = []
    for path, note in notes.items():
        dead = [name for name, target in graph[path].items() if not target and name.casefold() not in files]
        faults += [Fault(path, "dead link", redact(name)) for name in dead]
        checks = {
            "not in the index": not (is_index(path) or path in indexed or is_user_key(note.page.project)),
            "over 20 KB": len(note.text.encode()) > LARGEST_PAGE,
            "holds a secret": redact(note.text) != note.text,
            "merge conflict markers": _has_conflict_markers(note),
            "a merge may have mixed two blocks of code": any(END_OF_EXAMPLE.match(one.line) for one in note.items()),
            "front matter below the top": bool(note.items(Kind.STRAY)),
            "no `project:` in the front matter, so it is hidden": note.page.project == LOST_PROJECT,
            "not UTF-8": note.is_binary or "\ufffd" in note.text,
        }
        faults += [Fault(path, kind) for kind, failed in checks.items() if failed]
        if note.header.fault:
            faults.append(Fault(path, "front matter is not YAML", redact(note.header.fault)))
        for alias in (*note.page.aliases, stem(path)):
            owners[note.page.project, slug(alias)].add(path)
    shared = {alias: sorted(paths) for (_, alias), paths in owners.items() if len(paths) > 1}
    return faults + [
        Fault(paths[0], "shared alias", f"{alias}, with {', '.join(paths[1:])}") for alias, paths in shared.items()
    ]


def _has_conflict_markers(note: Note) -> bool:
    lines = [*note.header.lines, *(item.line for item in note.items() if item.kind != Kind.CODE)]
    return any(CONFLICT_MARKER.match(line) for line in lines)
