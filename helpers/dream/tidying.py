"""What `--tidy` adds to a dream: it rechecks the facts that are already in the notes, and merges them."""

from dataclasses import replace
from functools import partial

from ..core.dates import instant
from ..core.types import Fact, Flag, Passage
from ..jobs import PASSAGE_BYTES, Job, within
from ..memory.store import Store
from ..workflow import Workflow
from ..workflow.organize import Organized, Organizer
from . import offline
from .planning import EARLIER, KNOWN_FACTS, make_job


def rechecks(work: Workflow) -> list[Job]:
    """For each project, a job that holds its most urgent facts against what has been recorded since."""
    store, jobs = work.store, []
    for project in ["", *store.scopes()]:
        facts = [fact for fact in store.facts(project) if fact.project == project]
        facts = sorted(facts, key=partial(_urgency, store))[:KNOWN_FACTS]
        if passages := _recorded_since(store, project, facts):
            jobs.append(make_job(work, [(passage, EARLIER) for passage in passages], facts))
    return jobs


def _urgency(store: Store, fact: Fact) -> tuple[bool, int, str]:
    """A sort key: the volatile and disputed first, then the much used, then the longest unconfirmed."""
    is_steady = Flag.VOLATILE not in fact.flags and Flag.DISPUTED not in fact.flags
    return is_steady, -min(store.recalls(fact.id), 5), fact.confirmed or fact.time


def _recorded_since(store: Store, project: str, facts: list[Fact]) -> list[Passage]:
    """The passages that bear on these facts, from the time when each was last confirmed."""
    cited = {evidence.key for fact in facts for evidence in store.evidence(fact.id)}
    search = partial(store.search, tokens=400, project=project, within="sources", count_use=False)
    hits = [hit for fact in facts for hit in search(fact.text, since=fact.confirmed or fact.time)]
    found = store.archive.passages(dict.fromkeys(hit.key for hit in hits if hit.key not in cited))
    passages = within((passage for passage in found if passage.project == project), PASSAGE_BYTES // 2)
    return sorted(passages, key=lambda passage: instant(passage.time))


def merge(organizer: Organizer) -> Organized:
    """Have the organizer go over the stored facts. A duplicate among them is folded into its twin."""
    facts = organizer.work.store.facts()
    if organizer.work.offline:
        facts = offline.comparable(facts)
    organized = organizer.run([fact for fact in facts if fact.grade], [])
    changes = [change for change in organized.changes if change.targets]
    return replace(organized, changes=[replace(c, action="fold") if c.action == "duplicate" else c for c in changes])
