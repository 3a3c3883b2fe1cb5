"""Text as the search index holds it. A change here needs a migration that rebuilds the index."""

import re
import unicodedata
from functools import lru_cache

from ...core.text import WORD, spaced
from ...core.users import is_user_key

UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
ANY_USER = "9" * 10
_UNSPACED_RUN = re.compile(f"[{UNSPACED}][{UNSPACED}]*")  # several times faster to search for than with a +
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2}|\d{4})")
_HUMPED = re.compile(r"\b[A-Za-z][a-z\d]*+[A-Z][A-Za-z\d]*", re.ASCII)


def searchable(text: str, scope: str = "") -> str:
    """The text as it is indexed: folded, CJK in pairs, and followed by the parts of its camelCase words.

    An end user's words are indexed under two prefixes, theirs and the owner's, so a search reads no other user's.
    """
    text = unicodedata.normalize("NFKC", text)
    parts = " ".join(filter(None, map(_camel_parts, _HUMPED.findall(text))))
    text = _split(f"{text} {parts}").casefold()
    if not is_user_key(scope):
        return text
    return " ".join(prefix + word for prefix in (prefix_of(scope), ANY_USER) for word in WORD.findall(text))


def prefix_of(user: str) -> str:
    return f"{int(user[-8:], 16):010}"  # digits, which do not change how a word is stemmed


def tokens_of(text: str) -> list[str]:
    return WORD.findall(searchable(text))


def phrase_of(text: str) -> tuple[str, ...]:
    """The tokens that stand in a row in the index, and so without the parts of camelCase words."""
    return tuple(WORD.findall(_split(unicodedata.normalize("NFKC", text)).casefold()))


def is_character(token: str) -> bool:
    """Whether the token is only the start of what the index holds for a script without spaces."""
    return (len(token) == 1 and spaced(token) != token) or (len(token) < 3 and bool(_UNSPACED_RUN.match(token)))


@lru_cache(maxsize=10_000)
def _camel_parts(word: str) -> str:
    return _HUMP.sub(" ", word) if _HUMP.search(word) else ""


def _split(text: str) -> str:
    """Scripts without spaces as overlapping runs: pairs for CJK, and triples of letters for the alphabets."""
    return text if text.isascii() else _UNSPACED_RUN.sub(_triples, spaced(text))


def _triples(run: re.Match[str]) -> str:
    letters = "".join(filter(str.isalnum, run[0]))  # the index would end a word at each vowel or tone mark
    return f" {' '.join(letters[at : at + 3] for at in range(len(letters)))} "
