"""NDCG@10 under weak and strong generalization, on the MovieLens data in STAGEREC_DATA.

python -m bench.studies.ranking                                        # HybridMF, every loss
python -m bench.studies.ranking --models blend --data ml-100k ml-1m    # the default blend

The published methods had no timestamps, so ours get none unless --timestamps is given.
"""

import argparse

import pandas as pd

import stagerec as sr
from stagerec.members.rating.hybrid.model import STRENGTHS

from .common import load

SIZES = {"ml-100k": [10, 20, 50], "ml-1m": [20, 50, 100]}
PROTOCOLS = {"weak": sr.weak_generalization, "strong": sr.strong_generalization}
# On ML-100K from Weimer et al. (2007, 2008), and on ML-1M from Park et al. (2015).
PUBLISHED = {
    ("ml-100k", "weak"): {
        "squared": [0.6420, 0.6509, 0.6584],
        "squared with offsets": [0.678, 0.680, 0.701],
        "ordinal": [0.6233, 0.6686, 0.7169],
        "ndcg": [0.6400, 0.6307, 0.6076],
    },
    ("ml-100k", "strong"): {
        "offsets and graph kernel": [0.684, 0.691, 0.692],
        "ndcg": [0.6237, 0.6711, 0.6455],
    },
    ("ml-1m", "weak"): {"CofiRank": [0.733, 0.744, 0.733], "AltSVM": [0.731, 0.771, 0.790]},
}


def measure(ratings, data, protocol, options):
    """Mean NDCG@10, with a row for each model and a column for each training size."""
    rows, settings = {}, {"random_state": 0, "n_jobs": options.jobs}
    for name in options.models:
        model = sr.StagewiseBlend() if name == "blend" else sr.HybridMF(loss=name)
        model.set_params(**settings)
        means = [PROTOCOLS[protocol](model, ratings, n, options.draws).mean() for n in SIZES[data]]
        rows[name] = [mean["model"] for mean in means]
    rows["damped item mean"] = [mean["item_mean"] for mean in means]
    rows |= {f"published: {k}": row for k, row in PUBLISHED.get((data, protocol), {}).items()}
    return pd.DataFrame(rows, index=[f"N={n}" for n in SIZES[data]]).T


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", choices=[*STRENGTHS, "blend"], default=[*STRENGTHS])
    parser.add_argument("--data", nargs="+", choices=SIZES, default=["ml-100k"])
    parser.add_argument("--protocols", nargs="+", choices=PROTOCOLS, default=[*PROTOCOLS])
    parser.add_argument("--timestamps", action="store_true")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for data in options.data:
        ratings = load(data, options.timestamps)
        times = "without" if ratings.timestamps is None else "with"
        for protocol in options.protocols:
            table = measure(ratings, data, protocol, options)
            title = f"{data} {times} timestamps, {protocol} generalization"
            print(f"\n{title}, mean NDCG@10 of {options.draws} draws")
            print(table.to_string(float_format="{:.4f}".format), flush=True)


if __name__ == "__main__":
    main()
