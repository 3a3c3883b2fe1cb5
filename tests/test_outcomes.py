"""Whether it worked: success, failure or unknown, with the error kept; and what a session shows of its repository."""

import json

import pytest

from helpers.sources.transcripts import read_transcript
from helpers.sources.transcripts.condense import DECLINED
from helpers.sources.transcripts.log import Log

from .making import session, write
from .test_transcripts import REJECTED, item, lines

ERROR = "tool: unknown option --frozen-lockfile"
NOISE = [f"compiling module number {n}" for n in range(300)]


def source_of(path):
    (source,) = read_transcript(path, [])
    return source


def calls(path):
    return [(passage.text, passage.ok) for passage in source_of(path).passages if passage.call]


def rollout(*records, **git):
    header = {"type": "session_meta", "payload": {"id": "s", "cwd": "/w", "git": {"branch": "main", **git}}}
    return write("a.jsonl", lines(header, *records))


def script(source, *printed, events=(), status="completed"):
    output = [{"text": text} for text in (f"Script {status}\nWall time 0.1 seconds\nOutput:\n", *printed)]
    call = item("custom_tool_call", call_id="1", name="exec", input=source)
    return [call, *events, item("custom_tool_call_output", call_id="1", output=output)]


def executed(command, code, output="", **fields):
    run = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command], "exit_code": code, **fields}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": run | {"aggregated_output": output}}}


def direct(id, command, output, state="exited with code 0", **arguments):
    call = item("function_call", call_id=id, name="exec_command", arguments=json.dumps({"cmd": command, **arguments}))
    return [call, item("function_call_output", call_id=id, output=f"Chunk ID: 1\nProcess {state}\nOutput:\n{output}")]


@pytest.mark.parametrize(
    "command",
    [
        "make | tail",
        "make || true",
        "make; echo done",
        "make\necho done",
        "make &",
        "set -e\nmake | tail",
        "make && cd a; ls",
    ],
)
def test_a_hidden_exit_code_is_unknown(command):
    assert calls(session("a.jsonl", ("Bash", command, "x")))[0][1] is None


@pytest.mark.parametrize(
    "command",
    [
        "cd a && make 2>&1",
        "pytest -k 'a|b;c'",
        "make \\\n  all;",
        "make &&\n  make test",
        "# build; quietly\nmake",
        "set -o pipefail; make | tail",
        "cd web; $env:CI='1'; make",
        "set -e\nmake\nmake test",
        'git commit -m "$(cat <<\'EOF\'\nIt\'s "a; b"\nEOF\n)"',
    ],
)
def test_an_exit_code_that_nothing_hides_is_believed(command):
    assert calls(session("a.jsonl", ("Bash", command, "x")))[0][1] is True


def test_a_pipeline_that_failed_is_a_failure():
    assert calls(session("a.jsonl", ("Bash", "make | tail", "Exit code 2", True)))[0][1] is False


def test_a_hidden_exit_code_changes_no_key():
    piped = source_of(session("a.jsonl", ("Bash", "make | tail", "x")))
    assert piped.passages[0].key == "963e426c2bfffaa5"  # as the first release gave it


@pytest.mark.parametrize(
    ("text", "ok"), [("built", None), ("Error: no", None), ("Exit code: 0\nx", True), ("x\nexited with code 2", False)]
)
def test_a_result_is_unknown_without_an_exit_code(text, ok):
    log = Log("s")
    log.call("1", "bash", "make")
    log.result("1", text)
    assert log.source().passages[0].ok is ok


def test_powershell_is_a_shell():
    assert source_of(session("a.jsonl", ("PowerShell", "dotnet build", "ok"))).passages[0].speaker == "command"


def test_a_persons_own_command_has_no_outcome():
    path = session("a.jsonl", "user: <bash-input>make</bash-input>", "user: <bash-stdout>exit code 0</bash-stdout>")
    assert calls(path) == [("$ make\nexit code 0", None)]


@pytest.mark.parametrize(("status", "ok"), [("completed", True), ("failed", False), ("killed", None)])
def test_a_background_command_gets_its_outcome_from_the_notice(status, ok):
    notice = f"user: <task-notification><task-id>b1</task-id><status>{status}</status><summary>It ended</summary>"
    path = session("a.jsonl", ("Bash", "make", "Command running in background with ID: b1"), notice)
    assert calls(path) == [("$ make\n(running in the background)", None), ("$ make\nIt ended", ok)]


def test_a_background_command_gets_its_output_from_a_poll():
    poll = ("TaskOutput", {"task_id": "b1"}, f"<exit_code>1</exit_code><output>{ERROR}</output>")
    path = session("a.jsonl", ("Bash", "make", "Command running in background with ID: b1"), poll)
    assert calls(path)[-1] == (f"$ make\n{ERROR}", False)


def test_a_declined_call_has_no_outcome():
    assert calls(session("a.jsonl", ("Bash", "make", REJECTED, True))) == [(f"$ make\n{DECLINED}", None)]


def test_a_call_that_was_cancelled_did_not_fail():
    assert calls(session("a.jsonl", ("Bash", "make", "<tool_use_error>Cancelled: parallel", True)))[0][1] is None


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Skill", {"skill": "x"}), ("Edit", {"file_path": "AGENTS.md"}), ("Read", {"file_path": "a"}), ("Task", {})],
)
def test_any_failed_call_keeps_its_error_each_time(tool, arguments):
    found = calls(session("a.jsonl", *[(tool, arguments, ERROR, True)] * 2))
    assert [(text.splitlines()[-1], ok) for text, ok in found] == [(ERROR, False)] * 2


@pytest.mark.parametrize(
    "ending", [("make | tail",), ("cat a | head",), ("git add CLAUDE.md; make",), ("make", True)], ids=str
)
def test_an_error_in_the_middle_is_kept_each_time(ending):
    turn = ("Bash", ending[0], "\n".join([*NOISE[:150], ERROR, *NOISE[150:]]), *ending[1:])
    assert [ERROR in text.splitlines() for text, _ in calls(session("a.jsonl", turn, turn))] == [True, True]


@pytest.mark.parametrize("tool", ["Write", "Read"])
def test_a_key_that_the_early_cut_splits_is_still_redacted(tool):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEow1BAAKCAQEAx7Qz9kLmPq2RsT4uVw6Xy8ZaBc0DeFgHiJkLmNoP\n" * 30
    ((text, _),) = calls(session("a.jsonl", (tool, {"file_path": "k", "content": key}, key)))
    assert "MIIEow" not in text


def test_thousands_of_errors_are_cut_to_the_first_and_last():
    ((text, _),) = calls(session("a.jsonl", ("Bash", "make", "\n".join(f"error {n}" for n in range(9000)), True)))
    assert len(text) < 4000


def test_a_code_mode_command_has_the_outcome_of_its_event():
    source = 'text((await tools.exec_command({cmd: "make"})).output)'
    assert calls(rollout(*script(source, ERROR, events=[executed("make", 2, ERROR)]))) == [(f"$ make\n{ERROR}", False)]


def test_a_code_mode_command_without_an_event_has_the_outcome_that_was_printed():
    result = json.dumps({"wall_time_seconds": 1, "exit_code": 2, "output": ERROR})
    assert calls(rollout(*script("text(await tools.exec_command({cmd: 'make'}))", result))) == [
        (f"$ make\n{ERROR}", False)
    ]


def test_a_completed_script_says_nothing_of_its_command():
    source = 'text((await tools.exec_command({"cmd": "make"})).output)'
    assert calls(rollout(*script(source, ERROR))) == [(f"$ make\n{ERROR}", None)]


def test_a_patch_that_failed_in_a_script_is_a_failed_edit():
    source = 'await tools.apply_patch("*** Begin Patch\\n*** Update File: src/a.py\\n@@\\n*** End Patch")'
    (edit,) = source_of(rollout(*script(source, ERROR, status="failed"))).passages
    assert (edit.speaker, edit.ok, edit.text.splitlines()[-1]) == ("edit", False, ERROR)


def test_a_slow_codex_command_that_nobody_polls_gets_its_events_outcome():
    path = rollout(*direct("1", "make", "", "running with session ID 7"), executed("make", 2, process_id="7"))
    assert calls(path) == [("$ make", None), ("$ make", False)]


def test_a_codex_patch_touches_its_files():
    patch = "*** Begin Patch\n*** Update File: /w/src/a.py\n@@\n*** Add File: b c.py\n+x\n*** Delete File: /etc/x\n"
    path = rollout(item("custom_tool_call", call_id="1", name="apply_patch", input=patch))
    assert source_of(path).files == ["src/a.py", "b c.py"]


@pytest.mark.parametrize(
    ("command", "output", "workdir", "branch"),
    [
        ("git checkout fix", "Switched to branch 'fix'", "/w", "fix"),
        ("git switch -q -c fix", "", "/w", "fix"),
        ("git status", "On branch fix", "/w", "fix"),
        ("git checkout fix", "Switched to branch 'fix'", "/other", "main"),
        ("cd /other && git checkout fix", "Switched to branch 'fix'", "/w", "main"),
        ("git checkout a.py", "Updated 1 path", "/w", "main"),
        ("cat log.txt", "Switched to branch 'fix'", "/w", "main"),
    ],
)
def test_codex_follows_a_change_of_branch(command, output, workdir, branch):
    path = rollout(*direct("1", command, output, workdir=workdir), *direct("2", "make", ""))
    assert source_of(path).passages[-1].branch == branch


def test_a_codex_record_written_twice_is_read_once():
    assert calls(rollout(*direct("1", "make", "x") * 2)) == [("$ make\nx", True)]


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://ann:p%40ss@example.com/a/b.git?token=x", "https://example.com/a/b.git"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git"),
    ],
)
def test_a_remote_is_kept_without_credentials(url, kept):
    assert source_of(rollout(*direct("1", "make", ""), repository_url=url)).repository == kept


@pytest.mark.parametrize(
    ("command", "output", "remote"),
    [
        ("git push -u origin x 2>&1", "remote: hi\nTo example.com:a/b.git\n * [new branch]", "example.com:a/b.git"),
        ("git remote -v", "fork\thttps://h.io/c (fetch)\norigin\thttps://t@h.io/b (fetch)", "https://h.io/b"),
        ("git remote get-url origin", "https://h.io/b", "https://h.io/b"),
        ("git push", "remote: This repository moved.\nremote:  h.io:a/new\nTo h.io:a/old", "h.io:a/new"),
        ("git push fork x", "To example.com:a/b.git", ""),
        ("cd ../other && git push", "To example.com:a/b.git", ""),
        ("git push && gh pr create", "https://h.io/a/b/pull/1", ""),
    ],
)
def test_a_remote_is_taken_from_git_itself(command, output, remote):
    assert source_of(session("a.jsonl", ("Bash", command, output))).repository == remote


@pytest.mark.parametrize(
    ("details", "ok"), [({"exitCode": 0}, True), ({"exitCode": 1}, False), ({"status": "running"}, None)]
)
def test_openclaw_gives_the_outcome_in_details(details, ok):
    call = {"role": "assistant", "content": [{"type": "toolCall", "id": "1", "name": "exec", "arguments": "make"}]}
    result = {"role": "toolResult", "toolCallId": "1", "content": "x", "isError": False, "details": details}
    path = write("a.jsonl", lines(*({"type": "message", "message": message} for message in (call, result))))
    assert calls(path) == [("$ make\nx", ok)]


def test_the_text_export_marks_a_failure_and_shifts_nothing():
    export = (
        "SESSION s1: t (agent a; created 2026-03-01T10:00:00Z)\n"
        "TOOL CALL bash:\ncommand: make\n\nTOOL RESULT (bash) [error]:\nno zone\n\n"
        "TOOL CALL bash:\ncommand: TZ=UTC make\ntimeout_ms: 900\n\nTOOL RESULT (bash):\nbuilt\n"
    )
    assert calls(write("a.txt", export)) == [("$ make\nno zone", False), ("$ TZ=UTC make\nbuilt", True)]


STARTED = ("Bash", "make", "Command running in background with ID: b1")
FAILED = (
    "user: <task-notification><task-id>b1</task-id><status>failed</status>"
    '<summary>Background command "Build" failed with exit code 2</summary>'
)


@pytest.mark.parametrize(
    "poll",
    [
        ("TaskOutput", {"task_id": "b1"}, f"<exit_code>2</exit_code><output>{ERROR}</output>"),
        ("BashOutput", {"bash_id": "b1"}, f"<status>failed</status><stderr>{ERROR}</stderr><timestamp>1</timestamp>"),
        ("TaskOutput", {"task_id": "b1"}, f"<status>failed</status><output>{ERROR}</output>", True),
        ("Read", {"file_path": "/tmp/tasks/b1.output"}, f"     1→{ERROR}"),
    ],
)
def test_a_background_command_fails_once_with_the_output_that_was_fetched_later(poll):
    found = calls(session("a.jsonl", STARTED, FAILED, poll))
    assert found[1:] == [(f"$ make\nfailed with exit code 2\n{ERROR}", False)]


def test_a_poll_that_was_itself_wrong_keeps_its_failure():
    found = calls(session("a.jsonl", STARTED, ("TaskOutput", {"task_id": "b1"}, "timeout must be a number", True)))
    assert found[1:] == [('TaskOutput {"task_id": "b1"}\ntimeout must be a number', False)]


def codex_poll(id, state, output="", **arguments):
    call = item("function_call", call_id=id, name="write_stdin", arguments=json.dumps({"session_id": 7, **arguments}))
    return [call, item("function_call_output", call_id=id, output=f"Chunk ID: 1\nProcess {state}\nOutput:\n{output}")]


@pytest.mark.parametrize(
    ("chars", "failures"), [("", [f"$ make\n{ERROR}"]), ("y\n", [f"$ make\n{ERROR}"]), ("\x03", [])]
)
def test_a_slow_codex_command_fails_with_the_error_that_an_earlier_poll_showed(chars, failures):
    running = "running with session ID 7"
    polls = [*codex_poll("2", running, ERROR), *codex_poll("3", "exited with code 1", chars=chars)]
    found = calls(rollout(*direct("1", "make", "", running), *polls))
    assert [text for text, ok in found if ok is False] == failures
    assert sum(text.startswith("write_stdin") for text, _ in found) == bool(chars)


def test_a_poll_of_a_command_that_the_log_lacks_has_no_outcome():
    assert calls(rollout(*codex_poll("1", "exited with code 1", ERROR))) == [
        (f'write_stdin {{"session_id": 7}}\n{ERROR}', None)
    ]


def test_a_slow_script_fails_rather_than_the_wait_for_it():
    wait = item("function_call", call_id="2", name="wait", arguments='{"cell_id": "4"}')
    ended = item("function_call_output", call_id="2", output=f"Script failed\nWall time 1 seconds\nOutput:\n{ERROR}")
    found = calls(rollout(*script("await slow()", status="running with cell ID 4"), wait, ended))
    assert found == [("script await slow()", None), (f"script await slow()\n{ERROR}", False)]


def claw_call(id, name, arguments, text, **details):
    call = {"role": "assistant", "content": [{"type": "toolCall", "id": id, "name": name, "arguments": arguments}]}
    return [call, {"role": "toolResult", "toolCallId": id, "content": text, "isError": False, "details": details}]


@pytest.mark.parametrize(
    "ending",
    [
        claw_call("2", "process", {"action": "poll", "sessionId": "quiet-harbor"}, ERROR, status="failed", exitCode=2),
        [{"role": "user", "content": f"System: [2026-03-01 10:00:00 UTC] Exec failed (quiet-ha, code 2) :: {ERROR}"}],
    ],
)
def test_a_slow_openclaw_command_gets_its_failure(ending):
    started = claw_call("1", "exec", {"command": "make"}, "Still running", status="running", sessionId="quiet-harbor")
    path = write("a.jsonl", lines(*({"type": "message", "message": message} for message in started + ending)))
    assert calls(path) == [("$ make\n(running in the background)", None), (f"$ make\n{ERROR}", False)]


def test_a_slow_copilot_command_gets_its_failure():
    events = [{"type": "session.start", "data": {}}]
    for tool, arguments, text in [
        ("bash", {"command": "make"}, "<command with shellId: 3 is still running after 30 seconds.>"),
        ("read_bash", {"shellId": "3"}, f"{ERROR}\n<exited with exit code 2>"),
    ]:
        start = {"toolCallId": tool, "toolName": tool, "arguments": arguments}
        end = {"toolCallId": tool, "success": True, "result": {"content": text}}
        events += [{"type": "tool.execution_start", "data": start}, {"type": "tool.execution_complete", "data": end}]
    assert calls(write("a.jsonl", lines(*events))) == [
        ("$ make", None),
        (f"$ make\n{ERROR}\n<exited with exit code 2>", False),
    ]


def langchain_call(tool, text):
    call = {"type": "ai", "content": "", "tool_calls": [{"id": "1", "name": tool, "args": {}}]}
    return [call, {"type": "tool", "tool_call_id": "1", "content": text, "status": "success"}]


def pydantic_call(tool, text):
    part = {"tool_call_id": "1", "tool_name": tool, "args": {}, "content": text}
    return [{"kind": "response", "parts": [part | {"part_kind": kind} for kind in ("tool-call", "tool-return")]}]


def anthropic_call(tool, text):
    call = {"type": "tool_use", "id": "1", "name": tool, "input": {}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": text, "is_error": False}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


@pytest.mark.parametrize("library", [langchain_call, pydantic_call, anthropic_call])
@pytest.mark.parametrize(
    ("tool", "text", "ok"),
    [
        ("bash", f"Exit code 1\n{ERROR}", False),
        ("bash", "built\nExit code: 0", True),
        ("bash", "built", True),
        ("execute", f"{ERROR}\n[Command failed with exit code 1]", False),
        ("run_tests", '{"stdout": "", "exit_code": 2}', False),
        ("query", "Error: no such column: total", False),
        ("query", '{"error": "no such column"}', False),
        ("query", '{"error": null, "rows": 3}', True),
        ("get_job", '{"name": "nightly", "exit_code": 2}', True),
        ("read_file", "exit code 1 means a usage error", True),
    ],
)
def test_a_librarys_default_status_hides_no_failure(library, tool, text, ok):
    assert calls(write("a.json", json.dumps(library(tool, text))))[0][1] is ok
