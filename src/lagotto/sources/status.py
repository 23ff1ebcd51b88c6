"""How engines are doing: for /health, the metrics and, when it changes, the log."""

import logging
from collections.abc import Iterable

from lagotto import metrics
from lagotto.runtime.health import Health
from lagotto.sources.base import describe_failures

logger = logging.getLogger("lagotto.sources")


class EngineStatus:
    """The outcome of the last call to one engine."""

    def __init__(self, name: str, *, label: str | None = None) -> None:
        self.health = Health(name, "unknown")
        self._label = label or name  # unique among all sources, for the metrics and the log

    def worked(self) -> None:
        metrics.ENGINE_CALLS.labels(self._label, "ok").inc()
        metrics.ENGINE_UP.labels(self._label).set(1)
        if self.health.state == "failed":
            logger.info("search engine %s works again", self._label)
        self.health = Health(self.health.name, "ok")

    def failed(self, reason: str, fix: str = "") -> None:
        metrics.ENGINE_CALLS.labels(self._label, "failed").inc()
        metrics.ENGINE_UP.labels(self._label).set(0)
        if reason != self.health.detail:
            logger.warning("search engine %s is failing: %s", self._label, reason)
        self.health = Health(self.health.name, "failed", reason, fix)

    def declined(self) -> None:
        """It refused one query, which says nothing about the next."""
        metrics.ENGINE_CALLS.labels(self._label, "declined").inc()


def failing_engines(engines: Iterable[Health]) -> str:
    """A line that names the engines that are not working. It is empty if there are none."""
    reasons = {engine.name: engine.detail for engine in engines if engine.state not in ("ok", "unknown")}
    return f"failing engines: {describe_failures(reasons)}" if reasons else ""
