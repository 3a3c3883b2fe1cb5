"""What a value looks like by itself: random, a password, or something that only stands for a secret."""

import re

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")  # getHTTP2Url is get, HTTP, 2, Url
_VOWEL = re.compile(r"(?i)[aeiouy]")
_UNSAYABLE = re.compile(r"(?i)[^aeiouy]{5}|q[^ul]|[jvz][^aeiouysz]|[^aeioun][jqx]|[fhkw][bcgpvz]")
_SHORT_WORDS = {"an", "as", "at", "by", "db", "id", "if", "in", "is", "no", "of", "on", "or", "to", "ui", "up"}
_HEX = re.compile(r"(?:0x)?(?:[0-9a-f]+|[0-9A-F]+)")
UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_STAND_IN = re.compile(
    r"""(?x)
      \$[{(].* | \$[A-Z_][A-Z_0-9]* | \$[a-z_][A-Za-z_:]* | %\w+% | %\(?\w*\)?[sv]   # a variable
    | \{\{.* | [#f]?\{[\w. ]*\} | <[^>]*>? | \[[A-Za-z_ ]*\]                         # a template
    | (?:~|\.{1,2}|[A-Z]:)?[/\\][a-z_.-]+(?:[/\\][\w.-]*)+ | --[a-z-]+               # a path or an option
    | (?:https?|op|vault|arn|fileb?):[/a-z].* | @[\w/-]+\.[a-z]+                     # an address or a file
    | (?i: [\W_x]* | .*(?:redacted|\*\*\*|xxxx|\.\.\.|…).* | (?:your|example)[_ -].* )
    | (?i: true|false|yes|no|on|off|none|null|nil|undefined|required|optional|(?:en|dis)abled|password
         | str|string|text|bytes|int|number|bool|boolean|any|set|unset|empty )
    """
)
_CODE = re.compile(
    r"""(?x) [!&*(\[{]* (?:
      [A-Za-z_][\w.?]*\((?:[A-Za-z_"'`)\[{&].*|\d*\)\W*)?   # a call
    | [A-Za-z_][\w.]*\[(?:["'A-Za-z_].*|\d?\]?\W*)          # an index
    | [A-Za-z_$]+(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,3})+\W*   # an attribute
    | [A-Z]+(?:_[A-Z]+)+\W* | [A-Za-z]+<[A-Za-z].*          # a constant or a type
    )"""
)
_TECHNICAL = re.compile(
    r"""(?xi)
      (?:sha|md|aes|rsa|[hre]s|base|utf|u?int|float|oauth|argon|pbkdf|ed|x|tls|ipv|http|rfc|iso|cve|v)-?\d+[a-z\d-]{,4}
    | \d+-?[a-z]+ | [\d.:TZ+-]+   # 30days, 256-bit, a time
    | .*(?:\.[a-z]{1,5}(?::[\d:-]+)?|\d\.\d.*|/.*/.*)   # a file, host, address, version or path
    """
)


def name_parts(name: str) -> list[str]:
    """The words and numbers in a name, in lower case."""
    return [piece.lower() for piece in _PIECE.findall(name)]


def is_hex(value: str) -> bool:
    return bool(_HEX.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether a machine drew these characters. A name is a few long words, and chance gives many short pieces."""
    parts = name_parts(value)
    length = sum(map(len, parts))
    if length < 8 or not any(part.isalpha() for part in parts):
        return False
    readable = sum(len(part) for part in parts if _is_readable(part)) / length
    choppy = len(parts) / length > 0.3
    return readable < (0.7 if choppy else 0.45)


def _is_readable(piece: str) -> bool:
    if piece.isdigit():
        return len(piece) >= 4  # a year, a date or a counter
    if len(piece) < 3:
        return piece in _SHORT_WORDS
    return bool(_VOWEL.search(piece)) and not _UNSAYABLE.search(piece)


def looks_generated(value: str) -> bool:
    """Whether a value could be an issued key. Hashes and UUIDs could, so this needs a label to go with it."""
    if is_hex(value):
        return len(value) >= 16 and not value.isdigit()
    runs = re.findall(r"[A-Za-z0-9]{12,}", value)
    if UUID.search(value) or any(is_hex(run) and not run.isdigit() or looks_random(run) for run in runs):
        return True
    return len(value) >= 10 and looks_random(value) and bool(re.search(r"\d[A-Za-z]|[A-Za-z]\d", value))


def looks_like_password(value: str) -> bool:
    """Whether letters are mixed with digits or symbols, as in Fido2019 but not in sha256 or auth.py:12."""
    if len(value) < 6 or _TECHNICAL.fullmatch(value) or not re.search(r"[A-Za-z]", value):
        return False
    return bool(re.search(r"\d|\w[!@#$%^&*]+\w", value))


def could_be_password(word: str, strong: bool = False) -> bool:
    """Whether a word near a label could be its password. A `strong` one has mixed case or a symbol."""
    if not looks_like_password(word) or is_stand_in(word) or is_code(word):
        return False
    if re.search(r"[=(\[<{|]|^[#@-]", word):
        return False
    varied = word != word.lower() and word != word.upper() or re.search(r"[!@#$%^&*]", word)
    return bool(varied) or not (strong or is_slug(word) or re.fullmatch(r"[A-Z]+-\d+|[0-9a-f]{7,12}", word))


def could_be_secret(value: str) -> bool:
    """Whether the value of a setting, whatever its name, could be a key or a password."""
    if "://" in value or is_slug(value) or is_stand_in(value):
        return False
    return looks_generated(value) or looks_like_password(value)


def is_slug(value: str) -> bool:
    """Whether this is a lower-case name such as shop-postgres-v2 or keys/sa-prod.json."""
    return bool(re.fullmatch(r"[a-z]+\d?(?:[-_./: ]+(?:[a-z]+\d{,2}|\d+))+", value))


def is_stand_in(value: str) -> bool:
    """Whether this is a variable, a placeholder, a path or a type, written where a secret could be."""
    return bool(_STAND_IN.fullmatch(value))


def is_real(value: str) -> bool:
    return not is_stand_in(value)


def is_code(value: str) -> bool:
    """Whether an unquoted value is an expression, such as `get_token()` or `settings.password`."""
    return bool(_CODE.fullmatch(value))
