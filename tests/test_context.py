from datetime import date, timedelta
from pathlib import Path

import pytest

from helpers import Dream, Store
from helpers.memory import nights
from helpers.memory.db.records import Records, Use
from helpers.memory.recall.standing import standing

from .making import dream, session, write


def tally(store, uses):
    Records(store.db).count(uses)


@pytest.mark.parametrize(("limit", "size"), [("mount", 4096), ("memory", 25_000)])
def test_rules_come_first_and_overflow_moves_behind_links(limit, size):
    facts = [f"user: The area{n % 9} setting number{n} is value{n}." for n in range(400)]
    session("in/a.jsonl", *facts, "user: My indent is tabs.", "agent: The guess is wrong.")
    dream()
    lines = (text := Store("notes").context(limit=limit)).splitlines()
    assert len(text.encode()) <= size
    assert len(lines) <= 200
    assert "My indent is tabs." in lines[2]
    assert "guess" not in text
    assert all(line.endswith(")") for line in lines[2:-2])
    assert "shop-area" in lines[-2]
    assert Path(lines[-1].removeprefix("Everything else: ")) == Path("notes/_index.md").resolve()


def test_use_in_transcripts_promotes_without_confirming_and_the_unused_leave():
    session(
        "in/a.jsonl",
        "user: The release check for the payment service before tagging is `just verify` here.",
        "user: The colour is teal.",
        "user: My indent is tabs.",
    )
    dream()
    assert "teal" in Store("notes").context()
    for week in range(1, 7):
        session(f"in/{week}.jsonl", ("Bash", "just verify", "ok"), day=str(date(2026, 3, 2) + timedelta(weeks=week)))
    dream()
    store = Store("notes")
    assert (
        "7 recalls in 7 contexts; promoted" in store.explain("just verify")
        and not store.why("just verify")[0].confirmed
    )
    assert "teal" not in store.context() and "verify" in store.context() and "tabs" in store.context()
    assert store.search("colour")[0].kind == "note" and "teal" in store.context()


def test_an_unknown_folder_gets_no_projects_facts():
    session("in/a.jsonl", "user: Never use yarn.", cwd="/w/one")
    session("in/b.jsonl", "user: Never use npm.", cwd="/w/two", day="2026-03-03")
    Dream("in", store="notes").run()
    assert "Never" not in Store("notes").context(folder="/elsewhere") and "npm" in Store("notes").context(
        folder="/w/two"
    )


def test_apps_from_one_template_stay_apart_and_a_subfolder_does_not():
    reads = [("Read", {"file_path": f"{{}}/src/components/ui/{name}.tsx"}, "x") for name in ("button", "card", "input")]
    for day, (name, tool) in enumerate([("bakery", "yarn"), ("clinic", "pnpm")], 1):
        own = [(read, {"file_path": file["file_path"].format(f"/home/ann/{name}")}, x) for read, file, x in reads]
        session(f"in/{name}.jsonl", f"user: Never use {tool}.", *own, cwd=f"/home/ann/{name}", day=f"2026-03-0{day}")
    session("in/sub.jsonl", "user: Never use floats.", cwd="/home/ann/bakery/frontend", day="2026-03-05")
    Dream("in", store="notes").run()
    store = Store("notes")
    assert (
        store.projects() == ["bakery", "clinic"]
        and "floats" in store.context("bakery")
        and "pnpm" not in store.context("bakery")
    )
    assert "Never" not in store.context(folder="/home/ann/clients/bakery")


def test_memory_md_shows_no_facts_once_it_serves_two_projects():
    write("notes/MEMORY.md", "# Memory\n")
    session("in/a.jsonl", "user: Never use yarn.", cwd="/w/one")
    session("in/b.jsonl", "user: Never use npm.", cwd="/w/two", day="2026-03-03")
    Dream("in", store="notes").run()
    assert "Never" not in Store("notes").read("MEMORY.md") and not Store("notes").lint()


def said(text, source, day="2026-03-02"):
    """A fact as a note's line."""
    return f"- {text} ({day}; said; source {source})\n"


def place_in(context, *texts):
    return sorted(texts, key=context.index)


def test_the_higher_score_comes_first():
    write("notes/a.md", said("The old colour is teal.", "one", "2026-03-02"))
    write("notes/b.md", said("The new colour is plum.", "two", "2026-03-20"))
    assert place_in(Store("notes").context(), "teal", "plum") == ["plum", "teal"]


@pytest.mark.parametrize(("sessions", "first"), [(2, "teal"), (3, "plum")])
def test_a_promoted_fact_goes_ahead_of_one_that_only_scores_higher(sessions, first):
    colours = "red, green, blue, black, white, grey, brown, pink, gold"
    texts = {name: f"The palette is {colours} and {name}." for name in ("teal", "plum")}
    write("notes/a.md", "".join(said(text, name) for name, text in texts.items()))
    store = Store("notes")
    teal, plum = (store.why(text)[0] for text in texts.values())
    days = [str(date.today() - timedelta(ago)) for ago in range(10)]
    # Teal is used more, but in two sessions; promotion takes three.
    tally(store, [Use(teal.id, "reused", f"session {n % 2}", day, 1.0) for n, day in enumerate(days)])
    tally(store, [Use(plum.id, "reused", f"session {n % sessions}", day, 1.0) for n, day in enumerate(days[:5])])
    assert standing(store, teal, days[0]).score > standing(store, plum, days[0]).score
    assert place_in(store.context(), "teal", "plum")[0] == first


def fact(text, tag="said", day="2026-03-02"):
    return f"- {text} ({day}; {tag})\n"


def lesson(name, sessions, day="2026-03-02"):
    text = f"`{name} --all` failed with “unknown flag: --all”. `{name} -A` works."
    return fact(text, f"shown; mistake; in {sessions} sessions", day)


def note(name, *lines, project="shop"):
    front = f"---\nproject: {project}\n---\n" if project else ""
    write(f"notes/{name}.md", front + "".join(lines))


def test_the_order_is_rules_then_mistakes_by_recurrence_then_commands_then_decisions():
    note("a", fact("We chose `Postgres` for its locks.", day="2026-03-09"), fact("Test with `make check`.", "shown"))
    note("b", lesson("rare", 2, "2026-03-09"), lesson("often", 9), fact("Never use yarn.", "said; rule", "2026-01-01"))
    order = ["yarn", "often", "rare", "make check", "Postgres"]
    assert place_in(Store("notes").context(), *reversed(order)) == order


def test_a_lesson_outlasts_a_year_of_silence():
    note("a", lesson("tool", 3, "2025-03-02"), fact("The colour is teal.", day="2025-03-02"), fact("The port is 80."))
    context = Store("notes").context()
    assert "tool -A" in context
    assert "teal" not in context


def test_many_rules_leave_room_for_lessons_and_commands():
    rules = [fact(f"Never touch module number {n} without asking.", "said; rule") for n in range(300)]
    note("a", *rules, *(lesson(f"tool{n}", 40 - n) for n in range(30)), fact("Test with `make check`.", "shown"))
    context = Store("notes").context()
    assert context.count("Never touch") > 20
    assert all(f"`tool{n} -A`" in context for n in range(15))
    assert "make check" in context


def test_an_old_rule_and_a_used_fact_are_found_among_thousands():
    filler = [fact(f"Setting {n} is on.", day="2026-03-09") for n in range(2000)]
    note("a", *filler, fact("Never use yarn.", "said; rule", "2025-01-01"), fact("The colour is teal."))
    store = Store("notes")
    tally(store, [Use(store.why("teal")[0].id, "reused", f"s{n}", f"2026-03-0{n}", 1.0) for n in range(3, 9)])
    assert place_in(store.context(), "Setting", "teal", "yarn") == ["yarn", "teal", "Setting"]


@pytest.mark.parametrize(
    ("signal", "less", "more"),
    [
        ("relevance", [("a", 2, 0.5)], [("a", 2, 1.0)]),
        ("frequency", [("a", 2, 1), ("b", 1, 1)], [("a", 2, 1), ("b", 1, 1), ("a", 1, 1)]),
        ("diversity", [("a", 2, 1), ("b", 1, 1), ("b", 2, 1)], [("a", 2, 1), ("b", 1, 1), ("c", 2, 1)]),
        ("recency", [("a", 1, 1)], [("a", 2, 1)]),
        ("consolidation", [("a", 2, 1), ("b", 2, 1)], [("a", 2, 1), ("b", 1, 1)]),
    ],
)
def test_each_signal_of_use_alone_moves_a_fact_up(signal, less, more):
    note("a", fact("The wall is teal.", day="2026-02-25"), fact("The wall is plum.", day="2026-02-25"))
    note("b", fact("The port is 80."))
    store = Store("notes")
    teal, plum = store.why("The wall")
    for one, uses in ((teal, less), (plum, more)):
        tally(store, [Use(one.id, "reused", name, f"2026-03-0{day}", fit) for name, day, fit in uses])
    low, high = (standing(store, one, "2026-03-02").signals for one in (teal, plum))
    assert [name for name in low if low[name] != high[name]] == [signal]
    assert place_in(store.context(), "teal", "plum") == ["plum", "teal"]


def test_richness_moves_a_fact_up():
    note("a", fact("The wall is teal."), fact("The north kitchen wall is plum."))
    assert place_in(Store("notes").context(), "teal", "plum") == ["plum", "teal"]


def test_a_line_carries_no_source_or_bookkeeping():
    note("a", fact("Never use yarn.", "said by ann; rule; rule-picked; confirmed 2026-03-04; source a, turn 3"))
    assert Store("notes").context(folder="/home/ann/shop").splitlines()[2] == "- Never use yarn. (2026-03-04; said)"


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("/home/ann/new-project", "- Answer briefly. (2026-03-02; said)"),
        ("C:\\Users\\Ann\\shop", "- Answer briefly. (2026-03-02; said)"),
        ("/srv/shop", "- Answer briefly. (2026-03-02; said by ann)"),
        ("/home/bob/shop", None),
    ],
)
def test_a_preference_for_every_project_follows_its_person(folder, line):
    note("general", fact("Answer briefly.", "said by ann; rule"), project="")
    note("shop", fact("The port is 80."))
    lines = Store("notes").context(folder=folder).splitlines()
    assert next((one for one in lines if "briefly" in one), None) == line


def test_a_projects_rule_reaches_a_teammate_under_its_authors_name():
    note("a", fact("Never use yarn.", "said by ann; rule"))
    assert "yarn. (2026-03-02; said by ann)" in Store("notes").context(folder="/home/bob/shop")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("yarn", "in the context"),
        ("guess", "kept out of the context"),
        ("teal", "left out of the context: unused for 365 days"),
        ("Setting 299 ", "left out of the context: other facts come first"),
    ],
)
def test_why_says_whether_a_fact_is_in_the_context(text, place):
    note("a", fact("Never use yarn.", "said; rule"), fact("The guess is 4.", "claimed"))
    note("b", fact("The colour is teal.", day="2025-03-02"), *(fact(f"Setting {n} is on.") for n in range(300)))
    store = Store("notes")
    assert store.explain(text).splitlines()[-1].strip().startswith(place)
    assert (text in store.context()) == (place == "in the context")


@pytest.mark.parametrize("query", ["unknown flag: --all", "Error: unknown flag: --all\nUsage: tool", "flag --all"])
def test_a_search_for_an_error_returns_its_lesson_first(query):
    note(
        "a",
        lesson("tool", 3),
        fact("Error usage: an unknown flag: --all is all that the tool flags.", day="2026-04-01"),
    )
    assert "`tool -A` works" in Store("notes").search(query)[0].text


def test_a_search_keeps_to_its_project_and_budget_with_lessons():
    note("a", lesson("tool", 3))
    note("b", fact("The port is 80."), project="clinic")
    store = Store("notes")
    assert store.search("unknown flag: --all", project="clinic") == []
    assert sum(len(hit.text) for hit in store.search("unknown flag: --all", tokens=10)) <= 40


SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def test_a_lesson_into_which_someone_wrote_a_secret_is_found_redacted():
    note("a", lesson("tool", 3).replace("`tool -A`", f"`tool -A --token {SECRET}`"))
    assert "`tool -A --token [REDACTED]` works" in Store("notes").search("unknown flag: --all")[0].text


def test_why_shows_a_line_that_holds_a_secret_redacted():
    note("a", f"- The deploy uses {SECRET} for now.\n", f"- The build uses {SECRET} too.\n")
    assert Store("notes").explain("deploy").startswith("- The deploy uses [REDACTED] for now.\n  in ")


def test_a_warning_counts_among_the_200_lines():
    note("a", *(fact(f"Rule {n} holds.", "said; rule") for n in range(150)))
    note("b", *(fact(f"Setting {n} is on.") for n in range(150)))
    store = Store("notes")
    nights.record(store.path, nights.Night(1.0, unattended=True, ending=nights.Ending.FAILED))
    lines = store.context(limit="memory").splitlines()
    assert "failing" in lines[2]
    assert 199 <= len(lines) <= 200


def test_related_finds_a_twin_by_rare_words_or_else_by_all_its_common_ones():
    filler = [fact(f"The service uses port {n}.") for n in range(900)]
    note("a", fact("The service uses zebra."), *filler, *(fact(f"Queue {n} is slow.") for n in range(900)))
    store = Store("notes")
    store.refresh()
    assert store.related("A service uses zebra", "shop", 4, matching=True)[0].text == "The service uses zebra."
    assert [one.text[:5] for one in store.related("slow queue", "shop", 4, matching=True)] == ["Queue"] * 4


def test_a_full_memory_md_keeps_every_loaded_line_in_place():
    own = "".join(f"- [Topic {n}](topics.md) about {n}\n" for n in range(199))
    write("notes/MEMORY.md", own)
    session("in/a.jsonl", "user: The port is 80.")
    dream()
    assert Path("notes/MEMORY.md").read_text().startswith(own)


@pytest.mark.parametrize(
    ("folder", "index"),
    [(".claude/projects/-home-ann-shop/memory", "MEMORY.md"), ("projects/shop/memory", "_index.md")],
)
def test_an_empty_claude_code_memory_folder_gets_memory_md(folder, index):
    Path(folder).mkdir(parents=True)
    session("in/a.jsonl", "user: The port is 80.")
    dream(store=folder)
    assert {path.name for path in Path(folder).glob("*.md")} == {index, "shop-port.md"}
