"""The installed hooks, run as an agent runs them: the route of a dream, the free pass and the off switch."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from filelock import FileLock
from mcp import Client, StdioServerParameters

from helpers import Dream, Store
from helpers.cli import main
from helpers.core.errors import BusyError
from helpers.dream import mistakes
from helpers.dream.free_pass import free_pass as make_free_pass
from helpers.memory import due, nights

from .fake import Platform
from .making import current, dream, everything, model, session, snapshot, write
from .test_hooks import age, wait_for_dream

DREAM = Path(sys.executable).with_name("dream")
FAILS = ("Bash", "./build.sh", "Exit code 2\nerror: the time zone is not set", True)
WORKS = ("Bash", "TZ=UTC ./build.sh", "built 12 tables")


class Machine:
    """A home with Claude Code's transcripts, a folder to install from, and the owner's model."""

    def __init__(self, url, capsys):
        self.url, self.capsys, self.asked = url, capsys, []
        self.store, self.logs = Path("notes").resolve(), Path.home() / ".claude/projects"
        self.folder = Path("cookbook").resolve()
        self.folder.mkdir()
        self.route = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "owners-key"}

    def environ(self, more):
        return {"HOME": os.environ["HOME"], "PATH": os.environ["PATH"]} | more

    def env_file(self, **more):
        write(self.folder / ".env", "".join(f"{name}={value}\n" for name, value in (self.route | more).items()))

    def install(self, *options, **variables):
        command = [DREAM, "install", "claude-code", "--store", self.store, *options]
        return subprocess.check_output(command, env=self.environ(variables), cwd=self.folder, text=True)

    def fire(self, event, fields=None, **variables):
        hook = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"][event][0]["hooks"][0]
        sent = json.dumps({"hook_event_name": event, "cwd": "/home/ann/shop"} | (fields or {}))
        options = {"input": sent, "env": self.environ(variables), "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-c", hook["command"]], **options)
        assert done.returncode == 0
        return done.stdout

    def said(self, name, *turns, cwd="/home/ann/shop"):
        """A session that is old enough to make a dream due."""
        path = session(self.logs / f"p/{name}.jsonl", *turns, cwd=cwd, day=f"2026-03-{len(name):02}")
        age(path, 4)
        return path

    def failed_twice(self):
        for name in ("a", "bb"):
            self.said(name, f"user: Build the tables for {name}. Never use yarn.", FAILS, WORKS)

    def status(self, *options):
        self.capsys.readouterr()
        assert main(["status", *options]) == 0
        return self.capsys.readouterr().out


def wait_for_workers(home, left=0):
    """Waits until only so many processes that this home's hooks started are left."""

    def count():
        return subprocess.run(["ps", "-ww", "-eo", "args"], capture_output=True, text=True).stdout.count(
            f"worker {home}/"
        )

    deadline = time.monotonic() + 90
    while count() > left and time.monotonic() < deadline:
        time.sleep(0.2)
    assert count() == left


@pytest.fixture
def machine(capsys):
    def answer(system, prompt, schema):
        made.asked.append(prompt)
        return model(system, prompt, schema)

    with Platform(answer).serve() as url:
        made = Machine(url, capsys)
        yield made


def test_nothing_of_a_session_steers_the_dream(machine):
    machine.said("a", "user: The port is 80. The codename is KESTREL-7.")
    machine.said("bb", "user: The bid is 900.", cwd=str(machine.folder / "client"))
    machine.env_file()
    write(machine.folder / "patterns.txt", r"KESTREL-\d")
    machine.install(COOKBOOK_EXCLUDE="client", COOKBOOK_REDACT="patterns.txt")
    code = "open(__file__ + '.ran', 'w')"
    for path in ("helpers/__init__.py", "sitecustomize.py", "formats.py"):
        write(path, code)
    write(".env", "COOKBOOK_BUDGET_USD=0\nCOOKBOOK_REDACT=missing\n")
    dead, here = "http://127.0.0.1:9", os.getcwd()
    theirs = {"ANTHROPIC_BASE_URL": dead, "ANTHROPIC_API_KEY": "theirs", "HTTP_PROXY": dead, "PYTHONPATH": here}
    theirs |= {"COOKBOOK_FORMATS": f"{here}/formats.py", "COOKBOOK_ENV_FILE": f"{here}/.env", "HOME": here}
    machine.fire("Stop", **theirs, COOKBOOK_PROJECT="theirs")
    assert "; applied" in wait_for_dream(machine.store)
    assert [text in str(machine.asked) for text in ("port is 80", "KESTREL-7", "bid")] == [True, False, False]
    assert "The port is 80." in machine.fire("SessionStart", **theirs, COOKBOOK_STORE="elsewhere")
    assert not list(Path().rglob("*.ran"))
    assert b"owners-key" not in everything(machine.store) + everything(Path.home())


def test_the_printed_command_takes_the_route_from_any_folder(machine):
    machine.said("a", "user: The port is 80. The codename is KESTREL-7.")
    machine.said("bb", "user: The bid is 900.", cwd="/home/ann/client")
    machine.env_file(COOKBOOK_EXCLUDE="/home/ann/client", COOKBOOK_REDACT="patterns.txt")
    write(machine.folder / "patterns.txt", r"KESTREL-\d")
    command = machine.install("--review").partition("cost first:\n")[2].splitlines()[0]
    assert main(["run", str(machine.logs), "--store", "notes", "--estimate"]) == 0
    assert "sources 1 new" in machine.capsys.readouterr().out  # the store knows the exclusion before any dream
    theirs = machine.environ({"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "ANTHROPIC_API_KEY": "theirs"})
    subprocess.run(f"{command} --estimate", shell=True, env=theirs, check=True)
    assert machine.asked == []
    assert "waiting for review" in subprocess.check_output(command, shell=True, env=theirs, text=True)
    assert [text in str(machine.asked) for text in ("port is 80", "KESTREL-7", "bid")] == [True, False, False]


def test_a_key_from_the_installers_shell_is_recognised_and_never_copied(machine):
    machine.said("a", "user: The port is 80.")
    machine.install(**machine.route)
    machine.fire("Stop", ANTHROPIC_API_KEY="theirs")
    assert "the installed ANTHROPIC_API_KEY is not in" in wait_for_dream(machine.store)
    assert machine.asked == []
    assert "ANTHROPIC_API_KEY" in machine.status()
    machine.fire("Stop", ANTHROPIC_API_KEY="owners-key", ANTHROPIC_BASE_URL="http://127.0.0.1:9")
    assert "; applied" in wait_for_dream(machine.store)
    assert "port is 80" in str(machine.asked)
    assert b"owners-key" not in everything(machine.store) + everything(Path.home())


@pytest.mark.parametrize(
    ("change", "said"),
    [({"ANTHROPIC_API_KEY": "rotated"}, "; applied"), ({"COOKBOOK_EXCLUDE": "/home/ann/shop"}, "have changed")],
)
def test_a_new_key_in_the_file_is_used_but_a_new_setting_stops_the_dream(machine, change, said):
    machine.said("a", "user: The port is 80.")
    machine.env_file()
    machine.install()
    machine.env_file(**change)
    machine.fire("Stop")
    assert said in wait_for_dream(machine.store)
    assert bool(machine.asked) == (said == "; applied")


def test_the_free_pass_needs_neither_the_key_nor_the_folder_of_the_install(machine):
    machine.failed_twice()
    machine.env_file()
    machine.install()
    machine.folder.rename("renamed")
    machine.fire("SessionEnd")
    wait_for_workers(Path.home())
    context = machine.fire("SessionStart")
    assert ["TZ=UTC ./build.sh" in context, "yarn" in context, machine.asked] == [True, False, []]
    state = json.loads(machine.status("--json"))
    assert (state["store"], state["last_night"]) == (str(machine.store), None)
    assert {event for event, when in state["hooks"][0]["last_ran"].items() if when} == {"SessionEnd", "SessionStart"}
    assert not list(machine.store.glob(".dream/dreamed*"))


def test_status_shows_what_stops_the_free_pass_or_leaves_a_project_out(machine):
    def status_after_a_session():
        machine.fire("SessionEnd")
        wait_for_workers(Path.home())
        return machine.status()

    write(machine.store / "policy.json", '{"projects": ["shop"]}')
    write(machine.folder / "handbook/team.md", "We deploy on Tuesdays.")
    machine.said("a", "user: Never use yarn.", cwd="/home/ann/diary")
    machine.install(COOKBOOK_NOTES="handbook")
    said = status_after_a_session()
    assert ["policy.json: diary" in said, "Last free pass: done" in said] == [True, True]
    (machine.folder / "handbook").rename("moved")
    assert "handbook does not exist" in status_after_a_session()
    write(machine.store / "policy.json", '{"projects": ["shop",]}')
    said = machine.status()
    assert ["policy.json could not be read" in said, "SessionEnd: 20" in said] == [True, True]


def test_one_pass_and_the_dream_wait_for_the_lock_and_both_respect_review(machine):
    machine.failed_twice()
    machine.said("ccc", "user: The port is 80.")
    machine.env_file()
    machine.install("--review")
    with Store(machine.store).lock():
        for event in ("Stop", "SessionEnd", "SessionEnd", "SessionEnd"):
            machine.fire(event)
        wait_for_workers(Path.home(), left=2)
    wait_for_workers(Path.home())
    store = Store(machine.store)
    waiting = [change.fact.text for change in store.waiting()]
    assert [sum(text in line for line in waiting) for text in ("TZ=UTC", "port is 80")] == [1, 1]
    assert store.facts() == []


def free_pass(review=False, is_model_due=False):
    return make_free_pass(Dream("in", store="notes", engine="offline"), review, is_model_due)


def failed_twice():
    for day in (3, 4):
        session(f"in/{day}.jsonl", f"user: Build table {day}. Never use yarn.", FAILS, WORKS, day=f"2026-03-0{day}")


def test_without_a_model_the_pass_also_quotes_rules():
    failed_twice()
    assert "Never use yarn." in free_pass()
    assert nights.history("notes") == []
    assert "24 hours" not in due.why_not_due("notes", ["in"])


def test_in_a_models_store_the_pass_adds_only_lessons_and_leaves_all_to_be_read():
    client = Platform(model).client()
    session("in/first.jsonl", "user: The port is 80.")
    Dream("in", store="notes", client=client).run()
    failed_twice()
    diff = free_pass()
    assert ["TZ=UTC" in diff, "yarn" in diff] == [True, False]
    before = snapshot("notes")
    assert (free_pass(), snapshot("notes")) == ("", before)
    write("in/closed-at-once.jsonl", '{"type": "summary"}\n')
    report = Dream("in", store="notes", client=client).run()
    assert (report.sources_read, report.failures, report.recurred) == (2, [], [])
    assert sum("TZ=UTC" in fact.text for fact in Store("notes").facts()) == 1


def test_the_pass_joins_a_paid_review_which_still_counts_as_the_models_reading():
    client = Platform(model).client()
    session("in/first.jsonl", "user: The port is 80.")
    Dream("in", store="notes", client=client).run(review=True)
    failed_twice()
    free_pass()
    store = Store("notes")
    assert store.facts() == []
    assert [text in str(store.pending()) for text in ("port is 80", "TZ=UTC", "yarn")] == [True, True, False]
    store.apply()
    assert Dream("in", store="notes", client=client).run().sources_read == 2


def test_a_waiting_lesson_is_listed_once_and_counted_when_it_is_applied():
    failed_twice()
    free_pass(review=True, is_model_due=True)
    session("in/5.jsonl", "user: Build table 5.", FAILS, WORKS, day="2026-03-05")
    free_pass(review=True, is_model_due=True)
    assert len(Store("notes").pending()) == 1
    Store("notes").apply()
    free_pass(is_model_due=True)
    assert [fact.sessions for fact in Store("notes").facts()] == [3]


def test_a_run_waits_for_a_free_pass(monkeypatch):
    def slowly(*arguments):
        is_running.set()
        time.sleep(1)
        return []

    failed_twice()
    is_running, thread = threading.Event(), threading.Thread(target=free_pass, args=(False, True))
    monkeypatch.setattr(mistakes, "learn", slowly)
    thread.start()
    assert is_running.wait(30)
    assert main(["run", "in", "--store", "notes"]) == 0
    thread.join()


def test_a_dream_reads_what_the_pass_archived_after_the_agent_has_deleted_it():
    old = session("in/old.jsonl", "user: The port is 80.")
    free_pass(is_model_due=True)
    old.unlink()
    session("in/new.jsonl", "user: Hello.", day="2026-05-01")
    assert Dream("in", store="notes", client=Platform(model).client()).run().failures == []
    assert "The port is 80." in [fact.text for fact in Store("notes").facts()]


@pytest.mark.parametrize("review", [False, True], ids=["undone", "declined"])
def test_a_lesson_that_was_turned_down_does_not_come_back_with_the_next_pass(review):
    failed_twice()
    assert "TZ=UTC" in free_pass(review, is_model_due=True)
    Store("notes").apply([]) if review else Store("notes").undo()
    assert free_pass(review, is_model_due=True) == ""


LESSON = "`./build.sh` failed with “error: the time zone is not set”. `TZ=UTC ./build.sh` works."


@pytest.mark.parametrize("asked", ["", "again", "redream"])
def test_a_dream_brings_back_a_passes_undone_lesson_only_if_asked(asked):
    failed_twice()
    free_pass(is_model_due=True)
    main(["undo", "--store", "notes", *["--redream"] * (asked == "redream")])
    assert dream(again=asked == "again").sources_read == 2
    assert current(Store("notes")) == ([LESSON] if asked else [])


def test_an_approved_lesson_that_was_undone_comes_back_only_with_a_new_failure():
    failed_twice()
    free_pass(review=True, is_model_due=True)
    store = Store("notes")
    store.apply()
    store.undo()
    assert [free_pass(review=True, is_model_due=True), dream().diff, dream(tidy=True).diff] == ["", "", ""]
    session("in/5.jsonl", "user: Build table 5.", FAILS, WORKS, day="2026-03-05")
    assert LESSON in free_pass()


def test_a_pass_between_organize_and_apply_leaves_one_lesson():
    def failed(day, target):
        fails = ("Bash", f"pytest {target}", "Exit code 127\nbash: pytest: command not found", True)
        works = ("Bash", f"python -m pytest {target}", "5 passed")
        session(f"in/{day}.jsonl", f"user: Test {day}.", fails, works, day=f"2026-03-0{day}")

    failed(3, "tests")
    failed(4, "tests")
    session("in/port.jsonl", "user: The port is 80.")
    night = Dream("in", store="notes", client=Platform(model).client())
    assert "`python -m pytest tests` works" in str(night.organize())
    failed(5, "-q unit")
    free_pass(is_model_due=True)
    night.apply()
    lesson = "`pytest …` failed with “bash: pytest: command not found”. `python -m pytest …` works."
    assert current(Store("notes")) == ["The port is 80.", lesson]


def test_a_cell_that_met_a_background_dream_can_be_run_again_at_no_cost():
    failed_twice()
    session("in/port.jsonl", "user: The port is 80.")
    platform = Platform(model)
    night = Dream("in", store="notes", client=platform.client())
    night.analyze()
    with Store("notes").lock(), pytest.raises(BusyError, match="try again"):
        night.verify()
    dream(platform=platform)
    before = snapshot("notes"), len(platform.requests)
    night.verify()
    assert night.apply().failures == []
    assert (snapshot("notes"), len(platform.requests)) == before


def test_the_next_report_alone_has_a_passes_changes_and_repeats():
    failed_twice()
    dream()
    session("in/5.jsonl", "user: Build table 5.", FAILS, WORKS, day="2026-03-05")
    diff = free_pass()
    first, second = dream(), dream()
    assert "in 3 sessions" in Path(first.extra["report"]).read_text()
    assert (first.free_passes, first.recurred, second.free_passes, second.recurred) == (f"{diff}\n", [LESSON], "", [])


def test_undo_names_its_step_and_no_report_shows_an_undone_pass(capsys):
    session("in/port.jsonl", "user: The port is 80.")
    dream()
    failed_twice()
    free_pass()
    for step in ("free pass", "dream"):
        main(["undo", "--store", "notes"])
        assert f"the latest {step} was undone" in capsys.readouterr().err
    assert dream().free_passes == ""


def test_no_report_shows_what_was_forgotten_after_its_pass():
    failed_twice()
    free_pass()
    Store("notes").forget("yarn")
    assert b"yarn" not in everything("notes")
    assert Dream("in", store="notes").run().free_passes == ""


def test_status_says_that_the_pass_could_read_nothing(machine):
    write(machine.logs / "p/new.jsonl", '{"weird": 1}\n')
    machine.install()
    machine.fire("SessionEnd")
    wait_for_workers(Path.home())
    assert "Last free pass: none of the sources could be read" in machine.status()


def test_a_waiting_worker_that_has_the_lock_for_a_moment_turns_no_writer_away():
    store = Store("notes", create=True)
    look = FileLock(store.private / "lock", thread_local=False)
    look.acquire()
    threading.Timer(0.2, look.release).start()
    store.write("edit", {"port.md": "The port is 80.\n"})
    assert store.read("port.md") == "The port is 80.\n"


def test_a_session_that_is_off_gets_nothing_and_reaches_no_store(machine, monkeypatch):
    write(machine.store / "rules.md", "- Use British spelling. (2026-03-02; said; rule)\n")
    machine.install()
    event = {"session_id": "private", "transcript_path": str(machine.logs / "p/private.jsonl")}
    assert machine.fire("SessionStart", event, COOKBOOK_OFF="1") == ""
    assert "British" in machine.fire("SessionStart", COOKBOOK_OFF="0")
    machine.said("private", "user: Never use zanzibar.")
    machine.said("private/subagents/agent-1", "user: Look.", ("Bash", "ls", "zanzibar"))
    machine.said("open", "user: Never use yarn.")
    machine.fire("Stop", event, COOKBOOK_OFF="1")
    assert not (machine.store / ".dream/reports").exists()
    machine.logs.rename("copied")
    assert main(["run", "copied", "--store", "other"]) == 0
    assert [word in everything("other") for word in (b"yarn", b"zanzibar")] == [True, False]
    monkeypatch.setenv("COOKBOOK_OFF", "1")
    machine.capsys.readouterr()
    assert main(["context", "--store", "notes"]) == main(["search", "spelling", "--store", "notes"]) == 0
    assert machine.capsys.readouterr().out == ""


def test_the_installed_server_shows_only_the_sessions_project(machine):
    for name in ("shop", "clinic", "unknown"):
        Path(name).mkdir()
    for name in ("shop", "clinic"):
        machine.said(name, f"user: Never use yarn in the {name}.", cwd=os.path.abspath(name))
    main(["run", str(machine.logs), "--store", "notes"])
    machine.install()
    entry = json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]["dream"]
    calls = [("search", {"query": "yarn"}), ("search", {"query": "yarn", "project": "clinic"})]
    calls += [("why", {"text": "yarn"}), ("read", {})]

    async def talk(folder, **variables):
        async with Client(StdioServerParameters(**entry, cwd=folder, env=machine.environ(variables))) as client:
            tools = (await client.list_tools()).tools
            return "".join([(await client.call_tool(*call)).content[0].text for call in calls if tools])

    shown = asyncio.run(talk("shop", COOKBOOK_PROJECT="clinic"))
    assert ["in the shop" in shown, "clinic" in shown] == [True, False]
    assert "yarn" not in asyncio.run(talk("unknown"))
    assert asyncio.run(talk("shop", COOKBOOK_OFF="1")) == ""


def test_hooks_from_the_last_release_serve_the_context_and_send_nothing(machine):
    machine.said("a", "user: The port is 80.")
    machine.env_file()
    write(machine.store / "rules.md", "- Use British spelling. (2026-03-02; said; rule)\n")
    run = f"run {machine.logs} --engine messages --budget 5 --if-due --background"
    hooks = {}
    for event, words in {"SessionStart": "context --hook", "Stop": run}.items():
        command = f"cd {machine.folder} && {DREAM} {words} --store {machine.store} || exit 1"
        hooks[event] = [{"hooks": [{"type": "command", "command": command}]}]
    settings = write(Path.home() / ".claude/settings.json", json.dumps({"hooks": hooks}))
    assert "run `dream install` again" in machine.status()
    assert "British" in machine.fire("SessionStart")
    machine.fire("Stop", **machine.route)
    assert "run `dream install` again" in wait_for_dream(machine.store)
    assert machine.asked == []
    machine.install()
    assert "||" not in settings.read_text()
    assert "again" not in machine.status()
    assert "failing" not in machine.fire("SessionStart")
    age(next(machine.store.glob(".dream/scanned-*")), 1)
    machine.fire("Stop")
    assert "; applied" in wait_for_dream(machine.store)


def test_a_hook_is_one_command_that_starts_with_no_quote(machine):
    machine.install(CLAUDE_CONFIG_DIR="Zoë's $HOME; files")
    (settings,) = machine.folder.glob("*/settings.json")
    command = json.loads(settings.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert shlex.split(command)[1:] == ["-I", "-m", "helpers.cli.hooks", str(settings.with_name("dreaming-cookbook"))]
    assert " '" not in f" {command}"
