"""Adding up rows by what they belong to."""

import numpy as np
from scipy.sparse import csr_array


def summing(owners: np.ndarray, count: int | None = None) -> csr_array:
    """The matrix that takes `[rows, ...]` to `[count, ...]`, where `owners` numbers each row's."""
    shape = owners.max() + 1 if count is None else count, len(owners)
    return csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))), shape)
