"""Train and test pyrec, its ablations and the baselines on one setting. It writes no file."""

from collections.abc import Callable
from functools import partial

import numpy as np
from tqdm.auto import tqdm

from pyrec import Recommender
from pyrec.base.ids import Id
from pyrec.contest import Environment, EvaluationResult, Policy, TrainingResult, train
from pyrec.contest.episode import STEPS_BETWEEN_REPORTS, Episode, Tally
from pyrec.contest.model import TEST_EXPLORATION, ContestModel
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.contest.setting import Setting
from pyrec.report.ablations import ABLATIONS, WHOLE, Variant
from pyrec.report.baselines import BASELINES, ArticleIndex
from pyrec.report.plan import Plan
from pyrec.report.results import HANDED_IN, PYREC, Lengths, Results


class Study:
    def __init__(self, setting: Setting, plan: Plan) -> None:
        self.setting, self.plan = setting, plan
        self.results = Results(plan, simulated=setting.world is not None)
        self._blanks: dict[str, Recommender] = {}  # building the graph is slow, and copying it is not

    def new_recommender(self, variant: Variant = WHOLE) -> Recommender:
        """Untrained, with every user's history, and exploring as in training."""
        recommender = self._blank(variant).copy()
        for name, value in variant.settings.items():
            recommender._set_setting(name, value)
        recommender.exploration = variant.exploration
        for user, history in self.setting.dataset.histories.items():
            recommender.add_user(user, history)
        return recommender

    def add_curve_point(self, recommender: Recommender, so_far: TrainingResult) -> None:
        """Test the model that stopping now would give. The recommender itself is left as it is."""
        twin = recommender.copy()
        if so_far.total_steps > so_far.refitted_at:
            twin.refit()
        self.results.curves.setdefault(PYREC, {})[so_far.total_steps] = self._test_greedily(twin, PYREC)

    def add_last_point(self, training: TrainingResult, test: EvaluationResult) -> None:
        """The contest's own test serves as the end of the curve."""
        self._count(training)
        self._add_whole_test(PYREC, training.total_steps, test)

    def add_model(self, model: ContestModel, test: EvaluationResult) -> None:
        """The contest's own test of a model that was trained elsewhere."""
        self.results.known_users |= model.known_users
        self._add_whole_test(HANDED_IN, model.steps, test)

    def run_pyrec(self) -> None:
        """The whole curve from one training, for a caller that does not want the contest's own test."""
        recommender, plan = self.new_recommender(), self.plan
        training = train(
            recommender,
            self.setting.training_environment(plan.seed),
            plan.steps,
            refit=recommender.refit,
            milestones=plan.milestones,
            at_milestone=partial(self.add_curve_point, recommender),
            progress=plan.progress,
        )
        self._count(training)
        self.add_curve_point(recommender, training)

    def run_baselines(self) -> None:
        """Test each baseline before any training and, if it learns, after it."""
        catalogue = ArticleIndex(self.setting.dataset)
        for name, kind in BASELINES.items():
            policy = kind(catalogue, self.plan.seed)
            curve = self.results.curves[name] = {0: self.test(policy.copy(), name)}
            if policy.learns and self.plan.compared_at:
                self._train(policy)
                curve[self.plan.compared_at] = self.test(policy, name)

    def run_ablations(self) -> None:
        """Train each variant from the start, on its own slates."""
        for name in self.plan.ablations:
            variant = ABLATIONS[name]
            recommender = self.new_recommender(variant)
            self._train(recommender, partial(_refit, recommender, variant) if variant.refits else None)
            self.results.ablations[name] = self._test_greedily(recommender, f"Without {variant.without}")

    def test(self, policy: Policy, title: str, environment: Environment | None = None) -> Lengths:
        """Play one episode until every user has left or reached the horizon. The policy learns, so drop it after."""
        horizon, tally = self.plan.horizon, Tally()
        if environment is None:
            environment = self.setting.testing_environment(self.plan.seed)
        episode = Episode(policy, environment, tally)
        awaited = list(self.setting.dataset.histories)

        def is_done(user: Id) -> bool:
            return user in episode.left or episode.steps_of.get(user, 0) >= horizon

        with tqdm(desc=f"Test: {title}", unit="step", unit_scale=True, disable=not self.plan.progress) as bar:
            while not episode.over and (awaited or not all(map(is_done, episode.steps_of)) or not tally.steps):
                bar.update(episode.play(STEPS_BETWEEN_REPORTS))
                while awaited and is_done(awaited[-1]):
                    awaited.pop()
        self.results.steps_spent += tally.steps
        return {user: [min(steps, horizon)] for user, steps in episode.steps_of.items()}

    def _add_whole_test(self, policy: str, steps: int, test: EvaluationResult) -> None:
        self.results.steps_spent += test.tally.steps
        lengths = np.minimum(test.session_lengths, self.plan.horizon).T.tolist()
        self.results.curves.setdefault(policy, {})[steps] = dict(zip(test.users, lengths, strict=True))

    def _test_greedily(self, recommender: Recommender, title: str) -> Lengths:
        recommender.exploration = TEST_EXPLORATION
        return self.test(recommender, title)

    def _train(self, policy: Policy, refit: Callable[[], object] | None = None) -> None:
        environment = self.setting.training_environment(self.plan.seed)
        self._count(train(policy, environment, self.plan.compared_at, refit=refit, progress=self.plan.progress))

    def _count(self, training: TrainingResult) -> None:
        self.results.known_users |= training.users
        self.results.steps_spent += training.tally.steps

    def _blank(self, variant: Variant) -> Recommender:
        if variant.repeat not in self._blanks:
            dataset = self.setting.dataset
            self._blanks[variant.repeat] = Recommender(
                dataset.vectors(), dataset.item_ids, SLATE_SIZE, variant.repeat, self.plan.seed
            )
        return self._blanks[variant.repeat]


def _refit(recommender: Recommender, variant: Variant) -> None:
    from pyrec.fit import PARTS, refit

    refit(recommender, [part for part in PARTS if part not in variant.not_refitted])
