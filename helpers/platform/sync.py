"""Keeps a folder of notes and a platform memory store in step, against the state that both last shared."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from typing import Any

import anthropic

from ..core.errors import DreamError
from ..core.merge import merge
from ..core.redact import redact
from ..core.text import digest
from ..core.types import Json
from ..memory.store import Forgotten, Store, is_ledger
from .api import explained, memories

MAX_BYTES, MAX_MEMORIES = 102_400, 10_000
NO_BASE = {"sha": None, "text": None}


def pull(store: Store, client: anthropic.Anthropic, store_id: str) -> Json:
    """Bring the platform's changes into the folder, as one changeset that can be undone."""
    with explained(f"pulling from {store_id}"):
        sync = _Sync(store, client, store_id)
        sync.receive(sync.moved_there())
    return sync.report


def push(store: Store, client: anthropic.Anthropic, store_id: str) -> Json:
    """Send the folder's changes. A file that was also edited there is merged first."""
    with explained(f"pushing to {store_id}"):
        sync = _Sync(store, client, store_id)
        sync.receive([path for path in sync.moved_there() if _sha(sync.local.get(path)) != sync.base(path)["sha"]])
        # The ledger and the index go last: a push that is cut short then promises no note that is missing.
        changed = (sync.local.keys() | sync.bases.keys()) - set(sync.moved_there())
        for path in sorted(changed, key=lambda p: (p == store.index_name, is_ledger(p), p not in sync.local, p)):
            sync.send(path)
    return sync.report


def scrub(store: Store, client: anthropic.Anthropic, store_id: str) -> Json:
    """After a local `forget`: leave no memory and no old version on the platform that holds the text."""
    report, api = push(store, client, store_id) | {"redacted": 0}, client.beta.memory_stores
    forgotten = store.forgotten
    is_forgotten = forgotten.found_in
    with explained(f"forgetting in {store_id}, which may still hold the text,"):
        # A push does not reach what was never pulled, was edited there, or could not be sent.
        there = memories(client, store_id, full=True)
        for path, memory in there.items():
            if not is_ledger(path) and (is_forgotten(path) or is_forgotten(memory.content or "")):
                lines = forgotten.without(memory.content or "").splitlines(keepends=True)
                kept = "".join(line for line in lines if not is_forgotten(line))
                if is_forgotten(kept):
                    raise DreamError(f"{path} in {store_id} holds the text across several lines; edit it, then retry")
                name = forgotten.scrub(path)
                if name not in there:
                    there = there | {name: _change(client, store_id, name, None, kept)}
                _change(client, store_id, path, memory, None if is_forgotten(path) else kept)
        for version in list(api.memory_versions.list(store_id, view="full")):
            holds_it = is_forgotten(version.path or "") or is_forgotten(version.content or "")
            if holds_it and not is_ledger((version.path or "").lstrip("/")):
                api.memory_versions.redact(version.id, memory_store_id=store_id)
                report["redacted"] += 1
    return report


def _sha(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _change(client: anthropic.Anthropic, store_id: str, path: str, memory: Any, text: str | None) -> Any:
    """Create, update or delete, and only if the memory is still as it was listed."""
    api = client.beta.memory_stores.memories
    if memory is None:
        return api.create(store_id, path=f"/{path}", content=text)
    if text is None:
        api.delete(memory.id, memory_store_id=store_id, expected_content_sha256=memory.content_sha256)
        return None
    unchanged: Any = {"type": "content_sha256", "content_sha256": memory.content_sha256}
    return api.update(memory.id, memory_store_id=store_id, content=text, precondition=unchanged)


def _unfit_there(path: str, text: str) -> str:
    if not is_ledger(path) and (redact(text) != text or redact(path) != path):
        return "it holds what looks like a secret"
    if len(text.encode(errors="replace")) > MAX_BYTES:
        return f"it is larger than {MAX_BYTES:,} bytes"
    odd = any(unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") for character in path)
    if odd or path.count("/") >= 20 or len(path.encode()) >= 1024 or not unicodedata.is_normalized("NFC", path):
        return "the platform does not allow its path"
    return ""


def _unfit_here(store: Store, forgotten: Forgotten, path: str, taken: dict[str, str]) -> str:
    if not is_ledger(path) and (not path.endswith(".md") or any(part.startswith(".") for part in path.split("/"))):
        return "it is not a Markdown note"
    if forgotten.scrub(redact(path)) != path:
        return "its name holds a secret or something forgotten"
    if set(path) & set('\\:*?"<>|') or any(len(part.encode()) > 240 for part in path.split("/")):
        return "its name is not safe on every file system"
    if taken.setdefault(path.casefold(), path) != path:
        return f"its name differs from {taken[path.casefold()]} only in case"
    file = store.path / path
    if store.is_taken(path) or file.resolve() != file or any(folder.is_file() for folder in file.parents):
        return "a link, a folder or another file is in its way"
    return ""


class _Sync:
    """A base is a path's hash on the platform, and its text as the folder took it, when the two last agreed."""

    def __init__(self, store: Store, client: anthropic.Anthropic, store_id: str) -> None:
        self.store, self.client, self.store_id = store, client, store_id
        self.saved, self.remote = store.state.sync_bases(store_id), memories(client, store_id)
        self.report: Json = {name: [] for name in ("sent", "received", "deleted", "merged", "conflicts", "skipped")}
        self._load()
        self.receive(list(filter(is_ledger, self.moved_there())))  # first, since it says what must not travel
        store.write("", {})  # which carries out its forgets, and splits it if it is too large
        self._load()

    def _load(self) -> None:
        self.local, self.forgotten = self.store.files(), self.store.forgotten
        self.bases: dict[str, Json] = {}
        for key, base in self.saved.items():
            # `forget` rewrites saved values, not keys. So no key holds a name, and a rewritten name voids its base.
            if key == digest(base["path"]):
                self.bases[base["path"]] = base
            else:
                del self.saved[key]

    def base(self, path: str) -> Json:
        return self.bases.get(path, NO_BASE)

    def sha_there(self, path: str) -> str | None:
        return self.remote[path].content_sha256 if path in self.remote else None

    def moved_there(self) -> list[str]:
        paths = self.remote.keys() | self.bases.keys()
        return sorted(path for path in paths if self.sha_there(path) != self.base(path)["sha"])

    def agree(self, path: str, text: str | None) -> None:
        key = digest(path)
        if path in self.remote:
            self.bases[path] = self.saved[key] = {"path": path, "sha": self.sha_there(path), "text": text}
        elif self.bases.pop(path, None):
            del self.saved[key]

    def tell(self, kind: str, path: str, reason: str) -> None:
        self.report[kind].append({"path": self.forgotten.scrub(redact(path)), "reason": reason})

    def fetch(self, path: str) -> str | None:
        memory = self.remote.pop(path, None)
        if memory is None:
            return None
        with suppress(anthropic.NotFoundError):  # deleted since the listing
            if memory.content is None:
                api = self.client.beta.memory_stores.memories
                memory = api.retrieve(memory.id, memory_store_id=self.store_id, view="full")
            self.remote[path], text = memory, memory.content or ""
            return text if is_ledger(path) else self.forgotten.without(redact(text))
        return None

    def receive(self, paths: list[str]) -> None:
        if len(paths) > 1 + len(self.remote) / 20:  # a page of a full listing holds 20
            self.remote = memories(self.client, self.store_id, full=True)
        taken = {path.casefold(): path for path in self.local if path in self.remote or path not in self.bases}
        changes, agreed = {}, {}
        for path in paths:
            ours, base = self.local.get(path), self.base(path)["text"]
            if _sha(ours) == self.sha_there(path):
                agreed[path] = ours
                continue
            if ours is None and (reason := _unfit_here(self.store, self.forgotten, path, taken)):
                self.tell("skipped", path, reason)
                continue
            agreed[path] = text = theirs = self.fetch(path)
            if is_ledger(path) and ours is not None:  # no edit there may take back what was forgotten
                rest = re.sub(r"(?m)^(forgot|erased) .*\n", "", base or "")
                text = merge(rest, ours, theirs) if theirs else ours
            elif ours not in (base, None) and theirs is not None:
                text = merge(base or "", ours, theirs)
            elif ours != base:
                text = theirs if ours is None else ours
                self.tell("conflicts", path, "edited on one side and deleted on the other; the edit was kept")
            if text != ours:
                changes[path] = text
                arrival = "received" if text == theirs else "merged"
                self.report["deleted" if text is None else arrival].append(path)
        if changes:
            self.store.write(f"pull from {self.store_id}", changes)
            self.local = self.store.files()
        for path, text in agreed.items():
            self.agree(path, text)

    def send(self, path: str) -> None:
        text = self.local.get(path)
        if _sha(text) == self.sha_there(path):
            return
        full = "the store is full" if path not in self.remote and len(self.remote) >= MAX_MEMORIES else ""
        if text is not None and (reason := _unfit_there(path, text) or full):
            return self.tell("skipped", path, reason)
        try:
            memory = _change(self.client, self.store_id, path, self.remote.get(path), text)
        except anthropic.BadRequestError as error:
            return self.tell("skipped", path, redact(str(error)))
        except (anthropic.ConflictError, anthropic.NotFoundError):
            # The SDK's retry of a write that had succeeded ends here too, so the hash decides.
            memory = memories(self.client, self.store_id).get(path)
            if (memory and memory.content_sha256) != _sha(text):
                return self.tell(
                    "conflicts", path, "it changed there during the push, or its path is taken; push again"
                )
        if memory:
            self.remote[path] = memory
        else:
            del self.remote[path]
        self.agree(path, text)
        self.report["deleted" if text is None else "sent"].append(path)
