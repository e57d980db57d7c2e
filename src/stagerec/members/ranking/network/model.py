"""The next pick, from a neural network over the end of the history."""

from functools import cached_property

import numpy as np

from ....core.arrays import Codes, Floats, as_floats
from ....core.context import FitContext, View
from ....core.contract import UserStates
from ....core.dataset import Audiences
from ....core.lists import holds
from ....core.parameters import estimator, whole
from ....core.records import stored
from ....core.rows import Rows
from ....core.tables import Table
from ...shared.linalg import sparse_product
from ..base import RankingModel, RankingPart, Signals
from ..history import PickHistories, Weighting, pickers, power
from ..linked import USUAL_EXPONENTS, two_hops
from ..products import lengths, list_products
from ..steps import Steps
from ..subspace import sketch
from ..training import bounded_counts
from ..votes import EVERY_ITEM, ComputedVotes, Items, ItemVectors, Votes, cells_among
from .layers import Layers, unit_windows
from .training import SAMPLING, WINDOWS, Trainer

USUAL_SAMPLES, MOST_SAMPLES, MOST_PASSES = 2_000_000, 20_000_000, 10
TYING_PASSES = 4  # with more passes than this, data are scarce and an item has one vector, not two
TIED_LENGTH, OUTPUT_LENGTH = 0.6, 0.3  # of the first vectors; untied inputs start at 1
FIRST_SPREAD, SECOND_SPREAD = 0.1, 0.05  # of the layers' random start
N_BORROWED = 20  # neighbours from which an item that is folded in takes its vectors
LOWEST, LOWEST_LISTED = 30.0, 15.0  # log odds below the best item's, in votes and in a shortlist
SHARE = 1.0  # in drawing a shortlist


class Odds(ComputedVotes):
    """`exp(states @ outputs.T)`, with the `seen` items at the bottom."""

    def __init__(
        self, states: Floats, outputs: ItemVectors, seen: Rows | None, head: Items, length: float
    ) -> None:
        self.states, self.outputs, self.seen = states, outputs, seen
        logits = self._logits(head)
        self.highest = logits.max(axis=1, keepdims=True)
        super().__init__(head, self._odds(logits), length)

    def of_items(self, items: Items) -> Floats:
        return self._odds(self._logits(items))

    def of_lists(self, lists: Codes) -> Floats:
        logits = list_products([self.states], self.outputs.table, lists)[0]
        if self.seen is not None:
            logits[holds(self.seen, lists)] -= LOWEST
        return self._odds(logits)

    def _logits(self, items: Items) -> Floats:
        logits = self.states @ self.outputs.of(items).T
        if self.seen is not None:
            logits[cells_among(self.seen, items)] -= LOWEST
        return logits

    def _odds(self, logits: Floats) -> Floats:
        logits -= self.highest
        return np.exp(np.clip(logits, -LOWEST, LOWEST, out=logits), out=logits)


class Network(RankingPart, saved_as="sequence-network"):
    """An item's logit is the product of the user's state and its row of "outputs"."""

    layers: Layers = stored("layers")
    views: tuple[Weighting, ...] = stored("views")
    n_borrowed: int = stored("n_borrowed")
    share: float = stored("share")

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        """An item that had no picks at the fit takes the mean vectors of its neighbours."""
        kept, counts = self.items.take(audiences.codes), audiences.data.log.picks.column_counts()
        picks = pickers(audiences, users).rows
        links = two_hops(picks, counts, USUAL_EXPONENTS, self.n_borrowed, audiences.codes)
        totals = np.repeat(links.sums(links.values), links.counts)
        fresh = {
            name: np.where(
                kept["fitted"][:, None],
                kept[name],
                sparse_product(links, self.items[name], as_floats(links.values / totals)),
            )
            for name in ("inputs", "outputs")
        }
        return Table(**fresh, fitted=kept["fitted"])

    def _states(self, picks: PickHistories) -> Floats:
        def compute() -> Floats:
            windows = [picks.weighted(view) for view in self.views]
            windows = unit_windows([rows.keep(rows.values > 0) for rows in windows])
            return self.layers.forward(windows, self.items["inputs"])[1]

        return picks.once(self, compute)

    @cached_property
    def _outputs(self) -> ItemVectors:
        return ItemVectors(self.items["outputs"])

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        # Without this, the user's own items would take all the length.
        seen = picks.rows if self.repeats == "none" else None
        return [Odds(self._states(picks), self._outputs, seen, head, length)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head)

    def _log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        """Relative to the best in each list, and bounded, since a blend takes them as they are."""
        logits = list_products([self._states(picks)], self.items["outputs"], lists)[0]
        logits[lists == 0] = -1e30
        return as_floats(np.maximum(logits - logits.max(axis=1, keepdims=True), -LOWEST_LISTED))

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"chance": np.exp(self._log_odds(picks, lists))}

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"log odds": self._log_odds(picks, lists)}

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        vectors = self.items["inputs"]
        directions = vectors[items] / lengths(vectors[items])[:, None]
        return as_floats(directions @ vectors[among].T / lengths(vectors[among]))


@estimator
class SequenceNetwork(RankingModel, saved_as="SequenceNetwork"):
    """A network with one hidden layer that predicts the next pick under a sampled softmax.

    Its input is the sum of the history's item vectors over three windows: the last event, the
    last few, and the last two dozen. The vectors start from the spectrum of the picks.

    Parameters
    ----------
    rank, n_hidden : int, default 64 and 128
    n_samples : int, optional
        The events to train on. By default two million, or one pass over a larger log; never more
        than 10 passes. The more passes, the more dropout.
    """

    rank: int = whole(64, 2, 1024)
    n_hidden: int = whole(128, 1, 4096)
    n_samples: int | None = whole(None)

    def needs(self) -> tuple[View, ...]:
        return ("times",)

    def learn(self, context: FitContext) -> Network:
        rng, counts = context.rng(self.random_state), bounded_counts(context).by_item
        axes, _ = sketch(context, self.rank)
        inputs = as_floats(np.pad(axes, [(0, 0), (0, self.rank - axes.shape[1])]))
        inputs /= lengths(inputs)[:, None]
        inputs[counts == 0] = 0
        steps = Steps.of(context)
        n_samples = self._n_samples(len(steps))
        if n_samples > TYING_PASSES * len(steps):
            inputs = outputs = TIED_LENGTH * inputs
            outputs[:, -1] = 0
        else:
            outputs = OUTPUT_LENGTH * inputs
            outputs[:, -1] = np.log(power(counts, SAMPLING))  # the bias
        n_inputs = len(WINDOWS) * self.rank
        direct = np.tile(np.eye(self.rank), (len(WINDOWS), 1))  # the state starts as their sum
        first = rng.normal(0, FIRST_SPREAD, (n_inputs, self.n_hidden))
        second = rng.normal(0, SECOND_SPREAD, (self.n_hidden, self.rank))
        layers = Layers(as_floats(first), as_floats(np.vstack([direct, second])))
        Trainer(layers, inputs, outputs, counts).train(steps, n_samples, rng)
        views = tuple(Weighting(f"last {n}", span, reach=n / span) for n, span in WINDOWS)
        items = Table(inputs=inputs, outputs=outputs, fitted=counts > 0)
        repeats = self.repeat_rule(context)
        return Network(layers, views, N_BORROWED, SHARE, items=items, repeats=repeats)

    def _n_samples(self, n_steps: int) -> int:
        usual = int(np.clip(n_steps, USUAL_SAMPLES, MOST_SAMPLES))
        return min(self.n_samples or usual, MOST_PASSES * n_steps)
