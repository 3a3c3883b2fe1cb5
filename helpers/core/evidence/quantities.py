"""Numbers read as values, with their sign, scale, unit and currency."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import product

from ..text import CJK
from .units import CURRENCIES, SCALES, Unit, units

ONE = Decimal(1)
CLOSE = Decimal("0.05")  # how far a figure may move when it is both converted and rounded
LONGEST_NUMBER = 24  # more digits than this are an identifier

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS = {
    **{word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{sign: n for n, sign in enumerate("零一二三四五六七八九十")},
    **{"两": 2, "single": 1, "once": 1, "twice": 2, "dozen": 12, "hundred": 100},
}
_DIGITS = r"\d{1,3}(?: \d{3})+,\d\d?(?!\d)|\d+(?:[.,]\d+|['_]\d{3}(?!\d))*|(?<![\w.])\.\d+"
_SPELLED = rf"\b(?:(?:{_TENS.replace(' ', '|')})-)?(?:{'|'.join(filter(str.isascii, _WORDS))})\b"
_NUMBER = re.compile(rf"(?i){_DIGITS}|{_SPELLED}|[零一二两三四五六七八九十]")
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")  # India groups by two
_WITH_COMMA = re.compile(r"\d+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_BEFORE = re.compile(r"(?P<minus>(?<![\w)%/-])-)?(?P<currency>\b[A-Z]{3}|[A-Z]{0,2}[$€£¥₹₩₪₫₱])? ?\(?$")
_WORD_AFTER = re.compile(rf"(?:\)?[ -]?|\. (?=[$€£]))([%$€£¥₹₩]|°?[^\W\d_{CJK}]+|[{CJK}]+)")
_HEDGE = re.compile(r"(?i)(?:[~≈]|\b(?:about|around|roughly|approximately|nearly|almost)) ?\W?$")
_RANGE = re.compile(r" ?(?:-|to|and|or) ?[$€£¥]?")
_DECLARED = re.compile(
    r"(?i)(?<![\d.,] )\b(thousand|[mb]illion)(?:s\b|(?=\)))|\bin (thousand|[mb]illion)"
    r"|(?:[$€£]|\b(?:usd|eur|gbp|chf)) ?(k|mm?|mn|bn)\b|\b(mio|mrd)\b(?<!\d ...)|(?<![\d,.])(000)s?\b"
)


class Sign(Enum):
    PLUS = "plus"
    MINUS = "minus"
    BRACKETS = "brackets"  # an accountant's minus, or only an aside


@dataclass(frozen=True)
class Reading:
    """One thing that a number may mean. `digits` keeps the decimal places that were written."""

    digits: Decimal
    scale: Decimal = ONE
    unit: Unit | None = None


@dataclass(frozen=True)
class Quantity:
    """A number in a text. It has several readings where its spelling is ambiguous, as "5m" and "1.200" are."""

    number: str
    written: str  # with its sign, currency, scale and unit
    start: int
    end: int  # of the number itself
    readings: tuple[Reading, ...]
    sign: Sign
    is_hedged: bool

    @property
    def is_bare(self) -> bool:
        return all(reading.unit is None and reading.scale == ONE for reading in self.readings)

    @property
    def is_spelled(self) -> bool:
        return not self.number[-1].isdigit()


@lru_cache(maxsize=4096)
def quantities(text: str) -> list[Quantity]:
    """Every number in a normalised text, in digits or in words."""
    found = [_quantity(text, match) for match in _NUMBER.finditer(text)]
    for at in reversed(range(len(found) - 1)):
        first, second = found[at : at + 2]
        if _RANGE.fullmatch(text, first.end, second.start):  # "5 to 7 million" gives both their scale
            shared = [replace(b, digits=a.digits) for a, b in product(first.readings, second.readings)]
            found[at] = replace(first, readings=tuple(dict.fromkeys([*first.readings, *shared])))
    return found


def _quantity(text: str, match: re.Match[str]) -> Quantity:
    start, end = match.span()
    before = _BEFORE.search(text, max(0, start - 8), start)
    assert before  # every part of the pattern is optional
    currency = _currency(before["currency"] or "")
    meanings, last = _meanings(text, end, currency)
    sign = Sign.PLUS
    if before["minus"] and not before[0].startswith("- "):  # which starts a list item
        sign = Sign.MINUS
    elif re.search(r"\(\W{0,2}$", text[max(0, start - 3) : start]) and ")" in text[end : last + 1]:
        sign = Sign.BRACKETS
    readings = tuple(Reading(digits, *meaning) for digits, meaning in product(_values(match[0]), meanings))
    first = before.start() if currency or sign is Sign.MINUS else start
    is_hedged = bool(_HEDGE.search(text, max(0, start - 20), start))
    return Quantity(match[0], text[first:last], start, end, readings, sign, is_hedged)


def _currency(sign: str) -> set[Unit]:
    return CURRENCIES.get(sign) or CURRENCIES.get(sign[-1:], set())


@lru_cache(maxsize=4096)
def _values(number: str) -> list[Decimal]:
    """What the number is worth, read the English way or with a decimal comma. A version such as 1.2.3 has no value."""
    if not number[-1].isdigit():
        return [Decimal(sum(_WORDS.get(word, 0) for word in number.casefold().split("-")))]
    if len(number) > LONGEST_NUMBER:
        return []
    number = re.sub("['_ ]", "", number)
    values = []
    if _WITH_POINT.fullmatch(number):
        values.append(Decimal(number.replace(",", "")))
    if _WITH_COMMA.fullmatch(number):
        values.append(Decimal(number.replace(".", "").replace(",", ".")))
    return values if "." in number else values[:1]  # "1,200" is far more often English


def _meanings(text: str, at: int, currency: set[Unit]) -> tuple[list[tuple[Decimal, Unit | None]], int]:
    """Each scale and unit that the words after a number may give it, and where those words end."""
    scale_word, after_scale = _known_word(text, at, SCALES)
    scale = SCALES.get(scale_word, ONE)
    if currency:
        return [(scale, unit) for unit in currency], after_scale
    named, end = _unit(text, at)
    meanings: list[tuple[Decimal, Unit | None]] = [(ONE, unit) for unit in named]
    if scale_word:
        named, end = _unit(text, after_scale)
        meanings += [(scale, unit) for unit in named] or [(scale, None)]
    return meanings or [(ONE, None)], end


def _unit(text: str, at: int) -> tuple[set[Unit], int]:
    word, end = _known_word(text, at, units())
    if word:
        return units()[word], end
    found = _WORD_AFTER.match(text, at)
    # In a row such as "$ 695 $ 432", the sign belongs to the next number.
    if found and found[1] in CURRENCIES and not re.match(r" ?[(\d-]", text[found.end() : found.end() + 2]):
        return CURRENCIES[found[1]], found.end()
    return set(), at


def _known_word(text: str, at: int, table: Mapping[str, object]) -> tuple[str, int]:
    """The table's word that comes next and its end, or nothing. Chinese has no space to end a word."""
    if found := _WORD_AFTER.match(text, at):
        word = found[1].lower()
        for candidate in [word[:3], word[:2], word[:1]] if re.match(f"[{CJK}]", word) else [word]:
            if candidate in table:
                return candidate, found.start(1) + len(candidate)
    return "", at


def declared(text: str) -> tuple[set[Decimal], set[Unit]]:
    """The scales and currencies that a text gives to its bare numbers, as "$ in millions" does."""
    words = [found[found.lastindex or 0].lower() for found in _DECLARED.finditer(text)]
    signs = re.findall(r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD)\b", text)
    return {SCALES.get(word, Decimal(1000)) for word in words}, set().union(*map(_currency, set(signs)))


def agrees(claim: Quantity, source: Quantity, scaled: Iterable[Decimal] = (), money: Collection[Unit] = ()) -> bool:
    """Whether the claim gives the source's value, exactly or correctly rounded, under the `declared` units."""
    if claim.sign is not source.sign and Sign.BRACKETS not in (claim.sign, source.sign):
        return False
    if not claim.readings or not source.readings:
        return f"{source.number}.".startswith(f"{claim.number}.") or claim.number in source.number.split(",")
    readings = list(source.readings)
    for reading in source.readings:
        if reading.scale == ONE and (not reading.unit or reading.unit.is_money):
            readings += [replace(reading, scale=scale) for scale in scaled]
    for ours, theirs in product(claim.readings, readings):
        other_money = money and not theirs.unit and ours.unit and ours.unit.is_money and ours.unit not in money
        if not other_money and _same(ours, theirs, claim.is_hedged):
            return True
    return False


def _same(claim: Reading, source: Reading, is_hedged: bool) -> bool:
    value = source.digits * source.scale / claim.scale
    is_measure = claim.scale != ONE or (claim.unit and claim.unit.is_money)
    if claim.unit and source.unit:
        if claim.unit.kind != source.unit.kind:
            return False
        value = value * source.unit.size / claim.unit.size
        if claim.unit != source.unit and abs(claim.digits - value) > value * CLOSE:
            return False
    elif not is_measure and not is_hedged:  # a port, a count or a version, where 3.1 is not 3.10
        places = {_last_place(claim.digits), _last_place(source.digits)}
        return claim.digits == value and (len(places) == 1 or ONE in places or bool(claim.unit or source.unit))
    return rounds_to(value, claim.digits.normalize() if is_hedged else claim.digits)


def rounds_to(value: Decimal, written: Decimal) -> bool:
    """Whether a value, rounded to the last place that was written, gives the written number."""
    return abs(written - value) <= _last_place(written) / 2


def _last_place(number: Decimal) -> Decimal:
    return ONE.scaleb(int(number.as_tuple().exponent))
