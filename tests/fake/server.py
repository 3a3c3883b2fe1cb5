"""The platform's state, and the two ways to reach it: in process, or on loopback."""

import itertools
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import httpx2

from . import batches, sessions, stores  # noqa: F401 (importing registers the routes)
from .clouds import as_messages_call
from .session import Session
from .wire import ROUTES, Call, Json, Refused, check, require


class Client(anthropic.Anthropic):
    """The SDK's client, strict about replies even after `with_options`, and with no pause before a retry."""

    def __init__(self, **options) -> None:
        super().__init__(**options | {"_strict_response_validation": True})

    def _calculate_retry_timeout(self, *arguments, **options) -> float:
        return 0


class Platform:
    """`answer(system, prompt, schema)` plays the model, in Messages, in batches and as a workflow's worker.

    Each of these lists is used up as its items happen:
    - `faults`, one a Messages request or batch item: None, an HTTP status, "malformed", a stop reason, a Refused to
      raise, and in a batch "expired" or "canceled".
    - `answers`: whole HTTP responses, as from a proxy in front of the platform.
    - `mishaps`: the names that `happens` is called with in this package, such as "dropped stream".
    - `lost`: calls, such as "POST sessions/*/events", that take effect but then time out.
    - `refused`: (call, status) pairs. A call is named by its route, or by its path to pick out one object.
    `refuses(model, prompt, schema)` says whether the model refuses a task, on any engine.
    `before[call]` is a function that runs once, just ahead of that call. `beta = False` closes the beta endpoints.
    """

    def __init__(self, answer: Callable[[str, str, Json], Json | str] = lambda system, prompt, schema: {}) -> None:
        self.answer = answer
        self.refuses: Callable[[str, str, Json], bool] = lambda model, prompt, schema: False
        self.requests: list[Json] = []
        self.calls: list[str] = []
        self.faults: list[int | str | Refused | None] = []
        self.answers: list[httpx2.Response] = []
        self.received: list[httpx2.Request] = []
        self.mishaps: list[str] = []
        self.lost: list[str] = []
        self.refused: list[tuple[str, int]] = []
        self.before: dict[str, Callable[[], object]] = {}
        self.beta = True
        self.spent = 0.0  # in sessions, to the fraction of a cent
        self.sessions: dict[str, Session] = {}
        self.batches, self.files, self.agents, self.environments, self.stores, self.dreams = {}, {}, {}, {}, {}, {}
        self.lock = threading.RLock()
        self._ids = itertools.count(1)

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{next(self._ids):024}"

    def happens(self, mishap: str) -> bool:
        due = mishap in self.mishaps
        if due:
            self.mishaps.remove(mishap)
        return due

    def client(self, max_retries: int = 2) -> anthropic.Anthropic:
        http = httpx2.Client(transport=httpx2.MockTransport(self.handle), trust_env=False)
        return Client(api_key="dummy", base_url="http://127.0.0.1:9", max_retries=max_retries, http_client=http)

    def add_agent(self, name: str = "support") -> str:
        return self.client().beta.agents.create(name=name, model="claude-sonnet-5-5").id

    def add_session(self, agent_id: str, *turns: str, **fields) -> Session:
        """A past session of a team's own agent. `turns` alternate between the person and the agent."""
        session = Session(self, {"agent": agent_id, "environment_id": "env_theirs", **fields})
        for number, turn in enumerate(turns):
            session.say("agent.message" if number % 2 else "user.message", turn)
        return session

    def add_store(self, files: dict[str, str] | None = None) -> str:
        id = self.client().beta.memory_stores.create(name="Team memory").id
        for path, text in (files or {}).items():
            self.stores[id].put(path, text)
        return id

    def settle(self) -> None:
        """Let time pass: sessions otherwise move on only while someone reads their stream."""
        for session in self.sessions.values():
            while session.advance():
                pass

    def leftovers(self) -> list[str]:
        """The ids of whatever is neither deleted nor archived, stores aside."""
        agents = [id for id, agent in self.agents.items() if not agent["archived_at"]]
        return [*self.batches, *self.files, *agents, *self.environments, *self.sessions]

    def handle(self, request: httpx2.Request) -> httpx2.Response:
        with self.lock:
            self.received.append(request)
            if self.answers:
                return self.answers.pop(0)
        try:
            result = self._dispatch(as_messages_call(request))
        except Refused as refusal:
            return httpx2.Response(refusal.status, json=refusal.body, headers={"retry-after-ms": "1"})
        return result if isinstance(result, httpx2.Response) else httpx2.Response(200, json=result)

    def _dispatch(self, request: httpx2.Request) -> Json | httpx2.Response:
        require("authorization" in request.headers or "x-api-key" in request.headers, "no credentials", 401)
        path = request.url.path.removeprefix("/v1/")
        for method, pattern, handler, params, beta in ROUTES:
            if method != request.method or not (match := re.fullmatch(pattern.replace("*", "([^/]+)"), path)):
                continue
            name = f"{method} {pattern}"
            self.calls.append(name)
            self.before.pop(name, lambda: None)()
            if beta:
                require(self.beta, "this organization has no access to the beta", 403)
                require(request.headers.get("anthropic-beta") == beta, f"this call takes the beta header {beta}")
            for refusal in self.refused:
                if refusal[0] in (name, f"{method} {path}"):
                    self.refused.remove(refusal)
                    raise Refused(refusal[1], "injected fault")
            body = json.loads(request.read() or "{}") if params else None
            if params:
                check(body, params)
            with nullcontext() if pattern == "messages" else self.lock:
                result = handler(self, Call(body, request.url.params, request), *match.groups())
            if name in self.lost:
                self.lost.remove(name)
                raise httpx2.ReadTimeout("injected timeout")
            return result
        raise Refused(404, f"no route for {request.method} {request.url.path}")

    @contextmanager
    def serve(self) -> Iterator[str]:
        """The same state on loopback. The URL is for ANTHROPIC_BASE_URL."""
        platform = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self) -> None:
                content = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = httpx2.Request(self.command, url + self.path, headers=self.headers.items(), content=content)
                try:
                    response = platform.handle(request)
                    self.send_response(response.status_code)
                    for name, value in response.headers.items():
                        if name != "transfer-encoding":
                            self.send_header(name, value)
                    self.end_headers()
                    for chunk in response.iter_bytes():
                        self.wfile.write(chunk)
                except (httpx2.TransportError, ConnectionError):
                    pass  # an injected fault, or the client left: either way the connection just closes

            do_GET = do_POST = do_DELETE = respond

            def log_message(self, *arguments: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        with Server(("127.0.0.1", 0), Handler) as server:
            url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield url
            finally:
                server.shutdown()
