"""Routes to Claude, through the SDK's real clients on loopback with dummy credentials, and their prices."""

import os
import sys
from unittest.mock import patch

import pytest

from helpers import Dream, Settings, Store
from helpers.ask import ask
from helpers.core.errors import UsageError
from helpers.engines import prices
from helpers.engines.messages import Messages
from helpers.workflow.client import find_client

from .fake import Platform
from .fake.wire import Refused
from .fake.work import Echo, run, tasks
from .making import SAMPLE, current, dream, model, session, write

BEDROCK = {"COOKBOOK_PROVIDER": "bedrock", "ANTHROPIC_BEDROCK_BASE_URL": "{url}", "AWS_REGION": "eu-west-1"}
ROUTES = {
    "gateway": {"ANTHROPIC_BASE_URL": "{url}", "ANTHROPIC_AUTH_TOKEN": "dummy"},
    "bedrock": BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": "dummy"},
    "bedrock, signed": BEDROCK | {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"},
    "vertex": {
        "COOKBOOK_PROVIDER": "Vertex",
        "ANTHROPIC_VERTEX_BASE_URL": "{url}/v1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
        "CLOUD_ML_REGION": "global",
        "COOKBOOK_VERTEX_TOKEN": "dummy",
    },
    "foundry": {
        "COOKBOOK_PROVIDER": "foundry",
        "ANTHROPIC_FOUNDRY_BASE_URL": "{url}/anthropic",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy",
    },
}


@pytest.fixture
def platform(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_", "CLOUD_ML"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    session("in/a.jsonl", "user: The port is 80.")
    platform = Platform(model)
    with platform.serve() as platform.url:
        yield platform
    prices.use_prices("")


def routed(platform, route, **options):
    """Settings from the user's own file, as for a hook or cron."""
    write("own.env", "".join(f"{name}={value.format(url=platform.url)}\n" for name, value in ROUTES[route].items()))
    with patch.dict(os.environ, COOKBOOK_ENV_FILE="own.env"):
        return Settings.load(store="notes", **options)


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_dreams(platform, route):
    if route == "bedrock, signed":
        pytest.importorskip("boto3")
    Dream("in", settings=routed(platform, route)).run()
    assert current(Store("notes")) == ["The port is 80."]


@pytest.mark.parametrize("route", ["bedrock", "vertex", "foundry"])
def test_a_provider_is_not_sent_the_key_for_anthropic(platform, route, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "only-for-anthropic")
    Dream("in", settings=routed(platform, route)).run()
    assert "only-for-anthropic" not in str(platform.received[0].headers.raw)


def test_ask_takes_the_same_route(platform):
    dream()
    assert "The port is 80." in ask(Store("notes"), "port?", settings=routed(platform, "vertex")).answer


@pytest.mark.parametrize(
    ("name", "sent"),
    [("claude-haiku-5-5", "eu.anthropic.claude-haiku-5-5"), ("us.anthropic.claude-sonnet-5-5",) * 2],
)
def test_bedrock_gets_its_own_name_for_a_model(platform, name, sent):
    Dream("in", settings=routed(platform, "bedrock", analyzer_model=name)).run()
    assert platform.received[0].url.path == f"/model/{sent}/invoke"


@pytest.mark.parametrize(
    ("region", "profile"),
    [("us-west-2", "us"), ("us-gov-west-1", "us-gov"), ("ap-northeast-3", "jp"), ("ap-southeast-2", "au")],
)
def test_bedrock_takes_the_profile_that_holds_the_region(platform, monkeypatch, region, profile):
    monkeypatch.setenv("AWS_REGION", region)
    Dream("in", settings=routed(platform, "bedrock")).run()
    assert {sent.url.path for sent in platform.received} == {f"/model/{profile}.anthropic.claude-haiku-5-5/invoke"}


@pytest.mark.parametrize("region", ["ap-northeast-2", "ca-central-1", "sa-east-1", "eu-west-2", "eu-central-2"])
def test_elsewhere_bedrock_needs_a_full_id_and_sends_nothing(platform, monkeypatch, region):
    monkeypatch.setenv("AWS_REGION", region)
    with pytest.raises(UsageError, match=f"{region}; set COOKBOOK_ANALYZER_MODEL"):
        Dream("in", settings=routed(platform, "bedrock")).run()
    assert platform.received == []


def test_a_refusal_on_bedrock_does_not_leave_the_profile_that_was_named(platform):
    platform.faults = ["refusal"]
    report = Dream("in", settings=routed(platform, "bedrock", analyzer_model="us.anthropic.claude-haiku-5-5")).run()
    assert (len(platform.received), list(report.set_aside)) == (1, ["a"])


@pytest.mark.parametrize("route", ["gateway", "bedrock", "vertex", "foundry"])
def test_each_route_takes_a_long_request(platform, route):
    session("in/a.jsonl", "user: The port is 80.", *(f"agent: {n} {'padding ' * 300}" for n in range(20)))
    Dream("in", settings=routed(platform, route)).run()
    assert current(Store("notes")) == ["The port is 80."]


@pytest.mark.parametrize("engine", ["batch", "managed"])
def test_a_provider_lacks_the_platforms_engines(platform, engine):
    with pytest.raises(UsageError, match="needs Anthropic's own API"):
        Dream("in", settings=routed(platform, "foundry", engine=engine))


def test_a_missing_extra_is_named(platform, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(UsageError, match=r"\.\[bedrock\]"):
        find_client(routed(platform, "bedrock, signed"))


def test_the_files_key_is_not_left_in_the_environment(platform):
    find_client(routed(platform, "gateway"))
    assert "ANTHROPIC_AUTH_TOKEN" not in os.environ


def test_without_structured_output_the_schema_goes_in_the_prompt(platform):
    platform.faults = [Refused(400, "output_config.format: Extra inputs are not permitted")]
    platform.answer = lambda system, prompt, schema: '```json\n{"echo": "x"}\n```'
    engine = Messages(platform.client())
    assert list(run(engine, tasks(1))[0].values()) == [Echo(echo="x")]
    assert '"echo":{"type":"string"}' in platform.requests[-1]["system"]


@pytest.mark.parametrize("engine", ["messages", "batch"])
def test_effort_reaches_every_request(platform, engine):
    dream(platform=platform, engine=engine, effort="Low")
    assert {request["output_config"]["effort"] for request in platform.requests} == {"low"}


def test_effort_reaches_the_managed_workers(platform):
    dream(platform=platform, engine="managed", effort="low")
    analyzer = next(agent for agent in platform.agents.values() if agent["name"] == "transcript-analyzer")
    assert analyzer["given"]["model"] == {"id": "claude-haiku-5-5", "effort": "low"}


@pytest.mark.parametrize("setting", ["provider", "effort"])
def test_an_unknown_choice_is_refused(setting):
    with pytest.raises(UsageError, match=f"there is no {setting} 'most'"):
        Settings.load(**{setting: "most"})


@pytest.mark.parametrize("engine", ["offline", "messages", "batch", "managed"])
def test_a_thread_names_what_it_read(platform, engine):
    threads = dream(platform=platform, engine=engine).threads
    assert [thread.about for thread in threads if thread.role == "transcript-analyzer"] == ["a"]


@pytest.mark.parametrize(
    ("name", "dollars"),
    [
        ("claude-haiku-4-5-20251001", 6),
        ("claude-haiku-4-5@20251001", 6),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 6),
        ("arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-4-6-v1", 30),
        ("anthropic/claude-sonnet-4.6", 18),
        ("claude-opus-5-20260724", 30),
        ("Claude-Opus-5-5[1m]", 24),
    ],
)
def test_a_providers_spelling_finds_the_price(name, dollars):
    assert prices.price(name, 1e6, 1e6) == dollars


def test_a_later_model_does_not_borrow_a_price():
    with pytest.raises(UsageError, match="COOKBOOK_PRICES"):
        prices.price("claude-opus-5-9", 1, 1)


@pytest.mark.parametrize("entry", ['{"input": 1, "output": 5}', '"claude-haiku-4-5"'])
@pytest.mark.parametrize("in_file", [False, True])
def test_own_prices(platform, entry, in_file):
    text = f'{{"ours": {entry}}}'
    prices.use_prices(str(write("prices.json", f"{text}\r\n".encode("utf-8-sig"))) if in_file else text)
    assert prices.price("ours", 1e6, 1e6) == 6


def test_own_prices_set_a_runs_cost(platform):
    assert dream(prices='{"claude-haiku-5-5": {"input": 0, "output": 0}}').cost_usd == 0


@pytest.mark.parametrize(
    "setting", ["missing.json", "{", '{"a": 3}', '{"a": "b"}', '{"a": {"input": -1, "output": 1}}', '{"a": {}}']
)
def test_bad_prices_are_refused(setting):
    with pytest.raises(UsageError, match="COOKBOOK_PRICES could not be read"):
        prices.use_prices(setting)


@pytest.mark.parametrize("dry_run", [False, True])
def test_offline_needs_no_price(dry_run):
    report = Dream(SAMPLE, store="notes", engine="offline", analyzer_model="ours", dry_run=dry_run).run()
    assert report.summary().startswith("offline: sources")
