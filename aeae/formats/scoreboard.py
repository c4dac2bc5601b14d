"""The ChaosNLI scoreboard's format: `{model: {id: prediction}}`."""

from itertools import chain
from pathlib import Path

from aeae.formats.files import KEY, Records
from aeae.system.errors import InputError, listed, shown
from aeae.system.names import exists


def split_model(source: str | Path) -> tuple[Path, str | None]:
    """`FILE#MODEL` names one model in a scoreboard file."""
    if "#" not in str(source) or exists(source):
        return Path(source), None
    file, _, model = str(source).rpartition("#")
    return Path(file), model


def unwrapped(records: Records, path: Path, model: str | None) -> Records:
    """One model's predictions if each record is a model, and else the records as they are.

    A prediction gains the field `scoreboard`: whether its lists are in the scoreboard's order.
    """
    for first in records:
        if _is_model(first[1]):
            return _predictions_of(model, chain([first], records), path)
        return chain([first], records)
    return records


def _is_model(record: object) -> bool:
    if not isinstance(record, dict) or KEY not in record:
        return False
    items = [item for key, item in record.items() if key != KEY]
    return all(isinstance(item, dict) for item in items) and any(
        "predicted_probabilities" in item or "logits" in item for item in items
    )


def _predictions_of(model: str | None, records: Records, path: Path) -> Records:
    models = {record.pop(KEY): record for _, record in records if isinstance(record, dict)}
    if model is None and len(models) == 1:
        [model] = models
    if model not in models:
        raise InputError(f"{path} holds the models {listed(models)}. Name one: {path}#MODEL.")
    for uid, item in models[model].items():
        if isinstance(item, dict):
            ordered = "predicted_probabilities" in item or "predicted_label" in item
            item = item | {KEY: uid, "scoreboard": ordered}
        yield f"item {shown(uid)}", item
