"""A Claude Agent SDK agent with a memory. Call `answer`, and each night run `dream run logs --store memory`."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import claude_agent_sdk as sdk

from helpers.agent import Memory

INSTRUCTIONS = "You book tables at a restaurant."
memory = Memory("memory", logs="logs")


@sdk.tool("book_table", "Book a table.", {"name": str, "time": str})
async def book_table(booking: dict[str, Any]) -> dict[str, Any]:
    if not booking["time"].endswith((":00", ":30")):
        raise ValueError(f"cannot book {booking['time']} because tables start on the hour or half hour")
    return {"content": [{"type": "text", "text": f"Booked for {booking['name']} at {booking['time']}."}]}


OPTIONS = sdk.ClaudeAgentOptions(
    mcp_servers={"restaurant": sdk.create_sdk_mcp_server("restaurant", tools=[book_table])},
    allowed_tools=["mcp__restaurant__book_table"],
    tools=[],  # no built-in tools, with which one user could have the others' notes and logs read out
    verbatim_prompts=True,  # nor does an @path in a prompt attach that file
    setting_sources=[],  # none of the host's settings, hooks or CLAUDE.md files
    env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"},  # Claude Code's own memory is one for all users
)


def as_messages(message: sdk.Message) -> list[dict[str, Any]]:
    """Return a message in Anthropic's format, less a subagent's work and any text the SDK sends in the user's name."""
    if isinstance(message, sdk.AssistantMessage) and not message.parent_tool_use_id and not message.error:
        kinds = {sdk.TextBlock: "text", sdk.ToolUseBlock: "tool_use"}
        blocks = [asdict(block) | {"type": kinds[type(block)]} for block in message.content if type(block) in kinds]
        return [{"role": "assistant", "content": blocks}] if blocks else []
    if isinstance(message, sdk.UserMessage) and not message.parent_tool_use_id:
        results = [block for block in message.content if isinstance(block, sdk.ToolResultBlock)]
        blocks = [asdict(block) | {"type": "tool_result", "is_error": bool(block.is_error)} for block in results]
        return [{"role": "user", "content": blocks}] if blocks else []
    return []


async def answer(user: str, prompt: str, grade: Callable[[str], dict[str, Any]] | None = None) -> str:
    """Return the agent's reply. `grade` may turn it into an outcome, such as {"score": 0, "feedback": "Wrong day."}."""
    options = replace(OPTIONS, system_prompt=f"{INSTRUCTIONS}\n\n{memory.context(user=user, task=prompt)}")
    messages: list[dict[str, Any]] = [{"role": "user", "content": prompt}]
    reply, outcome = "", None
    try:
        async for message in sdk.query(prompt=prompt, options=options):
            messages += as_messages(message)
            if isinstance(message, sdk.ResultMessage):
                reply = message.result or ""
        outcome = grade(reply) if grade else None
    finally:  # a run that raises, as at `max_turns`, has lessons too
        memory.log(messages, user=user, outcome=outcome, system=INSTRUCTIONS)
    return reply
