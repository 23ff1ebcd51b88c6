"""What REST and MCP do around every operation: know the caller, keep to its limits, count what it spent."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec.structs import replace
from starlette.requests import Request

from lagotto.api.endpoint import ApiResponse, Workload
from lagotto.api.tavily.credits import credits_for
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.operations.usage import OperationUsage
from lagotto.server.admission import MAX_WAIT_SECONDS, Admission
from lagotto.server.hosts import HostRule

T = TypeVar("T")


class Service:
    """The engine as a server offers it: behind keys, limits and a queue."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.hosts = HostRule(engine.settings.mcp_allowed_hosts)
        self._accounts = engine.accounts
        self._admission = Admission(engine.settings)

    async def identify(self, request: Request, key: str | None) -> None:
        """Refuse an unknown key, or put its owner in the request's context."""
        if self._accounts.keyless:
            self.hosts.check(request.headers)
        owner = await self._accounts.identify(key)
        project = request.headers.get("x-project-id")
        request.state.context = replace(request.state.context, owner=owner, project=project)

    async def perform(
        self,
        request: Request,
        workload: Workload,
        work: Callable[[RequestContext], Awaitable[ApiResponse[T]]],
        timeout: float | None = None,
    ) -> ApiResponse[T]:
        """Let an identified request in, do its work, and count it. `timeout` is the caller's own."""
        context: RequestContext = request.state.context
        await self._accounts.admit(context.owner, spends=workload is not Workload.LOOKUP)
        if workload is Workload.OPERATION:
            max_wait = timeout / 2 if timeout else MAX_WAIT_SECONDS
            async with self._admission.enter(context.owner, max_wait=max_wait):
                response = await work(context)
        else:
            response = await work(context)
        if response.usage:
            request.state.credits = credits_for(response.usage)
            self._accounts.record(context, response.usage, request.state.credits)
        return response

    def count_job(self, context: RequestContext, usage: OperationUsage) -> None:
        """A job outlives its request, so it is counted when it ends."""
        self._accounts.record(context, usage, credits_for(usage))


def bearer_key(request: Request) -> str | None:
    scheme, _, key = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer":
        return None
    return key.strip() or None
