"""Reading JSON that may not have the shape that its API promises."""

import json
from typing import Any

JsonObject = dict[str, Any]


def parse_object(body: bytes | bytearray) -> JsonObject | None:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def as_object(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[JsonObject]:
    return [item for item in as_list(value) if isinstance(item, dict)]
