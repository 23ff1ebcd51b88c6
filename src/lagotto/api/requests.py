"""What the requests of every dialect share: tolerance, and errors that name the field."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from lagotto.errors import BadRequest

T = TypeVar("T")

MAX_QUERY_LENGTH = 10_000
_MAX_ITEMS = 10_000  # far past any field's own limit, and refused before any item is looked at


class ApiRequest(BaseModel):
    """The fields of a request, read as people and agents really write them."""

    # Clients forward any argument that they are given, so unknown fields are dropped.
    model_config = ConfigDict(
        extra="ignore",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, fields: Any) -> Self:
        """Read a request, or name each wrong field. Values are never echoed: they may be secret or huge."""
        if not isinstance(fields, dict):
            raise BadRequest("the request body must be a JSON object")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults = error.errors(include_input=False, include_url=False)[:5]
            messages = [_describe(fault["loc"], fault["msg"]) for fault in faults]
            raise BadRequest("; ".join(messages)) from None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = fields.keys() & cls.model_fields.keys()
        return {name: fields[name] for name in known if not is_blank(fields[name])}


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _describe(location: tuple[int | str, ...], message: str) -> str:
    """A fault as `files[0].name: must be ...`."""
    name = ""
    for part in location:
        name += f"[{part}]" if isinstance(part, int) else f".{part[:60]}"
    message = message.removeprefix("Value error, ").replace("Field required", "required, and not blank")
    message = re.sub(r"^(?:Input|String|List|Value) should", "must", message)
    return f"{name[1:]}: {message}" if name else message


def _listed(value: Any) -> Any:
    if not isinstance(value, list | tuple | set):
        return [value]
    if len(value) > _MAX_ITEMS:
        raise ValueError("has far too many items")
    return [item for item in value if not is_blank(item)]


def spelled(**aliases: str) -> BeforeValidator:
    """Read a choice in any case, and by its other names."""

    def normalize(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        name = value.strip().lower()
        return aliases.get(name, name)

    return BeforeValidator(normalize)


def at_most(limit: float) -> AfterValidator:
    """Asking for too much gets the most there is, as it does at Tavily."""
    return AfterValidator(lambda value: min(value, limit))


def read_with(reader: Callable[[str], str | None], expected: str) -> AfterValidator:
    def read(text: str) -> str:
        if (value := reader(text)) is None:
            raise ValueError(f"must be {expected}")
        return value

    return AfterValidator(read)


# A list, or one item in its place.
Listed = Annotated[list[T], BeforeValidator(_listed)]
Text = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]
