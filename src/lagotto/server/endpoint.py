"""One REST endpoint: what it takes and gives, and the way of a request through it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from lagotto.operations.replies import current_call
from lagotto.schema import base
from lagotto.server.service import Service, bearer_key
from lagotto.server.wire import json_response, parse_json, read_body, while_connected


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    summary: str
    takes: type[base.Request]  # the body of a POST; the path and query of a GET
    gives: Any  # the type of the 200 body
    run: Callable[[Service, Any], Awaitable[Any]]  # returns such a body, or a Response
    operation: str | None = None  # set for work that waits its turn and costs credits
    also_gives: dict[str, Any] = field(default_factory=dict)  # more OpenAPI responses, by status

    async def handle(self, request: Request) -> Response:
        service: Service = request.app.state.service
        # A key in the header is checked before the body is read.
        if key := bearer_key(request):
            await service.identify(request, key)
        fields = await self._fields(request)
        if not key:
            in_body = fields.get("api_key") if isinstance(fields, dict) and self.method == "POST" else None
            await service.identify(request, in_body if isinstance(in_body, str) else None)
        parsed = self.takes.parse(fields)
        async with while_connected(request):
            if self.operation:
                async with service.operation(self.operation, request, getattr(parsed, "timeout", None)):
                    result = await self.run(service, parsed)
            else:
                await service.accounts.admit(current_call.get().owner, spends=False)
                result = await self.run(service, parsed)
        return result if isinstance(result, Response) else json_response(result)

    async def _fields(self, request: Request) -> Any:
        if self.method == "POST":
            return parse_json(await read_body(request))
        project = request.headers.get("x-project-id")
        return {"project_id": project, **request.query_params, **request.path_params}
