"""The Managed Agents endpoints: files, agents, environments, sessions and events. Pages are small on purpose."""

import email
import json
import re
from datetime import datetime

import httpx2
from anthropic.types import beta
from anthropic.types.beta import sessions

from .messages import MODELS
from .session import Session
from .wire import Json, find, now, page, require, route

BETA = "managed-agents-2026-04-01"


def listed(items, call) -> list[Json]:
    start = datetime.fromisoformat(call.query.get("created_at[gte]", "2000-01-01T00:00:00Z"))
    kept = [item for item in items if datetime.fromisoformat(item["created_at"]) >= start]
    return [item for item in kept if call.query.get("include_archived") == "true" or not item["archived_at"]]


def created(platform, prefix: str, type: str, body: Json) -> Json:
    metadata = body.get("metadata", {})
    require(len(metadata) <= 16 and all(len(k) <= 64 and len(v) <= 512 for k, v in metadata.items()), "metadata")
    times = {"created_at": now(), "updated_at": now(), "archived_at": None}
    return {"id": platform.new_id(prefix), "type": type, "name": body["name"], "metadata": metadata, **times}


def file_view(file: Json) -> Json:
    shown = {name: value for name, value in file.items() if name != "content"}
    return shown | {"type": "file", "mime_type": "text/plain", "size_bytes": len(file["content"])}


@route("POST", "files")
def upload(platform, call):
    head = f"Content-Type: {call.request.headers['content-type']}\r\n\r\n".encode()
    form = email.message_from_bytes(head + call.request.read()).get_payload()
    parts = {part.get_param("name", header="content-disposition"): part for part in form}
    if "expires_in_seconds" in parts:
        require(3600 <= int(parts["expires_in_seconds"].get_payload()) <= 7_776_000, "expires_in_seconds: out of range")
    file = {"id": platform.new_id("file"), "filename": parts["file"].get_filename(), "created_at": now()}
    platform.files[file["id"]] = file = file | {"content": parts["file"].get_payload(decode=True)}
    return file_view(file)


@route("GET", "files", beta=BETA)
def list_files(platform, call):
    files = [file for file in platform.files.values() if file.get("scope", {}).get("id") == call.query.get("scope_id")]
    return page([] if platform.happens("late outputs") else [file_view(file) for file in files], call, 20)


@route("GET", "files/*/content")
def download(platform, call, id):
    require("scope" in find(platform.files, id), "an upload cannot be downloaded")
    return httpx2.Response(200, content=platform.files[id]["content"])


@route("DELETE", "files/*")
def delete_file(platform, call, id):
    return {"id": platform.files.pop(find(platform.files, id)["id"])["id"], "type": "file_deleted"}


@route("POST", "agents", beta.AgentCreateParams, BETA)
def create_agent(platform, call):
    model = call.body["model"] if isinstance(call.body["model"], str) else call.body["model"]["id"]
    require(model in MODELS, f"model: {model}")
    if workflows := (call.body.get("multiagent") or {}).get("workflows"):
        roster = [find(platform.agents, id) for id in workflows.get("predefined_agents", [])]
        require(len(roster) <= 20 and not any(a["given"].get("multiagent") for a in roster), "predefined_agents")
        require(roster or workflows.get("inline_agents") != {"type": "disabled"}, "a workflow needs some agent")
    agent = created(platform, "agent", "agent", call.body) | {"model": {"id": model}, "version": 1, "given": call.body}
    agent |= {"execution_identity": {"type": "service_account"}, "mcp_servers": [], "skills": [], "tools": []}
    return platform.agents.setdefault(agent["id"], agent)


@route("GET", "agents", beta=BETA)
def list_agents(platform, call):
    return page(listed(platform.agents.values(), call), call, 5)


@route("GET", "agents/*", beta=BETA)
def retrieve_agent(platform, call, id):
    return find(platform.agents, id)


@route("POST", "agents/*/archive", beta=BETA)
def archive_agent(platform, call, id):
    find(platform.agents, id)["archived_at"] = now()
    return platform.agents[id]


@route("POST", "environments", beta.EnvironmentCreateParams, BETA)
def create_environment(platform, call):
    require(all(e["name"] != call.body["name"] for e in platform.environments.values()), "the name is taken", 409)
    packages = {name: [] for name in ("apt", "cargo", "gem", "go", "npm", "pip")}
    config = {"type": "cloud", "networking": {"type": "unrestricted"}, "packages": packages}
    place = created(platform, "env", "environment", call.body) | {"config": config | call.body.get("config", {})}
    return platform.environments.setdefault(place["id"], place)


@route("GET", "environments", beta=BETA)
def list_environments(platform, call):
    return page(listed(platform.environments.values(), call), call, 5)


@route("DELETE", "environments/*", beta=BETA)
def delete_environment(platform, call, id):
    require(all(session.body["environment_id"] != id for session in platform.sessions.values()), "in use", 409)
    del platform.environments[find(platform.environments, id)["id"]]
    return {"id": id, "environment_id": id, "type": "environment_deleted"}


def amount(budget: Json) -> int:
    require(re.fullmatch(r"[1-9]\d*", budget["max_list_cost"]["amount"]), "amount: whole cents above zero")
    return int(budget["max_list_cost"]["amount"])


@route("POST", "sessions", beta.SessionCreateParams, BETA)
def create_session(platform, call):
    find(platform.environments, call.body["environment_id"])
    require(not find(platform.agents, call.body["agent"])["archived_at"], "the agent is archived")
    require("budget" not in call.body or amount(call.body["budget"]), "budget")
    return Session(platform, call.body).view()


@route("GET", "sessions", beta=BETA)
def list_sessions(platform, call):
    views = [s.view() for s in platform.sessions.values() if call.query.get("agent_id") in (None, s.agent["id"])]
    views.sort(key=lambda view: view["created_at"], reverse=call.query.get("order") != "asc")
    return page(listed(views, call), call, 5)


@route("GET", "sessions/*", beta=BETA)
def retrieve_session(platform, call, id):
    return find(platform.sessions, id).view() | ({"status": "running"} if platform.happens("lagging status") else {})


@route("POST", "sessions/*", beta.SessionUpdateParams, BETA)
def update_session(platform, call, id):
    session = find(platform.sessions, id)
    require(session.budget, "budget_create_only")
    require(session.status != "terminated", "the session is terminated")
    require(amount(call.body["budget"]) > session.spent * 100, "budget_not_raised")
    session.budget = call.body["budget"]
    return session.view()


@route("DELETE", "sessions/*", beta=BETA)
def delete_session(platform, call, id):
    session = find(platform.sessions, id)
    require(
        session.status != "running" and "lagging status" not in platform.mishaps, "a running session cannot be deleted"
    )
    require(not session.open_runs, "a workflow run is open", error_code="workflow_run_open")
    platform.files = {key: file for key, file in platform.files.items() if file.get("scope", {}).get("id") != id}
    del platform.sessions[id]
    return {"id": id, "type": "session_deleted"}


@route("POST", "sessions/*/events", sessions.EventSendParams, BETA)
def send(platform, call, id):
    return {"data": [find(platform.sessions, id).receive(event) for event in call.body["events"]]}


@route("GET", "sessions/*/events", beta=BETA)
def list_events(platform, call, id):
    return page(find(platform.sessions, id).events[:: -1 if call.query.get("order") == "desc" else 1], call, 20)


@route("GET", "sessions/*/events/stream", beta=BETA)
def stream(platform, call, id):
    session = find(platform.sessions, id)
    require(session.idle_streams < 3, "nothing more will happen: a real stream would hang here")

    def frames(position: int):
        while position < len(session.events) or session.advance():
            for event in session.events[position:]:
                position, session.idle_streams = position + 1, 0
                yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            if sum(thread["status"] == "terminated" for thread in session.threads.values()):  # a worker has finished
                if platform.happens("ctrl-c"):
                    raise KeyboardInterrupt
                if platform.happens("dropped stream"):
                    platform.settle()  # the ending falls in the gap
                    raise httpx2.ReadError("injected drop")
                if platform.happens("error frame"):
                    yield b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
        session.idle_streams += 1

    return httpx2.Response(200, content=frames(len(session.events)), headers={"content-type": "text/event-stream"})


@route("GET", "sessions/*/threads", beta=BETA)
def list_threads(platform, call, id):
    return page([thread | {"events": None} for thread in find(platform.sessions, id).threads.values()], call, 20)


@route("GET", "sessions/*/threads/*/events", beta=BETA)
def list_thread_events(platform, call, id, thread_id):
    return page(find(find(platform.sessions, id).threads, thread_id)["events"], call, 10)
