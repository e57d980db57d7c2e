"""How often, how lately and by whom each item is picked."""

from dataclasses import replace
from functools import reduce

import numpy as np

from ...core.arrays import Array, Codes, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Audiences
from ...core.parameters import estimator, positive
from ...core.records import stored
from ...core.runtime.threads import costed_ranges, run
from ...core.tables import Table
from .base import ALL, RankingModel, RankingPart, Signals, liked_picks, named_kinds
from .history import PickHistories, Weighting, pickers
from .products import lengths
from .training import history_shards, training_picks
from .votes import Items, SharedVotes, Votes

SHARE = 0.1  # in drawing a shortlist
ENDS = Weighting("users' last picks", span=2.0)
PRIOR_RATINGS = 5.0  # average ratings that every item is taken to have
PRIOR_PLACES = 3.0  # and likewise, picks in the middle of a history
MOST_TIMES = 2_000_000  # from which the periods are found
TREND = 0.15  # the shorter period, as a share of the longer one

Sums = dict[str, Array]  # by name, a number for each item


class ItemCounts(RankingPart, saved_as="item-counts"):
    """The column "score" orders the items. The others are statistics for a blend.

    Attributes
    ----------
    now : float
        The end of the training log. Later events count as if they happened then.
    periods : dict
        By name, the time over which the weight of a pick falls by a factor of e.
    views : tuple of Weighting
        Further ways of counting an item's picks.
    """

    now: float = stored("now")
    periods: dict[str, float] = stored("periods")
    views: tuple[Weighting, ...] = stored("views")
    liked: Weighting | None = stored("liked")
    usual_activity: float = stored("usual_activity")
    prior_ratings: float | None = stored("prior_ratings")
    prior_places: float | None = stored("prior_places")
    share: float = stored("share")
    total: float = stored("total", default=1.0)  # the length of "score" at the fit

    def sums(self, picks: PickHistories) -> Sums:
        """Sums over each item's picks in these histories. Those of shards add up."""
        rows = picks.rows

        def summed(weights: Array) -> Array:
            return np.bincount(rows.indices, weights, rows.n_columns)

        def fading(period: float) -> Floats:
            ages = np.fmax(self.now - picks.events.picks.filled("times"), 0)
            return np.exp(-as_floats(np.minimum(ages / period, 80)))

        sums = {"count": summed(rows.values)}
        sums |= {name: summed(fading(period)) for name, period in self.periods.items()}
        sums |= {f"count of {view.name}": summed(picks.weights(view)) for view in self.views}
        if self.liked is not None:
            lately = fading(self.periods["recent count"]) if self.periods else 1
            sums["liked count"] = summed(picks.weights(self.liked) * lately)
        sums["activity"] = summed(np.repeat(np.log(np.maximum(rows.counts, 1)), rows.counts))
        if self.prior_ratings is not None:
            sums["ratings"] = summed(picks.weights(Weighting("ratings", measure="rating")))
            sums["rated"] = summed(picks.totals(as_floats(~np.isnan(picks.events.values))))
        if self.prior_places is not None:
            sums["places"] = summed(picks.weights(Weighting("places", measure="place")))
        return sums

    def sums_in_blocks(self, picks: PickHistories) -> Sums:
        """`sums`, on all threads and in bounded memory."""

        def of(users: slice) -> Sums:
            histories = picks.histories.take(np.arange(users.start, users.stop))
            return self.sums(PickHistories(histories, picks.users))

        blocks = costed_ranges(picks.events.counts, max(2**18, 8 * picks.events.n_columns))
        return reduce(_add_sums, run(of, blocks))

    def table_of(self, sums: Sums) -> Table:
        counts = sums["count"]
        columns = {name: np.log1p(total) for name, total in sums.items() if "count" in name}
        columns["activity of its users"] = (sums["activity"] + self.usual_activity) / (counts + 1)
        if self.prior_ratings is not None:
            columns["mean rating"] = sums["ratings"] / (sums["rated"] + self.prior_ratings)
        if self.prior_places is not None:  # late items are new ones, or follow others
            places = sums["places"] / (counts + self.prior_places)
            columns["place in histories"] = 5 * places  # of a size near 1, as the others are
        # The whole count breaks ties among items that nobody has picked lately.
        columns["score"] = sums.get("recent count", counts) + 1e-3 * counts
        return Table(**{name: as_floats(column) for name, column in columns.items()})

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        return self.table_of(self.sums(pickers(audiences, users))).take(audiences.codes)

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        return [SharedVotes(self.items["score"], length / self.total)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head)

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        found = {name: self.items[name][lists] for name in self.items.columns if name != "score"}
        usual = picks.means(self.items["count"][picks.rows.indices])[:, None]
        gaps = (found["count"] - usual) * (usual > 0)
        return found | {"count above the user's usual": np.maximum(gaps, 0)}


@estimator
class Popularity(RankingModel, saved_as="Popularity"):
    """The items that the most users picked, lately if there are timestamps.

    Parameters
    ----------
    recent_share : float, default 0.15
        The weight of a pick falls by a factor of e over the time that this share of the latest
        picks spans.
    """

    recent_share: float = positive(0.15, 1)

    def learn(self, context: FitContext) -> ItemCounts:
        picks, times = training_picks(context), training_picks(context).events.filled("times")
        views = [Weighting(name, kind=kind) for kind, name in named_kinds(context).items()]
        now, periods = 0.0, dict[str, float]()
        if self.is_sequential(context):
            views.append(ENDS)
        if self.target != "any" and context.data.log.times is not None:
            shares = {"recent count": self.recent_share, "latest count": TREND * self.recent_share}
            now, periods = _periods(times[~np.isnan(times)], shares)
        active = picks.rows.counts[picks.rows.counts > 0]
        part = ItemCounts(
            now,
            periods,
            tuple(views),
            liked_picks(context, ALL),
            float(np.log(active).sum() / max(len(active), 1)),
            None if context.schema.scale is None else PRIOR_RATINGS,
            PRIOR_PLACES if self.is_sequential(context) else None,
            SHARE,
            repeats=self.repeat_rule(context),
        )
        items = part.table_of(history_shards(context).total(part.sums_in_blocks, add=_add_sums))
        return replace(part, items=items, total=float(lengths(items["score"][None])[0]))


def _add_sums(first: Sums, second: Sums) -> Sums:
    return {name: first[name] + second[name] for name in first}


def _periods(times: Array, shares: dict[str, float]) -> tuple[float, dict[str, float]]:
    """The latest time, and how far back from it each share of the times reaches."""
    if not len(times):
        return 0.0, dict.fromkeys(shares, 1.0)
    # A few events dated far in the future must not make all the others look old.
    times = times[:: len(times) // MOST_TIMES + 1]
    now = float(np.quantile(times, 0.999, method="lower"))
    earlier = times[times < now]
    shortest = now - earlier.max() if len(earlier) else 1.0
    reaches = {name: now - np.quantile(times, 1 - share) for name, share in shares.items()}
    return now, {name: float(max(reach, shortest)) for name, reach in reaches.items()}
