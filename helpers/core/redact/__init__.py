"""Secrets stay home. Each module here has rules for one way of knowing a secret, and this one applies them all."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from ..errors import UsageError
from ..text import digest
from . import team
from .rules import MARK, MARKS, Rules, Span

__all__ = ["MARK", "VERSION", "fingerprint", "redact", "redact_all", "redact_error", "redact_name", "redact_output"]

VERSION = 4  # raise it whenever redaction finds more, so that stores are redacted again


def redact(text: str) -> str:
    """The text with MARK in place of each secret. Redacting it again changes nothing."""
    return _redact(text, _built_in(), team.rules())


def redact_all(value: Any) -> Any:
    """Every string in a JSON value, redacted."""
    if isinstance(value, dict):
        return {name: redact_all(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def redact_name(name: str) -> str:
    """Return a name redacted, but for the last eight characters of an id that nothing else marks as a secret."""
    from . import labels, tokens

    found = _built_in().find(name) + team.rules().find(name)
    if found and found == Rules(tokens.RULES).find(name) and not labels.label_of(re.sub(r"[^\W_]{12,}", "", name)):
        for start, end in reversed(found):
            name = name[:start] + name[end - 8 :]
    return redact(name) if found else name


def redact_output(command: str, output: str) -> str:
    """A command's output, redacted. If the command reads secrets, the values that it printed are withheld too."""
    from .commands import printed_secrets

    output = redact(output)
    if spans := list(printed_secrets(command, output)):
        return redact(_withhold(output, spans))
    return output


def redact_error(message: str) -> str:
    """An error message, redacted even when the error is that the team's patterns cannot be read."""
    try:
        return redact(message)
    except UsageError:
        return _redact(message, _built_in())


def fingerprint() -> str:
    """A short name for today's redaction, which changes with VERSION and with the team's patterns."""
    patterns = sorted({rule.pattern for rule in team.rules().rules})
    return f"{VERSION}-{digest(*patterns, size=8)}" if patterns else str(VERSION)


@cache
def _built_in() -> Rules:
    """Our own rules, imported on first use because a hook may have nothing to redact."""
    from . import commands, labels, prose, shapes, storing, tokens

    modules = (shapes, commands, storing, labels, prose, tokens)
    return Rules([rule for module in modules for rule in module.RULES])


def _redact(text: str, *rule_sets: Rules) -> str:
    # A mark changes what its neighbours look like, so a text that changed is searched again.
    while spans := [span for rules in rule_sets for span in rules.find(text)]:
        before, text = text, _withhold(text, spans)
        if text == before:
            break
    return text


def _withhold(text: str, spans: Iterable[Span]) -> str:
    """The text with one MARK for each run of spans that touch. Earlier marks count as spans, and so stay whole."""
    kept: list[str] = []
    done = 0
    for start, end in sorted([*spans, *(mark.span() for mark in MARKS.finditer(text))]):
        if start > done or not kept:
            kept += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*kept, text[done:]])
