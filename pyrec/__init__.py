"""An online recommender that lives inside a Python process."""

from _pyrec import simd_level

from pyrec.recommender import Recommender

__all__ = ["Recommender", "simd_level"]
