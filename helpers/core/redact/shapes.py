"""Secrets known by their own shape or their place in a URL or header, and card and bank numbers."""

import re
from collections.abc import Iterator

from .rules import Match, Rule, Span
from .values import is_real, looks_generated

# Most issued keys also look random. A prefix catches the rest, and those inside a path.
_KEYS = [
    r"sk-(?:ant-|proj-|or-|svcacct-)[\w-]{8,}",  # Anthropic, OpenAI, OpenRouter
    r"[sr]k_(?:live|test)_\w{10,}",  # Stripe
    r"(?:gh[pousr]|github_pat)_\w{20,}",
    r"gl(?:pat|rt|dt)-[\w.-]{16,}",  # GitLab
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"x(?:ox[a-z]|app)-[\w-]{10,}",  # Slack
    r"(?:AIza|GOCSPX-|pypi-Ag|dckr_pat_|AGE-SECRET-KEY-1)[\w-]{20,}",
    r"(?:SG|ya29|hv[sb])\.[\w.-]{20,}",  # SendGrid, Google, Vault
    r"(?:sk-|xai-|pplx-|(?:npm|hf|whsec|gsk|phx|shpat|shpss|dop_v1|lin_api|ntn|sbp)_)[A-Za-z0-9]{20,}[\w-]*",
    r"(?:SK|dapi)[0-9a-f]{32}\b",  # Twilio, Databricks
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # a JSON web token
    r"\$(?:2[aby]|argon2i?d?|apr1|[156y])\$[\w$./+=,]{20,}",  # a password's hash
]
_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})"

# A key's lines may follow a diff's sign, a line number or an escaped newline. One that was cut off has no END.
_BETWEEN_LINES = r"""(?:[\s"',>#+-]|\\[nr]|\d+[→\t:])*"""
_KEY_LINE = r"(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)"
_KEY_END = rf"(?:{_BETWEEN_LINES}[A-Za-z0-9+/=]+){{0,2}}{_BETWEEN_LINES}-----END [A-Z0-9 ]*-----"
_PRIVATE_KEY = rf"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:{_BETWEEN_LINES}{_KEY_LINE})*(?:{_KEY_END})?)"

# A password may hold a slash, but `host:8080/a@b` is a port and a path.
_URL_PASSWORD = r"""([^\s/"']+|\d*[^\s\d/"'][^\s"']*)"""
_AUTHORIZATION = r"""(?i)authorization\\?["']?\s*[:=,]\s*\\?["']?(?:bearer|basic|token|bot|apikey) +([\w+/.~=-]{6,})"""

# A filing is full of long numbers, so a card's or a bank's needs its check digits or a label.
_CARD_LAYOUTS = r"\d{15,16}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}"
_ISSUERS = re.compile(
    r"""(?x) (?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}   # Visa, Mastercard, JCB, Discover, UnionPay
    | 3[47]\d{13} | 3[068]\d{12}                      # American Express, Diners"""
)
_SHORTEST_IBAN, _LONGEST_IBAN = 15, 34
_BANK_LABELS = r"(?:bank account|routing|sort code|(?:account|acct|card|routing)[ _]?(?:number|no\b\.?|#))"
_IS = r"""["']?(?: is)?[ :=#"']+"""


def _card(text: str, match: Match) -> Iterator[Span]:
    start, end = match.span()
    digits = re.sub(r"\D", "", match[0])
    # A decimal's digits, an amount, part of an id, or a few cells in a longer row of figures.
    joined = re.search(r"(?:\d[.,]|[$€£/]|\w-|\b\d{4} )$", text[max(0, start - 6) : start])
    goes_on = re.match(r"[.-]\d|,\d{3}\b| \d{4}\b", text[end : end + 6])
    if _ISSUERS.fullmatch(digits) and _passes_luhn(digits) and not (joined or goes_on):
        yield start, end


def _passes_luhn(digits: str) -> bool:
    plain = [int(digit) for digit in digits[-1::-2]]
    doubled = [sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2]]
    return sum(plain + doubled) % 10 == 0


def _iban(text: str, match: Match) -> Iterator[Span]:
    """The match may run on into a word such as BIC, so it is shortened until its check digits hold."""
    groups = match[0].split(" ")
    while len(number := "".join(groups)) >= _SHORTEST_IBAN:
        digits = "".join(str(int(character, 36)) for character in number[4:] + number[:4])
        if len(number) <= _LONGEST_IBAN and int(digits) % 97 == 1:
            yield match.start(), match.start() + len(" ".join(groups))
            return
        groups.pop()


RULES = [
    Rule(rf"{_WORD_START}({'|'.join(_KEYS)})"),
    Rule(_PRIVATE_KEY),
    Rule(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]{16,})"),
    Rule(rf"""[a-zA-Z]:\\?/\\?/[^\s:/"']*:{_URL_PASSWORD}@""", test=is_real),
    Rule(r"://([\w-]{20,})@", test=looks_generated),
    Rule(r"\w:([^\s:]+)@(?:tcp|unix)\(", test=is_real),  # Go's MySQL driver
    Rule(r"(?:jdbc:oracle:\w+:|\bsqlplus )\w+/([^\s@]+)@", test=is_real),
    Rule(r"(?m)^[\w.*-]+:\d{4,5}:[\w*-]+:[A-Za-z][\w-]*:(\S+)$", test=is_real),  # .pgpass
    Rule(_AUTHORIZATION, test=is_real),
    Rule(r"""(?i)\bcookie\\?["']?:\s*\\?["']?([\w.-]+=[^\n"'\\]{8,})""", test=is_real),
    Rule(rf"\b(?:{_CARD_LAYOUTS})\b", _card),
    Rule(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _iban),
    Rule(rf"(?i)\biban{_IS}([A-Z]{{2}}\d\d(?: ?[A-Z]{{4}})?(?: ?\d){{8,}}\w*)"),
    Rule(rf"(?i)\b{_BANK_LABELS}{_IS}(\d(?:[ -]?\d){{5,}})"),
    Rule(rf"\b(?:PIN|(?i:cv[vc]2?|security code|pin (?:code|number|is))){_IS}(\d{{3,8}})\b"),
]
