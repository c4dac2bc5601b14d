"""The report's folder."""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

import aeae
from aeae.analysis import style
from aeae.analysis.evaluation import Evaluation
from aeae.analysis.figures import caption, figures
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.origins import origin
from aeae.analysis.results import Results
from aeae.analysis.table import Table
from aeae.analysis.tables import tables
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats import InputError
from aeae.formats.json_records import read_json
from aeae.formats.output import check_output, replacing

REPORT_FORMAT = 1
_OURS = re.compile(r"(figures|tables)/[a-z0-9-]+\.[a-z]+")


@dataclass(frozen=True)
class Section:
    """What a study adds. `figures` have captions, and `data` goes in metrics.json under `key`."""

    key: str
    title: str
    text: str
    tables: Sequence[Table] = ()
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)
    data: Any = None


def write_report(
    evaluations: Sequence[Evaluation | Results],
    folder: str | Path,
    *,
    title: str = "Models against human votes",
    notes: Sequence[str] = (),
    inputs: Iterable[str | Path] = (),
    stamp: str = "",
    sections: Sequence[Section] = (),
) -> Path:
    """Write `index.html`, `metrics.json`, `figures/` and `tables/`; return the page's path.

    `notes` stand at the top of the page, and `stamp` on each figure and table file, which may
    travel alone. None of the files in `inputs` will be overwritten. `sections` is not public.
    """
    folder, results = Path(folder), _named_apart(list(map(Results.of, evaluations)))
    golds = [one.evaluation for one in results.values()]
    drawn = {
        name: (caption(name), figure) for name, figure in figures(list(results.values())).items()
    }
    files = {
        f"figures/{name}.{kind}": style.rendered(style.stamped(figure, stamp), kind)
        for group in (drawn, *(section.figures for section in sections))
        for name, (_, figure) in group.items()
        for kind in ("png", "pdf")
    }
    sets = {key: _tables_of(one) for key, one in results.items()}
    named = {
        f"{key}-{t.key}": t for key, kinds in sets.items() for own in kinds.values() for t in own
    }
    named |= {table.key: table for section in sections for table in section.tables}
    for name, table in named.items():
        table = replace(table, caption=f"{table.caption.rstrip('.')}. {stamp}.") if stamp else table
        forms = {"csv": table.to_csv(stamp), "md": table.to_markdown(), "tex": table.to_latex()}
        files |= {f"tables/{name}.{kind}": text.encode() for kind, text in forms.items()}
    if any(one.data and one.data.status == SYNTHETIC for one in golds):
        notes = [f"The data is {SYNTHETIC}. These numbers say nothing about real corpora.", *notes]
    metrics = {
        "format": REPORT_FORMAT,
        "aeae": aeae.__version__,
        "notes": list(notes),
        "recipes": golds[0].meta,
        "gold": {one.evaluation.name: one.to_json() for one in results.values()},
        **{section.key: section.data for section in sections},
        "files": list(files),
    }
    page = _page(
        title=title,
        notes=notes,
        results=results,
        sets=sets,
        drawn=drawn,
        sections=sections,
        image=lambda name: base64.b64encode(files[f"figures/{name}.png"]).decode(),
    )
    files["index.html"] = page.encode(errors="replace")
    files["metrics.json"] = (json.dumps(metrics, indent=1, allow_nan=False) + "\n").encode()
    _write(folder, files, list(inputs))
    return folder / "index.html"


def slug(name: str) -> str:
    """A name that is fit for a file."""
    return "-".join(re.findall("[a-z0-9]+", name.lower().replace("α", "alpha-")))[:60] or "unnamed"


def _named_apart(given: Sequence[Results]) -> dict[str, Results]:
    """Each gold set under a key that is fit for a file's name, and is its alone."""
    if len({tuple(one.evaluation.recipes) for one in given}) != 1:
        raise InputError("A report needs one or more gold sets, each with the same recipes.")
    results: dict[str, Results] = {}
    for number, one in enumerate(given, 1):
        name = one.evaluation.name
        key = slug(name)
        if key in results:
            key, one = (
                f"{key}-{number}",
                Results(replace(one.evaluation, name=f"{name} ({number})")),
            )
        results[key] = one
    return results


def _tables_of(results: Results) -> dict[str, list[Table]]:
    kinds = {"Scores": tables(results), "Scores by stratum": tables(results, strata=True)}
    if len(results.scores) > 1:
        kinds["Differences"] = tables(results, differences=True)
        kinds["Differences by stratum"] = tables(results, differences=True, strata=True)
    return kinds


def _page(results: dict[str, Results], **parts: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    first = next(iter(results.values()))
    recipes = [
        {"name": name, "colour": style.colour(number), "seeds": len(probs)}
        | origin(first.evaluation.meta.get(name, []))
        for number, (name, probs) in enumerate(first.evaluation.recipes.items())
    ]
    return environment.get_template("index.html").render(
        results=results,
        recipes=recipes,
        scope=first.scope,
        browser=browser_data([one.evaluation for one in results.values()]),
        version=aeae.__version__,
        **parts,
    )


def _write(folder: Path, files: dict[str, bytes], inputs: list[str | Path]) -> None:
    """Only once all is computed, and leaving nothing of an earlier report that this one lacks."""
    earlier: Any = (
        read_json(folder / "metrics.json") if (folder / "metrics.json").is_file() else None
    )
    ours = isinstance(earlier, dict) and "aeae" in earlier
    if not ours and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(f"{folder} is no report, and has its own {taken[0]}. Name another folder.")
    stale = [n for n in (earlier["files"] if ours else ()) if n not in files and _OURS.fullmatch(n)]
    for name in [*files, *stale]:
        check_output(folder / name, inputs)
    for name in sorted(files, key=lambda name: name != "metrics.json"):  # it marks the folder ours
        with replacing(folder / name, binary=True) as file:
            file.write(files[name])
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def set_aside(folder: Path, target: Path) -> None:
    """Move the report in `folder`, if there is one."""
    if (folder / "metrics.json").is_file():
        files = filter(_OURS.fullmatch, read_json(folder / "metrics.json")["files"])
        for name in ["index.html", *files, "metrics.json"]:
            if (folder / name).is_file():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(target / name)
