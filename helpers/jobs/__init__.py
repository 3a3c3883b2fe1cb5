"""A job is a batch of passages for one worker to read. Workers see only small numbers, never keys or ids."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ..core.evidence import Witness
from ..core.lines import as_field
from ..core.schema import Citation
from ..core.text import block, grouped, shorten
from ..core.types import Fact, Flag, Grade, Passage
from ..core.users import is_user_key
from ..engines.task import Task
from ..sources.transcripts.condense import cut
from ..sources.transcripts.shell import only_views
from ..sources.transcripts.tools import Use, use_of

# With known facts, prompt and schema a task stays under 90,000 bytes, and so under Haiku's fivefold long-prompt price.
PASSAGE_BYTES = 64_000
HEADING_BYTES = 300  # for each source in a task
OPENING, AROUND = 300, 400  # characters in an excerpt: of the passage's start, and either side of each quote
HEARSAY, PROSE = 400, 700  # characters shown of a paste or another agent's message, and of a working agent's own
AFTER_FAILURE = 3  # calls that are shown whatever they are, since one may be what put it right
_INNER_SPACE = re.compile(r"(?<=\S)[^\S\n]+")
_EVERYDAY_GIT = re.compile(r"\bgit (add|commit|push|status|diff|log|show|branch|checkout|switch|fetch)\b")


@dataclass
class Job:
    """Numbered passages and known facts, and the task that shows them. It counts as read, or not, as a whole."""

    task: Task
    passages: dict[int, Passage] = field(default_factory=dict)
    facts: dict[int, Fact] = field(default_factory=dict)
    new: list[str] = field(default_factory=list)  # keys of the passages that count as read once it is applied
    compared: set[str] = field(default_factory=set)  # keys of other jobs' passages, which it sets beside earlier ones

    def check(self, text: str, citations: list[Citation], **options: Any) -> Fact:
        """Return a worker's proposal as a fact if these passages hold its quotes, or raise Rejected."""
        return Witness(self.passages).check(text, [one.model_dump() for one in citations], **options)

    def new_passages(self) -> list[Passage]:
        new = set(self.new)
        return [passage for passage in self.passages.values() if passage.key in new]

    def new_by_source(self) -> list[list[Passage]]:
        return list(grouped(self.new_passages(), lambda passage: passage.source).values())


def weight(passage: Passage) -> int:
    """About how many bytes a passage takes in a prompt."""
    if not passage.text:
        return 0
    extra = len(passage.place.encode()) if passage.speaker == "document" else 0
    return len(passage.text.encode()) + passage.text.count("\n") + extra + 30


def within(passages: Iterable[Passage], limit: int) -> list[Passage]:
    """The passages that fit in `limit` bytes, taken in order."""
    kept = []
    for passage in passages:
        size = weight(passage)
        if size <= limit:
            limit -= size
            kept.append(passage)
    return kept


def skimmed(session: list[Passage]) -> list[Passage]:
    """Return the passages with what cannot vouch for a fact cut short, and with no text where it teaches nothing."""
    kept, since_failure = [], AFTER_FAILURE
    has_calls = any(passage.call for passage in session)
    for before, passage in zip([None, *session], session, strict=False):
        text = passage.text
        if passage.call:
            since_failure = 0 if passage.ok is False else since_failure + 1
            text = "" if passage.ok and since_failure > AFTER_FAILURE and _is_routine(passage) else text
        elif passage.speaker == "relay" or passage.name == "subagent":
            is_same_message = before and (before.name, before.time) == (passage.name, passage.time)
            text = "" if before and is_same_message and len(before.text) > HEARSAY else shorten(text, HEARSAY)
        elif passage.speaker == "agent" and has_calls:
            text = cut(text, PROSE)
        kept.append(replace(passage, text=text))
    return kept


def _is_routine(passage: Passage) -> bool:
    """Return True for a tool that reads files or briefs another agent, and for everyday git, which names no range."""
    if passage.call.startswith("$ ") and _EVERYDAY_GIT.search(passage.call) and ".." not in passage.call:
        return only_views(_EVERYDAY_GIT.sub("true", passage.call[2:]))
    return use_of(passage.name) in (Use.VIEW, Use.DELEGATE) or passage.name == "SendMessage"


def excerpt(passage: Passage, facts: list[Fact]) -> Passage:
    """A long passage's opening, which says what it is, and what stands round these facts' quotes."""
    text, spans = passage.text, [(0, OPENING)]
    for quote in (one.quote for fact in facts for one in fact.evidence if one.key == passage.key):
        place = re.search(r"\W+".join(re.findall(r"\w+", quote)), text)
        if not place:
            return passage
        spans.append((place.start() - AROUND, place.end() + AROUND))
    if passage.speaker == "person":  # a request often follows what was pasted
        spans.append((len(text) - OPENING, len(text)))
    parts, done = [], 0
    for start, end in sorted(spans):
        if start > done + OPENING:
            parts.append(" […] ")
            done = start
        parts.append(text[done:end])
        done = max(done, end)
    return replace(passage, text="".join(parts) + (text[done:] if len(text) - done < OPENING else " […]"))


def name_sources(passages: Iterable[Passage]) -> str:
    """What a task reads, in a few words."""
    first, *others = dict.fromkeys(passage.source for passage in passages) or [""]
    return f"{first} and {len(others)} more" if others else first


def show_passages(passages: dict[int, Passage], remarks: dict[str, str] | None = None) -> str:
    """Passages as a worker sees them. `remarks` are shown beside the passages with those keys."""
    lines, heading, place = [], "", ""
    for number, passage in passages.items():
        if not passage.text:  # it was skimmed over
            continue
        if _heading(passage) != heading:
            heading = _heading(passage)
            lines.append(f"\n== {heading}")
        if passage.speaker != "document":
            label = _speaker(passage)
            text = "\n".join(" ".join(line.split()) for line in passage.text.splitlines())
        else:
            label = as_field(passage.place) if passage.place != place else ""
            text = _INNER_SPACE.sub(" ", passage.text)  # indentation says what is nested under what
        place = passage.place
        lines.append(block(f"[{number}] {label}{(remarks or {}).get(passage.key, '')}:", text))
    return "\n".join(lines)


def _heading(passage: Passage) -> str:
    if passage.speaker == "document":
        return _describe("document", passage.source, passage.name, passage.time[:10])
    user = "with an end user" if is_user_key(passage.project) else ""
    return _describe("session", passage.source, passage.time[:10], passage.branch and f"branch {passage.branch}", user)


@lru_cache(maxsize=64)  # a session's passages share one heading
def _describe(kind: str, *details: str) -> str:
    return f"{kind} {', '.join(filter(None, map(as_field, details)))}"


def _speaker(passage: Passage) -> str:
    if passage.speaker in ("person", "agent"):
        return _describe(passage.speaker, passage.name).strip()
    label = f"{passage.speaker} FAILED" if passage.ok is False else passage.speaker
    return f"{label} TRUSTED" if passage.trusted else label


def show_fact(number: int, fact: Fact, longest: int = 500, label: str = "") -> str:
    """A fact as a worker sees it. `label` tells its number from a passage's."""
    about = [fact.time[:10], fact.grade, fact.who]
    if fact.as_of:
        about.append(f"as of {fact.as_of}")
    about += [flag for flag in (Flag.RULE, Flag.INFERENCE, Flag.DISPUTED) if flag in fact.flags]
    if fact.grade == Grade.STATED:
        about.append(shorten(fact.source.partition(", ")[0], 30))
    where = as_field(fact.note.removesuffix(".md"))
    return block(f"[{label}{number}] {where} ({as_field(' '.join(about))}):", shorten(fact.text, longest))
