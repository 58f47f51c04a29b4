"""Programs and pickles name these paths, so each must keep working wherever its code lives."""

import importlib

import pytest

from tests.recommender.support import output_of

RELEASED = {
    "pyrec": "Recommender simd_level",
    "pyrec.contest": "Environment EvaluationResult Policy TrainingResult evaluate train",
    "pyrec.embedding": "Counts cached_vectors embed_file",
    "pyrec.encoder": "Encoder",
    "pyrec.extras": "require",
    "pyrec.files": "check_writable replacing",
    "pyrec.graph": "Model",
    "pyrec.gym": (
        "Agent CTRReward GreedyAgent NewsEnv PreferenceRewardDeterministic PreferenceRewardStochastic RandomAgent "
        "RecSysEnv RecommenderAgent SkipPenaltyReward SlateSpace category_entropy expected_popularity_complement "
        "legacy record_episode run_episode"
    ),
    "pyrec.gym.agents": "Agent GreedyAgent RandomAgent RecommenderAgent",
    "pyrec.gym.env": "RecSysEnv",
    "pyrec.gym.episodes": "record_episode run_episode",
    "pyrec.gym.legacy": (
        "CTRReward LegacyEnv PreferenceRewardDeterministic PreferenceRewardStochastic SkipPenaltyReward SlateSpace "
        "Wrapper make spaces"
    ),
    "pyrec.gym.metrics": "category_entropy expected_popularity_complement",
    "pyrec.gym.news": "NewsEnv",
    "pyrec.gym.spaces": "SlateSpace",
    "pyrec.gym.wrappers": "CTRReward PreferenceRewardDeterministic PreferenceRewardStochastic SkipPenaltyReward",
    "pyrec.recommender": "Recommender",
    "pyrec.replay": "Metrics ReplayResult replay replay_files",
    "pyrec.report": "write_report",
    "pyrec.report.baselines": "BASELINES Catalogue",
    "pyrec.run": "main",
    "pyrec.sim": (
        "WORLDS AgainAfter Cascade GradualRecovery Logit MissBudget NeverAgain Population TestingEnvironment "
        "Threshold TrainingEnvironment World generate_catalogue"
    ),
    "pyrec.tables": "Articles Table read_articles read_log read_table read_texts read_users",
}


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_are_still_exported(path):
    module = importlib.import_module(path)
    assert [name for name in RELEASED[path].split() if name not in module.__all__ or not hasattr(module, name)] == []


def test_the_function_that_pickles_name_is_still_there():
    from pyrec.recommender import Recommender, _blank

    assert type(_blank(Recommender)) is Recommender


def test_importing_pyrec_loads_only_numpy_and_the_extension():
    code = """
        import sys
        import numpy
        before = set(sys.modules)
        import pyrec
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*sorted(loaded - sys.stdlib_module_names - {"numpy"}))
    """
    assert output_of(code).split() == ["_pyrec", "pyrec"]


def test_the_simulators_warps_are_where_the_manual_says():
    from pyrec.sim import warps

    assert all(callable(getattr(warps, name)) for name in ("stretched", "narrow", "rectified", "folded"))
