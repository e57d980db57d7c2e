"""Our list metrics beside irspack's, on the same lists, for data in STAGEREC_DATA.

python -m bench.studies.metrics

It fails if any metric differs by more than rounding.
"""

import numpy as np
import pandas as pd

import stagerec as sr

from .common import SETTINGS, find, load, run

THEIR_NAMES = {
    "ndcg": "ndcg",
    "recall": "recall",
    "precision": "precision",
    "hit_rate": "hit",
    "map": "map",
}


def beside_irspack(train, test, relevant, n):
    """Our two ways to measure lists, and irspack's, given the relevant rows of `test`."""
    from irspack.evaluation.evaluate_df_to_df import evaluate_recommendation_df

    model = sr.ItemNeighbours(**SETTINGS).fit(train)
    lists = model.recommend(test.users.labels, n)
    wanted = relevant[["user", "item"]].drop_duplicates()
    theirs = evaluate_recommendation_df(lists, wanted, "user", "item")
    expected = {name: theirs[their_name] for name, their_name in THEIR_NAMES.items()}
    expected["coverage"] = theirs["appeared_item"] / train.n_items
    table = pd.DataFrame(
        {
            "irspack": expected,
            "top_n_metrics": sr.top_n_metrics(model, test, n, metrics=list(expected)),
            "compare": sr.compare({"x": lists}, train, test=test, n=n).summary().loc["x"],
        },
        index=list(expected),
    )
    difference = table.max(axis=1) - table.min(axis=1)
    np.testing.assert_array_less(difference, 1e-9)
    table["difference"] = difference.map("{:.0e}".format)
    return table.reset_index(names=f"at {n}").to_dict("records")


def ratings(_):
    """The latest fifth of ML-100K, with new users and items. Ratings of 4 or more are relevant."""
    train, test = sr.time_split(load("ml-100k", timestamps=True))
    return beside_irspack(train, test, test.to_frame().query("rating >= 4"), 10)


def purchases(_):
    """Each customer's last basket in Online Retail, with repeats and returns."""
    train, test = sr.last_split(sr.read_interactions(find("online-retail/events.*")))
    return beside_irspack(train, test, test.to_frame().query("count > 0"), 20)


if __name__ == "__main__":
    run(__doc__, [ratings, purchases])
