"""Packs unread sessions into jobs, each with the known facts that bear on it."""

from collections.abc import Iterator
from functools import partial

from ..core.dates import instant
from ..core.text import first_that_fit, grouped, pack
from ..core.types import Fact, Passage
from ..jobs import HEADING_BYTES, PASSAGE_BYTES, Job, name_sources, show_fact, show_passages, skimmed, weight, within
from ..memory.store import Store
from ..workflow import Workflow
from . import analysis, offline

KNOWN_FACTS, KNOWN_BYTES = 30, 8_000  # fixed, so that a task costs the same in a store of any size
EARLIER_BYTES, LATER_BYTES = 2_000, 7_000
NEW, EARLIER, LATER = "", " (read before)", " (later)"
Shown = list[tuple[Passage, str]]  # each passage with one of those remarks


def batches(work: Workflow, unread: list[list[Passage]]) -> list[Job]:
    """Long sessions are split and short ones packed together, in time order, one project to a job."""
    jobs = []
    in_order = sorted(unread, key=lambda session: (session[0].project, instant(session[0].time)))
    for sessions in grouped(in_order, lambda session: session[0].project).values():
        parts = (part for session in sessions for part in _parts(work.store, skimmed(session)))
        for group in pack(parts, _weight, work.batch_bytes or PASSAGE_BYTES + EARLIER_BYTES + LATER_BYTES):
            shown = [item for part in group for item in part]
            jobs.append(make_job(work, shown, _known(work.store, [passage for passage, _ in shown])))
    return jobs


def _weight(part: Shown) -> int:
    return HEADING_BYTES + sum(weight(passage) for passage, _ in part)


def _parts(store: Store, session: list[Passage]) -> Iterator[Shown]:
    """Each part comes with what led up to it and how the session went on, so that hindsight survives the cut."""
    end = 0
    for part in pack(session, weight, PASSAGE_BYTES):
        end += len(part)
        earlier = within(reversed(store.archive.before(part[0], 4)), EARLIER_BYTES)[::-1]
        yield [
            *((passage, EARLIER) for passage in earlier),
            *((passage, NEW) for passage in part),
            *((passage, LATER) for passage in _hindsight(session[end:])),
        ]


def _hindsight(rest: list[Passage]) -> list[Passage]:
    """From the rest of a session: people's corrections first, then the agent's conclusions from the last one back."""
    people = within((passage for passage in rest if passage.speaker == "person"), LATER_BYTES // 3)
    conclusions = [
        passage
        for passage, following in zip(rest, [*rest[1:], None], strict=False)
        if passage.speaker == "agent" and (not following or following.speaker == "person")
    ]
    chosen = {passage.key for passage in within([*people, *reversed(conclusions)], LATER_BYTES)}
    return [passage for passage in rest if passage.key in chosen]


def make_job(work: Workflow, shown: Shown, known: list[Fact]) -> Job:
    """Number the passages and the known facts, and write them out as an analyzer's task."""
    new = {passage.key for passage, remark in shown if remark == NEW}
    once_each = {passage.key: passage for passage, remark in shown if remark == NEW or passage.key not in new}
    passages = dict(enumerate(once_each.values(), 1))
    facts = dict(enumerate(first_that_fit(known, partial(show_fact, KNOWN_FACTS), KNOWN_BYTES), 1))
    listing = "\n".join(show_fact(number, fact, label="fact ") for number, fact in facts.items())
    remarks = {passage.key: remark for passage, remark in shown if passage.key not in new}
    task = analysis.task(work, f"== Known facts\n{listing or 'None.'}\n{show_passages(passages, remarks)}")
    task.about = name_sources(passages.values())
    job = Job(task, passages, facts, [key for key in once_each if key in new])
    task.rules = partial(offline.analyze, work.store, job)
    return job


def _known(store: Store, passages: list[Passage]) -> list[Fact]:
    """What these sessions taught on earlier nights, then the facts that bear most on them."""
    sources = dict.fromkeys(passage.source for passage in passages)
    earlier = [fact for source in sources for fact in store.learned_from(source)]
    text = " ".join(passage.call or passage.text for passage in passages)
    related = store.related(text, passages[0].project, KNOWN_FACTS)
    return list({fact.id: fact for fact in (*earlier[-10:], *related)}.values())[:KNOWN_FACTS]
