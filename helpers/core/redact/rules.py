"""What a rule is, and how many are run at once. RE2 searches the text, because its time is linear in any input."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import chain
from typing import Any, NamedTuple

MARK = "[REDACTED]"
MARKS = re.compile(re.escape(MARK))

Span = tuple[int, int]
Match = Any  # RE2's match, which has no public type
Finder = Callable[[str, Match], Iterable[Span]]


@cache
def _options() -> Any:
    import re2  # on first use, here and below, since most hooks redact nothing

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20  # a ceiling for its cache of states; with too little, a search is ten times slower
    return options


@cache
def compiled(pattern: str) -> Any:
    """The pattern as RE2 runs it. Each is compiled on first use, so that a hook pays only for those it needs."""
    import re2

    return re2.compile(pattern, _options())


def group(text: str, match: Match) -> Iterable[Span]:
    """The secret is the group that matched."""
    return [match.span(match.lastindex)]


def each(pattern: str, secrets: Finder = group) -> Finder:
    """Return a finder that applies `secrets` wherever this pattern, in Python's syntax, occurs within a match."""
    return lambda text, match: chain(*(secrets(text, at) for at in re.compile(pattern).finditer(text, *match.span())))


class Rule(NamedTuple):
    """A pattern that finds places worth a look, the spans there that may be secret, and a test of each one's text."""

    pattern: str
    secrets: Finder = group
    test: Callable[[str], bool] = bool


class Rules:
    """Rules that are tried together. Most texts match none, and cost one pass."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules

    @cached_property
    def _any(self) -> Any:
        import re2

        patterns = re2.Set.SearchSet(_options())
        for rule in self.rules:
            patterns.Add(rule.pattern)
        patterns.Compile()
        return patterns

    def matching(self, text: str) -> list[Rule]:
        """The rules whose pattern is found in the text."""
        numbers = self._any.Match(text.encode(errors="replace")) if self.rules else None
        return [self.rules[number] for number in numbers] if numbers else []

    def find(self, text: str) -> list[Span]:
        """Where the secrets in the text are."""
        spans: list[Span] = []
        for rule in self.matching(text):
            searched = text if text.isascii() else text.encode(errors="replace").decode()  # no lone surrogates
            for match in compiled(rule.pattern).finditer(searched):
                found = rule.secrets(text, match)
                spans += [(start, end) for start, end in found if start < end and rule.test(searched[start:end])]
        return spans
