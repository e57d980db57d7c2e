"""Readers of ratings."""

from typing import Any

import pandas as pd

from ..ratings import Ratings


def read_ratings(path: Any, **options: Any) -> Ratings:
    """Read a delimited file of ratings."""
    first = pd.read_csv(path, sep="\0", header=None, nrows=1).astype(str).to_numpy()[0, 0]
    frame = pd.read_csv(
        path, sep="," if "," in first else r"\s+", header=None if first[0].isdigit() else 0
    )
    if first[0].isdigit():
        frame.columns = pd.Index(["user", "item", "rating", "timestamp"][: frame.shape[1]])
    return Ratings.from_frame(frame, **options)
