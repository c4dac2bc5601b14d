"""Votes that might have been cast, drawn from a model or from what the truth may be.

Draws follow a seeded Sobol sequence, which leaves far less noise than independent ones. Items and
labels are sorted by their values first, so that their order in a file changes nothing.

On ChaosNLI the noise is about 0.0003 in a score, 0.001 in a slope and 0.003 in a sparse bin. With a
hundred labels there are fewer draws, and about ten times the noise.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import gammaincinv

from aeae.analysis.metrics.truth_prior import fit_posterior
from aeae.analysis.sums import distinct_rows

_DRAWS_AN_ITEM, _FEWEST_DRAWS = 128, 4096
_MOST_CELLS = 600_000
"""Draws times labels. A set that is larger is sampled evenly."""

_BITS = 30
_THREADS = 4
_MOST_TO_ADD_UP = 200
"""Votes. Up to here, adding up a binomial's chances is quicker than SciPy's search."""

Drawn = tuple[np.ndarray, np.ndarray]
"""True distributions `[draws, labels]`, and the counts of the votes that are drawn from each."""


def from_model(q: np.ndarray, totals: np.ndarray) -> Drawn:
    """For `q` `[items, labels]`, with as many votes as each item has in `totals`."""
    rows = _spread(_sorted_items(q, totals), _draws_each(*q.shape))
    truth = q[rows]
    label_order = np.argsort(truth.round(9), axis=1, kind="stable")
    return truth, _votes(truth, totals[rows], label_order, sobol(*truth.shape))


def among_choices(counts: np.ndarray, choices: np.ndarray) -> Drawn:
    """As `from_posterior`, from the items with as many `choices` `[items]`.

    Their order is drawn anew, so that the prior learns nothing from the one that the file has.
    """
    parts = []
    for count in np.unique(choices):
        own = np.sort(counts[choices == count, :count])
        own = np.random.default_rng(0).permuted(own[np.lexsort(own.T)], axis=1)
        drawn = from_posterior(own, _draws_each(*counts.shape))
        parts.append([np.pad(side, [(0, 0), (0, counts.shape[1] - count)]) for side in drawn])
    truth, votes = map(np.concatenate, zip(*parts, strict=True))
    return truth, votes


def from_posterior(counts: np.ndarray, draws_each: float | None = None) -> Drawn:
    """Each item's truth, given its votes and the whole set's, and then as many new votes."""
    patterns, pattern_of = distinct_rows(counts)
    items = np.bincount(pattern_of)
    posterior = fit_posterior(patterns, items)
    labels, totals = counts.shape[1], patterns.sum(axis=1)
    order = _sorted_items(patterns + posterior.chances @ posterior.alphas, totals)
    rows = _spread(order.repeat(items[order]), draws_each or _draws_each(*counts.shape))
    for_component, for_truth, for_votes = np.hsplit(
        sobol(len(rows), 1 + 2 * labels), [1, 1 + labels]
    )
    components = (for_component > posterior.chances.cumsum(axis=1)[rows, :-1]).sum(axis=1)
    alphas = patterns[rows] + posterior.alphas[components]
    label_order = np.argsort(alphas.round(9), axis=1, kind="stable")
    uniforms = np.take_along_axis(for_truth, label_order.argsort(axis=1), axis=1)
    with ThreadPoolExecutor(_THREADS) as threads:  # this is the slowest step of a small set's score
        parts = (np.array_split(side, _THREADS) for side in (alphas, uniforms))
        gammas = np.concatenate(list(threads.map(gammaincinv, *parts)))
    truth = gammas / gammas.sum(axis=1, keepdims=True)
    return truth, _votes(truth, totals[rows], label_order, for_votes)


def _sorted_items(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """By their values whatever the labels, and only then by which label has which."""
    values = values.round(9)
    largest = values.max(axis=1)
    order = np.lexsort([largest, totals])
    is_tied = np.diff(largest[order]) == 0  # only these need all the keys, which are slow
    places = np.flatnonzero(np.r_[is_tied, False] | np.r_[False, is_tied])
    tied = order[places]
    order[places] = tied[np.lexsort([*values[tied].T, *np.sort(values[tied]).T, totals[tied]])]
    return order


def _draws_each(items: int, labels: int) -> float:
    """A run whose length suits the sequence, or in a large set the share of items to draw for."""
    each = min(max(_DRAWS_AN_ITEM * items, _FEWEST_DRAWS), _MOST_CELLS // labels) / items
    return each if each < 1 else 2 ** int(np.log2(each))


def _spread(items: np.ndarray, draws_each: float) -> np.ndarray:
    wanted = max(round(draws_each * len(items)), 1)
    return items[((np.arange(wanted) + 0.5) * len(items) / wanted).astype(int)]


def sobol(draws: int, dimensions: int) -> np.ndarray:
    """The points of `scipy.stats.qmc.Sobol(dimensions, seed=0)`, kept above 0.

    Importing `scipy.stats` would take a quarter of the time of `aeae score`.
    """
    rng, places = np.random.default_rng(0), 1 << np.arange(_BITS)
    shift = rng.integers(2, size=(dimensions, _BITS), dtype=np.uint32) @ places
    scrambles = np.tril(rng.integers(2, size=(dimensions, _BITS, _BITS), dtype=np.uint32))
    scrambles |= np.eye(_BITS, dtype=np.uint32)
    doublings = (draws - 1).bit_length()
    numbers = np.array([_direction_numbers(axis)[:doublings] for axis in range(dimensions)])
    bits = (numbers[:, None] & places[::-1, None]) > 0
    points = shift[:, None]
    for direction in (places[::-1] @ (scrambles @ bits % 2)).T:  # in the order of a Gray code
        points = np.hstack([points, points[:, ::-1] ^ direction[:, None]])
    return (points[:, :draws].T / 2**_BITS).clip(min=1e-12)


@cache
def _direction_numbers(axis: int) -> list[int]:
    """As fractions of `2**_BITS`, by the recurrence of the axis's primitive polynomial."""
    polynomials, firsts = _sobol_table()
    polynomial = int(polynomials[axis])
    degree = polynomial.bit_length() - 1
    numbers = firsts[axis, :degree].tolist() if axis else [1] * _BITS
    while len(numbers) < _BITS:
        number = numbers[-degree]
        for back in range(1, degree + 1):
            number ^= (polynomial >> (degree - back) & 1) * (numbers[-back] << back)
        numbers.append(number)
    return [number << (_BITS - place) for place, number in enumerate(numbers, 1)]


@cache
def _sobol_table() -> tuple[np.ndarray, np.ndarray]:
    """Joe and Kuo's polynomials and first numbers, which SciPy carries."""
    with (files("scipy") / "stats/_sobol_direction_numbers.npz").open("rb") as file:
        table = np.load(file)
        return table["poly"], table["vinit"]


def _votes(
    truth: np.ndarray, totals: np.ndarray, label_order: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """A multinomial, as one binomial for each label in turn from the likeliest."""
    shares = np.take_along_axis(truth, label_order, axis=1)
    of_the_rest = shares / shares.cumsum(axis=1).clip(min=1e-300)
    counts, left = np.zeros(truth.shape, np.int64), totals.copy()
    for step, label in enumerate(range(truth.shape[1] - 1, 0, -1)):
        some = left > 0
        counts[some, label] = binomial(uniforms[some, step], left[some], of_the_rest[some, label])
        left -= counts[:, label]
    counts[:, 0] = left
    return np.take_along_axis(counts, label_order.argsort(axis=1), axis=1)


def binomial(uniforms: np.ndarray, votes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The binomial distribution's quantiles."""
    if (most := int(votes.max(initial=0))) > _MOST_TO_ADD_UP:
        from scipy.stats import binom

        return binom.ppf(uniforms, votes, shares)
    is_likely = shares > 0.5  # then the other side is counted, which ends sooner
    share, wanted = (np.where(is_likely, 1 - side, side) for side in (shares, uniforms))
    counts, rows = np.zeros(len(votes), int), np.arange(len(votes))
    chance, odds, trials = (1 - share) ** votes, share / (1 - share), votes.astype(float)
    for count in range(most):
        wanted -= chance
        counts[rows] += wanted > 0
        chance *= odds * (trials - count) / (count + 1)
        if count % 8 == 1:
            going = np.flatnonzero(wanted > 0)
            rows, wanted, chance, odds, trials = (
                column[going] for column in (rows, wanted, chance, odds, trials)
            )
            if not len(rows):
                break
    counts = np.minimum(counts, votes)
    return np.where(is_likely, votes - counts, counts)
