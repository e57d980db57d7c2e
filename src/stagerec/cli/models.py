"""Models, from their names and parameters on the command line."""

from __future__ import annotations

import ast
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import stagerec as sr

from .options import add_jobs_option


def add_options(parser: ArgumentParser) -> None:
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


def make_model(args: Namespace, usual: str) -> sr.Recommender:
    given = {name: x for name in ("effort", "kind") if (x := getattr(args, name))}
    model = _model_class(args.model or usual)(random_state=args.seed, n_jobs=args.jobs)
    model.set_params(**given | dict(args.param))  # type: ignore[no-untyped-call]
    return model


def parse_model(text: str) -> sr.Recommender:
    """From a name, or a call such as `EASE(penalty=100)`, which is parsed and never run."""
    name, bracket, rest = text.partition("(")
    model = _model_class(name.strip())()
    try:
        call = ast.parse(f"model({rest if bracket else ')'}", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
            raise ValueError
        params = {str(given.arg): ast.literal_eval(given.value) for given in call.keywords}
    except (SyntaxError, ValueError):
        raise ValueError(f"expected a model such as EASE(penalty=100), got {text!r}") from None
    model.set_params(**params)  # type: ignore[no-untyped-call]
    return model


def _model_class(name: str) -> type[sr.Recommender]:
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
