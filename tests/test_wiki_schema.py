"""The schema that a wiki's owner writes or a model fits, and the pages, sections, examples and tables that follow."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import Store, Wiki
from helpers.cli import main
from helpers.core.errors import DreamError, UsageError
from helpers.core.evidence.literals import literal_faults
from helpers.core.examples import fold, unfold
from helpers.core.types import Page, Passage
from helpers.memory.notes.note import Note
from helpers.sources.documents.code import fenced
from helpers.wiki.schema import Schema

from .fake import Platform
from .making import current, everything, model, numbered, snapshot, write
from .released import unpack
from .test_wiki import build, document, fact
from .test_wiki_pages import analyst, clone, page, table

OWN = """# Our schema

## Readers

The engineers on call.

## Pages

### Services

One page for each service.

- Purpose: what it is for
- Settings
  - not a section
- History

## Tables

- Owners: Owner; Port or Listens on
"""
YAML = 'server:\n  tls:\n    port: 8443\n\n  motd: "a  b"\n\ttabbed: $1 *x* $2'
CONFIG = f"# Gateway\n\nThe defaults are:\n\n```yaml\n{YAML}\n```\n"
VALUE = re.compile(r"(\w+) has (\w[\w ]*): (\w+)\.")


def engineer(system, prompt, schema):
    """Files "X has Label: value." under Settings, "X exists to …" under Purpose, and the block of YAML."""
    reply = model(system, prompt, schema)
    if "questions" in schema["properties"]:
        facts = [f for m in VALUE.finditer(prompt) for f in fact(prompt, m[0], f"{m[2]}: {m[3]}", "value", m[1])]
        facts += fact(prompt, "port: 8443", "These are the defaults.", "example", "Gateway")
        reply["facts"] = [one | {"section": "settings"} for one in facts]
        for found in re.finditer(r"(\w+) (exists|began) [^.]*\.", prompt):
            section = {"exists": "Purpose", "began": "History"}[found[2]]
            reply["facts"] += [one | {"section": section} for one in fact(prompt, found[0], "", "statement", found[1])]
    elif "decisions" in schema["properties"]:
        labels = [text.partition(": ")[0] for _, _, text in numbered(prompt)]
        reply["decisions"] = [
            {"proposal": at, "action": "supersede", "targets": [labels.index(label) + 1]}
            for at, label in enumerate(labels, 1)
            if labels.index(label) + 1 < at
        ]
    return reply


def outline(path, store="wiki"):
    """A page's headings and facts, without their tags."""
    lines = page(path, store).splitlines()
    return [line.partition(" (")[0] for line in lines if line.startswith(("## ", "- "))]


@pytest.fixture
def services():
    write("wiki/_schema.md", OWN)
    document("a", "2025-03-03", "Gateway has Owner: Ann.", "Gateway has Port: 80.", "Billing has Listens on: 81.")
    document("b", "2025-03-04", "Gateway began in May.", "Gateway exists to route.")
    return build(engineer)


def test_facts_go_under_the_owners_sections_in_their_order(services):
    assert outline("gateway.md") == [
        "## Purpose",
        "- Gateway exists to route.",
        "## Settings",
        "- Gateway · Owner: Ann",
        "- Gateway · Port: 80",
        "## Its history",
        "- Gateway began in May.",
    ]
    assert Store("wiki").pages()["gateway.md"].topic == "services" and not Store("wiki").lint()


def test_a_later_section_takes_its_place_among_the_others(services):
    document("c", "2025-04-01", "Billing exists to charge.")
    build(engineer)
    assert outline("billing.md")[::2] == ["## Purpose", "## Settings"]


def test_the_owners_schema_keeps_its_bytes_and_holds_no_facts(services):
    assert Store("wiki").read("_schema.md") == OWN and not Store("wiki").search("engineers on call")
    assert "wiki-planner" not in {thread.role for thread in services.threads}


def test_workers_are_shown_the_schema_and_the_labels_in_use(services):
    document("c", "2025-04-01", "The owner of the gateway changes.")
    build(platform=(platform := Platform(engineer)))
    shown = platform.requests[0]["messages"][0]["content"]
    assert "The engineers on call." in shown and "== Labels in use for Gateway: Owner; Port" in shown


def test_a_table_sets_the_current_values_side_by_side(services):
    document("c", "2025-04-01", "Gateway has Owner: Bob.")
    build(engineer)
    rows = table("_table-owners.md")
    assert [rows[0], *rows[2:]] == [["", "Owner", "Port"], ["Billing", "", "81 ↗"], ["Gateway", "Bob ↗", "80 ↗"]]


def test_a_restored_value_goes_back_under_its_heading(services):
    document("c", "2025-04-01", "Billing has Listens on: 82.")
    build(engineer)
    Path("docs/c.md").unlink()
    build(engineer)
    assert outline("billing.md")[:3] == ["## Settings", "- Billing · Listens on: 81", "## History"]


def test_a_table_shows_the_latest_figure_of_a_measure():
    write("wiki/_schema.md", OWN + "- Firms: Sales\n")
    document("report", "2025-03-03", "Sales in 2024 was $9. Sales in 2023 was $7.")
    build(analyst)
    assert ["Acme", "$9 (2024) ↗"] in table("_table-firms.md")


def test_a_table_keeps_what_qualifies_a_value():
    def answer(system, prompt, schema):
        said = {
            "Sales | 2024 | $9": "metric",
            "Sales (forecast) | 2027 | $30": "metric",
            "Rent (old): “$8” net": "value",
        }
        facts = [one for text, kind in said.items() for one in fact(prompt, "$9, $30 and $8", text, kind)]
        return model(system, prompt, schema) | {"facts": facts}

    write("wiki/_schema.md", OWN + "- Firms: Sales; Rent\n")
    document("report", "2025-03-03", "In 2024 and 2027 it was $9, $30 and $8.")
    build(answer)
    assert table("_table-firms.md")[2] == ["Acme", "$9 (2024) ↗<br>$30 (2027) (forecast) ↗", '"$8" net (old) ↗']


def test_only_pages_with_something_to_show_are_written(services):
    named = {path for path in Store("wiki").pages() if path not in ("_index.md", "_schema.md", "_table-owners.md")}
    assert named == {"gateway.md", "billing.md", "_overview.md", "_coverage.md", "_documents.md"}


def test_a_long_page_keeps_its_sections_when_it_is_split():
    write("wiki/_schema.md", OWN)
    document("a", "2025-03-03", *(f"Gateway has Setting number {n}: on." for n in range(300)))
    build(engineer)
    assert outline("gateway-part-2.md")[0] == "## Settings" and len(current(Store("wiki"))) == 300


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_is_read_as_people_save_it(encoding):
    typed = OWN.replace("## Pages", "## PAGES:").replace("- ", "* ").replace("Owner;", "Owner,").replace("\n", "\r\n")
    write("wiki/_schema.md", typed.encode(encoding))
    document("a", "2025-03-03", "Gateway has Owner: Ann.")
    build(engineer)
    found, clean = Schema.of(Store("wiki")), Schema.parse(OWN)
    assert (found.kinds, found.tables) == (clean.kinds, clean.tables)
    assert Path("wiki/_schema.md").read_bytes() == typed.encode(encoding)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("## Tables", "## Tabels", "the heading 'Tabels'"),
        ("### Services", "", "each kind of page"),
        ("Owners: Owner; Port or Listens on", "Owners", "needs columns"),
        ("- Owners", "- owners: Port\n- Owners", "a name of its own"),
        (OWN, "## Audience\n\nUs.\n", "needs a heading"),
        ("## Pages", "## Length\n\nShort.\n\n## Pages", "1% to 100%"),
        ("on call", "on call. " * 2000, "longer than"),
    ],
    ids=["heading", "kinds", "columns", "twice", "other", "length", "size"],
)
def test_a_faulty_schema_is_refused_and_stops_no_undo(services, old, new, cause):
    write("wiki/_schema.md", OWN.replace(old, new))
    with pytest.raises(UsageError, match=cause):
        build(engineer)
    assert Store("wiki").undo() and current(Store("wiki")) == []


FIT = {
    "start_from": "default",
    "readers": "The engineers on call.\n## Tables",
    "length_percent": 30,
    "kinds": [{"name": "Services", "about": "One each.", "sections": ["Settings: its values"]}],
    "tables": [{"name": "Owners", "columns": ["Owner", "Port"]}],
    "pages": ["Falcon gateway"],
}


def planning(**changed):
    return Platform(lambda *asked: FIT | changed if "start_from" in asked[2]["properties"] else engineer(*asked))


def test_a_first_build_fits_the_schema_once():
    document("a", "2025-03-03", "Gateway has Owner: Ann.")
    Wiki("docs", store="wiki").run()
    build(platform=(first := planning()))
    schema = Schema.of(Store("wiki"))
    assert (schema.kinds, schema.share, schema.tables["Owners"]) == ({"services": ["Settings"]}, 0.3, ["Owner", "Port"])
    assert "== Pages: Falcon gateway" in first.requests[1]["messages"][0]["content"]
    assert "Falcon" not in page("_schema.md")
    document("b", "2025-03-04", "Billing has Owner: Bob.")
    assert "wiki-planner" not in {thread.role for thread in build(platform=planning()).threads}


@pytest.mark.parametrize("old", ["Colleagues", "# Schema"])
def test_a_schema_that_was_edited_before_the_first_build_is_not_fitted(old):
    document("a", "2025-03-03", "Gateway has Owner: Ann.")
    Wiki("docs", store="wiki").run()
    edited = write("wiki/_schema.md", Store("wiki").read("_schema.md").replace(old, f"{old}\n\nAsk us.")).read_text()
    build(platform=planning())
    assert Store("wiki").read("_schema.md") == edited


def test_a_bad_fit_leaves_a_ready_made_schema_and_says_so():
    document("a", "2025-03-03", "Gateway has Owner: Ann.")
    report = build(platform=planning(length_percent=900))
    assert Schema.of(Store("wiki")) == Schema.named("default") and not report.failures
    assert "ready-made" in report.notices[0] and current(Store("wiki")) == ["Gateway · Owner: Ann"]


def test_nothing_is_fitted_for_an_estimate_or_over_budget():
    document("a", "2025-03-03", "Gateway has Owner: Ann.")
    assert build(platform=(platform := planning()), dry_run=True).estimate_usd > 0
    with pytest.raises(DreamError, match="over the budget"):
        build(platform=platform, budget_usd=0.00001)
    assert platform.requests == []


def test_contracts_start_from_the_schema_for_deals():
    write("docs/a.txt", 'This Agreement is between Acme Inc. ("Seller") and Birch LLC ("Buyer").\n')
    Wiki("docs", store="wiki").run()
    assert Schema.of(Store("wiki")) == Schema.named("deals")


def test_the_command_takes_a_schema_for_a_new_wiki_only(capsys):
    document("a", "2025-03-03", "Nothing.")
    write("own.md", OWN)
    for name, code in ("missing", 2), ("own.md", 0), ("deals", 0):
        assert main(["wiki", "docs", "--store", "wiki", "--schema", name]) == code
    assert Schema.of(Store("wiki")) == Schema.parse(OWN) and "was not used" in capsys.readouterr().err


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_wiki_gets_the_schema_for_deals_and_keeps_a_remark(release):
    unpack("wiki", release)
    write("applied/_schema.md", Store("applied").read("_schema.md") + "\nAsk legal first.\n")
    before = current(Store("applied"))
    Wiki("in", store="applied", client=Platform(model).client()).run()
    assert Schema.of(Store("applied")) == Schema.named("deals") and "Ask legal first." in page("_schema.md", "applied")
    assert set(before) <= set(current(Store("applied"))) and not Store("applied").lint()


@pytest.fixture
def example():
    write("wiki/_schema.md", OWN)
    write("docs/config.md", CONFIG)
    document("other", "2025-03-03", "Gateway has Owner: Ann.")
    build(platform=(platform := Platform(engineer)))
    return platform


def test_a_worker_sees_a_blocks_indentation(example):
    assert "\n server:\n   tls:\n     port: 8443\n" in example.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_a_block_of_code_is_whole_on_its_page_and_in_search(example, store, capsys):
    clone()
    beneath = "".join(f"  {line}".rstrip() + "\n" for line in ["```yaml", *YAML.split("\n"), "```"])
    before = snapshot(store)
    assert beneath in Store(store).read("gateway.md") and len(current(Store(store))) == 2
    assert build(engineer, store=store).cost_usd == 0 and snapshot(store) == before
    main(["search", "tls port", "--store", store])
    assert beneath in capsys.readouterr().out


def test_a_block_of_code_goes_with_its_fact(example):
    Store("wiki").forget("config.md")
    assert b"8443" not in everything("wiki") and "```" not in page("gateway.md")


def test_a_withdrawn_block_is_kept_in_history(example):
    Path("docs/config.md").unlink()
    build(engineer)
    (old,) = Store("wiki").history()
    assert current(Store("wiki")) == ["Gateway · Owner: Ann"] and "      port: 8443" in unfold(old.fact.text)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text(" \t`$*_-#<>[]():ab\\", max_size=12), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_any_block_of_code_comes_back_from_a_page_as_it_went_in(lines, newline):
    code = "\n".join(["start", *(line.rstrip() for line in lines), "end"])
    line = f"- Like this: {fold(fenced(code, 'sh'))} (undated; stated; source a.md)"
    note = Note("a.md", Note.new("a.md", Page("A", topic="topics")).text.replace("\n", newline))
    note.add(line, "## How to")
    assert [found for found, _ in Note("a.md", note.text).facts()] == [line]
    assert [one[2:] for one in unfold(line).split("\n")[2:-1]] == code.split("\n")


@pytest.mark.parametrize("is_alike", [False, True])
def test_two_clones_sections_and_examples_survive_a_merge_or_lint_says_so(is_alike):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments], check=True)

    def commit(name, text):
        write(f"docs/{name}.md", text)
        build(lambda *asked: engineer(*asked) | ({"decisions": []} if "decisions" in asked[2]["properties"] else {}))
        git("add", "-A")
        git("commit", "-qm", name)

    git("init", "-qb", "main")
    write("wiki/_schema.md", OWN)
    commit("first", "Billing exists to charge.")
    git("checkout", "-qb", "side")
    commit("a", f"{CONFIG}\nGateway exists to route.")
    git("checkout", "-q", "main")
    shutil.rmtree("wiki/.dream")
    other = CONFIG.replace("motd", "banner") if is_alike else CONFIG.replace("motd", "banner").replace("tls", "ssl")
    commit("b", f"{other}\nGateway exists to guard.")
    git("merge", "-q", "--no-edit", "side")
    build(engineer)
    if is_alike:
        assert [fault.kind for fault in Store("wiki").lint()] == ["a merge may have mixed two blocks of code"]
        return
    assert [line for line in outline("gateway.md") if line[0] == "#"] == ["## Purpose", "## Settings"]
    assert sum("port: 8443" in text for text in current(Store("wiki"))) == 2 and len(current(Store("wiki"))) == 5


@pytest.mark.parametrize(
    ("key", "source", "is_held"),
    [
        ("server.tls.port", YAML, True),
        ("server.port.tls", YAML, False),
        ("server.ssl.port", YAML, False),
        ("tls.port", YAML, True),
        ("server.port", "server:\n  host: a\nclient:\n  port: 1", False),
        ("a.c", '{"a": {"b": 1}, "c": 2}', False),
        ("scripts.pre-test", '{"scripts": {"pre-test": "x"}}', True),
        ("tool.ruff.line-length", "[tool.ruff]\nline-length = 120", True),
        ('{"os": ["linux"]}', '{\n  "os": [\n    "linux"\n  ]\n}', True),
        ("config.yaml", "the config is in yaml", False),
    ],
)
def test_a_key_is_held_by_the_nested_keys_that_it_names(key, source, is_held):
    assert (literal_faults(f"Set `{key}`.", [(Passage("document", source), source)]) == []) == is_held


@pytest.mark.parametrize(("name", "is_filed"), [("Parcelo.com", True), ("Parcelo.net", False)])
def test_a_party_with_a_dot_may_stand_for_the_company(name, is_filed):
    def answer(system, prompt, schema):
        facts = fact(prompt, "The Company pays $4", f"Fee: $4, paid by {name}", "term", "Parcelo.com merger")
        return model(system, prompt, schema) | ({"facts": facts} if "questions" in schema["properties"] else {})

    document(
        "deal",
        "2025-03-03",
        "Parcelo.com is the Company, and not Parcelo.net. " * 20,
        "## Fees",
        "The Company pays $4 when it ends.",
    )
    build(answer)
    assert bool(current(Store("wiki"))) == is_filed
