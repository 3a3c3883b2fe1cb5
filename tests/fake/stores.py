"""Memory stores with their versions, and hosted Dreams."""

import hashlib
import unicodedata

from anthropic.types import beta
from anthropic.types.beta import memory_stores

from .messages import text_of
from .sessions import created
from .wire import Json, find, now, page, require, route

BETA, DREAMS = "agent-memory-2026-07-22", "dreaming-2026-04-21"


class MemoryStore:
    capacity = 10_000

    def __init__(self, platform, name: str) -> None:
        self.platform = platform
        self.view = created(platform, "memstore", "memory_store", {"name": name}) | {"description": ""}
        self.id = self.view["id"]
        self.memories: dict[str, Json] = {}
        self.versions: dict[str, Json] = {}
        platform.stores[self.id] = self

    def files(self) -> dict[str, str]:
        return {memory["path"][1:]: memory["content"] for memory in self.memories.values()}

    def put(self, path: str, text: str | None) -> None:
        """An edit by someone else. None deletes."""
        id = next((id for id, memory in self.memories.items() if memory["path"] == f"/{path}"), None)
        self.remove(id) if text is None else self.write(id, f"/{path}", text)

    def write(self, id: str | None, path: str, content: str) -> Json:
        parts = path.split("/")[1:]
        require(path.startswith("/") and len(parts) <= 20 and not {"", ".", ".."} & set(parts), "path: bad segments")
        require(len(path.encode()) <= 1024 and unicodedata.is_normalized("NFC", path), "path: too long or not NFC")
        require(all(unicodedata.category(c) not in ("Cc", "Cf", "Zl", "Zp") for c in path), "path: bad character")
        require(len(content.encode()) <= 102_400, "content: larger than 102,400 bytes")
        require(id or len(self.memories) < self.capacity, "the store is full")
        for other in self.memories.values():
            clash = f"{path}/".startswith(f"{other['path']}/") or other["path"].startswith(f"{path}/")
            require(other["id"] == id or not clash, f"{other['path']} exists", 409, kind="memory_path_conflict_error")
        memory = self.memories.get(id) or {"id": self.platform.new_id("mem"), "type": "memory", "created_at": now()}
        if (memory.get("path"), memory.get("content")) != (path, content):
            state = {"path": path, "content": content, "content_size_bytes": len(content.encode())}
            state["content_sha256"] = hashlib.sha256(content.encode()).hexdigest()
            version = self.version(memory["id"], "modified" if id else "created", state)
            memory |= state | {"memory_store_id": self.id, "memory_version_id": version, "updated_at": now()}
        return self.memories.setdefault(memory["id"], memory)

    def remove(self, id: str) -> None:
        self.version(id, "deleted", {"path": self.memories.pop(id)["path"], "content": None})

    def version(self, memory_id: str, operation: str, state: Json) -> str:
        id = self.platform.new_id("memver")
        self.versions[id] = state | {"id": id, "type": "memory_version", "operation": operation, "created_at": now()}
        self.versions[id] |= {"memory_id": memory_id, "memory_store_id": self.id}
        return id


def shown(item: Json, call, default: str = "basic") -> Json:
    return item if call.query.get("view", default) == "full" else item | {"content": None}


def listing(items, call) -> Json:
    require(int(call.query.get("limit", 20)) <= 100, "limit: at most 100")
    return page([shown(item, call) for item in items], call, 20 if call.query.get("view") == "full" else 100)


def unchanged(memory: Json, expected: str | None) -> None:
    kind = "memory_precondition_failed_error"
    require(expected in (None, memory["content_sha256"]), "the memory has changed", 409, kind=kind)


@route("POST", "memory_stores", beta.MemoryStoreCreateParams, BETA)
def create_store(platform, call):
    require(1 <= len(call.body["name"]) <= 255 and len(call.body.get("description", "")) <= 1024, "name or description")
    return MemoryStore(platform, call.body["name"]).view


@route("DELETE", "memory_stores/*", beta=BETA)
def delete_store(platform, call, id):
    del platform.stores[find(platform.stores, id).id]
    return {"id": id, "type": "memory_store_deleted"}


@route("POST", "memory_stores/*/memories", memory_stores.MemoryCreateParams, BETA)
def create(platform, call, store_id):
    return shown(find(platform.stores, store_id).write(None, call.body["path"], call.body["content"]), call)


@route("GET", "memory_stores/*/memories", beta=BETA)
def list_memories(platform, call, store_id):
    return listing(reversed(find(platform.stores, store_id).memories.values()), call)


@route("GET", "memory_stores/*/memories/*", beta=BETA)
def retrieve(platform, call, store_id, id):
    return shown(find(find(platform.stores, store_id).memories, id), call, "full")


@route("POST", "memory_stores/*/memories/*", memory_stores.MemoryUpdateParams, BETA)
def update(platform, call, store_id, id):
    store = find(platform.stores, store_id)
    memory = find(store.memories, id)
    unchanged(memory, call.body.get("precondition", {}).get("content_sha256"))
    wanted = memory | call.body
    return shown(store.write(id, wanted["path"], wanted["content"]), call)


@route("DELETE", "memory_stores/*/memories/*", beta=BETA)
def delete(platform, call, store_id, id):
    store = find(platform.stores, store_id)
    unchanged(find(store.memories, id), call.query.get("expected_content_sha256"))
    store.remove(id)
    return {"id": id, "type": "memory_deleted"}


@route("GET", "memory_stores/*/memory_versions", beta=BETA)
def list_versions(platform, call, store_id):
    return listing(reversed(find(platform.stores, store_id).versions.values()), call)


@route("POST", "memory_stores/*/memory_versions/*/redact", beta=BETA)
def redact(platform, call, store_id, id):
    store = find(platform.stores, store_id)
    version = find(store.versions, id)
    require(
        all(m["memory_version_id"] != id for m in store.memories.values()), "the current version cannot be redacted"
    )
    version |= dict.fromkeys(("content", "path", "content_sha256", "content_size_bytes")) | {"redacted_at": now()}
    return version


@route("POST", "dreams", beta.DreamCreateParams, DREAMS)
def create_dream(platform, call):
    inputs = {item["type"]: item for item in call.body["inputs"]}
    require(len(inputs) == len(call.body["inputs"]) == 2, "inputs: one store and one list of sessions")
    ids = inputs["sessions"]["session_ids"]
    require(1 <= len(set(ids)) == len(ids) <= 100, "session_ids: 1 to 100, distinct")
    require("haiku" not in call.body["model"], "model: not available for Dreams")
    events = [event for id in ids for event in find(platform.sessions, id).events]
    files = find(platform.stores, inputs["memory_store"]["memory_store_id"]).files()
    files["dreamt.md"] = "".join(f"- {text_of(e['content'])}\n" for e in events if e["type"] == "user.message")
    store = MemoryStore(platform, "Dream")
    for path, text in files.items():
        store.put(path, text)
    counts = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    dream = {"id": platform.new_id("drm"), "type": "dream", "status": "pending", "inputs": call.body["inputs"]}
    dream |= {"model": {"id": call.body["model"]}, "output_behavior": {"type": "create_new"}, "created_at": now()}
    dream |= {"usage": dict.fromkeys(counts, 0), "outputs": [{"type": "memory_store", "memory_store_id": store.id}]}
    return platform.dreams.setdefault(dream["id"], dream) | {"outputs": []}


@route("GET", "dreams/*", beta=DREAMS)
def retrieve_dream(platform, call, id):
    dream = find(platform.dreams, id)
    if platform.happens("ctrl-c"):
        raise KeyboardInterrupt
    if platform.happens("failed dream"):
        dream |= {"status": "failed", "error": {"type": "timeout", "message": "the dream timed out"}}
    elif dream["status"] in ("pending", "running"):
        dream["status"] = "running" if platform.happens("slow dream") else "completed"
    return dream


@route("POST", "dreams/*/cancel", beta=DREAMS)
def cancel_dream(platform, call, id):
    require(find(platform.dreams, id)["status"] in ("pending", "running"), "the dream has ended")
    platform.dreams[id]["status"] = "canceled"
    return platform.dreams[id]
