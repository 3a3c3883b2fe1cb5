"""Groups failed calls by their error, across sessions."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ...core.dates import instant
from ...core.signature import GAP, is_file_tool, is_path, signature
from ...core.types import TOOLS, Passage
from .calls import Session, Step, failed, is_command, may_have_failed, output_of, steps_of
from .errors import ABSENCE, OUTRIGHT, WORK, error_lines, inert, vagueness

LOOK_AHEAD = 12  # calls
_SUBJECT = re.compile(r"""(?<=: )(\S+, )*\S+$|(?<!\w)['"]\S+['"]""")


@dataclass(frozen=True, eq=False)
class Failure:
    """A call that failed, or may have, read by one line of its output."""

    passage: Passage
    line: str
    later: list[Passage]  # the calls that came next
    is_work: bool  # the line belongs to a red test or a compile error

    @cached_property
    def suspects(self) -> list[Step]:
        """The steps that may have failed: those that the error names, or else those that do something."""
        steps = list(steps_of(self.passage))
        named = {word.strip("'\"`.,:()") for word in self.line.replace(":", " ").split()}
        scores = [len(named.intersection(step.words)) for step in steps]
        if max(scores):
            return [step for step, score in zip(steps, scores, strict=True) if score == max(scores)]
        return [step for step in steps if not step.looks and step.words[0] != "cd"] or steps

    @cached_property
    def is_certain(self) -> bool:
        """Whether the call is known to have failed, or hid its exit code and printed little but an outright error."""
        if failed(self.passage):
            return True
        is_short = output_of(self.passage).count("\n") <= 6
        return is_short and bool(OUTRIGHT.search(self.line)) and not all(step.looks for step in self.suspects)

    @property
    def may_be_setup(self) -> bool:
        """Whether a red test's line could be about its surroundings, such as a missing service, and not its code."""
        return bool(OUTRIGHT.search(self.line)) and not WORK.search(self.line)

    @cached_property
    def key(self) -> str:
        """An error about a path says little, so it counts as the same only from the same program.

        That a path is absent says least, and takes the same subcommand too.
        """
        text = signature(inert(self.line))
        if not is_command(self.passage):
            return f"{self.suspects[0].words[0]} {text}"
        head = self.suspects[0].head[: 2 if ABSENCE.search(self.line) else 1]
        return " ".join([*(word for word in head if GAP in text and not is_path(word)), text])

    @cached_property
    def loose_key(self) -> str:
        """The error without the name that it is about, as in `no such column: …`."""
        loose = signature(_SUBJECT.sub(GAP, inert(self.line)))
        return f"{self.suspects[0].words[0]} {loose}" if GAP in loose and len(loose.split()) > 3 else self.key


@dataclass(frozen=True)
class Group:
    """The calls that failed with one error, oldest first."""

    failures: tuple[Failure, ...]

    @cached_property
    def firsts(self) -> list[Failure]:
        """Each session's first failure."""
        return list({failure.passage.source: failure for failure in self.failures[::-1]}.values())[::-1]

    @cached_property
    def _heads(self) -> Counter[tuple[str, ...]]:
        seen = {(step.head, failure.passage.source) for failure in self.failures for step in failure.suspects}
        return Counter(head for head, _ in seen)

    def culprit(self, failure: Failure) -> Step:
        """Of a failure's suspects, the one that met this error in the most sessions, or else was tried next."""
        tried = {step.head for call in failure.later[:2] for step in steps_of(call)}
        return max(failure.suspects, key=lambda step: (self._heads[step.head], step.head in tried))


@lru_cache(maxsize=1000)
def _failures_in(session: Session) -> list[list[Failure]]:
    """For each call that failed, or may have: one reading of it for each line that complains."""
    calls, found = [call for call in session if call.speaker in TOOLS or not call.call], []
    for at, call in enumerate(calls):
        if may_have_failed(call) and not is_file_tool(call.name):
            found.append(_readings(call, calls[at + 1 : at + 1 + LOOK_AHEAD]))
    return list(filter(None, found))


def _readings(passage: Passage, later: list[Passage]) -> list[Failure]:
    lines = error_lines(output_of(passage), failed(passage))
    quotable = [
        line for line in sorted(lines, key=vagueness) if inert(line) and (" " in inert(line) or len(lines) == 1)
    ]
    # Beside a red test or a compile error, only an outright error that comes before it can be a cause of its own.
    work = next((at for at, line in enumerate(lines) if WORK.search(line)), None)
    causes = lines if work is None else [line for line in lines[:work] if OUTRIGHT.search(line)]
    return [Failure(passage, line, later, is_work=line not in causes) for line in quotable]


def group_failures(sessions: list[Session]) -> list[Group]:
    """The groups, those of the most sessions first. A call with a hidden outcome joins a known failure's group."""
    calls = [readings for session in sessions for readings in _failures_in(session)]
    calls.sort(key=lambda readings: instant(readings[0].passage.time))
    programs: dict[str, set[str]] = defaultdict(set)
    for failure in (failure for readings in calls for failure in readings if failure.is_certain):
        programs[failure.key].update(step.head[0] for step in failure.suspects)
    calls = [[f for f in readings if any(s.head[0] in programs[f.key] for s in f.suspects)] for readings in calls]
    sources = defaultdict(set)
    for failure in (failure for readings in calls for failure in readings):
        sources[failure.key].add(failure.passage.source)
    by_error = defaultdict(list)
    for readings in filter(None, calls):
        recurring = (f for f in readings if len(sources[f.key]) > 1 and (not f.is_work or f.may_be_setup))
        failure = next(recurring, readings[0])
        by_error[failure.key].append(failure)
    return sorted((Group(tuple(failures)) for failures in by_error.values()), key=lambda group: -len(group.firsts))


def join(groups: list[Group]) -> Group:
    failures = (failure for group in groups for failure in group.failures)
    return Group(tuple(sorted(failures, key=lambda failure: instant(failure.passage.time))))
