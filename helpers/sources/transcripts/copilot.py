"""GitHub Copilot CLI's event logs."""

import re

from ...core.types import Json
from .log import Log, text_of
from .shell import outcome_of

_BOOKKEEPING = ("session", "hook", "assistant", "system", "permission", "tool", "subagent", "skill", "abort")
_EXIT_CODE = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (-?\d+)>\s*\Z")
_STILL_RUNNING = re.compile(r"<command (?:[^<>]*?shellId: ([\w-]+))?[^<>]*>\s*\Z")


def matches(record: Json) -> bool:
    return record.get("type") in ("session.start", "session.resume", "user.message") and "data" in record


def read(log: Log, event: Json) -> None:
    kind, data = event["type"], event.get("data") or {}
    log.at(event.get("timestamp"))
    log.delegated = bool(event.get("agentId") or data.get("parentToolCallId"))
    if kind in ("session.start", "session.resume", "session.context_changed"):
        _place(log, data)
    elif kind == "user.message":
        typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
        log.say("person" if typed else "relay", data["content"])
    elif kind == "assistant.message":
        log.say("agent", data.get("content") or "")
    elif kind == "system.notification":
        log.say("relay", data["content"])
        about = data.get("kind") or {}
        log.update_job(str(about.get("shellId")), "", outcome_of(about.get("exitCode")))
    elif kind == "tool.execution_start":
        log.call(data["toolCallId"], data["toolName"], data.get("arguments"))
    elif kind == "tool.execution_complete":
        _result(log, data["toolCallId"], data)
    elif kind == "permission.completed":
        log.say("person", data["result"].get("feedback") or "")  # the reason typed at a refusal
    elif kind.partition(".")[0] not in _BOOKKEEPING:
        log.report_unread(kind, data)


def _place(log: Log, data: Json) -> None:
    context = data.get("context") or data
    if "sessionId" in data:
        log.session.name = data["sessionId"][:8]
    log.branch = str(context.get("branch") or log.branch)
    log.folder = str(context.get("cwd") or log.folder)
    log.session.folder = log.session.folder or str(context.get("gitRoot") or log.folder)
    if context.get("repository") and not log.session.repository:
        log.session.repository = f"https://{context.get('repositoryHost') or 'github.com'}/{context['repository']}"


def _result(log: Log, id: str, data: Json) -> None:
    """Answer a call. For a command, `success` says only that it was started, and its output ends with how it went."""
    if not data["success"]:
        log.settle(id, text_of((data.get("error") or {}).get("message")), False)
        return
    text = text_of((data.get("result") or {}).get("content"))
    ending, running = _EXIT_CODE.search(text), _STILL_RUNNING.search(text)
    ok = ending[1] == "0" if ending else None if running else True
    if ending and ok:
        text = text[: ending.start()]
    if id in log.polls:
        log.answer_poll(id, _STILL_RUNNING.sub("", text), ok if ending else None)
    elif running and running[1]:
        log.detach(id, running[1], text[: running.start()])
    else:
        log.settle(id, text, ok)
