"""Random sequences of every operation, against a plain NumPy model and a twin that is never copied or saved."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pyrec import Recommender
from tests.recommender.support import unit

D = 24
NAMES = [*range(90), 2**40, -5, "1", "01", ""]
USERS = st.sampled_from([0, 1, "0", 2**50])
ITEM_LISTS = st.lists(st.sampled_from(NAMES), max_size=12, unique=True)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "k": st.sampled_from([0, 1, 3, 20, 300]),
        "exclude": ITEM_LISTS,
        "exact": st.booleans(),
        "tags": st.lists(st.sampled_from("abc"), max_size=2),
        "max_age": st.integers(0, 10),
        "max_per_tag": st.integers(1, 3),
    },
)
NOW = 10


class Machine(RuleBasedStateMachine):
    @initialize(n=st.sampled_from([0, 4, 60, 300]), repeat=st.sampled_from(["never", "learn"]), seed=st.integers(0, 9))
    def build(self, n, repeat, seed):
        self.rng = np.random.default_rng(seed)
        self.vectors, self.tags, self.times, self.clicks = {}, {}, {}, {}
        self.repeat, self.refitted = repeat, False
        vectors, labels = self.draw(range(n))
        self.centre = unit(vectors).sum(axis=0) / (n + 32)
        self.rec, self.twin = (Recommender(vectors, repeat=repeat, seed=seed, **labels) for _ in range(2))

    def draw(self, ids):
        vectors = self.rng.standard_normal((len(ids), D))
        tags, times = (
            [str(tag) for tag in self.rng.choice(list("abc"), len(ids))],
            self.rng.integers(NOW, size=len(ids)),
        )
        for table, values in ((self.vectors, vectors), (self.tags, tags), (self.times, times)):
            table.update(zip(ids, values, strict=True))
        return vectors, {"tags": tags, "times": times}

    def both(self, method, *arguments, **options):
        result, expected = (getattr(rec, method)(*arguments, **options) for rec in (self.rec, self.twin))
        assert result == expected
        return result

    def refused(self, method, *arguments):
        with pytest.raises(ValueError):
            getattr(self.rec, method)(*arguments)

    def barred(self, user):
        return self.clicks.get(user, set()) & self.vectors.keys() if self.repeat == "never" else set()

    def check_slate(self, user, slate, k=5, exclude=(), exact=False, tags="abc", max_age=NOW, max_per_tag=300):
        eligible = [
            item
            for item in self.vectors.keys() - self.barred(user) - set(exclude)
            if self.tags[item] in tags and NOW - self.times[item] <= max_age
        ]
        best, counts = [], Counter()
        scores = self.twin.score(user, eligible, NOW)
        for score, tag in sorted(zip(scores, map(self.tags.get, eligible), strict=True))[::-1]:
            counts[tag] += 1
            best += [score] * (counts[tag] <= max_per_tag)
        assert len(slate) == len(set(slate)) == min(k, len(best))
        assert set(slate) <= set(eligible)
        assert all(count <= max_per_tag for count in Counter(map(self.tags.get, slate)).values())
        scores = self.rec.score(user, slate, NOW).tolist()
        assert not exact or scores == best[:k]

    def choose(self, user, slate):
        clicked = slate[self.rng.integers(len(slate))] if slate and self.rng.random() < 0.7 else None
        self.clicks.setdefault(user, set()).update({clicked} - {None})
        return clicked

    @rule(user=USERS, options=OPTIONS, steps=st.integers(1, 4))
    def serve(self, user, options, steps):
        for _ in range(steps):
            slate = self.both("recommend", user, now=NOW, **options)
            self.check_slate(user, slate, **options)
            self.both("update", user, slate, self.choose(user, slate))

    @rule(users=st.lists(USERS, max_size=5), options=OPTIONS)
    def serve_batch(self, users, options):
        table = self.rec.recommend_many(users, now=NOW, **options)
        slates = [[item for item in row if item != -1] for row in table.tolist()]
        assert slates == [self.twin.recommend(user, now=NOW, **options) for user in users]
        for user, slate in zip(users, slates, strict=True):
            self.check_slate(user, slate, **options)
        clicks = [self.choose(user, slate) for user, slate in zip(users, slates, strict=True)]
        self.rec.update_many(users, table, clicks)
        for row in zip(users, slates, clicks, strict=True):
            self.twin.update(*row)

    @rule(user=USERS, history=ITEM_LISTS)
    def add_user(self, user, history):
        history = [item for item in history if item in self.vectors]
        self.refused("add_user", user, [*history, "never added"])
        if user in self.clicks:
            self.refused("add_user", user, history)
        else:
            self.both("add_user", user, history)
            self.clicks[user] = set(history)

    @rule(user=USERS)
    def remove_user(self, user):
        (self.refused if self.clicks.pop(user, None) is None else self.both)("remove_user", user)

    @rule(user=USERS)
    def start_session(self, user):
        self.both("start_session", user)

    @rule(ids=ITEM_LISTS)
    def add_items(self, ids):
        vectors, labels = self.draw(ids)
        self.refused("add_items", [*ids, "bad"], np.vstack([-vectors, np.zeros(D)]))
        self.both("add_items", ids, vectors, **labels)

    @rule(ids=ITEM_LISTS, also_clicks_of=USERS)
    def remove_items(self, ids, also_clicks_of):
        ids = [item for item in self.vectors if item in ids or item in self.clicks.get(also_clicks_of, ())]
        self.refused("remove_items", [*ids, "never added"])
        self.both("remove_items", ids)
        for item in ids:
            del self.vectors[item]

    @rule(exploration=st.sampled_from([0, 0.1, 1]), effort=st.sampled_from([0.1, 1, 3]))
    def tune(self, exploration, effort):
        for rec in (self.rec, self.twin):
            rec.exploration, rec.effort = exploration, effort

    @rule(through_a_file=st.booleans())
    def copy(self, through_a_file):
        self.rec = pickle.loads(pickle.dumps(self.rec)) if through_a_file else self.rec.copy()

    @precondition(lambda self: self.clicks and not self.refitted)
    @rule()
    def refit(self):
        self.twin.refit()
        self.rec, self.refitted = self.twin.copy(), True

    @precondition(lambda self: len(self.vectors) > 20 and not self.refitted)
    @rule()
    def compare_geometry(self):
        first, *others = self.vectors
        centred = unit(unit(np.array(list(self.vectors.values()))) - self.centre)
        probe = self.rec.copy()
        probe.add_user("probe", [first])
        scores = np.array([probe.explain("probe", item)["taste"] for item in others])
        cosines = centred[1:] @ centred[0]
        np.testing.assert_allclose(np.polyval(np.polyfit(scores, cosines, 1), scores), cosines, atol=0.05)

    @rule(user=USERS)
    def compare_scores(self, user):
        items = self.rec.item_ids
        scores = self.rec.score(user)
        np.testing.assert_array_equal(scores, self.twin.score(user, items))
        assert {item for item, score in zip(items, scores, strict=True) if not np.isfinite(score)} == self.barred(user)

    @invariant()
    def holds_the_same_ids(self):
        assert Counter(self.rec.item_ids) == Counter(self.vectors.keys())
        assert Counter(self.rec.user_ids) == Counter(self.clicks.keys())
        assert (self.rec.n_items, self.rec.n_users) == (len(self.vectors), len(self.clicks))


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    derandomize=True, max_examples=40, stateful_step_count=40, deadline=None, suppress_health_check=list(HealthCheck)
)
