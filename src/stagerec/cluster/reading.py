"""Partitions of a log, as users give them, become checked frames with a column for each role."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Cells, Codes, Doubles
from ..core.checks import RowError, taken_from
from ..core.inputs.ids import IdIndex
from ..core.inputs.interactions import Interactions, ratings_are_counts
from ..core.parsing.roles import find_roles
from ..core.parsing.times import as_timestamps
from ..core.parsing.unrated import Unrated
from .interactions import DaskInteractions
from .probe import Hashes, Probe
from .shards import DaskShards

TEXT = pd.StringDtype("pyarrow")
NUMBERS = ("timestamps", "ratings", "counts", "weights")  # as `Interactions` calls them
_ID_ROLES = ("user", "item", "kind")

Partition = tuple[pd.DataFrame, int]  # with the number of its first row in the whole log


class PartialInteractions(Interactions):
    """Some rows of a log. What only the whole log can show is not checked."""

    def check_levels(self, ratings: Doubles) -> None:
        pass

    def check_weights(self) -> None:
        pass


@dataclass(frozen=True)
class Reader:
    """What a probe of the whole log has settled, so that all partitions are read alike."""

    columns: Mapping[str, Hashable]  # by role
    probe: pd.DataFrame
    scale: tuple[float, float] | None
    unrated: Unrated
    dayfirst: bool | None

    def read(self, partition: Partition) -> pd.DataFrame:
        """Columns user, hash (of the user), item, and any of kind and `NUMBERS`.

        The index holds the rows' numbers in the whole log, and so does an error.
        """
        rows, start = partition
        numbers = pd.RangeIndex(start, start + len(rows))
        with taken_from(np.concatenate([numbers, self.probe.index])):
            events = self._events(rows)
        parsed = {
            "user": _labels(events.users, events.user_codes),
            "hash": id_hashes(events.users)[events.user_codes],
            "item": _labels(events.items, events.item_codes),
        }
        if events.kinds is not None and events.kind_codes is not None:
            parsed["kind"] = _labels(events.kinds, events.kind_codes)
        for name in NUMBERS:
            if name.removesuffix("s") in self.columns:
                cells = getattr(events, name)
                parsed[name] = np.full(len(events), np.nan) if cells is None else cells
        return pd.DataFrame({name: cells[: len(rows)] for name, cells in parsed.items()}, numbers)

    def blank(self) -> pd.DataFrame:
        """The columns that `read` gives."""
        return self.read((self.probe.iloc[:0], 0))

    def _events(self, rows: pd.DataFrame) -> PartialInteractions:
        """The rows and then the probe, which shows how this log writes its dates and decimals."""
        found: dict[str, pd.Series] = {}
        for role, name in self.columns.items():
            own, extra = rows[name], self.probe[name]
            if not len(own):
                found[role] = extra
            elif role in _ID_ROLES:  # these must keep their type, so the first row is repeated
                found[role] = own.iloc[np.pad(np.arange(len(own)), (0, len(extra)))]
            else:
                found[role] = pd.concat([own, extra])
        events = PartialInteractions(
            found["user"],
            found["item"],
            ratings=found.get("rating"),
            kinds=found.get("kind"),
            counts=found.get("count"),
            weights=found.get("weight"),
            scale=self.scale,
            unrated=self.unrated,
        )
        if "timestamp" in found:
            events.timestamps = as_timestamps(found["timestamp"], self.dayfirst)
        return events


@dataclass(frozen=True)
class ProbedLog:
    """A log whose columns and formats are settled, and whose rows are still to be read."""

    partitions: DaskShards[Partition]
    reader: Reader
    n_events: int

    @staticmethod
    def of(log: DaskInteractions, has_ratings: bool = False) -> "ProbedLog":
        """This reads the log once. With `has_ratings`, ratings are never taken for counts."""
        frame = log.frame
        if frame.index.name is not None and frame.index.name not in frame.columns:
            frame = frame.reset_index()
        partitions = DaskShards.partitions_of(frame)
        probe = partitions.total(Probe.of)
        names, cells = list(probe.rows.columns), [column for _, column in probe.rows.items()]
        columns = {role: names[k] for role, k in find_roles(names, cells, log.chosen).items()}
        found = {role: probe.rows[name] for role, name in columns.items()}
        if not has_ratings and ratings_are_counts(found, log.chosen, log.scale, log.unrated):
            columns["count"] = columns.pop("rating")
        rows = probe.rows[list(columns.values())]
        reader = Reader(columns, rows, log.scale, log.unrated, log.dayfirst)
        starts = np.cumsum([0, *probe.lengths]).tolist()
        return ProbedLog(partitions.paired(starts[:-1]), reader, starts[-1])


def read_or_fault(partition: Partition, reader: Reader) -> pd.DataFrame | RowError:
    """A fault is returned, so that the first can be named and not the one that was found first."""
    try:
        return reader.read(partition)
    except RowError as fault:
        return fault


def as_events(parsed: pd.DataFrame) -> Interactions:
    """The rows of a frame that `Reader.read` gave."""
    events = PartialInteractions(parsed["user"], parsed["item"], kinds=parsed.get("kind"))
    for name in NUMBERS:
        if name in parsed and parsed[name].notna().any():
            setattr(events, name, parsed[name].to_numpy())
    return events


def id_hashes(ids: IdIndex) -> Hashes:
    """Equal for all the spellings of one id, in any process."""
    if ids.labels.dtype.kind in "iu":
        return pd.util.hash_array(ids.labels.astype(np.int64))
    keys = np.array(ids.canonical_labels(), object)
    is_number = np.array([isinstance(key, int) and -(2**63) <= key < 2**64 for key in keys], bool)
    hashes = np.empty(len(keys), np.uint64)
    hashes[is_number] = pd.util.hash_array((keys[is_number] % 2**64).astype(np.uint64))
    hashes[~is_number] = pd.util.hash_array(keys[~is_number], categorize=False)
    return hashes


def _labels(ids: IdIndex, codes: Codes) -> Cells:
    """Text is packed, and so is any other object, which could not be shuffled or saved."""
    if ids.labels.dtype != object:
        return ids.labels[codes]
    is_text = pd.api.types.infer_dtype(ids.labels) == "string"
    return pd.array(ids.labels if is_text else ids.canonical_labels(), TEXT).take(codes)
