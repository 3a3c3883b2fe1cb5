"""Lessons from the calls that fail for several end users. They name a tool, its error and no value."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ...core.lines import as_text
from ...core.signature import GAP
from ...core.users import BACKERS
from ..private import is_value, without_openers
from .calls import added, is_command
from .errors import inert
from .groups import Failure, Group
from .lessons import Mistake, Mistakes, is_ordinary, retries_in
from .remedies import NAME
from .wording import shared_error

_ARGUMENT = re.compile(r'^\S+|"\w+":')  # and the tool's name


@dataclass(frozen=True, eq=False)
class SharedMistake(Mistake):
    @cached_property
    def text(self) -> str:
        error = shared_error([_without_values(failure) for failure in self.group.firsts])
        return as_text(f"`{self.form}` failed with “{error}”. {self.advice}")


def _without_values(failure: Failure) -> str:
    """Return an error with a gap for each value, and wherever it echoes what the call was given."""
    call = failure.passage.call
    values = set(NAME.findall(call.casefold())) - set(NAME.findall(" ".join(_ARGUMENT.findall(call.casefold()))))
    line = inert(failure.line)
    label, colon, message = line.partition(": ")
    plain = without_openers(label) + colon + without_openers(message)
    return " ".join(
        GAP if is_value(lowered) or values.intersection(NAME.findall(word.casefold())) else word
        for word, lowered in zip(line.split(), plain.split(), strict=True)
    )


class SharedMistakes(Mistakes):
    """The mistakes in all end users' sessions."""

    def _lesson(self, group: Group) -> Mistake | None:
        failures = [failure for failure in group.failures if failure.is_certain and not is_command(failure.passage)]
        if len({failure.passage.project for failure in failures}) < BACKERS or is_ordinary(group):
            return None
        changed = set()  # each argument that a retry changed, and for whom
        for retry in retries_in(group):
            words = added(retry.before, retry.after) + added(retry.after, retry.before)
            changed |= {(word.partition("=")[0], retry.passage.project) for word in words if "=" in word}
        users = Counter(name for name, _ in changed)
        names = [f"`{name}`" for name in sorted(users) if users[name] >= BACKERS and name.isidentifier()]
        advice = f"Check {' and '.join(names)} before you call it." if names else "Check for this before you call it."
        lesson = SharedMistake(group, failures[0].passage.name, advice)
        return lesson if lesson.failures else None
