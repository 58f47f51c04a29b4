from dataclasses import replace

import pytest

import pyrec.fit
from pyrec.contest import evaluate, train
from pyrec.contest.model import TEST_EXPLORATION, TRAINING_EXPLORATION, ContestModel
from pyrec.contest.setting import find_setting
from pyrec.report.ablations import ABLATIONS, Variant
from pyrec.report.baselines import BASELINES, ArticleIndex
from pyrec.report.plan import Plan
from pyrec.report.study import Study


def cut(result, horizon):
    return {user: [min(steps, horizon)] for user, steps in zip(result.users, result.session_lengths[0], strict=True)}


def test_each_point_of_the_curve_is_what_training_that_long_gives(folder):
    setting = find_setting(env="pyrec.sim", world="crowd")
    study = Study(setting, Plan(steps=1600, rival_steps=500))
    study.run_pyrec()
    assert sorted(study.results.curves["pyrec"]) == [0, 500, 1000, 1600]
    for steps, lengths in study.results.curves["pyrec"].items():
        recommender = ContestModel.create(setting).recommender
        recommender.exploration = TRAINING_EXPLORATION
        train(recommender, setting.training_environment(0), steps, refit=recommender.refit)
        recommender.exploration = TEST_EXPLORATION
        assert lengths == cut(evaluate(recommender, setting.testing_environment(0), 1), 200)


def test_a_horizon_saves_steps_and_changes_nothing_below_it(folder):
    setting = find_setting()
    policy = BASELINES["Mean of clicks"](ArticleIndex(setting.dataset), 0)
    whole = evaluate(policy, setting.testing_environment(0), 1)
    study = Study(setting, Plan(horizon=8))
    assert study.test(policy, "") == cut(whole, 8)
    assert study.results.steps_spent < whole.tally.steps


def test_every_ablation_names_parts_that_exist_and_are_on(folder):
    study = Study(find_setting(), Plan())
    whole = study.new_recommender()
    for variant in ABLATIONS.values():
        recommender = study.new_recommender(variant)
        assert {name: recommender._setting(name) for name in variant.settings} == pytest.approx(variant.settings)
        assert (recommender.repeat, recommender.exploration) == (variant.repeat, pytest.approx(variant.exploration))
        assert all(whole._setting(name) != recommender._setting(name) for name in variant.settings)
        assert set(variant.not_refitted) <= set(pyrec.fit.PARTS)


def test_an_ablation_refits_its_own_parts(folder, monkeypatch):
    setting, plan, refits = find_setting(), Plan(steps=50), []
    variants = {"a": Variant(not_refitted=["metric"]), "b": Variant(refits=False)}
    for name, variant in variants.items():
        monkeypatch.setitem(ABLATIONS, name, variant)
    monkeypatch.setattr(pyrec.fit, "refit", lambda _, parts: refits.append(set(parts)))
    study = Study(setting, replace(plan, ablations=tuple(variants)))
    study.run_ablations()
    assert refits == [set(pyrec.fit.PARTS) - {"metric"}]
    assert list(study.results.ablations) == ["a", "b"]
