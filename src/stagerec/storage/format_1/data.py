"""The ids, the ratings and the features in a file of format 1."""

from ...core.context import FitContext
from ...core.liking import top_quarter
from ..codec import build_ids
from ..container import Json
from .objects import OldObject, new_record, same_record


def as_context(data: OldObject) -> FitContext:
    """The schema, the data set and the seed, with no part yet."""
    users, items = (build_ids(ids["_labels"]) for ids in data["ids"])
    user_encoder, item_encoder = map(_encoder, data["encoders"])
    user_features, item_features = data["features"]
    content_encoder, item_content = None, None
    if item_features.shape[1]:  # the old lists, too, took the features of items alone
        content_encoder = new_record("format-1-content", encoder=item_encoder)
        item_content = content_encoder.from_dense(item_features)
    scale = data["scale"]
    liked = top_quarter(scale["low"], scale["high"])
    schema = new_record(
        "schema",
        users=users,
        items=items,
        scale=same_record("scale", scale, max_weight=100.0, liked=liked),
        kinds=None,
        user_encoder=user_encoder,
        item_encoder=item_encoder,
        user_content_encoder=None,
        item_content_encoder=content_encoder,
        forgotten_users=None,
        forgotten_items=None,
    )
    log = same_record("event-log", data["by_user"], quantities=None, kinds=None)
    dataset = new_record(
        "dataset",
        log=log,
        user_features=user_features,
        item_features=item_features,
        user_content=None,
        item_content=item_content,
    )
    return FitContext(schema, dataset, data["seed"])


def _encoder(old: OldObject | None) -> Json:
    if old is None:
        return None
    encodings = []
    for encoding in old["encodings"]:
        fields = {key: value for key, value in encoding.items() if key != "names"}
        if encoding.kind == "NumberEncoding":
            encodings.append(new_record("number-encoding", **fields, unit=None))
        else:
            fields["are_codes"], fields["is_flag"] = fields.pop("codes"), fields.pop("flag")
            encodings.append(new_record("level-encoding", **fields))
    return new_record("format-1-encoder", encodings=encodings, id_column=None)
