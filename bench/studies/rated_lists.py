"""The lists of rating models, and their serving files, on the MovieLens data in STAGEREC_DATA.

python -m bench.studies.rated_lists             # everything
python -m bench.studies.rated_lists dislikes    # one study
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import stagerec as sr

from .common import SETTINGS, blend, error, find, in_own_process, load, run, split

GENRES = ("Horror", "Animation", "Sci-Fi", "Musical", "Western", "Romance", "Action", "Comedy")
N_VISITORS, N_FAMOUS = 20, 30  # for each genre, and its most rated films that they draw three from


def last_five(name):
    frame = load(name, timestamps=True).to_frame().sample(frac=1, random_state=0)
    frame = frame.sort_values("timestamp", kind="stable")
    tested = frame.groupby("user").cumcount(ascending=False) < 5
    return frame[~tested], frame[tested]


def ndcg(model, test):
    return sr.top_n_metrics(model, test, threshold=4)["ndcg"]


def protocols(_):
    """NDCG@10 over the whole catalogue, with test ratings of 4 or more as relevant."""
    for name, model, (train, test), target in [
        ("ML-100K, last 5", blend(), last_five("ml-100k"), 0.18),
        ("ml-latest-small, last 5", blend(), last_five("ml-latest-small"), 0.113),
        ("ML-100K, random", blend(), split("ml-100k"), 0.41),
        ("ML-100K, random, BayesianMF", sr.BayesianMF(**SETTINGS), split("ml-100k"), 0.39),
        ("ML-100K, latest fifth", blend(), sr.time_split(load("ml-100k", True)), 0.3),
        ("ML-1M, random", blend(), split("ml-1m"), 0.41),
    ]:
        yield {"protocol": name, "ndcg": ndcg(model.fit(train), test), "target": target}


def views(_):
    """ML-100K with 5% of the training stars kept. The targets are .44 and .987 at once."""
    train, test = split("ml-100k")
    frame = train.to_frame()
    frame["rating"] = frame["rating"].where(np.random.default_rng(0).random(len(frame)) < 0.05)
    for name, events in {
        "stars alone": frame.dropna(),
        "with views": sr.Interactions.from_frame(frame),
    }.items():
        model = blend().fit(events)
        every_row = sr.top_n_metrics(model, test, threshold=1)["ndcg"]
        yield {"input": name, "ndcg of all test rows": every_row, "rmse": error(model, test)}


def weights(_):
    """Precision@10 on ML-100K when ratings have weights."""
    train, test = split("ml-100k")
    frame, rng = train.to_frame(), np.random.default_rng(0)
    for name, weight in {
        "none": 1.0,
        "1 / the item's count": 1 / frame.groupby("item")["rating"].transform("size"),
        "0 for 95%": rng.random(len(frame)) < 0.05,
    }.items():
        model = blend().fit(frame.assign(sample_weight=weight * 1.0))
        yield {"weights": name, "precision": sr.top_n_metrics(model, test)["precision"]}


def genre_shares(model, ratings, genres, stars):
    """Each genre's share of the top 10 of visitors who gave three of its films these stars."""
    counts, rng = ratings.to_frame()["item"].value_counts(), np.random.default_rng(0)
    for genre in GENRES:
        films = genres.index[genres.str.contains(genre)]
        famous = counts[counts.index.isin(films)].index[:N_FAMOUS]
        visits = [(v, film) for v in range(N_VISITORS) for film in rng.choice(famous, 3, False)]
        visits = pd.DataFrame(visits, columns=["user", "item"]).assign(rating=stars)
        yield model.for_visitors(visits).recommend()["item"].isin(films).mean()


def dislikes(_):
    """A genre's share of the top 10 on ml-latest-small. After one star it may be 10%."""
    genres = pd.read_csv(find("ml-latest-small/movies.csv"), index_col=0)["genres"]
    ratings = load("ml-latest-small", timestamps=True)
    for features in (None, genres.to_frame()):
        model = blend().fit(ratings, item_features=features)
        for stars in (1, 5):
            shares = dict(zip(GENRES, genre_shares(model, ratings, genres, stars), strict=True))
            yield {"given the genres": features is not None, "stars": stars, **shares}


def private_bytes():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def worker_growth(warm_up, path, items):
    """What a worker's private memory grows by, once a tiny model has made it import everything."""
    sr.load(warm_up).for_visitors({"ann": {1: 5, 2: 1}}).recommend("ann")
    before, model = private_bytes(), sr.load(path)
    for start in range(0, len(items), 20):
        model.for_visitors({"ann": dict.fromkeys(items[start : start + 20], 4)}).recommend("ann")
    return private_bytes() - before


def files(_):
    """The serving file, in MB, and each worker's private memory after 50 visitors."""
    with TemporaryDirectory() as folder:
        warm_up, path = Path(folder, "tiny"), Path(folder, "serving")
        blend().fit(sr.datasets.make_ratings(60, 40, 900)).export(warm_up)
        for name, timestamps, target in [("ml-100k", True, 10), ("ml-1m", False, 20)]:
            ratings = load(name, timestamps)
            blend().fit(ratings).export(path)
            growth = in_own_process(
                worker_growth, warm_up, path, ratings.items.labels[:1000].tolist()
            )
            size = path.stat().st_size
            yield {"data": name, "file": size / 1e6, "target": target, "worker": growth / 1e6}


if __name__ == "__main__":
    run(__doc__, [protocols, views, weights, dislikes, files])
