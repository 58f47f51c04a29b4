"""Session lengths of known and new users for pyrec, the baselines and, in simulated worlds, an oracle."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.learning.runs import Job, Run
from pyrec.base.extras import require
from pyrec.report.ablations import ABLATIONS
from pyrec.report.plan import Plan
from pyrec.sim import WORLDS

_USUAL = {"steps": 128_000, "rival_steps": 64_000, "horizon": 500, "users": 400, "items": 20_000}
_QUICK = {"steps": 3000, "rival_steps": 3000, "horizon": 30, "users": 60, "items": 1000}
_SIZES = {
    "steps": "pyrec's training steps",
    "rival_steps": "the most training steps for a baseline or an ablation; pyrec is tested there too",
    "horizon": "cut test sessions here; 2000 leaves them whole",
    "users": "in a world; half of them train",
    "items": "in a generated catalogue",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.learning", description=__doc__)
    add = parser.add_argument
    add("--worlds", nargs="+", choices=WORLDS, default=[], help="default: plain and loyal, unless there is a --folder")
    add("--folder", nargs="+", action="extend", type=Path, default=[], help="with dataset/ and evaluation/")
    add("--vectors", type=Path, metavar="FILE", help="the worlds' articles: .npy, or .npz with `vectors`")
    for name, meaning in _SIZES.items():
        add(f"--{name.replace('_', '-')}", type=int, metavar="N", help=f"{meaning} (default: {_USUAL[name]:,})")
    add("--ablations", nargs="*", choices=ABLATIONS, help="all of them, or those named")
    add("--no-baselines", action="store_true", help="they take more time a step than pyrec does")
    add("--no-oracle", action="store_true", help="it scans the catalogue often, which is slow on a large one")
    add("--seed", type=int, default=0, metavar="N")
    add("--processes", type=int, default=2, metavar="N", help="worlds and folders at a time (default: 2)")
    add("--output", type=Path, default=Path("bench/results/learning"), metavar="STEM", help="gets .json and .png")
    add("--quick", action="store_true", help="tiny sizes: checks that it runs")
    return parser


def _jobs(arguments: argparse.Namespace) -> dict[str, Job]:
    worlds = arguments.worlds or ([] if arguments.folder else ["plain", "loyal"])
    for name in ("vectors", "users", "items"):
        if not worlds and getattr(arguments, name) is not None:
            raise ValueError(f"--{name} is for --worlds; a folder has its own")
    if arguments.vectors and arguments.items is not None:
        raise ValueError("--items is for a generated catalogue, and --vectors gives another")
    for folder in arguments.folder:
        if not (folder / "evaluation").is_dir():
            raise ValueError(f"{folder} is not a contest folder: it has no evaluation/")
    sizes = {
        name: default if getattr(arguments, name) is None else getattr(arguments, name)
        for name, default in (_QUICK if arguments.quick else _USUAL).items()
    }
    n_items, n_users = sizes.pop("items"), sizes.pop("users")
    ablations = () if arguments.ablations is None else tuple(arguments.ablations or ABLATIONS)
    plan = Plan(sizes["steps"], sizes["rival_steps"], sizes["horizon"], ablations=ablations, seed=arguments.seed)
    places = {f"world {world}": world for world in worlds} | {f"folder {each}": each for each in arguments.folder}
    return {
        name: Job(place, plan, arguments.vectors, n_items, n_users, not arguments.no_baselines, not arguments.no_oracle)
        for name, place in places.items()
    }


def _measure(arguments: argparse.Namespace) -> None:
    jobs = _jobs(arguments)
    require("matplotlib", "bench")
    from bench.learning import output

    json_file, plot_file = (Path(f"{arguments.output}{suffix}") for suffix in (".json", ".png"))
    json_file.parent.mkdir(parents=True, exist_ok=True)
    runs: dict[str, Run] = {}
    # A fresh process for each job: folders all name their module evaluation.environment.
    with ProcessPoolExecutor(arguments.processes, max_tasks_per_child=1) as pool:
        for name, run in zip(jobs, pool.map(Job.run, jobs.values()), strict=True):
            runs[name] = run
            print(output.summary(name, run), flush=True)
            output.write_json(json_file, runs)  # at once, so that a later failure loses nothing
    output.write_plot(plot_file, runs)
    print(f"Wrote {json_file} and {plot_file}.")


def main() -> None:
    try:
        _measure(_parser().parse_args())
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
