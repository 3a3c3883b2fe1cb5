"""Code writes a procedure's line from a person's request and the agent's calls, so no result's words get into it."""

import re
from dataclasses import replace

from ..core.dates import instant
from ..core.evidence import Rejected, credit
from ..core.lines import as_text
from ..core.markup import CODE
from ..core.text import normalise
from ..core.types import Fact, Flag, Grade, Passage
from ..memory.store import Store
from ..sources.transcripts.condense import DECLINED
from ..sources.transcripts.shell import only_views
from .mistakes.calls import failed, output_of
from .mistakes.errors import OUTRIGHT
from .mistakes.guards import is_safe

LONGEST_REQUEST, LOOK_BACK = 80, 500  # characters, and passages
_PLACEHOLDER = re.compile(r"<[\w-]{1,20}>")  # one short word, which can hold no order
_END = r"(?= ?($|[;|&]|\d?>))"  # of a command: to leave off its last option, such as `--dry-run`, makes another
# Unlike a lesson, a procedure may fetch, though not into a shell. `-f name=` gives a field and forces nothing.
_HARMLESS = re.compile(r"<[\w-]+>|-[fF] \w+=|://|\$\(cat\b|\b(curl|wget)\b(?!.*\b(\w*sh|python\d?)\b)")


def reduced(store: Store, fact: Fact) -> Fact:
    """Return a proposed procedure as the quoted requests and its calls, with none of its prose, or raise Rejected."""
    cited = store.archive.passages(evidence.key for evidence in fact.evidence)
    requests = dict.fromkeys(re.sub("[“”`]", "", one.quote) for one in fact.evidence if one.speaker == "person")
    steps = [code.strip() for _, code in CODE.findall(fact.text)]
    if not requests or not steps or max(map(len, requests)) > LONGEST_REQUEST:
        raise Rejected("a procedure must quote a few words of a person's request, and give its calls in backticks")
    if any(one.ok is False for call in cited for one in store.archive.session(call, "outcome")[-1:]):
        raise Rejected("what a failed session did is no procedure")
    times = [instant(_call_behind(store, step, cited).time) for step in steps]
    if times != sorted(times):
        raise Rejected("a procedure must give its calls in the order in which they were made")
    asked, calls = " or ".join(f"“{request}”" for request in requests), ", then ".join(f"`{step}`" for step in steps)
    fact = replace(fact, text=as_text(f"When asked {asked}, this worked: {calls}."))
    fact.flags.append(Flag.PROCEDURE)
    credit(fact, cited, (Grade.SHOWN,))
    return fact


def _call_behind(store: Store, step: str, cited: list[Passage]) -> Passage:
    """Return the cited call that holds a step. Raise Rejected unless it worked, is safe and was the agent's idea."""
    made = filter(_has_worked, cited)
    call = next((one for one in made if _holds(one.call, step, "" if one.speaker == "edit" else _END)), None)
    if not call:
        raise Rejected(f"`{step}` is not a whole command in a cited call that worked; a placeholder is one word")
    if not is_safe((), tuple(_HARMLESS.sub("_", step).split())):
        raise Rejected(f"`{step}` forces, skips a check or destroys something")
    earlier = store.archive.before(call, LOOK_BACK)
    read = (one for one in earlier if one.speaker in ("web", "tool") or (one.call and only_views(one.call[2:])))
    if any(_holds(one.text.removeprefix(one.call), step) for one in read):
        raise Rejected(f"`{step}` was first given by a result, which is outside text")
    return call


def _has_worked(call: Passage) -> bool:
    is_hidden_failure = not call.ok and OUTRIGHT.search(output_of(call).strip())
    return bool(call.call) and not (failed(call) or is_hidden_failure or DECLINED in call.text)


def _holds(text: str, step: str, end: str = "") -> bool:
    """Return True if the text has the step, with any value for each placeholder, and then this pattern."""
    *pieces, last = map(re.escape, _PLACEHOLDER.split(normalise(step)))
    pattern = "".join(f"(?>.*?{piece})" for piece in pieces) + f".*?{last}{end}"
    return bool(re.match(pattern, normalise(text.replace("\n", " ; " if end else " "))))
