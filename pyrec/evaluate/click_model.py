"""A logit model of clicks, from an item's place, its recent click rate, and what pyrec and a policy make of it."""

import numpy as np

from pyrec.evaluate.slates import EMPTY, Floats, Picks, Slates

_STEPS = 200  # times that items' rates are renewed in a log
_MEMORY = 500  # an item's showings after which a click counts 1 / e
_PRIOR_CLICKS = 2
_LARGEST_LOGIT = 15
_MOST_CELLS = 500_000  # places that the fit reads; it has few parameters
_NEWTON_STEPS = 25


class ClickModel:
    """Items compete for one click, unless the log has about as many slates with several as independence gives.

    What it knows of an item comes from earlier slates alone. Its few coefficients are fitted on the whole log.
    `logged` and `picked` have the chance of a click at each place of the log's slates and of the policy's.
    """

    def __init__(self, slates: Slates, policy: Picks) -> None:
        self._slates, self._policy, self._competes = slates, policy, _has_rivalry(slates)
        features = self._features(Picks(slates.items, slates.scores))
        coefficients = self._fit(features)
        self.logged = self._chances(features, slates.shown, coefficients)
        self.picked = self._chances(self._features(policy), policy.items != EMPTY, coefficients)

    def _features(self, picks: Picks) -> Floats:
        """A score is -inf for an item that the reader has read, and NaN for one that pyrec does not know.

        The policy may know what pyrec does not, so it counts whether it picked the item, and how high.
        """
        scores = np.where(np.isfinite(picks.scores), picks.scores, 0).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        rates, barred = np.log(_recent_rates(self._slates, picks.items)), np.isneginf(picks.scores)
        chosen, depths = np.zeros(scores.shape), np.zeros(scores.shape)
        for place, column in enumerate(self._policy.items.T):
            same = picks.items == column[:, None]
            chosen[same], depths[same] = 1, place / scores.shape[1]
        return np.stack([np.ones(scores.shape), scores, rates, barred, np.isnan(picks.scores), chosen, depths], axis=-1)

    def _chances(self, features: Floats, shown: np.ndarray, coefficients: Floats) -> Floats:
        shared, places = np.split(coefficients, [features.shape[-1]])
        odds = shown * np.exp((features @ shared + places).clip(-2 * _LARGEST_LOGIT, _LARGEST_LOGIT))
        return odds / (1 + (odds.sum(axis=1, keepdims=True) if self._competes else odds))

    def _fit(self, features: Floats) -> Floats:
        """Newton's method on the likelihood, with a unit normal prior on each coefficient."""
        slates, n_shared = self._slates, features.shape[-1]
        rows = slice(None, None, -(-slates.items.size // _MOST_CELLS))
        features, shown, clicks = features[rows], slates.shown[rows], slates.clicks[rows]
        if self._competes:
            clicks = clicks / np.maximum(clicks.sum(axis=1, keepdims=True), 1)
        coefficients = np.zeros(n_shared + shown.shape[1])
        coefficients[0] = np.log((clicks.sum() + 1) / (shown.sum() + 1))
        prior = coefficients.copy()
        for _ in range(_NEWTON_STEPS):
            chances = self._chances(features, shown, coefficients)
            misses, spread = clicks - chances, chances if self._competes else chances * (1 - chances)
            slope = np.append(np.tensordot(misses, features, 2), misses.sum(axis=0)) - (coefficients - prior)
            scaled = spread[..., None] * features
            mixed = scaled.sum(axis=0)
            own = np.tensordot(scaled, features, ((0, 1), (0, 1)))
            curve = np.block([[own, mixed.T], [mixed, np.diag(spread.sum(axis=0))]]) + np.eye(len(coefficients))
            if self._competes:
                means = np.hstack([scaled.sum(axis=1), chances])
                curve -= means.T @ means
            step = np.linalg.solve(curve, slope)
            coefficients += step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-4:
                break
        return coefficients


def _has_rivalry(slates: Slates) -> bool:
    totals, sizes = slates.clicks.sum(axis=1), slates.shown.sum(axis=1)
    pairs_if_independent = (sizes * (sizes - 1)).sum() * (totals.sum() / sizes.sum()) ** 2
    return bool((totals * (totals - 1)).sum() <= pairs_if_independent / 2)


def _recent_rates(slates: Slates, items: np.ndarray) -> Floats:
    """Each item's click rate before its slate, as a multiple of all items', and shrunk to 1."""
    size = max(slates.items.max(), items.max()) + 1
    clicks, showings, rates = np.zeros(size), np.zeros(size), np.ones(items.shape)
    shown, step = slates.shown, -(-len(items) // _STEPS)
    for start in range(0, len(items), step):
        rows = slice(start, start + step)
        if clicks.any():
            expected = showings[items[rows]] * clicks.sum() / showings.sum()
            rates[rows] = (clicks[items[rows]] + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS)
        seen, inverse, counts = np.unique(slates.items[rows][shown[rows]], return_inverse=True, return_counts=True)
        kept = np.exp(-counts / _MEMORY)
        clicks[seen] = kept * clicks[seen] + np.bincount(inverse, slates.clicks[rows][shown[rows]])
        showings[seen] = kept * showings[seen] + counts
    return rates
