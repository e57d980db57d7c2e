"""Write a small model file of the current format version, and what it must go on answering.

Run `python tests/write_model_fixture.py` once for each new version, and commit both files.
"""

import json
from pathlib import Path

import stagerec as sr
from stagerec.storage.archive import VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def answers(model):
    """Predictions for known, unknown and folded-in ids, and the scores of top-N lists."""
    users, items = [0, 1, 2, 3, "new", 4, "new"], [5, 4, 3, 2, 1, "new", "new"]
    folded = model.fold_in(sr.Ratings(["new", "new", 4], [0, 7, "new"], [5, 1, 4]))
    return {
        "predictions": model.predict(users, items).tolist(),
        "timed": model.predict(users, items, 1.62e9).tolist(),
        "folded": folded.predict(users, items).tolist(),
        "scores": model.recommend([0, "new"], 3)["score"].tolist(),
    }


def every_kind():
    """A blend that holds one of every model, so that the file pins the state of them all."""
    simple = [sr.UserAverage(), sr.ItemAverage(), sr.Constant()]
    blends = [sr.SingleBest, sr.ConstantBlend, sr.FeatureWeightedBlend, sr.ManualStagewiseBlend]
    blends += [sr.InducedBlend, sr.ConvexBlend]
    factors = [sr.RegularizedSVD, sr.NMF, sr.PMF, sr.NonlinearPMF, sr.HybridMF]
    bayesian = sr.BayesianMF(rank=3)
    members = [kind(simple) for kind in blends] + [kind(rank=3) for kind in factors]
    members += [sr.HybridMF(3, "ordinal"), sr.SlopeOne(), sr.Neighbours(), sr.BiasBaseline()]
    members += [bayesian, sr.GaussianProcess(factors=bayesian)]
    return sr.StagewiseBlend(members, random_state=0)


def write(model, path, n_users=40, n_items=30, n_ratings=600):
    ratings = sr.datasets.make_ratings(n_users, n_items, n_ratings)
    model.fit(ratings, *sr.datasets.make_features(n_users, n_items)).save(path)
    path.with_suffix(".json").write_text(json.dumps(answers(model), indent=1) + "\n")


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    write(every_kind(), FIXTURES / f"version-{VERSION}.stagerec", 110, 60, 3600)
