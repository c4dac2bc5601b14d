"""Known exports: which field plays which role, and which answers do not count."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.tables import Table
from aeae.system.errors import InputError


@dataclass(frozen=True)
class Preset:
    """It applies to a table that has all of `signs`.

    `roles` gives names to try before the usual ones. The fields of the object `lifted` count as
    columns. `where` drops answers, and `question` must have one value in the rows that are read.
    """

    name: str
    signs: str = ""
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    layout: str | None = None
    lifted: str | None = None
    where: tuple[str, ...] = ()
    question: str | None = None
    has_chaos_order: bool = False
    may_share_ids: bool = False
    prepare: Callable[[Table], Table] | None = None


def _label_studio(table: Table) -> Table:
    """Each annotation becomes an object of `completed_by` and an answer for each question."""
    annotations = table["annotations"].map(
        lambda own: list(map(_answers, values.nested(own) or []))
    )
    return table.with_columns({"annotations": annotations})


def _answers(annotation: Any) -> dict[str, Any]:
    try:
        user = annotation.get("completed_by")  # a number, or the whole user
        answers = {"completed_by": user.get("id") if isinstance(user, dict) else user}
        for result in [] if annotation.get("was_cancelled") else annotation["result"]:
            value, question = result.get("value", {}), str(result.get("from_name"))
            paths = [" > ".join(path) for path in value.get("taxonomy", [])]
            answer = value.get("choices") or paths or value.get("rating", value.get("number"))
            is_of_a_region = value.keys() & {"start", "x", "points", "rle"} or "parentID" in result
            if answer is not None:
                answers[question] = {REGIONS: answer} if is_of_a_region else answer
    except (AttributeError, KeyError, TypeError):
        raise InputError("this is no annotation as Label Studio writes them") from None
    return answers


def _without_wording(table: Table) -> Table:
    """A Qualtrics workbook's first row has each question's wording, and so no date."""
    column = table[table.find("StartDate")[0]]
    first, *others = (str(cell).strip() for cell in column.values)
    is_wording = first and others and not values.has_digit(first) and values.has_digit(others[0])
    return table.take(np.arange(1, len(table))) if is_wording else table


REGIONS = "a choice for one region, and not for the whole item"

_ALPHA: dict[str, tuple[str, ...]] = {"around_choices": ("obs1+obs2",), "choices": ("hyp1+hyp2",)}
_PRODIGY = {"uid": ("uid", "id", "_input_hash"), "annotator": ("_annotator_id", "_session_id")}
PRESETS = (
    Preset("αNLI", "example.obs1 example.hyp1", _ALPHA, lifted="example", has_chaos_order=True),
    Preset("αNLI", "obs1 hyp1 hyp2 obs2", _ALPHA),
    Preset("ChaosNLI", "label_count label_counter", lifted="example", has_chaos_order=True),
    Preset("ChaosNLI", "label_count majority_label", lifted="example", has_chaos_order=True),
    Preset("ChaosNLI", "example.premise", lifted="example", has_chaos_order=True),
    Preset("MultiNLI", "pairID promptID genre", may_share_ids=True),
    Preset("ANLI's verifiers", "uid verifier_labels", {"answers": ("verifier_labels",)}),
    Preset("NOPE", "metadata.trigger_type", {"answers": ("metadata.nli_labels",)}),
    Preset("DynaSent", "label_distribution", {"votes": ("label_distribution",)}),
    Preset(
        "Label Studio",
        "data annotations.result",
        {"uid": ("data.uid", "data.id"), "annotator": ("annotations.completed_by",)},
        layout="by-item",
        lifted="data",
        prepare=_label_studio,
    ),
    Preset(
        "Prodigy",
        "_input_hash accept answer",
        _PRODIGY | {"label": ("accept",)},
        layout="answers",
        where=("answer!=ignore", "answer!=reject"),
    ),
    Preset(
        "Prodigy's yes or no",
        "_input_hash label answer",
        _PRODIGY | {"label": ("answer",), "uid": ("uid", "id", "_task_hash", "_input_hash")},
        layout="answers",
        where=("answer!=ignore",),
        question="label",
    ),
    Preset(
        "Mechanical Turk",
        "HITId WorkerId AssignmentStatus",
        {
            "uid": ("Input.uid", "Input.id", "Input.item_id", "HITId"),
            "label": ("Answer.*",),
            "text": ("Input.text", "Input.sentence"),
            "premise": ("Input.premise",),
            "hypothesis": ("Input.hypothesis",),
        },
        layout="answers",
        where=("AssignmentStatus!=Rejected",),
    ),
    Preset("Qualtrics", "StartDate ResponseId", prepare=_without_wording),
    Preset(
        "GoEmotions",
        "rater_id example_very_unclear",
        layout="ticks",
        where=("example_very_unclear!=true",),
    ),
    Preset(
        "Potato",
        "displayed_text",
        {"uid": ("instance_id",), "annotator": ("user", "user_id"), "text": ("displayed_text",)},
    ),
)


def with_preset(table: Table) -> tuple[Table, Preset]:
    """The first that applies, and the table as it wants it."""
    fitting = (preset for preset in PRESETS if all(map(table.sample.find, preset.signs.split())))
    preset = next(fitting, Preset(""))
    for outer in table.find(preset.lifted) if preset.lifted else []:
        inner = {name[len(outer) + 1 :]: name for name in table.inner_names(outer)}
        table = table.with_columns(
            {own: table[name] for own, name in inner.items() if not table.find(own)}
        )
    return (preset.prepare(table) if preset.prepare else table), preset
