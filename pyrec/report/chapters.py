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
- **Refits** learn what users share (a metric over the vectors, and each article's appeal and correction), so that new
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
) -> Notebook:
    """Run the whole study, cell by cell."""
    notebook = Notebook()
    notebook.write(_TASK)
    path_import, encoder = ("from pathlib import Path", f", model_dir=Path({model_dir!r})") if model_dir else ("", "")
    notebook.run(f"""
        {path_import}
        from pyrec.contest import evaluate, train
        from pyrec.contest.output import evaluation_summary, training_summary
        from pyrec.contest.setting import find_setting
        from pyrec.report import plots, tables
        from pyrec.report.discussion import discuss
        from pyrec.report.display import Markdown, Picture
        from pyrec.report.plan import Plan
        from pyrec.report.study import Study

        plan = Plan(steps={plan.steps:_}, horizon={plan.horizon}, episodes={plan.episodes}, seed={plan.seed}, \
progress={bool(plan.progress)})
        setting = find_setting(data={data!r}, env={env!r}, world={world!r}{encoder}, progress=plan.progress)
        study = Study(setting, plan)
        results = study.results
        print(setting.description)
        print(plan.cost(len(setting.dataset.histories)))
    """)
    setting = notebook.variables["setting"]
    say("\n".join([f"Using {setting.description}.", *setting.dataset.notes]))
    say(plan.cost(len(setting.dataset.histories)))

    notebook.write(_MODELS)
    _train_and_test(notebook)
    _compare(notebook)
    notebook.write("## Discussion")
    notebook.run("Markdown(discuss(results, setting.dataset))")
    notebook.write(_opening(notebook, team), first=True)
    return notebook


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
    paragraphs += [
        f"Run on: {verbatim(setting.description)}",
        f"When this notebook was written, pyrec trained for {plan.steps:,} steps and scored **{test.score:.4f}**, with "
        f"whole sessions of {test.session_lengths.mean():.1f} steps on average. {ranking(results)}",
    ]
    return "\n\n".join(paragraphs)
