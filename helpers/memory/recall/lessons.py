"""Finds the lesson for an error that a call has printed or someone searches for, and counts what lessons did."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ...core.signature import LEARNED_AFTER, answers, failing_forms, quoted_error, teaches_nothing
from ...core.text import WORD, first_that_fit
from ...core.types import Fact, Hit
from ..db.catalog import Catalog
from ..db.view import View

DAYS_KEPT = 7  # how long the record of what a session was told is kept


class Effect(NamedTuple):
    """What a lesson did, in numbers of sessions."""

    lesson: str
    project: str
    served: int  # lately, by a hook of this machine
    before: int  # that made its mistake before it was written
    since: int


def effects(catalog: Catalog) -> list[Effect]:
    """Return the effect of each lesson that sessions are given. An earlier release's counts as written now."""
    served, found = Counter[str](), []
    for file in (catalog.folder.private / "given").glob("*"):
        with suppress(OSError):  # a session that starts deletes the old files
            served.update(set(file.read_text("ascii", "replace").split()))
    for fact in catalog.lessons(bool, None):
        counts = [flag.removeprefix(LEARNED_AFTER) for flag in fact.flags if flag.startswith(LEARNED_AFTER)]
        before = next(map(int, filter(str.isdecimal, counts)), fact.sessions)
        if not teaches_nothing(fact):
            found.append(Effect(fact.text, fact.project, served[fact.id], before, max(0, fact.sessions - before)))
    return found


def answering(call: str, output: str) -> Callable[[str], bool]:
    """The test of whether a lesson's text is for this call. Output that shows a lesson needs no answer."""
    folded = output.casefold()
    return cache(lambda lesson: _may_answer(lesson, folded) and answers(lesson, call, output) and lesson not in output)


def for_text(catalog: Catalog, text: str, view: View | None) -> list[Fact]:
    """The lessons whose error this text holds, or is much of."""
    folded = text.casefold()

    def is_meant(lesson: str) -> bool:
        own_call = " ".join(failing_forms(lesson))  # the text need not say what was run
        holds_error = _may_answer(lesson, folded) and answers(lesson, own_call, text)
        return holds_error or _is_much_of(text, quoted_error(lesson))

    return catalog.lessons(is_meant, view)


def put_first(catalog: Catalog, query: str, hits: list[Hit], view: View | None, tokens: int) -> list[Hit]:
    """Search hits led by the lessons for the error in the query, within the same budget."""
    first = [_hit(catalog, lesson) for lesson in for_text(catalog, query, view)[:3]]
    first = [hit for hit in first if len(hit.text) <= 4 * tokens]
    if not first:
        return hits
    rest = [hit for hit in hits if hit.key not in {lesson.key for lesson in first}]
    return first_that_fit(first + rest, lambda hit: hit.text, 4 * tokens)


def _may_answer(lesson_text: str, folded: str) -> bool:
    """A quick first test: the output has each plain word of the lesson's error."""
    plain = (word for word in quoted_error(lesson_text).casefold().split() if word.isalpha())
    return all(word in folded for word in plain)


def _is_much_of(text: str, error: str) -> bool:
    """Whether the text is two or more words in a row from the error, and at least a third of it."""
    if len(text) > len(error):
        return False
    part, whole = (WORD.findall(one.casefold()) for one in (text, error))
    return len(part) >= max(2, len(whole) / 3) and f" {' '.join(part)} " in f" {' '.join(whole)} "


def _hit(catalog: Catalog, lesson: Fact) -> Hit:
    line = catalog.lines_of(lesson)[0]
    return Hit(line, lesson.note, "note", lesson.time[:10], lesson.source, lesson.who, lesson.project, lesson.id)
