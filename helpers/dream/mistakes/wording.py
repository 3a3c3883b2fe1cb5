"""Words a lesson from its cases. What the cases do not share becomes a gap, but a change is never shortened."""

import re

from ...core.signature import GAP, is_path
from .calls import Words
from .remedies import PART, parts_in

LONGEST_WORD, LONGEST_FORM = 60, 160  # characters
AROUND = 25  # characters kept on either side of a change in a long word, such as a query
_GAPS = re.compile(rf"{GAP}(?:[\s/.,:]*{GAP})+")
_PLAIN = re.compile(r"[A-Za-z_.&;-]+")
_NAME = re.compile(r"[\w.-]+=")


def shared_error(errors: list[str]) -> str:
    """Return the words that these errors share."""
    shared = set.intersection(*(set(error.split()) for error in errors))
    if len(errors) == 1:  # the other session was a teammate's, which need not have had these paths and numbers
        shared = {word for word in shared if not is_path(word) and not re.search(r"\d", word)}
    return _GAPS.sub(GAP, " ".join(word if word in shared else GAP for word in min(errors, key=len).split()))


def shared_form(examples: list[Words], changed: set[str]) -> str:
    """Return what these calls share, on one short line. `changed` are the parts that made the difference."""
    shared = set.intersection(*(parts_in(" ".join(example)) for example in examples))
    if len(examples) == 1:  # no value is known to be shared
        shared = changed | parts_in(" ".join(filter(_PLAIN.fullmatch, (word.split("=")[0] for word in examples[0]))))
    shortest = min(examples, key=lambda example: len(" ".join(example)))
    words = list(filter(None, (_shown(word, shared, changed) for word in shortest)))
    while len(_GAPS.sub(GAP, " ".join(words))) > LONGEST_FORM:
        spare = [at for at, word in enumerate(words) if at and word != GAP and not parts_in(word) & changed]
        if not spare:
            break
        words[spare[-1]] = GAP
    return _GAPS.sub(GAP, " ".join(words))


def _shown(word: str, shared: set[str], changed: set[str]) -> str:
    """Return one word of a form, with gaps for what varies, and for prose, secrets and one machine's folders."""
    name = found[0] if (found := _NAME.match(word)) else ""
    value = re.sub(r"""^(['"]?)/(?:Users|home|root)/.*(?=/[^/]+$)""", rf"\1{GAP}", word.removeprefix(name))
    changes = [part.start() for part in PART.finditer(value) if part[0] in changed]
    is_changed = bool(changes or parts_in(name) & changed)
    is_long, is_prose = len(value) > LONGEST_WORD, " " in value and not is_changed
    if name and not is_changed and (is_prose or not parts_in(name) <= shared):
        return ""
    if re.search("[`“”]|REDACTED", value) or is_prose or (is_long and not changes):
        return name + GAP

    def keep(part: re.Match[str]) -> str:
        is_near = not is_long or any(abs(part.start() - at) <= AROUND for at in changes)
        return part[0] if part[0] in shared and is_near else GAP

    value = _GAPS.sub(GAP, " ".join(PART.sub(keep, value).split()))
    return name + (GAP if name and value == f'"{GAP}"' and "'" not in changed else value)
