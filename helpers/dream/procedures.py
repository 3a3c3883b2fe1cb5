"""Code writes a procedure's line from a person's request and the agent's calls, so no result's words get into it."""

import re
from dataclasses import replace

from ..core.evidence import Rejected, credit
from ..core.lines import as_text
from ..core.markup import CODE
from ..core.text import normalise
from ..core.types import Fact, Flag, Grade, Passage
from ..memory.store import Store
from ..sources.transcripts.condense import DECLINED
from ..sources.transcripts.shell import only_views
from .mistakes.guards import is_safe

LONGEST_REQUEST, LOOK_BACK = 80, 500  # characters, and passages
_PLACEHOLDER = re.compile(r"<[\w-]{1,20}>")  # one short word, which can hold no order
# Unlike a lesson, a procedure may fetch, though not into a shell. `-f name=` gives a field and forces nothing.
_HARMLESS = re.compile(r"<[\w-]+>|-[fF] \w+=|://|\$\(cat\b|\b(curl|wget)\b(?!.*\b(\w*sh|python\d?)\b)")


def reduced(store: Store, fact: Fact) -> Fact:
    """Return a proposed procedure as the quoted requests and its calls, with none of its prose, or raise Rejected."""
    cited = store.archive.passages(evidence.key for evidence in fact.evidence)
    requests = dict.fromkeys(re.sub("[“”`]", "", one.quote) for one in fact.evidence if one.speaker == "person")
    steps = [code.strip() for _, code in CODE.findall(fact.text)]
    if not requests or not steps or max(map(len, requests)) > LONGEST_REQUEST:
        raise Rejected("a procedure must quote a few words of a person's request, and give its calls in backticks")
    for step in steps:
        _check_step(store, step, cited)
    asked, calls = " or ".join(f"“{request}”" for request in requests), ", then ".join(f"`{step}`" for step in steps)
    fact = replace(fact, text=as_text(f"When asked {asked}, this worked: {calls}."))
    fact.flags.append(Flag.PROCEDURE)
    credit(fact, cited, (Grade.SHOWN,))
    return fact


def _check_step(store: Store, step: str, cited: list[Passage]) -> None:
    """Raise Rejected unless the agent made this call of its own accord or at a person's word, and it did not fail."""
    made = (one for one in cited if one.call and one.ok is not False and DECLINED not in one.text)
    call = next((one for one in made if _holds(one.call, step)), None)
    if not call:
        raise Rejected(f"`{step}` is not part of a cited call that worked; a placeholder is one short word")
    earlier = store.archive.before(call, LOOK_BACK)
    if any(one.speaker == "person" and _holds(one.text, step) for one in earlier):
        return
    if not is_safe((), tuple(_HARMLESS.sub("_", step).split())):
        raise Rejected(f"`{step}` forces, skips a check or destroys something, and no person said to")
    read = (one for one in earlier if one.speaker in ("web", "tool") or (one.call and only_views(one.call[2:])))
    if any(_holds(one.text.removeprefix(one.call), step) for one in read):
        raise Rejected(f"`{step}` was first given by a result, which is outside text")


def _holds(text: str, step: str) -> bool:
    """Return True if the text has the step, with any value for each placeholder."""
    pattern = "".join(f"(?>.*?{re.escape(piece)})" for piece in _PLACEHOLDER.split(normalise(step)))
    return bool(re.match(pattern, normalise(text)))
