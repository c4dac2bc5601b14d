"""Grouping an array's rows: by what they belong to, or by their values."""

import numpy as np
from scipy.sparse import csr_array


def summing(owners: np.ndarray, count: int | None = None) -> csr_array:
    """The matrix that takes `[rows, ...]` to `[count, ...]`, where `owners` numbers each row's."""
    shape = owners.max() + 1 if count is None else count, len(owners)
    return csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))), shape)


def distinct_rows(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those rows, and each row's place among them. `np.unique` with an axis is far slower."""
    as_bytes = np.ascontiguousarray(array).view(f"V{array[0].nbytes}").ravel()
    _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return array[firsts], places
