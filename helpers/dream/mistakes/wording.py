"""Words a lesson from its cases. What the cases do not share becomes a gap, but a change is never shortened."""

import re

from ...core.signature import GAP
from .calls import Words
from .remedies import PART, parts_in

LONGEST_WORD, LONGEST_FORM = 60, 160  # characters
AROUND = 25  # characters kept on either side of a change in a long word, such as a query
_GAPS = re.compile(rf"{GAP}(?:[\s/.,:]*{GAP})+")
_NAME = re.compile(r"[\w-]+=")


def shared_error(errors: list[str]) -> str:
    """Return the words that these errors share."""
    shared = set.intersection(*(set(error.split()) for error in errors))
    return _GAPS.sub(GAP, " ".join(word if word in shared else GAP for word in min(errors, key=len).split()))


def shared_form(examples: list[Words], changed: set[str]) -> str:
    """Return what these calls share, on one short line. `changed` are the parts that made the difference."""
    shared = set.intersection(*(parts_in(" ".join(example)) for example in examples))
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
    is_long, is_prose = len(value) > LONGEST_WORD, " " in value and not changes
    if name and name[:-1] not in changed and (name[:-1] not in shared or is_prose):
        return ""
    if re.search("[`“”]|REDACTED", value) or is_prose or (is_long and not changes):
        return name + GAP

    def keep(part: re.Match[str]) -> str:
        is_near = not is_long or any(abs(part.start() - at) <= AROUND for at in changes)
        return part[0] if part[0] in shared and is_near else GAP

    value = _GAPS.sub(GAP, " ".join(PART.sub(keep, value).split()))
    return name + (GAP if name and value == f'"{GAP}"' else value)
