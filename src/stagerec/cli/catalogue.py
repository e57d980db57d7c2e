"""A table of items, for the titles beside results and for boosts and caps."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import stagerec as sr

if TYPE_CHECKING:
    import pandas as pd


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
        from ..core.parsing.names import chosen_columns

        if self.table is None:
            raise ValueError(f"the column {name!r} needs a table of items; give it with --titles")
        if not (found := chosen_columns(list(self.table.columns), name)):
            raise ValueError(f"found no column {name!r} among {list(self.table.columns)[:30]}")
        return self.table.iloc[:, found[0]]

    @property
    def titles(self) -> pd.Series | None:
        """The first shown column, which names the items among reasons."""
        return self.shown[0] if self.shown else None

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """The results with the shown columns after each column of item ids."""
        from ..serving.titles import PREFIXES, looked_up

        for ids, prefix in PREFIXES.items():
            if ids not in results:
                continue
            for column in reversed(self.shown):
                name, place = f"{prefix}{column.name}", list(results).index(ids) + 1
                name = f"item_{name}" if name in results else name
                results.insert(place, name, looked_up(column, results[ids]).to_numpy())
        return results

    def _title(self) -> list[str]:
        """The name of the column that is named like a title, or of the first, if there is any."""
        from ..core.parsing.names import title_columns

        names = [] if self.table is None else list(map(str, self.table.columns))
        return [names[k] for k in title_columns(names)][:1] or names[:1]
