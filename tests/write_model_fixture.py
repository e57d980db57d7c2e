"""Write a small model file of the current format version, and what it must go on answering.

Run `python tests/write_model_fixture.py` once for each new version, and commit both files.
"""

import json
from pathlib import Path

import stagerec as sr
from stagerec.data.archive import VERSION

FIXTURES = Path(__file__).parent / "fixtures"
SHAPE = {"n_users": 40, "n_items": 30}


def answers(model):
    """Predictions for known, unknown and folded-in ids, and the scores of top-N lists."""
    users, items = [0, 1, 2, 3, "new", 4, "new"], [5, 4, 3, 2, 1, "new", "new"]
    folded = model.fold_in(sr.Ratings(["new", "new", 4], [0, 7, "new"], [5, 1, 4]))
    return {
        "predictions": model.predict(users, items).tolist(),
        "folded": folded.predict(users, items).tolist(),
        "scores": model.recommend([0, "new"], 3)["score"].tolist(),
    }


def write(model, path):
    ratings = sr.datasets.make_ratings(**SHAPE, n_ratings=600)
    model.fit(ratings, *sr.datasets.make_features(**SHAPE)).save(path)
    path.with_suffix(".json").write_text(json.dumps(answers(model), indent=1) + "\n")


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    write(sr.StagewiseBlend(random_state=0), FIXTURES / f"version-{VERSION}.stagerec")
