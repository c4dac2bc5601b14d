"""Checking settings that come as JSON, with pydantic, and saying what is wrong in our words."""

from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from aeae.system.errors import InputError, listed, shown

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """An object that a user wrote. No value is converted, and no key is ignored."""

    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        keys = cls.model_fields
        if isinstance(given, dict) and (unknown := sorted(given.keys() - keys.keys())):
            raise ValueError(f"{listed(unknown)} is not among the keys {listed(keys, len(keys))}")
        return given


def expecting(what: str) -> WrapValidator:
    """One message for a union, where pydantic would give one for each of its types."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"expected {what}, found {shown(value)}") from None

    return WrapValidator(validate)


Number = Annotated[int | float, expecting("a number")]
"""`1` stays `1`, since `1.0` would change the hash that names a study's run."""

LabelsKey = Annotated[str | list[str | int] | None, expecting('labels in order, as in "e,n,c"')]
ColumnsKey = Annotated[str | dict[str, str] | None, expecting('columns, as in "premise=left"')]
WhereKey = Annotated[
    str | list[str] | dict[str, str | int | bool] | None, expecting('conditions, as in "split=dev"')
]
MapKey = Annotated[str | dict[str, str | None] | None, expecting('a map, as in "yes=e,skip="')]


def checked(model: type[Model], given: object, context: str) -> Model:
    """The first fault becomes our error, which begins with `context`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "this key is missing"
    elif fault["type"] == "model_type":
        cause = f"expected an object, found {shown(fault['input'])}"
    else:
        cause = f"{fault['msg'].replace('Input', 'it')}; found {shown(fault['input'])}"
    raise InputError(": ".join(filter(None, [context, place.lstrip("."), cause])) + ".")
