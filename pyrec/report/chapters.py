"""The report's text and code. The text describes methods; every finding comes out of a cell."""

from collections.abc import Callable

from pyrec.contest.model import TEST_EXPLORATION
from pyrec.report.discussion import ranking
from pyrec.report.display import verbatim
from pyrec.report.notebook import Notebook
from pyrec.report.plan import CONTEST_STEPS_PER_SECOND, Plan

_TASK = """
## The task

At each step the environment picks an active user, the policy offers five articles, and the user clicks one or none. A
click raises the user's patience a little and a miss lowers it sharply. A user's score is the length of their session
divided by 2,000. *Known* users are those met in training; *new* users bring only their history.

Every policy here learns from the data set and the environment's five public methods alone. Each test episode starts
from the trained state, and what is learned in it is thrown away.

The cells below made every figure in this notebook. Running them again, in the folder where the report was made,
repeats the study and writes no model and no `output.csv`: `pyrec train` and `pyrec test` make those.
"""

_MODELS = r"""
## The models tried, and why

| Model | How it picks a slate | Why it was tried |
|---|---|---|
| Random slates | Any five articles | The floor for the others |
| FunkSVD | The best unseen articles by user and item factors, fitted to clicks by gradient descent | The standard \
collaborative filter: are clicks enough, without the text? |
| The entrant's recipe | Two articles from FunkSVD, and three text neighbours of an article that the user clicked | An \
earlier entry, rebuilt from its description: does mixing in the text help? |
| Mean of clicks | The unseen articles whose text vectors are nearest the mean of the user's clicks | The simplest \
model of a taste: how far does the text go, with no learning from misses? |
| pyrec | The best articles under a model of the user's choice, updated after every slate | A few misses end a \
session, so each response has to teach as much as it can |

pyrec gives a user a few tastes $t_k$, which are directions among the article vectors $x_i$. An article's utility is

$$u_i = \max_k \, (s \cos(t_k, x_i) + b_k) + a_i + m_i$$

where $s$ is a scale, $b_k$ the weight of a taste, $a_i$ the article's appeal to everyone, and $m_i$ what the user has
done with the article before. Not clicking is one of the choices, and $\ell$ is how readily the user clicks at all:

$$P(\text{click on } i) = \frac{e^{u_i + \ell}}{1 + \sum_j e^{u_j + \ell}}$$

- **The slate's gradient** of this likelihood moves the tastes after each response, so that misses teach too.
- **The memory of items** sets each article's clicks against those expected, so that what a user liked in one visit can
  open the next.
- **Repeats** are learned from feedback: whether a clicked article is ever clicked again, and after how long.
- **A small ranker**, learned online, corrects the utility from features of the user, the article and what is read
  along with it.
- **Refits** learn what users share (such as a metric over the vectors, and each article's correction), so that new
  users can gain from the others' clicks.
""".replace(" \\\n", " ")

_TRAINING = """
## Training

pyrec explores while it trains. At each milestone a copy is refitted and tested, which gives the learning curve from one
training. Nothing from those tests flows back.
"""

_TEST = """
## Testing

This is the contest's own test: whole episodes, each on a fresh copy of the trained model, scored by `get_score()`.
"""

_MODEL_FILE = """
## The model handed in

`pyrec train` made this file, and it is only read here. This is the contest's own test of it, as `pyrec test` runs it:
whole episodes, each on a fresh copy, scored by `get_score()`.
"""

_RETRAINING = """
## Training

A model file does not keep its earlier states. So the learning curve and the ablations come from models that are trained
here in the same way, and are called *pyrec* below. At each milestone a copy is refitted and tested. None of this
touches the model handed in.
"""

_CURVES = f"""
## Learning curves

The contest's environment gives about {CONTEST_STEPS_PER_SECOND} steps a second, so what counts is quality for the steps
spent. To save steps, a comparison takes one test episode and cuts each session at `plan.horizon` steps; its means can
be far below those of whole sessions. The baselines are tested before and after their training. Bars are one standard
error over users.
"""

_LENGTHS = """
## Session lengths

A mean hides whether everyone stays a while or a few stay for long. These are the same tests, step by step.
"""

_ABLATIONS = """
## Ablations

Each variant lacks one part, and is trained from the start on its own slates. It is compared, user by user, with the
whole of pyrec after as many training steps.
"""


def compose(
    plan: Plan,
    team: str | None,
    data: str | None,
    env: str | None,
    world: str | None,
    model_dir: str | None,
    say: Callable[[str], object],
    model: str | None = None,
    follow_model: bool = False,
) -> Notebook:
    """Run the whole study, cell by cell. With `follow_model`, no training is longer than that of `model` was."""
    notebook = Notebook()
    notebook.write(_TASK)
    encoder = f", model_dir=Path({model_dir!r})" if model_dir else ""
    steps = f"min(model.steps, {plan.steps:_})" if follow_model else f"{plan.steps:_}"
    notebook.run(f"""
        {"from pathlib import Path" if model_dir or model else ""}
        from pyrec.contest import evaluate{"" if model else ", train"}
        from pyrec.contest.output import evaluation_summary{"" if model else ", training_summary"}
        from pyrec.contest.setting import find_setting
        from pyrec.report import plots, tables
        from pyrec.report.discussion import discuss
        from pyrec.report.display import Markdown, Picture
        from pyrec.report.plan import Plan
        from pyrec.report.study import Study

        setting = find_setting(data={data!r}, env={env!r}, world={world!r}{encoder}, progress={bool(plan.progress)})
        print(setting.description)
    """)
    setting = notebook.variables["setting"]
    say("\n".join([f"Using {setting.description}.", *setting.dataset.notes]))
    if model:
        _load(notebook, model, say)
    notebook.run(f"""
        plan = Plan(steps={steps}, horizon={plan.horizon}, episodes={plan.episodes}, seed={plan.seed}, \
progress={bool(plan.progress)})
        study = Study(setting, plan)
        results = study.results
        cost = plan.cost(len(setting.dataset.histories){", of_file=True" if model else ""})
        print(cost)
    """)
    say(notebook.variables["cost"])

    notebook.write(_MODELS)
    if model:
        _test_the_file(notebook)
    else:
        _train_and_test(notebook)
    _compare(notebook)
    notebook.write("## Discussion")
    notebook.run("Markdown(discuss(results, setting.dataset))")
    notebook.write(_opening(notebook, team), first=True)
    return notebook


def _load(notebook: Notebook, model: str, say: Callable[[str], object]) -> None:
    notebook.run(f"""
        import hashlib

        from pyrec.contest.model import ContestModel

        model_file = Path({model!r})
        model = ContestModel.load(model_file, setting)
        with model_file.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        print(f"{{model_file}}: trained for {{model.steps:,}} steps, SHA-256 {{digest}}")
    """)
    loaded = notebook.variables["model"]
    say(f"Reporting on {model}, trained for {loaded.steps:,} steps.")
    if loaded.began_with_other_histories(notebook.variables["setting"]):
        say(f"Note: the users or their histories have changed. Those already in {model} keep what it learned.")


def _test_the_file(notebook: Notebook) -> None:
    notebook.write(_MODEL_FILE)
    notebook.run(f"""
        model.recommender.exploration = {TEST_EXPLORATION}
        environment = setting.testing_environment(plan.seed)
        test = evaluate(
            model.recommender, environment, plan.episodes, known_users=model.known_users, progress=plan.progress
        )
        study.add_model(model, test)
        print(evaluation_summary(test, simulated=results.simulated))
    """)
    notebook.write(_RETRAINING)
    notebook.run("study.run_pyrec()")


def _train_and_test(notebook: Notebook) -> None:
    notebook.write(_TRAINING)
    notebook.run("""
        recommender = study.new_recommender()  # a pyrec.Recommender with every user's history
        training = train(
            recommender,
            setting.training_environment(plan.seed),
            plan.steps,
            refit=recommender.refit,
            milestones=plan.milestones,
            at_milestone=lambda so_far: study.add_curve_point(recommender, so_far),
            progress=plan.progress,
        )
        print(training_summary(training, simulated=results.simulated))
    """)
    notebook.write(_TEST)
    notebook.run(f"""
        recommender.exploration = {TEST_EXPLORATION}
        environment = setting.testing_environment(plan.seed)
        test = evaluate(recommender, environment, plan.episodes, known_users=training.users, progress=plan.progress)
        study.add_last_point(training, test)
        print(evaluation_summary(test, simulated=results.simulated))
    """)


def _compare(notebook: Notebook) -> None:
    notebook.write(_CURVES)
    notebook.run("study.run_baselines()\nPicture(plots.learning_curves(results))")
    notebook.run("Markdown(tables.lengths_table(results))")
    notebook.write(_LENGTHS)
    notebook.run("Picture(plots.session_lengths(results))")
    notebook.write(_ABLATIONS)
    notebook.run("study.run_ablations()\nPicture(plots.ablations(results))")
    notebook.run("Markdown(tables.ablations_table(results))")


def _opening(notebook: Notebook, team: str | None) -> str:
    setting, plan, test, results = (notebook.variables[name] for name in ("setting", "plan", "test", "results"))
    paragraphs = ["# Keeping news readers: a report on the slate contest"]
    if team is not None:
        paragraphs.append(f"Team: {verbatim(team)}")
    if results.simulated:
        paragraphs.append("**The readers are SIMULATED. No figure in this notebook is the contest's.**")
    else:
        paragraphs.append("The figures come from the environment named below. If it is a stand-in, they are simulated.")
    subject = f"pyrec trained for {plan.steps:,} steps and"
    if "model" in notebook.variables:
        model, file, digest = (notebook.variables[name] for name in ("model", "model_file", "digest"))
        paragraphs.append(f"Model: {verbatim(str(file))}, with the SHA-256 `{digest}`")
        subject = f"this model, trained for {model.steps:,} steps,"
    paragraphs += [
        f"Run on: {verbatim(setting.description)}",
        f"When this notebook was written, {subject} scored **{test.score:.4f}**, with "
        f"whole sessions of {test.session_lengths.mean():.1f} steps on average. {ranking(results)}",
    ]
    return "\n\n".join(paragraphs)
