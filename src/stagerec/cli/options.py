"""Groups of options that commands share, each beside the call that it stands for."""

from __future__ import annotations

import ast
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import stagerec as sr

if TYPE_CHECKING:
    import pandas as pd

Run = Callable[[Namespace], None]
RATING_ROLES = ("user", "item", "rating", "timestamp", "weight")
ROLES = (*RATING_ROLES, "kind", "count")
_FLAGS = {
    f"({'|'.join(ROLES)})=": r"--\1-column",
    "id=": "--user-features-id or --item-features-id",
    "(dayfirst|encoding|scale|unrated)=": r"--\1",
    "(unrated=(?:-?[0-9.e+]+|nan))": r"--\1",
    "(wide|header)=True": r"--\1",
    "repeats=True": "--repeats",
    "header=False": "--no-header",
    "timestamp=False": "--no-timestamps",
}


def add_file_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "input files",
        "Delimited text or JSON (also compressed), Parquet, Feather or xlsx. Columns are found\n"
        "by their usual names, or else give a name or a position from 0.",
    )
    add = group.add_argument
    for role in ROLES:
        add(f"--{role}-column", metavar="COLUMN")
    add(
        "--no-timestamps",
        dest="timestamp_column",
        action="store_const",
        const=False,
        help="ignore the timestamps",
    )
    add("--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="refuse ratings outside it")
    add(
        "--no-weights",
        dest="weight_column",
        action="store_const",
        const=False,
        help="ignore the weights",
    )
    add(
        "--unrated",
        type=float,
        action="append",
        metavar="CODE",
        help="a code for 'not rated', such as 0; may be repeated",
    )
    add(
        "--duplicates",
        choices=["latest", "mean", "error"],
        default="latest",
        help="what to do with a repeated pair (default: latest)",
    )
    add("--wide", action="store_true", help="a row for each user and a column for each item")
    add("--dayfirst", action=BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--header", action=BooleanOptionalAction, help="whether there is a row of column names")
    add("--encoding", help="for text that is not UTF-8, UTF-16 or Windows-1252")
    for side in ("user", "item"):
        add(f"--{side}-features", metavar="FILE", help=f"attributes, one row for each {side}")
        add(f"--{side}-features-id", metavar="COLUMN", help="the id column of that file")


def read_ratings(path: str, args: Namespace) -> sr.Ratings:
    options = _reading(args, RATING_ROLES, "scale", "unrated", "wide", "duplicates")
    return sr.read_ratings(path, **options)


def read_interactions(path: str, args: Namespace) -> sr.Interactions:
    return sr.read_interactions(path, **_reading(args, ROLES, "scale", "unrated", "wide"))


def read_pairs(path: str, args: Namespace) -> pd.DataFrame:
    return sr.read_pairs(path, **_reading(args, ("user", "item", "timestamp")))


def read_features(args: Namespace) -> list[pd.DataFrame | None]:
    """The user and the item feature table; None where no file is given."""
    files = [
        (args.user_features, args.user_features_id),
        (args.item_features, args.item_features_id),
    ]
    return [
        None if path is None else sr.read_features(path, id=column, encoding=args.encoding)
        for path, column in files
    ]


def _reading(args: Namespace, roles: tuple[str, ...], *others: str) -> dict[str, Any]:
    columns = {role: getattr(args, f"{role}_column") for role in roles}
    return columns | {
        name: getattr(args, name) for name in ("dayfirst", "header", "encoding", *others)
    }


def in_flags(message: str) -> str:
    """A message that advises the readers' keyword arguments, reworded to advise the options."""
    for pattern, flag in _FLAGS.items():
        message = re.sub(rf"(?<= ){pattern}(?![^ ,.?])", flag, message)
    return message


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--model",
        metavar="NAME",
        help="a model's class, such as BayesianMF or ease (default: StagewiseBlend, or "
        "StagewiseRanker if the file has no ratings)",
    )
    add("--effort", choices=["fast", "default", "best"], help="the blend's time against accuracy")
    add("--kind", metavar="NAME", help="the kind of event that lists should predict, such as buy")
    add(
        "--param",
        action="append",
        type=_parameter,
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the model, such as rank=32; may be repeated",
    )
    add("--seed", type=int, default=0, help="the model's random seed (default: 0)")
    add_jobs_option(parser)


def add_jobs_option(parser: ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", type=int, default=-1, help="threads (default: all cores)")


def make_model(args: Namespace, usual: str = "StagewiseBlend") -> sr.Recommender:
    given = {name: x for name in ("effort", "kind") if (x := getattr(args, name))}
    model = model_class(args.model or usual)(random_state=args.seed, n_jobs=args.jobs)
    model.set_params(**given | dict(args.param))  # type: ignore[no-untyped-call]
    return model


def model_class(name: str) -> type[sr.Recommender]:
    wanted = re.sub("[-_]", "", name).lower()
    classes = [getattr(sr, export) for export in dir(sr) if export[0].isupper()]
    models = [c for c in classes if isinstance(c, type) and issubclass(c, sr.Recommender)]
    models = [kind for kind in models if kind not in (sr.Recommender, sr.Model)]
    for kind in models:
        if kind.__name__.lower() in (wanted, f"stagewise{wanted}"):
            return kind
    names = ", ".join(kind.__name__ for kind in models)
    raise ValueError(f"there is no model {name!r}; choose one of {names}")


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def checked_output(name: str, inputs: list[str | None]) -> Path:
    """Refuse now what would fail, or destroy an input, after a long fit."""
    path = Path(name).expanduser()
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot save to {path}: expected a file in a folder that can be written")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot save to {path}: the file is read-only")
    if path.exists() and any(path.samefile(Path(x).expanduser()) for x in inputs if x):
        raise ValueError(f"saving to {path} would overwrite an input file")
    return path
