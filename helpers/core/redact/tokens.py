"""Random-looking tokens with no label. Each is withheld unless its shape or its place shows that it is harmless."""

import re
from collections.abc import Iterator

from .labels import SECRET_WORDS
from .rules import Match, Rule, Span
from .values import UUID, is_hex, looks_random, name_parts

SHORTEST = 16
_FEWEST_DIFFERENT = 8  # characters; fewer make padding or a placeholder
_SHORTEST_HEX_KEY = 32
_HASH_LENGTHS = (40, 64)  # a commit, SHA-256

# Only tokens with one of these are looked at, which passes over most names, times, short hashes and UUIDs.
_SIGNS = [
    r"[0-9][A-Za-z]*[g-zG-SU-Z][A-Za-z]*[0-9]",  # letters between digits
    r"[a-z][A-Z]+[a-z0-9]{1,2}[A-Z]+[a-z0-9]{1,2}[A-Z0-9]|[A-Z][0-9]+[a-z]+[A-Z]",  # a case that keeps changing
    r"[0-9a-fA-F]{32}",
]
_RUN = re.compile(r"[A-Za-z0-9]{8,}")

# Services name their objects with a prefix. These are in agents' logs, or are printed by this package.
_ID_PREFIXES = (
    "toolu srvtoolu mcptoolu msg msgbatch req call fc rs resp chatcmpl asst thread run file agent sesn? session sevt "
    "sthr sesrsc env mem memstore memver drm skill vlt container wrkspc org user acct cus ch pi price prod sub evt"
)
_ID = re.compile(rf"(?:{'|'.join(_ID_PREFIXES.split())})[_-](?:[a-z]+_)?[A-Za-z0-9]+|sha\d+-.*|opencode-\w{{8}}")
_HARMLESS_LABELS = re.compile(
    r"ids?|uu?id|guid|ulid|sha|md|hash|digest|checksum|integrity|etag|commit|rev|revision|fingerprint|trace|public"
)
_KEY_LABELS = re.compile(rf"{SECRET_WORDS}|key|apikey|login|client|wallet|signer")
_LABEL = re.compile(r"""([\w-]+)(?: is)?[\s"'`*:=(\[\\]+$""")
_HARMLESS_LEAD = re.compile(r"(?:base64,|\bh1:|ssh-\w+ |nistp\d+ )$")  # an image, go.sum, a public key
_EXTENSION = re.compile(r"(?:\.[a-z][a-z0-9]{0,6})+(?![\w-])")
_FOLDER = re.compile(r"[A-Z]?[a-z_-]{3,}")
_SERVICE_URL = re.compile(r"(?i)://\S*(?:hook|api|rpc|token|secret|key|invite|reset|/v\d/)")


def _random_token(text: str, match: Match) -> Iterator[Span]:
    start, end = match.span()
    if text[start - 1 : start] == "\\" and text[start] in "nrt":
        start += 1
    token = text[start:end]
    if len(token) < SHORTEST or _ID.fullmatch(token):
        return
    if not _is_random(token) and not (is_hex(token) and _is_called_key(text[max(0, start - 100) : start])):
        return
    before = text[max(0, start - 80) : start].rpartition("\n")[2]
    if _is_called_harmless(before) or _EXTENSION.match(text, end):
        return
    # Base64 has slashes too, but no words between them.
    is_path = "+" not in token and len(token) < 300 and any(map(_FOLDER.fullmatch, token.split("/")[:-1]))
    if not is_path:
        yield start, end
    elif _SERVICE_URL.search(before.rpartition(" ")[2] + token):  # a webhook's or an endpoint's key is in its path
        for part in re.finditer(r"[^/]+", token):
            if len(part[0]) >= SHORTEST and _is_random(part[0]) and not _ID.fullmatch(part[0]):
                yield start + part.start(), start + part.end()


def _is_random(token: str) -> bool:
    token = UUID.sub("", token).rstrip("=")
    if len(set(token)) < _FEWEST_DIFFERENT:
        return False
    if is_hex(token.strip("+-")) and len(token.strip("+-").removeprefix("0x")) in _HASH_LENGTHS:
        return False
    runs = _RUN.findall(token)
    if all(map(is_hex, runs)):
        return any(_is_hex_key(run, token) for run in runs)
    long_runs = [run for run in runs if len(run) >= SHORTEST]
    return looks_random(token) or any(
        _is_hex_key(run, token) if is_hex(run) else looks_random(run) for run in long_runs
    )


def _is_hex_key(run: str, token: str) -> bool:
    """Hex of a hash's length is a key only after a vendor's prefix, as in `rk_<hex>`."""
    if len(run) in _HASH_LENGTHS:
        return bool(re.fullmatch(r"[a-z]+_(?:[a-z0-9]+_)?", token.removesuffix(run)))
    return len(run) >= _SHORTEST_HEX_KEY and not run.isdigit()


def _is_called_key(before: str) -> bool:
    """Whether the nearest telling word before a run of hex says that it is a key, and not a hash."""
    sentence = re.split(r"(?<![:\s])\s*\n", before)[-1]  # a line that ends in a colon goes on in the next
    for word in reversed(name_parts(sentence)):
        if _HARMLESS_LABELS.fullmatch(word):
            return False
        if _KEY_LABELS.fullmatch(word):
            return True
    return False


def _is_called_harmless(before: str) -> bool:
    label = _LABEL.search(before[-40:])
    words = name_parts(label[1]) if label else []
    return any(map(_HARMLESS_LABELS.fullmatch, words)) or bool(_HARMLESS_LEAD.search(before))


RULES = [Rule(rf"[\w+/-]*(?:{'|'.join(_SIGNS)})[\w+/-]*={{0,2}}", _random_token)]
