"""A note's front matter. It names the project, so it is read even when a typo or a merge has broken it."""

import json
import re
from pathlib import PurePosixPath
from typing import Any

from ...core.types import Page

OUR_FIELD = re.compile(r"(name|description|type|metadata|  project|  topic|  aliases):(?: |\s*$)")
_FIELD = re.compile(r"\s*(\w+)\s*:(.*)")


def is_rule(line: str) -> bool:
    return line.strip() == "---"


def length(lines: list[str]) -> int:
    """How many of a file's lines are front matter. Blank lines may come first, and one rule may be missing."""
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    head = lines[start : start + 200]
    is_opened = bool(head) and is_rule(head[0])
    closing = next((at for at in range(1, len(head)) if is_rule(head[at])), 0)
    fields = next((at for at, line in enumerate(head) if not line.strip() or line.startswith(("- ", "# "))), len(head))
    is_ours = any(line.strip().startswith(("metadata:", "project:")) for line in head[:fields])
    if is_ours and not 0 < closing < fields and not _holds_only_yaml(head[fields:closing]):  # no closing rule
        return start + fields if is_opened or head[0].startswith("name:") else 0
    return start + closing + 1 if closing and (is_opened or (is_ours and head[0].startswith("name:"))) else 0


def _holds_only_yaml(lines: list[str]) -> bool:
    """A tagged fact among these lines shows that the rule after them does not close the front matter."""
    return bool(lines) and not any(line.startswith("- ") and "; " in line for line in lines)


class FrontMatter:
    def __init__(self, lines: list[str], newline: str) -> None:
        """`lines` keep their line ends."""
        self.lines, self.newline = lines, newline
        self.fault = ""
        self.values = self._load() if lines else {}

    def _load(self) -> dict[str, Any]:
        import yaml

        text = "".join(line for line in self.lines if not is_rule(line))
        try:
            # The base loader keeps every value a string: 3.10 is not 3.1.
            values = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        except yaml.YAMLError as error:
            self.fault = " ".join(str(error).split())
            return fields_by_line(self.lines)
        if sum(map(is_rule, self.lines)) != 2:
            self.fault = "it needs a line of --- above and below"
        return values if isinstance(values, dict) else {}

    def page(self, path: str, strays: list[str]) -> Page:
        """`strays` are lines of front matter that ended up in the note's body."""
        metadata = self.values["metadata"] if isinstance(self.values.get("metadata"), dict) else {}
        values = {name: value for name, value in (self.values | metadata).items() if isinstance(value, str)}
        aliases = metadata.get("aliases") or self.values.get("aliases") or []
        return Page(
            values.get("name") or PurePosixPath(path).stem,
            values.get("description", ""),
            values.get("project") or fields_by_line(self.lines + strays).get("project", ""),
            values.get("topic") or values.get("type", ""),
            [str(alias).strip() for alias in (aliases.split(",") if isinstance(aliases, str) else aliases)],
        )

    def set(self, key: str, value: object) -> None:
        """Rewrite one field, however many lines it takes, or add it at the end."""
        last = len(self.lines) - 1 if is_rule(self.lines[-1]) else len(self.lines)
        spans = self._spans(key) or [slice(last, last)]
        for span in reversed(spans[1:]):
            del self.lines[span]
        self.lines[spans[0]] = [f"{key}: {quoted(value)}{self.newline}"]

    def doubled(self) -> list[str]:
        """Our fields that a merge has left twice."""
        return [key for key in ("name", "description", "  topic", "  aliases") if len(self._spans(key)) > 1]

    def _spans(self, key: str) -> list[slice]:
        deeper = " " * (len(key) - len(key.lstrip()) + 1)
        spans = []
        for start, line in enumerate(self.lines):
            if line.startswith(f"{key}:"):
                below = range(start + 1, len(self.lines))
                end = next((at for at in below if not self.lines[at].startswith(deeper)), len(self.lines))
                spans.append(slice(start, end))
        return spans


def fields_by_line(lines: list[str]) -> dict[str, Any]:
    """Each `key: value` line by itself, so that one bad line does not cost the others."""
    return {found[1]: _unquoted(found[2].strip()) for found in map(_FIELD.match, lines) if found}


def _unquoted(value: str) -> Any:
    try:
        return json.loads(value) if value.startswith(('"', "[")) else value.strip("'")
    except ValueError:
        return value.strip('"')


def written(page: Page, kind: str) -> list[str]:
    """A new note's front matter. `kind` is the `type` that Claude Code's notes carry."""
    lines = [f"name: {quoted(page.name)}", f"description: {quoted(page.description)}"]
    if kind:
        lines.append(f"type: {kind}")
    metadata = {"project": page.project, "topic": page.topic}
    if any(metadata.values()):
        lines += ["metadata:", *(f"  {name}: {quoted(value)}" for name, value in metadata.items() if value)]
    return ["---", *lines, "---"]


def quoted(value: object) -> str:
    """A YAML value that stays a value."""
    if isinstance(value, str) and re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", value):
        return value
    return json.dumps(value, ensure_ascii=False)
