"""A calibrator's file."""

from itertools import starmap, zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainValidator,
    PositiveFloat,
    field_validator,
    model_validator,
)

from aeae.analysis.calibration.calibrator import Calibrator
from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.members import Identity
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.calibration.tilts import Tilts
from aeae.formats.files import read_json
from aeae.system.output import write_json
from aeae.system.settings import checked

FORMAT = 1


def write(calibrator: Calibrator, path: Path) -> None:
    saved = {"format": FORMAT, "method": calibrator.method, "labels": calibrator.labels}
    if calibrator.method == "temperature":
        saved["temperature"] = calibrator.temperature
    else:
        saved |= {"weights": calibrator.weights.tolist(), "bias": calibrator.bias.tolist()}
    if calibrator.tilts:
        saved["tilts"] = vars(calibrator.tilts)
    if calibrator.set_rule:
        saved["set_rule"] = vars(calibrator.set_rule)
    saved |= {
        "members": [model.name for model in calibrator.models],
        "fingerprints": [model.fingerprint for model in calibrator.models],
        "fitted_on": calibrator.fitted_on,
        "own_items": calibrator.own_items.to_json(),
    }
    write_json(path, saved)


def read(path: Path) -> Calibrator:
    saved = checked(StoredCalibrator, read_json(path), f"{path} is not a calibrator")
    weights, bias = np.array(saved.weights), np.array(saved.bias)
    if saved.method == "temperature":
        assert saved.temperature
        weights, bias = np.eye(len(saved.labels)) / saved.temperature, np.zeros(len(saved.labels))
    models = tuple(starmap(Identity, zip_longest(saved.members or [None], saved.fingerprints)))
    return Calibrator(
        saved.method,
        saved.labels,
        weights,
        bias,
        saved.fitted_on,
        models,
        saved.own_items,
        saved.tilts,
        saved.set_rule,
    )


class StoredCalibrator(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: int
    method: Literal["temperature", "dirichlet", "matrix", "stack", "annotator"]
    labels: tuple[str, ...]
    temperature: PositiveFloat | None = None
    weights: list[list[float]] = []
    bias: list[float] = []
    fitted_on: dict[str, Any] = {}
    members: tuple[str | None, ...] = ()
    fingerprints: tuple[str | None, ...] = ()
    own_items: Annotated[OwnItems, PlainValidator(OwnItems.from_json)] = OwnItems()
    tilts: Tilts | None = None
    set_rule: SetRule | None = None

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError("a newer aeae wrote it")
        return version

    @field_validator("fitted_on", mode="before")
    @classmethod
    def _may_be_a_name(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"name": str(given)}

    @model_validator(mode="after")
    def _has_its_numbers(self) -> Self:
        if self.method == "temperature" and self.temperature is None:
            raise ValueError("it has no temperature")
        labels, models = len(self.labels), len(self.members) if self.method == "stack" else 1
        sizes = [len(self.bias), *map(len, self.weights)]
        if self.method != "temperature" and sizes != [labels, *[labels * models] * labels]:
            raise ValueError("its weights and bias do not fit its labels")
        if (self.method == "annotator") != bool(self.tilts and _suit(self.tilts, labels)):
            raise ValueError("its annotators' tilts do not fit its method and its labels")
        return self


def _suit(tilts: Tilts, labels: int) -> bool:
    biases = (bias for values in tilts.traits.values() for bias in values.values())
    sizes = {len(row) - 1 for row in tilts.people.values()} | set(map(len, biases))
    return bool(tilts.people) and sizes == {labels}
