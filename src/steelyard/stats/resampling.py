"""Columns of scores whose rows fall into units: numbering the units, counting them and resampling them."""

from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Scale = tuple[float, float]
Groups = Sequence[Hashable] | None
Scores = Sequence[float | None]

_DRAWS = 2000
_POOLS = 400
Z = 1.959964


def resampled(terms: Floats, units: Integers) -> Floats:
    """The column sums of `terms` under each draw of a seeded Bayesian bootstrap of the units.

    Many units are dealt into pools, which are as independent as they are, so the cost stays flat.
    """
    distinct, index = np.unique(units, return_inverse=True)
    pools = (np.random.default_rng(0).permutation(len(distinct)) % _POOLS)[index]
    sums = np.stack([np.bincount(pools, column) for column in terms.T], axis=-1)
    return _weights()[:, : len(sums)] @ sums


def spare_weights() -> Floats:
    """The weight of one more, imagined, unit in each of those draws."""
    return _weights()[:, -1:]


def unit_numbers(groups: Groups, *lengths: int) -> Integers:
    """Each row's unit, numbered from 0, for columns of these lengths. A row with no group is its own."""
    if len({*lengths, lengths[0] if groups is None else len(groups)}) > 1:
        raise ValueError("Scores, labels and groups must have one entry for each row.")
    if groups is None:
        return np.arange(lengths[0])
    numbers: dict[Hashable, int] = {}
    keys = (object() if group is None else group for group in groups)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def effective_units(units: Integers) -> float:
    """The number of equal units that would carry as much as these unequal ones."""
    sizes = np.bincount(units)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def t_quantile(freedom: float) -> float:
    """Student's 97.5% point, by Fisher's expansion: within 1% from 2 degrees of freedom."""
    return Z + 2.372272 / freedom + 2.822500 / freedom**2 + 2.555852 / freedom**3 + 1.589536 / freedom**4


@cache
def _weights() -> Floats:
    """A column for each pool, and a last one for the imagined unit."""
    return np.random.default_rng(0).exponential(size=(_DRAWS, _POOLS + 1))
