"""The ways in which one phrase gets written: spaced differently, escaped or encoded."""

import base64
import html
import json
import re
import unicodedata
from functools import cache
from urllib.parse import quote, unquote

DISTINCTIVE = 8  # letters and digits; a shorter phrase, spaced or encoded differently, is too often something else
_LETTER, _GAP = r"[^\W_]", r"[\W_]"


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
