"""Compares one project's lessons with those in its notes, and says what to add, confirm, replace and retire."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, lru_cache

from ...core.dates import instant
from ...core.signature import LEARNED_AFTER, advised_forms, failing_forms, teaches_nothing
from ...core.types import Change, Evidence, Fact, Flag, Grade, Passage
from ...core.users import KEY_GLOB
from ...memory.store import Store, undone_mark
from .calls import Session, failed, output_of, steps_of, worked
from .errors import error_lines
from .lessons import Mistake, is_for
from .remedies import parts_in

NOTE = "mistakes"
SUCCESSES = 3  # sessions in which a call must work before its lesson is retired
_HOME = re.compile(r"(?:[A-Za-z]:)?(?:[/\\](?:Users|home))?[/\\][^/\\]+")


class ProjectLessons:
    """Brings one project's lessons up to date with its recent sessions. `new` has the keys of tonight's calls."""

    def __init__(self, store: Store, project: str, sessions: list[Session], new: set[str]) -> None:
        """`project` may be KEY_GLOB, for the lessons that all end users share."""
        self.is_shared = project == KEY_GLOB
        self.store, self.name, self.sessions, self.new = store, "" if self.is_shared else project, sessions, new
        own = [fact for fact in store.facts(self.name, everyone=True) if fact.project == self.name]
        self.known = [one for one in own if Flag.MISTAKE in one.flags and (Flag.SHARED in one.flags) == self.is_shared]
        calls = [call for session in sessions for call in session]
        self.failed = sorted(filter(failed, calls), key=lambda call: instant(call.time))
        self.tonight = "\n".join(call.call for call in calls if call.key in new or not new)  # a tidy looks at all
        self.changes: list[Change] = []
        self.recurred: list[str] = []  # lessons that were there, and whose mistake was made again

    def update(self, lessons: list[Mistake]) -> None:
        """Fill in `changes`, for these lessons and then for the other known ones."""
        others = list(self.known)
        for lesson in lessons:
            failures = [failure.passage for failure in lesson.failures]
            same = [old for old in others if old.text == lesson.text]
            same = same or [old for old in others if _is_about(old.text, failures)]
            others = [old for old in others if old not in same]
            kept = next((old for old in same if not _is_better(lesson, old)), None)
            # Only a new case writes a line, or two clones would each put back their own night after night.
            cases = {passage.key for passage in failures} | {passage.key for passage, _ in lesson.proofs}
            if not kept and (cases & self.new or not self.new):
                self._learn(lesson, same)
            elif same and not teaches_nothing(kept or same[0]):
                self._follow(kept or same[0], failures)
        for old in others:
            program = " ".join(failing_forms(old.text)).partition(" ")[0]
            if program and program in self.tonight and not teaches_nothing(old):
                self._follow(old, [call for call in self.failed if is_for(old.text, call)])

    def _learn(self, lesson: Mistake, same: list[Fact]) -> None:
        """Write a lesson in place of the known lines for its mistake, unless it was turned down or is over."""
        failures = [failure.passage for failure in lesson.failures]
        latest = {failure.passage.source: failure for failure in lesson.failures}.values()
        evidence = [_cite(failure.passage, failure.line) for failure in latest]
        evidence += [_cite(passage, words) for passage, words in lesson.proofs]
        last = max(evidence, key=lambda cited: instant(cited.time))
        source = "" if self.is_shared else f"{last.source}, {last.place}"  # it may be named after its user
        # It has no branch: a mistake made on one branch is as easily made on the next.
        fact = Fact(lesson.text, self.name, last.time, Grade.SHOWN, source=source, note=NOTE, evidence=evidence)
        if any(self.store.unwanted([replace(fact, time="", evidence=[cited]) for cited in evidence])):
            return
        if any(undone_mark(fact) in undo["lines"] for undo in self.store.state.undone.values()):
            return  # until a later session makes the mistake
        if not same and self._is_over(fact.text, failures, instant(failures[-1].time)):
            return
        counts = [self._count(old, failures) for old in same]
        fact.sessions = max([len(latest) + lesson.elsewhere, *counts])
        learned = [flag for old in same for flag in old.flags if flag.startswith(LEARNED_AFTER)]
        fact.flags = [Flag.MISTAKE, Flag.RULE_PICKED, learned[0] if learned else f"{LEARNED_AFTER}{fact.sessions}"]
        if self.is_shared:
            fact.flags.append(Flag.SHARED)
        elif not lesson.proofs:  # an agent that heeds it will never find out that the command has come to work
            fact.flags.append(Flag.VOLATILE)
        for old in same:
            fact.time = max(fact.time, old.time, *(one.time for one in self.store.evidence(old.id)), key=instant)
            if self._count(old, failures) > old.sessions and not teaches_nothing(old):
                self.recurred.append(fact.text)
        self.changes.append(Change("supersede" if same else "add", fact, [old.id for old in same]))

    def _follow(self, old: Fact, failures: list[Passage]) -> None:
        """Count a known lesson's new failures, and retire it if its failing form has worked since."""
        sessions = self._count(old, failures)
        if sessions > old.sessions:
            latest = {passage.source: passage for passage in failures}.values()
            cited = [_cite(passage, "".join(error_lines(output_of(passage), True)[:1])) for passage in latest]
            again = replace(old, time=failures[-1].time, evidence=cited, sessions=sessions, grade=Grade.SHOWN)
            self.changes.append(Change("confirm", again, [old.id]))
            self.recurred.append(old.text)
        cited_calls = self.store.archive.passages(one.key for one in self.store.evidence(old.id))
        since = max([self.store.last_known(old), *(instant(passage.time) for passage in failures)])
        if self._is_over(old.text, failures + cited_calls, since):
            self.changes.append(Change("withdraw", old, [old.id], "the call has worked since, as it is"))

    def _count(self, old: Fact, failures: list[Passage]) -> int:
        """Return how many sessions have made the mistake by now, with those too old to be among the recent ones."""
        counted, since = {cited.source for cited in self.store.evidence(old.id)}, self.store.last_known(old)
        if not counted:  # a fresh clone knows only the day, and that day's sessions are in the count
            since += 24 * 3600
        fresh = {passage.source for passage in failures if instant(passage.time) > since} - counted
        return max(old.sessions + len(fresh), len({passage.source for passage in failures}))

    def _is_over(self, text: str, failures: list[Passage], since: float) -> bool:
        """Return True if the failing form has worked after `since`, on each machine that is known to have failed."""
        if self.is_shared:  # it names no failing form, so a call that works may be one that heeded it
            return False
        failed_in = {passage.source for passage in failures}
        began = min((instant(passage.time) for passage in failures), default=since)
        earlier, later = 0, defaultdict[str, int](int)  # sessions in which it worked; the later ones by machine
        for session in self.sessions if failing_forms(text) else ():  # a person may have reworded the line
            success = _unaided_success(text, session)
            if success and instant(success.time) > since and success.source not in failed_in:
                # One success will do if the very call that failed has worked, and no step such as an install lasts.
                is_exact = text.endswith("` works.") and success.call.removeprefix("$ ") == failing_forms(text)[0]
                later[self._machines.get(success.source, "")] += SUCCESSES if is_exact else 1
            elif success and instant(success.time) > began:
                earlier += 1
        needed = SUCCESSES * (1 + earlier)  # what fails only at times takes more to disprove
        return bool(failed_in) and all(later[self._machines.get(source, "")] >= needed for source in failed_in)

    @cached_property
    def _machines(self) -> dict[str, str]:
        """Each session's machine, which is told by its home folder, or else by the first part of its path."""
        return {name: "".join(_HOME.findall(folder)[:1]) for name, folder in self.store.archive.folders().items()}


def _is_about(text: str, failures: list[Passage]) -> bool:
    """Return True if a known line speaks of most of these failures."""
    return 2 * sum(is_for(text, passage) for passage in failures) > len(failures)


def _is_better(lesson: Mistake, old: Fact) -> bool:
    """Return True if code's old line has another remedy than the lesson, or is narrower than its cases."""
    said, known = (parts_in(" ".join(failing_forms(text) + advised_forms(text))) for text in (lesson.text, old.text))
    has_gained_a_remedy = Flag.VOLATILE in old.flags and bool(lesson.proofs)
    return teaches_nothing(old) or (Flag.RULE_PICKED in old.flags and (has_gained_a_remedy or not known <= said))


@lru_cache(maxsize=20_000)
def _unaided_success(text: str, session: Session) -> Passage | None:
    """Return a call that worked although it had what a lesson warns of, and nothing of its remedy."""
    form, advised = failing_forms(text)[0], [parts_in(one) for one in advised_forms(text)]
    program, failing = form.partition(" ")[0], parts_in(form)
    if failing in advised:  # only quotes tell the two apart
        return None
    remedies = [parts - failing for parts in advised if parts - failing]
    fault = failing.difference(*advised) if remedies else set().union(*advised)
    for call in session:
        if program not in call.call and not any(min(remedy) in call.call for remedy in remedies):
            continue
        parts = parts_in(call.call)
        if any(remedy <= parts for remedy in remedies):
            return None
        for step in steps_of(call) if all(map(parts.isdisjoint, remedies)) else ():
            if program in step.words and (fault or failing) <= parts_in(step.text) and worked(call, step):
                return call
    return None


def _cite(passage: Passage, words: str) -> Evidence:
    """Quote the words if the passage has them just so, and otherwise the line that holds most of them."""
    if not words or words not in passage.text:
        words = max(passage.text.splitlines(), key=lambda line: len(set(line.split()) & set(words.split())))
    where = passage.key, passage.source, passage.place, passage.speaker, passage.time, passage.branch
    return Evidence(words[:300], *where)
