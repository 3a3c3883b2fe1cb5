"""Changes our own entries in an agent's JSON or TOML settings, and keeps everything else."""

import codecs
import json
import os
import re
import shlex
import shutil
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit

from ..core.errors import DreamError
from ..core.types import Json

SERVER = "dream"
NEVER_BLOCK = " || exit 1"  # a shell that cannot start the command may exit with 2, which blocks the agent


class SettingsFile:
    """One file of settings. Its `changes` stay in memory until `save`, so a fault in one file leaves all untouched."""

    def __init__(self, path: Path) -> None:
        self.path, self.changes = path, list[str]()
        self._before = path.read_bytes() if path.exists() else b""
        try:
            self._text = self._before.decode("utf-8-sig")
            self._values = tomlkit.parse(self._text) if self._is_toml else json.loads(self._text.strip() or "{}")
        except ValueError as error:
            raise DreamError(f"{path} could not be read, so nothing was changed: {error}") from error
        self._expect(self._values, dict, "the file")

    @property
    def _is_toml(self) -> bool:
        return self.path.suffix == ".toml"

    def set_hooks(self, wanted: dict[str, Json]) -> None:
        """Make these our only hooks: for each event, one group."""
        events = self._expect(self._values.setdefault("hooks", {}), dict, "hooks")
        for event in dict.fromkeys([*wanted, *events]):
            groups = self._expect(events.get(event, []), list, f"hooks.{event}")
            ours = [hook for group in groups for hook in self._hooks_of(group, event) if _is_our_hook(hook)]
            new = wanted.get(event)
            if ours == (new["hooks"] if new else []) and (not new or new in groups):
                continue
            self.changes += [f"- {event}: {hook['command']}" for hook in ours]
            events[event] = _without(groups, ours)
            if new:
                events[event].append(new)
                self.changes.append(f"+ {event}: {new['hooks'][0]['command']}")
            elif not events[event]:
                del events[event]
        if not events:
            del self._values["hooks"]

    def set_server(self, section: str, wanted: Json | None) -> bool:
        """Add our MCP server, or with None remove it. False if another program has its name."""
        old = self._expect(self._values.get(section, {}), dict, section).get(SERVER)
        if old is not None and not (isinstance(old, dict) and _is_our_program(str(old.get("command")))):
            return False
        if old and (not wanted or any(old.get(key) != value for key, value in wanted.items())):
            self.changes.append(f"- MCP server: {_command_of(old)}")
        elif old or not wanted:
            return True
        if wanted:
            self.changes.append(f"+ MCP server: {_command_of(wanted)}")
        if old and wanted:
            old.update(wanted)  # whatever the person added to it stays
        elif wanted:
            self._values.setdefault(section, tomlkit.table(True) if self._is_toml else {})[SERVER] = wanted
        else:
            del self._values[section][SERVER]
            if not self._values[section]:
                del self._values[section]
        return True

    def save(self) -> None:
        """Replace the file in one step. A link to it, as from a dotfiles repository, stays a link."""
        if not self.changes:
            return
        text, file = self._dumped(), self.path.resolve()
        if text.strip() in ("", "{}") and not self.path.is_symlink():
            file.unlink()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        temporary = file.with_name(f"{file.name}.{os.getpid()}.tmp")
        temporary.touch(0o600)
        temporary.write_bytes(text.encode("utf-8-sig" if self._before.startswith(codecs.BOM_UTF8) else "utf-8"))
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)

    def _dumped(self) -> str:
        """With the indentation, line ends and ending that the file had."""
        if self._is_toml:
            text = tomlkit.dumps(self._values)
        else:
            indent = re.search(r"(?m)^[ \t]+", self._text)
            text = json.dumps(self._values, indent=indent[0] if indent else 2, ensure_ascii=False)
        text = text.encode(errors="backslashreplace").decode().rstrip()  # half an emoji goes back to its JSON escape
        if "\r\n" in self._text:
            text = re.sub(r"\r?\n", "\r\n", text)
        return text + (self._text[len(self._text.rstrip()) :] if self._text.strip() else "\n")

    def _hooks_of(self, group: object, event: str) -> list[Any]:
        return self._expect(self._expect(group, dict, f"each of hooks.{event}").get("hooks", []), list, "its hooks")

    def _expect(self, value: Any, kind: type, name: str) -> Any:
        if not isinstance(value, kind):
            shape = "a list" if kind is list else "a set of names and values"
            raise DreamError(f"in {self.path}, {name} should be {shape}; nothing was changed")
        return value


def _without(groups: list[Json], hooks: list[Json]) -> list[Json]:
    """A group that held nothing else goes too."""
    kept = []
    for group in groups:
        others = [hook for hook in group.get("hooks", []) if hook not in hooks]
        if len(others) == len(group.get("hooks", [])):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def _is_our_hook(hook: Any) -> bool:
    """A call of `dream` as a hook and nothing more, whether we wrote it or someone copied it from the manual."""
    try:
        words = shlex.split(hook["command"].removesuffix(NEVER_BLOCK))
    except (AttributeError, KeyError, TypeError, ValueError):
        return False
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        words = words[3:]
    does_more = any(word in ("&&", "||", "|") or word.endswith(";") for word in words)
    return bool({"--hook", "--if-due"}.intersection(words)) and _is_our_program(words[0]) and not does_more


def _is_our_program(path: str) -> bool:
    return PureWindowsPath(path).name in ("dream", "dream.exe")  # this kind of path splits at either slash


def _command_of(server: Json) -> str:
    return shlex.join([server["command"], *map(str, server.get("args", []))])
