"""Settings resolve once: argument, then environment, then `.env`, then default."""

import math
import os
from dataclasses import dataclass, field, fields, replace
from typing import Any

from .dates import moment
from .environment import environment
from .errors import UsageError
from .redact import team

CHOICES = {
    "engine": ("messages", "batch", "managed", "claude-code", "offline"),
    "provider": ("anthropic", "bedrock", "vertex", "foundry"),
    "effort": ("low", "medium", "high", "xhigh", "max"),
}
WORKER = "claude-haiku-5-5"


@dataclass(frozen=True)
class Settings:
    """Each field is also an environment variable: `budget_usd` is `COOKBOOK_BUDGET_USD`."""

    sources: str = ""  # paths, separated as in PATH
    notes: str = ""  # the team's own notes, separated likewise
    outcomes: str = ""  # files of grades by conversation id, separated likewise
    docs: str = ""
    store: str = ""
    engine: str = ""  # empty: messages with credentials, offline without
    provider: str = "anthropic"
    effort: str = ""  # empty: the model's own default
    prices: str = ""  # more prices, as JSON or a file of it
    budget_usd: float = 5.0
    instructions: str = ""
    project: str = ""
    model: str = "claude-sonnet-5-5"  # the managed engine's lead, and the larger model in evaluations
    analyzer_model: str = WORKER
    organizer_model: str = WORKER
    embedding_model: str = ""  # a Hugging Face name, a folder, or "off". Empty: the default, if its extra is installed
    agent_id: str = ""
    store_id: str = ""
    since: str = ""
    records_dir: str = ""
    redact: str = ""  # a file of the team's own patterns to redact
    exclude: str = ""  # folders that are never read, separated as in PATH
    formats: str = ""  # a Python file of readers
    recipe: str = ""  # a Python file with the team's own subclass of Dream or Wiki
    schema: str = ""  # what a new wiki starts from: default, deals or a file. Empty: a model fits one
    user_from: str = ""  # where a chat's end user is named: a dotted field, "folder" or "file"
    checks: str = ""  # a file of regression checks, for `dream check` and the nightly job
    environ: dict[str, str] = field(default_factory=dict, repr=False)  # the environment over `.env`

    @classmethod
    def load(cls, **arguments: Any) -> "Settings":
        environ = environment()
        values = {f.name: environ[key] for f in fields(cls) if (key := f"COOKBOOK_{f.name.upper()}") in environ}
        return cls(environ=environ).changed(**values | _given(arguments))

    @classmethod
    def of(cls, settings: "Settings | None", **arguments: Any) -> "Settings":
        """`settings`, or else the loaded ones, with the arguments on top."""
        return settings.changed(**arguments) if settings else cls.load(**arguments)

    def changed(self, **arguments: Any) -> "Settings":
        """A checked copy with these values. An empty one changes nothing."""
        values = _given(arguments)
        for name in values.keys() & CHOICES.keys():
            values[name] = _choice(name, values[name], CHOICES[name])
        try:
            since = moment(values.get("since", self.since))
        except ValueError as error:
            raise UsageError(f"COOKBOOK_SINCE: {error}") from error
        values.update(since=since, budget_usd=_dollars(values.get("budget_usd", self.budget_usd)))
        team.use(values.get("redact", self.redact))
        return replace(self, **values)

    def transcripts(self) -> list[str]:
        """The sources that are configured for dreaming."""
        records = self.records_dir if os.path.isdir(self.records_dir) else ""
        return [source for source in (*self.sources.split(os.pathsep), records, self.agent_id) if source]

    def documents(self) -> list[str]:
        """The sources that are configured for the wiki."""
        return [path for path in self.docs.split(os.pathsep) if path]


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that have a value, as text. A misspelt one is refused, since ignoring it could spend money."""
    names = [setting.name for setting in fields(Settings) if setting.name != "environ"]
    for name in arguments.keys() - names:
        raise UsageError(f"there is no setting {name!r}; choose from {', '.join(names)}")
    for name, value in arguments.items():
        if isinstance(value, list | tuple | dict | set):
            raise UsageError(f"the setting {name} is one value, not {value!r}")
    return {name: str(value) for name, value in arguments.items() if value not in (None, "")}


def _choice(name: str, value: str, choices: tuple[str, ...]) -> str:
    value = value.strip().lower()
    if value not in ("", *choices):
        raise UsageError(f"there is no {name} {value!r}; choose from {', '.join(choices)}")
    return value


def _dollars(value: object) -> float:
    try:
        amount = float(str(value).strip().removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise UsageError(f"the budget {value!r} is not an amount of dollars; write it like 2.50")
    return amount
