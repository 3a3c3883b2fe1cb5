"""Each format's reader, on small files made here and, where they are present, on real filings."""

import io
import json
import sys
import zipfile
import zlib
from datetime import datetime
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.core.text import normalise
from helpers.sources.documents import read_document
from helpers.sources.documents.extract import Kind
from helpers.sources.documents.layout import write_lines
from helpers.sources.documents.passages import cut
from helpers.sources.documents.tables import Cell

ROOT = Path(__file__).parent.parent
REAL = ROOT.parent / "shared/data/documents"
real = pytest.mark.skipif(not REAL.exists(), reason="needs the real documents")
PROSE = "The Company shall keep proper books and records of all its dealings. "


@pytest.fixture
def problems():
    return []


@pytest.fixture
def read(tmp_path, problems, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)  # as if the OCR extra were not installed

    def read(name, content):
        path = tmp_path / name
        if hasattr(content, "save"):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_document(path, problems))

    return read


def text(source):
    return "\n".join(passage.text for passage in source.passages)


def find(source, words):
    return next(passage for passage in source.passages if words in passage.text)


def pdf(*pages, trailer=b"", catalog=b"", entries=b""):
    """A page is a list of lines, None for a scan, or a ready content stream."""
    objects = [b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog, b""]
    for page in pages:
        if page is None:
            page = b"600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        elif isinstance(page, list):
            page = ("BT /F 6 Tf 8 TL 20 780 Td " + " ".join(f"({line}) '" for line in page) + " ET").encode()
        packed = zlib.compress(page, 1)
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(packed), packed))
        font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>" + entries
        objects.append(b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R%s>>" % (len(objects), font))
    kids = b" ".join(b"%d 0 R" % (4 + 2 * at) for at in range(len(pages)))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R" + trailer + b">>\n%%EOF"


def test_a_contract_is_cut_at_run_in_headings_and_definitions(read):
    contract = (
        "Exhibit 2.1\n\nSUPPLY AGREEMENT\n\nContents: Section 1.1 Terms 1 Section 5.3 No Solicitation 2\n\n"
        "This Supply Agreement (this “Agreement”) is made as of the 3rd day of June, 2024, between Ash, Inc., a Utah "
        "corporation (“Buyer”), and Elm LLC (“Seller”). Section 1.1 Terms. “Price” means $5.00. “Term” means a year, "
        f"subject to Section 5.3. Section 5.3 No Solicitation. (a) {PROSE * 15}(b) {PROSE * 15}"
    )
    (source,) = read("a.txt", contract)
    assert (source.title, source.date, source.parties) == ("SUPPLY AGREEMENT", "2024-06-03", ["Ash, Inc.", "Elm LLC"])
    assert "".join(passage.text for passage in source.passages) == contract
    assert [passage.place for passage in source.passages] == [
        "opening",
        "Section 1.1 Terms › “Price”",
        "Section 1.1 Terms › “Term”",
        *["Section 5.3 No Solicitation"] * 2,
    ]
    assert source.passages[-1].text.startswith("(b) ")
    assert {(p.speaker, p.name, p.time) for p in source.passages} == {("document", "SUPPLY AGREEMENT", "2024-06-03")}


LINES = ["Section 1.1 Price. ", "ARTICLE II\n", "“Fee” means x. ", "Sales 1,200 (300)\n", "2024 2023\n", "\n", "# A\n"]
LINES += ["| a | 1 |\n", "| --- | --- |\n", "(in millions)\n", "Net Sales\n", PROSE * 9, "x" * 1700, "Tax 1 2\n" * 99]


@settings(deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(LINES), max_size=40).map("".join))
def test_no_text_is_lost_and_no_passage_is_too_long(typed):
    assert "".join(body for _, body in cut(typed, Kind.VERBATIM, "")) == typed
    for kind in Kind.VERBATIM, Kind.LINES, Kind.MARKDOWN:
        bodies = [body for _, body in cut(typed, kind, "")]
        assert all(len(body) <= 4000 for body in bodies)
        remaining = iter("".join(bodies))
        assert all(character in remaining for character in "".join(typed.split()))


@pytest.mark.parametrize(
    ("line", "date"),
    [
        ("Date: 03/04/2024", ""),
        ("Date: 23/04/2024", "2024-04-23"),
        ("**Date:** 4 March 2024", "2024-03-04"),
        ("OSLO, May 2, 2024 -- Ash said so.", "2024-05-02"),
        ("Dated as of September 15, 2021", "2021-09-15"),
        ("This Agreement, dated as of September 15, 2021, is between Ash and Elm.", "2021-09-15"),
        ('This Lease (the "Lease"), dated as of September 15, 2021, is between Ash and Elm.', "2021-09-15"),
        ("Supply Agreement dated as of September 15, 2021 between Ash and Elm.", "2021-09-15"),
        ("This Amendment to the Lease dated as of May 2, 2020 is made as of June 3, 2021.", "2021-06-03"),
        ("This memo reviews the lease dated as of May 2, 2020.", ""),
        ("We refer to your letter dated May 2, 2024.", ""),
    ],
)
def test_a_date_is_stated_or_absent(read, line, date):
    assert read("a.md", f"# Memo\n\n{line}\n")[0].date == date


def test_markdown_places_follow_headings_but_not_code(read):
    (source,) = read("a.md", f"# Guide\n\n## Setup\n\n### Linux\n\n```\n# not a heading\n```\n{PROSE}")
    assert (source.title, [passage.place for passage in source.passages]) == ("Guide", ["Setup › Linux"])


def test_a_secret_longer_than_a_passage_is_redacted(read):
    key = "-----BEGIN PRIVATE KEY-----\n" + ("QUJD" * 16 + "\n") * 80 + "-----END PRIVATE KEY-----"
    (source,) = read("a.txt", f"Login password: hunter2x9\n\n{key}\n")
    assert "QUJD" not in text(source)
    assert "hunter2x9" not in text(source) + source.title


def test_html_figures_keep_their_year_sign_and_unit_when_a_table_is_split(read):
    row = "<tr><td>Line {}<td>$<td>(7,081<td>)<td><td>$<td>12<td><td>(4<td>)%</tr>"
    (source,) = read(
        "a.htm",
        "<style>.x {display: none}</style><ix:header>unseen</ix:header><p style='DISPLAY:none'>unseen</p>"
        "<p class=x>unseen</p><h2>Results</h2><p>Up 5<sup>1</sup></p><p>(In millions)</p><table>"
        "<tr><td rowspan=2><td colspan=7>Year<td colspan=2 rowspan=2>Change"
        f"<tr><td colspan=3>2024<td><td colspan=3>2023{''.join(map(row.format, range(120)))}</table>",
    )
    assert len(source.passages) > 2
    assert "unseen" not in text(source)
    assert "Up 5^1" in text(source)
    assert all("(In millions)\n\n|  | Year 2024 | Year 2023 | Change |" in p.text for p in source.passages)
    assert "| Line 119 | $(7,081) | $12 | (4)% |" in source.passages[-1].text


def test_a_row_of_words_is_not_taken_for_a_header(read):
    rows = "<tr><td><td>2024<td>2023<tr><td>Sales<td>1.2 billion<td>1.1 billion<tr><td>Staff<td>40<td>30"
    assert "| Sales | 1.2 billion | 1.1 billion |" in text(read("a.html", f"<table>{rows}</table>")[0])


CSV = 'Name,City,Sales\nZoë Müller,Besançon,"1,200"\nRenée Côté,Montréal,-7\n'
TABLE = (
    "| Name | City | Sales |\n| --- | --- | --- |\n| Zoë Müller | Besançon | 1,200 |\n| Renée Côté | Montréal | -7 |"
)


@pytest.mark.parametrize(
    "data",
    [
        *(CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CSV.replace("\n", "\r\n,,\r\n\r\n"),
        *(CSV.replace(",", mark).replace(f'"1{mark}200"', "1,200") for mark in ";\t"),
        "sep=,\n" + CSV,
    ],
)
def test_csv_as_people_save_it(read, data):
    assert text(read("a.csv", data)[0]) == TABLE


def test_csv_title_rows_become_the_caption(read):
    (source,) = read("a.csv", f"Sales report,,\nSource,Finance\n\n{CSV}")
    assert (source.title, text(source)) == ("Sales report", f"Sales report\nSource Finance\n{TABLE}")


def test_pdf_pages_headings_tables_and_scans(read, problems):
    table = ["Statements of Income", "$ in millions", "2024 2023", *(f"Product line {n} 1,200 (35)" for n in range(90))]
    (source,) = read("a.pdf", pdf(["Section 2.1 Price. The price is $5."], None, ["It is due at once."], table))
    assert find(source, "due at once").place == "p. 3 › Section 2.1 Price"
    last = find(source, "line 89 1,200 (35)")
    assert last.text.startswith("Statements of Income\n$ in millions\n2024 2023\n")
    assert "line 0 " not in last.text
    assert problems == ['scanned pages or large pictures were not read: 2; for OCR, run pip install ".[ocr]"']


def test_docx(read):
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 2)
    document.add_paragraph(PROSE).add_run("unseen").font.hidden = True
    for cell, value in zip(document.add_table(2, 2)._cells, ["Grade", "Days", "A", "25"], strict=True):
        cell.text = value
    (source,) = read("a.docx", document)
    assert (source.title, find(source, "| A | 25 |").place) == ("Handbook", "Leave")
    assert "unseen" not in text(source)


def test_xlsx_keeps_the_meaning_of_formats_and_merged_periods(read, problems):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [None, "FY24"], ["Unit", "Margin", "Closed", "Cost"], ["East", 0.073, datetime(2024, 3, 4), -1200.5]:
        sheet.append(row)
    sheet.merge_cells("B1:D1")
    sheet["B3"].number_format, sheet["D3"].number_format, sheet["A4"] = "0.0%", '"$"#,##0', "=B3*2"
    (passage,) = read("a.xlsx", book)[0].passages
    assert passage.place == "sheet Sheet"
    assert passage.text.splitlines()[::2] == [
        "| Unit | FY24 Margin | FY24 Closed | FY24 Cost |",
        "| East | 7.3% | 2024-03-04 | -$1,201 |",
    ]
    assert "no saved value" in problems[0]


@pytest.mark.parametrize(("style", "shown"), [("#,##0,", "2,500"), ('0.0,,"M"', "2.5M"), ("#,##0", "2,500,000")])
def test_xlsx_figures_scaled_by_their_format_match_the_caption(read, style, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 2_500_000).number_format = style
    assert text(read("a.xlsx", book)[0]) == shown


def test_a_period_typed_over_one_column_covers_its_group(read):
    (source,) = read("a.csv", ",2024,,2023,\nUnit,Sales,Cost,Sales,Cost\nEast,1,2,3,4\n")
    assert text(source).startswith("| Unit | 2024 Sales | 2024 Cost | 2023 Sales | 2023 Cost |")


def test_pptx(read):
    import pptx
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = pptx.Presentation()
    for title in "Board Deck", "Growth":
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    chart = CategoryChartData()
    chart.categories = ["Q1", "Q2"]
    chart.add_series("Sales", [1.5, 2.5])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, chart)
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "In a cell"
    slide.notes_slide.notes_text_frame.text = "Unaudited."
    (source,) = read("a.pptx", deck)
    assert (source.title, find(source, "| Q2 | 2.5 |").place) == ("Board Deck", "slide 2 › Growth")
    assert "Notes: Unaudited." in text(source)
    assert "In a cell" in text(source)


def test_slides_keep_their_numbers_and_reading_order_without_the_hidden_one(read, problems):
    import pptx

    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(3)]
    slides[0].shapes.add_textbox(0, 0, 9, 9).text = "Draft."
    slides[0].element.set("show", "0")
    slides[2].shapes.add_textbox(0, 500, 9, 9).text = "Below."
    slides[2].shapes.add_textbox(0, 100, 9, 9).text = "Above."
    (passage,) = read("a.pptx", deck)[0].passages
    assert (passage.place, passage.text) == ("slide 3", "Above.\n\nBelow.")
    assert problems == ["the hidden slide 1 was not read"]


def test_a_scatter_chart_gives_its_points(read):
    import pptx
    from pptx.chart.data import XyChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck, chart = pptx.Presentation(), XyChartData()
    chart.add_series("Cost").add_data_point(0.5, 2.5)
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, chart)
    assert "| 0.5 | 2.5 |" in text(read("a.pptx", deck)[0])


def test_an_email_and_each_attachment_are_sources(read, problems):
    message, forwarded = EmailMessage(), EmailMessage()
    message["From"], message["To"], message["Subject"] = "Ann Lee <ann@a.example>", "bo@b.example", "Terms"
    message["Date"], forwarded["Subject"] = "Mon, 17 Mar 2025 23:30:00 -0500", "Earlier"
    message.set_content("See attached.")
    forwarded.set_content("An older note.")
    for name, data in ("../part.pdf", pdf(["The fee is $9."])), ("bad.docx", b"junk"):
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(forwarded)
    mail, part, older = read("m.eml", message.as_bytes())
    assert (mail.title, mail.date, mail.parties) == ("Terms", "2025-03-17", ["Ann Lee", "bo@b.example"])
    assert (part.name, text(part), older.title) == ("m.eml/part.pdf", "The fee is $9.", "Earlier")
    assert len(problems) == 1
    assert problems[0].startswith("m.eml/bad.docx: corrupt")


def test_a_submission_gives_a_source_for_each_document(read, problems):
    import binascii

    data = pdf(["A slide."])
    encoded = b"".join(binascii.b2a_uu(data[at : at + 45]) for at in range(0, len(data), 45)).decode()
    parts = [
        ("8-K", "main.htm", "<XBRL><html><p>We signed.</p></html></XBRL>"),
        ("EX-99", "deck.pdf", f"<PDF>\nbegin 644 deck.pdf\n{encoded}\nend\n</PDF>"),
        ("GRAPHIC", "logo.jpg", "begin 644"),
    ]
    main, deck = read(
        "f.txt",
        "<SEC-DOCUMENT>\nFILED AS OF DATE:\t20240513\nCOMPANY CONFORMED NAME:\tASH INC\n"
        + "".join("<DOCUMENT>\n<TYPE>{}\n<FILENAME>{}\n<TEXT>\n{}\n</TEXT>\n</DOCUMENT>\n".format(*p) for p in parts),
    )
    assert (main.name, main.date, main.parties, text(main)) == (
        "f.txt/main.htm",
        "2024-05-13",
        ["ASH INC"],
        "We signed.",
    )
    assert (text(deck), problems) == ("A slide.", [])


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(51_000_000))
    return file.getvalue()


LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/ID[<00><00>]" % (b"11" * 32, b"22" * 32)


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.bin", lambda: b"x", "unknown"),
        ("a.pdf", lambda: b"", "empty"),
        ("a.txt", lambda: b" \n", "empty"),
        ("a.csv", lambda: b",,\n,,\n", "empty"),
        ("a.html", lambda: b"<script>x()</script>", "empty"),
        ("a.txt", lambda: bytes(range(256)) * 9, "corrupt"),
        ("a.pdf", lambda: b"%PDF-1.4 junk", "corrupt"),
        ("a.xlsx", lambda: b"PK junk", "corrupt"),
        ("a.pdf", lambda: pdf(None), "scanned"),
        ("a.pdf", lambda: pdf(["x"], trailer=LOCK), "password"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
        ("a.xlsx", lambda: (SAVED / "locked.xlsx").read_bytes(), "password"),
        ("a.zip", lambda: b"PK junk", "corrupt"),
        ("a.doc", lambda: b"junk", "corrupt"),
        ("a.xls", lambda: b"junk", "corrupt"),
        ("a.odt", lambda: b"junk", "corrupt"),
        ("a.epub", lambda: b"junk", "corrupt"),
        ("a.msg", lambda: b"junk", "corrupt"),
        ("a.docx", bomb, "oversized"),
        ("a.pdf", lambda: pdf(b" " * 51_000_000), "oversized"),
    ],
)
def test_unreadable_files_are_refused_with_the_reason(read, name, make, reason):
    with pytest.raises(ValueError, match=reason):
        read(name, make())


def test_the_sample_holds_every_quote_of_its_answer_key():
    sources = [source for path in ROOT.glob("data/dataroom*/*") for source in read_document(path, [])]
    assert all(source.date and "Synthetic" in text(source) for source in sources)
    passages = [normalise(passage.text) for source in sources for passage in source.passages]
    for question in json.loads((ROOT / "data/dataroom-questions.json").read_bytes()):
        assert all(any(quote in passage for passage in passages) for quote in question["evidence"])


@real
def test_real_agreements_are_covered_verbatim():
    for path in (REAL / "maud/corpus/maud").iterdir():
        (source,) = read_document(path, [])
        assert "".join(passage.text for passage in source.passages) == path.read_text("utf-8-sig")
        assert source.date
        assert len(source.parties) >= 3
        assert len({p.place for p in source.passages}) > 100


@real
@pytest.mark.parametrize(
    ("name", "row", "header"),
    [
        ("edgar-html/apple/aapl-10-k-2024-11-01.html", "| Japan | 25,052 | 3% | 24,257 | (7)% |", "| 2024 | Change |"),
        ("financebench/pdfs/BESTBUY_2023_10K.pdf", "Interest paid $ 31", "$ in millions\nFiscal Years Ended January"),
        ("office/Financial_Report.xlsx", "| Net sales | $ 95,359 |", "| 3 Months Ended Mar. 29, 2025 |"),
        ("office/2023-half-year-analyses-by-segment.xlsx", "| Zone NA | 12,138 |", "| January–June 2022 Sales (a) |"),
    ],
)
def test_real_figures_stay_under_their_periods(name, row, header):
    assert header in find(next(read_document(REAL / name, [])), row).text


def text_of(path):
    return [passage.text for source in read_document(path, []) for passage in source.passages]


def test_a_second_table_in_a_file_keeps_its_own_headers(tmp_path):
    rows = "".join(f"Supplier number {n},{n + 5}\n" for n in range(200))
    (path := tmp_path / "two.csv").write_text(f"Customer,Revenue 2023\nAcme,10\nBolt,20\n\nSupplier,Cost 2024\n{rows}")
    last = text_of(path)[-1]
    assert "| Supplier | Cost 2024 |" in last
    assert "Revenue" not in last
    assert "| 204 |" in last


def test_word_keeps_a_footnote_mark_and_a_struck_figure_out_of_the_figure(tmp_path):
    paragraph = (document := docx.Document()).add_paragraph("The fee is $120")
    paragraph.add_run("1").font.superscript = True
    paragraph.add_run(" and the price ")
    paragraph.add_run("$24").font.strike = True
    paragraph.add_run("$26.")
    document.save(path := tmp_path / "a.docx")
    assert text_of(path) == ["The fee is $120^1 and the price $26."]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (12, '"$"#,##0"m"', "$12m"),
        (1200, '#,##0 "CHF"', "1,200 CHF"),
        (12_500_000, '0.0,,"M"', "12.5M"),
        (-5, '_("$"* #,##0_);_("$"* \\(#,##0\\)', "$(5)"),
        (-5, "#,##0.00;[Red]#,##0.00", "-5.00"),
        (-5, "General;[Red]General", "-5"),
        (-5, "[$€-407]0_);[Red][$€-407]0_)", "-€5"),
        (7, "[$€-407]#,##0", "€7"),
        (7, "General", "7"),
        (2139, "00000", "02139"),
        (21391234, "00000\\-0000", "02139-1234"),
        (42, '"INV-"0000', "INV-0042"),
        (6175550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(617) 555-0100"),
        (5000, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "5.0K"),
        (0.07349, "0.0%", "7.3%"),
        (2.5, '0.0"x"', "2.5x"),
        (3, 'General" kg"', "3 kg"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
    ],
)
def test_a_cells_unit_comes_from_its_format(tmp_path, value, style, shown):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["Item", "Amount"])
    sheet.append(["Sales", value])
    sheet["B2"].number_format = style
    book.save(path := tmp_path / "a.xlsx")
    assert f"| Sales | {shown} |" in text_of(path)[0]


# PDF

FOOTER = b" BT /F 6 Tf 20 20 Td (%s) Tj ET" % (b"Confidential, and not to be copied. " * 4)
SCAN = b"q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
GAPPED = [["Unit", "2022", "2023", "2024"], ["East", "1,200", "", "1,450"], ["West", "", "310", "(42)"]]
GAPPED_TABLE = (
    "| Unit | 2022 | 2023 | 2024 |\n| --- | --- | --- | --- |\n| East | 1,200 |  | 1,450 |\n| West |  | 310 | (42) |"
)


def printed(rows, pitch=80, to_the_right=False):
    """A page's content with each cell set on its own, as typesetters do."""
    content = ""
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            shift = 60 - 5.5 * len(cell) if to_the_right and across and down else 0
            content += f"BT /F 10 Tf {50 + pitch * across + shift} {500 - 14 * down} Td ({cell}) Tj ET "
    return content.encode()


@pytest.mark.parametrize(
    "page",
    [
        pdf(printed(GAPPED)),
        pdf(printed(GAPPED, pitch=38)),
        pdf(printed(GAPPED, to_the_right=True)),
        pdf(b"0 1 -1 0 600 0 cm " + printed(GAPPED), entries=b"/Rotate 90"),
        pdf(b"0 1 -1 0 600 0 cm " + printed(GAPPED)),
        pdf(b"0 -1 1 0 0 800 cm " + printed(GAPPED), entries=b"/Rotate 270"),
    ],
    ids=["plain", "tight", "figures to the right", "landscape", "sideways", "turned back"],
)
def test_blank_cells_of_a_pdf_table_keep_their_columns(read, page):
    assert text(read("a.pdf", page)[0]) == GAPPED_TABLE


CELLS = st.tuples(
    st.integers(1, 90), st.integers(1, 90), st.sampled_from(["Net sales", "2024", "1,200", "$", "-", "x"])
)


@settings(deadline=None, database=None, derandomize=True, max_examples=300)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=5), max_size=8))
def test_no_layout_of_a_page_loses_a_figure(page):
    lines = []
    for cells in page:
        row, end = [], 0
        for gap, width, words in cells:
            row.append(Cell(end + gap, end + gap + width, words.replace("200", f"{len(lines)}{len(row)}0")))
            end = row[-1].end
        lines.append(row)
    written = write_lines(lines)
    assert [cell.text for row in lines for cell in row if cell.text not in written] == []


def test_a_wholly_blank_pdf_column_is_kept(read):
    rows = [GAPPED[0], ["East", "", "1", "2"], ["West", "", "3", "4"]]
    assert "| West |  | 3 | 4 |" in text(read("a.pdf", pdf(printed(rows)))[0])


def test_a_full_pdf_table_stays_as_typed(read):
    rows = [["Unit", "2023", "2024"], ["East", "1", "2"], ["West", "3", "4"]]
    assert text(read("a.pdf", pdf(printed(rows)))[0]) == "Unit 2023 2024\nEast 1 2\nWest 3 4"


@pytest.mark.parametrize("second", [GAPPED[1:], GAPPED])
def test_a_table_that_runs_on_to_the_next_page_keeps_its_unit_and_header(read, second):
    (source,) = read("a.pdf", pdf(printed([["(in thousands)"], *GAPPED]), printed(second)))
    assert (source.passages[-1].place, source.passages[-1].text) == ("p. 2", f"(in thousands)\n{GAPPED_TABLE}")


def test_a_scan_with_a_text_footer_is_refused_with_the_install_command(read):
    with pytest.raises(ValueError, match=r"scanned.*pip install .*ocr"):
        read("a.pdf", pdf(SCAN + FOOTER))


def test_a_scan_with_a_text_layer_is_no_loss(read, problems):
    read("a.pdf", pdf(SCAN + b" 3 Tr " + printed([[PROSE]] * 5)))
    assert problems == []


def test_ocr_reads_a_scanned_table_and_marks_it(tmp_path, problems):
    pytest.importorskip("rapidocr")
    import pypdfium2

    picture = pypdfium2.PdfDocument(pdf(printed(GAPPED)))[0].render(scale=2).to_pil().convert("L")
    scan = b"q 600 0 0 800 0 0 cm BI /W %d /H %d /BPC 8 /CS /G ID %s EI Q" % (*picture.size, picture.tobytes())
    (tmp_path / "a.pdf").write_bytes(pdf(scan + FOOTER))
    (source,) = read_document(tmp_path / "a.pdf", problems)
    assert (source.passages[-1].place, source.passages[-1].text) == ("p. 1 (OCR)", GAPPED_TABLE)
    assert problems == ["pages were read by OCR, which can misread figures: 1"]


@pytest.mark.parametrize("catalog", [b"/AcroForm<</Fields[]>>", b""])
def test_a_filled_form_field_is_read_with_its_printed_label(read, catalog):
    field = b"/Annots[<</Subtype/Widget/FT/Tx/T(Text1)/V(1,840 EUR)/Rect[120 495 220 512]>>]"
    (source,) = read("a.pdf", pdf(printed([["Annual fee:"]]), catalog=catalog, entries=field))
    assert text(source).endswith("Form field Text1, beside “Annual fee”: 1,840 EUR")


def test_a_note_on_a_pdf_page_is_read_as_a_comment(read):
    note = b"/Annots[<</Subtype/Text/Contents(Too high)/Rect[0 0 9 9]>>]"
    assert text(read("a.pdf", pdf(["The fee is $9."], entries=note))[0]) == "The fee is $9.\n[comment: Too high]"


# Word

NAMESPACES = nsdecls("w", "m") + ' xmlns:v="urn:schemas-microsoft-com:vml"'


def run(words, tag="t"):
    return f'<w:r><w:{tag} xml:space="preserve">{words}</w:{tag}></w:r>'


def word(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {NAMESPACES}>{paragraph}</w:p>"))
    return document


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        (f"<w:ins>{run('no')}</w:ins><w:ins>{run('t')}</w:ins>", "[pending insertion: not]"),
        (f"<w:del>{run('not', 'delText')}</w:del>", "[pending deletion: not]"),
        (f"<w:ins><w:del>{run('not', 'delText')}</w:del></w:ins>", "[pending deletion: not]"),
        (f"<w:moveTo>{run('not')}</w:moveTo>", "[pending move to here: not]"),
        (f"<w:moveFrom>{run('not')}</w:moveFrom>", "[pending move from here]"),
        (f"<w:r><w:ruby><w:rt>{run('こうべ')}</w:rt><w:rubyBase>{run('神戸')}</w:rubyBase></w:ruby></w:r>", "神戸"),
        ("<m:oMath><m:r><m:t>0.75%</m:t></m:r></m:oMath>", "0.75%"),
        ("<m:oMath><w:ins><m:r><m:t>9</m:t></m:r></w:ins></m:oMath>", "[pending insertion: 9]"),
        (f"<w:sdt><w:sdtContent>{run('Ash')}</w:sdtContent></w:sdt>", "Ash"),
    ],
)
def test_word_markup_within_a_sentence(read, markup, words):
    assert text(read("a.docx", word(run("Say ") + markup + run(" now.")))[0]) == f"Say {words} now."


def test_every_passage_of_a_long_insertion_says_that_it_is_pending(read):
    (source,) = read("a.docx", word(f"<w:ins>{run(PROSE * 80)}</w:ins>"))
    assert ["[pending insertion: " in passage.text for passage in source.passages] == [True] * 5


def test_a_text_box_is_read_once(read):
    box = f"<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p>{run('Berth 12')}</w:p></w:txbxContent>"
    assert text(read("a.docx", word(box + "</v:textbox></v:shape></w:pict></w:r>"))[0]) == "Berth 12"


def test_word_clause_numbers_are_as_printed(read):
    def clause(level, words):
        return f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr></w:pPr>{run(words)}'

    document = word(clause(0, "rent"), clause(1, "due"), clause(2, "cash"), run("or"), clause(2, "card"))
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{shape}"/></w:lvl>'
        for at, (start, style, shape) in enumerate(
            [(7, "decimal", "%1."), (1, "decimal", "%1.%2"), (4, "lowerRoman", "%3.")]
        )
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {NAMESPACES} w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {NAMESPACES} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    assert text(read("a.docx", document)[0]).split("\n\n") == ["7. rent", "7.1 due", "iv. cash", "or", "v. card"]


def test_a_footnote_follows_the_paragraph_that_cites_it(read):
    document = word(run("The fee is $120") + '<w:r><w:footnoteReference w:id="2"/></w:r>', run("Next."))
    notes = f'<w:footnotes {NAMESPACES}><w:footnote w:id="2"><w:p>{run("Before tax.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert text(read("a.docx", document)[0]) == "The fee is $120[^1]\n\n[^1]: Before tax.\n\nNext."


def test_a_comment_is_read_as_a_comment(read):
    document = docx.Document()
    document.add_comment(document.add_paragraph("The fee is $9.").runs, "Make it $12.", author="Legal")
    assert text(read("a.docx", document)[0]) == "The fee is $9. [comment by Legal: Make it $12.]"


def test_text_hidden_by_its_style_is_left_out_and_reported(read, problems):
    document = docx.Document()
    document.styles["Quote"].font.hidden = True
    document.add_paragraph("Shown.")
    document.add_paragraph("Drafting note.", style="Quote")
    assert (text(read("a.docx", document)[0]), problems) == ("Shown.", ["hidden or struck-out text was not read"])


def test_a_page_header_is_read_once(read):
    document = word(run("Terms."))
    document.sections[0].header.paragraphs[0].text = "DRAFT"
    assert text(read("a.docx", document)[0]) == "Terms.\n\n[page header or footer: DRAFT]"


# Other formats. LibreOffice saved the .doc, .odt and .epub files in tests/documents from one .docx.

SAVED = ROOT / "tests/documents"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lease.doc", "1.1 Pay monthly.\n\n(a) by transfer"),
        ("lease.epub", "| A |  | 25 |"),
        ("tracked.odt", "[pending deletion: $5][pending insertion: $9] a_day * 2.[^1] $120^1"),
        ("tracked.odt", "[comment by Ed: Too high?]"),
        ("hidden.xls", "| a | 02139 | 7.3% | 2024-03-04 | $1,201 |"),
        ("mail.msg", "The fee is €9."),
    ],
)
def test_files_saved_by_other_programs(name, words):
    assert words in "\n".join(text_of(SAVED / name))


def test_an_outlook_message_gives_its_headers_and_attachments():
    mail, terms = read_document(SAVED / "mail.msg", [])
    assert (mail.title, mail.date, mail.parties) == ("Berth fee", "2025-03-17", ["Harbour Office", "Accounts"])
    assert (terms.name, text(terms)) == ("mail.msg/terms.txt", "Pay monthly.")


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.doc", (SAVED / "tracked.doc").read_bytes()), ("a.rtf", rb"{\rtf1 Pay {\deleted $5}{\revised $9}.}")],
    ids=["doc", "rtf"],
)
def test_tracked_changes_that_cannot_be_marked_are_refused(read, name, data):
    with pytest.raises(ValueError, match=r"tracked changes.*\.docx"):
        read(name, data)


@pytest.mark.parametrize("name", ["a.rtf", "a.doc"])
def test_rtf_is_read_in_its_code_page_without_hidden_text(read, name):
    assert text(read(name, rb"{\rtf1\ansi\ansicpg1251 \'c4\'e0{\v  unseen}, 5{\super 1}}")[0]) == "Да, 5^1"


def test_rst_headings_become_places_and_directives_stay(read):
    (source,) = read("a.rst", f"=====\nGuide\n=====\n\nSetup\n-----\n\n.. versionadded:: 2.1\n\n{PROSE}")
    assert (source.title, find(source, "versionadded:: 2.1").place) == ("Guide", "Setup")


def test_mdx_is_read_as_markdown(read):
    assert find(read("a.mdx", f"# Guide\n\n## Setup\n\n<Note>{PROSE}</Note>")[0], "books").place == "Setup"


def test_hidden_rows_and_columns_are_left_out_and_reported(read, problems):
    sheet = (book := openpyxl.Workbook()).active
    for row in ["Unit", "Old", "Older", "New"], ["East", 1, 2, 3], ["Closed", 4, 5, 6]:
        sheet.append(row)
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    assert text(read("a.xlsx", book)[0]) == "| Unit | New |\n| --- | --- |\n| East | 3 |"
    assert problems == ["hidden rows were not read", "hidden columns were not read"]


def test_a_row_or_column_of_no_size_is_hidden(read, problems):
    sheet = (book := openpyxl.Workbook()).active
    for row in ["Unit", "Old", "New"], ["East", 1, 3], ["Closed", 4, 6]:
        sheet.append(row)
    sheet.row_dimensions[3].height = sheet.column_dimensions["B"].width = 17.5  # openpyxl would not write 0
    sheet.row_dimensions[2].height = sheet.column_dimensions["C"].width = 0.5
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as package, zipfile.ZipFile(flat := io.BytesIO(), "w") as copy:
        for name in package.namelist():
            copy.writestr(name, package.read(name).replace(b'"17.5"', b'"0"'))
    assert text(read("a.xlsx", flat.getvalue())[0]) == "| Unit | New |\n| --- | --- |\n| East | 3 |"
    assert problems == ["hidden rows were not read", "hidden columns were not read"]


def test_each_sheet_is_a_place_and_a_hidden_one_is_reported(read, problems):
    book = openpyxl.Workbook()
    for name in "Sales", "Old", "Costs":
        book.create_sheet(name).append([f"All {name}"])
    book["Old"].sheet_state = "hidden"
    places = [(passage.place, passage.text) for passage in read("a.xlsx", book)[0].passages]
    assert places == [("sheet Sales", "All Sales"), ("sheet Costs", "All Costs")]
    assert problems == ["hidden sheets were not read"]


def test_a_workbook_with_too_many_cells_is_refused(read, monkeypatch):
    monkeypatch.setattr("helpers.sources.documents.sheets.MAX_FILLED_CELLS", 2)
    (book := openpyxl.Workbook()).active.append([1, 2, 3])
    with pytest.raises(ValueError, match=r"oversized.*\.csv"):
        read("a.xlsx", book)


def test_what_an_xls_file_hides_is_reported(problems):
    list(read_document(SAVED / "hidden.xls", problems))
    assert problems == [f"hidden {what} were not read" for what in ("sheets", "rows", "columns")]


def test_a_missing_package_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "olefile", None)
    monkeypatch.delitem(sys.modules, "helpers.sources.documents.sheets", raising=False)
    with pytest.raises(ValueError, match="needs the package olefile: pip install"):
        text_of(SAVED / "hidden.xls")


# Charsets

DECLARED = [("big5", "租金為每月三萬元"), ("iso-8859-7", "Η αμοιβή"), ("iso-8859-2", "opłata"), ("koi8-r", "плата")]


@pytest.mark.parametrize(("charset", "words"), DECLARED)
def test_a_page_is_read_in_its_declared_charset(read, charset, words):
    assert text(read("a.html", f'<meta charset="{charset}"><p>{words}'.encode(charset))[0]) == words


@pytest.mark.parametrize("header", ["", "Content-Disposition: attachment; filename=a.txt\n"])
@pytest.mark.parametrize(("charset", "words"), DECLARED)
def test_an_email_is_read_in_its_declared_charset(read, charset, words, header):
    mail = f"Subject: fee\n{header}Content-Type: text/plain; charset={charset}\n\n{words}"
    assert text(read("a.eml", mail.encode(charset))[-1]).endswith(words)


def test_a_byte_order_mark_outranks_the_declared_charset(read):
    assert text(read("a.html", '<meta charset="iso-8859-1"><p>Zoë'.encode("utf-16"))[0]) == "Zoë"


def test_bytes_that_do_not_fit_the_declared_charset_are_reported(read, problems):
    read("a.html", '<meta charset="utf-8"><p>Zoë paid'.encode("cp1252"))
    assert problems == ["some characters could not be decoded, and stand as \ufffd"]


# Archives


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_an_archive_gives_a_source_for_each_member_under_its_folder(read, problems):
    members = {"A/fee.txt": "One.", "B/fee.txt": "Two.", "__MACOSX/A/._fee.txt": "x", "logo.png": "x"}
    assert [source.name for source in read("a.zip", zipped(members))] == ["a.zip/A/fee.txt", "a.zip/B/fee.txt"]
    assert problems == ["a.zip/logo.png: unknown format (.png)"]


def test_a_members_name_stays_inside_its_archive(read):
    sources = read("a.zip", zipped({"../up.txt": "One.", "/top.txt": "Two."}))
    assert [source.name for source in sources] == ["a.zip/up.txt", "a.zip/top.txt"]


def test_archives_within_an_archive_share_one_limit(read, problems, monkeypatch):
    monkeypatch.setattr("helpers.sources.documents.MAX_UNPACKED", 10_000)
    inner = zipped({"a.txt": PROSE * 100})
    assert len(read("a.zip", zipped({"1.zip": inner, "2.zip": inner}))) == 1
    assert problems[0] == "a.zip/2.zip/a.txt: oversized: more than 10,000 bytes unpacked"


def test_an_archive_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("helpers.sources.documents.extract.MAX_UNPACKED", 1_000)
    with pytest.raises(ValueError, match="oversized"):
        read("a.zip", zipped({"a.txt": PROSE * 100}))


@pytest.mark.parametrize(
    "old", ["<del>$5</del>", "<s>$5</s>", "<STRIKE>$5</STRIKE>", '<font style="text-decoration:line-through">$5</font>']
)
def test_struck_out_text_in_a_page_is_left_out_and_reported(read, problems, old):
    (source,) = read("a.html", f"<p>The fee is {old}$9.</p>".encode())
    assert (text(source), problems) == ("The fee is $9.", ["struck-out text was not read"])


def test_an_older_filings_table_marks_hide_nothing(read, problems):
    table = "<TABLE>\n<S>        <C>\nNet sales  $1,234\n</TABLE>\n\nThe fee is <s>$8</s>$9."
    (source,) = read("a.htm", f"<html><body><pre>{table}</pre></body></html>".encode())
    assert text(source).split() == ["Net", "sales", "$1,234", "The", "fee", "is", "$9."]


def test_a_linked_footnote_mark_is_not_a_figures_last_digit(read):
    (source,) = read("a.html", b'<p>The fee is $10<sup><a href="#note">1</a></sup>.</p>')
    assert text(source) == "The fee is $10^1."
