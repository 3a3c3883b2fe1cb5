"""What `dream install` saves for the hooks: the owner's settings, and where the credentials are.

It is kept beside the agent's own settings, so neither a session's project nor a pull of the store can change it.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..core.environment import REFUSAL, SAVED, env_file, is_committed, read_file
from ..core.text import digest
from ..memory.due import INSTALL_AGAIN

FOLDER, FILE = "dreaming-cookbook", "route.json"
SYSTEM = "PATH|PATHEXT|HOME|USER|LOGNAME|USERPROFILE|(LOCAL)?APPDATA|XDG_CONFIG_HOME|SYSTEMROOT|TEMP|LANG|LC_ALL|TZ"
_OURS = "COOKBOOK_(?!OFF|ENV_FILE).*|ANTHROPIC_.*|CLAUDE_(CONFIG_DIR|CODE_(USE|SKIP|CLIENT|OAUTH)_.*)"
_NETWORK = "(?i:(https?|all|no)_proxy)|SSL_CERT_.*|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
_CLOUDS = {"BEDROCK": "AWS_.*", "VERTEX": "GOOGLE_.*|CLOUD_ML_.*", "FOUNDRY": "AZURE_.*"}
_PATHS = ".*(PATH|_FILE|_DIR|_BUNDLE|_CERTS|_CREDENTIALS|_EXCLUDE|_REDACT|_PRICES|_FORMATS|_NOTES|_OUTCOMES|_RECIPE)"


@dataclass
class Route:
    store: str
    sources: list[str]
    review: bool
    own: dict[str, str]  # the installer's variables, without credentials
    from_file: dict[str, str]  # what its `.env` and arguments added, which `claude -p` must not inherit
    own_keys: dict[str, str]  # a hash of each credential in its environment, by which a session's is recognised
    file_keys: list[str]  # the names of those in the `.env`
    file: str
    file_hash: str

    @classmethod
    def choose(cls, sources: list[str], review: bool, variables: dict[str, str]) -> "Route":
        """Return the route that these variables describe, with full paths and no copy of a credential."""
        route = cls(variables["COOKBOOK_STORE"], sources, review, {}, {}, {}, [], str(env_file()), _hash_of(env_file()))
        wanted = [SYSTEM, _OURS, _NETWORK]
        for cloud, names in _CLOUDS.items():
            if variables.get("COOKBOOK_PROVIDER", "").upper() == cloud or f"CLAUDE_CODE_USE_{cloud}" in variables:
                wanted.append(names)
        needs_keys = variables["COOKBOOK_ENGINE"] != "offline" or "COOKBOOK_STORE_ID" in variables
        for name in sorted(filter(re.compile("|".join(wanted)).fullmatch, variables)):
            value, is_own = variables[name], bool(os.environ.get(name))
            if not _is_credential(name, value):
                (route.own if is_own else route.from_file)[name] = _with_full_paths(name, value)
            elif needs_keys and is_own:
                route.own_keys[name] = digest(value, size=32)
            elif needs_keys:
                route.file_keys.append(name)
        return route

    @classmethod
    def load(cls, folder: Path) -> "Route":
        return cls(**json.loads((folder / FILE).read_bytes()))

    def lines(self) -> set[str]:
        """Return what a person would want to hear has changed."""
        variables = self.own | self.from_file
        lines = {f"{name}={value}" for name, value in variables.items() if not re.fullmatch(SYSTEM, name)}
        lines.update(f"{name}, from the session's environment" for name in self.own_keys)
        lines.update(f"{name}, from {self.file}" for name in self.file_keys)
        return lines | {"--review"} if self.review else lines

    def enter(self) -> None:
        """Replace this process's environment with the saved one. Of its keys, only the owner's stay."""
        held = {name: os.environ.get(name, "") for name in self.own_keys}
        keys = {name: key for name, key in held.items() if digest(key, size=32) == self.own_keys[name]}
        os.environ.clear()
        os.environ.update(self.own | keys | {SAVED: json.dumps(self.from_file)})

    def check(self, needs_keys: bool) -> None:
        """Fetch the credentials from the `.env`. If one is missing or a setting has changed, make any run refuse."""
        file, found = Path(self.file), dict(self.from_file)
        now = read_file(file, interpolate=True) if file.is_file() else {}
        found |= {name: now[name] for name in self.file_keys if needs_keys and name in now}
        if now and _hash_of(file) != self.file_hash:
            found[REFUSAL] = f"the settings in {file} have changed; {INSTALL_AGAIN} to dream with them"
        for name in [*self.own_keys, *self.file_keys] if needs_keys else ():
            if name not in found and name not in os.environ:
                where = "the session's environment" if name in self.own_keys else file
                found[REFUSAL] = f"the installed {name} is not in {where}; keep it in .env and {INSTALL_AGAIN}"
        os.environ[SAVED] = json.dumps(found)


def _is_credential(name: str, value: str) -> bool:
    is_named_so = re.search("KEY|TOKEN|SECRET|PASSWORD|HEADERS", name) and not name.endswith("_FILE")
    return bool(is_named_so or (name.upper().endswith(("_PROXY", "_URL")) and re.search("[@?]", value)))


def _with_full_paths(name: str, value: str) -> str:
    if not re.fullmatch(_PATHS, name) or value.lstrip().startswith("{"):  # prices may be JSON
        return value
    paths = filter(None, map(str.strip, value.split(os.pathsep)))
    return os.pathsep.join(os.path.abspath(os.path.expanduser(path)) for path in paths)


def _hash_of(file: Path) -> str:
    """Return a hash of a `.env`'s settings, and of whether a pull can write it. A new key leaves it the same."""
    found = read_file(file, interpolate=False) if file.is_file() else {}
    ours = {name: value for name, value in found.items() if re.fullmatch(_OURS, name)}
    lines = sorted(f"{name}={value}" for name, value in ours.items() if not _is_credential(name, value))
    return digest(*lines, str(bool(ours) and is_committed(file)))
