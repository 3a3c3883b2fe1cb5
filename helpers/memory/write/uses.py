"""Finds the use of facts that transcripts show: an agent opening a note, or calling with a fact's command or names."""

from collections import defaultdict
from collections.abc import Iterator

from ...core.markup import CODE
from ...core.types import Fact, Flag, Passage
from ..db.catalog import Catalog
from ..db.records import Use

Calls = dict[tuple[str, str], str]  # by session and day, one call to a line


def uses_in(passages: list[Passage], catalog: Catalog) -> list[Use]:
    calls: dict[str, Calls] = defaultdict(lambda: defaultdict(str))
    for passage in passages:
        if passage.call and (passage.ok or (passage.ok is None and passage.speaker == "tool")):
            calls[passage.project][passage.source, passage.time[:10]] += f"{passage.call}\n"
    uses: list[Use] = []
    for project, sessions in calls.items():
        everything = "".join(sessions.values())
        for fact in catalog.facts(project):
            spans = [code for _, code in CODE.findall(fact.text)]
            commands = [code for code in spans if " " in code and code in everything]
            if {Flag.CHAT, Flag.SHARED} & {*fact.flags}:  # an agent with no shell uses fields, such as `table.column`
                commands += [name for code in spans if len(name := code.rpartition(".")[2]) > 2 and name in everything]
            if commands or fact.note in everything:
                uses += _uses_of(fact, commands, sessions)
    return uses


def _uses_of(fact: Fact, commands: list[str], sessions: Calls) -> Iterator[Use]:
    for (source, day), text in sessions.items():
        if day < fact.time[:10]:
            continue
        if any(command in text for command in commands):
            yield Use(fact.id, "reused", source, day, 1.0)
        elif fact.note in text:
            yield Use(fact.id, "opened", source, day, 0.7)
