"""Code's check that a line for every end user holds no word of one user's, and does not rest on what users said."""

import re
from functools import cached_property

from ..core.evidence import Rejected
from ..core.evidence.outside import word_pairs
from ..core.text import STOP_WORDS, stem_of
from ..core.types import Fact, Passage
from ..core.users import BACKERS
from ..memory.store import Store

CROWD = 50  # users whose latest chats show which words are usual
_TOKEN = re.compile(r"\w+(?:[@.'-]\w+)*")
_OPENER = re.compile(r"(?m)(?:^|[.!?] )\W*\w")
_FIELD = re.compile(r"""["']([^\W\d]+)["']:""")
_PLACEHOLDER = re.compile(r"<[\w-]+>")


class Chats:
    """The words in one user's sessions."""

    def __init__(self, turns: list[Passage]) -> None:
        calls = [turn for turn in turns if turn.call]
        system = [turn.text for turn in turns if turn.speaker == "system"]
        self.said = [f"{turn.text}\nby {turn.name}" for turn in turns if _is_the_users(turn)]
        self.work = [*system, *(call.text for call in calls if call.ok is False)]
        fields = [name for call in calls for name in (call.name, *_FIELD.findall(call.text))]
        self.job = set(map(_key, _tokens(*system, *fields)))
        replies = [turn.text for turn in turns if turn.speaker == "agent"]
        given = _tokens(*self.said, *system, *(call.text for call in calls))
        self.given = set(map(_key, given))
        self.plain = {_key(word) for word in given | _tokens(*replies) if not is_value(word)}


def is_value(word: str) -> bool:
    """Return True for what looks like a name, a number, an id or an address."""
    return word.istitle() or bool(re.search(r"[\d@]", word))


def without_openers(text: str) -> str:
    """Return a text in which no word has a capital just because it opens a sentence."""
    return _OPENER.sub(lambda opener: opener[0].lower(), text)


def _is_the_users(turn: Passage) -> bool:
    return turn.speaker in ("person", "relay") or (turn.speaker == "outcome" and not turn.trusted)


def _tokens(*texts: str) -> set[str]:
    return {token.removesuffix("'s") for text in texts for token in _TOKEN.findall(without_openers(text))}


def _key(word: str) -> str:
    return stem_of(word.casefold()) if word.isalpha() else word.casefold()


class Privacy:
    """Checks the lines of one run against the chats in its store."""

    def __init__(self, store: Store) -> None:
        self.archive = store.archive

    @cached_property
    def crowd(self) -> dict[str, Chats]:
        return {turns[0].project: Chats(turns) for turns in self.archive.latest_of_users(CROWD)}

    def _behind(self, fact: Fact) -> Chats:
        cited = {one.source: one for one in self.archive.passages(one.key for one in fact.evidence)}
        return Chats([turn for passage in cited.values() for turn in self.archive.session(passage)])

    def check(self, text: str, backing: list[Fact]) -> None:
        """Raise Rejected unless the text may be shown to everyone. `backing` has one fact for each user.

        A word from their chats must be in three users' system prompts or fields, or be no value in the chats of as
        many users as back the line, up to three.
        """
        if not all(any(one.speaker not in ("person", "agent", "relay") for one in fact.evidence) for fact in backing):
            raise Rejected("it must cite a call, or feedback on the agent's work")
        backers, pairs = {fact.project: self._behind(fact) for fact in backing}, word_pairs([text])
        for user in backers.values():
            if len(pairs & word_pairs(user.said) - word_pairs(user.work)) >= max(2, len(pairs) / 3):
                raise Rejected("it repeats what the user said")
        users = (self.crowd | backers).values()
        for word in sorted(set(_TOKEN.findall(_PLACEHOLDER.sub(" ", text)))):
            key = _key(word.removesuffix("'s"))
            is_given = word.casefold() not in STOP_WORDS and any(key in user.given for user in backers.values())
            is_jobs = sum(key in user.job for user in users) >= BACKERS
            is_usual = sum(key in user.plain for user in users) >= min(BACKERS, len(backers))
            if is_given and not is_jobs and not is_usual:
                raise Rejected(f"{word} is particular to one user; write a <placeholder>, or leave it out")
