"""What a study adds to a report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from aeae.analysis.findings import Judgement
from aeae.analysis.tables.table import Table


@dataclass(frozen=True)
class Section:
    """What a study adds. `figures` have captions, and `data` goes in metrics.json under `key`.

    `judged` holds each gold set's findings, if the section gives verdicts on them.
    """

    key: str
    title: str
    text: str
    tables: Sequence[Table] = ()
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)
    data: Any = None
    judged: Sequence[dict[int, list[Judgement]]] = ()
