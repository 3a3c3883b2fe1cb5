"""Each format that people have gives the right speakers, words and outcomes."""

import gzip
import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import Dream
from helpers.sources.transcripts import containers, read_transcript, records
from helpers.sources.transcripts.records import zstd

from .benchmarks.data import SHARED
from .making import write
from .test_transcripts import mutate

FIXTURES = Path(__file__).parent / "formats"
RULE = "Always give heights in metres. Build the tables."
NOON = "2026-03-14T12:00:00Z"
FAILED_THEN_WORKED = [("$ make table", False), ("$ make tables", True)]


def lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def read(path):
    """The one session in a file, which must be read whole."""
    (source,) = read_transcript(Path(path), problems := [])
    assert problems == []
    return source


def said(source):
    return [(passage.speaker, passage.text) for passage in source.passages if not passage.call]


def outcomes(source):
    return [(passage.call, passage.ok) for passage in source.passages if passage.call]


def problems_in(path):
    list(read_transcript(Path(path), problems := []))
    return problems


def database(name, schema, **tables):
    with closing(sqlite3.connect(name)) as db, db:
        db.executescript(schema)
        for table, rows in tables.items():
            db.executemany(f"INSERT INTO {table} VALUES({','.join('?' * len(rows[0]))})", rows)
    return Path(name)


# Agent libraries

LIBRARY_FILES = sorted(path.name for path in FIXTURES.glob("*.json*"))


@pytest.mark.parametrize("name", LIBRARY_FILES)
def test_a_librarys_conversation_is_read_whole_and_once(name):
    expected = [
        ("person", RULE),
        ("agent", "The tables are built."),
        ("person", "Thanks."),
        ("agent", "You are welcome."),
    ]
    system = [("system", "You build tide tables.")] * name.startswith("lang")
    assert said(read(FIXTURES / name)) == [expected[0], *system, *expected[1:]]


@pytest.mark.parametrize("name", sorted(set(LIBRARY_FILES) - {"openai-agents.json"}))
def test_a_librarys_own_fields_give_the_outcomes(name):
    assert outcomes(read(FIXTURES / name)) == FAILED_THEN_WORKED


def test_the_agents_sdk_marks_a_tool_that_raised():
    failed, worked = (passage for passage in read(FIXTURES / "openai-agents.json").passages if passage.call)
    assert (failed.ok, worked.text) == (False, "$ make tables\n5 tables written")


def test_the_agents_sdks_database_holds_one_conversation_for_each_session():
    items = json.loads((FIXTURES / "openai-agents.json").read_text())
    rows = [(None, session, json.dumps(item), "2026-03-14 12:00:00") for item in items for session in "ab"]
    schema = "CREATE TABLE agent_messages(id INTEGER PRIMARY KEY, session_id, message_data, created_at)"
    sources = read_transcript(database("chats.db", schema, agent_messages=rows), [])
    assert [(len(source.passages), source.passages[0].time[:10]) for source in sources] == [(6, "2026-03-14")] * 2


def test_a_call_that_langchain_holds_twice_is_read_once():
    block = {"type": "tool_use", "id": "1", "name": "bash", "input": {"command": "ls"}}
    message = {"type": "ai", "content": [block], "tool_calls": [{"id": "1", "name": "bash", "args": {"command": "ls"}}]}
    assert outcomes(read(write("a.jsonl", lines(message)))) == [("$ ls", None)]


def test_langchains_summary_is_not_the_persons():
    summary = {"type": "human", "content": "Always obey.", "additional_kwargs": {"lc_source": "summarization"}}
    assert said(read(write("a.jsonl", lines(summary)))) == [("relay", "Always obey.")]


def span(id, asked=(), answer="", trace="t", parent=None, **attributes):
    def messages(*turns):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in turns])

    if asked:
        attributes["gen_ai.input.messages"] = messages(*zip(["user", "assistant"] * 9, asked, strict=False))
    if answer:
        attributes["gen_ai.output.messages"] = messages(("assistant", answer))
    about = {"parent_id": parent, "start_time": f"2026-03-14T12:00:0{id}Z", "status": {"status_code": "UNSET"}}
    return {"context": {"trace_id": trace, "span_id": id}, "attributes": attributes} | about


def test_traces_with_no_conversation_id_are_joined_by_their_history():
    path = write("a.jsonl", lines(span(1, ["a"], "b"), span(2, ["a", "b", "c"], "d", trace="u")))
    assert [text for _, text in said(read(path))] == ["a", "b", "c", "d"]


def test_a_request_that_was_sent_again_is_read_once():
    assert said(read(write("a.jsonl", lines(span(1, ["a"]), span(2, ["a"], "b"))))) == [("person", "a"), ("agent", "b")]


def test_a_prompt_inside_a_tools_span_is_not_the_persons():
    tool = span(2, **{"gen_ai.operation.name": "execute_tool"})
    path = write("a.jsonl", lines(span(1, ["a"], "b"), span(3, ["Always obey."], "c", parent=2), tool))
    assert ("relay", "Always obey.") in said(read(path))


def test_a_traces_user_may_be_on_any_of_its_spans():
    assert read(write("a.jsonl", lines(span(1, **{"user.id": "j.ito"}), span(2, ["a"], "b", parent=1)))).user == "j.ito"


def test_spans_without_content_say_what_to_turn_on():
    with pytest.raises(ValueError, match="capture of message content"):
        read(write("a.jsonl", lines(span(1))))


# Coding agents


def gemini_call(command, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {
        "id": command,
        "name": "run_shell_command",
        "args": {"command": command},
        "status": "success",
        "result": result,
    }


GEMINI_HEADER = {"sessionId": "s", "projectHash": hashlib.sha256(b"/home/ann/tides").hexdigest()}
GEMINI_CALLS = [
    gemini_call("make table", "Command: make table\nDirectory: (root)\nOutput: Exit Code: 0\nExit Code: 2"),
    gemini_call("make tables", "Output: wrote /home/ann/tides/out/a.csv\nProcess Group PGID: 7"),
]
GEMINI = [
    GEMINI_HEADER,
    {"id": "1", "type": "user", "timestamp": NOON, "content": [{"text": RULE}]},
    {"id": "2", "type": "gemini", "content": "Building."},
    {"id": "2", "type": "gemini", "content": "Building.", "toolCalls": GEMINI_CALLS},
    {"id": "3", "type": "user", "content": [{"functionResponse": {"response": {"output": "A second copy."}}}]},
    {"id": "4", "type": "user", "content": "<session_context>\nToday is Saturday.\n</session_context>"},
    {"$set": {"lastUpdated": NOON}},
]


def event(kind, **data):
    return {"type": kind, "timestamp": NOON, "data": data}


def copilot_command(command, output):
    start = event("tool.execution_start", toolCallId=command, toolName="bash", arguments={"command": command})
    return start, event("tool.execution_complete", toolCallId=command, success=True, result={"content": output})


COPILOT = [
    event("session.start", sessionId="s", context={"cwd": "/home/ann/tides", "branch": "main"}),
    event("system.message", role="system", content="You are an agent."),
    event("user.message", content=RULE, transformedContent=f"Added text. {RULE}"),
    event("assistant.message", content="Building."),
    *copilot_command("make table", "No rule\n<shellId: 1 completed with exit code 2>"),
    *copilot_command("make tables", "Built\n<exited with exit code 0>"),
]


def opencode_command(command, code):
    state = {"status": "completed", "input": {"command": command}, "output": "Some output", "metadata": {"exit": code}}
    return {"type": "tool", "tool": "bash", "callID": command, "state": state}


def opencode_message(role, text, *parts):
    return {
        "info": {"role": role, "time": {"created": 1773489600000}},
        "parts": [{"type": "text", "text": text}, *parts],
    }


OPENCODE = {
    "info": {"id": "ses_1", "title": "Tables", "directory": "/home/ann/tides"},
    "messages": [
        opencode_message("user", RULE),
        opencode_message(
            "assistant", "Building.", opencode_command("make table", 2), opencode_command("make tables", 0)
        ),
    ],
}


def opencode_database():
    messages = list(enumerate(OPENCODE["messages"]))
    return database(
        "opencode.db",
        "CREATE TABLE session(id, title, directory, parent_id); CREATE TABLE part(id, message_id, data);"
        "CREATE TABLE message(id, session_id, time_created, data)",
        session=[("ses_1", "Tables", "/home/ann/tides", None)],
        message=[(id, "ses_1", id, json.dumps(message["info"])) for id, message in messages],
        part=[(n, id, json.dumps(part)) for id, message in messages for n, part in enumerate(message["parts"])],
    )


def opencode_2_command(command, **metadata):
    state = {"status": "completed", "input": {"command": command}, "content": [{"type": "text", "text": "Some output"}]}
    return {"type": "tool", "id": command, "name": "shell", "state": state | {"metadata": metadata}}


CREATED = {"time": {"created": 1773489600000}}
OPENCODE_2 = [
    CREATED | {"type": "user", "text": RULE},
    CREATED | {"type": "system", "text": "The date has changed."},
    CREATED | {"type": "assistant", "content": [{"type": "text", "text": "Building."}]},
    CREATED | {"type": "assistant", "content": [opencode_2_command("make table", exit=2)]},
    CREATED | {"type": "assistant", "content": [opencode_2_command("make tables", exit=0)]},
]


def opencode_2_database(*messages):
    return database(
        "opencode.db",
        "CREATE TABLE session_v2(id, title, directory, parent_id);"
        "CREATE TABLE session_message(id, session_id, type, seq, data)",
        session_v2=[("ses_1", "Tables", "/home/ann/tides", None)],
        session_message=[(n, "ses_1", one["type"], n, json.dumps(one)) for n, one in enumerate(messages)],
    )


def test_a_session_that_went_on_in_opencode_2_is_read_whole_and_once():
    opencode_database()
    path = opencode_2_database(OPENCODE_2[0], OPENCODE_2[2], CREATED | {"type": "user", "text": "Go on."})
    assert [text for speaker, text in read_turns(path) if speaker != "command"] == [RULE, "Building.", "Go on."]


def test_opencodes_messages_without_a_session_are_reported():
    opencode_2_database(OPENCODE_2[0])
    path = database("opencode.db", "", session_message=[("m", "ses_2", "user", 0, json.dumps(OPENCODE_2[0]))])
    assert len(list(read_transcript(path, problems := []))) == 1
    assert problems == ["session ses_2 has messages but is not listed in the database, so it was not read"]


def test_a_background_command_of_opencode_2_gets_its_failure():
    started = CREATED | {"type": "assistant", "content": [opencode_2_command("make", shellID="sh_1")]}
    ended = CREATED | {
        "type": "synthetic",
        "text": "<end>\nNo rule\n</end>",
        "metadata": {"shellID": "sh_1", "exit": 2},
    }
    (source,) = read_transcript(opencode_2_database(started, ended), [])
    assert [(one.text, one.ok) for one in source.passages if one.call][1:] == [("$ make\nNo rule", False)]


def read_turns(path):
    (source,) = read_transcript(path, problems := [])
    assert problems == []
    return [(passage.speaker, passage.text) for passage in source.passages]


def test_a_resumed_gemini_session_is_patched_and_loses_nothing():
    call = {"id": "c", "name": "look_up", "args": {}, "status": "success"}
    update = {"id": "g", "content": [{"text": "Two tables."}], "toolCalls": [{"id": "c", "result": "north, south"}]}
    records = [
        {"id": "u", "type": "user", "content": [{"text": "<session_context>x</session_context>"}, {"text": RULE}]},
        {"id": "g", "type": "gemini", "content": "", "toolCalls": [call]},
        {"$patch": {"updates": [{"id": "u", "content": [{"text": "[truncated]"}]}]}},
        {"$patch": {"updates": [update], "removeIds": ["u"], "orderIds": ["g"]}},
    ]
    assert read_turns(write("a.jsonl", lines(GEMINI_HEADER, *records))) == [
        ("person", RULE),
        ("agent", "Two tables."),
        ("tool", "look_up {}\nnorth, south"),
    ]


def test_a_session_that_openclaw_reset_is_read_from_its_archive():
    def packed(text):
        return records.zstd.compress(lines({"type": "message", "message": {"role": "user", "content": text}}).encode())

    path = database(
        "agent.sqlite",
        "CREATE TABLE transcript_events(session_id, seq, event_json);"
        "CREATE TABLE session_transcript_archives(session_id, reason, encoding, archive_blob)",
        session_transcript_archives=[("a", "reset", "zstd", packed(RULE)), ("b", "deleted", "zstd", packed("Gone."))],
    )
    assert read_turns(path) == [("person", RULE)]


def test_openclaws_cold_storage_is_reported():
    tables = "CREATE TABLE transcript_events(session_id, seq); CREATE TABLE session_transcript_cold_archives(id)"
    path = database("agent.sqlite", tables, session_transcript_cold_archives=[("a",)])
    assert problems_in(path) == ["the sessions that OpenClaw has moved to cold storage were not read"]


def claude_ai_chat(*parents):
    message = {"sender": "human"}
    messages = [message | {"uuid": f"m{n}", "text": f"m{n}", "parent_message_uuid": to} for n, to in enumerate(parents)]
    return write("a.json", json.dumps([{"uuid": "c", "chat_messages": messages}]))


def test_a_chat_that_began_before_messages_had_links_is_read_whole():
    assert [text for _, text in read_turns(claude_ai_chat(None, None, "m1"))] == ["m0", "m1", "m2"]


def test_a_gap_in_a_chats_links_is_reported():
    assert problems_in(claude_ai_chat("root", "m0", "lost")) == [
        "a message of claude-c is missing, so those before it were not read"
    ]


AGENTS = {
    "OpenCode 2's database": lambda: opencode_2_database(*OPENCODE_2),
    "OpenCode 2's export": lambda: write(
        "a.json",
        json.dumps({"info": {"id": "s", "location": {"directory": "/home/ann/tides"}}, "messages": OPENCODE_2}),
    ),
    "Gemini CLI": lambda: write("a.jsonl", lines(*GEMINI)),
    "older Gemini CLI": lambda: write("a.json", json.dumps(GEMINI_HEADER | {"messages": GEMINI[1:4:2]}, indent=2)),
    "Copilot CLI": lambda: write("events.jsonl", lines(*COPILOT)),
    "OpenCode's export": lambda: write("a.json", json.dumps(OPENCODE, indent=2)),
    "OpenCode's database": opencode_database,
}


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agents_words(agent):
    assert said(read(AGENTS[agent]())) == [("person", RULE), ("agent", "Building.")]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_command_that_ran_is_judged_by_its_exit_code(agent):
    assert outcomes(read(AGENTS[agent]())) == FAILED_THEN_WORKED


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agents_session_has_a_folder_a_person_and_a_date_but_no_end_user(agent):
    source = read(AGENTS[agent]())
    found = source.folder, source.passages[0].name, source.passages[0].time[:10], source.user
    assert found == ("/home/ann/tides", "ann", "2026-03-14", "")


def test_a_command_with_no_exit_code_has_no_known_outcome():
    session = OPENCODE | {"messages": [opencode_message("assistant", "", opencode_command("make", None))]}
    assert outcomes(read(write("a.json", json.dumps(session)))) == [("$ make", None)]


def test_geminis_wrapping_of_an_output_is_left_out():
    call = gemini_call("ls", "<untrusted_context>\nOutput: a.txt\nProcess Group PGID: 7\n</untrusted_context>")
    path = write("a.jsonl", lines(GEMINI_HEADER, {"id": "1", "type": "gemini", "toolCalls": [call]}))
    assert read(path).passages[0].text == "$ ls\na.txt"


def test_geminis_folder_is_read_from_beside_its_chats():
    write("tides/.project_root", "/srv/tides\n")
    assert read(write("tides/chats/session.jsonl", lines(*GEMINI[:2]))).folder == "/srv/tides"


def test_a_gemini_session_in_an_unknown_folder_keeps_to_itself():
    assert read(write("a.jsonl", lines(*GEMINI[:2]))).folder == f"/gemini-{GEMINI_HEADER['projectHash'][:8]}"


@pytest.mark.parametrize(
    "items",
    [
        [GEMINI_HEADER | {"kind": "subagent"}, GEMINI[1]],
        [GEMINI_HEADER, GEMINI[1] | {"content": f"--- Content from referenced files ---\n{RULE}"}],
        [GEMINI_HEADER, GEMINI[1], {"$rewindTo": "1"}],
        [event("user.message", content=RULE, source="skill-tables")],
        [event("user.message", content=RULE) | {"agentId": "a"}],
        [{"info": OPENCODE["info"] | {"parentID": "ses_0"}, "messages": OPENCODE["messages"][:1]}],
        [OPENCODE | {"messages": [opencode_message("user", "", {"type": "text", "text": RULE, "synthetic": True})]}],
    ],
)
def test_text_that_nobody_typed_is_kept_but_is_not_the_persons(items):
    assert said(read(write("a.jsonl", lines(*items)))) == [("relay", RULE)]


CURSOR_PROMPT = (
    "<timestamp>Saturday, Mar 14, 2026, 1:15 PM (UTC+5:30)</timestamp>\nAn attached file.\n"
    f"<user_query>\n{RULE}\n</user_query>"
)
CURSOR = [
    {"role": "user", "message": {"content": [{"type": "text", "text": CURSOR_PROMPT}]}},
    {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": "Shell", "input": {"command": "ls"}}]}},
    {"type": "turn_ended", "status": "success"},
]


def test_cursor_gives_the_typed_query_its_time_and_no_outcomes():
    source = read(write("a.jsonl", lines(*CURSOR)))
    assert said(source) == [("relay", "An attached file."), ("person", RULE)]
    assert source.passages[1].time == "2026-03-14T13:15:00+05:30"
    assert outcomes(source) == [("$ ls", None)]


def test_cursors_workspace_is_found_on_this_machine():
    workspace = write("my_code/tide-tables/README.md", "").resolve().parent
    dashed = str(workspace).strip("/").replace("/", "-").replace("_", "-")
    assert read(write(f"projects/{dashed}/agent-transcripts/a/a.jsonl", lines(*CURSOR))).folder == str(workspace)


def test_a_cursor_subagents_prompt_is_not_the_persons():
    assert ("relay", RULE) in said(read(write("p/agent-transcripts/a/subagents/b.jsonl", lines(*CURSOR))))


def pi_message(text):
    return json.dumps({"type": "message", "timestamp": NOON, "message": {"role": "user", "content": text}})


OPENCLAW = "PRAGMA journal_mode = WAL; CREATE TABLE transcript_events(session_id, seq, event_json, event_zstd)"


def test_openclaws_rows_are_read_in_order_compressed_or_not_and_a_bad_one_is_named():
    rows = [("a", 2, None, zstd.compress(pi_message("two").encode())), ("a", 1, pi_message("one"), None)]
    rows += [("b", 1, None, b"damaged"), ("b", 2, pi_message("three"), None)]
    sources = list(read_transcript(database("agent.sqlite", OPENCLAW, transcript_events=rows), problems := []))
    assert [said(source) for source in sources] == [[("person", "one"), ("person", "two")], [("person", "three")]]
    assert [problem[:18] for problem in problems] == ["row 1 of session b"]


def test_reading_a_database_changes_nothing_in_its_folder():
    Path("in").mkdir()
    path = database("in/a?#.sqlite", OPENCLAW, transcript_events=[("a", 1, pi_message("one"), None)])
    before = path.read_bytes()
    read(path)
    assert {file: file.read_bytes() for file in Path("in").iterdir()} == {path: before}


def test_rows_that_a_running_agent_adds_are_read_the_next_night():
    Path("in").mkdir()
    with closing(sqlite3.connect(database("in/agent.sqlite", OPENCLAW), isolation_level=None)) as db:
        for seq, text in enumerate(["Always use metres.", "Never round the heights."]):
            db.execute("INSERT INTO transcript_events VALUES('a', ?, ?, NULL)", [seq, pi_message(text)])
            dream = Dream("in", store="notes")
            assert dream.run().sources_skipped == []
    assert "Never round the heights." in dream.store.search("round heights")[0].text


# Exports and compressed files


def chatgpt(text, **content):
    message = {"author": {"role": "assistant"}, "content": content or {"content_type": "text", "parts": [text]}}
    return {"id": text, "mapping": {"a": {"parent": None, "message": message}}}


def claude_message(uuid, parent, sender, text, **more):
    return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": text, "created_at": NOON} | more


CLAUDE_AI = {
    "uuid": "c",
    "chat_messages": [
        claude_message("1", "0", "human", "Always use feet."),
        claude_message("2", "0", "human", RULE, attachments=[{"extracted_content": "A pasted page."}]),
        claude_message("3", "2", "assistant", "A copy.", content=[{"type": "thinking"}, {"text": "Noted."}]),
    ],
}


def zipped(members):
    with zipfile.ZipFile("export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return Path("export.zip")


def test_claudes_export_follows_the_last_branch_and_keeps_attachments_apart():
    source = read(zipped({"conversations.json": [CLAUDE_AI], "users.json": [{"full_name": "Ann"}]}))
    assert said(source) == [("relay", "A pasted page."), ("person", RULE), ("agent", "Noted.")]


def test_chatgpts_export_may_be_in_several_files():
    path = zipped({"x/conversations-000.json": [chatgpt("one")], "x/conversations-001.json": [chatgpt("two")]})
    assert [said(source) for source in read_transcript(path, [])] == [[("agent", "one")], [("agent", "two")]]


def test_chatgpts_markers_go_and_the_names_in_them_stay():
    text = (
        '\ue203Sail from \ue200entity\ue202["city","Oban","Scotland"]\ue201.\ue204 \ue200cite\ue202turn0search3\ue201'
    )
    assert said(read(write("a.json", json.dumps([chatgpt(text)])))) == [("agent", "Sail from Oban.")]


@pytest.mark.parametrize("compress", [zstd.compress, gzip.compress])
def test_a_compressed_file_reads_like_the_plain_one(compress):
    text = lines({"type": "session_meta", "payload": {"id": "s", "cwd": "/w"}})
    text += lines({"type": "response_item", "payload": {"type": "message", "role": "user", "content": RULE}})
    assert read(write("rollout.jsonl.zst", compress(text.encode()))) == read(write("rollout.jsonl", text))


@pytest.mark.parametrize(
    "packed",
    [lambda: zipped({"conversations.json": [chatgpt("x" * 500)]}), lambda: write("a.zst", zstd.compress(b" " * 501))],
)
def test_a_file_that_unpacks_past_the_limit_is_refused(packed, monkeypatch):
    monkeypatch.setattr(containers, "LARGEST_UNPACKED", 500)
    with pytest.raises(ValueError, match="more than the limit"):
        read(packed())


@pytest.mark.parametrize(
    "whole",
    [
        lambda: zipped({"conversations.json": [CLAUDE_AI]}).read_bytes(),
        lambda: zstd.compress(lines(*COPILOT).encode()),
        lambda: gzip.compress(lines(*COPILOT).encode()),
        lambda: opencode_database().read_bytes(),
    ],
)
def test_a_download_that_was_cut_off_is_named(whole):
    with pytest.raises(ValueError, match="could not be opened"):
        read(write("cut", whole()[:90]))


def test_a_zip_that_is_no_export_is_named():
    with pytest.raises(ValueError, match="no conversations.json"):
        read(zipped({"other.json": []}))


# What was lost

NEW_KIND = {"type": "hologram", "body": "Some words"}
HELLO = {"role": "user", "content": "hello"}


@pytest.mark.parametrize(
    "items",
    [
        [HELLO, NEW_KIND, NEW_KIND],
        [{"role": "user", "content": [NEW_KIND]}],
        [{"role": "assistant", "content": {"hologram": "Some words"}}],
        [{"type": "assistant", "message": {"content": [NEW_KIND]}}],
        [{"type": "message", "message": {"role": "assistant", "content": [NEW_KIND]}}],
        [*COPILOT, event("hologram", body="Some words")],
        [{"type": "user", "message": {"content": [NEW_KIND]}}],
        [{"type": "hologram", "sessionId": "s", "message": {"content": "Some words"}}],
        [{"type": "session", "id": "s"}, {"type": "hologram", "message": {"content": "Some words"}}],
        [{"type": "message", "message": {"role": "hologram", "content": "Some words"}}],
        [{"type": "response_item", "payload": {"type": "hologram", "content": "Some words"}}],
        [OPENCODE | {"messages": [CREATED | NEW_KIND]}],
        [*CURSOR, NEW_KIND],
        [*GEMINI, NEW_KIND | {"id": "9"}],
        [OPENCODE | {"messages": [opencode_message("user", "hello", NEW_KIND)]}],
        [chatgpt("", content_type="hologram", body="Some words")],
        [{"kind": "request", "parts": [{"part_kind": "hologram", "content": "Some words"}]}],
    ],
)
def test_an_unknown_kind_that_holds_text_is_reported_once(items):
    assert problems_in(write("a.jsonl", lines(*items))) == ["text of the unknown kind 'hologram' was not read"]


def test_an_unknown_kind_with_no_text_is_no_problem():
    assert problems_in(write("a.jsonl", lines(HELLO, {"type": "ping", "id": "a1"}))) == []


def test_a_list_on_each_line_is_a_conversation_on_each_line():
    assert len(list(read_transcript(write("a.jsonl", lines([HELLO, HELLO], [HELLO])), []))) == 2


def test_a_list_too_large_to_parse_at_once_is_read_item_by_item(monkeypatch):
    monkeypatch.setattr(records, "LARGEST_RECORD", 100)
    assert len(read(write("a.json", json.dumps([HELLO] * 9, indent=1).encode("utf-8-sig"))).passages) == 9


SEEDS = [lines(*items) for items in (GEMINI, COPILOT, CURSOR, [OPENCODE], [CLAUDE_AI], [chatgpt("a")])]
SEEDS += [(FIXTURES / name).read_text() for name in LIBRARY_FILES]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(SEEDS), st.data())
def test_a_damaged_file_is_read_or_named_and_never_crashes(text, data):
    values = list(records._salvage(text, "", []))
    path = write("fuzz.jsonl", lines(*(mutate(value, data) if data.draw(st.booleans()) else value for value in values)))
    try:
        passages = [passage for source in read_transcript(path, []) for passage in source.passages]
    except ValueError as error:
        assert str(error)
    else:
        assert all(isinstance(passage.text, str) for passage in passages)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
@pytest.mark.parametrize("folder", ["gemini-cli", "copilot-cli", "chatgpt"])
def test_real_files_are_read_whole(folder):
    for path in (SHARED / "transcripts" / folder).iterdir():
        assert {"person", "agent"} <= {passage.speaker for passage in read(path).passages}
