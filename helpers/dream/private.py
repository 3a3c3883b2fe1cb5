"""Code's check that a line for every end user holds no value of one user's, and does not rest on what users said."""

import re

from ..core.evidence import Rejected
from ..core.evidence.outside import word_pairs
from ..core.markup import CODE
from ..core.text import sentences
from ..core.types import Fact, Passage
from ..core.users import BACKERS
from ..memory.store import Store

_TOKEN = re.compile(r"\w+(?:[@.'-]\w+)*")
_FIELD = re.compile(r"""["']([^\W\d]+)["']:""")
_PLACEHOLDER = re.compile(r"<[\w-]+>")


class Chats:
    """The words in the sessions that one user's fact cites."""

    def __init__(self, store: Store, fact: Fact) -> None:
        cited = {one.source: one for one in store.archive.passages(one.key for one in fact.evidence)}
        turns = [turn for passage in cited.values() for turn in store.archive.session(passage)]
        calls = [turn for turn in turns if turn.call]
        system = [turn.text for turn in turns if turn.speaker == "system"]
        self.said = [f"{turn.text}\n{turn.name}" for turn in turns if _is_the_users(turn)]
        self.work = [*system, *(call.text for call in calls if call.ok is False)]
        self.said_words, self.data = _tokens(self.said), _tokens([call.text for call in calls])
        fields = [name for call in calls for name in (call.name, *_FIELD.findall(call.text))]
        self.public = {word.lower() for word in _tokens([*system, *fields])}  # the job's own words


def _is_the_users(turn: Passage) -> bool:
    return turn.speaker in ("person", "relay") or (turn.speaker == "outcome" and not turn.trusted)


def _tokens(texts: list[str]) -> set[str]:
    return {token.removesuffix("'s") for text in texts for token in _TOKEN.findall(text)}


def check_is_general(store: Store, text: str, backing: list[Fact]) -> None:
    """Raise Rejected unless the text may be shown to everyone. `backing` has one fact for each user."""
    if not all(any(one.speaker not in ("person", "agent", "relay") for one in fact.evidence) for fact in backing):
        raise Rejected("it must cite a call, or feedback on the agent's work")
    users, pairs = [Chats(store, fact) for fact in backing], word_pairs([text])
    for user in users:
        if len(pairs & word_pairs(user.said) - word_pairs(user.work)) >= max(2, len(pairs) / 3):
            raise Rejected("it repeats what the user said")
    text = _PLACEHOLDER.sub(" ", text)
    code = _tokens([span for _, span in CODE.findall(text)])
    openers = {word for sentence in sentences(text) for word in _TOKEN.findall(sentence)[:1] if word.istitle()}
    for word in sorted(_tokens([text])):
        is_value = bool(re.search(r"[\d@]", word)) or word.istitle()
        if (is_value or word in code or not word.islower()) and _is_private(word, users, is_value, word in openers):
            raise Rejected(f"{word} is particular to one user; write a <placeholder>, or leave it out")


def _is_private(word: str, users: list[Chats], is_value: bool, opens_a_sentence: bool) -> bool:
    """Return True unless enough users' chats have the word as part of the job, or none has it at all."""
    holders = [user for user in users if word in user.data or (word in user.said_words and not opens_a_sentence)]
    named = [user for user in users if word.lower() in user.public]
    enough = min(BACKERS, len(users))
    if len(named) >= enough or not (holders or named):
        return False
    # A code that many users' records hold, such as a status, is the job's. A name or an amount never is.
    return is_value or len(holders) < enough or any(word in user.said_words for user in users)
