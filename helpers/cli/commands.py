"""`do_NAME` is what `dream NAME` does. Results go to standard output, progress and messages to standard error."""

import json
import sqlite3
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.environment import environment
from ..core.errors import BusyError, DreamError, UsageError
from ..core.off import is_off
from ..core.settings import Settings
from ..core.text import printable
from ..core.types import Skipped
from ..memory import nights
from ..memory.store import DISPOSABLE, Store, is_damage, list_hits
from .background import is_due, say_not_due
from .route import Route

if TYPE_CHECKING:
    from ..dream import Dream
    from ..wiki import Wiki

LONGEST_DIFF = 200  # lines
SHOWN_EXTRAS = ("joined", "restored", "size_ratio", "search_by_meaning", "report")
# With no store named, these use the installed one. None of them sends text anywhere, or erases it.
FINDS_STORE = ("status", "apply", "undo", "move", "search", "why", "context", "lint", "check")


def dispatch(arguments: Namespace) -> int:
    """Load the settings, call the command's function and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # cron and Windows consoles may not default to UTF-8
            stream.reconfigure(encoding="utf-8", errors="replace")
    if arguments.command in ("context", "search", "why", "ask") and is_off():
        say("dream: COOKBOOK_OFF is set, so this session has no memory")
        return 0
    if getattr(arguments, "route", None):
        route = Route.load(Path(arguments.route).expanduser())
        route.enter()
        route.check(needs_keys=True)
        arguments.sources, arguments.review = arguments.sources or route.sources, arguments.review or route.review
    named = {field.name for field in fields(Settings)} - {"sources", "since"}
    try:
        with watch_night(arguments):
            settings = Settings.load(**{name: value for name, value in vars(arguments).items() if name in named})
            if arguments.command in FINDS_STORE and not settings.store:
                settings = with_installed_store(settings)
            return globals()[f"do_{arguments.command}"](arguments, settings) or 0
    except sqlite3.Error as error:
        advice = "; the next `dream run` rebuilds it from the notes" if is_damage(error) else ""
        raise DreamError(f"the store's database could not be used: {error}{advice}") from error


def with_installed_store(settings: Settings) -> Settings:
    from .status import installed

    stores = sorted({one["store"] for one in installed()})
    if len(stores) > 1:
        raise UsageError(f"choose {' or '.join(stores)} with --store")
    return replace(settings, store="".join(stores), store_id="")  # this folder's platform store may be another's


def watch_night(arguments: Namespace) -> AbstractContextManager[None]:
    if arguments.command not in ("run", "wiki") or arguments.estimate:
        return nullcontext()
    store = arguments.store or environment().get("COOKBOOK_STORE", "")  # the settings themselves may be at fault
    return nights.watch(store, unattended=not sys.stderr.isatty())


def out(*lines: object) -> None:
    if text := "\n".join(map(str, lines)):
        print(printable(text))


def out_either(arguments: Namespace, as_json: object, as_text: object) -> None:
    out(json.dumps(as_json) if arguments.json else as_text)


def say(*messages: object) -> None:
    for message in messages:
        print(printable(str(message)), file=sys.stderr)


def say_faults(skipped: list[Skipped], failures: list[str]) -> None:
    say(*(f"skipped {one.path}: {one.reason}" for one in skipped), *dict.fromkeys(failures))


def open_store(settings: Settings, create: bool = False) -> Store:
    if not settings.store:
        raise UsageError("name the folder of notes with --store or COOKBOOK_STORE")
    return Store(settings.store, create)


def progress(role: str, done: int, total: int) -> None:
    if done == total or sys.stderr.isatty():
        print(f"{role}: {done}/{total}", end="\n" if done == total else "\r", file=sys.stderr)


def do_run(arguments: Namespace, settings: Settings) -> int:
    from ..dream import Dream

    sources = arguments.sources or settings.transcripts()
    if not sources and not (settings.notes or settings.outcomes or arguments.tidy):
        raise UsageError("name some transcripts, or set COOKBOOK_SOURCES or COOKBOOK_AGENT_ID")
    was_checked = arguments.store and arguments.sources  # by `main`, before the slow imports
    if arguments.if_due and not was_checked and settings.store and not is_due(settings.store, sources, arguments.json):
        return 0
    try:
        return _run_recipe(arguments, settings, Dream, sources, arguments.tidy)
    except BusyError as error:
        if not arguments.if_due:
            raise
        say_not_due(str(error), arguments.json)
        return 0


def do_backtest(arguments: Namespace, settings: Settings) -> int:
    from ..dream.backtest import backtest

    sources = arguments.sources or settings.transcripts()
    if not sources:
        raise UsageError("name some transcripts, such as ~/.claude/projects or ~/.codex/sessions")
    result = backtest(sources, settings, engine=arguments.engine)
    say_faults(result.skipped, result.failures)
    out_either(arguments, result.json(), result.text())
    return 1 if result.failures else 0


def do_wiki(arguments: Namespace, settings: Settings) -> int:
    from ..wiki import Wiki

    sources = arguments.sources or settings.documents()
    if not sources or arguments.rounds < 1:
        raise UsageError("name some documents (or set COOKBOOK_DOCS), and give --rounds 1 or more")
    return _run_recipe(arguments, settings, Wiki, sources, arguments.rounds, arguments.add)


def _run_recipe(arguments: Namespace, settings: Settings, recipe: "type[Dream | Wiki]", *inputs: Any) -> int:
    """Run a Dream or a Wiki on its inputs, print the report and return the exit code."""
    from ..workflow.report import RunState

    work = recipe(*inputs, settings=settings, progress=progress, dry_run=arguments.estimate, again=arguments.again)
    report = work.run(arguments.review)
    say_faults(report.sources_skipped, report.failures)
    say(*report.notices)
    if arguments.json:
        out(json.dumps(report.json()))
        return 1 if report.failures else 0
    diff = report.diff.splitlines()
    if len(diff) > LONGEST_DIFF and not arguments.review:
        diff[LONGEST_DIFF:] = ["… the report has the rest"]
    out(*diff)
    if report.state == RunState.WAITING:
        out("", *work.store.pending(is_shown=sys.stdout.isatty()))  # a list that goes to a log has been shown to no one
        out("Run `dream apply` for all of these, or `dream apply N ...` to apply some and decline the rest.")
    out(*(f"Made again in spite of its lesson: {lesson}" for lesson in report.recurred))
    if work.offline and not settings.engine and report.sources_read and not arguments.estimate:
        out("There is no API key, so no model read these sources. To learn more, set ANTHROPIC_API_KEY and run again.")
    out(report.summary())
    out(*(f"{name}: {report.extra[name]}" for name in SHOWN_EXTRAS if name in report.extra))
    return 1 if report.failures else 0


def do_search(arguments: Namespace, settings: Settings) -> None:
    filters = {name: getattr(arguments, name) for name in ("since", "until", "path", "user")}
    hits = open_store(settings).search(arguments.text, arguments.tokens, settings.project, everyone=True, **filters)
    out_either(arguments, [asdict(hit) for hit in hits], list_hits(hits))
    if not hits and not arguments.json:
        say("nothing found")


def do_ask(arguments: Namespace, settings: Settings) -> int:
    from ..ask import ask, ask_each

    store, question, path = open_store(settings), arguments.text, arguments.path
    if not arguments.each:
        if arguments.csv or arguments.estimate:
            raise UsageError("--csv and --estimate go with --each")
        answer = ask(store, question, None, arguments.using, settings, path, arguments.user, everyone=True)
        out_either(arguments, answer.json(), answer)
        return 0
    table = ask_each(store, question, settings=settings, path=path, dry_run=arguments.estimate, user=arguments.user)
    out_either(arguments, table.json(), table.csv().rstrip() if arguments.csv else str(table))
    say(table.summary())
    return 1 if table.failed else 0


def do_why(arguments: Namespace, settings: Settings) -> None:
    store, asked = open_store(settings), (arguments.text, settings.project, arguments.user)
    if arguments.json:
        out(json.dumps([asdict(fact) | {"id": fact.id} for fact in store.why(*asked, everyone=True)]))
    else:
        out(store.explain(*asked, everyone=True))


def do_context(arguments: Namespace, settings: Settings) -> None:
    store = open_store(settings)
    out(store.context(settings.project, arguments.limit, user=arguments.user, everyone=True, task=arguments.task))


def do_status(arguments: Namespace, settings: Settings) -> None:
    from .status import as_text, status

    state = status(open_store(settings), settings)
    out_either(arguments, state, as_text(state))


def do_lint(arguments: Namespace, settings: Settings) -> int:
    faults = open_store(settings).lint()
    out_either(arguments, [asdict(fault) for fault in faults], "\n".join(map(str, faults)) or "no faults")
    return 1 if faults else 0


def do_check(arguments: Namespace, settings: Settings) -> int:
    from ..workflow.regression import load_checks, run_checks, tally

    if not settings.checks:
        raise UsageError("name a file of checks, or set COOKBOOK_CHECKS")
    results = run_checks(open_store(settings), load_checks(settings.checks))
    out_either(arguments, [asdict(check) for check in results], "\n".join([*map(str, results), tally(results)]))
    return 1 if any(check.fault for check in results) else 0


def do_apply(arguments: Namespace, settings: Settings) -> int:
    if arguments.none and arguments.numbers:
        raise UsageError("--none declines every change, so it takes no numbers")
    store = open_store(settings)
    store.refresh()  # a forget that was pulled may drop what was waiting
    if store.waiting() is None:
        say("nothing is waiting for review")
    elif arguments.list:
        out(*store.pending())
    else:
        outcome = store.apply([] if arguments.none else arguments.numbers or None)
        out(outcome.diff, *(f"declined: {fact.text}" for fact in outcome.declined))
        if store.waiting():
            say("changes that came since the last listing still wait; see `dream apply --list`")
        return do_push(arguments, settings) if settings.store_id else 0
    return 0


def do_undo(arguments: Namespace, settings: Settings) -> None:
    store = open_store(settings)
    if arguments.redream and store.redream():
        return say("nothing more was undone; the next run reads the undone sources again")
    store.refresh()
    if reason := store.why_no_undo():
        raise DreamError(f"nothing was undone: {reason}")
    label = store.journal.latest_step().label
    out(store.undo())
    if arguments.redream:
        store.redream()
    sources = "the next run reads its sources again" if arguments.redream else "its sources count as read"
    say(f"the latest {label} was undone; {sources}")


def do_move(arguments: Namespace, settings: Settings) -> None:
    out(open_store(settings).move(arguments.old, arguments.new))
    say("moved; `dream undo` takes it back")


def do_forget(arguments: Namespace, settings: Settings) -> None:
    store = open_store(settings)
    # Never COOKBOOK_PROJECT: an erasure must be asked for.
    what = arguments.text, arguments.project or "", arguments.user
    if arguments.preview:
        out(f"This would remove:\n{store.preview_forget(*what)}")
        return
    out("removed from " + ", ".join(f"{count} {name}" for name, count in store.forget(*what).items()))
    say(f"also deleted: {DISPOSABLE}; the next run proposes again whatever was waiting")
    for store_id in {settings.store_id, *store.state.synced.get()} - {""}:
        from ..platform.sync import scrub
        from ..workflow.client import need_client

        client = need_client(settings, None, f"it is gone from this folder, but removing it from {store_id}")
        with store.lock():
            scrub(store, client, store_id)


def do_push(arguments: Namespace, settings: Settings) -> int:
    from ..workflow.client import sync

    direction = "pull" if arguments.command == "pull" else "push"
    if not settings.store_id:
        raise UsageError("name the platform's store with --store-id or COOKBOOK_STORE_ID")
    result, problems = sync(open_store(settings, create=direction == "pull"), settings, None, direction)
    out(", ".join(f"{len(paths)} {name}" for name, paths in result.items()))
    say(*problems)
    return 1 if problems else 0


do_pull = do_push


def do_fetch(arguments: Namespace, settings: Settings) -> None:
    from ..sources import edgar

    agent, folder = settings.environ.get("EDGAR_USER_AGENT", ""), Path(arguments.to)
    if bool(arguments.cik) == bool(arguments.manifest):
        raise UsageError("give either --cik or --manifest")
    if arguments.manifest:
        paths = edgar.fetch_manifest(Path(arguments.manifest), folder, agent)
    else:
        paths = edgar.fetch(folder, arguments.cik, agent, arguments.form, arguments.since, arguments.until)
    out("\n".join(map(str, paths)) or "no filings match")


def do_install(arguments: Namespace, settings: Settings) -> None:
    from .install import install, remove

    out(remove(arguments.agent) if arguments.remove else install(arguments, settings))


def do_mcp(arguments: Namespace, settings: Settings) -> None:
    store = open_store(settings)
    try:
        from .mcp_server import serve
    except ImportError as error:
        raise UsageError(
            '`dream mcp` needs the MCP SDK: in the cookbook\'s folder, run pip install ".[mcp]"'
        ) from error
    serve(store, settings.project, arguments.user)
