"""What a report and an audit share: an HTML page, whose tables and figures are files too."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

import aeae
from aeae.analysis.figures import style
from aeae.analysis.metrics.strata import AGREEMENT
from aeae.analysis.report.answer import as_number
from aeae.analysis.report.folder import METRICS_FILE, PAGE_FILE, write_files
from aeae.analysis.tables import Table
from aeae.system.errors import counted
from aeae.system.names import unique_name
from aeae.system.warnings import for_a_page, gathering, keep, warnings_so_far

FORMAT = 1


@dataclass(frozen=True)
class Plot:
    """`key` names its files."""

    key: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Section:
    """Plots and tables under one heading. Any `data` goes in metrics.json, under `key`."""

    title: str
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    key: str = ""
    text: str = ""
    data: Any = None
    is_folded: bool = False


@dataclass
class Page:
    """Its `tables` and `figures` stand under their files' names, none of which takes another's.

    `stamp` goes on each of those files, which may travel alone. `lists` are further files, by name.
    """

    template: str
    stamp: str = ""
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    lists: dict[str, bytes] = field(default_factory=dict)

    def add_table(self, table: Table, prefix: str = "") -> Table:
        """Returns it, with its files' name as its key."""
        table = replace(table, key=unique_name(prefix + table.key, self.tables))
        self.tables[table.key] = table
        return table

    def add_plot(self, plot: Plot, prefix: str = "") -> Plot:
        plot = replace(plot, key=unique_name(prefix + plot.key, self.figures))
        style.stamp(plot.figure, self.stamp)
        self.figures[plot.key] = plot.figure
        return plot

    def add_section(self, section: Section, prefix: str = "") -> Section:
        tables = [self.add_table(table, prefix) for table in section.tables]
        plots = [self.add_plot(plot, prefix) for plot in section.plots]
        return replace(section, tables=tables, plots=plots)

    def metrics(self, numbers: Mapping[str, Any], warnings: Iterable[str]) -> str:
        """The text of metrics.json."""
        files = [f"figures/{key}.{kind}" for key in self.figures for kind in ("png", "pdf")]
        files += [f"tables/{key}.{kind}" for key in self.tables for kind in ("csv", "md", "tex")]
        metrics = {"format": FORMAT, "aeae": aeae.__version__, **numbers}
        metrics |= {"warnings": for_a_page(warnings), "files": [*files, *self.lists]}
        if self.lists:  # people may write their own notes in these
            metrics["checksums"] = {
                name: hashlib.sha256(content).hexdigest() for name, content in self.lists.items()
            }
        return json.dumps(metrics, indent=1, allow_nan=False) + "\n"

    def write(
        self,
        folder: Path,
        kind: str,
        inputs: Iterable[str | Path],
        warnings: Iterable[str],
        numbers: Mapping[str, Any],
        **values: Any,
    ) -> tuple[str, ...]:
        """Returns the warnings, with any that drawing gave. `values` fill the template."""
        with gathering():
            keep(warnings)
            files = self._figure_files() | self._table_files() | self.lists
            warnings = tuple(warnings_so_far())
        html = _render(self.template, files=files, warnings=for_a_page(warnings), **values)
        files[PAGE_FILE] = html.encode(errors="replace")
        files[METRICS_FILE] = self.metrics(numbers, warnings).encode()
        write_files(folder, files, list(inputs), kind)
        return warnings

    def _figure_files(self) -> dict[str, bytes]:
        return {
            f"figures/{key}.{kind}": style.rendered(figure, kind)
            for key, figure in self.figures.items()
            for kind in ("png", "pdf")
        }

    def _table_files(self) -> dict[str, bytes]:
        files = {}
        for key, table in self.tables.items():
            if self.stamp:
                table = replace(table, caption=f"{table.caption.rstrip('.')}. {self.stamp}.")
            files[f"tables/{key}.csv"] = table.to_csv(self.stamp).encode()
            files[f"tables/{key}.md"] = table.to_markdown().encode()
            files[f"tables/{key}.tex"] = table.to_latex().encode()
        return files


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.globals |= {
        "number": as_number,
        "counted": counted,
        "metrics": {},
        "agreement": AGREEMENT.name,
        "version": aeae.__version__,
    }
    return environment.get_template(template).render(**values)
