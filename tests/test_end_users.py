"""A chat's end user, and logs that hold many conversations."""

import json

import pytest

from helpers.sources.transcripts import TranscriptReader

from .making import write
from .test_formats import COPILOT, lines


def asks(text, **fields):
    return {"role": "user", "content": text} | fields


def answers(text, **fields):
    return {"role": "assistant", "content": text} | fields


def read(*records, name="a.jsonl", user_from=""):
    return list(TranscriptReader(user_from=user_from)(write(name, lines(*records)), []))


def chats(*records, **options):
    return [(source.user, [passage.text for passage in source.passages]) for source in read(*records, **options)]


@pytest.mark.parametrize(
    "record",
    [
        asks("a", user_id="J.Ito"),
        asks("a", userId="J.Ito", name="Jun"),
        asks("a", metadata={"user_id": "J.Ito"}),
        asks("a", name="J.Ito"),
        {"user_id": "J.Ito", "messages": [asks("a")]},
        {"metadata": {"user_id": "J.Ito"}, "values": {"messages": [{"type": "human", "content": "a"}]}},
        {"type": "human", "data": {"content": "a", "name": "J.Ito"}},
    ],
)
def test_the_user_comes_from_the_log_exactly(record):
    (source,) = read(record)
    assert (source.user, source.passages[0].name) == ("J.Ito", "J.Ito")


def test_the_number_zero_is_an_id():
    assert chats(asks("a", user_id=0)) == [("0", ["a"])]


@pytest.mark.parametrize(
    "records", [[asks("a"), answers("b", name="helper")], [{"is_user": True, "name": "Ann", "mes": "a"}], COPILOT]
)
def test_one_persons_own_sessions_have_no_end_user(records):
    assert [source.user for source in read(*records)] == [""]


def test_a_group_chat_has_names_but_no_user():
    (source,) = read(asks("a", name="ann"), asks("b", name="bo"))
    assert (source.user, [passage.name for passage in source.passages]) == ("", ["ann", "bo"])


def test_interleaved_conversations_are_split_by_their_ids():
    log = [asks("a", thread_id=1, user_id="ann"), asks("b", thread_id=2, user_id="bo"), answers("c", thread_id=1)]
    assert chats(*log) == [("ann", ["a", "c"]), ("bo", ["b"])]


def test_with_no_conversation_ids_a_log_is_split_by_user():
    log = [asks("a", user_id="ann"), asks("b", user_id="bo"), answers("c"), answers("d", user_id="ann")]
    assert chats(*log) == [("ann", ["a", "d"]), ("bo", ["b", "c"])]


def test_the_assistants_own_id_is_no_user():
    assert chats(asks("a", user_id="ann"), answers("b", user_id="bot")) == [("ann", ["a", "b"])]


def test_a_log_of_requests_repeats_nothing():
    first, second = [asks("a")], [asks("a"), answers("b"), asks("c")]
    log = [
        {"session_id": 1, "date": day, "messages": held}
        for day, held in [("2026-03-01", first), ("2026-03-02", second)]
    ]
    (source,) = read(*log)
    assert [(passage.text, passage.time[8:10]) for passage in source.passages] == [
        ("a", "01"),
        ("b", "02"),
        ("c", "02"),
    ]


def test_the_same_words_from_two_users_are_two_messages():
    ann, bo = read(asks("Refund me.", user_id="ann"), asks("Refund me.", user_id="bo"))
    assert ann.passages[0].key != bo.passages[0].key


@pytest.mark.parametrize(("user_from", "user"), [("customer.ref", "c-7"), ("folder", "ann"), ("file", "j.ito")])
def test_the_setting_overrides_the_log(user_from, user):
    record = asks("a", user_id="other", customer={"ref": "c-7"})
    assert chats(record, name="ann/j.ito.jsonl", user_from=user_from) == [(user, ["a"])]


def claw(*senders):
    messages = [asks(f"I am {sender}.", **{"__openclaw": {"senderId": sender}}) for sender in senders]
    return [{"type": "session", "id": "s", "cwd": "/bot"}, *({"type": "message", "message": one} for one in messages)]


@pytest.mark.parametrize(
    ("records", "user_from"), [(COPILOT, "folder"), (claw("bo"), "folder"), (claw("ann"), "senderId")]
)
def test_the_setting_applies_to_sessions_with_a_working_folder(records, user_from):
    assert [source.user for source in read(*records, name="ann/a.jsonl", user_from=user_from)] == ["ann"]


def test_a_session_of_several_users_is_a_group_chat_in_no_project():
    assert [(source.user, source.folder) for source in read(*claw("ann", "bo"), user_from="senderId")] == [("", "")]


def test_a_session_that_lacks_the_named_field_is_reported_and_not_read():
    assert list(TranscriptReader(user_from="customer")(write("a.jsonl", lines(*COPILOT)), problems := [])) == []
    assert problems == ["a conversation has no customer (COOKBOOK_USER_FROM), so it was not read"]


def test_the_setting_applies_to_a_text_export():
    path = write("ann/a.txt", "SESSION s1: t (agent a; created 2026-03-01T10:00:00Z)\nUSER:\nHello\n")
    assert [source.user for source in TranscriptReader(user_from="folder")(path, [])] == ["ann"]
    with pytest.raises(ValueError, match="has no customer"):
        list(TranscriptReader(user_from="customer")(path, []))


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        (asks("a", customer_id=7), ["customer_id"]),
        ({"metadata": {"clientId": "c"}, "messages": [asks("a")]}, ["metadata.clientId"]),
        ({"customer": {"id": "c"}, "messages": [asks("a")]}, ["customer.id"]),
        (asks("a", customer_id=7, user_id="ann"), []),
        (asks("a", order_id=7), []),
    ],
)
def test_a_field_that_may_name_the_user_is_pointed_out(record, fields):
    assert len(list(TranscriptReader()(write("a.jsonl", lines(record)), problems := []))) == 1
    assert [problem.partition("COOKBOOK_USER_FROM=")[2] for problem in problems] == fields


def test_a_chat_that_lacks_the_named_field_is_reported_and_not_read():
    path = write("a.json", json.dumps([{"messages": [asks("a")]}, {"customer": "bo", "messages": [asks("b")]}]))
    sources = list(TranscriptReader(user_from="customer")(path, problems := []))
    assert [source.user for source in sources] == ["bo"]
    assert problems == ["a conversation has no customer (COOKBOOK_USER_FROM), so it was not read"]


@pytest.mark.parametrize("field", ["timestamp", "created_at", "createdAt", "date", "ts"])
def test_a_message_is_dated_by_any_usual_field(field):
    assert read(asks("a", **{field: "2024-02-06T12:00:00"}))[0].passages[0].time == "2024-02-06T12:00:00"


@pytest.mark.parametrize("fields", [{}, {"time": 1.5}])
def test_a_message_with_no_date_stays_undated(fields):
    assert read(asks("a", **fields), answers("b", timestamp="2026-03-14"))[0].passages[0].time == ""
