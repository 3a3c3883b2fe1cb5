"""The user's own `claude -p`, one process a task. Claude Code signs itself in; nothing here reads its login."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..core.errors import DreamError
from ..core.types import Json, Reply, Usage
from .pool import Pooled, Setback, Trouble, failure
from .prices import price
from .runner import one_line
from .task import Task

PROCESSES = 4
TIMEOUT_SECONDS = 900
ADDED_TOKENS = 2_000  # room for what Claude Code puts in each request
FLAGS = [
    "--print",
    "--output-format=json",
    "--safe-mode",  # no hooks, plugins, MCP servers or CLAUDE.md; unlike --bare, it keeps a plan's login
    "--no-session-persistence",  # no transcript for the next night to read
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--max-turns=2",
    # The user's own would change the replies' wording, or send them to a model that was not priced.
    '--settings={"language": "", "outputStyle": "default", "fallbackModel": []}',
]
SWITCHES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in a transcript would send that file, unredacted
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_PROMPT_CACHING": "1",  # a cache write costs extra, and no request is repeated
}


class ClaudeCode(Pooled):
    name = "claude-code"

    def __init__(self, effort: str = "") -> None:
        super().__init__(PROCESSES)
        # Cron's PATH is short, so the native installer's folder is searched too.
        program = shutil.which("claude") or shutil.which("claude", path=Path.home() / ".local/bin")
        if not program:
            raise DreamError("the claude-code engine needs the `claude` program on PATH")
        self.program, self.effort = os.path.abspath(program), effort

    def worst_case(self, task: Task) -> float:
        """Claude Code may ask again by itself. It stops once past its cap, so one longer request can overshoot."""
        return _cap(task) + price(task.model, task.size + ADDED_TOKENS + 3 * task.max_tokens, task.max_tokens)

    def send(self, task: Task) -> tuple[Usage, Reply]:
        result = self._call(task)
        usage = _usage(task, result)
        if result.get("structured_output") is not None:
            return usage, Reply(task.id, json.dumps(result["structured_output"]))
        text = str(result.get("result") or result.get("errors") or "Claude Code gave no reply")
        if not result.get("is_error"):
            return usage, Reply(task.id, text)
        if result.get("stop_reason") == "refusal":
            return usage, Reply(task.id, "", "refusal")
        if result.get("stop_reason") == "max_tokens" or result.get("api_error") == "max_output_tokens":
            return usage, Reply(task.id, "", "max_tokens")
        if usage.input_tokens:  # it was paid for, so it counts as an attempt
            return usage, Reply(task.id, one_line(text), "failed")
        if result.get("api_error_status"):
            raise failure(result["api_error_status"], text)
        raise DreamError(f"Claude Code could not run: {one_line(text)}")

    def _call(self, task: Task) -> Json:
        # An empty folder has no project settings. The material goes through a pipe, where `ps` cannot show it.
        with tempfile.TemporaryDirectory(prefix="dream-") as folder:
            system = Path(folder, "system.txt")
            system.write_text(task.system, encoding="utf-8")
            command = [self.program, *FLAGS, f"--model={task.model}", f"--system-prompt-file={system}"]
            command += [f"--json-schema={json.dumps(task.schema)}", f"--max-budget-usd={_cap(task):.6f}"]
            if self.effort:
                command.append(f"--effort={self.effort}")
            environment = os.environ | SWITCHES | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(task.max_tokens)}
            material = f"Material:\n{task.prompt}".encode(errors="replace")  # a leading slash would be a command
            try:
                done = subprocess.run(
                    command, input=material, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS
                )
            except subprocess.TimeoutExpired as error:
                raise Setback(Trouble.TIMEOUT, f"Claude Code gave no reply in {TIMEOUT_SECONDS} seconds") from error
        return _result(done)


def _cap(task: Task) -> float:
    """The most that the first request can cost. Claude Code takes no cap of zero."""
    return max(price(task.model, task.size + ADDED_TOKENS, task.max_tokens), 0.001)


def _result(done: subprocess.CompletedProcess[bytes]) -> Json:
    try:
        printed = json.loads(done.stdout)
        events = printed if isinstance(printed, list) else [printed]  # a list, if the user has `verbose` on
        return next(event for event in events if event["type"] == "result")
    except (ValueError, TypeError, KeyError, StopIteration) as error:
        said = one_line((done.stderr or done.stdout).decode(errors="replace"))
        raise DreamError(f"`claude` gave no result (exit code {done.returncode}); is it up to date? {said}") from error


def _usage(task: Task, result: Json) -> Usage:
    """At list price, whatever the user's plan charges."""

    def total(name: str) -> int:
        return sum(model.get(name, 0) for model in result.get("modelUsage", {}).values())

    fresh, output = total("inputTokens"), total("outputTokens")
    read, written = total("cacheReadInputTokens"), total("cacheCreationInputTokens")
    cost = price(task.model, fresh, output, read, written)
    return Usage(task.role, task.model, fresh + read + written, output, cost, cost, task.about)
