"""One session: its events, threads and spend, and the agents that act in it, one step at a time."""

import json
import re
from collections.abc import Iterator

from .messages import text_of, think, tokens
from .wire import Json, find, now, require

UPLOADS, OUTPUTS = "/mnt/session/uploads", "/mnt/session/outputs"
RATES = {"haiku": (0.10, 0.50), "sonnet": (2, 10), "opus": (4, 20)}  # kept apart from the product's own table
SECONDS_A_REQUEST = 5
Steps = Iterator[bool]  # False: waiting for the client


def money(dollars: float) -> Json:
    return {"amount": str(round(dollars * 100)), "currency": "USD"}


def tools_of(agent: Json) -> set[str]:
    """As on the platform, all eight start enabled."""
    names = {"bash", "read", "write", "edit", "glob", "grep", "web_fetch", "web_search"}
    for toolset in agent["given"].get("tools", []):
        default = (toolset.get("default_config") or {}).get("enabled", True)
        chosen = {config["name"]: config.get("enabled", default) for config in toolset.get("configs", [])}
        return {name for name in names if chosen.get(name, default)}
    return set()


class Session:
    def __init__(self, platform, body: Json) -> None:
        self.platform, self.body, self.id = platform, body, platform.new_id("sesn")
        self.agent = find(platform.agents, body["agent"])
        self.created_at, self.archived_at = body.get("created_at", now()), None
        self.status, self.stop, self.budget = "idle", "end_turn", body.get("budget")
        self.spent, self.seconds, self.output_tokens, self.idle_streams = 0.0, 0, 0, 0
        self.resources: list[Json] = []
        self.mounts: dict[str, str] = {}
        self.threads: dict[str, Json] = {}
        self.open_runs: set[str] = set()
        self.scripts: list[Steps] = []
        self.primary = self.thread(self.agent, primary=True)
        self.events = self.primary["events"]
        for resource in body.get("resources", []):
            self.mount(resource)
        platform.sessions[self.id] = self

    def mount(self, resource: Json) -> Json:
        stamps = {"id": self.platform.new_id("sesrsc"), "created_at": now(), "updated_at": now()}
        if resource["type"] == "file":
            require("read" in tools_of(self.agent), "a session with files needs the read tool")
            require(len(self.mounts) < 500, "a session mounts at most 500 files")
            path = f"{UPLOADS}/{resource.get('mount_path', resource['file_id']).lstrip('/')}"
            require(path not in self.mounts, f"{path} is mounted already", 409)
            self.mounts[path] = find(self.platform.files, resource["file_id"])["content"].decode()
            resource = resource | {"mount_path": path}
        elif resource["type"] == "memory_store":
            find(self.platform.stores, resource["memory_store_id"])
            require(len(resource.get("instructions") or "") <= 4096, "instructions: too long")
        self.resources.append(stamps | resource)
        return self.resources[-1]

    def thread(self, agent: Json | None = None, primary: bool = False, run: str | None = None) -> Json:
        thread = {"id": self.platform.new_id("sthr"), "type": "session_thread", "session_id": self.id, "events": []}
        thread |= {"agent": agent or self.agent, "status": "idle", "created_at": now(), "updated_at": now()}
        thread |= {"parent_thread_id": None if primary else self.primary["id"], "workflow_run_id": run}
        self.threads[thread["id"]] = thread
        return thread

    def emit(self, type: str, thread: Json | None = None, **fields) -> Json:
        event = {"id": self.platform.new_id("sevt"), "type": type, "processed_at": now(), **fields}
        (thread or self.primary)["events"].append(event)
        return event

    def say(self, type: str, text: str, thread: Json | None = None, **fields) -> Json:
        return self.emit(type, thread, content=[{"type": "text", "text": text}], **fields)

    def use(self, name: str, input: Json, result: str, thread: Json | None = None, is_error: bool = False) -> None:
        call = self.emit("agent.tool_use", thread, name=name, input=input)
        self.say("agent.tool_result", result, thread, tool_use_id=call["id"], is_error=is_error)

    def fail(self, type: str, message: str, thread: Json | None = None, status: str = "exhausted") -> None:
        self.emit("session.error", thread, error={"type": type, "message": message, "retry_status": {"type": status}})

    def wake(self) -> None:
        self.status, self.stop = "running", ""
        self.emit("session.status_running")

    def idle(self, stop: str, **more) -> None:
        self.status, self.stop = "idle", stop
        self.emit("session.status_idle", stop_reason={"type": stop, **more})

    def advance(self) -> bool:
        with self.platform.lock:
            while self.scripts:
                if (moved := next(self.scripts[0], None)) is not None:
                    return moved
                self.scripts.pop(0)
            return False

    def request(self, thread: Json, read: int, written: int) -> Steps:
        """One model request. The budget is looked at before it, so the request itself can overshoot."""
        while self.budget and self.spent * 100 >= int(self.budget["max_list_cost"]["amount"]):
            if self.stop != "budget_reached":
                self.idle("budget_reached")
                yield True
            yield False
        if self.stop == "budget_reached":
            self.wake()
        rate_in, rate_out = RATES[thread["agent"]["model"]["id"].split("-")[1]]
        cost = (read * rate_in + written * rate_out) / 1e6 + SECONDS_A_REQUEST * 0.08 / 3600
        self.spent, self.platform.spent = self.spent + cost, self.platform.spent + cost
        self.seconds, self.output_tokens = self.seconds + SECONDS_A_REQUEST, self.output_tokens + written
        usage = {"input_tokens": read, "output_tokens": written}
        usage |= {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
        start = self.emit("span.model_request_start", thread)
        self.emit("span.model_request_end", thread, model_request_start_id=start["id"], model_usage=usage)
        yield True

    def turn(self, message: str) -> Steps:
        self.wake()
        if self.platform.happens("billing"):
            self.fail("billing_error", "Your credit balance is too low")
            self.idle("retries_exhausted")
        elif self.platform.happens("terminated"):
            self.fail("unknown_error", "the sandbox was lost", status="terminal")
            self.status = "terminated"
            self.emit("session.status_terminated")
        else:
            yield from self.lead(message) if self.agent["given"].get("multiagent") else self.reader(message)
            self.idle("end_turn")
        yield True

    def reader(self, question: str) -> Steps:
        """Answers with the line of a mounted store that shares most words with the question."""
        stores = [self.platform.stores[r["memory_store_id"]] for r in self.resources if r["type"] == "memory_store"]
        notes = [text for store in stores for path, text in store.files().items() if path.endswith(".md")]
        asked = set(re.findall(r"\w{4,}", question.lower()))
        lines = "\n".join(notes).splitlines() if "read" in tools_of(self.agent) else []
        yield from self.request(self.primary, 4000, 200)
        best = max(lines, key=lambda line: len(asked & set(re.findall(r"\w+", line.lower()))), default="I do not know.")
        self.say("agent.message", best)

    def lead(self, message: str) -> Steps:
        """Reads the order as a model would: a range of files, and the name of one of its agents."""
        yield from self.request(self.primary, 12_000, 3_000)
        roster = [
            self.platform.agents[id] for id in self.agent["given"]["multiagent"]["workflows"]["predefined_agents"]
        ]
        worker = next((agent for agent in roster if agent["name"] in message), None)
        ends = [int(number) for number in re.findall(r"task-(\d+)", message)]
        if worker and ends and not self.platform.happens("no run"):
            numbers = list(range(ends[0] + self.platform.happens("skipped file"), ends[-1] + 1))
            if self.platform.happens("second run"):
                yield from self.workflow(worker, [numbers.pop()])
            yield from self.workflow(worker, numbers)
            yield from self.request(self.primary, 15_000, 100)
        self.say("agent.message", "Every file was processed.")

    def workflow(self, worker: Json, numbers: list[int]) -> Steps:
        run = {"workflow_run_id": self.platform.new_id("wrun")}
        self.open_runs.add(run["workflow_run_id"])
        self.emit("workflow_run.created", name="distil", phases=[{"id": "phase_1", "name": worker["name"]}], **run)
        started = self.emit("workflow_run.phase_started", workflow_run_phase_id="phase_1", **run)
        if self.platform.happens("pause"):
            self.emit("workflow_run.status_idle", **run)
            self.idle("end_turn")
            yield True
            self.wake()
            self.emit("workflow_run.status_running", **run)
        for number in numbers:
            thread = self.thread(worker, run=run["workflow_run_id"])
            self.emit("session.thread_created", agent_name=worker["name"], session_thread_id=thread["id"], **run)
            yield from self.work(thread, f"{UPLOADS}/task-{number}.txt", f"{OUTPUTS}/reply-{number}.json")
            thread["status"] = "terminated"
        self.emit("workflow_run.phase_ended", workflow_run_phase_id="phase_1", phase_started_id=started["id"], **run)
        self.open_runs.clear()
        self.emit("workflow_run.status_ended", result={"type": "completed"}, **run)
        yield True

    def work(self, thread: Json, source: str, target: str) -> Steps:
        order = f"Do the task in {source} and write the reply to {target}."
        self.say("agent.thread_message_received", order, thread, from_session_thread_id=self.primary["id"])
        yield from self.request(thread, 1500, 60)
        if self.platform.happens("failed worker") or not {"read", "write"} <= tools_of(thread["agent"]):
            return self.fail("model_overloaded_error", "the model is overloaded", thread)
        if self.platform.happens("permission request"):
            copy = {"evaluated_permission": "ask", "session_thread_id": thread["id"]}
            asked = self.emit("agent.tool_use", name="read", input={"file_path": source}, **copy)
            self.idle("requires_action", event_ids=[asked["id"]])
            yield True
            while not (answers := [event for event in self.events if event.get("tool_use_id") == asked["id"]]):
                yield False
            self.wake()
            if answers[0]["result"] == "deny":
                return None
        text = self.mounts[source]
        self.use("read", {"file_path": source}, text, thread)
        system, schema, prompt = re.split(r"\n\n=== (?:REPLY SCHEMA|MATERIAL) ===\n", text, maxsplit=2)
        if self.platform.refuses(thread["agent"]["model"]["id"], prompt, json.loads(schema)):
            about = {"agent_name": thread["agent"]["name"], "session_thread_id": thread["id"]}
            return self.emit("session.thread_status_idle", thread, stop_reason={"type": "refusal"}, **about)
        reply = think(self.platform, system, prompt, json.loads(schema))
        yield from self.request(thread, 1500 + tokens(text), tokens(reply))
        self.use("write", {"file_path": target, "content": reply}, "written", thread)
        id = self.platform.new_id("file")
        self.platform.files[id] = {"id": id, "filename": target.rpartition("/")[2], "content": reply.encode()}
        self.platform.files[id] |= {"created_at": now(), "scope": {"type": "session", "id": self.id}}
        yield from self.request(thread, 1500 + tokens(text + reply), 5)

    def receive(self, event: Json) -> Json:
        require(self.status != "terminated", "the session is terminated")
        if event["type"] == "user.message":
            require(self.stop not in ("requires_action", "budget_reached"), f"the session is idle with {self.stop}")
            self.scripts.append(self.turn(text_of(event["content"])))
            self.status = "running"
        return self.emit(**event)

    def view(self) -> Json:
        usage = {"list_cost": money(self.spent), "active_seconds": self.seconds, "output_tokens": self.output_tokens}
        return {
            "id": self.id,
            "type": "session",
            "agent": self.agent,
            "environment_id": self.body["environment_id"],
            "title": self.body.get("title"),
            "metadata": self.body.get("metadata", {}),
            "status": self.status,
            "budget": self.budget,
            "resources": self.resources,
            "usage": usage,
            "created_at": self.created_at,
            "updated_at": self.created_at,
            "archived_at": self.archived_at,
            "async_tools": {"type": "disabled"},
            "outcome_evaluations": [],
            "stats": {},
            "vault_ids": [],
        }
