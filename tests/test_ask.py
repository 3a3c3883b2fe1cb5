"""Answers: their arithmetic, what they say when they fail, one for each document, and the files of questions."""

import csv
import io
import json
from pathlib import Path

import pytest

from helpers import Store
from helpers.ask import ask, ask_each, load_questions
from helpers.ask.arithmetic import figure_faults
from helpers.cli import main
from helpers.core.errors import DreamError, UsageError
from helpers.core.types import Parcel, Passage, Source
from helpers.evaluate import evaluate

from .fake import Platform
from .making import numbered, write

TABLE = """($ in millions)

| Item | 2024 | 2023 |
|---|---|---|
| Revenue | 66,608 | 62,286 |
| Net income | (2,222) | 1,870 |
| Debt | 300 | 120 |
"""
LAW = "This agreement is governed by the laws of Delaware."


def faults(answer):
    passage = Passage("document", TABLE)
    return figure_faults(answer, [(passage, "Revenue"), (passage, "Net income")], "Did it pass 50,000?")


@pytest.mark.parametrize(
    "answer",
    [
        "Revenue was $66.6 billion, so it passed 50,000.",
        "66,608 - 62,286 = 4,322",
        "It rose by **$4,322 million** (`66,608 − 62,286 = 4,322`).",
        "It rose 6.9% ((66,608 - 62,286) / 62,286 = 6.9%).",
        "Sales (2024) (66,608 - 62,286 = 4,322) rose.",
        "$66,608 million - $62,286 million = $4.3 billion",
        "Growth in 2023-2024 = (66,608 - 62,286) / 62,286 = 4,322 / 62,286 ≈ 6.94%.",
        "(66,608 / 62,286 - 1) × 100 = 6.9%",
        "- -2,222 / 66,608 = -3.3%\n- 1,870 / 62,286 = 3.0%\n\nThe mean is (-3.3% + 3.0%) / 2 = -0.15%.",
        "It fell by $4,092 million: -2,222 - 1,870 = -4,092.",
        "(66,608 / 62,286) ^ (1 / 2) - 1 = 3.4%",
        "There are 2 columns: 1. 2024; 2. 2023.",
    ],
)
def test_a_figure_that_is_quoted_or_rightly_worked_out_passes(answer):
    assert faults(answer) == []


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("66,608 - 62,286 = 9,999", "66,608 - 62,286 is 4,322, not 9,999"),
        ("66,608 - 62,286 = -4,322", "is 4,322, not -4,322"),
        ("66,608 - 62,286 = $4,322 billion", "not $4,322 billion"),
        ("66,608 - 62,286 = €4,322 million", "€4,322 million"),
        ("(66,608 - 62,286) / 62,286 = 7.9%", "not 7.9%"),
        ("(66,608 - 62,286) / 62,286 = 0.07%", "not 0.07%"),
        ("70,000 - 62,286 = 7,714", "70,000 is not in the cited passages"),
        ("Revenue in 2024 = 99,999.", "99,999 is not in"),
        ("Revenue was $87 million.", "$87 million is not in"),
        ("There are 60 stores.", "60 is not in"),
        ("Revenue was 300.", "300 is not in the quoted sentence or row"),
        ("Revenue rose by $4,322 million.", "show its working"),
        ("Revenue rose 3%.", "show its working"),
        ("66,608 / 0 = 55", "55 is not in"),
        ("66,608 ^ 62,286 ^ 66,608 = 55", "55 is not in"),
    ],
)
def test_any_other_figure_is_a_fault(answer, reason):
    assert reason in " ".join(faults(answer))


def store_of(documents):
    store = Store("wiki", create=True)
    for name, texts in documents.items():
        passages = [Passage("document", text, place=f"p. {page}") for page, text in enumerate(texts, 1)]
        store.archive.take([Parcel(name, "1", [Source(name, passages)])])
    return store


def reply(prompt, answer, quote, queries=()):
    citations = [{"passage": n, "quote": quote} for n, _, text in numbered(prompt) if quote and quote in text]
    return {"answer": answer, "found": bool(citations), "citations": citations[:1], "queries": list(queries)}


def test_a_slip_is_corrected_with_the_value_that_code_worked_out():
    def model(system, prompt, schema):
        return reply(prompt, f"66,608 - 62,286 = {'4,322' if 'is 4,322' in prompt else '9,999'}", "Revenue")

    answer = ask(store_of({"k.md": [TABLE]}), "How much did revenue rise?", Platform(model).client())
    assert (answer.answer, len(answer.threads)) == ("66,608 - 62,286 = 4,322", 2)


@pytest.mark.parametrize(
    ("said", "quote", "shown"),
    [
        ("No passage gives revenue for 2022.", "", "No passage gives revenue for 2022."),
        ("It may be $87 million.", "", "No passage answers: Revenue in 2022?"),
        ("It was $87 million.", "Revenue", "the passages do not bear out its quotes or figures."),
    ],
)
def test_not_found_says_what_is_missing_and_no_guess(said, quote, shown):
    client = Platform(lambda _, prompt, __: reply(prompt, said, quote)).client()
    assert ask(store_of({"k.md": [TABLE]}), "Revenue in 2022?", client).answer.endswith(shown)


def spelling(answer, quote, copy):
    """A reader that always gives this answer, and a copyist that always gives this copy."""
    return Platform(
        lambda _, prompt, schema: reply(prompt, answer, quote) if "found" in schema["properties"] else {"answer": copy}
    )


@pytest.mark.parametrize(
    ("said", "copy", "answer", "is_given"),
    [
        ("Notice is one hundred twenty days.", "[1] Notice is 120 days.", "120 days.", True),
        ("Notice is one hundred twenty days.", "[1] Notice is 120 days.", "20 days.", False),
        ("Notice is one hundred twenty days.", "[1] Notice is 120 days.", "One hundred twenty days.", True),
        ("Notice is one hundred twenty days.", "[1] Notice is 120 days.", "Ninety days.", False),
        ("Notice is one hundred twenty days.", "[1] Notice is 120 days.", "120 + 120 = 240 days.", True),
        ("Notice ist hundertzwanzig Tage.", "[1] Notice ist 120 Tage.", "120 Tage.", True),
        ("Notice is one hundred twenty days.", "", "Within twenty days.", False),
        ("Notice costs $5 million at two sites.", "", "It is two million dollars.", False),
        ("Notice costs 5% of $200.", "Notice costs 5% of $200 ($25).", "It is $25.", False),
        ("Notice is 30 days.", "Notice is 120 days.", "120 days.", False),
        ("Notice rose from 100 to 107 days.", "", "It grew eighteen percent.", False),
    ],
)
def test_a_number_in_words_is_checked_through_a_second_models_copy(said, copy, answer, is_given):
    platform = spelling(answer, "Notice", copy)
    assert ask(store_of({"lease.md": [said]}), "What notice?", platform.client()).found == is_given


def test_whoever_copies_the_numbers_does_not_see_the_answer():
    platform = spelling("It is 150 days.", "Notice", "Notice is 120 days.")
    ask(store_of({"lease.md": ["Notice is one hundred twenty days. Rent is due."]}), "What notice?", platform.client())
    copies = [one["messages"][0]["content"] for one in platform.requests if "Copy the" in str(one["system"])]
    assert copies == ["[1] Notice is one hundred twenty days."]


def test_without_a_key_not_found_names_the_words():
    assert ask(store_of({"k.md": [TABLE]}), "Where is the xylophone?").answer.endswith("matches: xylophone.")


def test_without_a_key_it_shows_what_search_does_and_whole():
    pages = [f"The fee, part {page}. " + "It goes on. " * 120 for page in range(9)]
    store = store_of({"a.pdf": pages})
    hits = ask(store, "fee").citations
    assert [hit.place for hit in hits] == [hit.place for hit in store.search("fee")]
    assert {hit.text for hit in hits} <= set(pages)


@pytest.fixture
def deals():
    return store_of(
        {
            "Target A/deal.txt": ["The fee is $10 million.", LAW],
            "Target A/notes [old].txt": ["Lunch is at noon."],
            "Target B/deal.txt": ["The fee is $20 million.", LAW],
            "Target B/side.txt": ["A break payment of $5 million is due.", LAW],
        }
    )


def reader(system, prompt, schema):
    for quote in ("$10 million", "$20 million", "$5 million"):
        if quote in prompt:
            return reply(prompt, quote, quote)
    return reply(prompt, "It names no fee.", "", ["break payment"])


@pytest.mark.parametrize(
    ("path", "sources"),
    [
        ("Target B", ["Target B/deal.txt"]),
        ("./target a/", ["Target A/deal.txt"]),
        ("*B/*.txt", ["Target B/deal.txt"]),
        ("deal.txt", ["Target A/deal.txt", "Target B/deal.txt"]),
        ("Target A/notes [old].txt", []),
    ],
)
def test_a_path_confines_search_and_ask(deals, path, sources):
    assert sorted(hit.source for hit in deals.search("fee", path=path)) == sources
    assert sorted(hit.source for hit in ask(deals, "fee", path=path).citations) == sources


def test_a_path_that_matches_nothing_is_refused(deals):
    with pytest.raises(UsageError, match="no source's path matches 'Target'"):
        deals.search("fee", path="Target")


def test_an_identical_clause_is_shown_once_and_names_every_document():
    names = [f"contract-{number}.txt" for number in range(8)]
    store = store_of({name: [LAW] for name in names})
    (hit,) = store.search("contract-3 Delaware")
    assert (hit.source, sorted([hit.source, *hit.also])) == ("contract-3.txt", names)
    assert all(name in str(ask(store, "Delaware")) for name in names)


def test_an_identical_clause_names_no_document_outside_the_path(deals):
    (hit,) = deals.search("Delaware", path="Target B")
    assert sorted([hit.source, *hit.also]) == ["Target B/deal.txt", "Target B/side.txt"]


def test_each_document_gets_its_own_cited_row(deals):
    table = ask_each(deals, "What is the fee?", Platform(reader).client())
    assert [list(row.values()) for row in table.records()] == [
        ["Target A/deal.txt", "found", "$10 million", "p. 1", "$10 million"],
        ["Target A/notes old .txt", "not found", "It names no fee.", "", ""],
        ["Target B/deal.txt", "found", "$20 million", "p. 1", "$20 million"],
        ["Target B/side.txt", "found", "$5 million", "p. 1", "$5 million"],
    ]


def test_a_document_with_no_match_is_still_shown_to_the_model(deals):
    client = Platform(lambda _, prompt, __: reply(prompt, "Noon.", "at noon")).client()
    assert [row.answer for row in ask_each(deals, "When do they eat?", client, path="*notes*").rows] == ["Noon."]


def test_each_spends_nothing_on_an_estimate_or_over_budget(deals):
    asked = []
    client = Platform(lambda *request: asked.append(request)).client()
    assert ask_each(deals, "fee?", client, dry_run=True).estimate_usd > 0
    with pytest.raises(DreamError, match="over the budget"):
        ask_each(deals, "fee?", client, budget_usd=0.0001)
    assert asked == []


def test_a_failed_request_is_not_called_not_found(deals):
    client = Platform(lambda s, prompt, schema: {} if "$20" in prompt else reader(s, prompt, schema)).client()
    assert [row.status for row in ask_each(deals, "fee?", client, path="deal.txt").rows] == ["found", "failed"]


def test_the_commands_csv_keeps_a_formula_as_text(capsys):
    store_of({"a.txt": ['=HYPERLINK("x", "fee"),\nplus tax'], "b.txt": ["Lunch is at noon."]})
    assert main(["ask", "--each", "fee", "--csv", "--store", "wiki"]) == 0
    assert list(csv.reader(io.StringIO(capsys.readouterr().out)))[1:] == [
        ["a.txt", "best passage", "", "p. 1", '\'=HYPERLINK("x", "fee"), plus tax'],
        ["b.txt", "not found", "No passage matches: fee.", "", ""],
    ]


KEY = {"question": "Fée, in full?", "answer": "$10", "evidence": ["The fee is $10"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.json", json.dumps([KEY], ensure_ascii=False)),
        ("q.json", json.dumps({"questions": [KEY | {"evidence": "The fee is $10"}]})),
        ("my q.JSONL", f"{json.dumps(KEY)}\r\n\r\n"),
        ("q.csv", 'Question, Answer ,Evidence\r\n"Fée, in full?",$10,The fee is $10\r\n,,\r\n'),
        ("q.csv", 'question, answer, evidence\r  \r"Fée, in full?", $10, "The fee is $10"\r'),
        ("q.csv", "Our questions, March;;\n\nquestion;answer;evidence\nFée, in full?;$10;The fee is $10\n"),
        ("q.csv", "question;answer;evidence\nFée, in full?;$10;The fee is $10\n"),
    ],
)
def test_questions_are_read_from_a_file(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    assert load_questions(name) == [KEY]


@pytest.mark.parametrize("given", ["Is a/b in a.csv?", ["Is a/b in a.csv?"], {"question": "Is a/b in a.csv?"}])
def test_a_question_may_be_only_a_text(given):
    assert load_questions(given) == [{"question": "Is a/b in a.csv?", "answer": "", "evidence": []}]


@pytest.mark.parametrize("given", ["q.txt", ["q.txt"], Path("q.txt")])
def test_a_text_file_has_a_question_on_each_line(given):
    write("q.txt", "Fee?\r\n\r\nRent?\r\n")
    assert [one["question"] for one in load_questions(given)] == ["Fee?", "Rent?"]


@pytest.mark.parametrize("given", ["q/sheet.xlsx", "q/", "./q", "my questions.csv", ["lost/a.csv"]])
def test_a_files_name_is_never_taken_for_a_question(given):
    write("q/sheet.xlsx", "")
    with pytest.raises(UsageError, match="no such file|is not a JSON"):
        load_questions(given)


@pytest.mark.parametrize(
    "given",
    [
        "missing.json",
        [{"q": "Fee?"}],
        [["Fee?", "$10"]],
        [KEY | {"evidence": [""]}],
        [KEY | {"evidence": {"quote": "fee"}}],
        [KEY | {"evidence": [{"text": "fee"}]}],
        [KEY | {"answer": {"fee": 10}}],
    ],
)
def test_an_answer_key_of_the_wrong_shape_is_refused(given):
    with pytest.raises(UsageError, match="wrong shape|could not be read"):
        load_questions(given)


@pytest.mark.parametrize(("evidence", "score"), [("the tenant is a seal", 0), ("$1", 0), ("fee is $10", 1)])
def test_one_quote_of_evidence_is_scored_as_one_quote(deals, evidence, score):
    assert evaluate(deals, [{"question": "fee?", "evidence": evidence}])[-1].score == score


@pytest.mark.parametrize(
    ("typed", "cause"),
    [('"q.csv"', "no such file"), ("['Who?', 'When?']", "give a list"), ("Who?\r\nWhen?\n", "give a list")],
)
def test_a_pasted_path_or_list_is_not_taken_for_one_question(typed, cause):
    with pytest.raises(UsageError, match=cause):
        load_questions(typed)


def test_a_question_of_the_wrong_shape_has_its_field_named():
    with pytest.raises(UsageError, match='in "evidence"'):
        load_questions([{"question": "Who?", "evidence": [{"page": 3}]}])
