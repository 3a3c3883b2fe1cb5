"""Decides which groups of failures are mistakes, and words each as one line: what fails, the error, what works."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby, takewhile

from ...core.lines import as_text
from ...core.signature import GAP, answers, is_path
from ...core.types import Evidence, Passage
from .calls import Session, Step, Words, output_of, steps_of, template
from .errors import ABSENCE, REFUSAL, inert
from .groups import Failure, Group, group_failures, join, regroup_loosely
from .remedies import Kind, Remedy, added, is_safe

_LONGEST_FORM, _LONGEST_ADVICE = 70, 140
_ADVICE = {Kind.INSTEAD: "`{}` works.", Kind.FIRST: "It works after `{}`.", Kind.NEXT: "`{}` worked next."}
_VARIABLE = re.compile(r"\w+=")
Cases = list[tuple[Failure, Remedy]]


@dataclass(frozen=True, eq=False)
class Lesson:
    group: Group
    warning: str  # what failed, and with which error
    advice: str = ""
    remedy: Remedy | None = None  # the latest case of the advice working
    explained_by: list[Evidence] = field(default_factory=list)  # the evidence for a model's advice

    @cached_property
    def text(self) -> str:
        return as_text(f"{self.warning} {self.advice}")

    @cached_property
    def failures(self) -> list[Failure]:
        """Those that the line speaks of. A guard gives one error for many commands, and the line names the usual."""
        return [failure for failure in self.group.failures if is_for(self.warning, failure.passage)]

    @cached_property
    def is_sound(self) -> bool:
        """Whether the call is known to have failed, and the line speaks of most of the group's failures."""
        return any(failure.is_certain for failure in self.failures) and is_about(self.text, self.group)


def find_lessons(sessions: list[Session]) -> tuple[list[Lesson], list[Lesson]]:
    """One project's lessons, the most repeated first; and drafts for other recurring failures, for a model to judge."""
    lessons: list[Lesson] = []
    left = _learn(group_failures(sessions), lessons)
    _learn(regroup_loosely([draft.group for draft in left]), lessons)
    recurring = [draft for draft in left if len(draft.group.firsts) > 1 and not _is_ordinary(draft.group)]
    doubtful = [one for one in recurring if one.is_sound and not any(is_about(o.text, one.group) for o in lessons)]
    return sorted(lessons, key=lambda lesson: -len(lesson.group.firsts)), doubtful


def _learn(groups: list[Group], lessons: list[Lesson]) -> list[Lesson]:
    """Add each group to the lesson that already answers it, or as a lesson if it is a mistake. Returns the rest."""
    left: list[Lesson] = []
    for draft in map(_draft, groups):
        for at, other in enumerate(lessons):
            if draft.advice in ("", other.advice) and is_about(other.text, draft.group):
                lessons[at] = replace(other, group=join([other.group, draft.group]))
                break
        else:
            (lessons if _is_mistake(draft) else left).append(draft)
    return left


def is_for(lesson_text: str, passage: Passage) -> bool:
    return answers(lesson_text, passage.call, output_of(passage))


def is_about(lesson_text: str, group: Group) -> bool:
    return 2 * sum(is_for(lesson_text, failure.passage) for failure in group.firsts) > len(group.firsts)


@lru_cache(maxsize=5000)
def _draft(group: Group) -> Lesson:
    # Any other word than a path must be in every case, or the line would not answer them all.
    error = " ".join(template([tuple(inert(failure.line).split()) for failure in group.firsts], may_lack=is_path))
    forms = [f"`{form}`" for form in _failing_forms(group)]
    warning = f"{', '.join(forms)} failed with “{error}”."
    cases = _best_remedy(group)
    advice = _advice(group, cases) if cases else ""
    if not advice or advice.startswith(tuple(forms)):  # a gap may hide all that made the difference
        return Lesson(group, warning)
    return Lesson(group, warning, advice, [remedy for _, remedy in cases if remedy.proof][-1])


def _is_mistake(lesson: Lesson) -> bool:
    group, sessions = lesson.group, len(lesson.group.firsts)
    if not lesson.is_sound:
        return False
    if sessions == 1:
        return _is_workaround(lesson)
    if _is_ordinary(group):
        return False
    calls = Counter(group.culprit(f).text if f.passage.speaker == "command" else f.passage.call for f in group.firsts)
    same_call = 2 * max(calls.values()) > sessions
    if ABSENCE.search(group.firsts[0].line) and not same_call:  # looking for a different file each time is exploring
        return bool(lesson.advice) and not group.culprit(group.firsts[0]).looks
    if lesson.advice:
        return True
    certain = {failure.passage.source for failure in group.failures if failure.is_certain}
    if same_call and not group.culprit(group.firsts[0]).looks:
        return len(certain) >= 2
    return len(certain) >= 2 and sessions >= 3


def _is_ordinary(group: Group) -> bool:
    """Red tests, compile errors, and whatever else mostly ends with an edit or passes by itself."""
    half = len(group.firsts) / 2
    remedied = _sessions_with(group, Kind.INSTEAD, Kind.FIRST)
    if sum(failure.is_work for failure in group.firsts) > half:
        if len(group.firsts) >= 3 and group.firsts[0].may_be_setup and not _sessions_with(group, Kind.EDIT):
            return False
        return len({failure.passage.source for failure, _ in _best_remedy(group)}) <= half
    ordinary = _sessions_with(group, Kind.EDIT, Kind.RETRY)
    return group.firsts[0].passage.speaker == "command" and ordinary >= half and ordinary > remedied


def _sessions_with(group: Group, *kinds: Kind) -> int:
    return len({failure.passage.source for failure, remedy in group.remedies if remedy.kind in kinds})


def _is_workaround(lesson: Lesson) -> bool:
    """One session is enough where a command worked as soon as an option or variable was added to it."""
    remedy, failure = lesson.remedy, lesson.group.failures[-1]
    step = lesson.group.culprit(failure)
    if not remedy or remedy.kind is not Kind.INSTEAD or not remedy.alone or step.looks or GAP in lesson.advice:
        return False
    if added(remedy.step.words, step.words) or any(f"'{word}'" in failure.line for word in step.words[2:]):
        return False  # it is another command, or the error is about this one operand
    new = added(("env", *step.words), remedy.step.words)
    if failure.is_work:  # an option that turns a red check green has usually made it check less
        return all(_VARIABLE.match(word) for word in new)
    return any(_VARIABLE.match(word) or word.startswith("-") for word in new[:1])


def _failing_forms(group: Group) -> list[str]:
    """The commonest form, and up to two others that failed in several sessions."""
    by_command: dict[Words, dict[str, Words]] = defaultdict(dict)
    for failure in group.failures:
        step = group.culprit(failure)
        # A guard that refuses `gh pr merge` says nothing about `gh pr view`.
        start = step.words[:3] if REFUSAL.search(failure.line) else step.head
        command = (start[0], *takewhile(str.isalpha, start[1:]))
        by_command[command].setdefault(failure.passage.source, step.words)
    first, *others = sorted(by_command.values(), key=len, reverse=True)
    steps = [group.culprit(failure) for failure in group.firsts]
    if len(first) == 1 and len({step.words[0] for step in steps}) == 1 and not REFUSAL.search(group.firsts[0].line):
        return [_shown(template([step.words for step in steps]), _LONGEST_FORM)]  # its second word is no subcommand
    chosen = [first, *[examples for examples in others if len(examples) >= min(3, len(first))][:2]]
    return [_shown(template(list(examples.values())), _LONGEST_FORM) for examples in chosen]


def _best_remedy(group: Group) -> Cases:
    """The cases of the safe remedy that worked in the most sessions. One is enough if nothing else explains it."""
    alike: dict[tuple[Kind, Words], Cases] = defaultdict(list)
    for failure, remedy in group.remedies:
        if _may_advise(group, failure, remedy):
            alike[remedy.kind, _gist(group.culprit(failure), remedy)].append((failure, remedy))
    support = Counter({key: len({failure.passage.source for failure, _ in cases}) for key, cases in alike.items()})
    for key, sessions in support.most_common():
        proved = [remedy for _, remedy in alike[key] if remedy.proof]
        is_clear = any(remedy.alone and (sessions > 1 or remedy.passage.speaker == "command") for remedy in proved)
        is_usual = sessions > 1 and 2 * sessions > len(group.firsts)
        if proved and (is_clear or is_usual) and sessions >= _sessions_with(group, Kind.RETRY):
            return alike[key]
    return []


def _gist(failing: Step, remedy: Remedy) -> Words:
    """What makes two remedies the same one, whichever files and values they were given."""
    if remedy.passage.speaker != "command" and remedy.kind is not Kind.NEXT:
        return remedy.step.words[:1]
    words = added(failing.words, remedy.step.words) if remedy.kind is Kind.INSTEAD else remedy.step.words[:3]
    return tuple(word for word in words if not is_path(word))


def _may_advise(group: Group, failure: Failure, remedy: Remedy) -> bool:
    before, after = group.culprit(failure).words, remedy.step.words
    new, output = added(before, after), output_of(failure.passage)
    is_named = bool(new) and all(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", output) for word in new)
    if REFUSAL.search(failure.line) and not (is_named and all(word.isalnum() for word in new)):
        return False  # the only way past a guard is a command that the guard itself names
    if remedy.kind is Kind.INSTEAD:
        return is_safe(before, after)
    if remedy.kind is Kind.NEXT and after[0] == "cd":
        return is_named or bool(ABSENCE.search(failure.line))
    if remedy.kind is Kind.NEXT and not is_named and "git" in (before[0], after[0]) and before[:2] != after[:2]:
        return False  # the agent gave up and went on with its work
    return remedy.kind in (Kind.FIRST, Kind.NEXT) and is_safe((), after)


def _advice(group: Group, cases: Cases) -> str:
    kind = cases[0][1].kind
    proved = {failure.passage.source: (failure, remedy) for failure, remedy in cases if remedy.proof}.values()
    examples = [words for failure, remedy in proved for words in _uses(failure, remedy)]
    # What varied in the failing call, such as a number, varies in the working one too.
    fixed = template([group.culprit(failure).words for failure in group.firsts])
    varying = {word for failure, _ in cases for word in added(fixed, group.culprit(failure).words)}
    if kind is Kind.INSTEAD and GAP in "".join(fixed):
        examples = [tuple(_blank(word) if word in varying else word for word in example) for example in examples]
    is_command = cases[0][1].passage.speaker == "command"
    words = template(examples, may_lack=lambda word: is_command)
    if words[0] == "cd" and words[-1].startswith(("/", "~", "..", GAP)):  # another worktree has another path
        return "It was run in the wrong directory."
    form = _shown(words, _LONGEST_ADVICE)
    return _ADVICE[kind].format(form)


def _uses(failure: Failure, remedy: Remedy) -> list[Words]:
    """A remedy's words. A tool that was called several times in a row shows which of its values are one call's own."""
    if remedy.passage.speaker == "command":
        return [remedy.step.words]
    steps = [step for call in failure.later for step in steps_of(call)]
    runs = (list(run) for _, run in groupby(steps, key=lambda step: step.names))
    return [step.words for step in next(run for run in runs if remedy.step in run)]


def _shown(words: Words, limit: int) -> str:
    """A form on one short line, with a gap for prose, secrets and whatever does not fit."""
    text = ""
    for word in words:
        hidden = len(text) + len(word) > limit or any(mark in word for mark in ("\n", "`", "“", "”", "REDACTED"))
        if not hidden:
            text += f" {word}"
        elif _blank(word) != GAP or not text.endswith(GAP):
            text += f" {_blank(word)}"
    return text.strip()


def _blank(word: str) -> str:
    """A gap for a word, or for its value alone if it has a name."""
    name = _VARIABLE.match(word)
    return name[0] + GAP if name else GAP
