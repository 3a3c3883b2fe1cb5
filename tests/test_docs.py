"""The docs' examples run as they are written, their links lead somewhere, and the reference is complete."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from functools import partial
from pathlib import Path

import httpx2
import pytest

from helpers import Dream, Settings, Store
from helpers.cli import COMMANDS, OPTIONS, main
from helpers.core.types import Skipped, Usage
from helpers.dream.backtest import Mistake
from helpers.memory.lint import Fault

from .fake import Platform
from .making import ROOT, SAMPLE, write
from .test_hooks import wait_for_dream
from .test_own_agent import Model

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()
CODE = "\n".join(path.read_text() for path in (ROOT / "helpers").rglob("*.py"))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def shell(command, **options):
    return subprocess.run(["bash", "-ec", command], capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture
def cookbook():
    (folder := Path.home() / "cookbook").mkdir(parents=True)
    for name, target in {".venv": Path(sys.prefix), "data": ROOT / "data"}.items():
        (folder / name).symlink_to(target)
    for name in ("dreaming.ipynb", "dreaming_nightly.py"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_installed_hooks(cookbook):
    shutil.copytree(SAMPLE, Path.home() / ".claude/projects")
    plain = {"HOME": str(Path.home()), "PATH": "/usr/bin:/bin"}
    shell(blocks("docs/agents.md", "sh")[1], env=plain)
    hooks = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]

    def fire(event, **fields):
        payload = json.dumps({"hook_event_name": event, "cwd": "/home/dev/tidewatch", **fields})
        return shell(hooks[event][0]["hooks"][0]["command"], input=payload, env=plain)

    assert fire("SessionStart") == ""
    assert fire("Stop") == ""
    assert "applied" in wait_for_dream(Path.home() / "agent-memory")
    assert "make test" in fire("SessionStart")
    assert "British" in fire("UserPromptSubmit", prompt="check the spelling")


def test_cron_and_an_agent_without_hooks(cookbook):
    write(cookbook / ".env", f"COOKBOOK_SOURCES={SAMPLE}\nCOOKBOOK_STORE=memory\n")
    for line in blocks("docs/nightly.md", "cron")[0].splitlines():
        assert "applied" in shell(line.split(maxsplit=5)[5], env={"HOME": str(Path.home()), "PATH": "/usr/bin:/bin"})
    shell(blocks("docs/agents.md", "sh")[2])
    context, search = re.findall("`(.*)`", Path("AGENTS.md").read_text())
    assert "British" in shell(context)
    assert "British" in shell(search.replace("a few words", "spelling"))


def test_the_python_examples(capsys):
    Path("data").symlink_to(ROOT / "data")
    for page in ("docs/reference.md", "docs/wiki.md"):
        for block in blocks(page, "python"):
            exec(block, {})
    assert "both 1" in capsys.readouterr().out
    assert Store("phases").facts()


def agent_reply(**block):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-haiku-5-5", "content": [block]}
    return httpx2.Response(200, json=message | {"usage": {"input_tokens": 1, "output_tokens": 1}})


def test_your_own_agent_from_first_run_to_nightly_job(cookbook):
    page = "docs/own-agent.md"
    install, steps = blocks(page, "sh")
    assert install.split()[-2:] == ["-r", "requirements.txt"]  # which is how `make test` made this environment
    write(cookbook / "agent.py", blocks(page, "python")[0])
    first_run, dream, context, second_run = steps.splitlines()
    line = blocks(page, "text")[0].strip()
    platform = Platform(Model((line[2:].partition(" (20")[0], "inference", "125000", "The right answer is 1250.")))
    plain = {"HOME": str(Path.home()), "PATH": "/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
    run = partial(shell, cwd=cookbook, env=plain)

    def converse(command, sql, answer):
        """Return the last request of a conversation in which the model makes one query and then answers."""
        call = agent_reply(type="tool_use", id="t1", name="run_sql", input={"sql": sql})
        platform.answers += [call, agent_reply(type="text", text=answer)]
        assert run(command) == f"{answer}\n"
        return json.loads(platform.received[-1].content)

    with platform.serve() as url:
        write(cookbook / ".env", f"ANTHROPIC_API_KEY=dummy\nANTHROPIC_BASE_URL={url}\n")
        request = converse(first_run, "SELECT sum(amt) FROM ord", "125000")
        assert "125000" in request["messages"][-1]["content"][0]["content"]
        assert "cents" not in request["system"]
        assert "applied" in run(dream)
        assert line in re.sub(r"\d{4}-\d\d-\d\d", "2026-03-02", run(context))
        assert "in cents" in converse(second_run, "SELECT sum(amt) / 100.0 FROM ord", "1250")["system"]
        night = shell(blocks(page, "cron")[0].split(maxsplit=5)[5], env=plain)
    assert "sources 1 new" in night
    assert Path(night.rpartition("report: ")[2].strip()).is_file()


def test_the_readmes_lines_connect_an_agent():
    messages = [{"role": "user", "content": "What did we sell?"}, {"role": "assistant", "content": "125000"}]
    exec(blocks("README.md", "python")[0], {"question": "What did we sell?", "messages": messages})
    assert Dream("chats", store="memory").run().sources_read == 1


def test_the_readmes_diff_is_real():
    diff = Dream(SAMPLE / "week-1", store="notes").run().diff
    real = re.sub(r"; shown[^)]*?(; in [2-9] sessions)?(; confirmed [^;]*)?; source [^)]*", r"\1", diff).splitlines()
    assert set(blocks("README.md", "diff")[0].splitlines()) <= set(real)


@pytest.fixture
def stores():
    Path("data").symlink_to(ROOT / "data")
    main(["run", "data/sessions", "--store", "memory"])
    main(["wiki", "data/dataroom", "--store", "wiki"])


@pytest.mark.parametrize("page", ["documents", "formats"])
def test_a_pages_python_runs_and_prints(page, stores, capsys):
    capsys.readouterr()
    for block in blocks(f"docs/{page}.md", "python"):
        exec(block, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", ["checking", "formats", "store", "users", "wiki"])
def test_a_pages_commands_succeed_and_print(page, stores, capsys):
    for line in blocks(f"docs/{page}.md", "sh")[0].splitlines():
        capsys.readouterr()
        assert main(shlex.split(line.partition(" > ")[0])[1:]) == 0, line
        assert capsys.readouterr().out.strip(), line


def test_the_backtest_prints_what_its_page_shows(stores, capsys):
    main(shlex.split(blocks("docs/agents.md", "sh")[0])[1:])
    assert blocks("docs/agents.md", "text")[0] in capsys.readouterr().out


def test_the_example_checks_pass_on_the_sample(stores):
    write("checks.yaml", blocks("docs/nightly.md", "yaml")[0])
    assert main(["check", "checks.yaml", "--store", "memory"]) == 0


def test_the_example_secret_is_redacted(capsys):
    exec(blocks("docs/checking.md", "python")[0], {})
    assert capsys.readouterr().out == "DB_PASSWORD=[REDACTED] make deploy\n"


def test_the_example_env_file_has_only_real_settings():
    assert set(re.findall(r"COOKBOOK_\w+", (ROOT / ".env.example").read_text())) <= settings_in_code()


def prose(page):
    """A page without its code blocks."""
    return re.sub(r"(?ms)^```.*?^```|^    [^\n]*", "", page.read_text())


def anchors(page):
    """The headings' anchors, as GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_leads_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_row_of_a_table_has_as_many_cells(page):
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose(page)):
        assert len({row.replace("\\|", "").count("|") for row in table.splitlines()}) == 1, table


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_manual_is_within_12_pages_and_12000_words():
    pages = list((ROOT / "docs").glob("*.md"))
    assert len(pages) <= 12
    assert sum(len(page.read_text().split()) for page in pages) <= 12_000


def section(heading):
    return re.search(rf"(?ms)^#+ {heading}$(.*?)(?=^#|\Z)", REFERENCE)[1]


def first_cells(heading):
    return " ".join(re.findall(r"(?m)^\| (.*?) \|", section(heading)))


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def test_the_reference_gives_each_command_with_exactly_its_options():
    rows = re.findall(r"(?m)^\| `dream (\w+).* \| (.*) \|$", section("Commands"))
    listed = {command: options_in(options) for command, options in rows}
    assert listed == {command: options_in(options) for command, (_, options) in COMMANDS.items()}


def test_the_reference_explains_exactly_the_options():
    assert options_in(first_cells("Options")) == options_in(" ".join(OPTIONS))


def settings_in_code():
    named = {f"COOKBOOK_{field.name.upper()}" for field in fields(Settings) if field.name != "environ"}
    return named | set(re.findall(r"COOKBOOK_[A-Z_]+", CODE))


def test_the_reference_explains_exactly_the_settings():
    assert set(re.findall(r"COOKBOOK_\w+", first_cells("Settings"))) == settings_in_code()


def names_of(record):
    return {field.name for field in fields(record)}


def keys_in(value):
    """The keys at every depth, but for those of threads and citations, which the reference describes once."""
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if isinstance(value, dict):
        return set(value).union(*(keys_in(value[key]) for key in value.keys() - {"threads", "citations"}))
    return set()


def undescribed(names, heading):
    return set(names) - set(re.findall(r"`(\w+)`", section(heading)))


RUN = "`run` and `wiki`"
# Each call, its heading in the reference, and the fields that the sample may leave out.
JSON_CALLS = [
    ("run data/sessions --store other", RUN, names_of(Skipped) | set(re.findall(r'extra\["(\w+)"\]', CODE))),
    ("wiki data/dataroom --store other", RUN, set()),
    ("backtest data/sessions", "`backtest`", names_of(Mistake) | names_of(Skipped)),
    ("search tables --store memory", "`search`", set()),
    ("ask fee --store wiki", "`ask`", set()),
    ("ask fee --each --store wiki", "`ask`", set()),
    ("why tables --store memory", "`why`", set()),
    ("status --store memory", "`status`", set()),
    ("check data/sessions-checks.yaml --store memory", "`check`", set()),
    ("lint --store memory", "`lint`", names_of(Fault)),
]


def test_every_command_that_prints_json_is_tried():
    tried = {call.split()[0] for call, _, _ in JSON_CALLS}
    assert tried == {command for command, (_, options) in COMMANDS.items() if "--json" in options}


@pytest.mark.parametrize(("call", "heading", "rare"), JSON_CALLS, ids=[call for call, _, _ in JSON_CALLS])
def test_the_reference_describes_every_json_field(call, heading, rare, stores, capsys):
    capsys.readouterr()
    main([*call.split(), "--json"])
    printed = keys_in(json.loads(capsys.readouterr().out))
    assert printed or rare
    assert undescribed(printed | rare, heading) == set()


def test_the_reference_describes_every_field_of_a_thread():
    assert undescribed(names_of(Usage), "JSON output") == set()
