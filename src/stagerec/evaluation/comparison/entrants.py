"""What is compared: our models, and the results of other libraries."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from os import PathLike

import numpy as np
from sklearn.base import clone

from ...blend.lists.ranker import StagewiseRanker
from ...blend.stagewise_blend import StagewiseBlend
from ...core.inputs.interactions import as_interactions
from ...core.parsing.frames import Frame, is_frame
from ...members.ranking.als import ImplicitALS
from ...members.ranking.content import ContentModel
from ...members.ranking.ease import EASE
from ...members.ranking.neighbours import ItemNeighbours
from ...members.ranking.own_history import OwnHistory
from ...members.ranking.popularity import Popularity
from ...members.rating.averages import ItemAverage
from ...members.rating.bias_baseline import BiasBaseline
from ...members.rating.regularized_svd import RegularizedSVD
from ...serving.recommender import Recommender
from ..data import Data
from ..generalization import DAMPING

Results = Frame | str | PathLike[str]  # lists or predictions, in a frame or a file
Entrant = Recommender | Results | Callable[[Data], Frame]
Entrants = Recommender | Sequence[Recommender] | Mapping[str, Entrant]


def named(models: Entrants | None) -> dict[str, Entrant]:
    """By the given names, or else by class, with the parameters where a class is there twice."""
    if isinstance(models, Mapping):
        for name, entrant in models.items():
            if isinstance(entrant, type) or not (
                isinstance(entrant, Recommender) or is_result(entrant) or callable(entrant)
            ):
                raise ValueError(
                    f"{name!r} must be a model such as EASE(), a frame or file of lists or "
                    f"predictions, or a function that makes one; got {type(entrant).__name__}"
                )
        return {str(name): entrant for name, entrant in models.items()}
    listed = [models] if isinstance(models, Recommender) else [] if models is None else models
    if not (isinstance(listed, Sequence) and all(isinstance(x, Recommender) for x in listed)):
        raise ValueError("expected models such as EASE(); name any other entry, in a dict")
    classes = Counter(map(type, listed))
    entrants: dict[str, Entrant] = {}
    for place, model in enumerate(listed, 1):
        name = " ".join(repr(model).split()) if classes[type(model)] > 1 else type(model).__name__
        entrants[f"{name} {place}" if name in entrants else name] = model
    return entrants


def is_result(entrant: object) -> bool:
    return is_frame(entrant) or isinstance(entrant, str | PathLike)


def has_ratings(data: Data) -> bool:
    """Whether there are ratings to predict. A column of ones only marks the events."""
    ratings = as_interactions(data).ratings
    return ratings is not None and bool(np.nanmin(ratings) < np.nanmax(ratings))


def usual_models(rated: bool, repeats: bool, has_content: bool) -> dict[str, Entrant]:
    """The default model, and the baselines that it should beat."""
    models: list[Recommender] = [StagewiseBlend() if rated else StagewiseRanker()]
    if rated:
        models += [RegularizedSVD(lists=False), BiasBaseline(lists=False)]
        models += [ItemAverage(damping=DAMPING, lists=False)]
    models += [EASE(), ImplicitALS(), ItemNeighbours(), Popularity()]
    if repeats:
        models.append(OwnHistory())
    if has_content:
        models.append(ContentModel())
    return named(models)


def for_task(
    model: Recommender,
    is_next: bool,
    repeats: str,
    kind: Hashable | None,
    seed: int,
    n_jobs: int | None,
) -> Recommender:
    """An unfitted copy, in which the parameters left open say what the test asks."""
    task = {  # for each parameter: the value that leaves it open, and the one for this task
        "target": ("auto", "auto" if is_next else "any"),
        "repeats": ("auto", {"none": False, "unrated": "auto", "all": True}[repeats]),
        "kind": (None, kind),
        "random_state": (None, seed),
        "n_jobs": (-1, n_jobs),
    }
    own = model.parameters()
    changes = {k: new for k, (usual, new) in task.items() if k in own and own[k] == usual}
    fresh: Recommender = clone(model).set_params(**changes)
    return fresh
