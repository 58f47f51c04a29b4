"""Train and test through the contest's five methods. See docs/contest.md."""

from pyrec.contest.evaluation import EvaluationResult, evaluate
from pyrec.contest.protocols import Environment, Policy
from pyrec.contest.training import TrainingResult, train

__all__ = ["Environment", "EvaluationResult", "Policy", "TrainingResult", "evaluate", "train"]
