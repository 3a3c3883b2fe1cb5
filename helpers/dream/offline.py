"""What stands in for the analyzer and the organizer when there is no model.

It only quotes people's standing rules, and keeps one only if it is plainly theirs and whole.
"""

import re
from collections import Counter
from collections.abc import Iterator

from ..core.text import gist, sentences, words
from ..core.types import Fact, Flag, Json, Passage
from ..core.users import is_user_key
from ..jobs import Job
from ..memory.store import Store

_NOTES = {
    "preferences": "Standing rules and corrections, in people's own words",
    "team notes": "Rules quoted from the team's notes",
}
LONGEST_MESSAGE, LONGEST_RULE, LONGEST_REASON = 400, 200, 120  # characters

_ALL_PROJECTS = r"(?:all|any|every)(?: of)?(?: my| our)? (?:projects?|repos?|repositor\w+)"
_OPENING = rf"^(?:(?:and|also|but|so|ok|no|please|note|important|remember|(?:in|for|across) {_ALL_PROJECTS})[,:]? )*"
_RULE = re.compile(
    rf"{_OPENING}(?:(?:we|you) (?:should |must )?)?(?:always|never|don't ever|do not ever) "
    # An order goes on with a verb; "always here", "never thought" and "always learning" are remarks.
    r"(?!(?:mind|here|there|an?|so|too|in|up|been|had|\w*[^e]ed|\w{3,}ing|\w+ought|knew|good|great|happy|glad|nice)\b)"
    r"[^\s,]+(?: |$)"
    rf"|{_OPENING}(?:from now on|going forward|as a rule|in this (?:repo|project|codebase),? (?:we|use|always))\b"
    rf"|{_OPENING}(?:we (?:only use|use|don't use|do not use)|this (?:repo|project) uses) "
    r"|^i prefer .+ (?:over|rather than|instead of) "
    r"|^no, use \S+(?: \S+)?,? (?:not|instead of) \S+$"
    r"|^(?:以后|今后|永远不要)",
    re.IGNORECASE,
)
# What a rule cannot hold and still be understood next week, away from its conversation.
_NEEDS_ITS_MOMENT = re.compile(
    r"(?i)[?？]|\b(?:for now|today|this time|above|below|them|these|those|this(?! repo| project| codebase))\b"
    r"|\bthat\b(?! (?:we|you|i|they|is|are|has|have)\b)"  # but not as in "files that we publish"
)
# Anything that may bring in someone else's words: a lead-in, a question, a quoted sentence, markup or an address.
_MAY_QUOTE = re.compile(r"""[:：](?:\s|$|//)|[?？]|\s["“][^"”]{30}|```|~~~|^[#+@<>|"“]|\b(?:says?|said|wrote)\b""")
_LABEL = re.compile(r"(?i)^(?:note|important|remember): ")
_EVERYWHERE = re.compile(rf"(?i)\b{_ALL_PROJECTS}\b")
_NEVER = re.compile(r"\b(never|don't|do not)\b")
_MARKERS = re.compile(rf"({_NEVER.pattern}|\b(always|ever|from now on|going forward)) ?")


def analyze(store: Store, job: Job) -> Json:
    """An analyzer's reply: the standing rules in people's messages and in the team's notes."""
    facts, new = [], set(job.new)
    for number, passage in job.passages.items():
        if passage.key in new and (passage.speaker == "document" or _is_plainly_typed(store, passage)):
            topic = "team notes" if passage.speaker == "document" else "preferences"
            for quotes in _rules_in(passage.text):
                evidence = [{"passage": number, "quote": quote} for quote in quotes]
                facts.append({"text": " ".join(quotes), "kind": "rule", "topic": topic, "evidence": evidence})
    return {"facts": facts}


def organize(facts: dict[int, Fact], first: int) -> Json:
    """An organizer's reply: a rule's reverse supersedes it, and a repeat is a duplicate."""
    decisions, latest = [], dict[str, int]()
    for number, fact in facts.items():
        earlier = latest.get(_subject(fact))
        reverses = earlier is not None and _forbids(fact) != _forbids(facts[earlier])
        if earlier and number >= first:
            action = "supersede" if reverses else "duplicate"
            decisions.append({"proposal": number, "action": action, "targets": [earlier]})
        if reverses or not earlier:
            latest[_subject(fact)] = number
    notes = [{"name": name, "description": about, "links": [], "facts": []} for name, about in _NOTES.items()]
    return {"notes": notes, "decisions": decisions}


def comparable(facts: list[Fact]) -> list[Fact]:
    """Those that share their subject with another, since `organize` can decide about no others."""
    subjects = Counter(map(_subject, facts))
    return [fact for fact in facts if subjects[_subject(fact)] > 1]


def holds_everywhere(fact: Fact) -> bool:
    return Flag.RULE in fact.flags and not is_user_key(fact.project) and bool(_EVERYWHERE.search(fact.text))


def _is_plainly_typed(store: Store, passage: Passage) -> bool:
    """A person's short message of one line, with no sign of pasting, and not the tail of a long one."""
    text = passage.text.strip()
    if passage.speaker != "person" or len(text) > LONGEST_MESSAGE or "\n" in text:
        return False
    before = store.archive.before(passage, 1)
    is_tail = any(one.speaker == "person" and one.time == passage.time and len(one.text) > 1000 for one in before)
    return not is_tail and not _MAY_QUOTE.search(_LABEL.sub("", text))


def _rules_in(text: str) -> Iterator[list[str]]:
    """Each rule's sentence, with the next if that gives the reason or says what to do instead."""
    for line in re.sub(r"(?s)(```|~~~).*?(\1|\Z)", "", text).splitlines():
        said = [sentence.strip(" -*") for sentence in sentences(line)]
        for sentence, following in zip(said, [*said[1:], ""], strict=True):
            if _is_rule(sentence):
                explains = following and len(following) <= LONGEST_REASON and not _RULE.search(following)
                yield [sentence, following] if explains and _shares_subject(sentence, following) else [sentence]


def _is_rule(sentence: str) -> bool:
    is_whole = len(words(sentence)) > 1 and len(sentence) <= LONGEST_RULE and not sentence.endswith(":")
    return is_whole and bool(_RULE.search(sentence)) and not _NEEDS_ITS_MOMENT.search(sentence)


def _shares_subject(rule: str, following: str) -> bool:
    points_back = re.match(r"(?i)(it|they|that|otherwise|instead|because)\b", following) or "instead" in following
    return bool(points_back or set(words(rule)) & set(words(following)))


def _subject(fact: Fact) -> str:
    """The same for a rule, its repetition and its reverse."""
    return _MARKERS.sub("", gist(fact.text)) if Flag.RULE in fact.flags else gist(fact.text)


def _forbids(fact: Fact) -> bool:
    return bool(_NEVER.search(gist(fact.text)))
