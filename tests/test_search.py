"""Search, on stores small enough to know the right answer."""

from collections import Counter

import pytest

from helpers import Dream, Store, Wiki
from helpers.core.types import Parcel, Passage, Source
from helpers.memory.db.tokens import searchable
from helpers.memory.db.upgrade import reindex

from .benchmarks import retrieval
from .benchmarks.data import SHARED

FILLER = [f"Weather report {number}: mild and dry." for number in range(12)]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store", create=True)


def chat(store, name, *turns, day="2026-03-01", project=""):
    """Each turn is a text, or a speaker's name and a text."""
    turns = [turn if isinstance(turn, tuple) else ("", turn) for turn in turns]
    passages = [
        Passage("person", text, f"{day}T10:00:00", place=f"turn {at}", name=who, key=f"{name}-{at}")
        for at, (who, text) in enumerate(turns, 1)
    ]
    store.archive.take([Parcel(name, "1", [Source(name, passages)])], project)


def apart(store, *texts):
    for number, text in enumerate(texts):
        chat(store, f"s{number}", text)


def document(store, name, parties, sections):
    passages = [Passage("document", text, "2025-01-01", place=place) for place, text in sections]
    store.archive.take([Parcel(name, "1", [Source(name, passages, "Supply Agreement", "2025-01-01", parties)])])


def note(store, *lines):
    (store.path / "ops.md").write_text("---\nname: ops\ndescription: Operations\n---\n\n" + "\n".join(lines) + "\n")


def texts(hits):
    return [hit.text for hit in hits]


CORPUS = [
    "我们的数据库用的是新版本",
    "我养了一只猫",
    "東京タワーで会議をします",
    "犬が好きです",
    "배포는 금요일에 합니다",
    "Meet at the Café Zürich",
    "Die Straße ist gesperrt",
    "Call get_user_name first",
    "user name, get the user name, get user name",
    "Then parseHttpHeader runs",
    "See src/app/main.py for it",
    "main app src py, the main app",
    "Never commit with --no-verify here, whatever the hook says about it",
    "no verify, no verify",
    "The engine is written in C++ and has been for many years",
    "C and C and more C",
    "The tool is in C# now",
    "to be or not to be",
    "Chain them with && please",
    "Shipped 🚀",
    "the red build failed after a long and quiet afternoon",
    "failed build, red red build",
    "The leak came in with commit 9f3c2ab71d04e8aa5c6b19f07d3e42c8b5a6d190.",
    "Reverted in 4be17d0 today",
    "โปรดตรวจสอบรายงานการขายของเดือนนี้",
    "ทีมของเราย้ายฐานข้อมูลไปยังเครื่องใหม่แล้ว",
    "Вчера мы запустили миграцию и купили книги",
    "Die Einstellung bleibt",
    "Sales rose in the second quarter of 2023",
    "Sales fell in fiscal 2022",
]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("数据库", 0),
        ("数据库是什么版本?", 0),
        ("猫", 1),
        ("库", 0),
        ("タワー", 2),
        ("ﾀﾜｰ", 2),
        ("犬の名前", 3),
        ("금요일", 4),
        ("cafe zurich", 5),
        ("Cafe\u0301", 5),
        ("STRASSE", 6),
        ("get_user_name", 7),
        ("where is get_user_name used?", 7),
        ("parseHttpHeader", 9),
        ("parsehttpheader", 9),
        ("http header", 9),
        ("parse_http_header", 9),
        ("src/app/main.py", 10),
        ("--no-verify", 12),
        ("may I use --no-verify?", 12),
        ("C++", 14),
        ("who knows c++?", 14),
        ("C#", 16),
        ("to be or not to be", 17),
        ("&&", 18),
        ("🚀", 19),
        ("red build failed", 20),
        ('when was the "red build failed" message?', 20),
        ("9f3c2ab", 22),
        ("9F3C2AB71D", 22),
        ("4be17d0c55aa01b2c3d4e5f60718293a4b5c6d7e", 23),
        ("การขาย", 24),
        ("ฐานข้อมูล", 25),
        ("ทีม", 25),
        ("миграция", 26),
        ("книга", 26),
        ("Einstellungen", 27),
        ("Q22023 sales", 28),
        ("sales 2Q23", 28),
        ("FY22 sales", 29),
    ],
)
def test_the_right_passage_comes_first(store, query, first):
    apart(store, *CORPUS)
    assert store.search(query)[0].text == CORPUS[first]


@pytest.mark.parametrize("query", ["", " \n", "zebra", "what is the zebra?", "engineer_zq", "熊猫粮", "%", '"', "\0"])
def test_no_match_gives_nothing(store, query):
    apart(store, "The deploy is on Friday", "我养了一只狗")
    note(store, "- Deploys need a review")
    assert store.search(query) == []


@pytest.mark.parametrize(
    "query",
    ['deploy"', "deploy AND NOT", "NEAR(deploy x)", "body:deploy", "^deploy*", "deploy'; --", "\ud800 deploy\0"]
    + ["deploy 31 February 2026", "deploy 9999-12-31", "deploy 0000-13", 'deploy "?"']
    + [pytest.param("deploy " + " ".join(f"w{n}" for n in range(50_000)), id="huge")],
)
def test_nothing_in_a_query_is_syntax(store, query):
    assert store.search(query) == []
    apart(store, "The deploy is on Friday", "Lunch is at noon")
    assert texts(store.search(query)) == ["The deploy is on Friday"]


def test_a_hit_says_where_it_is_from(store):
    chat(store, "standup", ("Ana", "The deploy is on Friday"), day="2026-02-03", project="shop")
    (hit,) = store.search("deploys")
    assert (hit.source, hit.kind, hit.date, hit.place, hit.who) == ("standup", "source", "2026-02-03", "turn 1", "Ana")
    assert hit.project == "shop"


@pytest.mark.parametrize("tokens", [0, 5, 20, 100, 10**12])
def test_a_long_hit_is_sliced_round_its_match(store, tokens):
    text = "Some padding about the key. " * 60 + "The clé is in the vault. " + "More padding. " * 60
    chat(store, "long", text)
    hits = store.search("cle key", tokens)
    assert len(hits) == bool(tokens)
    assert all(hit.text in text and "clé" in hit.text and len(hit.text) <= 4 * tokens for hit in hits)


def test_filters(store):
    chat(store, "a", "Port is 1000", day="2026-01-10", project="shop")
    chat(store, "b", "Port is 2000", day="2026-02-10", project="blog")
    chat(store, "c", "Port is 3000", day="2026-03-10", project="shop")
    note(store, "- Port is undated")
    assert texts(store.search("port", project="shop", within="sources")) == ["Port is 3000", "Port is 1000"]
    assert texts(store.search("port", since="2026-02-10", until="2026-02-10")) == ["Port is 2000"]
    assert texts(store.search("port", until="2026-01-31")) == ["Port is 1000"]
    assert texts(store.search("port", since="2026-02", until="February 2026")) == ["Port is 2000"]
    assert texts(store.search("port", within="notes")) == ["- Port is undated"]


def test_a_current_fact_leads_its_history_and_the_sources(store):
    chat(store, "old", "The staging database is MySQL")
    note(
        store,
        "- Staging runs Postgres (2026-03-02; said by Ana; source new)",
        "\n## History\n",
        "- The staging database is MySQL (2026-03-01; said; source old)"
        " — superseded 2026-03-02 by: Staging runs Postgres",
    )
    hits = store.search("which staging database?")
    assert [hit.kind for hit in hits] == ["note", "history", "source"]
    assert (hits[0].source, hits[0].date, hits[0].place, hits[0].who) == ("ops.md", "2026-03-02", "new", "Ana")
    assert [fact.text for fact in store.related('staging "', "", 5, matching=True)] == ["Staging runs Postgres"]


def test_weak_notes_follow_the_sources_and_strong_ones_leave_them_room(store):
    apart(store, "Rotate the signing key every quarter", *FILLER)
    note(store, *(f"- Key number {number} opens a cupboard" for number in range(100)))
    assert store.search("how to rotate the signing key", 50)[0].kind == "source"
    kinds = [hit.kind for hit in store.search("key", 50)]
    assert kinds[:2] == ["note", "source"]


def test_an_answer_comes_with_its_question(store):
    chat(store, "talk", *FILLER[:6], "Which editor do you like?", "Helix, by far.", *FILLER[6:])
    assert texts(store.search("editor"))[:2] == ["Which editor do you like?", "Helix, by far."]


def test_the_named_speaker_comes_first(store):
    chat(store, "a", ("Ben", "Ana, I adopted a dog"))
    chat(store, "b", ("Ana", "Well, I adopted a cat last week"))
    assert store.search("What did Ana adopt?")[0].who == "Ana"
    assert store.search("what did ben adopt?")[0].who == "Ben"


@pytest.mark.parametrize(
    "when", ["in February", "in February 2026", "on 9 February, 2026", "on Feb 10", "on 2026-02-10"]
)
def test_the_named_date_comes_first(store, when):
    for month in (1, 2, 4):
        chat(store, f"m{month}", f"We released version {month}", day=f"2026-0{month}-10")
    assert store.search(f"What was released {when}?")[0].text == "We released version 2"


def test_a_misspelt_word_still_helps(store):
    apart(store, "The planned outage", "The intervening outage took all of a long day", *FILLER)
    assert "intervening" in store.search("interveining outage")[0].text


def test_the_document_is_found_first_and_then_the_clause(store):
    for name, parties, days in ("one.txt", ["Acme Corp", "Borealis Ltd"], 30), ("two.txt", ["Cobalt", "Dynamo"], 60):
        sections = [
            ("opening", f"This agreement is between {' and '.join(parties)}."),
            ("Section 1 Fees", "Fees survive termination, and termination ends no fee."),
            ("Section 2 Termination", f"Either party may end this on {days} days' notice."),
            *((f"Section {at} Other", text) for at, text in enumerate(FILLER, 3)),
        ]
        document(store, name, parties, sections)
    hit = store.search("Take the agreement between Cobalt and Dynamo; what about termination?")[0]
    assert (hit.source, hit.place) == ("two.txt", "Section 2 Termination")
    assert "30 days" in store.search("acme termination")[0].text
    assert store.search("Borealis")[0].text == "This agreement is between Acme Corp and Borealis Ltd."


def test_a_folder_that_differs_by_one_letter_chooses_the_document(store):
    for name in ("Target A/2023", "Target A/2024", "Target B/2023", "Target B/2024"):
        document(store, f"{name}/financials.csv", [], [("rows", f"Revenue: {sum(name.encode()) * ord(name[7])}")])
    assert store.search("Target A revenue in 2023")[0].source == "Target A/2023/financials.csv"
    assert store.search("revenue of target b, FY24")[0].source == "Target B/2024/financials.csv"


def reports(store, *firms, more=""):
    """A long report for each firm. A firm is a name, or a name and a year."""
    for number, firm in enumerate(firms):
        name, year = firm if isinstance(firm, tuple) else (firm, 2024)
        texts = [f"Revenue at depot {number}-{at} rose. {more} {'The depot kept its hours. ' * 15}" for at in range(30)]
        passages = [Passage("document", text, place=f"Depot {at}") for at, text in enumerate(texts)]
        source = Source(f"{number}.md", passages, f"{name} annual report {year}", f"{year + 1}-02-01", [name])
        store.archive.take([Parcel(source.name, "1", [source])])


def sources(store, query):
    return Counter(hit.source for hit in store.search(query, 1300))


@pytest.mark.parametrize("more", ["", "The company is the best in its group."])
@pytest.mark.parametrize(
    "query",
    [
        "How did revenue change for a company like Tolvane?",
        "how did revenue change for a company like tolvane?",
        "Tolvane: what was the Company's revenue?",
        "Company revenue at Tolvane",
        "Which depot of Tolvane had the best revenue?",
        "What was the revenue of Tolvane Group?",
    ],
)
def test_an_ordinary_word_in_another_firms_name_does_not_choose_it(store, query, more):
    reports(store, "Tolvane Inc.", "The Larkspur Company", "Best Freight", "Osprel Group", more=more)
    assert set(sources(store, query)) == {"0.md"}


@pytest.mark.parametrize(
    ("query", "firms"),
    [
        ("Compare the revenue of Larkspur Marine Freight and Tolvane", 2),
        ("compare the revenue of larkspur marine freight and tolvane", 2),
        ("Revenue of Tolvane, Osprel and Larkspur Marine in 2024", 3),
    ],
)
def test_each_named_firm_gets_its_share(store, query, firms):
    reports(store, "Larkspur Marine Freight", "Tolvane", "Ann Osprel Holdings", "Quenby Marine")
    counts = sources(store, query)
    assert sorted(counts) == [f"{number}.md" for number in range(firms)]
    assert max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize(
    ("query", "source"),
    [
        ("Tolvane revenue in FY2022", "0.md"),
        ("Tolvane revenue from FY2022 to FY2023", "1.md"),
        ("Tolvane revenue", "2.md"),
        ("Osprel revenue in FY2022", "3.md"),
    ],
)
def test_the_firm_is_chosen_first_and_then_the_year(store, query, source):
    reports(store, ("Tolvane", 2022), ("Tolvane", 2023), ("Tolvane", 2024), ("Osprel", 2023))
    assert set(sources(store, query)) == {source}


STATEMENTS = [
    ("p. 1", "A quick look at the pay ratio. Analysts answer in millions, and round to two decimal places."),
    ("p. 2", "Consolidated Balance Sheets. Total current assets 90. Total current liabilities 60."),
    ("p. 3", "Statements of Cash Flows. Investing activities. Purchases of property and equipment 12."),
    ("p. 4", "Rent was 7."),
]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("What is the quick ratio?", "p. 2"),
        ("How large was CAPEX?", "p. 3"),
        ("What was the rent? Answer in millions and round to two decimal places.", "p. 4"),
        ("Answer in millions", "p. 1"),
    ],
)
def test_a_question_finds_what_a_filing_prints(store, query, place):
    document(store, "report.pdf", [], STATEMENTS)
    assert store.search(query)[0].place == place


def test_a_name_holds_though_a_rival_repeats_it(store):
    reports(store, "Tolvane", "Larkspur Marine Freight", "Osprel", "Quenby")
    document(store, "rival.md", ["Wexcombe"], [("Rivals", f"Tolvane has {number} depots.") for number in range(40)])
    counts = sources(store, "Compare the revenue of Larkspur Marine Freight and Tolvane")
    assert min(counts["0.md"], counts["1.md"]) >= counts.total() / 4


def test_the_glossary_is_for_documents(store):
    apart(store, STATEMENTS[2][1])
    assert store.search("capex") == []


def test_one_page_leaves_room_for_another(store):
    crowd = [("p. 1 › Leases", f"Rent, rent {number}.") for number in range(5)]
    document(store, "report.pdf", [], [*crowd, ("p. 2", "Rent was paid."), *(("p. 3", text) for text in FILLER)])
    assert "p. 2" in [hit.place for hit in store.search("rent")[:3]]


def test_an_index_with_unsplit_thai_is_rebuilt(store):
    store.db.connection.create_function(
        "searchable", -1, lambda text, user: text.casefold()
    )  # as the first release indexed it
    apart(store, "โปรดตรวจสอบรายงานการขายของเดือนนี้", "Lunch is at noon")
    store.db.connection.create_function("searchable", -1, searchable)
    reindex(store.db.connection)
    assert [len(store.search(query)) for query in ("รายงาน", "lunch")] == [1, 1]


def test_an_old_passage_is_found_among_thousands_that_share_its_common_words(store):
    chat(store, "old", "The build test hit a quota", "We build in C++", day="2025-01-01", project="old")
    chat(store, "new", *(f"build test {number} in C" for number in range(3000)), project="new")
    assert store.search("test quota build")[0].text == "The build test hit a quota"
    assert store.search("C++")[0].text == "We build in C++"
    assert store.search("test", project="old")[0].source == "old"
    assert store.search("test", until="2025-06-01")[0].source == "old"


def test_forgetting_purges_the_index(store):
    apart(store, "The codename is purpleWombatine", "Lunch is at noon")
    assert store.search("wombatine")
    store.forget("purpleWombatine")
    assert store.search("wombatine") == []
    assert not any(b"wombatin" in file.read_bytes().lower() for file in store.private.glob("memory.db*"))


@pytest.mark.skipif(not SHARED.exists(), reason="needs the benchmark data")
def test_recall_on_real_data(tmp_path):
    wiki = retrieval.build(Wiki, retrieval.copied(retrieval.MAUD / "corpus/maud", tmp_path / "maud"))
    tests = list(retrieval.maud())[::2]
    found = sum(retrieval.characters_found(wiki.search(query, 8000), *key) for query, *key in tests)
    assert found / sum(len(labelled) for *_, labelled in tests) >= 0.7
    sessions, questions = next(retrieval.locomo())
    search = retrieval.ours(retrieval.build(Dream, retrieval.write_chats(tmp_path / "c", sessions)))
    assert sum(retrieval.turn_recall(search(q, 2000), evidence) for q, evidence in questions) / len(questions) >= 0.87
