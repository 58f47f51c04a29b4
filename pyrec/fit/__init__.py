"""Refitting what users share, from the feedback that the engine has logged. docs/model.md has the equations."""

import time
from collections.abc import Collection

import _pyrec

from pyrec.fit.report import RefitReport

__all__: list[str] = []

PARTS = ("metric", "corrections", "settings", "neighbours", "factors")
LEAST_NEW = 0.1  # the share of clicks that must be new, for all to be counted again


def refit(engine: _pyrec.Engine, parts: Collection[str] = PARTS) -> RefitReport:
    """The catalogue must not change meanwhile. Fewer ``parts`` are for ablations."""
    start = time.perf_counter()
    estimates, rehearsal = engine._estimates(), _pyrec.Rehearsal(engine)
    has_text, has_factors = engine._dimension() > 0, engine._factor_axes().size > 0
    has_own_slates = estimates["has_slates"] and not estimates["outside_share"]
    # Where the engine counts no pairs as clicks come, nothing would read them, and they would double an item's memory.
    is_taste_enough = has_text and has_own_slates and not estimates["is_ranking"] and engine._clock() is None
    is_due = "neighbours" in parts and not is_taste_enough and rehearsal.n_new > LEAST_NEW * rehearsal.n_clicks
    # On a log of items that come and go, the counts say all that a new space could.
    is_lasting_log = rehearsal.is_lasting and not has_own_slates

    text = counts = RefitReport()
    if has_text and not has_factors and (has_own_slates or is_lasting_log):
        from pyrec.fit.space import refit_text

        text = refit_text(engine, parts if has_own_slates else {"metric"} & set(parts))
    if is_due:
        counts = _refit_counts(
            engine, rehearsal, "factors" in parts and (not has_text or has_factors or is_lasting_log)
        )
    return RefitReport(text.changed + counts.changed, text.gain + counts.gain, time.perf_counter() - start)


def _refit_counts(engine: _pyrec.Engine, rehearsal: _pyrec.Rehearsal, wants_factors: bool) -> RefitReport:
    from pyrec.fit.factors import Factoriser

    changed = ["neighbours"] if rehearsal.is_lasting or rehearsal.n_uncounted else []
    factoriser = Factoriser(engine, rehearsal) if wants_factors else None
    if factoriser and factoriser.try_out():
        changed.append("factors")
    if (gain := rehearsal.train()) is not None:
        changed.append("ranker")
    if factoriser:
        factoriser.finish()
    if changed:
        rehearsal.adopt()
    return RefitReport(tuple(changed), gain or 0)
