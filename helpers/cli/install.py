"""`dream install`: connects Claude Code or Codex to a store, and says what will be read, sent and spent."""

import os
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import UsageError
from ..core.settings import Settings
from ..core.types import Json
from ..memory import due
from ..memory.store import Store
from ..workflow.client import choose_engine, model_client
from .agent_settings import NEVER_BLOCK, SERVER, SettingsFile
from .background import LOG

DEFAULT_STORE = "~/agent-memory"
TIMEOUT = 10  # seconds after which the agent stops waiting for a hook


@dataclass(frozen=True)
class Agent:
    hooks_file: Path
    mcp_file: Path
    mcp_section: str
    transcripts: list[Path]
    events: dict[str, str]  # those that `dream context --hook` answers, each with the tools that it is limited to
    last_step: str


def claude_code() -> Agent:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(moved or "~/.claude").expanduser().absolute()
    events = dict.fromkeys(["SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUseFailure"], "")
    return Agent(
        hooks_file=folder / "settings.json",
        mcp_file=(folder if moved else Path.home()) / ".claude.json",
        mcp_section="mcpServers",
        transcripts=[folder / "projects"],
        events=events | {"PostToolUse": "Bash|PowerShell"},  # a pipe can hide a command's failure
        last_step="Start a new Claude Code session to use it.",
    )


def codex() -> Agent:
    folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()
    return Agent(
        hooks_file=folder / "hooks.json",
        mcp_file=folder / "config.toml",
        mcp_section="mcp_servers",
        transcripts=[folder / "sessions", folder / "archived_sessions"],
        events=dict.fromkeys(["SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse"], ""),
        last_step="One step is yours: start Codex, type /hooks and approve these hooks. Until then Codex skips them.",
    )


AGENTS = {"claude-code": claude_code, "codex": codex}


def install(name: str, settings: Settings) -> str:
    """Returns what was changed, and what will happen from now on."""
    agent, program = AGENTS[name](), _program()
    path = Path(settings.store or DEFAULT_STORE).expanduser().resolve()
    # The hook names its engine, so that a key which an agent's session happens to hold is never spent unannounced.
    engine = choose_engine(settings, model_client(settings)).name
    where = ["--store", str(path), *(["--project", settings.project] if settings.project else [])]
    run = [program, "run", *map(str, agent.transcripts), *where, "--engine", engine]
    if engine != "offline":
        run += ["--budget", f"{settings.budget_usd:g}"]
    answer = _here([program, "context", "--hook", *where])
    hooks = {event: _group(answer, tools) for event, tools in agent.events.items()}
    hooks["Stop"] = _group(_here([*run, "--if-due", "--background"]))
    server = {"command": program, "args": ["mcp", "--store", str(path)]} if find_spec("mcp") else None

    files, notes = _edit(agent, hooks, server)
    Store(path, create=True).refresh()
    for folder in agent.transcripts:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if settings.store_id:
        notes.append(f"Each dream also sends the notes to the platform's store {settings.store_id}.")
    if not server:
        notes.append('For search from inside the agent, run pip install ".[mcp]" and then this command again.')
    changed = _save(files) or "The settings were already up to date."
    terms = _terms(agent, path, engine, settings.budget_usd)
    now = f"To dream now, or with --estimate to see the cost first:\n  {_here(run)}"
    return "\n\n".join([changed, terms, now, *notes, agent.last_step])


def remove(name: str) -> str:
    files, _ = _edit(AGENTS[name](), {}, None)
    changed = _save(files)
    return f"{changed}\n\nYour notes stay where they are." if changed else "There was nothing to remove."


def _program() -> str:
    """The full path of the command, since an agent's PATH may not be ours."""
    called, scripts = Path(sys.argv[0]).absolute(), Path(sysconfig.get_path("scripts"))
    for path in (called, scripts / "dream", scripts / "dream.exe"):
        if path.stem == "dream" and path.is_file():
            return path.as_posix()
    raise UsageError("the hooks need the `dream` command: in the cookbook's folder, run pip install .")


def _here(words: list[str]) -> str:
    """A command that reads the `.env` of this folder, and never that of the project which the agent is in."""
    return f"cd {shlex.quote(os.getcwd())} && {shlex.join(words)}"


def _group(command: str, tools: str = "") -> Json:
    hooks = {"hooks": [{"type": "command", "command": command + NEVER_BLOCK, "timeout": TIMEOUT}]}
    return {"matcher": tools} | hooks if tools else hooks


def _edit(agent: Agent, hooks: dict[str, Json], server: Json | None) -> tuple[list[SettingsFile], list[str]]:
    """The changed settings, not yet saved, and what could not be done."""
    hooks_file, mcp_file = SettingsFile(agent.hooks_file), SettingsFile(agent.mcp_file)
    hooks_file.set_hooks(hooks)
    if mcp_file.set_server(agent.mcp_section, server):
        return [hooks_file, mcp_file], []
    return [hooks_file], [f"{agent.mcp_file} has another MCP server named {SERVER}, which was left as it is."]


def _save(files: list[SettingsFile]) -> str:
    """Only our own entries are shown, since the lines around them may hold keys."""
    for file in files:
        file.save()
    return "\n".join("\n  ".join([f"Changed {file.path}", *file.changes]) for file in files if file.changes)


def _terms(agent: Agent, store: Path, engine: str, budget: float) -> str:
    sent = "Passages from those transcripts go to Claude, with secrets redacted."
    spent = f"At most ${budget:.2f} a dream. One that would cost more does not start."
    if engine == "offline":
        sent = "Dreams run on this machine and call no model. To use Claude, put a key in .env and install again."
        spent = "Nothing."
    return "\n".join(
        [
            f"Read:  Every project's transcripts in {' and '.join(map(str, agent.transcripts))}.",
            f"When:  In the background, at most once a day, after {due.NEW_SESSIONS} new sessions"
            f" or {due.LONGEST_WAIT_DAYS} days.",
            f"Sent:  {sent}",
            "       The lines that the agent is given go to its own model, like the rest of its session.",
            f"Spent: {spent}",
            f"Kept:  Notes in {store}, and the latest dream's output in {store / LOG}.",
        ]
    )
