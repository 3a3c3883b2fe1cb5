"""What people do after the first Run All: decide, undo, change a parameter or a document, and run cells again."""

import shutil
from pathlib import Path

import pytest

from helpers import Dream, Store, Wiki
from helpers.core.errors import DreamError
from helpers.notebook import DREAMING, WIKI

from .making import current, session, write
from .test_notebooks import Reader, checkout, platform, two_projects  # noqa: F401 (fixtures)

# ruff: noqa: F811 (tests name the imported fixtures)
PHASES = "dream.read()", "dream.analyze()", "dream.verify()", "dream.organize()", "dream.apply("
NOT_DONE = "Nothing was done, because this decision was in the cell before"


@pytest.fixture
def reader(two_projects):
    (reader := Reader(DREAMING, **two_projects)).run_all()
    return reader


@pytest.fixture
def reviewer(two_projects):
    (reader := Reader(DREAMING, REVIEW=True, **two_projects)).run_all()
    return reader


def kept():
    return len(current(Store("notes")))


def stops(reader, holding):
    with pytest.raises(DreamError, match="out of date") as caught:
        reader.again(holding)
    return str(caught.value)


# Decisions


def test_changes_are_approved_and_then_undone(reviewer):
    shown = reviewer.decide([1])
    assert ("Kept 1 change." in shown, "Declined 1 change." in shown, kept()) == (True, True, 1)
    shown = reviewer.decide("undo")
    assert ("Undid the review of 20" in shown, "dream undo --redream --store notes" in shown) == (True, True)
    assert kept() == 0


def test_a_waiting_fact_shows_its_quote(reviewer):
    assert "“Never use port 80.” (a" in reviewer.again("setup.decide")
    assert "quote: “Always use tabs.”" in "\n".join(map(str, Store("notes").pending()))


def test_an_undo_that_is_run_again_leaves_the_earlier_night(reader):
    session("in/c.jsonl", "user: Never use port 81.")
    reader.run_all()
    reader.decide("undo")
    assert [NOT_DONE in reader.decide("undo") for _ in range(3)] == [True] * 3
    assert kept() == 2
    reader.decide("")
    reader.decide("undo")
    assert kept() == 0


@pytest.mark.parametrize("leftover", [[1], "approve", "decline"])
def test_a_leftover_decision_does_nothing_in_a_new_kernel(two_projects, leftover):
    reader = Reader(DREAMING, REVIEW=True, **two_projects)
    cells = [cell.replace('decision = ""', f"decision = {leftover!r}") for cell in reader.cells]
    assert NOT_DONE in reader.run(*cells, *cells)
    assert NOT_DONE in reader.decide(leftover)
    assert (kept(), len(Store("notes").pending())) == (0, 2)


def test_a_decision_does_not_cover_what_arrived_after_the_list(reviewer):
    session("in/c.jsonl", "user: Never use port 81.")
    reviewer.again(*PHASES)
    assert NOT_DONE in reviewer.decide([1])
    assert len(Store("notes").pending()) == 3


def test_an_undo_that_cannot_be_done_says_why(reviewer):
    assert "Nothing was undone, because changes are waiting for review" in reviewer.decide("undo")
    Store("notes").forget("tabs")
    reviewer.decide("")
    assert "Nothing was undone, because a forget is final" in reviewer.decide("undo")


def test_the_sample_stops_replaying_after_a_partial_approval():
    (reader := Reader(DREAMING, REVIEW=True)).run_all()
    reader.decide([1, 3])
    assert "recorded with all the changes above applied" in reader.again("ready_for_more")


# Cells that are out of date


@pytest.mark.parametrize("cell", [*PHASES[1:], "show.material", "show.costs", "show.morning"])
def test_the_samples_run_is_not_shown_under_the_readers_own_sources(cell):
    session("in/a.jsonl", "user: Never use port 80.")
    reader = Reader(DREAMING)
    reader.again("notebook.start", "PROMPTS = ", *PHASES)
    reader.run('SOURCES = "in"')
    assert "SOURCES has changed. Run the cells from the set-up cell" in stops(reader, cell)
    reader.again("notebook.start")
    assert "Run the cells from the cell that calls `read()`" in stops(reader, cell)


def test_a_set_up_that_failed_does_not_leave_the_last_one_in_force(reader):
    reader.run("SOURCES = 7")
    with pytest.raises(DreamError, match="SOURCES is a path"):
        reader.again("notebook.start")
    reader.run('SOURCES = "in"')
    assert "set-up cell" in stops(reader, "dream.read()")


def test_a_changed_prompt_needs_a_new_read(reader):
    reader.again("dream.read()")
    reader.run('PROMPTS = {"analyzer": "Be brief."}')
    assert "PROMPTS has changed" in stops(reader, "dream.analyze()")


def test_a_finished_run_does_not_say_that_nothing_was_proposed(reader):
    assert "its run is over" in stops(reader, "dream.analyze()")


def test_an_undo_stops_the_run_that_is_under_way(reader):
    session("in/c.jsonl", "user: Never use port 81.")
    reader.again(*PHASES[:-1])
    Store("notes").undo()
    assert "undone" in stops(reader, "dream.apply(")


@pytest.mark.parametrize("cell", ["dream.apply(", "show.morning"])
def test_a_report_knows_of_an_undo_and_a_forget(reader, cell):
    Store("notes").undo()
    shown = reader.again(cell)
    assert ("its changes have been undone" in shown, "added" in shown) == (True, False)
    Store("notes").forget("tabs")
    assert "forgotten" in stops(reader, cell)


def test_an_earlier_runs_report_says_that_a_later_one_came():
    (reader := Reader(DREAMING)).run_all()
    assert "Another run or an undo has come since" in reader.again("dream.apply(")


def test_the_sample_stops_replaying_after_an_undo_from_elsewhere():
    reader = Reader(DREAMING)
    reader.again("notebook.start", "PROMPTS = ", *PHASES)
    Store(DREAMING.scratch).undo()
    assert "recorded with all the changes above applied" in reader.again("ready_for_more")
    assert "set-up cell" in stops(reader, "dream.analyze()")


def test_an_edited_policy_takes_effect():
    (reader := Reader(DREAMING)).run_all()
    reader.run(reader.cell("class SqlDream").replace('"ARPAY" not in change.fact.text', "False"))
    assert current(Store("scratch/dreaming-agent/own-memory")) == []


def test_the_agents_later_cells_wait_for_its_logs():
    (reader := Reader(DREAMING)).run_all()
    shown = reader.again("notebook.start", "night = ", "tasks[5:8]", "class SqlDream")
    assert shown.count("Skipped until the cell above that calls") == 3


@pytest.mark.parametrize("recipe, cell", [(DREAMING, "dream.analyze()"), (WIKI, "wiki.extract()")])
def test_requests_that_all_failed_are_named(platform, recipe, cell):
    own = session("in/a.jsonl", "user: Never use port 80.") if recipe is DREAMING else write("in/a.txt", "A lease.")
    reader = Reader(recipe, SCHEMA="default", **{recipe.parameter: str(own)})
    platform.faults += [400] * 100
    shown = reader.again("notebook.start", "PROMPTS = ", ".read()", cell)
    assert ("What FAILED" in shown, "No new fact" in shown) == (True, False)


# The morning report


def test_a_reviewed_report_shows_what_was_kept_and_declined_wherever_it_was_decided(reviewer):
    first, second = (one.fact.text for one in Store("notes").pending())
    Store("notes").apply([1])
    text = reviewer.morning_report().text_content()
    review, _, changes = text.partition("Kept 1 change.")[2].partition("Changes")
    assert "1 kept and 1 declined, of 2" in text
    assert review.index(first) < review.index("Declined 1 change.") < review.index(second)
    assert (first in changes, second in changes) == (True, False)


def test_a_report_takes_no_later_review_for_its_own(reviewer):
    Store("notes").apply([])
    session("in/c.jsonl", "user: Never use port 81.")
    Dream("in", store="notes").run(review=True)
    Store("notes").apply()
    shown = reviewer.again("dream.apply(")
    assert ("0 kept and 2 declined" in shown, "Another run" in shown, "port 81" in shown) == (True, True, False)


def test_a_declined_change_is_no_longer_shown_as_proposed(reviewer):
    Store("notes").decline(1)
    shown = reviewer.again("dream.apply(")
    assert ("0 kept and 1 declined, of 2" in shown, "+- " in shown) == (True, False)


def test_the_next_runs_report_says_once_what_was_reviewed(reviewer):
    Store("notes").apply([1])
    first, second = (Dream("in", store="notes").run().decided_before for _ in range(2))
    assert ([one.is_kept for one in first], second) == ([True, False], [])


def test_the_report_has_a_date_and_links_to_the_notes(reader):
    page = reader.morning_report()
    assert f"{reader.shell.user_ns['report'].time:%Y-%m-%d}" in page.text_content()
    assert len(links := page.xpath("//a/@href")) >= 3
    assert all(Path(link).is_file() for link in links)


def test_a_reworded_lesson_is_still_marked_as_made_again():
    (reader := Reader(DREAMING)).run_all()
    for note in Path(DREAMING.scratch).rglob("*mistakes*.md"):
        note.write_text(note.read_text().replace("It works without", "Simply leave out"))
    (row,) = (row.text_content() for row in reader.morning_report().iter("tr") if "Simply" in row.text_content())
    assert row.split()[-1] == "yes"


# The wiki


def test_a_second_run_names_the_documents_and_shows_the_diff(platform):
    for name, days in {"a": 10, "b": 20, "c": 30, "d": 40}.items():
        write(f"in/{name}.txt", f"The notice period is {days} days.")
    (reader := Reader(WIKI, DOCS="in", SCHEMA="default")).run_all()
    write("in/a.txt", "The notice period is 11 days.")
    write("in/e.txt", "The deposit is $50.")
    Path("in/b.txt").unlink()
    Path("in/c.txt").rename("in/f.txt")
    news = ["a.txt | changed", "b.txt | removed", "e.txt | added", "f.txt | renamed from c.txt"]
    reader.again("wiki.read()")  # reading twice loses none of the news
    for shown in (reader.again("wiki.read()"), reader.again("wiki.apply(")):
        assert sorted(line for line in shown.splitlines() if line[1:7] == ".txt |" and line.count("|") == 1) == news
    assert "11 days" in shown
    assert "renamed from c.txt" in reader.morning_report().text_content()
    assert "Since the last run" not in reader.again("wiki.read()")


def test_documents_are_named_again_after_a_failed_run_and_in_a_clone(platform):
    def run(store="wiki"):
        return Wiki("in", store=store, client=platform.client(), schema="default").run().documents

    for name, days in {"a": 10, "b": 20, "c": 30}.items():
        write(f"in/{name}.txt", f"The notice{name} is {days} days.")
    run()
    shutil.copytree("wiki", "clone", ignore=shutil.ignore_patterns(".dream"))
    write("in/a.txt", "The noticea is 11 days.")
    Path("in/b.txt").unlink()
    platform.faults += [400] * 100
    run()
    platform.faults.clear()
    assert run() == run("clone") == {"a.txt": "changed", "b.txt": "removed"}


def test_a_night_pays_for_scores_only_if_the_wiki_changed_and_says_so(platform):
    write("in/lease.txt", "The rent is $900 a month.")
    asked = {"DOCS": "in", "NIGHTLY": True, "QUESTIONS": [{"question": "What is the rent?", "answer": "$900"}]}
    said = [Reader(WIKI, REVIEW=True, **asked).run_all()]
    Store("wiki").apply()
    said += [Reader(WIKI, **asked).run_all() for _ in range(2)]
    assert ["scoring cost another $" in one for one in said] == [False, True, False]


def test_the_scores_say_how_many_were_scored_missed_and_left_out():
    write("in/lease.txt", "The rent is $900 a month.")
    questions = [
        {"question": "What is the rent?", "evidence": "$900 a month"},
        {"question": "What is the deposit?", "answer": "$50", "evidence": "a deposit of $50"},
        {"question": "Who pays?", "answer": "The tenant"},
    ]
    (reader := Reader(WIKI, DOCS="in", QUESTIONS=questions)).run_all()
    shown = reader.again("scores = ")
    assert "Scored 2 of 3 questions." in shown
    assert "What is the deposit? | $50 | wiki, search, both" in shown
    assert "Who pays? | it has no `evidence`" in shown
    assert "Scored 2 of 3 questions." in reader.morning_report().text_content()


def test_scores_of_an_earlier_wiki_are_not_reported():
    (reader := Reader(WIKI)).run_all()
    Store(WIKI.scratch).undo()
    assert "the wiki has changed" in stops(reader, "show.payback")
    assert "The scores are out of date" in reader.morning_report().text_content()


def test_a_document_outside_the_notebooks_folder_shows_its_path(monkeypatch):
    document = write("papers/lease.txt", "The rent is $900 a month.").resolve()
    shutil.copy(document, write("cookbook/near/deposit.txt", ""))
    monkeypatch.chdir("cookbook")
    (reader := Reader(WIKI, DOCS=[str(document.parent), "near"])).run_all()
    shown = reader.again("_overview.md").replace("\\", "")
    assert f"lease.txt ({document})" in shown
    assert "](near/deposit.txt)" in shown
