"""The notebooks' charts. Each is a picture on white, which reads on a dark page too."""

import base64
import io
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.text import shorten
from ..core.types import Usage
from ..dream.backtest import Backtest
from .view import View, plain

STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
MOST_BARS = 16


@rc_context(STYLE)
def cost_of_threads(threads: Sequence[Usage], title: str) -> View:
    top = sorted(threads, key=lambda thread: thread.list_usd)[-MOST_BARS:]
    figure = Figure((9, 1.2 + 0.27 * len(top)), layout="constrained")
    axes = figure.subplots()
    for role in dict.fromkeys(thread.role for thread in threads):
        bars = {at: 100 * thread.list_usd for at, thread in enumerate(top) if thread.role == role}
        if bars:
            axes.barh(list(bars), list(bars.values()), label=role)
    axes.set_yticks(range(len(top)), [shorten(plain(thread.about or thread.role), 52) for thread in top])
    axes.set(xlabel="cents at list price", title=title)
    figure.legend(loc="outside lower center", ncols=4)
    return _picture(figure, title)


@rc_context(STYLE)
def repeats(backtest: Backtest) -> View:
    days = [night.day for night in backtest.nights]
    figure = Figure((8, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(days, list(accumulate(night.repeats for night in backtest.nights)), "C3.-", label="without memory")
    uncovered = accumulate(night.repeats - night.covered for night in backtest.nights)
    axes.plot(days, list(uncovered), "C0.-", label="with memory, if every remedy is heeded")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="days with sessions", ylabel="repeats so far", title="Mistakes that the agent made again")
    axes.legend()
    return _picture(figure, "Repeated mistakes, with and without memory")


@rc_context(STYLE)
def totals(lines: dict[str, tuple[float, float]]) -> View:
    """Each line is a cost up front and a cost for each question."""
    asked = range(1, 1001)
    figure = Figure((8, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, (first, each) in lines.items():
        axes.loglog(asked, [first + each * count for count in asked], label=name)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("${x:g}")
    axes.tick_params(which="minor", labelleft=False, labelbottom=False)
    axes.set(xlabel="questions asked", ylabel="dollars in all", title="The wiki pays where its line is below another")
    axes.legend()
    return _picture(figure, "Total cost by the number of questions")


def _picture(figure: Figure, description: str) -> View:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100, facecolor="white")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return View(f'<img src="{source}" alt="{description}" style="max-width:100%">', f"[Chart: {description}]")
