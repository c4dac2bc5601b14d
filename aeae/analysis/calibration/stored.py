"""A calibrator's file."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, field_validator, model_validator

from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.own_items import OwnItems
from aeae.formats.files import read_json
from aeae.system.settings import checked

FORMAT = 1


class StoredTilts(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    people: dict[str, list[float]]
    traits: dict[str, dict[str, list[float]]]

    def fit(self, labels: int) -> bool:
        biases = (bias for values in self.traits.values() for bias in values.values())
        sizes = {len(row) - 1 for row in self.people.values()} | set(map(len, biases))
        return bool(self.people) and sizes == {labels}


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
    own_items: dict[str, Any] = {}
    tilts: StoredTilts | None = None
    set_rule: SetRule | None = None

    @field_validator("own_items")
    @classmethod
    def _are_ours(cls, saved: dict[str, Any]) -> dict[str, Any]:
        try:
            OwnItems.from_json(saved)
        except (TypeError, ValueError):
            raise ValueError("they are damaged") from None
        return saved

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
        if (self.method == "annotator") != bool(self.tilts and self.tilts.fit(labels)):
            raise ValueError("its annotators' tilts do not fit its method and its labels")
        return self

    def weights_and_bias(self) -> tuple[np.ndarray, np.ndarray]:
        if self.method != "temperature":
            return np.array(self.weights), np.array(self.bias)
        assert self.temperature
        return np.eye(len(self.labels)) / self.temperature, np.zeros(len(self.labels))


def read(path: Path) -> StoredCalibrator:
    return checked(StoredCalibrator, read_json(path), f"{path} is not a calibrator")
