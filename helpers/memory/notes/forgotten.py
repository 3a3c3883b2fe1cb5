"""Recognises what was forgotten without holding it."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from ...core.lines import DISPUTE, RETIRED, parse_line
from ...core.text import digest, words
from ...core.types import Fact
from .folder import bytes_of, text_of
from .note import Note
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
    facts: list[str] = field(default_factory=list)  # ids: these go only as whole facts, from their own project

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
        """A note without them. Our own lines go whole; someone else's lose only the phrase."""
        if not self.phrases and not self.facts:
            return text
        note = Note("", text)
        project = note.page.project

        def is_gone(said: str) -> bool:
            return Fact(said.strip(), project).id in self.facts or Fact(said.strip()).id in self.facts

        def kept(line: str) -> str | None:
            fact, dispute, retired = parse_line(line, project), DISPUTE.match(line), RETIRED.search(line)
            left = self.scrub(fact.text)
            if fact.id in self.facts or (dispute and any(map(is_gone, filter(None, dispute.groups())))):
                return None
            if left != fact.text and (fact.grade or dispute or words(left) == [MARK]):
                return None
            return self.scrub(line[: retired.start(3)] + MARK if retired and is_gone(retired[3]) else line)

        note.rewrite(kept)
        return self.scrub(note.text)

    def without_in(self, data: bytes | None) -> bytes | None:
        if not data or not (self.phrases or self.facts) or not self.found_in(text := text_of(data)):
            return data
        return bytes_of(self.without(text), data)
