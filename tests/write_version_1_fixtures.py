"""Write the files in fixtures/version-1, each beside what it must go on answering.

This runs on the release that wrote format 1, commit e665fba, and on no later one. The file
every-kind, a blend that holds one of each model, comes from that commit's own tests.
"""

import json
from pathlib import Path

import pandas as pd

import stagerec as sr

FOLDER = Path(__file__).parent / "fixtures" / "version-1"
USERS, ITEMS = [0, 1, 2, 3, "new", 4, "new", "late", 6], [5, 4, 3, 2, 1, "new", "new", 8, "late"]


class ShiftedItemMean(sr.Model):
    def __init__(self, damping=5.0):
        self.damping = damping

    def _fit_rows(self, batch):
        rows, values = batch.rows, batch.rows.values
        if batch.side == 0:
            values = values - self.tables_[1]["mean"][rows.indices]
        return {"mean": rows.sums(values) / (rows.sums() + self.damping)}

    def _predict(self, pairs):
        return self.tables_[1]["mean"][pairs.items] + self.tables_[0]["mean"][pairs.users]


def write(name, model):
    model.save(FOLDER / f"{name}.stagerec")
    visitor = model.for_visitors(sr.Ratings(["new"] * 2, [0, 7], [5, 1]))
    answers = {
        "predictions": model.predict(USERS, ITEMS).tolist(),
        "timed": model.predict(USERS, ITEMS, 1.62e9).tolist(),
        "visitor": visitor.predict("new", ITEMS).tolist(),
    }
    if hasattr(model, "explain"):
        answers["high"] = model.predict_interval(USERS, ITEMS, level=0.5)["high"].tolist()
        answers["description"] = model.describe()
    (FOLDER / f"{name}.json").write_text(json.dumps(answers) + "\n")


def write_with_features():
    """Models whose files are tested with the feature tables that they were fitted to."""
    ratings, items = sr.datasets.make_ratings(24, 16, 200), sr.datasets.make_features(24, 16)[1]
    typed = {"item": "item_id:token", "year": "year:float", "genres": "genres:token_seq"}
    spaced = items.assign(genres=["Drama War", "Comedy"] * 8).reset_index().rename(columns=typed)
    spaced.to_csv(FOLDER / "typed-names.csv", index=False)
    items.reset_index().to_csv(FOLDER / "saved-index.csv")
    tables = {
        name: sr.read_features(FOLDER / f"{name}.csv") for name in ("typed-names", "saved-index")
    }
    tables["kept-ids"] = items.assign(item=items.index)
    for name, table in tables.items():
        write(name, sr.BayesianMF(3, embedding_rank=0, random_state=0).fit(ratings, None, table))

    # Each user rates within one of two genres, and the items 40 and 41 have no rating.
    pairs = [(u, i) for u in range(60) for i in range(40) if (u - i) % 2 == 0 and (u + i) % 3]
    ratings = sr.Ratings(*zip(*pairs, strict=True), [1 + (u + i) % 5 for u, i in pairs])
    genres = pd.DataFrame({"item": range(42), "genre": ["even", "odd"] * 21})
    write("two-genres", sr.BiasBaseline(random_state=0).fit(ratings, None, genres))


def main():
    write_with_features()
    small = sr.datasets.make_ratings(24, 16, 200), *sr.datasets.make_features(24, 16)
    large = sr.datasets.make_ratings(90, 50, 2800), *sr.datasets.make_features(90, 50)
    late = sr.Ratings(["late"] * 3 + [2], [1, 2, "late", "late"], [5, 2, 4, 1], [1.7e9] * 4)
    members = [sr.Constant(), sr.UserAverage(), sr.ItemAverage(), sr.BiasBaseline(), sr.SlopeOne()]
    members += [sr.Neighbours(), sr.GaussianProcess(factors=sr.BayesianMF(3, embedding_rank=4))]
    members += [sr.BayesianMF(3, embedding_rank=0, uneven=False), sr.RegularizedSVD(3), sr.NMF(3)]
    members += [sr.PMF(3), sr.NonlinearPMF(3), sr.HybridMF(3)]
    for member in members:
        write(type(member).__name__, member.set_params(random_state=0).fit(*small))
    for loss in ("epsilon_insensitive", "soft_margin", "logistic", "ordinal", "ndcg"):
        write(f"HybridMF-{loss}", sr.HybridMF(3, loss, random_state=0).fit(*small))
    simple = [sr.UserAverage(), sr.ItemAverage(), sr.Constant()]
    for kind in (sr.SingleBest, sr.ConstantBlend, sr.FeatureWeightedBlend, sr.ConvexBlend):
        write(kind.__name__, kind(simple, random_state=0).fit(small[0]))
    for kind in (sr.ManualStagewiseBlend, sr.InducedBlend):
        write(kind.__name__, kind(simple, start="zero", random_state=0).fit(small[0]))
    write("default", sr.StagewiseBlend(random_state=0).fit(*large))
    write("best", sr.StagewiseBlend(effort="best", random_state=0).fit(*small))
    model = sr.StagewiseBlend(random_state=0).fit(*small)
    write(
        "folded",
        model.fold_in(late).fold_in(item_features=small[2].iloc[::-1].set_axis(small[2].index)),
    )
    write("visitors", model.for_visitors(late))
    custom = sr.StagewiseBlend([ShiftedItemMean(2.0), sr.Neighbours()], random_state=0)
    write("custom", custom.fit(small[0]).fold_in(late))


if __name__ == "__main__":
    main()
