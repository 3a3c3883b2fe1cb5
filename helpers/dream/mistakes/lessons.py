"""Decides which repeated failures are mistakes, and words each as one line: what fails, the error, what works."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...core.lines import as_text
from ...core.signature import GAP, answers
from ...core.text import digest, grouped
from ...core.types import Passage
from .calls import Session, Words, added, failed, is_command, output_of, steps_of
from .errors import ABSENCE, OUTAGE, inert
from .groups import Failure, Group, group_failures, join
from .remedies import QUOTED, Retry, parts_in, retry_of, step_change, unknown_name
from .wording import shared_error, shared_form

AGREED = 2  # sessions


@dataclass(frozen=True, eq=False)
class Mistake:
    """A failure that recurs. With advice it is a lesson, and without it is unsolved."""

    group: Group
    form: str  # the call that fails
    advice: str = ""
    proofs: list[tuple[Passage, str]] = field(default_factory=list)  # calls that show the advice working, and a quote
    change: frozenset[str] = frozenset()  # what the sessions agree on
    elsewhere: int = 0  # teammates' sessions that made it, of which only the ledger knows

    @cached_property
    def text(self) -> str:
        error = shared_error([inert(failure.line) for failure in self.group.firsts])
        return as_text(f"`{self.form}` failed with “{error}”. {self.advice}")

    @cached_property
    def failures(self) -> list[Failure]:
        """The failures that the line speaks of."""
        return [failure for failure in self.group.failures if is_for(self.text, failure.passage)]


def is_for(lesson_text: str, passage: Passage) -> bool:
    return answers(lesson_text, passage.call, output_of(passage))


class Mistakes:
    """The mistakes in one project's sessions. `fixed` are the ledger's marks of the retries that any clone has seen."""

    def __init__(self, sessions: list[Session], fixed: Set[str] = frozenset()) -> None:
        self.sessions, groups = sessions, group_failures(sessions)
        self.marks = {mark for group in groups for mark in _marks(group)}
        self._elsewhere = Counter(mark.partition(":")[0] for mark in fixed - self.marks)
        self.lessons: list[Mistake] = []
        self._left: list[Group] = []
        for alike in grouped(groups, lambda group: group.failures[0].loose_key).values():
            self._learn(alike)
        self.lessons.sort(key=lambda lesson: -len(lesson.group.firsts))

    def unsolved(self) -> list[Mistake]:
        """Return the other failures that recur, and that are not ordinary work."""
        recurring = [group for group in self._left if len(group.firsts) >= AGREED and not is_ordinary(group)]
        found = [Mistake(group, shared_form(usual_steps(group), set())) for group in recurring]
        return [mistake for mistake in found if mistake.failures]

    def _learn(self, alike: list[Group]) -> None:
        """Learn from errors that differ only in a name: one lesson if the same change mends all, or else one each."""
        own = {group: self._lesson(group) for group in alike}
        lessons = list(filter(None, own.values()))
        joined = self._lesson(join(alike)) if alike[1:] else None
        if joined and all(_says_as_much(joined, lesson) for lesson in lessons):
            self.lessons.append(joined)
            return
        self.lessons += lessons
        if left := [group for group in alike if not own[group]]:
            self._left.append(join(left))

    def _lesson(self, group: Group) -> Mistake | None:
        lesson = self._corrected(group) or self._missing(group)
        return lesson if lesson and any(failure.is_certain for failure in lesson.failures) else None

    def _corrected(self, group: Group) -> Mistake | None:
        """Return the lesson of the change that two sessions agree on, and half of those that had a retry."""
        retries = [retry for retry in retries_in(group) if not retry.is_edited]
        sessions: dict[str, dict[str, Retry]] = defaultdict(dict)  # by each part of a change
        for retry in retries:
            for part in sorted(retry.change):
                sessions[part].setdefault(retry.passage.source, retry)
        half = len({retry.passage.source for retry in retries}) / 2
        # What was added says more than what was left out.
        for part in sorted(sessions, key=lambda part: (part.startswith("-"), -len(sessions[part]), part)):
            cases = list(sessions[part].values())
            elsewhere = self._elsewhere[_fix_mark(cases[0])]
            is_agreed = len(cases) + elsewhere >= AGREED and len(cases) >= half
            if is_agreed and any(case.is_proven for case in cases) and not OUTAGE.search(cases[0].failure.line):
                change = frozenset.intersection(*(case.change for case in cases))
                lesson = _worded(group, cases, change)
                return lesson and replace(lesson, change=change, elsewhere=elsewhere)
        return None

    def _missing(self, group: Group) -> Mistake | None:
        """Return the lesson of a name that does not exist here, unless some call has used it and not failed."""
        days = {failure.passage.time[:10] or failure.passage.source for failure in group.firsts}
        name, *others = {unknown_name(failure, group.culprit(failure)) for failure in group.firsts}
        if not name or others or len(days) < AGREED or group.firsts[0].is_work:  # one day may be an outage
            return None
        steps, own = usual_steps(group), {failure.passage.key for failure in group.failures}
        program = steps[0][0]
        for call in (call for session in self.sessions for call in session if name in call.call):
            for step in steps_of(call) if call.key not in own and not failed(call) else ():
                is_a_use = step.words[0] == program or not (step.looks or name.startswith("-"))
                if is_a_use and name in parts_in(step.text):
                    return None
        return Mistake(group, shared_form(steps, {name}), f"`{name}` does not exist here, so do not use it.")


def retries_in(group: Group) -> Iterator[Retry]:
    return filter(None, (retry_of(failure, group.culprit(failure)) for failure in group.failures))


def _says_as_much(general: Mistake, particular: Mistake) -> bool:
    lost = particular.change - general.change
    return bool(general.change & particular.change) and not any(part.startswith("+") for part in lost)


def _fix_mark(retry: Retry) -> str:
    """Return a hash of an error and its fix, which is the same in every clone."""
    return digest(retry.passage.project, retry.failure.key, *sorted(retry.change))


def _marks(group: Group) -> list[str]:
    """Return the ledger's entry for each session that put this error right."""
    fixed = {retry.passage.source: retry for retry in retries_in(group) if retry.change and retry.is_proven}
    return [f"{_fix_mark(retry)}:{retry.failure.passage.key[:8]}" for retry in fixed.values()]


def _worded(group: Group, cases: list[Retry], change: frozenset[str]) -> Mistake | None:
    """Word the change that these retries share. Returns None if the line would not show it."""
    proof = [case for case in cases if case.is_proven][-1]
    changed = {part[1:] for part in change if part[0] in "+-"}
    if QUOTED in change:  # what needed the quotes must show
        changed |= {mark for word in added(proof.after, proof.before) for mark in word if mark in "[]*?(){}&$!<>|"}
    for word in added(proof.before, proof.after):  # an argument that was changed shows in both forms
        if "=" in word and parts_in(word) & changed:
            changed |= parts_in(word.partition("=")[0])
    form = shared_form([case.before for case in cases], changed)
    if form.startswith(GAP):
        form = shared_form([proof.before], changed)
    proofs = [(proof.passage, " ".join(proof.after))]
    ran = grouped((pair for case in cases for pair in case.between), lambda pair: step_change(pair[1]))
    first = []
    for steps in [steps for name, steps in ran.items() if name in change]:
        first.append(f"`{shared_form([step.words for _, step in steps], set())}`")
        proofs.append((steps[-1][0], steps[-1][1].text))
    after = f" after {' and '.join(first)}" if first else ""
    working = shared_form([case.after for case in cases], changed)
    new, gone = added(tuple(form.split()), tuple(working.split())), added(tuple(working.split()), tuple(form.split()))
    if any(part.startswith("+") for part in change) and any(word != GAP for word in new):
        return Mistake(group, form, f"`{working}` works{after}.", proofs)
    dropped = " ".join(word for word in gone if any(f"-{part}" in change for part in parts_in(word)))
    if dropped and GAP not in dropped:
        how = "with another value than" if new else "without"
        return Mistake(group, form, f"It works {how} `{dropped}`{after}.", proofs)
    return Mistake(group, form, f"It works{after}.", proofs) if after else None


def usual_steps(group: Group) -> list[Words]:
    """Return the failing step of each session, for the command or tool that failed in the most."""
    steps = [group.culprit(failure) for failure in group.firsts]
    alike = grouped(steps, lambda step: step.words[0])
    return [step.words for step in max(alike.values(), key=len)]


def is_ordinary(group: Group) -> bool:
    """Return True for red tests, outages, looks for a file, and whatever passes after an edit or by itself."""
    ordinary = {retry.passage.source for retry in retries_in(group) if retry.is_edited or retry.is_plain}
    for failure in group.firsts:
        is_look = ABSENCE.search(failure.line) and group.culprit(failure).looks
        is_web = failure.passage.speaker == "web" and not is_command(failure.passage)
        if (failure.is_work and not failure.may_be_setup) or is_look or is_web or OUTAGE.search(failure.line):
            ordinary.add(failure.passage.source)
    return 2 * len(ordinary) >= len(group.firsts)
