"""The values given to a command, a call or a manifest that says it stores a secret, whatever its program."""

import re
from collections.abc import Iterator

from ..text import STOP_WORDS
from . import values
from .labels import read_value
from .rules import Match, Rule, Span, compiled

# These find a pipeline.
_QUOTED = r"""\\"[^"\n]*\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_STILL_QUOTED = r""""[^"$\n]*(?:\n[^"]*"?|$)|'[^'\n]*(?:\n[^']*'?|$)"""  # a quote that its line does not close
_PIECE = rf"""(?:"\$\(|{_QUOTED}|\\\r?\n|\\.|[^\n|;&`"'])"""  # of one command
_OPTIONS = r"(?: --?\w\S*(?: [^\s-]\S*)?)*"
_VERB = "(?:set|put|add|create|update|patch|store|write|import|insert|encrypt|change)"
_SAYS_SO = [
    rf"(?i:(?:secrets?(?:-tool| versions)?|vault kv|ansible-vault){_OPTIONS}[ :._-]{_VERB})",  # gh secret set
    rf"(?i:{_VERB}(?:[_-]?secrets?|[\w-]*[_-]password))",  # Set-Secret, add-generic-password
    rf"\b(?:create|patch|write){_OPTIONS} secret(?:/\S+)?|pass insert|\benv add",
    rf"""\b(?:set|put|add)(?:\b|_){_PIECE}*[ =](?:["']?SecureString["']?|--secret|--sensitive|--masked)""",
]
_HINTS = "secret|vault|password|pass insert|env add|SecureString|--sensitive|--masked"  # of the above, and quicker
_FEEDS = rf"(?:\becho |\bprintf |<<)(?:{_PIECE}+\|\s*)+{_PIECE}*?"  # the commands before it
_ARGUMENTS = rf"""(?:[ \t("=](?:[ =](?:{_STILL_QUOTED})|{_PIECE})*|[\r\n|;&`')]|$)"""
# Its group is the command that stores.
_PIPELINE = rf"(?:{_FEEDS})?((?:{'|'.join(_SAYS_SO)})(?:[_-]\w+)?{_ARGUMENTS})"

# These read its words. An option is a word of its own, also in --body=value and -b"value".
_WORD = re.compile(
    r"""\d?[<>]+|--?[\w-]+=|-[bw](?=["'A-Z\d])|"""
    rf"""(?:{_QUOTED}|{_STILL_QUOTED}|\$\([^()]*\)|\\\S|[^\s<\\"'])+"""
)
_OPTION = re.compile(r"-|\d?[<>]")  # or a redirection
_GIVES_VALUE = re.compile(r"(?:-[bvw]|-\w*Secret|-[\w-]*(?i:value|body|-string|-data|-text|payload))=?")
_GIVES_PLACE = re.compile(
    r"(?:[<>]|^-[acefgnoR]|(?i:name|id|env|environment|repo|org|project|app|config|stage|region|profile|vault|group"
    r"|scope|namespace|context|file|path|label|tag)s?)=?$"
)
_TAKES_NOTHING = re.compile(r"--?|--(?:secret|sensitive|masked|silent|force|no-[\w-]+)")
_SETTING = re.compile(r"[A-Za-z_][\w.-]*=(?=[^=\s])")
_PROSE = re.compile(r"[(—→]|[A-Za-z]+(?:[.,](?!\S)| [a-z])")  # as in "run gh secret set KEY first, and"
_FED = re.compile(rf"\b(?:echo|printf) ((?:{_QUOTED}|[^|)])*)|<<< *({_QUOTED}|\S+)")
_FIELD = re.compile(r"""(?<![\w-])(\w+)\\?["']?(?:[:,(] *|=)(?=\\?["'])""")
_HERE_DOCUMENT = re.compile(rf"(?<!<)<<-? *\\?({_QUOTED}|[\w.-]+)(?![^\s|])")
_LINE = re.compile(r"\n[ \t]*(?:export )?(?:[\w.-]+(?:: +|=(?=[^=\s])))?([^\r\n]*)")


def _stored(text: str, match: Match) -> Iterator[Span]:
    """Yield the values in each pipeline that stores a secret, and in its here-document."""
    read_to = 0  # no line is read as part of two here-documents, which keeps the time linear
    for pipeline in compiled(_PIPELINE).finditer(match.string):
        start, end = pipeline.span()
        yield from _in_fields(text, pipeline.start(1), end)
        if re.match(r'[\w.]+(?:\(| \{")', pipeline[1]):  # a call, which is not written for a shell
            continue
        yield from _piped(text, start, end)
        yield from _in_arguments(text, pipeline.start(1), end)
        opening = _HERE_DOCUMENT.search(text, start, end)
        if opening and start >= read_to and text[end : end + 1] != "`":
            read_to = _closing_line(text, end - 1, opening[1].strip("\"'"))
            yield from _in_lines(text, end - 1, read_to)


def _closing_line(text: str, start: int, delimiter: str) -> int:
    """Return where a here-document ends. One that was cut short ends with the text."""
    for line in _LINE.finditer(text, start):
        if line[0].strip().rstrip("\"')`") == delimiter:
            return line.start()
    return len(text)


def _piped(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield what `echo`, `printf` and `<<<` feed to a command."""
    for fed in _FED.finditer(text, start, end):
        for word in _WORD.finditer(text, *fed.span(fed.lastindex or 0)):
            if not re.match(r"""-[neE]+$|["']?%s""", word[0]):
                yield _unquoted(text, *word.span())


def _in_arguments(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the values among a command's arguments. Its names, its files and its other options stay."""
    plain = [""]  # the words so far that belong to no option
    option = ""  # the option that the next word belongs to
    for word in _WORD.finditer(text, start, end):
        first, last = _unquoted(text, *word.span())
        if option and _GIVES_VALUE.fullmatch(option):
            yield first, last
        elif word[0].startswith("#"):
            return
        elif _OPTION.match(word[0]):
            option = "" if _TAKES_NOTHING.fullmatch(word[0]) else word[0]
            continue
        elif (setting := _SETTING.match(text, first, last)) and not re.search("-(?:file|label|tag)", option):
            yield _unquoted(text, setting.end(), last)
        elif not option:
            if _is_value_after(plain, text[first:last], is_prose=bool(_PROSE.match(text, word.start()))):
                yield first, last
            plain.append(word[0].lower())
        elif _could_be_password(text[first:last], option):
            yield first, last
        option = ""


def _is_value_after(plain: list[str], word: str, is_prose: bool) -> bool:
    """Return whether a word is the value in `set NAME value`, or looks like a password where no name is due."""
    if plain[-1] in ("set", "put", "add", "create", "generic"):
        return False
    if len(plain) > 2 and plain[-2].endswith(("set", "set-secret")) and plain[-1] not in STOP_WORDS and not is_prose:
        return True
    return len(plain) > 1 and values.could_be_password(word, strong=True)


def _could_be_password(word: str, option: str) -> bool:
    """Return whether what an option or a field holds looks like a password, and is not a place such as Prod-EU1."""
    return not _GIVES_PLACE.search(option) and values.could_be_password(word, strong=True)


def _in_fields(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the strings in a call or in JSON that are called a value, or that look like a password."""
    for field in _FIELD.finditer(text, start, end):
        (first, last), _ = read_value(text, field.end())
        if field[1].endswith(("value", "Value", "String")) or _could_be_password(text[first:last], field[1]):
            yield first, last


def _in_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield each line's value: what follows `NAME=` or `name:`, or else all of it."""
    for line in _LINE.finditer(text, start, end):
        yield _unquoted(text, *line.span(1))


def _unquoted(text: str, start: int, end: int) -> Span:
    """Return a word's span without its quotes, and without the punctuation after it."""
    word = text[start:end].rstrip(" .,)")
    for quote in ('\\"', '"', "'"):
        if word.startswith(quote) and word.endswith(quote):
            return start + len(quote), start + len(word) - len(quote)
    return start, start + len(word)


def _is_value(value: str) -> bool:
    return len(value) >= 3 and values.is_real(value)


RULES = [
    Rule(f"(?s)^.*(?i:{_HINTS})", _stored, _is_value),  # matches once in a text
    Rule(r"stringData:(?:\r?\n +[\w.-]+: .*)+", lambda text, at: _in_lines(text, *at.span()), _is_value),
    # This command stores any setting, so a value must look like a secret.
    Rule(rf"\b(?:config|env):set {_PIECE}*", lambda text, at: _in_arguments(text, *at.span()), values.could_be_secret),
]
