"""The pages that code builds, and how the wiki follows documents, through the fake platform."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import Dream, Store, Wiki
from helpers.core.errors import DreamError
from helpers.core.markup import unescape
from helpers.core.types import Fact
from helpers.wiki.extraction import Extraction
from helpers.wiki.forms import address, page_in

from .fake import Platform
from .making import current, everything, model, numbered, session, snapshot, verdicts, write
from .released import unpack
from .test_wiki import build, document, fact, scripted

TERM = re.compile(r"The (\w+) is (\$\d+)\.")
FIGURE = re.compile(r"(\w+) in (\d{4}) was (\$\d+)\.")


def analyst(system, prompt, schema):
    """Files "The x is $1." as a term and "X in 2024 was $1." as a figure. A later term replaces an earlier one."""
    reply = model(system, prompt, schema)
    if "questions" in schema["properties"]:
        reply["facts"] = []
        for found in TERM.finditer(prompt):
            reply["facts"] += fact(prompt, found[0], f"{found[1]}: {found[2]}", "term", "Acme lease")
        for found in FIGURE.finditer(prompt):
            reply["facts"] += fact(prompt, found[0], " | ".join(found.groups()), "metric")
    return reply


def page(path, store="wiki"):
    return unescape(Store(store).read(path) or "").replace("\u2011", "-")


def table(path, store="wiki"):
    """The cells of a page's table rows, with links as their labels."""
    text = re.sub(r"\[([^]]*)\]\([^)]*\)| <!--.*?-->", lambda found: found[1] or "", page(path, store))
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in text.splitlines() if line.startswith("| ")]


def values(store="wiki"):
    rows = table("_terms-acme-lease.md", store)
    return {row[0]: row[1] for row in rows if row[0] not in ("Term", "---")}


def clone():
    shutil.copytree("wiki", "clone", ignore=shutil.ignore_patterns(".dream"))


@pytest.fixture
def lease():
    document("lease", "2025-03-03", "The rent is $10. The deposit is $50.")
    build(analyst)


@pytest.fixture
def amended(lease):
    document("amendment", "2025-05-12", "The rent is $12.")
    build(analyst)


def test_an_amendment_changes_only_its_own_term(amended):
    assert values() == {"rent": "$12", "deposit": "$50"}


def test_a_term_names_the_amendment_that_set_it_and_its_earlier_value(amended):
    assert ["rent", "$12", "amendment.md, opening, 2025-05-12", "$10"] in table("_terms-acme-lease.md")


def test_the_timeline_is_in_order(amended):
    assert [row[0] for row in table("_timeline.md")[2:]] == ["2025-03-03", "2025-05-12", "2025-05-12"]


def test_the_pages_pass_lint(amended):
    assert Store("wiki").lint() == []


def test_pages_follow_undo(amended):
    Store("wiki").undo()
    assert values() == {"rent": "$10", "deposit": "$50"}


def test_undoing_the_first_run_leaves_a_sound_catalogue(lease):
    Store("wiki").undo()
    assert (values(), Store("wiki").lint(), current(Store("wiki"))) == ({}, [], [])


def test_pages_show_only_what_a_review_approved(lease):
    document("amendment", "2025-05-12", "The rent is $12. The deposit is $60.")
    Wiki("docs", store="wiki", client=Platform(analyst).client()).run(review=True)
    assert values() == {"rent": "$10", "deposit": "$50"}
    Store("wiki").apply([1])
    assert values() == {"rent": "$12", "deposit": "$50"}


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_pages_follow_a_hand_edit(lease, store):
    clone()
    write(f"{store}/lease-md.md", Store(store).read("lease-md.md").replace("$50", "$55"))
    build(analyst, store=store)
    assert values(store) == {"rent": "$10", "deposit": "$55"}
    assert "$50" not in page("_terms-acme-lease.md", store)


def test_a_remark_written_inside_a_built_page_is_kept(lease):
    write("wiki/_overview.md", Store("wiki").read("_overview.md").replace("# Overview\n", "# Overview\nAsk legal.\n"))
    build(analyst)
    assert "Ask legal." in page("_overview.md")


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_a_forgotten_figure_leaves_every_page_and_the_journal(store):
    document("report", "2025-03-03", "Sales in 2024 was $987654.")
    document("older", "2024-03-03", "Sales in 2023 was $5.")
    build(analyst)
    clone()
    Store(store).forget("report.md")
    assert b"987654" not in everything(store)
    assert "$5" in page("_metrics-acme.md", store)


def test_figures_are_a_table_by_period():
    document("report", "2025-03-03", "Sales in 2024 was $9. Sales in 2023 was $7. Debt in 2024 was $2.")
    build(analyst)
    rows = [row[:3] for row in table("_metrics-acme.md")]
    assert rows == [["Measure", "2023", "2024"], ["---"] * 3, ["Sales", "$7", "$9"], ["Debt", "", "$2"]]


def test_links_to_sources_are_relative():
    write("docs/Target A/my lease.md", "The rent is $10.")
    build(analyst)
    assert "(../docs/Target%20A/my%20lease.md)" in page("_terms-acme-lease.md")


def test_no_page_holds_a_path_of_this_machine(lease):
    Path("docs/loop").symlink_to(Path.cwd().parent, target_is_directory=True)
    build(analyst)
    assert str(Path.cwd().parent).encode() not in b"".join(snapshot("wiki").values())


def test_documents_are_named_by_their_path_under_the_source():
    for target in "AB":
        write(f"docs/Target {target}/2023/financials.csv", f"name,revenue\n{target},5\n")
    wiki = Wiki("docs", store="wiki")
    wiki.read()
    assert sorted(wiki.documents) == ["Target A/2023/financials.csv", "Target B/2023/financials.csv"]


def test_a_document_whose_path_is_redacted_is_kept():
    write(f"docs/Deals sk-ant-{'a1B2' * 8}/lease.md", "The rent is $10.")
    build(analyst)
    build(analyst)
    assert values() == {"rent": "$10"}


def test_a_wiki_run_leaves_a_memorys_lines_in_the_same_folder_alone():
    session("in/a.jsonl", "user: Never push to main.")
    Dream("in", store="wiki").run()
    document("lease", "2025-03-03", "The rent is $10.")
    build(analyst)
    assert "Never push to main." in current(Store("wiki"))


def test_a_folder_that_has_lost_all_its_documents_changes_nothing():
    for name in "abc":
        document(name, "2025-03-03", f"The {name}fee is $10.")
    build(analyst)
    shutil.rmtree("docs")
    Path("docs").mkdir()
    with pytest.raises(DreamError, match="is empty, but this store has had sources"):
        build(analyst)
    assert len(current(Store("wiki"))) == 3


def test_two_sources_with_the_same_paths_give_their_own_names():
    for target in "AB":
        write(f"{target}/2023/notes.md", f"About {target}.")
    wiki = Wiki(["A", "B"], store="wiki")
    wiki.read()
    assert sorted(wiki.documents) == ["A/2023/notes.md", "B/2023/notes.md"]


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_a_renamed_document_costs_nothing_and_is_cited_by_its_new_name(lease, store):
    clone()
    Path("docs/old").mkdir()
    Path("docs/lease.md").rename("docs/old/contract.md")
    assert build(analyst, store=store).cost_usd == 0
    assert {fact.source for fact in Store(store).facts()} == {"old/contract.md, opening"}


@pytest.mark.parametrize(("old", "new"), [("docs/lease.md", "docs/contract.md"), ("docs", "papers")])
def test_a_facts_link_follows_its_document(lease, old, new):
    Path(old).rename(new)
    Wiki(new.partition("/")[0], store="wiki", client=Platform(analyst).client()).run()
    (address,) = re.findall(r"(?m)^\[\w+\]: (\S+)", page("lease-md.md"))
    assert Path("wiki", address).is_file()


def test_a_clone_of_a_wiki_whose_document_was_renamed_pays_nothing(lease):
    Path("docs/lease.md").rename("docs/contract.md")
    build(analyst)
    clone()
    assert build(analyst, store="clone").cost_usd == 0


def test_a_document_that_is_edited_while_its_folder_is_renamed_loses_its_stale_facts(lease):
    document("lease", "2025-03-03", "The deposit is $50.")
    Path("docs").rename("moved")
    Wiki("moved", store="wiki", client=Platform(analyst).client()).run()
    assert values() == {"deposit": "$50"}


@pytest.mark.parametrize("has_run", [False, True])
def test_a_clone_withdraws_what_an_edit_took_out(lease, has_run):
    clone()
    if has_run:
        build(analyst, store="clone")
    document("lease", "2025-03-03", "The deposit is $50.")
    build(analyst, store="clone")
    assert values("clone") == {"deposit": "$50"}


def test_a_clone_withdraws_a_removed_documents_facts(amended):
    clone()
    Path("docs/amendment.md").unlink()
    build(analyst, store="clone")
    assert values("clone") == {"rent": "$10", "deposit": "$50"}


def test_a_clone_follows_a_document_back_to_a_version_that_was_read_before(lease):
    first = Path("docs/lease.md").read_text()
    document("lease", "2025-03-03", "The fee is $1.")
    build(analyst)
    clone()
    write("docs/lease.md", first)
    build(analyst, store="clone")
    assert values("clone") == {"rent": "$10", "deposit": "$50"}


def test_a_clone_keeps_the_facts_of_a_folder_that_it_is_not_given(lease):
    clone()
    write("more/note.md", "Nothing here.")
    Wiki("more", store="clone", add=True, client=Platform(analyst).client()).run()
    assert values("clone") == {"rent": "$10", "deposit": "$50"}
    assert "lease.md" in page("_coverage.md", "clone")


GERMAN = "Mietvertrag\n\nGeschlossen am 3. März 2025 zwischen Birke GmbH und Eiche AG.\n\nThe rent is $10.\n"


def describing(**wrong):
    def answer(system, prompt, schema):
        reply = analyst(system, prompt, schema)
        if "documents" in schema["properties"]:
            evidence = [{"passage": numbered(prompt)[0][0], "quote": "am 3. März 2025"}]
            right = {"title": "Mietvertrag", "date": "2025-03-03", "parties": ["Birke GmbH", "Eiche AG"]}
            reply["documents"] = [right | wrong | {"evidence": evidence}]
        return reply

    return answer


def signed_by_birke_and_eiche(system, prompt, schema):
    """No term replaces another."""
    reply = (describing() if "Mietvertrag\n" in prompt else analyst)(system, prompt, schema)
    return reply | {"decisions": []} if "decisions" in reply else reply


@pytest.fixture
def reported():
    write("docs/contract.txt", GERMAN)
    build(signed_by_birke_and_eiche)
    document("news", "2025-03-04", "We hear: The rent is $10. The deposit is $50.")
    build(signed_by_birke_and_eiche)


def test_a_report_on_a_deal_joins_the_contracts_page(reported):
    assert values() == {"rent": "$10", "deposit": "$50"}


def test_a_table_gives_a_restated_term_once(reported):
    write("wiki/_schema.md", Store("wiki").read("_schema.md") + "- Leases: Rent; Deposit\n")
    build(analyst)
    assert ["Acme lease", "$10 ↗", "$50 ↗"] in table("_overview.md")


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_the_extractors_description_reaches_facts_and_search(store):
    write("docs/scan1.txt", GERMAN)
    build(describing())
    clone()
    build(store=store)
    assert {fact.time for fact in Store(store).facts()} == {"2025-03-03"}
    assert [hit.date for hit in Store(store).search("rent", since="2025-01-01", within="sources")] == ["2025-03-03"]
    assert Store(store).archive.documents()["scan1.txt"].parties == ["Birke GmbH", "Eiche AG"]


def test_the_extractors_date_orders_the_organizers_proposals():
    write("docs/a.txt", GERMAN)
    document("z", "2025-04-01", "The rent is $12.")
    build(describing())
    assert values() == {"rent": "$12"}


def test_a_date_or_party_that_the_document_does_not_give_is_left_out():
    write("docs/scan1.txt", GERMAN)
    build(describing(date="2024-01-01", parties=["Birke GmbH", "Ulme KG"]))
    found = Store("wiki").archive.documents()["scan1.txt"]
    assert (found.date, found.parties) == ("", ["Birke GmbH"])


def test_a_reply_under_the_first_releases_schema_is_accepted():
    assert Extraction.model_validate({"facts": [], "questions": []}).documents == []


def test_coverage_still_names_skipped_and_partly_read_files_on_later_runs(lease):
    write("docs/photo.xyz", "?")
    shutil.make_archive("docs/bundle", "zip", shutil.copytree("docs", "packed"))
    build(analyst)
    build(analyst)
    skipped, _, partly = page("_coverage.md").partition("## Partly read")
    assert "| photo.xyz | unknown format" in skipped
    assert "| bundle.zip | bundle.zip/photo.xyz: unknown format" in partly


def test_coverage_lets_go_of_a_skipped_file_that_is_removed(lease):
    write("docs/photo.xyz", "?")
    build(analyst)
    Path("docs/photo.xyz").unlink()
    build(analyst)
    assert "photo" not in page("_coverage.md")


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_coverage_keeps_counting_rejections(store):
    def doubter(system, prompt, schema):
        reply = analyst(system, prompt, schema)
        return reply | {"verdicts": verdicts(prompt)[:1] + verdicts(prompt, supported=False)[1:]}

    document("lease", "2025-03-03", "The rent is $10. The deposit is $50.")
    build(doubter)
    clone()
    document("other", "2025-03-03", "Nothing.")
    build(analyst, store=store)
    assert ["lease.md", "all of it", "1", "1"] in table("_coverage.md", store)


def test_a_question_about_the_forgotten_stays():
    document("deal", "2025-03-03", "The price is $24.")
    build(scripted(questions=lambda prompt: {"questions": ["Does the right to be forgotten apply?"]}))
    build()
    assert "right to be forgotten" in page("open-questions.md")


def test_a_question_goes_when_part_of_it_is_forgotten():
    document("deal", "2025-03-03", "The price is $24.")
    build(scripted(questions=lambda prompt: {"questions": ["Who owns Zanzibar?"]}))
    Store("wiki").forget("Zanzibar")
    assert "Who owns" not in page("open-questions.md")


def test_without_a_model_there_is_a_catalogue_and_no_claim():
    document("lease", "2025-03-03", "## Rent", "The rent is $10. " * 40, "## Term", "It is long. " * 60)
    Wiki("docs", store="wiki").run()
    assert current(Store("wiki")) == []
    assert "Outline: Rent; Term" in page("_documents.md")
    assert "nothing has looked" in page("_overview.md")
    assert ["lease.md", "not yet", "0", "0"] in table("_coverage.md")


def test_the_first_releases_keyless_lines_are_retired():
    write("wiki/a-md.md", "- Begins: “The rent” (undated; stated; rule-picked; source a.md, opening)\n")
    write("docs/a.md", "The rent is $10.")
    Wiki("docs", store="wiki").run()
    assert [fact.current for fact in Store("wiki").facts(history=True)] == [False]


@pytest.mark.parametrize("store", ["notes", "applied"])
def test_a_released_wiki_gains_the_pages_and_no_stray_lines(store):
    unpack("wiki")
    Store(store).apply()
    before = current(Store(store))
    Wiki("in", store=store, client=Platform(model).client()).run()
    assert set(before) <= set(current(Store(store)))
    assert [fact.text for fact in Store(store).facts() if not fact.grade] == []
    assert "Acme" in page("_overview.md", store)


def test_a_long_contracts_terms_are_split_over_pages_that_pass_lint():
    document("lease", "2025-03-03", *(f"The clause{number} is ${number + 1}." for number in range(400)))
    build(analyst)
    assert Store("wiki").read("_terms-acme-lease-part-2.md")
    assert Store("wiki").lint() == []


def test_an_amendment_meets_its_term_though_another_organizer_has_that():
    clauses = [f"The clause{number} is $10." for number in range(500)]
    document("lease", "2025-03-03", "The rent is $10.", *clauses)
    document("z", "2025-05-12", "The rent is $12.")
    report = build(analyst)
    assert sum(thread.role == "wiki-organizer" for thread in report.threads) > 1
    assert values()["rent"] == "$12"
    assert report.counts["superseded"] == 1


def test_a_term_that_its_own_document_restates_is_not_shown_as_amended():
    document("lease", "2025-03-03", "The rent is $10.", "The rent is $12.")
    build(analyst)
    assert values() == {"rent": "$12"}
    assert "Amended" not in page("_terms-acme-lease.md")


def test_a_citation_of_a_pdf_opens_its_page():
    assert page_in(Fact("Sales rose.", source="q.pdf, p. 14, Results"), "q.pdf", "../docs/q.pdf") == "#page=14"


@pytest.mark.parametrize(
    ("file", "wiki", "home", "expected"),
    [
        ("/app/docs/a.txt", "/app/wiki", "/app/home", "../docs/a.txt"),
        ("/home/ann/docs/a.txt", "/home/ann/wiki", "/home/ann", "../docs/a.txt"),
        ("/home/ann/docs/a.txt", "/home/bob/wiki", "/home/eve", ""),
        ("/srv/ann/docs/a.txt", "/srv/wiki", "/srv/ann", ""),
    ],
)
def test_a_link_is_left_out_only_if_it_would_name_a_home(file, wiki, home, expected, monkeypatch):
    monkeypatch.setenv("HOME", home)
    assert address(SimpleNamespace(path=Path(file)), Path(wiki)) == expected
