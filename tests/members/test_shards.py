"""A member learns the same from a log in shards as from the whole."""

import operator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pytest
from contexts import context_of

import stagerec as sr
from stagerec.members.ranking import block_ridge
from stagerec.members.ranking.dense import invert


@dataclass
class ListOfShards:
    shards: list

    def map(self, function, *shared):
        return ListOfShards([function(shard, *shared) for shard in self.shards])

    def total(self, function, *shared, add=operator.add):
        return reduce(add, self.map(function, *shared).shards)


@pytest.mark.parametrize(
    "member",
    [
        sr.Popularity(target="any"),
        sr.ItemNeighbours(12),
        sr.EASE(),
        sr.Transitions(8, both_ways=True),
        sr.SpectralFilter(8),
        sr.SpectralFilter(8, only_liked=True),
        sr.ImplicitALS(8, n_sweeps=30),
    ],
    ids=repr,
)
def test_shards_give_the_scores_of_the_whole_log(member, monkeypatch):
    monkeypatch.setattr(block_ridge, "ONE_BLOCK", 20)
    monkeypatch.setattr(block_ridge, "CORE", 20)
    events = sr.datasets.make_interactions(300, 40, 3000).to_frame()
    whole = context_of(events.assign(rating=1 + (events["user"] + events["item"]) % 5))
    own, *others = (whole.data.keep(whole.data.log.owners() % 3 == k) for k in range(3))
    sharded = replace(whole.for_fold(own), others=ListOfShards(others))
    expected, found = (
        context.learn(member).score_items(whole.data.histories(), {})
        for context in (whole, sharded)
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("n", [1, 40, 256, 700])
def test_invert_equals_lapack(n):
    table = np.random.default_rng(0).standard_normal((2 * n, n))
    matrix = table.T @ table + np.eye(n)
    lower = np.tril(matrix).astype(np.float32)
    invert(lower)
    np.testing.assert_allclose(lower, np.linalg.inv(matrix), atol=1e-6)
