"""A document's fact cites it by a short link, `(2024-05-13; [p. 4][a3f9])`, which the note defines once."""

import re
from urllib.parse import quote

from .text import TAG, digest, shorten

DEFINITION = re.compile(r'\[([0-9a-f]{4,12})\]: <?(\S+?)>? "(.*)"\s*$')
_SHORT = re.compile(r"(?:(.*); )?\[([^\[\]]*)\]\[([0-9a-f]{4,12})\]")
_LONG = re.compile(r'stated; (?:(.*); )?source ([^";]+)')
_WHOLE = "source"  # the link's text when the document has no place to name
LONGEST_PLACE = 24


def brief(source: str, document: str) -> str:
    """The document with its page, or else with the start of its heading. `why` still shows the whole place."""
    place = source.removeprefix(document).removeprefix(", ")
    if page := re.match(r"p\. [^,]+", place):
        place = page[0]
    elif clause := re.match(r"(?:\w+ )?\d+(?:\.\d+)+", place):
        place = clause[0]
    return f"{document}, {shorten(place, LONGEST_PLACE)}" if place else document


class Citations:
    """One note's links to documents."""

    def __init__(self, lines: list[str]) -> None:
        self.defined = {found[1]: (found[3], found[2]) for found in map(DEFINITION.match, lines) if found}
        self.known: dict[str, tuple[str, str]] = {}  # by a fact's source: the document's name and address

    def learn(self, source: str, document: str, address: str) -> None:
        self.known[source] = document, quote(address, safe="/#=:%?&")

    def expand(self, line: str) -> str:
        """The line with its short tag spelled out."""
        return TAG.sub(self._expanded, line) if "][" in line else line

    def _expanded(self, tag: re.Match[str]) -> str:
        short = _SHORT.fullmatch(tag[2])
        if not short:
            return tag[0]
        fields, place, label = short.groups()
        document = self.defined[label][0] if label in self.defined else ""
        source = ", ".join(filter(None, [document, "" if place == _WHOLE else place]))
        if document:
            self.known[source] = self.defined[label]
        return f" ({'; '.join(filter(None, [tag[1], 'stated', fields, source and f'source {source}']))})"

    def shorten(self, line: str) -> tuple[str, str]:
        """The line with a short tag if its document's address is known, and any definition that it newly needs."""
        tag = TAG.search(line) if self.known else None
        long = _LONG.fullmatch(tag[2]) if tag else None
        if not tag or not long or long[2] not in self.known:
            return line, ""
        document, address = cited = self.known[long[2]]
        labels = (digest(*cited, size=size) for size in (4, 8, 12))
        label = next(label for label in labels if self.defined.get(label, cited) == cited)
        definition = "" if label in self.defined else f'[{label}]: {address} "{document}"'
        self.defined[label] = cited
        place = long[2].removeprefix(document).removeprefix(", ") or _WHOLE
        fields = "; ".join(filter(None, [tag[1], long[1], f"[{place}][{label}]"]))
        return f"{line[: tag.start()]} ({fields}){line[tag.end() :]}", definition
