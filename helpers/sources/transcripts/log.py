"""Collects one session's turns for any reader. What a log does not settle is not the person's, or is unknown."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from ...core.dates import moment
from ...core.types import Json, Passage, Source, Speaker
from . import shell
from .authors import split_turn
from .condense import BRIEF, DECLINED, finish
from .tools import describe_call, speaker_of

State = TypeVar("State")


def text_of(content: Any) -> str:
    """The text in a string or a list of blocks. Images, thinking and other payloads are left out."""
    if isinstance(content, list):
        return "\n".join(
            filter(None, (text_of(part.get("text") if isinstance(part, dict) else part) for part in content))
        )
    return json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else str(content or "")


class Log:
    """A reader calls `at`, then `say`, `call`, `result` or `message` for each record, and `source` at the end."""

    def __init__(self, name: str, title: str = "", problems: list[str] | None = None) -> None:
        self.session = Source(name, [], title)
        self.time = self.branch = ""
        self.folder = ""  # where commands run now, if the log says that it has changed
        self.folders: set[str] = set()  # all that it has named
        self.delegated = False  # in a subagent's thread, the "user" is the parent agent
        self.problems = [] if problems is None else problems
        self._waiting: dict[str, deque[Passage]] = defaultdict(deque)  # calls that share an id are answered in order
        self._states: dict[type, Any] = {}

    def state(self, kind: type[State]) -> State:
        """This session's one instance of a reader's class, for what the reader remembers between records."""
        if kind not in self._states:
            self._states[kind] = kind()
        return self._states[kind]

    def feed(self, step: Callable[["Log", Json], None], records: Iterable[Any]) -> None:
        """Run `step` on each record. One that it cannot read costs only itself."""
        for number, record in enumerate(records, 1):
            try:
                step(self, record)
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
                self.problems.append(f"record {number} has an unexpected shape ({type(error).__name__}: {error})")
            self.folders.add(self.folder)

    def at(self, time: str | float | None) -> None:
        try:
            self.time = moment(time) or self.time
        except ValueError as error:
            self.problems.append(f"{error}; the message was kept without it")

    def say(self, speaker: Speaker, text: str, name: str = "") -> list[Passage]:
        """Add a turn, and return its passages. Whatever is wrapped inside a person's turn becomes a relay."""
        text, name = text.strip(), str(name)
        parts: list[tuple[Speaker, str, str]] = [(speaker, text, name)]
        if speaker == "person" and self.delegated:
            parts = [("relay", text, name or BRIEF)]
        elif speaker == "person":
            own, wrapped = split_turn(text)
            parts = [("person", own, name), ("relay", "\n".join(wrapped), "")]
        said = [Passage(who, words, self.time, name=by, branch=self.branch) for who, words, by in parts if words]
        self.session.passages += said
        return said

    def call(self, id: str, tool: str, arguments: Any) -> None:
        """Add a tool's call, which waits for the result with this id."""
        if isinstance(arguments, str) and arguments.startswith("{"):
            with suppress(ValueError):  # a model's broken arguments are still what it asked for
                arguments = json.loads(arguments)
        call, paths = describe_call(tool, arguments)
        for path in paths:
            self._touch(path)
        passage = Passage(speaker_of(tool), "", self.time, name=tool, branch=self.branch, call=call)
        self._waiting[id].append(passage)
        self.session.passages.append(passage)

    def waiting(self, id: str) -> Passage | None:
        """The call that the next result with this id will answer."""
        return self._waiting[id][0] if self._waiting.get(id) else None

    def result(self, id: str, text: str, ok: bool | None = None, tool: str = "result") -> None:
        """Answer a call. Without `ok`, a command's exit code in the text decides; without either, it is unknown."""
        call = self.waiting(id)
        if ok is None and (call.speaker if call else speaker_of(tool)) == "command":
            ok = shell.outcome_in(text)
        self.settle(id, text, ok, tool)

    def settle(self, id: str, text: str, ok: bool | None, tool: str = "result") -> None:
        """Answer a call whose outcome only `ok` gives, whatever the text says."""
        if not self.waiting(id):
            self.call(id, tool, "")
        passage = self._waiting[id].popleft()
        passage.text, passage.ok = text, ok
        if passage.speaker == "command" and "git " in passage.call and self.folder in ("", self.session.folder):
            self.branch = shell.branch_after(passage.call[2:], text, passage.ok) or self.branch
            self.session.repository = self.session.repository or shell.remote_in(passage.call[2:], text)

    def decline(self, id: str) -> None:
        """The person refused this call, so it neither worked nor failed."""
        if self.waiting(id):
            self.settle(id, DECLINED, None)

    def message(self, role: str, content: Any, name: str = "") -> None:
        """A chat message whose content is a string, or blocks of text, calls and results."""
        speaker: Speaker = "person" if role == "user" else "agent"
        for part in content if isinstance(content, list) else [content]:
            kind = part.get("type", "") if isinstance(part, dict) else ""
            if kind.endswith(("tool_use", "toolCall")):
                self.call(part.get("id", ""), part["name"], part.get("input", part.get("arguments")))
            elif kind.endswith("tool_result"):
                ok = None if part.get("is_error") is None else not part["is_error"]
                self.result(part.get("tool_use_id", ""), text_of(part.get("content")), ok)
            else:
                self.say(speaker, text_of([part]), name)

    def source(self) -> Source:
        """The session, redacted and condensed."""
        return finish(self.session)

    def _touch(self, path: str) -> None:
        """Record a file of the session's folder, since the files touched tell which project it is."""
        folder, path = self.session.folder.replace("\\", "/").rstrip("/"), path.replace("\\", "/")
        if not folder or not path:
            return
        if path.lower().startswith(f"{folder.lower()}/"):
            self.session.files.append(path[len(folder) + 1 :])
        elif not path.startswith(("/", "~", "..")) and not PureWindowsPath(path).drive:
            self.session.files.append(path.removeprefix("./"))
