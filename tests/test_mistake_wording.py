"""What a keyless lesson names as the failing call, the error and the remedy, in projects of several kinds."""

import pytest

from helpers import Dream, Store
from helpers.core.types import Flag

from .making import session
from .test_mistakes import fails, works

NAMES = ("orders", "users", "billing")
LOST = "error: Cannot find module '@shop/core' from 'src/a.ts'"


def learned(*sessions):
    for number, turns in enumerate(sessions, 1):
        session(f"in/{number}.jsonl", *turns, day=f"2026-03-{number:02}")
    Dream("in", store="notes").run()
    return [fact for fact in Store("notes").facts() if Flag.MISTAKE in fact.flags]


def lesson(*sessions):
    (only,) = learned(*sessions)
    return only.text


def advice(*turns):
    return lesson(turns, turns, turns).partition("”.")[2].strip()


def test_an_argument_of_two_sessions_in_three_is_not_named():
    calls = [[fails(f"tox -e {name} --fast", "unknown flag: --fast")] for name in ("lint", "lint", "docs")]
    assert lesson(*calls).startswith("`tox -e … --fast` failed")


def test_a_lesson_counts_and_cites_only_the_commands_that_it_names():
    commands = ["gh pr merge 1", "gh pr merge 2", "gh pr merge 3", "git merge main"]
    (fact,) = learned(*([fails(command, "A hook denied this")] for command in commands))
    assert (fact.sessions, fact.time[:10]) == (3, "2026-03-03")


def test_in_a_chain_the_step_that_was_tried_again_is_the_one_that_failed():
    turns = fails("git add -A && git push", "fatal: the branch has no upstream"), works("git push -u origin a")
    assert lesson(turns, turns).startswith("`git push` failed")


def test_one_error_from_two_subcommands_is_one_line():
    commands = ["bun test a", "bun test b", "bun run check", "bun run lint"]
    assert len(learned(*([fails(command, LOST), works("make core"), works(command)] for command in commands))) == 1


@pytest.mark.parametrize(
    ("failing", "question", "fix"),
    [
        ("./ship staging", "./ship --list", "./ship stg-eu"),
        ("npm run lint", "npm run", "npm run check"),
        ("cargo test -p core", "cargo tree", "cargo test -p shop-core"),
    ],
)
def test_a_look_up_is_not_the_remedy(failing, question, fix):
    assert advice(fails(failing, "error: unknown name"), works(question), works(fix)) == f"`{fix}` worked next."


def test_a_tools_remedy_has_no_values_of_one_session():
    def turns(name):
        refund = "refund", {"customer": name}
        return (*refund, "Error: not verified", True), ("verify", {"customer": name}, "ok"), (*refund, "ok")

    assert lesson(*map(turns, NAMES)).endswith("It works after `verify customer=…`.")


def test_a_tools_remedy_has_no_values_of_one_call():
    stops = [("stop", {"to": name, "how": "gently"}, "ok") for name in NAMES]
    turns = ("close", {}, "Error: members are active", True), *stops, ("close", {}, "ok")
    assert advice(*turns) == 'It works after `stop to=… how="gently"`.'


@pytest.mark.parametrize(
    "step",
    ["dropdb shop && createdb shop", "Remove-Item -Recurse cache", "git checkout .", "mv .husky /tmp", "make reset-db"],
)
def test_a_step_that_destroys_something_is_never_advised(step):
    assert advice(fails("make up", "error: the state is invalid"), works(step), works("make up")) == ""


def test_turning_to_production_is_never_advised():
    assert advice(fails("make seed ENV=dev", "error: cannot connect"), works("make seed ENV=prod")) == ""


def test_an_option_that_turns_a_red_check_green_is_no_workaround():
    assert learned([fails("A=1 lint", "a.go:1:2: Error is unchecked"), works("A=1 B=2 lint --new-from=main")]) == []


@pytest.mark.parametrize(
    ("failing", "working", "shown"),
    [
        ("cargo fmt", "cargo +nightly fmt", "cargo +nightly fmt"),
        ("sed -i s/a/b/ x", "sed -i '' s/a/b/ x", "sed -i '' s/a/b/ x"),
        ("make seed", "DB_PASSWORD=hunter2xyz make seed", "DB_PASSWORD=… make seed"),
    ],
)
def test_another_form_of_the_command_is_advised(failing, working, shown):
    assert advice(fails(failing, "error: invalid set-up"), works(working)) == f"`{shown}` works."


@pytest.mark.parametrize(
    "error",
    [
        "OperationalError: connection to port 5432 failed",
        "husky - pre-commit script failed",
        "The token '&&' is not a valid statement separator",
    ],
)
def test_a_common_error_is_quoted_whole(error):
    assert lesson([fails("just up", error)], [fails("just up", error)]) == f"`just up` failed with “{error}”."


def test_a_missing_module_is_a_failure_although_a_pipe_always_hid_it():
    turns = [works("python -m pytest | tail", "python: No module named pytest")]
    assert lesson(turns, turns) == "`python -m pytest` failed with “python: No module named pytest”."


def test_a_commands_error_in_json_is_quoted_by_its_message():
    turns = [fails("api whoami", '{"error": "the token has expired"}')]
    assert lesson(turns, turns) == "`api whoami` failed with “the token has expired”."


def test_tidying_finds_the_lessons_in_sessions_that_were_read_before(monkeypatch):
    turns = [fails("just up", "error: no database")]
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("helpers.dream.mistakes._find", lambda *_: [])
        learned(turns, turns)
    assert Dream(store="notes", tidy=True).run().counts["added"] == 1


@pytest.mark.parametrize(("command", "count"), [("env", 0), ("MODE=test", 0), (".\\build.cmd", 1)])
def test_what_may_be_a_routine(command, count):
    learned(*[[works(command)]] * 3)
    assert len(Store("notes").facts()) == count


def test_a_slip_in_different_scripts_is_no_mistake():
    error = "TypeError: 'NoneType' object is not subscriptable"
    assert learned(*([fails(f"python -c 'import {name}'", error)] for name in NAMES)) == []


def test_operands_are_not_listed_as_subcommands():
    calls = [[fails(f"rg {name} src", "bash: rg: command not found")] for name in NAMES]
    assert lesson(*calls).startswith("`rg … src` failed")


def test_advice_that_reads_as_the_failing_call_is_left_out():
    def turns(name):
        return fails(f"tag add 'A {name}'", "error: invalid label"), works(f"tag add 'a {name}'")

    assert lesson(*map(turns, NAMES)) == "`tag add …` failed with “error: invalid label”."


def test_going_on_to_the_next_git_command_is_no_remedy():
    assert advice(fails("git commit -m a", "On branch main\nnothing to commit"), works("git push")) == ""


def test_advice_keeps_the_set_up_that_it_ran_with():
    fixed = "source .venv/bin/activate && python -m pytest"
    assert advice(fails("pytest", "pytest: command not found"), works(fixed)) == f"`{fixed}` works."


def test_joining_the_same_steps_in_another_way_is_not_a_retry():
    turns = fails("cd web && make", "The token '&&' is not valid"), works("cd web; make")
    assert lesson(turns, turns) == "`make` failed with “The token '&&' is not valid”."
