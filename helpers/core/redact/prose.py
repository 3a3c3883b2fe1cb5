"""Secrets in sentences, as in "the password for staging is ...": a telling word, and a likely value near it."""

import re
from collections.abc import Iterator

from ..text import STOP_WORDS
from . import values
from .labels import LONGEST, PASSWORD_WORDS, SECRET_WORDS
from .rules import Match, Rule, Span

_LOGIN = r"(?:log|sign)(?:ged|ed)? ?in|creds|credentials"
_SPOKEN_PASSWORD = rf"(?i)(?:{PASSWORD_WORDS}|\b(?:(?:bind|root)?pwd?|mdp|clave|{_LOGIN})\b)"
_WORD = re.compile(r"[!#-&(-\[\]-_a-~]+")  # printable ASCII but for quotes, so it ends where Chinese begins
_LINKS = r"(?:is|was|now|still|ist|lautet|est|es|é|è|是|为|為|成|了|は|[:：])"
_SPOKEN_KEY = (
    rf"(?i)(?:{SECRET_WORDS}|key)s?(?:(?: [^\n.]*?)?(?: (?:{_LINKS}|to|it's|[=—-])\s|:\s|[：是为は])\s*| +)"
    r"""["'`*]*([\w+/~-][\w+/.~=!@#$%^&-]{7,})"""
)
# An ordinary word is a password only where the sentence says so: "password for X is now word", then the clause ends.
_PLAIN_PASSWORD = re.compile(
    rf"""(?ix)
    (?:\ (?:for|to|on|of)(?:\ [\w.@'-]+){{1,5}}?)?
    (?:\ (?:has|been|was|is)|[已经现在就改设置换])*
    (?:\ ?(?:{_LINKS}|(?:changed|set|reset)\ to|to(?=\ ["'`]))(?![a-z]))+ \ ?
    (?: ["'`“「]([^"'`”」\n]{{4,60}})
      | ([a-z0-9][a-z0-9-]{{3,60}}) (?=[.,!]?$|[.,!]\s|[，。\n]|\ (?:and|but)\ ) )"""
)
_DESCRIPTION = re.compile(
    r"(?i)(?:\w+-)?\w+(?:ed|ing|ly|ble|ive|ory|dden|known)|wrong|in\w+|valid|correct|empty|blank|short|[a-z]{,5}"
)
_REACH = 80  # characters after a label in which its value may stand
_NEXT_SENTENCE = re.compile(r"[^\n.?]*[\n.?]\s*(?<=\s)((?:[^\n.]|\.\S)+)")
_SHORT_SENTENCE = 8  # words


def _words_after(text: str, start: int) -> Iterator[tuple[str, Span]]:
    """The words in the rest of the sentence. A line that ends in a colon goes on in the next."""
    rest = text[start : start + _REACH]
    stop = re.search(r"(?<![:：\n`])\n|[.?;] |。", rest)
    limit = start + (stop.start() if stop else len(rest))
    for found in _WORD.finditer(text, start, start + LONGEST):
        if found.start() >= limit:
            return
        yield _trimmed(found)


def _trimmed(found: re.Match[str]) -> tuple[str, Span]:
    word = found[0].lstrip("(*:=")
    start = found.end() - len(word)
    word = word.rstrip(".,;:)*?")
    return word, (start, start + len(word))


def _spoken_password(text: str, match: Match) -> Iterator[Span]:
    end = match.end()
    if re.match(r"[A-Za-z_]{2}|[.(/_-]\w", text[end : end + 2]):  # part of a name
        return
    is_login = re.fullmatch(_LOGIN, match[0].lower())
    for place, (word, span) in enumerate(_words_after(text, end)):
        # As in admin / hunter22.
        is_pair = is_login and re.search(r"[a-z](?: / |[:/])\w", text[max(0, span[0] - 4) : span[1]])
        if values.UUID.fullmatch(word) and (is_login or place > 1):  # a session's or a user's id
            continue
        if values.could_be_password(word, strong=bool(is_login or place > 6) and not is_pair):
            yield span
    if is_login:
        return
    yield from _in_next_sentence(text, end)
    if plain := _PLAIN_PASSWORD.match(text, end, end + 2 * _REACH):
        quoted, bare = plain.groups()
        if not values.is_stand_in(quoted or bare) and (quoted or _is_chosen_word(bare)):
            yield plain.span(plain.lastindex or 0)


def _in_next_sentence(text: str, start: int) -> Iterator[Span]:
    """A password named in one sentence may be given in a short one after it, such as the reply to a question."""
    if sentence := _NEXT_SENTENCE.match(text, start, start + LONGEST):
        words = [_trimmed(word) for word in _WORD.finditer(text, *sentence.span(1))]
        if len(words) <= _SHORT_SENTENCE:
            for word, span in words:
                if "," not in word and values.could_be_password(word, strong="-" in word):
                    yield span


def _is_chosen_word(word: str) -> bool:
    """Tells "the password is swordfish" from "the password is wrong"."""
    if re.search(r"\d", word):
        return word.isdigit() or values.looks_like_password(word)
    return not _DESCRIPTION.fullmatch(word) and not values.is_code(word)


def _spoken_key(text: str, match: Match) -> Iterator[Span]:
    value = match[1].rstrip(".")
    is_path = re.search(r"/[a-z]+/|\.[a-z]+$|=[^=]", value)
    is_chosen = "secret" in match[0].lower() and values.could_be_password(value, strong=True)
    if (is_chosen or values.looks_generated(value)) and not values.is_code(value) and not is_path:
        yield match.start(1), match.start(1) + len(value)


def _is_passphrase(phrase: str) -> bool:
    """Whether a row of words is no sentence, and so has few of a sentence's small words."""
    words = phrase.split()
    return sum(word in STOP_WORDS for word in words) < len(words) / 5


_PHRASE = r"""(?i:pass ?phrase|password|(?:seed|recovery)[ _](?:phrase|words)|mnemonic)(?: is|["']? ?[:=])+\s*["']?"""
_AS_THE_PASSWORD = rf" (?:as|is|for) (?:the|my|our|your|a) (?:\w+ )?(?i:(?:{PASSWORD_WORDS}|pwd?)s?)"
_CODE = r"[A-Za-z]*\d[A-Za-z\d]*(?:-[A-Za-z\d]{4,6})*|[A-Za-z]{4,6}(?:-[A-Za-z\d]{4,6})+"

RULES = [
    Rule(rf"(?m){_PHRASE}([a-z]+(?: [a-z]+){{3,}})(?:$|[.,\"'])", test=_is_passphrase),
    Rule(rf"(?i:(?:recovery|backup) codes?)[^\n:]*:\s*((?:{_CODE})(?:[,\s]+(?:{_CODE}))*)"),
    Rule(r"(?i:(?:recovery|backup) codes? (?:is|are) )([A-Za-z-]*\d[A-Za-z\d-]{5,})"),
    Rule(_SPOKEN_PASSWORD, _spoken_password),
    Rule(rf"(\S+){_AS_THE_PASSWORD}(?:$|[^\w.(/-]|\W(?:$|\W))", test=values.could_be_password),
    Rule(r"(?:_|[,/] ?)pass +(\S*[^\s.,;])", test=values.could_be_password),  # elsewhere it is a verb
    Rule(_SPOKEN_KEY, _spoken_key),
]
