"""Checks an answer's figures. Each is quoted, or is the result of an equation of ones that are."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from ..core.evidence.literals import number_faults, prose_of
from ..core.evidence.quantities import ONE, Quantity, Sign, agrees, declared, quantities, rounds_to
from ..core.evidence.quotes import YEAR
from ..core.evidence.units import Unit
from ..core.text import normalise
from ..core.types import Passage

UNPROVEN = "or show its working as an equation"
COUNTS = set(range(13))  # such a number may be the answer's own count, or the number of a list's item
CONVERSIONS = {4, 7, 12, 24, 52, 60, 100, 360, 365, 1000, 10**6}

_OPERATIONS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SIGNS = {"×": "*", "·": "*", " x ": "*", "÷": "/", "^": "**", "≈": "=", "~": "", "[": "(", "]": ")"}
_EQUATION = re.compile(r"(?:#\d+#|[-+*/() ])+(?:=(?:#\d+#|[-+*/() ])+)+")  # each figure is a #number#


def figure_faults(answer: str, cited: list[tuple[Passage, str]], question: str, in_digits: str = "") -> list[str]:
    """Return why an answer's figures cannot be trusted, in words that a model can repair it from.

    `in_digits` is a second model's copy of the quoted sentences, with their numbers in digits.
    """
    prose = prose_of(_without_markdown(answer), [passage for passage, _ in cited])
    figures = [one for one in quantities(prose) if not one.is_spelled and not YEAR.fullmatch(one.written)]
    asked = quantities(normalise(question))
    unproven = {
        figure: fault
        for figure, fault in number_faults(prose, cited, in_digits).items()
        if not _is_count(figure) and not any(agrees(figure, given) for given in asked)
    }
    if reworded := _in_other_words(prose, cited):
        return [f"“{reworded}” is not quoted; write it in digits"]
    scales, money = declared(" ".join(passage.text for passage, _ in cited))
    scales.add(ONE)
    results: list[Quantity] = []
    for steps, result in _equations(prose, figures):
        operands = _named(steps[0], figures)
        unproven = {f: fault for f, fault in unproven.items() if f not in operands or not _is_conversion(f)}
        values = _values(steps[0], figures)
        if not values or any(one in unproven and not _restates(one, results, scales) for one in operands):
            continue  # the result is left unproven
        if not _follows(result, values, operands, scales):
            written = re.sub(r"#(\d+)#", lambda mark: figures[int(mark[1])].number, steps[0])
            return [f"{written} is {float(values[0]):,.10g}, not {result.written}"]
        results.append(result)
        for middle in _named(" ".join(steps[1:]), figures):  # the result is right, however it was reached
            unproven.pop(middle, None)
    return [
        f"{fault}, {UNPROVEN}"
        for figure, fault in unproven.items()
        if _is_other_money(figure, money) or not _restates(figure, results, scales)
    ]


def _in_other_words(prose: str, cited: list[tuple[Passage, str]]) -> str:
    """Return a measure that the answer spells out and the passages do not, since code can check only digits."""
    held = _spelled(normalise(" ; ".join(passage.text for passage, _ in cited)))
    return next((last.written for run, last in _spelled(prose).items() if not last.is_bare and run not in held), "")


def _spelled(text: str) -> dict[tuple[str, Decimal], Quantity]:
    """Return the last number of each run such as "one hundred twenty", by the run's words and its scale."""
    runs: list[list[Quantity]] = []
    for one in quantities(text):
        if runs and one.is_spelled and text[runs[-1][-1].end : one.start] in (" ", "-", " and "):
            runs[-1].append(one)
        elif one.is_spelled and one.number.isascii():
            runs.append([one])
    return {(" ".join(one.number.lower() for one in run), run[-1].readings[0].scale): run[-1] for run in runs}


def _without_markdown(answer: str) -> str:
    """Bold type is no power, a list's dash is no minus, and an equation in backticks is still an equation."""
    answer = re.sub(r"\*\*|`([^`]*\d ?[=≈][^`]*)`", r"\1", answer)
    return re.sub(r"(?m)^\s*(?:[-*] )?", " ; ", answer)


def _is_count(figure: Quantity) -> bool:
    return figure.is_bare and any(reading.digits in COUNTS for reading in figure.readings)


def _is_conversion(figure: Quantity) -> bool:
    """Whether it may be an operand with no source, as in "× 12 months" or "× 100%"."""
    is_plain = all(not reading.unit or not reading.unit.is_money for reading in figure.readings)
    return is_plain and any(reading.digits in CONVERSIONS for reading in figure.readings)


def _is_other_money(figure: Quantity, money: set[Unit]) -> bool:
    currencies = {reading.unit for reading in figure.readings if reading.unit and reading.unit.is_money}
    return bool(currencies and money) and currencies.isdisjoint(money)


def _follows(result: Quantity, values: list[Decimal], operands: list[Quantity], scales: set[Decimal]) -> bool:
    """Whether the result is one of an equation's values. A share may still need its factor of 100."""
    if _is_percent(result):
        is_in_percent = any(_is_percent(one) or one.number == "100" for one in operands)
        values = [100 * value for value in values] + (values if is_in_percent else [])
    scales = scales | {reading.scale for one in operands for reading in one.readings}
    return any(_gives(result, value, scales) for value in values)


def _restates(figure: Quantity, results: list[Quantity], scales: set[Decimal]) -> bool:
    """Whether it gives a result again. "Fell by 5" may restate -5."""
    signed = [(-1 if result.sign is Sign.MINUS else 1, result) for result in results]
    return any(_gives(figure, sign * value, scales) for sign, result in signed for value in _worths(result))


def _equations(prose: str, figures: list[Quantity]) -> Iterator[tuple[list[str], Quantity]]:
    """Each chain such as "a - b = c": the steps before its result, and the result."""
    marked = prose.replace("#", " ")
    for number, figure in reversed(list(enumerate(figures))):
        start = figure.start - figure.written.index(figure.number)
        minus = "-" if figure.sign is Sign.MINUS else ""
        opened, closed = (bracket if bracket in figure.written else "" for bracket in "()")  # as in "$(5) million"
        marked = f"{marked[:start]}{minus}{opened}#{number}#{closed}{marked[start + len(figure.written) :]}"
    for sign, plain in _SIGNS.items():
        marked = marked.replace(sign, plain)
    for equation in _EQUATION.findall(marked):
        *steps, last = equation.split("=")
        steps = [step for step in map(_balanced, steps) if len(_named(step, figures)) > 1]
        if steps and _named(last, figures):
            yield steps, _named(last, figures)[0]


def _balanced(step: str) -> str:
    """Return what follows a bracket that the step does not close, as in "rose by 5 (12 - 7 = 5)"."""
    step = step.lstrip(") *")
    while step.count("(") > step.count(")"):
        step = step.partition("(")[2]
    return step.strip()


def _named(step: str, figures: list[Quantity]) -> list[Quantity]:
    return [figures[int(number)] for number in re.findall(r"#(\d+)#", step)]


def _values(step: str, figures: list[Quantity]) -> list[Decimal]:
    """A step's value with its figures as written, and at their full worth. Empty if it is not arithmetic."""
    values = []
    for way in (0, -1):
        names = {f"n{number}": _worths(figure)[way] for number, figure in enumerate(figures) if figure.readings}
        try:
            values.append(_evaluate(ast.parse(re.sub(r"#(\d+)#", r"n\1", step), mode="eval").body, names))
        except (SyntaxError, KeyError, ArithmeticError, RecursionError):
            return []
    return values


def _evaluate(node: ast.expr, names: dict[str, Decimal]) -> Decimal:
    match node:
        case ast.Name(name):
            return names[name]
        case ast.UnaryOp(sign, operand):
            return -_evaluate(operand, names) if isinstance(sign, ast.USub) else _evaluate(operand, names)
        case ast.BinOp(left, sign, right):
            return _OPERATIONS[type(sign)](_evaluate(left, names), _evaluate(right, names))
    raise SyntaxError


def _worths(figure: Quantity) -> list[Decimal]:
    """A figure's size as written and in full: 5 and 5,000,000 for "$5 million", 5 and 0.05 for "5%"."""
    if not figure.readings:
        return []
    reading = max(figure.readings, key=lambda reading: reading.scale)
    return [reading.digits, reading.digits / 100 if _is_percent(figure) else reading.digits * reading.scale]


def _is_percent(figure: Quantity) -> bool:
    return any(reading.unit and reading.unit.kind == "percent" for reading in figure.readings)


def _gives(figure: Quantity, value: Decimal, scales: set[Decimal]) -> bool:
    """Whether the figure is this value, correctly rounded. A fall may be written without its minus."""
    if figure.sign is Sign.MINUS and value > 0:
        return False
    for reading in figure.readings:
        if _is_percent(figure):
            factors = {ONE, ONE / reading.unit.size if reading.unit else ONE}  # basis points too
        else:
            factors = {scale / reading.scale for scale in scales}
        if any(rounds_to(abs(value) * factor, reading.digits) for factor in factors):
            return True
    return False
