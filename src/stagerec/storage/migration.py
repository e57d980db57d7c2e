"""Files of older formats, converted to today's records."""

from dataclasses import replace

from ..core.arrays import Array
from ..core.context import Learner
from ..core.contract import with_inputs
from ..core.records import Record
from .container import Json
from .format_1.data import as_context
from .format_1.objects import OldReader, as_model, new_record
from .format_1.parts import Converter


def from_version_1(objects: list[Json], arrays: list[Array]) -> tuple[Learner, Record]:
    """The unfitted model and its state. Lists are learned again, on first use."""
    root = OldReader(objects, arrays).objects[0]
    data = root["data_"]
    context = as_context(data)
    predictor = Converter(context).part(root)
    state = new_record(
        "model-state",
        schema=context.schema,
        predictor=predictor,
        ranker=None,
        item_counts=data["item_counts"],
        data=replace(context.data),
        users={part: context.users[part] for part in with_inputs(predictor)},
        seed=context.seed,
        has_all_users=bool(context.data.n_ratings == data["item_counts"].sum()),
        needs_visitors=False,
    )
    model = as_model(root)
    if not state.has_all_users:  # a file of visitors has too few ratings to learn lists from
        model.lists = False
    return model, state
