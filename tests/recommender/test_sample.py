"""The chances that `sample` states are the frequencies of its draws."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from pyrec import Recommender

NOW = 1_700_000_000
OPTIONS = [
    {},
    {"tags": "section 1"},
    {"all_tags": ["section 1", "author:1"]},
    {"exclude_tags": "section 0", "exclude": range(100)},
    {"max_age": 300},
    {"max_per_tag": 1},
    {"boost": {"author:3": 20}},
    {"pins": {1: 7}},
    {"diversity": 0.5},
]


def model(is_news):
    random = np.random.default_rng(0)
    tags = [[f"section {item % 4}", f"author:{item % 29}"] for item in range(1500)]
    rec = Recommender(random.normal(size=(1500, 24)), slate_size=3, tags=tags, times=NOW - np.arange(1500))
    rec.add_user("ann", [1, 2, 3])
    rec.block("ann", items=[10], tags="author:5")
    for step in range(3000 * is_news):
        slate = [step % 6 + 10, *random.choice(range(100, 1500), 2, replace=False)]
        rec.update(step % 500, slate, slate[0] if step % 3 else None, now=NOW)
    if is_news:
        rec.add_items(range(2000, 2009), random.normal(size=(9, 24)), tags=tags[:9], times=[NOW] * 9)
    return rec


@pytest.fixture(scope="module", params=[False, True], ids=["tastes", "news"])
def trained(request):
    return model(request.param)


@pytest.mark.parametrize("user", ["ann", "stranger"])
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: " ".join(options))
def test_chances_match_frequencies(trained, user, options):
    rec, visits, counts, stated = trained.copy(), Counter(), Counter(), defaultdict(set)
    rec.exploration = 0.4
    for _ in range(30):  # until the search has nothing more to find
        rec.sample(user, now=NOW, **options)
    for _ in range(6000):
        slate, chances = rec.sample(user, now=NOW, **options)
        assert len(set(slate)) == len(chances) == 3
        for place, chance in enumerate(chances):
            visits[tuple(slate[:place])] += 1
            counts[tuple(slate[: place + 1])] += 1
            stated[tuple(slate[: place + 1])].add(round(chance, 6))
    assert all(len(chances) == 1 for chances in stated.values())
    chance_of = {prefix: chance for prefix, [chance] in stated.items()}
    assert sum(chance for prefix, chance in chance_of.items() if len(prefix) == 1) == pytest.approx(1, abs=1e-3)
    errors = [
        (counts[prefix] - expected) / np.sqrt(expected * (1 - chance))
        for prefix, chance in chance_of.items()
        if (expected := visits[prefix[:-1]] * chance) > 20 and chance < 1
    ]
    assert len(errors) > 10
    assert np.abs(errors).max() < 5
    assert 0.5 < np.std(errors) < 1.5


def test_every_draw_keeps_to_the_controls(trained):
    rec = trained.copy()
    rec.exploration = 5
    for _ in range(300):
        slate, chances = rec.sample("ann", 4, [11], now=NOW, max_per_tag=1, pins={2: 7}, exclude_tags="author:12")
        tags = [tag for item in slate for tag in rec.get_item(item)["tags"]]
        assert (len(slate), slate[2], chances[2]) == (4, 7, 1)
        assert len(set(tags)) == len(tags)
        assert not {"author:5", "author:12"} & set(tags) and not {1, 2, 3, 10, 11} & set(slate)


@pytest.mark.parametrize("options", [*OPTIONS, {"exact": True}], ids=lambda options: " ".join(options))
def test_without_exploration_it_is_the_greedy_slate(trained, options):
    one, other = trained.copy(), trained.copy()
    one.exploration = other.exploration = 0
    assert one.sample("ann", now=NOW, **options) == (other.recommend("ann", now=NOW, **options), [1, 1, 1])


def test_exploration_sets_how_far_it_strays(trained):
    def mean_score(exploration):
        rec = trained.copy()
        rec.exploration = exploration
        return np.mean([rec.score("ann", rec.sample("ann", now=NOW)[0], NOW) for _ in range(1000)])

    scores = [mean_score(exploration) for exploration in (0, 0.1, 1)]
    assert scores[0] > scores[1] > scores[2]


def test_a_saved_model_goes_on_with_the_same_draws(trained, tmp_path):
    rec = trained.copy()
    first = [rec.sample("ann") for _ in range(20)]
    rec.save(tmp_path / "model")
    twins = rec.copy(), Recommender.load(tmp_path / "model")
    then = [rec.sample("ann") for _ in range(20)]
    assert all([twin.sample("ann") for _ in range(20)] == then != first for twin in twins)


def test_short_catalogues_and_limits():
    rec = Recommender([[1, 0], [0, 1]])
    slate, chances = rec.sample("ann", pins={4: 1})
    assert (slate, chances) == ([0, 1], [1, 1])
    assert rec.sample("ann", 0) == ([], [])
    with pytest.raises(ValueError, match="at most 1000 for sample"):
        rec.sample("ann", 1001)
