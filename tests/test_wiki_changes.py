"""What a wiki and its answers do after an amendment, an undo, or a run on another folder."""

import shutil
from pathlib import Path

import pytest

from helpers import Store, Wiki
from helpers.ask import ask, ask_each
from helpers.ask.superseded import Amendments
from helpers.core.errors import UsageError
from helpers.core.types import Hit
from helpers.evaluate import break_even, evaluate

from .fake import Platform
from .making import current, model, snapshot, write
from .test_ask import reply
from .test_wiki import build, document, fact
from .test_wiki_pages import amended as amended
from .test_wiki_pages import analyst, clone, values
from .test_wiki_pages import lease as lease


def run(folder, store="wiki", **options):
    return Wiki(folder, store=store, client=Platform(analyst).client(), **options).run()


def test_an_amendment_that_shortens_a_label_keeps_the_name_of_its_term():
    def answer(system, prompt, schema):
        facts = fact(prompt, "It is $10", "Company Termination Fee: $10", "term", "Acme lease")
        facts += fact(prompt, "It is $12", "Fee: $12", "term", "Acme lease")
        decisions = [{"proposal": 2, "action": "supersede", "targets": [1]}]
        return model(system, prompt, schema) | {"facts": facts, "decisions": decisions}

    document("lease", "2025-03-03", "It is $10.")
    document("amendment", "2025-05-12", "It is $12.")
    build(answer)
    assert values() == {"Company Termination Fee": "$12"}


def quoting(*quotes):
    def answer(system, prompt, schema):
        return next((reply(prompt, one, one) for one in quotes if one in prompt), reply(prompt, "", ""))

    return Platform(answer)


def test_each_marks_a_superseded_figure_and_gives_the_current_one(amended):
    rows = ask_each(Store("wiki"), "What is the rent?", quoting("rent is $10", "rent is $12").client()).records()
    assert [(row["document"], row["status"]) for row in rows] == [("amendment.md", "found"), ("lease.md", "superseded")]
    assert rows[1]["answer"].endswith("has since changed: Acme lease · rent: $12 (amendment.md, opening, 2025-05-12).")


def test_each_marks_a_report_that_repeats_the_old_figure_though_that_was_not_filed(amended):
    document("news", "2025-03-04", "We hear of a rent of $10. The term is $3.")
    build(analyst)
    table = ask_each(Store("wiki"), "What is the rent?", quoting("rent of $10").client(), path="news.md")
    assert [row.status for row in table.rows] == ["superseded"]


def test_a_release_that_names_two_of_three_parties_joins_the_contracts_page():
    parties = 'Acme Inc. ("A"), Birch LLC ("B")'
    write("docs/a.txt", f'This Agreement is among {parties} and Cedar LLC ("C").\n\nThe rent is $10.\n')
    write("docs/b.txt", f"This Agreement is between {parties}.\n\nThe deposit is $50.\n")
    build(analyst)
    assert values() == {"rent": "$10", "deposit": "$50"}


def test_each_does_not_mark_a_term_that_the_amendment_left_alone(amended):
    table = ask_each(Store("wiki"), "What is the deposit?", quoting("deposit is $50").client(), path="lease.md")
    assert [row.status for row in table.rows] == ["found"]


def test_an_answer_from_an_old_document_gives_the_last_of_several_amendments(amended):
    document("second", "2025-06-12", "The rent is $15.")
    build(analyst)
    answer = ask(Store("wiki"), "How much a month, in the lease?", quoting("rent is $10").client(), using="search")
    assert answer.superseded_by == ["Acme lease · rent: $15 (second.md, opening, 2025-06-12)"]


@pytest.mark.parametrize(
    ("old", "new", "question", "answer", "is_superseded"),
    [
        ("Fee: $5,000,000", "Fee: $7,000,000", "What is the fee?", "$5 million", True),
        ("Fee: $500", "Fee: $700, up from $500", "What is the fee?", "$500", True),
        ("Fee: $500, due in 30 days with 4% interest", "Fee: $700", "What is the fee?", "$500", True),
        ("Fee: $500, due in 30 days", "Fee: $700, due in 30 days", "When is the fee due?", "In 30 days", False),
        ("Fee: $500", "Fee: $700", "What is the fee?", "It rose from $500 to $700", False),
        ("End Date (outside date): May 4, 2025", "End Date: June 4, 2025", "Outside date?", "May 4, 2025", True),
        ("Governing law: Delaware", "Governing law: New York", "Which law?", "Delaware law", True),
        ("Company exit fee: $10", "Company exit fee: $12", "What is the parent exit fee?", "$10", False),
        ("Company exit fee: $10", "Company exit fee: $12", "What is the company exit fee?", "$10", True),
        ("Rent: $10", "Rent: $12", "What is the deposit?", "$10", False),
    ],
)
def test_which_answers_are_superseded(old, new, question, answer, is_superseded):
    store = Store("wiki", create=True)
    terms = [f"- Acme · {text} (2025-03-03; stated; source a.md, opening)" for text in (old, "Parent exit fee: $10")]
    terms[0] += f" — superseded 2025-05-12 by: Acme · {new}"
    write("wiki/a.md", "\n".join([*terms, f"- Acme · {new} (2025-05-12; stated; source b.md, opening)"]))
    store.refresh()
    assert bool(Amendments(store).later_values(question, answer, [Hit(answer, "a.md", "source")])) == is_superseded


def shown(platform):
    """For each request, whether it showed a passage of a document."""
    return ["# lease" in request["messages"][0]["content"] for request in platform.requests]


def test_the_notes_answer_alone_when_they_can(lease):
    platform = quoting("rent: $10")
    assert ask(Store("wiki"), "What is the rent?", platform.client()).found and shown(platform) == [False]


def test_the_sources_follow_when_the_notes_fall_short(lease):
    platform = quoting("Date: 2025-03-03")
    assert ask(Store("wiki"), "When was the rent agreed?", platform.client()).found and shown(platform) == [False, True]


def test_the_notes_do_not_answer_alone_while_a_document_is_unread(lease):
    document("amendment", "2025-05-12", "The rent is $12.")
    Wiki("docs", store="wiki", engine="offline").run()
    assert ask(Store("wiki"), "What is the rent?", quoting("rent is $12", "rent: $10").client()).answer == "rent is $12"


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_the_notes_do_not_answer_alone_after_an_amendment_is_undone(amended, store):
    Store("wiki").undo()
    clone()
    build(analyst, store=store)
    assert ask(Store(store), "What is the rent?", quoting("rent is $12", "rent: $10").client()).answer == "rent is $12"


def test_the_default_costs_less_than_search_where_the_notes_suffice():
    document("lease", "2025-03-03", "The rent is $10.", *(f"Words on rent, part {n}. " * 40 for n in range(30)))
    build(analyst)
    questions = [{"question": "What is the rent?", "evidence": "The rent is $10"}]
    scores = {score.using: score for score in evaluate(Store("wiki"), questions, build_usd=0.01)}
    saving = scores["search"].cost_usd - scores["both"].cost_usd
    assert saving > 0 and scores["both"].break_even_same_model == break_even(0.01, saving) > 1
    assert break_even(0.01, 0) is None


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_an_undone_edit_keeps_the_old_term_until_it_is_read_again(lease, store):
    document("lease", "2025-03-03", "The rent is $12. The deposit is $50.")
    build(analyst)
    Store("wiki").undo()
    clone()
    for _ in range(2):
        build(analyst, store=store)
        assert values(store) == {"rent": "$10", "deposit": "$50"}
    build(analyst, store=store, again=True)
    assert values(store) == {"rent": "$12", "deposit": "$50"}


def test_an_undone_amendment_keeps_the_old_term(amended):
    Store("wiki").undo()
    build(analyst)
    assert values() == {"rent": "$10", "deposit": "$50"}


def test_what_an_undo_put_back_outlasts_an_edit_elsewhere():
    def lease(rent, deposit):
        filler = "Filler words here. " * 30
        document(
            "lease",
            "2025-03-03",
            f"## A\n\nThe rent is {rent}. {filler}",
            f"## B\n\nThe deposit is {deposit}. {filler}",
        )
        build(analyst)

    lease("$10", "$50")
    lease("$12", "$50")
    Store("wiki").undo()
    lease("$12", "$60")
    assert values() == {"rent": "$10", "deposit": "$60"}


def test_what_an_undo_put_back_goes_with_the_documents_next_edit(lease):
    document("lease", "2025-03-03", "The rent is $12.")
    build(analyst)
    Store("wiki").undo()
    assert "lease.md was undone" in build(analyst).notices[0]
    document("lease", "2025-03-03", "The fee is $1.")
    build(analyst)
    assert values() == {"fee": "$1"}


@pytest.mark.parametrize("name", ["lease.md", "loan.md"])
@pytest.mark.parametrize("source", ["other", "other/{}"])
def test_another_clients_documents_are_refused(lease, name, source):
    write(f"other/{name}", "The fee is $7.")
    before = snapshot("wiki")
    with pytest.raises(UsageError, match="built from other documents"):
        run(source.format(name))
    assert snapshot("wiki") == before and Store("wiki").document_names() == ["lease.md"]


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_other_documents_are_refused_when_the_first_are_out_of_reach(lease, store):
    clone()
    shutil.rmtree("docs")
    write("other/loan.md", "The fee is $7.")
    with pytest.raises(UsageError, match="built from other documents"):
        run("other", store)


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_one_file_name_in_common_does_not_make_two_clients_one(amended, store):
    clone()
    shutil.rmtree("docs")
    for name in ("lease", "loan"):
        write(f"other/{name}.md", f"The {name}fee is $7.")
    with pytest.raises(UsageError, match="built from other documents"):
        run("other", store)


@pytest.mark.parametrize("store", ["wiki", "clone"])
def test_the_same_documents_are_known_wherever_they_move(amended, store):
    clone()
    shutil.move("docs", "room/contracts")
    Path("room/contracts/lease.md").rename("room/signed.md")
    assert run("room", store).cost_usd == 0 and values(store) == {"rent": "$12", "deposit": "$50"}


@pytest.mark.parametrize(("sources", "add"), [(["docs", "other"], False), ("other", True), ("docs/new.md", False)])
def test_documents_are_added_when_that_is_plainly_meant(lease, sources, add):
    write("other/new.md" if "other" in sources else sources, "The fee is $7.")
    run(sources, add=add)
    assert len(current(Store("wiki"))) == 3
