"""A fit context, for tests that work below the public models."""

from stagerec.core.context import FitContext
from stagerec.core.inputs.interactions import as_interactions
from stagerec.features.coding import encode_training


def context_of(events, *features):
    return FitContext(*encode_training(as_interactions(events), *features), seed=0)
