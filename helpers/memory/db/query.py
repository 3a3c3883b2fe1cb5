"""What a query asks for: words, phrases, exact strings and dates. Nothing in it is ever FTS5 syntax."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...core.dates import MONTHS, month_number
from ...core.text import STEM, STOP_WORDS
from .tokens import is_character, phrase_of, tokens_of

# A term's weight, beside 1 for a word.
PHRASE, PAIR, LOOSE, OTHER_FORM = 1.5, 0.3, 0.4, 0.5
ENDING = 3  # letters in which two forms of a word may differ
SHORT_HASH = 7
LONGEST_PHRASE, MOST_PAIRS = 12, 60  # in words

_HASH = re.compile(r"(?=.*\d)[0-9a-f]{6,}")
_FISCAL_YEAR = re.compile(r"(?i)(?<![a-z])FY ?['-]?(?:20)?(\d\d)(?!\d)")
_QUARTERS = [
    re.compile(rf"(?i)(?<![a-z\d]){spelling}(?![a-z\d])")
    for spelling in (
        r"Q(?P<quarter>[1-4])(?:(?:'|FY)?(?:20)?(?P<year>\d\d))?",
        r"(?P<quarter>[1-4])Q(?:(?:'|FY)?(?:20)?(?P<year>\d\d))?",
        r"(?:FY|20|FY20)(?P<year>\d\d)Q(?P<quarter>[1-4])",
    )
]
_ORDINALS = ("first", "second", "third", "fourth")
# "A phrase", `code`, --a-flag, C++, snake_case, a/path.py
_EXACT = re.compile(r'["“`]([^"”`]+)["”`]|(?<![^\s(\'])(--?\w[\w-]*|\w+[+#]+|[.~/]*[^\W_]+(?:(?:[_./\\]+|::)[^\W_]+)+)')
_MONTHS = "|".join(MONTHS)
_SHORT = "|".join(month[:3] for month in MONTHS)
_DATE = (
    rf"(?i)\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?!(?:^may|(?-i:may))(?!,? \d))"
    rf"({_MONTHS}|(?:{_SHORT})(?= \d)|(?<=\d )(?:{_SHORT}))\b"
    r"(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(\d{4}))?|\b(\d{4})-(\d\d)(?:-(\d\d))?\b"
)


class Term(NamedTuple):
    """A run of words. With `exact` the text must also hold that string; a `loose` term matches by its start."""

    words: tuple[str, ...]
    weight: float = 1
    exact: str = ""
    loose: bool = False
    is_prefix: bool = False

    def match(self, prefixes: list[str]) -> str:
        """Return the index's query for this term under any of these prefixes."""
        words = [self.words[0][:STEM]] if self.loose else self.words
        # A lone character is indexed as the start of a pair or triple.
        end = "*" if self.loose or self.is_prefix or (words and is_character(words[-1])) else ""
        return " OR ".join(f'"{" ".join(prefix + word for word in words)}"{end}' for prefix in prefixes)


def with_periods(text: str) -> str:
    """The text, followed by its periods in the spellings that documents use: Q22023 as "Q2 second quarter 2023"."""
    spellings = [f"fiscal 20{year} FY{year}" for year in _FISCAL_YEAR.findall(text)]
    for found in (found for pattern in _QUARTERS for found in pattern.finditer(text)):
        spellings.append(f"Q{found['quarter']} {_ORDINALS[int(found['quarter']) - 1]} quarter")
        if found["year"]:
            spellings.append(f"20{found['year']}")
    return " ".join([text, *spellings])


def terms_of(query: str) -> list[Term]:
    """Everything to look for: the query's words, its exact strings, its phrases, and its words' loose forms."""
    tokens = tokens_of(with_periods(query))
    words = [token for token in tokens if token not in STOP_WORDS and not is_character(token)]
    han = re.findall(r"[^\W\0-\u33ff\ua000-\uffff]+", query) if not query.isascii() else []
    singles = [*words, *(run for run in han if len(run) == 1)] or tokens
    # A commit is found by its short form, and the other way round.
    terms = [Term((word[:SHORT_HASH],), is_prefix=True) for word in singles if _is_hash(word)]
    terms += [Term((word,)) for word in singles]
    terms += [Term(phrase_of(quoted or code), PHRASE, quoted or code) for quoted, code in _EXACT.findall(query)]
    terms += _phrases(query)
    # A word's start finds its typos and derived forms, and a Chinese character may be a word by itself.
    starts = [*(word for word in words if len(word) >= STEM and word.isalpha()), *"".join(han)]
    terms += [Term((word,), LOOSE, loose=True) for word in starts]
    return [term for term in dict.fromkeys(terms) if term.words]


def glossed_terms(query: str) -> list[Term]:
    """What the glossary says that documents print for the query's terms, such as the line items of a ratio."""
    text, implied = _plain(query), []
    for names, phrases in _glossary():
        if any(name in text for name in names):
            implied += phrases
            text += "|".join(["", *map(_plain, phrases)])
    return [Term(phrase_of(phrase)) for phrase in dict.fromkeys(implied)]


@cache
def _glossary() -> list[tuple[list[str], list[str]]]:
    lines = Path(__file__).with_name("glossary.txt").read_text(encoding="utf-8").splitlines()
    entries = [line.split(" = ") for line in lines if line and not line.startswith("#")]
    return [([*map(_plain, names.split(", "))], phrases.split(", ")) for names, phrases in entries]


def _plain(text: str) -> str:
    """A text's words in the singular, each between spaces."""
    return f" {' '.join(word.removesuffix('s') if len(word) > 3 else word for word in phrase_of(text))} "


def _is_hash(word: str) -> bool:
    return bool(_HASH.fullmatch(word)) and (len(word) >= SHORT_HASH or not word.isdigit())


def _phrases(query: str) -> list[Term]:
    tokens = tokens_of(_EXACT.sub(lambda found: found[1] or " the ", query))  # an identifier is a phrase already
    is_phrase = 2 < len(tokens) <= LONGEST_PHRASE and not query.endswith("?")
    terms = [Term(phrase_of(query), PHRASE)] if is_phrase else []
    for pair in pairwise(tokens[:MOST_PAIRS]):
        if STOP_WORDS.isdisjoint(pair) or "-".join(pair) in query.casefold():
            terms.append(Term(pair, PAIR))
    return terms


def other_forms(word: str) -> Term | None:
    """What finds a word with another ending, in the languages that the index does not stem."""
    shortest = STEM if word.isascii() else STEM - 1
    if word.isalpha() and len(word) > shortest:
        return Term((word[: max(shortest, len(word) - ENDING)],), OTHER_FORM, is_prefix=True)
    return None


def period_of(query: str, latest: str) -> tuple[str, str] | None:
    """The days that the query names and the week after, since people tell of a thing once it has happened."""
    days = []
    for before, name, after, year, iso_year, iso_month, iso_day in re.findall(_DATE, query):
        with suppress(ValueError, OverflowError):
            month = int(iso_month or month_number(name))
            day = int(before or after or iso_day or 0)
            start = date(int(year or iso_year or int(latest[:4]) - (month > int(latest[5:7]))), month, day or 1)
            days += [start, start + timedelta(7 if day else 37)]
    return (str(min(days)), str(max(days))) if days else None
