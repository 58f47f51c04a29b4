"""An online recommender that lives inside a Python process."""

from _pyrec import simd_level

from pyrec.fit.report import RefitReport
from pyrec.recommender import Recommender

__all__ = ["Recommender", "RefitReport", "simd_level"]
