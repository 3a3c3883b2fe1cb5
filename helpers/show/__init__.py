"""What the notebooks display. Source text stays text: see `view`."""

from .diffs import diff
from .phases import costs, decisions, material, outcome, plan, planted, progress, proposals, resolved, verdicts, waiting
from .reading import answer, backtest, context, each, evidence, page, payback, reflection, scores, size
from .report import checks, morning
from .view import box as text
from .view import line, table
