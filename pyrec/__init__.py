"""An online recommender that lives inside a Python process."""

from _pyrec import simd_level

from pyrec.base.ids import Id
from pyrec.fit.report import RefitReport
from pyrec.recommender import Recommender

__all__ = ["Id", "Recommender", "RefitReport", "simd_level"]
