"""Claude Code's session files, subagents and compactions included."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...core.types import Json, Passage
from .log import Log, blocks_of, text_of
from .rewinds import Tree, disown

_WITHOUT_SESSION_ID = ("summary", "file-history-snapshot")
_CONVERSATION = ("user", "assistant", "queue-operation", "attachment")
# What the harness adds to a turn that is not worth searching. Any other wrapper is kept, as a relay.
_BOILERPLATE = re.compile(
    r"<(system[-_]reminder|local-command-\w+|command-(?:name|message)|ide_opened_file|[\w-]+-hook)>.*?</\1>"
    r"|</?command-args>|^\[Request interrupted by user[^\]]*\]$|\AWarmup\Z",
    re.DOTALL | re.MULTILINE,
)
_REMINDER = re.compile(r"(?s)<system-reminder>.*?</system-reminder>")
# Versions before the origin fields show the harness's own prompts only by how they start.
_HARNESS_PROMPT = re.compile(r"<\w+-notification\b|\w[\w :]* hook feedback:|Operation stopped by hook:")
_HUMAN_ORIGINS = ("human", "user", "typed", "queued", "suggestion", "prompt", "sdk")  # editors write "sdk" too
_SCRIPT_CLIENTS = ("sdk", "mcp", "claude-code-github")
_APPROVED_PLAN = "Implement the following plan:"
_REJECTED = ("The user doesn't want to proceed", "The agent proposed a plan")
_REASON = re.compile(
    r"(?s)(?:how to proceed, the user said|reason for the rejection|proposed a plan.*?the user said):\s*(.*)"
)
_NEVER_RAN = ("<tool_use_error>Sibling tool call", "<tool_use_error>Cancelled")
_ANSWER = re.compile(r'(?s)"(.*?)"="(.*?)"(?=, "|\. You can|\. Read the|\.?$| user notes| selected)')
_APPENDED = re.compile(
    r"(?s)<system-reminder>\s*The user sent (?:the following|a new) message[^:]*:\s*(.*?)"
    r"\s*(?:(?:Please|IMPORTANT: After)[^\n]*address th[^\n]*\s*)?</system-reminder>\s*\Z"
)
_BACKGROUND = re.compile(r"Command .{0,80}background.{0,20}ID: (\w+)")
_OUTPUT_FILE = re.compile(r"tasks[/\\](\w+)\.output$")
_EXIT_CODE = re.compile(r"exit[ _]code\W(-?\d+)")


@dataclass
class _Session:
    tree: Tree = field(default_factory=Tree)
    prompt: list[Passage] = field(default_factory=list)  # what this record holds, if a person opened a turn with it
    queued: list[tuple[str, list[Passage]]] = field(default_factory=list)  # typed, and not yet delivered
    plans: dict[str, list[Passage]] = field(default_factory=dict)  # by call, until the person answers
    questions: set[str] = field(default_factory=set)
    is_scripted: bool = False  # a script sent the latest prompt, so no person is there to queue another


def matches(record: Json) -> bool:
    kind = record.get("type")
    spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
    return spoken or kind in _WITHOUT_SESSION_ID or ("sessionId" in record and kind is not None)


def read(log: Log, record: Json) -> None:
    session, id = log.state(_Session), record.get("uuid")
    if id in session.tree:
        return  # a resumed session writes some records again
    start, session.prompt = len(log.session.passages), []
    if record["type"] in _CONVERSATION:
        _read_conversation(log, record)
    else:
        log.report_unread(record["type"], record.get("message"))
    if id:
        parent = record.get("parentUuid", "unknown") or record.get("logicalParentUuid") or ""
        session.tree.add(id, parent, session.prompt or log.session.passages[start:], bool(session.prompt))


def _read_conversation(log: Log, record: Json) -> None:
    kind = record["type"]
    if kind == "attachment" and record["attachment"].get("type") != "queued_command":
        return
    log.at(record.get("timestamp"))
    log.folder = str(record.get("cwd") or log.folder)
    log.session.folder = log.session.folder or log.folder
    log.branch = str(record.get("gitBranch") or log.branch)
    log.delegated = bool(record.get("isSidechain"))
    if kind == "queue-operation":
        _queue(log, record["operation"], text_of(record.get("content")))
    elif kind == "attachment":
        _deliver(log, text_of(record["attachment"]["prompt"]), record | record["attachment"])
    elif record.get("isCompactSummary"):
        if not log.session.passages:  # otherwise a second copy of the history above it
            log.say("agent", text_of(record["message"]["content"]), "summary")
    elif not record.get("isApiErrorMessage"):
        blocks = blocks_of(record["message"]["content"])
        for block in blocks:
            if block.get("type") == "tool_use":
                _call(log, block)
            elif block.get("type") == "tool_result":
                _result(log, block, record)
            elif kind == "user" and "text" in block and blocks[0].get("type") == "tool_result":
                if _take_queued(log, block["text"].strip()) is None:  # the harness's remark on the result
                    log.say("relay", _BOILERPLATE.sub("", block["text"]))
            elif kind == "user" and "text" in block:
                _deliver(log, text_of([block]), record)
            elif not record.get("isMeta"):
                log.message(kind, [block])


# Who said it


def _queue(log: Log, operation: str, text: str) -> None:
    """A queued message shows its author only on delivery, and older versions record no delivery."""
    queued = log.state(_Session).queued
    if operation == "enqueue":
        text = _BOILERPLATE.sub("", text).strip()
        queued.append((text, _say(log, text, by_person=not log.state(_Session).is_scripted)))
    elif operation == "popAll":  # taken back into the editor
        disown(_take_queued(log, text.strip()) or [])


def _take_queued(log: Log, text: str, wrapped: bool = False) -> list[Passage] | None:
    """The passages of the queued message that this text delivers."""
    queued = log.state(_Session).queued
    for at, (waiting, _) in reversed(list(enumerate(queued))):
        if waiting and (waiting == text or (wrapped and f"\n{waiting}" in text)):
            return queued.pop(at)[1]
    return None


def _deliver(log: Log, text: str, record: Json) -> None:
    """Read text that reached the agent in the user's role, unless it was already read when it was queued."""
    if text.startswith("<bash-"):
        _typed_command(log, dict(re.findall(r"(?s)<bash-(\w+)>(.*?)</bash-\1>", text)))
        return
    text = _BOILERPLATE.sub("", text).strip()
    session, by_script = log.state(_Session), _sent_by_script(record)
    sent = _sent_by_harness(record) or by_script
    by_person = not sent and not record.get("isMeta")
    said = _take_queued(log, text, wrapped=sent)
    if by_script:
        session.is_scripted = True
        disown(passage for _, passages in session.queued for passage in passages)
    elif by_person and session.is_scripted:  # a person has taken over, and what they queued was read as a relay
        session.is_scripted, said = False, None
    if said is None:
        is_boilerplate = not (by_person or sent or _HARNESS_PROMPT.match(text))  # a skill's or a command's own text
        said = [] if is_boilerplate else _say(log, text, by_person)
    if not by_person:
        disown(said)
    elif record["type"] == "user" and any(passage.speaker != "relay" for passage in said):
        session.prompt += said


def _sent_by_harness(record: Json) -> bool:
    """Whether an origin field names anything but a person. A value that we have never seen is not one."""
    origin = record.get("origin")
    if isinstance(origin, dict):
        return origin.get("kind") != "human"
    named = map(record.get, ("origin", "turnOrigin", "promptSource", "commandMode"))
    return any(value and not str(value).startswith(_HUMAN_ORIGINS) for value in named)


def _sent_by_script(record: Json) -> bool:
    """Whether `claude -p` or a program on the SDK sent this, and did not say that a person typed it."""
    client = str(record.get("entrypoint") or record.get("promptSource"))
    is_typed = record.get("origin") or record.get("turnOrigin") == "human"
    return client.startswith(_SCRIPT_CLIENTS) and not is_typed and not record.get("isMeta")


def _say(log: Log, text: str, by_person: bool) -> list[Passage]:
    if not by_person or _HARNESS_PROMPT.match(text):
        said = log.say("relay", text)
        _notified(log, text.partition("</summary>")[0])
        return said
    return log.say("plan" if text.startswith(_APPROVED_PLAN) and not log.delegated else "person", text)


def _rejected(log: Log, id: str, text: str, record: Json) -> None:
    """Read a rejection and the reason typed with it. A tool that ran could have printed the same words."""
    call, reason = log.waiting(id), _REASON.search(text)
    from_outside = call and (call.speaker == "web" or call.name.startswith("mcp__"))
    log.decline(id)
    if record.get("userFeedback"):
        log.say("person", text_of(record["userFeedback"]))
    elif reason and not reason[1].startswith("The user wants to clarify"):
        by_person = not from_outside or "toolDenialKind" in record
        _say(log, _BOILERPLATE.sub("", reason[1]).strip(), by_person)


def _answers(log: Log, text: str, raw: Json) -> None:
    answers = raw.get("answers") or dict(_ANSWER.findall(text))
    if not answers:
        log.say("relay", text)
    for question, answer in answers.items():
        log.say("agent", question)
        log.say("person", text_of(answer))
        log.say("person", text_of((raw.get("annotations") or {}).get(question, {}).get("notes")))


def _appended(log: Log, text: str, call: Passage | None, raw: Any) -> None:
    """A message typed during a call follows its result. It is the person's unless the tool could have printed it."""
    message = _APPENDED.search(text) if "The user sent " in text else None
    if message and call and _take_queued(log, message[1]) is None:
        added = call.speaker == "edit" or (raw is not None and "The user sent " not in str(raw))
        _say(log, message[1], by_person=added and call.speaker != "web" and not log.state(_Session).is_scripted)


# Whether it worked


def _call(log: Log, block: Json) -> None:
    session, id, tool, arguments = log.state(_Session), block.get("id", ""), block["name"], block["input"]
    if tool == "ExitPlanMode":
        session.plans[id] = log.say("agent", text_of(arguments.get("plan")))
    elif tool == "AskUserQuestion":
        session.questions.add(id)
    else:
        log.call(id, tool, arguments)
        output = _OUTPUT_FILE.search(str(arguments.get("file_path"))) if tool == "Read" else None
        if output:
            log.polls[id] = output[1]


def _result(log: Log, block: Json, record: Json) -> None:
    session, id, whole = log.state(_Session), block.get("tool_use_id", ""), text_of(block.get("content"))
    call, failed, raw = log.waiting(id), bool(block.get("is_error")), record.get("toolUseResult")
    fields = raw if isinstance(raw, dict) else {}
    text = _REMINDER.sub("", whole) if "<system-reminder>" in whole else whole
    refused = text.startswith(_REJECTED) and (record.get("permissionDecision") or {}).get("decision") != "accept"
    if failed and (refused or record.get("userFeedback")):
        _rejected(log, id, text, record)
    elif call and log.polls.get(id) in log.jobs and (not failed or "<status>" in text):
        _polled(log, id, text, call.name)
    elif call:
        _settle(log, id, call, text, failed, fields)
    elif id in session.plans:
        for passage in [] if failed else session.plans.pop(id):
            passage.speaker = "plan"
    elif id in session.questions and not failed:
        _answers(log, text, fields)
    else:
        log.settle(id, text, not failed)
    _appended(log, whole, call, raw)


def _settle(log: Log, id: str, call: Passage, text: str, failed: bool, fields: Json) -> None:
    started = _BACKGROUND.match(text)
    task = fields.get("backgroundTaskId") or (started and started[1])
    if task and call.speaker == "command":
        log.detach(id, task)
    elif fields.get("isAsync"):
        log.settle(id, "", None)  # a subagent that has only been started
    elif text.startswith(_NEVER_RAN) or fields.get("interrupted") or fields.get("returnCodeInterpretation"):
        log.settle(id, text, None)
    else:
        log.settle(id, text, not failed)


def _polled(log: Log, id: str, text: str, tool: str) -> None:
    if tool == "Read":
        log.answer_poll(id, re.sub(r"(?m)^ *\d+[→\t]", "", text), None)
    else:
        status, *output = re.split(r"</?(?:output|stdout|stderr)>", text)
        log.answer_poll(id, "\n".join(output[:-1] or output), _outcome(status))


def _notified(log: Log, notice: str) -> None:
    if task := re.match(r"<task-notification>\s*<task-id>(\w+)", notice):
        status, _, summary = notice.partition("<summary>")
        ending = summary.rpartition('"')[2].strip()  # the description is in quotes
        log.update_job(task[1], ending, _outcome(status + ending))


def _outcome(status: str) -> bool | None:
    code, word = _EXIT_CODE.search(status), re.search(r"<status>(completed|failed)<", status)
    return code[1] == "0" if code else word[1] == "completed" if word else None


def _typed_command(log: Log, parts: dict[str, str]) -> None:
    """A command that the person ran with `!`. Its output follows in a record of its own, with no exit code."""
    if "input" in parts:
        if log.waiting("!"):
            log.settle("!", "", None)
        log.call("!", "bash", parts.pop("input").strip())
    if parts:
        log.settle("!", "\n".join(parts.values()), None)
