"""Compares one project's lessons with those in its notes, and says what to add, confirm, replace and retire."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache

from ...core.dates import instant
from ...core.lines import as_text
from ...core.signature import GAP, advised_forms, failing_forms, quoted_error
from ...core.types import Change, Evidence, Fact, Flag, Grade, Passage
from ...memory.store import Store
from .calls import Session, Step, failed, fits, output_of, steps_of, worked
from .errors import error_lines
from .lessons import Lesson, find_lessons, is_about, is_for
from .remedies import is_variant

NOTE = "mistakes"
_REPAIRED = " now works as it is."  # after the form that used to fail
_RELEASED_WORKAROUND = "` failed; it works as `"  # how format 1 worded a lesson, with no error
Success = tuple[Passage, Step]


class ProjectLessons:
    """The lessons in one project's recent calls, and those in its notes. `new` has the keys of tonight's calls."""

    def __init__(self, store: Store, project: str, sessions: list[Session], new: set[str]) -> None:
        self.store, self.name, self.sessions, self.new = store, project, sessions, new
        self.found, self.doubtful = find_lessons(sessions)
        self.facts = [fact for fact in store.facts(project) if fact.project == project]
        self.known = [fact for fact in self.facts if Flag.MISTAKE in fact.flags]
        self.tonight = [call for session in sessions for call in session if call.key in new]
        self.changes: list[Change] = []
        self.recurred: list[str] = []  # lessons that were there, and whose mistake was made again

    @cached_property
    def _failed(self) -> list[Passage]:
        calls = (call for session in self.sessions for call in session if failed(call))
        return sorted(calls, key=lambda call: instant(call.time))

    def lines(self) -> list[Fact]:
        """The project's facts, as they will stand after these changes."""
        replaced = {id for change in self.changes if change.action == "supersede" for id in change.targets}
        return [fact for fact in self.facts + [change.fact for change in self.changes] if fact.id not in replaced]

    def known_for(self, lesson: Lesson) -> Fact | None:
        """The line that the notes already have for this mistake."""
        same = [fact for fact in self.known if fact.text == lesson.text]
        about_it = (fact for fact in self.known if quoted_error(fact.text) and is_about(fact.text, lesson.group))
        return same[0] if same else next(about_it, None)

    def update(self, explained: list[Lesson]) -> None:
        """Fill in `changes` for the lessons found, in a model's words where `explained`, and then for the known."""
        lessons = [lesson for lesson in explained if lesson.group.failures[0].passage.project == self.name]
        lessons += [lesson for lesson in self.found if all(lesson.group != other.group for other in lessons)]
        followed = set()
        for lesson in lessons:
            old = self.known_for(lesson)
            if not old or (old.id in followed and lesson.advice):
                self._learn(lesson, None)
            elif old.id not in followed:
                followed.add(old.id)
                if _is_better(lesson, old):
                    self._learn(lesson, old)
                else:
                    self._follow(old, [failure.passage for failure in lesson.failures])
        for old in self.facts:
            is_lesson = Flag.MISTAKE in old.flags or _RELEASED_WORKAROUND in old.text
            if is_lesson and old.id not in followed and self._is_touched(old):
                self._follow(old, [call for call in self._failed if is_for(old.text, call)])

    def _is_touched(self, old: Fact) -> bool:
        """Return True if tonight's calls may repeat or retire this lesson. A tidy has none, and looks at all."""
        programs = [form.split()[0] for form in failing_forms(_as_lesson(old))]
        calls = (call for call in self.tonight if failed(call) and is_for(old.text, call))
        return not self.new or any(calls) or any(one in call.call for call in self.tonight for one in programs)

    def _learn(self, lesson: Lesson, old: Fact | None) -> None:
        """Write a lesson, in place of the `old` line for its mistake and of any that contradict it."""
        fact, failures = self._as_fact(lesson), [failure.passage for failure in lesson.failures]
        if self.is_unwanted(fact):
            if old:
                self._follow(old, failures)
            return
        if old:
            fact.sessions = max(fact.sessions, self._count(old, failures))
            fact.time = max(fact.time, *(cited.time for cited in self.store.evidence(old.id)), old.time, key=instant)
        repaired = _proof_of_repair(fact.text, failures, instant(failures[-1].time), self.sessions)
        if repaired and not old and not (lesson.advice and failures[-1].key in self.new):
            return  # over before it was written, or already in the history
        replaced = [other.id for other in self.facts if other is old or _contradicts(fact, other)]
        self.changes.append(Change("supersede" if replaced else "add", fact, replaced))
        if repaired:
            self._retire(fact, *repaired)

    def _follow(self, old: Fact, failures: list[Passage]) -> None:
        """Count a known lesson's new failures, and retire it if its failing form has worked since."""
        sessions = self._count(old, failures)
        if sessions > old.sessions:
            cited = [_cite_failure(passage) for passage in {p.source: p for p in failures}.values()]
            again = replace(old, time=failures[-1].time, evidence=cited, sessions=sessions, grade=Grade.SHOWN)
            self.changes.append(Change("confirm", again, [old.id]))
        since = max([self.store.last_known(old), *(instant(passage.time) for passage in failures)])
        if self._is_touched(old) and (repaired := _proof_of_repair(_as_lesson(old), failures, since, self.sessions)):
            self._retire(old, *repaired)

    def _count(self, old: Fact, failures: list[Passage]) -> int:
        """How many sessions have made the mistake by now, those too old to be among the recent ones included."""
        counted, since = {cited.source for cited in self.store.evidence(old.id)}, self.store.last_known(old)
        if not counted:  # a fresh clone knows only the day, and that day's sessions are in the count
            since += 24 * 3600
        fresh = {passage.source for passage in failures if instant(passage.time) > since} - counted
        if fresh:
            self.recurred.append(old.text)
        return max(old.sessions + len(fresh), len({passage.source for passage in failures}))

    def _retire(self, old: Fact, passage: Passage, step: Step) -> None:
        text = f"`{failing_forms(_as_lesson(old))[0]}`{_REPAIRED}"
        fact = make_fact(text, self.name, [cite(passage, step.text)], [Flag.VOLATILE])
        self.changes.append(Change("supersede", fact, [old.id]))

    def _as_fact(self, lesson: Lesson) -> Fact:
        failures = {failure.passage.source: failure for failure in lesson.failures}.values()
        evidence = [cite(failure.passage, failure.line) for failure in failures]
        if lesson.remedy:
            evidence.append(cite(lesson.remedy.passage, lesson.remedy.step.text))
        fact = make_fact(lesson.text, self.name, evidence + lesson.explained_by, [Flag.MISTAKE])
        if lesson.explained_by:
            fact.flags.remove(Flag.RULE_PICKED)
        return replace(fact, sessions=len(failures))

    def is_unwanted(self, fact: Fact) -> bool:
        """Whether a person deleted or declined a lesson for these failures, however often they have recurred since."""
        return any(self.store.unwanted([replace(fact, time="", evidence=[cited]) for cited in fact.evidence]))


def make_fact(text: str, project: str, evidence: list[Evidence], flags: list[str]) -> Fact:
    """A line that code wrote. It has no branch: a mistake made on one branch is as easily made on the next."""
    latest = max(evidence, key=lambda cited: instant(cited.time))
    source, flags = f"{latest.source}, {latest.place}", [*flags, Flag.RULE_PICKED]
    return Fact(
        as_text(text), project, latest.time, Grade.SHOWN, source=source, flags=flags, note=NOTE, evidence=evidence
    )


def _as_lesson(fact: Fact) -> str:
    return fact.text.replace(_RELEASED_WORKAROUND, "` failed with “”. `")


def _is_better(lesson: Lesson, old: Fact) -> bool:
    """Code's line gives way to a model's, and to one that knows another remedy or more forms that fail."""
    if Flag.RULE_PICKED not in old.flags or lesson.text == old.text:
        return False
    if lesson.explained_by:
        return True
    if _has_advice(old.text) != bool(lesson.advice):
        return bool(lesson.advice)
    said = advised_forms(lesson.text) + failing_forms(lesson.text)
    known = advised_forms(old.text) + failing_forms(old.text)
    return not all(any(fits(form, Step((new,))) for form in known) for new in said)


def _contradicts(lesson: Fact, other: Fact) -> bool:
    """Whether `other` is a line of ours that calls a failing form routine or repaired, or is its older workaround."""
    if Flag.RULE_PICKED not in other.flags or Flag.MISTAKE in other.flags or Flag.RULE in other.flags:
        return False
    if is_routine(other) and not rules_out(lesson):
        return False
    commands = failing_forms(other.text)[:1]
    return any(fits(form, Step((command,))) for form in failing_forms(lesson.text) for command in commands)


def is_routine(fact: Fact) -> bool:
    return fact.text.startswith("Routine")


def rules_out(fact: Fact) -> list[str]:
    """The forms that a line warns against or calls repaired. One that only needs a step before it is not among them."""
    is_ours = Flag.MISTAKE in fact.flags or fact.text.endswith(_REPAIRED) or _RELEASED_WORKAROUND in fact.text
    return failing_forms(fact.text) if is_ours and "”. It " not in fact.text else []


def _cite_failure(passage: Passage) -> Evidence:
    lines = error_lines(output_of(passage), True)
    return cite(passage, lines[0] if lines else "")


def cite(passage: Passage, words: str) -> Evidence:
    """The words if the passage has them just so, and otherwise the line that holds most of them."""
    if not words or words not in passage.text:
        words = max(passage.text.splitlines(), key=lambda line: len(set(line.split()) & set(words.split())))
    return Evidence(
        words[:300], passage.key, passage.source, passage.place, passage.speaker, passage.time, passage.branch
    )


def _has_advice(text: str) -> bool:
    """Whether a lesson goes on after its quoted error."""
    return not text.endswith("”.")


def _proof_of_repair(text: str, failures: list[Passage], since: float, sessions: list[Session]) -> Success | None:
    """Return a success of the failing form after `since`, when it last failed, if that retires the lesson."""
    forms = failing_forms(text)
    if not forms:
        return None
    steps = tuple(form for form in advised_forms(text) if not is_variant(tuple(forms[0].split()), tuple(form.split())))
    has_variant = len(steps) < len(advised_forms(text))
    began = min((instant(passage.time) for passage in failures), default=since)
    failed_in = {passage.source for passage in failures}
    meanwhile, afterwards = set[str](), dict[str, Success]()
    for passage, step in (one for session in sessions for one in _unaided_successes(forms[0], steps, session)):
        # Without another form to compare with, a success in a failing session may be owed to anything done there.
        if instant(passage.time) > since and (has_variant or passage.source not in failed_in):
            afterwards.setdefault(passage.source, (passage, step))
        elif instant(passage.time) > began:
            meanwhile.add(passage.source)
    if not afterwards:
        return None
    successes = sorted(afterwards.values(), key=lambda found: instant(found[0].time))
    # What fails only at times needs a longer run of successes, and no run will do where its arguments may be the cause.
    is_vague = forms[0].endswith(GAP) or successes[0][0].speaker != "command"
    if is_vague and (meanwhile or not has_variant):
        return None
    needs_a_step = not has_variant and _has_advice(text)  # whose effect, as of an install, outlasts a session
    needed = 2 * len(meanwhile) + (3 if needs_a_step else 1)
    return successes[needed - 1] if len(successes) >= needed else None


@lru_cache(maxsize=10_000)
def _unaided_successes(form: str, advised: tuple[str, ...], session: Session) -> list[Success]:
    """Successes that owe nothing to a change of folder, or to an advised step earlier in the session."""
    programs, successes = re.compile("|".join(re.escape(one.split()[0]) for one in (form, *advised))), []
    for passage in (passage for passage in session if programs.search(passage.call)):
        steps = steps_of(passage)
        if any(fits(one, step) for one in advised for step in steps):
            break
        if not any(step.words[0] == "cd" for step in steps):
            successes += [(passage, step) for step in steps if fits(form, step) and worked(passage, step)]
    return successes
