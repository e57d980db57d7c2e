"""The fitted members and blends in a file of format 1."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ...core.arrays import Array, as_codes, as_floats
from ...core.context import FitContext
from ...core.contract import Part
from ...core.records import stored_fields
from ...core.rows import ITEM, SIDE_NAMES, SIDES, USER
from ...core.tables import Table
from ..container import Json
from .objects import OldObject, as_column, as_model, new_record, same_record

_FITTED_BY_ALL = ("data_", "tables_", "picks_")
_ITERATIVE = ("BayesianMF", "HybridMF", "NMF", "NonlinearPMF", "PMF", "RegularizedSVD")
# HybridMF's default regularization, by loss.
_STRENGTHS = {"squared": 1.15, "epsilon_insensitive": 1.35, "soft_margin": 1.5, "logistic": 0.65}
_STRENGTHS |= {"ordinal": 2.8, "ndcg": 18.0}


class Converter:
    """Turns old fitted objects into parts. Most methods give the fields of one kind of part."""

    def __init__(self, context: FitContext) -> None:
        self.context = context
        self.part: Callable[[OldObject | None], Json] = cache(self._part)  # shared stays shared

    def _part(self, old: OldObject | None) -> Part | None:
        if old is None:
            return None
        users, items = ({k: as_column(v) for k, v in tables.items()} for tables in old["tables_"])
        if old.kind.startswith("custom."):
            return self._custom(old, Table(**users), Table(**items))
        ratings = self.context.data.ratings()
        if old.kind == "SlopeOne":
            users = {"ratings": ratings}
        elif old.kind == "Statistics":
            first, last = users["first time"], ratings.time_range()[1]
            users = {"facts": users["facts"], "first_time": first, "last_time": last}
            items = {"facts": items["facts"]}
        name, fields = self._fields(old)
        if old.kind in _ITERATIVE:
            fields["history"] = None
        if "old_support" in fields:
            users["is_old"] = np.ones(len(ratings), bool)
        return self._made(name, Table(**users), items=Table(**items), **fields)

    def _made(self, name: str, users: Table | None = None, /, **fields: Json) -> Part:
        part: Part = new_record(name, **{"items": Table()} | fields)
        self.context.users[part] = users or Table()
        return part

    def _fields(self, old: OldObject) -> tuple[str, dict[str, Json]]:
        def take(*names: str) -> dict[str, Json]:
            return {name.removesuffix("_"): old[name] for name in names}

        baseline = {"baseline": self.part(old.get("baseline_"))}
        match old.kind:
            case "Constant":
                return "global-mean", {}
            case "UserAverage" | "ItemAverage":
                side = USER if old.kind == "UserAverage" else ITEM
                return "row-means", take("damping") | {"side": side}
            case "BiasBaseline":
                return "biases", take("damping")
            case "Neighbours":
                names = ("side_", "n_links_", "n_neighbours", "shrinkage", "damping")
                return "neighbourhood", baseline | take(*names)
            case "SlopeOne":
                return "rating-gaps", baseline | take("n_links_", "damping")
            case "NMF":
                fields = take("floor_", "prior_", "penalty", "damping")
                return "nonnegative-factors", fields | {"n_steps": 200}
            case "PMF":
                return "probable-factors", take("prior_means_", "penalty")
            case "RegularizedSVD":
                return "biased-factors", take("penalty", "damping") | {"bias_share": 0.3}
            case "NonlinearPMF":
                fields = take("variances_", "max_ratings", "n_epochs", "learning_rate", "penalty")
                seed = self.context.seed_of(old["random_state"])
                return "latent-processes", baseline | fields | {"seed": seed}
            case "Embedding":
                return "embedding", take("bases_")
            case "Statistics":
                return "rating-statistics", take("ends_", "typical_") | {
                    "damping": 3.0,
                    "levels": None,
                }
            case "Line":
                fields = {"number": old["name"], "by_bin": old["features_"]}
                return "line-features", fields | take("low_", "width_")
            case "Angles":
                return "angle-features", self._angles(old)
            case "BayesianMF":
                return "bayesian-factors", self._bayesian(old)
            case "GaussianProcess":
                fields = self._processes(old) | take("max_row", "centres_", "scales_")
                return "format-1-processes" if "old_support" in fields else "processes", fields
            case "HybridMF":
                return "hybrid-factors", self._hybrid(old)
        if "combiners_" in old:
            return "blended-members", self._blend(old)
        name, fields = self._weights(old)
        return name, fields | {"stages": old["record_"]}

    def _bayesian(self, old: OldObject) -> dict[str, Json]:
        priors = []
        for side, noise_shape in zip(SIDES, (10.0, 40.0), strict=True):
            ranges = dict(zip(("low", "high", "mean", "spread"), old["ranges_"][side], strict=True))
            more = {
                "covariates": new_record(
                    "bayesian-covariates", **ranges, damping=5.0, unit_length=False
                ),
                "noise_shape": noise_shape if old["uneven"] else None,
                "pool_state": None,
                "pool_summary": None,
                "mean_affinity": 0.0,
                "newcomer_share": None,
            }
            priors.append(same_record("bayesian-prior", old["priors_"][side], **more))
        embedding = self.part(old["embedding_"])
        return {"embedding": embedding, "priors": priors, "noise_precision": old["precision_"]}

    def _processes(self, old: OldObject) -> dict[str, Json]:
        side, support = SIDE_NAMES.index(old["side"]), old["support_"]
        supports = {"support": support if side == ITEM else None}
        if side == USER:  # a last fold-in of features alone moved the items, and not the support
            vectors = old["tables_"][ITEM]["vectors"]
            if not np.array_equal(support, vectors[: len(support)]):
                supports["old_support"] = support
        return supports | {
            "factors": self.part(old["factors_"]),
            "side": side,
            "covariance": same_record("covariance", old["covariance_"]),
            "noise": old["noise_"],
            "n_factors": 30,
            "n_components": 32,
            "factors_in_mean": 0.45,
        }

    def _hybrid(self, old: OldObject) -> dict[str, Json]:
        l1, (per_user, per_item) = old["penalty"] == "l1", old["mean_counts_"]
        usual = _STRENGTHS[old["loss"]] * (0.25 if l1 else 1)
        if old["loss"] == "ordinal":
            usual *= {"ratings": 1, "equal": 1 / per_user, "pairs": per_user / 3}[old["row_weight"]]
        default = usual * ((per_user + per_item) / 2 + 20) ** (old["adaptivity"] + 0.5)
        objective = new_record(
            "hybrid-objective",
            loss=self._hybrid_loss(old),
            regularization=old["regularization"] or default,
            adaptivity=old["adaptivity"],
            graph_regularization=old["graph_regularization"] or 25 * usual,
            l1=l1,
            count_floor=20.0,
        )
        calibration = same_record(
            "calibration", old["calibration_"], level_damping=3.0, softness=0.05
        )
        return {
            "layout": same_record("hybrid-layout", old["layout_"]),
            "objective": objective,
            "feature_maps": [same_record("feature-map", held) for held in old["feature_maps_"]],
            "typical": old["typical_"],
            "calibration": calibration,
        }

    def _hybrid_loss(self, old: OldObject) -> Json:
        scale, name = self.context.scale, old["loss"].replace("_", "-") + "-loss"
        match old["loss"]:
            case "epsilon_insensitive":
                return new_record(name, epsilon=old["epsilon"])
            case "soft_margin" | "logistic":
                threshold = 0 if old["threshold"] is None else scale.standardize(old["threshold"])
                return new_record(
                    name, threshold=float(threshold), positive_weight=old["positive_weight"]
                )
            case "ordinal":
                return new_record(name, row_weight=old["row_weight"])
            case "ndcg":
                return new_record(name, cutoff=old["cutoff"], scale=scale, longest_list=64)
        return None

    def _blend(self, old: OldObject) -> dict[str, Json]:
        return {
            "members": tuple(map(self.part, old["members_"])),
            "statistics": self.part(old["statistics_"]),
            "weights": tuple(map(self.part, old["combiners_"])),
            "intervals": [
                same_record("intervals", held, least_size=0.3) for held in old["intervals_"]
            ],
            "models": as_model(old["members_"]),
            "names": old["member_names_"],
            "latest": old["latest_"],
            "session": 3600.0,
        }

    def _weights(self, old: OldObject) -> tuple[str, dict[str, Json]]:
        match old.kind:
            case "BestMember" | "ConstantWeights":
                return "constant-weights", {"start": old["start_"]}
            case "FeatureWeights" | "ManualStages":
                fields = {"start": old["start_"], "slopes": old["slopes_"]}
                features = same_record("manual-features", old["features_"])
                return "linear-weights", fields | {"features": features}
            case "InducedStages" | "ConvexStages":
                name = "induced-weights" if old.kind == "InducedStages" else "convex-weights"
                fields = {key: old[f"{key}_"] for key in ("start", "columns", "betas")}
                return name, fields | {"features": self._induced(old["spaces_"], old["key_"])}
            case "LocalWeights":
                has_stages = len(old["steps_"]) > 0
                return "local-weights", {
                    "starts": as_floats(old["starts_"][:, :-2]),
                    "mean_slopes": as_floats(old["starts_"][:, -2:]),
                    "features": self._induced(old["spaces_"], old["columns_"])
                    if has_stages
                    else None,
                    "steps": old["steps_"] if has_stages else None,
                    "least_disagreement": 0.02,
                }
        raise ValueError(f"format 1 has no model {old.kind!r}")

    def _induced(self, spaces: list[OldObject], factors: Array) -> Part:
        return self._made("induced-features", spaces=tuple(map(self.part, spaces)), factors=factors)

    def _angles(self, old: OldObject) -> dict[str, Json]:
        scale, embedding = self.context.scale, self.part(old["embedding_"])
        zero = -scale.mean / scale.spread
        return {
            "directions": self._made(
                "directions", source=old["source"], zero=zero, embedding=embedding
            ),
            "side": old["side"],
            "landmarks": as_column(old["landmarks_"]),
            "landmark_codes": as_codes(self.context.schema.encode(old["side"], old["ids_"])),
            "mixtures": [same_record("mixtures", mixture) for mixture in old["kept_"]],
            "heights": old["heights_"],
        }

    def _custom(self, old: OldObject, users: Table, items: Table) -> Part:
        """The upgraded member learns again, and takes back what it still keeps under its old names.

        Those are its tables, and each attribute `name_` that is now a field stored as "name".
        """
        if "combiners_" in old:  # a subclass of a blend
            return self._made("blended-members", **self._blend(old))
        learned: Part = self.context.learn(as_model(old))
        fields, fresh = stored_fields(type(learned)), self.context.users[learned]
        kept = {
            fields[name[:-1]].name: self._attribute(value)
            for name, value in old.items()
            if name.endswith("_") and name[:-1] in fields and name not in _FITTED_BY_ALL
        }
        same_tables = (users.columns.keys(), items.columns.keys())
        if same_tables != (fresh.columns.keys(), learned.items.columns.keys()):
            return learned
        part: Part = replace(learned, items=items, **kept)
        self.context.users[part] = users
        return part

    def _attribute(self, value: Json) -> Json:
        return (
            self.part(value)
            if isinstance(value, OldObject) and "tables_" in value
            else as_column(value)
        )
