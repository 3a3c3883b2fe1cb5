"""Both notebooks: through papermill on the recordings, and cell by cell in this process, which needs no kernel."""

import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import lxml.html
import nbformat
import papermill
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import Markdown
from IPython.utils.capture import capture_output

from helpers import Store
from helpers.core.errors import DreamError
from helpers.engines.recorded import key_of
from helpers.notebook import DREAMING, WIKI, typed
from helpers.show.view import set_label

from .fake import Platform
from .making import ROOT, current, everything, model, session, write

FAILED_CHECK = re.compile(r"(?<!command )FAILED:")  # the sample's own commands fail too
both = pytest.mark.parametrize("recipe", [DREAMING, WIKI], ids=["dreaming", "wiki"])


@pytest.fixture(autouse=True)
def checkout():
    """A copy to run in, so that nothing is written to the real one."""
    shutil.copytree(ROOT / "data", "data")
    Path("helpers").symlink_to(ROOT / "helpers")
    yield
    InteractiveShell.clear_instance()
    set_label("")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def committed(recipe):
    return nbformat.read(ROOT / recipe.notebook, as_version=4)


def shown_by(cells):
    outputs = [output for cell in cells for output in cell.outputs]
    return "\n".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)


class Reader:
    """Someone who runs a notebook's cells. `shown` is the text of all that they displayed."""

    def __init__(self, recipe, **parameters):
        self.cells = [cell.source for cell in code_cells(committed(recipe))]
        self.shell, self.shown = InteractiveShell.instance(), ""
        self.run(self.cells.pop(0))
        self.shell.user_ns.update(parameters)

    def run(self, *cells):
        for cell in cells:
            with capture_output() as captured:
                result = self.shell.run_cell(cell)
            self.shown += result.result.data if isinstance(result.result, Markdown) else ""
            self.shown += captured.stdout + captured.stderr
            self.shown += "".join(one.data.get("text/markdown") or one.data["text/plain"] for one in captured.outputs)
            result.raise_error()
        return self.shown

    def run_all(self):
        return self.run(*self.cells)

    def cell(self, holding):
        return next(cell for cell in self.cells if holding in cell)

    def again(self, *holding):
        """Run the cells that hold these texts, and return only what they show."""
        self.shown = ""
        return self.run(*map(self.cell, holding))

    def decide(self, decision):
        self.shown = ""
        return self.run(self.cell("setup.decide").replace('decision = ""', f"decision = {decision!r}"))

    def morning_report(self):
        with capture_output() as captured:
            self.shell.run_cell(self.cells[-1]).raise_error()
        return lxml.html.fromstring(captured.outputs[0].data["text/html"])


def results(recipe):
    return sorted((fact.current, fact.text) for fact in Store(recipe.scratch).facts(history=True))


@pytest.fixture
def platform(monkeypatch):
    """A key and an API, which answers the samples as they were recorded."""
    files = (ROOT / "data/recorded").glob("*.json")
    replies = {key: one["reply"] for file in files for key, one in json.loads(file.read_bytes()).items()}

    def answer(system, prompt, schema):
        key = key_of({"messages": [{"content": prompt}], "output_config": {"format": {"schema": schema or {}}}})
        return replies.get(key) or model(system, prompt, schema)

    class WithTools(Platform):
        def handle(self, request):
            if request.url.path == "/v1/messages" and "tools" in (body := json.loads(request.content)):
                return Platform(lambda *_: replies.get(key_of(body), "0")).handle(request)  # SQLites differ
            return super().handle(request)

    with (platform := WithTools(answer)).serve() as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        yield platform


@both
def test_papermill_gets_the_committed_results_from_the_recordings(recipe, monkeypatch):
    """If this fails after a change to the package, run `make notebooks`, or `make record` for a missing reply."""
    monkeypatch.setenv("TZ", "Pacific/Kiritimati")
    cells = code_cells(papermill.execute_notebook(committed(recipe), None, progress_bar=False))
    assert "no recorded reply" not in shown_by(cells)
    assert shown_by(cells[-2:]) == shown_by(code_cells(committed(recipe))[-2:])


@both
def test_the_committed_outputs_are_of_a_whole_recorded_run(recipe):
    cells = code_cells(committed(recipe))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "RECORDED" in shown_by(cells)
    assert "\x1b" not in shown_by(cells)  # as two progress bars at once leave
    assert "the verifier found" in shown_by(cells)
    assert not FAILED_CHECK.search(shown_by(cells))


@both
@pytest.mark.parametrize("unwanted", [str(ROOT), "/tmp/", "tw_fake", "A prompt has changed"])
def test_the_committed_outputs_hold_nothing_that_they_should_not(recipe, unwanted):
    assert unwanted not in json.dumps(committed(recipe))


@both
def test_running_each_cell_twice_changes_nothing(recipe):
    reader = Reader(recipe)
    reader.run_all()
    once = results(recipe)
    reader.run(*(cell for cell in reader.cells for _ in range(2)))
    assert results(recipe) == once


@both
def test_no_order_of_cells_puts_the_sample_in_a_real_store(recipe):
    own = session("in/a.jsonl", "user: Never use port 80.") if recipe is DREAMING else write("in/a.txt", "A lease.")
    reader, shuffled = Reader(recipe), random.Random(1)
    reader.run_all()
    for sources in ([], [str(own)], []):  # a store with no sources is refused, and the reader carries on
        reader.shell.user_ns.update({recipe.parameter: sources, "STORE": "real"})
        for cell in [reader.cells[0], *shuffled.sample(reader.cells, len(reader.cells))]:
            with suppress(DreamError):
                reader.run(cell)
    assert b"tidewatch" not in everything("real")
    assert b"Quillfern" not in everything("real")


@both
@pytest.mark.parametrize("engine", ["messages", "batch", "managed"])
def test_with_a_key_the_same_cells_run_live(platform, recipe, engine):
    shown = Reader(recipe, ENGINE=engine).run_all()
    assert f"{engine}: sources" in shown
    assert "recorded replies" not in shown
    assert not FAILED_CHECK.search(shown)
    assert platform.leftovers() == []


@both
def test_the_sample_runs_offline(recipe):
    assert "No model ran" in Reader(recipe, ENGINE="offline").run_all()


def test_the_dreaming_notebook_is_short():
    assert len(committed(DREAMING).cells) < 70


def test_the_sql_agent_needs_fewer_queries_with_its_memory():
    compared = re.findall(r"\| right in (\d+) \| right in (\d+)", Reader(DREAMING).run_all())
    assert len(compared) == 3
    assert sum(int(after) for _, after in compared) < sum(int(before) for before, _ in compared)


def test_a_teams_field_and_policy_show_in_the_notes():
    Reader(DREAMING).run_all()
    facts = Store("scratch/dreaming-agent/own-memory").facts()
    assert any(flag.startswith("risk: ") for fact in facts for flag in fact.flags)
    assert "ARPAY" in str(current(Store("scratch/dreaming-agent/memory")))
    assert not any("ARPAY" in fact.text for fact in facts)


@pytest.mark.parametrize("sql", ["ATTACH 'x.db' AS x", "VACUUM INTO 'x.db'", "SELECT nothing"])
def test_the_agents_tool_reports_an_error_and_writes_no_file(sql):
    reader = Reader(DREAMING)
    reader.again("def run_sql")
    assert reader.shell.user_ns["run_sql"](sql)["is_error"]
    assert not Path("x.db").exists()


def small_dream_alone():
    cells = [cell.source for cell in code_cells(committed(DREAMING))]
    first, last = (next(at for at, cell in enumerate(cells) if name in cell) for name in ("def transcript", "try_it"))
    script = write(
        "alone/dream.py", "\n\n".join(["import sys; sys.modules['helpers'] = None", *cells[first : last + 1]])
    )
    return subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout


def test_the_small_dream_runs_alone(platform):
    assert "+- " in small_dream_alone()


def test_the_small_dream_says_in_one_line_that_it_has_no_key():
    assert small_dream_alone() == "The small dream needs a key. Set ANTHROPIC_API_KEY, and run it again.\n"


@pytest.fixture
def two_projects():
    session("in/a.jsonl", "user: Never use port 80.")
    session("in/b.jsonl", "user: Always use tabs.", cwd="/home/ann/blog")
    shutil.rmtree("data")
    return {"SOURCES": "in", "STORE": "notes"}


def test_own_sessions_get_no_word_of_the_sample(two_projects):
    shown = Reader(DREAMING, **two_projects).run_all()
    assert "Store:   notes" in shown
    assert "# Memory of" in shown
    assert "tidewatch" not in shown
    assert "recorded" not in shown


def test_project_chooses_what_is_shown_and_files_nothing(two_projects):
    assert "# Memory of blog" in Reader(DREAMING, PROJECT="blog", **two_projects).run_all()
    assert sorted(Store("notes").projects()) == ["blog", "shop"]


@both
def test_the_sample_can_wait_for_review(recipe):
    assert "Skipped until you have approved" in Reader(recipe, REVIEW=True).run_all()


@pytest.mark.parametrize("questions", ["What is the rent?", ["What is the rent?"], "questions.csv"])
def test_own_documents_answer_own_questions(questions):
    write("in/lease.txt", "The rent is $900 a month.")
    write("questions.csv", "question\nWhat is the rent?\n")
    shutil.rmtree("data")
    shown = Reader(WIKI, DOCS="in", QUESTIONS=questions).run_all()
    assert "The rent is $900 a month." in shown.partition("What is the rent?")[2]


def test_a_second_run_still_knows_what_the_build_cost(platform):
    write("in/lease.txt", "The rent is $900 a month.")
    reader = Reader(WIKI, DOCS="in", QUESTIONS=[{"question": "What is the rent?", "answer": "$900"}])
    reader.run_all()
    reader.shown = ""
    assert "The build cost $" in reader.run_all()


def test_parameters_are_read_as_papermill_passes_them():
    assert typed(REVIEW="false", REFLECT="yes", ROUNDS="2", QUESTION=8050, USER=None) == [False, True, 2, "8050", ""]


def test_a_budget_of_nothing_sends_nothing(platform):
    with pytest.raises(DreamError, match="over the budget"):
        Reader(DREAMING, BUDGET_USD=0).run_all()
    assert platform.requests == []


def test_an_empty_folder_runs_to_the_end():
    Path("in").mkdir()
    assert "no sessions to replay" in Reader(DREAMING, SOURCES="in").run_all()


def test_user_shows_one_end_users_memory():
    chats(maria="Rose", omar="Elm")
    shown = Reader(DREAMING, SOURCES="in", USER="maria", QUESTION="Which street?").run_all()
    recalled = shown.partition("# Memory")[2].partition("The morning report")[0].rpartition("offline: ")[0]
    assert ("Rose" in recalled, "Elm" in recalled) == (True, False)


def test_a_question_that_cannot_be_scored_is_asked():
    write("in/lease.txt", "The rent is $900 a month.")
    shown = Reader(WIKI, DOCS="in", QUESTIONS=[{"question": "What is the rent?", "answer": "$900"}]).run_all()
    assert "The rent is $900 a month." in shown.partition("What is the rent?")[2]


def test_an_empty_wiki_is_not_said_to_pay():
    assert "The wiki pays" not in Reader(WIKI, REVIEW=True).run_all()


def test_a_question_with_no_recording_says_so():
    assert "no recorded reply" in Reader(DREAMING, QUESTION="Which spelling?").run_all()


def test_a_replaced_prompt_without_a_key_gets_a_line(caplog):
    reader = Reader(DREAMING)
    reader.run(reader.cells[0], 'PROMPTS = {"analyzer": "Be brief."}', reader.cell("dream.read()"), "dream.analyze()")
    assert caplog.text.count("recorded with the old one") == 1


def test_recordings_are_refused_for_a_real_store():
    reader = Reader(DREAMING)
    with pytest.raises(DreamError, match="only for the sample"):
        reader.run(reader.cells[0], 'Dream(setup.sources, client=setup.client, store="real")')


@pytest.mark.parametrize(
    "mistake",
    [
        {"STORE": "real"},
        {"SOURCES": "nowhere"},
        {"ENGINE": "x"},
        {"PROJECT": "x"},
        {"PROJECT": ["x"]},
        {"REVIEW": "later"},
        {"INSTRUCTIONS": ["x"]},
    ],
)
def test_a_mistake_gives_one_line(mistake):
    with pytest.raises(DreamError) as caught:
        Reader(DREAMING, **mistake).run_all()
    assert caught.value._render_traceback_() == [f"Stopped: {caught.value}"]


def test_a_platform_store_is_mounted_and_a_hosted_dream_is_shown_as_unchecked(platform, monkeypatch):
    monkeypatch.setattr("helpers.platform.hosted.POLL_SECONDS", 0)
    agent = platform.add_agent()
    past = platform.add_session(agent, "The port is 80.", "ok")
    monkeypatch.setenv("COOKBOOK_STORE_ID", store_id := platform.add_store({}))
    shown = Reader(DREAMING, SOURCES=[agent], HOSTED_DREAM_SESSIONS=[past.id]).run_all()
    assert "The port is 80." in str(platform.stores[store_id].files())
    assert shown.index("no budget cap") < shown.index("UNCHECKED")


def chats(**streets):
    for user, street in streets.items():
        messages = [{"role": "user", "content": f"Always ship to {street} Street."}]
        write(f"in/{user}.json", json.dumps({"user_id": user, "messages": messages}))


def test_an_end_user_is_shown_no_project_that_was_not_named(two_projects):
    chats(maria="Rose")
    reader = Reader(DREAMING, USER="maria", **two_projects)
    assert "Showing user 'maria'" in reader.run_all()
    assert reader.shell.user_ns["project"] == ""


def test_an_unknown_user_is_named():
    chats(maria="Rose")
    assert "no user 'Maria'" in Reader(DREAMING, SOURCES="in", USER="Maria").run_all()


def test_an_id_that_became_a_number_is_refused():
    with pytest.raises(DreamError, match="with -r"):
        typed(USER=7)


def test_a_teams_recipe_does_not_stop_the_recordings(monkeypatch):
    monkeypatch.setenv("COOKBOOK_RECIPE", str(ROOT / "examples/recipe.py"))
    assert "6 of 6 checks passed" in Reader(DREAMING).run_all()


def test_no_budget_stops_the_recordings():
    assert "checks passed" in Reader(DREAMING, BUDGET_USD=0).run_all()


def test_a_question_over_the_budget_gets_the_best_passages(platform):
    write("in/lease.txt", "The rent is $900 a month.")
    Reader(WIKI, DOCS="in").run_all()
    platform.requests.clear()
    questions = [{"question": "What is the rent?", "answer": "$900"}]
    shown = Reader(WIKI, DOCS="in", BUDGET_USD=0, QUESTION="What is the rent?", QUESTIONS=questions).run_all()
    assert "is left of the budget" in shown.partition("No model answered")[2]
    assert platform.requests == []


def test_a_missing_file_of_questions_is_refused_before_the_build(platform):
    with pytest.raises(DreamError, match="no such file"):
        Reader(WIKI, QUESTIONS="gone.csv").run_all()
    assert platform.requests == []


def test_prompts_without_a_name_give_one_line():
    reader = Reader(DREAMING)
    with pytest.raises(DreamError, match="given by name"):
        reader.run(reader.cells[0], 'PROMPTS = "Be brief."', reader.cell("dream.read()"))


def test_a_checks_unknown_project_fails_inside_the_whole_report(two_projects):
    write("checks.yaml", "project: shopp\nabsent: [port 81]")
    reader = Reader(DREAMING, CHECKS="checks.yaml", **two_projects)
    with pytest.raises(DreamError, match="no project 'shopp'"):
        reader.run_all()
    assert "0 of 1 checks passed" in reader.shown.rpartition("applied; ")[2]


def test_a_keyless_wikis_report_says_that_it_was_catalogued():
    write("in/lease.txt", "The rent is $900 a month.")
    reader = Reader(WIKI, DOCS="in")
    reader.run_all()
    assert "catalogue was updated" in reader.shell.ev("show.morning(report, setup.store, []).data")
