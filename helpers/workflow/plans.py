"""Jobs are saved before they are sent. After a kill they come back exactly as they were, so their replies still fit."""

from dataclasses import asdict, replace

from ..core.types import Fact, Passage
from ..engines.task import Task
from ..jobs import Job, name_sources
from ..memory.store import Store


def save(store: Store, jobs: list[Job]) -> None:
    for job in jobs:
        if job.new and job.task.id not in store.state.plans:
            store.state.plans[job.task.id] = {
                "prompt": job.task.prompt,
                "passages": [passage.key for passage in job.passages.values()],
                "facts": {str(number): asdict(fact) for number, fact in job.facts.items()},
                "new": job.new,
            }


def resume(store: Store, unread: list[list[Passage]], blank: Task) -> list[Job]:
    """The saved jobs whose passages are all still there and unread, and whose prompt and model have not changed."""
    keys, jobs = {passage.key for source in unread for passage in source}, []
    for id, plan in store.state.plans.items():
        passages = store.archive.passages(plan["passages"])
        task = replace(blank, prompt=plan["prompt"], about=name_sources(passages))
        if plan.get("pinned") and id in store.state.replies:
            task.id = id
        if id == task.id and keys >= set(plan["new"]) and len(passages) == len(plan["passages"]):
            facts = {int(number): Fact(**fact) for number, fact in plan["facts"].items()}
            jobs.append(Job(task, dict(enumerate(passages, 1)), facts, plan["new"]))
            keys -= set(plan["new"])
    return jobs
