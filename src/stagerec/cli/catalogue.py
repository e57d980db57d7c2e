"""A table of items, for the titles beside results and for boosts and caps."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import stagerec as sr

if TYPE_CHECKING:
    import pandas as pd

_PREFIXES = {"item": "", "similar_item": "similar_"}  # of the columns shown for each id column


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--titles", "--catalogue", metavar="FILE", help="a table of items, to show beside their ids"
    )
    add("--show", nargs="+", metavar="COLUMN", help="its columns to show (default: the title)")


class Catalogue:
    def __init__(self, args: Namespace) -> None:
        self.table = (
            None if args.titles is None else sr.read_features(args.titles, encoding=args.encoding)
        )
        self.shown = [self.column(name) for name in args.show or self._title()]

    def column(self, name: str) -> pd.Series:
        from ..core.names import chosen_columns

        if self.table is None:
            raise ValueError(f"the column {name!r} needs a table of items; give it with --titles")
        if not (found := chosen_columns(list(self.table.columns), name)):
            raise ValueError(f"found no column {name!r} among {list(self.table.columns)[:30]}")
        return self.table.iloc[:, found[0]]

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """The results with the shown columns after each column of item ids."""
        for ids, prefix in _PREFIXES.items():
            for column in reversed(self.shown if ids in results else []):
                name, place = f"{prefix}{column.name}", list(results).index(ids) + 1
                name = f"item_{name}" if name in results else name
                results.insert(place, name, _looked_up(column, results[ids]).to_numpy())
        return results

    def titles(self, items: pd.Series) -> pd.Series:
        """The first shown column for these items, or else their ids."""
        if not self.shown:
            return items
        found = _looked_up(self.shown[0], items).set_axis(items.index)
        return found.astype(object).where(found.notna(), items)

    def _title(self) -> list[str]:
        from ..core.names import title_columns

        names = [] if self.table is None else list(map(str, self.table.columns))
        return [*(names[k] for k in title_columns(names)), *names][:1]


def _looked_up(column: pd.Series, items: pd.Series) -> pd.Series:
    from ..core.ids import IdIndex

    positions = IdIndex(column.index.to_numpy()).lookup(items)
    return column.reset_index(drop=True).convert_dtypes().reindex(positions)
