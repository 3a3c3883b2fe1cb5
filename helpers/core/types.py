"""The records that pass between sources, engines and memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from typing import Any, Literal

from .text import digest, normalise

Json = dict[str, Any]
MORNING_REPORTS = "_morning-reports"  # a store's folder; not under .dream/, since JupyterLab opens no hidden one

# plan: written by the agent, approved by a person. relay: a subagent's prompt, a hook, the agent's own memory.
# command, edit, web and tool are each a call together with its result.
# system: the agent's system prompt. outcome: a conversation's score, and on the next lines any feedback.
Speaker = Literal["person", "agent", "plan", "relay", "command", "edit", "web", "tool", "document", "system", "outcome"]
TOOLS = ("command", "edit", "web", "tool")
FEEDBACK, EVALUATION = "feedback", "evaluation"  # outcomes' names: an end user may write the one, a grader the other
LOST_PROJECT = "(unknown)"  # of a note that has lost its `project:`; no session is in it, so the note is hidden
RULES, MODEL = 1, 2  # who has read a passage


class Grade(StrEnum):
    """Whose word a fact rests on."""

    SAID = "said"  # by a person
    SHOWN = "shown"  # by the agent's own work
    STATED = "stated"  # by a document
    CLAIMED = "claimed"  # by an agent alone, or by outside text
    NONE = ""  # a line that someone else wrote into a note


class Flag(StrEnum):
    RULE = "rule"  # a person's standing instruction
    VOLATILE = "volatile"  # likely to change
    RULE_PICKED = "rule-picked"  # chosen by the offline rules
    MISTAKE = "mistake"  # the lesson of a failed call that keeps recurring
    PROCEDURE = "procedure"  # the calls that worked for a request
    INFERENCE = "inference"  # worked out from what the calls showed, though no passage says it
    CORRECTION = "correction"  # it rests on the feedback that a failed session got
    CANDIDATE = "candidate"  # know-how from one end user's chats, which may come to be shared
    SHARED = "shared"  # know-how from end users' chats that reaches them all
    CHAT = "chat"  # from a chat with no one end user, so it reaches neither other projects nor end users
    DISPUTED = "disputed"
    UNVERIFIED = "unverified"  # the verifier has given no verdict on it
    OUTSIDE = "outside text"  # a claim from a page, a ticket, a file, a paste or another agent
    APPROVED = "approved"  # by a person, in review
    FROM_OUTPUT = "from output"  # format 1 wrote these two; they count as unverified
    INFERRED = "inferred"


@dataclass(slots=True)
class Passage:
    """One turn of a transcript or one section of a document: the unit that is read, searched and cited."""

    speaker: Speaker
    text: str
    time: str = ""  # ISO 8601, as `dates.moment` writes it
    source: str = ""  # the source's short name
    place: str = ""  # "turn 12", or "p. 4 › Section 2.1 Price"
    project: str = ""
    name: str = ""  # the person's, the tool's or the document's
    branch: str = ""
    call: str = ""  # what a tool was asked; `text` starts with it and goes on with the result
    ok: bool | None = None  # whether the call succeeded; None if it has no result
    key: str = ""  # the same wherever this message is copied
    trusted: bool = False  # the store's policy trusts what this result or feedback says

    @property
    def has_feedback(self) -> bool:
        """Return True for an outcome that says more than its score."""
        return self.speaker == "outcome" and "\n" in self.text


@dataclass
class Source:
    """One session or document. A file may hold several."""

    name: str
    passages: list[Passage]
    title: str = ""
    date: str = ""
    parties: list[str] = field(default_factory=list)
    folder: str = ""  # the session's working directory
    repository: str = ""
    files: list[str] = field(default_factory=list)  # touched by the agent, relative to `folder`
    lineage: str = ""  # shared by a session and its forks, where replayed messages get new times
    user: str = ""  # a chat's end user, by exact id; empty for coding agents, unnamed chats and group chats
    under: str = ""  # the folder that a document is in, under the source that was named
    folders: list[str] = field(default_factory=list)  # all in which the session ran commands
    conversation: str = ""  # the id by which a later outcome finds it


@dataclass
class Parcel:
    """A file or remote session as it stood at one moment. It is not opened again until `stamp` changes."""

    path: str
    stamp: str
    sources: Iterable[Source]


@dataclass(frozen=True)
class Skipped:
    """A file, or part of one, that could not be read."""

    path: str
    reason: str


@dataclass(frozen=True)
class Evidence:
    """A quote that code found in a passage. It outlives the transcript."""

    quote: str
    key: str
    source: str
    place: str
    speaker: str
    time: str
    branch: str = ""


@dataclass
class Fact:
    """One line of a note. A line that someone else wrote has no grade."""

    text: str
    project: str = ""
    time: str = ""  # when it was said
    grade: Grade = Grade.NONE
    who: str = ""
    source: str = ""
    branch: str = ""
    as_of: str = ""
    confirmed: str = ""
    flags: list[str] = field(default_factory=list)  # each a Flag, or a word that a person added to the tag
    note: str = ""  # where it is, or is proposed to go
    current: bool = True
    evidence: list[Evidence] = field(default_factory=list)
    sessions: int = 0  # how many made the mistake, gave the rule or used the procedure
    link: str = ""  # a new fact's way from the store to its document and page; with it, the tag is a short link
    section: str = ""  # the heading under which a new fact goes on a wiki's page

    @property
    def id(self) -> str:
        return _id_of(self.project, self.text)

    def without(self, flag: Flag) -> "Fact":
        return replace(self, flags=[other for other in self.flags if other != flag])


@lru_cache(maxsize=100_000)
def _id_of(project: str, text: str) -> str:
    return digest(project, normalise(text).casefold())


@dataclass
class Change:
    """One operation on the notes. `targets` are the ids of the facts it bears on."""

    # To share a candidate is to add it for its own user, unless a person approves the change.
    action: Literal["add", "share", "duplicate", "supersede", "conflict", "confirm", "doubt", "withdraw", "fold"]
    fact: Fact
    targets: list[str] = field(default_factory=list)
    reason: str = "its source was changed or removed"  # for a withdrawal


@dataclass
class Page:
    """What the organizer says about a note, beyond its facts."""

    name: str
    description: str = ""
    project: str = ""
    topic: str = ""
    aliases: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)  # the order of a wiki page's headings
    is_hub: bool = False  # it is written for its aliases and links, even with no fact of its own


@dataclass
class Listing:
    """A note whose lines code writes afresh on every run. With no lines it is removed."""

    path: str
    description: str
    topic: str
    lines: list[str]
    of_disputes: bool = False  # the store's disagreements follow its lines, and without any there is no page


@dataclass(frozen=True)
class Hit:
    """A search result: a note's line, or a source's own words."""

    text: str
    source: str  # the note's path, or the source's name
    kind: Literal["note", "history", "source"]
    date: str = ""
    place: str = ""  # for a note's line, the source it cites
    who: str = ""
    project: str = ""
    key: str = ""  # the fact's id or the passage's key
    also: tuple[str, ...] = ()  # the other documents that have the same passage


@dataclass(frozen=True)
class Reply:
    """An engine's answer to a task. `stop` is the API's stop reason, or how it failed, with the cause in `text`."""

    task: str
    text: str
    stop: str = "end_turn"


@dataclass(frozen=True)
class Usage:
    """What one thread used. `list_usd` is what a model would have cost; offline it is not spent."""

    role: str
    model: str
    input_tokens: int
    output_tokens: int
    cost_usd: float
    list_usd: float
    about: str = ""  # what it read
