import re
import shutil
from pathlib import Path

import pytest

from helpers import Store, Wiki
from helpers.ask import ask
from helpers.evaluate import evaluate, interval, reflect

from .fake import Platform
from .making import ROOT, current, everything, model, numbered, snapshot, verdicts, write


def document(name, day, *paragraphs):
    write(f"docs/{name}.md", "\n\n".join([f"# {name}", f"Date: {day}", *paragraphs]) + "\n")


def build(answer=model, platform=None, store="wiki", **options):
    return Wiki("docs", store=store, client=(platform or Platform(answer)).client(), **options).run()


def scripted(**by_field):
    """The usual model, with these fields of its replies replaced by a function of the prompt."""

    def answer(system, prompt, schema):
        role = next(
            (name for name in ("questions", "results", "verdicts", "decisions") if name in schema["properties"]), ""
        )
        return model(system, prompt, schema) | (by_field[role](prompt) if role in by_field else {})

    return answer


def fact(prompt, quote, text="", kind="entity", subject="Acme", as_of=""):
    found = [number for number, _, passage in numbered(prompt) if quote in passage]
    return [
        {
            "subject": subject,
            "kind": kind,
            "text": text or quote,
            "as_of": as_of,
            "evidence": [{"passage": n, "quote": quote}],
        }
        for n in found
    ]


def test_an_amendment_supersedes_and_its_removal_restores():
    document("deal", "2025-03-03", "The price is $24.")
    build()
    document("amendment", "2025-05-12", "The price is $26.")
    report = build(platform=(platform := Platform(model)))
    assert current(Store("wiki")) == ["The price is $26."] and report.sources_read == 1 and not Store("wiki").lint()
    assert "$24" not in platform.requests[0]["messages"][0]["content"]
    Path("docs/amendment.md").unlink()
    assert build().cost_usd == 0 and current(Store("wiki")) == ["The price is $24."]
    assert not Store("wiki").search("26", within="sources") and "withdrawn" in Store("wiki").read("acme.md")


def test_an_edit_redoes_only_its_section_and_a_move_nothing():
    sections = [f"## Part {name}\n\nThe {name} fee is $5. " + "Filler words here. " * 30 for name in ("legal", "bank")]
    document("deal", "2025-03-03", *sections)
    build()
    document("deal", "2025-03-03", sections[0], sections[1].replace("The bank fee is $5.", "The agent fee is $6."))
    build(platform=(platform := Platform(model)))
    assert "legal fee" not in platform.requests[0]["messages"][0]["content"]
    assert current(Store("wiki")) == ["The agent fee is $6.", "The legal fee is $5."]
    Path("docs/sub").mkdir()
    Path("docs/deal.md").rename("docs/sub/deal.md")
    assert build().cost_usd == 0


def test_terms_are_quoted_on_each_contracts_own_page():
    for name in ("lease", "loan"):
        document(name, "2025-03-03", "Notice must be given within 30 days.")
    build(scripted(questions=lambda p: {"facts": fact(p, "Notice must be given within 30 days", "Notice", "term")}))
    assert all(
        "“Notice must be given within 30 days”" in Store("wiki").read(f"{name}-md.md") for name in ("lease", "loan")
    )


def test_aliases_merge_and_conflicts_are_escalated():
    document("report", "2025-01-31", "Acme employs 612 people on January 31, 2025.")
    document("slides", "2025-02-20", "ACME Corp employs 655 people.")
    notes = [
        {"name": "Acme Corp", "description": "A maker", "aliases": ["Acme"], "links": []},
        {"name": "Other", "description": "", "aliases": [], "links": ["Acme"]},
    ]
    build(
        scripted(
            questions=lambda p: {
                "facts": fact(p, "Acme employs 612", as_of="2025-01-31")
                + fact(p, "employs 655", subject="ACME Corp", as_of="2019-01-01")
            },
            decisions=lambda p: {"notes": notes, "decisions": [{"proposal": 2, "action": "conflict", "targets": [1]}]},
        )
    )
    store = Store("wiki")
    assert {(f.note, f.as_of) for f in store.facts()} == {("acme-corp.md", "2025-01-31"), ("acme-corp.md", "")}
    assert store.pages()["acme-corp.md"].aliases == ["Acme"] and not store.lint()
    assert "“Acme employs 612” versus “employs 655” in [" in store.read("escalations.md")


def test_not_disclosed_is_a_question_until_the_corpus_has_been_searched():
    document("deal", "2025-03-03", "An adviser was paid.")
    document("invoice", "2025-04-01", "Honorarium: $9.")
    rounds = []

    def resolve(prompt):
        rounds.append(prompt)
        found = fact(prompt, "Honorarium: $9")
        return {"facts": found, "results": [{"question": 1, "answered": bool(found), "queries": ["honorarium"]}]}

    def guess(prompt):
        facts = fact(prompt, "An adviser was paid", "The adviser's pay is not disclosed.")
        return {"facts": facts, "questions": ["Who was the adviser's lawyer?"]}

    build(scripted(questions=guess, results=resolve), rounds=9)
    assert current(Store("wiki")) == ["Honorarium: $9"] and 2 <= len(rounds) <= 4
    assert re.findall(r"(?m)^- (.*?) \(not found", Store("wiki").read("open-questions.md")) == [
        "Who was the adviser's lawyer?"
    ]


def test_analyze_is_the_verifiers_phase():
    document("deal", "2025-03-03", "The price is $24.")
    doubter = scripted(verdicts=lambda prompt: {"verdicts": verdicts(prompt, supported=False)})
    wiki = Wiki("docs", store="wiki", client=Platform(doubter).client())
    assert (len(wiki.extract()), len(wiki.resolve()), len(wiki.analyze())) == (1, 1, 0)


def test_64_workers_filing_to_one_entity_lose_nothing():
    filler = "\n\n".join(f"Paragraph {n} " + "says little of note. " * 60 for n in range(28))
    for n in range(64):
        document(f"d{n}", "2025-03-03", *(f"The line{n}x{k} figure is ${k + 1}." for k in range(12)), filler)
    report = build(schema="deals")
    assert sum(thread.role == "wiki-extractor" for thread in report.threads) == 64
    assert len(current(Store("wiki"))) == 64 * 12 and not Store("wiki").lint()


def test_messages_batch_and_managed_give_the_same_wiki():
    document("deal", "2025-03-03", "The price is $24.")
    document("amendment", "2025-05-12", "The price is $26.")
    for engine in ("messages", "batch", "managed"):
        assert not build(store=engine, engine=engine, platform=(platform := Platform(model))).failures
        assert snapshot(engine) == snapshot("messages") and not platform.leftovers()


def test_without_a_model_ask_says_it_has_only_passages():
    Wiki([ROOT / "data/dataroom", ROOT / "data/dataroom-amendment"], store="wiki").run()
    store = Store("wiki")
    answer = ask(store, "What is the reverse termination fee?")
    assert "best passages" in answer.answer and "$36,000,000" in str(answer) and "merger-agreement.txt" in str(answer)
    assert not ask(store, "xylophone").found


def replies(*answers):
    queue = iter(answers)

    def answer(system, prompt, schema):
        quote, queries = next(queue)
        citations = [{"passage": next((n for n, _, text in numbered(prompt) if quote in text), 1), "quote": quote}]
        return {"answer": quote, "found": bool(quote), "citations": citations if quote else [], "queries": queries}

    return Platform(answer).client()


@pytest.mark.parametrize(
    ("answers", "found"),
    [([("", ["honorarium"]), ("Honorarium: $9", [])], True), ([("The fee is $1", [])] * 3, False), ([("", [])], False)],
    ids=["looks again", "a false citation", "not found"],
)
def test_ask_checks_citations_and_changes_nothing(answers, found):
    document("deal", "2025-03-03", "An adviser was paid.")
    document("invoice", "2025-04-01", "Honorarium: $9.")
    build()
    before = snapshot("wiki")
    answer = ask(Store("wiki"), "What was the adviser paid?", replies(*answers))
    assert (answer.found, [hit.source for hit in answer.citations]) == (found, ["invoice.md"] * found)
    assert answer.answer.startswith("Honorarium" if found else "Not found") and snapshot("wiki") == before


QUESTIONS = [
    {"question": f"{name} colour?", "answer": colour, "evidence": [f"{name} painted {colour}"]}
    for name, colour in [("hull", "red"), ("mast", "blue"), ("deck", "grey"), ("keel", "black")]
]


def test_evaluate_compares_the_arms_with_and_without_a_key():
    for one in QUESTIONS:
        document(one["answer"][::-1], "2025-01-01", one["evidence"][0])
    build()
    for client, measure in ((Platform(model).client(), "judged"), (None, "evidence recall")):
        scores = {score.using: score for score in evaluate(Store("wiki"), QUESTIONS, client, build_usd=0.01)}
        assert {name: score.score for name, score in scores.items()} == {"none": 0, "wiki": 0, "search": 1, "both": 1}
        both = scores["both"]
        assert (both.measure, both.gain, both.break_even_larger_model) == (measure, 1, 3) and both.tokens > 0
    assert interval(0.5, 100) == pytest.approx((0.404, 0.596), abs=0.001)


@pytest.mark.parametrize(("advice", "kept"), [("File painted things.", True), ("Be better.", False)])
def test_reflect_keeps_instructions_only_if_unseen_questions_improve(advice, kept):
    def answer(system, prompt, schema):
        if "instructions" in schema["properties"]:
            assert "hull" in prompt and "mast" not in prompt
            return {"instructions": advice}
        more = "questions" in schema["properties"] and "painted things" in system
        return model(system, prompt, schema) | (
            {"facts": [f for q in QUESTIONS for f in fact(prompt, q["evidence"][0])]} if more else {}
        )

    document("boat", "2025-01-01", *(one["evidence"][0] for one in QUESTIONS))
    build(answer)
    result = reflect("docs", store := Store("wiki"), QUESTIONS, Platform(answer).client())
    assert (result["kept"], len(current(store)), store.state.instructions.get() or None) == (
        kept,
        4 * kept,
        advice if kept else None,
    )


def test_a_document_that_comes_back_gets_its_facts_back():
    document("deal", "2025-03-03", "The price is $24.")
    document("other", "2025-03-03", "The term is short.")
    build()
    Path("docs/deal.md").rename("deal.md")
    build()
    Path("deal.md").rename("docs/deal.md")
    build()
    assert current(Store("wiki")) == ["The price is $24.", "The term is short."]


def test_removing_two_amendments_restores_the_original():
    for month, name in enumerate("abc", 1):
        document(name, f"2025-0{month}-03", f"The rent is ${month}.")
    build()
    for name in "bc":
        Path(f"docs/{name}.md").unlink()
        build()
    assert current(Store("wiki")) == ["The rent is $1."]


def test_a_corrected_date_and_a_new_name_reach_the_facts():
    document("deal", "2052-01-01", "## Fees", "The fee is $1.", "The term is long.")
    build()
    Path("docs/deal.md").unlink()
    document("lease", "2025-01-01", "## Fees", "The fee is $1.", "The term is long.")
    build()
    assert {(fact.time, fact.source) for fact in Store("wiki").facts()} == {("2025-01-01", "lease.md, Fees")}
    document("amendment", "2026-01-01", "The fee is $2.")
    build()
    Store("wiki").forget("lease.md")
    assert current(Store("wiki")) == ["The fee is $2."]


def test_two_files_of_one_name_stay_two_when_they_move():
    write("docs/x/lease.md", "The shop rent is $1.")
    write("docs/y/lease.md", "The yard rent is $2.")
    build()
    Path("docs").rename("moved")
    assert Wiki("moved", store="wiki", client=Platform(model).client()).run().cost_usd == 0
    Path("moved").rename("archived")
    write("docs/z/lease.md", "The barn rent is $3.")
    build(add=True)
    assert len(current(Store("wiki"))) == 3


def test_an_emptied_file_loses_its_facts_unless_that_is_declined():
    document("deal", "2025-03-03", "The price is $24.")
    document("other", "2025-03-03", "The term is short.")
    build()
    write("docs/deal.md", "")
    assert "withdrawn" in Wiki("docs", store="wiki", client=Platform(model).client()).run(review=True).diff
    Store("wiki").apply([])
    build()
    assert len(current(Store("wiki"))) == 2


def test_the_same_words_about_two_entities_are_two_facts():
    document("deal", "2025-03-03", "Rent is $10.")
    build(
        scripted(questions=lambda p: {"facts": [f for s in ("C++", "C#") for f in fact(p, "Rent is $10.", subject=s)]})
    )
    assert sorted(fact.note for fact in Store("wiki").facts()) == ["c-plus-plus.md", "c-sharp.md"]


def test_open_questions_travel_and_are_forgotten_with_their_source():
    document("deal", "2025-03-03", "The price is $24.")
    build(scripted(questions=lambda prompt: {"questions": ["Why is the Falcon price secret?"]}))
    shutil.copytree("wiki", "clone", ignore=shutil.ignore_patterns(".dream"))
    assert build(store="clone").cost_usd == 0 and snapshot("clone") == snapshot("wiki")
    Store("wiki").forget("deal.md")
    build()
    assert b"Falcon" not in everything("wiki") and Store("wiki").read("open-questions.md") is None


def test_forgetting_a_phrase_leaves_the_rest_of_its_passage_to_be_read():
    document("deal", "2025-03-03", "Codename Zanzibar Falcon. The rent is $10.")
    Wiki("docs", store="wiki").run()
    Store("wiki").forget("Zanzibar Falcon")
    build()
    assert "The rent is $10." in current(Store("wiki")) and b"Zanzibar" not in everything("wiki")


def test_one_new_row_does_not_reread_a_long_table():
    rows = [f"customer {n},{n * 37}\n" for n in range(3000)]
    write("docs/sales.csv", "".join(["name,revenue\n", *rows]))
    first = build().cost_usd
    write("docs/sales.csv", "".join(["name,revenue\n", "newcomer,5\n", *rows]))
    assert 0 < build().cost_usd < first / 5


@pytest.mark.parametrize(
    ("said", "found"), [("It is $9,999.", False), ("$10 × 12 = $120.", True), ("It is $10.", True)]
)
def test_an_answers_figures_are_in_the_passages_or_worked_out_from_them(said, found):
    write("docs/lease.md", "The rent is $10.")
    Wiki("docs", store="wiki").run()
    reply = {"answer": said, "found": True, "citations": [{"passage": 1, "quote": "The rent"}], "queries": []}
    assert ask(Store("wiki"), "What is the rent?", Platform(lambda *_: reply).client()).found == found


def test_a_fact_cites_the_document_that_is_left():
    for month, name in enumerate("ab", 1):
        document(name, f"2025-0{month}-03", "The rent is $1.")
    build()
    Path("docs/a.md").unlink()
    build()
    assert [(fact.source[:4], fact.time) for fact in Store("wiki").facts()] == [("b.md", "2025-02-03")]
