"""A wiki's `_schema.md`, in which its owner says who reads it, what pages it has and which tables to build."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import UsageError
from ..core.lines import BULLET, as_field
from ..core.redact import redact
from ..core.text import decode, slug
from ..memory.store import SCHEMA, Note, Store

READY_MADE = Path(__file__).parent / "schemas"
PARTS = ("readers", "length", "pages", "tables")
TERMS, FIGURES, TIMELINE = BUILT_IN = ("current-terms", "figures-by-period", "timeline")
DOCUMENTS = "documents"  # the topic of the pages that code names after a document
LONGEST = 8000  # bytes, since every worker is sent it
USUAL_SHARE = 0.4
_HEADING = re.compile(r"(#{1,6})\s+(.*?)[\s:#]*$")


@dataclass
class Schema:
    """Reading one never fails, so that a slip in it cannot stop an undo or a forget. A build calls `check`."""

    parts: dict[str, list[str]] = field(default_factory=dict)  # the lines under each of PARTS
    kinds: dict[str, list[str]] = field(default_factory=dict)  # each kind of page, and its sections
    tables: dict[str, list[str]] = field(default_factory=dict)  # each table, and its columns unless it is built in
    faults: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Schema":
        schema, part, level = cls(), "", 0
        for line, _ in Note(SCHEMA, redact(text)).prose():
            heading = _HEADING.match(line)
            if heading and slug(heading[2]) in PARTS and (not part or len(heading[1]) <= level):
                part, level = slug(heading[2]), len(heading[1])
                schema.parts.setdefault(part, [])
            elif heading and len(heading[1]) <= level:
                schema.faults.append(f"the heading {heading[2]!r} is not one of {', '.join(PARTS)}")
            elif part:
                schema.parts[part].append(line)
                if part == "pages" and heading and len(heading[1]) == level + 1:
                    schema.kinds[kind_named(heading[2])] = []
                elif BULLET.match(line) and not line.startswith(("  ", "\t")):
                    schema._take_item(part, BULLET.sub("", line, count=1).replace("**", ""))
        return schema

    def _take_item(self, part: str, item: str) -> None:
        """Record the section or the table that an item of a list names."""
        name, _, rest = item.partition(":")
        if part == "pages" and self.kinds:
            self.kinds[next(reversed(self.kinds))].append(heading_for(name))
        elif part == "tables" and slug(name) in BUILT_IN:
            self.tables[slug(name)] = []
        elif part == "tables":
            columns = [one.strip(" .") for one in rest.split(";" if ";" in rest else ",") if one.strip(" .")]
            if not columns or slug(name) in map(slug, self.tables):
                self.faults.append(f"the table {name!r} needs columns and a name of its own: `- Leases: Rent; Term`")
            self.tables[name.strip()] = columns

    @classmethod
    def named(cls, name: str) -> "Schema":
        """Return a ready-made schema, or the one in a file."""
        file = READY_MADE / f"{name.strip().lower()}.md"
        file = file if name.strip().isalpha() and file.is_file() else Path(name).expanduser()
        if not file.is_file():
            raise UsageError(f"there is no schema {name!r}; choose default, deals or a file")
        return cls.parse(decode(file.read_bytes())).check(name)

    @classmethod
    def in_store(cls, store: Store) -> "Schema | None":
        """Return the schema in the store's file, or None if that is empty or is the guide that 0.2.0 put there."""
        text = decode(store.folder.read_bytes(SCHEMA) or b"")
        schema = cls.parse(text)
        return schema if schema.parts or (text.strip() and not Note(SCHEMA, text).block()) else None

    @classmethod
    def of(cls, store: Store) -> "Schema":
        """Return the store's schema. A wiki that was built before it could have one is a wiki of deals."""
        return cls.in_store(store) or cls.named("deals" if any(fact.grade for fact in store.facts()) else "default")

    def check(self, name: str = SCHEMA) -> "Schema":
        """Return the schema, or raise a UsageError that names its first fault."""
        faults = list(self.faults)
        if not self.kinds:
            faults.append("it needs a heading `## Pages`, with one such as `### Topics` for each kind of page")
        if not 0 < self.share <= 1:
            faults.append("under `## Length`, give a share of the text from 1% to 100%")
        if len(self.text.encode()) > LONGEST:
            faults.append(f"it is longer than {LONGEST:,} bytes")
        if faults:
            raise UsageError(f"{name} cannot be used: {faults[0]}")
        return self

    @property
    def text(self) -> str:
        parts = (f"## {part.title()}\n\n" + "\n".join(lines).strip() for part, lines in self.parts.items())
        return "\n\n".join(parts) + "\n"

    @property
    def share(self) -> float:
        """How long the facts should be, as a share of the documents' text."""
        if "length" not in self.parts:
            return USUAL_SHARE
        given = re.search(r"(\d+(?:[.,]\d+)?) ?(?:%|per ?cent)", " ".join(self.parts["length"]))
        return float(given[1].replace(",", ".")) / 100 if given else 0

    def sections_of(self, kind: str) -> list[str]:
        """Return a kind's sections and then all the others, since a fact is filed before its page has a kind."""
        every = (section for sections in self.kinds.values() for section in sections)
        return list(dict.fromkeys([*self.kinds.get(kind, []), *every]))


def kind_named(name: str) -> str:
    kind = as_field(name).lower().strip("* ")
    return f"other {kind}" if kind == DOCUMENTS else kind


def heading_for(section: str) -> str:
    """Return a section's heading. Facts under "History" would count as retired, so that name is changed."""
    name = as_field(section)
    return f"Its {name.lower()}" if slug(name) in ("history", "conflicts") else name
