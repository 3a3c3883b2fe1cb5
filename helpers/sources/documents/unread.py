"""Finds what a file's markup holds and its reader left out."""

import re
from typing import Any

from ...core.redact import redact
from ...core.text import printable, shorten

# Elements of HTML, Office and OpenDocument whose content is not words in the markup. A reader renames those it reads.
_WORDLESS = {
    "embedded files": "altChunk OLEObject oleObj ClientData/{*}CF object-ole iframe frame[@src] embed object[@data]",
    "sound or video": "audio video audioFile videoFile plugin",
    "form controls": "control fieldmark input select ClientData/{*}Sel",
    "drawn words": "textpath[@string] contentPart svg//{*}text",
}
_WORDED = [f"{{*}}{name}" for name in ("t", "text", "p", "h", "span", "a", "div", "li", "td")]
# A stand-in for older programs, a page number, an equation (which is read as LaTeX), or a reading aid.
_REPEATS = ("{*}Fallback", "{*}fld", "{*}oMath", "{*}rPh", "{*}nav")


def unread_elements(roots: list[Any]) -> list[str]:
    """Name each kind of element that has no words to read."""
    return [
        f"{kind} were not read"
        for kind, paths in _WORDLESS.items()
        if any(root.find(f".//{{*}}{path}") is not None for root in roots for path in paths.split())
    ]


def unread_words(parts: dict[str, Any], text: str) -> list[str]:
    """Name the parts that have words which are not in `text`, and quote the first of those words."""
    letters, at, missing = _letters(text), 0, {}
    for name, root in parts.items():
        for element in root.iter(*_WORDED):
            words = element.text or ""
            found = letters.find(_letters(words), at)  # most words come in order, which keeps the search short
            found = found if found >= 0 else letters.find(_letters(words))
            if found >= 0:
                at = found
            elif next(element.iterancestors(*_REPEATS), None) is None:
                missing[name] = f"“{shorten(' '.join(redact(printable(words)).split()), 60)}” in {printable(name)}"
                break
    examples = ", ".join(list(missing.values())[:3])
    return [f"some text was not read, such as {examples}"] if missing else []


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
