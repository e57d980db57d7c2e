"""Choose a peer's settings on validation data, and keep them in tuned.json for later runs."""

import json
from pathlib import Path

RECORD = Path(__file__).with_name("tuned.json")
MOST_PASSES = 3
LEAST_GAIN = 1e-4
RANKS = {"rank", "k", "factors", "n_factors", "n_components"}  # as the peers call it


def climb(ladders, start, score, coupled=()):
    """The best settings found, their score, and how many were tried.

    Each setting in turn moves along its ladder of values while the score rises. The `coupled`
    ones, which trade against each other, then move together. The rank, which costs most, moves
    last.
    """
    scores = {}

    def scored(settings):
        key = tuple(settings.values())
        if key not in scores:
            scores[key] = score(settings)
            print(f"  {scores[key]:.4f} {settings}", flush=True)
        return scores[key]

    def walk(settings, names, step):
        while True:
            places = {name: ladders[name].index(settings[name]) + step for name in names}
            if not all(0 <= place < len(ladders[name]) for name, place in places.items()):
                return settings
            moved = settings | {name: ladders[name][place] for name, place in places.items()}
            if scored(settings) + LEAST_GAIN > scored(moved):
                return settings
            settings = moved

    best = {name: start[name] for name in ladders}
    for _ in range(MOST_PASSES):
        before = best
        for names in [*zip(name for name in ladders if name not in RANKS), coupled]:
            best = walk(walk(best, names, 1), names, -1)
        if best == before:
            break
    for names in zip(RANKS & ladders.keys()):
        best = walk(walk(best, names, 1), names, -1)
    return best, scored(best), len(scores)


def tuned(data, peer, ladders, start, score, coupled=(), again=False):
    """The recorded settings of a peer for some data. If there are none, `climb` finds them."""
    key = f"{data}: {peer}"
    if again or key not in _recorded():
        print(f"tuning {key}", flush=True)
        settings, best, n_tried = climb(ladders, start, score, coupled)
        entry = {"settings": settings, "validation": round(abs(best), 4), "tried": n_tried}
        entries = sorted((_recorded() | {key: entry}).items())
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(x)}" for name, x in entries)
        RECORD.write_text(f"{{\n{lines}\n}}\n")
    return _recorded()[key]["settings"]


def _recorded():
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}
