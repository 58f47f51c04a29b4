"""Results for people and for the contest: summaries, and output.csv."""

import csv
from pathlib import Path

from pyrec import simd_level
from pyrec.base.files import replacing
from pyrec.contest.episode import Tally
from pyrec.contest.evaluation import EvaluationResult
from pyrec.contest.latency import Latency
from pyrec.contest.training import TrainingResult
from pyrec.tables.formats.cells import as_cell


def write_scores(path: Path, result: EvaluationResult) -> None:
    """Write `user_id,avg_score`, a row a user, in order of id."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["user_id", "avg_score"])
        for user, score in zip(result.users, result.scores.mean(axis=0), strict=True):
            writer.writerow([as_cell(user), f"{score:.12g}"])


def training_summary(result: TrainingResult, *, simulated: bool) -> str:
    tally = result.tally
    rows = {"Steps": f"{tally.steps:,} in this run, {result.total_steps:,} in all"}
    if tally.steps:
        rows["Episodes"] = f"{result.episodes:,}, with {len(result.users):,} users"
        if tally.sessions:
            rows["Session length"] = f"{tally.session_steps / tally.sessions:.2f} steps ({tally.sessions:,} ended)"
        rows |= _common_rows(tally)
    return _table("Training", rows, simulated)


def evaluation_summary(result: EvaluationResult, *, simulated: bool) -> str:
    caveat = ", simulated" if simulated else ""
    rows = {"Score": f"{result.score:.6f} (distance from 1: {1 - result.score:.6f}{caveat})"}
    for title, known in (("Session length, known users", True), ("Session length, new users", False)):
        count = int((result.known == known).sum())
        rows[title] = f"{result.mean_session_length(known=known):.2f} steps ({count:,} users)" if count else "no users"
    rows["Episodes"] = f"{len(result.scores):,}, with {result.tally.steps:,} steps"
    return _table("Test", rows | _common_rows(result.tally), simulated)


def _common_rows(tally: Tally) -> dict[str, str]:
    return {
        "Click rate": f"{tally.click_rate:.1%} of slates",
        "Slate latency": _times(tally.slate_latency),
        "Update latency": _times(tally.update_latency),
        "SIMD level": simd_level(),
    }


def _times(latency: Latency) -> str:
    median, slow = latency.quantile_us(0.5), latency.quantile_us(0.99)
    return f"median {median:.1f} us, mean {latency.mean_us:.1f} us, 99th percentile {slow:.1f} us"


def _table(title: str, rows: dict[str, str], simulated: bool) -> str:
    heading = f"{title} on SIMULATED readers: these are not the contest's figures" if simulated else title
    width = max(map(len, rows))
    return "\n".join([heading, *(f"  {name:<{width}}  {value}" for name, value in rows.items())])
