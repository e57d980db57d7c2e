"""The MovieLens data sets, downloaded from GroupLens."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pooch

from ..core.inputs.ratings import Ratings
from ..io.readers import read_features, read_ratings

BASE_URL = "https://files.grouplens.org/datasets/movielens/"
HASHES = {
    "ml-100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "ml-1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    "ml-10m": "md5:ce571fd55effeba0271552578f2648bd",
    "ml-20m": "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3",
    "ml-25m": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    "ml-32m": "e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee",
    "ml-latest-small": "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
}
# The files of ratings, items and users, where they are not ratings.csv and movies.csv.
_FILES = {
    "ml-100k": ["u.data", "u.item", "u.user"],
    "ml-1m": ["ratings.dat", "movies.dat", "users.dat"],
    "ml-10m": ["ratings.dat", "movies.dat"],
}
_COLUMNS = {
    "u.item": "title released video_released url unknown Action Adventure Animation Children "
    "Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery Romance Sci-Fi "
    "Thriller War Western",
    "u.user": "age gender occupation zip",
    "users.dat": "gender age occupation zip",
}
_LATIN_1 = ("ml-100k", "ml-1m")


class MovieLens(NamedTuple):
    """Ratings with the feature tables that `fit` takes."""

    ratings: Ratings
    user_features: pd.DataFrame | None
    item_features: pd.DataFrame


def load_movielens(name: str = "ml-100k", *, cache: str | PathLike[str] | None = None) -> MovieLens:
    """Download, verify and read a MovieLens data set (Harper and Konstan, GroupLens).

    GroupLens's terms of use apply; they are in the README of each archive.

    Parameters
    ----------
    name : {"ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m", "ml-32m", "ml-latest-small"}
    cache : path, optional
        Where downloads are kept; by default the user's cache folder.

    Returns
    -------
    MovieLens
        ``(ratings, user_features, item_features)``. Only the first two sets describe users.
    """
    if name not in HASHES:
        raise ValueError(f"name must be one of {list(HASHES)}, got {name!r}")
    files = _FILES.get(name, ["ratings.csv", "movies.csv"])
    folder = "ml-10M100K" if name == "ml-10m" else name
    paths = pooch.retrieve(
        f"{BASE_URL}{name}.zip",
        HASHES[name],
        fname=f"{name}.zip",
        path=cache or pooch.os_cache("stagerec"),
        processor=pooch.Unzip([f"{folder}/{file}" for file in files]),
    )
    unpacked = {path.name: path for path in map(Path, paths)}
    items, *users = (_named_features(unpacked[file]) for file in files[1:])
    items["year"] = items["title"].str.extract(r"\((\d{4})\)[^(]*$")[0].astype(float)
    ratings = read_ratings(unpacked[files[0]])
    user_features = users[0].rename_axis("user") if users else None
    return MovieLens(ratings, user_features, items.rename_axis("item"))


def _named_features(path: Path) -> pd.DataFrame:
    features = read_features(path, encoding="latin-1" if path.parent.name in _LATIN_1 else None)
    return features.set_axis(_COLUMNS.get(path.name, "title genres").split(), axis=1)
