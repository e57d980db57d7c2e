"""The models in fixtures/version-2, and the questions whose answers are recorded beside them.

Running this file writes those that are missing. One that exists is never written again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import stagerec as sr
from stagerec.blend.base import Blend

FOLDER = Path(__file__).parent / "fixtures" / "version-2"
USERS, ITEMS = [0, 1, 2, 3, "new", 4, "new", 6], [5, 4, 3, 2, 1, "new", "new", 8]
VISIT = pd.DataFrame({"user": "new", "item": [0, 7, 9], "rating": [5, 1, 4], "timestamp": 1.7e9})
LATE = pd.DataFrame({"user": [1, 2, 4], "item": "new", "rating": [5, 2, 4], "timestamp": 1.7e9})


class NearItems(sr.Ranker, saved_as="near-items"):
    """A ranker from outside the package, which lists the items whose codes follow the user's."""

    reach: int = sr.stored("reach")

    def score_items(self, histories, users):
        picked = histories.events.matrix(np.ones_like(histories.events.values)).toarray()
        return sum(np.roll(picked, k + 1, axis=1) for k in range(self.reach))


class NearItemsModel(sr.Recommender, saved_as="NearItemsModel"):
    def learn(self, context):
        return NearItems(2)


def list_scores(model, users):
    """Each user's score of each of some items, which ties cannot reorder."""
    pairs = pd.MultiIndex.from_product([users, [*range(12), "new"]])
    lists = model.recommend(users, 99, candidates=pairs.levels[1].tolist())
    return lists.set_index(["user", "item"])["score"].reindex(pairs).to_numpy()


def answers(model, has_users):
    rates = isinstance(model, sr.Model)
    columns = [name for name in VISIT if rates or name != "rating"]
    served = {"visitor": model.for_visitors(VISIT[columns])}
    if has_users:
        served |= {"stored": model, "folded": model.fold_in(LATE[columns])}
    found = {}
    if not rates or model.lists:
        found["similar"] = model.similar_items(3, 3)["similarity"]
    for name, each in served.items():
        found[f"{name} lists"] = list_scores(each, [1, 2, 5, "new"])
        if rates:
            found[f"{name} ratings"] = each.predict(USERS, ITEMS)
            found[f"{name} timed ratings"] = each.predict(USERS, ITEMS, 1.62e9)
        if isinstance(each, Blend):
            found[f"{name} members"] = each.predict_members(USERS, ITEMS)
            found[f"{name} intervals"] = each.predict_interval(USERS, ITEMS)
    return {name: np.asarray(values, np.float32) for name, values in found.items()}


def features(n_users, n_items):
    users, items = sr.datasets.make_features(n_users, n_items)
    return users, items.assign(embedding=list(np.random.default_rng(0).random((n_items, 3))))


def rating_members():
    members = [sr.Constant(), sr.UserAverage(), sr.ItemAverage(), sr.BiasBaseline(), sr.SlopeOne()]
    members += [sr.Neighbours(), sr.GaussianProcess(factors=sr.BayesianMF(3, embedding_rank=4))]
    members += [sr.BayesianMF(3, embedding_rank=0, likelihood="gaussian"), sr.LevelBiases()]
    members += [sr.RegularizedSVD(3), sr.NMF(3), sr.PMF(3), sr.NonlinearPMF(3), sr.HybridMF(3)]
    losses = ("epsilon_insensitive", "soft_margin", "logistic", "ordinal", "ndcg")
    return members + [sr.HybridMF(3, loss) for loss in losses]


def fitted_models():
    """Between them they hold every kind of record, with stages where a blend can have them."""
    blend = sr.StagewiseBlend(rating_members(), lists=False, random_state=0)
    yield "members", blend.fit(sr.datasets.make_ratings(24, 16, 200), *features(24, 16))

    simple = [sr.UserAverage(), sr.ItemAverage()]  # so weak that stages are chosen
    blend = sr.StagewiseBlend(simple, random_state=0)
    yield "blend", blend.fit(sr.datasets.make_ratings(150, 30, 2800), *features(150, 30))

    shop = sr.datasets.make_interactions(300, 30, 3600, kinds=True, repeats=0.2)
    yield "ranker", sr.StagewiseRanker(random_state=0).fit(shop, *features(300, 30))

    frame = sr.datasets.make_ratings(24, 16, 200, timestamps=False).to_frame()
    frame["rating"] += np.random.default_rng(0).random(len(frame))  # too many values for levels
    paper = [sr.SingleBest, sr.ConstantBlend, sr.FeatureWeightedBlend, sr.ConvexBlend]
    paper = [kind(simple) for kind in paper]
    paper += [kind(simple, start="zero") for kind in (sr.ManualStagewiseBlend, sr.InducedBlend)]
    yield "paper", sr.StagewiseBlend(paper, random_state=0).fit(frame)
    members = [NearItemsModel(), sr.SpectralFilter(4)]
    yield "custom", sr.StagewiseRanker(members, random_state=0).fit(frame[["user", "item"]])
    yield "migrated", sr.load(FOLDER.with_name("version-1") / "folded.stagerec")


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, model in fitted_models():
        writers = {f"{name}.stagerec": model.save}
        if name in ("members", "blend"):
            writers[f"{name}-serving.stagerec"] = model.export
        for file_name, write in writers.items():
            if not (path := FOLDER / file_name).exists():
                write(path)
                found = answers(sr.load(path), has_users="serving" not in file_name)
                np.savez_compressed(path.with_suffix(".npz"), **found)


if __name__ == "__main__":
    main()
