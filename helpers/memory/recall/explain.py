"""Finds the facts that a person asks about, and shows them and notes as plain text."""

from collections.abc import Callable
from functools import cache

from ...core.redact import redact
from ...core.text import count, normalise, words
from ...core.types import Fact, Flag
from ...core.users import is_user_key
from ..db.catalog import Catalog
from ..db.copy import NoteCopy
from ..db.view import View
from ..notes.forgotten import Forgotten
from ..notes.quotes import QUOTES, line_mark, read_quotes, wording
from .audience import Audience
from .context import at_start, has_expired
from .hits import USERS_WORD
from .standing import Standing, standing

MOST_FACTS = 20
Shown = tuple[Audience, set[str]]  # who a context is for, and the ids of its facts


def find(copy: NoteCopy, catalog: Catalog, text: str, view: View | None) -> list[Fact]:
    """Return the facts that match, with what they replaced and their evidence."""
    facts, phrase, asked = catalog.facts(view, history=True), normalise(text).casefold(), set(words(text))
    found = [fact for fact in facts if fact.id == text or phrase in normalise(fact.text).casefold()]
    if asked and not found:
        found = [fact for fact in facts if asked <= set(words(fact.text))]
    texts, retired = {fact.text for fact in found}, {fact.id for fact in facts if not fact.current}
    found += [old.fact for old in catalog.history() if old.by in texts and old.fact.id in retired]
    unique = with_evidence(copy, catalog, list({(fact.id, fact.current): fact for fact in found}.values()))
    for fact in unique:
        if view and view.is_users and fact.project != view.own:  # other people's sessions may have confirmed it
            fact.evidence = [evidence for evidence in fact.evidence if evidence.speaker == "document"]
        elif view and not view.is_users:
            fact.evidence = [one for one in fact.evidence if not any(catalog.chats_behind(Fact("", evidence=[one])))]
    return sorted(unique, key=lambda fact: not fact.current)


def with_evidence(copy: NoteCopy, catalog: Catalog, facts: list[Fact]) -> list[Fact]:
    """Give the facts their evidence. One that was learned in another clone has the quote that came with it."""
    for fact in facts:
        fact.evidence = catalog.evidence(fact.id)
    bare = {(line_mark(fact), wording(fact)): fact for fact in facts if not fact.evidence}
    quotes = read_quotes(copy.folder.read(QUOTES)) if bare else []
    forgotten = copy.forgotten() if quotes else Forgotten()
    for quote in quotes:
        if (quote.mark, quote.wording) in bare and not forgotten.is_in(quote):
            bare[quote.mark, quote.wording].evidence = [quote.evidence]
    return facts


def describe(catalog: Catalog, facts: list[Fact], project: str, user: str | None) -> str:
    """Show each fact's evidence and use, and whether `dream context` would print it here."""

    @cache
    def shown(name: str) -> Shown:
        is_chat = not name and user is None
        audience = Audience(catalog, View.of("")) if is_chat else Audience.at(catalog, name, None, user)
        return audience, {fact.id for fact in at_start(audience).facts}

    def projects_of(fact: Fact) -> list[str]:
        if project or user is not None:
            return [project]
        return [fact.project] if fact.project or Flag.CHAT in fact.flags else catalog.projects() or [""]

    parts = []
    for fact in facts[:MOST_FACTS]:
        lines = [*catalog.lines_of(fact), f"  in {fact.note}, id {fact.id}"]
        if is_user_key(fact.project):
            lines.append(f"  {USERS_WORD}")
        lines += [f"  {e.time[:10]} {e.source}, {e.place}, {e.speaker}: “{e.quote}”" for e in fact.evidence]
        if not fact.evidence:
            lines.append("  no evidence here: written or edited by hand, or learned in another clone")
        if fact.current:
            use = standing(catalog, fact, catalog.latest_day(fact.project))
            lines += [f"  {_describe_use(use)}", f"  {_place(fact, use, projects_of(fact), shown)}"]
        parts.append("\n".join(lines))
    if len(facts) > MOST_FACTS:
        parts.append(f"and {len(facts) - MOST_FACTS} more")
    return "\n\n".join(parts) or "No fact matches."


def read_note(catalog: Catalog, name: str, view: View | None, forgotten: Forgotten) -> str | None:
    path = f"{(name or catalog.folder.index_name).removesuffix('.md')}.md"
    if not view:
        return redact(forgotten.without(catalog.folder.read(path) or "")) if path in catalog.pages() else None
    facts = catalog.facts(view, history=True)
    lines = [line for fact in facts if fact.note == path for line in catalog.lines_of(fact)]
    if any(is_user_key(fact.project) for fact in facts if fact.note == path):
        lines.insert(0, f"Each line is {USERS_WORD}.")
    if path == catalog.folder.index_name:
        lines += [f"- {fact.note}" for fact in facts if fact.note != path] or ["There are no other notes."]
    return "\n".join(dict.fromkeys(lines)) or None


def _describe_use(use: Standing) -> str:
    signals = ", ".join(f"{name} {value:.2f}" for name, value in use.signals.items())
    state = "promoted" if use.promoted else "not promoted"
    recalls = f"{count(use.recalls, 'recall')} in {count(use.contexts, 'context')}"
    return f"score {use.score:.2f} ({signals}); {recalls}; {state}"


def _place(fact: Fact, use: Standing, projects: list[str], shown: Callable[[str], Shown]) -> str:
    """Say in which of these projects' contexts a fact is, or why it is in none."""
    showing = [project for project in projects if fact.id in shown(project)[1]]
    if showing:
        return "in the context" if showing == projects else f"in the context of {', '.join(showing)}"
    audience = shown(projects[0])[0]
    if Flag.CANDIDATE in fact.flags:
        return "kept out of the context: it is a candidate for a line that is shared"
    if not audience.trusts(fact):
        return "kept out of the context: it is disputed, or neither a person nor the agent's work vouches for it"
    if audience.is_anothers_preference(fact):
        return f"kept out of your context: it follows {fact.who}"
    if has_expired(audience, fact, use):
        return f"left out of the context: unused for {use.idle_days} days"
    return "left out of the context: other facts come first, or say the same"
