from ..core.arrays import Codes, Floats

def find_entries(
    indptr: Codes, indices: Codes, n_columns: int, lists: Codes, out: Codes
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
