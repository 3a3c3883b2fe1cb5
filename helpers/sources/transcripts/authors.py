"""Separates what a person typed from what a program put into their turn."""

import re
from collections import defaultdict

_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*)(\s[^<>]*)?>")
_JSON_OBJECT = re.compile(r'\{\s*".*\}', re.DOTALL)


def split_turn(text: str) -> tuple[str, list[str]]:
    """The person's own words, and the outermost wrapped blocks among them.

    No list of tags is kept: any wrapper counts, but a tag that a sentence merely mentions is not one.
    """
    if _JSON_OBJECT.fullmatch(text):
        return "", [text]
    own, wrapped, done = [], [], 0
    tags = [tag for tag in _TAG.finditer(text) if not tag[0].endswith("/>")]
    ends = _ends(tags)
    for tag in tags:
        start, end = tag.start(), ends.get(tag.start())
        before = text[max(done, start - 20) : start].rstrip(" \t")
        if tag[1] or start < done or before.endswith("`"):
            continue
        starts_line = not before or before.endswith("\n")
        coined = "_" in tag[2] or "-" in tag[2]  # as programs name their wrappers, and HTML does not
        if end is None and starts_line and coined and (tag[3] or text.startswith("\n", tag.end())):
            end = len(text)  # it was cut off
        if end and (starts_line or coined or text.find("\n", start, end) > 0):
            own.append(text[done:start])
            wrapped.append(text[start:end])
            done = end
    return "".join([*own, text[done:]]).strip(), wrapped


def _ends(tags: list[re.Match[str]]) -> dict[int, int]:
    """Where each opening tag's block ends. A spare closing tag extends the block, so its text cannot end it early."""
    ends: dict[int, int] = {}
    still_open: dict[str, list[int]] = defaultdict(list)
    last_closed: dict[str, int] = {}
    for tag in tags:
        name = tag[2]
        if not tag[1]:
            still_open[name].append(tag.start())
            continue
        if still_open[name]:
            last_closed[name] = still_open[name].pop()
        if name in last_closed:
            ends[last_closed[name]] = tag.end()
    return ends
