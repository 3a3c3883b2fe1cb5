"""Finds the call which shows that a lesson's mistake is one no longer. It goes by the lesson's text alone."""

import re
from functools import lru_cache

from ...core.dates import instant
from ...core.signature import GAP, advised_forms, failing_forms
from ...core.types import Passage
from .calls import Session, Step, fits, steps_of, worked
from .remedies import is_variant

Success = tuple[Passage, Step]


def has_advice(text: str) -> bool:
    """Whether a lesson goes on after its quoted error."""
    return not text.endswith("”.")


def repair(text: str, failures: list[Passage], since: float, sessions: list[Session]) -> Success | None:
    """A success of the failing form after `since`, when it last failed, if that is enough to retire the lesson."""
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
    needs_a_step = not has_variant and has_advice(text)  # whose effect, as of an install, outlasts a session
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
