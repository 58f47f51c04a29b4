"""Estimate the click rates of other policies from a log with chances. See docs/evaluate.md."""

from pyrec.evaluate.estimators import Estimate, Interval
from pyrec.evaluate.result import Evaluation
from pyrec.evaluate.study import evaluate, evaluate_files

__all__ = ["Estimate", "Evaluation", "Interval", "evaluate", "evaluate_files"]
