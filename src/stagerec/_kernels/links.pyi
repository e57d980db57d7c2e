from ..core.arrays import Codes, Floats

def add_product(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    out: Floats,
    diagonal: int | None = None,
) -> None: ...
def product(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    n_columns: int,
    out_indptr: Codes,
    out_indices: Codes,
    out_values: Floats,
) -> None: ...
def find_entries(
    indptr: Codes, indices: Codes, n_columns: int, lists: Codes, out: Codes
) -> None: ...
def strongest_products(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    n_columns: int,
    skipped: Codes,
    columns: Codes,
    strengths: Floats,
) -> None: ...
def linked_scores(
    indptr: Codes,
    indices: Codes,
    views: Floats,
    powers: Codes,
    link_indptr: Codes,
    link_indices: Codes,
    link_values: Floats,
    n_items: int,
    lists: Codes,
    out: Floats,
) -> None: ...
def profile_scores(
    indptr: Codes,
    indices: Codes,
    views: Floats,
    tag_indptr: Codes,
    tag_indices: Codes,
    tag_values: Floats,
    n_tags: int,
    lists: Codes,
    out: Floats,
) -> None: ...
