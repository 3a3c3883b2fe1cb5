"""A note reads the same after people, editors and formatters have been at it, and shows well in a viewer."""

import re
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import Store
from helpers.core.changeset import Changeset
from helpers.core.lines import as_text, format_line
from helpers.core.text import TAG, slug
from helpers.core.types import Change, Evidence, Fact, Grade, Page
from helpers.memory.notes.note import Note

from .making import current, dream, everything, session, snapshot, write
from .released import unpack

NOTE = Path("notes/shop-port.md")
AWKWARD = [
    "The fee rose from $5 to $6.50, then to $1,000 (see `$HOME` and `$PATH`).",
    "Match *.py and __init__.py but not _private or a * b, as snake_case_names do.",
    r"The bin is C:\$Recycle.Bin and the list is items[0] in <main>.",
    "Never run the long migration against the production database on a Friday - wait for 1. Monday or + later.",
    "我们的数据库在孟买运行，每天晚上都会备份到另一个区域，并且保留三十天，之后由运维团队手动删除并记录在案以备审计。",
]


def stored(*texts, action="add", targets=(), day="2026-03-02", **fields):
    fields = {"grade": Grade.SAID, "source": "s", "note": "port"} | fields
    facts = [Fact(as_text(text), "shop", day, **fields) for text in texts]
    store = Store("notes", create=True)
    store.commit(Changeset([Change(action, fact, list(targets)) for fact in facts]))
    return facts


def cited(text, place, link):
    evidence = [Evidence(text, "key", "deal.pdf", place, "document", "")]
    return stored(text, grade=Grade.STATED, source=f"deal.pdf, {place}", link=link, evidence=evidence)[0]


def edit(change):
    write(NOTE, change(NOTE.read_text()))


def facts():
    store = Store("notes")
    store.refresh()
    return store.facts(history=True)


def wrapped(text):
    options = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    return "\n".join(textwrap.fill(line, 34, **options) if line[:2] == "- " else line for line in text.split("\n"))


@given(st.lists(st.sampled_from([*"a1 `[]()<>\\$*_.,", "<span>", "</span>", "http://x/"])).map("".join))
def test_any_fact_reads_back_from_its_file(text):
    fact = Fact(as_text(f"x{text} end"), time="2026-01-01", grade=Grade.SAID, source="s")
    note = Note("a.md", "")
    note.add(format_line(fact))
    assert [back.text for _, back in Note("a.md", note.text).facts()] == [fact.text]


def test_dollars_are_escaped_in_the_file_and_nowhere_else():
    (fact,) = stored("The fee rose from $5 to $6.50.")
    store = Store("notes")
    assert r"from \$5 to <span>\$6.50</span>." in NOTE.read_text()
    assert [found.id for found in store.why("$5 to $6.50")] == [fact.id]
    assert fact.text in store.search("fee")[0].text
    assert fact.text in store.context("shop")


def test_a_new_note_has_a_title_and_a_standard_link_in_the_index():
    stored("The port is 80.")
    assert "\n# Port (shop)\n" in NOTE.read_text()
    assert "](shop-port.md)" in Path("notes/_index.md").read_text()


def test_a_released_note_keeps_its_lines_and_its_ids_when_it_is_touched():
    old = "- It costs $5 or $6. (2026-03-01; said; source s)\n\nSee also: [[b]]\n"
    old += "- Continued in [[b]]: 9 facts, 2026-01-01, on inc, section, l, p\n"
    write(NOTE, f'---\nname: shop-port\ndescription: "x"\nmetadata:\n  project: "shop"\n---\n\n{old}')
    stored("The port is 80.")
    assert facts()[0].id == Fact("It costs $5 or $6.", "shop").id
    assert set(old.splitlines()) <= set(NOTE.read_text().splitlines())


@pytest.mark.parametrize("kind", ["dream", "wiki"])
def test_a_fresh_clone_of_a_released_store_gets_a_clean_index(kind):
    unpack(kind)
    shutil.rmtree("notes/.dream")
    stored("The zip is 1.", note="zip")
    assert "[[" not in Path("notes/_index.md").read_text()


def test_a_documents_fact_cites_it_by_a_short_link():
    cited("The fee is 5 percent.", "p. 4, Section 2.1 Fees", "../my docs/deal.pdf#page=4")
    (label,) = re.findall(r"percent\. \(2026-03-02; \[p\. 4\]\[(\w+)\]\)\n", NOTE.read_text())
    assert f'\n[{label}]: ../my%20docs/deal.pdf#page=4 "deal.pdf"\n' in NOTE.read_text()
    assert [(fact.grade, fact.source) for fact in facts()] == [("stated", "deal.pdf, p. 4")]
    assert TAG.search(NOTE.read_text())


def test_a_short_link_follows_its_fact_into_a_continuation():
    for number in range(40):
        cited(f"Term {number} is {'long ' * 100}.", f"p. {number}", f"deal.pdf#page={number}")
    assert len(Store("notes").notes()) > 2
    assert {fact.source for fact in facts()} == {f"deal.pdf, p. {number}" for number in range(40)}


def test_forgetting_a_fact_takes_its_documents_address():
    Store("notes", create=True).forget(cited("The fee is 5 percent.", "p. 4", "deal.pdf#page=4").id)
    assert "deal.pdf" not in NOTE.read_text()


def test_wrapped_facts_read_as_before_and_can_be_superseded_and_forgotten():
    (old,) = stored("The port of the zanzibar service is 80 in every region.")
    (new,) = stored("The port is 90 in every region now.", action="supersede", targets=[old.id], day="2026-03-03")
    before = facts()
    edit(wrapped)
    assert facts() == before
    stored("The port is 70.", action="supersede", targets=[new.id], day="2026-03-04")
    assert current(Store("notes")) == ["The port is 70."]
    Store("notes").forget(old.id)
    assert b"zanzibar" not in everything("notes")


@pytest.mark.skipif(not shutil.which("prettier"), reason="needs prettier")
@pytest.mark.parametrize("wrap", ["preserve", "always", "never"])
def test_prettier_changes_no_fact_and_the_next_run_leaves_its_work(wrap):
    first, *_ = stored(*AWKWARD)
    stored("The fee is $7 or $8.", action="supersede", targets=[first.id], day="2026-03-05")
    stored("The fee is $9, whatever anyone else says.", action="conflict", targets=[facts()[1].id])
    cited("The price is $44.00 or $46.50 a share.", "p. 4", f"../{'far/' * 20}deal.pdf#page=4")
    page = Page("port", "Ports: " + "and what else runs on them " * 5, "shop", links=["host"])
    Store("notes").commit(Changeset([Change("add", Fact("x", "shop", grade=Grade.SAID, note="host"))], [page]))
    stored("y")
    before = facts(), Store("notes").pages()
    subprocess.run(["prettier", "--write", "--prose-wrap", wrap, "notes/*.md"], check=True, capture_output=True)
    assert (facts(), Store("notes").pages()) == before
    assert Store("notes").commit(Changeset(tidy=True)).diff == ""
    stored("z", note="zone")
    assert len(facts()) == len(before[0]) + 1


BROKEN = {
    "a colon": lambda text: re.sub("description: .*", "description: Shop: our rules", text),
    "an open quote": lambda text: re.sub("description: .*", 'description: "Shop', text),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "a NUL": lambda text: text.replace("About", "\0"),
    "a tab": lambda text: text.replace("  project", "\tproject"),
    "no space": lambda text: text.replace("project: ", "project:"),
    "a blank first line": lambda text: "\n" + text,
    "a line above": lambda text: "Read this first.\n" + text,
    "no opening rule": lambda text: text.removeprefix("---\n"),
    "no closing rule": lambda text: text.replace("\n---\n", "\n"),
    "a short closing rule": lambda text: text.replace("\n---\n", "\n--\n"),
    "a later rule": lambda text: text.replace("\n---\n", "\n") + "\n---\n",
    "conflict markers": lambda text: re.sub("(description: .*)", r"<<<<<<< a\n\1\n=======\n\1\n>>>>>>> b", text),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_broken_front_matter_keeps_a_fact_in_its_project(fault):
    stored("The port is 80.")
    edit(BROKEN[fault])
    stored("The port name is web.")
    assert [(fact.text, fact.project) for fact in facts() if fact.grade] == [
        ("The port is 80.", "shop"),
        ("The port name is web.", "shop"),
    ]


@pytest.mark.parametrize("hidden", ["<!-- {} -->", "<!--\n{}\n-->", "%%\n{}\n%%", "## History\n\n{}"])
def test_a_line_that_is_commented_out_or_moved_under_history_is_not_current_or_relearned(hidden):
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    edit(lambda text: re.sub("- The port.*", lambda line: hidden.format(line[0]), text))
    dream(again=True)
    assert current(Store("notes")) == []


def test_a_line_moved_to_the_end_of_history_is_history_but_an_untagged_one_added_there_is_not():
    old, _ = stored("The port is 80.", "The port name is web.")
    stored("The port is 90.", action="supersede", targets=[old.id], day="2026-03-05")
    line = re.search("- The port name.*\n", NOTE.read_text())[0]
    edit(lambda text: f"{text.replace(line, '')}{line}- Mine.\n")
    assert current(Store("notes")) == ["Mine.", "The port is 90."]


def test_a_stray_byte_changes_no_line_not_even_its_own():
    stored("The café is naïve — 港.")
    write(NOTE, NOTE.read_bytes() + b"- caf\xe9\n- caf\xe8\n")
    stored("The port is 80.")
    assert "The café is naïve — 港." in current(Store("notes"))
    assert NOTE.read_bytes().endswith(b"- caf\xe9\n- caf\xe8\n")
    assert [fault.kind for fault in Store("notes").lint()] == ["not UTF-8"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_does_not_block_the_other_notes():
    write("notes/caf\udce9.md", "- Mine.\n")
    stored("The port is 80.")
    assert current(Store("notes")) == ["The port is 80."]


def test_a_utf16_note_is_left_alone():
    write("notes/port.md", "- Mine.\n".encode("utf-16"))
    Store("notes").commit(Changeset([Change("add", Fact("The port is 80.", grade=Grade.SAID, note="port"))]))
    assert snapshot("notes")["port.md"] == "- Mine.\n".encode("utf-16")
    assert current(Store("notes")) == ["The port is 80."]


def test_a_persons_markup_survives_a_confirmation_and_a_retirement():
    write(NOTE, '---\nmetadata:\n  project: "shop"\n---\n* Use **only** $5. (2026-03-01; said)\n')
    (fact,) = stored("Use **only** $5.")
    stored("Use $6.", action="supersede", targets=[fact.id], day="2026-03-05")
    assert "* Use **only** $5. (2026-03-01; said; confirmed 2026-03-02) — superseded" in NOTE.read_text()


def test_lint_reports_conflict_markers_which_are_not_facts():
    write("notes/_index.md", "- [[a]]\n")
    write("notes/a.md", "<<<<<<< HEAD\n- Blue.\n=======\n- Green.\n>>>>>>> theirs\n")
    assert [fault.kind for fault in Store("notes").lint()] == ["merge conflict markers"]
    assert current(Store("notes")) == ["Blue.", "Green."]


def test_a_link_to_an_attachment_is_dead_only_if_the_file_is_missing():
    write("notes/_index.md", "![[chart.png]] ![[gone.png]]\n")
    write("notes/pictures/chart.png", b"")
    assert [fault.detail for fault in Store("notes").lint()] == ["gone.png"]


@pytest.mark.parametrize("name", ["डेटाबेस", "ฐานข้อมูล", "தரவுத்தளம்"])
def test_a_file_name_keeps_its_vowel_signs(name):
    assert slug(f"{name} ❤️") == name


def test_a_forgotten_fact_with_dollars_leaves_no_copy_of_its_index_line():
    write("notes/MEMORY.md", "# Memory\n")
    (fact,) = stored("The port fee at zanzibar is $5 or $6.")
    Store("notes").forget(fact.id)
    assert b"zanzibar" not in everything("notes")


def test_a_released_fact_that_holds_a_backslash_keeps_its_evidence():
    unpack("dream")
    old = Fact(r"Quote it as \$HOME.", "shop", "2026-03-01", Grade.SAID, source="s")
    write(NOTE, NOTE.read_text().replace("- The port is 90.", f"{format_line(old)}\n- The port is 90."))
    with closing(sqlite3.connect("notes/.dream/memory.db")) as db, db:
        db.create_function("searchable", 1, str)
        row = [old.id, NOTE.name, old.time, format_line(old), old.text]
        db.execute("INSERT INTO facts VALUES(NULL, ?, ?, 'shop', 1, ?, ?, ?)", row)
        db.execute("INSERT INTO evidence VALUES(?, 'the quote', 'k', 's', '', 'person', '', '', 0)", [old.id])
    assert Store("notes").why("Quote it")[0].evidence[0].quote == "the quote"
