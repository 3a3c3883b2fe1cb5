"""Recognises what was forgotten without holding it."""

import base64
import html
import json
import os
import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from ...core.dates import instant
from ...core.lines import DISPUTE, RETIRED, last_day, parse_line
from ...core.text import digest, words
from ...core.types import Fact
from .note import Note
from .quotes import Quote, line_mark, mention_mark, session_mark

MARK = "forgotten"
TOKEN = re.compile(r"[^\W_]+")


DISTINCTIVE = 8  # letters and digits; a shorter phrase, spaced or encoded differently, is too often something else
_LETTER, _GAP = r"[^\W_]", r"[\W_]"


def fingerprint(phrase: str) -> list[Any]:
    """Two letters, the words' lengths and a salted hash.

    Case, spacing and punctuation are left out, so the phrase is also found escaped, wrapped or in a file name.
    """
    tokens, salt = TOKEN.findall(phrase), os.urandom(8).hex()
    return [tokens[0][:2], [len(token) for token in tokens], salt, _hash(salt, phrase)]


def _hash(salt: str, phrase: str) -> str:
    return digest(salt, "".join(TOKEN.findall(phrase)).lower())


@dataclass
class Forgotten:
    phrases: list[list[Any]] = field(default_factory=list)  # fingerprints: these go wherever they stand
    hashes: set[str] = field(default_factory=set)  # of lines, passages and sources
    erased: dict[str, str] = field(default_factory=dict)  # when each project or end user was, by the name's hash
    spared: set[str] = field(default_factory=set)  # marks of the sessions that they gained afterwards

    def covers(self, fact: Fact) -> bool:
        """Return True if this fact's whole line must go."""
        if fact.id in self.hashes:
            return True
        if not fact.grade:
            return False
        is_erased = self.predates_erasure(fact) and session_mark(fact) not in self.spared
        return is_erased or line_mark(fact) in self.hashes or self.scrub(fact.text) != fact.text

    def predates_erasure(self, fact: Fact) -> bool:
        """Return True if a run wrote this line, and its project or end user was erased after its day."""
        return bool(self.erased and fact.source) and last_day(fact) < self.erased.get(digest(fact.project), "")

    def covers_session(self, project: str, began: str) -> bool:
        """Return True if a session began before its project or end user was erased."""
        return 0 < instant(began) <= instant(self.erased.get(digest(project), ""))

    def is_in(self, quote: Quote) -> bool:
        return not self.hashes.isdisjoint([quote.mark, quote.evidence.key]) or self.scrub(quote.text) != quote.text

    def scrub(self, text: str, mark: str = MARK) -> str:
        for start, lengths, salt, hashed in self.phrases:
            places = list(beginning(start).finditer(text))
            for shape in shapes(start, *lengths) if places else ():
                matches = [shape.match(text, place.start()) for place in places]
                spans = [found.span() for found in matches if found and _hash(salt, found[0]) == hashed]
                for begin, end in reversed(spans):
                    text = f"{text[:begin]}{mark}{text[end:]}"
                if spans:
                    places = list(beginning(start).finditer(text))
        return text

    def found_in(self, text: str) -> bool:
        return self.without(text) != text

    def without(self, text: str) -> str:
        """Return a note's text without what was forgotten. Our own lines go whole; someone else's lose the phrase."""
        if not (self.phrases or self.hashes or self.erased):
            return text
        note = Note("", text)
        project = note.page.project

        def is_gone(said: str) -> bool:
            """Judge a fact that history or a conflict repeats without its tag. It may have been learned again."""
            is_named = any(mention_mark(Fact(said, scope)) in self.hashes for scope in (project, ""))
            return is_named and not any(fact.text == said and not self.covers(fact) for _, fact in note.facts())

        def kept(line: str) -> str | None:
            fact, dispute, retired = parse_line(line, project), DISPUTE.match(line), RETIRED.search(line)
            if self.covers(fact) or (dispute and any(map(is_gone, filter(None, dispute.groups())))):
                return None
            left = self.scrub(fact.text)
            if left != fact.text and (dispute or words(left) == [MARK]):
                return None
            return self.scrub(line[: retired.start(3)] + MARK if retired and is_gone(retired[3].strip()) else line)

        note.rewrite(kept)
        return self.scrub(note.text)


def spellings(phrase: str) -> list[str]:
    """The phrase as it is, and as a URL, JSON, HTML or Base64 holds it."""
    found = [phrase]
    for plain in dict.fromkeys(unicodedata.normalize(form, unquote(phrase)) for form in ("NFC", "NFD")):
        found += [plain, quote(plain), quote(plain, safe=""), quote(plain, safe="@+"), json.dumps(plain)[1:-1]]
        found += [quote(plain, safe=" "), html.escape(plain), plain.encode("ascii", "xmlcharrefreplace").decode()]
        if len(plain) >= DISTINCTIVE:
            found.append(base64.b64encode(plain.encode()).decode())
    return found


@cache
def beginning(start: str) -> re.Pattern[str]:
    """Finds where a phrase with these first letters may begin. Trying its shapes only there is much faster."""
    return re.compile(f"(?i){start[0]}(?={_GAP}{{0,3}}{start[1:]})")


@cache
def shapes(start: str, *lengths: int) -> list[re.Pattern[str]]:
    """Patterns for text that may be a phrase, of which only the first letters and the words' lengths are known."""
    opening = r"(?:(?<![a-z0-9])|(?<=%[0-9a-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"  # an escape is not a word
    closing = "(?![a-z0-9])"
    rest = f"{_GAP}{{1,12}}".join(f"{_LETTER}{{{n}}}" for n in [lengths[0] - len(start), *lengths[1:]])
    if lengths[0] < DISTINCTIVE:  # "port 80" is not in "port 8080"
        found = [opening + start + rest + closing]
    else:
        found = [start + rest + (closing if len(lengths) > 1 else "")]
    if sum(lengths) >= DISTINCTIVE:  # the same letters with other gaps; a capital may start the next word
        letters = f"(?:{_GAP}{{0,3}}{_LETTER}){{{sum(lengths) - len(start)}}}"
        found.append(f"{opening}{f'{_GAP}{{0,3}}'.join(start)}{letters}(?-i:{closing})")
    return [re.compile(shape, re.IGNORECASE) for shape in found]
