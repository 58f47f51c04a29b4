"""Programs use the names that a release's manual showed, and pickles one more, so each must keep working."""

import importlib

import pytest

from tests.recommender.support import output_of

RELEASED = {
    "pyrec": "Recommender simd_level",
    "pyrec.contest": "Environment EvaluationResult Policy TrainingResult evaluate train",
    "pyrec.embedding": "cached_vectors embed_file",
    "pyrec.encoder": "Encoder",
    "pyrec.evaluate": "evaluate evaluate_files",
    "pyrec.graph": "Model",
    "pyrec.gym": (
        "Agent CTRReward GreedyAgent NewsEnv PreferenceRewardDeterministic PreferenceRewardStochastic RandomAgent "
        "RecSysEnv RecommenderAgent SkipPenaltyReward SlateSpace category_entropy expected_popularity_complement "
        "legacy record_episode run_episode compare"
    ),
    "pyrec.gym.legacy": (
        "CTRReward LegacyEnv PreferenceRewardDeterministic PreferenceRewardStochastic SkipPenaltyReward SlateSpace "
        "Wrapper make spaces"
    ),
    "pyrec.replay": "replay replay_files",
    "pyrec.report": "write_report",
    "pyrec.sim": (
        "WORLDS AgainAfter Cascade GradualRecovery Logit MissBudget NeverAgain Population TestingEnvironment "
        "Threshold TrainingEnvironment World generate_catalogue NewestFirst NewsWorld play_most_read play_news "
        "play_pyrec"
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
