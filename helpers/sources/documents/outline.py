"""Where a text's headings, definitions and tables stand, whether it is marked up or only typed."""

import re
from itertools import pairwise
from typing import NamedTuple

from .tables import UNIT, YEAR

PART, SECTION, NOTE, TOPIC = 7, 8, 9, 10  # below Markdown's six levels


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    label: str


class Table(NamedTuple):
    start: int  # of its caption
    body: int
    ends: list[int]  # where it may be cut: after each row


_GAP = r"[^\S\n]"
_SMALL = r"(?:a|an|and|as|at|by|for|from|in|into|of|on|or|per|the|to|under|upon|with|after|not|etc|&|[-–—])"
_WORD = (
    r"(?!(?:Section|SECTION|Item|ITEM)\s+\d+[A-C]?\.|ARTICLE\b)"
    r"(?:U\.S\.|(?:Section|Rule)\s\d[\w()-]*+|[A-Z\[][\w’'/&\]-]*+)[,;:\u037e]?"  # ; has a Greek twin
)
_TITLE = rf"{_WORD}(?:{_GAP}{{1,2}}(?:{_SMALL}{_GAP}){{,3}}(?:{_WORD}|\d+[a-z(-][\w()-]*)){{,17}}+"
_NUMBERED = re.compile(
    r"(?<![^\s*])(?=[AEINPS\d])(?:(?P<part>(?:ARTICLE|Article|PART|Part|ANNEX|EXHIBIT|Annex|Exhibit)\s(?:[IVX]+|\d\d?|[A-H])\b)"
    r"|(?P<note>(?:Note|NOTE)\s\d\d?\b|\d\d?(?=\.\s))"
    r"|(?P<section>(?:Section|SECTION|Item|ITEM)\s+\d\d?[A-C]?(?:\.\d\d?)?\b|\d\d?\.\d\d?\b))"
    rf"(?:{_GAP}*[.:–—-])?\s+(?P<title>{_TITLE}(?:,? etc)?(?={_GAP}*(?:[.\n*]|\d|\(\w\)|Section|SECTION|$))"
    rf"|[A-Z][a-z]+(?: [a-z]+){{1,3}}(?=\.?{_GAP}*\n|\. [A-Z(]))\.?"
    rf"(?P<page>(?:{_GAP}|\.)+\d{{1,3}}(?={_GAP}*(?:\n|$)|\s+(?:Section|SECTION|ARTICLE|Article|\d)))?"
)
_ENDS = rf"{_GAP}*(?:[\n*.]|\(\w\)|$)"
_DEFINITION = re.compile(
    r"(?=[(*“\"])(?:\(\w{1,4}\)\s+)?\**[“\"]\**(?P<term>[A-Za-z\d][^“”\"\n]{,60})[”\"][^.;\n]{,80}?"
    r"\b(?:means?|ha(?:s|ve) the (?:\w+ )?meaning)"
)
_LINE = re.compile(rf"(?m)^{_GAP}*\**({_TITLE})(?: \(\w+\))?\**{_GAP}*\n(?=\s*(.*)\s*(.*))")
_MARKED = re.compile(r"(?m)^(?:(#{1,6})[ \t\xa0]+(.*\S)|(\w.*)\n={3,} *$)")
# Around a heading's words: closing marks, an anchor, a link's address, and the marks of code and bold type.
_MARKUP = re.compile(r"\s#+$|\{#[\w-]+}$|</?a\b[^<>]*>|\[([^][]*)]\([^()]*\)|`([^`]*)`|\*\*|^\*|\*$")
_NUMBER = re.compile(r"[-−($€£]*(?:\d[\d,.]*|[—–-])[)%]*|[$€£%)]|N/?[AM]")
_RULE = re.compile(r"\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)?\s*")


def headings(text: str, markdown: bool) -> list[Heading]:
    """A text's headings in order, none overlapping another."""
    found = [*_marked(text if markdown else ""), *_numbered(text), *_definitions(text), *_titles(text)]
    kept, done = [], 0
    for heading in sorted(found, key=lambda heading: (heading.start, heading.level)):
        if heading.start >= done:
            done = heading.end
            kept.append(heading._replace(label=" ".join(heading.label.split())))
    return [heading for heading in kept if heading.label]


def _marked(text: str) -> list[Heading]:
    """Markdown's headings."""
    return [Heading(*m.span(), len(m[1] or "#"), plain(m[2] or m[3])) for m in _MARKED.finditer(text)]


def plain(words: str) -> str:
    """Return a heading's words without their markup."""
    return _MARKUP.sub(lambda mark: plain(mark[1]) if mark[1] else mark[2] or "", words)


def _definitions(text: str) -> list[Heading]:
    terms = [m for m in _DEFINITION.finditer(text) if _opens(text, m.start())]
    if len(terms) == 1:  # one alone is part of its clause
        return []
    return [Heading(*m.span(), TOPIC, f"“{m['term'].strip('*, ')}”") for m in terms]


def _titles(text: str) -> list[Heading]:
    """The lines in title case that prose or a table's caption follows."""
    found = []
    for m in _LINE.finditer(text):
        prose = (
            len(m[2]) > 70 and re.match(r"[A-Z|]", m[2]) and (m[2][0] == "|" or len(re.findall(r" [a-z]", m[2])) > 5)
        )
        caption = UNIT.search(m[2]) or (m[2].startswith("(") and UNIT.search(m[3]))
        if (prose or caption) and 3 < len(m[1]) < 90 and not re.search(r"(?i)contents|ended|[,;]$|:", m[1]):
            found.append(Heading(*m.span(), TOPIC, m[1]))
    return found


def _opens(text: str, at: int) -> bool:
    """Not in the middle of a sentence, as a cross-reference is, nor in a table's row."""
    before = text[max(0, at - 40) : at]
    return not re.search(r"(?:(?<![\w’'-])[a-z]+|[,(“]|Sections?|Rule|Exhibit|EXHIBIT|\|)[^\S\n]*\n?[^\S\n]*\Z", before)


def _numbered(text: str) -> list[Heading]:
    found, listed = [], set()
    for m in _NUMBERED.finditer(text):
        number = m["part"] or m["note"] or m["section"]
        starts_line = not text[max(0, m.start() - 80) : m.start()].rpartition("\n")[2].strip(" \t\xa0*")
        if not _opens(text, m.start()) or not (starts_line or "." in number or number.startswith("ARTICLE")):
            continue
        if m["page"]:
            listed.add(m.start())
        elif number[0].isdigit() and (re.match(r"\s*\d", text[m.end() : m.end() + 3]) or "\n" in m[0]):
            continue  # a figure in a table
        elif (
            m["section"]
            and not m[0].endswith(".")
            and not (starts_line and re.match(_ENDS, text[m.end() : m.end() + 9]))
        ):
            continue  # an entry in an index of terms
        level = PART if m["part"] else NOTE if m["note"] else SECTION
        found.append(Heading(*m.span(), level, f"{number} {m['title']}"))
    # A table of contents gives page numbers, or is a long run of headings with nothing under them.
    run: list[int] = []
    for heading, after in pairwise(found):
        empty = after.start - heading.end < 40 and not re.search(r"[^\W\d]{2}", text[heading.end : after.start])
        run = [*run[-4:], heading.start] if empty else []
        if len(run) > 4:
            listed.update(run)
        elif after.start in listed:
            listed.update(run[-1:])
    return [heading for heading in found if heading.start not in listed]


def find_tables(text: str, markdown: bool) -> list[Table]:
    """Pipe tables are found in any text, and typed ones in text that is not `markdown`."""
    tables: list[Table] = []
    above: list[tuple[int, str]] = []  # the lines since the last row, and where each starts
    end, piped = 0, False
    for line in text.splitlines(keepends=True):
        start, end = end, end + len(line)
        if not line.strip():
            continue
        if above and _RULE.fullmatch(line):
            tables.append(Table(_caption(above[-6:] if markdown else above[-30:]), end, []))
            piped = True
        elif piped and "|" in line and tables[-1].ends[-1] == start:
            pass
        elif not markdown and _is_typed_row(line):
            if not tables or piped or len(above) > 5 or any(_parts_tables(gap) for _, gap in above):
                tables.append(Table(_caption(above[-30:]) if above else start, start, []))
            piped = False
        else:
            above.append((start, line))
            continue
        tables[-1].ends.append(end)
        above = []
    return tables


def _is_typed_row(line: str) -> bool:
    """Whether a line ends in figures. Years alone are a header."""
    words = line.rsplit(None, 4)[-4:]
    if not words or not _NUMBER.fullmatch(words[-1]) or len(line) > 400 or words[-1].endswith((".", ",")):
        return False
    figures = [word for word in words if _NUMBER.fullmatch(word) and not YEAR.fullmatch(word) and word[-1] != ","]
    return bool(figures) and figures[-1] == words[-1] and (len(figures) > 1 or (len(line) < 90 and "," in words[-1]))


def _parts_tables(line: str) -> bool:
    """Whether a line between two rows is a sentence or a new header."""
    return len(line.strip()) > 110 or line.rstrip().endswith(".") or (len(line) < 70 and bool(YEAR.search(line)))


def _caption(above: list[tuple[int, str]]) -> int:
    """Where a caption starts: back over the headings, unit and title, as far as the sentence that introduces them."""
    start = above[-1][0]
    for at, text in reversed(above):
        if text.startswith("|") and at == start:  # a pipe table's own header
            continue
        line = " ".join(text.split())
        is_prose = (line.endswith(".") and len(line) > 40) or len(re.findall(r" [a-z]", line)) > 12
        introduces = len(line) < 700 and (line.endswith(":") or UNIT.search(line))
        if is_prose and not introduces:
            break
        start = at
        if line.startswith("#") or (is_prose and not line.startswith("(")):
            break
    return start
