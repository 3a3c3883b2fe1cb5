"""`dream status`: the last night, what has been spent, and what is waiting or failing."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.types import MODEL, RULES, Json
from ..memory import nights
from ..memory.nights import Ending, Night
from ..memory.policy import read_policy
from ..memory.store import Store
from ..sources.files import excluded_folders, find_files, is_inside
from ..workflow import refused_sources
from .background import OUTDATED, PASS_LOG, schedule_of
from .install import AGENTS, SettingsFile
from .route import Route

SPEND_DAYS = 30
STOPPED = "it was killed, or left unfinished"
UNENDED = "it is waiting or running, or was killed"


def installed() -> list[Json]:
    """Return each agent that has our hooks, with its store, when each hook last ran and how the free pass ended."""
    found = []
    for name, make in AGENTS.items():
        with suppress(DreamError, OSError, ValueError, TypeError, AttributeError):  # broken settings run no hooks
            agent = make()
            file = SettingsFile(agent.hooks_file)
            store, ran, ending = file.old_install()[1], {}, None
            if not (is_outdated := bool(store)):
                route = Route.load(agent.saved)
                ran = {event: _changed(agent.saved / f"{event}.ran") for event in file.our_hooks()}
                store, ending = route.store, _ending(Path(route.store, PASS_LOG.format(schedule_of(route.sources))))
            found.append({"agent": name, "store": store, "outdated": is_outdated, "last_ran": ran, "free_pass": ending})
    return found


def _changed(file: Path) -> str | None:
    return _time(file.stat().st_mtime) if file.exists() else None


def _ending(log: Path) -> str | None:
    """Return the last line of a free pass's log, which is "done" or else its error."""
    return [UNENDED, *log.read_text("utf-8", "replace").splitlines()][-1] if log.exists() else None


def status(store: Store, settings: Settings) -> Json:
    history = nights.history(store.path)
    over = history[:-1] if history and history[-1].ending == Ending.UNFINISHED and _is_running(store) else history
    for night in over:
        if night.ending == Ending.UNFINISHED:
            night.ending, night.failures = Ending.FAILED, [STOPPED]
    failed, waiting = nights.failing(over), store.waiting()
    recent = [night for night in history if time.time() - night.started < SPEND_DAYS * 86400]
    exclude, policy_fault = excluded_folders(settings.exclude), None
    try:
        exclude += read_policy(store.path).exclude
    except UsageError as error:
        policy_fault = str(error)
    backlog = _unread(store, set(waiting.read if waiting else ()), exclude)
    return {
        "store": str(store.path),
        "last_night": _describe(history[-1]) if history else None,
        "spend": {"days": SPEND_DAYS, "runs": len(recent), "cost_usd": round(sum(n.cost_usd for n in recent), 6)},
        "backlog": backlog | {"new_files": _new_files(store, history, exclude)},
        "waiting_review": len(waiting.changes) if waiting else 0,
        "refused": refused_sources(store),
        "skipped_projects": sorted({project for _, project in store.state.skipped.get()}),
        "policy_fault": policy_fault,
        "failed_nights": len(failed),
        "failures": list(dict.fromkeys(failure for night in reversed(failed) for failure in night.failures)),
        "lessons": [effect._asdict() for effect in store.lesson_effects()],
        "hooks": [one for one in installed() if Path(one["store"]) == store.path],
    }


def _is_running(store: Store) -> bool:
    try:
        with store.lock():
            return False
    except DreamError:  # a run holds the lock, or the store is read-only and there is no telling
        return True


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _describe(night: Night) -> Json:
    return {
        "started": _time(night.started),
        "state": "running" if night.ending == Ending.UNFINISHED else night.ending,
        "unattended": night.unattended,
        "summary": night.summary,
        "cost_usd": round(night.cost_usd, 6),
    }


def _unread(store: Store, in_review: set[str], exclude: list[str]) -> Json:
    """What has been taken in, but not yet read by the kind of reader that built the store."""
    level = MODEL if store.archive.built_with_model() else RULES
    sources = store.archive.unread(store.archive.stamps(), level, lambda folder: is_inside(folder, exclude))
    unread = [passage for source in sources for passage in source if passage.key not in in_review]
    return {"sources": len({passage.source for passage in unread}), "passages": len(unread)}


def _new_files(store: Store, history: list[Night], exclude: list[str]) -> int:
    """Files among the latest sources that have changed since a run last looked."""
    looked = next((night for night in reversed(history) if night.sources), None)
    if not looked:
        return 0
    files = find_files(list(filter(os.path.exists, looked.sources)), store.path, exclude)
    return len([file for file in filter(Path.exists, files) if file.stat().st_mtime > looked.started])


def as_text(state: Json) -> str:
    night, spend, backlog = state["last_night"], state["spend"], state["backlog"]
    last = f"{night['started']}, {night['state']}" if night else "none is recorded"
    lines = [f"Store: {state['store']}", f"Last run: {last}"]
    if night and night["summary"]:
        lines.append(f"  {night['summary']}")
    lines += [
        f"Spend: ${spend['cost_usd']:.4f} at list price; runs in the last {spend['days']} days: {spend['runs']}",
        f"Backlog: sources unread {backlog['sources']}, files new or changed {backlog['new_files']}",
        f"Changes waiting for review: {state['waiting_review']}",
    ]
    if state["refused"]:
        lines.append(f"Set aside, until you run with --again: {', '.join(state['refused'])}")
    if state["skipped_projects"]:
        lines.append(f"Projects skipped, until you list them in policy.json: {', '.join(state['skipped_projects'])}")
    if state["policy_fault"]:
        lines.append(f"No run can start: {state['policy_fault']}")
    if state["lessons"]:
        lines.append("For each lesson, the sessions that got it this week, and those that failed before and after it:")
        lines.append("  served  before  since  lesson")
        lines += ["{served:8}{before:8}{since:7}  {lesson}".format(**one) for one in state["lessons"]]
    for one in state["hooks"]:
        lines.append(f"Hooks in {one['agent']}" + (f": {OUTDATED}" if one["outdated"] else " last ran:"))
        lines += [f"  {event}: {when or 'never'}" for event, when in one["last_ran"].items()]
        if one["free_pass"]:
            lines.append(f"  Last free pass: {one['free_pass']}")
    lines.append(f"Failed runs since the last good one: {state['failed_nights']}")
    return "\n".join(lines + [f"  {failure}" for failure in state["failures"]])
