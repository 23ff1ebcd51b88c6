"""What a tool is: a few of a REST request's fields, and text out."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lagotto.api.endpoint import ApiResponse, Workload
from lagotto.api.requests import ApiRequest
from lagotto.context import RequestContext
from lagotto.engine import Engine

# Steps done, steps in all if known, and what the last one was.
Progress = Callable[[float, float | None, str], Awaitable[None]]

_KEPT = ("type", "enum", "items", "default", "description")
_LISTS = {"urls", "include_domains", "exclude_domains", "select_paths", "exclude_paths"}


@dataclass(frozen=True)
class Tool:
    """One tool of the MCP server."""

    name: str
    description: str
    takes: type[ApiRequest]
    offers: tuple[str, ...]  # the fields worth a model's attention; the others are accepted too
    run: Callable[[Engine, Any, Progress, RequestContext], Awaitable[ApiResponse[str]]]
    defaults: dict[str, Any] = field(default_factory=dict)  # where a model is better served than by REST's
    workload: Workload = Workload.OPERATION

    def parse(self, arguments: dict[str, Any]) -> ApiRequest:
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        for name in _LISTS & given.keys():
            with suppress(TypeError, ValueError, RecursionError):  # models often send a list as its JSON text
                given[name] = json.loads(given[name])
        return self.takes.parse(self.defaults | given)

    def input_schema(self) -> dict[str, Any]:
        """Each parameter gets one plain type, since several model APIs refuse `anyOf` and null."""
        schema = self.takes.model_json_schema()
        properties = {}
        for name in self.offers:
            full = schema["properties"][name]
            plain = full.get("anyOf", [{}])[0] | full
            if name in self.defaults:
                plain["default"] = self.defaults[name]
            properties[name] = {key: plain[key] for key in _KEPT if plain.get(key) not in (None, [])}
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}
