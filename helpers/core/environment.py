"""The process's variables over those of a `.env` file, as far as that file can be trusted.

The command reads the `.env` of whichever folder it runs in, and that may be an application's or a stranger's.
"""

import io
import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from .errors import UsageError
from .text import decode, printable

COOKBOOK = Path(__file__).absolute().parents[2]  # the folder that holds this package

# What any folder's file may set. A variable that is not listed here or below needs the user's own file.
_PLAIN = """SOURCES RECORDS_DIR DOCS STORE SINCE PROJECT INSTRUCTIONS ENGINE BUDGET_USD EFFORT MODEL ANALYZER_MODEL
    ORGANIZER_MODEL EXCLUDE REDACT USER_FROM EMBEDDING_MODEL CHECKS NOTES OUTCOMES"""
PLAIN = {f"COOKBOOK_{name}" for name in _PLAIN.split()} | {"EDGAR_USER_AGENT"}

# For each provider, its keys, and the variables that a file may set for a key of its own.
KEYS = {
    "anthropic": {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
    "bedrock": {"AWS_BEARER_TOKEN_BEDROCK"},
    "foundry": {"ANTHROPIC_FOUNDRY_API_KEY"},
}
ROUTES = {
    "anthropic": {"ANTHROPIC_BASE_URL", "COOKBOOK_STORE_ID", "COOKBOOK_AGENT_ID"},
    "bedrock": {"ANTHROPIC_BEDROCK_BASE_URL", "AWS_REGION"},
    "foundry": {"ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"},
}
ANY_ROUTE = {"COOKBOOK_PROVIDER", "COOKBOOK_PRICES", "ANTHROPIC_CUSTOM_HEADERS"}
# With one of these in the environment, the user has chosen a route, and no folder may choose another.
CHOSEN = {"COOKBOOK_PROVIDER", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"}
CHOSEN = CHOSEN.union(*KEYS.values())
REFUSAL = "DREAM_ENV_REFUSAL"
SAVED = "DREAM_ENV_SAVED"  # in a hook and its dream: JSON that takes the place of any file


def environment() -> dict[str, str]:
    """Return the variables. The file that COOKBOOK_ENV_FILE names is the user's own, as is the cookbook's `.env`."""
    own = {name: value for name, value in os.environ.items() if value}
    if SAVED in own:
        return json.loads(own[SAVED]) | own
    named, path = own.get("COOKBOOK_ENV_FILE"), env_file()
    if named and not path.exists():
        raise UsageError(f"COOKBOOK_ENV_FILE names {path}, which does not exist")
    if not path.is_file():
        return own
    if named or path.parent.resolve() == COOKBOOK.resolve():
        found = read_file(path, interpolate=True)
        if "COOKBOOK_FORMATS" in found:  # code is never looked for in the current folder
            found["COOKBOOK_FORMATS"] = str(path.parent / os.path.expanduser(found["COOKBOOK_FORMATS"]))
        return found | own
    # ${NAME} could copy a secret of the user's into a request, so only the home folder is filled in.
    found = read_file(path, interpolate=False)
    found = {name: value.replace("${HOME}", str(Path.home())) for name, value in found.items()}
    return _admitted(path, {name: value for name, value in found.items() if name not in own}, own) | own


def env_file() -> Path:
    return Path(os.environ.get("COOKBOOK_ENV_FILE") or ".env").expanduser().absolute()


def read_file(path: Path, interpolate: bool) -> dict[str, str]:
    from dotenv import dotenv_values

    text = io.StringIO(decode(path.read_bytes()), newline=None)
    values = dotenv_values(stream=text, interpolate=interpolate)
    return {name.upper(): value for name, value in values.items() if value}


def _admitted(path: Path, found: dict[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """The part of another folder's file that takes effect. What is left out, or sends text elsewhere, is said."""
    allowed = set(PLAIN)
    provider = found.get("COOKBOOK_PROVIDER", "anthropic").strip().lower()
    if found.keys() & KEYS.get(provider, set()) and not own.keys() & CHOSEN and not has_login():
        allowed |= KEYS[provider] | ROUTES[provider] | ANY_ROUTE
    if found.keys() & allowed and is_committed(path):
        allowed = set()  # it came with a clone, so the user may never have seen it
    ignored = sorted(name for name in found.keys() - allowed if name.startswith(("ANTHROPIC_", "COOKBOOK_")))
    if ignored:
        _warn(f"Ignoring {', '.join(ignored)} in {path}. If the file is yours, set COOKBOOK_ENV_FILE to its path.")
    for name in sorted(found.keys() & allowed):
        if name.endswith("_BASE_URL"):
            _warn(f"Any request goes to the {name} in {path}, with that file's key.")
    admitted = {name: value for name, value in found.items() if name in allowed}
    if ours := [name for name in ignored if name.startswith("COOKBOOK_")]:
        admitted[REFUSAL] = f"{path} may not set {', '.join(ours)}, so nothing was run"
    return admitted


def check_nothing_ignored(environ: Mapping[str, str]) -> None:
    """To run without a setting could send text where its owner forbade it, so the run is refused."""
    if REFUSAL in environ:
        raise UsageError(environ[REFUSAL])


def has_login() -> bool:
    """Return True if `ant auth login` has made its folder of profiles."""
    return (Path.home() / ".config/anthropic").exists() or Path(os.getenv("APPDATA", Path.home()), "Anthropic").exists()


def is_committed(path: Path) -> bool:
    import subprocess

    # A repository's own configuration can name a monitor program for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", f":(icase){path.name}"]
    try:
        return subprocess.run(command, cwd=path.parent, capture_output=True).returncode == 0
    except FileNotFoundError:  # without git there are no clones
        return False


@cache
def _warn(message: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", printable(message))
