"""How a model shows itself in a notebook."""

from html import escape

from .state import ModelState


def model_html(call: str, state: ModelState | None, account: str | None) -> str:
    """The model's parameters, what it was fitted to and, for a blend, what it chose."""
    fitted = "Not fitted yet."
    if state is not None:
        schema = state.schema
        sizes = f"{len(schema.users):,} users and {len(schema.items):,} items"
        fitted = f"Knows {sizes}, with {len(state.data.log.indices):,} events."
        if schema.scale is not None:
            fitted += f" Ratings run from {schema.scale.low:g} to {schema.scale.high:g}."
    chosen = "" if account is None else f"<pre>{escape(account)}</pre>"
    return f"<div><p><code>{escape(call)}</code></p><p>{fitted}</p>{chosen}</div>"
