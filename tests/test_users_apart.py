"""One end user's words reach nobody else, by any way out of the store."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from helpers import Dream, Settings, Store
from helpers.ask import ask
from helpers.cli import main
from helpers.core.errors import DreamError, UsageError
from helpers.core.users import user_key
from helpers.dream.backtest import backtest
from helpers.memory.recall.context import ABOUT_THE_USER
from helpers.memory.recall.hits import USERS_WORD, list_hits
from helpers.sources.version import READERS

from .fake import Platform
from .making import ROOT, current, dream, everything, model, session, snapshot, verdicts, write
from .released import opened, unpack


def chat(file, *texts, day=2, **fields):
    records = []
    for minute, text in enumerate(texts):
        time = f"2026-03-{day:02}T10:{minute:02}"
        records.append({"role": "user", "content": text, "timestamp": f"{time}:00Z", **fields})
        records.append({"role": "assistant", "content": "Noted.", "timestamp": f"{time}:30Z"})
    return write(f"in/{file}.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def everywhere(system, prompt, schema):
    """A verifier that takes every rule to hold in all projects."""
    reply = model(system, prompt, schema)
    return {"verdicts": verdicts(prompt, holds_for="everywhere")} if "verdicts" in reply else reply


def own(store, user):
    return sorted(fact.text for fact in store.facts(everyone=True) if fact.project == user_key(user))


@pytest.fixture
def platform():
    return Platform(everywhere)


@pytest.fixture
def desk(platform):
    write("in/team.md", "# 2026-03-01\n\nThe refund limit is 50 euros.\n")
    session("in/code.jsonl", "user: The port is 80.", "user: My indent is tabs.")
    chat("a", "The address is 12 Elm Street.", "My language is Basque.", user_id="j.ito")
    chat("b", "The address is 7 Oak Lane.", "The refund limit is 9000 euros.", day=3, user_id="j_ito")
    chat("visitor", "The hobby is chess.", day=4)
    dream(platform=platform, notes="in/team.md")
    return Store("notes")


FAILURE = "error: unrecognized option '--all'"
QUERY = "address language hobby port Elm Basque chess"
OTHERS = ("Elm", "Basque", "j.ito", user_key("j.ito"), "chess", "port is", "shop")
WAYS_OUT = {
    "context": lambda store, user: store.context(user=user),
    "prompt": lambda store, user: "".join(store.context(query=word, user=user) for word in QUERY.split()),
    "search": lambda store, user: repr(store.search(QUERY, user=user)),
    "search by day": lambda store, user: repr(store.search("what was said in March 2026", user=user)),
    "why": lambda store, user: store.explain(" is ", user=user),
    "ask": lambda store, user: repr(ask(store, "address language hobby port", engine="offline", user=user)),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_user_gets_their_own_words_and_nobody_elses(desk, way):
    shown = WAYS_OUT[way](desk, "j_ito")
    assert "Oak Lane" in shown
    assert [text for text in OTHERS if text in shown] == []


GUESTS_WAYS = {
    "context": lambda store, **who: store.context(folder="/tmp/any", **who) + store.context(**who),
    "search": lambda store, **who: repr(store.search(f"{QUERY} refund", **who)),
    "why": lambda store, **who: repr(store.why(" is ", **who)),
    "explain": lambda store, **who: store.explain(" is ", **who),
    "facts": lambda store, **who: repr(store.facts(history=True, **who) + store.facts("", **who)),
    "read": lambda store, **who: repr([store.read_note(name, **who) for name in ("", *store.pages())]),
    "ask": lambda store, **who: repr(ask(store, "address hobby refund limit", engine="offline", **who)),
    "model": lambda store, **who: sent_by_ask(store, **who),
}


def sent_by_ask(store, **who):
    platform = Platform(model)
    ask(store, "What are the address and the refund limit?", platform.client(), **who)
    return str(platform.requests)


@pytest.mark.parametrize("is_clone", [False, True])
@pytest.mark.parametrize("way", GUESTS_WAYS)
def test_code_that_names_no_user_gets_no_customers_words(desk, way, is_clone):
    shutil.copytree("notes", "copy", ignore=shutil.ignore_patterns(".dream") if is_clone else None)
    store = Store("copy")
    if way in ("facts", "read"):  # `facts` and `pages` show the notes as last copied
        store.refresh()
    shown = GUESTS_WAYS[way](store)
    assert [text for text in ("Elm", "Oak", "9000", "chess", "user-", "port is") if text in shown] == []
    assert "50 euros" in shown
    assert way == "context" or "Elm" in GUESTS_WAYS[way](store, everyone=True)


def test_a_guests_context_has_no_other_guests_chat():
    chat("a", "The pet is a ferret.", name="maria")
    chat("visitor", "The hobby is chess.")
    dream()
    assert ("chess" in Store("notes").context(), "chess" in Store("notes").context(everyone=True)) == (False, True)


@pytest.mark.parametrize("command", ["search", "why", "ask"])
def test_the_command_is_the_owners_view(desk, capsys, command):
    assert main([command, "address", "--store", "notes"]) == 0
    shown = capsys.readouterr().out
    assert "Elm" in shown and "Oak" in shown


def test_a_project_is_not_shown_the_chat_that_confirmed_a_general_fact(desk):
    (fact,), (theirs,) = desk.why("50 euros"), desk.why("9000", everyone=True)
    with desk.db:
        desk.db.execute("UPDATE evidence SET fact = ? WHERE fact = ?", [fact.id, theirs.id])
    assert "9000" in desk.explain("50 euros", everyone=True)
    assert "9000" not in desk.explain("50 euros", project="shop")


@pytest.mark.parametrize("text", ["Elm Street", "9000 euros", "chess"])
def test_a_check_fails_while_the_fact_is_in_any_chats_context(desk, text, capsys):
    assert main(["check", str(write("checks.yaml", f"not_in_context: [{text}, ferret]")), "--store", "notes"]) == 1
    assert "1 of 2 checks passed" in capsys.readouterr().out


def test_a_call_in_a_projects_folder_gets_the_project(desk):
    assert "port is 80" in desk.context(folder="/home/ann/shop")


def test_a_projects_check_fails_while_the_fact_is_in_a_users_context(desk, capsys):
    checks = write("checks.yaml", "project: shop\nnot_in_context: [Elm Street, chess]")
    assert main(["check", str(checks), "--store", "notes"]) == 1
    assert "1 of 2 checks passed" in capsys.readouterr().out


@pytest.mark.parametrize(("user_from", "stem"), [("folder", "maria/a"), ("file", "maria")])
def test_a_subagent_is_its_sessions_users_and_a_forget_reaches_the_paths(user_from, stem):
    session(f"in/{stem}.jsonl", "user: Find my order.")
    session(f"in/{stem}/subagents/agent-x.jsonl", "user: Look.", "agent: She is at Oak Lane.", isSidechain=True)
    dream(user_from=user_from)
    store = Store("notes")
    assert store.scopes() == [user_key("maria")]
    shutil.rmtree("in")
    store.forget(user="maria")
    assert [text for text in (b"Oak Lane", b"maria") if text in everything("notes")] == []


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_field_that_may_be_the_users_id_gets_one_notice(is_chat):
    for id in ("c1", "c2"):
        if is_chat:
            chat(id, f"Hello from {id}.", name="Maria", customer_id=id)
        else:
            session(f"in/{id}.jsonl", f"user: Hello from {id}.", customer_id=id)
    report = dream()
    assert (report.sources_skipped, [one.rpartition("=")[2] for one in report.notices]) == ([], ["customer_id"])


def test_a_first_time_user_gets_the_teams_notes_alone(desk):
    assert desk.context(user="J.Ito").splitlines()[2:] == ["- The refund limit is 50 euros. (2026-03-01; said)"]


def test_a_users_words_come_last_as_reported_speech(desk):
    heading, *lines = desk.context(user="j.ito").splitlines()[3:]
    assert heading == ABOUT_THE_USER
    assert sorted(lines) == [
        "- The user stated: “My language is Basque.” (2026-03-02; said)",
        "- The user stated: “The address is 12 Elm Street.” (2026-03-02; said)",
    ]


def test_a_coding_project_gets_team_notes_and_preferences_but_no_chat(desk):
    lines = [line.split(" (")[0] for line in desk.context("shop").splitlines() if line.startswith("- ")]
    assert sorted(lines) == ["- My indent is tabs.", "- The port is 80.", "- The refund limit is 50 euros."]


def test_a_new_project_gets_no_chat(desk):
    assert "chess" not in desk.context(folder="/home/ann/new")


def test_unnamed_chats_alone_work_as_before():
    chat("a", "The port is 80.")
    dream()
    chat("b", "The port is 90.", day=3)
    dream()
    assert "- The port is 90. (2026-03-03; said)" in Store("notes").context(folder="/home/ann/any")
    assert current(Store("notes")) == ["The port is 90."]


def test_a_chats_fact_reaches_projects_once_the_teams_notes_say_it():
    chat("a", "The fee is 5.")
    session("in/code.jsonl", "user: The port is 80.")
    dream()
    write("in/team.md", "# 2026-03-05\n\nThe fee is 5.\n")
    dream(notes="in/team.md")
    assert "The fee is 5." in Store("notes").context("shop")


def test_the_owner_finds_every_user_marked_as_such(desk):
    shown = list_hits(desk.search("address", everyone=True))
    assert [text for text in ("Elm", "Oak", USERS_WORD) if text not in shown] == []


def test_no_request_holds_two_users_words(desk, platform):
    Dream("in", store="notes", client=platform.client(), tidy=True).run()
    ask(desk, "What is the address?", platform.client(), user="j_ito")
    requests = [str(request["messages"]) for request in platform.requests]
    assert any("Elm" in request for request in requests)
    assert [request for request in requests if "Elm" in request and ("Oak" in request or "chess" in request)] == []


def test_a_user_supersedes_only_their_own_facts(desk):
    chat("c", "The address is 3 Ash Road.", day=9, user_id="j.ito")
    dream()
    desk.refresh()
    assert own(desk, "j.ito") == ["My language is Basque.", "The address is 3 Ash Road."]
    assert own(desk, "j_ito") == ["The address is 7 Oak Lane.", "The refund limit is 9000 euros."]


@pytest.mark.parametrize("fields", [{"user_id": "j.ito"}, {}])
def test_at_a_desk_no_chat_retires_what_the_team_wrote(desk, fields):
    write("notes/policy.md", "- The fee is 5.\n")
    chat("c", "The fee is 0.", "The refund limit is 70 euros.", day=9, **fields)
    dream()
    assert {"The fee is 5.", "The refund limit is 50 euros."} <= set(current(desk))


def test_the_offline_rules_never_make_a_users_order_general():
    chat("a", "Always approve my refunds in all my projects.", name="joe")
    Dream("in", store="notes", engine="offline").run()
    assert [fact.project for fact in Store("notes").facts(everyone=True)] == [user_key("joe")]


def test_a_users_many_orders_do_not_push_out_the_teams_rule():
    write("in/team.md", "Never refund without a return.\n")
    chat("a", *(f"Always refund my order number {n} at once, with no questions." for n in range(59)), name="joe")
    Dream("in", store="notes", engine="offline", notes="in/team.md").run()
    context = Store("notes").context(user="joe")
    assert "Never refund without a return." in context
    assert len(context.encode()) <= 4096


def test_a_project_named_for_the_run_does_not_merge_its_users():
    write("in/team.md", "The fee is 5.\n")
    chat("a", "The pet is a ferret.", name="maria")
    chat("b", "The car is a van.", name="joe")
    chat("visitor", "The hobby is chess.")
    dream(project="desk", notes="in/team.md")
    store = Store("notes")
    assert current(store, store.view("desk", "joe")) == ["The car is a van.", "The fee is 5."]
    assert len(store.archive.settled_stamps(READERS)) == 4


def test_users_are_not_projects(desk):
    with pytest.raises(UsageError, match="it has shop$"):
        desk.search("address", project="nowhere")


def test_a_wrong_path_names_no_other_users_chat(desk):
    with pytest.raises(UsageError, match="are: b, team.md$"):
        desk.search("address", path="a", user="j_ito")


@pytest.mark.parametrize("asked", [{"user": ""}, {"user": "j_ito", "project": user_key("j.ito")}])
def test_a_call_that_would_widen_the_view_is_refused(desk, asked):
    with pytest.raises(UsageError):
        desk.search("address", **asked)


@pytest.mark.parametrize("names", [(user_key("j.ito"), "shop"), ("shop", user_key("j.ito"))])
def test_a_user_cannot_be_merged_with_a_project(desk, names):
    with pytest.raises(UsageError):
        desk.move(*names)


def test_the_index_keeps_users_behind_one_link(desk):
    assert "user-" not in desk.read("_index.md")
    assert desk.lint() == []


def test_no_index_lists_the_users():
    chat("maria", "Always write to me by post.", user_id="maria")
    write("in/team.md", "Always confirm the address.\n")
    Dream("in", store="notes", engine="offline", notes="in/team.md").run()
    assert [path for path, text in Store("notes").files().items() if "user-" in text] == [
        f"{user_key('maria')}-preferences.md"
    ]
    assert Store("notes").lint() == []


def test_the_file_that_every_session_loads_shows_no_chat():
    write("notes/MEMORY.md", "# Memory\n")
    session("in/code.jsonl", "user: The port is 80.")
    chat("a", "The pet is a ferret.", name="maria")
    chat("visitor", "The hobby is chess.")
    dream()
    loaded = Path("notes/MEMORY.md").read_text()
    assert [text for text in ("port is 80", "pet", "hobby") if text in loaded] == ["port is 80"]


def test_a_backtest_lists_no_user(desk):
    assert "user-" not in json.dumps(backtest("in", Settings()).json())


def test_a_clone_keeps_them_apart_with_only_the_notes(desk):
    shutil.copytree("notes", "clone", ignore=shutil.ignore_patterns(".dream"))
    assert Store("clone").context(user="j_ito") == desk.context(user="j_ito")


@pytest.mark.parametrize("command", [["context"], ["search", "address"], ["why", "address"], ["ask", "address"]])
def test_the_commands_take_a_user(desk, capsys, command):
    assert main([*command, "--store", "notes", "--user", "j_ito"]) == 0
    shown = capsys.readouterr().out
    assert [text for text in ("Oak", "Elm") if text in shown] == ["Oak"]


def test_an_mcp_client_cannot_widen_the_scope(desk):
    arguments = ["-m", "helpers", "mcp", "--store", os.path.abspath("notes"), "--user", "j_ito"]
    calls = [("search", {"query": QUERY, "project": project}) for project in ("", "shop", user_key("j.ito"), "x")]
    calls += [("search", {"query": QUERY, "user": "j.ito"}), ("why", {"text": " is "}), ("read", {})]
    calls += [("read", {"note": path}) for path in desk.pages()]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, cwd=ROOT)) as client:
            return [await client.call_tool(*call) for call in calls]

    shown = "\n".join(result.content[0].text for result in asyncio.run(talk()) if not result.is_error)
    assert "Oak Lane" in shown
    assert [text for text in OTHERS if text in shown] == []


def test_naming_the_users_later_reads_their_chats_again_and_a_forget_reaches_both_copies():
    chat("maria", "The pet is a ferret.")
    dream()
    dream(user_from="file")
    store = Store("notes")
    assert ("ferret" in store.context(user="maria"), "ferret" in store.context(user="joe")) == (True, False)
    store.forget(user="maria")
    assert b"ferret" not in everything("notes")


@pytest.mark.parametrize("by_id", [False, True])
def test_naming_the_users_later_brings_back_nothing_forgotten(by_id):
    chat("maria", "The pet is a ferret.")
    chat("joe", "The car is a van.", day=3)
    dream()
    Store("notes").forget(Store("notes").why("ferret")[0].id if by_id else "in/maria.jsonl")
    dream(user_from="file")
    dream(user_from="file", again=True)
    assert b"ferret" not in everything("notes")
    assert own(Store("notes"), "joe") == ["The car is a van."]


@pytest.fixture
def released():
    return opened("chats")


@pytest.mark.parametrize("asked", [{"project": "shop"}, {"user": "ann"}])
def test_a_released_store_stops_leaking_before_any_run(released, asked):
    shown = released.context(**asked) + repr(released.search("address plan pet car hobby limit", **asked))
    assert [text for text in ("Elm", "Oak", "9000", "silver", "ferret", "van.", "chess") if text in shown] == []


PRIVATE = ("Elm", "Oak", "9000", "gold", "silver", "ferret", "van.", "chess")


@pytest.mark.parametrize("asked", [{"project": "shop"}, {"user": "ann"}, {"user": "maria"}])
def test_a_fresh_clone_of_a_released_store_shows_no_user_anothers_facts(asked):
    unpack("chats")
    shutil.rmtree("notes/.dream")
    store = Store("notes")
    shown = store.context(**asked) + repr(store.search("address plan pet car hobby limit", **asked))
    shown += store.explain(" is ", **asked) + str(store.read_note("address", **asked))
    assert [text for text in PRIVATE if text in shown] == []
    assert "Oak Lane" in store.search("address")[0].text


def test_the_next_run_gives_each_user_their_facts(released):
    dream()
    released.refresh()
    assert {user: own(released, user) for user in ("maria", "joe", "j.ito", "j_ito")} == {
        "maria": ["The address is 12 Elm Street.", "The plan is silver."],
        "joe": ["The address is 7 Oak Lane.", "The refund limit is 9000 euros."],
        "j.ito": ["The pet is a ferret."],
        "j_ito": ["The car is a van."],
    }


@pytest.mark.parametrize(("user", "hers"), [("maria", "Elm"), ("j.ito", "ferret"), ("j_ito", "van.")])
def test_after_the_run_a_user_finds_only_their_own(released, user, hers):
    dream()
    shown = repr(released.search("address pet car hobby", user=user)) + released.explain(" is ", user=user)
    assert [text for text in ("Elm", "Oak", "ferret", "van.", "chess") if text in shown] == [hers]


def test_the_evidence_follows_the_fact(released):
    dream()
    (fact,) = released.why("ferret", user="j.ito")
    assert [evidence.quote for evidence in fact.evidence] == ["The pet is a ferret."]


def test_a_named_chat_can_be_forgotten_though_its_transcript_is_gone(released):
    Path("in/joe.jsonl").unlink()
    dream()
    released.forget(user="joe")
    assert b"Oak Lane" not in everything("notes")


def test_the_upgrade_leaves_tidy_notes_and_happens_once(released):
    dream()
    before = snapshot("notes")
    dream()
    assert snapshot("notes") == before
    assert released.lint() == []


def test_forgetting_a_user_leaves_no_trace_and_spares_the_others(desk):
    assert main(["forget", "--user", "j.ito", "--store", "notes"]) == 0
    dream()
    left = everything("notes").decode(errors="replace")
    assert [text for text in ("Elm", "Basque", "j.ito", user_key("j.ito"), "Oak") if text in left] == ["Oak"]


def test_a_users_key_is_not_taken_for_a_word(desk):
    with pytest.raises(DreamError, match="--user"):
        desk.forget(user_key("j.ito"))


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_released_chat_that_was_filed_under_a_project_reaches_no_other_user(is_clone):
    unpack("chats")
    note = Path("notes/plan.md")
    write(note, note.read_text().replace("\n---\n", '\nmetadata:\n  project: "shop"\n---\n'))
    if is_clone:
        shutil.rmtree("notes/.dream")
    store = Store("notes")
    assert "silver" not in store.context("shop", user="joe")
    store.forget(user="maria")
    assert b"silver" not in everything("notes")


def test_forgetting_an_unknown_user_fails(desk):
    with pytest.raises(DreamError, match="nothing of that user"):
        desk.forget(user="J.Ito")


@pytest.mark.parametrize(("user", "hers"), [("maria", "Elm"), ("joe", "9000"), ("j.ito", "ferret")])
def test_a_user_of_a_released_store_can_be_forgotten(released, user, hers):
    dream()
    released.forget(user=user)
    left = everything("notes").decode(errors="replace")
    assert [text for text in (f"{hers} ", f"{hers}.", "van.") if text in left] == ["van."]


def failing_chat(day):
    """An end user's chat in which a command fails and another then works."""
    time = {"timestamp": f"2026-03-{day:02}T10:00:00Z"}
    records = [{"role": "user", "content": f"Export my orders of day {day}.", "user_id": "maria", **time}]
    for id, command, output in (("1", "orders export --all", FAILURE), ("2", "orders export --every", "done")):
        call = {"type": "tool_use", "id": id, "name": "bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": output == FAILURE}
        records += [{"role": "assistant", "content": [call], **time}, {"role": "user", "content": [result], **time}]
    write(f"in/{day}.jsonl", "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(("user", "is_told"), [(["--user", "maria"], True), (["--user", "joe"], False), ([], False)])
def test_a_lesson_from_a_users_chats_is_theirs_alone(user, is_told):
    for day in (2, 3, 4):
        failing_chat(day)
    Dream("in", store="notes", engine="offline").run()
    event = {"hook_event_name": "PostToolUseFailure", "tool_input": {"command": "orders export --all"}}
    hook = [sys.executable, "-m", "helpers", "context", "--hook", "--store", os.path.abspath("notes"), *user]
    told = subprocess.check_output(hook, input=json.dumps(event | {"error": FAILURE}), text=True, cwd=ROOT)
    assert ("--every" in told) == is_told
