"""What the notebooks display: each phase of a run, what a reader gets from the store, and the morning report."""

# ruff: noqa: F401
from .report import morning
from .results import answer, backtest, checks, context, each, evidence, page, payback, reflection, size
from .results import score_table as scores
from .run import (
    costs,
    decisions,
    failed,
    material,
    next_undo,
    outcome,
    plan,
    planted,
    progress,
    proposals,
    rejections,
    resolved,
    reviewed,
    step_name,
    verdicts,
    waiting,
)
from .view import box as text
from .view import diff, labelled, line, table
