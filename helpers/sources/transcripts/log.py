"""Collects one session's turns for any reader. What a log does not settle is not the person's, or is unknown."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from ...core.dates import moment
from ...core.types import Json, Passage, Source, Speaker
from . import shell
from .authors import split_turn
from .condense import BRIEF, DECLINED, RETURNED_ERROR, finish
from .tools import POLLS, describe_call, only_reports, speaker_of

State = TypeVar("State")
_NOT_PROSE = ("thinking", "reasoning", "image", "audio")
_RUNNING = "(running in the background)"
_SENDS_INPUT = re.compile(r'"(chars|data|input|text)": "[^"]')
_STOPS = re.compile(r'\\u0003|"C-c"|"action": "kill"')


def blocks_of(content: Any) -> list[Json]:
    """Return a message's content as a list of blocks, in which a plain string is a block of text."""
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def text_of(content: Any) -> str:
    """The text in a string or a list of blocks. Images, thinking and other payloads are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(block.get("text")) for block in blocks_of(content))))
    return json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else str(content or "")


def data_as_text(value: Any) -> str:
    """What a tool returned, which may be a string, a list of blocks or any other data."""
    if not isinstance(value, list):
        return text_of(value)
    is_blocks = all(isinstance(item, dict) and "type" in item for item in value)
    return (is_blocks and text_of(value)) or "\n".join(map(text_of, value))


def _holds_text(value: Any) -> bool:
    """Whether there are words in `value`. Ids, times and encoded data are ASCII with no spaces."""
    if isinstance(value, dict | list):
        return any(map(_holds_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


class Log:
    """A reader calls `at`, then `say`, `call`, `result` or `message` for each record, and `source` at the end."""

    def __init__(self, name: str, title: str = "", problems: list[str] | None = None) -> None:
        self.session = Source(name, [], title)
        self.time = self.branch = ""
        self.folder = ""  # where commands run now, if the log says that it has changed
        self.folders: set[str] = set()  # all that it has named
        self.system = ""  # the agent's system prompt
        self.outcome: Passage | None = None
        self.delegated = False  # in a subagent's thread, the "user" is the parent agent
        self.problems = [] if problems is None else problems
        self._waiting: dict[str, deque[Passage]] = defaultdict(deque)  # calls that share an id are answered in order
        self.jobs: dict[str, list[Passage]] = {}  # each background command's start, and the reports on it
        self.polls: dict[str, str] = {}  # the job that each waiting call asks about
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
        if isinstance(arguments, dict) and POLLS.get(tool) in arguments:
            self.polls[id] = str(arguments[POLLS[tool]])
            if _STOPS.search(call):  # how it ends now is no fault of the command's
                self.jobs.pop(self.polls[id], None)
        for path in paths:
            self._touch(path)
        passage = Passage(speaker_of(tool), "", self.time, name=tool, branch=self.branch, call=call)
        self._waiting[id].append(passage)
        self.session.passages.append(passage)

    def waiting(self, id: str) -> Passage | None:
        """The call that the next result with this id will answer."""
        return self._waiting[id][0] if self._waiting.get(id) else None

    def result(self, id: str, text: str, ok: bool | None = None, tool: str = "result") -> None:
        """Answer a call. The text can overrule a success, since a library's says only that the tool did not raise."""
        call = self.waiting(id)
        exited = None if only_reports(call.name if call else tool) else shell.outcome_in(text)
        if exited is not None:
            ok = exited and ok is not False
        elif ok and RETURNED_ERROR.match(text):
            ok = False
        self.settle(id, text, ok, tool)

    def detach(self, id: str, job: str, text: str = _RUNNING) -> None:
        """Answer a call that goes on in the background, as `job`."""
        if call := self.waiting(id):
            self.jobs[job] = [call]
        self.settle(id, text, None)

    def answer_poll(self, id: str, text: str, ok: bool | None) -> None:
        """Give a poll's result to the command that it asked about. The outcome is never the poll's own."""
        job, poll = self.polls.pop(id), self.waiting(id)
        self.settle(id, "" if job in self.jobs else text, None)
        if poll and job in self.jobs:
            if not _SENDS_INPUT.search(poll.call):
                poll.speaker = "relay"  # which is left out, since it has no text
            self.update_job(job, text, ok)

    def update_job(self, job: str, text: str, ok: bool | None) -> None:
        """Add a background command again, with what is now known of it. It ends only once."""
        reports = self.jobs.get(job)
        if reports and reports[-1].ok is not None:
            reports[-1].text += f"\n{text}"
        elif reports and (ok is not None or text.strip()):
            earlier = [report.text for report in reports if ok is False and report.text != _RUNNING]
            reports.append(replace(reports[0], text="\n".join([*earlier, text]), ok=ok, time=self.time))
            self.session.passages.append(reports[-1])
            self._follow_git(reports[-1])

    def settle(self, id: str, text: str, ok: bool | None, tool: str = "result") -> None:
        """Answer a call whose outcome only `ok` gives, whatever the text says."""
        if not self.waiting(id):
            self.call(id, tool, "")
        passage = self._waiting[id].popleft()
        passage.text, passage.ok = text, ok
        self._follow_git(passage)

    def _follow_git(self, passage: Passage) -> None:
        if passage.speaker == "command" and "git " in passage.call and self.folder in ("", self.session.folder):
            self.branch = shell.branch_after(passage.call[2:], passage.text, passage.ok) or self.branch
            self.session.repository = self.session.repository or shell.remote_in(passage.call[2:], passage.text)

    def decline(self, id: str) -> None:
        """The person refused this call, so it neither worked nor failed."""
        if self.waiting(id):
            self.settle(id, DECLINED, None)

    def message(self, role: str, content: Any, name: str = "") -> None:
        """Add a chat message whose content is a string, or blocks of text, calls and results."""
        for block in blocks_of(content):
            kind = str(block.get("type", ""))
            if kind.endswith(("tool_use", "toolCall")):
                self.call(block.get("id", ""), block["name"], block.get("input", block.get("arguments")))
            elif kind.endswith("tool_result"):
                ok = None if block.get("is_error") is None else not block["is_error"]
                self.result(block.get("tool_use_id", ""), text_of(block.get("content")), ok)
            elif block.get("thought") or any(word in kind for word in _NOT_PROSE):
                continue
            elif kind == "refusal":
                self.say("agent", block["refusal"])
            elif "text" not in block:
                self.report_unread(kind or next(iter(block), ""), block)
            elif kind in ("", "text", "input_text", "output_text"):
                self.say("person" if role == "user" else "agent", text_of(block["text"]), name)
            else:  # such as an attached file
                self.say("relay" if role == "user" else "agent", block["text"], kind)

    def report_unread(self, kind: Any, value: Any) -> None:
        """Tell the user that a record or block of an unknown kind was left out, if it holds any text."""
        problem = f"text of the unknown kind {str(kind)[:60]!r} was not read"
        if _holds_text(value) and problem not in self.problems:
            self.problems.append(problem)

    def source(self) -> Source:
        """The session, redacted and condensed."""
        passages = self.session.passages
        if passages and self.outcome:
            passages.append(replace(self.outcome, time=passages[-1].time))
        # It is kept where there is work to judge by it, and second, since a session is known by its first turn.
        if self.system.strip() and (self.outcome or any(passage.call for passage in passages)):
            passages.insert(1, Passage("system", self.system, passages[0].time))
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
