"""The offline pass at the end of a session. It is not a night: it makes no dream less due, and the next reports it."""

from dataclasses import replace

from ..core.changeset import Changeset
from ..core.types import Flag
from . import Dream, mistakes


def free_pass(dream: Dream, review: bool, is_model_due: bool) -> str:
    """Write or hold what is new, and return the diff. Where a model reads the store, that is only lessons."""
    store, dream.is_night = dream.store, False
    with store.turnstile, store.lock():  # other writers wait for it, since it is short
        jobs, waiting = dream.read(), store.waiting()
        if has_model := is_model_due or store.archive.built_with_model() or bool(store.state.plans):
            read = [key for job in jobs for key in job.new]
            changeset = replace(waiting or Changeset(level=dream.level), changes=[], pages=[], read=read)
            dream.report.recurred = mistakes.learn(dream, changeset)
            # A lesson that waits is not listed again for each new session; it is counted once it is applied.
            lessons = [change.fact for change in waiting or () if Flag.MISTAKE in change.fact.flags]
            cited = {evidence.key for lesson in lessons for evidence in lesson.evidence}
            changeset.changes = [one for one in changeset if cited.isdisjoint(e.key for e in one.fact.evidence)]
        else:
            changeset = dream.organize()
        changeset = dream.what_is_left(changeset, set(changeset.read))
        if not changeset.changes:  # or `undo` would have a step for every session
            return ""
        if review or waiting:
            # A review has one reader's level for all that it has read, so adding to it would lower a model's.
            return store.hold(replace(changeset, read=[]) if has_model else changeset, is_shown=False).diff
        if diff := store.commit(changeset, "free pass").diff:
            store.state.passes[str(store.journal.latest_step().number)] = diff, dream.report.recurred
        return diff
