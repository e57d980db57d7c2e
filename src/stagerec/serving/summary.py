"""What a model says of itself, on the command line and in a notebook."""

from html import escape

import pandas as pd

from ..core.rows import SIDE_NAMES, SIDES
from .state import ModelState


def summary(state: ModelState) -> dict[str, str]:
    schema, log = state.schema, state.data.log
    facts = {"users": f"{len(schema.users):,}", "items": f"{len(schema.items):,}"}
    if not state.has_all_users:
        facts["users"] += " (it serves visitors only)"
    facts["events"] = f"{len(log.indices):,}"
    if schema.scale is not None:
        facts["ratings"] = (
            f"{state.data.n_ratings:,}, from {schema.scale.low:g} to {schema.scale.high:g}"
        )
    if schema.kinds is not None:
        facts["kinds"] = ", ".join(map(str, schema.kinds.labels[:20]))
    if log.times is not None and len(times := pd.Series(log.times).dropna()):
        ends = times.agg(["min", "max"]).to_numpy().astype("datetime64[s]")
        facts["times"] = f"{ends[0]} to {ends[1]}"
    described = [side for side in SIDES if schema.encoder(side) or schema.content_encoder(side)]
    facts["features"] = " and ".join(f"{SIDE_NAMES[side]}s" for side in described) or "none"
    return facts


def model_html(call: str, state: ModelState | None, account: str | None) -> str:
    """The model's parameters, what it was fitted to and, for a blend, what it chose."""
    fitted = "Not fitted yet."
    if state is not None:
        fitted = "; ".join(f"{name}: {fact}" for name, fact in summary(state).items())
    chosen = "" if account is None else f"<pre>{escape(account)}</pre>"
    return f"<div><p><code>{escape(call)}</code></p><p>{escape(fitted)}</p>{chosen}</div>"
