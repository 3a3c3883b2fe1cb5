"""The organizer's phase, for both recipes: merge, supersede, mark conflicts, name and link. It writes no fact."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from ..core.dates import instant
from ..core.lines import as_field
from ..core.schema import Shape
from ..core.text import block, first_that_fit, grouped, note_key, pack, shorten, slug, words
from ..core.types import Change, Fact, Flag, Json, Page
from ..engines.runner import Reason
from ..engines.task import Task
from ..jobs import show_fact
from . import Workflow, divide

PROPOSAL_BYTES, KNOWN_BYTES = 40_000, 25_000
NOTES_SHOWN, NEAREST = 30, 4
RARE = 40  # a word that more proposals hold tells nothing
Rules = Callable[[dict[int, Fact], int], Json]  # numbered facts, and the number of the first proposal


class NoteSummary(Shape):
    """What an organizer says about one note. A dream's adds its `facts`, and a wiki's its `aliases` and `kind`."""

    name: str
    description: str
    links: list[str]


Summary = TypeVar("Summary", bound=NoteSummary)
Action = TypeVar("Action", bound=str)


class Decision(Shape, Generic[Action]):
    proposal: int
    action: Action
    targets: list[int]


class Organization(Shape, Generic[Summary, Action]):
    notes: list[Summary]
    decisions: list[Decision[Action]]


@dataclass
class Organized:
    changes: list[Change] = field(default_factory=list)  # in the order in which to apply them
    pages: dict[tuple[str, str], Page] = field(default_factory=dict)  # by project and name
    dropped: list[Fact] = field(default_factory=list)
    unanswered: list[Fact] = field(default_factory=list)  # their task failed
    put_off: list[Fact] = field(default_factory=list)  # they failed alone, and are tried again


@dataclass(eq=False)
class _Group:
    """The proposals that one organizer sees, numbered after the known facts beside them."""

    task: Task
    facts: dict[int, Fact]
    proposals: dict[int, Fact]


class Organizer:
    def __init__(
        self, work: Workflow, blank: Task, rules: Rules, longest: int = 500, topics: Collection[str] = ()
    ) -> None:
        """`blank` is the task without its material. It shows `longest` characters of a fact, and pages of `topics`."""
        self.work, self.blank, self.rules, self.longest, self.topics = work, blank, rules, longest, topics
        self.existing = {path: page for path, page in work.store.pages().items() if not path.startswith("_")}
        self.by_project = grouped(self.existing.items(), lambda item: item[1].project)
        # Every name and alias leads to one page; the first claim on it holds.
        self.names = {
            note_key(page.project, name): page.name
            for page in self.existing.values()
            for name in (*page.aliases, page.name)
        }

    def run(self, proposals: list[Fact], doubted: list[Fact]) -> Organized:
        """`doubted` are known facts that an analyzer found contradicted."""
        proposals = sorted(proposals, key=lambda fact: instant(fact.time or fact.as_of) or math.inf)
        groups = []
        for _, own in sorted(grouped(proposals, lambda fact: fact.project).items()):
            groups += self._groups(own, doubted)
        answered, left = self.work.run_each(groups, lambda group: group.task, split=self._split)
        if left:  # the parts could not compare their proposals with one another's
            left_out = [(fact, failure) for group, failure in left for fact in group.proposals.values()]
            for fact, failure in left_out:
                self.work.leave_out_fact(fact, failure)
                proposals.remove(fact)
            result = self.run(proposals, doubted)
            result.put_off += [fact for fact, failure in left_out if failure.reason != Reason.REFUSED]
            return result
        result, decided = Organized(), {}
        for group, reply in answered:
            decided.update(self._decide(group, reply, result))
        replied = {id(fact) for group, _ in answered for fact in group.proposals.values()}
        result.unanswered = [fact for fact in proposals if id(fact) not in replied]
        changes = [decided[id(fact)] for fact in proposals if id(fact) in decided]
        for change in changes:
            change.fact.note = self.names.get(note_key(change.fact.project, change.fact.note), change.fact.note)
        result.changes = _after_their_targets(changes)
        return result

    def _groups(self, proposals: list[Fact], doubted: list[Fact]) -> list[_Group]:
        """One project's proposals, packed by topic. Each group keeps the order in which they were said."""
        project, order = proposals[0].project, {id(fact): at for at, fact in enumerate(proposals)}
        by_topic = sorted(proposals, key=lambda fact: slug(fact.note))
        parts = list(pack(by_topic, lambda fact: len(self._shown(fact).encode()), PROPOSAL_BYTES))
        lookalikes = _earlier_lookalikes(proposals if len(parts) > 1 and not self.work.offline else [])
        doubted = [fact for fact in doubted if fact.project == project or not (fact.project or Flag.CHAT in fact.flags)]
        groups = []
        for part in parts:
            part.sort(key=lambda fact: order[id(fact)])
            nearest = self._nearest(part)
            earlier = [other for fact in part for other in lookalikes.get(id(fact), [])]
            own = {fact.id for fact in part}
            candidates = [*doubted, *nearest[: len(part)], *earlier, *nearest]
            known = {fact.id: fact for fact in candidates if fact.id not in own}
            groups.append(self._group(known.values(), part, proposals))
        return groups

    def _split(self, group: _Group, is_suspect: bool) -> list[_Group]:
        """Return smaller groups that show nothing of one another's proposals, any of which may be at fault."""
        groups, own = [], list(group.proposals.values())
        if is_suspect and len(own) == 1:  # or it may be a known fact, or a note's description
            bare = self._group([], own, [])
            return [] if bare.task.id == group.task.id else [bare]
        for part in divide(own):
            stored = Organizer._nearest(self, part)  # a wiki's own adds this run's proposals
            groups.append(self._group(stored, part, part))
        return groups

    def _nearest(self, proposals: list[Fact]) -> list[Fact]:
        """Known facts near these. Each proposal's closest comes first, so that a limit cuts only the far ones."""
        if not self.existing:
            return []
        near = [self.work.store.related(fact.text, fact.project, NEAREST, matching=True) for fact in proposals]
        return [found[rank] for rank in range(NEAREST) for found in near if rank < len(found)]

    def _group(self, near: Iterable[Fact], own: list[Fact], everything: list[Fact]) -> _Group:
        known = first_that_fit(near, self._shown, KNOWN_BYTES)
        facts, first = dict(enumerate([*known, *own], 1)), len(known) + 1
        lines = [show_fact(number, fact, self.longest) for number, fact in facts.items()]
        sections = {
            "Notes": self._notes(known, everything) if everything else [],
            "Known facts": lines[: len(known)],
            "Proposals": lines[len(known) :],
        }
        text = "\n\n".join(f"== {title}\n" + ("\n".join(rows) or "None.") for title, rows in sections.items())
        task = replace(self.blank, prompt=text, about=f"{len(own)} facts", rules=partial(self.rules, facts, first))
        task.keys = [evidence.key for fact in own for evidence in fact.evidence]
        return _Group(task, facts, dict(enumerate(own, first)))

    def _shown(self, fact: Fact) -> str:
        return show_fact(1000, fact, self.longest)

    def _notes(self, known: list[Fact], proposals: list[Fact]) -> list[str]:
        """The notes nearest to hand, and the topics that other organizers are filing under."""
        touched, topics = {fact.note for fact in known}, Counter(fact.note for fact in proposals)
        wanted, project = set(words(" ".join(topics))), proposals[0].project
        pages = {path: page for path, page in self.by_project[project] if page.topic in ("", *self.topics)}

        def distance(path: str) -> tuple[bool, int, str]:
            return path not in touched, -len(wanted & set(words(pages[path].name))), path

        nearest = [pages[path] for path in sorted(pages, key=distance)[:NOTES_SHOWN]]
        lines = [block(f"- {as_field(page.name)}:", shorten(page.description, 120)) for page in nearest]
        names = "; ".join(shorten(as_field(topic), 60) for topic, _ in topics.most_common(60))
        return [*lines, f"Topics in this run: {names}"]

    def _decide(self, group: _Group, reply: Organization, result: Organized) -> dict[int, Change]:
        """A proposal that the reply passes over is added under its own topic: nothing is lost by omission."""
        changes = {number: Change("add", replace(fact)) for number, fact in group.proposals.items()}
        project = next(iter(group.proposals.values())).project
        for described in reply.notes:
            if slug(described.name):
                name = self._describe(project, described, result.pages)
                for number in changes.keys() & getattr(described, "facts", []):
                    changes[number].fact.note = name
        for decision in reply.decisions:
            number = decision.proposal
            targets = [group.facts[other].id for other in decision.targets if other in group.facts and other != number]
            if number in changes and decision.action == "drop":
                result.dropped.append(changes.pop(number).fact)
            elif number in changes and targets:
                changes[number].action, changes[number].targets = decision.action, targets
        return {id(group.proposals[number]): change for number, change in changes.items()}

    def _describe(self, project: str, described: NoteSummary, pages: dict[tuple[str, str], Page]) -> str:
        """Add to the page that the description is of, and return that page's name."""
        keys = {name: note_key(project, name) for name in (described.name, *getattr(described, "aliases", []))}
        name = next((self.names[key] for key in keys.values() if key in self.names), described.name)
        page = pages.setdefault(
            (project, name), Page(name, described.description, project, getattr(described, "kind", ""))
        )
        page.links += described.links
        for alias, key in keys.items():
            if key not in self.names:
                self.names[key] = name
                if alias != name:
                    page.aliases.append(alias)
        return name


def _after_their_targets(changes: list[Change]) -> list[Change]:
    """The same order, except that a change waits until the proposals that it bears on have been added."""
    position: dict[str, int] = {}
    for at, change in enumerate(changes):
        position.setdefault(change.fact.id, at)

    def turn(at: int) -> float:
        return max([at, *(position.get(id, -1) + 0.5 for id in changes[at].targets)])

    return [changes[at] for at in sorted(range(len(changes)), key=turn)]


def _earlier_lookalikes(facts: list[Fact]) -> dict[int, list[Fact]]:
    """Map each proposal's `id()` to the earlier ones that share its rare words, which another organizer may get."""
    holders, lookalikes = defaultdict(list), {}
    for at, fact in enumerate(facts):
        for word in set(words(fact.text)):
            holders[word].append(at)
    for at, fact in enumerate(facts):
        rare = [holders[word] for word in sorted(set(words(fact.text))) if len(holders[word]) <= RARE]
        shared = Counter(other for found in rare for other in found).most_common(NEAREST)
        enough = max(2, 0.4 * len(rare))
        lookalikes[id(fact)] = [facts[other] for other, count in shared if other < at and count >= enough]
    return lookalikes
