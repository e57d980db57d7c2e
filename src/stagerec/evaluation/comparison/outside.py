"""Lists and predictions that another library made."""

from collections.abc import Hashable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import ColumnLike, Doubles
from ...core.checks import refuse_rows
from ...core.inputs.ids import IdIndex
from ...core.inputs.ratings import Ratings
from ...core.parsing.cells import as_cells
from ...core.parsing.frames import frame_columns, named_columns
from ...core.parsing.names import plain
from ...core.parsing.numbers import as_numbers
from ...io.formats import read_table
from ...io.header import Expected
from ...io.roles import read_roles
from ...io.table import blaming
from .entrants import Results

# What a column holds, by its name. The first that a table has decides what the table is.
_MEANINGS = {
    "rank": ("rank", "position"),
    "prediction": ("prediction", "predictedrating", "predicted", "pred", "est", "rating"),
    "score": ("score",),
}


def read_results(results: Results) -> pd.DataFrame:
    """Columns user, item, and prediction or rank (from 1). Scores that gave the ranks stay."""
    if not isinstance(results, str | PathLike):
        meaning, chosen = _choose(named_columns(results)[0])
        return _checked(meaning, **frame_columns(results, **chosen))
    path = Path(results).expanduser()
    table = read_table(path, Expected({"user": None, "item": None}, header=True), None)
    with blaming(path):
        meaning, chosen = _choose(table.names_or_positions)
    columns, place = read_roles(path, Expected(chosen, header=True), None, None)
    with blaming(path, place):
        return _checked(meaning, **columns)


def predictions_for(test: Ratings, results: pd.DataFrame) -> Doubles:
    """The prediction for each test row. Leaving out the hard rows would flatter a model."""
    given = pd.MultiIndex.from_arrays(
        [test.users.lookup(results["user"]), test.items.lookup(results["item"])]
    )
    wanted = pd.MultiIndex.from_arrays([test.user_codes, test.item_codes])
    rows = wanted.get_indexer(given)
    predictions = np.full(len(test), np.nan)
    predictions[rows[rows >= 0]] = results["prediction"].to_numpy()[rows >= 0]
    if (missing := np.isnan(predictions)).any():
        user, item = test.take(missing).to_frame()[["user", "item"]].to_numpy(object)[0]
        raise ValueError(
            f"{missing.sum():,} of the {len(test):,} test ratings have no prediction, such as user "
            f"{user!r} with item {item!r}"
        )
    if np.array_equal(predictions, test.values):
        raise ValueError("these predictions are the test ratings themselves")
    return predictions


def _choose(names: Sequence[Hashable]) -> tuple[str, dict[str, str | None]]:
    by_plain = {plain(name): str(name) for name in names}
    for meaning, usual in _MEANINGS.items():
        for name in usual:
            if name in by_plain:
                return meaning, {"user": None, "item": None, "rating": by_plain[name]}
    raise ValueError(
        f"lists need a column rank or score, and predictions a column prediction; found only "
        f"{list(names)[:30]}"
    )


def _checked(meaning: str, user: ColumnLike, item: ColumnLike, rating: ColumnLike) -> pd.DataFrame:
    users, user_codes = IdIndex.factorize(user, "user id")
    items, item_codes = IdIndex.factorize(item, "item id")
    values = as_numbers(as_cells(rating, meaning), meaning)
    coded = pd.DataFrame({"user": user_codes, "item": item_codes, "value": values})
    pairs = pd.DataFrame({"user": users.labels[user_codes], "item": items.labels[item_codes]})
    repeated = coded.duplicated(["user", "item"]).to_numpy()
    if meaning == "prediction":
        differing = repeated & ~coded.duplicated().to_numpy()
        refuse_rows(differing, "this pair has another prediction already")
        return pairs.assign(prediction=values)
    refuse_rows(repeated, "this item is in the user's list already")
    ranks = coded.groupby("user")["value"].rank(method="first", ascending=meaning == "rank")
    pairs[meaning] = values
    return pairs.assign(rank=ranks.astype(int))
