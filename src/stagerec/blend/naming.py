"""How a blend names its members and its stages."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd


def member_names(members: Sequence[object]) -> list[str]:
    """Their classes' names, numbered from the second of a class on."""
    seen: Counter[str] = Counter()
    names = []
    for member in members:
        name = type(member).__name__
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return names


def stage_lines(stages: pd.DataFrame, n: int) -> list[str]:
    """The first rows of a table of stages: what is weighted, where, and by how much."""
    return [
        f"{stage:>3}. {beta:+.3f} x {term}: {where}"
        for stage, (term, where, beta, _) in stages.head(n).iterrows()
    ]
