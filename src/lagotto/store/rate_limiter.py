"""Rate limiting within one process."""

import time

_SWEEP_FROM = 4096


class LocalRateLimiter:
    """A rate limiter in memory.

    It uses the generic cell rate algorithm: one number a name, the moment when its reserved calls are spent.
    """

    def __init__(self) -> None:
        self._reserved_until: dict[str, float] = {}
        self._blocked_until: dict[str, float] = {}
        self._sweep_at = _SWEEP_FROM

    async def reserve(self, name: str, interval: float, *, max_wait: float, burst: int = 1) -> float:
        now = time.monotonic()
        reserved = max(now, self._reserved_until.get(name, now))
        start = max(now, reserved - (burst - 1) * interval, self._blocked_until.get(name, now))
        if interval and start - now <= max_wait:
            self._reserved_until[name] = max(reserved, start) + interval
            self._sweep(now)
        return start - now

    async def block(self, name: str, seconds: float) -> None:
        now = time.monotonic()
        self._blocked_until[name] = max(now + seconds, self._blocked_until.get(name, now))
        self._sweep(now)

    async def blocked_for(self, name: str) -> float:
        return max(0.0, self._blocked_until.get(name, 0) - time.monotonic())

    def _sweep(self, now: float) -> None:
        if len(self._reserved_until) + len(self._blocked_until) > self._sweep_at:
            self._reserved_until = {name: at for name, at in self._reserved_until.items() if at > now}
            self._blocked_until = {name: at for name, at in self._blocked_until.items() if at > now}
            self._sweep_at = _SWEEP_FROM + 2 * (len(self._reserved_until) + len(self._blocked_until))
