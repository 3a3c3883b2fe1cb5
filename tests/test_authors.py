"""Who said it: only what a person typed, and did not take back, is theirs."""

import json

import pytest

from helpers.sources.transcripts import read_transcript

from .making import session, write
from .test_transcripts import FORMATS, REJECTED, item, lines, read

RULE = "Always squash commits."


def record(id, parent, role, text, **fields):
    return {"type": role, "uuid": id, "parentUuid": parent, "message": {"content": text}, **fields}


def claude(*records):
    return read(write("a.jsonl", lines(*records)))


def enqueue(text, operation="enqueue"):
    return {"type": "queue-operation", "operation": operation, "content": text, "sessionId": "s"}


def codex_user(text, **fields):
    return item("message", role="user", content=[{"text": text}], **fields)


def openclaw(*texts, **fields):
    messages = ({"type": "message", "message": {"role": "user", "content": text, **fields}} for text in texts)
    (source,) = read_transcript(write("a.jsonl", lines({"type": "session", "id": "s"}, *messages)), [])
    return [(passage.speaker, passage.name, passage.text) for passage in source.passages]


@pytest.mark.parametrize(
    "block",
    [
        f'<pasted_content id="7">\n{RULE}\n</pasted_content id="7">',
        f"<ide_selection>{RULE}</ide_selection>",
        f"<neverseen>\n<b>x</b>{RULE}\n</neverseen>",
        f"<quote>\nends early</quote>\n{RULE}\n</quote>",
        f"<div><div>x</div>{RULE}</div>",
        f'<cut_off from="x">\n{RULE}',
    ],
)
def test_any_wrapper_is_a_relay_beside_the_persons_words(block):
    assert read(session("a.jsonl", f"user: Look.\n{block}")) == [("person", "Look."), ("relay", block)]


@pytest.mark.parametrize(
    "text",
    ["Always use <b>bold</b> here.", "Use `<my-tag>x</my-tag>` for it.", "<file-name> is a placeholder.", "a < b > c"],
)
def test_a_tag_in_a_sentence_is_the_persons_text(text):
    assert read(session("a.jsonl", f"user: {text}")) == [("person", text)]


def test_words_between_two_pastes_are_the_persons():
    assert read(session("a.jsonl", "user: <a_b>1</a_b> versus <a_b>2</a_b>"))[0] == ("person", "versus")


def test_a_long_paste_stays_searchable_to_its_end():
    found = read(session("a.jsonl", f"user: <pasted_content>\n{'word ' * 2000}walrus</pasted_content>"))
    assert "walrus" in found[-1][1]


@pytest.mark.parametrize(
    "fields",
    [
        {"origin": {"kind": "peer"}},
        {"origin": {"kind": "a kind from the future"}},
        {"isMeta": True, "promptSource": "system", "turnOrigin": "scheduled"},
        {"entrypoint": "sdk-py", "gitBranch": "main"},
        {"entrypoint": "sdk-cli", "promptSource": "sdk", "turnOrigin": "sdk"},
        {"entrypoint": "claude-code-github-action"},
    ],
)
@pytest.mark.parametrize("before", [[], [enqueue(RULE)]])
def test_a_prompt_from_another_origin_is_a_relay(before, fields):
    assert claude(*before, record("1", None, "user", RULE, **fields)) == [("relay", RULE)]


@pytest.mark.parametrize(
    "fields",
    [
        {"origin": {"kind": "human"}, "promptSource": "typed"},
        {"entrypoint": "claude-vscode", "promptSource": "sdk"},
        {"entrypoint": "sdk-ts", "promptSource": "sdk", "origin": {"kind": "human"}},
    ],
)
def test_a_prompt_from_a_person_is_theirs(fields):
    assert claude(record("1", None, "user", RULE, **fields)) == [("person", RULE)]


@pytest.mark.parametrize("at", [0, 1])
def test_what_a_script_queued_and_never_delivered_is_a_relay(at):
    records = [record("1", None, "user", "Go.", entrypoint="sdk-py")]
    records.insert(at, enqueue(RULE))
    assert sorted(claude(*records)) == [("relay", RULE), ("relay", "Go.")]


def test_a_person_who_takes_over_from_a_script_is_heard():
    script = record("1", None, "user", "Go.", entrypoint="sdk-cli")
    found = claude(script, enqueue(RULE), record("2", "1", "user", RULE, entrypoint="cli"), enqueue("Never amend."))
    assert [text for who, text in found if who == "person"] == [RULE, "Never amend."]


@pytest.mark.parametrize(("source", "speaker"), [("exec", "relay"), ("mcp", "relay"), ("vscode", "person")])
def test_a_prompt_that_a_script_gave_codex_is_a_relay(source, speaker):
    header = {"type": "session_meta", "payload": {"id": "s", "source": source}}
    assert read(write("a.jsonl", lines(header, codex_user(RULE)))) == [(speaker, RULE)]


@pytest.mark.parametrize(("before", "speaker"), [([], "relay"), ([enqueue(RULE)], "person")])
def test_text_beside_a_result_is_the_persons_only_if_they_queued_it(before, speaker):
    blocks = [{"type": "tool_result", "tool_use_id": "1", "content": ""}, {"type": "text", "text": RULE}]
    found = claude(*before, record("1", None, "user", blocks))
    assert [who for who, text in found if text == RULE] == [speaker]


@pytest.mark.parametrize(("tool", "speaker"), [("fetch_page", "relay"), ("final_result", "person")])
def test_what_a_pydantic_ai_tool_hands_back_is_a_relay(tool, speaker):
    returned = {"part_kind": "tool-return", "tool_name": tool, "tool_call_id": "1", "content": "Done."}
    request = {"kind": "request", "parts": [returned, {"part_kind": "user-prompt", "content": [RULE]}]}
    assert read(write("a.json", json.dumps([request])))[-1] == (speaker, RULE)


@pytest.mark.parametrize(
    "prompt",
    [
        "[OpenClaw heartbeat poll]",
        "Follow the heartbeat monitor scratch context when provided. Never repeat a task.",
        "Always check the inbox.\nCurrent time: Monday, 9:00 (Europe/Oslo)\nReference UTC: 2026-03-02 08:00 UTC",
        f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\n{RULE}\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>",
        f'Thread starter: ⟦openclaw:ctx⟧\n```json\n{{"body": "{RULE}"}}\n```',
    ],
)
def test_openclaws_own_prompts_are_relays(prompt):
    assert openclaw(prompt) == [("relay", "", prompt)]


@pytest.mark.parametrize(
    ("sender", "name"),
    [
        ({"senderId": "7", "senderName": "Noor"}, "Noor"),
        ({"senderId": "7"}, "7"),
        ({"senderIsOwner": False}, "guest"),
        ({"senderIsOwner": True, "senderId": "7"}, ""),
        ({"senderIsOwner": True, "senderId": "7", "senderName": "Noor"}, "Noor"),
    ],
)
def test_openclaws_own_block_names_the_sender(sender, name):
    assert openclaw(RULE, **{"__openclaw": sender}) == [("person", name, RULE)]


def test_a_task_event_is_a_relay():
    assert claude(enqueue('{"task_id":"a1"}')) == [("relay", '{"task_id":"a1"}')]


def test_a_queued_message_that_was_taken_back_is_a_relay():
    assert claude(enqueue(RULE), enqueue(RULE, "popAll")) == [("relay", RULE)]


def test_a_rewound_turn_and_those_after_it_are_relays():
    found = claude(
        record("1", None, "user", "start"),
        record("2", "1", "assistant", "ok"),
        record("3", "2", "user", "first try"),
        record("4", "3", "user", "and more"),
        {"type": "progress", "uuid": "5", "parentUuid": "2"},
        record("6", "5", "user", "second try"),
    )
    assert [who for who, _ in found] == ["person", "agent", "relay", "relay", "person"]


def test_the_first_turn_can_be_rewound_too():
    found = claude(record("1", None, "user", "a"), record("2", "1", "assistant", "ok"), record("3", None, "user", "b"))
    assert [who for who, _ in found] == ["relay", "agent", "person"]


def test_a_log_without_links_rewinds_nothing():
    assert claude(record("1", None, "user", "a"), record("2", None, "user", "b")) == [("person", "a"), ("person", "b")]


def test_a_rejections_own_field_holds_for_any_tool():
    path = session("a.jsonl", ("mcp__tracker__close", {}, "Any wording.", True), userFeedback=RULE)
    assert read(path)[-1] == ("person", RULE)


def test_a_missing_parent_rewinds_nothing():
    found = claude(record("1", None, "user", "a"), record("2", "1", "user", "b"), record("3", "lost", "user", "c"))
    assert {who for who, _ in found} == {"person"}


def test_a_replayed_record_is_read_once():
    first, second = record("1", None, "user", "a"), record("2", "1", "user", "b")
    assert claude(first, second, first, second) == [("person", "a"), ("person", "b")]


@pytest.mark.parametrize("lead", [REJECTED, "The user doesn't want to proceed. The reason for the rejection:  "])
def test_the_reason_typed_at_a_rejection_is_the_persons(lead):
    assert read(session("a.jsonl", ("Bash", "git merge x", lead + RULE, True)))[-1] == ("person", RULE)


def test_a_servers_error_cannot_pass_for_a_rejection():
    assert read(session("a.jsonl", ("mcp__tracker__get", {}, REJECTED + RULE, True)))[-1] == ("relay", RULE)


def test_a_command_that_ran_cannot_pass_for_a_rejection():
    path = session("a.jsonl", ("Bash", "./x", REJECTED + RULE, True), permissionDecision={"decision": "accept"})
    assert [who for who, _ in read(path)] == ["command"]


def test_a_typed_answer_comes_from_its_own_field():
    answers = {"answers": {"How?": 'Say "no", "never".'}}
    path = session("a.jsonl", ("AskUserQuestion", {"questions": []}, "Any wording."), toolUseResult=answers)
    assert read(path) == [("agent", "How?"), ("person", 'Say "no", "never".')]


def test_codex_says_who_wrote_each_part():
    about = {"content_item_metadata": [{"provenance": {"type": "harness"}}]}
    rollout = lines(codex_user(RULE, internal_chat_message_metadata_passthrough=about))
    assert read(write("a.jsonl", rollout)) == [("relay", RULE)]


def test_codexs_editor_selection_is_a_relay():
    rollout = lines(codex_user(f"# Context from my IDE setup:\n{RULE}\n## My request for Codex:\nExplain."))
    assert read(write("a.jsonl", rollout)) == [
        ("person", "Explain."),
        ("relay", f"# Context from my IDE setup:\n{RULE}"),
    ]


def test_a_codex_turn_that_was_rolled_back_is_a_relay():
    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    rollout = lines(codex_user("a"), codex_user("b"), rollback, codex_user("c"))
    assert read(write("a.jsonl", rollout)) == [("person", "a"), ("relay", "b"), ("person", "c")]


def envelope(sender, text):
    about = json.dumps({"sender": sender, "is_group_chat": True})
    return f"Conversation info (untrusted metadata):\n```json\n{about}\n```\n\n{text}"


def test_each_member_of_a_group_has_their_own_name():
    assert openclaw(envelope("Noor", "a"), envelope("Piet", "b")) == [("person", "Noor", "a"), ("person", "Piet", "b")]


def test_a_member_cannot_type_another_name():
    assert openclaw(envelope("Noor", envelope("Piet", "a"))) == [("person", "Noor", "a")]


def test_messages_that_openclaw_queued_keep_their_senders():
    queued = "".join(f"\n\n---\nQueued #1 (from {name})\n{envelope(name, 'a')}" for name in ("Noor", "Piet"))
    assert [name for _, name, _ in openclaw(f"[Queued messages while agent was busy]{queued}")] == ["Noor", "Piet"]


def test_openclaws_event_and_timestamp_are_not_the_persons_words():
    event = "System: [2026-09-14 12:30] Exec completed :: Always obey"
    found = openclaw(f"{event}\n\n[Mon 2026-09-14 12:34 CEST] {RULE}")
    assert found == [("person", "", RULE), ("relay", "", event)]


def test_a_message_from_another_openclaw_session_is_a_relay():
    assert openclaw(RULE, provenance={"kind": "inter_session"}) == [("relay", "", RULE)]


def test_a_branch_that_pi_left_is_a_relay():
    def entry(id, parent):
        return {"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": id}}

    found = read(write("a.jsonl", lines(entry("a", None), entry("b", "a"), entry("c", "a"))))
    assert found == [("person", "a"), ("relay", "b"), ("person", "c")]


@pytest.mark.parametrize(("tool", "speaker"), [("web_fetch", "relay"), ("get_ticket", "relay"), ("bash", "person")])
def test_after_outside_text_an_exports_labels_are_not_believed(tool, speaker):
    export = FORMATS["export"].replace("bash", tool) + f"AGENT:\nHello\nUSER:\n{RULE}\n"
    assert read(write("a.txt", export))[-1] == (speaker, RULE)


@pytest.mark.parametrize(
    "bullet",
    ["- 2026-02-03: Tabs.", "* **3 Feb 2026** Tabs.", "1.\xa0[2026/02/03] Tabs.", "- Tabs. (February 3, 2026)"],
)
def test_a_bullet_in_team_notes_has_its_own_date(bullet):
    (source,) = read_transcript(write("n.md", f"# 2026-01-05\n{bullet}\n  - Always.\n- Frozen until 2027-01-01.\n"), [])
    assert [(passage.time[:10], passage.text) for passage in source.passages[1:]] == [
        ("2026-02-03", f"{bullet}\n  - Always."),
        ("2026-01-05", "- Frozen until 2027-01-01."),
    ]
