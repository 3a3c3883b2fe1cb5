"""What a shell command and its output show: whether the exit code is its own, and git's branch and remote."""

import re
from functools import lru_cache
from itertools import takewhile

_HEREDOC = re.compile(r"""<<-?\s*['"]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$""", re.DOTALL | re.MULTILINE)
_INERT = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|(?<!\S)#[^\n]*|[<>]&|&>""", re.DOTALL)
_OPERATOR = re.compile(r"(&&|\|\||[|;&\n])\s*")
_STOPS_ON_ERROR = re.compile(r"\bset -[a-z]*e")
_PREPARES = re.compile(r"(?i)(set|cd|set-location|export) |\$env:")
_EXIT_CODE = re.compile(
    r"(?im)(?:^\W*(?:process |command )?(?:exited with |failed with )?|[{,] ?[\"'])"
    r"(?:exit[ _]?(?:code|status)|return[ _]?code|(?<=with )code)\W{0,3}(-?\d+)"
)
_VIEWS = re.compile(
    r"(cd|echo|cat|sed|nl|head|tail|rg|grep|ls|find|wc|sort|uniq|cut|true|gh pr diff"
    r"|git (diff|show|log|status|blame))(?!\S)"
)
_FETCHES = re.compile(r"\b(curl|wget|Invoke-(WebRequest|RestMethod)|gh (api|(issue|pr) view))\b")
_ELSEWHERE = re.compile(r"(cd|pushd|git -C) ")
_SWITCH = re.compile(r"git (?:switch(?: -[qcC])*|checkout(?: -q)? -[bB]) (\w[\w./-]*)")
_BRANCH = re.compile(r"(?m)^(?:Switched to (?:a new |and reset )?branch '(.+)'|On branch (\S+))$")
_REMOTE = re.compile(r"(?m)^(?:origin\t|To )?(\w+://\S+|[\w@.-]+\.\w+:[\w./~-]+)(?: \(fetch\))?$")
_MOVED = re.compile(r"remote: This repository moved.*\nremote: +(\S+)")
_NAMES_ORIGIN = re.compile(r"git (remote (-v|get-url origin)|push( -\S+)*( origin\b.*| 2\W.*)?)$")


@lru_cache(maxsize=256)
def _parse(command: str) -> tuple[list[str], list[str]]:
    """The simple commands in a command line, with quoted text blanked, and the operators between them."""
    bare = _INERT.sub(lambda text: "" if text[0].startswith("#") else "_", _HEREDOC.sub(r"\2", command))
    parts = _OPERATOR.split(bare.strip().rstrip(";"))
    return [part.strip() for part in parts[::2]], parts[1::2]


def hides_failure(command: str) -> bool:
    """Whether the command line can exit with 0 although a part of it failed, or has not finished."""
    steps, operators = _parse(command)
    honest = {"&&"}
    if _STOPS_ON_ERROR.match(steps[0]):
        honest |= {";", "\n"}
    if any(step.startswith("set ") and "pipefail" in step for step in steps):
        honest.add("|")
    # A `;` after the steps that prepare the shell hides nothing, and Windows PowerShell has no `&&`.
    preparing = len(list(takewhile(_PREPARES.match, steps)))
    return not (honest.issuperset(operators[preparing:]) and {"&&", ";", "\n"}.issuperset(operators[:preparing]))


def outcome_of(exit_code: int | None) -> bool | None:
    return None if exit_code is None else exit_code == 0


def outcome_in(output: str) -> bool | None:
    """What the exit code says that a harness wrote above or below the output."""
    last_line = output.rstrip().rpartition("\n")[2][-200:]
    codes = _EXIT_CODE.findall(f"{output[:400]}\n{last_line}")
    return all(code == "0" for code in codes) if codes else None


def only_views(command: str) -> bool:
    return all(_VIEWS.match(step) for step in _parse(command)[0])


def fetches(command: str) -> bool:
    return bool(_FETCHES.search(command))


def _git_steps(command: str) -> list[str]:
    """The git commands in a command line, unless it leaves the working folder."""
    steps = _parse(command)[0]
    return [] if any(map(_ELSEWHERE.match, steps)) else [step for step in steps if step.startswith("git ")]


def branch_after(command: str, output: str, ok: bool | None) -> str:
    """The branch that is checked out after this command, if it shows."""
    steps = [step for step in _git_steps(command) if step.startswith(("git checkout", "git switch", "git status"))]
    if not steps:
        return ""
    if shown := _BRANCH.findall(output):
        return "".join(shown[-1])
    switch = _SWITCH.match(steps[-1])
    return switch[1] if switch and ok else ""


def remote_in(command: str, output: str) -> str:
    """The URL of `origin`, where git printed it. If the server says that it has moved, the new one."""
    if not any(map(_NAMES_ORIGIN.match, _git_steps(command))):
        return ""
    if moved := _MOVED.search(output):
        return moved[1]
    asked = "get-url" in command and len(_parse(command)[0]) == 1
    urls = (url[1] for url in _REMOTE.finditer(output) if asked or url[0] != url[1])
    return next((url for url in urls if "127.0.0.1" not in url), "")  # a sandbox's proxy differs in every session
