"""An audit's folder: its page, its tables and figures, and its lists."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import aeae
from aeae.analysis.audit import figures, lists, suspects, tables
from aeae.analysis.audit.findings import Audit, SetAudit
from aeae.analysis.loading import Evaluation
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.exhibits import Exhibits
from aeae.analysis.report.folder import METRICS_FILE, checksums, write_files
from aeae.analysis.report.page import Group, render
from aeae.analysis.tables import Table
from aeae.corpora.provenance import SYNTHETIC
from aeae.system.folders import AUDIT
from aeae.system.names import slugs
from aeae.system.warnings import for_a_page, gathering, keep, warnings_so_far

AUDIT_FORMAT = 1


def write_audit(audit: Audit, folder: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """Returns the page's path. None of the files in `inputs` will be overwritten."""
    sets = list(audit.sets.values())
    is_synthetic = any(one.data and one.data.is_synthetic for one in sets)
    exhibits = Exhibits(audit.stamp)
    stems = dict(zip(audit.sets, slugs(audit.sets), strict=True))

    def of_each(found: Iterable[tuple[SetAudit, Table]]) -> list[Table]:
        return [exhibits.table(table, f"{stems[one.name]}-") for one, table in found]

    caption = "How many votes each item's top label gets, with 95% intervals."
    with gathering():  # drawing may warn too
        keep(audit.warnings)
        spread = exhibits.figure("spread", caption, figures.spread(audit))
        maps = [
            exhibits.figure(
                f"{stems[one.name]}-data-map",
                f"The data map of {one.name}. Each point is an item.",
                figures.data_map(one.data_map),
            )
            for one in sets
            if one.data_map and one.data_map.sightings.max() > 1
        ]
        warnings = for_a_page(warnings_so_far())
    long_lists = lists.files(audit)
    page = render(
        "audit.html",
        title="Audit of the votes",
        notes=[f"The data is {SYNTHETIC}."] * is_synthetic,
        warnings=warnings,
        audit=audit,
        agreement_tables=list(map(exhibits.table, tables.of_agreement(audit))),
        spread=Group("Spread", [exhibits.table(tables.of_spread(audit))], [spread]),
        slices=of_each((one, table) for one in sets for table in tables.of_slices(one)),
        suspects=of_each((one, tables.of_suspects(one)) for one in sets),
        ambiguous=of_each((one, tables.of_ambiguous(one)) for one in sets),
        annotators=of_each((one, tables.of_annotators(one)) for one in sets if one.annotators),
        maps=maps,
        lists=long_lists,
        rare=suspects.RARE,
        sizeable=suspects.SIZEABLE,
        browser=browser_data(list(map(_evaluation, sets)), _item_columns(sets)),
    )
    files = exhibits.files | long_lists
    head = {"format": AUDIT_FORMAT, "kind": AUDIT, "aeae": aeae.__version__}
    listed = {"warnings": warnings, "files": list(files), "checksums": checksums(long_lists)}
    numbers = json.dumps(head | audit.to_json() | listed, indent=1, allow_nan=False)
    files |= {"index.html": page.encode(errors="replace"), METRICS_FILE: f"{numbers}\n".encode()}
    write_files(Path(folder), files, list(inputs), AUDIT)
    return Path(folder) / "index.html"


def _evaluation(own: SetAudit) -> Evaluation:
    recipes = {"Expected": own.suspicion.expected[None]} if own.witnesses else {}
    return Evaluation(own.name, own.votes, recipes)


def _item_columns(sets: list[SetAudit]) -> dict[str, tuple[str, list[np.ndarray]]]:
    columns = {
        "suspect": (
            "Suspect score",
            [np.nanmax(one.suspicion.scores, axis=1) for one in sets],
        ),
        "ambiguity": ("Ambiguity", [one.suspicion.ambiguity for one in sets]),
    }
    if any(one.data_map for one in sets):
        for key in ("confidence", "variability"):
            values = [
                getattr(one.data_map, key) if one.data_map else np.full(len(one.votes), np.nan)
                for one in sets
            ]
            columns[key] = f"{key.capitalize()} in training", values
    return columns
