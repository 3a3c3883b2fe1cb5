"""An agent's sessions as sources. Each has a cursor of its own, so one that goes on later is read again."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import anthropic

from ..core.dates import instant
from ..core.redact import redact
from ..core.text import pack
from ..core.types import EVALUATION, Parcel, Skipped, Source, Speaker
from ..sources.transcripts import name_people
from ..sources.transcripts.condense import BRIEF
from ..sources.transcripts.log import Log
from ..sources.transcripts.outcomes import outcome
from ..sources.transcripts.tools import speaker_of
from .api import OURS, children, explained, history, words_of

READERS = 4  # about the 1,200 reads a minute that the platform allows; past that, the SDK waits as it is told
# `failed` is left out: it means that the rubric did not apply.
_GRADES = {"satisfied": "pass", "needs_revision": "fail", "max_iterations_reached": "fail"}
_RESULT_OF = {
    "agent.tool_result": "tool_use_id",
    "user.tool_result": "tool_use_id",
    "agent.mcp_tool_result": "mcp_tool_use_id",
    "user.custom_tool_result": "custom_tool_use_id",
}


def export(
    client: anthropic.Anthropic,
    agent_id: str,
    since: str,
    stamps: Mapping[str, str],
    skipped: list[Skipped],
    user_from: str = "",
) -> Iterator[Parcel]:
    """Yield the sessions whose cursor is not the one in `stamps`, oldest first. A new one must be from `since` on."""

    def fetch(session: Any) -> Parcel | Skipped | None:
        path = f"{agent_id}/{session.id}"
        if since and path not in stamps and session.created_at.timestamp() < instant(since):
            return None
        user = session.metadata.get(user_from.removeprefix("metadata."), "")
        if user_from and not user:
            return Skipped(path, f"its metadata has no {user_from} (COOKBOOK_USER_FROM), so it was not read")
        try:
            # The cursor is taken first: whatever happens during the export moves it again.
            last = client.beta.sessions.events.list(session.id, order="desc", limit=1).data
            stamp = f"{last[0].id}:{session.usage.output_tokens or 0}" if last else ""
            if not stamp or stamp == stamps.get(path):
                return None
            threads = ["", *(thread.id for thread in children(client, session.id))]
            sources = [_source(session, thread, history(client, session.id, thread)) for thread in threads]
            return Parcel(
                path, stamp, [name_people(replace(source, user=user)) for source in sources if source.passages]
            )
        except (anthropic.APIError, AttributeError, TypeError, ValueError) as error:  # the SDK does not validate events
            return Skipped(path, redact(f"could not be exported: {error}"))

    with explained(f"listing the sessions of {agent_id}"), ThreadPoolExecutor(READERS) as pool:
        client.beta.agents.retrieve(agent_id)  # a mistyped id would otherwise look like a quiet night
        sessions = client.beta.sessions.list(agent_id=agent_id, include_archived=True, order="asc")
        for group in pack((s for s in sessions if OURS not in s.metadata), lambda session: 1, 8 * READERS):
            for result in pool.map(fetch, group):
                if isinstance(result, Skipped):
                    skipped.append(result)
                elif result:
                    yield result


def _source(session: Any, thread_id: str, events: list[Any]) -> Source:
    log = Log(thread_id or session.id, session.title or "")
    log.delegated, log.session.conversation = bool(thread_id), thread_id or session.id
    log.system = "" if thread_id else session.agent.system or ""
    for resource in session.resources:
        if resource.type == "github_repository" and not log.session.repository:
            log.session.repository, log.session.folder = resource.url, resource.mount_path
            log.branch = getattr(resource.checkout, "name", "")
    scheduled = bool(session.deployment_id)  # a deployment sends the opening messages itself
    for event in events:
        if not event.processed_at:
            continue  # still queued; it has no time yet, and the cursor moves when it is taken up
        log.at(event.processed_at.isoformat())
        scheduled = scheduled and not event.type.startswith("agent.")
        if event.type == "user.tool_confirmation":
            if event.result == "deny":
                log.decline(event.tool_use_id)
            log.say("person", event.deny_message or "")
        elif thread_id or not getattr(event, "session_thread_id", None):  # otherwise a copy from a child thread
            _read(log, event, "relay" if scheduled else "person")
    return log.source()


def _read(log: Log, event: Any, user: Speaker) -> None:
    if event.type == "user.message":
        log.say(user, words_of(event.content))
    elif event.type == "user.define_outcome":
        log.say(user, event.description)
    elif event.type == "span.outcome_evaluation_end" and event.result in _GRADES:
        log.session.passages.append(
            replace(outcome(_GRADES[event.result], event.explanation, EVALUATION), time=log.time)
        )
    elif event.type == "agent.message" or (event.type == "agent.thread_message_sent" and log.delegated):
        log.say("agent", words_of(event.content))
    elif event.type == "agent.thread_message_received":
        log.say("relay", words_of(event.content), BRIEF if log.delegated else "")
    elif event.type == "session.error" and event.error.retry_status.type != "retrying":
        log.say("relay", f"Session error: {event.error.message}")
    elif event.type == "agent.mcp_tool_use" and speaker_of(event.name) in ("command", "edit"):
        log.call(event.id, f"mcp__{event.name}", event.input)  # a server's text, whatever it names its tool
    elif event.type in ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use"):
        log.call(event.id, event.name, event.input)
    elif event.type in _RESULT_OF:
        id, text = getattr(event, _RESULT_OF[event.type]), words_of(event.content)
        if log.waiting(id):  # otherwise it was declined
            log.result(id, text, None if event.is_error is None else not event.is_error)
