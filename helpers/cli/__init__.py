"""The `dream` command's arguments and exit codes: 0 done or nothing to do, 1 failed, 2 a wrong call."""

import argparse
import gc
import os
import sys
from typing import Any

from ..core.errors import DreamError, UsageError

OPTIONS: dict[str, dict[str, Any]] = {
    "sources": {"nargs": "*", "metavar": "SOURCE", "help": "files or folders; for `run`, also an agent_... id"},
    "text": {"nargs": "?"},
    "checks": {"nargs": "?", "metavar": "FILE", "help": "a YAML or JSON file of checks (or COOKBOOK_CHECKS)"},
    "old": {"metavar": "OLD"},
    "new": {"metavar": "NEW"},
    "numbers": {"nargs": "*", "type": int, "metavar": "N", "help": "apply only these changes, and decline the rest"},
    "--store": {"metavar": "DIR", "help": "the folder of notes (or COOKBOOK_STORE)"},
    "--notes": {"metavar": "PATH", "action": "append", "help": "a file or folder of your team's own notes"},
    "--outcomes": {"metavar": "FILE", "help": "a CSV or JSON Lines file of scores and feedback, by conversation id"},
    "--task": {"metavar": "TEXT", "default": "", "help": "add what bears on this task"},
    "--engine": {"help": "messages, batch, managed, claude-code or offline (default: messages with a key)"},
    "--budget": {"metavar": "USD", "dest": "budget_usd", "help": "the most to spend (default 5)"},
    "--instructions": {"metavar": "TEXT", "help": "add to what the prompts say the memory is for"},
    "--project": {"metavar": "NAME", "help": "the project, instead of the guess"},
    "--user": {"metavar": "ID", "help": "the end user, by their exact id"},
    "--estimate": {"action": "store_true", "help": "print the estimate and change nothing"},
    "--review": {"action": "store_true", "help": "hold the changes for `dream apply`"},
    "--again": {"action": "store_true", "help": "read the sources again, though they were read before"},
    "--tidy": {"action": "store_true", "help": "also merge and recheck the existing notes"},
    "--if-due": {"action": "store_true", "help": "run only after 24 hours, and 5 new sessions or 3 days"},
    "--background": {"action": "store_true", "help": "return at once, and dream in a process of its own"},
    "--route": {"metavar": "DIR", "help": "take the sources and settings that `dream install` saved in this folder"},
    "agent": {"choices": ["claude-code", "codex"]},
    "--remove": {"action": "store_true", "help": "take the hooks and the MCP server out again"},
    "--rounds": {"type": int, "default": 1, "metavar": "N", "help": "passes over open questions and thin pages"},
    "--schema": {"metavar": "NAME", "help": "for a new wiki: default, deals or a file (default: a model fits one)"},
    "--add": {"action": "store_true", "help": "add documents from another folder than the wiki was built from"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--tokens": {"type": int, "default": 2000, "help": "how much text to return (default 2000)"},
    "--since": {"metavar": "DATE", "default": ""},
    "--until": {"metavar": "DATE", "default": ""},
    "--using": {"choices": ["both", "wiki", "search"], "default": "both"},
    "--path": {"default": "", "help": "only this document, this folder of documents, or those matching a pattern"},
    "--each": {"action": "store_true", "help": "answer for every document, one cited row each"},
    "--csv": {"action": "store_true", "help": "with --each, print CSV"},
    "--limit": {"choices": ["mount", "memory"], "default": "mount", "help": "4,096 bytes, or 200 lines and 25 KB"},
    "--hook": {"action": "store_true", "help": "answer the agent's event on stdin: a start, a prompt or a failed call"},
    "--list": {"action": "store_true", "help": "only show what is waiting"},
    "--preview": {"action": "store_true", "help": "only show what would be removed"},
    "--redream": {"action": "store_true", "help": "have the undone sources read again; may follow an undo"},
    "--none": {"action": "store_true", "help": "decline every waiting change"},
    "--store-id": {"metavar": "ID", "help": "the platform memory store (or COOKBOOK_STORE_ID)"},
    "--cik": {},
    "--form": {"action": "append", "default": [], "help": "10-K, 8-K, ...; may be repeated"},
    "--manifest": {"metavar": "FILE", "help": "a JSON file naming a CIK and accessions"},
    "--to": {"metavar": "DIR", "default": "filings"},
}
_RECIPE = "sources --store --engine --budget --instructions --project --estimate --review --again --json"
COMMANDS = {
    "run": ("dream transcripts into notes", f"{_RECIPE} --notes --outcomes --tidy --if-due --background --route"),
    "backtest": (
        "replay your logs, and count the repeated mistakes that a memory would have had a remedy for",
        "sources --engine --budget --project --json",
    ),
    "wiki": ("distil documents into a wiki", f"{_RECIPE} --rounds --schema --add"),
    "search": (
        "search the notes and their sources",
        "text --store --project --user --path --tokens --since --until --json",
    ),
    "ask": (
        "answer a question, with citations",
        "text --store --engine --budget --project --user --path --using --each --estimate --csv --json",
    ),
    "why": ("show the evidence, history and use of the facts that match", "text --store --project --user --json"),
    "context": ("print what to load into every session", "--store --project --user --task --limit --hook"),
    "status": ("show the last night, spend, backlog, waiting review and failures", "--store --json"),
    "lint": ("find dead links, shared aliases, secrets, and unindexed or oversized notes", "--store --json"),
    "check": ("test what must, and must not, be current or in the context", "checks --store --json"),
    "apply": ("apply the changes that wait for review", "numbers --store --list --none"),
    "undo": ("take back the latest change", "--store --redream"),
    "move": ("rename a project, or merge it into another", "old new --store"),
    "forget": (
        "remove a source, a fact, any text, a project or an end user everywhere, for good",
        "text --store --store-id --project --user --preview",
    ),
    "push": ("send the notes to a platform memory store", "--store --store-id"),
    "pull": ("fetch the notes from a platform memory store", "--store --store-id"),
    "fetch": ("download filings from EDGAR (needs EDGAR_USER_AGENT)", "--cik --form --since --until --manifest --to"),
    "install": ("connect an agent to the store", "agent --store --engine --budget --project --review --remove"),
    "mcp": ("serve search, read and why to an MCP client, read-only", "--store --project --user"),
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    top = argparse.ArgumentParser(prog="dream", description="Agent memory as linked Markdown notes.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    asked = (sys.argv[1:] if argv is None else argv)[:1]
    for name in [name for name in asked if name in COMMANDS] or COMMANDS:  # building them all would slow a hook
        about, options = COMMANDS[name]
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        for option in options.split():
            command.add_argument(option, **OPTIONS[option])
    arguments, rest = top.parse_known_args(argv)
    if arguments.command == "forget" and arguments.text is None and not rest:
        arguments.text = ""  # it may be given a project instead
    if getattr(arguments, "text", "") is None:  # a query may look like an option: dream search --no-verify
        arguments.text = rest.pop() if len(rest) == 1 else top.error(f"{arguments.command} takes one text, in quotes")
    if rest:
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.notes = os.pathsep.join(getattr(arguments, "notes", None) or ())
    return arguments


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(100_000)  # a command makes many small records and few cycles, so collecting is mostly waste
    arguments = parse(argv)
    if getattr(arguments, "hook", False):
        from .hooks import answer

        return answer(arguments)
    from . import background

    try:
        if getattr(arguments, "background", False):
            return background.start(arguments, sys.argv[1:] if argv is None else argv)
        # A hook names its store and sources, and so is answered before anything heavy is imported.
        is_hooks_run = getattr(arguments, "if_due", False) and arguments.store and arguments.sources
        if is_hooks_run and not background.is_due(arguments.store, arguments.sources, arguments.json):
            return 0
        from .commands import dispatch

        return dispatch(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (DreamError, OSError) as error:
        from ..core.redact import redact_error
        from ..core.text import printable

        print(f"dream: {redact_error(printable(str(error)))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        then = "the next run picks up from here" if arguments.command in ("run", "wiki") else "run it again to finish"
        print(f"dream: interrupted; {then}", file=sys.stderr)
        return 1
