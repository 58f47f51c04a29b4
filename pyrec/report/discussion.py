"""The discussion. Each claim is worked out from the results, and may go against pyrec."""

import math

from pyrec.contest.dataset import Dataset
from pyrec.report.ablations import ABLATIONS
from pyrec.report.baselines.funk_svd import FunkSVD
from pyrec.report.baselines.policy import RandomSlates
from pyrec.report.plan import contest_time
from pyrec.report.results import GROUPS, HANDED_IN, PYREC, Estimate, Results

_MANY_CUT = 0.1


def discuss(results: Results, dataset: Dataset) -> str:
    paragraphs = {
        "Which policy keeps readers": ranking(results),
        "Clicks without text": _factorisation(results, dataset),
        "What training buys": _training(results),
        "Which parts matter": _parts(results),
        "How far to trust this": _limits(results),
    }
    return "\n\n".join(f"**{title}.** {text}" for title, text in paragraphs.items() if text)


def ranking(results: Results) -> str:
    means = {policy: results.mean(results.compared(policy)).mean for policy in results.curves}
    order = sorted(means, key=lambda policy: -means[policy])
    rival = next(policy for policy in order if policy not in (PYREC, HANDED_IN))
    subject = HANDED_IN if HANDED_IN in means else PYREC
    gain = results.gain(results.compared(subject), results.compared(rival))
    verdict = _by_sign(gain, "beats", "cannot be told from", "loses to")
    return (
        f"After {results.plan.compared_at:,} training steps{_models_own_steps(results)}, with sessions cut at "
        f"{results.plan.horizon:,} steps, "
        f"the mean lengths are: {'; '.join(f'{policy} {means[policy]:.1f}' for policy in order)}. "
        f"{subject} {verdict} the best baseline ({rival}): {gain:+} steps, or {means[subject] / means[rival]:.2f} "
        "times its length."
    )


def _models_own_steps(results: Results) -> str:
    return "".join(f" ({steps:,} for the model handed in)" for steps in results.curves.get(HANDED_IN, ()))


def _factorisation(results: Results, dataset: Dataset) -> str:
    clicks = [item for history in dataset.histories.values() for item in history]
    sentences = [
        f"The histories hold {len(clicks):,} clicks on {len(set(clicks)):,} different articles, "
        f"{len(set(clicks)) / len(dataset.item_ids):.1%} of the catalogue."
    ]
    for steps, lengths in sorted(results.curves[FunkSVD.name].items()):
        gain = results.gain(lengths, results.compared(RandomSlates.name))
        when = f"After {steps:,} training steps" if steps else "On those alone"
        verdict = _by_sign(gain, "beats", "cannot be told from", "loses to")
        sentences.append(f"{when}, FunkSVD {verdict} random slates ({gain:+} steps).")
    return " ".join(sentences)


def _training(results: Results) -> str:
    curve = results.curves[PYREC]
    *earlier, last = sorted(curve)
    if not earlier:
        return "Nothing was trained, so this run cannot say."
    sentences = []
    for group in GROUPS:
        gain = results.gain(curve[last], curve[0], group)
        if not math.isnan(gain.mean):
            verdict = _by_sign(gain, "lengthens", "does not clearly change", "shortens")
            before, after = (results.mean(curve[steps], group).mean for steps in (0, last))
            sentences.append(
                f"Training {verdict} the sessions of {group} users: {before:.1f} to {after:.1f} ({gain:+})."
            )
            if group == "new" and gain.sign:
                sentences.append("Training never met them, so that change comes through what users share.")
    gain = results.gain(curve[last], curve[earlier[-1]])
    verdict = _by_sign(
        gain,
        "the curve is still rising, so a longer training is worth trying",
        "this run shows no clear gain from them",
        "they did harm",
    )
    extra = last - earlier[-1]
    sentences.append(
        f"The last {extra:,} steps ({contest_time(extra)} in the contest) changed the mean by {gain:+}: {verdict}."
    )
    return " ".join(sentences)


def _parts(results: Results) -> str:
    whole = results.compared(PYREC)
    gains = {ABLATIONS[name].without: results.gain(each, whole) for name, each in results.ablations.items()}
    sentences = []
    for sign, opening in (
        (-1, "Sessions are shorter without"),
        (1, "pyrec does better here without"),
        (0, "There is no clear change without"),
    ):
        parts = sorted((part for part in gains if gains[part].sign == sign), key=lambda part: -abs(gains[part].mean))
        if parts:
            sentences.append(f"{opening}: {'; '.join(f'{part} ({gains[part]:+} steps)' for part in parts)}.")
    return " ".join(sentences)


def _limits(results: Results) -> str:
    sentences = ["The readers are SIMULATED, so none of these figures is the contest's."] if results.simulated else []
    sentences.append(
        "A difference counts as clear when it passes two standard errors, paired by user. Each policy was trained "
        "once, so the errors leave out the luck of training."
    )
    if HANDED_IN in results.curves:
        sentences.append("What training buys, and which parts matter, were measured on models trained for this report.")
    if (cut := results.share_cut(results.compared(PYREC))) >= _MANY_CUT:
        sentences.append(
            f"{cut:.0%} of pyrec's sessions reached the cut at {results.plan.horizon:,} steps, and the comparisons "
            "miss whatever happens after it."
        )
    spent = results.steps_spent
    sentences.append(f"The study took {spent:,} environment steps: {contest_time(spent)} at the contest's speed.")
    return " ".join(sentences)


def _by_sign(gain: Estimate, above: str, unclear: str, below: str) -> str:
    return {1: above, 0: unclear, -1: below}[gain.sign]
