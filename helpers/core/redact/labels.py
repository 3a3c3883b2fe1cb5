"""Secrets under a name, as in `DB_PW=...` or a table's Password column.

The surer the name, the less the value must look like a secret.
"""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache

from . import values
from .rules import Match, Rule, Span, each

PASSWORD_WORDS = (
    "pass(?:word|wd|phrase|code|wort)|kennwort|wachtwoord|mot.de.passe|contrase[ñn]a|senha|has[łl]o|heslo|l[öo]senord"
    "|salasana|adgangskode|passord|jelszó|şifre|parola|пароль|mật khẩu|kata sandi|密码|密碼|口令|パスワード|비밀번호"
)
_SHORT_PASSWORD = "pass|pwd?|psw|psk|mdp|clave"
SECRET_WORDS = "secret|token|credential|creds|bearer|schlüssel|clé|chave|jeton|ключ|токен|密钥|令牌|トークン|キー|토큰"
_KEY = "key|auth|salt|pepper|seed|cookie|signature|license|jwt|hmac|sessid"
_NUMBER = "pin|cvv|cvc|otp"
_ANY = "|".join([PASSWORD_WORDS, _SHORT_PASSWORD, SECRET_WORDS, _KEY, _NUMBER])

# A name is read with a space between its words: `dbPass2` is "db pass 2".
_OWNER = "db|pg|my|ssh|smtp|ftp|admin|root|user|(?:src|dest)?(?:store|key)|require"  # as in DBPASS
# PASSWORD_FILE and token_count say something about a secret, and PASS: is a test's verdict.
_ABOUT_A_SECRET = re.compile(
    r"\b(?:file|path|dir|url|name|id|ref|type|length|count|rate|limit|field|label|policy|error|prompt|header|env)s?$"
    r"|\b(?:public|publishable|idempotency|cache|primary|foreign|partition|sort) key"
    r"|(?:put|max|total|\bcache \w+) tokens"
)


class Label(Enum):
    """A kind of secret. Each value matches the names that hold one, and the first match counts."""

    # People choose these, so any word may be one.
    PASSWORD = rf"{PASSWORD_WORDS}|\b(?:{_OWNER})?(?:{_SHORT_PASSWORD})\b"
    # The value is a secret unless it reads as a name.
    SECRET = rf"(?:{SECRET_WORDS})s?\b|(?:api|access|private|signing|encryption|master|license|account) ?keys?\b"
    KEY = rf"(?:{_KEY}|authorization)s?\b"  # as often a cache's or a column's, so the value must look generated
    NUMBER = rf"\b(?:{_NUMBER})\b"  # a PIN or an account, so the value must be digits


_CLOSE = r"""(?:\\?["'`]|\*\*)?\]?"""
_SIGNS = [
    r"(?:: *[\w\[\]|&. ]+| string) =",  # api_key: str =
    r"""[:=] *["']?\$\{\w+:-""",  # a shell's or Compose's default
    r": *[>|][+-]?\r?\n",  # a YAML block
    r"""["']?,?\s+"?value"?[:=]""",  # Kubernetes, and XML attributes
    r"""["'],""",  # define('DB_PASSWORD', ...
    r"""["']\) *(?:or|\|\||\?\?)| (?:\|\||\?\?)""",  # a fallback
    r"(?:\[\d+\])?[ \t]*(?::=|=>|==|\?=|:-|<<<|[:=：])(?:\*\*)?",
    r"</key>\s*<string>",  # a property list
    r"[>(]",  # <password>, setPassword(
]
_ASSIGNED = rf"(?i:{_ANY})[\w.-]*{_CLOSE}(?:{'|'.join(_SIGNS)})[ \t]*"
_NAME = re.compile(r"[\w.-]*")
_VALUE = re.compile(
    r"""(?x) [bru@]?\\"([^"\\\n]*)\\" | [bru@]?"((?:[^"\\\n]|\\.)*)" | [bru]?'([^'\n]*)'
    | `([^`\n]*)` | [“「«]([^”」»\n]*) | ["']?([^\s"'`\\]*[^\s"'`\\,;&])"""
)
_BARE = 6  # the group of _VALUE that has no quotes
LONGEST = 400  # characters of a value, which keeps the time linear


def read_value(text: str, start: int) -> tuple[Span, bool]:
    """Where the value at `start` lies, without its quotes, and whether it had any."""
    found = _VALUE.match(text, start, start + LONGEST)
    if not found or not found.lastindex:
        return (start, start), False
    start, end = found.span(found.lastindex)
    if found.lastindex != _BARE:
        return (start, end), True
    # What closes a tag, starts a URL's next parameter or closes an outer bracket is not part of the value.
    value = re.split(r"</|[&;][A-Za-z_]+=", text[start:end], maxsplit=1)[0]
    if not re.search(r"[({\[]", value):
        value = value.removesuffix("):").rstrip(")}]")
    return (start, start + len(value)), False


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label | None:
    """The kind of secret that a variable, field or option of this name holds, if any."""
    words = " ".join(values.name_parts(name)) if name.isascii() else name.lower()
    if _ABOUT_A_SECRET.search(words):
        return None
    return next((label for label in Label if re.search(label.value, words)), None)


def is_secret(label: Label, value: str, literal: bool) -> bool:
    """Whether a labelled value is a secret. A `literal` one cannot be a variable's name or the start of a sentence."""
    if len(value) < 3 or values.is_stand_in(value) or (not literal and values.is_code(value)):
        return False
    if label is Label.NUMBER:
        return value.rstrip(".").isdigit()
    if label is Label.PASSWORD and literal:
        return value.count(" ") < 6
    if label is Label.PASSWORD:
        return values.looks_like_password(value) or values.looks_generated(value) or bool(re.match(r"\d{4}", value))
    if " " in value or (label is Label.KEY and re.match(r"[a-z][A-Za-z]+:", value)):  # words, or a row's key
        return False
    if label is Label.SECRET and not values.is_slug(value) and len(value) >= 8 and values.looks_like_password(value):
        return True
    return values.looks_generated(value)


def _assigned(text: str, match: Match) -> Iterator[Span]:
    start, end = match.span()
    name_start = start - _NAME.match(text[max(0, start - 60) : start][::-1]).end()  # type: ignore[union-attr]
    name_end = _NAME.match(text, start, end).end()  # type: ignore[union-attr]
    name, sign = text[name_start:name_end], text[name_end:end]
    label = label_of(name)
    if not label or text.endswith("</", 0, name_start):
        return
    (first, last), quoted = read_value(text, end)
    value = text[first:last]
    if _is_other_meaning(name, sign, value):
        return
    if "," in sign or "(" in sign:  # as often the next name in a list, or a prompt
        found = quoted and " " not in value and is_secret(label, value, literal=False)
    else:
        setting = (sign in ("=", ">") or sign.endswith(":-")) and (
            name.isupper() or not re.match(r"[,)]", text[last : last + 1])
        )
        is_variable = "=" in sign and value.replace("_", "").isalpha() and label_of(value) is not None
        alone = value.isascii() and text[last : last + 1] in "\r\n" and not is_variable
        found = is_secret(label, value, quoted or ((setting or alone) and not values.is_code(value)))
        if label is Label.SECRET and name.isupper() and (quoted or setting):
            found = found or _is_chosen_secret(name, value)
    if found:
        yield first, last


def _is_other_meaning(name: str, sign: str, value: str) -> bool:
    """A test's verdict, the working folder, a path such as `password.py::Test`, or a value that repeats its name."""
    if sign == ":" and value.startswith(":"):
        return True
    if name.lower() == "pass" and sign.startswith(":"):
        return name == "PASS" or not value[:1].isalnum() or not values.looks_like_password(value)
    return (name.endswith("PWD") and value.startswith("/")) or name.lower() == value.lower()


def _is_chosen_secret(name: str, value: str) -> bool:
    """JWT_SECRET=correct-horse is a secret though it reads as a name. A file's name or a number is not one."""
    if values.is_stand_in(value) or re.search(r"/|\.[a-z]{2,4}$|^[\d_.]+$", value):
        return False
    return len(value) >= 6 and bool(re.search(r"(?:SECRET|TOKEN|KEY)(?:_BASE)?$", name))


_DIVIDERS = [r"\|", r"\t", ",", ";", " {2,}"]
_PADDING = " `*\"'"
_HEADING = re.compile(r"(?:[\w()/#-]+(?: [\w()/#-]+){,2})?")
_LINE = re.compile(r"\n(.*)")


def _cells(line: str, divider: str) -> list[str]:
    return [cell.strip(_PADDING) for cell in re.split(divider, line.strip())]


def _labels(cells: list[str]) -> list[Label | None]:
    """What secret each column holds, if the cells are short enough to be headings."""
    if len(cells) > 1 and all(map(_HEADING.fullmatch, cells)):
        return [label_of(cell) for cell in cells]
    return []


def _secrets_below(text: str, start: int, divider: str, labels: list[Label | None]) -> Iterator[Span]:
    """A table lasts while its rows have as many cells as its headings, or until the headings come again."""
    for line in _LINE.finditer(text, start):
        if re.fullmatch(r"[-+=|: \r]+", line[1]):  # the rule under the headings
            continue
        cells = _cells(line[1], divider)
        if len(cells) != len(labels) or _labels(cells) == labels:
            return
        for label, cell in zip(labels, cells, strict=True):
            if label and " " not in cell and is_secret(label, cell, literal=False):
                first = line.start(1) + line[1].rindex(cell)
                yield first, first + len(cell)


def _table(text: str, match: Match) -> Iterator[Span]:
    start = match.start()
    end = text.find("\n", start, start + LONGEST)
    if end < 0:
        return
    line = text[max(0, end - LONGEST) : end].rpartition("\n")[2]
    for divider in _DIVIDERS:
        labels = _labels(_cells(line, divider))
        if any(labels):
            yield from _secrets_below(text, end, divider, labels)


_TABLE_HEADING = rf"""(?i:{PASSWORD_WORDS}|\bpass|pwd?|secret|token|key|\bpin)[`*"]*(?: ?\||[\t,;]\S|  |\r?\n)"""
_SIGNS_TOKEN = r"\b(?:jwt\.(?:sign|verify|encode|decode)|createHmac)"
_LOGS_IN = r"(?i:auth|login|authenticate|credentials?|set_?secret) ?=? ?"
_CONNECTS = r"""(?:(?i:connect|login|auth|cred|pw|user|wifi|client)|new )[\w.]*\(\s*(?:[\w$]+,\s*)?["'][^)]*"""

RULES = [
    Rule(r'variable "\w*(?:password|secret|token)" \{[^{}]*\bdefault *= *"([^"\n]+)"', test=values.is_real),
    Rule(_ASSIGNED, _assigned),
    # These calls take a secret by position, as in login("ann", "...") and connect(host, "ann", "...").
    Rule(_SIGNS_TOKEN + r"""\((?:\{[^}\n]*\}|[\w"']+), *["']([^"'\n]+)["']""", test=values.is_real),
    Rule(_LOGS_IN + r"""\((?:["'][^"'\n]*["']|\w+), *["']([^"'\n]+)["']\)""", test=values.is_real),
    Rule(_CONNECTS, each(r"""["'],\s*["']([^"'\s]+)(?=["'])"""), values.could_be_password),
    Rule(_TABLE_HEADING, _table),
]
