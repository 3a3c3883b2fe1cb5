"""Facts and notes as plain text, for the terminal and the MCP server."""

from ..core.redact import redact
from ..core.text import count
from ..core.types import Fact, Flag
from ..core.users import is_user_key
from ..memory.db.view import View
from ..memory.recall.audience import Audience
from ..memory.recall.context import at_start, has_expired
from ..memory.recall.hits import USERS_WORD
from ..memory.recall.standing import Standing, standing
from ..memory.store import Store

MOST_FACTS = 20


def explain(store: Store, text: str, project: str = "", user: str | None = None) -> str:
    """The evidence, history and use of the facts that match, and whether each is in the context."""
    facts, contexts, parts = store.why(text, project, user), _Contexts(store, project, user), []
    for fact in facts[:MOST_FACTS]:
        lines = [*store.lines_of(fact), f"  in {fact.note}, id {fact.id}"]
        if is_user_key(fact.project):
            lines.append(f"  {USERS_WORD}")
        lines += [f"  {e.time[:10]} {e.source}, {e.place}, {e.speaker}: “{e.quote}”" for e in fact.evidence]
        if not fact.evidence:
            lines.append("  no evidence here: written or edited by hand, or learned in another clone")
        if fact.current:
            use = standing(store, fact, store.latest_day(fact.project))
            lines += [f"  {_describe_use(use)}", f"  {contexts.place_of(fact, use)}"]
        parts.append("\n".join(lines))
    if len(facts) > MOST_FACTS:
        parts.append(f"and {len(facts) - MOST_FACTS} more")
    return "\n\n".join(parts) or "No fact matches."


def read_note(store: Store, name: str, view: View | None) -> str | None:
    """A note, or with no name the index. A file may hold more than a view does, so a view gets only its own lines."""
    store.refresh()
    path = f"{(name or store.index_name).removesuffix('.md')}.md"
    if not view:
        return redact(store.read(path) or "") if path in store.pages() else None
    facts = store.facts(view, history=True)
    lines = [line for fact in facts if fact.note == path for line in store.lines_of(fact)]
    if any(is_user_key(fact.project) for fact in facts if fact.note == path):
        lines.insert(0, f"Each line is {USERS_WORD}.")
    if path == store.index_name:
        lines += [f"- {fact.note}" for fact in facts if fact.note != path] or ["There are no other notes."]
    return "\n".join(dict.fromkeys(lines)) or None


def _describe_use(use: Standing) -> str:
    signals = ", ".join(f"{name} {value:.2f}" for name, value in use.signals.items())
    state = "promoted" if use.promoted else "not promoted"
    recalls = f"{count(use.recalls, 'recall')} in {count(use.contexts, 'context')}"
    return f"score {use.score:.2f} ({signals}); {recalls}; {state}"


class _Contexts:
    """What `dream context` would print here for each project, worked out once."""

    def __init__(self, store: Store, project: str, user: str | None) -> None:
        self.store, self.project, self.user = store, project, user
        self._shown: dict[str, set[str]] = {}

    def place_of(self, fact: Fact, use: Standing) -> str:
        projects = self._projects_of(fact)
        showing = [project for project in projects if fact.id in self._ids(project)]
        if showing:
            return "in the context" if showing == projects else f"in the context of {', '.join(showing)}"
        audience = self._audience(projects[0])
        if not audience.trusts(fact):
            return "kept out of the context: it is disputed, or neither a person nor the agent's work vouches for it"
        if audience.is_anothers_preference(fact):
            return f"kept out of your context: it follows {fact.who}"
        if has_expired(fact, use):
            return f"left out of the context: unused for {use.idle_days} days"
        return "left out of the context: other facts come first, or say the same"

    def _projects_of(self, fact: Fact) -> list[str]:
        if self.project or self.user is not None:
            return [self.project]
        if fact.project or Flag.CHAT in fact.flags:
            return [fact.project]
        return self.store.projects() or [""]

    def _audience(self, project: str) -> Audience:
        if not project and self.user is None:
            return Audience(self.store, View.of(""))
        return Audience.at(self.store, project, None, self.user)

    def _ids(self, project: str) -> set[str]:
        if project not in self._shown:
            self._shown[project] = {fact.id for fact in at_start(self._audience(project)).facts}
        return self._shown[project]
