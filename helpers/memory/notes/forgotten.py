"""Recognises what was forgotten without holding it."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from ...core.dates import instant
from ...core.lines import DISPUTE, RETIRED, last_day, parse_line
from ...core.text import digest, words
from ...core.types import Fact
from .note import Note
from .quotes import Quote, line_mark, mention_mark
from .spellings import beginning, shapes

MARK = "forgotten"
TOKEN = re.compile(r"[^\W_]+")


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
    spared: set[str] = field(default_factory=set)  # marks of the lines that they gained afterwards

    def covers(self, fact: Fact) -> bool:
        """Return True if this fact's whole line must go."""
        if fact.id in self.hashes:
            return True
        if not fact.grade:
            return False
        is_erased = self.predates_erasure(fact) and line_mark(fact) not in self.spared
        return is_erased or line_mark(fact) in self.hashes or self.scrub(fact.text) != fact.text

    def predates_erasure(self, fact: Fact) -> bool:
        return bool(self.erased) and last_day(fact) < self.erased.get(digest(fact.project), "")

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
