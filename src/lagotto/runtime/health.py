"""How a part is doing, in words for its operator. /health, /ready and `lagotto doctor` show it."""

import logging
from typing import Literal

from msgspec import Struct

from lagotto.errors import LagottoError

HealthState = Literal[
    "ok",
    "unknown",  # it has not been used yet
    "off",  # it is optional, and not there
    "warning",
    "resting",  # it failed, and is left alone for `retry_in` seconds
    "failed",
]


class Health(Struct, frozen=True):
    """The state of one part."""

    name: str
    state: HealthState
    detail: str = ""  # what was seen, or what is wrong
    fix: str = ""  # the step that mends it
    retry_in: float | None = None
    parts: tuple["Health", ...] = ()  # such as the engines behind a source

    @classmethod
    def of_error(cls, name: str, error: LagottoError, usual_fix: str = "") -> "Health":
        return cls(name, "failed", error.cause, error.fix or usual_fix)

    @property
    def ok(self) -> bool:
        return self.state == "ok"


class HealthMonitor:
    """Keeps a part's health, and logs an outage when it begins and ends rather than at every call."""

    def __init__(self, name: str, log: logging.Logger) -> None:
        self.health = Health(name, "ok")
        self._log = log

    def failed(self, detail: str, fix: str) -> None:
        if self.health.ok:
            self._log.warning("%s: %s", detail, fix)
        self.health = Health(self.health.name, "failed", detail, fix)

    def worked(self) -> None:
        if not self.health.ok:
            self._log.info("%s works again", self.health.name)
            self.health = Health(self.health.name, "ok")
