"""List prices, and what a task is expected to cost or could cost at worst."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import UsageError
from ..core.text import decode
from ..core.types import Usage

BYTES_PER_TOKEN = 2.9
OUTPUT_BASE, OUTPUT_SHARE = 200, 0.1  # reply tokens: for any request, and for each token read. Thinking is left out
LONG_PROMPT = 100_000  # tokens
CACHE_WRITE = 1.25  # times the input rate


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    cache_read: float
    output: float
    long_prompt: float = 1  # past LONG_PROMPT, the whole request costs this many times as much


PRICES = {
    "claude-haiku-5-5": Rates(0.10, 0.01, 0.50, long_prompt=5),
    "claude-haiku-4-5": Rates(1, 0.10, 5),
    "claude-sonnet-5-6": Rates(2, 0.10, 10),
    "claude-sonnet-5-5": Rates(2, 0.10, 10),
    "claude-sonnet-5": Rates(2, 0.20, 10),
    "claude-sonnet-4-6": Rates(3, 0.30, 15),
    "claude-sonnet-4-5": Rates(3, 0.30, 15),
    "claude-opus-5-6": Rates(4, 0.20, 20),
    "claude-opus-5-5": Rates(4, 0.20, 20),
    "claude-opus-5": Rates(5, 0.50, 25),
    "claude-opus-4-8": Rates(5, 0.50, 25),
    "claude-opus-4-7": Rates(5, 0.50, 25),
    "claude-opus-4-6": Rates(5, 0.50, 25),
    "claude-opus-4-5": Rates(5, 0.50, 25),
    "claude-fable-5-2": Rates(8, 0.80, 40),
    "claude-fable-5-1": Rates(10, 0.25, 50),
    "claude-fable-5": Rates(10, 1, 50),
    "claude-mythos-5-1": Rates(10, 0.25, 50),
    "claude-mythos-5": Rates(10, 1, 50),
}
_own_prices: dict[str, Rates] = {}  # from COOKBOOK_PRICES
_MODEL = re.compile(r"claude-[a-z]+(?:[-.]\d{1,2}(?!\d))+")  # stops before a snapshot's date


class NoPrice(UsageError):
    """A model has no price, so no budget could hold."""


def use_prices(setting: str) -> None:
    """Take COOKBOOK_PRICES, in place of any earlier value: a JSON object, or the path of a file that holds one."""
    _own_prices.clear()
    if not setting:
        return
    try:
        text = setting if setting.lstrip().startswith("{") else decode(Path(setting).expanduser().read_bytes())
        _own_prices.update({model: _own_rates(entry) for model, entry in json.loads(text).items()})
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        example = '{"my-model": {"input": 3, "output": 15}, "my-deployment": "claude-haiku-5-5"}'
        raise UsageError(f"COOKBOOK_PRICES could not be read ({error}); write it like {example}") from error


def _own_rates(entry: Any) -> Rates:
    if isinstance(entry, str):
        return PRICES[family(entry)]
    found = Rates(float(entry["input"]), float(entry.get("cache_read", entry["input"])), float(entry["output"]))
    if not all(0 <= rate < math.inf for rate in found):
        raise ValueError("a rate must be 0 or more")
    return found


def family(model: str) -> str:
    """Anthropic's name for a model, out of a provider's: `us.anthropic.claude-haiku-4-5-20251001-v1:0`."""
    found = _MODEL.search(model.lower())
    return found[0].replace(".", "-") if found else model


def rates(model: str) -> Rates:
    found = _own_prices.get(model) or _own_prices.get(family(model)) or PRICES.get(family(model))
    if not found:
        raise NoPrice(f"no list price for {model}, so the budget could not hold; give it one in COOKBOOK_PRICES")
    return found


def price(model: str, tokens_in: float, tokens_out: float, cache_read: float = 0, cache_write: float = 0) -> float:
    """The list price of one request."""
    rate = rates(model)
    reading = (tokens_in + CACHE_WRITE * cache_write) * rate.input + cache_read * rate.cache_read
    dollars = (reading + tokens_out * rate.output) / 1e6
    return dollars * rate.long_prompt if tokens_in + cache_read + cache_write > LONG_PROMPT else dollars


def tokens(size: float) -> int:
    return round(size / BYTES_PER_TOKEN)


def expected(model: str, size: float) -> float:
    """The likely price of a request of `size` bytes."""
    return price(model, tokens(size), OUTPUT_BASE + tokens(size) * OUTPUT_SHARE)


def cost_of(threads: Iterable[Usage]) -> float:
    return sum(thread.cost_usd for thread in threads)


def metered(role: str, model: str, usage: Any, about: str = "", discount: float = 1.0) -> Usage:
    """The `usage` of one Messages reply, priced."""
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    cost = discount * price(model, usage.input_tokens, usage.output_tokens, read, written)
    return Usage(role, model, usage.input_tokens + read + written, usage.output_tokens, cost, cost, about)
