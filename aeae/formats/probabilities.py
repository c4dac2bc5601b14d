"""Finding the probabilities in a table of predictions, in each way that tools write them."""

import re
from typing import NamedTuple

import numpy as np

from aeae.formats import values
from aeae.formats.answers import by_label, repeats
from aeae.formats.choices import FOR_PREDICTIONS, Numbering, check_count_from_1
from aeae.formats.fields import Columns, Fields
from aeae.formats.labels import (
    MAX_LABELS,
    are_choices,
    as_typed,
    choice_labels,
    in_standard_order,
    label_name,
    label_order,
    position,
    resolve,
)
from aeae.formats.layouts import holds_anything, holds_lists, named_as_labels
from aeae.formats.options import Reading
from aeae.formats.plain_labels import NAME_THE_COLUMN, plain_column, predicted_columns, read_labels
from aeae.formats.predictions import as_one_hot, sum_tolerance
from aeae.formats.tables import Column, Entries, Table
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import warn

_ORDERS = ("labels", "classes", "labelnames", "classnames", "labelorder", "*labels", "*classes")
_FRACTION = re.compile(r"0?[.,][0-9]+|[0-9.,]+ ?%")
_LABELS = ("label", "class", "name")
_SCORES = ("score", "prob", "probability", "confidence")

SEVERAL_LABELS = "If an answer may hold several labels, give --multi-label"

Order = tuple[str, ...] | None


class Probabilities(NamedTuple):
    """`probs` is `[rows, labels]`. If they `took_the_order`, the user's order named the numbers.

    If they `are_plain`, they are one-hot, and all zeros in a row whose label is blank. `sizes`
    `[rows]` counts each row's labels, which for multiple choice may be only the first few.
    """

    labels: tuple[str, ...]
    typed: dict[str, str]
    probs: np.ndarray
    took_the_order: bool
    sizes: np.ndarray
    are_plain: bool = False


def find_probabilities(fields: Fields, order: Order, multi_label: bool) -> Probabilities:
    table = fields.table
    role, names = _columns(fields, order)
    if role == "prediction":
        return _plain(fields, names[0], order, multi_label)
    fields.used["logits" if role == "logits" else "probabilities"] = fields.of_labels = names
    are_lists = len(names) == 1 and holds_lists(table, names[0])
    own = _in_own_order(fields, names[0], order) if are_lists else None
    if fields.choices and are_lists and not (own or order):
        order = choice_labels(max(map(len, fields.choices.values)))
    entries = own or by_label(fields, names, role, order, "--labels e,n,c", may_be_short=True)
    from_zero = tuple(map(str, range(len(entries.keys.values))))
    own_order = from_zero if {*map(label_name, entries.keys.values)} == {*from_zero} else order
    if numbering := _numbering(fields, entries.keys, entries.rows, own_order):
        numbered = numbering.numbered(entries.keys, entries.rows, strictly=False)
        entries, order = entries._replace(keys=numbered), None
    if are_choices([label_name(key) for key in entries.keys.values]):
        entries = entries.where(~entries.cells.array(values.is_blank))
    rows, keys, cells = entries
    labels, indices = _labels(rows, keys, order, table)
    if fields.choices and not are_choices(labels):
        raise InputError(
            f"{table.source} has each item's choices, and probabilities for {listed(labels)}. "
            "Give those names with --labels, in the order of the choices."
        )
    matrix = np.full((len(table), len(labels)), -np.inf if role == "logits" else 0.0)
    matrix[rows, indices] = numbers = cells.numbers()
    cells.refuse(np.isnan(numbers), "expected a number, found a blank")
    if multi_label:
        probs = _each_its_own(matrix, table, role)
    else:
        probs = (
            _softmax(matrix, table) if role == "logits" else _checked(matrix, fields, labels, role)
        )
        probs /= probs.sum(axis=1, keepdims=True)
    renamed = set(map(label_name, keys.values)) - set(labels)
    took_the_order = (are_lists and not own) or any(position(key) is not None for key in renamed)
    return Probabilities(
        labels, as_typed(labels, keys.values), probs, took_the_order, np.bincount(rows)
    )


def _numbering(fields: Fields, names: Column, rows: np.ndarray, order: Order) -> Numbering | None:
    choices = fields.choices
    return Numbering.of(fields, choices.cells, names, rows, Reading(order)) if choices else None


def _plain(fields: Fields, name: str, order: Order, multi_label: bool) -> Probabilities:
    if multi_label:
        raise InputError(
            f"{fields.table.source} has plain labels. With --multi-label, give each label's "
            "probability, under `label_probs`."
        )
    answers, rows = fields.table[name], np.arange(len(fields.table))
    if numbering := _numbering(fields, answers, rows, order):
        numbered = numbering.numbered(answers, rows, strictly=False)
        check_count_from_1(fields, answers, rows, numbering, FOR_PREDICTIONS)
        fields.table, order = fields.table.with_columns({name: numbered}), None
    column = read_labels(fields, name, order)
    labels, probs = as_one_hot(column.values, column.codes)
    typed, sizes = as_typed(labels, fields.table[name].values), np.full(len(probs), len(labels))
    return Probabilities(labels, typed, probs, False, sizes, are_plain=True)


def _columns(fields: Fields, order: Order) -> tuple[str, list[str]]:
    """The role of the numbers, which is `""` for plain columns, and their columns."""
    table = fields.table
    if "prediction" in fields.named and (plain := plain_column(fields)):
        return "prediction", [plain]
    for role in sorted(("label_probs", "logits"), key=lambda role: role not in fields.named):
        if holds_anything(table, fields.names(role)):
            return role, fields.names(role)
    has_answers = fields.names("annotator") and not _has_fractions(fields)
    if has_answers or any(map(fields.names, ("votes", "label_count", "answers"))):
        advice = f" To read a model's labels from it, give {NAME_THE_COLUMN}."
        raise InputError(
            f"{table.source} holds votes, not predictions. The gold file comes first."
            + (advice if predicted_columns(fields) else "")
        )
    of_pipelines = [name for name in table.cells if _scores_in(table, name)]
    of_pipelines += table.find("scores") if any(map(table.find, _ORDERS)) else []
    if len(of_pipelines) == 1:
        return "label_probs", of_pipelines
    columns = named_as_labels(fields, Reading(order)) or [
        name
        for name in fields.numeric()  # whole numbers under `group` are groups
        if not Columns().is_field(name) or (table[name].numbers() % 1 > 0).any()
    ]
    if not of_pipelines and len(columns) < 2:
        if stray := fields.stray_cell(but=predicted_columns(fields)):
            raise InputError(stray)
        if plain := plain_column(fields):
            return "prediction", [plain]
    if of_pipelines or len(columns) < 2:
        raise InputError(
            f"{table.source}: {'several sets of' if of_pipelines else 'no'} probabilities among "
            f"the columns {listed(table.cells)}. Expected `label_probs`, `logits`, or one column "
            "for each label. Name another field with --columns label_probs=NAME or logits=NAME, "
            f"or a model's plain labels with {NAME_THE_COLUMN}."
        )
    return "", columns


def _has_fractions(fields: Fields) -> bool:
    """In several columns, as beside an annotator only predictions do."""
    columns = (fields.table.sample.peek(name).values for name in fields.spare())
    return sum(any(_FRACTION.fullmatch(str(cell).strip()) for cell in own) for own in columns) > 1


def _scores_in(table: Table, name: str) -> list[str]:
    """The field of scores in `[{"label": "cat", "score": 0.9}, ...]`, as pipelines give them."""
    are_records = holds_lists(table, name) and _inside(table, name, _LABELS)
    return _inside(table, name, _SCORES) if are_records else []


def _inside(table: Table, outer: str, keys: tuple[str, ...]) -> list[str]:
    return [name for key in keys if "*" not in key for name in table.sample.find(f"{outer}.{key}")]


def _in_own_order(fields: Fields, name: str, order: Order) -> Entries | None:
    """Lists of numbers with a list of their labels beside them, in an order of each row's own.

    Lists that do not always name each label once are something else: people's answers.
    """
    table = fields.table
    [name, *_] = _scores_in(table, name) or [name]
    siblings = _inside(table, name.rpartition(".")[0], (*_ORDERS, *_LABELS))
    if not (found := siblings or [own for key in _ORDERS for own in table.find(key)]):
        return None
    names, numbers = table[found[0]].map(values.nested), table[name].map(values.nested)
    if set(map(type, [*names.values, *numbers.values])) != {list}:
        return None
    (rows, _, keys), (same_rows, _, cells) = names.exploded(), numbers.exploded()
    if not (np.array_equal(rows, same_rows) and set(map(type, keys.values)) <= {str, int}):
        return None
    are_words = set(map(type, keys.values)) == {str}
    is_shuffle = set(keys.values) == set(range(max(len(keys.values), 3)))  # [0, 1] may be one-hot
    if not siblings and (repeats(rows, keys.codes).any() or not (are_words or is_shuffle)):
        return None
    fields.used["their labels"] = found[:1]
    if order and not siblings and any(position(label_name(key)) is None for key in keys.values):
        is_the_same = keys.cells == keys.values * len(table) and label_order(keys.values) == order
        if not is_the_same:
            warn(f"{table.source}: each row's own list of labels gives its order, not --labels.")
    return Entries(rows, keys, cells)


def _labels(
    rows: np.ndarray, keys: Column, order: Order, table: Table
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and the index of each key. A row has them all, or its own choices' numbers."""
    names = keys.map(label_name)
    if len(names.values) > MAX_LABELS:
        raise names.fault(0, f"over the limit of {MAX_LABELS:,} labels")
    try:
        meanings = resolve(names.values, order)
    except InputError as error:
        raise names.fault(0, str(error)) from None
    labels = in_standard_order(set(meanings.values()))
    if len(labels) < 2:
        raise InputError(
            f"{table.source}: expected two or more labels, found {listed(labels) or 'none'}."
        )
    indices = names.array(lambda name: labels.index(meanings[name]), int)
    names.refuse(repeats(rows, indices), "the label {} is repeated")
    sizes = np.bincount(rows, minlength=len(table))
    is_short = sizes < len(labels)
    if are_choices(labels):
        is_short = (sizes < 2) | (np.bincount(rows, indices >= sizes[rows], len(table)) > 0)
    if is_short.any():
        row, from_one = int(is_short.argmax()), ",".join(choice_labels(len(labels)))
        own = listed(labels[index] for index in indices[rows == row]) or "none"
        raise InputError(
            f"{table.place(row)}: the labels are {own}, but other rows have {listed(labels)}."
            + f" If they number choices from 0, give --labels {from_one}." * (labels[0] == "0")
        )
    return labels, indices


def _checked(probs: np.ndarray, fields: Fields, labels: tuple[str, ...], role: str) -> np.ndarray:
    table, tolerance = fields.table, sum_tolerance(len(labels))
    with np.errstate(invalid="ignore", over="ignore"):
        sums = probs.sum(axis=1)
    is_sound = (probs >= 0).all(axis=1) & (abs(sums - 1) <= tolerance)
    if is_sound.all():
        return probs
    row = int(is_sound.argmin())
    numbers, total = probs[row].tolist(), sums[row]
    fault = "has a negative value" if min(numbers) < 0 else f"sums to {total:.4g}, not 1"
    advice = "Logits go under `logits`; other scores are no probabilities"
    if not role and (stray := fields.stray_cell()):
        advice = stray.removesuffix(".")
    elif all(value >= 0 and value.is_integer() for value in numbers):
        advice = "If these are votes: the gold file comes first. Percentages need their %"
    elif abs(total - 100) <= 100 * tolerance:
        advice = "Percentages need their %"
    elif role and max(numbers) <= 1 and min(numbers) >= 0:
        advice += f". {SEVERAL_LABELS}"
    elif not role and min(numbers) < 0:
        advice = f"If they are logits or logs, give --columns logits={'+'.join(fields.of_labels)}"
    elif not role:
        advice += f". If not all of {listed(labels)} are labels, give --labels"
    if not role and (predicted_columns(fields) or table.find("label")):
        advice += f". To read only a model's plain labels, give {NAME_THE_COLUMN}"
    raise InputError(f"{table.place(row)}: the distribution {shown(numbers)} {fault}. {advice}.")


def _each_its_own(probs: np.ndarray, table: Table, role: str) -> np.ndarray:
    if role == "logits":
        raise InputError(
            f"{table.source} has only logits, which may be a softmax's or sigmoids'. With "
            "--multi-label, give each label's probability, under `label_probs`."
        )
    if (is_unsound := ((probs < 0) | (probs > 1)).any(axis=1)).any():
        row = int(is_unsound.argmax())
        raise InputError(
            f"{table.place(row)}: {shown(probs[row].tolist())} are not all from 0 to 1."
        )
    return probs


def _softmax(logits: np.ndarray, table: Table) -> np.ndarray:
    """Up to a factor."""
    top = logits.max(axis=1, keepdims=True)
    if np.isinf(top).any():
        raise InputError(f"{table.place(int(np.isinf(top).argmax()))}: the logits are infinite.")
    given = np.where(np.isinf(logits), 0, logits)
    sums, slack = given.sum(axis=1), min(0.05 * logits.shape[1], 0.3) + 1e-9  # however rounded
    if given.min() >= 0 and ((abs(sums - 1) <= slack) | (abs(sums - 100) <= 10 * slack)).all():
        raise InputError(
            f"{table.source}: in every row the `logits` are not negative and sum to about 1 or "
            "100, as probabilities do. Name the field `label_probs`, or give "
            "--columns label_probs=NAME."
        )
    return np.exp(logits - top)
