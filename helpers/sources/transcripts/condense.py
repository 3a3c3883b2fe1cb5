"""Keeps what a session teaches: people's words, the agent's prose, commands, errors and what worked next."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, groupby

from ...core.dates import instant
from ...core.redact import redact, redact_output
from ...core.text import TAG, digest, first_that_fit, pieces, printable, shorten
from ...core.types import TOOLS, Passage, Source, Speaker
from . import shell
from .tools import Use, use_of

DECLINED = "(declined by the person, so not carried out)"
BRIEF = "parent agent"  # the name on a subagent's instructions
PASSAGE = 4000  # longer prose is split, never cut
# Characters kept of a call and of its result. Error lines have room of their own.
CALL = {"command": 3000, "edit": 220, "web": 300, "tool": 400}
WHOLE_CALL = 3000  # of any other tool, whose arguments may be all that it wrote
RESULT = {"failed": 1000, "command": 450, "view": 160, "edit": 0, "web": 900, "tool": 900}
DATA = 3000  # of any other tool's result, such as a schema or a record
SYSTEM = 12_000  # of a system prompt
ERRORS = 3000
_LONGEST_LINE, _LONGEST_HEADER = 300, 1500

RETURNED_ERROR = re.compile(r"""(?i)\s*(\w*(error|exception):|traceback \(|\{\s*["']error["']: *["'{]\s*[^\s"'}])""")
_MEMORY = re.compile(
    r"\bdream(__| )(search|context|why|ask|read)|(MEMORY|CLAUDE|AGENTS|_index)\.md"
    r'|/mnt/memory/|"/memories\b|memory/\S+\.md'
)
_LINE_NUMBER = re.compile(r"(?m)^ *\d+[→\t]")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]{0,40}\d)[A-Za-z0-9+/]{300,}={0,2}")
_BASE64_STRETCH = re.compile(r"[A-Za-z0-9+/]{150}")
_PASSED = re.compile(r"\W*(✓|✔|ok\b|PASS)|.*(\(pass\)|\bPASSED\b)")  # a test whose name may mention an error
_ERROR = re.compile(
    r"error|err!|fail|panic|fatal|denied|exception|not found|no such|cannot|can't|could not|unable to|unknown"
    r"|unrecogni|invalid|refused|timed out|not permitted|not allowed|no match"
)
_TROUBLE = re.compile(r"error|fail|panic|fatal|denied|not found|deprecat|warning")
_DIAGNOSTIC = re.compile(r"[\w()/.-]+(:\w+)*: \S")  # as in "cat: x: No such file", unlike a line of a file
_COLUMNS = re.compile(r"[^|\t]*[|\t]|[\w\" ]+(,[\w\" ]+){2}")  # a table's header, which each result needs whole
_FENCED = re.compile(r"(?s)(```.*?(?:```|\Z))")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|^[^/@]*:[^/]*@|[?#].*")


def finish(source: Source) -> Source:
    """Redact, then condense, then give each passage the key by which it is read only once."""
    raw, source.passages = source.passages, []
    seen_lines: set[str] = set()
    repeats: Counter[str] = Counter()
    previous, turns = "", count(1)
    for whole in raw:
        if whole.speaker in ("system", "outcome"):  # these leave the other passages' keys as they are
            text = cut(_without_our_notes(_clean(whole.text)), SYSTEM)
            source.passages.append(replace(whole, text=text, place=whole.speaker, key=digest(previous, text, size=16)))
            continue
        reported = whole.ok  # the key rests on what the log says, not on how far it is believed
        for passage in _call(whole, source.folder, seen_lines) if whole.speaker in TOOLS else _prose(whole):
            # A copy keeps its times and a fork its lineage. With neither, only the history tells messages apart.
            scope = source.lineage or (str(instant(passage.time)) if passage.time else previous)
            outcome = reported if passage.call else None
            content = digest(scope, passage.speaker, passage.key or passage.text, str(outcome))
            repeats[content] += 1
            passage.key = previous = digest(content, str(repeats[content]), size=16)
            passage.place = f"turn {next(turns)}"
            source.passages.append(passage)
    source.title = _clean(source.title)
    source.repository = _clean(_CREDENTIALS.sub("", source.repository))
    return source


def _clean(text: str) -> str:
    return _without_base64(redact(printable(text))) if text else ""


def _without_base64(text: str) -> str:
    # The pattern is slow, and any match holds a whole stretch that starts at a multiple of 150.
    if any(_BASE64_STRETCH.match(text, at) for at in range(0, len(text), 150)):
        return _BASE64.sub("[base64]", text)
    return text


def _without_our_notes(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not TAG.search(line)) if TAG.search(text) else text


def _prose(passage: Passage) -> Iterator[Passage]:
    """What someone said, redacted, in pieces of a passage's length."""
    text, name = _without_our_notes(_clean(passage.text)), _clean(passage.name)
    if passage.speaker == "relay" and name == BRIEF and not text.startswith("<"):
        text = cut(text, CALL["tool"])
    # Cutting through a code fence would pass a pasted log off as the person's own words.
    for part in _FENCED.split(text) if passage.speaker == "person" and len(text) > PASSAGE else [text]:
        speaker: Speaker = "relay" if part != text and part.startswith("```") else passage.speaker
        for piece in filter(str.strip, pieces(part, PASSAGE)):
            yield Passage(speaker, piece, passage.time, name=name, branch=passage.branch)


def _call(passage: Passage, folder: str, seen_lines: set[str]) -> Iterator[Passage]:
    """A call with an excerpt of its result, redacted. A subagent's report is prose, and bookkeeping is dropped."""
    use, call, result = use_of(passage.name), passage.call, passage.text
    if passage.ok is None and use is Use.OTHER and RETURNED_ERROR.match(result):  # many logs have no field for it
        passage.ok = False
    failed = passage.ok is False or result == DECLINED
    if use is Use.BOOKKEEPING and not failed:
        return
    if use is Use.DELEGATE and result and not failed:
        passage.speaker, passage.name, passage.text = "agent", "subagent", result.replace("\\n", "\n")
        yield from _prose(passage)
        return
    is_command = call.startswith("$ ")
    if passage.ok and is_command and passage.name != "python" and shell.hides_failure(call[2:]):
        passage.ok, result = None, result if result.strip() else "(no output)"
    viewing = use is Use.VIEW or (is_command and shell.only_views(call[2:]))
    if is_command and shell.fetches(call):
        passage.speaker = "web"
    limit = RESULT["failed" if failed else "view" if viewing else passage.speaker]
    brief = _head(call) if use is Use.EDIT else _what_is_viewed(passage) if use is Use.VIEW else call
    passage.call = cut(_clean(_relative(brief, folder)), CALL["command" if is_command else passage.speaker])
    passage.key = passage.call  # the key is made from this brief form, so keeping more has nothing read twice
    if use in (Use.OTHER, Use.VIEW):
        passage.call = cut(_clean(_relative(call, folder)), WHOLE_CALL)
    if not failed and (_MEMORY.search(passage.call) or TAG.search(result)):
        # An agent that reads its memory has learned nothing new.
        limit = 0
        if viewing or passage.speaker != "command":
            passage.speaker, result = "relay", ""
    if passage.ok and not limit:
        result = ""
    elif passage.ok and viewing:
        result = _head(result)
    result = _relative(_LINE_NUMBER.sub("", result) if viewing else result, folder)
    lines = _without_base64(redact_output(call, printable(_without_our_notes(result)))).splitlines() if result else []
    if use is Use.OTHER and limit and not failed:  # a row that repeats is part of what came back
        header = [shorten(line, _LONGEST_HEADER) for line in lines[:1] if lines[1:]]
        passage.text = "\n".join([passage.call, *header, cut("\n".join(lines[len(header) :]), DATA)]).strip()
        yield passage
        return
    lines = list(dict.fromkeys(filter(None, map(str.rstrip, lines))))
    is_table = limit and not viewing and len(lines) > 2 and any(map(_COLUMNS.match, lines[:2]))
    header = [shorten(line, _LONGEST_HEADER) for line in lines[:2]] if is_table else []
    kept = _excerpt(passage, lines[len(header) :], limit, viewing and not failed, seen_lines)
    seen_lines.update(kept.splitlines())
    passage.text = "\n".join([passage.call, *header, kept]).strip()
    yield passage


def _what_is_viewed(passage: Passage) -> str:
    """Return a call that only reads as its tool, pattern and path."""
    with suppress(ValueError, AttributeError):  # its arguments may be plain text
        arguments = json.loads(passage.call.removeprefix(passage.name))
        path = arguments.get("file_path") or arguments.get("path") or ""
        return " ".join(filter(None, [passage.name, str(arguments.get("pattern", "")), str(path)]))
    return passage.call


def _head(text: str) -> str:
    """Enough of a text whose start alone is kept. It ends with a whole line, so that no secret is cut in two."""
    return text[: text.find("\n", 600) + 1 or None]


def _relative(text: str, folder: str) -> str:
    return text.replace(f"{folder}/", "") if len(folder) > 1 else text


def _excerpt(passage: Passage, lines: list[str], limit: int, viewing: bool, seen_lines: set[str]) -> str:
    """What is kept of a result. Errors are kept whole and each time, unless the call is known to have worked."""
    suspects = [] if passage.ok else [line for line in lines if not viewing or _DIAGNOSTIC.match(line)]
    errors = dict.fromkeys(line for line in suspects if _ERROR.search(line.lower()) and not _PASSED.match(line))
    if (passage.ok or viewing) and not (passage.speaker == "command" and len(lines) < 4):
        lines = [line for line in lines if len(line) < 20 or line not in seen_lines or line in errors]
    if not errors:
        return cut("\n".join(lines), limit) if limit else ""
    if sum(map(len, lines)) <= limit:
        return "\n".join(lines)
    lines = [shorten(line, _LONGEST_LINE) for line in lines]
    chosen = _both_ends(lines, limit) | _both_ends([shorten(line, _LONGEST_LINE) for line in errors], ERRORS)
    runs = groupby(lines, chosen.__contains__)
    return "\n".join("\n".join(run) if is_chosen else "…" for is_chosen, run in runs)


def _both_ends(lines: list[str], limit: int) -> set[str]:
    """The first and last lines, in about `limit` characters."""
    if not limit:
        return set()
    return {*first_that_fit(lines, str, limit // 2), *first_that_fit(reversed(lines), str, limit // 2)}


def cut(text: str, limit: int) -> str:
    """The start, the end, and the lines between them that report trouble."""
    if len(text) <= limit:
        return text
    if limit < 300:
        return text[:limit].rsplit(" ", 1)[0] + " …"
    third = limit // 3
    trouble = "\n".join(line[:200] for line in text[third:-third].splitlines()[1:-1] if _TROUBLE.search(line.lower()))
    edge = third if trouble else limit // 2
    return "\n…\n".join(filter(None, [text[:edge], trouble[:third], text[-edge:]]))
