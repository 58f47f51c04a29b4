import numpy as np
import pytest

from bench.helpers.cache import Cache
from bench.helpers.measure import replay
from bench.helpers.peers import PEERS, PUSH, Exact, Hnswlib, Rules, Setting
from bench.helpers.workload import Workload, draw_histories
from bench.sessions.own import float_scores
from bench.speed.store import Store
from bench.speed.tuning import BREADTHS, lowest_passing, peer_recall
from bench.speed.verdict import fastest
from pyrec import Recommender
from pyrec.sim import generate_catalogue

VECTORS = generate_catalogue(600, 64)
WORKLOAD = Workload.draw(draw_histories(VECTORS, 6, "near", np.random.default_rng(0)), 25, np.random.default_rng(0))
EVERY_STEP = np.ones(len(WORKLOAD.users), bool)


@pytest.mark.parametrize("name", [name for name in PEERS if name != "numpy"])
def test_every_way_of_searching_finds_the_best_when_wide(tmp_path, name):
    peer, store = PEERS[name], Store(Cache(tmp_path), VECTORS, threads=1)
    recipe = peer.recipes(*VECTORS.shape)[-1]
    for options in {each["clicked"]: each for each in reversed(peer.options())}.values():
        assert peer_recall(store.system(peer, Setting(recipe, options, 200)), WORKLOAD, EVERY_STEP) > 0.9


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("paged", [False, True])
def test_every_peer_keeps_to_a_filter_and_to_pages(tmp_path, name, paged):
    peer, store = PEERS[name], Store(Cache(tmp_path), VECTORS, threads=1)
    rules = Rules(PUSH, np.arange(len(VECTORS)) % 3 == 0, paged)
    recipe = {} if peer is Exact else peer.recipes(*VECTORS.shape)[-1]
    for options in {each["clicked"]: each for each in reversed(peer.options())}.values():
        setting = Setting(recipe, options, 600)
        served = list(replay(store.system(peer, setting, rules), WORKLOAD, EVERY_STEP))
        items = [item for user, slate in served for item in slate if user == 0]
        assert rules.allowed[items].all()
        assert (len(set(items)) == 25 * 5) == paged
        assert peer_recall(store.system(peer, setting, rules), WORKLOAD, EVERY_STEP) > 0.8  # some round coarsely


def test_float_scores_differ_from_the_engines_by_rounding_alone():
    rec, items = Recommender(VECTORS), list(range(100, 600))
    rec.add_user(0, range(30))
    rec.update(0, items[:5], None)
    errors = float_scores(rec, 0, items, VECTORS) - rec.score(0, items)
    assert 1e-4 < errors.std() < 0.01 * rec.score(0, items).std()


def test_measured_recall_is_the_overlap_with_the_exact_five():
    recipe = {"M": 3, "ef_construction": 8}
    index, setting = Hnswlib.build(recipe, VECTORS, 1), Setting(recipe, {}, 1)
    peer, overlaps = Hnswlib(index, VECTORS, setting), []
    for user, slate in replay(peer, WORKLOAD, EVERY_STEP):
        state = peer.users[user]
        best = [item for item in np.argsort(-VECTORS @ state.query[0]) if item not in state.seen][:5]
        overlaps.append(len(set(best) & set(slate)) / 5)
    assert np.mean(overlaps) < 0.9
    assert peer_recall(Hnswlib(index, VECTORS, setting), WORKLOAD, EVERY_STEP) == pytest.approx(np.mean(overlaps))
    assert peer_recall(Exact(None, VECTORS, setting), WORKLOAD, EVERY_STEP) == 1


@pytest.mark.parametrize("start", [1, 32, 5000])
@pytest.mark.parametrize("needed", [1, 2, 17, 300, 5000])
def test_tuning_finds_the_lowest_breadth(start, needed):
    expected = min((breadth for breadth in BREADTHS if breadth >= needed), default=None)
    assert lowest_passing(lambda breadth: breadth >= needed, start) == expected


def test_the_fastest_peer_must_reach_the_recall():
    rows = [{"recall": recall, "step": {"mean": step}} for recall, step in [(0.89, 1), (0.99, 3), (0.9, 2)]]
    assert fastest(rows, 0.9) is rows[2]
    assert fastest(rows, 1) is None
