"""What a keyless lesson names as the failing call, the error and the remedy, in projects of several kinds."""

import random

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
    return " ".join(fact.text.partition("”. ")[2] for fact in learned(turns, turns, turns))


def test_an_argument_of_two_sessions_in_three_is_not_named():
    calls = [[fails(f"tox -e {name} --fast", "unknown flag: --fast")] for name in ("lint", "lint", "docs")]
    assert lesson(*calls).startswith("`tox -e … --fast` failed")


def test_in_a_chain_the_step_that_was_tried_again_is_the_one_that_failed():
    turns = fails("git add -A && git push", "fatal: the branch has no upstream"), works("git push -u origin a")
    assert lesson(turns, turns).startswith("`git push` failed")


def test_one_error_from_two_subcommands_is_one_line():
    commands = ["bun test a", "bun test b", "bun run check", "bun run lint"]
    assert len(learned(*([fails(command, LOST), works("make core"), works(command)] for command in commands))) == 1


@pytest.mark.parametrize(
    ("failing", "question", "fix"),
    [
        ("./ship --lint", "./ship --list", "./ship --check"),
        ("npm run lint", "npm run", "npm run lint:all"),
    ],
)
def test_a_look_up_is_not_the_remedy(failing, question, fix):
    assert advice(fails(failing, "error: unknown command lint"), works(question), works(fix)) == f"`{fix}` works."


def test_a_tools_remedy_has_no_values_of_one_session():
    def turns(name):
        refund = "refund", {"customer": name}
        return (*refund, "Error: not verified", True), ("verify", {"customer": name}, "ok"), (*refund, "ok")

    assert lesson(*map(turns, NAMES)).endswith("It works after `verify customer=…`.")


@pytest.mark.parametrize(
    "step",
    ["dropdb shop && createdb shop", "Remove-Item -Recurse cache", "git checkout .", "mv .husky /tmp", "make reset-db"],
)
def test_a_step_that_destroys_something_is_never_advised(step):
    assert advice(fails("make up", "error: the state is invalid"), works(step), works("make up")) == ""


def test_turning_to_production_is_never_advised():
    assert advice(fails("make seed ENV=dev", "error: cannot connect"), works("make seed ENV=prod")) == ""


def test_an_option_that_turns_a_red_check_green_is_no_workaround():
    assert learned(*[[fails("A=1 lint", "a.go:1:2: unchecked"), works("A=1 lint --from=main")]] * 2) == []


@pytest.mark.parametrize(
    ("failing", "working", "shown"),
    [
        ("date -d yesterday +%F", "date -v-1d +%F", "date -v-1d +%F"),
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
    turns = fails("just up", error), works("A=1 just up")
    assert lesson(turns, turns).startswith(f"`just up` failed with “{error}”.")


def test_a_missing_module_is_a_failure_although_a_pipe_always_hid_it():
    turns = [works("python -m pytest | tail", "python: No module named pytest")]
    assert lesson(turns, turns).endswith("named pytest”. `pytest` does not exist here, so do not use it.")


def test_a_commands_error_in_json_is_quoted_by_its_message():
    turns = [fails("api whoami", '{"error": "the token has expired"}'), works("api login"), works("api whoami")]
    assert lesson(turns, turns) == "`api whoami` failed with “the token has expired”. It works after `api login`."


def test_tidying_finds_the_lessons_in_sessions_that_were_read_before(monkeypatch):
    turns = [fails("just up", "error: no database"), works("just db"), works("just up")]
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("helpers.dream.mistakes.learn", lambda *_: None)
        learned(turns, turns)
    assert Dream(store="notes", tidy=True).run().counts["added"] == 1


def test_a_slip_in_different_scripts_is_no_mistake():
    error = "TypeError: 'NoneType' object is not subscriptable"
    assert learned(*([fails(f"python -c 'import {name}'", error)] for name in NAMES)) == []


def test_operands_are_not_listed_as_subcommands():
    calls = [[fails(f"rg {name} src", "bash: rg: command not found")] for name in NAMES]
    assert lesson(*calls).startswith("`rg … src` failed")


def test_advice_that_reads_as_the_failing_call_is_left_out():
    def turns(name):
        return fails(f"tag add 'A {name}'", "error: invalid label"), works(f"tag add 'a {name}'")

    assert learned(*map(turns, NAMES)) == []


def test_going_on_to_the_next_git_command_is_no_remedy():
    assert advice(fails("git commit -m a", "On branch main\nnothing to commit"), works("git push")) == ""


def test_advice_keeps_the_set_up_that_it_ran_with():
    fixed = "source .venv/bin/activate && python -m pytest"
    assert advice(fails("pytest", "pytest: command not found"), works(fixed)) == f"`{fixed}` works."


def test_the_brackets_that_needed_quotes_are_kept_whatever_else_differs():
    def turns(path):
        return fails(f"git add {path}", f"(eval):1: no matches found: {path}"), works(f"git add '{path}'")

    text = lesson(*map(turns, ["app/[id]/page.tsx", "src/routes/[slug]/load.ts"]))
    assert text == "`git add …/[…]/…` failed with “(eval):1: no matches found: …”. `git add '…/[…]/…'` works."


def test_a_query_shows_the_change_and_no_value_of_one_session():
    def turns(name):
        query = f"select %s from orders where owner = '{name}'"
        failing = "sql", {"query": query % "created"}, "Error: no such column: created", True
        return (
            failing,
            ("sql", {"query": "pragma table_info(t)"}, "ok"),
            ("sql", {"query": query % "placed"}, "ok"),
        )

    assert lesson(*map(turns, ("ann", "bob"))) == (
        """`sql query="select created from orders where owner = '…'"` failed with “Error: no such column: created”."""
        """ `sql query="select placed from orders where owner = '…'"` works."""
    )


def test_each_wrong_column_has_its_own_lesson():
    def turns(wrong, right):
        failing = "sql", {"query": f"select {wrong} from orders"}, f"Error: no such column: {wrong}", True
        return failing, ("sql", {"query": f"select {right} from orders"}, "ok")

    facts = learned(*[turns("created", "placed")] * 3, *[turns("amount", "total")] * 2)
    assert [fact.text.split()[-4] for fact in facts] == ["placed", "total"]


def test_a_change_in_the_middle_of_a_long_query_is_kept():
    query = "select " + ", ".join(f"column_{n}" for n in range(9)) + ", %s, " + ", ".join(f"sum_{n}" for n in range(9))
    turns = ("sql", {"query": query % "amt"}, "no such column: amt", True), ("sql", {"query": query % "total"}, "ok")
    text = lesson(turns, turns)
    assert "column_8, amt, sum_0" in text and "column_8, total, sum_0" in text and "column_0" not in text


def test_a_rejected_parameter_is_named_with_the_one_that_works():
    def turns(word):
        error = (
            "InputValidationError: Grep failed due to the following issue:\nAn unexpected parameter `file` was provided"
        )
        return ("Grep", {"pattern": word, "file": "a"}, error, True), ("Grep", {"pattern": word, "path": "a"}, "1: x")

    text = lesson(*map(turns, NAMES))
    assert text.startswith('`Grep pattern=… file="a"` failed') and text.endswith('`Grep pattern=… path="a"` works.')


def test_a_value_that_never_works_is_named_although_each_session_chose_another():
    def turns(name):
        return ("send", {"to": "*"}, "Error: cannot broadcast", True), ("send", {"to": name}, "ok")

    assert lesson(*map(turns, NAMES)).endswith('It works with another value than `to="*"`.')


def test_a_nested_argument_is_named_by_its_path():
    turns = ("new", {"in": {"team": "A"}}, "Error: no object", True), ("new", {"in": {"team": {"key": "A"}}}, "ok")
    assert advice(*turns) == '`new in.team.key="A"` works.'


def test_a_number_that_was_given_as_text_is_shown_so():
    def turns(number):
        return ("get", {"id": str(number)}, "id must be an integer", True), ("get", {"id": number}, "ok")

    assert lesson(turns(7), turns(8)) == '`get id="…"` failed with “id must be an integer”. `get id=…` works.'


def test_no_run_of_odd_commands_breaks_a_night():
    chance = random.Random(1)
    words = [
        ":",
        ".",
        "…",
        "||",
        "&&",
        ";",
        "|",
        "'",
        '"',
        "''",
        "=",
        "a=",
        "-",
        "--",
        "cd",
        "do",
        "env",
        "x",
        "a/b",
        "`",
    ]

    def command():
        return " ".join(chance.choices(words, k=chance.randint(1, 4)))

    turns = [turn for _ in range(600) for turn in (fails(command(), "error: unknown command x"), works(command()))]
    assert all(fact.sessions >= 2 for fact in learned(turns, turns))
