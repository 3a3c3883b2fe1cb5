"""`make live`: checks against the real service what the fake can only assume. Costs under $1 and cleans up."""

import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import anthropic

from helpers.core.errors import DreamError
from helpers.core.schema import Shape
from helpers.core.settings import WORKER, Settings
from helpers.engines.batch import Batch
from helpers.engines.messages import Messages
from helpers.engines.runner import Runner
from helpers.engines.task import Task
from helpers.memory.store import Store
from helpers.platform.api import memories
from helpers.platform.export import export
from helpers.platform.hosted import answer_from_store
from helpers.platform.managed import Managed
from helpers.platform.sandbox import Sandbox
from helpers.platform.sync import pull, push, scrub
from helpers.workflow.client import need_client

from .benchmarks import sql_agent as sql
from .benchmarks.comparison import compare

FILLER = "The tide came in and the tide went out again. "


class Word(Shape):
    word: str


def task(word: str, role: str = "transcript-analyzer", filler: str = "") -> Task:
    prompt = f"{filler}The code word is {word}."
    return Task(role, WORKER, "Report the code word, in lower case.", prompt, Word, max_tokens=4000)


def answers(runner: Runner, **tasks: Task) -> None:
    replies = runner.run(list(tasks.values()))
    found = {word: replies[task.id].word for word, task in tasks.items() if task.id in replies}
    assert found == {word: word for word in tasks}, f"{found}; {list(runner.failures.values())}"


@contextmanager
def new_store(client) -> Iterator[tuple[Store, str]]:
    store_id = client.beta.memory_stores.create(name="dreaming-cookbook live check").id
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "staging.md").write_text("- Staging listens on port 8443.\n- The mascot is a heron.\n")
            store = Store(folder)
            assert "staging.md" in push(store, client, store_id)["sent"]
            yield store, store_id
    finally:
        client.beta.memory_stores.delete(store_id)


def messages(client):
    """Structured output accepts our schemas."""
    answers(Runner(Messages(client), 0.01), otter=task("otter"))


def managed(client):
    """File-tool workers read long tasks to the end and write outputs; each phase is one workflow; costs agree."""
    runner = Runner(engine := Managed(client, Settings()), 0.60)
    lines, one_line = (FILLER * 2 + "\n") * 900, FILLER * 90
    answers(runner, otter=task("otter", filler=lines), heron=task("heron", filler=one_line))
    answers(runner, newt=task("newt", "memory-organizer"))
    assert len(engine.phases) == 2, f"expected one workflow a phase, got {engine.phases}"
    assert abs(runner.spent - engine.platform_total) < 0.02, f"we count {runner.spent}, not {engine.platform_total}"
    assert any(thread.role == "memory-organizer" for thread in runner.threads), "no usage on the workers' threads"
    assert not runner.remote, "the session was not cleaned up"


def stores(client):
    """A stale hash is refused, edits on both sides merge, and a forgotten line leaves no version behind."""
    with new_store(client) as (store, store_id):
        api, note = client.beta.memory_stores, memories(client, store_id, full=True)["staging.md"]
        same = {
            "memory_store_id": store_id,
            "precondition": {"type": "content_sha256", "content_sha256": note.content_sha256},
        }
        api.memories.update(note.id, content=note.content + "- Theirs.\n", **same)
        try:
            api.memories.update(note.id, content="overwritten", **same)
            raise AssertionError("a stale precondition was accepted")
        except anthropic.ConflictError:
            pass
        store.write("edit", {"staging.md": "- Ours.\n" + note.content, "heron.md": "- Grey.\n"})
        assert push(store, client, store_id)["merged"] == ["staging.md"]
        store.forget("heron")
        scrub(store, client, store_id)
        versions = [f"{v.path} {v.content}" for v in api.memory_versions.list(store_id, view="full")]
        assert "heron" not in str(versions) and "Theirs" in str(versions)
        assert pull(store, client, store_id)["received"] == []


def mount(client):
    """An agent answers from a store that is mounted read-only."""
    with new_store(client) as (_, store_id):
        assert "8443" in answer_from_store(client, store_id, "Which port does staging listen on?", WORKER)


def sessions(client):
    """A session exports with its speakers, and its cursor moves only when the session does."""
    with closing(box := Sandbox(client, {})):
        box.start(agent := box.agent("live-check", WORKER, "Reply in one word.", ("read",)), [], 2)
        plain = client.beta.sessions.create(  # unlike the sandbox's own session, this one is not marked as ours
            agent=agent,
            environment_id=client.beta.sessions.retrieve(box.session_id).environment_id,
            budget={"type": "limit", "max_list_cost": {"amount": "2", "currency": "USD"}},
        )
        box.remember(session=plain.id)
        stamps = {}
        try:
            for turns in (1, 2):
                box.send("Hello.")
                box.wait()
                (parcel,) = export(client, agent, "", stamps, [])
                speakers = [passage.speaker for source in parcel.sources for passage in source.passages]
                assert speakers.count("person") == turns and "agent" in speakers, speakers
                stamps[parcel.path] = parcel.stamp
            assert not list(export(client, agent, "", stamps, [])), "the cursor moved by itself"
        finally:
            box.delete_session(plain.id)


def comparison(client):
    """An agent makes fewer failed calls with the context than without it."""
    with tempfile.TemporaryDirectory() as folder:
        totals = compare(client, Path(folder))
    print(f"  {totals}")
    assert totals["with"]["failed"] <= totals["without"]["failed"]


def sql_agent(client):
    """A SQL agent scores higher with a dream every five sessions than with no memory."""
    with tempfile.TemporaryDirectory() as folder:
        arms = sql.compare(client, sql.DATABASES["held-out"], Path(folder))
    print(*(f"  {arm}: {figures}" for arm, figures in arms.items()), sep="\n")
    assert arms["dream"]["mean"] > arms["none"]["mean"]


def batch(client):
    """A batch takes the same requests. It can take an hour, so it is last."""
    answers(Runner(Batch(client), 0.01), otter=task("otter"), heron=task("heron"))


CHECKS = messages, managed, stores, mount, sessions, comparison, sql_agent, batch


def main(names: list[str]) -> int:
    if unknown := set(names) - {check.__name__ for check in CHECKS}:
        raise DreamError(f"no check named {', '.join(unknown)}; choose from {', '.join(c.__name__ for c in CHECKS)}")
    client, failed = need_client(Settings.load(), None, "make live"), 0
    for check in (check for check in CHECKS if not names or check.__name__ in names):
        print(f"{check.__name__}: {check.__doc__}", flush=True)
        try:
            check(client)
            print("  passed")
        except Exception:
            failed = 1
            traceback.print_exc()
    return failed


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except DreamError as error:
        sys.exit(str(error))
