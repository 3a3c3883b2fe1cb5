"""Regression checks: a file says what a store must hold and must not, and code compares the two."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from ..core.errors import UsageError
from ..core.text import decode, normalise, shorten
from ..core.types import Fact
from ..core.users import is_user_key
from ..memory.store import Store

LISTS = ("current", "context", "absent", "not_in_context")  # in a file of checks


@dataclass(frozen=True)
class Check:
    must: str  # one of LISTS
    text: str
    project: str = ""
    fault: str = ""  # once it has been run: why it failed, or empty if it passed

    def __str__(self) -> str:
        scope = f" ({self.project})" if self.project else ""
        what = f"{self.must}{scope}: “{self.text}”"
        return f"FAILED {what}: {self.fault}" if self.fault else f"ok     {what}"


def run_checks(store: Store, checks: list[Check]) -> list[Check]:
    """The same checks, each with its fault if it has one."""
    store.refresh()
    memories = {project: _Memory(store, project) for project in dict.fromkeys(check.project for check in checks)}
    return [replace(check, fault=memories[check.project].fault(check)) for check in checks]


def tally(results: list[Check]) -> str:
    return f"{sum(not check.fault for check in results)} of {len(results)} checks passed"


class _Memory:
    """What one project knows and is told at the start. With none named, what any project, user or chat does."""

    def __init__(self, store: Store, project: str) -> None:
        self.missing = ""  # why no check can pass: that something is absent from nothing proves nothing
        try:
            project = store.project_named(project)
        except UsageError as error:
            self.missing = str(error)
            return
        if not store.archive.stamps() and not store.facts(history=True, everyone=True):
            self.missing = f"nothing has been read into {store.path}"
        facts = store.facts(project or None, history=True, everyone=True)
        self.current = [fact for fact in facts if fact.current]
        self.history = [fact for fact in facts if not fact.current]
        scopes = [project] if project else [*store.scopes(), ""]
        self.context = [fact for name in scopes for fact in store.context_of(name).facts]
        users = filter(is_user_key, store.scopes()) if project else ()  # any of them may be served in the project
        self.anyones = self.context + [fact for user in users for fact in store.context_of(project, user).facts]

    def fault(self, check: Check) -> str:
        if self.missing:
            return self.missing
        facts = {"context": self.context, "not_in_context": self.anyones}.get(check.must, self.current)
        found = _holder(facts, check.text)
        if check.must in ("absent", "not_in_context"):
            return f"{found.note} says: {shorten(found.text, 200)}" if found else ""
        if found:
            return ""
        if elsewhere := _holder(self.current, check.text):
            return f"it is in {elsewhere.note} but not in the context; `dream why` gives the reason"
        if elsewhere := _holder(self.history, check.text):
            return f"it is only in the history of {elsewhere.note}"
        return "no fact says it"


def _holder(facts: list[Fact], text: str) -> Fact | None:
    """The first fact with this text in it, as whole words and whole numbers: "80" is not in "8080" or "80.5"."""
    text = _plain(text)
    before = r"(?<![a-z0-9])" if text[0].isascii() and text[0].isalnum() else ""
    after = r"(?![a-z0-9])" if text[-1].isascii() and text[-1].isalnum() else ""
    before += r"(?<!\d[.,])" if text[0].isdigit() else ""
    after += r"(?![.,]\d)" if text[-1].isdigit() else ""
    pattern = re.compile(before + re.escape(text) + after)
    return next((fact for fact in facts if pattern.search(_plain(fact.text))), None)


def _plain(text: str) -> str:
    return normalise(text.replace("`", "")).casefold()


def load_checks(file: str | Path) -> list[Check]:
    """From a YAML or JSON file that holds one group of checks, or a list of groups."""
    try:
        # As nodes, so that 24.00 and `no` stay as they were written, and a list that is named twice is not lost.
        documents = list(yaml.compose_all(decode(Path(file).expanduser().read_bytes()).expandtabs(2)))
        checks = [check for document in documents for group in _items(document) for check in _group(group)]
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise UsageError(f"the checks in {file} could not be read: {normalise(str(error))}") from error
    if not checks:
        raise UsageError(f"{file} has no checks; list some under {', '.join(LISTS)}")
    return checks


def _group(group: yaml.Node) -> list[Check]:
    if not isinstance(group, yaml.MappingNode):
        raise ValueError(f"{_line(group)} must be under one of {', '.join(LISTS)}")
    project, checks = "", []
    for key, value in group.value:
        name = _text(key).strip().lower()
        if name == "project" and project:
            raise ValueError(f"{_line(key)} names a second project; start another group with a line of ---")
        if name == "project":
            project = _text(value)
        elif name in LISTS:
            checks += [(name, _text(item)) for item in _items(value)]
        else:
            raise ValueError(f"{_line(key)} has {name!r}; choose from {', '.join(LISTS)}, project")
    return [Check(must, text, project) for must, text in checks]


def _items(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return node.value
    return [node] if node.value else []


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or not _plain(node.value):
        raise ValueError(f"{_line(node)} must be some text; put quotation marks round a text with a colon in it")
    return node.value


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"
