"""Small text functions that everything shares."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by can could
        d did do does doing done each for from had has have having he her here hers him his how i if in into is it its
        just ll m me more most my no nor not now of on once only or other our ours out over own re s same she should so
        some such t than that the their them then there these they this those through to too under until up us ve
        very was we were what when where which while who whom whose why will with would you your""",
    )
)
CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CJK_RUN = re.compile(f"[{CJK}]+")
# What ends a fact's line. Finding it in a source means that the source is repeating our own notes.
# It names a grade, or ends with a short link to a document.
TAG = re.compile(r" \((\d{4}-\d\d-\d\d|undated); ((?:said|shown|stated|claimed)\b[^()]*|[^()]*\]\[[0-9a-f]{4,12}\])\)")
WORD = re.compile(r"[^\W_]+")
STEM = 5  # words that start with the same five letters are loosely the same, in any language
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_TYPOGRAPHY = {"'": "‘’‚", '"': "“”„", "-": "‐‑‒–—−", "": "\u00ad\u200b\ufeff"}
_UNPRINTABLE = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "gb18030", "cp932", "cp949"]


def decode(data: bytes) -> str:
    """Bytes as people save them, as text."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=[*_ENCODINGS, "cp1250"])
    return data.decode(found["encoding"] or "utf-8", "replace")


def digest(*parts: str, size: int = 12) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:size]


def normalise(text: str) -> str:
    """The form in which quotes are compared: plain typography, single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for plain, marks in _TYPOGRAPHY.items():
            for mark in marks:  # several times faster than `translate`
                text = text.replace(mark, plain)
    return " ".join(text.split())


def printable(text: str) -> str:
    """Without terminal escapes, control codes and characters that hide or reorder text."""
    if text.replace("\n", " ").replace("\t", " ").isprintable():  # as most are, and several times faster to tell
        return text
    return _UNPRINTABLE.sub("", text)


def spaced(text: str) -> str:
    """Chinese, Japanese and Korean runs as overlapping pairs, since they have no spaces to split on."""
    if text.isascii():
        return text
    return _CJK_RUN.sub(lambda run: f" {' '.join(run[0][i : i + 2] for i in range(len(run[0])))} ", text)


def words(text: str) -> list[str]:
    """The words that carry meaning, in lower case."""
    return [word for word in WORD.findall(spaced(text).casefold()) if word not in STOP_WORDS]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def stem_of(word: str) -> str:
    return word[:STEM]


def stems_in(text: str) -> set[str]:
    return set(map(stem_of, words(text)))


def sentences(text: str) -> list[str]:
    """The text cut after each sentence and at each line break."""
    return _SENTENCE_END.split(text)


def gist(text: str) -> str:
    """The same for two texts that differ only in case, punctuation, articles or politeness."""
    found = (word.strip(".,;:!\"'`()") for word in normalise(text).casefold().split())
    return " ".join(word for word in found if word not in ("", "a", "an", "the", "please", "and", "also"))


def slug(text: str) -> str:
    """A file name that is safe on every system, case-insensitive ones included."""
    text = re.sub(r"(?<=\w)(\+\+|#)(?!\w)", lambda sign: " sharp" if sign[0] == "#" else " plus plus", text)
    letters = (one if _is_part_of_word(one) else " " for one in unicodedata.normalize("NFKC", text).lower())
    name = "-".join(word for word in "".join(letters).split() if WORD.search(word))
    name = name.encode()[:80].decode(errors="ignore").strip("-")
    return f"{name}-note" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d|memory|claude|agents|readme", name) else name


def _is_part_of_word(character: str) -> bool:
    """Vowel signs, as in Hindi and Thai, are marks and not letters. An emoji's variation selector is neither."""
    return character.isalnum() or (unicodedata.category(character) in ("Mn", "Mc") and character < "\ufe00")


def note_key(project: str, name: str) -> tuple[str, str]:
    """What identifies a note, however its name is spelled and whether or not it starts with the project's."""
    return project, slug(name).removeprefix(f"{slug(project)}-")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def block(header: str, text: str) -> str:
    """Text for a prompt. Only our headers start a line, so a source cannot forge one."""
    return f"{header} " + "\n ".join(line for line in text.splitlines() if line.strip())


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return the items by their keys, in the order in which they came."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pack(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Consecutive groups whose sizes add up to at most `limit`."""
    group: list[Item] = []
    used = 0
    for item in items:
        weight = size(item)
        if group and used + weight > limit:
            yield group
            group, used = [], 0
        group.append(item)
        used += weight
    if group:
        yield group


def first_that_fit(items: Iterable[Item], shown_as: Callable[[Item], str], limit: int) -> list[Item]:
    """The leading items whose texts fit in `limit` bytes together; the first one always does."""
    return next(pack(items, lambda item: len(shown_as(item).encode()), limit), [])


def pieces(text: str, limit: int) -> Iterator[str]:
    """Verbatim slices of at most `limit` characters, cut at the best break available."""
    start = 0
    while len(text) - start > limit:
        breaks = (text.rfind(mark, start + limit // 2, start + limit) for mark in ("\n\n", "\n", ". ", "。", "; ", " "))
        end = next((at + 1 for at in breaks if at > 0), start + limit)
        yield text[start:end]
        start = end
    yield text[start:]
