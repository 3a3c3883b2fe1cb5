"""`dream install`: connects Claude Code or Codex to a store, and says what will be read, sent and spent."""

import codecs
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from argparse import Namespace
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit

from ..core.environment import env_file
from ..core.errors import DreamError, UsageError
from ..core.settings import Settings
from ..core.types import Json
from ..memory import due, nights
from ..memory.store import Store
from ..sources.files import excluded_folders
from ..workflow.client import choose_engine, model_client
from .background import LOG
from .hooks import ENDS
from .route import FILE, FOLDER, Route

DEFAULT_STORE = "~/agent-memory"
SERVER = "dream"
HOOK_MODULE, SERVER_MODULE = f"{__package__}.hooks", f"{__package__}.mcp_server"
TIMEOUT = 10  # seconds after which the agent stops waiting for a hook
OPTIONS = ("store", "budget_usd", "project")
# From the last install, unless this one sets them.
KEPT = ("store", "exclude", "redact", "user_from", "recipe", "outcomes", "budget_usd")


@dataclass(frozen=True)
class Agent:
    hooks_file: Path
    mcp_file: Path
    mcp_section: str
    transcripts: list[Path]
    events: dict[str, str]  # those that get an answer, each with the tools that it is limited to
    last_step: str
    mcp_options: Json

    @property
    def saved(self) -> Path:
        return self.hooks_file.with_name(FOLDER)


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
        mcp_options={},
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
        mcp_options={"env_vars": ["COOKBOOK_OFF"]},  # Codex gives a server only the variables that are listed
    )


AGENTS = {"claude-code": claude_code, "codex": codex}


def install(arguments: Namespace, settings: Settings) -> str:
    """Save the settings, and add our hooks and MCP server. Return what was changed, and what will happen now."""
    agent, python = AGENTS[arguments.agent](), Path(sys.executable).as_posix()
    hooks_file, mcp_file, route_file = map(SettingsFile, (agent.hooks_file, agent.mcp_file, agent.saved / FILE))
    last = Route(**route_file.values) if route_file.values else None
    given = {_variable(name): value for name in OPTIONS if (value := getattr(arguments, name))}
    variables = _kept(last, *hooks_file.old_install()) | settings.environ | given
    settings = settings.changed(**{name: variables.get(_variable(name)) for name in KEPT})
    path = Path(settings.store or DEFAULT_STORE).expanduser().resolve()
    if agent.saved.resolve().is_relative_to(path):
        raise UsageError(f"the store may not hold the agent's settings in {agent.saved.parent}; choose another folder")
    # With -I, Python ignores the session's folder and its PYTHONPATH.
    if subprocess.run([python, "-I", "-c", f"import {HOOK_MODULE}, filelock"], capture_output=True).returncode:
        raise UsageError("the hooks need the package in a virtual environment: in one, run pip install .")
    client = model_client(settings)
    settings = settings.changed(store=path, engine=choose_engine(settings, client).name)
    variables |= {"COOKBOOK_STORE": settings.store, "COOKBOOK_ENGINE": settings.engine}
    route = Route.choose(list(map(str, agent.transcripts)), arguments.review or bool(last and last.review), variables)
    command = " ".join(map(_quoted, [python, "-I", "-m", HOOK_MODULE, agent.saved.as_posix()]))
    hooks = {event: _group(command, tools) for event, tools in (agent.events | dict.fromkeys(ENDS, "")).items()}
    server = {"command": python, "args": ["-I", "-m", SERVER_MODULE, str(agent.saved)], **agent.mcp_options}
    server = server if find_spec("mcp") else {}

    hooks_file.set_hooks(hooks)
    notes = []
    if not mcp_file.set_server(agent.mcp_section, server):
        notes.append(f"{agent.mcp_file} has another MCP server named {SERVER}, which was left as it is.")
    store = Store(path, create=True)
    store.refresh()
    if settings.exclude:
        store.update_policy(excluded_folders(settings.exclude))
    for folder in agent.transcripts:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if settings.store_id:
        notes.append(f"Each dream also sends the notes to the platform's store {settings.store_id}.")
    if not server:
        notes.append('For search from inside the agent, run pip install ".[mcp]" and then this command again.')
    if route.own_keys:
        notes.append(
            f"No copy was made of {' or '.join(route.own_keys)}, so only a session with the same value starts a"
            " dream. To dream after any session, move it from your environment to .env and install again."
        )
    route_file.set_all(vars(route), last.lines() if last else set(), route.lines())
    changed = (route_file.save() + hooks_file.save() + mcp_file.save()).strip()
    if nights.drop(path, due.INSTALL_AGAIN):  # those dreams never began, so they put off no other
        for stamp in store.private.glob("dreamed-*"):
            stamp.unlink()
    run = [python, "-I", "-m", __name__.partition(".")[0], "run", "--route", agent.saved.as_posix()]
    now = f"To dream now, or with --estimate to see the cost first:\n  {' '.join(map(_quoted, run))}"
    url = client.base_url if client and settings.engine != "claude-code" else os.environ.get("ANTHROPIC_BASE_URL", "")
    terms = _terms(agent, settings, route.review, str(url))
    return "\n\n".join([changed or "The settings were already up to date.", terms, now, *notes, agent.last_step])


def remove(name: str) -> str:
    agent = AGENTS[name]()
    hooks_file, mcp_file = SettingsFile(agent.hooks_file), SettingsFile(agent.mcp_file)
    hooks_file.set_hooks({})
    mcp_file.set_server(agent.mcp_section, {})
    changed = hooks_file.save() + mcp_file.save()
    shutil.rmtree(agent.saved, ignore_errors=True)
    return f"{changed}\nYour notes stay where they are." if changed else "There was nothing to remove."


def _kept(last: Route | None, old_folder: str, old_store: str) -> dict[str, str]:
    """Return the variables that carry over from the last install. An empty one in the environment clears it."""
    if old_folder and Path(old_folder, ".env").is_file() and Path(old_folder, ".env") != env_file():
        raise UsageError(f"the old hooks use the .env in {old_folder}; install from there, or with --remove first")
    saved = last.own | last.from_file if last else {"COOKBOOK_STORE": old_store}
    return {name: saved[name] for name in map(_variable, KEPT) if saved.get(name) and name not in os.environ}


def _variable(setting: str) -> str:
    return f"COOKBOOK_{setting.upper()}"


def _quoted(word: str) -> str:
    """Quote each part of a path by itself, since PowerShell takes a command that starts with a quote for a string."""
    return "/".join(part and shlex.quote(part) for part in word.split("/"))


def _group(command: str, tools: str) -> Json:
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT}]}
    return {"matcher": tools} | hooks if tools else hooks


def _terms(agent: Agent, settings: Settings, review: bool, url: str) -> str:
    store, left_out = Path(settings.store), f", except {settings.exclude}" if settings.exclude else ""
    patterns = f" and the patterns in {settings.redact}" if settings.redact else ""
    address = re.sub(r"(?<=//).*@|\?.*", "", url) or "Claude"  # without any credential in it
    sent = f"Passages from those transcripts go to {address}, with secrets{patterns} redacted."
    spent = f"At most ${settings.budget_usd:.2f} a dream. One that would cost more does not start."
    if settings.engine == "offline":
        sent = "Dreams run on this machine and call no model. To use Claude, put a key in .env and install again."
        spent = "Nothing."
    return "\n".join(
        [
            f"Read:  Every project's transcripts in {' and '.join(map(str, agent.transcripts))}{left_out}.",
            f"When:  In the background, at most once a day, after {due.NEW_SESSIONS} new sessions"
            f" or {due.LONGEST_WAIT_DAYS} days.",
            "       When a session ends, a free pass that calls no model learns from its failed calls.",
            f"Sent:  {sent}",
            "       The lines that the agent is given go to its own model, like the rest of its session.",
            f"Spent: {spent}",
            f"Kept:  Notes in {store}, and the latest dream's output in {store / LOG}.",
            *(["       Every change waits for `dream apply`."] if review else []),
        ]
    )


class SettingsFile:
    """One file of settings. Its `changes` stay in memory until `save`, so a fault in one file leaves all untouched."""

    def __init__(self, path: Path) -> None:
        self.path, self.changes = path, list[str]()
        self._is_toml = path.suffix == ".toml"
        self._before = path.read_bytes() if path.exists() else b""
        try:
            self._text = self._before.decode("utf-8-sig")
            self.values = tomlkit.parse(self._text) if self._is_toml else json.loads(self._text.strip() or "{}")
        except ValueError as error:
            raise DreamError(f"{path} could not be read, so nothing was changed: {error}") from error
        self._expect(self.values, dict, "the file")

    def set_all(self, values: Json, old_lines: set[str], new_lines: set[str]) -> None:
        if values != self.values:
            self.values, self.changes = values, ["the settings for hooks and background dreams, with no credential"]
            self.changes += [f"{'+' if line in new_lines else '-'} {line}" for line in sorted(old_lines ^ new_lines)]

    def old_install(self) -> tuple[str, str]:
        """Return the folder and the store of hooks from 0.2.0, each empty if there is none."""
        after = dict(pairwise(self.our_hooks().get("Stop", [])))
        return after.get("cd", ""), after.get("--store", "")

    def our_hooks(self) -> dict[str, list[str]]:
        """Return the words of our hook for each event that has one. Hooks of the wrong shape are refused."""
        found = {}
        for event, groups in self._expect(self.values.get("hooks", {}), dict, "hooks").items():
            for group in self._expect(groups, list, f"hooks.{event}"):
                hooks = self._expect(group, dict, f"each of hooks.{event}").get("hooks", [])
                for hook in filter(_is_our_hook, self._expect(hooks, list, "its hooks")):
                    found[event] = shlex.split(hook["command"])
        return found

    def set_hooks(self, wanted: dict[str, Json]) -> None:
        """Make these our only hooks: for each event, one group."""
        for event in dict.fromkeys([*wanted, *self.our_hooks()]):
            groups = self.values.get("hooks", {}).get(event, [])
            new, kept = wanted.get(event), list[Json]()
            for group in groups:
                is_up_to_date = new and group == new and new not in kept
                kept += [group] if is_up_to_date else self._without_our_hooks(group, event)
            if new and new not in kept:
                kept.append(new)
                self.changes.append(f"+ {event}: {new['hooks'][0]['command']}")
            if kept != groups:
                self._put("hooks", event, kept)

    def _without_our_hooks(self, group: Json, event: str) -> list[Json]:
        """Return the group without our hooks, or no group if it held only those."""
        hooks = group.get("hooks", [])
        others = [hook for hook in hooks if not _is_our_hook(hook)]
        self.changes += [f"- {event}: {hook['command']}" for hook in hooks if hook not in others]
        if others == hooks:
            return [group]
        return [group | {"hooks": others}] if others else []

    def set_server(self, section: str, wanted: Json) -> bool:
        """Add our MCP server, or with {} remove it. Return False if another program has its name."""
        old = self._expect(self.values.get(section, {}), dict, section).get(SERVER)
        if old is not None and not (
            isinstance(old, dict) and _is_our_program([old.get("command"), *old.get("args", [])])
        ):
            return False
        if _command_of(old) != _command_of(wanted):
            for sign, server in (("-", old), ("+", wanted)):
                if server:
                    self.changes.append(f"{sign} MCP server: {_command_of(server)}")
            if old and wanted:
                old.update(wanted)  # whatever the person added to it stays
            else:
                self._put(section, SERVER, wanted)
        return True

    def _put(self, section: str, name: str, value: object) -> None:
        """Set one entry of a section. An empty value deletes the entry, and the section if it has no other."""
        entries = self.values.setdefault(section, tomlkit.table(True) if self._is_toml else {})
        if value:
            entries[name] = value
        else:
            del entries[name]
        if not entries:
            del self.values[section]

    def save(self) -> str:
        """Replace the file in one step, and return our changes. The lines around them may hold keys."""
        if not self.changes:
            return ""
        text, file = self._dumped(), self.path.resolve()  # a link, as from a dotfiles repository, stays a link
        if text.strip() in ("", "{}") and not self.path.is_symlink():
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            temporary = file.with_name(f"{file.name}.{os.getpid()}.tmp")
            temporary.touch(0o600)
            temporary.write_bytes(text.encode("utf-8-sig" if self._before.startswith(codecs.BOM_UTF8) else "utf-8"))
            if file.exists():
                shutil.copymode(file, temporary)
            temporary.replace(file)
        return "\n  ".join([f"Changed {self.path}", *self.changes]) + "\n"

    def _dumped(self) -> str:
        """With the indentation, line ends and ending that the file had."""
        if self._is_toml:
            text = tomlkit.dumps(self.values)
        else:
            indent = re.search(r"(?m)^[ \t]+", self._text)
            text = json.dumps(self.values, indent=indent[0] if indent else 2, ensure_ascii=False)
        text = text.encode(errors="backslashreplace").decode().rstrip()  # half an emoji goes back to its JSON escape
        if "\r\n" in self._text:
            text = re.sub(r"\r?\n", "\r\n", text)
        return text + (self._text[len(self._text.rstrip()) :] if self._text.strip() else "\n")

    def _expect(self, value: Any, kind: type, name: str) -> Any:
        if not isinstance(value, kind):
            shape = "a list" if kind is list else "a set of names and values"
            raise DreamError(f"in {self.path}, {name} should be {shape}; nothing was changed")
        return value


def _is_our_hook(hook: Any) -> bool:
    """Return True for our hook and nothing more, whether we wrote it or someone copied it from the manual."""
    try:
        words = shlex.split(hook["command"].removesuffix(" || exit 1"))  # as 0.2.0 wrote it
    except (AttributeError, KeyError, TypeError, ValueError):
        return False
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        words = words[3:]
    does_more = any(word in ("&&", "||", "|") or word.endswith(";") for word in words)
    return bool({"--hook", "--if-due", HOOK_MODULE}.intersection(words)) and _is_our_program(words) and not does_more


def _is_our_program(words: list[Any]) -> bool:
    is_command = PureWindowsPath(str(words[0])).name in ("dream", "dream.exe")  # such a path splits at either slash
    return is_command or HOOK_MODULE in words or SERVER_MODULE in words


def _command_of(server: Json | None) -> str:
    return shlex.join([server["command"], *map(str, server.get("args", []))]) if server else ""
