"""What REST and MCP do around every operation: know the caller, keep to its limits, count what it spent."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from lagotto.engine import Engine
from lagotto.operations.accounts import Accounts
from lagotto.operations.replies import Call, current_call
from lagotto.server.admission import MAX_WAIT_SECONDS, Admission
from lagotto.server.hosts import HostRule


class Service:
    def __init__(self, engine: Engine, accounts: Accounts) -> None:
        self.engine = engine
        self.accounts = accounts
        self.hosts = HostRule(engine.settings.mcp_allowed_hosts)
        self._admission = Admission(engine.settings)

    async def identify(self, request: Request, key: str | None) -> None:
        if self.accounts.keyless:
            self.hosts.check(request.headers)
        current_call.get().owner = await self.accounts.identify(key)

    @asynccontextmanager
    async def operation(
        self, name: str, request: Request, timeout: float | None = None
    ) -> AsyncIterator[None]:
        call = current_call.get()
        call.project = request.headers.get("x-project-id")
        await self.accounts.admit(call.owner)
        if name == "research":  # jobs have a queue of their own, and `count_research`
            yield
            return
        patience = min(MAX_WAIT_SECONDS, timeout / 2) if timeout else MAX_WAIT_SECONDS
        async with self._admission.enter(call.owner, patience=patience):
            yield
        self.accounts.record(call, name)

    def count_research(self, job: Call) -> None:
        """A job outlives its request, so it is counted when it ends."""
        self.accounts.record(job, "research")


def bearer_key(request: Request) -> str | None:
    scheme, _, key = request.headers.get("authorization", "").strip().partition(" ")
    return key.strip() or None if scheme.lower() == "bearer" else None
