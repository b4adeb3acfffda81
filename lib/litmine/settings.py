"""The base class of stage settings. One model defines flags, TOML keys and manifest fields."""

from typing import TYPE_CHECKING, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from litmine.errors import SettingsError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _SettingsMetaclass(ModelMetaclass):
    """Overriding `__init__` instead would also change the errors of nested and flag validation."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except ValidationError as error:
            raise SettingsError(format_validation_error(error)) from error


class Settings(BaseModel, metaclass=_SettingsMetaclass):
    """Calling a subclass with an invalid or unknown setting raises `SettingsError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _wrap_single_string(cls, value: Any, info: ValidationInfo) -> Any:
        """Treat a string as one item in a setting that takes several."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        takes_tuple = tuple in map(get_origin, (annotation, *get_args(annotation)))
        return (value,) if takes_tuple and isinstance(value, str) else value


def format_validation_error(error: ValidationError) -> str:
    """Return all validation errors as one line of `setting: cause` items."""
    messages = []
    for detail in error.errors():
        setting_name = ".".join(map(str, detail["loc"]))
        is_unknown = detail["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "unknown setting" if is_unknown else detail["msg"].removeprefix("Value error, ")
        messages.append(f"{setting_name}: {cause}" if setting_name else cause)
    return "; ".join(messages)
