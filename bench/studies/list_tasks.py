"""The protocols on which lists are measured, on the data in STAGEREC_DATA.

Each function splits one data set. With `validation`, it sets the test part aside unseen and splits
the training part in the same way.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from .common import find


@dataclass
class Task:
    """Fit on `train`, and find the pairs of `test` in lists of length `k`."""

    train: pd.DataFrame
    test: pd.DataFrame
    k: int
    history: pd.DataFrame | None = None  # if the users come as visitors
    item_features: pd.DataFrame | None = None
    candidates: np.ndarray | None = None
    settings: dict = field(default_factory=dict)  # what the protocol asks a model to predict

    def fit(self, model):
        return model.set_params(**self.settings).fit(self.train, item_features=self.item_features)

    def lists(self, model):
        served = model if self.history is None else model.for_visitors(self.history)
        return served.recommend(self.test["user"].unique(), self.k, candidates=self.candidates)

    def score(self, lists):
        """Mean recall and NDCG over the users with a test item."""
        wanted = self.test[["user", "item"]].drop_duplicates()
        hits, n_wanted = lists.merge(wanted), wanted.groupby("user").size()
        n = n_wanted[hits["user"]].to_numpy()
        discounts = 1 / np.log2(np.arange(self.k) + 2)
        gains = discounts[hits["rank"] - 1] / discounts.cumsum()[np.minimum(n, self.k) - 1]
        return {"recall": (1 / n).sum() / len(n_wanted), "ndcg": gains.sum() / len(n_wanted)}


def read(pattern, **options):
    return pd.read_csv(find(pattern), **options)


def random_split(events, share=0.2):
    order = np.random.default_rng(0).permutation(len(events))
    n_test = int(share * len(events))
    return events.iloc[order[n_test:]], events.iloc[order[:n_test]]


def last_baskets(events):
    """Hold out each user's latest timestamp, if they have two or more."""
    times = events.groupby("user")["timestamp"]
    last = (events["timestamp"] == times.transform("max")) & (times.transform("nunique") > 1)
    return events[~last], events[last]


def last_five(events):
    events = events.sample(frac=1, random_state=0).sort_values("timestamp", kind="stable")
    last = events.groupby("user").cumcount(ascending=False) < 5
    return events[~last], events[last]


def split(events, how, validation):
    train, test = how(events)
    return how(train) if validation else (train, test)


def fixed_split(name, validation):
    train, test = read(f"{name}/train.*"), read(f"{name}/test.*")
    return Task(*(random_split(train, 0.1) if validation else (train, test)), 20)


def next_item(name, attributes, validation):
    train, valid, test = (read(f"{name}/{part}.*") for part in ("train", "valid", "test"))
    features = read(f"{name}/items.*").set_index("item") if attributes else None
    if validation:
        return Task(train, valid, 10, item_features=features)
    return Task(train, test, 10, pd.concat([train, valid]), features)


def next_basket(validation):
    events = read("online-retail/events.*").query("quantity > 0")[["user", "item", "timestamp"]]
    return Task(*split(events, last_baskets, validation), 10)


def new_items(validation):
    events = read("citeulike-a/events.*")
    tags = read("citeulike-a/item_tags.*", keep_default_na=False, index_col="item")
    items = np.unique(events["item"])
    if validation:
        events, tags = events.query("item % 5 != 0"), tags.query("item % 5 != 0")
    new = items[items % 5 == int(validation)]
    unseen = events["item"].isin(new)
    return Task(events[~unseen], events[unseen], 20, item_features=tags, candidates=new)


def next_purchase(validation):
    """Tmall's test purchases are of items that the user has had no event with."""
    train, test = read("tmall/train.*"), read("tmall/test.*")
    if validation:
        alone = ~train.duplicated(["user", "item"], keep=False)
        test = last_baskets(train[alone & (train["event"] == "buy")])[1].drop_duplicates("user")
        test = test.sample(10_000, random_state=0)
        train = train.drop(test.index)
    return Task(train, test, 10, settings={"kind": "buy", "repeats": False})


def plays(validation):
    return Task(*split(read("lastfm-2k/plays.*"), random_split, validation), 20)


def liked(name, how, validation):
    """Ratings of 4 or more are the ones to find."""
    names = ["user", "item", "rating", "timestamp"]
    if name == "ml-100k":
        events = read("ml-100k/u.data", sep="\t", names=names)
    else:
        events = read(f"{name}/ratings.*").rename(columns={"userId": "user", "movieId": "item"})
    train, test = split(events if how is last_five else events[names[:3]], how, validation)
    return Task(train, test[test["rating"] >= 4], 10)


TASKS = {
    "gowalla": partial(fixed_split, "gowalla"),
    "ml-1m-lists": partial(fixed_split, "ml-1m-lists"),
    "beauty": partial(next_item, "beauty", False),
    "beauty-attributes": partial(next_item, "beauty", True),
    "ml-1m-sequence": partial(next_item, "ml-1m-sequence", False),
    "online-retail": next_basket,
    "citeulike-a": new_items,
    "tmall": next_purchase,
    "lastfm-2k": plays,
    "ml-100k-last-5": partial(liked, "ml-100k", last_five),
    "ml-latest-small-last-5": partial(liked, "ml-latest-small", last_five),
    "ml-100k-random": partial(liked, "ml-100k", random_split),
    "ml-1m-random": partial(liked, "ml-1m", random_split),
}
