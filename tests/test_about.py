"""The titles, dates and parties of SEC filings and earnings releases."""

import pytest

from helpers.sources.documents.about import describe
from helpers.sources.documents.extract import Extract, page

COVER = """UNITED STATES
SECURITIES AND EXCHANGE COMMISSION
FORM 10-K
For the fiscal year ended December 31, 2024
Commission file number 1-2345
"""
REGISTRANT = "Tolvane Inc.\n(Exact name of registrant as specified in its charter)\n"
SYMBOLS = "Title of each class Trading Symbol(s) Name of each exchange\nCommon Stock TLV New York Stock Exchange\n"
SIGNATURES = "The registrant has duly caused this report to be signed on its\nbehalf.\nBy /s/ Ann Lee\nFebruary 7, 2025"
ANNUAL = "Tolvane Inc. Form 10-K For the fiscal year ended December 31, 2024"


def described(*pages, title=""):
    text = "".join(page(f"p. {number}", body) for number, body in enumerate(pages, 1))
    return describe(text, Extract(text, title=title), None)


@pytest.mark.parametrize(
    ("cover", "title"),
    [(REGISTRANT, ANNUAL), ("Tolvane Inc.\nDelaware\n", ANNUAL), (REGISTRANT + SYMBOLS, f"{ANNUAL} (TLV)")],
)
def test_a_report_is_named_by_its_cover_and_dated_by_its_signature(cover, title):
    assert described(COVER + cover, "Business. " * 1000, SIGNATURES) == (title, "2025-02-07", ["Tolvane Inc."])


def test_an_unsigned_report_has_no_date():
    assert described(COVER + REGISTRANT)[1] == ""


@pytest.mark.parametrize(
    ("top", "dateline"),
    [
        ("Page 1 of 15\nExhibit 99.1", "Reno, Nevada, February 8, 2025 – "),
        ("February 8, 2025", "RENO--(BUSINESS WIRE)-- "),
        ("Contact: Ann Lee\nFor Immediate Release: February 8, 2025", ""),
    ],
)
def test_a_release_is_named_by_its_headline(top, dateline):
    text = (
        f"{top}\nTolvane Reports Fourth Quarter and\nFull Year Results\nSales rose\n{dateline}Tolvane (NYSE: TLV) said"
    )
    assert described(text) == ("Tolvane Reports Fourth Quarter and Full Year Results (TLV)", "2025-02-08", ["Tolvane"])


@pytest.mark.parametrize(
    "body",
    [
        "The team reports good results.",
        "We met Tolvane (NYSE: TLV), which reports in May.",
        "Ann reports that the visit went well.\nWe met Tolvane (NYSE: TLV).",
        "Our analyst reports that the visit went well and that we\nshould buy Tolvane (NYSE: TLV).",
    ],
)
def test_other_documents_keep_their_first_line(body):
    assert described(f"Page 1 of 2\nVisit memo\n{body}") == ("Visit memo", "", [])


def test_a_title_may_start_like_a_stamp():
    assert described("May 2, 2024 board minutes\nAll came.")[0] == "May 2, 2024 board minutes"


def test_a_markdown_files_title_has_no_markup():
    assert described('<h1 align="center">Tolvane `API`</h1>\n\n## Logging')[0] == "Tolvane API"
