import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from helpers import Store
from helpers.cli import COMMANDS, main

from .fake import Platform
from .making import ROOT, SAMPLE, model, session


@pytest.fixture
def dream(capsys):
    def run(*arguments, code=0):
        assert main([*map(str, arguments), "--store", "notes"]) == code
        return capsys.readouterr()

    return run


def test_json_is_one_object_with_the_promised_fields(dream):
    report = json.loads(dream("run", SAMPLE, "--json").out)
    assert (report["engine"], report["sources_read"], report["sources_skipped"], report["cost_usd"]) == (
        "offline",
        18,
        [],
        0,
    )
    assert report["facts"].keys() >= {"added", "superseded", "rejected"} and report["estimate_usd"] == 0
    assert report["threads"][0].keys() >= {"role", "input_tokens", "output_tokens", "cost_usd"}
    assert os.stat("notes/.dream").st_mode & 0o077 == 0 and Path("notes/.dream/.gitignore").read_text() == "*\n"


def test_review_apply_search_why_lint_undo_forget(dream):
    assert re.search(r"\n1\. add: ", dream("run", SAMPLE, "--review").out) and "1. add" in dream("apply", "--list").out
    assert "+- " in dream("apply").out and dream("lint").out == "no faults\n"
    assert "TZ=UTC" in dream("search", "TZ=UTC", "--project", "tidewatch", "--until", "2026-03-03").out
    assert "example.com" in dream("search", "--no-verify").out
    assert re.search(r"(?s)--verbose.*11b-after-the-import.*relevance", dream("why", "unrecognized arguments").out)
    assert "1 facts" in dream("forget", "British spelling").out and "British" not in dream("context").out
    Path("notes/x.md").write_text("[[gone]]")
    assert "dead link" in dream("lint", code=1).out
    assert "a forget is final" in dream("undo", code=1).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["run", "missing"],
        ["run", SAMPLE, "--engine", "x"],
        ["run", SAMPLE, "--budget", "nan"],
        ["search", "x"],
        ["wiki"],
    ],
)
def test_a_wrong_call_exits_2_and_makes_no_store(dream, arguments):
    assert dream(*arguments, code=2).err.startswith("dream: ") and not Path("notes").exists()


def test_numbers_with_none_decline_nothing(dream):
    dream("run", SAMPLE, "--review")
    listed = dream("apply", "--list").out
    dream("apply", "1", "--none", code=2)
    assert dream("apply", "--list").out == listed


def test_a_model_engine_without_credentials_fails(dream):
    assert "needs Claude credentials" in dream("run", SAMPLE, "--engine", "messages", code=1).err


def test_if_due_gates_in_order(dream):
    def reason():
        return dream("run", "in", "--if-due").err

    for n in range(4):
        session(f"in/{n}.jsonl", "user: Never use yarn.", day=f"2026-03-0{n + 1}")
    assert "4 of 5" in reason()
    session("in/4.jsonl", "user: hello")
    assert "10 minutes" in reason()
    os.utime("notes/.dream/scanned", (0, 0))
    with Store("notes").lock():
        assert "another run" in reason()
    os.utime("notes/.dream/scanned", (0, 0))
    assert "not due" not in reason() and "24 hours" in reason()


def test_a_hook_that_is_not_due_imports_nothing_heavy(dream):
    dream("run", SAMPLE)
    arguments = ["run", str(SAMPLE), "--store", "notes", "--if-due"]
    code = f"import sys; from helpers.cli import main; main({arguments}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "helpers.cli" in loaded and not {"sqlite3", "anthropic", "re2", "dataclasses"} & set(loaded)


def test_forget_reaches_a_synced_managed_stores_versions(dream, monkeypatch):
    session("in/a.jsonl", "user: The host is zanzibar77.")
    platform = Platform(model)
    store_id = platform.add_store({})
    with platform.serve() as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        dream("run", "in"), dream("push", "--store-id", store_id)
        assert "zanzibar77" in str(platform.stores[store_id].files())
        dream("forget", "zanzibar77"), dream("pull", "--store-id", store_id)
    versions = list(platform.client().beta.memory_stores.memory_versions.list(store_id, view="full"))
    assert versions and "zanzibar77" not in str(versions) + str(Store("notes").files())


def test_mcp_serves_three_read_only_tools_to_a_real_client(dream):
    dream("run", SAMPLE)
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "helpers", "mcp", "--store", os.path.abspath("notes")], cwd=ROOT
    )

    async def talk():
        async with Client(server) as client:
            calls = [
                ("search", {"query": "spelling"}),
                ("read", {}),
                ("why", {"text": "spelling"}),
                ("read", {"note": "../x"}),
            ]
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    tools, (found, index, why, outside) = asyncio.run(talk())
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"search", "read", "why"} and len(
        tools
    ) == 3
    assert (
        "British" in found.content[0].text and "[tidewatch" in index.content[0].text and "turn" in why.content[0].text
    )
    assert outside.is_error


def test_the_reference_names_every_command_and_option():
    reference = (ROOT / "docs/reference.md").read_text()
    options = {word for _, words in COMMANDS.values() for word in words.split() if word.startswith("--")}
    assert [name for name in (*(f"dream {command}" for command in COMMANDS), *options) if name not in reference] == []
