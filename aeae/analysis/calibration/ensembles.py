"""The mean of several models' probabilities."""

from dataclasses import replace

import numpy as np

from aeae.analysis.calibration.members import combined, combined_meta, read_members
from aeae.analysis.loading.inputs import Recipe
from aeae.formats import Predictions
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder


def ensemble(
    members: Recipe, *, labels: LabelOrder = None, columns: ColumnNames = None, map: LabelMap = None
) -> Predictions:
    """Members must cover the same ids. Rows come in the order of the first."""
    columns = Columns.of(columns)
    read = read_members(members, labels, columns, map)
    columns.check_all_seen()
    probs = np.mean([one.probs for one in read], axis=0)
    return replace(combined(read), probs=probs, logits=None, meta=combined_meta(read, "mean"))
