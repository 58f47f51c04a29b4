"""Write the contest's notebook from real runs. See docs/contest.md."""

import os
import unicodedata
from collections.abc import Callable
from pathlib import Path

from pyrec.base.extras import require
from pyrec.base.files import check_outputs

__all__ = ["write_report"]

_LONGEST_TEAM_BYTES = 200  # file systems allow 255 for the whole name


def write_report(
    team: str | None = None,
    output: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    episodes: int = 1,
    data: str | os.PathLike[str] | None = None,
    env: str | None = None,
    world: str | None = None,
    seed: int = 0,
    progress: bool = True,
    *,
    horizon: int | None = None,
    model: str | os.PathLike[str] | None = None,
    model_dir: str | os.PathLike[str] | None = None,
    say: Callable[[str], object] = print,
) -> Path:
    """Train and test pyrec, its ablations and the baselines, and return the notebook: the only file written.

    `data`, `env`, `world` and `model_dir` are as for `pyrec train`. pyrec trains for `steps` (128,000) and is scored
    over `episodes` whole episodes. The comparisons follow a session for `horizon` steps (200).
    With `model`, a file of `pyrec train`, that model is scored and set against the baselines. `steps` is then for the
    curves and ablations alone, and defaults to the model's own, up to 128,000.
    `say` is told the cost in environment steps before any is spent.
    """
    name = _file_name(team)
    path = Path(name if output is None else output)
    if Path(os.path.realpath(path)).suffix != ".ipynb":
        raise ValueError(f"the report is a notebook, and {str(path)!r} is not an .ipynb file")
    # Missing folders are made only once there is something to put in them.
    check_outputs([path], [model], new_folders=True)
    if model is not None and not os.path.isfile(model):
        raise FileNotFoundError(f"there is no model file {os.fspath(model)}; `pyrec train` makes one")
    for module in ("nbformat", "matplotlib"):
        require(module, "report")

    from pyrec.report.chapters import compose
    from pyrec.report.plan import Plan

    follow_model = model is not None and steps is None
    steps, horizon = Plan.steps if steps is None else steps, Plan.horizon if horizon is None else horizon
    plan = Plan(steps, horizon=horizon, episodes=episodes, seed=seed, progress=progress)
    notebook = compose(plan, team, _as_text(data), env, world, _as_text(model_dir), say, _as_text(model), follow_model)
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook.save(path)
    return path


def _file_name(team: str | None) -> str:
    if team is None:
        return "report.ipynb"
    if not isinstance(team, str):
        raise TypeError(f"team must be a string, not {team!r}")
    if not team.strip():
        raise ValueError("the team's name is empty")
    for letter in team:
        if letter in "/\\" or unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp"):
            raise ValueError(f"the team's name goes into a file name, so it cannot hold {letter!r}")
    if len(team.encode()) > _LONGEST_TEAM_BYTES:
        raise ValueError(f"the team's name takes {len(team.encode())} bytes; the limit is {_LONGEST_TEAM_BYTES}")
    return f"DL_comp4_{team}_report.ipynb"


def _as_text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
