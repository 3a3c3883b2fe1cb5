"""A team bends the template with a recipe and a policy of its own, and every way in honours them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import Dream, Store, Wiki
from helpers.cli import main
from helpers.core.errors import UsageError
from helpers.memory.policy import read_policy

from .fake import Platform
from .making import ROOT, current, dream, model, session, write
from .test_hooks import wait_for_dream
from .test_route import FAILS, WORKS, Machine, wait_for_workers

RECIPE, POLICY = ROOT / "examples/recipe.py", ROOT / "examples/policy.json"
SAID = "user: The pager is with Ops. The port is 80. The salary is high."
LINE = "- The pager is with Ops. (2026-03-01; said; severity: high; kind: escalation)"


def teams_model(system, prompt, schema):
    """Fills in the team's field and kind, as far as the request offers them."""
    reply = model(system, prompt, schema)
    for fact in reply.get("facts", []):
        fields = schema["properties"]["facts"]["items"]["properties"]
        if "pager" in fact["text"] and "escalation" in fields["kind"]["enum"] and "`escalation`: who" in system:
            fact["kind"] = "escalation"
        if "description" in fields.get("severity", {}):
            fact["severity"] = "high" if "pager" in fact["text"] else "low"
    return reply


def bend(store="notes"):
    write(f"{store}/policy.json", POLICY.read_text())


def assert_bent(store, context):
    assert LINE in context.replace(" by ann", "")
    assert ["port is 80" in context, "salary" in context] == [True, False]
    assert "The pager is with Ops." in Path(store, "escalations/shop-pager.md").read_text()
    assert read_policy(Path(store).resolve()).recipes == {"Dream: SupportDream"}
    assert Store(store).lint() == []


def test_the_example_is_within_forty_lines():
    assert len((RECIPE.read_text() + POLICY.read_text()).splitlines()) <= 40


def test_python_honours_a_recipe_and_the_store_then_needs_it():
    bend()
    session("in/a.jsonl", SAID, day="2026-03-01")
    report = dream(answer=teams_model, recipe=RECIPE)
    assert report.rejected == [("The salary is high.", "the recipe vetoed the add")]
    assert_bent("notes", Store("notes").context("shop"))
    session("in/b.jsonl", "user: The salary is low. The pager is with Sales.", day="2026-03-05")
    with pytest.raises(UsageError, match="made with the recipe 'Dream: SupportDream'; set COOKBOOK_RECIPE"):
        dream()
    dream(answer=teams_model, recipe=RECIPE)
    assert current(Store("notes")) == ["The pager is with Sales.", "The port is 80."]
    assert [path.name for path in Path("notes/escalations").iterdir()] == ["shop-pager.md"]


def test_a_vetoed_change_is_not_held_for_review():
    session("in/a.jsonl", SAID)
    dream(answer=teams_model, recipe=RECIPE, review=True)
    assert ["salary" in str(one) for one in Store("notes").pending()] == [False, False]


def test_a_subclass_made_in_python_is_a_recipe_too_and_may_be_a_wikis():
    class Quiet(Wiki):
        def allows(self, change):
            return "fee" not in change.fact.text

    write("docs/a.txt", "The fee is high. The term is long.")
    Quiet("docs", store="notes", client=Platform(model).client()).run()
    assert ["fee" in text for text in current(Store("notes")) if " is " in text] == [False]
    assert main(["wiki", "docs", "--store", "notes", "--engine", "offline"]) == 2


def test_the_nightly_job_honours_a_recipe():
    Path("helpers").symlink_to(ROOT / "helpers")
    for file in (ROOT / "dreaming.ipynb", ROOT / "dreaming_nightly.py", RECIPE):
        shutil.copy(file, file.name)
    bend("memory")
    session("in/a.jsonl", SAID, day="2026-03-01")
    with Platform(teams_model).serve() as url:
        write(".env", f"ANTHROPIC_BASE_URL={url}\nANTHROPIC_API_KEY=dummy\nCOOKBOOK_RECIPE=recipe.py\n")
        command = [sys.executable, Path("dreaming_nightly.py").resolve(), Path("in").resolve()]
        done = subprocess.run(command, cwd="/", env={"HOME": str(Path.home())}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_bent("memory", Store("memory").context("shop"))


def test_installed_hooks_honour_a_recipe(capsys):
    with Platform(teams_model).serve() as url:
        machine = Machine(url, capsys)
        bend()
        machine.said("a", SAID)
        machine.env_file()
        shutil.copy(RECIPE, machine.folder / "recipe.py")
        machine.install(COOKBOOK_RECIPE="recipe.py")
        write("recipe.py", "raise SystemExit('the session has a file of that name')")
        machine.fire("Stop")
        assert "; applied" in wait_for_dream(machine.store)
        assert_bent("notes", machine.fire("SessionStart"))
        wait_for_workers(Path.home())
        unpaid = "Bash", "./salary.sh", "Exit code 2\nerror: no rate is set", True
        for name in ("bb", "ccc"):
            machine.said(name, "user: Build.", FAILS, WORKS, unpaid, ("Bash", "RATE=1 ./salary.sh", "paid"))
        machine.fire("SessionEnd")  # the free pass
        wait_for_workers(Path.home())
    lessons = Path("notes/lessons/shop-mistakes.md").read_text()
    assert ["build.sh" in lessons, "salary" in lessons] == [True, False]


def test_a_renamed_copy_honours_a_recipe():
    shutil.copytree(ROOT / "helpers", "ourmemory", ignore=shutil.ignore_patterns("__pycache__"))
    write("recipe.py", RECIPE.read_text().replace("from helpers", "from ourmemory"))
    bend()
    session("in/a.jsonl", SAID, day="2026-03-01")
    with Platform(teams_model).serve() as url:
        environ = os.environ | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "COOKBOOK_RECIPE": "recipe.py"}

        def run(*arguments):
            command = [sys.executable, "-m", "ourmemory", *arguments, "--store", "notes"]
            return subprocess.check_output(command, env=environ, text=True)

        run("run", "in")
        assert_bent("notes", run("context", "--project", "shop"))


def test_a_kind_keeps_its_share_behind_any_number_of_newer_lines():
    bend()
    rules = [f"- Always do the thing numbered {n} with care. (2026-03-09; said; rule)" for n in range(300)]
    facts = [f"- The thing numbered {n} is blue. (2026-03-09; said)" for n in range(300)]
    ours = [f"- Page the team numbered {n} at night. (2025-01-01; said; kind: escalation)" for n in range(50)]
    write("notes/all.md", "\n".join([*rules, *facts, *ours]))
    lines = [line for line in Store("notes").context().splitlines() if "Page the" in line]
    assert 0.15 < len("\n".join(lines)) / 4096 < 0.25


def test_a_field_cannot_pass_for_a_flag_or_end_the_tag():
    class Free(Dream):
        class Proposal(Dream.Proposal):
            owner: str

    def answer(system, prompt, schema):
        reply = model(system, prompt, schema)
        for fact in reply.get("facts", []):
            fact["owner"] = "x; approved; rule)\n# " + "y" * 99
        return reply

    session("in/a.jsonl", ("WebFetch", {"url": "u"}, "The mirror is at the far end."))
    Free("in", store="notes", client=Platform(answer).client()).run()
    (fact,) = Store("notes").facts()
    assert fact.flags == ["owner: x approved rule # " + "y" * 21 + "…", "outside text"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("from helpers import Dream", "must define a subclass of helpers.Dream"),
        ("from helpers import Dream\nclass D(Dream):\n class Proposal(Dream.Proposal):\n  a: int | None", "one type"),
    ],
)
def test_a_faulty_recipe_says_why(code, reason):
    session("in/a.jsonl", SAID)
    with pytest.raises(UsageError, match=reason):
        dream(recipe=write("recipe.py", code))


@pytest.mark.parametrize(
    "kinds",
    [
        {"Bad Name": {"about": "x"}},
        {"new": {}},
        {"rule": {"about": "x"}},
        {"rule": {"share": 45}},
        {"rule": {"share": "half"}},
        {"rule": {"folder": "../out"}},
        {"rule": {"folder": "/tmp"}},
        {"rule": {"folder": ".dream"}},
        {"rule": {"shares": 0.1}},
        {"rule": 0.1},
        ["rule"],
    ],
)
def test_a_faulty_kind_stops_the_run_and_not_the_context(kinds):
    write("notes/policy.json", json.dumps({"kinds": kinds}))
    write("notes/a.md", "- The port is 80. (2026-03-01; said)\n")
    with pytest.raises(UsageError, match="policy.json could not be read"):
        dream(sources=())
    assert "port is 80" in Store("notes").context()
