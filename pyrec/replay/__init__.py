"""How pyrec would have done on a log of clicks, beside simple baselines. See docs/replay.md."""

from pyrec.replay.comparison import ReplayResult, replay
from pyrec.replay.files import replay_files
from pyrec.replay.metrics import Metrics

__all__ = ["Metrics", "ReplayResult", "replay", "replay_files"]
