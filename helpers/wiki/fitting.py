"""Gives a new wiki its schema: the one that was asked for, or a ready-made one that a model fits to the documents."""

import math
from dataclasses import replace
from typing import Literal

from ..core.errors import UsageError
from ..core.lines import as_text
from ..core.schema import Shape
from ..core.text import block, first_that_fit, shorten
from ..core.types import Passage
from ..engines.task import Task
from ..jobs import show_passages
from ..memory.store import SCHEMA, Store
from ..workflow import Workflow
from .schema import BUILT_IN, Schema

FRONT_MATTER = """---
name: "_schema"
description: "Who reads this wiki, and what pages and tables it has"
metadata:
  topic: "about this wiki"
---

# Schema"""
UNFITTED = "<!-- The first build with a model fits this schema to your documents, unless you change it first. -->"
HELP = """This file is yours, and every build reads it. Changes to the tables apply at the next build, and the others
apply to the documents that are read from then on. To set values side by side, add a line such as
`- Leases: Rent; End date` under Tables."""
MOST_SAMPLED, OUTLINE_BYTES, OPENING = 30, 9000, 400


class PageKind(Shape):
    name: str
    about: str
    sections: list[str]


class Table(Shape):
    name: str
    columns: list[str]


class Fit(Shape):
    start_from: Literal["default", "deals"]
    readers: str
    length_percent: int
    kinds: list[PageKind]
    tables: list[Table]
    pages: list[str]


def choose(work: Workflow) -> tuple[Schema, bool]:
    """Return the schema that a run starts with, and whether a model may still fit it."""
    store, asked = work.store, work.settings.schema and Schema.named(work.settings.schema)
    own, is_open = Schema.of(store).check(), _is_open(store)
    if asked and not is_open and asked != own:
        work.report.notices.append(f"the wiki has its own {SCHEMA}, so the schema that you named was not used")
    if asked and is_open:
        return asked, False
    if not is_open or any(fact.grade for fact in store.facts()):
        return own, False
    documents = store.documents.all()
    with_parties = sum(one.passages for one in documents if one.parties)
    return Schema.named("deals" if 2 * with_parties > sum(one.passages for one in documents) else "default"), True


def _is_open(store: Store) -> bool:
    """Return True if the wiki has no schema yet, or only a ready-made one that nobody has chosen or changed."""
    untouched = (_page(Schema.named(name), may_fit=True).split() for name in ("default", "deals"))
    return Schema.in_store(store) is None or store.note(SCHEMA).text.split() in untouched


def fit(work: Workflow, schema: Schema, documents: list[list[Passage]]) -> tuple[Schema, list[str]]:
    """Return the schema as a model fits it, and the names of the pages to start with. A bad reply changes nothing."""
    shown = [block(f"== The schema {name}\n", Schema.named(name).text) for name in ("default", "deals")]
    material = "\n".join([*shown, f"== A sample of the {len(documents)} documents", *_sample(documents)])
    task = Task("wiki-planner", work.settings.organizer_model, work.prompts.system("wiki_schema"), material, Fit)
    task.about = "the schema"
    answered, _ = work.run_each([task], lambda task: task, optional=True, split=lambda task, is_suspect: [])
    for _, reply in answered:
        try:
            return _fitted(reply).check(), reply.pages
        except UsageError:
            break
    work.report.notices.append(f"no model fitted {SCHEMA} to the documents, so it is a ready-made one")
    return schema, []


def _sample(documents: list[list[Passage]]) -> list[str]:
    """Return the openings and outlines of documents from all over the list."""
    step = math.ceil(len(documents) / MOST_SAMPLED)
    chosen, entries = documents[::step], []
    for number, passages in enumerate(chosen, 1):
        start = shorten("\n".join(passage.text for passage in passages[:3]), OPENING)
        headings = dict.fromkeys(passage.place.rpartition(" › ")[2] for passage in passages)
        outline = "; ".join(first_that_fit(headings, str, OUTLINE_BYTES // len(chosen)))
        entries.append(show_passages({number: replace(passages[0], text=start)}))
        entries.append(block(f"Outline of its {len(passages)} passages:", outline))
    return entries


def _fitted(reply: Fit) -> Schema:
    """Return the ready-made schema with the parts that the reply gives anew."""
    schema = Schema.named(reply.start_from)
    if reply.readers.strip():
        schema.parts["readers"] = [as_text(reply.readers)]
    if reply.length_percent:
        schema.parts["length"] = [f"The facts should come to about {reply.length_percent}% of the text."]
    if reply.kinds:
        schema.parts["pages"] = []
    for kind in reply.kinds:
        sections = [f"- {as_text(section)}" for section in kind.sections]
        schema.parts["pages"] += [f"### {as_text(kind.name)}", "", as_text(kind.about), "", *sections, ""]
    if tables := [f"- {as_text(one.name)}: {as_text('; '.join(one.columns))}" for one in reply.tables if one.columns]:
        schema.parts["tables"] = [*(f"- {name.replace('-', ' ').capitalize()}" for name in BUILT_IN), *tables]
    return Schema.parse(schema.text)


def _page(schema: Schema, may_fit: bool, opening: str = FRONT_MATTER) -> str:
    return "\n\n".join(filter(None, [opening.rstrip(), HELP, UNFITTED if may_fit else "", schema.text]))


def save(store: Store, schema: Schema, may_fit: bool) -> None:
    """Write the schema to the wiki, unless it has one of its own. It goes beneath what an earlier release wrote."""
    old = store.note(SCHEMA).text
    text = _page(schema, may_fit, old if old.strip() and UNFITTED not in old else FRONT_MATTER)
    if _is_open(store) and text != old:
        store.write("schema", {SCHEMA: text})
