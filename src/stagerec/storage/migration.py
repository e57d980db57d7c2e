"""Files of format 1, converted to today's records.

Format 1 held Python attributes and left some constants in the code. Those constants stand here as
they were, whatever values new fits use. Lists are learned again from the file's ratings.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ..core import registry
from ..core.arrays import Array, as_codes, as_floats
from ..core.context import FitContext, Learner
from ..core.contract import Part, with_inputs
from ..core.liking import top_quarter
from ..core.records import Record, stored_fields
from ..core.rows import ITEM, SIDE_NAMES, SIDES, USER
from ..core.tables import Table
from .codec import Reader, build_ids, build_record, find_subclass
from .container import Json

_FITTED_BY_ALL = ("data_", "tables_", "picks_")
_ITERATIVE = ("BayesianMF", "HybridMF", "NMF", "NonlinearPMF", "PMF", "RegularizedSVD")
# HybridMF's default regularization, by loss.
_STRENGTHS = {"squared": 1.15, "epsilon_insensitive": 1.35, "soft_margin": 1.5, "logistic": 0.65}
_STRENGTHS |= {"ordinal": 2.8, "ndcg": 18.0}


class _Old(dict[str, Json]):
    """An object of format 1: its class's name and its attributes."""

    kind: str
    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]


class _OldReader(Reader):
    def __init__(self, objects: list[Json], arrays: list[Array]) -> None:
        super().__init__([], arrays)
        self.objects = [_Old() for _ in objects]
        for old, given in zip(self.objects, objects, strict=True):
            old.kind = given["class"]
            old.update({name: self.decode(value) for name, value in given["state"].items()})

    def decode(self, value: Json) -> Json:
        match value:
            case {"object": int(number)}:
                return self.objects[number]
            case {"dict": dict(named)}:
                return {name: self.decode(cell) for name, cell in named.items()}
        return super().decode(value)


def from_version_1(objects: list[Json], arrays: list[Array]) -> tuple[Learner, Record]:
    """The unfitted model and its state."""
    root = _OldReader(objects, arrays).objects[0]
    data = root["data_"]
    converter = _Converter(data)
    predictor, context = converter.part(root), converter.context
    state = _new(
        "model-state",
        schema=context.schema,
        predictor=predictor,
        ranker=None,
        item_counts=data["item_counts"],
        data=replace(context.data),
        users={part: context.users[part] for part in with_inputs(predictor)},
        seed=context.seed,
        has_all_users=bool(context.data.n_ratings == data["item_counts"].sum()),
        needs_visitors=False,
    )
    model = _model(root)
    if not state.has_all_users:  # a file of visitors has too few ratings to learn lists from
        model.lists = False
    return model, state


def _new(name: str, /, **fields: Json) -> Json:
    return build_record(name, fields)


def _same(name: str, old: _Old | None, /, **more: Json) -> Json:
    """A record whose fields have the names that format 1 gave the attributes."""
    return None if old is None else _new(name, **old | more)


def _plain(value: Json) -> Json:
    """An array or sparse rows."""
    return _same("rows", value) if isinstance(value, _Old) else value


def _model(old: Json) -> Json:
    """The parameters of a model, with any models among them converted too."""
    if type(old) in (list, tuple):
        return type(old)(map(_model, old))
    if not isinstance(old, _Old):
        return old
    kind = _custom_class(old.kind) if "." in old.kind else find_subclass(old.kind, Learner)
    names = inspect.signature(kind).parameters
    return kind(**{name: _model(value) for name, value in old.items() if name in names})


def _custom_class(name: str) -> type[Learner]:
    """Format 1 knew a custom class by its bare name."""
    name = name.removeprefix("custom.")
    found = [c for c in registry.custom_classes() if c.__name__ == name and issubclass(c, Learner)]
    if not found:
        raise registry.UnknownClassError(
            f"holds the custom class {name!r}: define or import it first"
        )
    if len(found) > 1:
        modules = sorted(kind.__module__ for kind in found)
        raise registry.UnknownClassError(f"holds {name!r}, which the modules {modules} all define")
    return found[0]


def _encoder(old: _Old | None) -> Json:
    if old is None:
        return None
    encodings = []
    for encoding in old["encodings"]:
        fields = {key: value for key, value in encoding.items() if key != "names"}
        if encoding.kind == "NumberEncoding":
            encodings.append(_new("number-encoding", **fields, unit=None))
        else:
            fields["are_codes"], fields["is_flag"] = fields.pop("codes"), fields.pop("flag")
            encodings.append(_new("level-encoding", **fields))
    return _new("format-1-encoder", encodings=encodings, id_column=None)


class _Converter:
    """Turns old fitted objects into parts. Most methods give the fields of one kind of part."""

    def __init__(self, data: _Old) -> None:
        users, items = (build_ids(ids["_labels"]) for ids in data["ids"])
        user_encoder, item_encoder = map(_encoder, data["encoders"])
        user_features, item_features = data["features"]
        content_encoder, item_content = None, None
        if item_features.shape[1]:  # the old lists, too, took the features of items alone
            content_encoder = _new("format-1-content", encoder=item_encoder)
            item_content = content_encoder.from_dense(item_features)
        scale = data["scale"]
        liked = top_quarter(scale["low"], scale["high"])
        schema = _new(
            "schema",
            users=users,
            items=items,
            scale=_same("scale", scale, max_weight=100.0, liked=liked),
            kinds=None,
            user_encoder=user_encoder,
            item_encoder=item_encoder,
            user_content_encoder=None,
            item_content_encoder=content_encoder,
            forgotten_users=None,
            forgotten_items=None,
        )
        log = _same("event-log", data["by_user"], quantities=None, kinds=None)
        dataset = _new(
            "dataset",
            log=log,
            user_features=user_features,
            item_features=item_features,
            user_content=None,
            item_content=item_content,
        )
        self.context = FitContext(schema, dataset, data["seed"])
        self.part: Callable[[_Old | None], Json] = cache(self._part)  # shared parts stay shared

    def _part(self, old: _Old | None) -> Part | None:
        if old is None:
            return None
        users, items = ({k: _plain(v) for k, v in tables.items()} for tables in old["tables_"])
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
        part: Part = _new(name, **{"items": Table()} | fields)
        self.context.users[part] = users or Table()
        return part

    def _fields(self, old: _Old) -> tuple[str, dict[str, Json]]:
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

    def _bayesian(self, old: _Old) -> dict[str, Json]:
        priors = []
        for side, noise_shape in zip(SIDES, (10.0, 40.0), strict=True):
            ranges = dict(zip(("low", "high", "mean", "spread"), old["ranges_"][side], strict=True))
            more = {
                "covariates": _new("bayesian-covariates", **ranges, damping=5.0, unit_length=False),
                "noise_shape": noise_shape if old["uneven"] else None,
                "pool_state": None,
                "pool_summary": None,
                "mean_affinity": 0.0,
                "newcomer_share": None,
            }
            priors.append(_same("bayesian-prior", old["priors_"][side], **more))
        embedding = self.part(old["embedding_"])
        return {"embedding": embedding, "priors": priors, "noise_precision": old["precision_"]}

    def _processes(self, old: _Old) -> dict[str, Json]:
        side, support = SIDE_NAMES.index(old["side"]), old["support_"]
        supports = {"support": support if side == ITEM else None}
        if side == USER:  # a last fold-in of features alone moved the items, and not the support
            vectors = old["tables_"][ITEM]["vectors"]
            if not np.array_equal(support, vectors[: len(support)]):
                supports["old_support"] = support
        return supports | {
            "factors": self.part(old["factors_"]),
            "side": side,
            "covariance": _same("covariance", old["covariance_"]),
            "noise": old["noise_"],
            "n_factors": 30,
            "n_components": 32,
            "factors_in_mean": 0.45,
        }

    def _hybrid(self, old: _Old) -> dict[str, Json]:
        l1, (per_user, per_item) = old["penalty"] == "l1", old["mean_counts_"]
        usual = _STRENGTHS[old["loss"]] * (0.25 if l1 else 1)
        if old["loss"] == "ordinal":
            usual *= {"ratings": 1, "equal": 1 / per_user, "pairs": per_user / 3}[old["row_weight"]]
        default = usual * ((per_user + per_item) / 2 + 20) ** (old["adaptivity"] + 0.5)
        objective = _new(
            "hybrid-objective",
            loss=self._hybrid_loss(old),
            regularization=old["regularization"] or default,
            adaptivity=old["adaptivity"],
            graph_regularization=old["graph_regularization"] or 25 * usual,
            l1=l1,
            count_floor=20.0,
        )
        calibration = _same("calibration", old["calibration_"], level_damping=3.0, softness=0.05)
        return {
            "layout": _same("hybrid-layout", old["layout_"]),
            "objective": objective,
            "feature_maps": [_same("feature-map", held) for held in old["feature_maps_"]],
            "typical": old["typical_"],
            "calibration": calibration,
        }

    def _hybrid_loss(self, old: _Old) -> Json:
        scale, name = self.context.scale, old["loss"].replace("_", "-") + "-loss"
        match old["loss"]:
            case "epsilon_insensitive":
                return _new(name, epsilon=old["epsilon"])
            case "soft_margin" | "logistic":
                threshold = 0 if old["threshold"] is None else scale.standardize(old["threshold"])
                return _new(
                    name, threshold=float(threshold), positive_weight=old["positive_weight"]
                )
            case "ordinal":
                return _new(name, row_weight=old["row_weight"])
            case "ndcg":
                return _new(name, cutoff=old["cutoff"], scale=scale, longest_list=64)
        return None

    def _blend(self, old: _Old) -> dict[str, Json]:
        return {
            "members": tuple(map(self.part, old["members_"])),
            "statistics": self.part(old["statistics_"]),
            "weights": tuple(map(self.part, old["combiners_"])),
            "intervals": [_same("intervals", held, least_size=0.3) for held in old["intervals_"]],
            "models": _model(old["members_"]),
            "names": old["member_names_"],
            "latest": old["latest_"],
            "session": 3600.0,
        }

    def _weights(self, old: _Old) -> tuple[str, dict[str, Json]]:
        match old.kind:
            case "BestMember" | "ConstantWeights":
                return "constant-weights", {"start": old["start_"]}
            case "FeatureWeights" | "ManualStages":
                fields = {"start": old["start_"], "slopes": old["slopes_"]}
                features = _same("manual-features", old["features_"])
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

    def _induced(self, spaces: list[_Old], factors: Array) -> Part:
        return self._made("induced-features", spaces=tuple(map(self.part, spaces)), factors=factors)

    def _angles(self, old: _Old) -> dict[str, Json]:
        scale, embedding = self.context.scale, self.part(old["embedding_"])
        zero = -scale.mean / scale.spread
        return {
            "directions": self._made(
                "directions", source=old["source"], zero=zero, embedding=embedding
            ),
            "side": old["side"],
            "landmarks": _plain(old["landmarks_"]),
            "landmark_codes": as_codes(self.context.schema.encode(old["side"], old["ids_"])),
            "mixtures": [_same("mixtures", mixture) for mixture in old["kept_"]],
            "heights": old["heights_"],
        }

    def _custom(self, old: _Old, users: Table, items: Table) -> Part:
        """The upgraded member learns again, and takes back what it still keeps under its old names.

        Those are its tables, and each attribute `name_` that is now a field stored as "name".
        """
        if "combiners_" in old:  # a subclass of a blend
            return self._made("blended-members", **self._blend(old))
        learned: Part = self.context.learn(_model(old))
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
        return self.part(value) if isinstance(value, _Old) and "tables_" in value else _plain(value)
