"""What made a failed call work: another form of it, or a step before it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile

from ...core.signature import is_path
from ...core.types import Passage
from .calls import Step, Words, failed, steps_of, worked

LOOK_AHEAD = 10  # calls
# An option that makes a command do only a part of its job, or none.
NARROWING = re.compile(r"--?(h|help|version|dry-run|k|run|t|filter|deselect|list|collect-only|exclude)(=|$)")
_SETS_UP = re.compile(r"(source|\.|export) |\$env:")  # a step that sets variables for those after it
_UNSAFE = re.compile(
    r"""(?i: force | skip | bypass | ignore | disable | override | allow | insecure | unsafe | danger )
    | (?i: no[-_]?(verify|check|gpg|sandbox|hook|audit|strict) | hookspath | break-system )  # skips a check
    | (?i: (husky|hook|verify|unauthorized|ssl)\w*=(0|false) ) | commit.*\ -n\b
    | (?<!\S) -[a-z]?f[a-z]? (?!\S|\ \S*(\.ya?ml|file)) | push.*\ \+\w | --admin  # forces, unless -f names a file
    | (?<!\S) (sudo|su|doas|chown|chflags|chattr) (?!\S) | chmod\ (?!\+x)  # raises privileges
    | (?<!\S) (rm|rmdir|rd|del|mv|unlink|-D|--hard) (?!\S) | git\ (clean|restore|checkout.*\ (--|\.)(?!\S))
    | (?i: \b (drop(?!down|box)|truncate|prune|destroy|purge|delete|remove|reset|wipe|flush|(p|task)?kill) )
    | (?i: \b (move-item|stop-process) ) | \ down\ (-v|--volumes)  # destroys something, or moves it out of the way
    | (?i: \b prod(uction)? \b )  # turns to the live system
    | (?<!\S) (curl|wget|eval) (?!\S) | \w://(?!localhost|127\.) | \$\( | `  # brings in code from elsewhere
    """,
    re.VERBOSE,
)


class Kind(Enum):
    INSTEAD = auto()  # another form of the call worked
    FIRST = auto()  # the same call worked after this step
    NEXT = auto()  # some other call was the next to work, which means something only if it recurs
    EDIT = auto()  # the same call was tried again after an edit: ordinary work
    RETRY = auto()  # the same call worked with nothing changed


@dataclass(frozen=True)
class Remedy:
    kind: Kind
    step: Step
    passage: Passage  # where the step ran
    proof: Passage | None  # the call that is known to have worked; None if its outcome was hidden
    alone: bool = True  # nothing else ran that could explain the success


def remedies(failure: Passage, step: Step, later: list[Passage], same_error: set[str]) -> Iterator[Remedy]:
    """What the calls after a failure show. `same_error` holds the keys of the calls that failed as it did."""
    between: list[Remedy] = []
    edited = False
    for passage, other in [(call, one) for call in later for one in steps_of(call)]:
        seen = Remedy(Kind.NEXT, other, passage, passage if worked(passage, other) else None, alone=not between)
        is_retry = other.words == step.words and _target(passage) == _target(failure)
        if passage.key in same_error:
            if is_retry:
                return  # what follows belongs to that failure
        elif is_retry:
            if not _is_rejoined(failure, passage):
                yield from _after_retry(seen, between, edited)
            return
        elif failure.speaker == "command" and (passage.speaker == "edit" or (other.writes and not step.writes)):
            edited = True
        elif edited or failed(passage) or other.words in _words(failure):
            continue
        elif is_variant(step.words, other.words):
            yield replace(seen, kind=Kind.INSTEAD, step=_with_set_up(other, passage, failure))
            if seen.proof:
                return
        elif _could_repair(failure, passage, other):
            between.append(seen)
    if between and not edited:
        yield replace(_nearest(step, between), alone=False)


def _words(call: Passage) -> list[Words]:
    return [step.words for step in steps_of(call)]


def _is_rejoined(failure: Passage, call: Passage) -> bool:
    """Whether the same steps were joined in another way, as by `;` for `&&`, which is more than trying again."""
    return _words(call) == _words(failure) and steps_of(call) != steps_of(failure)


def _with_set_up(step: Step, call: Passage, failure: Passage) -> Step:
    """A step that worked, led by the variables that its call set and the failed call did not."""
    words: list[str] = []
    for earlier in takewhile(lambda other: other != step, steps_of(call)):
        if _SETS_UP.match(earlier.text) and earlier.words not in _words(failure):
            words += [*earlier.words, "&&" if earlier.decides else ";"]
    return replace(step, words=(*words, *step.words))


def _nearest(step: Step, between: list[Remedy]) -> Remedy:
    """What worked next. An agent often asks a program a question first, so of its calls the most alike counts."""
    calls = takewhile(lambda remedy: remedy.step.head[0] == between[0].step.head[0], between[:3])
    return max(calls, key=lambda remedy: len(set(step.words) & set(remedy.step.words)))


def _after_retry(retry: Remedy, between: list[Remedy], edited: bool) -> list[Remedy]:
    if edited or not between:
        return [replace(retry, kind=Kind.EDIT if edited else Kind.RETRY)]
    # The steps beside one that cannot be advised, as after dropping a database, are only half of a remedy.
    steps = [one for one in between if not is_safe((), one.step.words)] or between
    return [replace(step, kind=Kind.FIRST, proof=retry.proof, alone=len(between) == 1) for step in steps]


def _could_repair(failure: Passage, passage: Passage, step: Step) -> bool:
    if failure.speaker == "edit":
        return passage.speaker != "edit" and _target(passage) == _target(failure)
    return passage.speaker == failure.speaker and not step.looks


def _target(passage: Passage) -> str:
    """The file that a tool was called on, if it names one."""
    words = [] if passage.speaker == "command" else passage.call.split()[1:2]
    return next((word for word in words if is_path(word)), "")


def added(before: Words, after: Words) -> list[str]:
    return [word for word in after if word not in before]


def is_variant(before: Words, after: Words) -> bool:
    """Whether `after` does the same job: it differs only in options, variables, or the program that runs it."""
    if set(before) ^ set(after) <= {"--"} or any(NARROWING.match(word) for word in added(before, after)):
        return False
    old, new = _operands(before, after), _operands(after, before)
    if not old or not new:
        return False
    wrapped = new[-len(old) :] == old or old[-len(new) :] == new  # `uv run pytest` for `pytest`, or the reverse
    respelled = old[0] in new[0] and old[1:] == new[1:]  # `python3` or `.venv/bin/python` for `python`
    return wrapped or respelled or (len(old) > 1 and old[1:] == new[1 - len(old) :] and old[0] not in new)


def _operands(words: Words, other: Words) -> list[str]:
    """A command's words without its variables and options, or the values of options that `other` lacks."""
    return [
        word
        for previous, word in zip(("", *words), words, strict=False)
        if not re.match(r"[-+]|\w+=|(env|'')$", word)
        and (word in other or not previous.startswith("-") or previous in other)
    ]


def is_safe(before: Words, after: Words) -> bool:
    """Whether advising `after` takes nobody round a guard, and destroys nothing that `before` would have kept."""
    known = {found[0].strip() for found in _UNSAFE.finditer(" ".join(before))}
    return all(found[0].strip() in known for found in _UNSAFE.finditer(" ".join(after)))
