"""The ways to the web, put together behind one address policy."""

from lagotto.settings import Settings
from lagotto.types import Pacer
from lagotto.web.address import AddressPolicy
from lagotto.web.browser import Browser
from lagotto.web.fetcher import Fetcher
from lagotto.web.gate import Gate
from lagotto.web.robots import Robots


class Web:
    def __init__(self, settings: Settings, pacer: Pacer, policy: AddressPolicy, gate: Gate) -> None:
        self._gate = gate
        self.policy = policy
        self.fetcher = Fetcher(settings, gate, policy, pacer)
        self.robots = Robots(self.fetcher)
        self.browser = Browser(settings, policy)
        # The settings that change what a fetch brings back.
        self.scope = (policy.key, settings.user_agent, settings.fetch_max_bytes)

    @classmethod
    async def open(cls, settings: Settings, pacer: Pacer) -> "Web":
        policy = AddressPolicy(settings)
        gate = Gate(policy, settings.outbound_proxy)
        await gate.open()
        return cls(settings, pacer, policy, gate)

    async def aclose(self) -> None:
        await self.browser.aclose()
        self.fetcher.close()
        await self._gate.aclose()
