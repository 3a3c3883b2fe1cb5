"""A team's own patterns: the file that COOKBOOK_REDACT names, with one regular expression on each line."""

from pathlib import Path

from ..environment import environment
from ..errors import UsageError
from .rules import Rule, Rules, compiled

_rules: Rules | None = None


def use(file: str) -> None:
    """Makes the file's patterns those of this process. With no file, there are none."""
    global _rules
    _rules = None  # if the file is bad, nothing is redacted without it
    _rules = Rules(_read(Path(file).expanduser()) if file else [])


def rules() -> Rules:
    """The team's rules. Code that redacts before any settings are loaded gets them from the environment or `.env`."""
    if _rules is None:
        use(environment().get("COOKBOOK_REDACT", ""))
    assert _rules is not None
    return _rules


def _read(path: Path) -> list[Rule]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()  # detecting an encoding would double a hook's time
    except UnicodeDecodeError as error:
        raise UsageError(f"COOKBOOK_REDACT: {path} is not UTF-8; save it in that encoding") from error
    except OSError as error:
        raise UsageError(f"COOKBOOK_REDACT: cannot read {path}: {error.strerror}") from error
    found = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        pattern = f"(?m){line}"
        if fault := _fault(pattern):
            raise UsageError(f"COOKBOOK_REDACT: line {number} of {path} {fault}")
        found.append(Rule(pattern, lambda text, match: [match.span(match.re.groupindex.get("secret", 0))]))
    return found


def _fault(pattern: str) -> str:
    """What is wrong with a pattern, without quoting it: it may spell out a secret."""
    import re2

    try:
        return "matches empty text; make it match at least one character" if compiled(pattern).search("") else ""
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        return f"is not a regular expression in RE2's syntax, which has no lookaround or backreferences: {reason}"
