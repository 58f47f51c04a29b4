"""Draw readers' tastes, and set each one's bar so that random slates are clicked at the world's rate."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import unit_rows
from pyrec.sim.items import HiddenItems
from pyrec.sim.reader import Profile
from pyrec.sim.warps import Matrix
from pyrec.sim.worlds import World

SLATE_SIZE = 5
_HISTORY_LENGTH = 3
_QUIRK = 0.45  # weight in a taste of a random item, which a history does not give away
_BLOCK_READERS = 50
_SAMPLE_ITEMS = 16_384  # readers are calibrated on a sample, so their cost does not grow with the catalogue
_EXACT_BEST, _STRIDE = 256, 64
_UTILITY_GRID = np.linspace(-30, 30, 601)


def draw_profiles(
    items: HiddenItems, world: World, histories: Sequence[Sequence[int] | None], rng: np.random.Generator
) -> list[Profile]:
    """Tastes follow from a history that is given. Where it is None, the history follows from the tastes."""
    click_curve = _click_curve(world)
    n_items = len(items.traits)
    profiles = []
    for start in range(0, len(histories), _BLOCK_READERS):
        block = histories[start : start + _BLOCK_READERS]
        tastes = np.stack([_draw_tastes(items.traits, history or [], world.tastes, rng) for history in block])
        sample = rng.choice(n_items, min(n_items, _SAMPLE_ITEMS), replace=False)
        matches = (np.concatenate(tastes) @ items.traits[sample].T).reshape(len(block), world.tastes, -1)
        gains = world.sharpness / np.maximum(matches.std(axis=2).mean(axis=1), 1e-3)
        worth = gains[:, None] * matches.max(axis=1) + items.appeal[sample]
        bars = _calibrate_bars(worth, click_curve, world.random_click_rate)
        for reader, history in enumerate(block):
            if history is None:
                chance = np.interp(worth[reader] - bars[reader], _UTILITY_GRID, click_curve) + 1e-12
                size = min(_HISTORY_LENGTH, len(sample))
                history = rng.choice(sample, size, replace=False, p=chance / chance.sum()).tolist()
            profiles.append(Profile(tastes[reader], float(gains[reader]), float(bars[reader]), history))
    return profiles


def _draw_tastes(traits: Matrix, history: Sequence[int], n_tastes: int, rng: np.random.Generator) -> Matrix:
    """Each taste centres on a group of the history's items, or on a random item once those run out."""
    centres, quirks = traits[rng.integers(len(traits), size=(2, n_tastes))]
    if history:
        clicked = traits[list(history)]
        leaders = [0]
        while len(leaders) < min(n_tastes, len(clicked)):
            leaders.append(int((clicked @ clicked[leaders].T).max(axis=1).argmin()))
        group = (clicked @ clicked[leaders].T).argmax(axis=1)
        for taste in np.unique(group):
            centres[taste] = clicked[group == taste].sum(axis=0)
    return unit_rows(unit_rows(centres) + _QUIRK * quirks)


def _click_curve(world: World) -> NDArray[np.float64]:
    """For each utility of the grid, the chance of a click on such an item in a random slot among hopeless ones."""

    def chance(utility: float, slot: int) -> float:
        return world.choice.probabilities([utility if at == slot else -math.inf for at in range(SLATE_SIZE)])[slot]

    return np.array([[chance(utility, slot) for slot in range(SLATE_SIZE)] for utility in _UTILITY_GRID]).mean(axis=1)


def _calibrate_bars(worth: Matrix, click_curve: NDArray[np.float64], slate_click_rate: float) -> NDArray[np.float64]:
    """Bisect for each reader's bar. Good items are rare, so two seldom share a random slate and compete."""
    item_click_rate = 1 - (1 - slate_click_rate) ** (1 / SLATE_SIZE)
    n_items = worth.shape[1]
    # The best items earn most clicks and count one by one; the rest count in runs, each by its middle item.
    edges = np.r_[np.arange(min(_EXACT_BEST, n_items)), np.arange(_EXACT_BEST, n_items, _STRIDE), n_items]
    ranked = np.sort(worth, axis=1)[:, ::-1][:, (edges[:-1] + edges[1:]) // 2]
    weights = np.diff(edges) / n_items
    low, high = ranked[:, -1] + _UTILITY_GRID[0], ranked[:, 0] + _UTILITY_GRID[-1]
    for _ in range(16):
        bars = (low + high) / 2
        too_low = np.interp(ranked - bars[:, None], _UTILITY_GRID, click_curve) @ weights > item_click_rate
        low, high = np.where(too_low, bars, low), np.where(too_low, high, bars)
    return (low + high) / 2
