"""Items that the same people pick."""

from ...core.context import FitContext
from ...core.parameters import estimator, real, whole
from .base import ALL, LATEST, RankingModel
from .linked import USUAL_EXPONENTS, Links, learned_hops, usual_exponents

SHARE = 0.5  # in drawing a shortlist
N_FOLLOWED = 24


@estimator
class ItemNeighbours(RankingModel, saved_as="ItemNeighbours"):
    """Two hops of a walk, from the user's items to their other users and on to those users' items.

    With X the 0/1 matrix of picks, and Du and Di the counts of users and items, the scores of a
    history x are `x Di^-source_damping X' Du^-user_damping X Di^-target_damping`.

    Parameters
    ----------
    n_links : int, default 100
        The strongest links that each item keeps.
    source_damping, user_damping : float, default 0.7 and 0.5
    target_damping : float, optional
        By default 0.3, rising to 0.55 as the filled share of the matrix goes from 1% to 4%.
    """

    n_links: int = whole(100)
    source_damping: float = real(USUAL_EXPONENTS[0], 0, 2)
    user_damping: float = real(USUAL_EXPONENTS[1], 0, 2)
    target_damping: float | None = real(None, 0, 2)

    def learn(self, context: FitContext) -> Links:
        target = usual_exponents(context)[2] if self.target_damping is None else self.target_damping
        exponents = self.source_damping, self.user_damping, target
        links = learned_hops(context, exponents, self.n_links)
        views, repeats = self.views(context, ALL, LATEST), self.repeat_rule(context)
        part = Links(views, self.n_links, SHARE, True, exponents, N_FOLLOWED, repeats=repeats)
        return part.holding(links, context)
