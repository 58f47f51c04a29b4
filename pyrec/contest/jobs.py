"""`pyrec train` and `pyrec test`, from files to files."""

from collections.abc import Callable
from pathlib import Path

from pyrec.base.files import check_outputs
from pyrec.contest.evaluation import EvaluationResult, evaluate
from pyrec.contest.model import TEST_EXPLORATION, TRAINING_EFFORT, TRAINING_EXPLORATION, ContestModel
from pyrec.contest.output import evaluation_summary, training_summary, write_scores
from pyrec.contest.setting import Setting
from pyrec.contest.signals import deferred_interrupts
from pyrec.contest.training import TrainingResult, train

CONTEST_STEPS = 1_000_000
SIMULATED_STEPS = 250_000

Say = Callable[[str], object]


def run_training(
    setting: Setting,
    model_file: Path,
    *,
    steps: int | None = None,
    seed: int = 0,
    fresh: bool = False,
    progress: bool = True,
    say: Say = print,
) -> TrainingResult:
    """Train the model in `model_file` further, or a new one. An interrupt is raised only after the model is saved."""
    if steps is None:
        steps = CONTEST_STEPS if setting.world is None else SIMULATED_STEPS
    check_outputs([model_file], setting.dataset.files, new_folders=True)
    if model_file.exists() and not fresh:
        model = _load(model_file, setting, say)
        say(f"Continuing from {model_file}, trained for {model.steps:,} steps (--fresh starts again).")
        # Another seed, or a continued run would replay the first run's luck.
        environment = setting.training_environment(seed + model.steps)
    else:
        environment = setting.training_environment(seed)
        setting.dataset.vectors()  # any encoding comes before the message
        say(f"Building the search graph over {len(setting.dataset.item_ids):,} articles.")
        model = ContestModel.create(setting, seed)

    model.recommender.exploration, model.recommender.effort = TRAINING_EXPLORATION, TRAINING_EFFORT
    with deferred_interrupts() as interrupted:
        result = train(
            model.recommender,
            environment,
            steps,
            steps_before=model.steps,
            refit=model.recommender.refit,
            checkpoint=lambda so_far: model.save(model_file, so_far),
            stop=interrupted,
            progress=progress,
        )
        model.save(model_file, result)
        say(training_summary(result, simulated=setting.world is not None))
        say(f"Saved {model_file}." + (" Run `train` again to continue." if result.interrupted else ""))
    return result


def run_test(
    setting: Setting,
    model_file: Path,
    output_file: Path,
    *,
    episodes: int = 5,
    steps: int | None = None,
    seed: int = 0,
    progress: bool = True,
    say: Say = print,
) -> EvaluationResult:
    """Score the model in `model_file`, which is never changed. If there is none, first train one for `steps`."""
    check_outputs([output_file], [model_file, *setting.dataset.files], new_folders=True)
    if not model_file.exists():
        say(f"There is no {model_file}: training first.")
        run_training(setting, model_file, steps=steps, seed=seed, progress=progress, say=say)
    elif steps is not None:
        say(f"--steps has no effect: {model_file} exists, and `test` never changes it.")
    model = _load(model_file, setting, say)
    say(f"Testing {model_file}, trained for {model.steps:,} steps.")

    model.recommender.exploration = TEST_EXPLORATION
    environment = setting.testing_environment(seed)
    result = evaluate(model.recommender, environment, episodes, known_users=model.known_users, progress=progress)
    say(evaluation_summary(result, simulated=setting.world is not None))
    output_file.parent.mkdir(parents=True, exist_ok=True)
    write_scores(output_file, result)
    say(f"Wrote {output_file}.")
    return result


def _load(model_file: Path, setting: Setting, say: Say) -> ContestModel:
    model = ContestModel.load(model_file, setting)
    if model.began_with_other_histories(setting):
        say(f"Note: the users or their histories have changed. Those already in {model_file} keep what it learned.")
    return model
