"""Shows a model only what people typed, across a project's sessions, to find what they had to say again."""

from collections import Counter
from dataclasses import replace

from ..core.text import gist, grouped, pack, stems_in
from ..core.types import Flag, Passage
from ..core.users import is_user_key
from ..jobs import Job, weight, within
from ..sources.transcripts.condense import cut
from ..workflow import FAILED, Workflow
from ..workflow.findings import Findings
from .analysis import EARLIER, KNOWN_FACTS, NEW, make_job

NEW_BYTES, EARLIER_BYTES = 30_000, 16_000  # fixed, so that a night costs the same after a history of any length
LONGEST = 600  # characters shown of a message


def comparisons(work: Workflow, jobs: list[Job]) -> list[Job]:
    """Return the jobs that set what people typed in these jobs beside what they typed before."""
    jobs = [] if work.offline else work.still_open(Findings(jobs)).jobs
    new = (passage for job in jobs for passage in job.new_passages())
    typed = [one for one in new if one.speaker == "person" and not is_user_key(one.project)]  # end users give no rules
    chats = not work.store.has_users()  # where there are end users, a chat may be anyone's
    found, marks = [], set() if work.again else set(work.store.state.attempts)
    for project, own in grouped(typed, lambda passage: passage.project).items():
        waiting = {passage.key for passage in own}
        history = work.store.archive.typed(project, [*waiting], work.intake.is_excluded, chats)
        history = [replace(one, text=cut(one.text, LONGEST)) for one in history if FAILED + one.key not in marks]
        for part in pack([one for one in history if one.key in waiting], weight, NEW_BYTES):
            earlier = {gist(one.text): one for one in history if one.key not in waiting}
            shown = {one.key for one in (*part, *_likeliest([*earlier.values()], part))}
            messages = [one for one in history if one.key in shown]
            if len({one.source for one in messages}) > 1:
                found.append(_comparison(work, messages, shown & waiting))
            waiting -= shown
    return found


def _likeliest(earlier: list[Passage], new: list[Passage]) -> list[Passage]:
    """Return the earlier messages that fit: first those that share rare words with the new ones, then the latest."""
    stems = {passage.key: stems_in(passage.text) for passage in (*earlier, *new)}
    holders = Counter(stem for passage in earlier for stem in stems[passage.key])
    wanted = set().union(*(stems[passage.key] for passage in new))

    def likeness(passage: Passage) -> float:
        return sum(1 / holders[stem] for stem in sorted(stems[passage.key] & wanted)) / weight(passage)

    return within(sorted(earlier, key=likeness)[::-1], EARLIER_BYTES)


def _comparison(work: Workflow, messages: list[Passage], new: set[str]) -> Job:
    rules = [fact for fact in work.store.facts(messages[0].project, everyone=True) if Flag.RULE in fact.flags]
    shown = [(passage, NEW if passage.key in new else EARLIER) for passage in messages]
    job = make_job(work, shown, sorted(rules, key=lambda fact: fact.time, reverse=True)[:KNOWN_FACTS])
    task = replace(job.task, role="repeat-finder", system=work.prompts.system("repeats"))
    return Job(task, job.passages, job.facts, compared=new)
