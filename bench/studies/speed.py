"""Speed beside other libraries, on 2 threads and the MovieLens data in STAGEREC_DATA.

python -m bench.studies.speed              # everything
python -m bench.studies.speed gibbs sgd    # some

Work is on 80% of ML-1M unless named, and short work takes the best of up to five runs.
"""

import subprocess
import sys
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import stagerec as sr
from stagerec._kernels import INSTRUCTION_SETS
from stagerec.blend.candidates import OneSided, Product
from stagerec.blend.induced.triangular import Mixtures
from stagerec.blend.losses import SquaredLoss
from stagerec.core.rows import Rows
from stagerec.core.runtime.threads import even_ranges, threads
from stagerec.members.shared.corating import angular_distances

from .common import (
    SETTINGS,
    THREADS,
    blend,
    error,
    find,
    in_own_process,
    peak_bytes,
    run,
    split,
    timed,
)
from .list_peers import ImplicitALS, settings_of
from .peers import Cmfrec, Libmf, MyFM, Smurff, Surprise, tuned_peer

N_MEMBERS, N_FEATURES = 9, 200
ALS = {"k": 32, "niter": 15, "lambda_": 0.07}


def versus(work, ours, peer, theirs, target):
    """A row from two pairs (seconds, RMSE). `theirs` is None if the peer is missing."""
    if theirs is None:
        peer, theirs = f"{peer} (not installed)", (np.nan, np.nan)
    row = {"work": work, "seconds": ours[0], "rmse": ours[1], "peer": peer}
    row |= {"peer seconds": theirs[0], "peer rmse": theirs[1]}
    return row | {"ratio": f"{theirs[0] / ours[0]:.2f}", "target": target}


def measure(fit, test, with_predict=False):
    """(seconds, test RMSE) of the model that `fit` returns."""
    if with_predict:
        seconds, predictions = timed(lambda: fit().predict(test))
        return seconds, sr.rmse(test, predictions)
    seconds, model = timed(fit)
    return seconds, error(model, test)


def ours(model, data="ml-1m", with_predict=False):
    train, test = split(data)
    return measure(partial(model.set_params(**SETTINGS).fit, train), test, with_predict)


def theirs(peer, data="ml-1m", with_predict=False, **params):
    train, test = split(data)
    return measure(peer(train, **params).fit, test, with_predict) if peer.installed() else None


@cache
def myfm(data, n_iterations=200):
    """Its label, and its (seconds, RMSE). A shorter run's time is scaled up to 200 iterations."""
    if not MyFM.installed():
        return "myFM++", None
    train, test = split(data)
    peer, times = tuned_peer("myFM++", data, train), 200 / n_iterations
    peer.params["n_iter"] = n_iterations
    seconds, rmse = measure(peer.fit, test)
    note = "" if times == 1 else f" ({n_iterations} iterations, time x {times:g})"
    return f"myFM++{note}", (times * seconds, rmse)


@cache
def fitted_blend():
    return blend().fit(split("ml-1m")[0])


def beside_myfm(data, n_iterations, target, target_with_lists):
    peer = myfm(data, n_iterations)
    yield versus("blend, lists=False", ours(blend(lists=False), data), *peer, target)
    yield versus("blend", ours(blend(), data), *peer, target_with_lists)


def default(options):
    """The default blend's fit. myFM has one thread; its RMSE is that of the iterations run."""
    yield from beside_myfm("ml-1m", options.myfm_iterations, "90", "45")


def small(_):
    """The default blend's fit of ML-100K."""
    yield from beside_myfm("ml-100k", 200, "8", "")


def sparse(_):
    """The default blend's fit of Ciao, where most items have one rating."""
    yield from beside_myfm("ciao", 200, "20", "")


def fast(options):
    """The fast setting."""
    yield versus(
        "blend, fast",
        ours(blend(effort="fast")),
        *myfm("ml-1m", options.myfm_iterations),
        "100 at .8264",
    )


def gibbs(_):
    """Bayesian MF: rank 32, 100 sweeps."""
    peer = theirs(Smurff, num_latent=32, burnin=20, nsamples=80)
    yield versus(
        "BayesianMF",
        ours(sr.BayesianMF(32, 100, likelihood="gaussian")),
        "SMURFF",
        peer,
        "6 at .8373",
    )


def sgd(_):
    """Stochastic gradient descent: rank 32, 20 epochs."""
    peer = theirs(Libmf, k=32, nr_iters=20, lambda_p2=0.05, lambda_q2=0.05)
    yield versus("RegularizedSVD", ours(sr.RegularizedSVD(32, 20)), "LIBMF", peer, "2 at .855")


def als(_):
    """Alternating least squares at rank 32."""
    model = sr.HybridMF(rank=32, graph_kernel=False, n_rounds=4)
    yield versus("HybridMF", ours(model), "cmfrec", theirs(Cmfrec, **ALS), "2 at its RMSE")


def classics(_):
    """Fit and predict. Surprise has one thread."""
    similarity = {"name": "pearson_baseline", "user_based": False}
    neighbours = {"algorithm": "KNNBaseline", "sim_options": similarity, "verbose": False}
    nmf = {"algorithm": "NMF", "random_state": 0}
    for model, params in [
        (sr.Neighbours(), neighbours),
        (sr.SlopeOne(), {"algorithm": "SlopeOne"}),
        (sr.NMF(), nmf),
        (sr.NMF(n_epochs=40), nmf),  # about as accurate as the peer
    ]:
        work = repr(model)
        times = ours(model, with_predict=True), theirs(Surprise, with_predict=True, **params)
        yield versus(work, times[0], "Surprise", times[1], "30")


def race(work, function, peer, peer_function, target):
    """`versus` for work that has no RMSE."""
    with threads(THREADS):
        seconds, _ = timed(function)
    peer_time = peer_function and (timed(peer_function)[0], np.nan)
    return versus(work, (seconds, np.nan), peer, peer_time, target)


def user_rows(train):
    shape = (train.n_users, train.n_items)
    return Rows.from_entries(train.user_codes, train.item_codes, shape, train.values)


def distances(_):
    """Angular distances between all users."""
    rows = user_rows(split("ml-1m")[0])
    matrix = rows.matrix()
    angles = partial(angular_distances, rows, rows)
    yield race("distances", angles, "SciPy's product alone", lambda: matrix @ matrix.T, "5")


def stage(rows):
    """A loss on these ratings, and triangular features of the users and of the items."""
    rng, n = np.random.default_rng(0), len(rows.values)
    basis, residuals = rng.standard_normal((n, N_MEMBERS), np.float32), rows.values - 3.5
    sides = []
    for side, codes in [(rows, rows.owners()), (rows.transposed(), rows.indices)]:
        landmarks = side.take(rng.integers(len(side), size=N_FEATURES))
        modes = np.arange(N_FEATURES, dtype=np.int32)[:, None]
        mixtures = Mixtures(modes, np.full(N_FEATURES, 0.8, np.float32))
        sides.append(OneSided(mixtures.values(angular_distances(landmarks, side)), codes))
    return SquaredLoss(basis, residuals, np.ones(n, np.float32), np.zeros(n, bool)), sides


def literal_sums(loss, sides):
    """Eq. 12's sums as two matrix products for each block of rows."""
    tables = [np.ascontiguousarray(side.values.T) for side in sides]
    sums = np.zeros((2, N_FEATURES, loss.basis.shape[1]), np.float32)
    for rows in even_ranges(len(loss.basis), 2048):
        features = tables[0].take(sides[0].entities[rows], axis=0)
        if len(sides) == 2:
            features *= tables[1].take(sides[1].entities[rows], axis=0)
        sums[0] += features.T @ (loss.basis[rows] * loss.gradients[rows, None])
        features *= features
        sums[1] += features.T @ loss.squares[rows]
    return sums[..., : loss.n_basis]


def scoring(_):
    """One stage: 200 features by 9 members, on every training rating."""
    loss, sides = stage(user_rows(split("ml-1m")[0]))
    for work, candidates, used, target in [
        ("one-sided", sides[0], sides[:1], "30"),
        ("products", Product(*sides), sides, "2"),
    ]:
        sums, literal = partial(candidates.sums, loss), partial(literal_sums, loss, used)
        np.testing.assert_allclose(sums(), literal(), rtol=1e-2, atol=0.1)
        yield race(work, sums, "blocked NumPy", literal, target)


def serving(_):
    """The default blend at work."""
    model, (train, test) = fitted_blend(), split("ml-1m")
    top_n = predict = None
    if find_spec(ImplicitALS.module):
        settings = settings_of(ImplicitALS, "ml-1m-lists")
        als = ImplicitALS(train.to_frame(), **settings).fit()

        def top_n():
            with threadpool_limits(als.blas_threads, "blas"):
                return als.best(als.matrix, np.arange(train.n_users), 10)

    if Surprise.installed():
        svd = Surprise(train, algorithm="SVD", random_state=0).fit()
        predict = measure(lambda: svd, test, with_predict=True)
    yield race("top-10 for all users", model.recommend, "implicit's batch call", top_n, "")
    predicted = measure(lambda: model, test, with_predict=True)
    yield versus(f"{len(test):,} predictions", predicted, "Surprise's SVD", predict, "2")


def reading(_):
    """A CSV file of generated ratings with timestamps."""
    for n in (1_000_000, 10_000_000):
        with TemporaryDirectory() as folder:
            path = Path(folder, "ratings.csv")
            frame = sr.datasets.make_ratings(n // 150, 10_000, n).to_frame()
            frame.astype(int).to_csv(path, index=False)
            read, read_csv = partial(sr.read_ratings, path), partial(pd.read_csv, path)
            yield race(f"{n:,} rows", read, "pandas.read_csv", read_csv, "0.4")


def peak_of_fit():
    fitted_blend()
    return peak_bytes()


def costs(_):
    """Waits and sizes."""
    model, frame = fitted_blend(), split("ml-1m")[0].to_frame()
    counts = frame["user"].value_counts()
    history = frame[frame["user"] == counts.index[len(counts) // 2]].assign(user=-1)
    python = partial(subprocess.run, check=True, capture_output=True)
    for work, function, target in [
        ("new user's top-10, for_visitors", lambda: model.for_visitors(history).recommend(-1), 10),
        ("new user's top-10, fold_in", lambda: model.fold_in(history).recommend(-1), np.nan),
        ("import stagerec", lambda: python([sys.executable, "-c", "import stagerec"]), np.nan),
        ("stagerec --help", lambda: python([sys.executable, "-m", "stagerec", "--help"]), np.nan),
    ]:
        yield {"what": work, "value": 1e3 * timed(function, 20)[0], "unit": "ms", "target": target}
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        yield {"what": "model file", "value": path.stat().st_size / 1e6, "unit": "MB", "target": 50}
    peak = in_own_process(peak_of_fit) / 1e6
    yield {"what": "peak memory, reading and fitting", "value": peak, "unit": "MB", "target": 1000}


def comparing(_):
    """The whole of `stagerec compare FILE --report page.html`. The target is 30 seconds."""
    for pattern in ("ml-100k/u.data", "online-retail/events.*"):
        with TemporaryDirectory() as folder:
            options = ["--report", Path(folder, "page.html"), "--jobs", str(THREADS)]
            command = [sys.executable, "-m", "stagerec", "compare", find(pattern), *options]
            seconds, _ = timed(partial(subprocess.run, command, check=True, capture_output=True))
        yield {"data": pattern, "seconds": seconds}


def workloads(n_jobs):
    train, _ = split("ml-1m")
    rows = user_rows(train)
    loss, sides = stage(rows)
    work = {
        "distances": partial(angular_distances, rows, rows),
        "product scoring": partial(Product(*sides).sums, loss),
    }
    for model in (sr.BayesianMF(32, 100), sr.RegularizedSVD(), sr.Neighbours(), blend()):
        model.set_params(random_state=0, n_jobs=n_jobs)
        work[type(model).__name__] = partial(model.fit, train)
    with threads(n_jobs):
        return pd.Series({name: timed(function)[0] for name, function in work.items()})


def hardware(_):
    """Seconds in each instruction set and on one thread. BLAS picks its own instructions."""
    cases, widest = {}, INSTRUCTION_SETS[-1]
    for name, n_jobs in [*((name, THREADS) for name in INSTRUCTION_SETS), (widest, 1)]:
        key = name if n_jobs == THREADS else "one thread"
        cases[key] = in_own_process(workloads, n_jobs, STAGEREC_INSTRUCTION_SET=name)
    for name in INSTRUCTION_SETS[1:]:
        cases[f"gain of {name}"] = cases["baseline"] / cases[name]
    cases["gain of second thread"] = cases["one thread"] / cases[widest]
    return pd.DataFrame(cases).reset_index(names="work").to_dict("records")


if __name__ == "__main__":
    fits = [default, small, sparse, fast, gibbs, sgd, als, classics]
    run(
        __doc__,
        [*fits, distances, scoring, serving, reading, costs, comparing, hardware],
        myfm_iterations={"type": int, "default": 200, "help": "on ML-1M; fewer are extrapolated"},
    )
