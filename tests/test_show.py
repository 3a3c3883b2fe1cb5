"""Displays keep source text as text, and mark what changed."""

import re
from pathlib import Path

import lxml.html
import pandas
import pytest

from helpers import show
from helpers.core.types import Fact
from helpers.memory.journal import diff

HOSTILE = "<img src=x onerror=alert(1)> costs $5 or $6 \x1b[31m DB_PASSWORD=correct-horse-42"


@pytest.fixture(
    params=[
        show.text,
        show.line,
        lambda text: show.table(["A"], [[text]]),
        lambda text: show.table(["A"], [["a"], [text]], most=1),
        lambda text: show.diff(diff({}, {"a": text})),
    ]
)
def shown(request):
    return request.param(HOSTILE)._repr_html_()


@pytest.mark.parametrize("danger", ["<img", "$5", "\x1b", "correct-horse"])
def test_source_text_stays_text(shown, danger):
    assert danger not in shown


def cells_of(view):
    return [" ".join(cell.text_content().split()) for cell in lxml.html.fromstring(view.data).iter("td")]


@pytest.mark.parametrize("value", ["007", "1e5", "NaN", None, 2**70, 0.123456789, "*a* `b` <c> & $d$", "long " * 300])
def test_a_table_shows_a_value_as_it_is(value):
    assert cells_of(show.table(["A"], [[value], [1]])) == [str(value).strip(), "1"]


def test_a_line_break_in_a_cell_is_a_space():
    assert cells_of(show.table(["A"], [["one\ntwo\tthree"]])) == ["one two three"]


def test_a_table_says_what_it_leaves_out_whatever_pandas_options_are():
    with pandas.option_context("display.max_rows", 4, "display.max_colwidth", 8):
        view = show.table(["A"], [["x" * 3000]] * 130, most=10)
    assert cells_of(view) == ["x" * 1999 + "…"] * 110
    assert "and 20 more rows" in view.data


def test_the_changed_words_are_marked():
    view = show.diff(
        diff({"a.md": "- The widest line is 32 characters."}, {"a.md": "- The widest line is 48 characters."})
    )
    assert re.findall(r"<(del|ins) [^>]*>(.*?)<", view.data) == [("del", "32"), ("ins", "48")]


def test_a_long_diff_says_how_much_is_folded():
    view = show.diff(diff({}, {"a.md": "\n".join(f"- fact {n}" for n in range(30))}), most_lines=10)
    assert view.text.endswith("and 20 more lines")
    assert "fact 29" in lxml.html.fromstring(view.data).find(".//details").text_content()


def test_a_removed_line_cannot_pass_for_a_notes_name():
    view = show.diff(diff({"a.md": "-- x\n- stays"}, {"a.md": "++ b.md\n- stays"}))
    assert view.text.splitlines()[:3] == ["a.md", "--- x", "+++ b.md"]


def test_paths_are_given_from_the_notebooks_folder():
    assert show.text(f"See {Path('notes/_index.md').resolve()}").text == "See notes/_index.md"


def test_evidence_is_headed_in_plain_words():
    assert "Fact | State | Evidence" in show.evidence([Fact("The port is 80.", "shop")]).text
