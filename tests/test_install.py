"""`dream install`, in a scratch home."""

import json
import tomllib
from pathlib import Path

import pytest

from helpers import Store
from helpers.cli import main

from .making import session, snapshot, write

SAVED = "dreaming-cookbook/route.json"
THEIRS = {"type": "command", "command": "notify-send done"}
SETTINGS = {"model": "opus", "env": {"TOKEN": "hunter2"}, "hooks": {"Stop": [{"hooks": [THEIRS]}]}, "name": "Zoë"}
CONFIG = '# mine\nmodel = "x"  # the best\n\n[mcp_servers.other]\ncommand = "other"\n\n[features]\nfast = true\n'


@pytest.fixture
def install(capsys):
    def run(*arguments, code=0):
        assert main(["install", *arguments]) == code
        return "".join(capsys.readouterr())

    return run


def home(path):
    return Path.home() / path


def commands(path, event):
    return [hook["command"] for group in json.loads(home(path).read_bytes())["hooks"][event] for hook in group["hooks"]]


def saved():
    return json.loads(home(f".claude/{SAVED}").read_bytes())["from_file"]


def settings_files():
    return {path: data for path, data in snapshot(Path.home()).items() if not path.startswith("agent-memory")}


def fill_home(encode=str.encode):
    for path in (".claude/settings.json", ".codex/hooks.json"):
        write(home(path), encode(json.dumps(SETTINGS, indent=4, ensure_ascii=False) + "\n"))
    write(home(".claude.json"), encode('{\n  "projects": {},\n  "draft": "\\ud83d"\n}'))
    write(home(".codex/config.toml"), encode(CONFIG))


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize(
    "encode",
    [None, str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["new", "plain", "BOM"],
)
def test_removing_restores_every_byte(install, agent, encode):
    if encode:
        fill_home(encode)
    before = settings_files()
    install(agent)
    assert settings_files() != before
    install(agent, "--remove")
    assert settings_files() == before


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_second_install_changes_nothing(install, agent):
    fill_home()
    install(agent)
    once = settings_files()
    assert "already up to date" in install(agent)
    assert settings_files() == once


def test_other_settings_are_kept_and_not_shown(install):
    fill_home()
    said = install("claude-code")
    assert commands(".claude/settings.json", "Stop")[0] == THEIRS["command"]
    assert json.loads(home(".claude/settings.json").read_bytes())["env"] == SETTINGS["env"]
    assert "+ PostToolUseFailure: " in said
    assert "hunter2" not in said


def test_codex_gets_the_server_and_is_left_to_approve_the_hooks(install):
    fill_home()
    assert "/hooks" in install("codex", "--store", "my notes")
    config = tomllib.loads(home(".codex/config.toml").read_text())
    assert config["mcp_servers"]["dream"]["env_vars"] == ["COOKBOOK_OFF"]
    assert config.keys() == {"model", "mcp_servers", "features"}


def test_installing_again_replaces_our_entries(install):
    install("claude-code", "--store", "first")
    install("claude-code", "--store", "second")
    assert "first" not in str(settings_files())
    assert len(commands(".claude/settings.json", "SessionStart")) == 1


def test_a_hook_from_the_manual_is_replaced_but_one_that_does_more_stays(install):
    plain = "cd ~/cookbook && .venv/bin/dream context --hook --store memory"
    hooks = [{"type": "command", "command": command} for command in (plain, f"{plain} | tee log")]
    write(home(".claude/settings.json"), json.dumps({"hooks": {"SessionStart": [{"hooks": hooks}]}}))
    install("claude-code")
    theirs, ours = commands(".claude/settings.json", "SessionStart")
    assert theirs.endswith("tee log")
    assert "helpers.cli.hooks" in ours


def test_another_server_of_the_same_name_stays(install):
    theirs = write(home(".claude.json"), '{"mcpServers": {"dream": {"command": "npx"}}}').read_bytes()
    assert "another MCP server" in install("claude-code")
    install("claude-code", "--remove")
    assert home(".claude.json").read_bytes() == theirs


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("claude-code", ".claude.json", "{oops"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": "x"}}'),
        ("claude-code", ".claude/settings.json", "[]"),
        ("codex", ".codex/config.toml", "model = "),
    ],
)
def test_a_broken_file_is_named_and_nothing_changes(install, agent, path, text):
    write(home(path), text)
    assert path in install(agent, code=1)
    assert snapshot(Path.home()) == {path: text.encode()}


def test_a_linked_file_stays_linked_and_keeps_its_mode(install):
    real = write("dotfiles/settings.json", "{}").resolve()
    real.chmod(0o640)
    home(".claude").mkdir()
    home(".claude/settings.json").symlink_to(real)
    install("claude-code")
    assert "SessionStart" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("agent", "variable", "files"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", {"settings.json", ".claude.json", SAVED}),
        ("codex", "CODEX_HOME", {"hooks.json", "config.toml", SAVED}),
    ],
)
def test_a_moved_settings_folder_is_used(install, monkeypatch, agent, variable, files):
    monkeypatch.setenv(variable, "moved")
    install(agent)
    assert snapshot("moved").keys() == files


def test_a_store_that_would_hold_the_saved_settings_is_refused(install):
    assert "may not hold" in install("claude-code", "--store", "~/.claude", code=2)


def test_an_argument_that_equals_the_default_still_wins_over_the_env_file(install):
    write(".env", "COOKBOOK_BUDGET_USD=50\n")
    install("claude-code", "--budget", "5")
    assert saved()["COOKBOOK_BUDGET_USD"] == "5"


def test_without_a_key_the_hook_can_never_spend(install):
    assert "Spent: Nothing." in install("claude-code")
    assert saved()["COOKBOOK_ENGINE"] == "offline"


def test_with_a_key_it_says_what_is_sent_and_spent_and_stores_no_key(install, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://ann:dummy@127.0.0.1:9")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    said = install("claude-code", "--budget", "2")
    assert "go to http://127.0.0.1:9" in said
    assert "At most $2.00" in said
    assert (saved()["COOKBOOK_ENGINE"], saved()["COOKBOOK_BUDGET_USD"]) == ("messages", "2")
    assert "No copy was made of ANTHROPIC_API_KEY" in said
    assert "dummy" not in said + str(settings_files())


def test_installing_again_keeps_what_protects_until_it_is_cleared(install, monkeypatch):
    write(".env", "COOKBOOK_EXCLUDE=client\nCOOKBOOK_REDACT=patterns.txt\nCOOKBOOK_INSTRUCTIONS=Be brief.\n")
    write("patterns.txt", r"CUST-\d+")
    install("claude-code", "--store", "notes", "--budget", "1", "--review")
    before = saved()
    monkeypatch.chdir(Path.home())
    said = install("claude-code")
    assert "  - COOKBOOK_INSTRUCTIONS=Be brief." in said
    assert "waits for `dream apply`" in said
    assert saved() | {"COOKBOOK_INSTRUCTIONS": "Be brief."} == before
    monkeypatch.setenv("COOKBOOK_REDACT", "")
    assert f"  - COOKBOOK_REDACT={before['COOKBOOK_REDACT']}" in install("claude-code")
    assert ["COOKBOOK_REDACT" in saved(), "COOKBOOK_EXCLUDE" in saved()] == [False, True]


def test_the_env_file_and_the_store_of_old_hooks_are_not_left_behind(install, monkeypatch):
    folder = write("cookbook/.env", "COOKBOOK_EXCLUDE=/home/ann/client\n").resolve().parent
    old = f"cd {folder} && dream run logs --store {folder}/notes --if-due --background || exit 1"
    write(home(".claude/settings.json"), json.dumps({"hooks": {"Stop": [{"hooks": [{"command": old}]}]}}))
    assert f"the .env in {folder}" in install("claude-code", code=2)
    monkeypatch.chdir(folder)
    install("claude-code")
    assert (saved()["COOKBOOK_STORE"], saved()["COOKBOOK_EXCLUDE"]) == (f"{folder}/notes", "/home/ann/client")


def test_only_commands_that_send_and_erase_nothing_find_the_installed_store(install, capsys):
    install("claude-code", "--store", "notes")
    session("in/a.jsonl", "user: Never use yarn.")
    assert [main(words) for words in (["run", "in"], ["forget", "yarn"], ["ask", "yarn"], ["push"])] == [2] * 4
    main(["run", "in", "--store", "notes", "--review"])
    write(".env", "COOKBOOK_STORE_ID=memstore_other\nANTHROPIC_API_KEY=dummy\nANTHROPIC_BASE_URL=http://127.0.0.1:9\n")
    assert main(["apply"]) == 0
    assert [fact.text for fact in Store("notes").facts()] == ["Never use yarn."]
    install("codex", "--store", "other", "--engine", "offline")
    assert main(["undo"]) == 2
    assert "notes or " in capsys.readouterr().err
