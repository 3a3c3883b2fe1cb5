"""Form controls, what a reader leaves out, words broken at a line's end, and blocks of code."""

import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment

from helpers.sources.documents import read_document
from helpers.sources.documents.extract import Kind
from helpers.sources.documents.hyphens import mend
from helpers.sources.documents.passages import cut
from helpers.sources.documents.plain import read_markdown
from helpers.sources.documents.web import read_html

from . import test_documents
from .test_documents import LINES, NAMESPACES, PROSE, REAL, find, pdf, real, run, text, word, zipped

problems, read = test_documents.problems, test_documents.read

# Form controls


def field(settings):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>'
    return begin + run("FORMCHECKBOX", "instrText") + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'


def control(state, content):
    box = f'<checkbox xmlns="urn:w14" xmlns:x="urn:w14"><checked x:val="{state}"/></checkbox>'
    return f"<w:sdt><w:sdtPr>{box}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def odt(body):
    names = {name: name for name in ("office", "text", "form")} | {"draw": "drawing"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    content = f"<office:document-content {spaces}><office:body><office:text>{body}</office:text></office:body>"
    kind = {"mimetype": "application/vnd.oasis.opendocument.text", "META-INF/manifest.xml": "<manifest/>"}
    return zipped(kind | {"content.xml": f"{content}</office:document-content>"})


ENTRIES = '<w:listEntry w:val="cats"/><w:listEntry w:val="dogs"/>'


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "☒"),
        (field('<w:checkBox><w:default w:val="1"/></w:checkBox>'), "☒"),
        (field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "☐"),
        (field("<w:checkBox/>"), "☐"),
        (field(f'<w:ddList><w:result w:val="1"/>{ENTRIES}</w:ddList>'), "dogs"),
        (field(f"<w:ddList>{ENTRIES}</w:ddList>"), "cats"),
        (control(1, run("☐")), "☒"),
        (control(0, symbol("Webdings", "F063")), "☐"),
        (control(1, ""), "☒"),
        (symbol("Wingdings", "F0FE"), "☒"),
        (symbol("Wingdings 2", "00A3"), "☐"),
        (symbol("Symbol", "F0B3"), "≥"),
        ('<w:r><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr><w:t>o</w:t></w:r>', "☐"),
        ("<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>12</w:t></w:r>", "10-12"),
    ],
)
def test_word_controls(read, problems, markup, shown):
    assert (text(read("a.docx", word(run("Pets: ") + markup))[0]), problems) == (f"Pets: {shown}", [])


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<input type=checkbox checked>Yes <input type=CHECKBOX value=no>No", "☒ Yes ☐ No"),
        ("<input type=radio>Yes <input type=radio checked=''>No", "☐ Yes ☒ No"),
        ("<select><option>cats<option selected>dogs</select>", "dogs"),
        ("<select><option>cats<option>dogs</select>", "cats"),
        ("<input value=two><input type=hidden value=x><input type=password value=y><input hidden value=z>", "two"),
        ("<textarea>a cat</textarea>only", "a cat only"),
        ("<font face=Wingdings>&#254;</font> <span style='font-family: Wingdings'>o</span>", "☒ ☐"),
    ],
)
def test_html_controls(read, problems, markup, shown):
    assert (text(read("a.html", f"<p>Pets: {markup}")[0]), problems) == (f"Pets: {shown}", [])


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ('<form:checkbox form:id="c" form:label="Yes" form:current-state="checked"/>', "☒ Yes"),
        ('<form:radio form:id="c" form:label="Yes"/>', "☐ Yes"),
        ('<form:text form:id="c" form:current-value="a cat"/>', "a cat"),
    ],
)
def test_odt_controls(read, problems, markup, shown):
    forms = f"<office:forms><form:form>{markup}</form:form></office:forms>"
    (source,) = read("a.odt", odt(f'{forms}<text:p>Pets: <draw:control draw:control="c"/></text:p>'))
    assert (text(source), problems) == (f"Pets: {shown}", [])


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffres25\ffdefres1}}}{\fldrslt}}", "☒"),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffdefres1\ffres0}}}{\fldrslt}}", "☐"),
        (r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl cats}{\*\ffl dogs}}}}{\fldrslt}}", "dogs"),
        (r'{\field{\*\fldinst SYMBOL 254 \\f "Wingdings"}{\fldrslt}}', "☒"),
        (r"{\f1\fs20 \'a8}{\f0 o}", "☐o"),
    ],
)
def test_rtf_controls(read, markup, shown):
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset2{\*\panose 05}Wingdings;}}"
    assert text(read("a.rtf", rf"{{\rtf1{fonts}Pets: {markup}}}")[0]) == f"Pets: {shown}"


@pytest.mark.parametrize("kind", [b"Checkbox", b"Radio"])
def test_workbook_controls(read, kind):
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().insert_button(0, 0, {"caption": "Pets"})
    package, ticked = zipfile.ZipFile(file), b'"%s"><x:Checked>1</x:Checked>' % kind
    members = {name: package.read(name).replace(b'"Button">', ticked) for name in package.namelist()}
    assert text(read("a.xlsx", zipped(members))[0]) == "☒ Pets"


# What is left out


@pytest.mark.parametrize(
    ("markup", "problem"),
    [
        (f"<w:new>{run('Terms apply')}</w:new>", "some text was not read, such as “Terms apply” in word/document.xml"),
        ("<w:altChunk/>", "embedded files were not read"),
        ("<w:r><w:object><w:control/></w:object></w:r>", "form controls were not read"),
        ('<w:r><w:pict><v:shape><v:textpath string="Void"/></v:shape></w:pict></w:r>', "drawn words were not read"),
        (symbol("Webdings", "F061"), "some characters could not be decoded, and stand as \ufffd"),
    ],
)
def test_what_a_word_file_loses_is_reported(read, problems, markup, problem):
    read("a.docx", word(run("Terms that apply.") + markup))
    assert problems == [problem]


def test_a_row_in_a_content_control_is_read(read, problems):
    document, row = docx.Document(), f"<w:tr><w:tc><w:p>{run('Rent')}</w:p></w:tc></w:tr>"
    table = f"<w:tbl {NAMESPACES}><w:sdt><w:sdtContent>{row}</w:sdtContent></w:sdt></w:tbl>"
    document.element.body.insert(0, docx.oxml.parse_xml(table))
    assert (text(read("a.docx", document)[0]), problems) == ("Rent", [])


def test_a_cells_comment_is_reported(read, problems):
    (book := openpyxl.Workbook()).active.cell(1, 1, "Rent").comment = Comment("Too high", "Legal")
    read("a.xlsx", book)
    assert problems == ["some text was not read, such as “Too high” in xl/comments/comment1.xml"]


def test_a_deck_reports_its_video_and_not_its_templates_or_footers(read, problems):
    deck = pptx.Presentation()
    for layout in deck.slide_layouts:
        slide = deck.slides.add_slide(layout)
        for holder in list(layout.placeholders)[-3:]:
            slide.shapes.clone_placeholder(holder)
        for holder in slide.placeholders:
            holder.text = f"Words for {holder.name}"
        slide.notes_slide.notes_text_frame.text = "Unaudited."
    slide.shapes.add_movie(io.BytesIO(b"film"), 0, 0, 9, 9, mime_type="video/mp4")
    read("a.pptx", deck)
    assert problems == ["sound or video were not read"]


@pytest.mark.parametrize(("name", "top"), [("a.html", ""), ("a.eml", "Subject: Hi\nContent-Type: text/html\n\n")])
def test_a_page_reports_only_what_it_would_show(read, problems, name, top):
    read(name, f"{top}<p>See <iframe src=a.html></iframe><video hidden></video><svg><title>Icon</title></svg>")
    assert problems == ["embedded files were not read"]


def test_a_file_pinned_to_a_pdf_page_is_reported(read, problems):
    read("a.pdf", pdf(["Terms."], entries=b"/Annots[<</Subtype/FileAttachment/Rect[0 0 9 9]>>]"))
    assert problems == ["a file, sound or video on page 1 was not read"]


@real
def test_ordinary_documents_have_no_problems(problems):
    for path in [*REAL.glob("office/*"), *REAL.glob("edgar-html/other/*")]:
        list(read_document(path, problems))
    assert [problem for problem in problems if not problem.startswith(("hidden", "pictures"))] == []


# Broken words


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["on hydro-", "phones that"], "on hydrophones that"),
        (["a high-", "er fee"], "a higher fee"),
        (["CONSOLI-", "DATED SALES"], "CONSOLIDATED SALES"),
        (["our non-", "GAAP sales"], "our non-GAAP sales"),
        (["up year-over-", "year by"], "up year-over-year by"),
        (["a third-", "party tool"], "a third-party tool"),
        (["in 2019-", "2021 it"], "in 2019-2021 it"),
        (["short-", "and long-term"], "short- and long-term"),
        (["the guarant-", "or pays"], "the guarantor pays"),
        (["co-op or co-", "op"], "co-op or co-op"),
        (["lifetime or life-", "time"], "lifetime or lifetime"),
        (["Loss 1,200-", "Tax 5"], "Loss 1,200-\nTax 5"),
    ],
)
def test_a_word_broken_at_a_lines_end(read, lines, words):
    assert text(read("a.pdf", pdf(lines))[0]) == words
    assert mend("\n".join(lines)) == words  # as OCR gives them


def test_a_document_that_breaks_only_at_real_hyphens_keeps_them():
    assert mend("tax-exempt " + "tax-\nexempt " * 5 + "top-\nrated").endswith("top-rated")


def test_soft_hyphens_are_dropped(read):
    assert mend("some\xad\ntime hydro\xadphones 10\xadK") == "sometime hydrophones 10-K"
    assert text(read("a.html", "<p>hydro&shy;phones")[0]) == "hydrophones"


# Code

CODE = "# Not a heading\nserver:\n\ttabbed: 1\n\n\n  Section 2.1 Price.\n  | a | b |\n  | --- | --- |\n" * 20 + "end"
INDENTED = "\n".join(f"    {line}" if line else "" for line in CODE.split("\n"))


@pytest.mark.parametrize(
    ("name", "markup", "block"),
    [
        ("a.md", "{}", f"```yaml\n{CODE}\n```"),
        ("a.md", "{}", f"~~~\n{CODE}\n```\n~~~"),
        ("a.md", "{}", f"````\n```\n{CODE}\n```\n````"),
        ("a.md", "{}", f"    ```\n{INDENTED}\n    ```"),
        ("a.rst", f".. code-block:: yaml\n\n{INDENTED}", f"```yaml\n{INDENTED}\n```"),
        ("a.rst", f"::\n\n{INDENTED}", f"```\n{INDENTED}\n```"),
        ("a.html", f"<pre><code>{CODE}</code></pre>", f"```\n{CODE}\n```"),
        ("a.html", f"<table><tr><td>1<td><pre>{CODE}</pre><tr><td>a<td>b</table>", f"```\n{CODE}\n```"),
    ],
    ids=["backticks", "tildes", "longer", "indented", "directive", "literal", "pre", "pre in a table"],
)
def test_a_block_of_code_stays_whole_with_its_sentence(read, name, markup, block):
    (source,) = read(name, f"{PROSE * 20}Set it like this:\n\n{markup.format(block)}\n\n{PROSE * 20}")
    assert block in find(source, "Set it like this:").text
    assert {passage.place for passage in source.passages} == {"opening"}


def test_word_code_in_a_frame_keeps_its_lines(read):
    document = docx.Document()
    cell = document.add_table(1, 1).cell(0, 0)
    cell.add_paragraph("tls:\n  port: 443", document.styles.add_style("Source Code", 1))
    assert text(read("a.docx", document)[0]) == "```\ntls:\n  port: 443\n```"


def test_a_long_block_is_cut_at_lines_and_each_piece_is_fenced(read):
    lines = [f"  key{number}: value" for number in range(600)]
    (source,) = read("a.md", "\n".join(["Set:", "```yaml", *lines, "```"]))
    pieces = [passage.text.removeprefix("Set:\n").split("\n") for passage in source.passages]
    assert [(piece[0], piece[-1]) for piece in pieces] == [("```yaml", "```")] * 3
    assert [line for piece in pieces for line in piece[1:-1]] == lines


@settings(deadline=None, database=None, derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from([*LINES, *["\n```\n"] * 4]), max_size=40).map("".join))
def test_no_text_around_code_is_lost_and_no_passage_is_too_long(typed):
    bodies = [body for _, body in cut(typed, Kind.MARKDOWN, "")]
    assert all(len(body) <= 4000 for body in bodies)
    remaining = iter("".join(bodies))
    assert all(character in remaining for character in "".join(typed.split()))


def test_redaction_keeps_a_blocks_indentation(read):
    lines = text(read("a.md", "```\ndb:\n  password: hunter2x9\n\tport: 1\u202a\n```")[0]).split("\n")
    assert (lines[2][:12], lines[3], "hunter2x9" in lines[2]) == ("  password: ", "\tport: 1", False)


def test_a_typewritten_filing_is_not_code(read):
    (source,) = read("a.htm", f"<pre>Item 1. Business\n\n  {PROSE}</pre><hr><pre>Item 2. Properties\n\n{PROSE}</pre>")
    assert [passage.place for passage in source.passages] == ["Item 1 Business", "Item 2 Properties"]


@pytest.mark.parametrize(
    ("heading", "place"),
    [
        ("server.tls.port", "server.tls.port"),
        ("`fastify.register()`", "fastify.register()"),
        ("`**kwargs` in C#", "**kwargs in C#"),
        ('[`listen`](#listen) <a id="listen"></a> ###', "listen"),
    ],
)
def test_a_heading_with_code_is_a_plain_place(read, heading, place):
    assert read("a.md", f"# `api`\n\n### {heading}\n\n{PROSE}")[0].passages[-1].place == place


def test_a_wide_table_keeps_its_columns_though_a_cell_holds_code():
    rows = "<tr><th>k<th>x<th>y<tr><td>a<td><pre>p\n  q</pre><td>1<tr><td>b<td><td>2"
    assert "| b |  | 2 |" in read_html(f"<table>{rows}</table>".encode()).text


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("From \\$5 to <span>\\$6.50</span>.", "From $5 to $6.50."),
        ("Run `awk \\$1`.", None),
        ("```\nawk \\$1\n```", None),
        ("Run:\n\n    awk \\$1", None),
    ],
)
def test_markdown_amounts_are_read_without_their_escapes_but_code_keeps_them(typed, read):
    assert read_markdown(typed.encode()).text == (read or typed)
