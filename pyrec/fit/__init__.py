"""Refitting what users share, from the feedback that the engine has logged. docs/model.md has the equations."""

from collections.abc import Collection

import _pyrec
import numpy as np

from pyrec.fit.corrections import learn_corrections
from pyrec.fit.examples import Events, Floats, contexts, make_examples
from pyrec.fit.metric import learn_metric
from pyrec.fit.settings import choose_settings
from pyrec.fit.state import Fit, spread, unit

__all__: list[str] = []

MOST_EVENTS = 8_000_000  # past this, a refit learns from a sample of the users
PARTS = ("metric", "appeal", "corrections", "settings")


def refit(engine: _pyrec.Engine, parts: Collection[str] = PARTS) -> None:
    """The catalogue must not change meanwhile. Leaving out ``parts`` is for ablations."""
    settings = choose_settings(engine) if "settings" in parts else {}
    events = Events(*engine._evidence(MOST_EVENTS, settings))
    if not events.kinds.any():
        return
    plain = engine._plain_vectors()
    live = np.flatnonzero(plain.any(axis=1))
    examples = make_examples(events, live, len(plain))
    decays = [1 - 1 / engine._setting(name) for name in ("max_mass", "bare_mass")]
    old_metric = engine._metric()
    metric = old_metric = old_metric if old_metric.size else np.eye(plain.shape[1], dtype=np.float32)
    fit = Fit(examples, len(plain), engine._setting("sharpness") / engine._spread())

    def tastes_of(vectors: Floats) -> Floats:
        return unit(contexts(events, examples, vectors, *decays))

    plain_tastes = tastes_of(plain)

    def calibrate() -> Floats:
        vectors = unit(plain @ metric.T)
        fit.compare(fit.all, unit(plain_tastes @ metric.T), vectors)
        for _ in range(2):
            fit.step_sharpness(fit.all)
        if "appeal" in parts:
            fit.choose_appeal_variance()
        return vectors

    vectors = calibrate()
    if "settings" in parts and examples.mostly_bare:
        settings["bare_mass"] = fit.choose_bare_mass(
            lambda mass: unit(contexts(events, examples, vectors, decays[0], 1 - 1 / mass)), vectors
        )
        decays[1] = 1 - 1 / settings["bare_mass"]
        plain_tastes = tastes_of(plain)
    if "metric" in parts:
        metric = learn_metric(fit, plain_tastes, plain, metric)
        vectors = calibrate()
    if "corrections" in parts:
        vectors = learn_corrections(fit, tastes_of, vectors)
    if "appeal" in parts:
        fit.step_appeal(fit.all, 2)
    # A slate's items were chosen for scoring alike, so slates understate the sharpness. Bare clicks show it truly.
    if examples.mostly_bare:
        settings["sharpness"] = float(np.clip(fit.sharpness * spread(vectors, live), 0.1, 4))
    engine._adopt(metric, metric @ np.linalg.pinv(old_metric), vectors, settings)
