"""Secrets in a shell: those given to a command, and those printed by a command that reads secrets."""

import re
from collections.abc import Iterator
from functools import partial

from . import values
from .labels import Label, is_secret, label_of, read_value
from .rules import Match, Rule, Rules, Span

_ARGUMENTS = r"(?:[^\n|;&]|\\\r?\n)*?"  # the rest of one command, across continued lines
# Each ends where a password begins.
_BEFORE_PASSWORD = [
    rf"\b(?:mysql|mariadb|7z)\w*{_ARGUMENTS} -p",
    rf"\b(?:sshpass|(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore)?){_ARGUMENTS} -p +",
    rf"\bredis-cli{_ARGUMENTS} (?:-a|AUTH) +",
    rf"\b(?:sqlcmd|bcp|ipmitool|mosquitto_\w+|zip|unzip){_ARGUMENTS} -P +",
    r"(?:\bnet user | add_user | change_password |passwd -\w*b\w* \S+ | /user:)\S+ ",  # after the account's name
    rf"\bldap[a-z]+{_ARGUMENTS} -w +",
    r" -pass(?:in|out)? pass:",
    r"\b(?i:user \S+ identified by) ",
    r"\bConvertTo-SecureString (?:-String )?",
    r"\b(?:requirepass|masterauth) ",
]
_SENDS_USER = rf"\b(?:curl|https?|lftp|smbclient){_ARGUMENTS}\s(?:-[a-zA-Z]*[uU]|-a|--(?:proxy-)?user|--auth)"
_USER = r" (?:-[uU] ?|--user(?:name)?[ =]|/u:)"
_ACCOUNT = rf"{_USER}(?:[^\s+%]+%|{_ARGUMENTS} (?:-[pPw] ?|/p:))| (?:set|add|login) (?:\S+ )?\w+://\S+ [\w.@]+ "
_PIPED = r"""\b(?:echo|printf)(?: -[ne]+| ["']?%s\S*)? (?:"(?:\w+:)?([^"\n]+)"|'(?:\w+:)?([^'\n]+)'|(?:\w+:)?(\S+))"""
_READS_PASSWORD = r"[\s\\]*\|[\s\\]*(?:sudo -S|[^\n;&]*(?:(?:ch|smb)passwd|--password-stdin|--with-token))"
_NAMED_ARGUMENT = r"(?:\B--?|(?:\b(?:ENV|set|setx|setenv)|#define) +)([\w.:/-]*(?i:pass|pw|secret|token|key)[\w-]*) +"


def _password(text: str, match: Match) -> Iterator[Span]:
    (start, end), _ = read_value(text, match.end())
    is_port = re.fullmatch(r"[\d.]+(?::\d+)+", text[start:end])
    if not is_port and is_secret(Label.PASSWORD, text[start:end], literal=True):
        yield start, end


def _named_argument(text: str, match: Match) -> Iterator[Span]:
    (start, end), quoted = read_value(text, match.end())
    label = label_of(match[1])
    literal = quoted or match[1].lower().endswith(("password", "storepass", "keypass"))
    if label and text[start : start + 1] != "-" and is_secret(label, text[start:end], literal):
        yield start, end


RULES = [
    Rule(rf"""(?:{_ACCOUNT})["']?([^\s"']*[^\s"',.)`])""", test=partial(values.could_be_password, strong=True)),
    Rule("|".join(_BEFORE_PASSWORD), _password),
    Rule(rf"""{_SENDS_USER}[ =]?["']?[^\s:]*:([^\s"']+)""", test=values.is_real),
    Rule(_PIPED + _READS_PASSWORD, test=values.is_real),
    Rule(r"(?i)\bidentified (?:with \w+ )?by '([^'\n]+)'", test=values.is_real),
    Rule(_NAMED_ARGUMENT, _named_argument),
]

_SECRET_NAME = r"\w*(?:PASS|PW\b|SECRET|TOKEN|KEY|CREDENTIAL)\w*"
_VIEWERS = r"\b(?:cat|head|tail|less|bat|grep|sed|nl|Read|read_file|Get-Content)|^(?:read|view)"
_UP_TO_FILE = r" (?:[^\n|;&>]*[ /\\])?"
_SETTINGS_FILE = r"\.env(?:\.(?:local|prod\w*|dev\w*|staging|test))?|\.envrc|\.netrc|credentials|secrets\.ya?ml"
# All that these print is secret.
_PRINTS_SECRETS = [
    rf"\b(?:echo|printf) [^\n|;&]*\$\{{?{_SECRET_NAME}",
    rf"\bprintenv {_SECRET_NAME}",
    r"\b(?:vault (?:kv get|read)|op (?:read|item get)|(?:go)?pass show|bw get|doppler secrets|secret-tool lookup)\b",
    r"\b(?:auth token|print-(?:access|identity)-token|get-access-token|get-login-password|auth:token|create token)\b",
    r"\b(?:get-secret-value|secrets versions access|keyvault secret show|with-decryption)\b",
    r"\b(?:find-(?:generic|internet)-password|git credential fill|openssl rand|pwgen|wg genkey)\b",
    r"\b(?:sops (?:-d|--decrypt|decrypt)|ansible-vault view)\b",
    r"\b(?:kubectl|oc) [^\n|;&]*get secrets?\b[^\n|;&]* (?:-o|--output)",
    rf"(?:\b(?:terraform|tofu) output -raw|\b(?:config:get|configure get)) (?i:{_SECRET_NAME})",
    rf"(?:{_VIEWERS}){_UP_TO_FILE}\S*(?:/run/secrets/\S+|(?:token|password|secret|key)(?:\.txt)?|\.pgpass)(?:\s|$)",
]
# These print settings, of which some are secret.
_PRINTS_SETTINGS = [
    rf"""(?:{_VIEWERS}|\b(?:rg|awk|more|type)){_UP_TO_FILE}["']?[\w.-]*(?:{_SETTINGS_FILE})(?:[\s"';|&)]|$)""",
    r"(?:^|[$;&] )(?:env|printenv|export -p|heroku config[^\n|;&]*) *(?:$|[|;&])",
]
_READERS = Rules([Rule(pattern) for pattern in _PRINTS_SECRETS + _PRINTS_SETTINGS])
_PRINTED = re.compile(r"""(?m)^[ \t]*(?:export )?(?:"?([\w.-]+)"?(?: ?=|:| {2,})[ \t]*(?=[^\s=]))?(\S.*)$""")
_METADATA = re.compile(r"(?i)key|kind|type|name(space)?|arn|(api)?version\w*|\w*(time|timestamp|date)|uid|destroyed")


def printed_secrets(command: str, output: str) -> Iterator[Span]:
    """The values in the output of a command that reads secrets. Their names stay, and so do errors and sentences."""
    readers = _READERS.matching(command)
    if not readers:
        return
    all_secret = any(reader.pattern in _PRINTS_SECRETS for reader in readers)
    for line in _PRINTED.finditer(output):
        name, rest = line[1] or "", line[2].rstrip()
        (start, end), quoted = read_value(output, line.start(2))
        value = output[start:end]
        is_sentence = " " in rest and not quoted
        if is_sentence or values.is_stand_in(value) or _METADATA.fullmatch(name) or value.endswith(":"):
            continue
        if all_secret or (name and values.could_be_secret(value)):
            yield start, end
