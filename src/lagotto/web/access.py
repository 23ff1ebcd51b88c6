"""The ways to the web, put together behind one address policy."""

from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.types import RateLimiter
from lagotto.web.address import AddressPolicy
from lagotto.web.browser import Browser
from lagotto.web.fetcher import Fetcher
from lagotto.web.gate import Gate
from lagotto.web.proxy_check import check_proxy
from lagotto.web.robots import Robots


class Web:
    """The fetcher, the browser and the reader of robots.txt, with the policy and gate behind them."""

    def __init__(
        self, settings: Settings, rate_limiter: RateLimiter, policy: AddressPolicy, gate: Gate
    ) -> None:
        self._gate = gate
        self._proxy_url = settings.outbound_proxy
        self.policy = policy
        self.fetcher = Fetcher(settings, gate, policy, rate_limiter)
        self.robots = Robots(self.fetcher)
        self.browser = Browser(settings, policy)

    @classmethod
    async def open(cls, settings: Settings, rate_limiter: RateLimiter) -> "Web":
        policy = AddressPolicy(settings)
        gate = Gate(policy, settings.outbound_proxy)
        await gate.open()
        return cls(settings, rate_limiter, policy, gate)

    async def check_proxy(self) -> Health:
        return await check_proxy(self._proxy_url)

    async def aclose(self) -> None:
        await self.browser.aclose()
        self.fetcher.close()
        await self._gate.aclose()
