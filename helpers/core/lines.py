"""A fact as one line of Markdown, and back: `- text (date; grade by whom; flags; source)`."""

import re
from datetime import date
from typing import NamedTuple

from .markup import CODE
from .redact import redact, redact_name
from .text import TAG, count, printable
from .types import Fact, Grade

RETIRED = re.compile(r" — (superseded|withdrawn) (\d{4}-\d\d-\d\d|undated)(?: by)?: (.*)")
DISPUTE = re.compile(r"- (?:Unsettled since|Doubted on) \S+: “(.*?)”(?: versus “(.*)”)?\s*$")
UNNAMED = "its source is not among the team's notes"  # why a fact waits in history
MOVED_BY_HAND = " — withdrawn undated: it was moved to History by hand"  # how such a line reads; never written
_TAGGED = re.compile(f"(.*){TAG.pattern}(.*)")
BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_FIELDS = {"as of ": "as_of", "confirmed ": "confirmed", "branch ": "branch", "source ": "source"}


class Retirement(NamedTuple):
    """A line of history. `by` is the text that replaced its fact, or the reason that it was withdrawn."""

    line: str
    fact: Fact
    is_superseded: bool
    day: str
    by: str

    @classmethod
    def of(cls, line: str, fact: Fact) -> "Retirement":
        how, day, by = found.groups("") if (found := RETIRED.search(line)) else ("", "", "")
        return cls(line, fact, how == "superseded", day, by.strip())

    @property
    def successor(self) -> str:
        """The id of the fact that replaced it, if any."""
        return Fact(self.by, self.fact.project).id if self.is_superseded else ""


def as_text(text: str) -> str:
    """One line that Markdown shows as it is, and that cannot pass for a link, a tag or a history entry."""
    text = re.sub(r"\\+`", "`", " ".join(redact(printable(text)).split()))
    text = RETIRED.sub(lambda found: f" -{found[0][2:]}", TAG.sub(r" \1, \2", text)).replace("” versus “", '" versus "')
    parts = CODE.split(text)  # prose, backticks, code, prose, ...
    for at in range(0, len(parts), 3):
        parts[at] = re.sub(r"\\*(\[|<(?=[A-Za-z/!?]))", r"\\\1", parts[at].replace("`", "'"))
        if at + 1 < len(parts):
            parts[at + 2] += parts[at + 1]
    return re.sub(r"^(?=[#>]|~~~|---)", r"\\", "".join(parts))


def as_field(text: str) -> str:
    """A name or place that cannot end the tag it stands in."""
    return " ".join(re.sub(r"[();\[\]<>`—]", " ", redact_name(printable(text))).split())


def tag(fact: Fact) -> str:
    fields = [fact.time[:10] or "undated", fact.grade + (f" by {as_field(fact.who)}" if fact.who else ""), *fact.flags]
    if fact.sessions:
        fields.append(f"in {count(fact.sessions, 'session')}")
    fields += [label + as_field(value) for label, name in _FIELDS.items() if (value := getattr(fact, name))]
    return f" ({'; '.join(fields)})"


def last_day(fact: Fact) -> str:
    """When it was last said or confirmed."""
    return max(fact.time[:10], fact.confirmed)


def names_in(fact: Fact) -> list[str]:
    """What the source in a fact's tag may be called, longest first. Both a name and a place can hold a comma."""
    parts = fact.source.split(", ")
    return [", ".join(parts[:end]) for end in range(len(parts), 0, -1)]


def format_line(fact: Fact) -> str:
    return f"- {fact.text}{tag(fact)}"


def retag(line: str, fact: Fact) -> str:
    """The line with a fresh tag and every other byte kept. A line without a tag is not ours to mark."""
    found = _TAGGED.match(line)
    return f"{found[1]}{tag(fact)}{found[4]}" if found else line


def parse_line(line: str, project: str = "", note: str = "") -> Fact:
    retired = RETIRED.search(line)
    text = line[bullet.end() if (bullet := BULLET.match(line)) else 0 : retired.start() if retired else None]
    fact = Fact(text.strip(), project, note=note, current=not retired)
    if found := _TAGGED.match(text):
        fact.text = f"{found[1]} {found[4].strip()}".strip()
        fact.time = found[2] if _is_date(found[2]) else ""
        grade, *fields = found[3].split("; ")
        if not grade.startswith(tuple(filter(None, Grade))):  # a short tag, read without its note's definitions
            grade, fields = Grade.STATED, [grade, *fields][:-1]
        fact.grade, fact.who = Grade(re.findall(r"\w+", grade)[0]), grade.partition(" by ")[2]
        for field in fields:
            if label := next((label for label in _FIELDS if field.startswith(label)), ""):
                setattr(fact, _FIELDS[label], field.removeprefix(label))
            elif count := re.fullmatch(r"in (\d{1,9}) sessions?", field):
                fact.sessions = int(count[1])
            else:
                fact.flags.append(field)
        fact.confirmed, fact.as_of = (day if _is_date(day) else "" for day in (fact.confirmed, fact.as_of))
    return fact


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
